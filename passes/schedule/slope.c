// How the trips of a loop change along an axis of the grid.
#include "passes/analysis/dependence.h"
#include "passes/schedule/scheduler.h"

enum { NO_SLOPE = 2, DEEPEST_FORMULA = 10 };

static int opposite(int slope) { return slope == NO_SLOPE ? slope : -slope; }
static int common_slope(int x, int y) { return !x ? y : !y || x == y ? x : NO_SLOPE; }

// 1 if an integer never falls as the id grows, -1 if it never rises, and 0 if it does neither. It is only a guide to
// speed, so it takes factors to be positive and nothing to wrap.
static int slope_of(Variant *V, MlirValue value, int axis, int depth) {
  Slice slice = slice_within(V, V->kernel_op);
  slice_add_value(&slice, value);
  MlirOperation op = tile_defining_op(value);
  if (slice.reads_memory || depth > DEEPEST_FORMULA)
    return NO_SLOPE;
  if (!(slice.ids >> axis & 1) || tile_op_kind(op) == TILE_OP_ID)
    return (int)(slice.ids >> axis & 1);
  switch (tile_op_kind(op)) {
  case TILE_OP_ARITH_INDEX_CAST:
  case TILE_OP_ARITH_INDEX_CASTUI:
  case TILE_OP_ARITH_EXTSI:
  case TILE_OP_ARITH_EXTUI:
  case TILE_OP_ARITH_TRUNCI: return slope_of(V, operand_of(op, 0), axis, depth + 1);
  case TILE_OP_ARITH_ADDI:
  case TILE_OP_ARITH_MULI:
  case TILE_OP_ARITH_SHLI:
  case TILE_OP_ARITH_MINSI:
  case TILE_OP_ARITH_MINUI:
  case TILE_OP_ARITH_MAXSI:
  case TILE_OP_ARITH_MAXUI:
    return common_slope(slope_of(V, operand_of(op, 0), axis, depth + 1),
                        slope_of(V, operand_of(op, 1), axis, depth + 1));
  case TILE_OP_ARITH_SUBI:
  case TILE_OP_ARITH_SHRSI:
  case TILE_OP_ARITH_SHRUI:
  case TILE_OP_ARITH_DIVSI:
  case TILE_OP_ARITH_DIVUI:
  case TILE_OP_ARITH_CEILDIVSI:
  case TILE_OP_ARITH_CEILDIVUI:
  case TILE_OP_ARITH_FLOORDIVSI:
    return common_slope(slope_of(V, operand_of(op, 0), axis, depth + 1),
                        opposite(slope_of(V, operand_of(op, 1), axis, depth + 1)));
  default: return NO_SLOPE;
  }
}

int slope_of_trips(Variant *V, MlirOperation loop, int axis) {
  int slope =
      common_slope(slope_of(V, operand_of(loop, 1), axis, 0), opposite(slope_of(V, operand_of(loop, 0), axis, 0)));
  return slope == NO_SLOPE ? 0 : slope;
}
