"""Queues and events, over the driver's streams and commands."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from warpglass.driver.clock import Moment
from warpglass.driver.commands import Command, KernelLaunch, Stream
from warpglass.hosts.opencl.call import OpenClCall
from warpglass.hosts.opencl.capabilities import OUT_OF_ORDER
from warpglass.hosts.opencl.errors import Code, Refusal, require
from warpglass.hosts.opencl.objects import Member, Object
from warpglass.hosts.process.signatures import Unsigned


class CommandType(IntEnum):
    NDRANGE_KERNEL = 0x11F0
    TASK = 0x11F1
    READ_BUFFER = 0x11F3
    WRITE_BUFFER = 0x11F4
    COPY_BUFFER = 0x11F5
    READ_IMAGE = 0x11F6
    WRITE_IMAGE = 0x11F7
    COPY_IMAGE = 0x11F8
    COPY_IMAGE_TO_BUFFER = 0x11F9
    COPY_BUFFER_TO_IMAGE = 0x11FA
    MAP_BUFFER = 0x11FB
    MAP_IMAGE = 0x11FC
    UNMAP_MEM_OBJECT = 0x11FD
    MARKER = 0x11FE
    READ_BUFFER_RECT = 0x1201
    WRITE_BUFFER_RECT = 0x1202
    COPY_BUFFER_RECT = 0x1203
    USER = 0x1204
    BARRIER = 0x1205
    MIGRATE_MEM_OBJECTS = 0x1206
    FILL_BUFFER = 0x1207
    FILL_IMAGE = 0x1208


class Events(NamedTuple):
    """The last three parameters of every call that enqueues."""

    wait_count: Unsigned
    wait_list: int
    result: int


@dataclass(eq=False)
class Queue(Member):
    """Its commands lie in as many streams as it needs to leave them unordered."""

    noun, invalid = "command queue", Code.INVALID_COMMAND_QUEUE

    name: str
    flags: int
    properties: list[int] = field(default_factory=list)
    latest: dict[Stream, "Event"] = field(default_factory=dict)
    barrier: "Event | None" = None


@dataclass(eq=False)
class Event(Member):
    noun, invalid = "event", Code.INVALID_EVENT

    queue: Queue | None
    type: CommandType
    waits: list["Event"] = field(default_factory=list)
    """Its wait list, until it ends. If one of them fails, so does it."""
    follows: list["Event"] = field(default_factory=list)
    """All that it directly comes after, until the host knows of its end."""
    command: Command = field(default_factory=Command)
    result: int = 0
    """Where the program wants its handle."""
    error: int = 0
    is_known: bool = False
    """Whether the host has waited for it, or for one that follows it."""
    real_submission: float = field(default_factory=time.monotonic)
    start: Moment | None = None

    @property
    def parents(self) -> Iterable[Object]:
        return (self.queue or self.context,)

    @property
    def is_next(self) -> bool:
        """Whether the host knows of the end of all that it follows. Till then it seems to wait."""
        return all(each.is_known or not each.queue for each in self.follows)

    @property
    def is_doomed(self) -> bool:
        return any(each.error for each in self.waits)


def new_event(
    call: OpenClCall, queue: Queue, type: CommandType, events: Events, *used: Member
) -> Event:
    """For a command that is about to be submitted."""
    if call.process.is_fault_known:
        call.fail_after_fault()
    count, address, result = events
    bad_list = Code.INVALID_EVENT_WAIT_LIST
    require(bool(count) == bool(address), "is given only half of a wait list", bad_list)
    handles = call.words(address, count, "events") if count else ()
    waits = [call.opencl.objects.behind(each, Event, bad_list) for each in handles]
    for each in *used, *waits:
        each.check_context(queue.context)
    return Event(queue.context, queue, type, waits, list(waits), result=result)


def submit(
    call: OpenClCall,
    event: Event,
    command: Command,
    used: Sequence[Object] = (),
    is_blocking: int = False,
) -> None:
    """What it has `used` lasts until it ends."""
    queue, objects, streams = event.queue, call.opencl.objects, call.process.streams
    assert queue
    if event.result:
        call.memory.put(event.result, "Q", objects.add(event).handle)
    stream = _place(event, queue) or streams.create(is_blocking=False)
    event.command, queue.latest[stream] = command, event
    objects.hold(used)

    def end() -> None:
        _note_end(event, bool(call.process.fault))
        objects.let_go(used)

    command.on_end.append(end)
    streams.submit(stream, command, [each.command for each in event.follows])
    if is_blocking:
        wait_for(call, [event])


def _place(event: Event, queue: Queue) -> Stream | None:
    """Adds to what it follows, and finds a stream that would add nothing more."""
    joins_all = event.type in (CommandType.MARKER, CommandType.BARRIER) and not event.waits
    if joins_all or not queue.flags & OUT_OF_ORDER:
        event.follows += queue.latest.values()
    elif queue.barrier:
        event.follows.append(queue.barrier)
    free = [s for s, last in queue.latest.items() if last.is_known or last in event.follows]
    if event.type is CommandType.BARRIER:
        queue.barrier = event
        queue.latest.update(dict.fromkeys(free, event))
    return free[0] if free else None


def _note_end(event: Event, has_faulted: bool) -> None:
    command, end = event.command, event.command.ended
    assert end
    if event.is_doomed:
        event.error = Code.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
    elif has_faulted:
        event.error = Code.OUT_OF_RESOURCES
    real = max([event.real_submission, *(each.ended.real for each in command.after if each.ended)])
    is_untimed = isinstance(command, KernelLaunch) and not command.outcome.profile
    event.start = Moment(command.started, real, -1, end.untimed_launches - is_untimed)
    event.waits = []


def wait_for(
    call: OpenClCall, events: Sequence[Event], failure: Callable[[], None] | None = None
) -> None:
    """`failure` raises what the call gives if they fail, in place of the usual error."""
    streams, command = call.process.streams, Command()
    streams.enqueue(streams.legacy(), command, [each.command for each in events])
    streams.advance()

    def then() -> None:
        note_known(events)
        if failure:
            failure()
        elif any(each.error for each in events):
            call.process.is_fault_known = bool(call.process.fault)
            raise Refusal(Code.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)

    call.wait(command, then)


def has_ended(call: OpenClCall, event: Event) -> bool:
    """As the host learns by asking. Work that it has not waited for takes its time."""
    if event.is_known or not event.queue:
        return bool(event.command.ended)
    if not call.process.platform.polling.has_ended([event.command]):
        return False
    wait_for(call, [event], lambda: None)
    return True


def note_known(events: Iterable[Event]) -> None:
    pending = list(events)
    while pending:
        event = pending.pop()
        pending += event.follows
        event.is_known, event.follows = True, []
