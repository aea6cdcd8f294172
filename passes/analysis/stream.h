// Which reads can become *streams*: copies straight to shared memory that start before their place in the program.
// Only reads of an `in` can, as nothing writes those.
#ifndef TILE_PASSES_ANALYSIS_STREAM_H
#define TILE_PASSES_ANALYSIS_STREAM_H

#include "passes/analysis/alignment.h"

// The blocks that share an instance lie as if along one more axis of the grid, whose id is tile_gpu.rank.
enum { RANK_AXIS = TILE_MAX_RANK };

typedef struct StreamOptions {
  const char *obstacle; // Why it cannot be one, and what to change; null if it can.
  const char *no_tma;   // The same for TMA, which only a producer uses.
  Alignment alignment;
  bool clipped;     // By a slice; TMA clips only at the tensor's edge.
  unsigned ids;     // A bit for each grid axis that its place depends on.
  unsigned control; // The same for the loops and branches around it.
} StreamOptions;

// For a producer warp group, or else for the threads themselves, some trips of the read's loop ahead.
StreamOptions stream_options(Variant *V, MlirOperation read, bool by_producer);

// Whether an op is inside a loop.
bool repeats(const Variant *V, MlirOperation op);

MlirOperation loop_around(const Variant *V, MlirOperation op); // The innermost, or else the kernel.

// Whether a read is directly in a loop, and an earlier loop beside it reads just such tiles for its products. The two
// can then share their rings.
bool follows_like_loop(Variant *V, MlirOperation read);

// Why TMA cannot reach the tile's tensor, or null.
const char *tma_obstacle(Variant *V, const TileStagedAccess *access);

// The read that a value is, but for transposes, reshapes and layouts; or null.
MlirOperation read_behind(MlirValue value);
// Whether a value goes into a product's A or B: as it is, or with `computed` through arithmetic and branches too.
bool feeds_product(MlirValue value, bool computed);

#endif
