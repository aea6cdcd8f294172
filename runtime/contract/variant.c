// The second half of bind.h: from a checked call to a variant, its grid and its parameters.
#include "runtime/contract/facts.h"

enum { MAX_GRID_X = INT32_MAX, MAX_GRID_YZ = 65535 };

static int64_t ceil_divide(int64_t a, int64_t b) { return a ? (a - 1) / b + 1 : 0; }

// The number of blocks that cover the grid, or INT64_MAX if that overflows.
static inline int64_t count_blocks(const TileCall *call, const TileVariant *variant) {
  int64_t blocks = call->instances ? variant->cluster : 0;
  for (int axis = 0; axis < call->contract->grid_rank; axis++) {
    const TileGridAxis *grid = &call->contract->grid[axis];
    int64_t by = variant->by[axis];
    int64_t items = by == grid->by ? call->grid[axis] : ceil_divide(tile_call_extent(call, grid->extent), by);
    if (__builtin_mul_overflow(blocks, items, &blocks))
      return INT64_MAX;
  }
  return blocks;
}

bool tile_bind_map(const TileCall *call, const TileTensorMap *map, TileBoundMap *bound) {
  const TileBound *tensor = &call->arguments[map->argument];
  TileElement element = call->contract->arguments[map->argument].element;
  uint64_t bytes = (uint64_t)tile_element_bytes(element);
  *bound = (TileBoundMap){.base = tensor->bits, .element = element, .rank = map->rank};
  bound->swizzle_bytes = map->swizzle_bytes;
  if (tensor->count == 0 || tensor->bits % 16 != 0)
    return false;
  for (int i = 0; i < map->rank; i++) {
    int axis = map->axes[i];
    if (!(i == 0 ? tile_axis_is_unit(tensor, axis) : tile_axis_is_aligned(tensor, axis, (int)bytes)) ||
        tensor->shape[axis] > INT32_MAX)
      return false;
    bound->extents[i] = (uint64_t)tensor->shape[axis];
    bound->box[i] = (uint32_t)map->box[i];
    bound->steps[i] = 1 + (uint32_t)map->gaps[i];
    if (i == 0)
      bound->byte_strides[i] = bytes;
    else if (tile_axis_is_free(tensor, axis)) // Any stride will do, and the driver's manual wants them to nest.
      bound->byte_strides[i] = (tensor->end - tensor->begin + 15) / 16 * 16;
    else
      bound->byte_strides[i] = (uint64_t)tensor->strides[axis] * bytes;
    if (bound->byte_strides[i] >> 40)
      return false;
  }
  return true;
}

bool tile_variant_accepts(const TileCall *call, const TileVariant *variant) {
  if (!tile_facts_hold(call, &variant->facts) ||
      (variant->facts.small && count_blocks(call, variant) >= TILE_SMALL_LIMIT))
    return false;
  for (int i = 0; i < variant->tensor_map_count; i++) {
    TileBoundMap map;
    if (!tile_bind_map(call, &variant->tensor_maps[i], &map))
      return false;
  }
  return true;
}

static void explain_no_variant(const TileContract *contract, int sm, TileError *error) {
  tile_fail(error, "the device is sm_%d, but the kernel was compiled for%s", sm,
            contract->variant_count ? "" : " no GPU");
  for (int i = 0; i < contract->variant_count; i++) {
    TileArch arch = contract->variants[i].arch;
    if (sm == 0 || tile_arch_runs_on(arch, sm)) {
      tile_fail(error, "no compiled variant accepts these strides, alignments and sizes");
      return;
    }
    if (i == 0 || arch.sm != contract->variants[i - 1].arch.sm)
      tile_fail_more(error, "%s %s", i ? "," : "", tile_arch_name(arch).text);
  }
}

// An sm_86 runs sm_80 code, but has less shared memory.
static bool is_preferred(const TileVariant *variant, const TileVariant *other, int shared_bytes) {
  bool fits = variant->shared_bytes <= shared_bytes, other_fits = other->shared_bytes <= shared_bytes;
  return fits == other_fits ? variant->arch.sm > other->arch.sm : fits;
}

const TileVariant *tile_choose_variant(const TileCall *call, int sm, int shared_bytes, TileError *error) {
  const TileVariant *best = NULL;
  for (int i = 0; i < call->contract->variant_count; i++) {
    const TileVariant *variant = &call->contract->variants[i];
    if ((!best || is_preferred(variant, best, shared_bytes)) && (sm == 0 || tile_arch_runs_on(variant->arch, sm)) &&
        tile_variant_accepts(call, variant))
      best = variant;
  }
  if (!best)
    explain_no_variant(call->contract, sm, error);
  return best;
}

bool tile_plan_grid(const TileCall *call, const TileVariant *variant, int64_t resident_blocks, uint32_t grid[3],
                    TileError *error) {
  int64_t blocks = count_blocks(call, variant), cluster = variant->cluster;
  if (blocks == INT64_MAX)
    return tile_fail(error, "the grid has 2^63 blocks or more");
  if (variant->resident && blocks > resident_blocks)
    blocks = resident_blocks < cluster ? cluster : resident_blocks / cluster * cluster;
  grid[0] = (uint32_t)blocks;
  grid[1] = grid[2] = 1;
  if (blocks <= MAX_GRID_X)
    return true;
  // Equal rows of whole clusters keep the overhang small.
  int64_t rows = ceil_divide(blocks / cluster, MAX_GRID_X / cluster);
  int64_t z = ceil_divide(rows, MAX_GRID_YZ), y = ceil_divide(rows, z);
  if (z > MAX_GRID_YZ)
    return tile_fail(error, "the grid has %lld blocks, more than the GPU can launch", (long long)blocks);
  grid[0] = (uint32_t)(ceil_divide(blocks / cluster, y * z) * cluster);
  grid[1] = (uint32_t)y;
  grid[2] = (uint32_t)z;
  return true;
}

int64_t tile_stride_to_pass(const TileCall *call, const TileVariant *variant, int index, int axis) {
  const TileBound *tensor = &call->arguments[index];
  TileTensorFacts facts = variant->facts.arguments[index];
  if (!tile_axis_is_free(tensor, axis))
    return tensor->strides[axis];
  if (axis == facts.unit_axis)
    return 1;
  return facts.flags & TILE_FACT_STRIDES16 ? 16 / tile_element_bytes(call->contract->arguments[index].element) : 0;
}
