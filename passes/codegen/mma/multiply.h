// tile.matmul and tile_gpu.start, by the method that each was given.
#ifndef TILE_PASSES_CODEGEN_MMA_MULTIPLY_H
#define TILE_PASSES_CODEGEN_MMA_MULTIPLY_H

#include "passes/analysis/products.h"
#include "passes/codegen/threads/lowering.h"

void lower_product(Lowering *L, MlirOperation op);
void lower_await(Lowering *L, MlirOperation op); // product_wgmma.c
void lower_hold(Lowering *L, MlirOperation op);
void lower_pin(Lowering *L, MlirOperation op);

// Each adds the product to `sums`, which are as the hardware holds them.
void multiply_scalar(Lowering *L, const Product *product, Tile *sums); // product_scalar.c
void multiply_mma(Lowering *L, const Product *product, Tile *sums);    // product_mma.c
void multiply_wgmma(Lowering *L, const Product *product, Tile *sums);  // product_wgmma.c

// The words of a fragment of A at rows and depth `coords`, in the order of mma and wgmma.
void a_fragment(Lowering *L, const Tile *a, Coords coords, Val words[4]);
// How far a thread's second row of an A or a C is from its first.
int second_row(const Layout *layout);

static inline int unsigned_factors(const Product *product) {
  return product->is_unsigned[0] * TILE_UNSIGNED_A | product->is_unsigned[1] * TILE_UNSIGNED_B;
}

// A shared address in units of 16 bytes, without the bits that name the block in its cluster.
Val in_descriptor_units(Lowering *L, Val x);

#endif
