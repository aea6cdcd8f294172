// A producer *briefs* the consumers on each instance: it hands them the ids, and the scalars that it has looked up. It
// runs ahead of them, so that work is then no gap between their products.
#ifndef TILE_PASSES_ANALYSIS_BRIEFS_H
#define TILE_PASSES_ANALYSIS_BRIEFS_H

#include "passes/analysis/variant.h"

// The briefs go round a few slots of shared memory. Each slot has a `full` and an `empty` mbarrier, and then a field
// for each id and each value.
enum { BRIEF_SLOTS = 4, BRIEF_FIELD_BYTES = 8, MOST_BRIEFED = 8 };

static inline int brief_slot_bytes(const Variant *V, int values) {
  return 2 * MBARRIER_BYTES + (V->kernel.rank + values) * BRIEF_FIELD_BYTES;
}

bool can_brief(MlirType type);
MlirOperation find_brief(MlirOperation roles); // The producer's, or null.
// The producer's value behind a result of tile_gpu.briefed. Any other value is returned as it is.
MlirValue as_briefed(MlirValue value);

#endif
