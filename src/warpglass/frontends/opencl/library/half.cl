// The functions of cl_khr_fp16. A half is exactly a float, so each is computed in float.
#include "overloads.h"

// Conversions

#define CONVERT(width, to, from) \
    BUILTIN to##width convert_##to##width(from##width x) { return __builtin_convertvector(x, to##width); }
#define CAST(to, from) BUILTIN to convert_##to(from x) { return x; } EACH_VECTOR(CONVERT, to, from)
#define THROUGH_FLOAT(width, to, mode)                                    \
    BUILTIN to##width convert_##to##width##mode(half##width x) {          \
        return convert_##to##width##mode(convert_float##width(x));        \
    }
#define ROUNDING(to, saturation)                                                                  \
    EACH_WIDTH(THROUGH_FLOAT, to, saturation)                                                     \
    EACH_WIDTH(THROUGH_FLOAT, to, saturation##_rte) EACH_WIDTH(THROUGH_FLOAT, to, saturation##_rtz) \
    EACH_WIDTH(THROUGH_FLOAT, to, saturation##_rtp) EACH_WIDTH(THROUGH_FLOAT, to, saturation##_rtn)
#define INTEGER(type) CAST(half, type) ROUNDING(type, ) ROUNDING(type, _sat)

CAST(float, half) CAST(double, half) CAST(half, half) CAST(half, float) CAST(half, double)
INTEGER(char) INTEGER(uchar) INTEGER(short) INTEGER(ushort)
INTEGER(int) INTEGER(uint) INTEGER(long) INTEGER(ulong)

// Mathematics

#define WIDE(width, x) convert_float##width(x)
#define HALF(width, name, parameters, ...) \
    BUILTIN half##width name parameters { return convert_half##width(name(__VA_ARGS__)); }
#define HALF_1(n, name) HALF(n, name, (half##n x), WIDE(n, x))
#define HALF_2(n, name) HALF(n, name, (half##n x, half##n y), WIDE(n, x), WIDE(n, y))
#define HALF_3(n, name) HALF(n, name, (half##n x, half##n y, half##n z), WIDE(n, x), WIDE(n, y), WIDE(n, z))
#define WITH_INTEGER(n, name) HALF(n, name, (half##n x, int##n y), WIDE(n, x), y)
#define WITH_SCALAR(n, name) HALF(n, name, (half##n x, half y), WIDE(n, x), (float)y)
#define ONE(name) EACH_WIDTH(HALF_1, name)
#define TWO(name) EACH_WIDTH(HALF_2, name)
#define BOUND(name) TWO(name) EACH_VECTOR(WITH_SCALAR, name)

ONE(acos) ONE(acosh) ONE(acospi) ONE(asin) ONE(asinh) ONE(asinpi) ONE(atan) ONE(atanh) ONE(atanpi)
ONE(cbrt) ONE(ceil) ONE(cos) ONE(cosh) ONE(cospi) ONE(degrees) ONE(erf) ONE(erfc) ONE(exp) ONE(exp2)
ONE(exp10) ONE(expm1) ONE(fabs) ONE(floor) ONE(lgamma) ONE(log) ONE(log2) ONE(log10) ONE(log1p)
ONE(logb) ONE(radians) ONE(rint) ONE(round) ONE(rsqrt) ONE(sign) ONE(sin) ONE(sinh) ONE(sinpi)
ONE(sqrt) ONE(tan) ONE(tanh) ONE(tanpi) ONE(tgamma) ONE(trunc)
TWO(atan2) TWO(atan2pi) TWO(copysign) TWO(fdim) TWO(fmod) TWO(hypot) TWO(maxmag) TWO(minmag)
TWO(pow) TWO(powr) TWO(remainder) TWO(step)
BOUND(fmax) BOUND(fmin) BOUND(max) BOUND(min)
EACH_WIDTH(HALF_3, clamp) EACH_WIDTH(HALF_3, mix) EACH_WIDTH(HALF_3, smoothstep)
EACH_WIDTH(WITH_INTEGER, ldexp) EACH_WIDTH(WITH_INTEGER, pown) EACH_WIDTH(WITH_INTEGER, rootn)

#define MIXED_WIDTHS(n, ...)                                                                    \
    HALF(n, clamp, (half##n x, half low, half high), WIDE(n, x), (float)low, (float)high)       \
    HALF(n, mix, (half##n x, half##n y, half a), WIDE(n, x), WIDE(n, y), (float)a)              \
    HALF(n, step, (half edge, half##n x), (float)edge, WIDE(n, x))                              \
    HALF(n, smoothstep, (half low, half high, half##n x), (float)low, (float)high, WIDE(n, x))  \
    HALF(n, ldexp, (half##n x, int y), WIDE(n, x), y)                                           \
    BY_COMPONENT(n, half, fma, (half##n x, half##n y, half##n z), fma(x[i], y[i], z[i]))
#define MAD(n, ...) BUILTIN half##n mad(half##n x, half##n y, half##n z) { return x * y + z; }

BUILTIN half fma(half x, half y, half z) { return __builtin_fmaf16(x, y, z); }
EACH_VECTOR(MIXED_WIDTHS)
EACH_WIDTH(MAD)

// Functions with a second result, which is a half or an integer.
#define WITH_HALF_RESULT(n, name, space)                                   \
    BUILTIN half##n name(half##n x, space half##n *p) {                    \
        float##n second, first = name(WIDE(n, x), &second);                \
        *p = convert_half##n(second);                                      \
        return convert_half##n(first);                                     \
    }
#define WITH_POINTERS(n, space)                                                                 \
    WITH_HALF_RESULT(n, modf, space) WITH_HALF_RESULT(n, sincos, space)                         \
    HALF(n, frexp, (half##n x, space int##n *p), WIDE(n, x), p)                                 \
    HALF(n, lgamma_r, (half##n x, space int##n *p), WIDE(n, x), p)                              \
    HALF(n, remquo, (half##n x, half##n y, space int##n *p), WIDE(n, x), WIDE(n, y), p)         \
    BUILTIN half##n fract(half##n x, space half##n *p) { /* which must not round up to 1 */     \
        float##n whole, fraction = fract(WIDE(n, x), &whole);                                   \
        *p = convert_half##n(whole);                                                            \
        return convert_half##n(fraction > 0x1.ffcp-1f ? 0x1.ffcp-1f : fraction);                \
    }
EACH_WIDTH(WITH_POINTERS, __global) EACH_WIDTH(WITH_POINTERS, __local) EACH_WIDTH(WITH_POINTERS, __private)

#define ON_BITS(n, ...)                                                                         \
    BUILTIN int##n ilogb(half##n x) { return ilogb(WIDE(n, x)); }                               \
    BUILTIN half##n nan(ushort##n code) { return as_half##n((ushort##n)(code | (ushort)0x7E00)); } \
    BUILTIN half##n bitselect(half##n x, half##n y, half##n which) {                            \
        return as_half##n(bitselect(as_ushort##n(x), as_ushort##n(y), as_ushort##n(which)));    \
    }
EACH_WIDTH(ON_BITS)

BUILTIN half nextafter(half x, half y) {
    if (x != x || y != y) return x + y;
    if (x == y) return y;
    if (x == 0) return y < 0 ? -0x1p-24h : 0x1p-24h;
    return as_half((ushort)(as_ushort(x) + ((x < y) == (x > 0) ? 1 : -1)));
}
EACH_VECTOR(VECTOR_2, half, nextafter)

#define GEOMETRY(n)                                                                         \
    HALF_1(n, normalize)                                                                    \
    BUILTIN half length(half##n x) { return length(WIDE(n, x)); }                           \
    BUILTIN half dot(half##n x, half##n y) { return dot(WIDE(n, x), WIDE(n, y)); }          \
    BUILTIN half distance(half##n x, half##n y) { return distance(WIDE(n, x), WIDE(n, y)); }
GEOMETRY() GEOMETRY(2) GEOMETRY(3) GEOMETRY(4) HALF_2(3, cross) HALF_2(4, cross)

// Tests and selections

#define VECTOR_TEST(n, name) BUILTIN short##n name(half##n x) { return convert_short##n(name(WIDE(n, x))); }
#define TEST(name) BUILTIN int name(half x) { return name((float)x); } EACH_VECTOR(VECTOR_TEST, name)
TEST(isnan) TEST(isinf) TEST(isfinite) TEST(signbit)

// An operator gives what these functions do: 1 for scalars, and -1 in each component of vectors.
#define VECTOR_RELATION(n, name, holds) BUILTIN short##n name(half##n x, half##n y) { return holds; }
#define RELATION(name, holds) \
    BUILTIN int name(half x, half y) { return holds; } EACH_VECTOR(VECTOR_RELATION, name, holds)
RELATION(isequal, x == y) RELATION(isnotequal, x != y) RELATION(islessgreater, x < y || x > y)
RELATION(isless, x < y) RELATION(islessequal, x <= y) RELATION(isgreater, x > y) RELATION(isgreaterequal, x >= y)
RELATION(isordered, x == x && y == y) RELATION(isunordered, x != x || y != y)

#define IS_NORMAL(n, result) BUILTIN result##n isnormal(half##n x) { return isfinite(x) && fabs(x) >= HALF_MIN; }
IS_NORMAL(, int) EACH_VECTOR(IS_NORMAL, short)

#define SELECT(n, name, mask)                                              \
    BUILTIN half##n name(half##n x, half##n y, mask##n which) {            \
        return as_half##n(name(as_##mask##n(x), as_##mask##n(y), which));  \
    }
EACH_WIDTH(SELECT, select, short) EACH_WIDTH(SELECT, select, ushort)

#define SHUFFLE(m, n)                                                                       \
    BUILTIN half##n shuffle(half##m x, ushort##n mask) { return as_half##n(shuffle(as_ushort##m(x), mask)); } \
    BUILTIN half##n shuffle2(half##m x, half##m y, ushort##n mask) {                        \
        return as_half##n(shuffle2(as_ushort##m(x), as_ushort##m(y), mask));                \
    }
#define SHUFFLES(m) SHUFFLE(m, 2) SHUFFLE(m, 4) SHUFFLE(m, 8) SHUFFLE(m, 16)
SHUFFLES(2) SHUFFLES(4) SHUFFLES(8) SHUFFLES(16)

// Loads and stores

#define LOAD(n, space)                                                     \
    BUILTIN half##n vload##n(size_t offset, const space half *p) {         \
        return as_half##n(vload##n(offset, (const space ushort *)p));      \
    }
#define STORE(n, space)                                                    \
    BUILTIN void vstore##n(half##n x, size_t offset, space half *p) {      \
        vstore##n(as_ushort##n(x), offset, (space ushort *)p);             \
    }
#define ACCESS(space) EACH_VECTOR(LOAD, space) EACH_VECTOR(STORE, space)
ACCESS(__global) ACCESS(__local) ACCESS(__private) EACH_VECTOR(LOAD, __constant)
