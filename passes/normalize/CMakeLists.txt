tile_add_library(TileNormalize accesses.c affine.c anchors.c counters.c depths.c detours.c hoist.c
  interleaved.c linear.c masks.c nests.c normalize.c
  numbers.c prune.c regroup.c simplify.c slices.c squeeze.c taps.c whiles.c
  expand.c moves.c operands.c orders.c philox.c
  LINK TileAnalysis)
