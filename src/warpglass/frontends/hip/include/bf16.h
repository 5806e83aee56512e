#pragma once
#include <__warpglass_hip_runtime.h>
#include <__warpglass_hip_as_cuda.h>
#define make_bfloat162 __warpglass_make_bfloat162
#include <cuda_bf16.h>
#undef make_bfloat162
#include <__warpglass_hip_as_hip.h>

typedef __nv_bfloat16 __hip_bfloat16;
typedef __nv_bfloat162 __hip_bfloat162;
typedef __nv_bfloat16_raw __hip_bfloat16_raw;
typedef __nv_bfloat162_raw __hip_bfloat162_raw;

// HIP lacks this, so programs have their own, and those win over a template.
template <class = void> __host__ __device__ __hip_bfloat162 make_bfloat162(__hip_bfloat16 __x, __hip_bfloat16 __y) {
    return {__x, __y};
}

// HIP's older type, which computes in float.
struct hip_bfloat16 {
    unsigned short data;

    hip_bfloat16() = default;
    __host__ __device__ explicit hip_bfloat16(float __x) : data(__nv_bfloat16_raw(__float2bfloat16(__x)).x) {}
    __host__ __device__ hip_bfloat16& operator=(float __x) { return *this = hip_bfloat16(__x); }
    __host__ __device__ operator float() const { return __bfloat162float(__nv_bfloat16_raw{data}); }
    __host__ __device__ static hip_bfloat16 round_to_bfloat16(float __x) { return hip_bfloat16(__x); }
    __host__ __device__ hip_bfloat16 operator-() const { return hip_bfloat16(-float(*this)); }
};
#define __warpglass_rounded(__op, __assign)                                                     \
    __host__ __device__ inline hip_bfloat16 operator __op(hip_bfloat16 __a, hip_bfloat16 __b) { \
        return hip_bfloat16(float(__a) __op float(__b));                                        \
    }                                                                                           \
    __host__ __device__ inline hip_bfloat16& operator __assign(hip_bfloat16& __a, hip_bfloat16 __b) { \
        return __a = __a __op __b;                                                              \
    }
__warpglass_rounded(+, +=) __warpglass_rounded(-, -=) __warpglass_rounded(*, *=) __warpglass_rounded(/, /=)
