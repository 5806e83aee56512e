// One step of heat flow on an n x n grid, with one thread per point: each becomes the mean of
// itself and its four neighbours. Points on the edge keep their value.
//
// Five threads read each number, so this is a test of the caches. Where they work, a number comes
// from DRAM only once. Without them (--device g80), the reads to the left and right are also
// misaligned, and cannot be coalesced.

__global__ void stencil(int n, const float *in, float *out) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= n || y >= n)  // the last blocks may reach past the end
        return;

    int i = y * n + x;
    if (x == 0 || y == 0 || x == n - 1 || y == n - 1)
        out[i] = in[i];
    else
        out[i] = 0.2f * (in[i] + in[i - 1] + in[i + 1] + in[i - n] + in[i + n]);
}
