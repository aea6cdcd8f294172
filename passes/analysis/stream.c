#include "passes/analysis/stream.h"

#include "dialect/support/location.h"
#include "passes/analysis/dependence.h"

enum { LEAST_COPY_BYTES = 4, MOST_STEPS = 256 };

static bool rearranges(TileOpKind kind) {
  return kind == TILE_OP_TRANSPOSE || kind == TILE_OP_RESHAPE || kind == TILE_OP_STAGED_RELAYOUT;
}

MlirOperation read_behind(MlirValue value) {
  while (rearranges(maker_kind(value)))
    value = operand_of(tile_defining_op(value), 0);
  return maker_kind(value) == TILE_OP_STAGED_READ ? tile_defining_op(value) : (MlirOperation){NULL};
}

static bool feeds(MlirValue value, bool computed, int *steps) {
  TILE_FOR_EACH_USE (use, value) {
    MlirOperation user = user_of(use);
    TileOpKind kind = tile_op_kind(user);
    if (kind == TILE_OP_MATMUL && position_of(use) < 2)
      return true;
    if (computed && kind == TILE_OP_SCF_YIELD && tile_op_kind(parent_of(user)) == TILE_OP_SCF_IF && --*steps > 0 &&
        feeds(result_at(parent_of(user), position_of(use)), computed, steps))
      return true;
    bool passes = rearranges(kind) || (computed && (is_elementwise(kind) || kind == TILE_OP_BROADCAST));
    if (passes && --*steps > 0 && feeds(result_of(user), computed, steps))
      return true;
  }
  return false;
}

bool feeds_product(MlirValue value, bool computed) { return feeds(value, computed, &(int){MOST_STEPS}); }

bool repeats(const Variant *V, MlirOperation op) {
  for (op = parent_of(op); !mlirOperationEqual(op, V->kernel_op); op = parent_of(op))
    if (tile_op_kind(op) == TILE_OP_SCF_FOR || tile_op_kind(op) == TILE_OP_SCF_WHILE)
      return true;
  return false;
}

MlirOperation loop_around(const Variant *V, MlirOperation op) {
  do
    op = parent_of(op);
  while (tile_op_kind(op) == TILE_OP_SCF_IF && !mlirOperationEqual(op, V->kernel_op));
  return op;
}

// None unless all are directly in its body.
static TileOps reads_for_products(Variant *V, MlirOperation loop) {
  TileOps reads = tile_ops_of_kind(V->arena, loop, TILE_OP_STAGED_READ), found = {0};
  for (int i = 0; i < reads.count; i++) {
    if (!feeds_product(result_of(reads.items[i]), true))
      continue;
    if (!mlirOperationEqual(parent_of(reads.items[i]), loop))
      return (TileOps){0};
    TILE_PUSH(V->arena, &found, reads.items[i]);
  }
  return found;
}

static bool read_alike(Variant *V, MlirOperation one, MlirOperation other) {
  TileStagedAccess a = tile_access_of(one), b = tile_access_of(other);
  return mlirTypeEqual(a.type, b.type) && access_alignment(V, &a).axis == access_alignment(V, &b).axis;
}

bool follows_like_loop(Variant *V, MlirOperation read) {
  MlirOperation loop = parent_of(read);
  if (tile_op_kind(loop) != TILE_OP_SCF_FOR)
    return false;
  TileOps loops = tile_ops_of_kind(V->arena, V->kernel_op, TILE_OP_SCF_FOR), own = reads_for_products(V, loop);
  for (int n = 0; own.count && !mlirOperationEqual(loops.items[n], loop); n++) {
    TileOps earlier = reads_for_products(V, loops.items[n]);
    bool is_alike = earlier.count == own.count;
    for (int i = 0; is_alike && i < own.count; i++)
      is_alike = read_alike(V, earlier.items[i], own.items[i]);
    if (is_alike)
      return true;
  }
  return false;
}

const char *tma_obstacle(Variant *V, const TileStagedAccess *access) {
  TileTensorFacts facts = V->facts.arguments[handle_argument(access->handle)];
  Alignment alignment = access_alignment(V, access);
  if (tile_access_is_indexed(access))
    return "its rows are gathered";
  if (alignment.limit)
    return alignment.limit;
  if (access->rank > TILE_MAX_MAP_RANK)
    return "the tensor has more than 5 axes";
  if (!V->facts.small)
    return "the tensors are not known to have fewer than 2^31 elements";
  if (!(facts.flags & TILE_FACT_NONEMPTY))
    return "the tensor may be empty";
  return access->rank > 1 && !(facts.flags & TILE_FACT_STRIDES16) ? "the rows are not known to be aligned" : NULL;
}

static const char *describe(Variant *V, const char *what, const Slice *slice) {
  MlirOperation op = slice->obstacle;
  TileOpKind kind = tile_op_kind(op);
  TileText place = tile_location_text(mlirOperationGetLocation(op));
  if (mlirOperationEqual(op, slice->scope))
    return "its place is carried round the loop; compute it from the loop's variable";
  const char *cause = kind == TILE_OP_STAGED_READ || kind == TILE_OP_LOAD_FLAT ? "a load from an out"
                      : tile_op_is_scf(kind) ? "a tile that passes through a loop or branch"
                      : is_elementwise(kind) ? "fastmath arithmetic"
                                             : tile_op_name(kind);
  return tile_arena_printf(V->arena, "%s on %s%s%s; compute it from ids, scalars and loads from an in", what, cause,
                           place.text[0] ? " at " : "", place.text);
}

StreamOptions stream_options(Variant *V, MlirOperation read, bool by_producer) {
  TileStagedAccess access = tile_access_of(read);
  StreamOptions options = {.alignment = access_alignment(V, &access)};
  MlirOperation scope = by_producer ? V->kernel_op : loop_around(V, read);
  int bytes = options.alignment.vector * element_bytes_of(access.type);
  if (tile_handle_of(access.handle).kind != TILE_HANDLE_IN)
    options.obstacle = "the kernel may write that tensor; pass what it only reads as an in";
  else if (options.alignment.axis < 0 || bytes < LEAST_COPY_BYTES)
    options.obstacle = options.alignment.limit;
  else if (!by_producer && tile_op_kind(scope) != TILE_OP_SCF_FOR)
    options.obstacle = "its loop is not an scf.for";
  if (options.obstacle)
    return options;
  Slice place = slice_within(V, scope), control = slice_within(V, scope);
  slice_add_operands(&place, read);
  slice_add_control(&control, read);
  if (place.obstacle.ptr || control.obstacle.ptr)
    options.obstacle = place.obstacle.ptr ? describe(V, "its place depends", &place)
                                          : describe(V, "the loops and branches around it depend", &control);
  options.no_tma = tma_obstacle(V, &access);
  options.clipped = access_may_be_clipped(V, &access);
  options.ids = place.ids | (unsigned)place.uses_rank << RANK_AXIS;
  options.control = control.ids | (unsigned)control.uses_rank << RANK_AXIS;
  return options;
}
