// Functions that are libclc's but for a few arguments. `libclc_sin` is the `sin` that ours replaces,
// so this file is compiled once more with ORIGINALS, to be linked between ours and libclc's.
#include "overloads.h"

#ifdef ORIGINALS
#define ORIGINAL(type, name, parameters, ...) BUILTIN type libclc_##name parameters { return name(__VA_ARGS__); }
#define OURS(...)
#else
#define ORIGINAL(type, name, parameters, ...) BUILTIN type libclc_##name parameters;
#define OURS(...) __VA_ARGS__
#endif
#define CORRECTED(type, name, value) ORIGINAL(type, name, (type x), x) OURS(UNARY(type, name, value))
#define OF_RESULT(type, name, value) CORRECTED(type, name, ({ type y = libclc_##name(x); value; }))

#define KEEPS_ZERO(name) OF_RESULT(double, name, x == 0 ? x : y)
KEEPS_ZERO(sin) KEEPS_ZERO(asin) KEEPS_ZERO(asinpi) KEEPS_ZERO(erf)
KEEPS_ZERO(tan) KEEPS_ZERO(atan) KEEPS_ZERO(atanpi) KEEPS_ZERO(expm1)

// libclc makes of a NaN an index into its tables.
CORRECTED(double, sinh, isnan(x) ? x : libclc_sinh(x))
CORRECTED(double, cosh, isnan(x) ? x : libclc_cosh(x))

// It squares a small negative argument, which underflows.
CORRECTED(float, lgamma, isinf(x) ? INFINITY : libclc_lgamma(fabs(x) < 0x1p-40f ? fabs(x) : x))

// The specification gives each zero its sign.
#define HALF_TURNS(type)                                   \
    OF_RESULT(type, sinpi, y == 0 ? copysign(y, x) : y)    \
    OF_RESULT(type, cospi, y == 0 ? 0 : y)                 \
    OF_RESULT(type, tanpi, y == 0 ? copysign(y, x == 2 * rint(x / 2) ? x : -x) : y)
HALF_TURNS(float) HALF_TURNS(double)

// It gives 0 for the least normal number.
ORIGINAL(float, rootn, (float x, int y), x, y)
OURS(BUILTIN float rootn(float x, int y) { return y == 1 ? x : libclc_rootn(x, y); }
     EACH_VECTOR(VECTOR_WITH_INTEGERS, float, rootn))

// Version 22 overflows on the way. No exponent beyond this one gives another result.
#define POWER(name)                                    \
    ORIGINAL(double, name, (double x, double y), x, y) \
    OURS(BINARY(double, name, libclc_##name(x, isfinite(y) ? clamp(y, -0x1p70, 0x1p70) : y)))
POWER(pow) POWER(powr)
