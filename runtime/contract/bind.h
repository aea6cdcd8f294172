// The binder applies a contract to real arguments. It knows no driver, keeps no memory and never reads through a
// tensor's base, so the same checks serve GPU memory and the interpreter's host memory:
//
//   TileCall call;
//   if (!tile_bind(&call, contract, operands, count, &error)) ...       // Enough for `ref`.
//   if (call.instances == 0) return;                                    // An empty grid launches nothing.
//   const TileVariant *variant = tile_choose_variant(&call, 90, shared_bytes, &error);
//   tile_plan_grid(&call, variant, variant->resident * sm_count, grid, &error);
//   ... tile_parameter_bits(&call, variant, &variant->parameters[i]) ...
#ifndef TILE_RUNTIME_CONTRACT_BIND_H
#define TILE_RUNTIME_CONTRACT_BIND_H

#include "runtime/contract/contract.h"

typedef enum TileOperandKind {
  TILE_OPERAND_TENSOR,
  TILE_OPERAND_INTEGER,  // `integer`, which must fit an integer argument (a signless one as either kind); rounded for a
                         // float.
  TILE_OPERAND_REAL,     // `real`, rounded to nearest even. Only for a float argument.
  TILE_OPERAND_BITS,     // The low bits of `integer` are the value, in the argument's own type.
  TILE_OPERAND_UNSIGNED, // As TILE_OPERAND_INTEGER, with `integer` read as unsigned.
} TileOperandKind;

// What the caller passes for one argument.
typedef struct TileOperand {
  TileOperandKind kind;
  TileElement element;
  int rank;
  uint64_t base; // The address of element [0, ..., 0].
  const int64_t *shape;
  const int64_t *strides; // In elements. NULL means row-major.
  int64_t integer;
  double real;
} TileOperand;

// An argument that passed its checks.
typedef struct TileBound {
  uint64_t bits;         // A tensor's base (0 if it is empty), or a scalar's bits, zero-extended.
  TileTensorFacts facts; // The strongest that hold.
  // The rest describes a tensor.
  int64_t shape[TILE_MAX_RANK];
  int64_t strides[TILE_MAX_RANK]; // In elements; 0 where no step is ever taken (extent 1, or an empty tensor).
  int64_t count;
  uint64_t begin, end; // Every element's bytes lie in [begin, end).
  bool dense;          // Row-major and contiguous, or empty.
} TileBound;

typedef struct TileCall {
  const TileContract *contract;
  int64_t sizes[TILE_MAX_SIZES];
  int64_t grid[TILE_MAX_RANK]; // The number of instances on each axis.
  int64_t instances;
  bool small; // As TileFacts.small, counting instances as blocks.
  TileBound arguments[TILE_MAX_ARGUMENTS];
} TileCall;

// Makes every check that does not depend on the device: count, kinds, types, ranks, sizes, alignment, the contract's
// checks, overlap and owners. The message names the argument and both values; the caller adds the kernel's name.
bool tile_bind(TileCall *call, const TileContract *contract, const TileOperand *operands, int count, TileError *error);

static inline int64_t tile_call_extent(const TileCall *call, TileContractExtent extent) {
  return extent.size >= 0 ? call->sizes[extent.size] : extent.number;
}

// The strongest facts that hold of a call, and whether given ones do.
// Adds the facts of integer scalars, which tile_bind leaves out.
void tile_call_note_scalars(TileCall *call);
void tile_call_facts(const TileCall *call, TileFacts *facts);
bool tile_facts_hold(const TileCall *call, const TileFacts *facts);

// Leaves the call with no facts, as if the binder had found none.
void tile_call_forget_facts(TileCall *call);

// Whether a variant can run a call: its facts hold, and its blocks and tensor maps are within their limits.
bool tile_variant_accepts(const TileCall *call, const TileVariant *variant);

// Of the variants that accept a call and run on compute capability `sm` (0 for any), the first of the newest
// architecture. One that needs more than `shared_bytes` comes after all that do not. NULL if there is none.
const TileVariant *tile_choose_variant(const TileCall *call, int sm, int shared_bytes, TileError *error);

// The hardware grid of a call with at least one instance. A persistent variant gets at most `resident_blocks` blocks,
// in whole clusters and at least one; other variants ignore that number.
bool tile_plan_grid(const TileCall *call, const TileVariant *variant, int64_t resident_blocks, uint32_t grid[3],
                    TileError *error);

// The stride of an argument's axis, or one that suits the variant if any would do.
int64_t tile_stride_to_pass(const TileCall *call, const TileVariant *variant, int index, int axis);

// The value of any parameter but a tensor map. Its low `bytes` bytes are passed.
static inline uint64_t tile_parameter_bits(const TileCall *call, const TileVariant *variant,
                                           const TileParameter *parameter) {
  switch (parameter->kind) {
  case TILE_PARAMETER_SIZE: return (uint64_t)call->sizes[parameter->index];
  case TILE_PARAMETER_STRIDE: return (uint64_t)tile_stride_to_pass(call, variant, parameter->index, parameter->axis);
  default: return call->arguments[parameter->index].bits;
  }
}

// A tensor map with its real addresses. Dimensions are innermost first.
typedef struct TileBoundMap {
  uint64_t base;
  TileElement element;
  int rank;
  uint64_t extents[TILE_MAX_MAP_RANK];
  uint64_t byte_strides[TILE_MAX_MAP_RANK]; // [0] is the element's size.
  uint32_t box[TILE_MAX_MAP_RANK];          // The elements that are moved, which lie `steps` apart.
  uint32_t steps[TILE_MAX_MAP_RANK];
  int swizzle_bytes;
} TileBoundMap;

// Describes a tensor map. Returns false if TMA cannot take the tensor, which tile_variant_accepts rules out.
bool tile_bind_map(const TileCall *call, const TileTensorMap *map, TileBoundMap *bound);

#endif
