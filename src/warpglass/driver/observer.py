"""What is done with a context's commands. This class only runs them; others check or time them."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar, cast

from warpglass.compiler.source_map import line_text
from warpglass.driver.clock import Clock
from warpglass.driver.commands import Command, Outcome
from warpglass.driver.functions import Function
from warpglass.driver.launching import Request
from warpglass.driver.reuse.launches import Repeat
from warpglass.driver.running import run_plainly
from warpglass.engine.supervision import Slices
from warpglass.frontends.kernels import file_on_disk
from warpglass.results import Finding, FindingKind, Location
from warpglass.results.coverage import Coverage, Gap
from warpglass.results.suppression import Suppression, is_ignored_by

__all__ = ["Observer", "Outcome"]

T = TypeVar("T")

_NOTHING_MORE = Outcome()
_ENDS_THE_PROGRAM = FindingKind.TIMEOUT, FindingKind.HOST_CRASH


class Observer:
    is_checked = False
    is_timed = False
    times_events = False
    """Whether some launches have a time for the sake of events, even if it is not timed."""
    is_interactive = False
    """Whether Ctrl-C is meant for it, and must not end the program."""
    has_seen_enough = False
    """Once this is set, the host ends the program, which has not failed."""

    def __init__(self, show: Callable[[Finding], None] | None = None, **options: Any) -> None:
        """`show` is told of each finding when it is first reported. `options` are fields of
        `Request`, which they replace in every launch."""
        self._show, self.options = show, options
        self.clock = Clock()
        self.launch_count = self.reused_count = 0
        self.coverage = Coverage()
        self.suppressions: Sequence[Suppression] = ()
        self.reword: Callable[[Finding], Finding] = lambda finding: finding
        """Puts a finding into the words of the interface that the program uses."""
        self._findings: list[Finding] = []
        self._causes: set[object] = set()

    @property
    def wants_debug_code(self) -> bool:
        """Whether a program's kernels should also be built with -G."""
        return self.is_checked and not self.options.get("optimized")

    @property
    def findings(self) -> list[Finding]:
        return list(self._findings)

    def report(self, finding: Finding) -> None:
        finding = self.reword(finding)
        cause = finding.kind, finding.severity, frozenset(finding.locations)
        if cause in self._causes:
            return
        self._causes.add(cause)
        if finding.kind in _ENDS_THE_PROGRAM:
            self.coverage.gaps.add(Gap.STOPPED)
        if not self.coverage.suppresses(finding, [*self.suppressions, *_in_comments(finding)]):
            self._findings.append(finding)
            if self._show:
                self._show(finding)

    def start(
        self, function: Function, request: Request, place: Location | None
    ) -> Slices[Outcome]:
        self.launch_count += 1
        return self.launch(function, self.adjusted(request), place)

    def adjusted(self, request: Request) -> Request:
        """With the observer's options."""
        for name, value in self.options.items():
            if getattr(request, name) is not value:
                return request._replace(**self.options)
        return request

    def launch(
        self, function: Function, request: Request, place: Location | None
    ) -> Slices[Outcome]:
        """`place` is the line of a program that launches. A fault comes out as a KernelFault."""
        yield from self.reusing(run_plainly, function, request)
        return _NOTHING_MORE

    def reusing(
        self, run: Callable[[Function, Request], Slices[T]], function: Function, request: Request
    ) -> Slices[T]:
        """As `run`, which is spared if it would do what it did for an earlier launch."""
        if not (repeat := Repeat.of(run, function, request)):
            return (yield from run(function, request))
        if (last := repeat.last()) and not last.is_worth_renewing:
            last.misses += 1
            return (yield from run(function, request))
        if last and self.may_reuse(last.result) and repeat.replay(last):
            self.reused_count += 1
            return cast(T, last.result)
        return (yield from repeat.recording(run(function, request)))

    def may_reuse(self, result: Any) -> bool:
        return True

    def paused(self, command: Command) -> None:
        """It has started, and waits for something. All that it follows have been heard."""

    def ended(self, command: Command) -> None:
        """It has its stream, its dependences and its times. All that it follows have been heard."""

    def host_waited(self, command: Command) -> None:
        """From now on, the host comes after this command and all that it follows."""


def _in_comments(finding: Finding) -> Iterator[Suppression]:
    for place in finding.locations:
        text = file_on_disk(place.file, Path.cwd()).text if place.line else None
        if is_ignored_by(line_text(text or "", place.line), finding.kind):
            yield Suppression(finding.kind, place.file, place.line)
