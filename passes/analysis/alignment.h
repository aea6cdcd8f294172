// How an access lies in memory, judged from the variant's facts and the ranges of its indices.
#ifndef TILE_PASSES_ANALYSIS_ALIGNMENT_H
#define TILE_PASSES_ANALYSIS_ALIGNMENT_H

#include "passes/analysis/variant.h"

typedef struct Alignment {
  int axis;          // The axis of the tile along which elements are neighbours in memory, or -1.
  int vector;        // How many of them are aligned together, up to 16 bytes.
  const char *limit; // What keeps it below that, and what to change; else null.
} Alignment;

Alignment access_alignment(Variant *V, const TileStagedAccess *access);

// Whether it reads a window of an `in` that starts a constant number of elements from a better aligned place.
bool access_is_shifted(Variant *V, const TileStagedAccess *access);
// Whether it is one of several reads of an `in` whose rows are misaligned, and some of those are shifted along the
// rows.
bool access_is_misaligned_tap(Variant *V, const TileStagedAccess *access);
// Whether the short loops around a read of an `in` move it by only a few elements, so that its trips overlap.
bool access_is_tap(Variant *V, const TileStagedAccess *access);
enum { MOST_TAPS = 64 }; // Enough for a 7x7 window.

// Whether it moves single elements, at places that are near for neighbours in the tile, or are computed and so likely
// to be.
bool access_wants_near_lanes(Variant *V, const TileStagedAccess *access);

// What an access asks of its tile's layout. Its element_bytes is 0 if it asks nothing.
LayoutWish access_wish(Variant *V, const TileStagedAccess *access);

// Whether a run of memory is better moved through shared memory than accessed as the wish allows.
bool staging_pays(Shape shape, LayoutWish wish);

// Whether the tile can reach past the edge of a slice where the tensor goes on.
bool access_may_be_clipped(Variant *V, const TileStagedAccess *access);

static inline bool is_piece_of_slice(MlirValue handle) {
  return maker_kind(handle) == TILE_OP_PARTITION &&
         maker_kind(operand_of(tile_defining_op(handle), 0)) == TILE_OP_SLICE;
}

#endif
