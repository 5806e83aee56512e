"""Events: waiting, asking, callbacks and times."""

from warpglass.driver.commands import HostFunction
from warpglass.driver.costs import launch_seconds
from warpglass.driver.stopwatch import seconds_between
from warpglass.hosts.opencl.call import OpenClCall
from warpglass.hosts.opencl.capabilities import PROFILING
from warpglass.hosts.opencl.errors import Code, Refusal, require
from warpglass.hosts.opencl.objects import Context
from warpglass.hosts.opencl.queries import Room, numbered, uint, ulong
from warpglass.hosts.opencl.queues import CommandType, Event, has_ended, note_known, wait_for
from warpglass.hosts.opencl.table import entry
from warpglass.hosts.process.signatures import Int, Unsigned

_COMPLETE, _RUNNING, _SUBMITTED = range(3)
_EXECUTION_STATUS = 0x11D3
_NANOSECONDS = 1e9


@entry("clWaitForEvents")
def wait_for_events(call: OpenClCall, count: Unsigned, address: int) -> None:
    events = call.objects(address, count, Event)
    for each in events:
        each.check_context(events[0].context)
    wait_for(call, events)


@entry("clGetEventInfo")
def get_event_info(call: OpenClCall, event: Event, question: Unsigned, room: Room) -> None:
    status = _RUNNING if event.command.ended and event.is_next else _SUBMITTED
    if question == _EXECUTION_STATUS and has_ended(call, event):
        status = event.error or _COMPLETE
    answers = numbered(
        0x11D0,
        COMMAND_QUEUE=ulong(event.queue.handle if event.queue else 0),
        COMMAND_TYPE=uint(event.type),
        REFERENCE_COUNT=uint(event.count),
        COMMAND_EXECUTION_STATUS=uint(status),
        CONTEXT=ulong(event.context.handle),
    )
    room.answer(call, question, answers)


@entry("clGetEventProfilingInfo")
def get_times(call: OpenClCall, event: Event, question: Unsigned, room: Room) -> None:
    lacking, observer = Code.PROFILING_INFO_NOT_AVAILABLE, call.program.observer
    reason = "is given an event of no queue with CL_QUEUE_PROFILING_ENABLE"
    require(event.queue and event.queue.flags & PROFILING, reason, lacking)
    reason = "is given an event that is not complete: wait for it first"
    require(has_ended(call, event) and not event.error, reason, lacking)
    start, end = event.start, event.command.ended
    assert start and end
    seconds = seconds_between(start, end, observer)
    if observer.is_timed:  # the fixed cost of a command passes before it starts to execute
        started = start.simulated + min(launch_seconds(call.device.spec), seconds)
        times = event.command.submitted, started, start.simulated + seconds
    else:
        times = event.real_submission, start.real, start.real + seconds
    first, second, last = (ulong(round(each * _NANOSECONDS)) for each in times)
    answers = numbered(0x1280, QUEUED=first, SUBMIT=first, START=second, END=last, COMPLETE=last)
    room.answer(call, question, answers)


@entry("clCreateUserEvent", makes=True)
def create_user_event(call: OpenClCall, context: Context) -> Event:
    streams, command = call.process.streams, HostFunction(lambda _: None)
    streams.enqueue(streams.legacy(), command, [])
    streams.advance()
    return call.opencl.objects.add(Event(context, None, CommandType.USER, command=command))


@entry("clSetUserEventStatus")
def set_user_event(call: OpenClCall, event: Event, status: Int) -> None:
    command, streams = event.command, call.process.streams
    if not isinstance(command, HostFunction):
        raise Refusal(Code.INVALID_EVENT, "is given no user event")
    require(status <= _COMPLETE, "takes only CL_COMPLETE or a negative status")
    require(not command.has_returned, "is given an event that is set", Code.INVALID_OPERATION)
    event.error, command.has_returned, command.submitted = status, True, streams.clock.host
    streams.advance(has_changed=True)


@entry("clSetEventCallback")
def set_callback(call: OpenClCall, event: Event, status: Int, function: int, argument: int) -> None:
    require(function, "is given no function")
    require(status in (_COMPLETE, _RUNNING, _SUBMITTED), f"knows no status {status}")
    must_wait = status == _COMPLETE or (status == _RUNNING and not event.command.ended)

    def words() -> tuple[int, ...]:
        if status == _COMPLETE:
            note_known([event])
        return function, event.handle, (event.error or status) % 2**64, argument

    call.opencl.call_back(call, words, [event.command] * must_wait, held=[event])
