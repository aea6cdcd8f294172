#include "passes/lay_out/lay_out.h"

#include "passes/analysis/pressure.h"
#include "passes/lay_out/plan.h"
#include "passes/normalize/normalize.h"

static void fold_transposes(Variant *V) {
  prune(V);
  fold_around_anchors(V);
  prune(V);
}

bool lay_out(Variant *V) {
  span_cluster(V);
  if (orient_results(V))
    fold_transposes(V);
  widen_late_products(V);
  if (put_computed_operands_first(V))
    fold_transposes(V);
  split_loops(V);
  Plan plan = {.V = V, .lazy = lazy_values(V)};
  find_groups(&plan);
  int warps = choose_methods(&plan);
  if (!warps)
    warps = default_warps(&plan);
  if (V->kernel.is_threads && V->kernel.warps)
    remark(V, mlirOperationGetLocation(V->kernel_op),
           "the hint `warps` is ignored, as `threads` gives the block's size");
  V->threads = V->kernel.is_threads ? 1 : warps * WARP_LANES;
  tile_set_int(V->op, TILE_KEY_WARPS, V->kernel.is_threads ? 1 : warps);
  arrange_products(&plan, wants_whole_rows(&plan));
  if (!choose_layouts(&plan))
    return false;
  apply_plan(&plan);
  prune(V);
  return true;
}
