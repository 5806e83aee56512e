// The atomics of OpenCL C 3.0: those of 1.2, between the fences that their order asks for.
#include "overloads.h"

BUILTIN void atomic_work_item_fence(cl_mem_fence_flags flags, memory_order order, memory_scope scope) {
    if (order != memory_order_relaxed) mem_fence(scope == memory_scope_device ? flags : CLK_LOCAL_MEM_FENCE);
}

#define FENCE_UNLESS(other) if (order != other) atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, order, scope)
#define RELEASE FENCE_UNLESS(memory_order_acquire)
#define ACQUIRE FENCE_UNLESS(memory_order_release)
#define WITHOUT_PARENTHESES(...) __VA_ARGS__

// A function in its three forms: with an order and a scope, with an order, and with neither.
#define FORMS(result, name, parameters, arguments, ...)                                             \
    BUILTIN result name##_explicit(WITHOUT_PARENTHESES parameters, memory_order order, memory_scope scope) { \
        __VA_ARGS__                                                                                 \
    }                                                                                               \
    BUILTIN result name##_explicit(WITHOUT_PARENTHESES parameters, memory_order order) {            \
        return name##_explicit(WITHOUT_PARENTHESES arguments, order, memory_scope_device);          \
    }                                                                                               \
    BUILTIN result name parameters { return name##_explicit(WITHOUT_PARENTHESES arguments, memory_order_seq_cst); }

// `bits` is the integer type as which the older function takes the value.
#define UPDATE(name, older, type, bits, space)                                                      \
    FORMS(type, name, (volatile space atomic_##type *p, type x), (p, x),                            \
          RELEASE; bits old = older((volatile space bits *)p, as_##bits(x)); ACQUIRE; return as_##type(old);)

#define COMPARE(name, type, bits, space, expected_space)                                            \
    BUILTIN bool name##_explicit(volatile space atomic_##type *p, expected_space type *expected, type x, \
                                 memory_order order, memory_order on_failure, memory_scope scope) { \
        bits wanted = as_##bits(*expected);                                                         \
        RELEASE; bits old = atom_cmpxchg((volatile space bits *)p, wanted, as_##bits(x)); ACQUIRE;  \
        if (old != wanted) *expected = as_##type(old);                                              \
        return old == wanted;                                                                       \
    }                                                                                               \
    BUILTIN bool name##_explicit(volatile space atomic_##type *p, expected_space type *expected, type x, \
                                 memory_order order, memory_order on_failure) {                     \
        return name##_explicit(p, expected, x, order, on_failure, memory_scope_device);             \
    }                                                                                               \
    BUILTIN bool name(volatile space atomic_##type *p, expected_space type *expected, type x) {     \
        return name##_explicit(p, expected, x, memory_order_seq_cst, memory_order_seq_cst);         \
    }
#define COMPARES(...) COMPARE(__VA_ARGS__, __global) COMPARE(__VA_ARGS__, __local) COMPARE(__VA_ARGS__, __private)

// Volatile accesses would not do, since they can race. `kind` is the letter of the type's register.
#define RELAXED(type, kind, space, suffix)                                                          \
    static BUILTIN type load_relaxed(volatile space type *p) {                                      \
        type x;                                                                                     \
        __asm__ volatile("ld.relaxed.gpu." suffix " %0, [%1];" : "=" kind(x) : "l"((ulong)p) : "memory"); \
        return x;                                                                                   \
    }                                                                                               \
    static BUILTIN void store_relaxed(volatile space type *p, type x) {                             \
        __asm__ volatile("st.relaxed.gpu." suffix " [%0], %1;" : : "l"((ulong)p), kind(x) : "memory"); \
    }
#define RELAXED_IN(space, name)                                                                     \
    RELAXED(int, "r", space, name ".b32") RELAXED(uint, "r", space, name ".b32")                    \
    RELAXED(long, "l", space, name ".b64") RELAXED(ulong, "l", space, name ".b64")
RELAXED_IN(__global, "global")
RELAXED_IN(__local, "shared")

#define OF_ANY_TYPE(type, bits, space)                                                              \
    BUILTIN void atomic_init(volatile space atomic_##type *p, type x) { *(space type *)p = x; }     \
    FORMS(type, atomic_load, (volatile space atomic_##type *p), (p),                                \
          RELEASE; bits x = load_relaxed((volatile space bits *)p); ACQUIRE; return as_##type(x);)  \
    FORMS(void, atomic_store, (volatile space atomic_##type *p, type x), (p, x),                    \
          RELEASE; store_relaxed((volatile space bits *)p, as_##bits(x)); ACQUIRE;)                 \
    UPDATE(atomic_exchange, atom_xchg, type, bits, space)                                           \
    COMPARES(atomic_compare_exchange_strong, type, bits, space)                                     \
    COMPARES(atomic_compare_exchange_weak, type, bits, space)

#define FETCHING(name, type, space) UPDATE(atomic_fetch_##name, atom_##name, type, type, space)
#define OF_INTEGER(type, space)                                                                     \
    OF_ANY_TYPE(type, type, space) FETCHING(add, type, space) FETCHING(sub, type, space)            \
    FETCHING(and, type, space) FETCHING(or, type, space) FETCHING(xor, type, space)                 \
    FETCHING(min, type, space) FETCHING(max, type, space)

#define ORDERED_ATOMICS(space)                                                                      \
    OF_INTEGER(int, space) OF_INTEGER(uint, space) OF_INTEGER(long, space) OF_INTEGER(ulong, space) \
    OF_ANY_TYPE(float, int, space) OF_ANY_TYPE(double, long, space)                                 \
    FORMS(bool, atomic_flag_test_and_set, (volatile space atomic_flag *p), (p),                     \
          return atomic_exchange_explicit(p, 1, order, scope);)                                     \
    FORMS(void, atomic_flag_clear, (volatile space atomic_flag *p), (p), atomic_store_explicit(p, 0, order, scope);)

ORDERED_ATOMICS(__global)
ORDERED_ATOMICS(__local)
