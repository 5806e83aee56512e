// HIP's host calls. names.h has those that are CUDA's by another name, and these are the others.
#pragma once
#include <__warpglass_hip_device.h>
#include <__warpglass_hip_names.h>

#define HIP_VERSION (HIP_VERSION_MAJOR * 10000000 + HIP_VERSION_MINOR * 100000 + HIP_VERSION_PATCH)
#define HIP_SYMBOL(symbol) symbol

// All pinned memory is coherent, and every event releases to the whole system.
#define hipHostMallocCoherent 0
#define hipHostMallocNonCoherent 0
#define hipHostMallocNumaUser 0
#define hipEventDisableSystemFence 0
#define hipEventReleaseToDevice 0
#define hipEventReleaseToSystem 0

#ifndef __CUDACC_RTC__
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <__warpglass_hip_toolkit.h>

typedef int hipDevice_t;
typedef void* hipDeviceptr_t;
static const hipError_t HIP_SUCCESS = hipSuccess;

// C has no base classes and no default arguments.
#ifdef __cplusplus
#define __warpglass_extension(_Name, _Base, ...) struct _Name : _Base { __VA_ARGS__ }
#define __warpglass_or_0 = 0
#else
#include <__warpglass_hip_types_for_c.h>
#define __warpglass_extension(_Name, _Base, ...) \
    typedef struct _Name { struct { __warpglass_members_of_##_Base }; __VA_ARGS__ } _Name
#define __warpglass_or_0
#endif

// hosts/hip/calls.py fills these members.
__warpglass_extension(hipDeviceProp_t, cudaDeviceProp,
    char gcnArchName[256];
    size_t maxSharedMemoryPerMultiProcessor;
    int clockInstructionRate;
    int __warpSize;  // the name that kernels' files have for warpSize
    struct { unsigned __warpglass_features; } arch;
    int isLargeBar, asicRevision;
);
__warpglass_extension(hipPointerAttribute_t, cudaPointerAttributes, int isManaged;);

#ifdef __cplusplus
extern "C" {
#endif
#ifdef __CUDACC__
hipError_t __hipStart(int lanes);
#else  // A program may include this header, and not be linked with HIP.
__attribute__((weak)) hipError_t __hipStart(int lanes);
__attribute__((constructor)) static void __warpglass_hip_start(void) { if (__hipStart) __hipStart(0); }
#endif
hipError_t __hipFuncGetAttributes(void* result, const void* kernel);
hipError_t __hipGetDeviceProperties(void* cudas, void* hips, int device);
hipError_t __hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute, int device);
const char* __hipGetErrorName(hipError_t error);
const char* __hipGetErrorString(hipError_t error);
hipError_t __hipFree(void* allocation);
hipError_t __hipMemsetD8(void* to, unsigned char value, size_t count);
hipError_t __hipMemsetD16(void* to, unsigned short value, size_t count);
hipError_t __hipMemsetD32(void* to, int value, size_t count);
hipError_t __hipMemsetD8Async(void* to, unsigned char value, size_t count, hipStream_t in __warpglass_or_0);
hipError_t __hipMemsetD16Async(void* to, unsigned short value, size_t count, hipStream_t in __warpglass_or_0);
hipError_t __hipMemsetD32Async(void* to, int value, size_t count, hipStream_t in __warpglass_or_0);
#ifdef __cplusplus
}
#endif

#define hipDeviceGetAttribute __hipDeviceGetAttribute
#define hipFuncGetAttributes(result, ...) __hipFuncGetAttributes(result, (const void*)(__VA_ARGS__))
#define hipGetErrorName __hipGetErrorName
#define hipGetErrorString __hipGetErrorString
#define hipFree __hipFree
#define hipMemsetD8 __hipMemsetD8
#define hipMemsetD16 __hipMemsetD16
#define hipMemsetD32 __hipMemsetD32
#define hipMemsetD8Async __hipMemsetD8Async
#define hipMemsetD16Async __hipMemsetD16Async
#define hipMemsetD32Async __hipMemsetD32Async

static inline hipError_t hipGetDeviceProperties(hipDeviceProp_t* __result, int __device) {
    return __hipGetDeviceProperties(__result, __result->gcnArchName, __device);
}
static inline hipError_t hipChooseDevice(int* __device, const hipDeviceProp_t* __wanted) {
    return cudaChooseDevice(__device, (const cudaDeviceProp*)__wanted);
}
static inline hipError_t hipRuntimeGetVersion(int* __version) {
    return __version ? (*__version = HIP_VERSION, hipSuccess) : hipErrorInvalidValue;
}
static inline hipError_t hipDriverGetVersion(int* __version) { return hipRuntimeGetVersion(__version); }

static inline hipError_t hipInit(unsigned __flags) {
    int __count;
    return __flags ? hipErrorInvalidValue : hipGetDeviceCount(&__count);
}
static inline hipError_t hipDeviceGet(hipDevice_t* __device, int __ordinal) {
    hipDeviceProp_t __all;
    return __device ? hipGetDeviceProperties(&__all, *__device = __ordinal) : hipErrorInvalidValue;
}
static inline hipError_t hipDeviceGetName(char* __name, int __size, hipDevice_t __device) {
    hipDeviceProp_t __all;
    hipError_t __error = __name && __size > 0 ? hipGetDeviceProperties(&__all, __device) : hipErrorInvalidValue;
    if (!__error) *__name = 0, strncat(__name, __all.name, __size - 1);
    return __error;
}
static inline hipError_t hipDeviceTotalMem(size_t* __bytes, hipDevice_t __device) {
    hipDeviceProp_t __all;
    hipError_t __error = __bytes ? hipGetDeviceProperties(&__all, __device) : hipErrorInvalidValue;
    if (!__error) *__bytes = __all.totalGlobalMem;
    return __error;
}
static inline hipError_t hipDeviceComputeCapability(int* __major, int* __minor, hipDevice_t __device) {
    hipError_t __error = hipDeviceGetAttribute(__major, hipDeviceAttributeComputeCapabilityMajor, __device);
    return __error ? __error : hipDeviceGetAttribute(__minor, hipDeviceAttributeComputeCapabilityMinor, __device);
}
static inline hipError_t hipPointerGetAttributes(hipPointerAttribute_t* __result, const void* __pointer) {
    hipError_t __error = cudaPointerGetAttributes((cudaPointerAttributes*)__result, __pointer);
    if (!__error) __result->isManaged = __result->type == hipMemoryTypeManaged;
    return __error;
}

// HIP has given these up, and that is its answer.
static inline hipError_t hipProfilerStart(void) { return hipErrorNotSupported; }
static inline hipError_t hipProfilerStop(void) { return hipErrorNotSupported; }

#ifdef __cplusplus
template <class _Type> hipError_t hipHostMalloc(_Type** __result, size_t __size, unsigned __flags = 0) {
    return hipHostAlloc((void**)__result, __size, __flags);
}
#else
#define hipHostMalloc hipHostAlloc
#endif
static inline hipError_t hipMemcpyWithStream(void* __to, const void* __from, size_t __size,
                                             hipMemcpyKind __kind, hipStream_t __stream) {
    hipError_t __error = hipMemcpyAsync(__to, __from, __size, __kind, __stream);
    return __error ? __error : hipStreamSynchronize(__stream);
}
#define __warpglass_copy(__name, __kind)                                                           \
    static inline hipError_t __name(void* __to, const void* __from, size_t __size) {               \
        return hipMemcpy(__to, __from, __size, __kind);                                            \
    }                                                                                              \
    static inline hipError_t __name##Async(void* __to, const void* __from, size_t __size, hipStream_t __in) { \
        return hipMemcpyAsync(__to, __from, __size, __kind, __in);                                 \
    }
__warpglass_copy(hipMemcpyHtoD, hipMemcpyHostToDevice)
__warpglass_copy(hipMemcpyDtoH, hipMemcpyDeviceToHost)
__warpglass_copy(hipMemcpyDtoD, hipMemcpyDeviceToDevice)

// CUDA 13 has made these take a location in place of a device's number.
#if CUDART_VERSION >= 13000
static inline cudaMemLocation __warpglass_place(int __device) {
    cudaMemLocation __place = {__device == hipCpuDeviceId ? hipMemLocationTypeHost : hipMemLocationTypeDevice, __device};
    return __place;
}
#define __warpglass_no_flags 0,
#else
static inline int __warpglass_place(int __device) { return __device; }
#define __warpglass_no_flags
#endif
static inline hipError_t hipMemPrefetchAsync(const void* __start, size_t __size, int __device, hipStream_t __in __warpglass_or_0) {
    return cudaMemPrefetchAsync(__start, __size, __warpglass_place(__device), __warpglass_no_flags __in);
}
static inline hipError_t hipMemAdvise(const void* __start, size_t __size, hipMemoryAdvise __advice, int __device) {
    return cudaMemAdvise(__start, __size, __advice, __warpglass_place(__device));
}

// CUDA 13 has put the data of edges among the parameters of these.
#if CUDART_VERSION >= 13000
#define __warpglass_no_edge_data NULL,
#else
#define __warpglass_no_edge_data
#endif
#define hipGraphAddDependencies(graph, from, to, count) \
    cudaGraphAddDependencies(graph, from, to, __warpglass_no_edge_data count)
#define hipGraphRemoveDependencies(graph, from, to, count) \
    cudaGraphRemoveDependencies(graph, from, to, __warpglass_no_edge_data count)
#define hipGraphGetEdges(graph, from, to, count) \
    cudaGraphGetEdges(graph, from, to, __warpglass_no_edge_data count)
#define hipGraphNodeGetDependencies(node, nodes, count) \
    cudaGraphNodeGetDependencies(node, nodes, __warpglass_no_edge_data count)
#define hipGraphNodeGetDependentNodes(node, nodes, count) \
    cudaGraphNodeGetDependentNodes(node, nodes, __warpglass_no_edge_data count)
#define hipGraphAddNode(node, graph, after, count, parameters) \
    cudaGraphAddNode(node, graph, after, __warpglass_no_edge_data count, parameters)
#define hipStreamUpdateCaptureDependencies(stream, nodes, ...) \
    cudaStreamUpdateCaptureDependencies(stream, nodes, __warpglass_no_edge_data __VA_ARGS__)
#endif
