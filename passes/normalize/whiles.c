// An scf.while that only counts, up or down, to a fixed bound becomes an scf.for, whose trips are known ahead.
#include "passes/normalize/expand.h"

// Its first region does nothing but test what it passes on.
static bool only_tests(MlirBlock test) {
  MlirOperation condition = mlirBlockGetTerminator(test);
  bool plain = operand_count(condition) == 1 + mlirBlockGetNumArguments(test);
  for (int i = 1; plain && i < operand_count(condition); i++)
    plain = mlirValueEqual(operand_of(condition, i), mlirBlockGetArgument(test, i - 1));
  TILE_FOR_EACH_OP (op, test) {
    plain &= mlirOperationEqual(op, condition) || is_pure(op);
  }
  return plain;
}

// What each trip adds to the carried value, if that is a constant; else 0.
static int64_t step_of(Variant *V, MlirBlock body, int position) {
  MlirOperation next = tile_defining_op(operand_of(mlirBlockGetTerminator(body), position));
  bool adds = tile_op_kind(next) == TILE_OP_ARITH_ADDI, subtracts = tile_op_kind(next) == TILE_OP_ARITH_SUBI;
  for (int side = subtracts; side < 2 && (adds || subtracts); side++) {
    Range step = range_of(V, operand_of(next, side));
    if (step.lo == step.hi && step.lo > range_of_type(element_of(result_of(next))).lo &&
        mlirValueEqual(operand_of(next, 1 - side), mlirBlockGetArgument(body, position)))
      return adds ? step.lo : -step.lo;
  }
  return 0;
}

// A count that wraps would go round again. By a power of two it would then never end, so no result changes.
static bool may_return(int64_t step, Exact furthest, Order order, Range bound) {
  return step & (step - 1) && ((order.is_unsigned && (bound.lo < 0 || furthest < 0)) ||
                               !range_fits(furthest, furthest, element_of(order.low)));
}

// The upper bound of the scf.for that counts up to `last`, or null.
static MlirValue end_of_rise(Variant *V, const TileMaker *at, MlirValue last, int64_t step, Order order) {
  Range range = range_of(V, last);
  int64_t greatest = range_of_type(element_of(last)).hi;
  if (may_return(step, (Exact)range.hi + step - order.is_strict, order, range))
    return (MlirValue){NULL};
  if (order.is_strict)
    return last;
  // No value is past the greatest, but a count to that would never end.
  if (order.is_unsigned && range.lo < 0)
    last = make_with_number(at, TILE_OP_ARITH_MINUI, last, -2);
  else if (!order.is_unsigned && range.hi == greatest)
    last = make_with_number(at, TILE_OP_ARITH_MINSI, last, greatest - 1);
  return make_with_number(at, TILE_OP_ARITH_ADDI, last, 1);
}

// The same for a signed scf.for that counts, from 0, how far the counter has fallen from `first`.
static MlirValue end_of_fall(Variant *V, const TileMaker *at, MlirValue first, MlirValue last, int64_t step,
                             Order order) {
  Range from = range_of(V, first), to = range_of(V, last);
  if (may_return(step, (Exact)to.lo - step + order.is_strict, order, to) ||
      (order.is_unsigned && (from.lo < 0 || to.lo < 0)) ||
      !range_fits((Exact)from.lo - to.hi + !order.is_strict, (Exact)from.hi - to.lo + !order.is_strict,
                  element_of(last)))
    return (MlirValue){NULL};
  return make_with_number(at, TILE_OP_ARITH_ADDI, tile_make_binary(at, TILE_OP_ARITH_SUBI, first, last),
                          !order.is_strict);
}

// Whether steps of this size from `low` cannot miss `high`.
static bool meets(Range low, Range high, int64_t step) {
  return low.hi <= high.lo && range_multiple(low, range_multiple(high, 1 << 30)) % step == 0;
}

// With `until_equal` the loop's test is `!=`, which means the order if the counter must meet its bound.
static bool count(Variant *V, MlirOperation loop, Order order, bool down, bool until_equal) {
  MlirBlock test = tile_op_block(loop, 0), body = tile_op_block(loop, 1);
  MlirValue counter = down ? order.high : order.low;
  if (!mlirValueIsABlockArgument(counter) || !mlirBlockEqual(mlirBlockArgumentGetOwner(counter), test))
    return false;
  int position = (int)mlirBlockArgumentGetArgNumber(counter);
  int64_t step = down ? -step_of(V, body, position) : step_of(V, body, position);
  MlirValue first = operand_of(loop, position);
  MlirValue last = step > 0 ? before_loop(V, loop, down ? order.low : order.high) : (MlirValue){NULL};
  if (!last.ptr || (until_equal && !meets(range_of(V, down ? last : first), range_of(V, down ? first : last), step)))
    return false;
  TileMaker at = tile_before(loop);
  MlirValue upper = down ? end_of_fall(V, &at, first, last, step, order) : end_of_rise(V, &at, last, step, order);
  if (!upper.ptr)
    return false;
  int carried = result_count(loop);
  MlirValue *inits = TILE_NEW(V->arena, MlirValue, carried);
  for (int i = 0; i < carried; i++)
    inits[i] = operand_of(loop, i);
  MlirValue bounds[] = {down ? make_like(&at, upper, 0) : first, upper, make_like(&at, upper, step)};
  MlirOperation counted =
      tile_make_for(V->arena, &at, bounds, (TileValues){carried, inits}, order.is_unsigned && !down);
  TileMaker inside = {.block = loop_body(counted), .location = at.location};
  MlirValue variable =
      down ? tile_make_binary(&inside, TILE_OP_ARITH_SUBI, first, loop_variable(counted)) : loop_variable(counted);
  for (MlirOperation op; (op = mlirBlockGetFirstOperation(body)).ptr;)
    tile_move(&inside, op);
  for (int i = 0; i < carried; i++) {
    mlirValueReplaceAllUsesOfWith(mlirBlockGetArgument(body, i), i == position ? variable : loop_argument(counted, i));
    mlirValueReplaceAllUsesOfWith(result_at(loop, i), result_at(counted, i));
  }
  mlirOperationDestroy(loop);
  ranges_forget(V);
  return true;
}

static void count_while(Variant *V, MlirOperation loop, MlirOperation test) {
  Order order;
  bool until_equal = tile_op_kind(test) == TILE_OP_ARITH_CMPI && tile_op_predicate(test) == TILE_CMPI_NE &&
                     element_of(operand_of(test, 0)) != TILE_I1;
  if (!until_equal && !order_of(test, &order))
    return;
  for (int swapped = 0; swapped <= until_equal; swapped++) {
    if (until_equal)
      order = (Order){.low = operand_of(test, swapped), .high = operand_of(test, !swapped), .is_strict = true};
    if (count(V, loop, order, false, until_equal) || count(V, loop, order, true, until_equal))
      return;
  }
}

void count_whiles(Variant *V) {
  TileOps loops = tile_ops_of_kind(V->arena, V->kernel_op, TILE_OP_SCF_WHILE);
  for (int i = loops.count - 1; i >= 0; i--) {
    MlirBlock test = tile_op_block(loops.items[i], 0);
    if (only_tests(test))
      count_while(V, loops.items[i], tile_defining_op(operand_of(mlirBlockGetTerminator(test), 0)));
  }
}
