#include "passes/check/trace.h"

#include "passes/analysis/buffers.h"

enum { USUAL_TRIPS = 2, MOST_DOUBLINGS = 6 };

typedef enum Status { ACQUIRED, COMMITTED, TAKEN, RELEASED, IN_FLIGHT, LANDED } Status;

// What a stage, a tile in one, or a product's result is in the middle of.
typedef struct Thing {
  Status status;
  MlirValue ring;
  int readers;             // Of a stage: products in flight.
  struct Thing *stages[2]; // Of a product: those that it reads.
} Thing;

typedef TILE_ARRAY(int) Times; // For each of some events, the turns that had been passed before it.

// Of a ring that the threads fill themselves.
typedef struct OwnRing {
  int acquired, committed, taken;
  Thing *current;
  Times commits, releases; // If it goes by turns.
} OwnRing;

typedef struct Tracer {
  Variant *V;
  const Course *course;
  TileOps *events;
  TileMap things, own_rings;
  TILE_ARRAY(Thing *) flights;
  int landed, depth, passed;
  bool has_turn;
} Tracer;

static Thing *thing_of(const Tracer *t, MlirValue value) { return tile_map_get(&t->things, value.ptr); }
static void set_thing(Tracer *t, MlirValue value, Thing *thing) {
  tile_map_put(t->V->arena, &t->things, value.ptr, thing);
}

static Thing *new_thing(Tracer *t, MlirOperation op, Thing thing) {
  Thing *kept = tile_arena_copy(t->V->arena, &thing, 1, sizeof thing);
  set_thing(t, result_of(op), kept);
  return kept;
}

// The stage of a copy, commit, buffer, retake or release.
static Thing *need_stage(Tracer *t, MlirOperation op, Status status) {
  Thing *stage = thing_of(t, operand_of(op, operand_count(op) - 1));
  if (stage && stage->status == status && mlirValueEqual(stage->ring, operand_of(op, operand_count(op) - 2)))
    return stage;
  tile_op_error(op, status == ACQUIRED ? "needs a stage of its ring that is acquired and not yet committed"
                    : stage && stage->status == RELEASED ? "uses a stage after its release"
                                                         : "uses a stage before its fill is awaited");
  return NULL;
}

// A take waits for all but the newest `stages - 2` commits, and frees the stage that was taken before.
static bool step_own_ring(Tracer *t, MlirOperation op, Thing *stage) {
  OwnRing *ring = tile_map_get(&t->own_rings, operand_of(op, 0).ptr);
  int stages = tile_get_int(tile_defining_op(operand_of(op, 0)), TILE_KEY_STAGES);
  switch (tile_op_kind(op)) {
  case TILE_OP_STAGED_ACQUIRE:
    return ring->acquired++ < stages + max_int(ring->taken - 1, 0) ||
           tile_op_error(op, "takes a stage for filling before its last read");
  case TILE_OP_STAGED_COMMIT: ring->committed++; return true;
  default:
    if (ring->current)
      ring->current->status = RELEASED;
    ring->current = stage;
    return ring->committed - ring->taken++ >= stages - 1 ||
           tile_op_error(op, "does not wait for its stage's fill, as fewer than %d stages are ahead", stages - 1);
  }
}

// Whether every warp group is past an event: a turn has been passed since, and another taken.
static bool is_ordered(const Tracer *t, Times times, int event) {
  return event < 0 || (event < times.count && t->passed + t->has_turn > times.items[event] + 1);
}

static bool step_by_turns(Tracer *t, MlirOperation op) {
  OwnRing *ring = tile_map_get(&t->own_rings, operand_of(op, 0).ptr);
  int stages = tile_get_int(tile_defining_op(operand_of(op, 0)), TILE_KEY_STAGES);
  switch (tile_op_kind(op)) {
  case TILE_OP_STAGED_ACQUIRE:
    return is_ordered(t, ring->releases, ring->acquired++ - stages) ||
           tile_op_error(op, "takes a stage for filling that another warp group may still read");
  case TILE_OP_STAGED_TAKE:
    return is_ordered(t, ring->commits, ring->taken++) ||
           tile_op_error(op, "takes a stage that another warp group may not have filled");
  case TILE_OP_STAGED_COMMIT: TILE_PUSH(t->V->arena, &ring->commits, t->passed); return true;
  default: TILE_PUSH(t->V->arena, &ring->releases, t->passed); return true;
  }
}

static bool step_ring(Tracer *t, MlirOperation op, TileOpKind kind) {
  Thing *stage;
  if (kind == TILE_OP_STAGED_ACQUIRE || kind == TILE_OP_STAGED_TAKE) {
    stage =
        new_thing(t, op, (Thing){.status = kind == TILE_OP_STAGED_TAKE ? TAKEN : ACQUIRED, .ring = operand_of(op, 0)});
  } else if (kind == TILE_OP_STAGED_RELEASE && !thing_of(t, operand_of(op, 1))) {
    return true;
  } else if (!(stage = need_stage(t, op, kind == TILE_OP_STAGED_COMMIT ? ACQUIRED : TAKEN))) {
    return false;
  } else if (stage->readers) {
    return tile_op_error(op, "comes before the last read of its stage, by a product that has not been awaited");
  } else {
    stage->status = kind == TILE_OP_STAGED_COMMIT ? COMMITTED : RELEASED;
  }
  if (tile_has(tile_defining_op(operand_of(op, 0)), TILE_KEY_BY_TURNS))
    return step_by_turns(t, op);
  if (!ring_has_producer(tile_defining_op(operand_of(op, 0))))
    return step_own_ring(t, op, stage);
  TILE_PUSH(t->V->arena, t->events, op);
  return true;
}

static bool check_operands(const Tracer *t, MlirOperation op, int first, int end) {
  for (int i = first; i < end; i++) {
    const Thing *thing = thing_of(t, operand_of(op, i));
    if (thing && thing->status == IN_FLIGHT)
      return tile_op_error(op, "uses operand %d before its product is awaited", i);
    if (thing && thing->status == RELEASED)
      return tile_op_error(op, "reads operand %d after the release of its stage", i);
  }
  return true;
}

static bool start(Tracer *t, MlirOperation op) {
  if (!check_operands(t, op, 0, tile_has(op, TILE_KEY_CHAINED) ? 2 : 3))
    return false;
  Thing flight = {.status = IN_FLIGHT};
  for (int i = 0; i < 2; i++)
    if (is_shared(operand_of(op, i)) && (flight.stages[i] = thing_of(t, operand_of(op, i))))
      flight.stages[i]->readers++;
  Thing *kept = new_thing(t, op, flight);
  TILE_PUSH(t->V->arena, &t->flights, kept);
  return true;
}

static bool await(Tracer *t, MlirOperation op) {
  for (; t->landed < t->flights.count - tile_get_int(op, TILE_KEY_PENDING); t->landed++) {
    Thing *flight = t->flights.items[t->landed];
    flight->status = LANDED;
    for (int i = 0; i < 2; i++)
      if (flight->stages[i])
        flight->stages[i]->readers--;
  }
  return check_operands(t, op, 0, result_count(op));
}

static bool run_block(Tracer *t, MlirBlock block);

// The operands of `from`, after the first `skip`, become a block's arguments after `first`, or else an op's results.
static void hand_over(Tracer *t, MlirOperation from, int skip, MlirBlock block, int first, MlirOperation op) {
  int count = operand_count(from) - skip;
  Thing **things = TILE_NEW(t->V->arena, Thing *, count);
  for (int i = 0; i < count; i++)
    things[i] = thing_of(t, operand_of(from, skip + i));
  for (int i = 0; i < count; i++)
    set_thing(t, block.ptr ? mlirBlockGetArgument(block, first + i) : result_at(op, i), things[i]);
}

static bool run_loop(Tracer *t, MlirOperation op, int trips) {
  MlirBlock first = tile_op_block(op, 0), none = {NULL};
  MlirOperation from = op;
  if (tile_op_kind(op) == TILE_OP_SCF_FOR) {
    for (; trips > 0; trips--, from = loop_yield(op)) {
      hand_over(t, from, from.ptr == op.ptr ? TILE_FOR_BOUNDS : 0, first, 1, op);
      if (!run_block(t, first))
        return false;
    }
    hand_over(t, from, from.ptr == op.ptr ? TILE_FOR_BOUNDS : 0, none, 0, op);
    return true;
  }
  for (MlirBlock second = tile_op_block(op, 1);; from = mlirBlockGetTerminator(second)) {
    hand_over(t, from, 0, first, 0, op);
    if (!run_block(t, first))
      return false;
    hand_over(t, mlirBlockGetTerminator(first), 1, trips ? second : none, 0, op);
    if (!trips--)
      return true;
    if (!run_block(t, second))
      return false;
  }
}

static bool run_control(Tracer *t, MlirOperation op) {
  bool varied = t->course->varied.ptr && are_twins(op, t->course->varied), peeled = tile_has(op, TILE_KEY_PEELED);
  int trips = varied ? t->course->trips : USUAL_TRIPS;
  if (tile_op_kind(op) != TILE_OP_SCF_IF) {
    trips = !varied && t->depth >= MOST_DOUBLINGS ? 1 : trips;
    t->depth++;
    bool ok = run_loop(t, op, trips - peeled);
    t->depth--;
    return ok;
  }
  MlirBlock block = tile_op_block(op, !trips);
  if (block.ptr && !run_block(t, block))
    return false;
  if (block.ptr)
    hand_over(t, mlirBlockGetTerminator(block), 0, (MlirBlock){NULL}, 0, op);
  return true;
}

static bool run_op(Tracer *t, MlirOperation op) {
  TileOpKind kind = tile_op_kind(op);
  switch (kind) {
  case TILE_OP_STAGED_RING:
    tile_map_put(t->V->arena, &t->own_rings, result_of(op).ptr, TILE_NEW(t->V->arena, OwnRing, 1));
    return true;
  case TILE_OP_STAGED_ACQUIRE:
  case TILE_OP_STAGED_COMMIT:
  case TILE_OP_STAGED_TAKE:
  case TILE_OP_STAGED_RELEASE: return step_ring(t, op, kind);
  case TILE_OP_STAGED_COPY: return need_stage(t, op, ACQUIRED);
  case TILE_OP_STAGED_FILL: return check_operands(t, op, 0, 1) && need_stage(t, op, ACQUIRED);
  case TILE_OP_STAGED_RETAKE: return need_stage(t, op, TAKEN);
  case TILE_OP_STAGED_BUFFER:
    set_thing(t, result_of(op), thing_of(t, operand_of(op, 1)));
    return need_stage(t, op, TAKEN);
  case TILE_OP_STAGED_START: return start(t, op);
  case TILE_OP_STAGED_AWAIT: return await(t, op);
  case TILE_OP_STAGED_TAKE_TURN:
  case TILE_OP_STAGED_PASS_TURN:
    t->has_turn = !t->has_turn;
    t->passed += kind == TILE_OP_STAGED_PASS_TURN;
    return t->has_turn == (kind == TILE_OP_STAGED_TAKE_TURN) || tile_op_error(op, "is out of turn");
  case TILE_OP_STAGED_INSTANCES:
    for (int instance = 0; instance < USUAL_TRIPS; instance++)
      if (!run_block(t, tile_op_block(op, 0)))
        return false;
    return true;
  case TILE_OP_SCF_YIELD:
  case TILE_OP_SCF_CONDITION: return true;
  case TILE_OP_SCF_FOR:
  case TILE_OP_SCF_IF:
  case TILE_OP_SCF_WHILE: return !tile_map_get(t->course->relevant, op.ptr) || run_control(t, op);
  default:
    if (result_count(op) && operand_count(op) && is_shared(operand_of(op, 0)) && is_shared(result_of(op)))
      set_thing(t, result_of(op), thing_of(t, operand_of(op, 0)));
    return check_operands(t, op, 0, operand_count(op));
  }
}

static bool run_block(Tracer *t, MlirBlock block) {
  TILE_FOR_EACH_OP (op, block) {
    if (!run_op(t, op))
      return false;
  }
  return true;
}

bool trace_role(Variant *V, MlirBlock role, const Course *course, TileOps *events) {
  Tracer t = {.V = V, .course = course, .events = events};
  TILE_FOR_EACH_OP (op, V->kernel.body)
    if (tile_op_kind(op) == TILE_OP_STAGED_RING)
      run_op(&t, op);
  return run_block(&t, role) && ((t.landed == t.flights.count && !t.has_turn) ||
                                 tile_op_error(mlirBlockGetParentOperation(role),
                                               "may end with a product in flight, or in the middle of a turn"));
}
