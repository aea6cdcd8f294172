#include "passes/analysis/range.h"

#include "passes/analysis/briefs.h"

#include <string.h>

enum { MOST_DEPTH = 64, ALL_ZEROS = 63 };

static Exact least(Exact a, Exact b) { return a < b ? a : b; }
static Exact greatest(Exact a, Exact b) { return a > b ? a : b; }

Range range_of_type(TileElement element) {
  int64_t most = (int64_t)(UINT64_MAX >> 1 >> (64 - tile_element_bits(element)));
  return (Range){-most - 1, most, 0};
}

Range range_of_number(int64_t number) {
  return (Range){number, number, number ? __builtin_ctzll((uint64_t)number) : ALL_ZEROS};
}

// The result of an op, from what it is before it wraps.
static Range wrapped(Exact lo, Exact hi, int zeros, TileElement element) {
  Range range = range_fits(lo, hi, element) ? (Range){.lo = (int64_t)lo, .hi = (int64_t)hi} : range_of_type(element);
  range.zeros = min_int(zeros, ALL_ZEROS);
  return range.lo == range.hi ? range_of_number(range.lo) : range;
}

static Range either(Range x, Range y) {
  return (Range){(int64_t)least(x.lo, y.lo), (int64_t)greatest(x.hi, y.hi), min_int(x.zeros, y.zeros)};
}

static Range product(Range x, Range y, TileElement element) {
  Exact corners[] = {(Exact)x.lo * y.lo, (Exact)x.lo * y.hi, (Exact)x.hi * y.lo, (Exact)x.hi * y.hi};
  return wrapped(least(least(corners[0], corners[1]), least(corners[2], corners[3])),
                 greatest(greatest(corners[0], corners[1]), greatest(corners[2], corners[3])), x.zeros + y.zeros,
                 element);
}

static Range binary(TileOpKind kind, Range x, Range y, TileElement element) {
  bool natural = x.lo >= 0 && y.lo >= 0, divides = x.lo >= 0 && y.lo > 0;
  bool shifts = y.lo == y.hi && y.lo >= 0 && y.lo < tile_element_bits(element) - 1;
  int zeros = min_int(x.zeros, y.zeros);
  Range any = range_of_type(element);
  switch (kind) {
  case TILE_OP_ARITH_ADDI: return wrapped((Exact)x.lo + y.lo, (Exact)x.hi + y.hi, zeros, element);
  case TILE_OP_ARITH_SUBI: return wrapped((Exact)x.lo - y.hi, (Exact)x.hi - y.lo, zeros, element);
  case TILE_OP_ARITH_MULI: return product(x, y, element);
  case TILE_OP_ARITH_SHLI: return shifts ? product(x, range_of_number(INT64_C(1) << y.lo), element) : any;
  case TILE_OP_ARITH_SHRSI:
  case TILE_OP_ARITH_SHRUI:
    return shifts && x.lo >= 0 ? wrapped(x.lo >> y.lo, x.hi >> y.lo, max_int(0, x.zeros - (int)y.lo), element) : any;
  case TILE_OP_ARITH_DIVSI:
  case TILE_OP_ARITH_DIVUI:
  case TILE_OP_ARITH_FLOORDIVSI:
    // A divisor of 0 counts as 1.
    return natural
               ? wrapped(x.lo / greatest(y.hi, 1), x.hi / greatest(y.lo, 1),
                         divides && y.lo == y.hi && !(y.lo & (y.lo - 1)) ? max_int(0, x.zeros - y.zeros) : 0, element)
               : any;
  case TILE_OP_ARITH_CEILDIVSI:
  case TILE_OP_ARITH_CEILDIVUI:
    return divides ? wrapped(x.lo / y.hi, ((Exact)x.hi + y.lo - 1) / y.lo, 0, element) : any;
  case TILE_OP_ARITH_REMSI:
  case TILE_OP_ARITH_REMUI: return natural ? wrapped(0, least(x.hi, greatest(y.hi, 1) - 1), zeros, element) : any;
  case TILE_OP_ARITH_ANDI:
    return wrapped(x.lo >= 0 || y.lo >= 0 ? 0 : any.lo, least(x.lo >= 0 ? x.hi : any.hi, y.lo >= 0 ? y.hi : any.hi),
                   max_int(x.zeros, y.zeros), element);
  case TILE_OP_ARITH_ORI:
  case TILE_OP_ARITH_XORI: return wrapped(natural ? 0 : any.lo, natural ? (Exact)x.hi + y.hi : any.hi, zeros, element);
  case TILE_OP_ARITH_MINUI:
  case TILE_OP_ARITH_MINSI:
    return natural || kind == TILE_OP_ARITH_MINSI ? wrapped(least(x.lo, y.lo), least(x.hi, y.hi), zeros, element)
                                                  : either(x, y);
  case TILE_OP_ARITH_MAXUI:
  case TILE_OP_ARITH_MAXSI:
    return natural || kind == TILE_OP_ARITH_MAXSI ? wrapped(greatest(x.lo, y.lo), greatest(x.hi, y.hi), zeros, element)
                                                  : either(x, y);
  default: return any;
  }
}

static Range visit(Variant *V, MlirValue value, int depth);

static Range axis_range(Variant *V, MlirValue handle, int axis, int depth) {
  if (maker_kind(handle) == TILE_OP_SLICE)
    return binary(TILE_OP_ARITH_MAXSI, visit(V, tile_view_access(tile_defining_op(handle)).sizes[axis], depth),
                  range_of_number(0), TILE_INDEX);
  TileExtentView extent = tile_handle_of(handle).extents[axis];
  if (maker_kind(handle) == TILE_OP_PARTITION && extent.number < 0)
    return axis_range(V, operand_of(tile_defining_op(handle), 0), axis, depth);
  for (int size = 0; extent.name && size < V->contract->size_count; size++)
    if (!strcmp(V->contract->size_names[size], extent.name))
      return range_of_size(V, size);
  return extent.number >= 0 ? range_of_number(extent.number) : (Range){.hi = TILE_COUNT_LIMIT};
}

Range range_of_axis(Variant *V, MlirValue handle, int axis) { return axis_range(V, handle, axis, 0); }

// Of a loop, or of an `ahead` on a trip that exists.
static Range of_variable(Variant *V, MlirOperation op, int depth) {
  Range range = range_of_type(element_of(operand_of(op, 0)));
  Range lower = visit(V, operand_of(op, 0), depth), upper = visit(V, operand_of(op, 1), depth);
  bool as_signed = !tile_has(op, TILE_KEY_UNSIGNED) || (lower.lo >= 0 && upper.lo >= 0);
  if (as_signed && upper.hi > lower.lo)
    range = (Range){.lo = lower.lo, .hi = upper.hi - 1};
  range.zeros = min_int(lower.zeros, visit(V, operand_of(op, 2), depth).zeros);
  return range;
}

static Range of_block_argument(Variant *V, MlirValue value, int depth) {
  MlirOperation owner = tile_value_owner(value);
  int position = (int)mlirBlockArgumentGetArgNumber(value);
  if (mlirOperationEqual(owner, V->kernel_op))
    return range_of_argument(V, position);
  if (tile_op_kind(owner) != TILE_OP_SCF_FOR || position)
    return range_of_type(element_of(value));
  return of_variable(V, owner, depth);
}

static Range of_cast(Variant *V, MlirOperation op, int depth) {
  MlirValue source = operand_of(op, 0);
  TileElement from = element_of(source), to = element_of(result_of(op));
  TileOpKind kind = tile_op_kind(op);
  if (tile_element_is_float(from) || from == TILE_I1)
    return range_of_type(to);
  Range x = visit(V, source, depth);
  bool keeps_sign = kind == TILE_OP_CONVERT ? !tile_view_convert(op).is_unsigned
                                            : kind != TILE_OP_ARITH_EXTUI && kind != TILE_OP_ARITH_INDEX_CASTUI;
  if (range_fits(x.lo, x.hi, to) && (keeps_sign || x.lo >= 0))
    return x;
  if (kind == TILE_OP_CONVERT && tile_view_convert(op).saturate)
    return range_of_type(to);
  bool widens = tile_element_bits(to) > tile_element_bits(from);
  return wrapped(widens ? 0 : x.lo, widens ? ((Exact)1 << tile_element_bits(from)) - 1 : x.hi, x.zeros, to);
}

static Range of_result(Variant *V, MlirValue value, int depth) {
  MlirOperation op = tile_defining_op(value);
  TileOpKind kind = tile_op_kind(op);
  TileElement element = element_of(value);
  int spare = 64 - tile_element_bits(element);
  switch (kind) {
  case TILE_OP_ARITH_CONSTANT:
    return tile_constant_is_splat(op) ? range_of_number((int64_t)(tile_constant_bits(op, 0) << spare) >> spare)
                                      : range_of_type(element);
  case TILE_OP_IOTA: return wrapped(0, shape_of(value).extents[tile_op_axis(op)] - 1, 0, element);
  case TILE_OP_ID: {
    TileGridAxis grid = V->contract->grid[tile_op_axis(op)];
    return wrapped(0, greatest(range_of_extent(V, grid.extent).hi - 1, 0) / grid.by, 0, element);
  }
  case TILE_OP_STAGED_BRIEFED:
    return mlirValueEqual(as_briefed(value), value) ? range_of_type(element) : visit(V, as_briefed(value), depth);
  case TILE_OP_STAGED_RANK: return wrapped(0, V->blocks - 1, 0, element);
  case TILE_OP_STAGED_AHEAD: return of_variable(V, op, depth);
  case TILE_OP_DIM: return axis_range(V, operand_of(op, 0), tile_op_axis(op), depth);
  case TILE_OP_SEGMENT: return (Range){.hi = tile_table_limit(operand_of(op, 0))};
  case TILE_OP_BROADCAST:
  case TILE_OP_RESHAPE:
  case TILE_OP_TRANSPOSE:
  case TILE_OP_STAGED_RELAYOUT: return visit(V, operand_of(op, 0), depth);
  case TILE_OP_ARITH_EXTSI:
  case TILE_OP_ARITH_EXTUI:
  case TILE_OP_ARITH_TRUNCI:
  case TILE_OP_ARITH_INDEX_CAST:
  case TILE_OP_ARITH_INDEX_CASTUI:
  case TILE_OP_CONVERT: return of_cast(V, op, depth);
  case TILE_OP_ARITH_SELECT: return either(visit(V, operand_of(op, 1), depth), visit(V, operand_of(op, 2), depth));
  default:
    if (tile_op_is_arith(kind) && operand_count(op) == 2 && result_count(op) == 1)
      return binary(kind, visit(V, operand_of(op, 0), depth), visit(V, operand_of(op, 1), depth), element);
    return range_of_type(element);
  }
}

static Range visit(Variant *V, MlirValue value, int depth) {
  const Range *known = tile_map_get(&V->ranges, value.ptr);
  if (known)
    return *known;
  TileElement element = element_of(value);
  if (tile_element_is_float(element) || element == TILE_I1 || depth > MOST_DEPTH)
    return range_of_type(element);
  Range range = (mlirValueIsABlockArgument(value) ? of_block_argument : of_result)(V, value, depth + 1);
  tile_map_put(V->arena, &V->ranges, value.ptr, tile_arena_copy(V->arena, &range, 1, sizeof range));
  return range;
}

Range range_of(Variant *V, MlirValue value) { return visit(V, value, 0); }

int constant_trips(Variant *V, MlirOperation loop, int most) {
  Range lower = range_of(V, operand_of(loop, 0)), upper = range_of(V, operand_of(loop, 1));
  Range step = range_of(V, operand_of(loop, 2));
  if (lower.lo != lower.hi || upper.lo != upper.hi || step.lo != step.hi || step.lo < 1 ||
      (tile_has(loop, TILE_KEY_UNSIGNED) && (lower.lo < 0 || upper.lo < 0)))
    return 0;
  Exact trips = ((Exact)upper.lo - lower.lo + step.lo - 1) / step.lo;
  return trips > 0 && trips <= most ? (int)trips : 0;
}
