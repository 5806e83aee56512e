// Each line that it prints has a value that follows from HIP's documentation.
#include <hip/hip_bf16.h>
#include <hip/hip_cooperative_groups.h>
#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>

// As portable programs do.
#define cudaMalloc hipMalloc
#undef cudaHostAllocMapped
#define cudaHostAllocMapped hipHostMallocMapped
__device__ __hip_bfloat162 make_bfloat162(__hip_bfloat16 x, __hip_bfloat16 y) { return {x, y}; }

namespace cg = cooperative_groups;

__constant__ int offset;

template <class Type, int scale> __global__ void arithmetic(float4 *vector, Type *half, float *least) {
    *vector = scale * make_float4(1, 2, 3, 4) + offset;
    *vector -= -*vector / 2;
    *half = __hadd(__float2half(1.5f), __float2half(float(hip_bfloat16(257.f))));
    atomicMin(least, -2.5f);
}

__global__ void whole_grid(int *counts) {
    cg::grid_group grid = cg::this_grid();
    atomicAdd(counts, 1);
    grid.sync();
    if (grid.thread_rank() == grid.size() - 1) counts[1] = counts[0];
}

__global__ void large_shared(int *last) {
    __shared__ int fixed[13 << 10];
    HIP_DYNAMIC_SHARED(int, given)
    fixed[threadIdx.x] = given[threadIdx.x] = hipThreadIdx_x;
    __syncthreads();
    if (!threadIdx.x) *last = fixed[blockDim.x - 1] + given[blockDim.x - 1];
}

int main() {
    hipDeviceProp_t device;
    int lanes, major;
    hipGetDeviceProperties(&device, 0);
    hipDeviceGetAttribute(&lanes, hipDeviceAttributeWarpSize, 0);
    hipDeviceGetAttribute(&major, hipDeviceAttributeComputeCapabilityMajor, 0);
    printf("%s %d.%d %d, lanes %d %d, shared %zu %zu, doubles %d, nested %d\n", device.gcnArchName,
           device.major, device.minor, major, device.warpSize, lanes, device.sharedMemPerBlock,
           device.maxSharedMemoryPerMultiProcessor, device.arch.hasDoubles,
           device.arch.hasDynamicParallelism);

    struct Results { float4 vector; __half half; float least; int counts[2], last; } *results;
    hipHostMalloc(&results, sizeof *results, cudaHostAllocMapped | hipHostMallocCoherent);
    memset((void *)results, 0, sizeof *results);
    int ten = 10, *counts = results->counts;
    hipMemcpyToSymbol(HIP_SYMBOL(offset), &ten, sizeof ten);
    hipLaunchKernelGGL(HIP_KERNEL_NAME(arithmetic<__half, 2>), 1, 1, 0, 0, &results->vector,
                       &results->half, &results->least);
    void *arguments[] = {&counts};
    hipLaunchCooperativeKernel(whole_grid, 3, 96, arguments, 0, 0);
    large_shared<<<1, 64, 8 << 10>>>(&results->last);
    hipDeviceSynchronize();
    printf("%g %g, %g, %g, %d, %d\n", results->vector.x, results->vector.w,
           __half2float(results->half), results->least, counts[1], results->last);
    hipHostFree(results);

    void *vast;
    puts(hipGetErrorName(cudaMalloc(&vast, size_t(1) << 50)));  // too much
}
