import pyopencl as cl

context = cl.create_some_context(interactive=False)
(device,) = context.devices
flags, format = cl.mem_flags.READ_ONLY, cl.ImageFormat(cl.channel_order.R, cl.channel_type.FLOAT)
assert not (device.image_support or device.image2d_max_width or "image" in device.extensions)
assert not cl.get_supported_image_formats(context, flags, cl.mem_object_type.IMAGE2D)
for dialect in "1.2", "3.0":
    source = "#if __IMAGE_SUPPORT__ || __opencl_c_images\n#error\n#endif\nkernel void k() {}"
    cl.Program(context, source).build(f"-cl-std=CL{dialect}")
for make in (
    lambda: cl.create_image(context, flags, format, (4, 4)),
    lambda: cl.Sampler(context, False, cl.addressing_mode.CLAMP, cl.filter_mode.NEAREST),
):
    try:
        make()
    except cl.Error as error:
        print(error.code)
