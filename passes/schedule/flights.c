// Places the awaits. A product stays in flight until its result is needed or control flow comes, and the stages that it
// reads are released only then. Products finish in the order in which they start.
#include "passes/analysis/pressure.h"
#include "passes/analysis/range.h"
#include "passes/analysis/rearrange.h"
#include "passes/schedule/scheduler.h"

typedef struct Flight {
  MlirOperation start;
  bool passed_on; // To a later product, as its sum.
  TileOps releases;
} Flight;

typedef struct Flights {
  Variant *V;
  TILE_ARRAY(Flight) all;
  int landed;
  MlirOperation fetch; // Where an await for the op in hand goes, if not right before it.
} Flights;

typedef TILE_ARRAY(MlirValue) Values;

// The first `sums` of the values get results, which take over their uses.
static void make_await(Variant *V, const TileMaker *at, Values values, int sums, int pending) {
  MlirType *types = TILE_NEW(V->arena, MlirType, sums);
  for (int i = 0; i < sums; i++)
    types[i] = mlirValueGetType(values.items[i]);
  MlirOperation await = tile_make(at, TILE_OP_STAGED_AWAIT, (TileValues){values.count, values.items}, sums, types);
  tile_set_int(await, TILE_KEY_PENDING, pending);
  for (int i = 0; i < sums; i++) {
    mlirValueReplaceAllUsesOfWith(values.items[i], result_at(await, i));
    mlirOperationSetOperand(await, i, values.items[i]);
  }
}

// ptxas would hoist the wait to the top of its basic block, above the math. A product that is left from the last trip
// does 1% better behind the end of a block than behind a hold.
static void hold(const TileMaker *at, const Flight *flight) {
  if (is_shared(operand_of(flight->start, 0)) || !flight->releases.count) {
    tile_make_effect(at, TILE_OP_STAGED_HOLD, TILE_NO_VALUES);
  } else {
    MlirOperation release = flight->releases.items[0];
    tile_make_effect(at, TILE_OP_STAGED_RETAKE, TILE_VALUES(operand_of(release, 0), operand_of(release, 1)));
  }
}

// Waits for the flights before `end`.
static void land(Flights *f, int end, MlirOperation before) {
  if (end <= f->landed)
    return;
  TileMaker at = tile_before(before);
  at.location = mlirOperationGetLocation(f->all.items[end - 1].start);
  Values values = {0};
  for (const Flight *flight = f->all.items + f->landed; flight < f->all.items + end; flight++)
    if (!flight->passed_on)
      TILE_PUSH(f->V->arena, &values, result_of(flight->start));
  int sums = values.count;
  bool is_held = false;
  for (const Flight *flight = f->all.items + f->landed; flight < f->all.items + end; flight++) {
    for (int i = 0; i < 2; i++) {
      MlirValue operand = operand_of(flight->start, i);
      if (is_shared(operand) && tile_op_kind(shared_root(operand)) == TILE_OP_STAGED_RELAYOUT)
        TILE_PUSH(f->V->arena, &values, operand);
    }
    if (tile_has(flight->start, TILE_KEY_BESIDE_MATH) && !is_held) {
      hold(&at, flight);
      is_held = true;
    }
  }
  make_await(f->V, &at, values, sums, f->all.count - end);
  for (; f->landed < end; f->landed++)
    for (int i = 0; i < f->all.items[f->landed].releases.count; i++)
      if (mlirOperationIsBeforeInBlock(f->all.items[f->landed].releases.items[i], before))
        tile_move(&at, f->all.items[f->landed].releases.items[i]);
}

static bool reads_stage(MlirOperation start, MlirValue stage) {
  for (int i = 0; i < 2; i++) {
    MlirOperation root = is_shared(operand_of(start, i)) ? shared_root(operand_of(start, i)) : (MlirOperation){NULL};
    if (tile_op_kind(root) == TILE_OP_STAGED_BUFFER && mlirValueEqual(operand_of(root, 1), stage))
      return true;
  }
  return false;
}

static void release_afterwards(Flights *f, MlirOperation release) {
  for (int i = f->all.count - 1; i >= f->landed; i--) {
    if (reads_stage(f->all.items[i].start, operand_of(release, 1))) {
      TILE_PUSH(f->V->arena, &f->all.items[i].releases, release);
      return;
    }
  }
}

// wgmma may add to a sum that another of the same shape is still writing.
static bool is_passed_on(MlirValue sum, MlirOperation *to) {
  MlirOpOperand use = tile_only_use(sum);
  *to = use.ptr ? user_of(use) : (MlirOperation){NULL};
  return tile_op_kind(*to) == TILE_OP_STAGED_START && position_of(use) == 2;
}

static void await_operands(Flights *f, MlirOperation op) {
  int end = 0;
  for (int i = f->landed; i < f->all.count; i++) {
    Flight *flight = &f->all.items[i];
    MlirOperation next;
    if (is_passed_on(result_of(flight->start), &next) && mlirOperationEqual(next, op))
      continue;
    for (int k = 0; k < operand_count(op); k++)
      end = mlirValueEqual(operand_of(op, k), result_of(flight->start)) ? i + 1 : end;
  }
  land(f, end, f->fetch.ptr ? f->fetch : op);
  for (int i = f->landed; tile_op_kind(op) == TILE_OP_STAGED_START && i < f->all.count; i++) {
    if (mlirValueEqual(operand_of(op, 2), result_of(f->all.items[i].start))) {
      f->all.items[i].passed_on = true;
      tile_set_flag(op, TILE_KEY_CHAINED, true);
    }
  }
}

// Whether every product of a loop only adds tiles of rings to a sum that the loop carries, as in a matmul. The sums
// then need never land. Marks where they are carried.
static bool can_stay_in_flight(Variant *V, MlirOperation loop, TileOps starts, bool *is_sum) {
  int chained = 0;
  for (int i = 0; i < result_count(loop); i++) {
    MlirValue sum = loop_argument(loop, i);
    int length = 0;
    for (MlirOperation next; is_passed_on(sum, &next) && mlirOperationEqual(parent_of(next), loop); length++)
      sum = result_of(next);
    is_sum[i] = length && tile_only_use_is(sum, loop_yield(loop), i);
    chained += is_sum[i] ? length : 0;
  }
  for (int n = 0; n < starts.count; n++)
    for (int i = 0; i < 2; i++)
      if (!is_shared(operand_of(starts.items[n], i)) ||
          tile_op_kind(shared_root(operand_of(starts.items[n], i))) != TILE_OP_STAGED_BUFFER)
        return false;
  return starts.count && chained == starts.count && !tile_ops_of_kind(V->arena, loop, TILE_OP_MATMUL).count;
}

// A trip starts its products, waits for those of the trip before, and gives that trip's stages back.
static MlirOperation keep_in_flight(Variant *V, MlirOperation loop, TileOps starts, const bool *is_sum) {
  remark(V, mlirOperationGetLocation(loop), "the products stay in flight from one trip to the next");
  int count = result_count(loop);
  TileOps body = tile_ops_of_block(V->arena, loop_body(loop));
  TileMaker end = tile_before(loop_yield(loop));
  end.location = mlirOperationGetLocation(loop);
  for (int n = 0; n < starts.count; n++)
    tile_set_flag(starts.items[n], TILE_KEY_CHAINED, true);
  make_await(V, &end, (Values){0}, 0, starts.count);
  TILE_ARRAY(MlirValue) rings = {0};
  for (int i = 0; i < body.count; i++) {
    MlirOperation release = body.items[i];
    bool is_read = false;
    for (int n = 0; n < starts.count && tile_op_kind(release) == TILE_OP_STAGED_RELEASE; n++)
      is_read |= reads_stage(starts.items[n], operand_of(release, 1));
    if (!is_read)
      continue;
    TileMaker before = tile_before(loop);
    loop = tile_loop_carry(
        V->arena, loop, tile_make_value(&before, TILE_OP_STAGED_NO_STAGE, TILE_NO_VALUES, tile_stage_type(V->context)));
    mlirOperationSetOperand(loop_yield(loop), count + rings.count, operand_of(release, 1));
    mlirOperationSetOperand(release, 1, loop_argument(loop, count + rings.count));
    tile_move(&end, release);
    TILE_PUSH(V->arena, &rings, operand_of(release, 0));
  }
  TileMaker before = tile_before(loop), after = tile_after(loop);
  Values sums = {0};
  for (int i = 0; i < count; i++) {
    if (!is_sum[i])
      continue;
    MlirValue init = loop_init(loop, i);
    mlirOperationSetOperand(loop, TILE_FOR_BOUNDS + i,
                            tile_make_value(&before, TILE_OP_STAGED_PIN, TILE_VALUES(init), mlirValueGetType(init)));
    TILE_PUSH(V->arena, &sums, result_at(loop, i));
  }
  make_await(V, &after, sums, sums.count, 0);
  for (int i = 0; i < rings.count; i++)
    tile_make_effect(&after, TILE_OP_STAGED_RELEASE, TILE_VALUES(rings.items[i], result_at(loop, count + i)));
  ranges_forget(V);
  return loop;
}

// Returns the loop if it keeps its products in flight, or the first such loop of a branch.
static MlirOperation await_within(Variant *V, MlirOperation op) {
  TileOps starts = tile_ops_of_kind(V->arena, op, TILE_OP_STAGED_START);
  bool *is_sum = TILE_NEW(V->arena, bool, result_count(op));
  if (tile_op_kind(op) == TILE_OP_SCF_FOR && has_spare_stages(V, op) && can_stay_in_flight(V, op, starts, is_sum))
    return keep_in_flight(V, op, starts, is_sum);
  MlirOperation first = {NULL};
  for (int region = 0; starts.count && region < region_count(op); region++) {
    MlirOperation kept = tile_op_block(op, region).ptr ? await_products(V, tile_op_block(op, region)) : first;
    first = first.ptr || tile_op_kind(op) != TILE_OP_SCF_IF ? first : kept;
  }
  return first;
}

// What the math on a product takes from shared memory holds registers from then on. If they are short, it is fetched
// after the await, and used up as it arrives. Returns the first fetch since there was last any work on a whole matrix.
static MlirOperation first_fetch(MlirOperation so_far, MlirOperation op) {
  TileOpKind kind = tile_op_kind(op);
  if (kind == TILE_OP_STAGED_RELAYOUT && is_shared(operand_of(op, 0)))
    return so_far.ptr ? so_far : op;
  Shape shape = result_count(op) ? shape_of(result_of(op)) : (Shape){0};
  bool is_light = kind == TILE_OP_BROADCAST || kind == TILE_OP_ARITH_CONSTANT || kind == TILE_OP_STAGED_BUFFER ||
                  (!region_count(op) && (shape.rank < 2 || shape_count(&shape) == shape.extents[shape.rank - 1]));
  return is_light ? so_far : (MlirOperation){NULL};
}

MlirOperation await_products(Variant *V, MlirBlock block) {
  Flights f = {.V = V};
  bool is_tight = is_short_of_registers(V, true);
  MlirOperation first = {NULL};
  // A block with no terminator needs an op to put the last await before.
  TileMaker end = {block, mlirBlockGetTerminator(block), mlirOperationGetLocation(mlirBlockGetParentOperation(block))};
  MlirOperation mark =
      tile_make(&end, TILE_OP_STAGED_NO_STAGE, TILE_NO_VALUES, 1, (MlirType[]){tile_stage_type(V->context)});
  TileOps ops = tile_ops_of_block(V->arena, block);
  for (int i = 0; !mlirOperationEqual(ops.items[i], mark); i++) {
    MlirOperation op = ops.items[i];
    TileOpKind kind = tile_op_kind(op);
    if (kind == TILE_OP_STAGED_RELEASE) {
      release_afterwards(&f, op);
    } else if (tile_op_is_scf(kind) || kind == TILE_OP_MATMUL) {
      land(&f, f.all.count, op);
      MlirOperation kept = await_within(V, op);
      first = first.ptr ? first : kept;
    } else {
      await_operands(&f, op);
    }
    if (kind == TILE_OP_STAGED_START)
      TILE_PUSH(V->arena, &f.all, (Flight){.start = op});
    if (is_tight) // A loop may just have been replaced.
      f.fetch = tile_op_is_scf(kind) ? (MlirOperation){NULL} : first_fetch(f.fetch, op);
  }
  land(&f, f.all.count, mark);
  return first;
}
