#include "passes/normalize/normalize.h"

int axis_after_reshape(Shape from, Shape to, int axis) {
  int before = 1;
  for (int i = 0; i < axis; i++)
    before *= from.extents[i];
  for (int at = 0, passed = 1; at < to.rank && from.extents[axis] > 1; passed *= to.extents[at++])
    if (passed == before && to.extents[at] == from.extents[axis])
      return at;
  return -1;
}

// A transpose or a reshape by axes of extent 1, in one direction.
typedef struct Move {
  bool is_transpose;
  int permutation[TILE_MAX_RANK];
  Shape from, to;
} Move;

static bool move_of(MlirOperation op, bool backwards, Move *move) {
  TileOpKind kind = tile_op_kind(op);
  if (kind != TILE_OP_TRANSPOSE && (kind != TILE_OP_RESHAPE || !is_recomputable(op)))
    return false;
  Shape source = shape_of(operand_of(op, 0)), result = shape_of(result_of(op));
  *move = (Move){kind == TILE_OP_TRANSPOSE, {0}, backwards ? result : source, backwards ? source : result};
  int permutation[TILE_MAX_RANK];
  for (int axis = move->is_transpose ? tile_transpose_permutation(op, permutation) - 1 : -1; axis >= 0; axis--)
    move->permutation[backwards ? permutation[axis] : axis] = backwards ? axis : permutation[axis];
  return true;
}

static int axis_after(const Move *move, int axis) {
  if (!move->is_transpose)
    return axis_after_reshape(move->from, move->to, axis);
  int at = 0;
  while (move->permutation[at] != axis)
    at++;
  return at;
}

// A table or a mask.
static MlirValue moved_tile(Variant *V, const TileMaker *at, const Move *move, MlirValue tile) {
  if (move->is_transpose)
    return tile_make_transpose(at, tile, move->permutation);
  Shape own = shape_of(tile), shape = move->to;
  for (int axis = 0; axis < own.rank; axis++)
    if (move->from.extents[axis] > 1)
      shape.extents[axis_after(move, axis)] = own.extents[axis];
  return tile_make_reshape(at, tile, type_of_shape(V, element_of(tile), shape));
}

// The same access, to the tile as it is after the move.
static MlirOperation moved_access(Variant *V, MlirOperation op, const Move *move, MlirValue value) {
  TileMaker at = tile_before(op);
  TileStagedAccess access = tile_access_of(op);
  for (int axis = 0; axis < access.rank; axis++) {
    if (access.axes[axis] >= 0)
      access.axes[axis] = axis_after(move, access.axes[axis]);
    if (is_tile(access.indices[axis]))
      access.indices[axis] = moved_tile(V, &at, move, access.indices[axis]);
  }
  if (access.mask.ptr)
    access.mask = is_tile(access.mask) || move->to.rank
                      ? moved_tile(V, &at, move, access.mask)
                      : tile_make_reshape(&at, access.mask, tile_type_with_element(mlirValueGetType(value), TILE_I1));
  access.value = value;
  access.type = mlirValueGetType(value);
  return tile_make_access(&at, &access);
}

static bool is_identity(MlirOperation op) {
  int permutation[TILE_MAX_RANK];
  for (int axis = tile_op_kind(op) == TILE_OP_TRANSPOSE ? tile_transpose_permutation(op, permutation) : 0; axis--;)
    if (permutation[axis] != axis)
      return false;
  return mlirTypeEqual(mlirValueGetType(operand_of(op, 0)), mlirValueGetType(result_of(op)));
}

// Takes the op out of its source's uses at once, so that the source's next user finds itself alone.
static void replace(MlirOperation op, MlirValue with) {
  mlirValueReplaceAllUsesOfWith(result_of(op), with);
  mlirOperationDestroy(op);
}

static void erase_if_unused(MlirOperation op) {
  if (is_unused(result_of(op)))
    mlirOperationDestroy(op);
}

// Two of one kind are one.
static MlirOperation join_moves(MlirOperation op) {
  MlirOperation earlier = tile_defining_op(operand_of(op, 0));
  if (tile_op_kind(earlier) != tile_op_kind(op))
    return op;
  if (tile_op_kind(op) == TILE_OP_RESHAPE) {
    mlirOperationSetOperand(op, 0, operand_of(earlier, 0));
  } else {
    int first[TILE_MAX_RANK], both[TILE_MAX_RANK];
    tile_transpose_permutation(earlier, first);
    for (int axis = tile_transpose_permutation(op, both) - 1; axis >= 0; axis--)
      both[axis] = first[both[axis]];
    TileMaker at = tile_before(op);
    MlirValue made = tile_make_transpose(&at, operand_of(earlier, 0), both);
    replace(op, made);
    op = tile_defining_op(made);
  }
  erase_if_unused(earlier);
  return op;
}

static void fold_move(Variant *V, MlirOperation op) {
  op = join_moves(op);
  MlirValue source = operand_of(op, 0);
  TileOpKind kind = maker_kind(source);
  Move move;
  if (is_identity(op)) {
    replace(op, source);
  } else if ((kind == TILE_OP_STAGED_READ || kind == TILE_OP_STAGED_LIVE) && tile_only_use(source).ptr &&
             move_of(op, false, &move)) {
    replace(op, result_of(moved_access(V, tile_defining_op(source), &move, result_of(op))));
    mlirOperationDestroy(tile_defining_op(source));
  }
}

static void fold_write(Variant *V, MlirOperation op) {
  Move move;
  if (result_count(op))
    return;
  for (MlirOperation made; move_of(made = tile_defining_op(tile_access_of(op).value), true, &move);) {
    MlirOperation next = moved_access(V, op, &move, operand_of(made, 0));
    mlirOperationDestroy(op);
    op = next;
  }
}

static bool is_zeros(MlirValue value) {
  uint64_t bits;
  return is_splat(value, &bits) && !bits;
}

// sum + matmul(a, b, 0) is matmul(a, b, sum), as a product may add in any order. That does not hold of a narrow sum,
// which is rounded twice, or of one that was kept apart from a short fp8 sum on purpose.
static void fold_sum(MlirOperation add) {
  for (int side = 1; side >= 0; side--) {
    MlirValue term = operand_of(add, side);
    MlirOperation product = tile_defining_op(term);
    if (tile_op_kind(product) != TILE_OP_MATMUL || !tile_only_use(term).ptr || !is_zeros(operand_of(product, 2)) ||
        tile_element_bits(element_of(term)) < 32 || tile_matmul_is_fast_sum(product) ||
        !mlirBlockEqual(mlirOperationGetBlock(product), mlirOperationGetBlock(add)))
      continue;
    TileMaker at = tile_before(add);
    tile_move(&at, product);
    mlirOperationSetOperand(product, 2, operand_of(add, 1 - side));
    replace(add, term);
    return;
  }
}

// Each step erases only the op in hand, and ops before it.
void fold_around_anchors(Variant *V) {
  TileOps ops = tile_ops_within(V->arena, V->kernel_op);
  for (int i = 0; i < ops.count; i++) {
    switch (tile_op_kind(ops.items[i])) {
    case TILE_OP_RESHAPE:
    case TILE_OP_TRANSPOSE: fold_move(V, ops.items[i]); break;
    case TILE_OP_STAGED_WRITE: fold_write(V, ops.items[i]); break;
    case TILE_OP_ARITH_ADDF:
    case TILE_OP_ARITH_ADDI: fold_sum(ops.items[i]); break;
    default: break;
    }
  }
}
