"""Runs a launch without timing or checks, as fast as it can."""

import math
import sys
import time

from warpglass.driver.functions import Function
from warpglass.driver.launching import Preparation, Request, Run
from warpglass.engine import plain_run
from warpglass.engine.parallel import ParallelRun, thread_count
from warpglass.engine.supervision import Slices

_INSTRUCTIONS_BETWEEN_FUSINGS = 10_000
"""No code turns hot in fewer, so short launches need not all look for some."""


def run_plainly(function: Function, request: Request) -> Slices[None]:
    context = function.context
    with context.lock, Preparation(context) as preparation:
        variant = function.variant_for(request.device.spec, False)
        run = preparation.run_of(variant, request, takes_spare=True)
        places = yield from running(run)
        context.plans.take_back(run.plan, run.launch, places)


def running(run: Run) -> Slices[int]:
    """Gives the number of places for blocks that it may have used."""
    launch, plan, machine = run.launch, run.plan, run.launch.machine
    # With a limit, it must stop at the same place each time.
    may_share = run.request.max_instructions is None and machine.grid.places > 1
    parallel = ParallelRun(launch, thread_count()) if may_share else None
    plain_run.run.prepare()
    deadline = time.monotonic() + (run.request.timeout or math.inf)

    def run_slice() -> int:
        instructions = plan.instructions_since_fusing + machine.progress.instructions
        if instructions > _INSTRUCTIONS_BETWEEN_FUSINGS:
            run.variant.fuser(launch.program).fuse_hot_segments(deadline)
            plan.instructions_since_fusing = 0
        return parallel.run_slice() if parallel else plain_run.run(machine)

    yield from run.slices(run_slice)
    return sys.maxsize if parallel and parallel.is_shared else machine.round.places
