// The blocks that split a loop send their sums to the first, which adds them in the order of the blocks.
//
// Each collect has an inbox there, with a `full` mbarrier that counts the bytes that land. A persistent block comes
// round again, and then waits at its own `free` mbarrier, at which the first block's warps arrive when they are back
// too. So every signal is awaited, and no block has to outlive its work.
#include "passes/analysis/buffers.h"
#include "passes/codegen/collective/collective.h"
#include "passes/codegen/threads/shared_access.h"

enum { FULL = 0, FREE = MBARRIER_BYTES, WORD_BYTES = 4 };

static int inbox_begin(MlirOperation op) { return tile_get_int(op, TILE_KEY_OFFSET); }

void open_inbox(Lowering *L, MlirOperation op) {
  for (int offset = FULL; offset <= FREE; offset += FREE)
    ir_do(L->b, TILE_INSTR_MBARRIER_INIT,
          IR_PARAMS(offset == FULL ? 1 : L->threads / WARP_LANES, inbox_begin(op) + offset),
          IR_LIST(shared_base(L), ir_bool(L->b, true)));
}

void count_collects(Lowering *L, TileOps ops) {
  for (int i = 0; i < ops.count; i++) {
    if (tile_op_kind(ops.items[i]) != TILE_OP_STAGED_COLLECT)
      continue;
    Val *count = TILE_NEW(L->arena, Val, 1);
    tile_map_put(L->arena, &L->collects, ops.items[i].ptr, count);
    carry_along(L, count, ir_i32(L->b, 0));
  }
}

// This thread's number among those that are no replicas of each other.
static Val own_slot(Lowering *L, const Layout *layout) {
  Val slot = ir_i32(L->b, 0);
  FOR_DIGITS (digit, layout) {
    if (digit->source == DIGIT_REGISTER)
      continue;
    int below = 1;
    FOR_DIGITS (other, layout)
      if (other->source != DIGIT_REGISTER &&
          (other->source != digit->source ? other->source < digit->source : other->unit < digit->unit))
        below *= other->size;
    slot = ir_add(L->b, slot, ir_mul_by(L->b, thread_digit(L, digit), below));
  }
  return slot;
}

// It holds [block, from the second][vector of registers][slot].
typedef struct Inbox {
  int begin, vector, block_bytes, register_bytes;
  Val own; // This thread's first vector from the second block.
  Val count;
} Inbox;

static void send(Lowering *L, const Inbox *box, const Tile *tile) {
  Ir *b = L->b;
  ir_if_begin(b, is_leader(L, tile->layout));
  // A new barrier counts as having finished the phase before its first.
  if (L->roles)
    ir_do(b, TILE_INSTR_MBARRIER_WAIT, IR_PARAMS(box->begin + FREE),
          IR_LIST(shared_base(L), ir_xor(b, ir_mask(b, box->count, 1), ir_i32(b, 1))));
  Val operands[2 + VECTOR_BYTES / WORD_BYTES] = {
      ir_add(b, box->own, ir_mul_by(b, ir_plus(b, L->rank, -1), box->block_bytes)),
      ir_plus(b, shared_base(L), box->begin + FULL)};
  for (int reg = 0; reg < tile->layout->registers; reg += box->vector) {
    for (int i = 0; i < box->vector; i++)
      operands[2 + i] = ir_as_integer(b, tile->regs[reg + i]);
    ir_do(b, TILE_INSTR_ST_CLUSTER, IR_PARAMS(0, reg * box->register_bytes), (IrList){2 + box->vector, operands});
  }
  ir_if_end(b, 0, NULL);
}

static void invite(Lowering *L, const Inbox *box) {
  Ir *b = L->b;
  ir_if_begin(b, ir_less(b, ir_i32(b, 0), box->count));
  ir_do(b, TILE_INSTR_FENCE_ASYNC, IR_NO_PARAMS, IR_NO_OPERANDS);
  ir_do(b, TILE_INSTR_WARP_SYNC, IR_NO_PARAMS, IR_NO_OPERANDS);
  Val block = ir_plus(b, ir_remu_by(b, L->thread, WARP_LANES), 1);
  ir_do(b, TILE_INSTR_MBARRIER_ARRIVE_AT, IR_PARAMS(box->begin + FREE),
        IR_LIST(shared_base(L), ir_min(b, block, ir_i32(b, L->V->blocks - 1)),
                ir_less(b, block, ir_i32(b, L->V->blocks))));
  ir_if_end(b, 0, NULL);
}

static void receive(Lowering *L, const Inbox *box, Tile *sums) {
  Ir *b = L->b;
  if (L->roles)
    invite(L, box);
  ir_if_begin(b, ir_equals(b, L->thread, 0));
  ir_do(b, TILE_INSTR_MBARRIER_EXPECT, IR_PARAMS((L->V->blocks - 1) * box->block_bytes, box->begin + FULL),
        IR_LIST(shared_base(L)));
  ir_if_end(b, 0, NULL);
  ir_do(b, TILE_INSTR_MBARRIER_WAIT, IR_PARAMS(box->begin + FULL), IR_LIST(shared_base(L), ir_mask(b, box->count, 1)));
  for (int block = 0; block < L->V->blocks - 1; block++) {
    for (int reg = 0; reg < sums->layout->registers; reg += box->vector) {
      Val terms[VECTOR_BYTES / WORD_BYTES], *regs = sums->regs + reg;
      shared_load(L, box->own, block * box->block_bytes + reg * box->register_bytes, ir_bool(b, true), sums->element,
                  box->vector, terms);
      for (int i = 0; i < box->vector; i++)
        regs[i] = sums->element == TILE_I32 ? ir_add(b, regs[i], terms[i])
                                            : ir_float_binary(b, TILE_OP_ARITH_ADDF, regs[i], terms[i], 0);
    }
  }
}

void lower_collect(Lowering *L, MlirOperation op) {
  Ir *b = L->b;
  const Tile *own = tile_of(L, operand_of(op, 0));
  int registers = own->layout->registers;
  Val *count = tile_map_get(&L->collects, op.ptr);
  Inbox box = {.begin = inbox_begin(op),
               .vector = power_dividing(registers, VECTOR_BYTES / WORD_BYTES),
               .block_bytes = sent_bytes(L->V, op),
               .register_bytes = sent_bytes(L->V, op) / registers,
               .count = count ? *count : ir_i32(b, 0)};
  box.own = ir_add(b, ir_plus(b, shared_base(L), box.begin + 2 * MBARRIER_BYTES),
                   ir_mul_by(b, own_slot(L, own->layout), box.vector * WORD_BYTES));
  Tile *sums = new_tile(L, own->element, own->layout);
  for (int reg = 0; reg < registers; reg++)
    sums->regs[reg] = own->regs[reg];
  ir_if_begin(b, ir_less(b, ir_i32(b, 0), L->rank));
  send(L, &box, own);
  ir_else(b, registers, sums->regs);
  receive(L, &box, sums);
  ir_if_end(b, registers, sums->regs);
  define(L, result_of(op), sums);
  if (count) // It goes 0, 1, 2, 1, 2 and so on.
    *count = ir_plus(b, ir_mask(b, *count, 1), 1);
}
