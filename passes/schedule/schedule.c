#include "passes/schedule/schedule.h"

#include "passes/analysis/pressure.h"
#include "passes/normalize/normalize.h"
#include "passes/schedule/scheduler.h"

MlirOperation make_ahead(const TileMaker *at, MlirOperation loop, MlirValue from, int trips) {
  MlirValue operands[] = {operand_of(loop, 0), operand_of(loop, 1), operand_of(loop, 2), from};
  MlirType types[] = {mlirValueGetType(operands[0]), tile_element_type(mlirOperationGetContext(loop), TILE_I1)};
  MlirOperation op =
      tile_make(at, TILE_OP_STAGED_AHEAD, (TileValues){TILE_FOR_BOUNDS + (from.ptr != NULL), operands}, 2, types);
  tile_set_int(op, TILE_KEY_TRIPS, trips);
  tile_set_flag(op, TILE_KEY_UNSIGNED, tile_op_flags(loop) & TILE_FLAG_UNSIGNED);
  return op;
}

static void explain_ignored_hints(Variant *V, bool has_roles) {
  MlirLocation here = mlirOperationGetLocation(V->kernel_op);
  if (V->kernel.stages > 1 && !tile_ops_of_kind(V->arena, V->kernel_op, TILE_OP_STAGED_RING).count)
    remark(V, here, "the hint `stages` is ignored, as no load is pipelined");
  if (V->kernel.dependent_launch && !V->target->has_dependent_launch)
    remark(V, here, "the hint `dependent_launch` is ignored, as it needs sm_90 or later");
  if (V->kernel.cluster > 1 && !has_roles && V->blocks == 1)
    remark(V, here, "the hint `cluster` is ignored, as no wgmma product shares its loads, and no tile spans a cluster");
}

bool schedule(Variant *V) {
  TileOps products = tile_ops_of_kind(V->arena, V->kernel_op, TILE_OP_MATMUL);
  bool has_wgmma = false;
  for (int i = 0; i < products.count; i++)
    has_wgmma |= product_of(V, products.items[i]).method == PRODUCT_WGMMA;
  order_grid(V);
  fetch_scales_early(V);
  bool has_roles = has_wgmma && split_roles(V);
  if (has_wgmma && !has_roles) {
    start_products(V, V->kernel_op, tile_register_budget(V->threads, false));
    await_products(V, V->kernel.body);
  } else if (!has_wgmma) {
    if (!products.count)
      choose_prefetches(V);
    pipeline_loops(V);
  }
  explain_ignored_hints(V, has_roles);
  prune(V);
  return true;
}
