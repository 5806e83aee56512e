// Macros that define a built-in function for every width of vector.
#pragma once
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define BUILTIN __attribute__((overloadable, always_inline))

// Not clang's own functions for these registers, which assume NVIDIA's limits on a launch.
#define READ(name) ({ uint value; __asm__("mov.u32 %0, %%" name ";" : "=r"(value)); value; })

// The width of a scalar is empty, so that `float##width` names its type.
#define EACH_VECTOR(make, ...) \
    make(2, __VA_ARGS__) make(3, __VA_ARGS__) make(4, __VA_ARGS__) make(8, __VA_ARGS__) make(16, __VA_ARGS__)
#define EACH_WIDTH(make, ...) make(, __VA_ARGS__) EACH_VECTOR(make, __VA_ARGS__)

#define BY_COMPONENT(width, type, name, parameters, component)  \
    BUILTIN type##width name parameters {                       \
        type##width result;                                     \
        _Pragma("unroll") for (int i = 0; i < width; i++) result[i] = component; \
        return result;                                          \
    }
#define VECTOR_1(width, type, name) BY_COMPONENT(width, type, name, (type##width x), name(x[i]))
#define VECTOR_2(width, type, name) \
    BY_COMPONENT(width, type, name, (type##width x, type##width y), name(x[i], y[i]))
#define VECTOR_3(width, type, name) \
    BY_COMPONENT(width, type, name, (type##width x, type##width y, type##width z), name(x[i], y[i], z[i]))
#define VECTOR_WITH_INTEGERS(width, type, name) \
    BY_COMPONENT(width, type, name, (type##width x, int##width y), name(x[i], y[i]))

// A function of x, or of x and y, given for scalars.
#define UNARY(type, name, value) BUILTIN type name(type x) { return value; } EACH_VECTOR(VECTOR_1, type, name)
#define BINARY(type, name, value) \
    BUILTIN type name(type x, type y) { return value; } EACH_VECTOR(VECTOR_2, type, name)
