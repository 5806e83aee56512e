"""Streams and events."""

from typing import Annotated, cast

from warpglass.driver.commands import Command, HostFunction, Stream
from warpglass.driver.events import INTERPROCESS, Event
from warpglass.driver.graphs.graph import NodeKind, Operation
from warpglass.driver.status import Failure, Status
from warpglass.driver.stopwatch import seconds_between
from warpglass.hosts.cuda_runtime.call import Call
from warpglass.hosts.cuda_runtime.exports import exported
from warpglass.hosts.process.deferred import Again
from warpglass.hosts.process.signatures import Flag, Int
from warpglass.hosts.settings import MOST_GPUS
from warpglass.results import FindingKind

_ATTRIBUTE_BYTES = 64

EventFlags = Annotated[Int, (0, 1, 2, 3, 6, 7)]
"""cudaEventInterprocess, which is 4, needs cudaEventDisableTiming."""


@exported("cudaStreamCreate", "cudaStreamCreateWithFlags")
def create_stream(call: Call, result: int, flags: Flag = 0) -> None:
    create_with_priority(call, result, flags, 0)


@exported("cudaStreamCreateWithPriority")
def create_with_priority(call: Call, result: int, flags: Flag, priority: Int) -> None:
    priority = min(
        max(priority, call.conventions.greatest_priority), call.conventions.least_priority
    )
    stream = call.process.streams.create(call.context.gpu, not flags, priority)
    call.memory.put(result, "Q", call.own(call.process.new_handle(stream)))


@exported("cudaStreamDestroy")
def destroy_stream(call: Call, stream: int) -> None:
    call.process.platform.captures.forget(call.process.behind(stream, Stream))
    del call.process.handles[stream]


@exported("cudaStreamSynchronize", is_routine=True)
def synchronize_stream(call: Call, stream: int) -> None:
    queue, streams = call.stream(stream), call.process.streams
    call.wait(streams.watch(queue))
    call.again = Again(lambda: streams.host_waited_while_idle(queue.gpu, queue))


@exported("cudaStreamQuery", is_routine=True)
def query_stream(call: Call, stream: int) -> Status:
    platform = call.process.platform
    if not platform.polling.has_ended(platform.streams.dependences(queue := call.stream(stream))):
        return Status.NOT_READY
    call.wait(platform.streams.watch(queue))
    return Status.SUCCESS


@exported("cudaStreamWaitEvent", is_routine=True)
def wait_for_event(call: Call, stream: int, event: int, flags: Flag) -> None:
    queue = call.stream(stream, can_be_captured=True)
    call.process.platform.wait_for(call.process.behind(event, Event), queue, bool(flags))


@exported("cudaLaunchHostFunc")
def launch_host_function(call: Call, stream: int, function: int, data: int) -> None:
    queue = call.stream(stream, can_be_captured=True)
    call.process.platform.issue(queue, host_operation(call, function, data))


@exported("cudaStreamAddCallback")
def add_callback(
    call: Call, stream: int, function: int, data: int, flags: Annotated[Int, (0,)]
) -> None:
    operation = host_operation(call, function, stream, Status.SUCCESS, data)
    call.process.platform.issue(call.stream(stream), operation)


def host_operation(call: Call, *words: int) -> Operation:
    """`words` are the function's address and its arguments."""
    if not words[0]:
        raise Failure(Status.INVALID_VALUE, "is given no function", FindingKind.BAD_POINTER)
    call.process.host_functions.prepare(call.thread)
    due = call.process.host_functions.due
    return Operation(
        NodeKind.HOST_FUNCTION, words, lambda: HostFunction(lambda each: due.append((each, words)))
    )


@exported("cudaDeviceGetStreamPriorityRange")
def get_priority_range(call: Call, least: int, greatest: int) -> None:
    ends = (least, call.conventions.least_priority), (greatest, call.conventions.greatest_priority)
    for result, priority in ends:
        if result:
            call.memory.put(result, "i", priority)


@exported("cudaStreamGetPriority")
def get_priority(call: Call, stream: int, result: int) -> None:
    call.memory.put(result, "i", call.stream_behind(stream).priority)


@exported("cudaStreamGetFlags")
def get_flags(call: Call, stream: int, result: int) -> None:
    call.memory.put(result, "i", not call.stream_behind(stream).is_blocking)


@exported("cudaStreamGetId")
def get_id(call: Call, stream: int, result: int) -> None:
    found = call.stream_behind(stream)
    call.memory.put(result, "Q", found.number * MOST_GPUS + found.gpu + 1)


@exported("cudaStreamGetDevice")
def get_device(call: Call, stream: int, result: int) -> None:
    call.memory.put(result, "i", call.process.platform.ordinal(call.stream_behind(stream).gpu))


@exported("cudaStreamSetAttribute")
def set_attribute(call: Call, stream: int, number: Int, value: int) -> None:
    call.stream_behind(stream).attributes[number] = call.memory.read(value, _ATTRIBUTE_BYTES)


@exported("cudaStreamGetAttribute")
def get_attribute(call: Call, stream: int, number: Int, result: int) -> None:
    attributes = call.stream_behind(stream).attributes
    call.memory.write(result, attributes.get(number, bytes(_ATTRIBUTE_BYTES)))


@exported("cudaStreamCopyAttributes")
def copy_attributes(call: Call, target: int, source: int) -> None:
    call.stream_behind(target).attributes = dict(call.stream_behind(source).attributes)


@exported("cudaEventCreate", "cudaEventCreateWithFlags")
def create_event(call: Call, result: int, flags: EventFlags = 0) -> None:
    call.memory.put(result, "Q", call.own(call.process.handle_of(Event(call.context.gpu, flags))))


@exported("cudaEventDestroy")
def destroy_event(call: Call, event: int) -> None:
    call.process.drop(call.process.behind(event, Event))
    call.process.handles.pop(event, None)  # it may be another process's


@exported("cudaEventRecord", "cudaEventRecordWithFlags", is_routine=True)
def record(call: Call, event: int, stream: int, flags: Flag = 0) -> None:
    queue = call.stream(stream, can_be_captured=True)
    found, platform = call.process.behind(event, Event), call.process.platform
    platform.record(found, queue, bool(flags))
    if not found.flags & INTERPROCESS:
        call.again = Again(lambda: platform.record(found, queue))


@exported("cudaEventSynchronize", is_routine=True)
def synchronize_event(call: Call, event: int) -> None:
    found, streams = call.process.behind(event, Event), call.process.streams
    if recorded := found.recorded:
        call.wait(recorded)
        if not found.flags & INTERPROCESS:  # with no launch deferred before it, it has ended
            call.again = Again(lambda: streams.host_waited(cast(Command, found.point)))


@exported("cudaEventQuery", is_routine=True)
def query_event(call: Call, event: int) -> Status:
    recorded = call.process.behind(event, Event).recorded
    if recorded and not call.process.platform.polling.has_ended([recorded]):
        return Status.NOT_READY
    if recorded:
        call.wait(recorded)
    return Status.SUCCESS


@exported("cudaEventElapsedTime", is_routine=True)
def elapsed_time(call: Call, result: int, first: int, second: int) -> Status:
    began, ended = call.process.behind(first, Event), call.process.behind(second, Event)
    if not ((start := began.timed) and (end := ended.timed)):
        reason = "is given an event that was not recorded, or has its timing disabled"
        raise Failure(Status.INVALID_HANDLE, reason, FindingKind.BAD_HANDLE)
    if began.gpu != ended.gpu:
        reason = "is given events of different devices"
        raise Failure(Status.INVALID_HANDLE, reason, FindingKind.BAD_HANDLE)
    if not (start.ended and end.ended):
        return Status.NOT_READY
    seconds = seconds_between(start.ended, end.ended, call.program.observer)
    call.memory.put(result, "f", seconds * 1000)
    return Status.SUCCESS
