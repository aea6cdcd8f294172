// Hands a variant to the driver, once for each device.
#include "runtime/launch/module.h"

#include <stdlib.h>
#include <string.h>

TileCudaLaunchConfig tile_launch_config(const TileVariant *variant, TileCudaLaunchAttribute attributes[2]) {
  uint32_t size = (uint32_t)variant->cluster, count = 0;
  if (size > 1)
    attributes[count++] =
        (TileCudaLaunchAttribute){.id = TILE_CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, .x = size, .y = 1, .z = 1};
  if (variant->starts_early)
    attributes[count++] =
        (TileCudaLaunchAttribute){.id = TILE_CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, .x = 1};
  return (TileCudaLaunchConfig){.grid = {size, 1, 1},
                                .block = {(uint32_t)variant->threads, 1, 1},
                                .shared_bytes = (uint32_t)variant->shared_bytes,
                                .attributes = attributes,
                                .attribute_count = count};
}

static TileStatus find_function(TileModule *module, TileEntry *entry, TileError *error) {
  const TileVariant *variant = entry->variant;
  const TileDevice *device = entry->device;
  void *library = module->libraries[variant->image];
  TileStatus status = TILE_OK;
  if (!library) {
    const void *cubin = module->file->images[variant->image].cubin.data;
    if ((status = TILE_CUDA(device, error, cuLibraryLoadData, &library, cubin, NULL, NULL, 0, NULL, NULL, 0)))
      return status;
    module->libraries[variant->image] = library;
    module->cuda = device->cuda;
  }
  if ((status = TILE_CUDA(device, error, cuLibraryGetKernel, &entry->kernel, library, variant->entry)))
    return status;
  // Static shared memory counts toward the 48 KiB that need no opt-in, so ask whatever the amount.
  if (variant->shared_bytes &&
      (status = TILE_CUDA(device, error, cuKernelSetAttribute, TILE_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                          variant->shared_bytes, entry->kernel, device->handle)))
    return status;
  if (variant->cluster > TILE_PORTABLE_CLUSTER &&
      (status = TILE_CUDA(device, error, cuKernelSetAttribute, TILE_CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED,
                          1, entry->kernel, device->handle)))
    return status;
  return TILE_CUDA(device, error, cuKernelGetFunction, &entry->function, entry->kernel);
}

// A driver loads the cubins of its own major version of CUDA and of earlier ones. ptxas signs a cubin with its version.
static void advise_on_driver(const TileDevice *device, TileBytes cubin, TileError *error) {
  static const char signature[] = "Cuda compilation tools, release ";
  const char *end = (const char *)cubin.data + cubin.size;
  const char *digit = memmem(cubin.data, cubin.size, signature, strlen(signature));
  int needed = 0, version = 0;
  if (!digit || device->cuda->cuDriverGetVersion(&version))
    return;
  for (digit += strlen(signature); digit < end && *digit >= '0' && *digit <= '9' && needed < 100; digit++)
    needed = 10 * needed + (*digit - '0');
  if (needed > version / 1000)
    tile_fail_more(
        error,
        ". The code is from the ptxas of CUDA %d, but the driver is for CUDA %d.%d: install an NVIDIA driver "
        "for CUDA %d%s, or compile with CUDA_HOME set to a CUDA %d toolkit (12.8 or later)",
        needed, version / 1000, version % 1000 / 10, needed, needed == 13 ? " (580 or later)" : "", version / 1000);
}

// A cluster must lie within one group of SMs, so fewer blocks may fit than the SMs have room for.
static TileStatus count_resident_blocks(TileEntry *entry, TileError *error) {
  const TileVariant *variant = entry->variant;
  entry->resident_blocks = (int64_t)variant->resident * entry->device->sm_count;
  if (!variant->resident || variant->cluster == 1)
    return TILE_OK;
  TileCudaLaunchAttribute attributes[2];
  TileCudaLaunchConfig config = tile_launch_config(variant, attributes);
  config.attribute_count = 1;
  int clusters = 0;
  TileStatus status =
      TILE_CUDA(entry->device, error, cuOccupancyMaxActiveClusters, &clusters, entry->function, &config);
  if (status == TILE_OK && (int64_t)clusters * variant->cluster < entry->resident_blocks)
    entry->resident_blocks = (int64_t)clusters * variant->cluster;
  return status;
}

static TileStatus load(TileModule *module, TileEntry *entry, TileError *error) {
  const TileDevice *device = entry->device;
  if (entry->variant->shared_bytes > device->shared_bytes) {
    tile_fail(error, "the kernel needs %d bytes of shared memory, but GPU %d allows %d", entry->variant->shared_bytes,
              device->ordinal, device->shared_bytes);
    return TILE_ERROR_NOT_FOUND;
  }
  TileStatus status = TILE_CUDA(device, error, cuCtxPushCurrent, device->context);
  if (status)
    return status;
  // Loading queues nothing that a graph would have to replay, so it may go on during a capture.
  int mode = TILE_CU_STREAM_CAPTURE_MODE_RELAXED;
  device->cuda->cuThreadExchangeStreamCaptureMode(&mode);
  if ((status = find_function(module, entry, error)) == TILE_OK)
    status = count_resident_blocks(entry, error);
  else
    advise_on_driver(device, module->file->images[entry->variant->image].cubin, error);
  device->cuda->cuThreadExchangeStreamCaptureMode(&mode);
  void *popped = NULL;
  device->cuda->cuCtxPopCurrent(&popped);
  return status;
}

static const TileEntry *find_entry(const TileKernel *kernel, const TileVariant *variant, const TileDevice *device) {
  const TileEntry *entry = kernel->entries;
  while (entry && (entry->variant != variant || entry->device != device))
    entry = entry->next;
  return entry;
}

__attribute__((cold, noinline)) static TileStatus add_entry(TileKernel *kernel, TileEntry wanted, TileError *error) {
  TileStatus status = load(kernel->module, &wanted, error);
  if (status)
    return status;
  TileEntry *entry = malloc(sizeof *entry);
  if (!entry) {
    tile_fail(error, "out of memory");
    return TILE_ERROR_MEMORY;
  }
  *entry = wanted;
  entry->next = kernel->entries;
  kernel->entries = entry;
  return TILE_OK;
}

TileStatus tile_kernel_entry(const TileKernel *kernel, const TileVariant *variant, const TileDevice *device,
                             const TileEntry **entry, TileError *error) {
  if ((*entry = find_entry(kernel, variant, device)))
    return TILE_OK;
  TileStatus status = TILE_OK;
  tile_driver_lock();
  if (!find_entry(kernel, variant, device))
    status = add_entry((TileKernel *)kernel, (TileEntry){.variant = variant, .device = device}, error);
  tile_driver_unlock();
  *entry = find_entry(kernel, variant, device);
  return status;
}
