// Each comment names the bug on its line, for the tests to look for.
#include <assert.h>

#include "scenarios.h"

__device__ int table[4];

__global__ void fill(int *x) {
    x[threadIdx.x] = 1;  // store
}
__global__ void accumulate(int *x) {
    x[threadIdx.x] += 1;  // sum
}
__global__ void count(int *x) { atomicAdd(x, 1); }
__global__ void collide(int *x) {
    *x = threadIdx.x;  // race
}
__global__ void insist(int x) {
    assert(x > 0);  // assertion
}
__global__ void spin(volatile int *x) {
    while (!*x) {}  // spin
}
__global__ void splat(float *x) {
    *(float4 *)x = make_float4(1, 2, 3, 4);  // vector
}
__global__ void __launch_bounds__(64) narrow() {}
__global__ void greet() { printf("hello\n"); }

void bad_calls() {
    int host[8], *d_a, *d_b, *h_pinned;
    OK(cudaMalloc(&d_a, 16));
    OK(cudaMalloc((void **)&d_b, 16));
    OK(cudaMallocHost(&h_pinned, 16));
    EXPECT(cudaMemcpy(d_a, host, 32, cudaMemcpyHostToDevice) == cudaErrorInvalidValue);  // too long
    EXPECT(cudaPeekAtLastError() == cudaErrorInvalidValue);
    EXPECT(cudaGetLastError() == cudaErrorInvalidValue);
    OK(cudaGetLastError());
    cudaMemcpy(host, d_a, 16, cudaMemcpyHostToDevice);  // wrong way
    cudaMemcpy(d_a, nullptr, 16, cudaMemcpyHostToDevice);  // null
    cudaMemcpy((void *)"constant", d_a, 4, cudaMemcpyDeviceToHost);  // read-only
    cudaMemset(d_a - 1, 0, 4);  // before the start
    cudaMemset(d_a, 0, -1);  // negative size
    cudaMemcpy(host, host + 4, -1, cudaMemcpyHostToHost);  // negative on the host
    OK(cudaMemset2D(d_a, -1, 0, 4, 1));
    cudaMemcpyToSymbol(table, host, 8, 12);  // past a variable
    EXPECT(cudaMemcpyToSymbol("table", host, 4) == cudaErrorInvalidSymbol);  // quoted
    EXPECT(cudaMemcpy2D(d_a, 4, host, 8, 8, 2, cudaMemcpyHostToDevice) == cudaErrorInvalidPitchValue);  // pitch
    cudaFree(d_a + 1);  // middle
    cudaFree(host);  // host
    cudaFree(h_pinned);  // pinned
    OK(cudaFree(d_b));
    EXPECT(cudaFree(d_b) == cudaErrorInvalidValue);  // twice
    cudaMemcpy(host, d_b, 16, cudaMemcpyDeviceToHost);  // freed
    cudaStream_t stream;
    OK(cudaStreamCreate(&stream));
    OK(cudaStreamDestroy(stream));
    EXPECT(cudaStreamSynchronize(stream) == cudaErrorInvalidResourceHandle);  // destroyed
    fill<<<1, 2048>>>(d_a);  // large block
    EXPECT(cudaGetLastError() == cudaErrorInvalidConfiguration);
    narrow<<<1, 128>>>();  // past its bounds
    EXPECT(cudaGetLastError() != cudaSuccess);
    fill<<<1, 1, 49 << 10>>>(d_a);  // shared
    EXPECT(cudaGetLastError() == cudaErrorInvalidValue);
    void *arguments[] = {&d_a};
    EXPECT(cudaLaunchCooperativeKernel((void *)fill, 9999, 1, arguments) == cudaErrorCooperativeLaunchTooLarge);  // cooperative
    EXPECT(cudaMalloc(&d_b, 1ul << 40) == cudaErrorMemoryAllocation);  // huge
    EXPECT(!strcmp(cudaGetErrorString(cudaErrorMemoryAllocation), "out of memory"));
    EXPECT(!strcmp(cudaGetErrorName(cudaErrorNotReady), "cudaErrorNotReady"));
    OK(cudaDeviceSynchronize());
}

void overrun() {
    int *d_x, *d_y;
    OK(cudaMalloc(&d_x, 16));
    for (int i = 0; i < 3; i++) fill<<<1, 5>>>(d_x);
    OK(cudaGetLastError());
    if (cudaDeviceSynchronize() == cudaErrorIllegalAddress) {
        for (int i = 0; i < 2; i++) EXPECT(cudaGetLastError() == cudaErrorIllegalAddress);
        EXPECT(cudaMalloc(&d_y, 16) == cudaErrorIllegalAddress);
        puts("sticky");
    }
}

void stale() {
    int *d_x, *d_y;
    cudaMalloc(&d_x, 16);
    cudaFree(d_x);
    cudaMalloc(&d_y, 16);
    fill<<<1, 1>>>(d_x);
}

void host_pointer() {
    int host[4];
    fill<<<1, 1>>>(host);
}

void kernel_bugs() {
    int host[4], *d_set, *d_unset, *d_count;
    cudaMalloc(&d_set, 16);
    cudaMalloc(&d_unset, 16);
    cudaMalloc(&d_count, 4);
    fill<<<1, 4>>>(d_set);
    accumulate<<<1, 4>>>(d_set);
    cudaMemcpy(host, d_set, 16, cudaMemcpyDeviceToHost);
    cudaMemset(d_unset, 0, 8);
    accumulate<<<1, 4>>>(d_unset);
    count<<<1, 4>>>(d_count);
    cudaMemcpy(host, d_count, 4, cudaMemcpyDeviceToHost);  // never cleared
    collide<<<1, 2>>>(d_set);
    insist<<<1, 1>>>(0);
    EXPECT(cudaDeviceSynchronize() == cudaErrorAssert);
}

void deadlock() {
    int *flag;
    cudaMallocManaged(&flag, 4);
    puts("waiting");
    spin<<<1, 1>>>(flag);
    cudaDeviceSynchronize();
    *flag = 1;
}

void impatient() { greet<<<1, 1>>>(); }

void flood() {
    cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 12);
    greet<<<1, 32>>>();
    cudaDeviceSynchronize();
}

void endless() {
    for (volatile bool forever = true; forever;) {}
}

void device_pointer() {
    int *d_x;
    cudaMalloc(&d_x, 16);
    printf("%d", d_x[1]);  // dereference
}

void freed_managed() {
    int *x;
    cudaMallocManaged(&x, 16);
    cudaFree(x);
    x[0] = 1;  // freed managed
}

void misaligned() {
    float *d_x;
    cudaMalloc(&d_x, 64);
    splat<<<1, 1>>>(d_x + 1);
}

void aborts() {
    abort();  // abort
}

int main(int argc, char **argv) {
    SCENARIO(bad_calls) SCENARIO(overrun) SCENARIO(stale) SCENARIO(host_pointer)
    SCENARIO(kernel_bugs) SCENARIO(deadlock) SCENARIO(impatient) SCENARIO(endless)
    SCENARIO(device_pointer) SCENARIO(freed_managed) SCENARIO(aborts) SCENARIO(flood)
    SCENARIO(misaligned)
}
