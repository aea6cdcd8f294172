// The ops that make, rearrange or combine the elements of a tile, for which its threads may have to work together.
#ifndef TILE_PASSES_CODEGEN_COLLECTIVE_COLLECTIVE_H
#define TILE_PASSES_CODEGEN_COLLECTIVE_COLLECTIVE_H

#include "passes/codegen/threads/lowering.h"

void lower_shape_op(Lowering *L, MlirOperation op); // shape.c
Tile *reshape_tile(Lowering *L, const Tile *tile, const Layout *layout);
void lower_extract(Lowering *L, MlirOperation op); // subtile.c
void lower_insert(Lowering *L, MlirOperation op);
void lower_reduce(Lowering *L, MlirOperation op); // reduce.c
void lower_scan(Lowering *L, MlirOperation op);   // scan.c
void lower_sort(Lowering *L, MlirOperation op);   // sort.c
void lower_take(Lowering *L, MlirOperation op);   // take.c
void lower_print(Lowering *L, MlirOperation op);  // print.c

// across_blocks.c and collect.c: one thread opens each, and the cluster meets before the first is used.
void open_mailboxes(Lowering *L);
void open_inbox(Lowering *L, MlirOperation op);
void count_collects(Lowering *L, TileOps ops); // In a persistent block, before its instances.
void lower_collect(Lowering *L, MlirOperation op);

// narrow.c
typedef struct NarrowTile {
  MlirOperation widening;
  Val *words;
} NarrowTile;
typedef TILE_ARRAY(NarrowTile) NarrowTiles;
NarrowTiles keep_narrow(Lowering *L, MlirOperation wait);
void widen_again(Lowering *L, NarrowTiles kept);

#endif
