// Which ops, types and attributes a kernel may hold after each stage.
#include "dialect/generic.h"
#include "passes/check/check.h"
#include "passes/verify/verify.h"

#include <mlir-c/BuiltinAttributes.h>

static bool belongs_to(Stage stage, TileOpKind kind) {
  if (tile_op_is_transfer(kind))
    return stage == STAGE_VERIFY;
  switch (kind) {
  case TILE_OP_ARGMAX:
  case TILE_OP_ARGMIN:
  case TILE_OP_CONCAT:
  case TILE_OP_EXTRACT_WINDOW:
  case TILE_OP_FLIP:
  case TILE_OP_INSERT_WINDOW:
  case TILE_OP_INTERLEAVE:
  case TILE_OP_PHILOX:
  case TILE_OP_SORT: return stage == STAGE_VERIFY;
  case TILE_OP_APPLY:
  case TILE_OP_CALL:
  case TILE_OP_PARAM:
  case TILE_OP_REINTERPRET:
  case TILE_OP_KERNEL:
  case TILE_OP_FUNC:
  case TILE_OP_INSTR:
  case TILE_OP_LAUNCH:
  case TILE_OP_STAGED_VARIANT: return false;
  case TILE_OP_STAGED_SORT:
  case TILE_OP_STAGED_READ:
  case TILE_OP_STAGED_LIVE:
  case TILE_OP_STAGED_WRITE: return stage >= STAGE_NORMALIZE;
  case TILE_OP_STAGED_COLLECT:
  case TILE_OP_STAGED_RANK:
  case TILE_OP_STAGED_RELAYOUT: return stage >= STAGE_LAY_OUT;
  default:
    if (tile_op_is_staged(kind))
      return stage >= STAGE_SCHEDULE;
    return tile_op_is_tile(kind) || tile_op_is_arith(kind) || tile_op_is_math(kind) || tile_op_is_scf(kind);
  }
}

static bool may_give(const Variant *V, TileOpKind kind, MlirType type) {
  TileShape shape;
  if (tile_is_handle(type))
    return tile_op_is_access(kind);
  if (tile_is_stage(type))
    return tile_op_is_staged(kind) || tile_op_is_scf(kind);
  return kind == TILE_OP_STAGED_RING || (tile_view_shape(type, &shape) && shape.count <= TILE_MAX_VERIFIED_ELEMENTS &&
                                         tile_element_signless(shape.element) == shape.element &&
                                         (!tile_type_place(type) || (V->stage >= STAGE_LAY_OUT && shape.rank)));
}

static bool check_values(const Variant *V, MlirOperation op, TileOpKind kind) {
  for (int i = 0; i < result_count(op); i++)
    if (!may_give(V, kind, mlirValueGetType(result_at(op, i))))
      return tile_op_error(op, "cannot give %s after the stage %s", TILE_TYPE_TEXT(mlirValueGetType(result_at(op, i))),
                           stage_name(V->stage));
  for (int i = 0; tile_op_is_scf(kind) && i < operand_count(op); i++)
    if (maker_kind(operand_of(op, i)) == TILE_OP_STAGED_RING || tile_is_handle(mlirValueGetType(operand_of(op, i))))
      return tile_op_error(op, "cannot pass on a handle or a ring");
  MlirAttribute value = kind == TILE_OP_ARITH_CONSTANT ? tile_attribute(op, "value") : (MlirAttribute){NULL};
  return !value.ptr || !mlirAttributeIsAElements(value) || mlirAttributeIsADenseIntElements(value) ||
         mlirAttributeIsADenseFPElements(value) || tile_op_error(op, "needs a dense<...> value of numbers");
}

// Later code finds these by name, on any op.
static bool check_marks(const Variant *V, MlirOperation op, TileOpKind kind) {
  bool moves = kind == TILE_OP_STAGED_WRITE || kind == TILE_OP_STAGED_COPY, scheduled = V->stage >= STAGE_SCHEDULE;
  bool stray = ((tile_has(op, TILE_KEY_BOX) || tile_has(op, TILE_KEY_DEFERRED)) && !(moves && scheduled)) ||
               (tile_has(op, TILE_KEY_PREFETCH) && !scheduled) ||
               (tile_has(op, TILE_KEY_PRODUCT) && V->stage < STAGE_LAY_OUT);
  return !stray || tile_op_error(op, "has an attribute of another op, or of a later stage");
}

// No piece is empty.
static bool check_span(const Variant *V, MlirOperation op, TileOpKind kind) {
  if (V->blocks > 1 && kind == TILE_OP_STAGED_ROLES && tile_get_int(op, TILE_KEY_CLUSTER) != V->blocks)
    return tile_op_error(op, "needs the cluster that its instance spans");
  if (!tile_has(op, TILE_KEY_WHOLE))
    return true;
  int piece =
      kind == TILE_OP_REDUCE || kind == TILE_OP_SCAN ? shape_of(operand_of(op, 0)).extents[tile_op_axis(op)] : 0;
  int whole = tile_get_int(op, TILE_KEY_WHOLE);
  return (V->blocks > 1 && !enclosing(op, TILE_OP_STAGED_ROLES).ptr && whole > (V->blocks - 1) * piece &&
          whole <= V->blocks * piece) ||
         tile_op_error(op, "cannot combine %d elements across %d blocks", whole, V->blocks);
}

// Only a persistent block's next instance may come to it again.
static bool check_collect(Variant *V, MlirOperation op) {
  TileElement element = element_of(result_of(op));
  bool in_branches = true;
  for (MlirOperation outer = parent_of(op); tile_op_is_scf(tile_op_kind(outer)); outer = parent_of(outer))
    in_branches &= tile_op_kind(outer) == TILE_OP_SCF_IF;
  return (V->blocks > 1 && in_branches && is_tile(result_of(op)) && (element == TILE_F32 || element == TILE_I32)) ||
         tile_op_error(op, "needs a cluster, a tile of f32 or i32, and a place outside all loops");
}

static bool check_sort(MlirOperation op) {
  int count = operand_count(op), axis = tile_op_axis(op);
  bool fits = (count == 1 || count == 2) && result_count(op) == count;
  for (int i = 0; fits && i < count; i++) {
    TileShape first = tile_shape_of(operand_of(op, 0)), from = tile_shape_of(operand_of(op, i));
    TileShape to = tile_shape_of(result_at(op, i));
    fits = (from.element == TILE_I32 || from.element == TILE_I64) && to.element == from.element && axis >= 0 &&
           axis < first.rank && from.rank == first.rank && to.rank == first.rank;
    for (int other = 0; fits && other < first.rank; other++)
      fits = from.extents[other] == first.extents[other] &&
             (other == axis ? to.extents[axis] <= first.extents[axis] && to.count == tile_shape_of(result_of(op)).count
                            : to.extents[other] == first.extents[other]);
  }
  return fits || tile_op_error(op, "needs one or two tiles of words, and results that are no longer on its axis");
}

bool check_form(Variant *V, MlirOperation op) {
  TileOpKind kind = tile_op_kind(op);
  if ((kind == TILE_OP_STAGED_SORT && !check_sort(op)) || (kind == TILE_OP_STAGED_COLLECT && !check_collect(V, op)))
    return false;
  if (!belongs_to(V->stage, kind) || (V->stage > STAGE_VERIFY && kind == TILE_OP_REDUCE && tile_has_axis_list(op)))
    return tile_op_error(op, "cannot be in a kernel after the stage %s", stage_name(V->stage));
  return check_values(V, op, kind) && check_marks(V, op, kind) && check_span(V, op, kind) &&
         (V->stage < STAGE_SCHEDULE || check_scheduled(V, op)) &&
         (!tile_op_is_staged_access(kind) || check_access(V, op));
}
