// The stage that gives one form to what means the same, so that the later ones need to know only that form.
#ifndef TILE_PASSES_NORMALIZE_NORMALIZE_H
#define TILE_PASSES_NORMALIZE_NORMALIZE_H

#include "passes/analysis/dependence.h"
#include "passes/normalize/linear.h"

bool normalize(Variant *V);

// prune.c

// Erases every op in the block that is not in the slice, and each value that a loop or branch passes on in vain.
void keep_only(Variant *V, MlirBlock block, const Slice *slice);
// Keeps only what the kernel's effects depend on.
void prune(Variant *V);

// The steps, in order

// expand.c: flips, joins, windows, searches, sorts, random numbers and lists of axes become simpler ops.
void expand_ops(Variant *V);
// whiles.c: an scf.while that counts becomes an scf.for.
void count_whiles(Variant *V);
// counters.c: what a loop advances by a fixed amount is computed from the loop's variable.
void close_counters(Variant *V);
// simplify.c: decided selects and branches, conversions there and back, and terms that cancel all go.
void simplify_values(Variant *V);
// regroup.c: a gather or scatter whose indices step evenly within short runs gets an axis for those.
void find_runs(Variant *V);
// accesses.c: every load, window, gather, mask, store, scatter and accumulation becomes a read, live or write.
void unify_accesses(Variant *V);
// interleaved.c: strided accesses that fill each other's gaps become one.
void merge_interleaved(Variant *V);
// squeeze.c: a tile of three or more axes loses those of extent 1.
void squeeze_tiles(Variant *V);
// anchors.c: transposes and unit reshapes go into the accesses beside them, and sums into products.
void fold_around_anchors(Variant *V);
// masks.c: bounds checks that an access makes anyway go.
void drop_masks(Variant *V);
// accesses.c: a whole tile of an `out` is reached through a piece, however it was written.
void cut_pieces(Variant *V);
// numbers.c: a tile that is loaded or computed twice in a row is so once.
void merge_duplicates(Variant *V);
// taps.c: short loops that move a read by a few elements are unrolled.
void unroll_taps(Variant *V);
// nests.c: loops that do nothing but run an inner loop of products become one loop with it.
void flatten_nests(Variant *V);
// operands.c: a bitcast goes into the read of a product's operand, and a large one that a trip reads twice is read
// once.
void simplify_operands(Variant *V);
// hoist.c: an operand of a product that every trip loads is loaded before the loop.
void hoist_operands(Variant *V);
// depths.c: a loop of products with very deep operands gets more trips, of shallower ones.
void cut_depths(Variant *V);

// What the steps share

// The same value from before the loop, or null if it differs between trips or is costly.
MlirValue before_loop(Variant *V, MlirOperation loop, MlirValue value);
// Whether an scf.for counts up by a constant, from 0 or more to below 2^31. Only then can its trips be made, as an
// index.
bool counts_plainly(Variant *V, MlirOperation loop);
MlirValue make_trips(Variant *V, const TileMaker *at, MlirOperation loop);
// Both count plainly, and the inner one ends the outer's body and carries all that it does.
void flatten_nest(Variant *V, MlirOperation outer, MlirOperation inner);

// Where a tile starts on an axis of its handle, in elements. One that is a whole number of tiles is counted in tiles,
// as a load's is.
void set_start(Numbering *numbering, const TileMaker *at, TileStagedAccess *access, int axis, MlirValue start);
// The same from a tile of places, which moves the access along the axis if it can. `known` is affine_of's.
void set_index(Numbering *numbering, TileMap *known, const TileMaker *at, TileStagedAccess *access, int axis,
               MlirValue index);
Linear access_start(Numbering *numbering, const TileStagedAccess *access, int axis);
// A part of one axis, and all of the others.
MlirValue make_slice(const TileMaker *at, MlirValue handle, int axis, MlirValue offset, MlirValue size);
void lift_from_slices(Numbering *numbering, const TileMaker *at, TileStagedAccess *access);

// An arith.cmpi that orders integers, as low < high or low <= high.
typedef struct Order {
  MlirValue low, high;
  bool is_strict, is_unsigned;
} Order;
bool order_of(MlirOperation op, Order *order);

// Where an axis goes in a reshape; -1 if it is split, is joined to another or has extent 1.
int axis_after_reshape(Shape from, Shape to, int axis);

#endif
