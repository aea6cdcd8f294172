// A gather whose tables count by a small step, as a strided convolution's do, is a box that TMA can copy.
#include "passes/analysis/range.h"
#include "passes/normalize/affine.h"
#include "passes/schedule/scheduler.h"

// Taking a table apart may make tiles, which have no layout.
static void erase_new_tiles(Variant *V) {
  TileOps ops = tile_ops_within(V->arena, V->kernel_op);
  for (int i = ops.count - 1; i >= 0; i--) {
    MlirOperation op = ops.items[i];
    if (result_count(op) == 1 && is_tile(result_of(op)) && !layout_of(V, result_of(op)) && is_unused(result_of(op)))
      mlirOperationDestroy(op);
  }
  ranges_forget(V);
}

// Makes the access move along the tile's axis in place of a table. An index that wraps turns negative, and is as far
// outside a tensor that TMA takes as the exact sum.
static bool replace_table(Variant *V, MlirOperation read, TileStagedAccess *access, int axis, int *step) {
  MlirValue table = access->indices[axis];
  Shape shape = shape_of(table), tile = shape_of_type(access->type);
  int own = 0;
  while (own < shape.rank - 1 && shape.extents[own] == 1)
    own++;
  if (access->axes[axis] >= 0 || tile_access_follower(access, own) >= 0 || shape_count(&shape) != tile.extents[own] ||
      shape.extents[own] != tile.extents[own] || tile_element_bits(element_of(table)) < 32)
    return false;
  Affine affine = affine_of(V, &(TileMap){0}, table);
  bool has_scalar_base = !affine.base.ptr || !is_tile(affine.base);
  erase_new_tiles(V);
  if (!has_scalar_base || affine.steps[own] < 2 || affine.steps[own] > TILE_MAX_MAP_STEP ||
      affine.steps[own] * tile.extents[own] > MOST_BOX)
    return false;
  TileMaker at = tile_before(read);
  access->indices[axis] = affine.base.ptr ? tile_make_cast(&at, affine.base, TILE_INDEX)
                                          : tile_make_integer(&at, tile_element_type(V->context, TILE_INDEX), 0);
  access->axes[axis] = own;
  *step = (int)affine.steps[own];
  return true;
}

bool find_strides(Variant *V, Stream *stream) {
  TileStagedAccess access = tile_access_of(stream->read);
  int steps[TILE_MAX_RANK], unit_axis = (int)V->facts.arguments[handle_argument(access.handle)].unit_axis;
  if (!tile_access_is_indexed(&access) || !mlirValueIsABlockArgument(access.handle) || access.length.ptr ||
      access.pad != TILE_PAD_ZERO)
    return false;
  for (int axis = 0; axis < access.rank; axis++) {
    steps[axis] = 1;
    if (is_tile(access.indices[axis]) &&
        (axis == unit_axis || !replace_table(V, stream->read, &access, axis, &steps[axis])))
      return false;
  }
  if (tma_obstacle(V, &access) || access_alignment(V, &access).axis != stream->options.alignment.axis)
    return false;
  stream->strided = tile_arena_copy(V->arena, &access, 1, sizeof access);
  stream->steps = tile_arena_copy(V->arena, steps, (size_t)access.rank, sizeof *steps);
  return true;
}
