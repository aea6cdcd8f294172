// An operand *crosses* if the warp groups make it together, from an earlier product, and wgmma reads all their parts
// from shared memory. To wait for each other there would put them in lockstep. So it goes through a ring of two stages,
// and its product and all that follows from that are *late*: they are left to the next trip, when the turns have
// ordered the parts.
#include "passes/analysis/buffers.h"
#include "passes/analysis/pressure.h"
#include "passes/analysis/rearrange.h"
#include "passes/normalize/normalize.h"
#include "passes/schedule/scheduler.h"

enum { STAGES = 2 };

static bool has(const TileMap *map, MlirOperation op) { return tile_map_get(map, op.ptr); }
static void add(Crossing *c, TileMap *map, MlirOperation op) { tile_map_put(c->V->arena, map, op.ptr, c); }

static bool has_only_late_users(const Crossing *c, MlirValue value) {
  TILE_FOR_EACH_USE (use, value)
    if (!has(&c->late, tile_ancestor_in(loop_body(c->loop), user_of(use))))
      return false;
  return true;
}

// Whether a late op can still have this operand on the next trip, without holding registers for it.
static bool stays_at_hand(Crossing *c, const TileMap *lazy, MlirValue value) {
  MlirOperation op = tile_value_owner(value);
  if (mlirOperationEqual(op, c->loop)) {
    int position = (int)mlirBlockArgumentGetArgNumber(value) - 1;
    return position < 0 || has(&c->late, tile_defining_op(operand_of(loop_yield(c->loop), position)));
  }
  if (!tile_op_is_within(op, c->loop) || has(&c->late, op) || has(&c->remade, op) || is_crossing(c, op))
    return true;
  if ((!is_pure(op) && tile_op_kind(op) != TILE_OP_PARTITION) || (is_tile(value) && !tile_map_get(lazy, value.ptr)))
    return false;
  add(c, &c->remade, op);
  for (int i = 0; i < operand_count(op); i++)
    if (!stays_at_hand(c, lazy, operand_of(op, i)))
      return false;
  return true;
}

static bool can_be_late(Crossing *c) {
  TileMap lazy = lazy_values(c->V);
  TileOps ops = tile_ops_within(c->V->arena, c->loop);
  for (int n = 0; n < ops.count; n++) {
    MlirOperation op = ops.items[n], outer = tile_ancestor_in(loop_body(c->loop), op);
    for (int i = 0; has(&c->late, outer) && i < operand_count(op); i++)
      if (!tile_op_is_within(tile_value_owner(operand_of(op, i)), outer) &&
          !mlirOperationEqual(tile_value_owner(operand_of(op, i)), outer) &&
          !stays_at_hand(c, &lazy, operand_of(op, i)))
        return false;
  }
  for (int i = 0; i < result_count(c->loop); i++) {
    MlirValue next = operand_of(loop_yield(c->loop), i);
    if (has(&c->late, tile_defining_op(next)) && !has_only_late_users(c, loop_argument(c->loop, i)))
      return false;
  }
  return true;
}

bool is_crossing(const Crossing *c, MlirOperation op) {
  for (int i = 0; i < c->operands.count; i++)
    if (mlirOperationEqual(c->operands.items[i], op))
      return true;
  return false;
}

bool find_crossing(Variant *V, MlirOperation loop, Crossing *c) {
  *c = (Crossing){.V = V, .loop = loop};
  TILE_FOR_EACH_OP (op, loop_body(loop)) {
    if (tile_op_kind(op) == TILE_OP_STAGED_RELAYOUT && is_shared(result_of(op)) && follows_product(V, loop, op)) {
      TILE_PUSH(V->arena, &c->operands, op);
      c->more_bytes += round_up(shared_of(V, result_of(op))->bytes, SWIZZLE_ALIGNMENT);
    } else if (!has(&c->late, op)) {
      continue;
    }
    for (int i = 0; i < result_count(op); i++) {
      TILE_FOR_EACH_USE (use, result_at(op, i))
        if (!mlirOperationEqual(user_of(use), loop_yield(loop)))
          add(c, &c->late, tile_ancestor_in(loop_body(loop), user_of(use)));
    }
  }
  return can_be_late(c);
}

static MlirOperation make_late(Crossing *c, const TileMaker *at, TileOpKind kind, TileValues operands, MlirType type) {
  MlirOperation op = tile_make(at, kind, operands, type.ptr != NULL, &type);
  add(c, &c->late, op);
  return op;
}

// A transpose is made of the buffer and not of the registers, whose words then lie as stmatrix wants them.
static MlirOperation transpose_before(MlirOperation relayout) {
  MlirOperation op = tile_defining_op(operand_of(relayout, 0));
  return tile_op_kind(op) == TILE_OP_TRANSPOSE ? op : (MlirOperation){NULL};
}

static MlirType buffer_for(Variant *V, MlirOperation relayout) {
  MlirOperation transpose = transpose_before(relayout);
  SharedLayout shared;
  return transpose.ptr && result_shared(transpose, shared_of(V, result_of(relayout)), &shared)
             ? type_in_shared(V, mlirValueGetType(operand_of(transpose, 0)), &shared)
             : mlirValueGetType(result_of(relayout));
}

static void pass_through_ring(Crossing *c, int buffer, MlirValue ring, MlirValue filled, MlirValue taken) {
  MlirOperation relayout = c->operands.items[buffer], transpose = transpose_before(relayout);
  MlirValue tile = operand_of(transpose.ptr ? transpose : relayout, 0);
  TileMaker at = tile_before(relayout);
  tile_set_int(tile_make_effect(&at, TILE_OP_STAGED_FILL, TILE_VALUES(tile, ring, filled)), TILE_KEY_BUFFER, buffer);
  at = tile_after_value(taken);
  MlirOperation view = make_late(c, &at, TILE_OP_STAGED_BUFFER, TILE_VALUES(ring, taken), buffer_for(c->V, relayout));
  tile_set_int(view, TILE_KEY_BUFFER, buffer);
  if (transpose.ptr) {
    MlirValue whole = result_of(view);
    add(c, &c->late, view = tile_clone(c->V->arena, &at, transpose, &(TileMap){0}));
    mlirOperationSetOperand(view, 0, whole);
    mlirValueSetType(result_of(view), mlirValueGetType(result_of(relayout)));
  }
  mlirValueReplaceAllUsesOfWith(result_of(relayout), result_of(view));
  mlirOperationDestroy(relayout);
}

// The commit comes last, so that it shares its fence with a late store.
static void make_crossing_ring(Crossing *c) {
  Variant *V = c->V;
  TileOps starts = {0};
  MlirOperation last = c->operands.items[c->operands.count - 1];
  TILE_FOR_EACH_OP (op, loop_body(c->loop)) {
    if (has(&c->late, op) && tile_op_kind(op) == TILE_OP_STAGED_START)
      TILE_PUSH(V->arena, &starts, op);
    last = has(&c->late, op) && mlirOperationIsBeforeInBlock(last, op) ? op : last;
  }
  c->last_start = starts.items[starts.count - 1];
  TileMaker at = tile_before(tile_ancestor_in(V->kernel.body, c->loop));
  at.location = mlirOperationGetLocation(starts.items[0]);
  MlirType *buffers = TILE_NEW(V->arena, MlirType, c->operands.count);
  for (int i = 0; i < c->operands.count; i++)
    buffers[i] = buffer_for(V, c->operands.items[i]);
  MlirValue ring = declare_ring(V, &at, STAGES, c->operands.count, buffers);
  tile_set_flag(tile_defining_op(ring), TILE_KEY_BY_TURNS, true);
  at = tile_before(c->operands.items[0]);
  MlirValue filled = tile_make_value(&at, TILE_OP_STAGED_ACQUIRE, TILE_VALUES(ring), tile_stage_type(V->context));
  at = tile_after(last);
  tile_make_effect(&at, TILE_OP_STAGED_COMMIT, TILE_VALUES(ring, filled));
  at = tile_before(starts.items[0]);
  MlirValue taken = result_of(make_late(c, &at, TILE_OP_STAGED_TAKE, TILE_VALUES(ring), tile_stage_type(V->context)));
  at = tile_after(c->last_start);
  make_late(c, &at, TILE_OP_STAGED_RELEASE, TILE_VALUES(ring, taken), (MlirType){NULL});
  for (int i = 0; i < c->operands.count; i++)
    pass_through_ring(c, i, ring, filled, taken);
  for (int i = 0; i < starts.count; i++)
    remark(V, mlirOperationGetLocation(starts.items[i]),
           "the product is put off until the next trip, so that no warp group waits for another's part of its operand");
}

static TileMap map_for(const Crossing *c, MlirValue variable, const MlirValue *values) {
  TileMap map = {0};
  tile_map_value(c->V->arena, &map, loop_variable(c->loop), variable);
  for (int i = 0; i < result_count(c->loop); i++)
    tile_map_value(c->V->arena, &map, loop_argument(c->loop, i), values[i]);
  return map;
}

// Either map may be null, and its values then stay as they are.
static void hand_on(const Crossing *c, const TileMap *own, const TileMap *earlier, MlirValue *values) {
  for (int i = 0; i < result_count(c->loop); i++) {
    MlirValue next = operand_of(loop_yield(c->loop), i);
    const TileMap *map = has(&c->late, tile_defining_op(next)) ? earlier : own;
    values[i] = map ? tile_mapped(map, next) : values[i];
  }
}

static void make_trip(void *context, const TileMaker *at, MlirValue variable, MlirValue *values, bool is_first) {
  const Crossing *c = context;
  TileMap own = map_for(c, variable, values);
  TileMap earlier = map_for(c, tile_make_binary(at, TILE_OP_ARITH_SUBI, variable, operand_of(c->loop, 2)), values);
  TILE_FOR_EACH_OP (op, loop_body(c->loop)) {
    if (!is_first && (has(&c->late, op) || has(&c->remade, op)))
      tile_clone(c->V->arena, at, op, &earlier);
    if (!has(&c->late, op) && tile_op_kind(op) != TILE_OP_SCF_YIELD)
      tile_clone(c->V->arena, at, op, &own);
  }
  hand_on(c, &own, is_first ? NULL : &earlier, values);
  values[result_count(c->loop)] = variable;
}

// An empty turn stands for the next trip's first. Only products go within a turn, as a barrier there would never open.
static void finish(void *context, const TileMaker *at, MlirValue *values) {
  const Crossing *c = context;
  TileMap earlier = map_for(c, values[result_count(c->loop)], values);
  TILE_FOR_EACH_OP (op, loop_body(c->loop)) {
    if (has(&c->late, op) && tile_op_kind(op) == TILE_OP_STAGED_TAKE) {
      tile_make_effect(at, TILE_OP_STAGED_TAKE_TURN, TILE_NO_VALUES);
      tile_make_effect(at, TILE_OP_STAGED_PASS_TURN, TILE_NO_VALUES);
      tile_make_effect(at, TILE_OP_STAGED_TAKE_TURN, TILE_NO_VALUES);
    }
    if (has(&c->late, op) || has(&c->remade, op))
      tile_clone(c->V->arena, at, op, &earlier);
    if (mlirOperationEqual(op, c->last_start))
      tile_make_effect(at, TILE_OP_STAGED_PASS_TURN, TILE_NO_VALUES);
  }
  hand_on(c, NULL, &earlier, values);
}

void defer_crossing(Crossing *c) {
  make_crossing_ring(c);
  skew_loop(c->V, c->loop, (Skew){1, make_trip, finish, c});
}
