// Handles as views of an argument, and the window that one access opens on a view.
//
// Bounds are computed exactly, in 64 bits unless their ranges allow 32. Offsets wrap in the variant's offset type,
// which is exact for every live element, and a dead one is never touched.
#ifndef TILE_PASSES_CODEGEN_MEMORY_HANDLES_H
#define TILE_PASSES_CODEGEN_MEMORY_HANDLES_H

#include "passes/codegen/threads/lowering.h"

typedef struct View {
  int argument;
  TileElement element;
  int rank;
  bool read_only;
  Val base;                                 // The argument's address.
  Val offset, strides[TILE_MAX_RANK];       // In elements.
  Val lo[TILE_MAX_RANK], hi[TILE_MAX_RANK]; // A coordinate is live in [lo, hi). Neither is negative.
  Val extents[TILE_MAX_RANK];               // What tile.dim gives.
  Val origin[TILE_MAX_RANK];                // Of a piece or a slice, in its tensor. It may have wrapped.
  // If not null, offsets are row-major positions in this view, whose strides have yet to be applied.
  const struct View *unravel;
  MlirType piece; // Not null if the view's tiles lie on the same grid as those of any other with this type.
} View;

// A tile of indices on one axis of a view. Coordinates on the tile's axis `own` are added to them, unless that is -1.
typedef struct Table {
  int axis, own;
  const Tile *indices;
} Table;

static inline Val table_index(const Table *table, Coords coords) {
  return table->indices->regs[layout_register_at(table->indices->layout, coords)];
}

// A tile's place in a view.
typedef struct Window {
  const View *view;
  Shape shape;
  // By the view's axes, but for those with a table: the tile's axis or -1, its start, and its live part as i32.
  int axes[TILE_MAX_RANK];
  Val starts[TILE_MAX_RANK], firsts[TILE_MAX_RANK], ends[TILE_MAX_RANK];
  // By the tile's axes.
  Val offset, strides[TILE_MAX_RANK];
  Val lo[TILE_MAX_RANK], hi[TILE_MAX_RANK]; // i32, within the tile.
  Val live;                                 // On the axes that the tile lacks.
  int table_count;
  Table tables[TILE_MAX_RANK];
  int unit_axis; // Along which elements are neighbours, or -1.
  bool on_grid;  // Its indices count whole tiles.
  bool indexed;  // It is a gather's or a scatter's.
} Window;

// parameters.c: makes the entry function's parameters, and defines the kernel's sizes and then its arguments.
void lower_sizes(Lowering *L);
void lower_arguments(Lowering *L);
Val add_parameter(Lowering *L, TileParameter parameter, TileElement type);
Val extent_value(Lowering *L, TileContractExtent extent);

// handles.c
const View *view_of(Lowering *L, MlirValue handle);
void lower_handle_op(Lowering *L, MlirOperation op);
// k, if an offset is the instance's row-major number times k. Otherwise 0.
int64_t instance_run_length(Lowering *L, Val start);

// The first element of tile `index`. One out of range starts at or past `hi`.
Val tile_start(Lowering *L, Val index, Val extent, Val hi);
Window window_of(Lowering *L, const TileStagedAccess *access);
Window window_of_flat(Lowering *L, MlirValue handle, Val position);

// window.c
Val window_is_full(Lowering *L, const Window *window);
// The outermost axis of a window whose live elements follow one another in row-major order, or -1.
int window_outer_axis(const Window *window);
// Whether `count` neighbours along the unit axis, from the slot with this register part, are all live.
Val window_live(Lowering *L, const Window *window, const Layout *layout, Coords coords, int count);
// How many of them are live, as an i32, along an axis on which no vector starts before the view does.
Val window_live_count(Lowering *L, const Window *window, const Layout *layout, Coords coords, int axis, int count);
Val window_offset(Lowering *L, const Window *window, const Layout *layout, Coords coords);
// The address of an offset is the result plus `bytes`.
Val view_address(Lowering *L, const View *view, Val offset, int *bytes);
// How many elements along the unit axis each access can move, and what keeps that below 16 bytes.
int window_vector(const Window *window, int run, const char **limit);

#endif
