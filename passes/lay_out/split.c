// Under the hint `split`, the blocks of a cluster take turns at the trips of loops that only add to their sums.
//
//   the loops, over every n-th trip from the block's own, and whatever else reads only the ins
//   tile_gpu.collect of each sum
//   if (this is the first block) { all that needs a sum or touches an output, in its order }
#include "passes/analysis/range.h"
#include "passes/analysis/stream.h"
#include "passes/lay_out/plan.h"
#include "passes/normalize/normalize.h"

typedef struct Split {
  Variant *V;
  MlirBlock block;
  TileOps loops;
  TileMap late; // The ops whose results only the first block has: those loops, and what is left to that block.
} Split;

static TileOps with_inner_ops(Variant *V, MlirOperation op) {
  TileOps ops = tile_ops_within(V->arena, op);
  TILE_PUSH(V->arena, &ops, op);
  return ops;
}

static bool touches_outputs(Variant *V, MlirOperation op) {
  TileOps ops = with_inner_ops(V, op);
  for (int i = 0; i < ops.count; i++) {
    TileOpKind kind = tile_op_kind(ops.items[i]);
    if (kind == TILE_OP_STAGED_WRITE || kind == TILE_OP_PRINT ||
        ((kind == TILE_OP_STAGED_READ || kind == TILE_OP_LOAD_FLAT) && !is_pure(ops.items[i])))
      return true;
  }
  return false;
}

// Only the op's first `operands` count, and all of those within it.
static bool needs_late(const Split *s, MlirOperation op, int operands) {
  TileOps ops = with_inner_ops(s->V, op);
  for (int n = 0; n < ops.count; n++)
    for (int i = 0; i < (n == ops.count - 1 ? operands : operand_count(ops.items[n])); i++)
      if (tile_map_get(&s->late, tile_value_owner(operand_of(ops.items[n], i)).ptr))
        return true;
  return false;
}

static bool is_addend(MlirOpOperand use) {
  switch (tile_op_kind(user_of(use))) {
  case TILE_OP_ARITH_ADDF:
  case TILE_OP_ARITH_ADDI: return true;
  case TILE_OP_ARITH_SUBF:
  case TILE_OP_ARITH_SUBI: return position_of(use) == 0;
  case TILE_OP_MATH_FMA:
  case TILE_OP_MATMUL: return position_of(use) == 2;
  default: return false;
  }
}

// The position at which the block yields a sum, if it does nothing with it but add to it. Otherwise -1.
static int follow_sum(MlirValue sum, MlirBlock block) {
  MlirOpOperand only = {NULL};
  MlirOperation op = {NULL};
  TILE_FOR_EACH_USE (use, sum) {
    MlirOperation user = tile_ancestor_in(block, user_of(use));
    if (!user.ptr)
      continue;
    if (op.ptr && (!mlirOperationEqual(op, user) || tile_op_kind(op) != TILE_OP_SCF_IF))
      return -1;
    op = user;
    only = use;
  }
  if (tile_op_kind(op) == TILE_OP_SCF_IF) {
    int i = result_count(op) ? follow_sum(sum, tile_op_block(op, 0)) : -1;
    return i >= 0 && i == follow_sum(sum, tile_op_block(op, 1)) ? follow_sum(result_at(op, i), block) : -1;
  }
  if (!op.ptr || !mlirOperationEqual(op, user_of(only)))
    return -1;
  if (tile_op_kind(op) == TILE_OP_SCF_FOR) {
    int i = position_of(only) - TILE_FOR_BOUNDS;
    return follow_sum(loop_argument(op, i), loop_body(op)) == i ? follow_sum(result_at(op, i), block) : -1;
  }
  return tile_op_kind(op) == TILE_OP_SCF_YIELD ? position_of(only)
         : is_addend(only)                     ? follow_sum(result_of(op), block)
                                               : -1;
}

static const char *loop_obstacle(const Split *s, MlirOperation loop) {
  if (touches_outputs(s->V, loop))
    return "it writes, prints, or loads from an out";
  if (needs_late(s, loop, TILE_FOR_BOUNDS))
    return "it depends on an out, or on the sums of an earlier loop";
  for (int i = 0; i < result_count(loop); i++) {
    TileElement element = element_of(result_at(loop, i));
    if (!is_tile(result_at(loop, i)) || (element != TILE_F32 && element != TILE_I32))
      return "it carries a value that is no tile of f32 or i32";
    if (follow_sum(loop_argument(loop, i), loop_body(loop)) != i)
      return "it does more with a value that it carries than add to it";
  }
  Range lower = range_of(s->V, operand_of(loop, 0)), step = range_of(s->V, operand_of(loop, 2));
  bool fits = range_fits(0, lower.hi + (Exact)step.hi * s->V->kernel.split, element_of(loop_variable(loop)));
  return lower.lo >= 0 && step.lo > 0 && fits
             ? NULL
             : "it is not known to count up from 0 or more, far from overflow; bound its start and step with `where`";
}

// The kernel's body, or within it a branch that holds all that touches outputs.
static MlirBlock working_block(Variant *V, MlirBlock block) {
  MlirOperation branch = {NULL};
  TILE_FOR_EACH_OP (op, block) {
    if (!touches_outputs(V, op))
      continue;
    if (branch.ptr || tile_op_kind(op) != TILE_OP_SCF_IF || result_count(op))
      return block;
    branch = op;
  }
  if (!branch.ptr || !tile_ops_of_kind(V->arena, branch, TILE_OP_SCF_FOR).count)
    return block;
  bool writes[2] = {false, false};
  for (int i = 0; i < 2 && tile_op_block(branch, i).ptr; i++)
    TILE_FOR_EACH_OP (op, tile_op_block(branch, i))
      writes[i] |= touches_outputs(V, op);
  return writes[0] == writes[1] ? block : working_block(V, tile_op_block(branch, writes[1]));
}

static void sort_ops(Split *s) {
  Variant *V = s->V;
  TILE_FOR_EACH_OP (op, s->block) {
    bool is_loop = tile_op_kind(op) == TILE_OP_SCF_FOR;
    const char *obstacle = is_loop ? loop_obstacle(s, op) : NULL;
    if (obstacle)
      remark(V, mlirOperationGetLocation(op), "the loop is not split, as %s", obstacle);
    if (is_loop && !obstacle)
      TILE_PUSH(V->arena, &s->loops, op);
    if ((is_loop && !obstacle) || touches_outputs(V, op) || needs_late(s, op, operand_count(op)))
      tile_map_put(V->arena, &s->late, op.ptr, s);
  }
}

// The first block keeps the others' sums in shared memory, beside two stages of the loads and a store's buffers.
static int blocks_that_fit(const Split *s) {
  enum { FOR_STORES = 32 << 10 };
  Variant *V = s->V;
  int64_t room = V->target->shared_bytes - FOR_STORES, sums = 0;
  TileOps reads = tile_ops_of_kind(V->arena, V->kernel_op, TILE_OP_STAGED_READ);
  for (int i = 0; i < reads.count; i++)
    if (repeats(V, reads.items[i]) && is_tile(result_of(reads.items[i])))
      room -= 2 * (int64_t)tile_bytes(mlirValueGetType(result_of(reads.items[i])));
  for (int n = 0; n < s->loops.count; n++) {
    for (int i = 0; i < result_count(s->loops.items[n]); i++) {
      Shape padded = shape_of(result_at(s->loops.items[n], i));
      for (int axis = max_int(padded.rank - 2, 0); axis < padded.rank; axis++)
        padded.extents[axis] = round_up(padded.extents[axis], WARP_ROWS);
      sums += (int64_t)shape_count(&padded) * 4 + SWIZZLE_ALIGNMENT;
    }
  }
  return room < sums ? 1 : min_int(V->kernel.split, (int)(1 + room / sums));
}

static void deal_trips(Variant *V, MlirOperation loop, MlirValue rank) {
  TileMaker at = tile_before(loop);
  MlirValue step = operand_of(loop, 2), blocks = tile_make_integer(&at, mlirValueGetType(step), V->blocks);
  MlirValue offset = tile_make_binary(&at, TILE_OP_ARITH_MULI, tile_make_cast(&at, rank, element_of(step)), step);
  mlirOperationSetOperand(loop, 0, tile_make_binary(&at, TILE_OP_ARITH_ADDI, operand_of(loop, 0), offset));
  mlirOperationSetOperand(loop, 2, tile_make_binary(&at, TILE_OP_ARITH_MULI, step, blocks));
  remark(V, at.location, "the loop is split among a cluster of %d blocks%s", V->blocks,
         V->blocks < V->kernel.split ? ", as the sums of more do not fit shared memory" : "");
}

// Every block starts from nothing, and the first adds what the sum started from where the loop stood among the rest.
static void collect(Split *s, MlirOperation loop, int i, MlirOperation branch) {
  MlirValue sum = result_at(loop, i), init = loop_init(loop, i);
  MlirType type = mlirValueGetType(sum);
  TileMaker at = tile_before(branch);
  at.location = mlirOperationGetLocation(loop);
  MlirValue collected = tile_make_value(&at, TILE_OP_STAGED_COLLECT, TILE_VALUES(sum), type), total = collected;
  uint64_t bits;
  if (!is_splat(init, &bits) || bits) {
    bool is_float = element_of(sum) == TILE_F32;
    at = tile_before(loop);
    mlirOperationSetOperand(loop, TILE_FOR_BOUNDS + i, tile_make_bits(&at, type, (uint64_t)is_float << 31));
    at = tile_after(loop);
    total = tile_make_binary(&at, is_float ? TILE_OP_ARITH_ADDF : TILE_OP_ARITH_ADDI, init, collected);
    tile_map_put(s->V->arena, &s->late, tile_defining_op(total).ptr, s);
  }
  mlirValueReplaceAllUsesOfWith(sum, total);
  mlirOperationSetOperand(tile_defining_op(collected), 0, sum);
}

static void rewrite(Split *s) {
  Variant *V = s->V;
  MlirType index = tile_element_type(V->context, TILE_INDEX);
  TileMaker at = tile_before(mlirBlockGetFirstOperation(V->kernel.body));
  MlirValue rank = tile_make_value(&at, TILE_OP_STAGED_RANK, TILE_NO_VALUES, index);
  at = tile_before(mlirBlockGetTerminator(s->block));
  MlirValue is_first = tile_make_compare(&at, TILE_CMPI_EQ, rank, tile_make_integer(&at, index, 0));
  MlirOperation branch = tile_make_with_regions(&at, TILE_OP_SCF_IF, TILE_VALUES(is_first), 0, NULL, 2);
  for (int n = 0; n < s->loops.count; n++) {
    MlirOperation loop = s->loops.items[n];
    deal_trips(V, loop, rank);
    tile_map_put(V->arena, &s->late, loop.ptr, NULL);
    for (int i = 0; i < result_count(loop); i++)
      collect(s, loop, i, branch);
  }
  TileOps ops = tile_ops_of_block(V->arena, s->block);
  for (int i = 0; i < ops.count; i++)
    if (tile_map_get(&s->late, ops.items[i].ptr))
      tile_move(&(TileMaker){.block = tile_op_block(branch, 0)}, ops.items[i]);
  for (int region = 0; region < 2; region++)
    tile_make_effect(&(TileMaker){tile_op_block(branch, region), {NULL}, at.location}, TILE_OP_SCF_YIELD,
                     TILE_NO_VALUES);
  ranges_forget(V);
}

static const char *split_if_possible(Variant *V) {
  if (!V->target->most_cluster)
    return "it needs sm_90 or later";
  if (V->kernel.is_threads || V->blocks > 1)
    return V->kernel.is_threads ? "one thread runs an instance" : "its tiles already span a cluster";
  Split s = {.V = V, .block = working_block(V, V->kernel.body)};
  sort_ops(&s);
  if (!s.loops.count)
    return "no outermost scf.for only adds to its sums";
  int blocks = blocks_that_fit(&s);
  if (blocks == 1)
    return "another block's sums do not fit shared memory; use smaller tiles";
  tile_set_int(V->op, TILE_KEY_CLUSTER, V->blocks = blocks);
  rewrite(&s);
  return NULL;
}

void split_loops(Variant *V) {
  const char *obstacle = V->kernel.split > 1 ? split_if_possible(V) : NULL;
  if (obstacle)
    remark(V, mlirOperationGetLocation(V->kernel_op), "the hint `split` is ignored, as %s", obstacle);
}
