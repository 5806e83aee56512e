// Doubles as many numbers as its argument says. It forgets that there is room for only 1,024.
#include <stdio.h>
#include <stdlib.h>

float total(const float *x, int n);

__global__ void twice(float *x) { x[threadIdx.x] *= 2; }

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) : 256;
    float *x = new float[n], *d_x;
    for (int i = 0; i < n; i++)
        x[i] = i;

    cudaMalloc(&d_x, 1024 * sizeof(float));
    if (cudaMemcpy(d_x, x, n * sizeof(float), cudaMemcpyHostToDevice) != cudaSuccess)
        return 1;
    twice<<<1, n>>>(d_x);
    cudaMemcpy(x, d_x, n * sizeof(float), cudaMemcpyDeviceToHost);
    printf("The total is %.0f.\n", total(x, n));

    cudaFree(d_x);
    delete[] x;
}
