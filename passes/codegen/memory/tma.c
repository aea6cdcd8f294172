// Tensor maps, and loads by TMA.
#include "passes/codegen/memory/copy.h"

// A box that starts here has no element in any tensor.
enum { NOWHERE = -(1 << 20) };

typedef struct Map {
  Val parameter;
  TileTensorMap map;
} Map;

static Shape box_of(MlirOperation op) {
  Shape box;
  box.rank = tile_get_ints(op, TILE_KEY_BOX, TILE_MAX_RANK, box.extents);
  return box;
}

static int step_on(MlirOperation op, int axis) {
  int steps[TILE_MAX_RANK];
  return tile_get_ints(op, TILE_KEY_STEPS, TILE_MAX_RANK, steps) ? steps[axis] : 1;
}

// A box lands with its first dimension contiguous and the others in order, which has to be that of the tile's axes.
static const Map *map_of(Lowering *L, MlirOperation op) {
  Map *made = tile_map_get(&L->maps, op.ptr);
  if (made)
    return made;
  made = TILE_NEW(L->arena, Map, 1);
  TileStagedAccess access = tile_access_of(op);
  TileTensorMap *map = &made->map;
  Shape box = box_of(op);
  map->argument = handle_argument(access.handle);
  int unit = (int)L->V->facts.arguments[map->argument].unit_axis;
  map->axes[map->rank++] = unit;
  for (int own = box.rank - 1; own >= -1; own--)
    for (int axis = access.rank - 1; axis >= 0; axis--)
      if (axis != unit && access.axes[axis] == own)
        map->axes[map->rank++] = axis;
  for (int i = 0; i < TILE_MAX_MAP_RANK; i++)
    map->box[i] = i < map->rank && access.axes[map->axes[i]] >= 0 ? box.extents[access.axes[map->axes[i]]] : 1;
  for (int i = 0; i < map->rank; i++)
    map->gaps[i] = step_on(op, map->axes[i]) - 1;
  const SharedLayout *shared = shared_of_type(L->V, access.type);
  map->swizzle_bytes = shared && !shared->panel_extent ? 0 : map->box[0] * element_bytes_of(access.type);
  TileParameter parameter = {.kind = TILE_PARAMETER_TENSOR_MAP, .index = L->tensor_maps.count};
  TILE_PUSH(L->arena, &L->tensor_maps, *map);
  made->parameter = add_parameter(L, parameter, IR_TENSOR_MAP);
  tile_map_put(L->arena, &L->maps, op.ptr, made);
  return made;
}

Val tensor_map_of(Lowering *L, MlirOperation op) { return map_of(L, op)->parameter; }

int box_coordinates(Lowering *L, MlirOperation op, const Val *corner, const Val *within, Val *coordinates) {
  const TileTensorMap *map = &map_of(L, op)->map;
  TileStagedAccess access = tile_access_of(op);
  for (int i = 0; i < map->rank; i++) {
    int own = access.axes[map->axes[i]];
    coordinates[i] = ir_resize(L->b, corner[map->axes[i]], TILE_I32);
    coordinates[i] =
        own < 0 ? coordinates[i] : ir_add(L->b, coordinates[i], ir_mul_by(L->b, within[own], 1 + map->gaps[i]));
  }
  return map->rank;
}

static const View *whole_tensor(Lowering *L, const Window *window) {
  return view_of(L, mlirBlockGetArgument(L->kernel.body, window->view->argument));
}

// Where the tile starts in its tensor. That is within 32 bits if any of it is live on the axis.
static Val corner_on(Lowering *L, const Window *window, int axis) {
  return ir_add(L->b, ir_resize(L->b, window->view->origin[axis], TILE_I32),
                ir_resize(L->b, window->starts[axis], TILE_I32));
}

static Val is_live_on(Lowering *L, const Window *window, int axis) {
  return ir_less(L->b, window->firsts[axis], window->ends[axis]);
}

Val tma_clips_alike(Lowering *L, const Window *window) {
  Ir *b = L->b;
  Val alike = ir_bool(b, true), any = alike, zero = ir_i32(b, 0);
  for (int axis = 0; axis < window->view->rank; axis++) {
    Val corner = corner_on(L, window, axis), size = ir_resize(b, whole_tensor(L, window)->hi[axis], TILE_I32);
    Val extent = ir_i32(b, window->axes[axis] < 0 ? 1 : window->shape.extents[window->axes[axis]]);
    Val first = ir_max(b, ir_sub(b, zero, corner), zero), end = ir_min(b, ir_sub(b, size, corner), extent);
    alike = ir_and(b, alike,
                   ir_and(b, ir_compare(b, TILE_CMPI_EQ, window->firsts[axis], first),
                          ir_compare(b, TILE_CMPI_EQ, window->ends[axis], end)));
    any = ir_and(b, any, is_live_on(L, window, axis));
  }
  return ir_or(b, alike, ir_not(b, any));
}

Val tma_can_store(Lowering *L, const Window *window) {
  Val can = tma_clips_alike(L, window);
  for (int axis = 0; axis < window->view->rank; axis++)
    can = ir_and(L->b, can, ir_and(L->b, ir_equals(L->b, window->firsts[axis], 0), is_live_on(L, window, axis)));
  return can;
}

int tma_bytes(const SharedLayout *shared) { return shape_count(&shared->shape) * shared->element_bytes; }

int count_boxes(MlirOperation op, const SharedLayout *shared) {
  Shape box = box_of(op);
  return shape_count(&shared->shape) / shape_count(&box);
}

void copy_by_tma(Lowering *L, MlirOperation op, const Window *window, const Resident *buffer, Val mbarrier, int sharers,
                 Val rank) {
  Ir *b = L->b;
  const SharedLayout *shared = &buffer->layout;
  Shape box = box_of(op);
  Val corner[TILE_MAX_RANK];
  // A tile that is out of range has been moved up to the edge, which may have cost it its alignment.
  int unit = map_of(L, op)->map.axes[0], vector = VECTOR_BYTES / shared->element_bytes;
  bool is_aligned = ir_multiple(window->starts[unit], vector) == vector;
  for (int axis = 0; axis < window->view->rank; axis++)
    corner[axis] = window->view == whole_tensor(L, window) && (is_aligned || axis != unit)
                       ? window->starts[axis]
                       : ir_select(b, is_live_on(L, window, axis), corner_on(L, window, axis), ir_i32(b, NOWHERE));
  // The window takes a tile to end sooner than one with steps does.
  for (int axis = 0; axis < window->view->rank; axis++)
    if (step_on(op, axis) > 1)
      corner[axis] = ir_max(b, ir_min(b, scalar_of(L, tile_access_of(op).indices[axis]), window->view->hi[axis]),
                            ir_i64(b, NOWHERE));
  for (int first = 0; first < count_boxes(op, shared); first += sharers) {
    Val number = sharers > 1 ? ir_plus(b, rank, first) : ir_i32(b, first), within[TILE_MAX_RANK],
        address = buffer->address;
    // The contiguous axis counts slowest.
    for (int i = 0; i <= box.rank; i++) {
      int axis = i < box.rank ? i : shared->axis, boxes = shared->shape.extents[axis] / box.extents[axis];
      if (i == shared->axis)
        continue;
      Val place = ir_remu_by(b, number, boxes);
      number = ir_divu_by(b, number, boxes);
      within[axis] = ir_mul_by(b, place, box.extents[axis]);
      bool by_panels = axis == shared->axis && shared->panel_extent;
      address =
          ir_add(b, address,
                 ir_mul_by(b, place, by_panels ? shared->panel_stride : box.extents[axis] * shared->strides[axis]));
    }
    Val operands[3 + TILE_MAX_MAP_RANK] = {tensor_map_of(L, op), address, mbarrier};
    int count = 3 + box_coordinates(L, op, corner, within, operands + 3);
    ir_do(b, TILE_INSTR_TMA_LOAD, IR_PARAMS(sharers > 1 && tile_has(op, TILE_KEY_MULTICAST) ? (1 << sharers) - 1 : 0),
          (IrList){count, operands});
  }
}
