"""`warpglass report`, and the flags that write a profile's other views."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from warpglass.cli.messages import show
from warpglass.cli.output_files import STANDARD_OUTPUT, check_outputs, write_file
from warpglass.errors import Error

if TYPE_CHECKING:
    from warpglass.api.profile import Profile

HtmlFlag = Annotated[
    str | None,
    Option("--html", metavar="PATH", help="Also write the report as a page, with its pictures."),
]
PerfettoFlag = Annotated[
    str | None, Option("--perfetto", metavar="PATH", help="Also write the timeline for Perfetto.")
]


@dataclass(frozen=True)
class ViewFiles:
    html: str | None
    perfetto: str | None

    @property
    def paths(self) -> dict[str, str]:
        """By the suffix that stands for the format."""
        wanted = {".html": self.html, ".trace": self.perfetto}
        return {suffix: path for suffix, path in wanted.items() if path is not None}

    def check(self, *other_files: str | None) -> None:
        """`other_files` are those that the command reads, or writes too."""
        if STANDARD_OUTPUT in self.paths.values():
            raise Error("--html and --perfetto need the name of a file, not -.")
        check_outputs(self.paths.values(), other_files)

    def write(self, profile: "Profile") -> None:
        from warpglass.api.profile import encoded

        for suffix, path in self.paths.items():
            write_file(path, encoded(profile, suffix))


def report(
    file: Annotated[str, Argument(metavar="FILE", help="A profile that --json saved.")],
    html: HtmlFlag = None,
    perfetto: PerfettoFlag = None,
) -> None:
    """Show the report of a saved profile, without running anything."""
    from warpglass.api.profile import Profile, read_profile

    views = ViewFiles(html, perfetto)
    views.check(file)
    profile = Profile(read_profile(file, or_costliest=True))
    views.write(profile)
    show(profile)
