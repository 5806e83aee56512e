// Right, but a column of its tile lies in one bank.
__global__ void transpose(int n, const float *in, float *out) {
    __shared__ float tile[32][32];
    int left = blockIdx.x * 32, top = blockIdx.y * 32, t = threadIdx.x;
    for (int j = threadIdx.y; j < 32; j += blockDim.y)
        tile[j][t] = in[(top + j) * n + left + t];
    __syncthreads();
    for (int j = threadIdx.y; j < 32; j += blockDim.y)
        out[(left + j) * n + top + t] = tile[t][j];
}
