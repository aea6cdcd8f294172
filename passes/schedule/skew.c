// Rebuilds a loop whose trips each leave some work to the next:
//
//   if (it has a trip) { the first trip; for (the others) { ... }; what the last one left }
#include "passes/analysis/range.h"
#include "passes/schedule/scheduler.h"

// Where the trips after the first begin. The variable's next value may not exist, and could then wrap.
static MlirValue second_variable(Variant *V, MlirOperation loop, const TileMaker *at) {
  Range lower = range_of(V, operand_of(loop, 0)), step = range_of(V, operand_of(loop, 2));
  MlirValue upper = operand_of(loop, 1);
  if (lower.lo >= 0 && step.lo > 0 && range_fits(0, (Exact)lower.hi + step.hi, element_of(upper)))
    return tile_make_binary(at, TILE_OP_ARITH_ADDI, operand_of(loop, 0), operand_of(loop, 2));
  MlirOperation ahead = make_ahead(at, loop, (MlirValue){NULL}, 1);
  return tile_make_value(at, TILE_OP_ARITH_SELECT, TILE_VALUES(result_at(ahead, 1), result_of(ahead), upper),
                         mlirValueGetType(upper));
}

static void mark_peeled(MlirOperation op, MlirOperation loop) {
  tile_set(op, TILE_KEY_TWIN, tile_get(loop, TILE_KEY_TWIN));
  tile_set_flag(op, TILE_KEY_PEELED, true);
}

void skew_loop(Variant *V, MlirOperation loop, Skew skew) {
  int results = result_count(loop), count = results + skew.extra;
  MlirValue *values = TILE_NEW(V->arena, MlirValue, count);
  MlirType *types = TILE_NEW(V->arena, MlirType, results);
  for (int i = 0; i < results; i++)
    types[i] = mlirValueGetType(values[i] = loop_init(loop, i));
  TileMaker at = tile_before(loop);
  MlirOperation first = make_ahead(&at, loop, (MlirValue){NULL}, 0);
  MlirOperation branch =
      tile_make_with_regions(&at, TILE_OP_SCF_IF, TILE_VALUES(result_at(first, 1)), results, types, 2);
  tile_make_effect(&(TileMaker){tile_op_block(branch, 1), {NULL}, at.location}, TILE_OP_SCF_YIELD,
                   (TileValues){results, values});
  at = (TileMaker){tile_op_block(branch, 0), {NULL}, at.location};
  skew.trip(skew.context, &at, operand_of(loop, 0), values, true);

  MlirValue bounds[] = {second_variable(V, loop, &at), operand_of(loop, 1), operand_of(loop, 2)};
  MlirOperation rest =
      tile_make_for(V->arena, &at, bounds, (TileValues){count, values}, tile_op_flags(loop) & TILE_FLAG_UNSIGNED);
  TileMaker body = {loop_body(rest), {NULL}, at.location};
  for (int i = 0; i < count; i++)
    values[i] = loop_argument(rest, i);
  skew.trip(skew.context, &body, loop_variable(rest), values, false);
  tile_make_effect(&body, TILE_OP_SCF_YIELD, (TileValues){count, values});

  for (int i = 0; i < count; i++)
    values[i] = result_at(rest, i);
  skew.finish(skew.context, &at, values);
  tile_make_effect(&at, TILE_OP_SCF_YIELD, (TileValues){results, values});
  mark_peeled(branch, loop);
  mark_peeled(rest, loop);
  for (int i = 0; i < results; i++)
    mlirValueReplaceAllUsesOfWith(result_at(loop, i), result_at(branch, i));
  mlirOperationDestroy(loop);
  ranges_forget(V);
}
