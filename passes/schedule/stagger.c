// Has the warp groups take turns in a loop whose products come in two rounds, with math between them, as in attention's
// backward pass. One group's math then runs beside the other's products:
//
//   group 0   first | math   | second | rest
//   group 1         | first  | math   | second | rest
#include "passes/analysis/pressure.h"
#include "passes/normalize/normalize.h"
#include "passes/schedule/scheduler.h"

// The parts of a trip, in their order.
typedef enum Phase { PREPARE, FIRST, MATH, FACTORS, CROSSED, SECOND, FILL, LATE, REST, PHASE_COUNT } Phase;

typedef struct Step {
  int rounds; // Of products that it waits for.
  Phase phase;
} Step;

typedef struct Stagger {
  Variant *V;
  MlirOperation loop;
  TileOps ops; // Of the body but its yield, in their order at the start.
  TileMap steps;
  Crossing crossing;
} Stagger;

static bool is_start(MlirOperation op) { return tile_op_kind(op) == TILE_OP_STAGED_START; }
static Step *step_of(const Stagger *s, MlirOperation op) { return tile_map_get(&s->steps, op.ptr); }
static Step *step_of_user(const Stagger *s, MlirOpOperand use) {
  return step_of(s, tile_ancestor_in(loop_body(s->loop), user_of(use)));
}

// Whether only its operands say where it may stand. So it is with a write, if no other op of the loop has its tensor.
static bool can_move(const Stagger *s, MlirOperation op) {
  TileOpKind kind = tile_op_kind(op);
  if (kind != TILE_OP_STAGED_WRITE)
    return kind == TILE_OP_STAGED_TAKE || kind == TILE_OP_STAGED_BUFFER || kind == TILE_OP_STAGED_RELEASE ||
           kind == TILE_OP_PARTITION || kind == TILE_OP_STAGED_PIN || is_start(op) ||
           (is_pure(op) && kind != TILE_OP_MATMUL);
  for (int i = 0; i < s->ops.count; i++)
    if (tile_op_kind(s->ops.items[i]) == kind && !mlirOperationEqual(s->ops.items[i], op) &&
        handle_argument(operand_of(s->ops.items[i], 0)) == handle_argument(operand_of(op, 0)))
      return false;
  return !result_count(op);
}

// False unless there are just two.
static bool count_rounds(Stagger *s) {
  int rounds = 0;
  s->ops = tile_ops_of_block(s->V->arena, loop_body(s->loop));
  s->ops.count--;
  s->steps = (TileMap){0};
  for (int i = 0; i < s->ops.count; i++)
    tile_map_put(s->V->arena, &s->steps, s->ops.items[i].ptr, TILE_NEW(s->V->arena, Step, 1));
  for (int i = 0; i < s->ops.count; i++) {
    MlirOperation op = s->ops.items[i];
    if (!can_move(s, op))
      return false;
    rounds = max_int(rounds, step_of(s, op)->rounds + is_start(op));
    for (int k = 0; k < result_count(op); k++) {
      TILE_FOR_EACH_USE (use, result_at(op, k)) {
        Step *user = step_of_user(s, use);
        bool waits = is_start(op) && !(is_start(user_of(use)) && position_of(use) == 2);
        if (user)
          user->rounds = max_int(user->rounds, step_of(s, op)->rounds + waits);
      }
    }
  }
  return rounds == 2;
}

// matmul(a, b, 0) - row is matmul(a, b, -row), as a product may add in any order. That takes work out of the math, and
// the row needs no registers of its own.
static void start_from_row(const Stagger *s, MlirOperation start) {
  MlirOpOperand use = tile_only_use(result_of(start));
  uint64_t bits;
  if (!use.ptr || tile_op_kind(user_of(use)) != TILE_OP_ARITH_SUBF || position_of(use) ||
      !is_splat(operand_of(start, 2), &bits) || bits || tile_element_bytes(element_of(operand_of(start, 0))) == 1)
    return;
  MlirOperation difference = user_of(use), broadcast = tile_defining_op(operand_of(difference, 1));
  if (tile_op_kind(broadcast) != TILE_OP_BROADCAST || !step_of(s, broadcast) || step_of(s, broadcast)->rounds)
    return;
  TileMaker at = tile_before(difference);
  MlirValue row = operand_of(broadcast, 0);
  MlirValue negated = tile_make_value(&at, TILE_OP_ARITH_NEGF, TILE_VALUES(row), mlirValueGetType(row));
  MlirType type = mlirValueGetType(result_of(start));
  mlirOperationSetOperand(
      start, 2, tile_make_value(&at, TILE_OP_STAGED_PIN, TILE_VALUES(tile_make_broadcast(&at, negated, type)), type));
  mlirValueReplaceAllUsesOfWith(result_of(difference), result_of(start));
  mlirOperationDestroy(difference);
  if (is_unused(result_of(broadcast)))
    mlirOperationDestroy(broadcast);
}

// The last phase in which a stage, or a tile in it, is read. Threads that read it themselves need a fence before they
// release it, which a crossing has anyway.
static Phase last_read(const Stagger *s, MlirValue value) {
  Phase last = MATH;
  TILE_FOR_EACH_USE (use, value) {
    MlirOperation user = user_of(use);
    if (tile_op_kind(user) == TILE_OP_STAGED_RELEASE)
      continue;
    bool is_fetch = !is_start(user) && !is_shared(result_of(user));
    Phase phase = is_shared(result_of(user)) ? last_read(s, result_of(user)) : step_of(s, user)->phase;
    last = phase > MATH || (is_fetch && s->crossing.operands.count) ? REST : last;
  }
  return last;
}

static bool is_only_a_factor(MlirValue value) {
  TILE_FOR_EACH_USE (use, value)
    if (!is_start(user_of(use)))
      return false;
  return true;
}

static Phase phase_of(const Stagger *s, MlirOperation op, bool fetches_early) {
  int rounds = step_of(s, op)->rounds;
  if (is_crossing(&s->crossing, op))
    return FILL;
  if (tile_map_get(&s->crossing.late, op.ptr))
    return is_start(op) ? CROSSED : LATE;
  if (is_start(op))
    return rounds ? SECOND : FIRST;
  if (rounds)
    return rounds > 1 ? REST : result_count(op) == 1 && is_only_a_factor(result_of(op)) ? FACTORS : MATH;
  for (int k = 0; k < result_count(op); k++) {
    TILE_FOR_EACH_USE (use, result_at(op, k))
      if (step_of_user(s, use) && step_of_user(s, use)->phase < MATH)
        return PREPARE;
  }
  bool is_fetch = tile_op_kind(op) == TILE_OP_STAGED_RELAYOUT && is_shared(operand_of(op, 0));
  return fetches_early && is_fetch ? PREPARE : MATH;
}

// An op goes by its users, so those come first. A start may still stand before the row that it now begins with.
static void place(const Stagger *s, bool fetches_early) {
  for (int starts = 1; starts >= 0; starts--)
    for (int i = s->ops.count - 1; i >= 0; i--)
      if (is_start(s->ops.items[i]) == starts)
        step_of(s, s->ops.items[i])->phase = phase_of(s, s->ops.items[i], fetches_early);
  for (int i = 0; i < s->ops.count; i++)
    if (tile_op_kind(s->ops.items[i]) == TILE_OP_STAGED_RELEASE)
      step_of(s, s->ops.items[i])->phase = last_read(s, operand_of(s->ops.items[i], 1));
  TileMaker end = tile_before(loop_yield(s->loop));
  for (Phase phase = 0; phase < PHASE_COUNT; phase++)
    for (int i = 0; i < s->ops.count; i++)
      if (step_of(s, s->ops.items[i])->phase == phase)
        tile_move(&end, s->ops.items[i]);
}

static int registers_needed(const Stagger *s) {
  TileMap lazy = lazy_values(s->V);
  Pressure pressure = pressure_of(s->V, s->V->threads, &lazy);
  return pressure_between(&pressure, s->loop, s->loop);
}

static void add_turn(const Stagger *s, Phase from, Phase to) {
  MlirOperation first = {NULL}, last = {NULL};
  TILE_ARRAY(MlirValue) factors = {0};
  TILE_FOR_EACH_OP (op, loop_body(s->loop)) {
    if (!step_of(s, op) || step_of(s, op)->phase < from || step_of(s, op)->phase > to)
      continue;
    first = first.ptr ? first : op;
    last = op;
    if (!is_shared(operand_of(op, 0)))
      TILE_PUSH(s->V->arena, &factors, operand_of(op, 0));
    tile_set_flag(op, TILE_KEY_BESIDE_MATH, from == FIRST && !mlirOperationEqual(op, first));
  }
  TileMaker before = tile_before(first), after = tile_after(last);
  // A turn that is taken before the math is done keeps the other group from the tensor cores.
  if (from != FIRST)
    tile_make_effect(&before, TILE_OP_STAGED_HOLD, (TileValues){factors.count, factors.items});
  tile_make_effect(&before, TILE_OP_STAGED_TAKE_TURN, TILE_NO_VALUES);
  tile_make_effect(&after, TILE_OP_STAGED_PASS_TURN, TILE_NO_VALUES);
}

static void restore(const Stagger *s) {
  TileMaker end = tile_before(loop_yield(s->loop));
  for (int i = 0; i < s->ops.count; i++)
    tile_move(&end, s->ops.items[i]);
}

bool stagger_loop(Variant *V, MlirOperation loop, int budget, int *room) {
  Stagger s = {.V = V, .loop = loop};
  if (!count_rounds(&s) || !find_crossing(V, loop, &s.crossing) || s.crossing.more_bytes > *room)
    return false;
  int allowed = max_int(budget, registers_needed(&s));
  place(&s, false);
  if (registers_needed(&s) > allowed) {
    restore(&s);
    return false;
  }
  TileOps starts = tile_ops_of_kind(V->arena, loop, TILE_OP_STAGED_START);
  for (int i = 0; i < starts.count; i++)
    if (step_of(&s, starts.items[i])->phase == FIRST)
      start_from_row(&s, starts.items[i]);
  count_rounds(&s);
  // Loads from shared memory are slow while wgmma reads it, so the math should not have to wait for any.
  place(&s, true);
  if (registers_needed(&s) > allowed)
    place(&s, false);
  add_turn(&s, FIRST, FIRST);
  add_turn(&s, CROSSED, SECOND);
  remark(V, mlirOperationGetLocation(loop), "the warp groups take turns, so one's math runs beside another's products");
  *room -= s.crossing.more_bytes;
  if (s.crossing.operands.count)
    defer_crossing(&s.crossing);
  ranges_forget(V);
  return true;
}
