// What the files that spread an instance over a cluster share. A *wide* value is cut into one piece for each block.
#ifndef TILE_PASSES_LAY_OUT_SPAN_H
#define TILE_PASSES_LAY_OUT_SPAN_H

#include "passes/analysis/variant.h"

typedef struct Span {
  Variant *V;
  TileOps ops;
  int whole, piece, blocks;
  TileMap axes; // By wide value.
} Span;

// -1 for a narrow value.
static inline int wide_axis(const Span *s, MlirValue value) {
  const int *axis = tile_map_get(&s->axes, value.ptr);
  return axis ? *axis : -1;
}
static inline bool is_wide(const Span *s, MlirValue value) { return wide_axis(s, value) >= 0; }
static inline void set_wide_axis(Span *s, MlirValue value, int axis) {
  tile_map_put(s->V->arena, &s->axes, value.ptr, tile_arena_copy(s->V->arena, &axis, 1, sizeof axis));
}

// wide_axes.c: each finds the wide values, or says why it cannot.

// Those with an axis whose extent is `whole`.
bool find_axes_by_extent(Span *s);
// Those that an axis of the products of one shape passes through, if no op combines or moves elements along it.
bool follow_axis(Span *s, MlirValue product, int axis);

// pieces.c

// Says why the axis does not span, and returns false.
bool refuse_span(const Span *s, MlirOperation op, const char *reason);
bool can_cut(const Span *s);
void cut_into_pieces(const Span *s);

#endif
