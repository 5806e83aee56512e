// Each thread adds up the elements opposite its own, a row of 64 at a time. It has a race.
__global__ void mirror_sum(const float *in, float *out, int rows) {
    __shared__ float tile[64];
    int t = threadIdx.x;
    float total = 0;
    for (int r = 0; r < rows; r++) {
        tile[t] = in[64 * r + t];
        __syncthreads();
        total += tile[63 - t];
    }
    out[t] = total;
}
