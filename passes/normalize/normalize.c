#include "passes/normalize/normalize.h"

bool normalize(Variant *V) {
  // Folding counts a value's users, so it needs the dead ones gone.
  static void (*const steps[])(Variant *) = {
      expand_ops,
      prune,
      count_whiles,
      close_counters,
      simplify_values,
      find_runs,
      unify_accesses,
      prune,
      merge_interleaved,
      prune,
      squeeze_tiles,
      prune,
      fold_around_anchors,
      drop_masks,
      prune,
      fold_around_anchors,
      cut_pieces,
      merge_duplicates,
      prune,
      unroll_taps,
      flatten_nests,
      simplify_operands,
      prune,
      hoist_operands,
      prune,
      cut_depths,
      prune,
  };
  for (int i = 0; i < TILE_COUNT_OF(steps); i++) {
    steps[i](V);
    ranges_forget(V);
  }
  return true;
}
