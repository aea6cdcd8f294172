// The ops that make one handle of another, and tile.dim.
#include "passes/codegen/memory/handles.h"

const View *view_of(Lowering *L, MlirValue handle) { return tile_map_get(&L->views, handle.ptr); }

static Val to_offset(Lowering *L, Val x) { return ir_resize(L->b, x, L->offset_type); }

// bound - start, for a bound that is not negative, kept within [0, INT64_MAX].
static Val distance(Ir *b, Val bound, Val start) {
  Val zero = ir_i64(b, 0), difference = ir_sub(b, bound, start);
  if (start->lo >= 0 || bound->hi <= INT64_MAX + start->lo)
    return ir_max(b, difference, zero);
  Val overflows = ir_and(b, ir_less(b, start, zero), ir_less(b, difference, zero));
  return ir_select(b, overflows, ir_i64(b, INT64_MAX), ir_max(b, difference, zero));
}

Val tile_start(Lowering *L, Val index, Val extent, Val hi) {
  Ir *b = L->b;
  // A run-time extent is the whole axis, so only index 0 is in range.
  if (!ir_is_constant(extent))
    return ir_select(b, ir_equals(b, index, 0), ir_i64(b, 0), hi);
  if (!extent->number)
    return hi;
  int64_t last = hi->hi / extent->number;
  if (last >= INT64_MAX / extent->number) {
    Val within = ir_compare(b, TILE_CMPI_ULE, index, ir_i64(b, last));
    return ir_assume(ir_select(b, within, ir_mul(b, index, extent), ir_i64(b, INT64_MAX)), 0, INT64_MAX);
  }
  return ir_mul(b, ir_assume(ir_binary(b, TILE_OP_ARITH_MINUI, index, ir_i64(b, last + 1)), 0, last + 1), extent);
}

// Whether an instance's own tile lies wholly within the axis that its id counts along.
static bool own_tile_is_whole(const Lowering *L, Val index, Val extent, Val hi) {
  for (int axis = 0; axis < L->kernel.rank; axis++) {
    int64_t by = L->kernel.by[axis];
    if (index == L->ids[axis] && hi == L->grid_extents[axis] && ir_is(extent, by) && by < INT32_MAX &&
        ir_multiple(hi, 1 << 30) % by == 0)
      return true;
  }
  return false;
}

static void partition(Lowering *L, const TileAccessView *access, View *piece) {
  Ir *b = L->b;
  TileHandleView type = tile_handle_of(access->value);
  for (int axis = 0; axis < piece->rank; axis++) {
    Val index = scalar_of(L, access->indices[axis]), hi = piece->hi[axis];
    Val extent = type.extents[axis].number < 0 ? piece->extents[axis] : ir_i64(b, type.extents[axis].number),
        start = tile_start(L, index, extent, hi);
    piece->origin[axis] = ir_add(b, piece->origin[axis], start);
    piece->lo[axis] = distance(b, piece->lo[axis], start);
    piece->extents[axis] = extent;
    piece->hi[axis] = own_tile_is_whole(L, index, extent, hi) ? extent : ir_min(b, distance(b, hi, start), extent);
    piece->offset = ir_add(b, piece->offset, ir_mul(b, to_offset(L, start), piece->strides[axis]));
  }
  if (piece->piece.ptr)
    piece->piece = mlirValueGetType(access->value);
}

static void slice(Lowering *L, const TileAccessView *access, View *view) {
  Ir *b = L->b;
  for (int axis = 0; axis < view->rank; axis++) {
    Val start = scalar_of(L, access->indices[axis]), size = ir_max(b, scalar_of(L, access->sizes[axis]), ir_i64(b, 0));
    view->extents[axis] = size;
    view->origin[axis] = ir_add(b, view->origin[axis], start);
    view->lo[axis] = distance(b, view->lo[axis], start);
    view->hi[axis] = ir_min(b, distance(b, view->hi[axis], start), size);
    view->offset = ir_add(b, view->offset, ir_mul(b, to_offset(L, start), view->strides[axis]));
  }
  view->piece = (MlirType){NULL};
}

// A number that the launcher has checked to be an element count or less.
static Val counted(Lowering *L, Val x) {
  return ir_resize(L->b, ir_assume(x, 0, (L->variant->facts.small ? TILE_SMALL_LIMIT : TILE_COUNT_LIMIT) - 1),
                   TILE_I64);
}

// A whole argument as one axis in row-major order.
static View flatten(Lowering *L, const View *tensor) {
  Ir *b = L->b;
  View flat = *tensor;
  Val count = ir_constant(b, L->offset_type, 1);
  for (int axis = 0; axis < tensor->rank; axis++)
    count = ir_mul(b, count, to_offset(L, tensor->extents[axis]));
  flat.rank = 1;
  flat.lo[0] = flat.origin[0] = ir_i64(b, 0);
  flat.hi[0] = flat.extents[0] = counted(L, count);
  if (tensor->rank != 1)
    flat.strides[0] = ir_like(b, count, 1);
  if (tensor->rank > 1 && !(L->variant->facts.arguments[tensor->argument].flags & TILE_FACT_DENSE))
    flat.unravel = tensor;
  return flat;
}

static Val instances_on(Lowering *L, int axis) {
  int64_t by = L->kernel.by[axis];
  return to_offset(L, ir_divu_by(L->b, ir_plus(L->b, L->grid_extents[axis], by - 1), by));
}

// The elements for each instance. Sizes that both counts have cancel, so that it is a constant where it can be.
static Val run_length(Lowering *L, const View *tensor) {
  Ir *b = L->b;
  Val elements = ir_constant(b, L->offset_type, 1), instances = elements;
  bool cancelled[TILE_MAX_RANK] = {0};
  for (int axis = 0; axis < tensor->rank; axis++) {
    Val extent = to_offset(L, tensor->extents[axis]);
    int match = 0;
    while (match < L->kernel.rank && (cancelled[match] || instances_on(L, match) != extent))
      match++;
    if (match < L->kernel.rank)
      cancelled[match] = true;
    else
      elements = ir_mul(b, elements, extent);
  }
  for (int axis = 0; axis < L->kernel.rank; axis++)
    instances = cancelled[axis] ? instances : ir_mul(b, instances, instances_on(L, axis));
  return counted(L, ir_divu(b, elements, ir_max(b, instances, ir_like(b, instances, 1))));
}

static Val instance_number(Lowering *L) {
  Val number = ir_constant(L->b, L->offset_type, 0);
  for (int axis = 0; axis < L->kernel.rank; axis++)
    number = ir_add(L->b, ir_mul(L->b, number, instances_on(L, axis)), to_offset(L, L->ids[axis]));
  return number;
}

int64_t instance_run_length(Lowering *L, Val start) {
  bool scaled = start->kind == TILE_OP_ARITH_MULI && ir_is_constant(start->operands[1]);
  return scaled && start->operands[0] == instance_number(L) ? start->operands[1]->number : 0;
}

static void partition_flat(Lowering *L, MlirOperation op, const TileAccessView *access, View *run) {
  Ir *b = L->b;
  const View *tensor = view_of(L, access->handle);
  int64_t stated = tile_handle_of(access->value).extents[0].number;
  Val length = stated >= 0 ? ir_i64(b, stated) : run_length(L, tensor);
  Val base = ir_mul(b, instance_number(L), to_offset(L, length));
  *run = flatten(L, tensor);
  run->origin[0] = counted(L, base);
  run->hi[0] = run->extents[0] = length;
  run->offset = ir_mul(b, base, run->strides[0]);
  run->piece = (MlirType){NULL};
  define_scalar(L, result_of(op), run->origin[0]);
}

void lower_handle_op(Lowering *L, MlirOperation op) {
  TileAccessView access = tile_view_access(op);
  const View *source = view_of(L, access.handle);
  if (access.kind == TILE_OP_DIM) {
    define_scalar(L, access.value, source->extents[tile_op_axis(op)]);
    return;
  }
  View *view = tile_arena_copy(L->arena, source, 1, sizeof *source);
  if (access.kind == TILE_OP_PARTITION)
    partition(L, &access, view);
  else if (access.kind == TILE_OP_PARTITION_FLAT)
    partition_flat(L, op, &access, view);
  else if (access.kind == TILE_OP_SLICE)
    slice(L, &access, view);
  tile_map_put(L->arena, &L->views, access.value.ptr, view);
}

// Whether a position is n k + c, with c below k, in an axis that has k elements for each instance n.
static bool is_in_own_run(Lowering *L, Val position, Val hi) {
  enum { LONGEST_RUN = 1024 };
  Ir *b = L->b;
  int64_t slot;
  Val start = ir_split_constant(b, to_offset(L, position), &slot);
  int64_t length = instance_run_length(L, start);
  if (length > LONGEST_RUN || slot < 0 || slot >= length || position != ir_plus(b, ir_resize(b, start, TILE_I64), slot))
    return false;
  Val count = ir_constant(b, L->offset_type, 1);
  for (int axis = 0; axis < L->kernel.rank; axis++)
    count = ir_mul(b, count, instances_on(L, axis));
  return hi == ir_resize(b, ir_mul_by(b, count, length), TILE_I64);
}

// Any other view is first unravelled by its extents before clipping, as load_flat defines.
static Window flat_window(Lowering *L, const View *view, Val position) {
  Ir *b = L->b;
  Window window = {.view = view, .offset = view->offset, .unit_axis = -1};
  window.live = ir_at_most(b, ir_i64(b, 0), position);
  for (int axis = view->rank - 1; axis >= 0; axis--) {
    Val extent = ir_max(b, view->extents[axis], ir_i64(b, 1)), coord = axis ? ir_remu(b, position, extent) : position;
    position = ir_divu(b, position, extent);
    window.live =
        ir_and(b, window.live, ir_and(b, ir_at_most(b, view->lo[axis], coord), ir_less(b, coord, view->hi[axis])));
    window.offset = ir_add(b, window.offset, ir_mul(b, to_offset(L, coord), view->strides[axis]));
  }
  if (!view->rank)
    window.live = ir_equals(b, position, 0);
  return window;
}

// One at an element offset. One out of range is moved up to the edge, and stays as aligned as a vector needs.
static Val element_start(Ir *b, Val index, int extent, Val hi) {
  int64_t most = hi->hi < INT64_MAX - VECTOR_BYTES ? (hi->hi + VECTOR_BYTES - 1) & -VECTOR_BYTES : INT64_MAX;
  return ir_clamp(b, index, -round_up(extent, VECTOR_BYTES), most);
}

// Whether an index is the variable of a loop that runs within an axis.
static bool counts_along(Lowering *L, MlirValue index, Val hi) {
  MlirOperation loop = tile_value_owner(index);
  return tile_op_kind(loop) == TILE_OP_SCF_FOR && mlirValueEqual(index, loop_variable(loop)) &&
         scalar_of(L, operand_of(loop, 0))->lo >= 0 && scalar_of(L, operand_of(loop, 1)) == hi;
}

static void place_axis(Lowering *L, Window *window, int axis, Val index, int scale, bool is_within) {
  Ir *b = L->b;
  const View *view = window->view;
  int own = window->axes[axis], length = own < 0 ? 1 : window->shape.extents[own];
  Val extent = ir_i64(b, length), hi = view->hi[axis];
  bool is_element = is_within && scale == 1 && length == 1;
  Val start = is_element        ? index
              : scale == length ? tile_start(L, index, extent, hi)
                                : element_start(b, index, length, hi);
  bool is_whole = is_element || (scale == length && own_tile_is_whole(L, index, extent, hi));
  Val end = is_whole ? extent : ir_min(b, distance(b, hi, start), extent);
  window->on_grid &= scale == length;
  window->starts[axis] = start;
  window->firsts[axis] = ir_resize(b, ir_min(b, distance(b, view->lo[axis], start), extent), TILE_I32);
  window->ends[axis] = ir_resize(b, end, TILE_I32);
  window->offset = ir_add(b, window->offset, ir_mul(b, to_offset(L, start), view->strides[axis]));
  if (own < 0) {
    window->live = ir_and(b, window->live, ir_and(b, ir_equals(b, window->firsts[axis], 0), ir_equals(b, end, 1)));
  } else {
    window->lo[own] = window->firsts[axis];
    window->hi[own] = window->ends[axis];
  }
}

static Window empty_window(Lowering *L, const View *view, Shape shape) {
  Window window = {.view = view,
                   .shape = shape,
                   .offset = view->offset,
                   .live = ir_bool(L->b, true),
                   .unit_axis = -1,
                   .on_grid = true};
  for (int own = 0; own < shape.rank; own++) {
    window.lo[own] = ir_i32(L->b, 0);
    window.hi[own] = ir_i32(L->b, shape.extents[own]);
    window.strides[own] = ir_like(L->b, view->offset, 0);
  }
  return window;
}

Window window_of(Lowering *L, const TileStagedAccess *access) {
  const View *view = view_of(L, access->handle);
  Window window = empty_window(L, view, shape_of_type(access->type));
  for (int axis = 0; axis < view->rank; axis++) {
    int own = window.axes[axis] = access->axes[axis];
    if (is_tile(access->indices[axis]))
      window.tables[window.table_count++] = (Table){axis, own, tile_of(L, access->indices[axis])};
    else
      place_axis(L, &window, axis, scalar_of(L, access->indices[axis]), access->scales[axis],
                 counts_along(L, access->indices[axis], view->hi[axis]));
    if (own < 0)
      continue;
    window.strides[own] = view->strides[axis];
    if (ir_is(view->strides[axis], 1) && !view->unravel && window.shape.extents[own] > 1)
      window.unit_axis = own;
  }
  for (int i = 0; i < window.table_count && window.unit_axis >= 0; i++)
    if (window.tables[i].indices->layout->shape.extents[window.unit_axis] > 1)
      window.unit_axis = -1;
  if (access->length.ptr) {
    int own = access->axes[view->rank - 1];
    window.hi[own] =
        ir_resize(L->b, ir_clamp(L->b, scalar_of(L, access->length), 0, window.shape.extents[own]), TILE_I32);
  }
  window.indexed = tile_access_is_indexed(access);
  window.on_grid &= !window.indexed;
  return window;
}

Window window_of_flat(Lowering *L, MlirValue handle, Val position) {
  if (!mlirValueIsABlockArgument(handle))
    return flat_window(L, view_of(L, handle), position);
  const View *view = tile_arena_copy(L->arena, (View[]){flatten(L, view_of(L, handle))}, 1, sizeof(View));
  Window window = empty_window(L, view, (Shape){0});
  window.axes[0] = -1;
  if (is_in_own_run(L, position, view->hi[0]))
    window.offset = ir_mul(L->b, to_offset(L, position), view->strides[0]);
  else
    place_axis(L, &window, 0, position, 1, false);
  window.on_grid = false;
  return window;
}
