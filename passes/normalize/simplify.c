// Takes out ops that only give back a value that is at hand, or take the long way to one.
#include "passes/normalize/normalize.h"
#include "runtime/contract/scalar.h"

#include <math.h>

bool order_of(MlirOperation op, Order *order) {
  if (tile_op_kind(op) != TILE_OP_ARITH_CMPI || element_of(operand_of(op, 0)) == TILE_I1)
    return false;
  int predicate = tile_op_predicate(op), kind = (predicate - TILE_CMPI_SLT) % 4;
  bool swapped = kind >= TILE_CMPI_SGT - TILE_CMPI_SLT;
  *order = (Order){operand_of(op, swapped), operand_of(op, !swapped), kind % 2 == 0, predicate >= TILE_CMPI_ULT};
  return predicate >= TILE_CMPI_SLT;
}

static bool is_equality_decided(Variant *V, MlirOperation comparison, bool *truth) {
  Range x = range_of(V, operand_of(comparison, 0)), y = range_of(V, operand_of(comparison, 1));
  bool differ = x.hi < y.lo || y.hi < x.lo;
  *truth = differ == (tile_op_predicate(comparison) == TILE_CMPI_NE);
  return differ || (range_is(x, y.lo) && range_is(y, y.lo));
}

// Whether a condition is the same throughout, by a constant or by the ranges of what it compares.
static bool is_decided(Variant *V, MlirValue condition, bool *truth) {
  uint64_t bits;
  Order order;
  if (is_splat(condition, &bits)) {
    *truth = bits;
    return true;
  }
  while (maker_kind(condition) == TILE_OP_BROADCAST)
    condition = operand_of(tile_defining_op(condition), 0);
  if (maker_kind(condition) == TILE_OP_ARITH_CMPI && tile_op_predicate(tile_defining_op(condition)) <= TILE_CMPI_NE)
    return is_equality_decided(V, tile_defining_op(condition), truth);
  if (!order_of(tile_defining_op(condition), &order))
    return false;
  Range low = range_of(V, order.low), high = range_of(V, order.high);
  *truth = (Exact)low.hi + order.is_strict <= high.lo;
  return (!order.is_unsigned || (low.lo >= 0 && high.lo >= 0)) && (*truth || (Exact)low.lo + order.is_strict > high.hi);
}

// A 16-bit float that goes through a wider one and back. Only the bits of a NaN could tell.
static MlirValue before_round_trip(MlirOperation op) {
  MlirValue wide = operand_of(op, 0);
  TileOpKind kind = maker_kind(wide);
  TileElement element = element_of(result_of(op));
  if ((kind != TILE_OP_CONVERT && kind != TILE_OP_ARITH_EXTF) || (element != TILE_F16 && element != TILE_BF16) ||
      (element_of(wide) != TILE_F32 && element_of(wide) != TILE_F64) ||
      element_of(operand_of(tile_defining_op(wide), 0)) != element)
    return (MlirValue){NULL};
  return operand_of(tile_defining_op(wide), 0);
}

// Bytes or less, times a small power of two, are exact in a 16-bit float, and need not go through f32.
static MlirValue without_wide_levels(Variant *V, MlirOperation op) {
  enum { F32_FRACTION = 23, F32_BIAS = 127 };
  TileElement element = element_of(result_of(op));
  MlirOperation widening = tile_defining_op(operand_of(op, 0));
  uint64_t bits = F32_BIAS << F32_FRACTION;
  bool divides = tile_op_kind(widening) == TILE_OP_ARITH_DIVF;
  if ((divides || tile_op_kind(widening) == TILE_OP_ARITH_MULF) && is_splat(operand_of(widening, 1), &bits))
    widening = tile_defining_op(operand_of(widening, 0));
  int power = ((int)(bits >> F32_FRACTION) - F32_BIAS) * (divides ? -1 : 1);
  if ((element != TILE_F16 && element != TILE_BF16) || element_of(operand_of(op, 0)) != TILE_F32 ||
      bits % (1 << F32_FRACTION) || power < LEAST_LEVEL_POWER || power > 0 ||
      tile_op_kind(widening) != TILE_OP_CONVERT ||
      (element_of(operand_of(widening, 0)) != TILE_I4 && element_of(operand_of(widening, 0)) != TILE_I8))
    return (MlirValue){NULL};
  TileMaker at = tile_before(op);
  MlirType type = mlirValueGetType(result_of(op));
  MlirValue levels = result_of(tile_clone(V->arena, &at, widening, &(TileMap){0}));
  mlirValueSetType(levels, type);
  if (!power)
    return levels;
  MlirValue factor = tile_make_bits(&at, type, tile_float_bits(element, ldexp(1, power)));
  return tile_make_binary(&at, TILE_OP_ARITH_MULF, levels, factor);
}

static MlirValue narrowed(Variant *V, MlirOperation op) {
  MlirValue source = before_round_trip(op);
  return source.ptr ? source : without_wide_levels(V, op);
}

// Null if there is nothing simpler.
static MlirValue simpler(Numbering *numbering, MlirOperation op) {
  TileOpKind kind = tile_op_kind(op);
  bool truth;
  switch (kind) {
  case TILE_OP_ARITH_SELECT:
    return is_decided(numbering->V, operand_of(op, 0), &truth) ? operand_of(op, 2 - truth) : (MlirValue){NULL};
  case TILE_OP_ARITH_TRUNCF: return narrowed(numbering->V, op);
  case TILE_OP_CONVERT:
    if (tile_view_convert(op).saturate)
      return (MlirValue){NULL};
    return element_of(operand_of(op, 0)) == element_of(result_of(op)) ? operand_of(op, 0) : narrowed(numbering->V, op);
  case TILE_OP_ARITH_ADDI:
  case TILE_OP_ARITH_SUBI: {
    Linear sum = tile_shape_of(result_of(op)).is_tensor ? (Linear){0} : linear_modulo(numbering, result_of(op));
    TileMaker at = tile_before(op);
    return sum.cancelled ? linear_make(&at, sum, mlirValueGetType(result_of(op))) : (MlirValue){NULL};
  }
  default: return (MlirValue){NULL};
  }
}

// The side that is taken moves out in front. Returns whether the rest can go.
static bool take_branch(Variant *V, MlirOperation branch) {
  bool truth;
  if (!is_decided(V, operand_of(branch, 0), &truth))
    return false;
  MlirBlock taken = tile_op_block(branch, !truth);
  if (!taken.ptr)
    return true;
  TileMaker at = tile_before(branch);
  MlirOperation end = mlirBlockGetTerminator(taken);
  for (MlirOperation op; !mlirOperationEqual(op = mlirBlockGetFirstOperation(taken), end);)
    tile_move(&at, op);
  for (int i = 0; i < result_count(branch); i++)
    mlirValueReplaceAllUsesOfWith(result_at(branch, i), operand_of(end, i));
  return true;
}

void simplify_values(Variant *V) {
  Numbering numbering = {.V = V};
  TileOps ops = tile_ops_within(V->arena, V->kernel_op), decided = {0};
  for (int i = 0; i < ops.count; i++) {
    if (tile_op_kind(ops.items[i]) == TILE_OP_SCF_IF && take_branch(V, ops.items[i]))
      TILE_PUSH(V->arena, &decided, ops.items[i]);
    MlirValue value = simpler(&numbering, ops.items[i]);
    if (value.ptr)
      mlirValueReplaceAllUsesOfWith(result_of(ops.items[i]), value);
  }
  while (decided.count)
    mlirOperationDestroy(decided.items[--decided.count]);
}
