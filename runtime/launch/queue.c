#include "runtime/launch/queue.h"

#include "runtime/launch/memory_check.h"

#include <string.h>

static int map_type(const TileContractArgument *argument) {
  static const int by_bytes[] = {[1] = TILE_CU_TENSOR_MAP_DATA_TYPE_UINT8,
                                 [2] = TILE_CU_TENSOR_MAP_DATA_TYPE_UINT16,
                                 [4] = TILE_CU_TENSOR_MAP_DATA_TYPE_UINT32,
                                 [8] = TILE_CU_TENSOR_MAP_DATA_TYPE_UINT64};
  switch (argument->role == TILE_ROLE_ACC ? argument->element : TILE_I8) {
  case TILE_F16: return TILE_CU_TENSOR_MAP_DATA_TYPE_FLOAT16;
  case TILE_BF16: return TILE_CU_TENSOR_MAP_DATA_TYPE_BFLOAT16;
  case TILE_F32: return TILE_CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
  default: return by_bytes[tile_element_bytes(argument->element)];
  }
}

static TileStatus encode_map(const TileCall *call, const TileTensorMap *map, const TileDevice *device,
                             TileCudaTensorMap *encoded, TileError *error) {
  static const uint8_t swizzles[] = {[0] = TILE_CU_TENSOR_MAP_SWIZZLE_NONE,
                                     [32] = TILE_CU_TENSOR_MAP_SWIZZLE_32B,
                                     [64] = TILE_CU_TENSOR_MAP_SWIZZLE_64B,
                                     [128] = TILE_CU_TENSOR_MAP_SWIZZLE_128B};
  TileBoundMap bound;
  tile_bind_map(call, map, &bound);
  for (int i = 0; i < bound.rank; i++) // The driver's box includes the gaps.
    bound.box[i] *= bound.steps[i];
  return TILE_CUDA(device, error, cuTensorMapEncodeTiled, encoded, map_type(&call->contract->arguments[map->argument]),
                   (uint32_t)bound.rank, (void *)(uintptr_t)bound.base, bound.extents, bound.byte_strides + 1,
                   bound.box, bound.steps, TILE_CU_TENSOR_MAP_INTERLEAVE_NONE, swizzles[bound.swizzle_bytes],
                   TILE_CU_TENSOR_MAP_L2_PROMOTION_L2_128B, TILE_CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}

static TileStatus queue(const TileCall *call, const TileEntry *entry, void *function, void *stream, TileError *error) {
  const TileVariant *variant = entry->variant;
  const TileDevice *device = entry->device;
  uint32_t grid[3];
  if (!tile_plan_grid(call, variant, entry->resident_blocks, grid, error))
    return TILE_ERROR_ARGUMENT;

  TileCudaTensorMap maps[TILE_MAX_TENSOR_MAPS];
  for (int i = 0; i < variant->tensor_map_count; i++) {
    TileStatus status = encode_map(call, &variant->tensor_maps[i], device, &maps[i], error);
    if (status)
      return status;
  }
  // The driver reads as many bytes of each value as the kernel takes, and the low ones come first.
  uint64_t values[TILE_MAX_PARAMETERS];
  void *pointers[TILE_MAX_PARAMETERS];
  for (int i = 0; i < variant->parameter_count; i++) {
    const TileParameter *parameter = &variant->parameters[i];
    if (parameter->kind == TILE_PARAMETER_TENSOR_MAP) {
      pointers[i] = &maps[parameter->index];
    } else {
      values[i] = tile_parameter_bits(call, variant, parameter);
      pointers[i] = &values[i];
    }
  }
  if (variant->cluster == 1 && !variant->starts_early)
    return TILE_CUDA(device, error, cuLaunchKernel, function, grid[0], grid[1], grid[2], (uint32_t)variant->threads, 1,
                     1, (uint32_t)variant->shared_bytes, stream, pointers, NULL);
  TileCudaLaunchAttribute attributes[2];
  TileCudaLaunchConfig config = tile_launch_config(variant, attributes);
  memcpy(config.grid, grid, sizeof grid);
  config.stream = stream;
  return TILE_CUDA(device, error, cuLaunchKernelEx, &config, function, pointers, NULL);
}

static TileStatus launch_in_scope(const TileKernel *kernel, const TileCall *call, const TileDeviceScope *scope,
                                  void *stream, TileError *error) {
  TileStatus status = tile_check_memory(call, scope->device, stream, error);
  if (status)
    return status;
  const TileVariant *variant = tile_choose_variant(call, scope->device->sm, scope->device->shared_bytes, error);
  if (!variant)
    return TILE_ERROR_NOT_FOUND;
  const TileEntry *entry = NULL;
  if ((status = tile_kernel_entry(kernel, variant, scope->device, &entry, error)))
    return status;
  return queue(call, entry, scope->primary ? entry->function : entry->kernel, stream, error);
}

TileStatus tile_queue_call(const TileKernel *kernel, const TileCall *call, TileDevice *device, void *stream,
                           TileError *error) {
  TileDeviceScope scope;
  TileStatus status = tile_device_enter(device, &scope, error);
  if (status)
    return status;
  status = launch_in_scope(kernel, call, &scope, stream, error);
  tile_device_leave(&scope);
  return status;
}
