// What reduce and scan share: a way to combine two items, each with one value for every operand.
#ifndef TILE_PASSES_CODEGEN_COLLECTIVE_COMBINER_H
#define TILE_PASSES_CODEGEN_COLLECTIVE_COMBINER_H

#include "passes/codegen/threads/lowering.h"

typedef const Val *Item;

typedef struct Combiner {
  MlirOperation op;
  TileReductionView view;
  TileElement *elements; // Of an item, which for narrow floats is f32.
  // Whether the order of two items cannot show in the result's bits. Replicas may then combine in different orders.
  bool commutes;
} Combiner;

Combiner combiner_of(Lowering *L, MlirOperation op);
// The operands in one layout, as an item for each register.
Item *combiner_items(Lowering *L, const Combiner *combiner, const Layout *layout);
Tile *combiner_result(Lowering *L, const Combiner *combiner, int position, const Layout *layout, const Item *items);

Item combine(Lowering *L, const Combiner *combiner, Item earlier, Item later);
Item item_select(Lowering *L, const Combiner *combiner, Val condition, Item x, Item y);
Item item_shuffle(Lowering *L, const Combiner *combiner, IrShuffle mode, Item item, Val lane);
// What changes nothing when combined. Only the built-in kinds, and combiners that commute, have one.
Val identity_of(Lowering *L, TileCombine kind, TileElement element);
Item combiner_identity(Lowering *L, const Combiner *combiner);

// Gives every thread the items of all the warps along a digit: entry `i * size + w` is warp w's item i. `layout`
// numbers the items by its registers, and tells which threads hold different ones.
Item *items_across_warps(Lowering *L, const Combiner *combiner, const Layout *layout, const Digit *digit, int count,
                         const Item *items);
// The same for one warp, which each thread picks for itself.
Item *items_of_warp(Lowering *L, const Combiner *combiner, const Layout *layout, const Digit *digit, const Item *items,
                    Val warp);
// across_blocks.c: the same for the blocks that share an instance, and a layout with no digit left on the axis.
Item *items_across_blocks(Lowering *L, const Combiner *combiner, const Layout *layout, const Item *items);

#endif
