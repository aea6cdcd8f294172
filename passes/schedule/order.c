// The order of the grid's axes in the numbers of instances, and so in time. Those that run together should share what
// they load again and again, and otherwise lie close in memory, however the kernel numbers its axes.
#include "passes/analysis/dependence.h"
#include "passes/schedule/scheduler.h"

enum {
  MOST_ACCESSES = 64, // The first ones stand for all.
  TYPICAL_TRIPS = 8,
  READ_WEIGHT = 8,
  WRITE_WEIGHT = 9,      // A transpose is faster if its writes lie together than if its reads do.
  LEAST_SHARE = 8,       // Sharing less than this part of what could be shared does not count.
  LEAST_ROW_BYTES = 256, // Shorter pieces of many rows waste the memory's bandwidth.
};

typedef struct Reach {
  int64_t shared; // The bytes that neighbours on the axis may have in common.
  int64_t apart;  // Over all accesses, their bytes times how far out the axis moves them in their tensor.
} Reach;

static unsigned ids_of(Variant *V, MlirValue value) {
  Slice slice = slice_within(V, V->kernel_op);
  slice_add_value(&slice, value);
  return slice.ids;
}

// What moves an access along one axis of its tensor. An id that only makes a loop longer or shorter does not. One that
// changes its trips in any other way should not run fastest either, as blocks would then get uneven work.
static Slice place_on(Variant *V, MlirOperation op, const TileStagedAccess *access, int axis) {
  Slice place = {.V = V, .scope = V->kernel_op, .ignores_bounds = true};
  slice_add_value(&place, access->indices[axis]);
  for (MlirOperation view = tile_defining_op(access->handle);
       tile_op_kind(view) == TILE_OP_PARTITION || tile_op_kind(view) == TILE_OP_SLICE;
       view = tile_defining_op(operand_of(view, 0)))
    if (axis + 1 < operand_count(view))
      slice_add_value(&place, operand_of(view, axis + 1));
  for (; !mlirOperationEqual(op, V->kernel_op); op = parent_of(op)) {
    if (tile_op_kind(op) != TILE_OP_SCF_FOR || !slice_has_value(&place, loop_variable(op)))
      continue;
    unsigned ids = ids_of(V, operand_of(op, 0)) | ids_of(V, operand_of(op, 1));
    for (int id = 0; id < V->kernel.rank; id++)
      place.ids |= ids >> id & 1 && !slope_of_trips(V, op, id) ? 1u << id : 0;
  }
  return place;
}

// Adds to each grid axis, and returns the bytes that instances may have in common: those that the access reads on each
// trip, or the long rows that it updates where data says.
static int64_t add_access(Variant *V, MlirOperation op, Reach *reaches) {
  TileStagedAccess access = tile_access_of(op);
  int distances[TILE_MAX_RANK] = {0};
  int8_t unit_axis = V->facts.arguments[handle_argument(access.handle)].unit_axis;
  bool updates_rows = false,
       has_long_rows = access.accumulates && unit_axis >= 0 && access.axes[unit_axis] >= 0 &&
                       shape_of_type(access.type).extents[access.axes[unit_axis]] * element_bytes_of(access.type) >=
                           LEAST_ROW_BYTES;
  for (int axis = 0; axis < access.rank; axis++) {
    Slice place = place_on(V, op, &access, axis);
    bool is_anywhere = has_long_rows && place.reads_memory && is_tile(access.indices[axis]);
    updates_rows |= is_anywhere;
    for (int id = 0; id < V->kernel.rank && !is_anywhere; id++)
      if (place.ids >> id & 1)
        distances[id] = max_int(distances[id], axis == unit_axis ? 1 : 1 + access.rank - axis);
  }
  int64_t bytes = tile_bytes(access.type);
  int64_t common = updates_rows || (access.kind == TILE_OP_STAGED_READ && repeats(V, op)) ? bytes : 0;
  for (int id = 0; id < V->kernel.rank; id++) {
    reaches[id].apart += bytes * distances[id] * (repeats(V, op) ? TYPICAL_TRIPS : 1) *
                         (access.kind == TILE_OP_STAGED_WRITE ? WRITE_WEIGHT : READ_WEIGHT);
    reaches[id].shared += distances[id] ? 0 : common;
  }
  return common;
}

// Axes that both share loads stay as they are. Bands then serve the last two.
static bool is_slower(Reach axis, Reach other, int64_t common) {
  bool shares = axis.shared * LEAST_SHARE > common, other_shares = other.shared * LEAST_SHARE > common;
  return !shares && (other_shares || axis.apart > other.apart);
}

void order_grid(Variant *V) {
  if (V->kernel.rank < 2 || V->kernel.is_threads)
    return;
  Reach reaches[TILE_MAX_RANK] = {0};
  int64_t common = 0;
  TileOps ops = tile_ops_within(V->arena, V->kernel_op);
  for (int i = 0, count = 0; i < ops.count && count < MOST_ACCESSES; i++) {
    TileOpKind kind = tile_op_kind(ops.items[i]);
    if (kind == TILE_OP_STAGED_READ || kind == TILE_OP_STAGED_WRITE)
      common += add_access(V, ops.items[i], reaches), count++;
  }
  bool changed = false;
  for (int axis = 0; axis < V->kernel.rank; axis++) {
    int at = axis;
    for (; at && is_slower(reaches[axis], reaches[V->order[at - 1]], common); at--)
      V->order[at] = V->order[at - 1];
    V->order[at] = axis;
    changed |= at != axis;
  }
  if (!changed)
    return;
  tile_set_ints(V->op, TILE_KEY_ORDER, V->kernel.rank, V->order);
  TileString text = {0};
  for (int i = V->kernel.rank - 1; i >= 0; i--)
    tile_string_printf(V->arena, &text, "%s%d", text.text ? ", then " : "", V->order[i]);
  remark(V, mlirOperationGetLocation(V->kernel_op), "instances run along grid axis %s", text.text);
}
