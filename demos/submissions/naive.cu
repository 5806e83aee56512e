// Right, but its stores are not coalesced.
__global__ void transpose(int n, const float *in, float *out) {
    int x = blockIdx.x * 32 + threadIdx.x;
    for (int j = threadIdx.y; j < 32; j += blockDim.y) {
        int y = blockIdx.y * 32 + j;
        out[x * n + y] = in[y * n + x];
    }
}
