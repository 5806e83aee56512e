// What HIP's kernels have beyond CUDA's. Functions are templates, so that a program's own win.
#pragma once
#include <__warpglass_hip_runtime_api.h>

#ifndef __CUDACC_RTC__  // Programs count on what ROCm's header includes.
#include <assert.h>
#include <math.h>
#include <stdio.h>
#ifdef __cplusplus
#include <algorithm>
#include <array>
#include <string>
#include <thread>
#endif
#endif

#ifdef __cplusplus
#include <__warpglass_hip_vectors.h>
#endif

#if defined(__warpglass_needs_64_lanes) && __warpglass_lanes != 64
#error -mwavefrontsize64 needs a device with 64 lanes: give Warpglass --set core.warp_size=64
#endif

#ifdef __CUDACC__
// By this, loading.py knows HIP's PTX.
static __device__ __attribute__((used)) char __warpglass_is_hip;

#ifndef __CUDACC_RTC__
static const hipError_t __warpglass_hip_start = __hipStart(__warpglass_lanes);
#endif

#define HIP_KERNEL_NAME(...) __VA_ARGS__
#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];
#define hipLaunchKernelGGL(kernel, ...) __warpglass_launch((kernel), __VA_ARGS__)
#define __warpglass_launch(kernel, grid, block, shared_bytes, stream, ...) \
    do { kernel<<<(grid), (block), (shared_bytes), (stream)>>>(__VA_ARGS__); } while (0)

template <class = void> __device__ unsigned __lane_id() {
    unsigned __lane, __half;  // PTX counts in warps of 32
    asm("mov.u32 %0, %%laneid;" : "=r"(__lane));
    asm("mov.u32 %0, %%warpid;" : "=r"(__half));
    return __warpglass_lanes == 32 ? __lane : (32 * __half + __lane) % __warpglass_lanes;
}

template <class = void> __device__ unsigned __smid() {
    unsigned __core;
    asm volatile("mov.u32 %0, %%smid;" : "=r"(__core));
    return __core;
}

#if defined(__CUDACC_RTC__)
__device__ inline void abort() { __trap(); }
#elif defined(__CUDA_ARCH__)  // The host keeps the C library's.
extern "C" __host__ __device__ inline void abort() noexcept { __trap(); }
#endif

// It counts at hipDeviceAttributeWallClockRate.
template <class = void> __device__ long long wall_clock64() {
    long long __nanoseconds;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(__nanoseconds));
    return __nanoseconds / (1000000 / __warpglass_wall_clock_khz);
}

// An offset, a width and each shift are taken modulo the type's bits.
#define __warpglass_bit_fields(_Type, __bits)                                                      \
    template <class = void>                                                                        \
    __device__ _Type __bitextract_u##__bits(_Type __word, unsigned __offset, unsigned __width) {   \
        return __width % __bits ? __word << -(__offset + __width) % __bits >> -__width % __bits : 0; \
    }                                                                                              \
    template <class = void>                                                                        \
    __device__ _Type __bitinsert_u##__bits(_Type __word, _Type __field, unsigned __offset, unsigned __width) { \
        _Type __mask = (((_Type)1 << __width % __bits) - 1) << __offset % __bits;                  \
        return (__word & ~__mask) | (__field << __offset % __bits & __mask);                       \
    }
__warpglass_bit_fields(unsigned, 32) __warpglass_bit_fields(unsigned long long, 64)

// NVIDIA's compilers would ignore this attribute, and leave a scalar. refusals.py knows the name.
#define ext_vector_type(length) aligned(__warpglass_no_ext_vector_type)
#define __ext_vector_type__ ext_vector_type

#include <__warpglass_hip_atomics.h>
#ifdef __warpglass_amd
#include <__warpglass_hip_wavefronts.h>
#endif
#endif
