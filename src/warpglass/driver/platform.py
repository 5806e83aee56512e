"""All that the driver keeps for one process: a context on each GPU, and what those share."""

import functools

from warpglass.devices import Device
from warpglass.driver.allocations import Allocations, Host
from warpglass.driver.commands import Command, Stream
from warpglass.driver.conventions import Conventions, Getenv, Visible
from warpglass.driver.events import INTERPROCESS, Event
from warpglass.driver.graphs.capture import Captures, Position
from warpglass.driver.graphs.graph import NodeKind, Operation
from warpglass.driver.graphs.memory import GraphMemory
from warpglass.driver.managed import Advice
from warpglass.driver.observer import Observer
from warpglass.driver.polling import Polling
from warpglass.driver.pools import Pools
from warpglass.driver.program_context import ProgramContext
from warpglass.driver.reuse.repeats import Repeats
from warpglass.driver.status import Failure, Status
from warpglass.driver.streams import Streams
from warpglass.driver.textures.table import TextureTable
from warpglass.results import FindingKind


class Platform:
    """A `gpu` is the machine's number for one. An `ordinal` counts those that the process sees."""

    def __init__(
        self,
        device: Device,
        observer: Observer,
        gpu_count: int = 1,
        getenv: Getenv = lambda name: None,
        reuses_work: bool = False,
    ) -> None:
        """To reuse work, the host must mark all that it writes in an `Allocation`."""
        self._reuses_work = reuses_work
        self.device, self.observer, self._getenv = device, observer, getenv
        self.conventions = Conventions()
        self.contexts = [ProgramContext(gpu) for gpu in range(gpu_count)]
        """By `gpu`."""
        memories = [context.memory for context in self.contexts]
        self.allocations = Allocations(memories, observer.is_checked)
        for context in self.contexts:
            self._adopt(context)
        self.textures = TextureTable(memories)
        self.pools = [Pools(gpu) for gpu in range(gpu_count)]
        self.shared_pools: dict[object, Pools] = {}
        """Of pinned and managed memory, by their kind and place."""
        self.advice, self.graph_memory = Advice(), GraphMemory(self.allocations)
        self.streams = Streams(device, observer)
        self.captures, self.polling = Captures(), Polling(self.streams)

    @functools.cached_property
    def _visible(self) -> Visible:
        """A program may set the variables until it first needs this."""
        return self.conventions.visible(self.device, len(self.contexts), self._getenv)

    @functools.cached_property
    def visible(self) -> list[int]:
        """The `gpu` of each ordinal."""
        return self._visible.gpus

    def gpu(self, ordinal: int) -> int:
        if not self.visible:
            reason = f"finds no device, since {self._visible.variable} names none that there is"
            raise Failure(Status.NO_DEVICE, reason)
        if ordinal not in range(count := len(self.visible)):
            there = "is only 0" if count == 1 else f"are only 0 to {count - 1}"
            reason = f"asks for device {ordinal}, and there {there} (--gpus)"
            raise Failure(Status.INVALID_DEVICE, reason)
        return self.visible[ordinal]

    def ordinal(self, gpu: int) -> int:
        return self.visible.index(gpu)

    def reset(self, gpu: int, place: str, host: Host) -> None:
        """Frees all that was allocated while the GPU was current, and forgets its modules."""
        for stream in [each for each in self.captures.positions if each.gpu == gpu]:
            self.captures.forget(stream)
        self.contexts[gpu], self.pools[gpu] = ProgramContext(gpu), Pools(gpu)
        self._adopt(self.contexts[gpu])
        self.allocations.reset(gpu, self.contexts[gpu].memory, place, host)
        self.textures.map()

    def _adopt(self, context: ProgramContext) -> None:
        context.allocations = self.allocations
        if self._reuses_work:
            context.repeats = Repeats(context.memory, self.allocations, context.gpu)

    def capture(self, stream: Stream, operation: Operation) -> bool:
        """Makes a node of the operation, if the stream is capturing."""
        if is_capturing := stream in self.captures.positions:
            self.captures.add(stream, operation)
        return is_capturing

    def issue(self, stream: Stream, operation: Operation) -> None:
        if not self.capture(stream, operation):
            self.submit(stream, operation.command())

    def submit(self, stream: Stream, command: Command) -> None:
        self.streams.submit(stream, command)

    def record(self, event: Event, stream: Stream, is_external: bool = False) -> None:
        """In a capture, an external event becomes a node, and any other marks edges."""
        if event.gpu != stream.gpu and not event.flags & INTERPROCESS:
            reason = "is given an event and a stream of different devices"
            raise Failure(Status.INVALID_HANDLE, reason, FindingKind.BAD_HANDLE)
        if not (is_external and self.capture(stream, Operation(NodeKind.EVENT_RECORD, event))):
            self.streams.clock.note_event()
            event.point = self.captures.positions.get(stream) or self.streams.mark(stream)

    def wait_for(self, event: Event, stream: Stream, is_external: bool = False) -> None:
        if is_external and self.capture(stream, Operation(NodeKind.EVENT_WAIT, event)):
            return
        if isinstance(event.point, Position):
            self.captures.join(stream, event.point)
        elif event.point:
            self.captures.forbid_in(stream, Status.CAPTURE_ISOLATION)
            self.streams.submit(stream, Command(), [event.point])

    def enable_peer_access(self, gpu: int, peer: int) -> None:
        """Lets the kernels of `gpu` reach the memory of `peer`, but not the other way round."""
        if gpu == peer:
            raise Failure(Status.INVALID_DEVICE, "is given the current device as its own peer")
        if gpu in (owner := self.allocations.owners[peer]).peers:
            raise Failure(Status.PEER_ACCESS_ALREADY_ENABLED)
        self.allocations.set_peers(owner, owner.peers | {gpu})

    def disable_peer_access(self, gpu: int, peer: int) -> None:
        if gpu not in (owner := self.allocations.owners[peer]).peers:
            raise Failure(Status.PEER_ACCESS_NOT_ENABLED, "is given a peer that was not enabled")
        self.allocations.set_peers(owner, owner.peers - {gpu})
