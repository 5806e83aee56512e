// HIP's vectors have arithmetic, component by component, and CUDA's have none.
#pragma once

template <class> struct __warpglass_vector {};
#define __warpglass_vector_of(_Name, __length)                  \
    template <> struct __warpglass_vector<_Name##__length> {    \
        typedef decltype(_Name##__length::x) __part;            \
        static constexpr int __size = __length;                 \
    };
#define __warpglass_vectors_of(_Name)                               \
    __warpglass_vector_of(_Name, 1) __warpglass_vector_of(_Name, 2) \
    __warpglass_vector_of(_Name, 3) __warpglass_vector_of(_Name, 4)

__warpglass_vectors_of(char) __warpglass_vectors_of(uchar) __warpglass_vectors_of(short)
__warpglass_vectors_of(ushort) __warpglass_vectors_of(int) __warpglass_vectors_of(uint)
__warpglass_vectors_of(long) __warpglass_vectors_of(ulong) __warpglass_vectors_of(longlong)
__warpglass_vectors_of(ulonglong) __warpglass_vectors_of(float) __warpglass_vectors_of(double)

#define __warpglass_generic \
    template <class _V, class _Of = __warpglass_vector<_V>, int = _Of::__size> __host__ __device__ inline
#define __warpglass_each(__x, __y, __z, __w)     \
    __x;                                         \
    if constexpr (_Of::__size > 1) __y;          \
    if constexpr (_Of::__size > 2) __z;          \
    if constexpr (_Of::__size > 3) __w

__warpglass_generic _V __warpglass_splat(typename _Of::__part __s) {
    _V __r;
    __warpglass_each(__r.x = __s, __r.y = __s, __r.z = __s, __r.w = __s);
    return __r;
}

#define __warpglass_operator(__op, __assign)                                                       \
    __warpglass_generic _V& operator __assign(_V& __a, const _V& __b) {         \
        __warpglass_each(__a.x __assign __b.x, __a.y __assign __b.y, __a.z __assign __b.z,         \
                         __a.w __assign __b.w);                                                    \
        return __a;                                                                                \
    }                                                                                              \
    __warpglass_generic _V& operator __assign(_V& __a, typename __warpglass_vector<_V>::__part __b) { \
        return __a __assign __warpglass_splat<_V>(__b);                                            \
    }                                                                                              \
    __warpglass_generic _V operator __op(_V __a, const _V& __b) {               \
        return operator __assign<_V>(__a, __b);                                                    \
    }                                                                                              \
    __warpglass_generic _V operator __op(_V __a, typename __warpglass_vector<_V>::__part __b) {    \
        return operator __op<_V>(__a, __warpglass_splat<_V>(__b));                                 \
    }                                                                                              \
    __warpglass_generic _V operator __op(typename __warpglass_vector<_V>::__part __a, _V __b) {    \
        return operator __op<_V>(__warpglass_splat<_V>(__a), __b);                                 \
    }
__warpglass_operator(+, +=) __warpglass_operator(-, -=) __warpglass_operator(*, *=)
__warpglass_operator(/, /=) __warpglass_operator(%, %=) __warpglass_operator(&, &=)
__warpglass_operator(|, |=) __warpglass_operator(^, ^=) __warpglass_operator(<<, <<=)
__warpglass_operator(>>, >>=)

__warpglass_generic _V operator-(_V __a) {
    __warpglass_each(__a.x = -__a.x, __a.y = -__a.y, __a.z = -__a.z, __a.w = -__a.w);
    return __a;
}
__warpglass_generic _V operator~(_V __a) { return operator^<_V>(__a, __warpglass_splat<_V>(-1)); }
__warpglass_generic _V& operator++(_V& __a) { return operator+=<_V>(__a, __warpglass_splat<_V>(1)); }
__warpglass_generic _V& operator--(_V& __a) { return operator-=<_V>(__a, __warpglass_splat<_V>(1)); }
__warpglass_generic _V operator++(_V& __a, int) { _V __old = __a; return ++__a, __old; }
__warpglass_generic _V operator--(_V& __a, int) { _V __old = __a; return --__a, __old; }
__warpglass_generic bool operator==(const _V& __a, const _V& __b) {
    bool __r;
    __warpglass_each(__r = __a.x == __b.x, __r &= __a.y == __b.y, __r &= __a.z == __b.z, __r &= __a.w == __b.w);
    return __r;
}
__warpglass_generic bool operator!=(const _V& __a, const _V& __b) { return !(__a == __b); }
