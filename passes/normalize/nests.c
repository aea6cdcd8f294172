// A convolution's loops over rows, columns and channels only hand their sums to the innermost. As one loop, they keep
// their copies and products in flight from first to last.
#include "passes/analysis/range.h"
#include "passes/normalize/normalize.h"

enum { MOST_TRIPS = INT32_MAX };

bool counts_plainly(Variant *V, MlirOperation loop) {
  Range step = range_of(V, operand_of(loop, 2));
  return step.lo == step.hi && step.lo > 0 && step.lo <= MOST_TRIPS && range_of(V, operand_of(loop, 0)).lo >= 0 &&
         range_of(V, operand_of(loop, 1)).hi <= MOST_TRIPS && !(tile_op_flags(loop) & TILE_FLAG_UNSIGNED);
}

// The one loop in the body, if the other ops only compute indices, and all that is carried passes through it.
static MlirOperation inner_loop(Variant *V, MlirOperation outer) {
  MlirOperation inner = {NULL}, none = {NULL};
  TILE_FOR_EACH_OP (op, loop_body(outer)) {
    TileOpKind kind = tile_op_kind(op);
    if (kind == TILE_OP_SCF_FOR && !inner.ptr)
      inner = op;
    else if (inner.ptr ? kind != TILE_OP_SCF_YIELD
                       : !(tile_op_is_arith(kind) || kind == TILE_OP_DIM || kind == TILE_OP_SLICE) ||
                             (kind != TILE_OP_ARITH_CONSTANT && is_tile(result_of(op))))
      return none;
  }
  if (!inner.ptr || result_count(inner) != result_count(outer) || !counts_plainly(V, outer) ||
      !counts_plainly(V, inner) || !tile_ops_of_kind(V->arena, inner, TILE_OP_MATMUL).count)
    return none;
  for (int i = 0; i < TILE_FOR_BOUNDS; i++) {
    Range bound = range_of(V, operand_of(inner, i));
    if (bound.lo != bound.hi && tile_op_is_within(tile_value_owner(operand_of(inner, i)), outer))
      return none;
  }
  for (int i = 0; i < result_count(outer); i++)
    if (!tile_only_use_is(loop_argument(outer, i), inner, TILE_FOR_BOUNDS + i) ||
        !tile_only_use_is(result_at(inner, i), loop_yield(outer), i))
      return none;
  return inner;
}

typedef struct Counting {
  MlirValue lower, step, trips; // Indices.
} Counting;

static MlirValue bound_of(Variant *V, const TileMaker *at, MlirOperation loop, int position) {
  Range range = range_of(V, operand_of(loop, position));
  return range.lo == range.hi ? tile_make_integer(at, tile_element_type(V->context, TILE_INDEX), range.lo)
                              : tile_make_cast(at, operand_of(loop, position), TILE_INDEX);
}

static Counting counting_of(Variant *V, const TileMaker *at, MlirOperation loop) {
  Counting counting = {.lower = bound_of(V, at, loop, 0)};
  counting.step = bound_of(V, at, loop, 2);
  MlirValue end = tile_make_binary(at, TILE_OP_ARITH_MAXSI, bound_of(V, at, loop, 1), counting.lower);
  MlirValue span = tile_make_binary(at, TILE_OP_ARITH_SUBI, end, counting.lower);
  span = tile_make_binary(at, TILE_OP_ARITH_MAXSI, span, tile_make_integer(at, mlirValueGetType(span), 0));
  counting.trips = tile_make_binary(at, TILE_OP_ARITH_CEILDIVUI, span, counting.step);
  return counting;
}

MlirValue make_trips(Variant *V, const TileMaker *at, MlirOperation loop) { return counting_of(V, at, loop).trips; }

static void count_with(const TileMaker *at, MlirOperation loop, Counting counting, MlirValue trip) {
  MlirValue variable = tile_make_binary(at, TILE_OP_ARITH_ADDI, counting.lower,
                                        tile_make_binary(at, TILE_OP_ARITH_MULI, trip, counting.step));
  mlirValueReplaceAllUsesOfWith(loop_variable(loop), tile_make_cast(at, variable, element_of(loop_variable(loop))));
}

void flatten_nest(Variant *V, MlirOperation outer, MlirOperation inner) {
  TileMaker at = tile_before(outer);
  at.location = mlirOperationGetLocation(inner);
  Counting slow = counting_of(V, &at, outer), fast = counting_of(V, &at, inner);
  MlirType index = mlirValueGetType(slow.trips);
  MlirValue bounds[TILE_FOR_BOUNDS], *inits = TILE_NEW(V->arena, MlirValue, result_count(outer));
  bounds[0] = tile_make_integer(&at, index, 0);
  bounds[1] = tile_make_binary(&at, TILE_OP_ARITH_MULI, slow.trips, fast.trips);
  bounds[2] = tile_make_integer(&at, index, 1);
  for (int i = 0; i < result_count(outer); i++)
    inits[i] = loop_init(outer, i);
  MlirOperation flat = tile_make_for(V->arena, &at, bounds, (TileValues){result_count(outer), inits}, false);
  TileMaker body = {.block = loop_body(flat), .location = at.location};
  count_with(&body, outer, slow, tile_make_binary(&body, TILE_OP_ARITH_DIVUI, loop_variable(flat), fast.trips));
  count_with(&body, inner, fast, tile_make_binary(&body, TILE_OP_ARITH_REMUI, loop_variable(flat), fast.trips));
  for (MlirOperation op; !mlirOperationEqual(op = mlirBlockGetFirstOperation(loop_body(outer)), inner);)
    tile_move(&body, op);
  for (MlirOperation op; (op = mlirBlockGetFirstOperation(loop_body(inner))).ptr;)
    tile_move(&body, op);
  for (int i = 0; i < result_count(outer); i++) {
    mlirValueReplaceAllUsesOfWith(loop_argument(inner, i), loop_argument(flat, i));
    mlirValueReplaceAllUsesOfWith(result_at(outer, i), result_at(flat, i));
  }
  mlirOperationDestroy(outer);
  ranges_forget(V);
}

// From the inside out.
void flatten_nests(Variant *V) {
  TileOps loops = tile_ops_of_kind(V->arena, V->kernel_op, TILE_OP_SCF_FOR);
  for (int i = loops.count - 1; i >= 0; i--) {
    MlirOperation inner = inner_loop(V, loops.items[i]);
    if (inner.ptr)
      flatten_nest(V, loops.items[i], inner);
  }
}
