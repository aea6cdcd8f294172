// Values as tiles, and what a thread knows of its slots.
#include "passes/codegen/threads/lowering.h"

void explain(Lowering *L, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  remark_with(L->V, L->b->location, format, arguments);
  va_end(arguments);
}

Tile *new_tile(Lowering *L, TileElement element, const Layout *layout) {
  Tile *tile = TILE_NEW(L->arena, Tile, 1);
  *tile = (Tile){.element = element, .layout = layout};
  if (layout)
    tile->regs = TILE_NEW(L->arena, Val, layout->registers);
  return tile;
}

Tile *resident_tile(Lowering *L, TileElement element, Resident resident) {
  Tile *tile = new_tile(L, element, NULL);
  tile->resident = tile_arena_copy(L->arena, &resident, 1, sizeof resident);
  return tile;
}

int whole_words(const Tile *tile) {
  int per_word = 4 / tile_element_bytes(tile->element), rank = tile->layout->shape.rank;
  bool packs = per_word > 1 && tile->element != TILE_I1 && rank && layout_run(tile->layout, rank - 1) % per_word == 0;
  return packs ? tile->layout->registers / per_word : 0;
}

void define(Lowering *L, MlirValue value, Tile *tile) { tile_map_put(L->arena, &L->tiles, value.ptr, tile); }
Tile *tile_of(Lowering *L, MlirValue value) { return tile_map_get(&L->tiles, value.ptr); }

void define_scalar(Lowering *L, MlirValue value, Val x) {
  Tile *tile =
      new_tile(L, tile_is_stage(mlirValueGetType(value)) ? TILE_I32 : element_of(value), layout_of(L->V, value));
  tile->regs[0] = x;
  define(L, value, tile);
}

Val thread_digit(Lowering *L, const Digit *digit) {
  return ir_remu_by(L->b, ir_divu_by(L->b, L->thread, digit->unit), digit->size);
}

Val thread_coord(Lowering *L, const Layout *layout, int axis) {
  Val coord = ir_i32(L->b, 0);
  FOR_DIGITS (digit, layout)
    if (digit->axis == axis && digit->source != DIGIT_REGISTER)
      coord = ir_add(L->b, coord, ir_mul_by(L->b, thread_digit(L, digit), digit->stride));
  return coord;
}

Val slot_coord(Lowering *L, const Layout *layout, int reg, int axis) {
  return ir_plus(L->b, thread_coord(L, layout, axis), layout_register_coords(layout, reg).at[axis]);
}

// Written as constant < bound - thread part, so that all registers share the subtraction.
Val slot_below(Lowering *L, const Layout *layout, int axis, int register_coord, Val bound) {
  return ir_less(L->b, ir_i32(L->b, register_coord), ir_sub(L->b, bound, thread_coord(L, layout, axis)));
}

Val slot_is_valid(Lowering *L, const Layout *layout, int reg) {
  Coords coords = layout_register_coords(layout, reg);
  Val valid = ir_bool(L->b, true);
  for (int axis = 0; axis < layout->shape.rank; axis++)
    valid =
        ir_and(L->b, valid, slot_below(L, layout, axis, coords.at[axis], ir_i32(L->b, layout->shape.extents[axis])));
  return valid;
}

// The leader's thread number is made of the layout's digits and nothing else.
Val leader_of(Lowering *L, const Layout *layout) {
  Val number = ir_i32(L->b, 0);
  FOR_DIGITS (digit, layout)
    if (digit->source != DIGIT_REGISTER)
      number = ir_add(L->b, number, ir_mul_by(L->b, thread_digit(L, digit), digit->unit));
  return number;
}

Val is_leader(Lowering *L, const Layout *layout) {
  return layout_has_replicas(layout) ? ir_compare(L->b, TILE_CMPI_EQ, L->thread, leader_of(L, layout))
                                     : ir_bool(L->b, true);
}
