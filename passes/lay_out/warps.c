// The warps of a kernel that has no products and no hint.
#include "passes/analysis/dependence.h"
#include "passes/analysis/stream.h"
#include "passes/lay_out/plan.h"

enum { FEW = 4, MANY = 8 };

static int element_count(MlirValue value) {
  Shape shape = shape_of(value);
  return shape_count(&shape);
}

// Whether the largest tiles only pass through elementwise math into one reduction. A thread then need not hold all of
// its share at once.
static bool is_reduced_on_arrival(Variant *V, MlirOperation reduction) {
  int count = element_count(operand_of(reduction, 0));
  TileOps ops = tile_ops_within(V->arena, V->kernel_op);
  for (int n = 0; n < ops.count; n++) {
    MlirOperation op = ops.items[n];
    for (int i = 0; i < operand_count(op) && !is_elementwise(tile_op_kind(op)); i++)
      if (!mlirOperationEqual(op, reduction) && is_tile(operand_of(op, i)) && element_count(operand_of(op, i)) >= count)
        return false;
  }
  return count <= FEW * WARP_LANES * (MOST_THREAD_REGISTERS + 1);
}

// A block that waits often, for the others of its cluster or for its own warps on every trip, should be small, so that
// a multiprocessor has others to run. So should one that would be large only to hold what it need not.
int default_warps(Plan *plan) {
  Variant *V = plan->V;
  int alone = best_warps_for_groups(plan);
  if (V->blocks > 1 && !tile_ops_of_kind(V->arena, V->kernel_op, TILE_OP_STAGED_COLLECT).count)
    return fewest_warps(V, FEW, alone);
  TileOps reductions = tile_ops_of_kind(V->arena, V->kernel_op, TILE_OP_REDUCE);
  for (int i = 0; i < reductions.count; i++)
    if (repeats(V, reductions.items[i]))
      return fewest_warps(V, alone > MANY ? MANY : FEW, alone);
  return alone > MANY && reductions.count && is_reduced_on_arrival(V, reductions.items[0]) ? FEW : alone;
}
