"""Runs a whole program for a command. Standard output is the program's."""

from collections.abc import Callable
from typing import NoReturn

import msgspec
import typer

from warpglass.cli.failures import FAILED
from warpglass.cli.flags import LaunchFlags
from warpglass.cli.launch import compiler_options
from warpglass.cli.messages import note, show_finding_aside
from warpglass.cli.output_files import STANDARD_OUTPUT, check_outputs, write_file, write_json
from warpglass.cli.program_flags import files_and_arguments, is_script, subject_name
from warpglass.cli.verdicts import coverage_as_json, verdict_on
from warpglass.driver.observer import Observer
from warpglass.hosts.commands.running import run_program
from warpglass.hosts.commands.scripts import as_command
from warpglass.hosts.python.scripts import run_script
from warpglass.hosts.settings import Settings
from warpglass.observers import Mode, observer_for
from warpglass.report.progress_display import ProgressDisplay
from warpglass.report.sarif import as_sarif
from warpglass.results.coverage import Gap
from warpglass.results.suppression import Suppression
from warpglass.support.errors import Error, KernelFault, explanation, is_own_failure

_JSON_FORMAT = 1
_STANDARD_ERROR = 2


def run(flags: LaunchFlags, skip: bool) -> NoReturn:
    raise typer.Exit(_finished_and_saved(flags, _observer("run", flags, skip)))


def check(
    flags: LaunchFlags, optimized: bool, sarif: str | None, suppressions: list[Suppression]
) -> NoReturn:
    checker = _observer("check", flags, skip=False, optimized=optimized)
    checker.suppressions = suppressions
    status = _finished_and_saved(flags, checker, sarif)
    name, count = subject_name(flags), checker.launch_count
    verdict = verdict_on(checker.findings, checker.coverage)
    reused = f" ({checker.reused_count:,} reused)" * (checker.reused_count > 0)
    note(f"{name}, {count:,} launch{'es' * (count != 1)}{reused}: {verdict}")
    raise typer.Exit(1 if any(each.severity == "error" for each in checker.findings) else status)


def _observer(mode: Mode, flags: LaunchFlags, skip: bool, **options: object) -> Observer:
    limit = flags.max_instructions
    observer = observer_for(mode, show_finding_aside, max_instructions=limit, **options)
    observer.options["skip_bad_accesses"] = skip and observer.report
    return observer


def settings_for(flags: LaunchFlags) -> Settings:
    files, arguments = files_and_arguments(flags)
    for_kernels = {
        "--block": flags.block,
        "--shared-mem": flags.shared_mem,
        "--global": flags.globals,
        "--global-offset": flags.global_offset,
        "--print": flags.printed,
        "--save": flags.saved,
    }
    for flag, value in (for_kernels | {"--kernel": flags.kernel, "--grid": flags.grid}).items():
        if value is not None and (is_script(flags) or not files):
            raise Error(f"{flag} is for one kernel, and {subject_name(flags)} launches its own.")
        if value is not None:
            raise Error(
                f"{flag} is for one kernel, and {flags.file} is run as a whole program. To launch "
                f"one of its kernels: {flags.file} --kernel NAME --grid SHAPE --block SHAPE ARG..."
            )
    if flags.timeout is not None and not flags.timeout > 0:
        raise Error(f"--timeout must be a number of seconds above 0, not {flags.timeout:g}.")
    if not (files or arguments):
        raise Error("Give a command after --, as in: -- make test")
    if not files and compiler_options(flags):
        raise Error("A command takes no option for the compiler. Give it to the build itself.")
    check_outputs([flags.json], files or arguments)
    settings = Settings(
        tuple(files),
        compiler_options(flags),
        tuple(arguments),
        flags.chosen_device(),
        flags.timeout,
        flags.gpus or 1,
        stdout=_STANDARD_ERROR if flags.json == STANDARD_OUTPUT else None,
    )
    if command := is_script(flags) and as_command(settings):
        return command
    if flags.gpus and is_script(flags):
        raise Error(f"--gpus is for CUDA programs. Numba and Triton find one GPU in {flags.file}.")
    return settings


def finished(
    flags: LaunchFlags,
    settings: Settings,
    observer: Observer,
    on_failure: Callable[[int, str], None],
) -> int:
    """The program's exit status. `on_failure` gets ours and its cause, if there is work to save."""
    display = ProgressDisplay(beside_a_program=True).step
    try:
        run = run_script if is_script(flags) and settings.files else run_program
        return run(settings, observer, display)
    except Exception as error:
        if observer.launch_count or is_own_failure(error):
            on_failure(1 if isinstance(error, KernelFault) else FAILED, explanation(error))
        raise


def _finished_and_saved(flags: LaunchFlags, observer: Observer, sarif: str | None = None) -> int:
    settings = settings_for(flags)

    def save(status: int, error: str | None = None) -> None:
        name = subject_name(flags)
        about = {"format": _JSON_FORMAT, "program": name, "device": settings.device.name}
        ending = {"status": status} | ({"error": error} if error else {})
        data, coverage = about | ending | {"findings": observer.findings}, observer.coverage
        data["reused_launches"] = observer.reused_count
        if observer.is_checked:
            coverage.gaps |= {Gap.STOPPED} if error else set()
            coverage.gaps |= set() if observer.launch_count else {Gap.NO_LAUNCH}
            data["coverage"] = coverage_as_json(coverage, observer.launch_count)
        if sarif is not None:
            write_file(sarif, as_sarif(observer.findings, coverage, error).encode())
        if flags.json is not None:
            write_json(flags.json, msgspec.json.encode(data).decode())

    save(status := finished(flags, settings, observer, save))
    return status
