// A product whose operands are too deep for four stages of them to fit shared memory is taken in several trips. The
// sums are the same, and the copies then run further ahead of them.
#include "passes/analysis/range.h"
#include "passes/normalize/normalize.h"

enum { WANTED_STAGES = 4, LEAST_DEPTH_BYTES = 128 };

// Whether a factor is read for the product alone, and moves along its depth by a scalar that no cut can overflow.
static bool can_cut(Variant *V, MlirOperation product, int factor) {
  MlirValue value = operand_of(product, factor);
  MlirOperation read = tile_defining_op(value);
  if (tile_op_kind(read) != TILE_OP_STAGED_READ || !is_pure(read) || !tile_only_use(value).ptr ||
      !mlirOperationEqual(parent_of(read), parent_of(product)) || shape_of(value).rank != 2)
    return false;
  TileStagedAccess access = tile_access_of(read);
  int axis = tile_access_follower(&access, 1 - factor);
  for (int i = 0; i < access.rank; i++)
    if (is_tile(access.indices[i]) && (i == axis || shape_of(access.indices[i]).extents[1 - factor] > 1))
      return false;
  if (axis < 0 || access.length.ptr || access.mask.ptr)
    return false;
  Range start = range_of(V, access.indices[axis]);
  return range_fits((Exact)start.lo * access.scales[axis], (Exact)start.hi * access.scales[axis] + INT32_MAX, TILE_I64);
}

// The product, if the loop does nothing but add one to the sum that it carries.
static MlirOperation lone_product(Variant *V, MlirOperation loop) {
  MlirOperation none = {NULL};
  if (result_count(loop) != 1 || !counts_plainly(V, loop))
    return none;
  MlirOperation product = tile_defining_op(operand_of(loop_yield(loop), 0));
  if (tile_op_kind(product) != TILE_OP_MATMUL || !tile_only_use_is(loop_argument(loop, 0), product, 2) ||
      !mlirOperationEqual(mlirOperationGetNextInBlock(product), loop_yield(loop)))
    return none;
  TILE_FOR_EACH_OP (op, loop_body(loop))
    if (!mlirOperationEqual(op, loop_yield(loop)) && (region_count(op) || !is_pure(op)))
      return none;
  return can_cut(V, product, 0) && can_cut(V, product, 1) ? product : none;
}

static int count_parts(const Variant *V, MlirOperation product) {
  MlirType a = mlirValueGetType(operand_of(product, 0)), b = mlirValueGetType(operand_of(product, 1));
  int depth_bytes = shape_of_type(a).extents[1] * element_bytes_of(a), parts = 1;
  while ((tile_bytes(a) + tile_bytes(b)) / parts > V->target->shared_bytes / WANTED_STAGES &&
         depth_bytes % (2 * parts * LEAST_DEPTH_BYTES) == 0)
    parts *= 2;
  return parts;
}

static void cut_factor(Variant *V, const TileMaker *at, MlirOperation product, int factor, MlirValue part, int parts) {
  TileStagedAccess access = tile_access_of(tile_defining_op(operand_of(product, factor)));
  Shape shape = shape_of(access.value);
  int axis = tile_access_follower(&access, 1 - factor), depth = shape.extents[1 - factor] /= parts;
  int scale = access.scales[axis] % depth ? 1 : depth;
  MlirValue start = tile_make_cast(at, access.indices[axis], TILE_INDEX);
  MlirType index = mlirValueGetType(start);
  start = tile_make_binary(at, TILE_OP_ARITH_MULI, start, tile_make_integer(at, index, access.scales[axis] / scale));
  MlirValue within = tile_make_binary(at, TILE_OP_ARITH_MULI, part, tile_make_integer(at, index, depth / scale));
  access.indices[axis] = tile_make_binary(at, TILE_OP_ARITH_ADDI, start, within);
  access.scales[axis] = scale;
  access.type = type_of_shape(V, element_of(access.value), shape);
  TileMaker there = {at->block, at->before, mlirOperationGetLocation(tile_defining_op(access.value))};
  mlirOperationSetOperand(product, factor, result_of(tile_make_access(&there, &access)));
}

static void cut_depth(Variant *V, MlirOperation loop, MlirOperation product, int parts) {
  remark(V, mlirOperationGetLocation(product), "the product's depth is cut into %d trips, so that more stages fit",
         parts);
  TileMaker at = tile_before(product);
  at.location = mlirOperationGetLocation(loop);
  MlirType index = tile_element_type(V->context, TILE_INDEX);
  MlirValue bounds[] = {tile_make_integer(&at, index, 0), tile_make_integer(&at, index, parts),
                        tile_make_integer(&at, index, 1)};
  MlirOperation inner = tile_make_for(V->arena, &at, bounds, TILE_VALUES(loop_argument(loop, 0)), false);
  TileMaker body = {.block = loop_body(inner), .location = at.location};
  for (int factor = 0; factor < 2; factor++)
    cut_factor(V, &body, product, factor, loop_variable(inner), parts);
  tile_move(&body, product);
  mlirOperationSetOperand(product, 2, loop_argument(inner, 0));
  mlirOperationSetOperand(loop_yield(loop), 0, result_of(inner));
  tile_make_effect(&body, TILE_OP_SCF_YIELD, TILE_VALUES(result_of(product)));
  flatten_nest(V, loop, inner);
}

void cut_depths(Variant *V) {
  TileOps loops = tile_ops_of_kind(V->arena, V->kernel_op, TILE_OP_SCF_FOR);
  for (int i = 0; i < loops.count && !V->kernel.stages; i++) {
    MlirOperation product = lone_product(V, loops.items[i]);
    int parts = product.ptr ? count_parts(V, product) : 1;
    if (parts > 1)
      cut_depth(V, loops.items[i], product, parts);
  }
}
