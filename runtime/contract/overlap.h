// Decides whether strided tensors reach a byte twice.
//
// Ranges that are apart, and strides that nest, settle nearly every call at once. What is left is a bounded integer
// equation, which a search solves exactly. The general problem is NP-complete, so the search has a budget.
#ifndef TILE_RUNTIME_CONTRACT_OVERLAP_H
#define TILE_RUNTIME_CONTRACT_OVERLAP_H

#include "runtime/contract/bind.h"

// The binder refuses a tensor that spans this many bytes, so that no sum here overflows.
#define TILE_SPAN_LIMIT (INT64_C(1) << 58)

typedef enum TileOverlap { TILE_OVERLAP_NO, TILE_OVERLAP_YES, TILE_OVERLAP_UNDECIDED } TileOverlap;

// The searches behind the next two.
TileOverlap tile_search_own_overlap(const TileBound *tensor, const TileContractArgument *type);
TileOverlap tile_search_overlap(const TileBound *a, const TileContractArgument *a_type, const TileBound *b,
                                const TileContractArgument *b_type);

// Whether two indices of one tensor name the same element.
static inline TileOverlap tile_overlaps_itself(const TileBound *tensor, const TileContractArgument *type) {
  return tensor->dense ? TILE_OVERLAP_NO : tile_search_own_overlap(tensor, type);
}

// Whether a byte belongs to both tensors.
static inline TileOverlap tile_overlaps(const TileBound *a, const TileContractArgument *a_type, const TileBound *b,
                                        const TileContractArgument *b_type) {
  return a->begin >= b->end || b->begin >= a->end ? TILE_OVERLAP_NO : tile_search_overlap(a, a_type, b, b_type);
}

#endif
