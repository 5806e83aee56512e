"""Keeps a buffer to its end, in a call whose line is unknown: another thread may hold Python."""

import ctypes
import threading

threading.Thread(target=threading.Event().wait, daemon=True).start()
cl, handle, any_device = ctypes.CDLL("libOpenCL.so.1"), ctypes.c_void_p, ctypes.c_uint64(2**32 - 1)
cl.clCreateContextFromType.restype = cl.clCreateBuffer.restype = handle
context = handle(cl.clCreateContextFromType(None, any_device, None, None, None))
assert cl.clCreateBuffer(context, ctypes.c_uint64(0), ctypes.c_size_t(4), None, None)
