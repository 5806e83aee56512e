"""The queue between a core and the memory system that all cores share.

While host threads run cores at once, a core's requests wait here until those of the cores before
it have been served. No answer comes within a window, so the core goes on without them. Meanwhile
`UNKNOWN` plus a number stands for the time of an answer, or of an access that needs some.
"""

from warpglass.counters.coalescer import Request
from warpglass.native.compiled import compiled
from warpglass.native.primitives import set_bits
from warpglass.native.structs import F64, I32, I64, Array, Bool, Ref, Struct, allocate
from warpglass.timing.cache import MOST_SECTORS, Line, arrival_of

UNKNOWN = 2**52
MOST_MESSAGES = 64


class Message(Struct):
    request: Request
    time: F64
    """When it leaves the core, and once it has been served, when its answer is back."""
    line: Ref[Line]
    """Of L1, if the answer `fills` one."""
    sectors: I32
    action: I32
    slot: I32
    """Among the core's outstanding requests."""
    fills: Bool


class OpenAccess(Struct):
    """An instruction that is done at `earliest`, or when the last `awaited` answer is back."""

    warp: I32
    pc: I32
    earliest: F64
    awaited: I64


class Outbox(Struct):
    is_open: Bool
    """Whether its core is running ahead of earlier ones."""
    room: I64
    count: I64
    messages: Array[Message]
    awaited: I64
    """The messages whose answers the current access needs."""
    access_count: I64
    accesses: Array[OpenAccess]


def new_outbox(room: int) -> Outbox:
    room = min(room, MOST_MESSAGES)
    return Outbox(room=room, messages=allocate(Message, room), accesses=allocate(OpenAccess, room))


@compiled
def has_room(outbox: Outbox, requests: int) -> bool:
    """For one access. Each of its requests may push a dirty line out of L1."""
    return outbox.count + 2 * requests <= outbox.room and outbox.access_count < outbox.room


@compiled
def post(
    outbox: Outbox, request: Request, sectors: int, action: int, when: float, slot: int
) -> float:
    message = outbox.messages[outbox.count]
    message.request, message.sectors, message.action = request, sectors, action
    message.time, message.slot, message.fills = when, slot, False
    outbox.count += 1
    return float(UNKNOWN + outbox.count - 1)


@compiled
def note_fill(outbox: Outbox, line: Line, arrival: float) -> None:
    if arrival >= UNKNOWN:
        message = outbox.messages[int(arrival) - UNKNOWN]
        message.fills, message.line = True, line


@compiled
def later(outbox: Outbox, known: float, other: float) -> float:
    """Of two times. If the other is not known yet, the current access awaits it."""
    if other < UNKNOWN:
        return max(known, other)
    outbox.awaited |= 1 << int(other) - UNKNOWN
    return known


@compiled
def later_than_line(outbox: Outbox, known: float, line: Line, sectors: int) -> float:
    arrival = arrival_of(line, sectors)
    if arrival < UNKNOWN:
        return max(known, arrival)
    for sector in set_bits(sectors):
        known = later(outbox, known, line.arrives_at[sector])
    return known


@compiled
def leave_open(outbox: Outbox, warp: int, pc: int, earliest: float) -> int:
    """Ends the current access, and gives what stands for its time."""
    access = outbox.accesses[outbox.access_count]
    access.warp, access.pc, access.earliest, access.awaited = warp, pc, earliest, outbox.awaited
    outbox.awaited = 0
    outbox.access_count += 1
    return UNKNOWN + outbox.access_count - 1


@compiled
def date_fill(outbox: Outbox, number: int) -> None:
    """Once a message has been served. Its line may have gone to another address since."""
    message = outbox.messages[number]
    for sector in range(MOST_SECTORS if message.fills else 0):
        if message.line.arrives_at[sector] == UNKNOWN + number:
            message.line.arrives_at[sector] = message.time


@compiled
def completion_of(outbox: Outbox, access: OpenAccess) -> float:
    done = access.earliest
    for number in set_bits(access.awaited):
        done = max(done, outbox.messages[number].time)
    return done
