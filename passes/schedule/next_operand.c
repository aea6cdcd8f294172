// A loop whose first product has a computed A, such as unpacked weights, fetches the next trip's while it runs. One
// whose product is promoted, and so waits for each of its parts, does the same with the next trip's stage and scales.
// The ops before that product are *early*, and it and the rest are left to the next trip:
//
//   early 0 | P0, early 1, rest 0 | P1, early 2, rest 1 | ... | Pn, rest n
//
// Warp groups that compute their A take turns at the product, or they would all compute at once and then all multiply.
#include "passes/analysis/pressure.h"
#include "passes/normalize/normalize.h"
#include "passes/schedule/scheduler.h"

// One is being read by each of two trips, and one is being filled.
enum { LEAST_STAGES = 3, MOST_SCALE_REGISTERS = 8 };

typedef struct Preparation {
  Variant *V;
  MlirOperation loop, start;
  bool turns;
  TileMap lazy, waiting;        // The ops before the product that depend on what the loop carries, and are not early.
  TileMap needed;               // The early values that the later ops need.
  TILE_ARRAY(MlirValue) handed; // Those of them that cannot be made again for nothing.
} Preparation;

static bool is_early(const Preparation *p, MlirOperation op) {
  return op.ptr && mlirOperationEqual(parent_of(op), p->loop) && mlirOperationIsBeforeInBlock(op, p->start) &&
         !tile_map_get(&p->waiting, op.ptr);
}

static bool must_wait(const Preparation *p, MlirOperation op) {
  for (int i = 0; i < operand_count(op); i++) {
    MlirOperation owner = tile_value_owner(operand_of(op, i));
    if (tile_map_get(&p->waiting, owner.ptr) ||
        (mlirOperationEqual(owner, p->loop) && !mlirValueEqual(operand_of(op, i), loop_variable(p->loop))))
      return true;
  }
  return false;
}

static bool is_promoted(const Preparation *p) { return tile_op_kind(p->start) == TILE_OP_MATMUL; }

static bool is_free(const Preparation *p, MlirValue value) {
  if (is_promoted(p) && is_tile(value) && (maker_kind(value) == TILE_OP_RESHAPE || is_elementwise(maker_kind(value))))
    return true;
  return is_shared(value) || tile_map_get(&p->lazy, value.ptr) || maker_kind(value) == TILE_OP_BROADCAST ||
         maker_kind(value) == TILE_OP_ARITH_CONSTANT || maker_kind(value) == TILE_OP_SLICE ||
         maker_kind(value) == TILE_OP_PARTITION;
}

static void need(Preparation *p, MlirValue value) {
  MlirOperation op = tile_defining_op(value);
  if ((!is_early(p, op) && !mlirValueEqual(value, loop_variable(p->loop))) || tile_map_get(&p->needed, value.ptr))
    return;
  tile_map_put(p->V->arena, &p->needed, value.ptr, p);
  if (!is_free(p, value))
    TILE_PUSH(p->V->arena, &p->handed, value);
  else
    for (int i = 0; i < operand_count(op); i++)
      need(p, operand_of(op, i));
}

// Whether the op can pass those of the trip before.
static bool can_move(MlirOperation op) {
  TileOpKind kind = tile_op_kind(op);
  if (kind == TILE_OP_STAGED_TAKE)
    return tile_get_int(tile_defining_op(operand_of(op, 0)), TILE_KEY_STAGES) >= LEAST_STAGES;
  if (kind == TILE_OP_STAGED_RELAYOUT)
    return !is_shared(result_of(op));
  return kind == TILE_OP_STAGED_BUFFER || is_pure(op);
}

static bool plan(Preparation *p, int budget) {
  Variant *V = p->V;
  TileOps ops = tile_ops_of_block(V->arena, loop_body(p->loop));
  for (int i = 0; i < ops.count && !p->start.ptr; i++)
    if (is_product(tile_op_kind(ops.items[i])))
      p->start = ops.items[i];
  if (!p->start.ptr || product_of(V, p->start).method != PRODUCT_WGMMA ||
      is_shared(operand_of(p->start, 0)) != is_promoted(p))
    return false;
  p->lazy = lazy_values(V);
  for (int i = 0; i < ops.count; i++) {
    MlirOperation op = ops.items[i];
    bool is_release = tile_op_kind(op) == TILE_OP_STAGED_RELEASE;
    if (region_count(op) || (tile_op_kind(op) == TILE_OP_MATMUL && !mlirOperationEqual(op, p->start)) ||
        (is_early(p, op) && !is_release && !can_move(op)))
      return false;
    if (is_early(p, op) && must_wait(p, op))
      tile_map_put(V->arena, &p->waiting, op.ptr, p);
    for (int k = 0; k < operand_count(op) && !is_early(p, op); k++)
      need(p, operand_of(op, k));
  }
  int registers = 0;
  for (int i = 0; i < p->handed.count; i++)
    registers += is_tile(p->handed.items[i]) ? tile_registers(V, p->handed.items[i], V->threads) : 0;
  if (is_promoted(p))
    return p->handed.count && registers <= MOST_SCALE_REGISTERS;
  if (tile_map_get(&p->lazy, operand_of(p->start, 2).ptr))
    registers += tile_registers(V, result_of(p->start), V->threads);
  Pressure pressure = pressure_of(V, V->threads, &p->lazy);
  return tile_map_get(&p->needed, operand_of(p->start, 0).ptr) && !is_free(p, operand_of(p->start, 0)) &&
         pressure_between(&pressure, ops.items[0], loop_yield(p->loop)) + registers <= budget;
}

// Starts the product that a trip left. Returns what its values have become.
static TileMap resume(const Preparation *p, const TileMaker *at, const MlirValue *values, bool turns) {
  TileArena *arena = p->V->arena;
  TileMap map = {0};
  for (int i = 0; i < result_count(p->loop); i++)
    tile_map_value(arena, &map, loop_argument(p->loop, i), values[i]);
  for (int i = 0; i < p->handed.count; i++)
    tile_map_value(arena, &map, p->handed.items[i], values[result_count(p->loop) + i]);
  TILE_FOR_EACH_OP (op, loop_body(p->loop))
    if (tile_map_get(&p->waiting, op.ptr) ||
        (result_count(op) && tile_map_get(&p->needed, result_of(op).ptr) && is_free(p, result_of(op))))
      tile_clone(arena, at, op, &map);
  if (turns)
    tile_make_effect(at, TILE_OP_STAGED_TAKE_TURN, TILE_NO_VALUES);
  tile_clone(arena, at, p->start, &map);
  if (turns)
    tile_make_effect(at, TILE_OP_STAGED_PASS_TURN, TILE_NO_VALUES);
  return map;
}

static void make_rest(const Preparation *p, const TileMaker *at, TileMap *map, MlirValue *values) {
  MlirOperation yield = loop_yield(p->loop);
  for (MlirOperation op = p->start; !mlirOperationEqual(op = mlirOperationGetNextInBlock(op), yield);)
    tile_clone(p->V->arena, at, op, map);
  for (int i = 0; i < result_count(p->loop); i++)
    values[i] = tile_mapped(map, operand_of(yield, i));
}

static void make_trip(void *context, const TileMaker *at, MlirValue variable, MlirValue *values, bool is_first) {
  const Preparation *p = context;
  TileMap earlier = is_first ? (TileMap){0} : resume(p, at, values, p->turns), own = {0};
  tile_map_value(p->V->arena, &own, loop_variable(p->loop), variable);
  TILE_FOR_EACH_OP (op, loop_body(p->loop))
    if (is_early(p, op))
      tile_clone(p->V->arena, at, op, &own);
  if (!is_first)
    make_rest(p, at, &earlier, values);
  for (int i = 0; i < p->handed.count; i++)
    values[result_count(p->loop) + i] = tile_mapped(&own, p->handed.items[i]);
}

static void finish(void *context, const TileMaker *at, MlirValue *values) {
  TileMap map = resume(context, at, values, false);
  make_rest(context, at, &map, values);
}

bool prepare_ahead(Variant *V, MlirOperation loop, int budget, bool turns) {
  Preparation p = {.V = V, .loop = loop};
  if (!plan(&p, budget))
    return false;
  p.turns = turns && !is_promoted(&p);
  remark(V, mlirOperationGetLocation(p.start), "the next trip's %s while the product runs",
         is_promoted(&p) ? "stage is taken" : "operand is fetched");
  skew_loop(V, loop, (Skew){p.handed.count, make_trip, finish, &p});
  return true;
}
