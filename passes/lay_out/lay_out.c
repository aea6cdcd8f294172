#include "passes/lay_out/lay_out.h"

#include "passes/analysis/pressure.h"
#include "passes/analysis/stream.h"
#include "passes/lay_out/plan.h"
#include "passes/normalize/normalize.h"

static void fold_transposes(Variant *V) {
  prune(V);
  fold_around_anchors(V);
  prune(V);
}

// A block that waits often, for the others of its cluster or for its own warps on every trip, should be small, so that
// a multiprocessor has others to run.
static int default_warps(Plan *plan) {
  enum { IN_CLUSTER = 4, IN_LOOP = 8 };
  Variant *V = plan->V;
  int alone = best_warps_for_groups(plan);
  if (V->blocks > 1)
    return fewest_warps(V, IN_CLUSTER, alone);
  TileOps reductions = tile_ops_of_kind(V->arena, V->kernel_op, TILE_OP_REDUCE);
  for (int i = 0; i < reductions.count; i++)
    if (repeats(V, reductions.items[i]))
      return fewest_warps(V, IN_LOOP, alone);
  return alone;
}

bool lay_out(Variant *V) {
  span_cluster(V);
  if (orient_results(V))
    fold_transposes(V);
  if (put_computed_operands_first(V))
    fold_transposes(V);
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
