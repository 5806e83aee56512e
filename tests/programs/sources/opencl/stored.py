import sys
from pathlib import Path

import numpy as np
import pyopencl as cl

context = cl.create_some_context(interactive=False)
queue, values = cl.CommandQueue(context), np.zeros(4, np.int32)
program = cl.Program(context, context.devices, [Path(sys.argv[1]).read_bytes()]).build()
buffer = cl.Buffer(context, cl.mem_flags.WRITE_ONLY, values.nbytes)
program.multiples(queue, values.shape, None, buffer)
cl.enqueue_copy(queue, values, buffer)
print(values)
