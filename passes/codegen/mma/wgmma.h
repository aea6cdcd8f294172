// What the products by wgmma share.
#ifndef TILE_PASSES_CODEGEN_MMA_WGMMA_H
#define TILE_PASSES_CODEGEN_MMA_WGMMA_H

#include "passes/codegen/mma/multiply.h"

static inline int step_depth(const Product *product) { return MMA_DEPTH_BYTES / tile_element_bytes(product->element); }
static inline int pass_rows(const Product *product) { return 16 * product->warps.rows; }

// A part of a product: some of this warp group's columns, in one pass over the rows or in all, over some of the depth.
typedef struct Block {
  int first_row, end_row, first_column, columns, first_depth, end_depth;
} Block;

static inline bool is_last_block(const Product *product, Block block) {
  return block.end_depth == product->k && block.end_row + pass_rows(product) > product->m &&
         block.first_column + block.columns == product->n / product->warps.columns;
}

// The registers of the sums that one instruction has, in its order.
static inline int sum_register(const Product *product, int row, int first_column, int i) {
  return layout_register_at(
      product->layout, (Coords){{row + i / 2 % 2 * second_row(product->layout), first_column + i / 4 * 8 + i % 2}});
}

// product_wgmma.c

void pass_through(Lowering *L, TileInstr instr, IrParams params, int count, Val *values);
// Starts the block's instructions as one group. A `fresh` one ignores what `sums` hold. Sums that are still in flight
// must not pass through the fence.
void issue_block(Lowering *L, const Product *product, Block block, Val *sums, bool fresh, bool in_flight);
void note_read(Lowering *L, MlirValue operand);

// product_promoted.c
void multiply_promoted(Lowering *L, const Product *product, Tile *sums);

#endif
