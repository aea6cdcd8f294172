// The frame of a kernel with roles: its clusters, its two branches, and the turns of its warp groups.
#include "passes/codegen/collective/collective.h"
#include "passes/codegen/kernel/grid.h"
#include "passes/codegen/kernel/walk.h"

MlirOperation find_roles(const Lowering *L) {
  MlirOperation op = mlirBlockGetFirstOperation(L->kernel.body);
  while (op.ptr && tile_op_kind(op) != TILE_OP_STAGED_ROLES)
    op = mlirOperationGetNextInBlock(op);
  return op;
}

// Sharing saves at most a quarter of the time, and mostly nothing, so it is not worth a tenth of the blocks.
static Val would_idle(Lowering *L, int axis) {
  enum { ONE_IN = 10 };
  Ir *b = L->b;
  Val instances = grid_instances_on(L, axis);
  Val few = ir_resize(b, ir_min(b, instances, ir_like(b, instances, ONE_IN * L->variant->cluster)), TILE_I32);
  Val spare = ir_remu_by(b, ir_sub(b, ir_i32(b, ONE_IN * L->variant->cluster), few), L->variant->cluster);
  return ir_at_most(b, few, ir_mul_by(b, spare, ONE_IN - 1));
}

void roles_begin(Lowering *L, MlirOperation op) {
  TileVariant *variant = L->variant;
  L->roles = TILE_NEW(L->arena, Roles, 1);
  L->roles->op = op;
  variant->threads += GROUP_THREADS;
  variant->resident = 1 + tile_has(L->V->op, TILE_KEY_PAIRED);
  variant->cluster = max_int(1, tile_get_int(op, TILE_KEY_CLUSTER));
  int axis = tile_get_int(op, TILE_KEY_CLUSTER_AXIS);
  bool has_neighbours = variant->cluster > L->V->blocks;
  if (has_neighbours)
    variant->by[axis] *= variant->cluster;
  L->roles->apart = has_neighbours && tile_has(op, TILE_KEY_MAY_PART) ? would_idle(L, axis) : ir_bool(L->b, false);
  L->rank = ir_remu_by(L->b, ir_gpu_id(L->b, TILE_OP_GPU_BLOCK_ID, 0, UINT16_MAX), variant->cluster);
}

// Each warp group has a barrier, at which the group before it arrives when it has started its own products.
static void use_turn(Lowering *L, bool passes) {
  Ir *b = L->b;
  Val group = ir_remu_by(b, ir_plus(b, L->group, passes), L->threads / GROUP_THREADS);
  ir_do(b, passes ? TILE_INSTR_BAR_ARRIVE : TILE_INSTR_BAR_SYNC, IR_PARAMS(2 * GROUP_THREADS),
        IR_LIST(ir_plus(b, group, tile_get_int(L->roles->op, TILE_KEY_TURN_BARRIERS))));
}

void lower_turn(Lowering *L, MlirOperation op) { use_turn(L, tile_op_kind(op) == TILE_OP_STAGED_PASS_TURN); }

// The last group gives the first its first turn, and in the end the first takes the one that is left over.
static void end_of_turns(Lowering *L, bool opening) {
  if (!tile_has(L->roles->op, TILE_KEY_TURN_BARRIERS))
    return;
  ir_if_begin(L->b, ir_equals(L->b, L->group, opening ? L->threads / GROUP_THREADS - 1 : 0));
  use_turn(L, opening);
  ir_if_end(L->b, 0, NULL);
}

static void set_registers(Lowering *L, bool of_consumers) {
  int registers[2];
  if (tile_get_ints(L->roles->op, TILE_KEY_REGISTERS, 2, registers))
    ir_do(L->b, TILE_INSTR_SETMAXNREG, IR_PARAMS(registers[of_consumers], of_consumers), IR_NO_OPERANDS);
}

static void meet(Lowering *L, bool releases) {
  if (L->variant->cluster > 1) {
    ir_do(L->b, TILE_INSTR_CLUSTER_ARRIVE, IR_PARAMS(releases), IR_NO_OPERANDS);
    ir_do(L->b, TILE_INSTR_CLUSTER_WAIT, IR_NO_PARAMS, IR_NO_OPERANDS);
  } else if (!releases) {
    ir_barrier(L->b);
  }
}

static void initialize(Lowering *L, TileOps ops) {
  Ir *b = L->b;
  ir_if_begin(b, ir_equals(b, L->thread, L->threads));
  for (int i = 0; i < ops.count; i++) {
    if (tile_op_kind(ops.items[i]) == TILE_OP_STAGED_RING)
      initialize_mbarriers(L, ops.items[i]);
    else if (tile_op_kind(ops.items[i]) == TILE_OP_STAGED_BRIEF)
      initialize_briefs(L);
    else if (tile_op_kind(ops.items[i]) == TILE_OP_STAGED_COLLECT)
      open_inbox(L, ops.items[i]);
    else if (tile_has(ops.items[i], TILE_KEY_BOX))
      ir_do(b, TILE_INSTR_TMA_PREFETCH, IR_NO_PARAMS, IR_LIST(tensor_map_of(L, ops.items[i])));
  }
  ir_do(b, TILE_INSTR_FENCE_MBARRIER_INIT, IR_NO_PARAMS, IR_NO_OPERANDS);
  ir_if_end(b, 0, NULL);
  meet(L, false);
}

static Val is_first_producer_warp(Lowering *L) { return ir_equals(L->b, L->warp, L->threads / WARP_LANES); }

// ptxas puts a loop over the lanes round each TMA copy, unless it sees that one lane was elected.
void alone_begin(Lowering *L, bool each_warp) {
  if (ir_is_constant(L->thread))
    return;
  if (!each_warp)
    ir_if_begin(L->b, is_first_producer_warp(L));
  ir_if_begin(L->b, *ir_instr(L->b, TILE_INSTR_ELECT, IR_NO_PARAMS, IR_NO_OPERANDS, 1, TILE_I1));
}

void alone_end(Lowering *L, bool each_warp) {
  for (int depth = ir_is_constant(L->thread) ? 0 : 2 - each_warp; depth > 0; depth--)
    ir_if_end(L->b, 0, NULL);
}

// Its whole warp waits. After a loop in one lane, ptxas would take the warp to have diverged for good.
void await_alone(Lowering *L, Val mbarrier, int offset, Val parity) {
  bool has_company = !ir_is_constant(L->thread);
  if (has_company)
    ir_if_begin(L->b, is_first_producer_warp(L));
  ir_do(L->b, TILE_INSTR_MBARRIER_WAIT, IR_PARAMS(offset), IR_LIST(mbarrier, parity));
  if (has_company) {
    ir_do(L->b, TILE_INSTR_WARP_SYNC, IR_NO_PARAMS, IR_NO_OPERANDS);
    ir_if_end(L->b, 0, NULL);
  }
}

// TMA alone needs one thread.
static void lower_producer(Lowering *L, MlirOperation op) {
  Ir *b = L->b;
  Val thread = L->thread;
  bool by_threads = tile_has(op, TILE_KEY_BY_THREADS);
  set_registers(L, false);
  if (!by_threads)
    alone_begin(L, false);
  L->thread = by_threads ? ir_remu_by(b, thread, GROUP_THREADS) : ir_i32(b, 0);
  lower_block(L, tile_op_block(op, 0));
  L->thread = thread;
  if (!by_threads)
    alone_end(L, false);
}

static void lower_consumers(Lowering *L, MlirOperation op, TileOps ops) {
  set_registers(L, true);
  L->barrier = tile_get_int(op, TILE_KEY_BARRIER);
  for (int i = 0; i < ops.count; i++)
    if (tile_has(ops.items[i], TILE_KEY_DEFERRED))
      prepare_deferred(L, ops.items[i]);
  count_collects(L, ops);
  end_of_turns(L, true);
  lower_block(L, tile_op_block(op, 1));
  end_of_turns(L, false);
  if (tile_has(op, TILE_KEY_STORE_BUFFERS))
    await_tma_stores(L);
}

void lower_roles(Lowering *L, MlirOperation op) {
  TileOps ops = tile_ops_within(L->arena, L->V->kernel_op);
  initialize(L, ops);
  await_earlier_grids(L);
  ir_if_begin(L->b, ir_equals(L->b, L->group, L->threads / GROUP_THREADS));
  lower_producer(L, op);
  ir_else(L->b, 0, NULL);
  lower_consumers(L, op, ops);
  ir_if_end(L->b, 0, NULL);
  // No block may leave until the others have released the stages that they share with it.
  bool shares = false;
  for (int i = 0; i < ops.count; i++)
    shares |= tile_has(ops.items[i], TILE_KEY_MULTICAST);
  if (shares)
    meet(L, true);
}
