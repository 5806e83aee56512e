"""Stream capture: work that is given to a stream becomes a graph's nodes, and does not run."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple, NoReturn

from warpglass.driver.commands import Stream
from warpglass.driver.graphs.graph import Graph, Node, Operation, invalid
from warpglass.driver.status import Failure, Status
from warpglass.results import FindingKind


class CaptureMode(IntEnum):
    GLOBAL = 0
    THREAD_LOCAL = 1
    RELAXED = 2


@dataclass(eq=False)
class CapturingThread:
    mode: CaptureMode = CaptureMode.GLOBAL
    """Which captures forbid it the calls that no stream would capture."""


@dataclass(eq=False)
class Capture:
    number: int
    graph: Graph
    origin: Stream
    mode: CaptureMode
    thread: CapturingThread
    owns_graph: bool
    loose_ends: set[Node] = field(default_factory=set)
    """The captured nodes that no other follows yet."""
    is_valid: bool = True
    has_ended: bool = False


class Position(NamedTuple):
    """Of a stream or an event in a capture: what the next node would follow."""

    capture: Capture
    nodes: tuple[Node, ...]


class Captures:
    """Those of one process."""

    def __init__(self) -> None:
        self.positions: dict[Stream, Position] = {}
        """Of each stream that is capturing."""
        self._numbers = itertools.count(1)

    def begin(
        self,
        stream: Stream,
        mode: CaptureMode,
        thread: CapturingThread,
        graph: Graph | None = None,
        after: Iterable[Node] = (),
    ) -> None:
        if stream.is_legacy:
            _refuse(Status.CAPTURE_UNSUPPORTED, "cannot capture the legacy default stream")
        if stream in self.positions:
            _refuse(Status.ILLEGAL_STATE, "is given a stream that is capturing already")
        capture = Capture(next(self._numbers), graph or Graph(), stream, mode, thread, not graph)
        position = Position(capture, tuple(after))
        capture.graph.check_members(position.nodes)
        self.positions[stream] = position

    def end(self, stream: Stream, thread: CapturingThread) -> Graph:
        capture, nodes = self.position(stream)
        if stream is not capture.origin:
            _refuse(Status.CAPTURE_UNMATCHED, "is given a stream that did not begin it", capture)
        if capture.mode is not CaptureMode.RELAXED and thread is not capture.thread:
            reason = "is made by another thread than the one that began the capture"
            _refuse(Status.CAPTURE_WRONG_THREAD, reason, capture)
        self._close(capture)
        is_joined = capture.loose_ends <= set(nodes)
        if capture.owns_graph and not (capture.is_valid and is_joined):
            capture.graph.destroy()
        _check_valid(capture)
        if not is_joined:
            reason = "ends a capture in which a stream's work is not joined back with an event"
            _refuse(Status.CAPTURE_UNJOINED, reason)
        return capture.graph

    def forget(self, stream: Stream) -> None:
        """A stream that is destroyed leaves its capture, or ends it if it began it."""
        if (position := self.positions.pop(stream, None)) and position.capture.origin is stream:
            self._close(position.capture)

    def _close(self, capture: Capture) -> None:
        self.positions = {k: v for k, v in self.positions.items() if v.capture is not capture}
        capture.has_ended = True

    def position(self, stream: Stream) -> Position:
        if stream not in self.positions:
            _refuse(Status.ILLEGAL_STATE, "is given a stream that is not capturing")
        return self.positions[stream]

    def add(self, stream: Stream, operation: Operation) -> Node:
        capture, nodes = self.positions[stream]
        node = capture.graph.add(operation, nodes)
        capture.loose_ends.difference_update(nodes)
        capture.loose_ends.add(node)
        self.positions[stream] = Position(capture, (node,))
        return node

    def set_dependences(self, stream: Stream, nodes: list[Node], keeps_old: bool) -> None:
        capture, old = self.position(stream)
        _check_valid(capture)
        capture.graph.check_members(nodes)
        if not keeps_old:
            capture.loose_ends.difference_update(old)
        self.positions[stream] = Position(capture, tuple(dict.fromkeys([*old * keeps_old, *nodes])))

    def join(self, stream: Stream, event: Position) -> None:
        """The stream waits for a captured event, which draws it into the capture."""
        capture = event.capture
        _check_unended(capture)
        _check_valid(capture)
        if stream.is_legacy:
            reason = "would draw the legacy default stream into a capture"
            _refuse(Status.CAPTURE_IMPLICIT, reason, capture)
        if (own := self.positions.setdefault(stream, event).capture) is not capture:
            _refuse(Status.CAPTURE_MERGE, "would merge two captures", capture, own)
        self.set_dependences(stream, list(event.nodes), keeps_old=True)

    def behind_legacy(self, stream: Stream) -> list[Capture]:
        """Those that the stream would wait for, if it is a legacy default stream."""
        blocking = (each for each in self.positions if each.is_blocking and each.gpu == stream.gpu)
        return [self.positions[each].capture for each in blocking] if stream.is_legacy else []

    def check_use(self, stream: Stream) -> None:
        if not self.positions:
            return
        if captures := self.behind_legacy(stream):
            reason = "uses the legacy default stream while a blocking stream is capturing"
            _refuse(Status.CAPTURE_IMPLICIT, reason, *captures)
        if stream in self.positions:
            _check_valid(self.positions[stream].capture)

    def forbid_in(self, stream: Stream, status: Status = Status.CAPTURE_UNSUPPORTED) -> None:
        if stream in self.positions:
            reason = "cannot be captured, and its stream is capturing"
            if status is Status.CAPTURE_ISOLATION:
                reason = "makes a capturing stream wait for an event from outside the capture"
            _refuse(status, reason, self.positions[stream].capture)

    def forbid_on(self, gpu: int) -> None:
        if captures := [each.capture for k, each in self.positions.items() if k.gpu == gpu]:
            reason = "waits for the device while one of its streams is capturing"
            _refuse(Status.CAPTURE_UNSUPPORTED, reason, *captures)

    def forbid_for(self, thread: CapturingThread) -> None:
        """For a call such as cudaMalloc, which a launch of the graph would not repeat."""
        captures = [
            capture
            for capture, _ in self.positions.values()
            if CaptureMode.RELAXED not in (capture.mode, thread.mode)
            and (capture.thread is thread or capture.mode is thread.mode is CaptureMode.GLOBAL)
        ]
        if captures:
            reason = "is made during a capture that is not cudaStreamCaptureModeRelaxed"
            _refuse(Status.CAPTURE_UNSUPPORTED, reason, *captures)


def forbid_event(event: Position) -> NoReturn:
    """A captured event stands for nodes, so the host cannot ask about it."""
    _check_unended(event.capture)
    _refuse(Status.CAPTURED_EVENT, "is given an event that is being captured", event.capture)


def _check_unended(capture: Capture) -> None:
    if capture.has_ended:
        raise invalid("is given an event that was last recorded in a capture that has ended")


def _check_valid(capture: Capture) -> None:
    if not capture.is_valid:
        raise Failure(Status.CAPTURE_INVALIDATED)  # the call that spoilt it has been reported


def _refuse(status: Status, reason: str, *spoilt: Capture) -> NoReturn:
    for capture in spoilt:
        capture.is_valid = False
    raise Failure(
        status, reason + ", which spoils the capture" * bool(spoilt), FindingKind.BAD_GRAPH
    )
