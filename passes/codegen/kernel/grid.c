#include "passes/codegen/kernel/grid.h"

#include "passes/analysis/buffers.h"
#include "passes/codegen/collective/collective.h"
#include "passes/codegen/kernel/walk.h"
#include "passes/codegen/memory/coalesce.h"

void grid_init(Lowering *L) {
  L->variant->threads = L->threads;
  L->variant->cluster = L->V->blocks;
  L->rank = ir_remu_by(L->b, ir_gpu_id(L->b, TILE_OP_GPU_BLOCK_ID, 0, L->V->blocks > 1 ? INT32_MAX : 0), L->V->blocks);
  for (int axis = 0; axis < L->kernel.rank; axis++) {
    L->grid_extents[axis] = extent_value(L, L->contract->grid[axis].extent);
    L->variant->by[axis] = L->kernel.is_threads ? L->kernel.threads[axis] : L->kernel.by[axis];
    L->variant->threads *= L->kernel.is_threads ? (int)L->kernel.threads[axis] : 1;
  }
}

// An empty grid is never launched, so there is at least one.
static Val steps_over(Lowering *L, int axis, int64_t step) {
  Ir *b = L->b;
  return ir_plus(b, ir_divu_by(b, ir_plus(b, ir_max(b, L->grid_extents[axis], ir_i64(b, 1)), -1), step), 1);
}

Val grid_instances_on(Lowering *L, int axis) { return steps_over(L, axis, L->kernel.by[axis]); }

Val grid_items_on(Lowering *L, int axis) {
  Val items = ir_resize(L->b, steps_over(L, axis, L->variant->by[axis]), L->offset_type);
  return L->roles ? ir_select(L->b, L->roles->apart, ir_resize(L->b, grid_instances_on(L, axis), L->offset_type), items)
                  : items;
}

Val grid_items(Lowering *L) {
  Val items = ir_constant(L->b, L->offset_type, 1);
  for (int axis = 0; axis < L->kernel.rank; axis++)
    items = ir_mul(L->b, items, grid_items_on(L, axis));
  return ir_assume(items, 1, L->variant->facts.small ? TILE_SMALL_LIMIT : INT64_MAX);
}

void grid_positions(Lowering *L, Val number, Val *positions) {
  for (int i = L->kernel.rank - 1; i >= 0; i--) {
    int axis = L->V->order[i];
    Val items = grid_items_on(L, axis);
    positions[axis] = ir_assume(i ? ir_remu(L->b, number, items) : number, 0, items->hi - 1);
    number = ir_divu(L->b, number, items);
  }
}

void grid_set_id(Lowering *L, int axis, Val position) {
  Val id = position->lo == position->hi ? ir_i64(L->b, position->lo) : ir_resize(L->b, position, TILE_I64);
  L->ids[axis] = ir_assume(id, 0, grid_instances_on(L, axis)->hi - 1);
}

void grid_set_ids(Lowering *L, Val number) {
  Val positions[TILE_MAX_RANK];
  grid_positions(L, number, positions);
  for (int axis = 0; axis < L->kernel.rank; axis++)
    grid_set_id(L, axis, positions[axis]);
}

// Whether the blocks all lie on the first dimension of the launch.
static bool is_one_row(Lowering *L) { return L->variant->facts.small || grid_items(L)->hi <= INT32_MAX / L->V->blocks; }

static Val block_number(Lowering *L) {
  Ir *b = L->b;
  if (is_one_row(L)) {
    int64_t most = grid_items(L)->hi * L->V->blocks - 1;
    return ir_resize(b, ir_gpu_id(b, TILE_OP_GPU_BLOCK_ID, 0, most < INT32_MAX ? most : INT32_MAX), L->offset_type);
  }
  Val number = ir_i64(b, 0);
  for (int dimension = 2; dimension >= 0; dimension--) {
    Val id = ir_resize(b, ir_gpu_id(b, TILE_OP_GPU_BLOCK_ID, dimension, INT32_MAX), TILE_I64);
    number = ir_add(
        b, ir_mul(b, number, ir_resize(b, ir_gpu_id(b, TILE_OP_GPU_GRID_DIM, dimension, INT32_MAX), TILE_I64)), id);
  }
  return number;
}

// In a `threads` kernel each thread is an instance, and those past the edge run nothing.
static void lower_threads(Lowering *L, Val number) {
  Ir *b = L->b;
  Val blocks[TILE_MAX_RANK];
  grid_positions(L, number, blocks);
  Val thread = ir_gpu_id(b, TILE_OP_GPU_THREAD_ID, 0, L->variant->threads - 1), inside = ir_bool(b, true);
  Val lane = ir_remu_by(b, thread, WARP_LANES);
  for (int axis = L->kernel.rank - 1; axis >= 0; axis--) {
    int64_t step = L->kernel.threads[axis];
    Val own = ir_resize(b, ir_remu_by(b, thread, step), TILE_I64);
    L->ids[axis] = ir_add(b, ir_mul_by(b, ir_resize(b, blocks[axis], TILE_I64), step), own);
    inside = ir_and(b, inside, ir_less(b, L->ids[axis], L->grid_extents[axis]));
    thread = ir_divu_by(b, thread, step);
  }
  int last = L->kernel.rank - 1;
  ir_if_begin(b, inside);
  Val whole_warp = ir_bool(b, false);
  if (last >= 0 && L->kernel.threads[last] % WARP_LANES == 0)
    whole_warp = ir_less(b, ir_or(b, L->ids[last], ir_i64(b, WARP_LANES - 1)), L->grid_extents[last]);
  coalesce_begin(L, lane, whole_warp);
  lower_block(L, L->kernel.body);
  coalesce_end(L);
  ir_if_end(b, 0, NULL);
}

static void open_for_cluster(Lowering *L, TileOps ops) {
  Ir *b = L->b;
  bool has_mailboxes = mailbox_bytes(L->V);
  if (has_mailboxes)
    carry_along(L, &L->exchanges, ir_i32(b, 0));
  ir_if_begin(b, ir_equals(b, L->thread, 0));
  if (has_mailboxes)
    open_mailboxes(L);
  for (int i = 0; i < ops.count; i++)
    if (tile_op_kind(ops.items[i]) == TILE_OP_STAGED_COLLECT)
      open_inbox(L, ops.items[i]);
  ir_do(b, TILE_INSTR_FENCE_MBARRIER_INIT, IR_NO_PARAMS, IR_NO_OPERANDS);
  ir_if_end(b, 0, NULL);
  ir_do(b, TILE_INSTR_CLUSTER_ARRIVE, IR_PARAMS(false), IR_NO_OPERANDS);
}

// The blocks wait for each other's mailboxes as late as they can, with their loads under way.
static void lower_instance(Lowering *L) {
  TileOps ops = tile_ops_within(L->arena, L->V->kernel_op);
  for (int i = 0; i < ops.count && !L->meeting.ptr; i++)
    if (tile_has(ops.items[i], TILE_KEY_WHOLE) || tile_op_kind(ops.items[i]) == TILE_OP_STAGED_COLLECT)
      L->meeting = tile_ancestor_in(L->kernel.body, ops.items[i]);
  if (L->meeting.ptr)
    open_for_cluster(L, ops);
  lower_block(L, L->kernel.body);
}

void await_earlier_grids(Lowering *L) {
  if (L->variant->starts_early)
    ir_do(L->b, TILE_INSTR_GRID_WAIT, IR_NO_PARAMS, IR_NO_OPERANDS);
}

void lower_plain_grid(Lowering *L) {
  Ir *b = L->b;
  Val number = ir_divu_by(b, block_number(L), L->V->blocks), items = grid_items(L);
  bool may_overhang = !is_one_row(L);
  await_earlier_grids(L);
  if (may_overhang) {
    ir_if_begin(b, ir_compare(b, TILE_CMPI_ULT, number, items));
    // A node of its own, since the range that it is about to get holds only in here.
    number = ir_pure(b, TILE_OP_ARITH_MINUI, number->type, 2, (Val[]){number, items}, 0, 0);
  }
  if (L->kernel.is_threads) {
    lower_threads(L, number);
  } else {
    grid_set_ids(L, L->instance = number);
    lower_instance(L);
  }
  if (may_overhang)
    ir_if_end(b, 0, NULL);
}
