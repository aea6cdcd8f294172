#include "passes/analysis/alignment.h"

#include "passes/analysis/dependence.h"
#include "passes/analysis/range.h"
#include "passes/analysis/updates.h"

enum { LINE_BYTES = 128, LEAST_STAGED_BYTES = 512 };

bool staging_pays(Shape shape, LayoutWish wish) {
  int count = shape_count(&shape), access = wish.vector * wish.element_bytes;
  bool short_rows = shape.extents[wish.axis] * wish.element_bytes < LINE_BYTES;
  return count * wish.element_bytes >= LEAST_STAGED_BYTES && (access < 4 || (access < VECTOR_BYTES && short_rows));
}

static bool is_flat(const Variant *V, const TileStagedAccess *access) {
  return access->rank != V->contract->arguments[handle_argument(access->handle)].rank;
}

// Which terms of an index are left out of account.
typedef enum Leeway { LEEWAY_NONE, LEEWAY_CONSTANTS, LEEWAY_TAPS } Leeway;

enum { FIXED = 1 << 20, MOST_DEPTH = 8 };

// The trailing zeros of what remains, or FIXED if nothing does. A thread's part of an iota is taken to be aligned.
static int varying_zeros(Variant *V, MlirValue value, Leeway leeway, int depth) {
  Range range = range_of(V, value);
  MlirOperation op = tile_value_owner(value);
  TileOpKind kind = tile_op_kind(op);
  if (leeway == LEEWAY_NONE || depth == MOST_DEPTH)
    return range.zeros;
  if (range.lo == range.hi || (leeway == LEEWAY_TAPS && kind == TILE_OP_SCF_FOR &&
                               mlirValueEqual(value, loop_variable(op)) && constant_trips(V, op, MOST_TAPS)))
    return FIXED;
  if (kind == TILE_OP_IOTA)
    return FIXED / 2;
  if (!is_recomputable(op) || !operand_count(op) || operand_count(op) > 2 || kind == TILE_OP_LOAD_FLAT ||
      tile_op_is_staged_access(kind))
    return range.zeros;
  int first = varying_zeros(V, operand_of(op, 0), leeway, depth + (operand_count(op) > 1));
  int last = operand_count(op) == 1 ? first : varying_zeros(V, operand_of(op, 1), leeway, depth + 1);
  if (operand_count(op) == 1 || kind == TILE_OP_ARITH_ADDI || kind == TILE_OP_ARITH_SUBI ||
      min_int(first, last) == FIXED)
    return max_int(min_int(first, last), range.zeros);
  if (kind == TILE_OP_ARITH_MULI && max_int(first, last) == FIXED)
    return min_int(first, last) + range_of(V, operand_of(op, last == FIXED)).zeros;
  bool divides = kind == TILE_OP_ARITH_FLOORDIVSI || kind == TILE_OP_ARITH_DIVUI || kind == TILE_OP_ARITH_DIVSI;
  Range by = range_of(V, operand_of(op, 1));
  if (by.lo == by.hi && by.lo > 0 &&
      (divides ? by.lo >> by.zeros == 1
               : by.lo < first && (kind == TILE_OP_ARITH_SHRUI || kind == TILE_OP_ARITH_SHRSI)))
    return max_int(first - (divides ? by.zeros : (int)by.lo), 0);
  return range.zeros;
}

static int scaled_multiple(Variant *V, MlirValue index, int64_t scale, Leeway leeway, int most) {
  return range_multiple((Range){.zeros = varying_zeros(V, index, leeway, 0) + range_of_number(scale).zeros}, most);
}

// Of the tile's start in its tensor, along one axis.
static int start_multiple(Variant *V, const TileStagedAccess *access, int axis, Leeway leeway, int most) {
  most = scaled_multiple(V, access->indices[axis], access->scales[axis], leeway, most);
  for (MlirValue handle = access->handle; !mlirValueIsABlockArgument(handle);) {
    TileAccessView made = tile_view_access(tile_defining_op(handle));
    int64_t piece = made.kind == TILE_OP_PARTITION ? tile_handle_of(handle).extents[axis].number : 1;
    if (made.index_count && piece > 0)
      most = scaled_multiple(V, made.indices[axis], piece, leeway, most);
    handle = made.handle;
  }
  return most;
}

// Of the handle, or -1.
static int contiguous_axis(const Variant *V, const TileStagedAccess *access) {
  TileTensorFacts facts = V->facts.arguments[handle_argument(access->handle)];
  return facts.unit_axis < 0 || !is_flat(V, access) ? facts.unit_axis : facts.flags & TILE_FACT_DENSE ? 0 : -1;
}

// How many elements are aligned together at the start of each row, if the base is.
static int row_multiple(Variant *V, const TileStagedAccess *access, int unit) {
  int position = handle_argument(access->handle);
  const TileContractArgument *argument = &V->contract->arguments[position];
  unsigned flags = V->facts.arguments[position].flags;
  int most = VECTOR_BYTES / tile_element_bytes(argument->element);
  if (is_flat(V, access) || access->rank == 1 || flags & TILE_FACT_STRIDES16)
    return most;
  return flags & TILE_FACT_DENSE ? range_multiple(range_of_extent(V, argument->extents[unit]), most) : 1;
}

// The contiguous axis of the `in` that it reads. It is -1 for any other access.
static int input_axis(const Variant *V, const TileStagedAccess *access) {
  bool reads_input = access->kind == TILE_OP_STAGED_READ && tile_handle_of(access->handle).kind == TILE_HANDLE_IN;
  return reads_input ? contiguous_axis(V, access) : -1;
}

// 1 for all but a read of a tile from an `in`.
static int loose_multiple(Variant *V, const TileStagedAccess *access, Leeway leeway) {
  int unit = input_axis(V, access);
  if (unit < 0 || !(V->facts.arguments[handle_argument(access->handle)].flags & TILE_FACT_BASE16) ||
      !is_tile(access->value))
    return 1;
  return start_multiple(V, access, unit, leeway, row_multiple(V, access, unit));
}

bool access_is_shifted(Variant *V, const TileStagedAccess *access) {
  Alignment alignment = access_alignment(V, access);
  return alignment.limit && alignment.axis >= 0 && loose_multiple(V, access, LEEWAY_CONSTANTS) > alignment.vector;
}

enum { NEAR = 8 }; // A tile that is moved by a multiple of this is taken to be moved clear of itself.

static bool is_tile_read(MlirOperation op) { return tile_op_kind(op) == TILE_OP_STAGED_READ && is_tile(result_of(op)); }

bool access_is_misaligned_tap(Variant *V, const TileStagedAccess *access) {
  int unit = input_axis(V, access), reads = 0;
  if (unit < 0 || !is_tile(access->value))
    return false;
  if (V->facts.arguments[handle_argument(access->handle)].flags & TILE_FACT_BASE16 &&
      row_multiple(V, access, unit) * tile_element_bytes(tile_handle_of(access->handle).element) == VECTOR_BYTES)
    return false;
  bool is_shifted = false;
  TILE_FOR_EACH_USE (use, access->handle) {
    if (!is_tile_read(user_of(use)))
      continue;
    TileStagedAccess other = tile_access_of(user_of(use));
    is_shifted |=
        start_multiple(V, &other, unit, LEEWAY_CONSTANTS, NEAR) > start_multiple(V, &other, unit, LEEWAY_NONE, NEAR);
    reads++;
    if (reads == MOST_TAPS || (is_shifted && reads > 1))
      break;
  }
  return is_shifted && reads > 1;
}

bool access_is_tap(Variant *V, const TileStagedAccess *access) {
  if (input_axis(V, access) < 0)
    return false;
  for (int axis = 0; axis < access->rank; axis++)
    if (access->scales[axis] == 1 && (access->axes[axis] >= 0 || is_tile(access->indices[axis])) &&
        start_multiple(V, access, axis, LEEWAY_TAPS, NEAR) > start_multiple(V, access, axis, LEEWAY_CONSTANTS, NEAR))
      return true;
  return false;
}

// Its places along a row are computed, and differ between neighbours on the tile's last axis.
static bool steps_along_rows(Variant *V, const TileStagedAccess *access) {
  int unit = contiguous_axis(V, access);
  Shape table = unit < 0 ? (Shape){0} : shape_of(access->indices[unit]);
  if (!table.rank || table.extents[table.rank - 1] == 1)
    return false;
  Slice sources = slice_within(V, V->kernel_op);
  slice_add_value(&sources, access->indices[unit]);
  return !sources.reads_tiles;
}

bool access_wants_near_lanes(Variant *V, const TileStagedAccess *access) {
  Alignment alignment = access_alignment(V, access);
  return alignment.vector == 1 && loose_multiple(V, access, LEEWAY_CONSTANTS) == 1 &&
         (alignment.axis >= 0 ? !access_wish(V, access).staged : steps_along_rows(V, access));
}

Alignment access_alignment(Variant *V, const TileStagedAccess *access) {
  TileTensorFacts facts = V->facts.arguments[handle_argument(access->handle)];
  Shape shape = shape_of_type(access->type);
  int unit = contiguous_axis(V, access);
  if (unit < 0)
    return (Alignment){-1, 1, "no axis of the tensor is known to be contiguous"};
  int axis = access->axes[unit];
  bool differs = axis < 0 && is_tile(access->indices[unit]);
  for (int i = 0; i < access->rank && axis >= 0; i++)
    differs |= is_tile(access->indices[i]) && shape_of(access->indices[i]).extents[axis] > 1;
  if (differs)
    return (Alignment){-1, 1, "the indices do not name neighbours; let the last be an iota plus a value for each row"};
  if (axis < 0 || shape.extents[axis] == 1)
    return (Alignment){-1, 1, "the tile does not extend along the tensor's contiguous axis"};
  if (!(facts.flags & TILE_FACT_BASE16))
    return (Alignment){axis, 1, "the base is not known to be aligned to 16 bytes"};
  int most = VECTOR_BYTES / tile_element_bytes(tile_handle_of(access->handle).element),
      rows = row_multiple(V, access, unit);
  int start = start_multiple(V, access, unit, LEEWAY_NONE, most);
  if (start < rows)
    return (Alignment){
        axis, start,
        "the tile's start is not known to be aligned; make it a multiple of 16 bytes, or say so in `where`"};
  return (Alignment){axis, rows, rows < most ? "the rows are not known to be aligned; pad them to 16 bytes" : NULL};
}

// Whether the tile is a part of one contiguous row, or whole rows of a dense tensor.
static bool is_one_run(Variant *V, const TileStagedAccess *access, int axis) {
  int position = handle_argument(access->handle);
  const TileContractArgument *argument = &V->contract->arguments[position];
  TileTensorFacts facts = V->facts.arguments[position];
  Shape shape = shape_of_type(access->type);
  int count = shape_count(&shape), span = 1, expected = access->rank - 1;
  if (is_flat(V, access))
    return facts.flags & TILE_FACT_DENSE;
  if (count == shape.extents[axis])
    return facts.unit_axis == tile_access_follower(access, axis);
  for (int own = shape.rank - 1; span < count; own--) {
    if (shape.extents[own] == 1)
      continue;
    while (expected > 0 && range_is(range_of_extent(V, argument->extents[expected]), 1))
      expected--;
    span *= shape.extents[own];
    if (expected < 0 || tile_access_follower(access, own) != expected ||
        (span < count && !range_is(range_of_extent(V, argument->extents[expected]), shape.extents[own])))
      return false;
    expected--;
  }
  return facts.flags & TILE_FACT_DENSE;
}

LayoutWish access_wish(Variant *V, const TileStagedAccess *access) {
  Alignment alignment = access_alignment(V, access);
  Shape shape = shape_of_type(access->type);
  bool indexed = tile_access_is_indexed(access);
  if (indexed && alignment.axis < 0) {
    int covered = loose_multiple(V, access, LEEWAY_CONSTANTS);
    if (covered == 1 || !steps_along_rows(V, access))
      return (LayoutWish){.taps = access_is_misaligned_tap(V, access)};
    alignment = (Alignment){.axis = shape.rank - 1, .vector = covered};
  }
  LayoutWish wish = {
      .axis = alignment.axis, .vector = alignment.vector, .element_bytes = element_bytes_of(access->type)};
  if (access_is_shifted(V, access))
    wish.vector = loose_multiple(V, access, LEEWAY_CONSTANTS);
  if (wish.axis < 0) {
    // The tensor's last axis is the likeliest to be contiguous.
    wish.axis = shape.rank - 1;
    for (int axis = 0; axis < access->rank; axis++)
      if (access->axes[axis] >= 0 && shape.extents[access->axes[axis]] > 1)
        wish.axis = access->axes[axis];
  }
  if (access->accumulates)
    wish.vector = min_int(wish.vector, update_vector(V, access));
  wish.taps = access_is_misaligned_tap(V, access);
  wish.staged = !indexed && !wish.taps && !access->accumulates && !access->mask.ptr && staging_pays(shape, wish) &&
                is_one_run(V, access, wish.axis);
  return wish;
}

bool access_may_be_clipped(Variant *V, const TileStagedAccess *access) {
  Shape shape = shape_of_type(access->type);
  for (int axis = 0; axis < access->rank; axis++) {
    Range index = range_of(V, access->indices[axis]);
    Exact first = (Exact)index.lo * access->scales[axis];
    Exact end =
        (Exact)index.hi * access->scales[axis] + (access->axes[axis] < 0 ? 1 : shape.extents[access->axes[axis]]);
    for (MlirValue handle = access->handle; maker_kind(handle) == TILE_OP_SLICE;) {
      TileAccessView slice = tile_view_access(tile_defining_op(handle));
      Range offset = range_of(V, slice.indices[axis]), size = range_of(V, slice.sizes[axis]);
      Range whole = range_of_axis(V, slice.handle, axis);
      MlirOperation dim = tile_defining_op(slice.sizes[axis]);
      bool same_size = size.lo >= whole.hi || (tile_op_kind(dim) == TILE_OP_DIM && tile_op_axis(dim) == axis &&
                                               mlirValueEqual(operand_of(dim, 0), slice.handle));
      if ((first < 0 && offset.hi > 0) || (end > size.lo && !(same_size && offset.lo >= 0)))
        return true;
      first += offset.lo;
      end += offset.hi;
      handle = slice.handle;
    }
  }
  return false;
}
