"""Runs a launch without timing or checks, as fast as it can."""

from contextlib import closing

from warpglass.api.launching import Run
from warpglass.engine import plain_run
from warpglass.engine.crew import Crew, thread_count


def run_plainly(run: Run) -> None:
    program, threads = run.launch.program, thread_count()
    if run.request.max_instructions is not None:
        threads = 1  # it must stop at the same place each time
    plain_run.run.prepare()
    fuser = run.variant.fuser(program)
    with closing(Crew(run.launch, threads)) as crew:

        def run_slice() -> int:
            fuser.fuse_hot_segments()
            return crew.run_slice()

        run.to_completion(run_slice)
