"""Runs a launch without timing or checks, as fast as it can."""

from contextlib import closing

from warpglass.api.launching import Run
from warpglass.engine import plain_run
from warpglass.engine.crew import Crew, has_independent_blocks, thread_count


def run_plainly(run: Run) -> None:
    program, threads = run.launch.program, thread_count()
    is_counted = (
        run.request.max_instructions is not None
    )  # it must stop at the same place each time
    if is_counted or program.target.regroups or not has_independent_blocks(program.instructions):
        threads = 1
    plain_run.run.prepare()
    fuser = run.variant.fuser(program)
    with closing(Crew(run.launch, threads)) as crew:

        def run_slice() -> int:
            fuser.fuse_hot_segments()
            return crew.run_slice()

        run.to_completion(run_slice)
