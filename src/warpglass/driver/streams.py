"""The streams of one process, on all its GPUs, and the order in which their commands run.

A command runs as soon as those that it follows have ended, and as far as it can. So queues form
only behind a kernel that waits for something, or behind a host function. The clock says when it
would have run on a device.
"""

import functools
import heapq
import itertools
import time
from collections import defaultdict
from collections.abc import Iterable

from warpglass.devices import Device
from warpglass.driver.clock import Moment
from warpglass.driver.commands import Command, KernelLaunch, Launcher, Progress, Stream
from warpglass.driver.costs import launch_seconds, phases_of
from warpglass.driver.migration import page_faults_of
from warpglass.driver.observer import Observer, Outcome
from warpglass.driver.ordering import Ordering

_PROCESSES = itertools.count()


class Streams:
    def __init__(
        self, device: Device, observer: Observer, launcher: Launcher | None = None
    ) -> None:
        """A `launcher` stands between the launches and the observer."""
        self.device, self.observer, self.clock = device, observer, observer.clock
        self._launcher = launcher or observer
        self.last_progress, self._process = time.monotonic(), next(_PROCESSES)
        self._stream_numbers, self._command_numbers = itertools.count(1), itertools.count()
        self._orderings: defaultdict[int, Ordering] = defaultdict(Ordering)
        self._legacy: dict[int, Stream] = {}
        self._unmet: dict[Command, int] = {}
        """How many of its dependences have not ended, for each command that has any."""
        self._ready: list[tuple[int, Command]] = []
        """A heap, so that the oldest runs first."""
        self._stuck: list[Command] = []
        """Those that could not go on, with nothing changed since."""
        self._is_abandoned, self._launch_seconds = False, launch_seconds(device.spec)
        self.known = Command.last_work
        """The latest work that the host has waited for."""

    @property
    def waiting_launches(self) -> list[KernelLaunch]:
        started = [*self._stuck, *(command for _, command in self._ready)]
        return [each for each in started if isinstance(each, KernelLaunch) and each.has_paused]

    @property
    def has_work(self) -> bool:
        return bool(self._ready or self._stuck)

    @property
    def is_idle(self) -> bool:
        """Whether all commands have ended, also those that wait for another process."""
        return not (self._ready or self._stuck or self._unmet)

    def create(self, gpu: int = 0, is_blocking: bool = True, priority: int = 0) -> Stream:
        return Stream(gpu, next(self._stream_numbers), is_blocking, priority, process=self._process)

    def legacy(self, gpu: int = 0) -> Stream:
        if gpu not in self._legacy:
            self._legacy[gpu] = Stream(gpu, 0, process=self._process)
        return self._legacy[gpu]

    def dependences(self, stream: Stream) -> list[Command]:
        """What the stream's next command would follow."""
        return self._orderings[stream.gpu].before(stream)

    def submit(self, stream: Stream, command: Command, after: Iterable[Command] = ()) -> Command:
        """It follows the stream's work so far, and also `after`."""
        self.enqueue(stream, command, [*self._orderings[stream.gpu].add(stream, command), *after])
        if type(command) is not Command:
            self.clock.host += self._launch_seconds
        self.advance()
        return command

    def enqueue(self, stream: Stream, command: Command, after: Iterable[Command]) -> None:
        """It follows only `after`, as a graph's node does, and runs at the next `advance`."""
        command.stream, command.number = stream, next(self._command_numbers)
        command.submitted = self.clock.host
        if command.in_graph:
            self._orderings[stream.gpu].add_node(stream, command)
        self.hold(command, after)
        if command not in self._unmet:
            heapq.heappush(self._ready, (command.number, command))

    def hold(self, command: Command, after: Iterable[Command]) -> None:
        """Gives more dependences to a command that still waits for some."""
        for each in dict.fromkeys(after):
            command.after.append(each)
            if not each.ended:
                self._unmet[command] = self._unmet.get(command, 0) + 1
                each.on_end.append(functools.partial(self._release, command))

    def mark(self, stream: Stream) -> Command:
        """A command that ends when the stream's work so far has."""
        return self.submit(stream, Command())

    def watch(self, stream: Stream) -> Command:
        """As `mark`, for the host to wait on. No later command follows it."""
        self.enqueue(stream, command := Command(), self.dependences(stream))
        self.advance()
        return command

    def mark_all(self, gpu: int = 0) -> Command:
        """A command that ends when the work so far of all a GPU's streams has."""
        command = Command()
        self.enqueue(self.legacy(gpu), command, self._orderings[gpu].join(command))
        self.advance()
        return command

    def run(self, launch: KernelLaunch, stream: Stream | None = None) -> Outcome:
        """For a host that returns only once the kernel has ended."""
        launch.gives_up = True
        with launch.function.context.lock:
            self.submit(stream or self.legacy(), launch)
        return launch.outcome

    def host_waited(self, command: Command) -> None:
        """The host has learnt that the command has ended, and with it all that it follows."""
        self.observer.host_waited(command)
        self.pass_time(command)

    def host_waited_while_idle(self, gpu: int, stream: Stream | None = None) -> None:
        """For a stream or a whole GPU. All work has ended, so no command need mark its end."""
        ordering = self._orderings[gpu]
        for each in ordering.before(stream) if stream else ordering.latest():
            self.host_waited(each)

    def pass_time(self, command: Command) -> None:
        """Until the command has ended, though the host is not told so."""
        assert command.ended
        self.clock.wait_until(command.ended.simulated)
        self.known = max(self.known, command.last_work)

    def advance(self, has_changed: bool = False) -> None:
        """Runs all that can run. `has_changed` says that the host may have written to memory."""
        if has_changed:
            self._wake()
        while self._ready:
            _, command = heapq.heappop(self._ready)
            if type(command) is Command:
                self._end(command)
                continue
            progress = Progress.DONE  # so it is after an exception, too
            try:
                if self._is_abandoned and not command.gives_up:
                    command.cancel()
                else:
                    progress = command.resume(self._launcher)
            finally:
                self._account(command, progress)

    def settle(self) -> None:
        """A last chance for the kernels that wait. If none takes it, they are deadlocked."""
        before = self.last_progress
        self.advance(has_changed=True)
        if self.last_progress == before:
            for launch in self.waiting_launches:
                launch.gives_up = True
            self.advance(has_changed=True)

    def abandon(self) -> None:
        """After a fault, commands end without running."""
        self._is_abandoned = True
        self._wake()

    def _release(self, command: Command) -> None:
        self._unmet[command] -= 1
        if not self._unmet[command]:
            del self._unmet[command]
            heapq.heappush(self._ready, (command.number, command))

    def _wake(self) -> None:
        while self._stuck:
            command = self._stuck.pop()
            heapq.heappush(self._ready, (command.number, command))

    def _account(self, command: Command, progress: Progress) -> None:
        if progress is not Progress.NONE:
            self.last_progress = time.monotonic() - self.clock.lateness
            if self._stuck and progress is not Progress.POLLING:
                self._wake()
        if progress is Progress.DONE:
            self._end(command)
        else:
            self.observer.paused(command)
            self._stuck.append(command)

    def _end(self, command: Command) -> None:
        clock, is_timed = self.clock, self.observer.is_timed
        if is_timed and (faults := page_faults_of(command)):
            for name in "stream", "number", "place", "submitted", "after":
                setattr(faults, name, getattr(command, name))
            self._end(faults)
            command.after = [faults]
        ready, last_work = command.submitted, command.last_work
        for each in command.after:
            if each.ended and each.ended.simulated > ready:
                ready = each.ended.simulated
            if each.last_work > last_work:
                last_work = each.last_work
        phases = phases_of(command, self.device.spec) if command.work or command.size else ()
        for phase in phases:
            command.seconds += phase.seconds
        command.started, end = clock.schedule(phases, ready)
        if command.work:
            clock.work_so_far += 1
            last_work = max(last_work, (end, clock.work_so_far))
        clock.untimed_launches += isinstance(command, KernelLaunch) and not command.timing
        shown = clock.reading if is_timed else time.monotonic() - clock.lateness
        command.ended = Moment(end, shown, clock.work_so_far, clock.untimed_launches)
        command.last_work = last_work
        self.observer.ended(command)
        for release in command.on_end:
            release()
        command.footprint = None
        command.after, command.on_end = [], []  # or the last command would keep all alive
