// Cuts an instance's wide values into one piece for each block of a cluster.
//
// A 1x131072 softmax becomes a 1x16384 one whose accesses are at tile_gpu.rank, and whose reductions go on across
// the cluster. Each block computes all the narrow values for itself, and only the first writes them. The last piece may
// reach past the end: a slice keeps the accesses from that part, and reductions leave it out.
#include "passes/analysis/dependence.h"
#include "passes/analysis/range.h"
#include "passes/analysis/stream.h"
#include "passes/analysis/updates.h"
#include "passes/lay_out/span.h"
#include "passes/normalize/normalize.h"

// The axis of the handle along which the pieces of a wide access lie, or -1.
static int cut_axis(const Span *s, const TileStagedAccess *access) {
  return is_wide(s, access->value) ? tile_access_follower(access, wide_axis(s, access->value)) : -1;
}

static bool starts_at_zero(const Span *s, const TileStagedAccess *access, int axis) {
  return range_is(range_of(s->V, access->indices[axis]), 0);
}

static const char *access_obstacle(const Span *s, MlirOperation op) {
  TileStagedAccess access = tile_access_of(op);
  int axis = cut_axis(s, &access);
  if (access.old.ptr)
    return "an atomic gives its old values";
  if (!is_wide(s, access.value))
    return NULL;
  if (axis < 0)
    return access.kind == TILE_OP_STAGED_WRITE ? "a scatter writes it" : NULL;
  Range index = range_of(s->V, access.indices[axis]);
  if (is_tile(access.indices[axis]) ||
      !range_fits((Exact)index.lo * access.scales[axis], (Exact)index.hi * access.scales[axis] + s->whole, TILE_INDEX))
    return "an access to it starts at a place that differs between rows, or has no bound";
  return NULL;
}

static bool keeps_axis(const Span *s, MlirOperation reshape) {
  MlirValue from = operand_of(reshape, 0), to = result_of(reshape);
  return is_wide(s, from) && is_wide(s, to) &&
         axis_after_reshape(shape_of(from), shape_of(to), wide_axis(s, from)) == wide_axis(s, to);
}

static const char *op_obstacle(const Span *s, MlirOperation op) {
  TileOpKind kind = tile_op_kind(op);
  bool wide = false;
  for (int i = 0; i < operand_count(op) + result_count(op); i++) {
    MlirValue value = i < operand_count(op) ? operand_of(op, i) : result_at(op, i - operand_count(op));
    wide |= is_wide(s, value);
  }
  switch (kind) {
  case TILE_OP_STAGED_LIVE:
  case TILE_OP_STAGED_READ:
  case TILE_OP_STAGED_WRITE: return access_obstacle(s, op);
  case TILE_OP_PRINT: return "the kernel prints";
  case TILE_OP_ARITH_CONSTANT: return !wide || tile_constant_is_splat(op) ? NULL : "it is a list of constants";
  case TILE_OP_TAKE:
    return wide_axis(s, operand_of(op, 0)) == tile_op_axis(op) ? "elements are gathered or moved along it" : NULL;
  case TILE_OP_STAGED_SORT:
    return wide_axis(s, operand_of(op, 0)) == tile_op_axis(op) || wide_axis(s, result_of(op)) == tile_op_axis(op)
               ? "it is sorted"
               : NULL;
  case TILE_OP_RESHAPE: return !wide || keeps_axis(s, op) ? NULL : "a reshape splits it, or joins it to another";
  case TILE_OP_MATMUL:
  case TILE_OP_REDUCE:
  case TILE_OP_SCAN:
  case TILE_OP_SCF_CONDITION:
  case TILE_OP_SCF_YIELD: return NULL;
  default:
    if (!wide || tile_op_is_scf(kind) || is_elementwise(kind) || is_recomputable(op))
      return NULL;
    return tile_arena_printf(s->V->arena, "%s moves elements along it", tile_op_name(kind));
  }
}

// Whether each element falls to one block, whichever of an instance's accesses of this kind reaches it.
static bool is_on_grid(const Span *s, const TileStagedAccess *access) {
  int axis = cut_axis(s, access);
  return axis >= 0 && (access->scales[axis] == s->whole || starts_at_zero(s, access, axis));
}

// Pieces of one type are the same or apart. A slice may start anywhere, so it lies only like itself, if it is made
// once.
static bool lie_alike(const Span *s, MlirValue handle, MlirValue other) {
  for (int i = 0; i < 2; i++)
    for (MlirOperation op = tile_defining_op(i ? other : handle); op.ptr; op = tile_defining_op(operand_of(op, 0)))
      if (tile_op_kind(op) == TILE_OP_SLICE)
        return mlirValueEqual(handle, other) && !repeats(s->V, tile_defining_op(handle));
  return mlirTypeEqual(mlirValueGetType(handle), mlirValueGetType(other));
}

// Nothing orders two blocks, so none may reach an element that another writes.
static bool may_clash(const Span *s, MlirOperation write, MlirOperation other) {
  if (tile_op_kind(other) == TILE_OP_LOAD_FLAT)
    return true;
  TileStagedAccess a = tile_access_of(write), c = tile_access_of(other);
  if (!is_wide(s, a.value) && !is_wide(s, c.value))
    return c.kind == TILE_OP_STAGED_READ;
  if (mlirOperationEqual(write, other) && !repeats(s->V, write))
    return false;
  return !is_on_grid(s, &a) || !is_on_grid(s, &c) || cut_axis(s, &a) != cut_axis(s, &c) ||
         !lie_alike(s, a.handle, c.handle);
}

// Accumulations commute, but an instance's later store to an acc replaces its earlier one.
static bool keeps_its_order(MlirOperation write) {
  TileStagedAccess access = tile_access_of(write);
  return !is_atomic(&access);
}

// It is enough to compare each access with the tensor's first write, as two that agree with it agree with each other.
static MlirOperation find_clash(const Span *s) {
  MlirOperation first_writes[TILE_MAX_ARGUMENTS] = {0};
  for (int i = s->ops.count - 1; i >= 0; i--)
    if (tile_op_kind(s->ops.items[i]) == TILE_OP_STAGED_WRITE && keeps_its_order(s->ops.items[i]))
      first_writes[handle_argument(operand_of(s->ops.items[i], 0))] = s->ops.items[i];
  for (int i = 0; i < s->ops.count; i++) {
    MlirOperation op = s->ops.items[i];
    TileOpKind kind = tile_op_kind(op);
    if (kind != TILE_OP_STAGED_READ && kind != TILE_OP_STAGED_WRITE && kind != TILE_OP_LOAD_FLAT)
      continue;
    MlirOperation write = first_writes[handle_argument(operand_of(op, 0))];
    if (write.ptr && may_clash(s, write, op))
      return op;
  }
  return (MlirOperation){NULL};
}

bool refuse_span(const Span *s, MlirOperation op, const char *reason) {
  remark(s->V, mlirOperationGetLocation(op), "the axis of %d does not span a cluster, as %s", s->whole, reason);
  return false;
}

bool can_cut(const Span *s) {
  for (int i = 0; i < s->ops.count; i++) {
    const char *obstacle = op_obstacle(s, s->ops.items[i]);
    if (obstacle)
      return refuse_span(s, s->ops.items[i], obstacle);
  }
  MlirOperation clash = find_clash(s);
  return !clash.ptr || refuse_span(s, clash, "one block could reach an element here that another writes");
}

static MlirValue times(const TileMaker *at, MlirValue number, int factor) {
  MlirValue index = tile_make_cast(at, number, TILE_INDEX);
  return tile_make_binary(at, TILE_OP_ARITH_MULI, index, tile_make_integer(at, mlirValueGetType(index), factor));
}

static void place_access(const Span *s, MlirOperation op, MlirValue rank) {
  TileStagedAccess access = tile_access_of(op);
  int axis = cut_axis(s, &access);
  if (access.kind == TILE_OP_STAGED_WRITE && !is_wide(s, access.value))
    tile_set_flag(op, TILE_KEY_ONCE, true);
  if (axis < 0)
    return;
  TileMaker at = tile_before(op);
  MlirValue place = rank;
  int scale = s->piece;
  bool is_moved = !starts_at_zero(s, &access, axis);
  if (s->piece * s->blocks > s->whole && (is_moved || range_of_axis(s->V, access.handle, axis).hi > s->whole)) {
    MlirValue start = times(&at, access.indices[axis], access.scales[axis]);
    MlirValue whole = tile_make_integer(&at, mlirValueGetType(rank), s->whole);
    mlirOperationSetOperand(op, 0, make_slice(&at, access.handle, axis, start, whole));
  } else if (is_moved) {
    scale = access.scales[axis] % s->piece ? 1 : s->piece;
    MlirValue start = times(&at, access.indices[axis], access.scales[axis] / scale);
    place = tile_make_binary(&at, TILE_OP_ARITH_ADDI, start, times(&at, rank, s->piece / scale));
  }
  mlirOperationSetOperand(op, 1 + axis, place);
  access.scales[axis] = scale;
  tile_set_ints(op, TILE_KEY_SCALES, access.rank, access.scales);
}

static void narrow(const Span *s, MlirValue value) {
  if (!is_wide(s, value))
    return;
  Shape shape = shape_of(value);
  shape.extents[wide_axis(s, value)] = s->piece;
  tile_set_type(value, type_of_shape(s->V, element_of(value), shape));
}

// Its type has been narrowed.
static void offset_iota(const Span *s, MlirOperation op, MlirValue rank) {
  TileMaker at = tile_after(op);
  MlirValue iota = result_of(op), start = tile_make_cast(&at, times(&at, rank, s->piece), element_of(iota));
  MlirValue moved =
      tile_make_binary(&at, TILE_OP_ARITH_ADDI, iota, tile_make_broadcast(&at, start, mlirValueGetType(iota)));
  mlirValueReplaceAllUsesOfWith(iota, moved);
  mlirOperationSetOperand(tile_defining_op(moved), 0, iota);
}

void cut_into_pieces(const Span *s) {
  Variant *V = s->V;
  tile_set_int(V->op, TILE_KEY_CLUSTER, V->blocks = s->blocks);
  TileMaker top = tile_before(s->ops.items[0]);
  MlirValue rank =
      tile_make_value(&top, TILE_OP_STAGED_RANK, TILE_NO_VALUES, tile_element_type(V->context, TILE_INDEX));
  TileOps iotas = {0};
  for (int n = 0; n < s->ops.count; n++) {
    MlirOperation op = s->ops.items[n];
    TileOpKind kind = tile_op_kind(op);
    if (tile_op_is_staged_access(kind))
      place_access(s, op, rank);
    else if (kind == TILE_OP_IOTA && wide_axis(s, result_of(op)) == tile_op_axis(op))
      TILE_PUSH(V->arena, &iotas, op);
    else if ((kind == TILE_OP_REDUCE || kind == TILE_OP_SCAN) && wide_axis(s, operand_of(op, 0)) == tile_op_axis(op))
      tile_set_int(op, TILE_KEY_WHOLE, s->whole);
  }
  for (int n = 0; n < s->ops.count; n++) {
    MlirOperation op = s->ops.items[n];
    for (int i = 0; i < result_count(op); i++)
      narrow(s, result_at(op, i));
    for (int region = 0; region < region_count(op); region++) {
      MlirBlock block = tile_op_block(op, region);
      for (int i = 0; block.ptr && i < mlirBlockGetNumArguments(block); i++)
        narrow(s, mlirBlockGetArgument(block, i));
    }
  }
  for (int i = 0; i < iotas.count; i++)
    offset_iota(s, iotas.items[i], rank);
  ranges_forget(V);
}
