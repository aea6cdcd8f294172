#include "test/runtime/fake_driver.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { INVALID_VALUE = 1, NO_DEVICE = 100, INVALID_IMAGE = 200, INVALID_CONTEXT = 201, INVALID_HANDLE = 400 };
enum { NOT_FOUND = 500, CAPTURE_UNSUPPORTED = 900 };
enum { MAX_DEVICES = 2, MAX_RANGES = 1024, MAX_DEPTH = 8 };

typedef struct Context {
  int device;
} Context;

typedef struct Range {
  uint64_t address, bytes;
  FakeMemory kind;
  int device;
} Range;

// A CUkernel has no context, and each of its CUfunctions has one.
typedef struct Function {
  struct Kernel *kernel;
  const Context *context;
} Function;

typedef struct Kernel {
  Function anywhere, in_context[2 * MAX_DEVICES];
  int shared_limit[MAX_DEVICES];
  bool has_large_clusters[MAX_DEVICES];
  struct Kernel *next;
  char name[];
} Kernel;

typedef struct Library {
  Kernel *kernels;
} Library;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Context contexts[2 * MAX_DEVICES] = {{0}, {1}, {0}, {1}}; // The primary ones come first.
static Range ranges[MAX_RANGES];
static int range_count;
static _Atomic long counters[FAKE_COUNTERS];
static _Atomic bool started, forked, capturing, tracing, busy;
static void (*_Atomic launch_hook)(FakeLaunch *);
static _Atomic int failure;
static void *_Atomic last_waiter;
static char failing_function[64];
static _Thread_local Context *stack[MAX_DEPTH + 1];
static _Thread_local int depth, capture_mode;
static _Thread_local double clock_milliseconds;

typedef enum Needs { NEEDS_INIT, NEEDS_CONTEXT, NEEDS_NO_CAPTURE } Needs;

static int refusal(const char *function, Needs needs) {
  if (failure && strcmp(function, failing_function) == 0) {
    int result = failure;
    failure = 0;
    return result;
  }
  if (!started || forked)
    return TILE_CU_ERROR_NOT_INITIALIZED;
  if (needs >= NEEDS_CONTEXT && depth == 0)
    return INVALID_CONTEXT;
  return needs == NEEDS_NO_CAPTURE && capturing && capture_mode != TILE_CU_STREAM_CAPTURE_MODE_RELAXED
             ? CAPTURE_UNSUPPORTED
             : 0;
}

#define REQUIRE(needs)                                                                                                 \
  do {                                                                                                                 \
    int refused = refusal(__func__, needs);                                                                            \
    if (refused)                                                                                                       \
      return refused;                                                                                                  \
  } while (0)

static int setting(const char *name, int usual) {
  const char *text = getenv(name);
  return text ? (int)strtol(text, NULL, 10) : usual;
}

long fake_cuda_count(FakeCounter counter) { return counters[counter]; }
void fake_cuda_on_launch(void (*hook)(FakeLaunch *launch)) { launch_hook = hook; }
void fake_cuda_capture(bool on) { capturing = on; }
void fake_cuda_busy(bool on) { busy = on; }
void *fake_cuda_last_waiter(void) { return atomic_exchange(&last_waiter, NULL); }
void *fake_cuda_other_context(int device) { return &contexts[MAX_DEVICES + device]; }

void fake_cuda_fail(const char *function, int result) {
  (void)snprintf(failing_function, sizeof failing_function, "%s", function);
  failure = result;
}

// ---- Devices and contexts

static void enter_child(void) { forked = started; }
__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(NULL, NULL, enter_child); }

int cuInit(unsigned flags) {
  if (setting("FAKE_CUDA_DEVICES", MAX_DEVICES) == 0)
    return NO_DEVICE;
  started = true;
  tracing = getenv("FAKE_CUDA_TRACE") != NULL;
  REQUIRE(NEEDS_INIT);
  return flags ? INVALID_VALUE : 0;
}

int cuDriverGetVersion(int *version) {
  *version = setting("FAKE_CUDA_VERSION", 13000);
  return 0;
}

int cuGetErrorName(int result, const char **name) {
  *name = result == TILE_CU_ERROR_OUT_OF_MEMORY ? "CUDA_ERROR_OUT_OF_MEMORY"
          : result == NO_DEVICE                 ? "CUDA_ERROR_NO_DEVICE"
                                                : "CUDA_ERROR_FAKE";
  return 0;
}

int cuGetErrorString(int result, const char **text) {
  *text = result ? "the fake driver refuses" : "no error";
  return 0;
}

int cuDeviceGetCount(int *count) {
  REQUIRE(NEEDS_INIT);
  *count = setting("FAKE_CUDA_DEVICES", MAX_DEVICES) == 1 ? 1 : MAX_DEVICES;
  return 0;
}

int cuDeviceGet(int *device, int ordinal) {
  REQUIRE(NEEDS_INIT);
  *device = ordinal;
  return ordinal >= 0 && ordinal < MAX_DEVICES ? 0 : INVALID_VALUE;
}

int cuDeviceGetName(char *name, int size, int device) {
  REQUIRE(NEEDS_INIT);
  (void)snprintf(name, (size_t)size, "Fake GPU %d", device);
  return 0;
}

int cuDeviceGetAttribute(int *value, int attribute, int device) {
  REQUIRE(NEEDS_INIT);
  switch (attribute) {
  case TILE_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = setting("FAKE_CUDA_SM", 90) / 10; break;
  case TILE_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = setting("FAKE_CUDA_SM", 90) % 10; break;
  case TILE_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: *value = FAKE_SM_COUNT; break;
  case TILE_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
    *value = setting("FAKE_CUDA_SHARED_BYTES", FAKE_SHARED_BYTES);
    break;
  case TILE_CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE: *value = 1 << 16; break;
  default: return INVALID_VALUE;
  }
  return device < MAX_DEVICES ? 0 : INVALID_VALUE;
}

int cuDevicePrimaryCtxRetain(void **context, int device) {
  REQUIRE(NEEDS_INIT);
  *context = &contexts[device];
  return 0;
}

int cuCtxGetCurrent(void **context) {
  REQUIRE(NEEDS_INIT);
  *context = stack[depth];
  return 0;
}

int cuCtxGetDevice(int *device) {
  REQUIRE(NEEDS_CONTEXT);
  *device = stack[depth]->device;
  return 0;
}

int cuCtxPushCurrent_v2(void *context) {
  REQUIRE(NEEDS_INIT);
  if (!context || depth == MAX_DEPTH)
    return INVALID_CONTEXT;
  stack[++depth] = context;
  return 0;
}

int cuCtxPopCurrent_v2(void **context) {
  REQUIRE(NEEDS_CONTEXT);
  *context = stack[depth--];
  return 0;
}

// ---- Streams and events

int cuThreadExchangeStreamCaptureMode(int *mode) {
  int before = capture_mode;
  capture_mode = *mode;
  *mode = before;
  return 0;
}

int cuStreamIsCapturing(void *stream, int *status) {
  (void)stream;
  REQUIRE(NEEDS_CONTEXT);
  *status = capturing;
  return 0;
}

int cuStreamSynchronize(void *stream) {
  REQUIRE(NEEDS_CONTEXT);
  if (tracing && stream)
    (void)fprintf(stderr, "fake wait for stream %p\n", stream);
  return capturing ? CAPTURE_UNSUPPORTED : 0;
}

int cuEventCreate(void **event, unsigned flags) {
  REQUIRE(NEEDS_CONTEXT);
  *event = flags & ~TILE_CU_EVENT_DISABLE_TIMING ? NULL : calloc(1, sizeof(double));
  return *event ? 0 : INVALID_VALUE;
}

int cuEventDestroy_v2(void *event) {
  free(event);
  return 0;
}

int cuEventRecord(void *event, void *stream) {
  (void)stream;
  REQUIRE(NEEDS_CONTEXT);
  *(double *)event = clock_milliseconds;
  return 0;
}

int cuEventQuery(void *event) {
  if (capturing && capture_mode != TILE_CU_STREAM_CAPTURE_MODE_RELAXED)
    return CAPTURE_UNSUPPORTED;
  return !event ? INVALID_HANDLE : busy ? TILE_CU_ERROR_NOT_READY : 0;
}

int cuStreamWaitEvent(void *stream, void *event, unsigned flags) {
  REQUIRE(NEEDS_CONTEXT);
  last_waiter = stream;
  return event && !flags ? 0 : INVALID_VALUE;
}

int cuEventElapsedTime(float *milliseconds, void *start, void *end) {
  REQUIRE(NEEDS_NO_CAPTURE);
  *milliseconds = (float)(*(double *)end - *(double *)start);
  return 0;
}

// ---- Memory

void fake_cuda_map(uint64_t address, uint64_t bytes, FakeMemory kind, int device) {
  pthread_mutex_lock(&lock);
  if (range_count == MAX_RANGES)
    abort();
  ranges[range_count++] = (Range){address, bytes, kind, device};
  pthread_mutex_unlock(&lock);
}

void fake_cuda_unmap(uint64_t address) {
  pthread_mutex_lock(&lock);
  for (int i = range_count - 1; i >= 0; i--)
    if (ranges[i].address == address)
      ranges[i] = ranges[--range_count];
  pthread_mutex_unlock(&lock);
}

static Range find_range(uint64_t address, bool reserved) {
  Range found = {0};
  pthread_mutex_lock(&lock);
  for (int i = 0; i < range_count; i++)
    if (address - ranges[i].address < ranges[i].bytes && ranges[i].kind != FAKE_GRAPH_MEMORY &&
        (ranges[i].kind == FAKE_RESERVATION) == reserved)
      found = ranges[i];
  pthread_mutex_unlock(&lock);
  return found;
}

static Range range_at(uint64_t address) { return find_range(address, false); }

static bool overruns(uint64_t address, size_t bytes) {
  Range range = range_at(address);
  return range.bytes && address + bytes > range.address + range.bytes;
}

int cuMemAlloc_v2(uint64_t *address, size_t bytes) {
  REQUIRE(NEEDS_NO_CAPTURE);
  void *memory = NULL;
  if (bytes == 0)
    return INVALID_VALUE;
  if (bytes >> 36 || posix_memalign(&memory, 256, bytes) != 0)
    return TILE_CU_ERROR_OUT_OF_MEMORY;
  *address = (uintptr_t)memory;
  fake_cuda_map(*address, bytes, FAKE_DEVICE_MEMORY, stack[depth]->device);
  counters[FAKE_ALLOCATIONS]++;
  return 0;
}

int cuMemFree_v2(uint64_t address) {
  REQUIRE(NEEDS_NO_CAPTURE);
  if (range_at(address).address != address)
    return INVALID_VALUE;
  fake_cuda_unmap(address);
  free((void *)(uintptr_t)address);
  counters[FAKE_ALLOCATIONS]--;
  return 0;
}

int cuMemcpyAsync(uint64_t to, uint64_t from, size_t bytes, void *stream) {
  (void)stream;
  REQUIRE(NEEDS_CONTEXT);
  if (overruns(to, bytes) || overruns(from, bytes))
    return INVALID_VALUE;
  memmove((void *)(uintptr_t)to, (const void *)(uintptr_t)from, bytes);
  return 0;
}

int cuMemsetD8Async(uint64_t address, unsigned char byte, size_t bytes, void *stream) {
  (void)stream;
  REQUIRE(NEEDS_CONTEXT);
  if (!range_at(address).bytes || overruns(address, bytes))
    return INVALID_VALUE;
  memset((void *)(uintptr_t)address, byte, bytes);
  return 0;
}

int cuPointerGetAttributes(unsigned count, int *attributes, void **values, uint64_t address) {
  REQUIRE(NEEDS_INIT);
  Range mapping = range_at(address), reservation = find_range(address, true);
  Range range = reservation.bytes ? reservation : mapping;
  int type = range.kind == FAKE_PINNED_MEMORY ? TILE_CU_MEMORYTYPE_HOST : TILE_CU_MEMORYTYPE_DEVICE;
  for (unsigned i = 0; i < count; i++) {
    switch (attributes[i]) {
    case TILE_CU_POINTER_ATTRIBUTE_MEMORY_TYPE: *(int *)values[i] = range.bytes ? type : 0; break;
    case TILE_CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: *(int *)values[i] = range.bytes ? range.device : -2; break;
    case TILE_CU_POINTER_ATTRIBUTE_IS_MANAGED: *(int *)values[i] = range.kind == FAKE_MANAGED_MEMORY; break;
    case TILE_CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: *(uint64_t *)values[i] = range.address; break;
    case TILE_CU_POINTER_ATTRIBUTE_RANGE_SIZE: *(uint64_t *)values[i] = range.bytes; break;
    case TILE_CU_POINTER_ATTRIBUTE_MAPPED: *(int *)values[i] = mapping.bytes != 0; break;
    case TILE_CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR: *(uint64_t *)values[i] = mapping.address; break;
    case TILE_CU_POINTER_ATTRIBUTE_MAPPING_SIZE: *(uint64_t *)values[i] = mapping.bytes; break;
    default: return INVALID_VALUE;
    }
  }
  return 0;
}

// ---- The graph of a capture, with a node for each range

int cuStreamGetCaptureInfo_v2(void *stream, int *status, uint64_t *id, void **graph, void ***ends, size_t *end_count) {
  *graph = capturing ? ranges : NULL;
  return id || ends || end_count ? INVALID_VALUE : cuStreamIsCapturing(stream, status);
}

int cuGraphGetNodes(void *graph, void **nodes, size_t *count) {
  if (graph != ranges || (nodes && *count != (size_t)range_count))
    return INVALID_VALUE;
  *count = (size_t)range_count;
  for (int i = 0; nodes && i < range_count; i++)
    nodes[i] = &ranges[i];
  return 0;
}

int cuGraphNodeGetType(void *node, int *type) {
  *type = ((const Range *)node)->kind == FAKE_GRAPH_MEMORY ? TILE_CU_GRAPH_NODE_TYPE_MEM_ALLOC : 0;
  return 0;
}

int cuGraphMemAllocNodeGetParams(void *node, TileCudaAllocationNode *allocation) {
  const Range *range = node;
  *allocation = (TileCudaAllocationNode){.location_type = TILE_CU_MEM_LOCATION_TYPE_DEVICE,
                                         .ordinal = range->device,
                                         .bytes = range->bytes,
                                         .address = range->address};
  return range->kind == FAKE_GRAPH_MEMORY ? 0 : INVALID_VALUE;
}

// ---- Code and launches

int cuLibraryLoadData(void **library, const void *code, int *jit_options, void **jit_values, unsigned jit_count,
                      int *options, void **values, unsigned count) {
  REQUIRE(NEEDS_NO_CAPTURE);
  if (jit_options || jit_values || jit_count || options || values || count)
    return INVALID_VALUE;
  if ((uintptr_t)code % 8 != 0 || memcmp(code, "\177ELF", 4) != 0)
    return INVALID_IMAGE;
  *library = calloc(1, sizeof(Library));
  counters[FAKE_LOADS]++;
  counters[FAKE_LIBRARIES]++;
  return 0;
}

int cuLibraryUnload(void *library) {
  REQUIRE(NEEDS_INIT);
  for (Kernel *kernel = ((Library *)library)->kernels, *next = NULL; kernel; kernel = next) {
    next = kernel->next;
    free(kernel);
  }
  free(library);
  counters[FAKE_LIBRARIES]--;
  return 0;
}

int cuLibraryGetKernel(void **kernel, void *library, const char *name) {
  REQUIRE(NEEDS_INIT);
  size_t size = strlen(name) + 1;
  Kernel *made = size > 1 ? calloc(1, sizeof *made + size) : NULL;
  if (!made)
    return NOT_FOUND;
  memcpy(made->name, name, size);
  made->anywhere.kernel = made;
  for (int i = 0; i < 2 * MAX_DEVICES; i++) {
    made->in_context[i] = (Function){made, &contexts[i]};
    made->shared_limit[i % MAX_DEVICES] = 48 << 10;
  }
  made->next = ((Library *)library)->kernels;
  ((Library *)library)->kernels = made;
  *kernel = made;
  return 0;
}

int cuKernelSetAttribute(int attribute, int value, void *kernel, int device) {
  REQUIRE(NEEDS_INIT);
  if (attribute == TILE_CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED) {
    ((Kernel *)kernel)->has_large_clusters[device] = value;
    return 0;
  }
  if (attribute != TILE_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES || value > FAKE_SHARED_BYTES)
    return INVALID_VALUE;
  ((Kernel *)kernel)->shared_limit[device] = value;
  return 0;
}

int cuKernelGetFunction(void **function, void *kernel) {
  REQUIRE(NEEDS_NO_CAPTURE);
  *function = &((Kernel *)kernel)->in_context[stack[depth] - contexts];
  return 0;
}

int cuOccupancyMaxActiveClusters(int *clusters, void *function, const TileCudaLaunchConfig *config) {
  REQUIRE(NEEDS_CONTEXT);
  *clusters = FAKE_MAX_CLUSTERS;
  return function && config->attribute_count == 1 && config->grid[0] % config->attributes->x == 0 ? 0 : INVALID_VALUE;
}

int cuTensorMapEncodeTiled(TileCudaTensorMap *map, int type, uint32_t rank, void *base, const uint64_t *extents,
                           const uint64_t *strides, const uint32_t *box, const uint32_t *steps, int interleave,
                           int swizzle, int promotion, int fill) {
  REQUIRE(NEEDS_CONTEXT);
  if ((uintptr_t)map % 64 || (uintptr_t)base % 16 || rank < 1 || rank > 5 || interleave || promotion > 3 || fill)
    return INVALID_VALUE;
  FakeTensorMap fake = {.base = (uintptr_t)base, .rank = (int)rank, .type = type, .swizzle = swizzle};
  for (uint32_t i = 0; i < rank; i++) {
    if (extents[i] - 1 > UINT32_MAX || box[i] - 1 > 255 || steps[i] - 1 > 7 ||
        (i > 0 && (strides[i - 1] % 16 || strides[i - 1] >> 40)))
      return INVALID_VALUE;
    fake.extents[i] = extents[i];
    fake.box[i] = box[i];
    if (i > 0)
      fake.strides[i - 1] = strides[i - 1];
  }
  _Static_assert(sizeof fake <= sizeof *map, "it fits");
  memcpy(map, &fake, sizeof fake);
  return 0;
}

static int run(const TileCudaLaunchConfig *config, const Function *function, void **parameters, void **extra) {
  const uint32_t *grid = config->grid;
  uint32_t cluster = 1, starts_early = 0;
  for (uint32_t i = 0; i < config->attribute_count; i++) {
    if (config->attributes[i].id == TILE_CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
      cluster = config->attributes[i].x;
    else if (config->attributes[i].id == TILE_CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
      starts_early = config->attributes[i].x;
    else
      return INVALID_VALUE;
  }
  int device = stack[depth]->device;
  if (function->context && function->context != stack[depth])
    return INVALID_HANDLE;
  if (extra || grid[0] - 1 >= INT32_MAX || grid[1] - 1 >= 65535 || grid[2] - 1 >= 65535 || grid[0] % cluster ||
      config->block[0] * config->block[1] * config->block[2] - 1 >= 1024 ||
      config->shared_bytes > (uint32_t)function->kernel->shared_limit[device] ||
      cluster > (function->kernel->has_large_clusters[device] ? 16 : 8))
    return INVALID_VALUE;
  FakeLaunch launch = {function->kernel->name,
                       device,
                       {grid[0], grid[1], grid[2]},
                       config->block[0],
                       config->shared_bytes,
                       cluster,
                       config->stream,
                       parameters,
                       1,
                       starts_early};
  if (tracing)
    (void)fprintf(stderr, "fake launch of %s: grid (%u, %u, %u), %u threads, %u shared bytes\n", launch.entry, grid[0],
                  grid[1], grid[2], launch.threads, launch.shared_bytes);
  if (tracing && (launch.device || launch.stream))
    (void)fprintf(stderr, "  on GPU %d, stream %p\n", launch.device, launch.stream);
  void (*hook)(FakeLaunch *) = launch_hook;
  if (hook)
    hook(&launch);
  clock_milliseconds += launch.milliseconds;
  counters[FAKE_LAUNCHES]++;
  return 0;
}

int cuLaunchKernel(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                   unsigned block_y, unsigned block_z, unsigned shared_bytes, void *stream, void **parameters,
                   void **extra) {
  REQUIRE(NEEDS_CONTEXT);
  TileCudaLaunchConfig config = {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, stream, NULL, 0};
  return run(&config, function, parameters, extra);
}

int cuLaunchKernelEx(const TileCudaLaunchConfig *config, void *function, void **parameters, void **extra) {
  REQUIRE(NEEDS_CONTEXT);
  return run(config, function, parameters, extra);
}
