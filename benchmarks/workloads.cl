// The shipped examples in OpenCL C, for the peers.

kernel void saxpy(int n, float a, global const float *x, global float *y) {
    int i = get_global_id(0);
    if (i < n)
        y[i] = a * x[i] + y[i];
}

#define TILE 16

kernel void matmul(int n, global const float *a, global const float *b, global float *c) {
    local float a_tile[TILE][TILE];
    local float b_tile[TILE][TILE];
    int x = get_local_id(0), y = get_local_id(1);
    int row = get_global_id(1), col = get_global_id(0);
    float sum = 0;
    for (int k0 = 0; k0 < n; k0 += TILE) {
        a_tile[y][x] = row < n && k0 + x < n ? a[row * n + k0 + x] : 0;
        b_tile[y][x] = col < n && k0 + y < n ? b[(k0 + y) * n + col] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < TILE; k++)
            sum += a_tile[y][k] * b_tile[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (row < n && col < n)
        c[row * n + col] = sum;
}

kernel void collatz(int n, global int *steps) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    ulong value = i + 1;
    int count = 0;
    while (value != 1) {
        value = value % 2 ? 3 * value + 1 : value / 2;
        count++;
    }
    steps[i] = count;
}

kernel void stencil(int n, global const float *in, global float *out) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= n || y >= n)
        return;
    int i = y * n + x;
    if (x == 0 || y == 0 || x == n - 1 || y == n - 1)
        out[i] = in[i];
    else
        out[i] = 0.2f * (in[i] + in[i - 1] + in[i + 1] + in[i - n] + in[i + n]);
}

kernel void reduction(int n, global const int *in, global int *sums) {
    local int partial[256];
    int t = get_local_id(0), i = get_global_id(0);
    partial[t] = i < n ? in[i] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int rest = get_local_size(0) / 2; rest > 0; rest /= 2) {
        if (t < rest)
            partial[t] += partial[t + rest];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (t == 0)
        sums[get_group_id(0)] = partial[0];
}

#define BINS 256

kernel void histogram(int n, global const uchar *data, global uint *counts) {
    local uint bins[BINS];
    for (int b = get_local_id(0); b < BINS; b += get_local_size(0))
        bins[b] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    int stride = get_global_size(0);
    for (int i = get_global_id(0); i < n; i += stride)
        atomic_add(&bins[data[i]], 1);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int b = get_local_id(0); b < BINS; b += get_local_size(0))
        atomic_add(&counts[b], bins[b]);
}
