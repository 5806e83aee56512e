"""Short ways for tests to make kernels."""

import numpy as np
import pytest

import warpglass as wg

PTX_HEADER = ".version 8.5\n.target sm_90\n.address_size 64\n"

DEBUG_OR_NOT = pytest.mark.parametrize("options", [(), ("-G",)], ids=["optimised", "debug"])

# Everything on: the mechanisms of g80 without its refusals.
STACK_DEVICE = wg.device(
    "g80", {f"features.{name}": True for name in ("atomics", "fp64", "votes", "shuffles")}
)


def cuda(code, name="k", options=(), **keywords):
    return wg.Module(code=code, options=options, **keywords).get_function(name)


def ptx(body, parameters=("out",), outside=""):
    return wg.Module(code=ptx_text(body, parameters, outside), language="ptx").get_function("k")


def ptx_text(body, parameters=("out",), outside=""):
    """A kernel around `body`. Each parameter is a pointer, in a register of its own name.

    %t is the thread's number in the grid, and %r, %rd, %f, %fd, %h and %p have 32 registers each.
    """
    declared = ", ".join(f".param .u64 p_{name}" for name in parameters)
    loads = "".join(f".reg .b64 %{name}; ld.param.u64 %{name}, [p_{name}];" for name in parameters)
    return f"""{PTX_HEADER}{outside}
.visible .entry k({declared}) {{
.reg .b32 %r<32>, %t; .reg .b64 %rd<32>; .reg .f32 %f<32>; .reg .f64 %fd<32>;
.reg .b16 %h<32>; .reg .pred %p<32>; {loads}
mov.u32 %r0, %ctaid.x; mov.u32 %r1, %ntid.x; mov.u32 %t, %tid.x; mad.lo.u32 %t, %r0, %r1, %t;
{body}
ret;
}}"""


def both_ways(kernel, grid, block, args, advice=False, **keywords):
    """Launch plainly, leaving the results in `args`; a timed run must give the same bits."""
    copies = [np.copy(each) if isinstance(each, np.ndarray) else each for each in args]
    kernel(grid, block, args, **keywords)
    profile = kernel.profile(grid, block, copies, advice=advice, **keywords)
    for plain, timed in zip(args, copies, strict=True):
        if isinstance(plain, np.ndarray):
            assert plain.tobytes() == timed.tobytes()
    return profile
