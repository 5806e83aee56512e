#include <hip/hip_runtime_api.h>
#include <stdio.h>

// It runs before main, so that the other builds of this project can leave it out.
__attribute__((constructor)) static void use_hip_from_c(void) {
    hipDeviceProp_t device;
    hipMemcpyKind kind = hipMemcpyDeviceToHost;
    void *word, *copy;
    hipGetDeviceProperties(&device, 0);
    hipMalloc(&word, 4);
    hipHostMalloc(&copy, 4, hipHostMallocDefault);
    hipMemsetD32(word, 7, 1);
    hipMemcpy(copy, word, 4, kind);
    printf("C: %s, %d lanes, %d, %s\n", device.gcnArchName, device.warpSize, *(int *)copy,
           hipGetErrorName(hipFree(word)));
    hipHostFree(copy);
}
