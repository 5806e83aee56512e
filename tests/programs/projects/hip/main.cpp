#include <hip/hip_runtime_api.h>

#include <cstdio>

void count_lanes(int *count);

int main() {
    hipDeviceProp_t device;
    int *count;
    hipGetDeviceProperties(&device, 0);
    hipMallocManaged(&count, sizeof *count);
    hipMemPrefetchAsync(count, sizeof *count, 0);
    count_lanes(count);
    hipDeviceSynchronize();
    printf("%s has %d lanes, and %d voted\n", device.gcnArchName, device.warpSize, *count);
    printf("%d MHz\n", device.clockRate / 1000);
    return hipFree(count);
}
