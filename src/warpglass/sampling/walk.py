"""A run of a kernel's skeleton over some of its blocks, which leaves no trace in memory."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from warpglass.counters.coalescer import Request
from warpglass.counters.metrics import new_tally, requests_per_lane
from warpglass.counters.tally import Work
from warpglass.driver.launching import Run
from warpglass.engine.plain_run import Status
from warpglass.engine.state import EVENTS_PER_ADVANCE
from warpglass.ir.effects import is_access
from warpglass.ir.instructions import Space
from warpglass.native.structs import F64, allocate, array_of, as_numpy
from warpglass.sampling import census
from warpglass.sampling.census import BlockCounts, Census
from warpglass.sampling.dependence import run_apart
from warpglass.sampling.reuse import Reuse
from warpglass.sampling.skeleton import skeleton_of
from warpglass.timing.state import TimedOp
from warpglass.timing.what_if import UNCHANGED, WhatIf

MOST_BLOCKS = 2**24
"""That one walk looks at."""


class Walk:
    """Over the given `blocks`, or else over the grid from its start."""

    def __init__(
        self,
        run: Run,
        reuse: Reuse | None,
        blocks: list[int] | None = None,
        what_if: WhatIf = UNCHANGED,
    ) -> None:
        program = run.launch.program
        self.skeleton = skeleton_of(program, with_addresses=reuse is not None)
        self._run = replace(run, launch=run.launch.of_blocks(blocks, places=1))
        machine = self._run.launch.machine
        machine.ops, machine.trace.is_on = self.skeleton.ops, True
        self.length = min(machine.grid.block_count, MOST_BLOCKS)
        events = EVENTS_PER_ADVANCE + machine.warp_size
        spec = run.request.device.spec
        tally = new_tally(self.skeleton.instructions, run.timed_program().combined_atomics, spec)
        tally.weight, tally.l1_banks.count = 1, 0  # only timing needs the passes of L1
        self.costs = _costs(run)
        """Of each instruction, in cycles of one scheduler."""
        sums, starts = np.append(0, self.costs.cumsum()), np.arange(self.costs.size)
        ends = starts + as_numpy(self.skeleton.lengths, starts.size)
        self._census = Census(
            machine=machine,
            lengths=self.skeleton.lengths,
            costs=array_of(F64, (sums[ends] - sums[starts]).tolist()),
            pass_cost=spec.shared.pass_cycles * spec.core.schedulers,
            request_cost=spec.core.schedulers,
            tally=tally,
            edits=what_if.event_edits(program, machine.warps_per_block),
            reuse=reuse or Reuse(),
            work=allocate(Work, events),
            requests=allocate(
                Request, events * machine.warp_size * requests_per_lane(program.instructions)
            ),
            warp_costs=allocate(F64, machine.warps_per_block),
            blocks=allocate(BlockCounts, self.length, sparse=True),
        )

    @property
    def seen(self) -> int:
        return self._census.machine.grid.finished_blocks

    @property
    def instructions(self) -> int:
        return self._census.machine.progress.instructions

    def by_block(self, field: str) -> NDArray[np.float64]:
        """One of their `BlockCounts`."""
        return as_numpy(self._census.blocks, self.seen, field).astype(float)

    def transactions(self) -> tuple[int, int]:
        """Those of global memory, and how many would do if all accesses were coalesced."""
        counts, instructions = self._census.tally.counts, self.skeleton.instructions
        accesses = (pc for pc, each in enumerate(instructions) if is_access(each))
        traffic = [counts[pc].traffic[Space.GLOBAL] for pc in accesses]
        return sum(each.units for each in traffic), sum(each.ideal_units for each in traffic)

    def has_run(self) -> NDArray[np.bool_]:
        """By pc, for the whole program."""
        count = len(self.skeleton.instructions)
        has_run = as_numpy(self._census.tally.counts, count, "executions") > 0
        lengths = as_numpy(self.skeleton.lengths, count)
        for pc in np.flatnonzero(has_run & (lengths > 1)):
            has_run[pc : pc + lengths[pc]] = True
        return has_run

    def go(self, next_stop: Callable[[], int] | None = None, budget: int | None = None) -> None:
        """To the end, or for `budget` instructions, or until `next_stop` names no further block."""
        state, run = self._census, self._run
        if budget is not None:
            budget = min(budget, run.request.max_instructions or budget)
            run = replace(run, request=run.request._replace(max_instructions=None))

        def run_slice() -> int:
            if self.seen == state.pause_after:
                state.pause_after = min(next_stop() if next_stop else self.length, self.length)
            is_spent = budget is not None and self.instructions >= budget
            return (
                Status.FINISHED if is_spent or self.seen >= state.pause_after else census.run(state)
            )

        census.run.prepare()
        run_apart(run, state.tally, run_slice)


def _costs(run: Run) -> NDArray[np.float64]:
    timed = run.timed_program()
    return np.array([_cost(timed.ops[pc]) for pc in range(len(timed.costs))], float)


def _cost(op: TimedOp) -> float:
    in_pipes = [op.lead_in[step].pipe_cycles for step in range(op.lead_in_count)]
    in_pipes += [op.pipe_cycles] * (op.steps - op.lead_in_count)
    return max(sum(max(cycles, op.issue_cycles) for cycles in in_pipes), 1)
