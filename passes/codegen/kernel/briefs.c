// The slots of shared memory through which the producer briefs the consumers, one for each round in turn.
#include "passes/analysis/briefs.h"
#include "passes/codegen/kernel/walk.h"
#include "passes/codegen/threads/shared_access.h"

enum { FULL = 0, EMPTY = MBARRIER_BYTES, FIELDS = 2 * MBARRIER_BYTES };

static int slot_bytes(const Lowering *L) { return brief_slot_bytes(L->V, operand_count(find_brief(L->roles->op))); }
static int slots_begin(const Lowering *L) { return tile_get_int(L->roles->op, TILE_KEY_BRIEFS); }

void initialize_briefs(Lowering *L) {
  for (int slot = 0; slot < BRIEF_SLOTS; slot++)
    for (int side = FULL; side <= EMPTY; side += MBARRIER_BYTES)
      ir_do(L->b, TILE_INSTR_MBARRIER_INIT,
            IR_PARAMS(side == FULL ? 1 : L->threads / WARP_LANES, slots_begin(L) + slot * slot_bytes(L) + side),
            IR_LIST(shared_base(L), ir_bool(L->b, true)));
}

static Val turn_of(Lowering *L) {
  return ir_resize(L->b, ir_remu_by(L->b, L->roles->round, 2 * BRIEF_SLOTS), TILE_I32);
}
static Val phase_of(Lowering *L) { return ir_divu_by(L->b, turn_of(L), BRIEF_SLOTS); }

// The address of this round's slot, less slots_begin.
static Val slot_of(Lowering *L) {
  return ir_add(L->b, shared_base(L), ir_mul_by(L->b, ir_remu_by(L->b, turn_of(L), BRIEF_SLOTS), slot_bytes(L)));
}

static int field_offset(const Lowering *L, int field) { return slots_begin(L) + FIELDS + field * BRIEF_FIELD_BYTES; }
static TileElement field_type(Val x) { return x->lo >= INT32_MIN && x->hi <= INT32_MAX ? TILE_I32 : TILE_I64; }

void lower_brief(Lowering *L, MlirOperation op) {
  Ir *b = L->b;
  int rank = L->kernel.rank;
  Val *told = L->roles->told = TILE_NEW(L->arena, Val, rank + operand_count(op));
  Val slot = slot_of(L);
  await_alone(L, slot, slots_begin(L) + EMPTY, ir_xor(b, phase_of(L), ir_i32(b, 1)));
  alone_begin(L, false);
  for (int i = 0; i < rank + operand_count(op); i++) {
    told[i] = i < rank ? L->roles->positions[i] : scalar_of(L, operand_of(op, i - rank));
    if (!ir_is_constant(told[i]))
      shared_store(L, slot, field_offset(L, i), ir_bool(b, true), 1,
                   (Val[]){ir_resize(b, told[i], field_type(told[i]))});
  }
  ir_do(b, TILE_INSTR_MBARRIER_ARRIVE, IR_PARAMS(slots_begin(L) + FULL), IR_LIST(slot, ir_bool(b, true)));
  alone_end(L, false);
}

// All that the producer knew of the value holds here too.
static Val hear(Lowering *L, Val slot, int field) {
  Ir *b = L->b;
  Val told = L->roles->told[field], x;
  if (ir_is_constant(told))
    return ir_like(b, told, told->number);
  shared_load(L, slot, field_offset(L, field), ir_bool(b, true), field_type(told), 1, &x);
  ir_assume_multiple(ir_assume(x, told->lo, told->hi), ir_multiple(told, 1 << 30));
  return ir_resize(b, x, told->type);
}

void receive_brief(Lowering *L, MlirOperation op) {
  Ir *b = L->b;
  Val slot = slot_of(L);
  ir_do(b, TILE_INSTR_MBARRIER_WAIT, IR_PARAMS(slots_begin(L) + FULL), IR_LIST(slot, phase_of(L)));
  for (int axis = 0; axis < L->kernel.rank; axis++)
    L->roles->positions[axis] = hear(L, slot, axis);
  for (int i = 0; i < result_count(op); i++)
    define_scalar(L, result_at(op, i), hear(L, slot, L->kernel.rank + i));
  ir_do(b, TILE_INSTR_WARP_SYNC, IR_NO_PARAMS, IR_NO_OPERANDS);
  ir_do(b, TILE_INSTR_MBARRIER_ARRIVE, IR_PARAMS(slots_begin(L) + EMPTY),
        IR_LIST(slot, ir_equals(b, ir_remu_by(b, L->thread, WARP_LANES), 0)));
}
