// Reads, writes and copies: their places, and their methods.
#include "passes/analysis/dependence.h"
#include "passes/analysis/stream.h"
#include "passes/analysis/updates.h"
#include "passes/check/check.h"

static bool check_index(MlirOperation op, const TileStagedAccess *access, int axis, const TileShape *tile) {
  int own = access->axes[axis];
  TileShape index;
  if (own < -1 || own >= tile->rank || (own >= 0 && tile_access_follower(access, own) != axis))
    return tile_op_error(op, "needs -1 or a different axis of its tile for each axis of the handle");
  if (!tile_view_shape(mlirValueGetType(access->indices[axis]), &index) ||
      (index.rank ? index.rank != tile->rank || tile_element_is_float(index.element) : index.element != TILE_INDEX))
    return tile_op_error(op, "needs an index, or a table of integers with its tile's rank, for axis %d", axis);
  for (int i = 0; i < index.rank; i++)
    if (index.extents[i] != 1 && index.extents[i] != tile->extents[i])
      return tile_op_error(op, "cannot broadcast the table of axis %d to its tile", axis);
  return access->scales[axis] == 1 || (!index.rank && own >= 0 && access->scales[axis] == tile->extents[own]) ||
         tile_op_error(op, "needs a scale of 1 or the tile's extent for axis %d", axis);
}

// A read or a copy may take the bits for another type.
static bool suits_element(const TileStagedAccess *access, TileElement own, TileElement stored) {
  if (access->kind == TILE_OP_STAGED_LIVE)
    return own == TILE_I1;
  return own == stored || (access->kind != TILE_OP_STAGED_WRITE && access->pad == TILE_PAD_ZERO &&
                           tile_element_bits(own) == tile_element_bits(stored));
}

static bool check_place(MlirOperation op) {
  TileOpKind kind = tile_op_kind(op);
  TileHandleView handle;
  int ignored, others = operand_count(op) - 1 - (kind == TILE_OP_STAGED_COPY ? 2 : kind == TILE_OP_STAGED_WRITE);
  others -= tile_get_int(op, TILE_KEY_COMBINE) == TILE_COMBINE_SWAP;
  if (!tile_view_handle(mlirValueGetType(operand_of(op, 0)), &handle) ||
      tile_get_ints(op, TILE_KEY_AXES, 0, &ignored) != handle.rank ||
      tile_get_ints(op, TILE_KEY_SCALES, 0, &ignored) != handle.rank ||
      (others != handle.rank && (kind == TILE_OP_STAGED_LIVE || others != handle.rank + 1)))
    return tile_op_error(op, "needs a handle, and an index, an axis and a scale for each of its axes");
  TileStagedAccess access = tile_access_of(op);
  TileShape tile;
  uint64_t bits;
  if (!tile_view_shape(access.type, &tile) || !suits_element(&access, tile.element, handle.element))
    return tile_op_error(op, "cannot move %s through that handle", TILE_TYPE_TEXT(access.type));
  if (access.mask.ptr && !mlirTypeEqual(mlirValueGetType(access.mask), tile_type_with_element(access.type, TILE_I1)))
    return tile_op_error(op, "needs a mask of i1 with its value's shape and layout");
  if (access.length.ptr && (!access.rank || access.axes[access.rank - 1] < 0 ||
                            !is_tile(access.indices[access.rank - 1]) || access.pad != TILE_PAD_ZERO))
    return tile_op_error(op, "has a length, and so needs a table and an axis for its handle's last, and no pad");
  if ((unsigned)access.pad > TILE_PAD_UHIGHEST || !tile_pad_bits(access.pad, tile.element, &bits) ||
      (unsigned)access.combine >= TILE_COMBINE_REGION || access.combine == TILE_COMBINE_MUL)
    return tile_op_error(op, "has a pad or a way to combine that it cannot have");
  if ((access.old.ptr && (!access.accumulates || !mlirTypeEqual(mlirValueGetType(access.old), access.type))) ||
      (access.expected.ptr && (!access.old.ptr || !mlirTypeEqual(mlirValueGetType(access.expected), access.type))))
    return tile_op_error(op, "needs its value's type for the expected and the old values, which only an update has");
  bool is_owned = handle.kind == TILE_HANDLE_PART || handle.kind == TILE_HANDLE_OUT;
  bool allowed = kind == TILE_OP_STAGED_WRITE ? (access.accumulates ? handle.kind == TILE_HANDLE_ACC : is_owned)
                 : kind == TILE_OP_STAGED_COPY
                     ? handle.kind == TILE_HANDLE_IN
                     : kind == TILE_OP_STAGED_LIVE || is_owned || (handle.kind == TILE_HANDLE_IN && !access.mask.ptr);
  if (!allowed)
    return tile_op_error(op, "cannot take a !tile.%s", tile_handle_kind_name(handle.kind));
  for (int axis = 0; axis < access.rank; axis++)
    if (!check_index(op, &access, axis, &tile))
      return false;
  return true;
}

// Each warp sends its own rows of a product's fragments, a panel at a time.
static bool check_tma_store(Variant *V, MlirOperation op, const TileStagedAccess *access, Shape box) {
  Shape shape = shape_of(access->value);
  int grid[2], columns = shape.extents[shape.rank - 1], panel = box.extents[shape.rank - 1];
  int warps = V->threads / WARP_LANES, bytes = element_bytes_of(access->type);
  Shape flat = {2, {shape_count(&shape) / columns, columns}};
  const Layout *own = layout_of(V, access->value);
  Layout layout;
  tile_get_ints(op, TILE_KEY_WARP_GRID, 2, grid);
  if (access->mask.ptr || (!access->accumulates && maker_kind(access->handle) != TILE_OP_PARTITION))
    return tile_op_error(op, "can store by TMA only to a piece from tile.partition, and with no mask");
  const char *obstacle = access->accumulates ? obstacle_to_adding(V, access) : NULL;
  if (obstacle)
    return tile_op_error(op, "cannot add by TMA, as %s", obstacle);
  if (grid[0] < 1 || warps % grid[0] || grid[1] != warps / grid[0] || flat.extents[0] % (WARP_ROWS * grid[0]) || !own ||
      !layout_reshape(own, flat, &layout) ||
      !layout_equal(&layout,
                    (Layout[]){layout_mma_c(flat, V->threads, (WarpGrid){.rows = grid[0], .columns = grid[1]})}))
    return tile_op_error(op, "can store by TMA only the fragments of its warps");
  if (shape_count(&box) != WARP_ROWS * panel || panel % 8 || columns % (panel * grid[1]) ||
      panel * bytes < MMA_DEPTH_BYTES || STORE_BUFFER_BYTES % (WARP_ROWS * panel * bytes))
    return tile_op_error(op, "needs a box of 16 rows of 32, 64 or 128 bytes, within a warp's columns");
  return !tile_has(op, TILE_KEY_DEFERRED) || bytes == 2 || tile_op_error(op, "can defer only 16-bit elements");
}

// The blocks of a cluster take the boxes in turn.
static bool check_multicast(MlirOperation op, const TileStagedAccess *access, int boxes) {
  int cluster = tile_get_int(enclosing(op, TILE_OP_STAGED_ROLES), TILE_KEY_CLUSTER);
  return (tile_copy_method(op) == TILE_COPY_TMA && cluster > 1 && boxes % cluster == 0 &&
          tile_has(tile_defining_op(access->ring), TILE_KEY_MULTICAST)) ||
         tile_op_error(op, "is multicast, and so needs a ring that is too, and as many boxes for each block");
}

static bool check_steps(Variant *V, MlirOperation op) {
  TileStagedAccess access = tile_access_of(op);
  int steps[TILE_MAX_RANK], unit_axis = (int)V->facts.arguments[handle_argument(access.handle)].unit_axis;
  bool valid = access.kind == TILE_OP_STAGED_COPY && tile_copy_method(op) == TILE_COPY_TMA &&
               mlirValueIsABlockArgument(access.handle) &&
               tile_get_ints(op, TILE_KEY_STEPS, TILE_MAX_RANK, steps) == access.rank;
  for (int axis = 0; valid && axis < access.rank; axis++)
    valid = steps[axis] == 1 || (steps[axis] > 1 && steps[axis] <= TILE_MAX_MAP_STEP && axis != unit_axis &&
                                 access.axes[axis] >= 0 && access.scales[axis] == 1 &&
                                 steps[axis] * shape_of_type(access.type).extents[access.axes[axis]] <= MOST_BOX);
  return valid || tile_op_error(op, "has steps that TMA cannot take");
}

// The box of a copy or a write has to tile its buffer.
static bool check_method(Variant *V, MlirOperation op) {
  TileStagedAccess access = tile_access_of(op);
  TileCopyMethod method = tile_copy_method(op);
  bool copies = access.kind == TILE_OP_STAGED_COPY,
       by_tma = method == TILE_COPY_TMA || method == TILE_COPY_TMA_OR_THREADS;
  MlirOperation roles = enclosing(op, TILE_OP_STAGED_ROLES);
  if ((copies ? !method : method > TILE_COPY_TMA) || by_tma != tile_has(op, TILE_KEY_BOX) ||
      (tile_has(op, TILE_KEY_DEFERRED) && (copies || !by_tma)))
    return tile_op_error(op, "has a method that it cannot have");
  if (copies && method != TILE_COPY_TMA && roles.ptr &&
      !(tile_has(roles, TILE_KEY_BY_THREADS) && tile_has(tile_defining_op(access.ring), TILE_KEY_BY_THREADS)))
    return tile_op_error(op, "uses cp.async, so its ring and the roles need `by_threads`");
  if (!by_tma)
    return true;
  Shape room = copies ? shared_of_type(V, access.type)->shape : shape_of(access.value), box = room;
  bool valid = tile_get_ints(op, TILE_KEY_BOX, TILE_MAX_RANK, box.extents) == room.rank && room.rank >= 2 - copies;
  for (int axis = 0; valid && axis < room.rank; axis++)
    valid = box.extents[axis] > 0 && box.extents[axis] <= MOST_BOX && room.extents[axis] % box.extents[axis] == 0;
  if (!valid || !roles.ptr || (!copies && tile_get_int(roles, TILE_KEY_STORE_BUFFERS) < 1))
    return tile_op_error(op, "needs a box that divides its tile, and roles with buffers for it");
  const char *obstacle = tma_obstacle(V, &access);
  if (obstacle)
    return tile_op_error(op, "cannot use TMA, as %s", obstacle);
  if (!copies)
    return check_tma_store(V, op, &access, box);
  const SharedLayout *shared = shared_of_type(V, access.type);
  if (shared->axis != access_alignment(V, &access).axis ||
      (shared->panel_extent && shared->panel_extent != box.extents[shared->axis]))
    return tile_op_error(op, "needs a buffer that is contiguous where its tensor is, and a box as wide as a panel");
  return !tile_has(op, TILE_KEY_MULTICAST) || check_multicast(op, &access, shape_count(&room) / shape_count(&box));
}

// The place is computed again, with another block's ids.
static bool check_prefetch(Variant *V, MlirOperation op) {
  Slice place = slice_within(V, V->kernel_op);
  slice_add_operands(&place, op);
  return (V->target->prefetch_lead_bytes && tile_get_int(op, TILE_KEY_PREFETCH) > 0 && V->threads > 1 &&
          is_tile(result_of(op)) && mlirOperationEqual(parent_of(op), V->kernel_op) && !place.obstacle.ptr &&
          !place.reads_memory && tile_handle_of(operand_of(op, 0)).kind == TILE_HANDLE_IN) ||
         tile_op_error(op, "can prefetch only a tile of an in whose place follows from the ids, from sm_90 on");
}

bool check_access(Variant *V, MlirOperation op) {
  TileOpKind kind = tile_op_kind(op);
  if (!check_place(op) || (tile_has(op, TILE_KEY_STEPS) && !check_steps(V, op)))
    return false;
  if (kind == TILE_OP_STAGED_WRITE || kind == TILE_OP_STAGED_COPY)
    return check_method(V, op);
  return kind != TILE_OP_STAGED_READ || !tile_has(op, TILE_KEY_PREFETCH) || check_prefetch(V, op);
}
