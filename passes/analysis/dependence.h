// The ops and values that some others are computed from, through branches and loops.
//
// A slice that has no obstacle can run apart from the kernel's own order, in a producer warp or some trips ahead: it
// needs no other thread, and reads nothing that the kernel writes.
#ifndef TILE_PASSES_ANALYSIS_DEPENDENCE_H
#define TILE_PASSES_ANALYSIS_DEPENDENCE_H

#include "passes/analysis/variant.h"

typedef struct Slice {
  Variant *V;
  MlirOperation scope; // Values from outside it are at hand, and so is its variable if it is a loop.
  TileMap members;     // Ops and values.
  TILE_ARRAY(MlirValue) work;
  bool ignores_bounds; // A loop's variable is taken to depend on nothing.

  unsigned ids; // A bit for each grid axis whose id it depends on.
  bool uses_rank, reads_memory, reads_tiles;
  MlirOperation obstacle; // The first op found that cannot run apart; the scope if it carries a value of the slice.
} Slice;

static inline Slice slice_within(Variant *V, MlirOperation scope) { return (Slice){.V = V, .scope = scope}; }

void slice_add_value(Slice *slice, MlirValue value);
void slice_add_operands(Slice *slice, MlirOperation op);
// The loops and branches around an op.
void slice_add_control(Slice *slice, MlirOperation op);
// An op that is run for its effect, with both of those. It is no obstacle itself.
void slice_add_effect(Slice *slice, MlirOperation op);

static inline bool slice_has_op(const Slice *slice, MlirOperation op) { return tile_map_get(&slice->members, op.ptr); }
static inline bool slice_has_value(const Slice *slice, MlirValue value) {
  return tile_map_get(&slice->members, value.ptr);
}

// Whether an op's operands depend on a product of the same trip of a loop around it.
bool follows_product(Variant *V, MlirOperation loop, MlirOperation op);

// An arith or math op or a conversion, each of whose elements comes from the same elements of its operands.
bool is_elementwise(TileOpKind kind);
// Whether a thread can compute any of the op's elements from its operands' in the matching layouts.
bool is_recomputable(MlirOperation op);

#endif
