// Copies between a tensor and shared memory that run in the background.
#ifndef TILE_PASSES_CODEGEN_MEMORY_COPY_H
#define TILE_PASSES_CODEGEN_MEMORY_COPY_H

#include "passes/codegen/memory/handles.h"

// thread_copy.c: starts this thread's cp.async instructions of a copy op. With `rare`, they are a short loop.
void copy_by_threads(Lowering *L, MlirOperation op, const Window *window, const Resident *buffer, bool rare);

// tma.c

// The parameter that holds the tensor map of a copy or write.
Val tensor_map_of(Lowering *L, MlirOperation op);
// Appends the coordinates in that map of the box that lies at `within` the tile. Returns their number.
int box_coordinates(Lowering *L, MlirOperation op, const Val *corner, const Val *within, Val *coordinates);
// Whether the tile's dead elements are just those that TMA leaves out.
Val tma_clips_alike(Lowering *L, const Window *window);
// Whether TMA can store it: that is so, and it starts with a live element.
Val tma_can_store(Lowering *L, const Window *window);
// With `sharers` above 1, that many warps or blocks take the boxes in turn. Each block of a multicast gets all.
void copy_by_tma(Lowering *L, MlirOperation op, const Window *window, const Resident *buffer, Val mbarrier, int sharers,
                 Val rank);
int count_boxes(MlirOperation op, const SharedLayout *shared);
int tma_bytes(const SharedLayout *shared);

// tma_store.c: each warp sends its own rows, a panel at a time.

typedef struct TmaStore {
  MlirOperation op;
  const Layout *layout; // Of the tile, with its outer axes as one.
  WarpGrid warps;
  int columns, panels;
  int begin, buffers; // In shared memory, and for each warp.
} TmaStore;

TmaStore tma_store_of(Lowering *L, MlirOperation write, MlirOperation roles);
// Gives where the tile starts in its tensor, as i32, and returns whether this block sends it.
Val store_corner(Lowering *L, MlirOperation write, Val *corner);
// One panel of each warp's part of the tile, as a tile of that warp alone.
Tile *panel_of(Lowering *L, const TmaStore *store, TileElement element, const Val *regs, int number);
void store_panel(Lowering *L, const TmaStore *store, Val number, const Tile *panel, const Val *corner, Val wanted);
void store_panels(Lowering *L, const TmaStore *store, TileElement element, const Val *regs, const Val *corner,
                  Val wanted);
// A block's shared memory must outlive the copies from it.
void await_tma_stores(Lowering *L);

#endif
