// Shuffles and votes across a wavefront, however wide that is. They act on the lanes that run
// together. NVIDIA's assembler must accept them, so they are written as CUDA's with a mask that
// marks them, and loading.py makes them Warpglass's own instructions.
#pragma once

#ifdef __CUDACC_DEBUG__  // which would lose the line of the call
#define __warpglass_inline __device__ inline
#else
#define __warpglass_inline __device__ __forceinline__
#endif
typedef unsigned long long __warpglass_mask;
static constexpr int __warpSize = __warpglass_lanes;

__warpglass_inline __warpglass_mask __wavefront_ballot(int __vote) {
    __warpglass_mask __votes;
    asm volatile("{ .reg .pred vote; .reg .b32 votes; setp.ne.s32 vote, %1, 0; "
                 "vote.sync.ballot.b32 votes, vote, 0x57415645; cvt.u64.u32 %0, votes; }"
                 : "=l"(__votes) : "r"(__vote));
    return __votes;
}
__warpglass_inline __warpglass_mask __wavefront_activemask() { return __wavefront_ballot(1); }
__warpglass_inline int __wavefront_any(int __vote) { return __wavefront_ballot(__vote) != 0; }
__warpglass_inline int __wavefront_all(int __vote) { return __wavefront_ballot(!__vote) == 0; }

// `__reach` changes nothing, and tells checks/wavefronts.py what the caller asked for: a distance,
// or -1 for a lane by its number, or 0 if it has narrowed the width.
__warpglass_inline unsigned __warpglass_word_from(unsigned __word, int __lane, int __reach) {
    unsigned __result;
    asm volatile("shfl.sync.idx.b32 %0, %1, %2, %3, 0x57415645;"
                 : "=r"(__result) : "r"(__word), "r"(__lane), "r"(__reach));
    return __result;
}
template <class _Type> __warpglass_inline _Type __warpglass_from(_Type __value, int __lane, int __reach = 0) {
    unsigned __words[(sizeof(_Type) + 3) / 4] = {};
    memcpy(__words, &__value, sizeof __value);
#pragma unroll
    for (unsigned& __word : __words) __word = __warpglass_word_from(__word, __lane, __reach);
    memcpy(&__value, __words, sizeof __value);
    return __value;
}

// A mask can only name the lanes that run together, so it is there to be checked.
template <class _Mask> __warpglass_inline __warpglass_mask __warpglass_checked(_Mask __mask) {
    static_assert(sizeof(_Mask) == 8, "a mask has 64 bits on AMD's GPUs, so write ~0ull for 0xffffffff");
    if constexpr (__warpSize >= 32) __syncwarp(unsigned(__warpglass_mask(__mask) >> (__lane_id() & 32)));
    return __mask;
}

#define __warpglass_wavefront_shuffle(__name, __source, __reach)                                   \
    template <class _Type>                                                                         \
    __warpglass_inline _Type __name(_Type __value, int __given, int __width = __warpSize) {        \
        int __self = __lane_id(), __first = __self & -__width, __lane = __source;                  \
        return __warpglass_from(__value, __lane, __width == 64 ? __reach : 0);                     \
    }                                                                                              \
    template <class _Mask, class _Type>                                                            \
    __warpglass_inline _Type __name##_sync(_Mask __mask, _Type __value, int __given, int __width = __warpSize) { \
        return __warpglass_checked(__mask), __name(__value, __given, __width);                     \
    }
__warpglass_wavefront_shuffle(__wavefront_shfl, __first + (__given & (__width - 1)), -1)
__warpglass_wavefront_shuffle(__wavefront_shfl_up, __self - __given < __first ? __self : __self - __given, __given)
__warpglass_wavefront_shuffle(__wavefront_shfl_down, __self + __given < __first + __width ? __self + __given : __self, __given)
__warpglass_wavefront_shuffle(__wavefront_shfl_xor, (__self ^ __given) < __first + __width ? __self ^ __given : __self, __given)

template <class _Mask> __warpglass_inline __warpglass_mask __wavefront_ballot_sync(_Mask __mask, int __vote) {
    return __warpglass_checked(__mask), __wavefront_ballot(__vote) & __mask;
}
template <class _Mask> __warpglass_inline int __wavefront_any_sync(_Mask __mask, int __vote) {
    return __wavefront_ballot_sync(__mask, __vote) != 0;
}
template <class _Mask> __warpglass_inline int __wavefront_all_sync(_Mask __mask, int __vote) {
    return __wavefront_ballot_sync(__mask, !__vote) == 0;
}
__warpglass_inline void __wavefront_syncwarp(__warpglass_mask = 0) { __syncwarp(__activemask()); }

template <class _Type> __warpglass_inline _Type __warpglass_first_lanes(_Type __value) {
    return __warpglass_from(__value, __ffsll(__wavefront_activemask()) - 1);
}

// There is no instruction for this: each turn settles the lanes that have one value.
template <class _Type> __warpglass_inline __warpglass_mask __wavefront_match_any(_Type __value) {
    __warpglass_mask __bits = 0, __peers = 0;
    memcpy(&__bits, &__value, sizeof __value);
    for (__warpglass_mask __left = __wavefront_activemask(); __left;) {
        bool __is_equal = __warpglass_from(__bits, __ffsll(__left) - 1) == __bits;
        __warpglass_mask __equal = __wavefront_ballot(__is_equal);
        __peers = __is_equal ? __equal : __peers;
        __left &= ~__equal;
    }
    return __peers;
}
template <class _Mask, class _Type>
__warpglass_inline __warpglass_mask __wavefront_match_any_sync(_Mask __mask, _Type __value) {
    return __warpglass_checked(__mask), __wavefront_match_any(__value) & __mask;
}
template <class _Mask, class _Type>
__warpglass_inline __warpglass_mask __wavefront_match_all_sync(_Mask __mask, _Type __value, int* __agree) {
    *__agree = __wavefront_match_any_sync(__mask, __value) == (__wavefront_activemask() & __mask);
    return *__agree ? __mask : 0;
}
template <class _Type> __warpglass_inline __warpglass_mask __wavefront_match_all(_Type __value, int* __agree) {
    return __wavefront_match_all_sync(__wavefront_activemask(), __value, __agree);
}

// These came after HIP 6.3, but CUDA's would answer to their names, and take half a wavefront.
#define __warpglass_reduction(__name, __combined)                                              \
    template <class _Mask, class _Type>                                                        \
    __warpglass_inline _Type __name(_Mask __mask, _Type __value) { \
        __warpglass_mask __left = __wavefront_ballot_sync(__mask, 1);                          \
        _Type __total = __warpglass_from(__value, __ffsll(__left) - 1);                        \
        while (__left &= __left - 1) {                                                         \
            _Type __next = __warpglass_from(__value, __ffsll(__left) - 1);                     \
            __total = __combined;                                                              \
        }                                                                                      \
        return __total;                                                                        \
    }
__warpglass_reduction(__wavefront_reduce_add_sync, __total + __next)
__warpglass_reduction(__wavefront_reduce_min_sync, __next < __total ? __next : __total)
__warpglass_reduction(__wavefront_reduce_max_sync, __next > __total ? __next : __total)
__warpglass_reduction(__wavefront_reduce_and_sync, __total & __next)
__warpglass_reduction(__wavefront_reduce_or_sync, __total | __next)
__warpglass_reduction(__wavefront_reduce_xor_sync, __total ^ __next)

__warpglass_inline __warpglass_mask __lanemask_eq() { return 1ull << __lane_id(); }
__warpglass_inline __warpglass_mask __lanemask_lt() { return __lanemask_eq() - 1; }
__warpglass_inline __warpglass_mask __lanemask_gt() { return ~1ull << __lane_id() & ~0ull >> (64 - __warpSize); }

#define __ballot64 __wavefront_ballot
#define __builtin_amdgcn_wavefrontsize() __warpSize
#define __builtin_amdgcn_wave_barrier() __wavefront_syncwarp()
#define __builtin_amdgcn_readfirstlane(value) __warpglass_first_lanes(int(value))
#define __builtin_amdgcn_readlane(value, lane) __warpglass_from(int(value), lane)
#define __builtin_amdgcn_ds_bpermute(address, value) __warpglass_from(int(value), (address) >> 2)
#define __builtin_nontemporal_load(address) (*(address))
#define __builtin_nontemporal_store(value, address) (void)(*(address) = (value))

#include <__warpglass_hip_wide_names.h>
