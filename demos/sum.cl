// A sum for each work-group, whose size must be a power of two.
kernel void sum(global const float *values, global float *sums, local float *partial) {
    size_t t = get_local_id(0);
    partial[t] = values[get_global_id(0)];
    for (size_t stride = get_local_size(0) / 2; stride > 0; stride /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (t < stride)
            partial[t] += partial[t + stride];
    }
    if (t == 0)
        sums[get_group_id(0)] = partial[0];
}
