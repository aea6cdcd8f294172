#include "passes/codegen/kernel/control_flow.h"

#include "passes/codegen/kernel/walk.h"
#include "passes/codegen/threads/sync.h"

enum { MAX_UNROLLED_OPS = 96 };

// Some operands or results of an op, or arguments of a block.
typedef struct Values {
  MlirOperation op;
  MlirBlock block;
  bool results;
  int first;
} Values;

static Values operands_from(MlirOperation op, int first) { return (Values){.op = op, .first = first}; }
static Values results_of(MlirOperation op) { return (Values){.op = op, .results = true}; }
static Values arguments_from(MlirBlock block, int first) { return (Values){.block = block, .first = first}; }
static Values yields_of(MlirBlock block, int first) { return operands_from(mlirBlockGetTerminator(block), first); }

static int count_of(Values values) {
  if (!values.op.ptr && !values.block.ptr)
    return 0;
  int all = values.block.ptr ? (int)mlirBlockGetNumArguments(values.block)
            : values.results ? result_count(values.op)
                             : operand_count(values.op);
  return all - values.first;
}

static MlirValue value_at(Values values, int position) {
  position += values.first;
  return values.block.ptr ? mlirBlockGetArgument(values.block, position)
         : values.results ? mlirOperationGetResult(values.op, position)
                          : operand_of(values.op, position);
}

// Narrow values that make whole words are carried as those, and so stay in them.
static Carry gather(Lowering *L, Values values) {
  TILE_ARRAY(Val) all = {0};
  for (int i = 0; i < count_of(values); i++) {
    const Tile *tile = tile_of(L, value_at(values, i));
    int words = whole_words(tile);
    Val *items = words ? TILE_NEW(L->arena, Val, words) : tile->regs;
    if (words)
      ir_pack(L->b, tile->layout->registers, tile->regs, items);
    for (int item = 0; item < (words ? words : tile->layout->registers); item++)
      TILE_PUSH(L->arena, &all, items[item]);
    if (tile_is_stage(mlirValueGetType(value_at(values, i))))
      TILE_PUSH(L->arena, &all, tile->units ? tile->units : ir_i32(L->b, 0));
  }
  for (int i = 0; i < L->carried.count; i++)
    TILE_PUSH(L->arena, &all, *L->carried.items[i]);
  return (Carry){all.count, all.items};
}

static void spread(Lowering *L, Carry carry, Values targets) {
  int next = 0;
  for (int i = 0; i < count_of(targets); i++) {
    MlirValue value = value_at(targets, i);
    if (!is_tile(value)) {
      define_scalar(L, value, carry.values[next++]);
      if (tile_is_stage(mlirValueGetType(value)))
        tile_of(L, value)->units = carry.values[next++];
      continue;
    }
    Tile *tile = new_tile(L, element_of(value), layout_of(L->V, value));
    int words = whole_words(tile);
    if (words)
      ir_unpack(L->b, carry.values + next, ir_type(tile->element), tile->layout->registers, tile->regs);
    for (int reg = 0; !words && reg < tile->layout->registers; reg++)
      tile->regs[reg] = carry.values[next++];
    next += words;
    define(L, value, tile);
  }
  for (int i = 0; i < L->carried.count; i++)
    *L->carried.items[i] = carry.values[next++];
}

Carry own_state(Lowering *L) { return gather(L, (Values){0}); }
void set_own_state(Lowering *L, Carry carry) { spread(L, carry, (Values){0}); }

// Of an scf.for or a tile_gpu.ahead.
static Loop loop_of(Lowering *L, MlirOperation op) {
  Ir *b = L->b;
  bool is_unsigned = tile_has(op, TILE_KEY_UNSIGNED);
  Val bounds[3], zero = ir_i64(b, 0), one = ir_i64(b, 1);
  for (int i = 0; i < 3; i++)
    bounds[i] = (is_unsigned ? ir_resize_unsigned : ir_resize)(b, scalar_of(L, operand_of(op, i)), TILE_I64);
  Loop loop = {.lower = bounds[0], .upper = bounds[1], .step = bounds[2]};
  TileCmpI less = is_unsigned ? TILE_CMPI_ULT : TILE_CMPI_SLT;
  Val steps = ir_compare(b, less, zero, loop.step), span = ir_sub(b, loop.upper, loop.lower);
  if (ir_is(loop.step, 1) && loop.lower->lo >= 0 && (loop.upper->lo >= 0 || (!is_unsigned && ir_is(loop.lower, 0)))) {
    loop.trips = ir_max(b, span, zero);
  } else {
    Val trips = ir_add(b, ir_divu(b, ir_sub(b, span, one), ir_select(b, steps, loop.step, one)), one);
    if (loop.lower->lo >= 0 && loop.upper->lo >= 0 && loop.step->lo > 0 && loop.step->hi <= INT32_MAX &&
        span->hi < INT64_MAX - INT32_MAX)
      trips = ir_divu(b, ir_add(b, ir_max(b, span, zero), ir_sub(b, loop.step, one)), loop.step);
    // No program lives to see 2^62 trips.
    trips = ir_assume(ir_binary(b, TILE_OP_ARITH_MINUI, trips, ir_i64(b, INT64_C(1) << 62)), 0, INT64_C(1) << 62);
    loop.trips = ir_select(b, ir_and(b, steps, ir_compare(b, less, loop.lower, loop.upper)), trips, zero);
  }
  if (loop.trips->hi <= TILE_SMALL_LIMIT)
    loop.trips = ir_resize(b, loop.trips, TILE_I32);
  return loop;
}

static Val variable_on(Lowering *L, const Loop *loop, Val trip) {
  return ir_add(L->b, loop->lower, ir_mul(L->b, ir_resize(L->b, trip, TILE_I64), loop->step));
}

void lower_ahead(Lowering *L, MlirOperation op) {
  Ir *b = L->b;
  Loop loop = loop_of(L, op);
  loop.trip = ir_like(b, loop.trips, 0);
  if (operand_count(op) > TILE_FOR_BOUNDS)
    loop = *loop_with(L, operand_of(op, TILE_FOR_BOUNDS));
  Val trip = ir_plus(b, loop.trip, tile_get_int(op, TILE_KEY_TRIPS));
  define_scalar(L, result_of(op), ir_resize(b, variable_on(L, &loop, trip), ir_type(element_of(result_of(op)))));
  define_scalar(L, result_at(op, 1), ir_less(b, trip, loop.trips));
}

static Carry lower_trip(Lowering *L, MlirOperation op, Loop *loop, Val trip, Carry carry) {
  Ir *b = L->b;
  Val x = variable_on(L, loop, loop->trip = trip);
  if (trip->kind == IR_SLOT && !tile_has(op, TILE_KEY_UNSIGNED) && x->region == b->region &&
      loop->upper->hi > loop->lower->lo)
    ir_assume(x, loop->lower->lo, loop->upper->hi - 1);
  define_scalar(L, loop_variable(op), ir_resize(b, x, ir_type(element_of(loop_variable(op)))));
  spread(L, carry, arguments_from(loop_body(op), 1));
  lower_block(L, loop_body(op));
  return gather(L, yields_of(loop_body(op), 0));
}

// A short loop of a `threads` kernel is unrolled here, where its constant indices still drop bounds checks.
static bool should_unroll(const Lowering *L, MlirOperation op, const Loop *loop) {
  if (!L->kernel.is_threads || !ir_is_constant(loop->trips))
    return false;
  int64_t ops = 0;
  TILE_FOR_EACH_OP (inner, loop_body(op))
    ops += region_count(inner) ? MAX_UNROLLED_OPS : 1;
  return loop->trips->number <= MAX_UNROLLED_OPS / ops;
}

void lower_for(Lowering *L, MlirOperation op) {
  Ir *b = L->b;
  Loop *loop = TILE_NEW(L->arena, Loop, 1);
  *loop = loop_of(L, op);
  tile_map_put(L->arena, &L->loops, loop_variable(op).ptr, loop);
  Carry carry = gather(L, operands_from(op, TILE_FOR_BOUNDS));
  if (should_unroll(L, op, loop)) {
    for (int trip = 0; trip < loop->trips->number; trip++)
      carry = lower_trip(L, op, loop, ir_i32(b, trip), carry);
  } else {
    Val trip =
        ir_for_begin(b, ir_like(b, loop->trips, 0), loop->trips, ir_like(b, loop->trips, 1), carry.count, carry.values);
    sync_loop_begin(L);
    carry = lower_trip(L, op, loop, trip, carry);
    sync_loop_end(L);
    ir_for_end(b, carry.values);
  }
  spread(L, carry, results_of(op));
}

static Carry lower_branch(Lowering *L, MlirOperation op, int region) {
  MlirBlock block = tile_op_block(op, region);
  if (mlirBlockIsNull(block))
    return own_state(L);
  lower_block(L, block);
  return gather(L, yields_of(block, 0));
}

void lower_if(Lowering *L, MlirOperation op) {
  Val condition = scalar_of(L, operand_of(op, 0));
  Carry before = own_state(L);
  SyncState entry = sync_state(L);
  ir_if_begin(L->b, condition);
  Carry carry = lower_branch(L, op, 0);
  SyncState taken = sync_state(L);
  ir_else(L->b, carry.count, carry.values);
  set_own_state(L, before);
  sync_restore(L, entry);
  carry = lower_branch(L, op, 1);
  ir_if_end(L->b, carry.count, carry.values);
  sync_join(L, taken);
  spread(L, carry, results_of(op));
}

void lower_while(Lowering *L, MlirOperation op) {
  MlirBlock before = tile_op_block(op, 0), after = tile_op_block(op, 1);
  Carry carry = gather(L, operands_from(op, 0));
  ir_while_begin(L->b, carry.count, carry.values);
  sync_loop_begin(L);
  spread(L, carry, arguments_from(before, 0));
  lower_block(L, before);
  Val condition = scalar_of(L, operand_of(mlirBlockGetTerminator(before), 0));
  Carry passed = gather(L, yields_of(before, 1));
  SyncState exit = sync_state(L);
  ir_while_do(L->b, condition, passed.count, passed.values);
  spread(L, passed, arguments_from(after, 0));
  lower_block(L, after);
  carry = gather(L, yields_of(after, 0));
  sync_loop_end(L);
  sync_join(L, exit);
  passed.values = ir_while_end(L->b, carry.values);
  spread(L, passed, results_of(op));
}
