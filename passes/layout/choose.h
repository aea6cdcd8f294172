// The layouts that anchors ask for: coalesced ones for memory, and fragments for the tensor cores.
#ifndef TILE_PASSES_LAYOUT_CHOOSE_H
#define TILE_PASSES_LAYOUT_CHOOSE_H

#include "passes/layout/layout.h"

// What is known of how a tile is used.
typedef struct LayoutWish {
  int axis;          // The axis that is contiguous in memory.
  int vector;        // How many elements along it one access can move.
  int element_bytes; // Of the narrowest access.
  unsigned reduced;  // A bit for each axis that is reduced or scanned.
  int part;          // The extent of the parts that the last axis is cut into or joined from, or 0.
  bool staged;       // Threads reach a dense copy in shared memory, where banks matter and cache lines do not.
  bool taps;         // Shifted copies are loaded singly, so a thread whose rows are neighbours loads fewer.
} LayoutWish;

// The coalesced layout that needs the fewest registers and the least traffic between warps.
Layout layout_blocked(Shape shape, int threads, LayoutWish wish);

// The same, but with the wished vectors even if they leave threads idle.
Layout layout_with_vectors(Shape shape, int threads, LayoutWish wish);

// The number of warps on which that layout wastes least and gives each thread a good amount of work.
int layout_best_warps(Shape shape, LayoutWish wish);

// How the warps of a block divide the result of a product. Warps count along the rows first, and each takes 16 rows in
// turn, which is also the order of a warp group. A warp's columns are one block. Warps left over are replicas.
typedef struct WarpGrid {
  int rows, columns;
  bool pairs_rows; // See below.
} WarpGrid;

// The fragments of mma.sync.m16n8kK and wgmma.m64nNkK, on the last two axes. With lane = 4g + t, a thread holds
//
//   C: rows g and g + 8,  columns 2t and 2t + 1 of each 8
//   A: rows g and g + 8,  word t of each 16 bytes along K
//   B: column g of each 8, word t of each 16 bytes along K
//
// The rows of a product are independent, so with A in registers they may as well be 2g and 2g + 1 in both A and C.
// That is `pairs_rows`, under which a thread reads neighbours where memory is contiguous along the rows.
Layout layout_mma_c(Shape shape, int threads, WarpGrid warps);
Layout layout_mma_a(Shape shape, int threads, WarpGrid warps, int element_bytes);
Layout layout_mma_b(Shape shape, int threads, WarpGrid warps, int element_bytes);

// The grid that loads the fewest operand fragments. With `whole_rows`, a row stays within one warp, so that the result
// can be reduced along it or serve as the next product's A where it lies.
WarpGrid layout_mma_warps(Shape shape, int warps, bool whole_rows);

#endif
