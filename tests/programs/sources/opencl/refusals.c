// Each call must give the code that the specification names for it.
#include "common.h"

#define GIVES(code, call) assert((call) == CL_##code)
#define MAKES_NONE(code, call) assert(!(call) && error == CL_##code)

int main(void) {
    start();
    char bytes[1024];
    size_t hundred = 100, seven = 7, vast = 4096;
    cl_command_queue queue = new_queue(0);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_HOST_WRITE_ONLY, 400, NULL, &error);
    cl_buffer_region askew = {4, 16};

    MAKES_NONE(DEVICE_NOT_FOUND, clCreateContextFromType(NULL, CL_DEVICE_TYPE_CPU, NULL, NULL, &error));
    MAKES_NONE(INVALID_BUFFER_SIZE, clCreateBuffer(context, 0, 0, NULL, &error));
    MAKES_NONE(INVALID_HOST_PTR, clCreateBuffer(context, 0, 4, bytes, &error));
    MAKES_NONE(INVALID_VALUE, clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 4, NULL, &error));
    MAKES_NONE(MISALIGNED_SUB_BUFFER_OFFSET, clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &askew, &error));
    MAKES_NONE(INVALID_OPERATION, clCreatePipe(context, 0, 4, 4, NULL, &error));
    MAKES_NONE(INVALID_OPERATION, clCreateProgramWithIL(context, bytes, 4, &error));
    MAKES_NONE(INVALID_KERNEL_NAME, clCreateKernel(program, "cuont", &error));  // misspelt
    GIVES(INVALID_VALUE, clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 4, 400, bytes, NO_EVENTS));
    GIVES(INVALID_OPERATION, clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, bytes, NO_EVENTS));
    size_t zero[3] = {0}, sides[] = {2, 2, 2};
    GIVES(INVALID_VALUE, clEnqueueWriteBufferRect(queue, buffer, CL_TRUE, zero, zero, sides, 0, 0, 3, 7, bytes, NO_EVENTS));
    GIVES(MEM_COPY_OVERLAP, clEnqueueCopyBuffer(queue, buffer, buffer, 0, 7, 8, NO_EVENTS));
    GIVES(INVALID_EVENT_WAIT_LIST, clEnqueueMarkerWithWaitList(queue, 1, NULL, NULL));
    GIVES(INVALID_VALUE, clEnqueueUnmapMemObject(queue, buffer, bytes, NO_EVENTS));

    cl_kernel count = on_buffer("count", buffer), reverse = on_buffer("reverse", buffer);
    GIVES(INVALID_ARG_INDEX, clSetKernelArg(count, 1, 4, bytes));
    GIVES(INVALID_ARG_SIZE, clSetKernelArg(reverse, 2, 8, bytes));
    GIVES(INVALID_KERNEL_ARGS, clEnqueueNDRangeKernel(queue, reverse, 1, NULL, &hundred, NULL, NO_EVENTS));
    GIVES(INVALID_WORK_GROUP_SIZE, clEnqueueNDRangeKernel(queue, count, 1, NULL, &hundred, &seven, NO_EVENTS));
    GIVES(INVALID_WORK_GROUP_SIZE, clEnqueueNDRangeKernel(queue, count, 1, NULL, &vast, &vast, NO_EVENTS));
    OK(clSetKernelArg(reverse, 1, 1 << 20, NULL));
    OK(clSetKernelArg(reverse, 2, 4, bytes));
    GIVES(OUT_OF_RESOURCES, clEnqueueNDRangeKernel(queue, reverse, 1, NULL, &seven, NULL, NO_EVENTS));
    GIVES(INVALID_OPERATION, clBuildProgram(program, 0, NULL, NULL, NULL, NULL));

    cl_program doubles = from_text("kernel void k(global double *x) { *x = 1; }");
    GIVES(INVALID_BUILD_OPTIONS, clBuildProgram(doubles, 0, NULL, "-cl-fast", NULL, NULL));
    GIVES(BUILD_PROGRAM_FAILURE, clBuildProgram(doubles, 0, NULL, NULL, NULL, NULL));
    OK(clGetProgramBuildInfo(doubles, device, CL_PROGRAM_BUILD_LOG, sizeof bytes, bytes, NULL));
    assert(strstr(bytes, "cl_khr_fp64"));
    GIVES(BUILD_PROGRAM_FAILURE, clBuildProgram(from_text("void f(void); kernel void k() { f(); }"), 0, NULL, NULL, NULL, NULL));
    MAKES_NONE(INVALID_BINARY, clCreateProgramWithBinary(context, 1, &device, &seven, &(const unsigned char *){"foreign"}, NULL, &error));

    // A command does not run while one before it in its queue still does.
    cl_event earlier, later;
    cl_int first, second;
    OK(clEnqueueNDRangeKernel(queue, count, 1, NULL, &seven, NULL, 0, NULL, &earlier));
    OK(clEnqueueNDRangeKernel(queue, count, 1, NULL, &seven, NULL, 0, NULL, &later));
    OK(clGetEventInfo(later, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof second, &second, NULL));
    OK(clGetEventInfo(earlier, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof first, &first, NULL));
    assert(first == CL_COMPLETE || second >= CL_SUBMITTED);

    // A command that waits for a failed event does not run: this one would overrun its buffer.
    cl_event gate = clCreateUserEvent(context, &error), launch;
    OK(clEnqueueNDRangeKernel(queue, count, 1, NULL, &vast, NULL, 1, &gate, &launch));
    OK(clSetUserEventStatus(gate, -1));
    GIVES(EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, clWaitForEvents(1, &launch));
    GIVES(PROFILING_INFO_NOT_AVAILABLE, clGetEventProfilingInfo(launch, CL_PROFILING_COMMAND_END, 8, bytes, NULL));
    OK(clFinish(queue));

    OK(clEnqueueNDRangeKernel(queue, count, 1, NULL, &vast, NULL, NO_EVENTS));
    GIVES(OUT_OF_RESOURCES, clFinish(queue));
    OK(clReleaseMemObject(buffer));
    GIVES(INVALID_MEM_OBJECT, clReleaseMemObject(buffer));
    puts("all as specified");
}
