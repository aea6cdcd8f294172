#include "passes/codegen/threads/shared_access.h"

enum { MAX_VECTOR = 16 };

void shared_store(Lowering *L, Val address, int offset, Val predicate, int count, const Val *values) {
  if (ir_is(predicate, 0))
    return;
  int64_t constant;
  Val operands[6] = {ir_split_constant(L->b, address, &constant), predicate};
  int words = ir_pack(L->b, count, values, operands + 2), bytes = count * tile_element_bytes(values[0]->type);
  ir_do(L->b, TILE_INSTR_ST_SHARED, IR_PARAMS(bytes, (int)(offset + constant)), (IrList){2 + words, operands});
}

void shared_load(Lowering *L, Val address, int offset, Val predicate, TileElement element, int count, Val *values) {
  int64_t constant;
  address = ir_split_constant(L->b, address, &constant);
  int bytes = count * tile_element_bytes(element);
  const Val *words = ir_instr(L->b, TILE_INSTR_LD_SHARED, IR_PARAMS(bytes, (int)(offset + constant)),
                              IR_LIST(address, predicate), ir_word_count(bytes), ir_word_type(bytes));
  ir_unpack(L->b, words, ir_type(element), count, values);
}

// Whether no thread's part of the coordinate carries this register part into the next panel.
static bool stays_in_panel(const SharedLayout *shared, const Layout *layout, int coord) {
  int reach = 0;
  FOR_DIGITS (digit, layout)
    if (digit->axis == shared->axis && digit->source != DIGIT_REGISTER && digit->stride % shared->panel_extent)
      reach += (digit->size - 1) * digit->stride;
  return coord % shared->panel_extent + reach < shared->panel_extent;
}

Val shared_address(Lowering *L, const Resident *buffer, const Layout *layout, Coords coords, int *offset) {
  Ir *b = L->b;
  const SharedLayout *shared = &buffer->layout;
  Val linear = ir_i32(b, 0);
  for (int axis = 0; axis < layout->shape.rank; axis++) {
    Val coord = thread_coord(L, layout, axis);
    if (shared->panel_extent && axis == shared->axis) {
      if (!stays_in_panel(shared, layout, coords.at[axis])) {
        coord = ir_plus(b, coord, coords.at[axis] % shared->panel_extent);
        coords.at[axis] -= coords.at[axis] % shared->panel_extent;
      }
      linear = ir_add(b, linear, ir_mul_by(b, ir_divu_by(b, coord, shared->panel_extent), shared->panel_stride));
      coord = ir_remu_by(b, coord, shared->panel_extent);
    }
    linear = ir_add(b, linear, ir_mul_by(b, coord, shared->strides[axis]));
  }
  int constant = shared_linear_offset(shared, coords), swizzled = constant % shared_period(shared);
  linear = ir_plus(b, linear, swizzled);
  linear = ir_xor(b, linear, ir_mask(b, ir_shr_by(b, linear, shared->swizzle_shift), shared->swizzle_mask));
  int64_t start;
  Val base = ir_split_constant(b, buffer->address, &start);
  *offset = constant - swizzled + (int)start;
  return ir_add(b, base, linear);
}

static Coords moved(Coords coords, Coords by) {
  for (int axis = 0; axis < TILE_MAX_RANK; axis++)
    coords.at[axis] += by.at[axis];
  return coords;
}

// Invalid slots need no guard where the buffer has room for them.
static Val has_room(Lowering *L, const SharedLayout *shared, const Layout *layout, Coords coords) {
  Val room = ir_bool(L->b, true);
  for (int axis = 0; axis < layout->shape.rank; axis++)
    room = ir_and(L->b, room, slot_below(L, layout, axis, coords.at[axis], ir_i32(L->b, shared->shape.extents[axis])));
  return room;
}

// The registers that one instruction moves, in the order of its words. False if `reg` starts no instruction.
static bool registers_at(const SharedLayout *shared, const SharedAccess *access, const Layout *layout, int reg,
                         int *regs, int *count) {
  Coords coords = layout_register_coords(&access->addresses, reg);
  if (coords.at[shared->axis] % access->vector)
    return false;
  int run = access->matrices ? 4 / shared->element_bytes : access->vector;
  int together = access->transposed ? 2 / shared->element_bytes : 1;
  *count = max_int(access->matrices, 1) * run;
  for (int i = 0; i < *count; i++) {
    Coords at = moved(coords, access->starts[i / run]);
    at.at[access->matrices ? access->word_axis : shared->axis] += i % run / together;
    at.at[shared->axis] += i % together;
    regs[i] = layout_register_at(layout, at);
  }
  return true;
}

static bool can_stmatrix(const Lowering *L, const Layout *layout) {
  return L->V->target->has_stmatrix && !layout_has_replicas(layout);
}

// The bits that threads' parts of a coordinate within a panel may have.
static int thread_bits(const SharedLayout *shared, const Layout *layout) {
  int bits = 0;
  FOR_DIGITS (digit, layout)
    if (digit->axis == shared->axis && digit->source != DIGIT_REGISTER && digit->stride % shared->panel_extent)
      bits |= digit->stride & (digit->stride - 1) ? -1 : (power_covering(digit->size) - 1) * digit->stride;
  return bits;
}

// A stage's address changes on each trip, and each swizzled place within a row would hold a register all round the
// loop. The places differ only in a few bits, which can be flipped afterwards.
static Val write_address(Lowering *L, const Resident *buffer, const Layout *layout, Coords coords, int *offset) {
  const SharedLayout *shared = &buffer->layout;
  bool is_swizzled_stage = buffer->use && shared->swizzle_mask && shared->panel_extent &&
                           ir_multiple(buffer->address, SWIZZLE_ALIGNMENT) == SWIZZLE_ALIGNMENT;
  int along = is_swizzled_stage ? coords.at[shared->axis] % shared->panel_extent : 0;
  if (!along || along & thread_bits(shared, layout))
    return shared_address(L, buffer, layout, coords, offset);
  coords.at[shared->axis] -= along;
  return ir_xor(L->b, shared_address(L, buffer, layout, coords, offset), ir_i32(L->b, along * shared->element_bytes));
}

void shared_write(Lowering *L, const Tile *tile, const Resident *buffer) {
  const SharedLayout *shared = &buffer->layout;
  SharedAccess access = shared_access(shared, tile->layout, MAX_VECTOR, can_stmatrix(L, tile->layout));
  for (int reg = 0; reg < access.addresses.registers; reg++) {
    int regs[MAX_VECTOR], count, offset;
    if (!registers_at(shared, &access, tile->layout, reg, regs, &count))
      continue;
    Val values[MAX_VECTOR], operands[5];
    for (int i = 0; i < count; i++)
      values[i] = tile->regs[regs[i]];
    Coords coords = layout_register_coords(&access.addresses, reg);
    operands[0] = write_address(L, buffer, &access.addresses, coords, &offset);
    if (access.matrices) {
      int words = ir_pack(L->b, count, values, operands + 1);
      ir_do(L->b, TILE_INSTR_STMATRIX, IR_PARAMS(access.transposed, offset), (IrList){1 + words, operands});
    } else {
      Val predicate = ir_and(L->b, is_leader(L, tile->layout), has_room(L, shared, tile->layout, coords));
      shared_store(L, operands[0], offset, predicate, count, values);
    }
  }
}

Tile *shared_read(Lowering *L, const Resident *buffer, TileElement element, const Layout *layout, Coords origin) {
  SharedLayout rest = buffer->layout;
  if (buffer->end)
    sync_note(L, resident_touch(buffer, false));
  for (int axis = 0; axis < layout->shape.rank; axis++)
    rest.shape.extents[axis] -= origin.at[axis];
  SharedAccess access = shared_access(&rest, layout, MAX_VECTOR, true);
  Tile *tile = new_tile(L, element, layout);
  for (int reg = 0; reg < access.addresses.registers; reg++) {
    int regs[MAX_VECTOR], count, offset;
    if (!registers_at(&rest, &access, layout, reg, regs, &count))
      continue;
    Val values[MAX_VECTOR];
    Coords coords = layout_register_coords(&access.addresses, reg);
    Val address = shared_address(L, buffer, &access.addresses, moved(coords, origin), &offset);
    if (access.matrices) {
      const Val *words = ir_instr(L->b, TILE_INSTR_LDMATRIX, IR_PARAMS(access.transposed, offset), IR_LIST(address),
                                  access.matrices, TILE_I32);
      ir_unpack(L->b, words, ir_type(element), count, values);
    } else {
      shared_load(L, address, offset, has_room(L, &rest, layout, coords), element, count, values);
    }
    for (int i = 0; i < count; i++)
      tile->regs[regs[i]] = values[i];
  }
  if (buffer->use) {
    *buffer->use->is_read = true;
    buffer->use->until = L->b->node_count;
  }
  return tile;
}

Resident shared_publish(Lowering *L, const Tile *tile, SharedLayout layout, const char *purpose) {
  Resident buffer = scratch_begin(L, layout, purpose);
  shared_write(L, tile, &buffer);
  scratch_publish(L);
  return buffer;
}
