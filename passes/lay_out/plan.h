// The choices of this stage, which are all made before any is applied.
//
// Tiles that elementwise ops and control flow tie together form a group with one layout. Products fix their groups
// first. The rest go from the largest down, each taking the coalesced layout of its memory accesses and passing it on
// through reductions, broadcasts, transposes and reshapes. A lazy value is in no group.
#ifndef TILE_PASSES_LAY_OUT_PLAN_H
#define TILE_PASSES_LAY_OUT_PLAN_H

#include "passes/analysis/products.h"

typedef struct PlannedProduct {
  Product product;
  bool from_memory[2]; // The operand is a read that can be a stream.
  bool computed[2];    // It is computed from such a read, or has to be turned on its way.
} PlannedProduct;

typedef struct Plan {
  Variant *V;
  TileMap lazy;
  TileMap groups; // By value, and by op for the operand of an op that has only lazy ones.
  TILE_ARRAY(struct Group *) all, to_spread;
  bool sorts;
  TileMap demanded; // Lazy values.
  TILE_ARRAY(PlannedProduct) products;
} Plan;

// span.c: may cut the tiles into pieces for the blocks of a cluster, before anything is planned.
void span_cluster(Variant *V);
// From `least`, doubled until they hold the live tiles, and at most `most`.
int fewest_warps(Variant *V, int least, int most);

// split.c: follows the hint `split`, once the products are oriented.
void split_loops(Variant *V);

// warps.c
int default_warps(Plan *plan);

// operands.c

// How an operand of a product gets there.
void trace_operands(Variant *V, PlannedProduct *planned);
// Does an fp8 product in f16 where that is faster, as attention's second is.
void widen_late_products(Variant *V);
// Only wgmma's A may come from registers. Where B is the computed one, this makes it transposed B times transposed A.
bool put_computed_operands_first(Variant *V);
// orient.c: transposes the products of a loop whose results later ones want transposed. Both say whether they did any.
bool orient_results(Variant *V);
// The axis of a read's rearranged value that is contiguous in memory, or -1.
int contiguous_axis(Variant *V, MlirValue value);

// Whether a value is computed from a read of bytes that are neighbours along this axis of it.
bool comes_from_bytes_along(Variant *V, MlirValue value, int axis);

// methods.c

// Finds the products and their methods. Returns the warps that they or the kernel's hint want, or 0.
int choose_methods(Plan *plan);
// On V->threads.
void arrange_products(Plan *plan, bool whole_rows);

// groups.c

void find_groups(Plan *plan);
int best_warps_for_groups(Plan *plan);
bool share_a_layout(const Plan *plan, MlirValue first, MlirValue second);
// A row of a product's result is best kept in one warp if it is reduced, or is the A of another product.
bool wants_whole_rows(Plan *plan);
// False after a located refusal.
bool choose_layouts(Plan *plan);

static inline bool is_lazy(const Plan *plan, MlirValue value) { return tile_map_get(&plan->lazy, value.ptr); }
const Layout *planned_layout(Plan *plan, MlirValue value); // Of a tile that is not lazy.
// The layout in which an op takes an operand, which may be lazy.
const Layout *planned_operand_layout(Plan *plan, MlirOperation op, MlirValue operand);

// apply.c
void apply_plan(Plan *plan);

#endif
