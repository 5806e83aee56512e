// Loads and copies that libclc lacks or gets wrong.
#include "overloads.h"

// LLVM 19 makes one aligned load of libclc's, wherever the bytes are.
#define SIXTEEN_BYTES(type, space)                                        \
    BUILTIN type##16 vload16(size_t offset, const space type *p) {        \
        return (type##16)(vload8(2 * offset, p), vload8(2 * offset + 1, p)); \
    }
#define LOADS(space) SIXTEEN_BYTES(char, space) SIXTEEN_BYTES(uchar, space)
LOADS(__global) LOADS(__constant) LOADS(__local) LOADS(__private)

// Copies `type` as `other`, which has the same size and which libclc can copy.
#define COPIES(type, other, to, from)                                                              \
    BUILTIN event_t async_work_group_copy(to type *target, const from type *source, size_t count, event_t event) { \
        return async_work_group_copy((to other *)target, (const from other *)source, count, event); \
    }                                                                                              \
    BUILTIN event_t async_work_group_strided_copy(to type *target, const from type *source,        \
                                                  size_t count, size_t stride, event_t event) {    \
        return async_work_group_strided_copy((to other *)target, (const from other *)source, count, stride, event); \
    }
#define COPIED_AS(type, other)                                                     \
    COPIES(type, other, __global, __local) COPIES(type, other, __local, __global)  \
    BUILTIN void prefetch(const __global type *p, size_t count) {}

COPIED_AS(half, ushort) COPIED_AS(half2, ushort2) COPIED_AS(half3, ushort4) COPIED_AS(half4, ushort4)
COPIED_AS(half8, ushort8) COPIED_AS(half16, ushort16)

// A vector of three components takes the room of four.
#define THREE_COMPONENTS(type) COPIED_AS(type##3, type##4)
THREE_COMPONENTS(char) THREE_COMPONENTS(uchar) THREE_COMPONENTS(short) THREE_COMPONENTS(ushort)
THREE_COMPONENTS(int) THREE_COMPONENTS(uint) THREE_COMPONENTS(long) THREE_COMPONENTS(ulong)
THREE_COMPONENTS(float) THREE_COMPONENTS(double)
