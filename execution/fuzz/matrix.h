// What the parts of a generated loop of products share.
#ifndef TILE_EXECUTION_FUZZ_MATRIX_H
#define TILE_EXECUTION_FUZZ_MATRIX_H

#include "execution/fuzz/generator.h"

enum { GEN_FACTOR_BOUND = 2 }; // The magnitude of a float factor.

// product.c

typedef struct GenTypes {
  TileElement a, b, c;
  bool tf32;
} GenTypes;

GenTypes gen_product_types(Gen *g);
bool gen_needs_no_tensor_cores(GenTypes types);
GenValue *gen_multiply(Gen *g, GenTypes types, GenValue *a, GenValue *b, GenValue *c);

static inline TileShape gen_matrix(TileElement element, int64_t rows, int64_t columns) {
  return gen_tile(element, 2, (int64_t[]){rows, columns});
}

// operand.c

// One axis of a matrix in memory, cut into tiles.
typedef struct GenSide {
  int64_t extent, step;
  const char *text;
  GenValue *index;
  GenValue *start; // index * step, if the loop has it at hand.
  GenValue *tap;   // If not null, a small index from an outer loop, which may shift the tile or choose a batch.
} GenSide;

GenSide gen_grid_side(const Gen *g, int axis);

// A tile of small integers from a new in, by any of the ways that lead there.
GenValue *gen_operand(Gen *g, TileElement element, GenSide rows, GenSide columns);

// product_loop.c: adds a trip's product to a tile of an acc that other instances add to as well.
void gen_share(Gen *g, GenValue *term, GenSide rows, GenValue *trip, GenSide columns);

// counting.c

enum { GEN_MOST_SUMS = 5 };

// Loops that walk along one side, and carry some tiles.
typedef struct GenWalk {
  GenSide side; // In the body, it has its index.
  int count;
  GenValue *carried[GEN_MOST_SUMS + 1]; // Before the loops, in the body, or after them. One more is for a counter.

  // Private.
  int levels;
  struct GenLevel {
    GenScope scope;
    const char *name;
    GenValue *counter;
  } level[3];
} GenWalk;

// The number of trips may depend on `row`, as under a causal mask. With `taps`, that many outer loops repeat the walk.
void gen_begin_walk(Gen *g, GenWalk *walk, GenValue *row, int taps);
void gen_end_walk(Gen *g, GenWalk *walk);

#endif
