// Functions for which libclc misses the specification's value at some arguments.
#include "overloads.h"

// A difference overflows if the operands' signs differ, and its own is not that of x.
#define SUB_SAT(type, greatest)                                                \
    BINARY(type, sub_sat, ({ type difference = (u##type)x - (u##type)y;        \
                             ((x ^ y) & (x ^ difference)) < 0 ? (x < 0 ? ~greatest : greatest) : difference; }))
SUB_SAT(int, INT_MAX) SUB_SAT(long, LONG_MAX)

// The sum in 128 bits fits if its high half only repeats the sign of the low.
BUILTIN long mad_sat(long x, long y, long z) {
    ulong low = (ulong)x * (ulong)y + (ulong)z;
    long high = mul_hi(x, y) + (z >> 63) + (low < (ulong)z);
    return high == (long)low >> 63 ? (long)low : high < 0 ? LONG_MIN : LONG_MAX;
}
EACH_VECTOR(VECTOR_3, long, mad_sat)

UNARY(double, acospi, acos(x) / M_PI)

// A function of x that stores a second result, given for scalars and a private pointer.
#define VECTOR_PAIR(n, type, name, second)                                     \
    BY_COMPONENT(n, type, name, (type##n x, __private second##n *p), name(x[i], (second *)p + i))
#define PAIR_INTO(n, type, name, second, space)                                \
    BUILTIN type##n name(type##n x, space second##n *p) {                      \
        second##n own;                                                         \
        x = name(x, &own);                                                     \
        *p = own;                                                              \
        return x;                                                              \
    }
#define PAIR(type, name, second, ...)                                          \
    BUILTIN type name(type x, __private second *p) __VA_ARGS__                 \
    EACH_VECTOR(VECTOR_PAIR, type, name, second)                               \
    EACH_WIDTH(PAIR_INTO, type, name, second, __global) EACH_WIDTH(PAIR_INTO, type, name, second, __local)

PAIR(double, sincos, double, { *p = cos(x); return sin(x); })

#define IS_SPECIAL(x) (x == 0 || !isfinite(x))

#define OF_EITHER_PRECISION(type, epsilon)                                     \
    PAIR(type, fract, type, {                                                  \
        *p = floor(x);                                                         \
        return IS_SPECIAL(x) ? 0 * (isinf(x) ? sign(x) : x) : fmin(x - *p, 1 - epsilon / 2); \
    })                                                                         \
    PAIR(type, lgamma_r, int, {                                                \
        *p = x > 0 ? 1 : x == floor(x) || isnan(x) ? 0 : (long)floor(x) & 1 ? -1 : 1; \
        return lgamma(x);                                                      \
    })                                                                         \
    BUILTIN type normalize(type x) { return isnan(x) ? x : sign(x); }
OF_EITHER_PRECISION(float, FLT_EPSILON) OF_EITHER_PRECISION(double, DBL_EPSILON)

#define NEXTAFTER(type, bits)                                                  \
    BINARY(type, nextafter, isunordered(x, y) ? x + y : x == y ? y             \
        : x == 0 ? copysign(as_##type((bits)1), y)                             \
        : as_##type((bits)(as_##bits(x) + ((x < y) == (x > 0) ? 1 : -1))))
NEXTAFTER(float, int) NEXTAFTER(double, long)

#define POWER_OF_TWO(exponent) as_double((long)(1023 + (exponent)) << 52)

PAIR(double, frexp, int, {
    int shift = fabs(x) < DBL_MIN ? 54 : 0;
    long bits = as_long(x * POWER_OF_TWO(shift));
    *p = IS_SPECIAL(x) ? 0 : (int)(bits >> 52 & 0x7FF) - 1022 - shift;
    return IS_SPECIAL(x) ? x : as_double(bits & ~(0x7FFL << 52) | 1022L << 52);
})

// The first product is exact, so a subnormal result is rounded once.
BUILTIN double ldexp(double x, int power) {
    int exponent;
    double fraction = frexp(x, &exponent);
    exponent = clamp(exponent + clamp(power, -4096, 4096), -1100, 1100);
    return fraction * POWER_OF_TWO(exponent / 2) * POWER_OF_TWO(exponent - exponent / 2);
}
#define VECTOR_LDEXP(n, ...) BY_COMPONENT(n, double, ldexp, (double##n x, int power), ldexp(x[i], power))
EACH_VECTOR(VECTOR_LDEXP) EACH_VECTOR(VECTOR_WITH_INTEGERS, double, ldexp)

// libclc takes exp(lgamma(x)), which magnifies the error. This is Stirling's series, at an argument
// raised to 10 or more. Beyond `largest`, the result overflows or underflows anyway.
#define TGAMMA(type, largest)                                                                    \
    __attribute__((overloadable)) type tgamma(type x) {                                          \
        if (x == floor(x) && x <= 0) return x == 0 ? 1 / x : NAN;                                \
        type positive = x < -1 ? -x : x, divisor = 1, steps = 0;                                 \
        if (positive > largest) positive = largest;                                              \
        for (; positive + steps < 10; steps += 1) divisor *= positive + steps;                   \
        type y = positive + steps, lost = positive - (y - steps), series = 0;                    \
        const type terms[] = {1. / 156, -691. / 360360, 1. / 1188, -1. / 1680, 1. / 1260, -1. / 360, 1. / 12}; \
        _Pragma("unroll") for (int i = 0; i < 7; i++) series = series / (y * y) + terms[i];      \
        /* The power comes as two equal factors, since it overflows before the result does. */   \
        type root = pow(y, y / 2 - (type)0.25);                                                  \
        type rest = (type)2.5066282746310005 * exp(series / y + lost * log(y)) * (root * exp(-y)); \
        if (x < -1) return -(type)M_PI * divisor / (x * sinpi(x) * rest) / root;                 \
        return rest * root / divisor;                                                            \
    }                                                                                            \
    EACH_VECTOR(VECTOR_1, type, tgamma)
TGAMMA(float, 44) TGAMMA(double, 200)
