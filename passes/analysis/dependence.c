#include "passes/analysis/dependence.h"

#include "passes/analysis/briefs.h"

bool is_elementwise(TileOpKind kind) {
  return (tile_op_is_arith(kind) && kind != TILE_OP_ARITH_CONSTANT) || tile_op_is_math(kind) || kind == TILE_OP_CONVERT;
}

bool is_recomputable(MlirOperation op) {
  TileOpKind kind = tile_op_kind(op);
  switch (kind) {
  case TILE_OP_ARITH_CONSTANT:
  case TILE_OP_BROADCAST:
  case TILE_OP_IOTA:
  case TILE_OP_TRANSPOSE:
  case TILE_OP_STAGED_LIVE:
  case TILE_OP_STAGED_RELAYOUT: return true;
  case TILE_OP_RESHAPE: return shapes_differ_by_ones(shape_of(operand_of(op, 0)), shape_of(result_of(op)));
  case TILE_OP_LOAD_FLAT:
  case TILE_OP_STAGED_READ: return tile_handle_of(operand_of(op, 0)).kind == TILE_HANDLE_IN;
  default: return is_elementwise(kind) && result_count(op) == 1;
  }
}

// Two copies of a fused or approximate op may round differently, and so disagree about a branch.
static bool may_round_freely(const Slice *slice, MlirOperation op) {
  bool is_loose =
      slice->V->kernel.fastmath || tile_op_flags(op) & (TILE_FLAG_CONTRACT | TILE_FLAG_ARCP | TILE_FLAG_AFN);
  return is_loose && is_elementwise(tile_op_kind(op)) && tile_element_is_float(element_of(result_of(op)));
}

static void note_obstacle(Slice *slice, MlirOperation op) {
  if (!slice->obstacle.ptr)
    slice->obstacle = op;
}

static void push(Slice *slice, MlirValue value) {
  if (slice_has_value(slice, value))
    return;
  tile_map_put(slice->V->arena, &slice->members, value.ptr, slice);
  TILE_PUSH(slice->V->arena, &slice->work, value);
}

static void push_operands(Slice *slice, MlirOperation op, int count) {
  for (int i = 0; i < count; i++)
    push(slice, operand_of(op, i));
}

static bool mark(Slice *slice, MlirOperation op) {
  bool is_new = !slice_has_op(slice, op);
  tile_map_put(slice->V->arena, &slice->members, op.ptr, slice);
  return is_new;
}

static MlirOperation end_of(MlirOperation op, int region) { return mlirBlockGetTerminator(tile_op_block(op, region)); }

static void push_control(Slice *slice, MlirOperation op) {
  if (!mark(slice, op))
    return;
  TileOpKind kind = tile_op_kind(op);
  if (kind == TILE_OP_SCF_WHILE)
    push_operands(slice, end_of(op, 0), 1);
  else
    push_operands(slice, op, kind == TILE_OP_SCF_FOR ? TILE_FOR_BOUNDS : operand_count(op));
}

// A result of a loop or branch, or an argument of its regions.
static void push_passed(Slice *slice, MlirOperation op, MlirValue value) {
  bool is_result = mlirValueIsAOpResult(value);
  int i = (int)(is_result ? mlirOpResultGetResultNumber(value) : mlirBlockArgumentGetArgNumber(value));
  if (slice->ignores_bounds && tile_op_kind(op) == TILE_OP_SCF_FOR && !is_result && !i)
    return;
  push_control(slice, op);
  if (tile_op_kind(op) == TILE_OP_SCF_IF) {
    push(slice, operand_of(end_of(op, 0), i));
    push(slice, operand_of(end_of(op, 1), i));
  } else if (tile_op_kind(op) == TILE_OP_SCF_FOR) {
    if (!is_result && !i--)
      return;
    push(slice, result_at(op, i));
    push(slice, loop_argument(op, i));
    push(slice, loop_init(op, i));
    push(slice, operand_of(loop_yield(op), i));
  } else if (!is_result && mlirBlockEqual(mlirBlockArgumentGetOwner(value), tile_op_block(op, 0))) {
    push(slice, operand_of(op, i));
    push(slice, operand_of(end_of(op, 1), i));
  } else {
    push(slice, result_at(op, i));
    push(slice, mlirBlockGetArgument(tile_op_block(op, 1), i));
    push(slice, operand_of(end_of(op, 0), 1 + i));
  }
  if (is_tile(value))
    note_obstacle(slice, op);
}

static void push_op(Slice *slice, MlirOperation op) {
  if (!mark(slice, op))
    return;
  TileOpKind kind = tile_op_kind(op);
  bool is_handle_op = kind == TILE_OP_ID || kind == TILE_OP_STAGED_RANK || kind == TILE_OP_DIM ||
                      kind == TILE_OP_SLICE || kind == TILE_OP_SEGMENT;
  if (!is_handle_op && (!is_recomputable(op) || may_round_freely(slice, op)))
    note_obstacle(slice, op);
  slice->ids |= kind == TILE_OP_ID ? 1u << tile_op_axis(op) : 0;
  slice->uses_rank |= kind == TILE_OP_STAGED_RANK;
  slice->reads_memory |= kind == TILE_OP_STAGED_READ || kind == TILE_OP_LOAD_FLAT || kind == TILE_OP_SEGMENT;
  slice->reads_tiles |= kind == TILE_OP_STAGED_READ && is_tile(result_of(op));
  push_operands(slice, op, operand_count(op));
  // A combiner may use scalars from outside.
  TileOps inner = tile_ops_within(slice->V->arena, op);
  for (int i = 0; i < inner.count; i++)
    push_operands(slice, inner.items[i], operand_count(inner.items[i]));
}

static void settle(Slice *slice) {
  while (slice->work.count) {
    MlirValue value = slice->work.items[--slice->work.count];
    MlirOperation op = tile_value_owner(value);
    if (mlirOperationEqual(op, slice->scope)) {
      if (tile_op_kind(op) == TILE_OP_SCF_FOR && !mlirValueEqual(value, loop_variable(op)))
        note_obstacle(slice, op);
    } else if (!tile_op_is_within(op, slice->scope)) {
      continue;
    } else if (tile_op_kind(op) == TILE_OP_STAGED_BRIEFED) {
      mark(slice, op);
      push(slice, as_briefed(value));
    } else if (tile_op_is_scf(tile_op_kind(op))) {
      push_passed(slice, op, value);
    } else {
      push_op(slice, op);
    }
  }
}

void slice_add_value(Slice *slice, MlirValue value) {
  push(slice, value);
  settle(slice);
}

void slice_add_operands(Slice *slice, MlirOperation op) {
  push_operands(slice, op, operand_count(op));
  settle(slice);
}

void slice_add_control(Slice *slice, MlirOperation op) {
  for (op = parent_of(op); !mlirOperationEqual(op, slice->scope); op = parent_of(op))
    push_control(slice, op);
  settle(slice);
}

void slice_add_effect(Slice *slice, MlirOperation op) {
  mark(slice, op);
  slice_add_operands(slice, op);
  slice_add_control(slice, op);
}

bool follows_product(Variant *V, MlirOperation loop, MlirOperation op) {
  Slice sources = slice_within(V, loop);
  slice_add_operands(&sources, op);
  TILE_FOR_EACH_OP (earlier, loop_body(loop))
    if ((tile_op_kind(earlier) == TILE_OP_MATMUL || tile_op_kind(earlier) == TILE_OP_STAGED_START) &&
        slice_has_op(&sources, earlier))
      return true;
  return false;
}
