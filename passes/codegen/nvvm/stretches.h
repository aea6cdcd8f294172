// ptxas schedules each stretch of straight code as a whole, and can take many minutes over a very long one that spills.
// LLVM moves pure instructions past the builder's fences, so these go into the text that it printed.
#ifndef TILE_PASSES_CODEGEN_NVVM_STRETCHES_H
#define TILE_PASSES_CODEGEN_NVVM_STRETCHES_H

#include "dialect/support/arena.h"

// The same PTX, with fences that cut its very long stretches.
const char *tile_cut_stretches(TileArena *arena, const char *ptx);

#endif
