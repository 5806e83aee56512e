// Each line that it prints has a value that follows from HIP's documentation.
#include <hip/hip_runtime.h>

#include <iostream>

__global__ void tick(long long *time) {
    if (!time) abort();
    *time = wall_clock64();
}

int main() {
    static unsigned words[1 << 20];
    unsigned *filled;
    hipMalloc(&filled, sizeof words);
    hipMemsetD32(filled, 0x04050607, 1 << 20);
    hipMemsetD16Async(filled, 0x0203, 4);
    hipMemsetD8(filled, 1, 4);
    hipMemcpy(words, filled, sizeof words, hipMemcpyDeviceToHost);
    printf("%08x %08x %08x\n", words[0], words[1], words[(1 << 20) - 1]);
    hipMemsetD32(filled + 1, 0, 1 << 20);  // too far
    hipFree(filled);
    hipFree(words);  // not ours

    hipHostMalloc(&filled, 4);
    puts(hipGetErrorName(hipFree(filled)));  // pinned

    long long *time;
    hipPointerAttribute_t pointer;
    int images, khz, major, minor;
    hipMallocManaged(&time, sizeof *time);
    tick<<<1, 1>>>(time);
    hipPointerGetAttributes(&pointer, time);
    hipDeviceGetAttribute(&images, hipDeviceAttributeImageSupport, 0);
    hipDeviceGetAttribute(&khz, hipDeviceAttributeWallClockRate, 0);
    hipDeviceComputeCapability(&major, &minor, 0);
    printf("managed %d, images %d, gfx %d.%d, %d MHz\n", pointer.isManaged, images, major, minor, khz / 1000);

    hipDeviceProp_t device;
    hipGetDeviceProperties(&device, 0);
    std::cout << "doubles " << device.arch.hasDoubles << std::endl;

    printf("null %d%d%d%d\n", hipDeviceGet(0, 0), hipDeviceGetName(0, 8, 0), hipDeviceTotalMem(0, 0), hipRuntimeGetVersion(0));

    std::string text = hipGetErrorString(hipErrorNoDevice);
    puts(text.c_str());
    return hipFree(time) != HIP_SUCCESS;
}
