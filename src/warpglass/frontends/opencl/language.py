"""The OpenCL C that clang is told to accept."""

from warpglass.frontends.libclc import OPENCL_TARGET

FEATURES = tuple(
    f"__opencl_c_{each}"
    for each in ("int64", "atomic_order_acq_rel", "atomic_order_seq_cst", "atomic_scope_device")
)
"""The optional parts of OpenCL C 3.0 that need nothing of a device."""
IMAGE_FEATURES = "cl_khr_3d_image_writes", "__opencl_c_images", "__opencl_c_3d_image_writes"

_EXTENSIONS = (
    *("+cl_khr_fp16", "+cl_khr_int64_base_atomics", "+cl_khr_int64_extended_atomics"),
    *(f"+{each}" for each in FEATURES + IMAGE_FEATURES),
    "-__opencl_c_generic_address_space",
)
LANGUAGE = (
    *OPENCL_TARGET,
    "-cl-std=CL1.2",
    *("-Xclang", f"-cl-ext={','.join(_EXTENSIONS)}"),
    "-D__OPENCL_VERSION__=120",
    "-D__IMAGE_SUPPORT__=1",
    "-D__opencl_subgroup_builtins=1",  # declares them, and steers no source towards them
    "-D__opencl_c_atomic_scope_device=1",  # a feature that clang leaves to its headers
    "-U__CUDA_ARCH__",
)
