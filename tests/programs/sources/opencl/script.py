"""Blurs an image, and sums each sub-group's part of it."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pyopencl as cl

SOURCE = """
#include "shift.h"
kernel void blur(read_only image2d_t picture, sampler_t smooth, write_only image2d_t blurred) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(blurred, at, read_imagef(picture, smooth, convert_float2(at) + SHIFT));
}

kernel void total(global const float *values, global float *sums) {
    float sum = sub_group_reduce_add(values[get_global_id(0)]);
    sums[get_global_id(0)] = sum;  // the sum
}
"""
WIDTH, HEIGHT = 24, 5

context = cl.create_some_context(interactive=False)
queue, flags = cl.CommandQueue(context), cl.mem_flags
with tempfile.TemporaryDirectory() as folder:  # gone before any kernel is used
    Path(folder, "shift.h").write_text("#define SHIFT (float2)(1, 0.5f)")
    program = cl.Program(context, SOURCE).build(["-I", folder])
pixels = np.arange(HEIGHT * WIDTH, dtype=np.float32).reshape(HEIGHT, WIDTH)
grey, size = cl.ImageFormat(cl.channel_order.R, cl.channel_type.FLOAT), (WIDTH, HEIGHT)
picture = cl.create_image(context, flags.COPY_HOST_PTR, grey, size, hostbuf=pixels)
blurred = cl.create_image(context, flags.WRITE_ONLY, grey, size)
smooth = cl.Sampler(context, False, cl.addressing_mode.CLAMP_TO_EDGE, cl.filter_mode.LINEAR)
program.blur(queue, size, None, picture, smooth, blurred)
expected = np.minimum(pixels + 0.5, pixels[:, -1:])

cl.enqueue_fill_image(queue, blurred, np.float32([-1, 0, 0, 0]), (1, 2), (3, 2))
expected[2:4, 1:4] = -1
seen, *_ = cl.enqueue_map_image(
    queue, blurred, cl.map_flags.READ, (0, 0), size, pixels.shape, np.float32
)
with seen.base:
    assert (seen == expected).all()

values = cl.Buffer(context, flags.READ_ONLY, pixels.nbytes)
sums = cl.Buffer(context, flags.WRITE_ONLY, pixels.nbytes - 4 * ("overrun" in sys.argv))
cl.enqueue_copy(queue, values, blurred, offset=0, origin=(0, 0), region=size)
program.total(queue, (pixels.size,), (WIDTH,), values, sums)
cl.enqueue_copy(queue, pixels, sums)
print("right" if (pixels.ravel() == expected.reshape(-1, 8).sum(1).repeat(8)).all() else "wrong")
