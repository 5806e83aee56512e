"""Views of a profile, of one launch or a whole program. Each is drawn from plain data alone."""

from rich.console import RenderableType

from warpglass.report import perfetto, terminal
from warpglass.report.program import perfetto as program_perfetto
from warpglass.report.program import terminal as program_terminal
from warpglass.report.terminal import as_text
from warpglass.report.web import page, program_page
from warpglass.report.web.page import for_notebook
from warpglass.results import ProfileData
from warpglass.results.program import ProgramData

__all__ = ["as_html", "as_text", "as_trace", "for_notebook", "render"]


def render(data: ProfileData | ProgramData) -> RenderableType:
    return program_terminal.render(data) if isinstance(data, ProgramData) else terminal.render(data)


def as_html(data: ProfileData | ProgramData) -> str:
    return program_page.as_html(data) if isinstance(data, ProgramData) else page.as_html(data)


def as_trace(data: ProfileData | ProgramData) -> bytes:
    if not isinstance(data, ProgramData):
        return perfetto.as_trace(data)
    if data.timeline is None and data.costliest:  # in format 1, only that launch has a timeline
        return perfetto.as_trace(data.costliest)
    return program_perfetto.as_trace(data)
