// Which facts hold of one bound tensor. bind.h has the same questions about a whole call.
#ifndef TILE_RUNTIME_CONTRACT_FACTS_H
#define TILE_RUNTIME_CONTRACT_FACTS_H

#include "runtime/contract/bind.h"

// No step is ever taken along a free axis, so it has whatever stride is wanted.
static inline bool tile_axis_is_free(const TileBound *tensor, int axis) {
  return tensor->count == 0 || tensor->shape[axis] == 1;
}

static inline bool tile_axis_is_unit(const TileBound *tensor, int axis) {
  return tensor->strides[axis] == 1 || tile_axis_is_free(tensor, axis);
}

// Whether the stride is a positive multiple of 16 bytes.
static inline bool tile_axis_is_aligned(const TileBound *tensor, int axis, int element_bytes) {
  int64_t stride = tensor->strides[axis];
  return (stride > 0 && stride * element_bytes % 16 == 0) || tile_axis_is_free(tensor, axis);
}

TileTensorFacts tile_strongest_facts(const TileContractArgument *argument, const TileBound *tensor);

// The same in a few instructions, for a dense tensor with an axis and an element. Its outer strides are multiples of
// the row, and the least of them is the row.
static inline TileTensorFacts tile_dense_facts(const TileBound *tensor, int rank, int element_bytes) {
  int64_t row = tensor->shape[rank - 1];
  unsigned flags = TILE_FACT_DENSE | TILE_FACT_NONEMPTY | (tensor->bits % 16 == 0 ? TILE_FACT_BASE16 : 0);
  if (row * element_bytes % 16 == 0)
    flags |= TILE_FACT_EXTENT16 | TILE_FACT_STRIDES16;
  else if (tensor->count == row)
    flags |= TILE_FACT_STRIDES16;
  return (TileTensorFacts){(int8_t)(rank - 1), (uint8_t)flags};
}

#endif
