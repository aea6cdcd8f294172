// Checks a schedule for every trip count.
//
// Each trip of a loop does the same to the rings, and a trip can hand a stage or a sum only to the next. So a fault
// shows with no trip, with one, or by the time that every ring has gone round. Each loop is run with those counts in
// turn, and each branch both ways, and the two roles' waits are then played against each other.
#include "passes/analysis/briefs.h"
#include "passes/analysis/buffers.h"
#include "passes/check/check.h"
#include "passes/check/trace.h"

typedef struct Counts {
  int acquired, committed, taken, released;
} Counts;

static Counts *counts_of(Variant *V, TileMap *all, MlirOperation event) {
  Counts *counts = tile_map_get(all, operand_of(event, 0).ptr);
  if (!counts)
    tile_map_put(V->arena, all, operand_of(event, 0).ptr, counts = TILE_NEW(V->arena, Counts, 1));
  return counts;
}

// False if it has to wait.
static bool happen(Variant *V, TileMap *all, MlirOperation event) {
  Counts *counts = counts_of(V, all, event);
  int stages = tile_get_int(tile_defining_op(operand_of(event, 0)), TILE_KEY_STAGES);
  TileOpKind kind = tile_op_kind(event);
  if ((kind == TILE_OP_STAGED_ACQUIRE && counts->acquired >= counts->released + stages) ||
      (kind == TILE_OP_STAGED_TAKE && counts->taken >= counts->committed))
    return false;
  counts->acquired += kind == TILE_OP_STAGED_ACQUIRE;
  counts->committed += kind == TILE_OP_STAGED_COMMIT;
  counts->taken += kind == TILE_OP_STAGED_TAKE;
  counts->released += kind == TILE_OP_STAGED_RELEASE;
  return true;
}

static bool play(Variant *V, const TileOps events[2]) {
  TileMap all = {0};
  int next[2] = {0};
  for (bool moved = true; moved;) {
    moved = false;
    for (int role = 0; role < 2; role++)
      for (; next[role] < events[role].count && happen(V, &all, events[role].items[next[role]]); next[role]++)
        moved = true;
  }
  for (int role = 1; role >= 0; role--)
    if (next[role] < events[role].count)
      return tile_op_error(events[role].items[next[role]], "may wait for a stage that nothing %s",
                           role ? "fills" : "releases");
  for (int i = 0; i < events[0].count; i++) {
    const Counts *counts = counts_of(V, &all, events[0].items[i]);
    if (counts->acquired != counts->released)
      return tile_op_error(events[0].items[i], "may fill a stage that is never taken and released");
  }
  return true;
}

static bool check_course(Variant *V, MlirOperation roles, const Course *course) {
  TileOps events[2] = {0};
  if (!roles.ptr)
    return trace_role(V, V->kernel.body, course, &events[0]);
  return trace_role(V, tile_op_block(roles, 0), course, &events[0]) &&
         trace_role(V, tile_op_block(roles, 1), course, &events[1]) && play(V, events);
}

// Whether two values of different roles are computed alike, as far as `steps` can show.
static bool are_alike(MlirValue a, MlirValue b, int *steps) {
  MlirOperation x = tile_value_owner(a), y = tile_value_owner(b);
  if (mlirValueEqual(as_briefed(a), as_briefed(b)) || --*steps < 0)
    return true;
  if (tile_op_is_scf(tile_op_kind(x)))
    return are_twins(x, y);
  bool alike = tile_op_kind(x) == tile_op_kind(y) && !region_count(x) && operand_count(x) == operand_count(y);
  for (intptr_t i = 0;
       alike && tile_op_kind(x) != TILE_OP_STAGED_READ && !is_tile(a) && i < mlirOperationGetNumAttributes(x); i++) {
    MlirNamedAttribute named = mlirOperationGetAttribute(x, i);
    alike = mlirAttributeEqual(named.attribute, mlirOperationGetAttributeByName(y, mlirIdentifierStr(named.name)));
  }
  for (int i = 0; alike && !is_tile(a) && i < operand_count(x); i++)
    alike = is_tile(operand_of(x, i)) || are_alike(operand_of(x, i), operand_of(y, i), steps);
  return alike;
}

static bool check_twins(MlirOperation first, MlirOperation second) {
  enum { MOST_STEPS = 256 };
  TileOpKind kind = tile_op_kind(second);
  bool peeled = tile_has(second, TILE_KEY_PEELED), alike = kind == tile_op_kind(first) || peeled;
  int steps = MOST_STEPS, count = kind == TILE_OP_SCF_FOR ? TILE_FOR_BOUNDS : kind == TILE_OP_SCF_IF;
  for (int i = peeled; alike && i < count && i < operand_count(first); i++)
    alike = are_alike(operand_of(first, i), operand_of(second, i), &steps);
  return alike || tile_op_error(second, "may not run as often as its twin in the other role");
}

static bool check_buffers_are_filled(MlirOperation ring) {
  for (int buffer = 0; buffer < tile_ring_buffer_count(ring); buffer++) {
    bool filled = false;
    TILE_FOR_EACH_USE (use, result_of(ring))
      filled |=
          (tile_op_kind(user_of(use)) == TILE_OP_STAGED_COPY || tile_op_kind(user_of(use)) == TILE_OP_STAGED_FILL) &&
          tile_get_int(user_of(use), TILE_KEY_BUFFER) == buffer;
    if (!filled)
      return tile_op_error(ring, "has no copy into its buffer %d", buffer);
  }
  return true;
}

// A deferred write and its send need each other.
static bool check_sends(TileOps ops) {
  MlirOperation send = {NULL};
  int sends = 0, deferred = 0;
  for (int i = 0; i < ops.count; i++) {
    if (tile_op_kind(ops.items[i]) == TILE_OP_STAGED_SEND && ++sends)
      send = ops.items[i];
    if (tile_has(ops.items[i], TILE_KEY_DEFERRED) &&
        (++deferred != sends || !mlirBlockEqual(mlirOperationGetBlock(ops.items[i]),
                                                mlirOperationGetBlock(tile_value_owner(operand_of(send, 0))))))
      return tile_op_error(ops.items[i], "is deferred, and needs one send in a loop before it");
  }
  return (sends == deferred && sends <= 1) || tile_op_error(send, "needs the kernel's one deferred write after it");
}

static bool touches_schedule(MlirOperation op) {
  TileOpKind kind = tile_op_kind(op);
  bool touches = tile_op_is_staged(kind) && kind != TILE_OP_STAGED_READ && kind != TILE_OP_STAGED_LIVE &&
                 kind != TILE_OP_STAGED_WRITE && kind != TILE_OP_STAGED_RELAYOUT && kind != TILE_OP_STAGED_SORT;
  for (int i = 0; i < operand_count(op); i++)
    touches |= is_shared(operand_of(op, i)) || maker_kind(operand_of(op, i)) == TILE_OP_STAGED_START;
  return touches;
}

// 1 or 2 for a loop, or the branch on its first trip, with such constant bounds; else 0. A peeled or unrolled twin of
// it is right for that count alone.
static int few_trips(MlirOperation op) {
  int64_t bounds[TILE_FOR_BOUNDS];
  if (tile_op_kind(op) == TILE_OP_SCF_IF && tile_has(op, TILE_KEY_PEELED))
    op = tile_defining_op(operand_of(op, 0));
  if (tile_op_kind(op) != TILE_OP_SCF_FOR && tile_op_kind(op) != TILE_OP_STAGED_AHEAD)
    return 0;
  for (int i = 0; i < TILE_FOR_BOUNDS; i++)
    if (!tile_constant_integer(operand_of(op, i), &bounds[i]) || bounds[i] < 0)
      return 0;
  int64_t trips = bounds[1] > bounds[0] && bounds[2] ? (bounds[1] - bounds[0] - 1) / bounds[2] + 1 : 0;
  return trips <= 2 ? (int)trips : 0;
}

bool check_order(Variant *V) {
  TileOps ops = tile_ops_within(V->arena, V->kernel_op), controls = {0};
  TileMap relevant = {0};
  MlirOperation roles = {NULL};
  int stages = 0;
  for (int i = 0; i < ops.count; i++) {
    MlirOperation op = ops.items[i];
    TileOpKind kind = tile_op_kind(op);
    roles = kind == TILE_OP_STAGED_ROLES ? op : roles;
    if (kind == TILE_OP_STAGED_RING && !check_buffers_are_filled(op))
      return false;
    stages = max_int(stages, kind == TILE_OP_STAGED_RING ? tile_get_int(op, TILE_KEY_STAGES) : 0);
    for (bool touches = touches_schedule(op); touches && !mlirOperationEqual(op = parent_of(op), V->op);)
      tile_map_put(V->arena, &relevant, op.ptr, V);
  }
  for (int i = 0; i < ops.count; i++) {
    if (!tile_op_is_scf(tile_op_kind(ops.items[i])) || !tile_map_get(&relevant, ops.items[i].ptr))
      continue;
    int twin = 0;
    while (twin < controls.count && !are_twins(controls.items[twin], ops.items[i]))
      twin++;
    if (twin == controls.count)
      TILE_PUSH(V->arena, &controls, ops.items[i]);
    else if (!tile_has(controls.items[twin], TILE_KEY_PEELED) && !check_twins(controls.items[twin], ops.items[i]))
      return false;
  }
  if (!check_sends(ops) || (relevant.count && !check_course(V, roles, &(Course){.relevant = &relevant})))
    return false;
  for (int i = 0; i < controls.count; i++) {
    const int few = few_trips(controls.items[i]), trips[] = {few, 1, stages + 2};
    bool is_loop = tile_op_kind(controls.items[i]) != TILE_OP_SCF_IF || tile_has(controls.items[i], TILE_KEY_PEELED);
    for (int k = 0; k < (is_loop && !few ? TILE_COUNT_OF(trips) : 1); k++)
      if (!check_course(V, roles, &(Course){controls.items[i], trips[k], &relevant}))
        return false;
  }
  return true;
}
