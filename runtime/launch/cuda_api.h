// The part of the CUDA driver's ABI that the project uses, so that building needs no toolkit.
// test/runtime/cuda_abi_test.c holds it to cuda.h wherever that is installed.
#ifndef TILE_RUNTIME_LAUNCH_CUDA_API_H
#define TILE_RUNTIME_LAUNCH_CUDA_API_H

#include <stddef.h>
#include <stdint.h>

// X(name after CU_ or CUDA_, its prefix, value)
#define TILE_CUDA_CONSTANTS(X)                                                                                         \
  X(ERROR_OUT_OF_MEMORY, CUDA_, 2)                                                                                     \
  X(ERROR_NOT_INITIALIZED, CUDA_, 3)                                                                                   \
  X(ERROR_NOT_READY, CUDA_, 600)                                                                                       \
  X(DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, CU_, 16)                                                                    \
  X(DEVICE_ATTRIBUTE_L2_CACHE_SIZE, CU_, 38)                                                                           \
  X(DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, CU_, 75)                                                                \
  X(DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, CU_, 76)                                                                \
  X(DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, CU_, 97)                                                       \
  X(POINTER_ATTRIBUTE_MEMORY_TYPE, CU_, 2)                                                                             \
  X(POINTER_ATTRIBUTE_IS_MANAGED, CU_, 8)                                                                              \
  X(POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_, 9)                                                                          \
  X(POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_, 11)                                                                       \
  X(POINTER_ATTRIBUTE_RANGE_SIZE, CU_, 12)                                                                             \
  X(POINTER_ATTRIBUTE_MAPPED, CU_, 13)                                                                                 \
  X(POINTER_ATTRIBUTE_MAPPING_SIZE, CU_, 18)                                                                           \
  X(POINTER_ATTRIBUTE_MAPPING_BASE_ADDR, CU_, 19)                                                                      \
  X(EVENT_DISABLE_TIMING, CU_, 2)                                                                                      \
  X(MEMORYTYPE_HOST, CU_, 1)                                                                                           \
  X(MEMORYTYPE_DEVICE, CU_, 2)                                                                                         \
  X(FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, CU_, 8)                                                              \
  X(FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, CU_, 14)                                                         \
  X(LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, CU_, 6)                                                        \
  X(LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, CU_, 4)                                                                        \
  X(STREAM_CAPTURE_MODE_RELAXED, CU_, 2)                                                                               \
  X(STREAM_CAPTURE_STATUS_ACTIVE, CU_, 1)                                                                              \
  X(GRAPH_NODE_TYPE_MEM_ALLOC, CU_, 10)                                                                                \
  X(MEM_LOCATION_TYPE_DEVICE, CU_, 1)                                                                                  \
  X(TENSOR_MAP_DATA_TYPE_UINT8, CU_, 0)                                                                                \
  X(TENSOR_MAP_DATA_TYPE_UINT16, CU_, 1)                                                                               \
  X(TENSOR_MAP_DATA_TYPE_UINT32, CU_, 2)                                                                               \
  X(TENSOR_MAP_DATA_TYPE_UINT64, CU_, 4)                                                                               \
  X(TENSOR_MAP_DATA_TYPE_FLOAT16, CU_, 6)                                                                              \
  X(TENSOR_MAP_DATA_TYPE_FLOAT32, CU_, 7)                                                                              \
  X(TENSOR_MAP_DATA_TYPE_BFLOAT16, CU_, 9)                                                                             \
  X(TENSOR_MAP_INTERLEAVE_NONE, CU_, 0)                                                                                \
  X(TENSOR_MAP_SWIZZLE_NONE, CU_, 0)                                                                                   \
  X(TENSOR_MAP_SWIZZLE_32B, CU_, 1)                                                                                    \
  X(TENSOR_MAP_SWIZZLE_64B, CU_, 2)                                                                                    \
  X(TENSOR_MAP_SWIZZLE_128B, CU_, 3)                                                                                   \
  X(TENSOR_MAP_L2_PROMOTION_L2_128B, CU_, 2)                                                                           \
  X(TENSOR_MAP_FLOAT_OOB_FILL_NONE, CU_, 0)

enum {
#define X(name, prefix, value) TILE_CU_##name = value,
  TILE_CUDA_CONSTANTS(X)
#undef X
};

typedef struct TileCudaTensorMap {
  _Alignas(128) uint64_t opaque[16];
} TileCudaTensorMap;

// A CUlaunchAttribute that gives a cluster's shape.
typedef struct TileCudaLaunchAttribute {
  uint32_t id, padding;
  uint32_t x, y, z;
  uint32_t rest[13];
} TileCudaLaunchAttribute;

typedef struct TileCudaLaunchConfig {
  uint32_t grid[3], block[3];
  uint32_t shared_bytes;
  void *stream;
  TileCudaLaunchAttribute *attributes;
  uint32_t attribute_count;
} TileCudaLaunchConfig;

// A CUDA_MEM_ALLOC_NODE_PARAMS.
typedef struct TileCudaAllocationNode {
  int32_t kinds[2], location_type, ordinal;
  uint64_t rest[11];
  uint64_t bytes, address;
} TileCudaAllocationNode;

// X(name, suffix of the exported symbol, parameters). Each returns a CUresult. A handle is a void *, an enum an int and
// a device address a uint64_t. The suffix pins the signature, and with no _ptsz a NULL stream is the legacy default.
// All of these are in drivers from CUDA 12.0 on.
#define TILE_CUDA_FUNCTIONS(X)                                                                                         \
  X(cuInit, , (unsigned flags))                                                                                        \
  X(cuDriverGetVersion, , (int *version))                                                                              \
  X(cuGetErrorName, , (int result, const char **name))                                                                 \
  X(cuGetErrorString, , (int result, const char **text))                                                               \
  X(cuDeviceGetCount, , (int *count))                                                                                  \
  X(cuDeviceGet, , (int *device, int ordinal))                                                                         \
  X(cuDeviceGetName, , (char *name, int size, int device))                                                             \
  X(cuDeviceGetAttribute, , (int *value, int attribute, int device))                                                   \
  X(cuDevicePrimaryCtxRetain, , (void **context, int device))                                                          \
  X(cuCtxGetCurrent, , (void **context))                                                                               \
  X(cuCtxGetDevice, , (int *device))                                                                                   \
  X(cuCtxPushCurrent, _v2, (void *context))                                                                            \
  X(cuCtxPopCurrent, _v2, (void **context))                                                                            \
  X(cuThreadExchangeStreamCaptureMode, , (int *mode))                                                                  \
  X(cuStreamIsCapturing, , (void *stream, int *status))                                                                \
  X(cuStreamGetCaptureInfo, _v2,                                                                                       \
    (void *stream, int *status, uint64_t *id, void **graph, void ***ends, size_t *end_count))                          \
  X(cuGraphGetNodes, , (void *graph, void **nodes, size_t *count))                                                     \
  X(cuGraphNodeGetType, , (void *node, int *type))                                                                     \
  X(cuGraphMemAllocNodeGetParams, , (void *node, TileCudaAllocationNode *allocation))                                  \
  X(cuStreamSynchronize, , (void *stream))                                                                             \
  X(cuStreamWaitEvent, , (void *stream, void *event, unsigned flags))                                                  \
  X(cuEventQuery, , (void *event))                                                                                     \
  X(cuEventCreate, , (void **event, unsigned flags))                                                                   \
  X(cuEventDestroy, _v2, (void *event))                                                                                \
  X(cuEventRecord, , (void *event, void *stream))                                                                      \
  X(cuEventElapsedTime, , (float *milliseconds, void *start, void *end))                                               \
  X(cuMemAlloc, _v2, (uint64_t *address, size_t bytes))                                                                \
  X(cuMemFree, _v2, (uint64_t address))                                                                                \
  X(cuMemcpyAsync, , (uint64_t to, uint64_t from, size_t bytes, void *stream))                                         \
  X(cuMemsetD8Async, , (uint64_t address, unsigned char byte, size_t bytes, void *stream))                             \
  X(cuPointerGetAttributes, , (unsigned count, int *attributes, void **values, uint64_t address))                      \
  X(cuLibraryLoadData, ,                                                                                               \
    (void **library, const void *code, int *jit_options, void **jit_values, unsigned jit_count, int *options,          \
     void **values, unsigned count))                                                                                   \
  X(cuLibraryUnload, , (void *library))                                                                                \
  X(cuLibraryGetKernel, , (void **kernel, void *library, const char *name))                                            \
  X(cuKernelSetAttribute, , (int attribute, int value, void *kernel, int device))                                      \
  X(cuKernelGetFunction, , (void **function, void *kernel))                                                            \
  X(cuOccupancyMaxActiveClusters, , (int *clusters, void *function, const TileCudaLaunchConfig *config))               \
  X(cuTensorMapEncodeTiled, ,                                                                                          \
    (TileCudaTensorMap * map, int type, uint32_t rank, void *base, const uint64_t *extents, const uint64_t *strides,   \
     const uint32_t *box, const uint32_t *steps, int interleave, int swizzle, int promotion, int fill))                \
  X(cuLaunchKernel, ,                                                                                                  \
    (void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y,            \
     unsigned block_z, unsigned shared_bytes, void *stream, void **parameters, void **extra))                          \
  X(cuLaunchKernelEx, , (const TileCudaLaunchConfig *config, void *function, void **parameters, void **extra))

typedef struct TileCuda {
#define X(name, suffix, parameters) int(*name) parameters;
  TILE_CUDA_FUNCTIONS(X)
#undef X
} TileCuda;

#endif
