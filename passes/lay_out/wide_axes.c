// Finds the axis along which each value is cut when an instance spans a cluster.
//
// Without products, that is any axis of the same extent, so that all the passes over a row are cut alike. A product's
// rows, columns and depth are often equally long, so there one axis is followed from value to value.
#include "passes/analysis/dependence.h"
#include "passes/analysis/pressure.h"
#include "passes/lay_out/span.h"
#include "passes/normalize/normalize.h"

static bool mark_by_extent(Span *s, MlirOperation op, MlirValue value) {
  Shape shape = shape_of(value);
  for (int axis = 0; is_tile(value) && axis < shape.rank; axis++) {
    if (shape.extents[axis] != s->whole)
      continue;
    if (is_wide(s, value) && wide_axis(s, value) != axis)
      return refuse_span(s, op, "two of its axes are equally long");
    set_wide_axis(s, value, axis);
  }
  return true;
}

bool find_axes_by_extent(Span *s) {
  for (int n = 0; n < s->ops.count; n++) {
    MlirOperation op = s->ops.items[n];
    for (int i = 0; i < result_count(op); i++)
      if (is_tile(result_at(op, i)) && !mark_by_extent(s, op, result_at(op, i)))
        return false;
    for (int region = 0; region < region_count(op); region++) {
      MlirBlock block = tile_op_block(op, region);
      for (int i = 0; block.ptr && i < mlirBlockGetNumArguments(block); i++)
        if (!mark_by_extent(s, op, mlirBlockGetArgument(block, i)))
          return false;
    }
  }
  return true;
}

// Two values that are cut together, or not at all.
typedef struct Tie {
  MlirOperation op;
  MlirValue tile, other;
  int position; // Of `other` among the op's operands, or -1.
} Tie;

typedef struct Follower {
  Span *s;
  TILE_ARRAY(Tie) ties;
  TileMap tied;                  // The ops whose tiles all have their ties.
  TileMap generated;             // Lazy values that come from no other tile. A user may cut its own copy of one.
  TileMap copies[TILE_MAX_RANK]; // Of those, by the axis that is cut.
} Follower;

// The axis of a tie's other value that moves with an axis of its tile, or -1.
static int other_axis(const Tie *tie, int axis) {
  Shape shape = shape_of(tie->tile), other = shape_of(tie->other);
  int permutation[TILE_MAX_RANK], aligned = axis - shape.rank + other.rank;
  switch (tie->position < 0 ? TILE_OP_SCF_YIELD : tile_op_kind(tie->op)) {
  case TILE_OP_TRANSPOSE: tile_transpose_permutation(tie->op, permutation); return permutation[axis];
  case TILE_OP_RESHAPE: return axis_after_reshape(shape, other, axis);
  case TILE_OP_REDUCE: other.extents[tile_op_axis(tie->op)] = 1; return axis_after_reshape(shape, other, axis);
  case TILE_OP_SCAN: return axis == tile_op_axis(tie->op) ? -1 : axis;
  case TILE_OP_MATMUL:
    if (tie->position < 2 && axis == shape.rank - 1 - tie->position)
      return -1;
    break;
  default: break;
  }
  return aligned >= 0 && other.extents[aligned] == shape.extents[axis] ? aligned : -1;
}

static void tie_value(Follower *f, MlirOperation op, MlirValue tile, MlirValue other) {
  if (is_tile(other))
    TILE_PUSH(f->s->V->arena, &f->ties, (Tie){op, tile, other, -1});
}

static void tie_operand(Follower *f, MlirOperation op, MlirValue tile, int position) {
  if (is_tile(operand_of(op, position)))
    TILE_PUSH(f->s->V->arena, &f->ties, (Tie){op, tile, operand_of(op, position), position});
}

// Where a terminator's operand goes.
static MlirValue passed_to(MlirOperation op, int position) {
  MlirOperation owner = parent_of(op);
  if (tile_op_kind(op) == TILE_OP_SCF_CONDITION)
    return result_at(owner, position - 1);
  return tile_op_kind(owner) == TILE_OP_SCF_WHILE ? mlirBlockGetArgument(tile_op_block(owner, 0), position)
                                                  : result_at(owner, position);
}

// False for an op that may move elements between the pieces.
static bool add_ties(Follower *f, MlirOperation op) {
  TileOpKind kind = tile_op_kind(op);
  switch (kind) {
  case TILE_OP_SCF_IF: return true;
  case TILE_OP_SCF_FOR:
    for (int i = 0; i < result_count(op); i++) {
      tie_operand(f, op, result_at(op, i), TILE_FOR_BOUNDS + i);
      tie_value(f, op, result_at(op, i), loop_argument(op, i));
    }
    return true;
  case TILE_OP_SCF_WHILE:
    for (int i = 0; i < operand_count(op); i++)
      tie_operand(f, op, mlirBlockGetArgument(tile_op_block(op, 0), i), i);
    for (int i = 0; i < result_count(op); i++)
      tie_value(f, op, result_at(op, i), mlirBlockGetArgument(tile_op_block(op, 1), i));
    return true;
  case TILE_OP_SCF_YIELD:
  case TILE_OP_SCF_CONDITION:
    for (int i = kind == TILE_OP_SCF_CONDITION; i < operand_count(op); i++)
      tie_operand(f, op, passed_to(op, i), i);
    return true;
  default: break;
  }
  bool is_access = tile_op_is_staged_access(kind);
  if (!is_access && !is_elementwise(kind) && !is_recomputable(op) && kind != TILE_OP_RESHAPE &&
      kind != TILE_OP_MATMUL && kind != TILE_OP_REDUCE && kind != TILE_OP_SCAN)
    return false;
  MlirValue tile = is_access ? tile_access_of(op).value : result_of(op);
  if (kind == TILE_OP_LOAD_FLAT || tile_map_get(&f->generated, tile.ptr))
    return false;
  for (int i = 0; i < operand_count(op); i++)
    tie_operand(f, op, tile, i);
  for (int i = 0; i < result_count(op); i++)
    tie_value(f, op, tile, result_at(op, i));
  return true;
}

static void find_ties(Follower *f) {
  Variant *V = f->s->V;
  TileMap lazy = lazy_values(V);
  for (int n = 0; n < f->s->ops.count; n++) {
    MlirOperation op = f->s->ops.items[n];
    bool is_generated = result_count(op) == 1 && tile_map_get(&lazy, result_of(op).ptr);
    for (int i = 0; i < operand_count(op); i++)
      is_generated &= !is_tile(operand_of(op, i)) || tile_map_get(&f->generated, operand_of(op, i).ptr);
    if (is_generated)
      tile_map_put(V->arena, &f->generated, result_of(op).ptr, f);
    else if (add_ties(f, op))
      tile_map_put(V->arena, &f->tied, op.ptr, f);
  }
}

static bool pass_on(Follower *f, const Tie *tie, bool *changed) {
  Span *s = f->s;
  int axis = wide_axis(s, tie->tile), other = wide_axis(s, tie->other);
  for (int i = 0; axis < 0 && other >= 0 && i < shape_of(tie->tile).rank; i++)
    axis = other_axis(tie, i) == other ? i : -1;
  if (axis < 0)
    return other < 0 || refuse_span(s, tie->op, "elements are combined or regrouped along it");
  int wanted = other_axis(tie, axis);
  if (other >= 0 ? other != wanted : wanted < 0 && tile_op_kind(tie->op) == TILE_OP_SCAN)
    return refuse_span(s, tie->op, "it meets another of a tile's axes here");
  bool spreads = wanted >= 0 && other < 0 && !tile_map_get(&f->generated, tie->other.ptr);
  *changed |= spreads || !is_wide(s, tie->tile);
  set_wide_axis(s, tie->tile, axis);
  if (spreads)
    set_wide_axis(s, tie->other, wanted);
  return true;
}

static bool touches_wide(const Span *s, MlirOperation op) {
  for (int i = 0; i < operand_count(op) + result_count(op); i++)
    if (is_wide(s, i < operand_count(op) ? operand_of(op, i) : result_at(op, i - operand_count(op))))
      return true;
  return false;
}

// Gives the op a wide copy of a generated operand.
static void copy_operand(Follower *f, const Tie *tie) {
  Span *s = f->s;
  int axis = is_wide(s, tie->tile) ? other_axis(tie, wide_axis(s, tie->tile)) : -1;
  if (axis < 0 || !tile_map_get(&f->generated, tie->other.ptr))
    return;
  if (!tile_map_get(&f->copies[axis], tie->other.ptr)) {
    TileMaker at = tile_after_value(tie->other);
    MlirOperation copy = tile_clone(s->V->arena, &at, tile_defining_op(tie->other), &(TileMap){0});
    tile_map_value(s->V->arena, &f->copies[axis], tie->other, result_of(copy));
    set_wide_axis(s, result_of(copy), axis);
    for (int i = 0; i < operand_count(copy); i++)
      if (is_tile(operand_of(copy, i)))
        copy_operand(f, &(Tie){copy, result_of(copy), operand_of(copy, i), i});
  }
  mlirOperationSetOperand(tie->op, tie->position, tile_mapped(&f->copies[axis], tie->other));
}

// Forwards and then backwards, until nothing changes.
static bool spread_from(Follower *f, MlirValue seed, int axis) {
  set_wide_axis(f->s, seed, axis);
  for (bool changed = true; changed;) {
    changed = false;
    for (int i = 0; i < 2 * f->ties.count; i++)
      if (!pass_on(f, &f->ties.items[i < f->ties.count ? i : 2 * f->ties.count - 1 - i], &changed))
        return false;
  }
  return true;
}

bool follow_axis(Span *s, MlirValue product, int axis) {
  Follower f = {.s = s};
  find_ties(&f);
  for (int n = 0; n < s->ops.count; n++) {
    MlirOperation op = s->ops.items[n];
    if (tile_op_kind(op) == TILE_OP_MATMUL && !is_wide(s, result_of(op)) &&
        mlirTypeEqual(mlirValueGetType(result_of(op)), mlirValueGetType(product)) &&
        !spread_from(&f, result_of(op), axis))
      return false;
  }
  for (int n = 0; n < s->ops.count; n++)
    if (!tile_map_get(&f.tied, s->ops.items[n].ptr) && touches_wide(s, s->ops.items[n]))
      return refuse_span(s, s->ops.items[n], "elements may move along it here");
  for (int i = 0; i < f.ties.count; i++)
    copy_operand(&f, &f.ties.items[i]);
  s->ops = tile_ops_within(s->V->arena, s->V->kernel_op);
  return true;
}
