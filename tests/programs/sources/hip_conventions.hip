// What ROCm's runtime answers otherwise than CUDA's.
#include <hip/hip_runtime.h>

__global__ void nothing() {}
__global__ void __launch_bounds__(64) bounded() {}

void say(hipError_t error) { printf("%s ", hipGetErrorName(error)); }

int main() {
    int count, least, greatest, priority, width;
    hipDeviceProp_t device;
    hipGetDeviceCount(&count);
    for (int each = 0; each < count; each++) {
        hipGetDeviceProperties(&device, each);
        printf("%d ", device.pciBusID - 1);
    }
    puts("visible");
    if (!count) return 0;

    hipStream_t stream;
    hipDeviceGetStreamPriorityRange(&least, &greatest);
    hipStreamCreateWithPriority(&stream, 0, -3);
    hipStreamGetPriority(stream, &priority);
    hipFuncAttributes kernel;
    hipFuncGetAttributes(&kernel, (const void *)nothing);
    printf("priorities %d %d %d, versions %d %d\n", least, greatest, priority, kernel.ptxVersion, kernel.binaryVersion);

    nothing<<<1, 2048>>>(), say(hipGetLastError());
    nothing<<<0, 2048>>>(), say(hipGetLastError());
    bounded<<<1, 128>>>(), say(hipGetLastError());
    if (least) nothing<<<1 << 22, 1024>>>(), say(hipGetLastError());
    say(hipDeviceSynchronize()), puts("launches");

    hipDeviceGetAttribute(&width, hipDeviceAttributeMaxTexture2DWidth, 0);
    printf("%d %d %d %zu ", width, device.maxTexture3D[2], device.maxTexture1DLayered[1], device.texturePitchAlignment);
    hipChannelFormatDesc bytes = hipCreateChannelDesc<char>();
    for (int texels : {16384, 16385}) {
        hipArray_t array;
        say(hipMallocArray(&array, &bytes, texels, 1));
    }
    puts("textures");
}
