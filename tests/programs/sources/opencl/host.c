// A correct program, which holds each result against the specification.
#include "common.h"

#include <stdatomic.h>

enum { N = 4096, BYTES = N * sizeof(int) };
static const size_t all = N, group = 64;
static int a[N], b[N], out[N];
static atomic_int notices;

static void on_complete(cl_event event, cl_int status, void *values) {
    assert(status == CL_COMPLETE && ((int *)values)[N - 1] == N - 1);
    notices++;
}

static void on_destruction(cl_mem memory, void *unused) { notices += 10; }

static void describe(void) {
    char name[100];
    cl_uint cores;
    size_t widest, multiple;
    cl_ulong local_bytes;
    cl_device_fp_config doubles;
    OK(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL));
    OK(clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof cores, &cores, NULL));
    OK(clGetDeviceInfo(device, CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof widest, &widest, NULL));
    OK(clGetDeviceInfo(device, CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, 8, &multiple, NULL));
    OK(clGetDeviceInfo(device, CL_DEVICE_LOCAL_MEM_SIZE, sizeof local_bytes, &local_bytes, NULL));
    OK(clGetDeviceInfo(device, CL_DEVICE_DOUBLE_FP_CONFIG, sizeof doubles, &doubles, NULL));
    printf("%s: %u %zu %zu %lu %lu\n", name, cores, widest, multiple, local_bytes, doubles);
}

static void add_out_of_order(cl_mem sum) {
    cl_command_queue queue = new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE);
    cl_mem first = clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, BYTES, a, &error);
    cl_mem second = clCreateBuffer(context, CL_MEM_READ_ONLY, BYTES, NULL, &error);
    cl_kernel add = on_buffer("add", first);
    OK(clSetKernelArg(add, 1, sizeof second, &second));
    OK(clSetKernelArg(add, 2, sizeof sum, &sum));
    cl_event gate = clCreateUserEvent(context, &error), written, added, read;
    OK(clEnqueueWriteBuffer(queue, second, CL_FALSE, 0, BYTES, b, 1, &gate, &written));
    OK(clEnqueueNDRangeKernel(queue, add, 1, NULL, &all, NULL, 1, &written, &added));
    OK(clEnqueueBarrierWithWaitList(queue, NO_EVENTS));
    OK(clEnqueueReadBuffer(queue, sum, CL_FALSE, 0, BYTES, out, 0, NULL, &read));
    OK(clReleaseMemObject(first));  // the launch keeps them
    OK(clReleaseMemObject(second));
    for (int i = 0; i < N; i++) b[i] = 2 * i;
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    for (cl_int status = CL_QUEUED; status != CL_COMPLETE;)
        OK(clGetEventInfo(read, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    for (int i = 0; i < N; i++) assert(out[i] == 3 * i);
    cl_ulong times[4];
    for (int i = 0; i < 4; i++) {
        OK(clGetEventProfilingInfo(added, CL_PROFILING_COMMAND_QUEUED + i, 8, times + i, NULL));
        assert(!i || times[i - 1] <= times[i]);
    }
    printf("%lu\n", times[3] - times[2]);
}

static void reverse_a_part(cl_command_queue queue, cl_mem whole) {
    cl_buffer_region region = {512, 512};
    cl_mem part = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &error);
    cl_kernel reverse = on_buffer("reverse", part);
    OK(clSetKernelArg(reverse, 1, group * sizeof(int), NULL));
    OK(clSetKernelArg(reverse, 2, sizeof(int), &(int){1}));
    OK(clEnqueueNDRangeKernel(queue, reverse, 1, &group, &group, &group, NO_EVENTS));
    int *seen = clEnqueueMapBuffer(queue, whole, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, BYTES, NO_EVENTS, &error);
    for (int i = 0; i < N; i++) assert(seen[i] == (i / 64 == 3 ? 3 * (447 - i) + 1 : 3 * i));
    for (int i = 0; i < N; i++) seen[i] = -i;
    OK(clEnqueueUnmapMemObject(queue, whole, seen, NO_EVENTS));
    OK(clReleaseMemObject(part));
}

static void copy_rectangles(cl_command_queue queue, cl_mem whole) {
    size_t zero[3] = {0}, corner[] = {8, 2, 0}, below[] = {8, 4, 0}, two_by_two[] = {8, 2, 1};
    OK(clEnqueueFillBuffer(queue, whole, &(int){7}, sizeof(int), 4 * 131, 4, NO_EVENTS));
    OK(clEnqueueCopyBufferRect(queue, whole, whole, corner, below, two_by_two, 256, 0, 256, 0, NO_EVENTS));
    OK(clEnqueueReadBufferRect(queue, whole, CL_TRUE, below, zero, two_by_two, 256, 0, 0, 0, out, NO_EVENTS));
    assert(out[0] == -130 && out[1] == 7 && out[2] == -194 && out[3] == -195);
}

static void map_twice(cl_command_queue queue) {
    cl_mem both = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, BYTES, a, &error);
    int *written = clEnqueueMapBuffer(queue, both, CL_TRUE, CL_MAP_WRITE, 0, 8, NO_EVENTS, &error);
    written[1] = -1;
    int *read = clEnqueueMapBuffer(queue, both, CL_TRUE, CL_MAP_READ, 4, 8, NO_EVENTS, &error);
    assert(written[1] == -1 && read[1] == 2);
    OK(clEnqueueUnmapMemObject(queue, both, read, NO_EVENTS));
    OK(clEnqueueUnmapMemObject(queue, both, written, NO_EVENTS));
    OK(clReleaseMemObject(both));
}

// Unlike those of a buffer's rectangle, an image's slices need not be whole rows apart on the host.
static void copy_slices(cl_command_queue queue) {
    cl_image_desc cube = {CL_MEM_OBJECT_IMAGE3D, 2, 2, 2};
    cl_mem image = clCreateImage(context, 0, &(cl_image_format){CL_R, CL_SIGNED_INT32}, &cube, NULL, &error);
    size_t zero[3] = {0}, sides[] = {2, 2, 2};
    int seen[9] = {0}, expected[] = {0, 1, 3, 4, 0, 7, 8, 10, 11};
    OK(clEnqueueWriteImage(queue, image, CL_FALSE, zero, sides, 4 * 3, 4 * 7, a, NO_EVENTS));
    OK(clEnqueueReadImage(queue, image, CL_TRUE, zero, sides, 4 * 2, 4 * 5, seen, NO_EVENTS));
    assert(!memcmp(seen, expected, sizeof seen));
    OK(clReleaseMemObject(image));
}

static void link_and_reload(cl_command_queue queue, cl_mem values) {
    const char *name = "twice.h";
    cl_program header = from_text("int twice(int);"), units[] = {
        from_text("#include \"twice.h\"\nkernel void count(global int *x) { x[get_global_id(0)] = twice(get_global_id(0)) / 2; }"),
        from_text("int twice(int x) { return FACTOR * x; }")};
    OK(clCompileProgram(units[0], 0, NULL, NULL, 1, &header, &name, NULL, NULL));
    OK(clCompileProgram(units[1], 0, NULL, "-D FACTOR=2", 0, NULL, NULL, NULL, NULL));
    cl_program linked = clLinkProgram(context, 0, NULL, NULL, 2, units, NULL, NULL, &error);
    size_t size;
    OK(clGetProgramInfo(linked, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    const unsigned char *binary = malloc(size);
    OK(clGetProgramInfo(linked, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    program = clCreateProgramWithBinary(context, 1, &device, &size, &binary, NULL, &error);
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    OK(clEnqueueNDRangeKernel(queue, on_buffer("count", values), 1, NULL, &all, &group, NO_EVENTS));
    cl_event read;
    OK(clEnqueueReadBuffer(queue, values, CL_FALSE, 0, BYTES, out, 0, NULL, &read));
    OK(clSetEventCallback(read, CL_COMPLETE, on_complete, out));
    while (!notices) continue;
}

int main(void) {
    start();
    describe();
    for (int i = 0; i < N; i++) a[i] = i;
    cl_command_queue queue = new_queue(0);
    cl_mem sum = clCreateBuffer(context, CL_MEM_READ_WRITE, BYTES, NULL, &error);
    add_out_of_order(sum);
    reverse_a_part(queue, sum);
    copy_rectangles(queue, sum);
    map_twice(queue);
    copy_slices(queue);
    link_and_reload(queue, sum);
    OK(clSetMemObjectDestructorCallback(sum, on_destruction, NULL));
    OK(clReleaseMemObject(sum));
    while (notices != 11) continue;
}
