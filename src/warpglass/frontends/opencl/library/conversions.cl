// Conversions that libclc lacks or gets wrong. PTX has an instruction for each.
#include "overloads.h"

// The type of each number in PTX, and the letter of a register that holds it.
#define NUMBER_short "s16"
#define NUMBER_ushort "u16"
#define NUMBER_int "s32"
#define NUMBER_uint "u32"
#define NUMBER_long "s64"
#define NUMBER_ulong "u64"
#define NUMBER_half "f16"
#define NUMBER_float "f32"
#define NUMBER_double "f64"
#define REGISTER_short "h"
#define REGISTER_ushort "h"
#define REGISTER_int "r"
#define REGISTER_uint "r"
#define REGISTER_long "l"
#define REGISTER_ulong "l"
#define REGISTER_half "h"
#define REGISTER_float "f"
#define REGISTER_double "d"

#define ROUNDED(to, from, rounding)                                        \
    ({ to result;                                                          \
       __asm__("cvt." rounding "." NUMBER_##to "." NUMBER_##from " %0, %1;" \
               : "=" REGISTER_##to(result) : REGISTER_##from(x));          \
       result; })
#define OF_VECTOR(n, to, from, suffix) \
    BY_COMPONENT(n, to, convert_##to##n##suffix, (from##n x), convert_##to##suffix(x[i]))
#define CONVERSION(to, from, suffix, value) \
    BUILTIN to convert_##to##suffix(from x) { return value; } EACH_VECTOR(OF_VECTOR, to, from, suffix)
#define EACH_ROUNDING(make, ...)                                  \
    make(_rte, "rn", __VA_ARGS__) make(_rtz, "rz", __VA_ARGS__)   \
    make(_rtp, "rp", __VA_ARGS__) make(_rtn, "rm", __VA_ARGS__)

// libclc leaves a NaN to the hardware, which makes it 0 only from a float to 32 bits or fewer.
#define SATURATED(suffix, rounding, to, from) \
    CONVERSION(to, from, _sat##suffix, isnan(x) ? 0 : ROUNDED(to, from, rounding "i"))
#define SATURATIONS(to, from) SATURATED(, "rz", to, from) EACH_ROUNDING(SATURATED, to, from)
SATURATIONS(long, float) SATURATIONS(ulong, float)
SATURATIONS(short, double) SATURATIONS(ushort, double) SATURATIONS(int, double)
SATURATIONS(uint, double) SATURATIONS(long, double) SATURATIONS(ulong, double)

// libclc rounds the largest integer of a type up, whatever it is told.
#define INEXACT(suffix, rounding, to, from) CONVERSION(to, from, suffix, ROUNDED(to, from, rounding))
#define DOWNWARDS(to, from) INEXACT(_rtz, "rz", to, from) INEXACT(_rtn, "rm", to, from)
DOWNWARDS(float, int) DOWNWARDS(float, uint) DOWNWARDS(float, long) DOWNWARDS(float, ulong)
DOWNWARDS(double, long) DOWNWARDS(double, ulong)

#define EXACT(suffix, rounding, to, from) CONVERSION(to, from, suffix, x)
EACH_ROUNDING(EXACT, float, half) EACH_ROUNDING(EXACT, double, half) EACH_ROUNDING(EXACT, half, half)
EACH_ROUNDING(EXACT, half, char) EACH_ROUNDING(EXACT, half, uchar)
#define TO_HALF(from) EACH_ROUNDING(INEXACT, half, from)
TO_HALF(short) TO_HALF(ushort) TO_HALF(int) TO_HALF(uint) TO_HALF(long) TO_HALF(ulong)
TO_HALF(float) TO_HALF(double)

// libclc stores a tiny number as 0, even when told to round away from that.
#define STORE_HALVES(n, name, stride, suffix, from, space)                     \
    BUILTIN void name##n##suffix(from##n x, size_t offset, space half *p) {    \
        _Pragma("unroll") for (int i = 0; i < n; i++) p[offset * stride + i] = convert_half##suffix(x[i]); \
    }
#define PACKED_AND_ALIGNED(n, ...) \
    STORE_HALVES(n, vstore_half, n, __VA_ARGS__) STORE_HALVES(n, vstorea_half, (n + n % 2), __VA_ARGS__)
#define DIRECTED_STORES(suffix, from, space)                                   \
    BUILTIN void vstore_half##suffix(from x, size_t offset, space half *p) { p[offset] = convert_half##suffix(x); } \
    EACH_VECTOR(PACKED_AND_ALIGNED, suffix, from, space)
#define HALF_STORES(space)                                                     \
    DIRECTED_STORES(_rtp, float, space) DIRECTED_STORES(_rtn, float, space)    \
    DIRECTED_STORES(_rtp, double, space) DIRECTED_STORES(_rtn, double, space)
HALF_STORES(__global) HALF_STORES(__local) HALF_STORES(__private)
