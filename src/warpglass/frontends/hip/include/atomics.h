// HIP has atomics for more types than CUDA. They are templates, so that a program's own win.
// `__scope` ends each name, and is either nothing or _system.
#pragma once

#define __warpglass_atomic template <class = void> __device__

// uint64_t and size_t are this type on Linux.
#define __warpglass_of_unsigned_long(__name)                                              \
    __warpglass_atomic unsigned long __name(unsigned long* __at, unsigned long __value) { \
        return __name((unsigned long long*)__at, __value);                                \
    }
#define __warpglass_integer_atomics(__scope)                                                                             \
    __warpglass_atomic unsigned long long atomicSub##__scope(unsigned long long* __at, unsigned long long __value) {     \
        return atomicAdd##__scope(__at, -__value);                                                                       \
    }                                                                                                                    \
    __warpglass_atomic unsigned long atomicCAS##__scope(unsigned long* __at, unsigned long __old, unsigned long __new) { \
        return atomicCAS##__scope((unsigned long long*)__at, __old, __new);                                              \
    }                                                                                                                    \
    __warpglass_of_unsigned_long(atomicAdd##__scope) __warpglass_of_unsigned_long(atomicSub##__scope)                    \
    __warpglass_of_unsigned_long(atomicMin##__scope) __warpglass_of_unsigned_long(atomicMax##__scope)                    \
    __warpglass_of_unsigned_long(atomicAnd##__scope) __warpglass_of_unsigned_long(atomicOr##__scope)                     \
    __warpglass_of_unsigned_long(atomicXor##__scope) __warpglass_of_unsigned_long(atomicExch##__scope)

#define __warpglass_extreme(__name, __scope, _Type, _Bits, __as_bits, __as_number, __beats)                       \
    __warpglass_atomic _Type __name##__scope(_Type* __at, _Type __value) {                                        \
        _Bits __seen = atomicOr##__scope((_Bits*)__at, (_Bits)0), __expected;                                     \
        while (__value __beats __as_number(__expected = __seen))                                                  \
            if ((__seen = atomicCAS##__scope((_Bits*)__at, __expected, __as_bits(__value))) == __expected) break; \
        return __as_number(__seen);                                                                               \
    }
#define __warpglass_float_atomics(__scope, _Type, _Bits, __as_bits, __as_number)                  \
    __warpglass_extreme(atomicMin, __scope, _Type, _Bits, __as_bits, __as_number, <)              \
    __warpglass_extreme(atomicMax, __scope, _Type, _Bits, __as_bits, __as_number, >)              \
    __warpglass_atomic _Type atomicSub##__scope(_Type* __at, _Type __value) {                     \
        return atomicAdd##__scope(__at, -__value);                                                \
    }                                                                                             \
    __warpglass_atomic _Type atomicCAS##__scope(_Type* __at, _Type __old, _Type __new) {          \
        return __as_number(atomicCAS##__scope((_Bits*)__at, __as_bits(__old), __as_bits(__new))); \
    }

#define __warpglass_atomics(__scope)                                                                                \
    __warpglass_integer_atomics(__scope)                                                                            \
    __warpglass_float_atomics(__scope, float, unsigned, __float_as_uint, __uint_as_float)                           \
    __warpglass_float_atomics(__scope, double, unsigned long long, __double_as_longlong, __longlong_as_double)      \
    __warpglass_atomic double atomicExch##__scope(double* __at, double __value) {                                   \
        return __longlong_as_double(atomicExch##__scope((unsigned long long*)__at, __double_as_longlong(__value))); \
    }
__warpglass_atomics()
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 600  // CUDA has no scopes before that.
__warpglass_atomics(_system)
#endif

// These choose between AMD's own instruction and a loop, which give the same results here.
#define __warpglass_either_way(__name)                                                           \
    template <class _Type, class _Value> __device__ _Type safeAtomic##__name(_Type* __at, _Value __value) { \
        return atomic##__name(__at, _Type(__value));                                             \
    }                                                                                            \
    template <class _Type, class _Value> __device__ _Type unsafeAtomic##__name(_Type* __at, _Value __value) { \
        return atomic##__name(__at, _Type(__value));                                             \
    }
__warpglass_either_way(Add) __warpglass_either_way(Min) __warpglass_either_way(Max)
#define atomicAddNoRet unsafeAtomicAdd
