// The order in which persistent blocks take instances. An *item* is one instance for each block of a cluster, or one
// that spans them, or where they work apart just one. Items are dealt out in rounds, of one for each *taker*.
#include "passes/codegen/kernel/control_flow.h"
#include "passes/codegen/kernel/grid.h"
#include "passes/codegen/kernel/walk.h"
#include "passes/codegen/threads/sync.h"

#include <string.h>

static void item_positions(Lowering *L, Val item, Val *positions) {
  Ir *b = L->b;
  int band = tile_get_int(L->roles->op, TILE_KEY_BAND);
  grid_positions(L, item, positions);
  if (!band)
    return;
  int rows = L->V->order[L->kernel.rank - 2], columns = L->V->order[L->kernel.rank - 1];
  Val first = ir_mul_by(b, ir_divu_by(b, positions[rows], band), band);
  Val height = ir_clamp(b, ir_sub(b, grid_items_on(L, rows), first), 1, band);
  Val within =
      ir_add(b, ir_mul(b, ir_remu_by(b, positions[rows], band), grid_items_on(L, columns)), positions[columns]);
  positions[rows] = ir_assume(ir_add(b, first, ir_remu(b, within, height)), 0, grid_items_on(L, rows)->hi - 1);
  positions[columns] = ir_assume(ir_divu(b, within, height), 0, grid_items_on(L, columns)->hi - 1);
}

static bool reads_in_loop(Lowering *L, MlirOperation instances) {
  TileOps loops = tile_ops_of_kind(L->arena, instances, TILE_OP_SCF_FOR);
  for (int i = 0; i < loops.count; i++)
    if (tile_ops_of_kind(L->arena, loops.items[i], TILE_OP_STAGED_READ).count)
      return true;
  return false;
}

// LLVM's strength reduction builds a loop's addresses anew from their terms, and leaves any division by a variable
// among those inside the loop. It does not see through this.
static Val hide_divisions(Ir *b, Val x) {
  if (x->type != TILE_I32 || ir_is_constant(x))
    return x;
  return ir_assume(ir_hide(b, x), x->lo, x->hi);
}

// Where an axis ends within a cluster, the spare blocks repeat its last instance.
static void set_ids(Lowering *L, MlirOperation instances) {
  Ir *b = L->b;
  Val positions[TILE_MAX_RANK];
  memcpy(positions, L->roles->positions, sizeof positions);
  if (L->variant->cluster > L->V->blocks) {
    int axis = tile_get_int(L->roles->op, TILE_KEY_CLUSTER_AXIS);
    Val position = ir_add(b, ir_mul_by(b, positions[axis], L->variant->cluster), ir_resize(b, L->rank, L->offset_type));
    position = ir_select(b, L->roles->apart, positions[axis], position);
    Val last = ir_resize(b, ir_plus(b, grid_instances_on(L, axis), -1), L->offset_type);
    L->active = ir_at_most(b, position, last);
    positions[axis] = ir_min(b, position, last);
  }
  bool hides = reads_in_loop(L, instances);
  for (int axis = 0; axis < L->kernel.rank; axis++)
    grid_set_id(L, axis, hides ? hide_divisions(b, positions[axis]) : positions[axis]);
}

// Of `count` items from `first` on, the one with the k-th lowest position on the fastest axis. They are seen as rows of
// that axis's length, so each column has one position, and the first columns have one more item than the others.
static Val kth_lowest(Lowering *L, Val first, Val count, Val k) {
  Ir *b = L->b;
  Val length = grid_items_on(L, L->V->order[L->kernel.rank - 1]), one = ir_like(b, k, 1);
  Val rows = ir_divu(b, count, length), taller = ir_remu(b, count, length);
  Val lowest = ir_sub(b, length, ir_remu(b, first, length)); // The column of position 0, or one past the last.
  Val from_end = ir_sub(b, count, ir_add(b, ir_mul(b, lowest, rows), ir_min(b, lowest, taller)));
  k = ir_select(b, ir_less(b, k, from_end), ir_add(b, k, ir_sub(b, count, from_end)), ir_sub(b, k, from_end));
  Val is_tall = ir_less(b, k, ir_mul(b, taller, ir_add(b, rows, one)));
  Val height = ir_select(b, is_tall, ir_add(b, rows, one), ir_max(b, rows, one));
  k = ir_select(b, is_tall, k, ir_sub(b, k, taller));
  return ir_add(b, first, ir_add(b, ir_mul(b, ir_remu(b, k, height), length), ir_divu(b, k, height)));
}

// Where work has a slope along the fastest axis, an item from the front of the grid and its mirror image from the back
// always add up to the same. The items in the middle, which fill the last two to four rounds, go longest first.
static Val balance(Lowering *L, Val dealt, Val round, Val takers, Val own) {
  Ir *b = L->b;
  Val items = grid_items(L), last = ir_plus(b, items, -1), item;
  Val pairs = ir_max(b, ir_plus(b, ir_shr_by(b, ir_divu(b, items, takers), 1), -1), ir_like(b, items, 0));
  ir_if_begin(b, ir_less(b, ir_shr_by(b, round, 1), pairs));
  Val front = ir_add(b, ir_mul(b, ir_shr_by(b, round, 1), takers), own);
  item = ir_select(b, ir_equals(b, ir_mask(b, round, 1), 1), ir_sub(b, last, front), front);
  ir_else(b, 1, &item);
  Val first = ir_mul(b, pairs, takers), paired = ir_add(b, first, first);
  item = kth_lowest(L, first, ir_sub(b, items, paired), ir_sub(b, dealt, paired));
  ir_if_end(b, 1, &item);
  return tile_get_int(L->roles->op, TILE_KEY_SLOPE) > 0 ? ir_sub(b, last, item) : item;
}

void lower_instances(Lowering *L, MlirOperation op) {
  Ir *b = L->b;
  bool alternates = tile_has(L->roles->op, TILE_KEY_ALTERNATE);
  int cluster = L->variant->cluster;
  Val items = grid_items(L), one = ir_like(b, items, 1);
  Val blocks = ir_resize(b, ir_gpu_id(b, TILE_OP_GPU_GRID_DIM, 0, UINT16_MAX), items->type);
  Val block = ir_resize(b, ir_gpu_id(b, TILE_OP_GPU_BLOCK_ID, 0, UINT16_MAX), items->type);
  Val takers = ir_max(b, ir_select(b, L->roles->apart, blocks, ir_divu_by(b, blocks, cluster)), one);
  Val own = ir_select(b, L->roles->apart, block, ir_divu_by(b, block, cluster));
  Val mirror = ir_sub(b, ir_plus(b, takers, -1), own), full_rounds = ir_divu(b, items, takers);
  Val backwards = alternates ? ir_equals(b, ir_mask(b, full_rounds, 1), 1) : ir_bool(b, false);
  Val in_last = ir_less(b, ir_select(b, backwards, mirror, own), ir_remu(b, items, takers));
  Carry before = own_state(L), carry = own_state(L);
  Val rounds = ir_add(b, full_rounds, ir_resize_unsigned(b, in_last, items->type));
  Val round = ir_for_begin(b, ir_like(b, items, 0), rounds, one, carry.count, carry.values);
  L->roles->round = round;
  L->roles->more_items = ir_less(b, ir_plus(b, round, 1), rounds);
  set_own_state(L, carry);
  sync_loop_begin(L);
  MlirOperation first = mlirBlockGetFirstOperation(tile_op_block(op, 0));
  if (tile_op_kind(first) == TILE_OP_STAGED_BRIEFED) {
    receive_brief(L, first);
  } else {
    backwards = alternates ? ir_equals(b, ir_mask(b, round, 1), 1) : backwards;
    Val item = ir_add(b, ir_mul(b, round, takers), ir_select(b, backwards, mirror, own));
    if (tile_has(L->roles->op, TILE_KEY_SLOPE))
      item = balance(L, item, round, takers, own);
    item_positions(L, ir_assume(item, 0, items->hi - 1), L->roles->positions);
  }
  set_ids(L, op);
  lower_block(L, tile_op_block(op, 0));
  send_what_is_left(L);
  sync_forget_global(L);
  sync_loop_end(L);
  carry = own_state(L);
  ir_for_end(b, carry.values);
  set_own_state(L, before);
}
