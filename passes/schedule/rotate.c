// Leaves a loop's *late* products to its next trip. A late product only adds to a carried sum, and has to wait for
// math on an earlier product of its trip, as attention's second does. Started right after the next trip's first
// product, it runs beside that trip's math:
//
//   S0 | math 0 | S1 O0 | math 1, beside O0 | S2 O1 | math 2, beside O1 | ... | On
#include "passes/analysis/dependence.h"
#include "passes/analysis/pressure.h"
#include "passes/analysis/rearrange.h"
#include "passes/schedule/scheduler.h"

// A late product of at most this many columns ends early in the math. ptxas may then wait for it as soon as it likes,
// and mix the work on its sum and its next A with the rest.
enum { SHORT_COLUMNS = 64 };

typedef struct Late {
  MlirOperation start;
  int position; // Of its sum among the loop's values.
} Late;

typedef struct Rotation {
  Variant *V;
  MlirOperation loop, lead;
  bool turns;
  TILE_ARRAY(Late) late;
  TileMap moved; // The late products, and the ops of their rings.
} Rotation;

static bool in_body(const Rotation *r, MlirOperation op) {
  return op.ptr && mlirBlockEqual(mlirOperationGetBlock(op), loop_body(r->loop));
}

// Adds the views of a stage, and its release. False if anything but the product reads it.
static bool add_ring_ops(Rotation *r, MlirValue value, MlirOperation start, TileOps *ops) {
  TILE_FOR_EACH_USE (use, value) {
    MlirOperation user = user_of(use);
    bool is_view = result_count(user) && is_shared(result_of(user));
    if (mlirOperationEqual(user, start))
      continue;
    if (!in_body(r, user) || (!is_view && tile_op_kind(user) != TILE_OP_STAGED_RELEASE) ||
        (is_view && !add_ring_ops(r, result_of(user), start, ops)))
      return false;
    TILE_PUSH(r->V->arena, ops, user);
  }
  return true;
}

static bool is_used_by(MlirValue value, MlirOperation end) {
  TILE_FOR_EACH_USE (use, value)
    if (!mlirOperationIsBeforeInBlock(end, tile_ancestor_in(mlirOperationGetBlock(end), user_of(use))))
      return true;
  return false;
}

static bool add_if_late(Rotation *r, MlirOperation start) {
  MlirOpOperand use = tile_only_use(result_of(start));
  MlirValue a = operand_of(start, 0);
  MlirOperation buffer = shared_root(operand_of(start, 1));
  if (!use.ptr || !mlirOperationEqual(user_of(use), loop_yield(r->loop)) || is_shared(a) ||
      tile_op_kind(buffer) != TILE_OP_STAGED_BUFFER || is_used_by(loop_argument(r->loop, position_of(use)), r->lead))
    return false;
  Slice sources = slice_within(r->V, r->loop);
  slice_add_value(&sources, a);
  TileOps ops = {0};
  TILE_PUSH(r->V->arena, &ops, start);
  if (in_body(r, buffer))
    TILE_PUSH(r->V->arena, &ops, tile_defining_op(operand_of(buffer, 1)));
  if (!slice_has_op(&sources, r->lead) || !in_body(r, buffer) || !add_ring_ops(r, operand_of(buffer, 1), start, &ops))
    return false;
  for (int i = 0; i < ops.count; i++)
    tile_map_put(r->V->arena, &r->moved, ops.items[i].ptr, r);
  TILE_PUSH(r->V->arena, &r->late, (Late){start, position_of(use)});
  return true;
}

// Their A and their sums are now live beside the first product's result.
static bool find_late(Rotation *r, int budget) {
  Variant *V = r->V;
  TileOps starts = tile_ops_of_kind(V->arena, r->loop, TILE_OP_STAGED_START);
  for (int i = 0; i < starts.count; i++)
    if (!in_body(r, starts.items[i]))
      return false;
  if (starts.count < 2)
    return false;
  r->lead = starts.items[0];
  TileMap lazy = lazy_values(V);
  Pressure pressure = pressure_of(V, V->threads, &lazy);
  int first_late = starts.count, registers = 0;
  while (first_late > 1 && add_if_late(r, starts.items[first_late - 1]))
    registers += tile_registers(V, operand_of(starts.items[--first_late], 0), V->threads);
  if (!r->late.count)
    return false;
  if (pressure_between(&pressure, r->lead, starts.items[first_late - 1]) + registers <= budget)
    return true;
  remark(
      V, mlirOperationGetLocation(r->late.items[0].start),
      "the product does not run beside the next trip's math, as the registers would not hold both; use smaller tiles");
  return false;
}

// Starts the late products of the trip that handed on these values, and puts their results in place of their sums.
static void start_late(Rotation *r, const TileMaker *at, MlirValue *values, bool beside_math) {
  TileMap map = {0};
  TILE_FOR_EACH_OP (op, loop_body(r->loop)) {
    if (!tile_map_get(&r->moved, op.ptr))
      continue;
    MlirOperation copy = tile_clone(r->V->arena, at, op, &map);
    for (int i = 0; i < r->late.count; i++) {
      if (!mlirOperationEqual(op, r->late.items[i].start))
        continue;
      mlirOperationSetOperand(copy, 0, values[result_count(r->loop) + i]);
      mlirOperationSetOperand(copy, 2, values[r->late.items[i].position]);
      tile_set_flag(copy, TILE_KEY_BESIDE_MATH, beside_math && product_of(r->V, op).n > SHORT_COLUMNS);
      values[r->late.items[i].position] = result_of(copy);
    }
  }
}

static void make_trip(void *context, const TileMaker *at, MlirValue variable, MlirValue *values, bool is_first) {
  Rotation *r = context;
  TileArena *arena = r->V->arena;
  TileMap map = {0};
  tile_map_value(arena, &map, loop_variable(r->loop), variable);
  for (int i = 0; i < result_count(r->loop); i++)
    tile_map_value(arena, &map, loop_argument(r->loop, i), values[i]);
  TILE_FOR_EACH_OP (op, loop_body(r->loop)) {
    if (tile_map_get(&r->moved, op.ptr) || tile_op_kind(op) == TILE_OP_SCF_YIELD)
      continue;
    bool leads = mlirOperationEqual(op, r->lead);
    if (leads && r->turns)
      tile_make_effect(at, TILE_OP_STAGED_TAKE_TURN, TILE_NO_VALUES);
    tile_clone(arena, at, op, &map);
    if (!leads)
      continue;
    if (!is_first)
      start_late(r, at, values, true);
    for (int i = 0; i < r->late.count; i++)
      tile_map_value(arena, &map, loop_argument(r->loop, r->late.items[i].position), values[r->late.items[i].position]);
    if (r->turns)
      tile_make_effect(at, TILE_OP_STAGED_PASS_TURN, TILE_NO_VALUES);
  }
  for (int i = 0; i < result_count(r->loop); i++)
    values[i] = tile_mapped(&map, operand_of(loop_yield(r->loop), i));
  for (int i = 0; i < r->late.count; i++) {
    values[r->late.items[i].position] = tile_mapped(&map, operand_of(r->late.items[i].start, 2));
    values[result_count(r->loop) + i] = tile_mapped(&map, operand_of(r->late.items[i].start, 0));
  }
}

static void finish(void *context, const TileMaker *at, MlirValue *values) { start_late(context, at, values, false); }

bool rotate_loop(Variant *V, MlirOperation loop, int budget, bool turns) {
  Rotation r = {.V = V, .loop = loop, .turns = turns};
  if (!find_late(&r, budget))
    return false;
  for (int i = 0; i < r.late.count; i++)
    remark(V, mlirOperationGetLocation(r.late.items[i].start),
           "the product is put off until the next trip, so that it runs beside the math");
  skew_loop(V, loop, (Skew){r.late.count, make_trip, finish, &r});
  return true;
}
