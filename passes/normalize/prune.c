#include "passes/analysis/range.h"
#include "passes/normalize/normalize.h"

static bool is_terminator(TileOpKind kind) {
  return kind == TILE_OP_SCF_YIELD || kind == TILE_OP_SCF_CONDITION || kind == TILE_OP_RETURN || kind == TILE_OP_YIELD;
}

// Which of some values stay. It is worked out before any is erased.
typedef struct Kept {
  int count;
  bool *items;
  bool all;
} Kept;

static Kept kept_of(Variant *V, const Slice *slice, MlirOperation op, MlirBlock block) {
  Kept kept = {.count = block.ptr ? (int)mlirBlockGetNumArguments(block) : result_count(op), .all = true};
  kept.items = TILE_NEW(V->arena, bool, kept.count);
  for (int i = 0; i < kept.count; i++)
    kept.all &= kept.items[i] = slice_has_value(slice, block.ptr ? mlirBlockGetArgument(block, i) : result_at(op, i));
  return kept;
}

// The first `fixed` operands stay.
static TileValues kept_operands(Variant *V, MlirOperation op, int fixed, Kept kept) {
  TILE_ARRAY(MlirValue) operands = {0};
  for (int i = 0; i < operand_count(op); i++)
    if (i < fixed || kept.items[i - fixed])
      TILE_PUSH(V->arena, &operands, operand_of(op, i));
  return (TileValues){operands.count, operands.items};
}

static void thin_terminator(Variant *V, MlirBlock block, int fixed, Kept kept) {
  if (!block.ptr || kept.all)
    return;
  MlirOperation end = mlirBlockGetTerminator(block);
  TileValues operands = kept_operands(V, end, fixed, kept);
  mlirOperationSetOperands(end, operands.count, operands.items);
}

static void thin_arguments(MlirBlock block, int fixed, Kept kept) {
  for (int i = kept.count - 1; i >= 0; i--)
    if (!kept.items[i])
      mlirBlockEraseArgument(block, (unsigned)(fixed + i));
}

static void thin_control(Variant *V, MlirOperation op, const Slice *slice) {
  TileOpKind kind = tile_op_kind(op);
  bool is_while = kind == TILE_OP_SCF_WHILE, is_for = kind == TILE_OP_SCF_FOR;
  MlirBlock first = tile_op_block(op, 0), second = is_for ? (MlirBlock){NULL} : tile_op_block(op, 1);
  Kept results = kept_of(V, slice, op, (MlirBlock){NULL}), inputs = is_while ? kept_of(V, slice, op, first) : results;
  thin_terminator(V, first, is_while, results);
  thin_terminator(V, second, 0, inputs);
  keep_only(V, first, slice);
  if (second.ptr)
    keep_only(V, second, slice);
  if (results.all && inputs.all)
    return;
  if (is_for || is_while)
    thin_arguments(first, is_for, inputs);
  if (is_while)
    thin_arguments(second, 0, results);
  MlirType *types = TILE_NEW(V->arena, MlirType, results.count);
  int *positions = TILE_NEW(V->arena, int, results.count), count = 0;
  for (int i = 0; i < results.count; i++) {
    types[count] = mlirValueGetType(result_at(op, i));
    positions[i] = results.items[i] ? count++ : -1;
  }
  tile_remake(op, kept_operands(V, op, is_for ? TILE_FOR_BOUNDS : !is_while, inputs), count, types, positions);
}

// From the end, so that each op has lost its users when it goes.
void keep_only(Variant *V, MlirBlock block, const Slice *slice) {
  TileOps ops = tile_ops_of_block(V->arena, block);
  for (int i = ops.count - 1; i >= 0; i--) {
    MlirOperation op = ops.items[i];
    TileOpKind kind = tile_op_kind(op);
    if (is_terminator(kind))
      continue;
    if (!slice_has_op(slice, op))
      mlirOperationDestroy(op);
    else if (tile_op_is_scf(kind))
      thin_control(V, op, slice);
    else if (kind == TILE_OP_STAGED_ROLES || kind == TILE_OP_STAGED_INSTANCES)
      for (int region = 0; region < region_count(op); region++)
        keep_only(V, tile_op_block(op, region), slice);
  }
  ranges_forget(V);
}

// An op with no results is there for its effect. These have one as well.
static bool has_effect(MlirOperation op) {
  TileOpKind kind = tile_op_kind(op);
  if (is_terminator(kind) || tile_op_is_scf(kind))
    return false;
  return !result_count(op) || tile_op_is_update(kind) || kind == TILE_OP_STAGED_WRITE ||
         kind == TILE_OP_STAGED_ACQUIRE || kind == TILE_OP_STAGED_TAKE || kind == TILE_OP_STAGED_START ||
         kind == TILE_OP_STAGED_AWAIT || kind == TILE_OP_STAGED_BRIEFED;
}

void prune(Variant *V) {
  Slice slice = slice_within(V, V->kernel_op);
  TileOps ops = tile_ops_within(V->arena, V->kernel_op);
  for (int i = 0; i < ops.count; i++)
    if (has_effect(ops.items[i]))
      slice_add_effect(&slice, ops.items[i]);
  keep_only(V, V->kernel.body, &slice);
}
