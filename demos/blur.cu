// The mean of each pixel of an n x n image and the ones above and below it.
// A thread makes ROWS pixels of one column.
#ifndef ROWS
#define ROWS 1
#endif

__global__ void blur(int n, const float *in, float *out) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int top = (blockIdx.y * blockDim.y + threadIdx.y) * ROWS;
    for (int y = top; y < top + ROWS; y++)
        if (x < n && y > 0 && y < n - 1)
            out[y * n + x] = (in[(y - 1) * n + x] + in[y * n + x] + in[(y + 1) * n + x]) / 3;
}
