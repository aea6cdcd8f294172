#include "passes/codegen/memory/copy.h"

#include "passes/codegen/threads/shared_access.h"

// One cp.async for each of this thread's vectors. It can stop short of a vector's end, and fills the rest with zeros.
static void copy_vectors(Lowering *L, const Window *window, const Resident *buffer, const Layout *layout, int vector) {
  Ir *b = L->b;
  int bytes = buffer->layout.element_bytes;
  for (int reg = 0; reg < layout->registers; reg++) {
    Coords coords = layout_register_coords(layout, reg);
    if (coords.at[buffer->layout.axis] % vector)
      continue;
    Val count = window_live_count(L, window, layout, coords, buffer->layout.axis, vector);
    int to_offset, from_offset;
    Val to = shared_address(L, buffer, layout, coords, &to_offset);
    Val from = view_address(L, window->view, window_offset(L, window, layout, coords), &from_offset);
    Val copies = ir_and(b, is_leader(L, layout), slot_is_valid(L, layout, reg));
    // ptxas takes three more instructions over a size than over a predicate.
    bool is_whole =
        count->kind == TILE_OP_ARITH_SELECT && ir_is(count->operands[1], vector) && ir_is(count->operands[2], 0);
    ir_do(b, is_whole ? TILE_INSTR_CP_ASYNC_WHOLE : TILE_INSTR_CP_ASYNC,
          IR_PARAMS(vector * bytes, to_offset, from_offset),
          IR_LIST(to, from, is_whole ? ir_not(b, count->operands[0]) : ir_mul_by(b, count, bytes), copies));
  }
}

// Each trip stands in for one more thread of a block that has a thread for every vector.
static void copy_in_a_loop(Lowering *L, const Window *window, const Resident *buffer, int threads, int vector) {
  Ir *b = L->b;
  int axis = buffer->layout.axis, units = ceil_div(window->shape.extents[axis], vector);
  Layout layout = layout_begin(window->shape, 1);
  layout_add(&layout, axis, vector, LAYOUT_REGISTER);
  layout_add(&layout, axis, units, 1);
  for (int other = window->shape.rank - 1; other >= 0; other--) {
    layout_add(&layout, other, other == axis ? 1 : window->shape.extents[other], units);
    units *= other == axis ? 1 : window->shape.extents[other];
  }
  layout.threads = units;
  layout = layout_finish(layout);
  Val thread = L->thread;
  L->thread = ir_for_begin(b, thread, ir_i32(b, units), ir_i32(b, threads), 0, NULL);
  copy_vectors(L, window, buffer, &layout, vector);
  ir_for_end(b, NULL);
  L->thread = thread;
}

void copy_by_threads(Lowering *L, MlirOperation op, const Window *window, const Resident *buffer, bool rare) {
  const Layout *layout =
      layout_of_type(L->V, tile_type_with_encoding(tile_access_of(op).type, tile_get(op, TILE_KEY_LAYOUT)));
  int vector = tile_get_int(op, TILE_KEY_VECTOR);
  // A tile that is out of range may have lost its alignment, which even a copy of no bytes should have.
  Window aligned = *window;
  if (ir_multiple(window->offset, vector) < vector)
    aligned.offset = ir_mask(L->b, window->offset, -vector);
  if (rare)
    copy_in_a_loop(L, &aligned, buffer, layout->threads, vector);
  else
    copy_vectors(L, &aligned, buffer, layout, vector);
}
