// Functions that are an instruction or two on a GPU. libclc's take many, or stop the back end.
#include "overloads.h"

#define APPROXIMATE(operation, x) \
    ({ float result; __asm__(operation ".approx.f32 %0, %1;" : "=f"(result) : "f"(x)); result; })

UNARY(float, native_exp2, APPROXIMATE("ex2", x))
UNARY(float, native_log2, APPROXIMATE("lg2", x))
UNARY(float, native_sin, APPROXIMATE("sin", x))
UNARY(float, native_cos, APPROXIMATE("cos", x))
UNARY(float, native_sqrt, APPROXIMATE("sqrt", x))
UNARY(float, native_rsqrt, APPROXIMATE("rsqrt", x))
UNARY(float, native_recip, APPROXIMATE("rcp", x))
BINARY(float, native_divide, x * native_recip(y))
BINARY(float, native_powr, native_exp2(y * native_log2(x)))
UNARY(float, native_exp, native_exp2(x * M_LOG2E_F))
UNARY(float, native_exp10, native_exp2(x * (float)(M_LN10 / M_LN2)))
UNARY(float, native_log, native_log2(x) * M_LN2_F)
UNARY(float, native_log10, native_log2(x) * (float)(M_LN2 / M_LN10))
UNARY(float, native_tan, native_divide(native_sin(x), native_cos(x)))
UNARY(float, rsqrt, native_rsqrt(x))

BINARY(int, mul24, __nvvm_mul24_i(x, y))
BINARY(uint, mul24, __nvvm_mul24_ui(x, y))

#define MAD24(type, suffix)                                                                   \
    BUILTIN type mad24(type x, type y, type z) {                                              \
        __asm__("mad24.lo." suffix " %0, %1, %2, %3;" : "=r"(z) : "r"(x), "r"(y), "r"(z));    \
        return z;                                                                             \
    }                                                                                         \
    EACH_VECTOR(VECTOR_3, type, mad24)
MAD24(int, "s32") MAD24(uint, "u32")

#define EITHER_SIGN_OF(make, type) make(type) make(u##type)
#define EACH_INTEGER(make) \
    EITHER_SIGN_OF(make, char) EITHER_SIGN_OF(make, short) EITHER_SIGN_OF(make, int) EITHER_SIGN_OF(make, long)

#define HIGH_PLUS(width, type) \
    BUILTIN type##width mad_hi(type##width x, type##width y, type##width z) { return mul_hi(x, y) + z; }
#define MAD_HI(type) EACH_WIDTH(HIGH_PLUS, type)
EACH_INTEGER(MAD_HI)

#define TRAILING_ZEROS(type) UNARY(type, ctz, popcount((type)(~x & ((ulong)x - 1))))
EACH_INTEGER(TRAILING_ZEROS)

#define SCALAR_EDGES(width, type)                                         \
    BUILTIN type##width smoothstep(type low, type high, type##width x) {  \
        return smoothstep((type##width)low, (type##width)high, x);        \
    }
EACH_VECTOR(SCALAR_EDGES, double)
