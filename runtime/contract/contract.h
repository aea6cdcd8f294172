// The launch contract: what the compiler promises about a kernel, and what it asks the launcher to check.
//
// These are plain structs that point at memory which their maker owns (an arena in the compiler, the TileFile
// after decoding). file.h stores them, and bind.h applies them to real arguments.
#ifndef TILE_RUNTIME_CONTRACT_CONTRACT_H
#define TILE_RUNTIME_CONTRACT_CONTRACT_H

#include "runtime/contract/element.h"
#include "runtime/contract/error.h"
#include "runtime/contract/owner_program.h"

#include <stddef.h>
#include <stdint.h>

// These limits let a launch work on the stack. The compiler refuses a kernel that exceeds one.
enum {
  TILE_MAX_ARGUMENTS = 64,
  TILE_MAX_SIZES = 128,
  TILE_MAX_EXPRESSION_DEPTH = 64,
  TILE_MAX_TENSOR_MAPS = 64,
  TILE_MAX_MAP_RANK = 5,
  TILE_MAX_PARAMETERS = 1024,
  TILE_MAX_PARAMETER_BYTES = 32764, // The driver's limit from CUDA 12.1 on, which no kernel within the others reaches.
  TILE_TENSOR_MAP_BYTES = 128,
  TILE_MAX_CLUSTER = 16,
  TILE_PORTABLE_CLUSTER = 8, // The blocks that every GPU with clusters can run together.
};

// Every extent and every element count is below this.
#define TILE_COUNT_LIMIT (INT64_C(1) << 48)
// The bound of TileFacts.small. The margin keeps an offset in 32 bits when a tile overhangs its tensor.
#define TILE_SMALL_LIMIT ((INT64_C(1) << 31) - (INT64_C(1) << 24))

// sm_90 is {90, false}. sm_90a, which runs on that chip alone, is {90, true}.
typedef struct TileArch {
  int sm;
  bool specific;
} TileArch;

// A named run-time size if `size` >= 0, else `number`.
typedef struct TileContractExtent {
  int size;
  int64_t number;
} TileContractExtent;

typedef enum TileRole { TILE_ROLE_IN, TILE_ROLE_OUT, TILE_ROLE_ACC, TILE_ROLE_SCALAR, TILE_ROLE_COUNT } TileRole;

typedef struct TileContractArgument {
  const char *name; // Without the %.
  TileRole role;
  TileElement element; // Signless.
  int rank;            // 0 for a scalar.
  TileContractExtent extents[TILE_MAX_RANK];
  bool is_unsigned; // It takes only unsigned data. Any other integer argument takes the bits of either kind.
} TileContractArgument;

// The element type as the kernel declares it.
static inline TileElement tile_declared_element(const TileContractArgument *argument) {
  return argument->is_unsigned ? tile_element_unsigned(argument->element) : argument->element;
}

// The axis has ceil(extent / by) instances. A `threads` kernel has the extents of its first out, by 1.
typedef struct TileGridAxis {
  TileContractExtent extent;
  int64_t by;
} TileGridAxis;

// An expression is a list of terms in postfix order: 4 * G + 1 is NUMBER 4, SIZE G, MUL, NUMBER 1, ADD. It is
// evaluated in 64 bits. An overflow, or a divisor below 1, refuses the launch.
typedef enum TileTermKind {
  TILE_TERM_NUMBER,   // Pushes `value`.
  TILE_TERM_SIZE,     // Pushes size number `value`.
  TILE_TERM_ARGUMENT, // Pushes integer argument number `value`, sign-extended (an i1 is 0 or 1).
  TILE_TERM_ADD,
  TILE_TERM_SUB,
  TILE_TERM_MUL,
  TILE_TERM_FLOORDIV,
  TILE_TERM_CEILDIV,
  TILE_TERM_MOD,
  TILE_TERM_COUNT
} TileTermKind;

typedef struct TileTerm {
  TileTermKind kind;
  int64_t value;
} TileTerm;

typedef struct TileExpression {
  const TileTerm *terms;
  int term_count;
} TileExpression;

// The value of a size that is a formula, such as "2 * N", or that is worked out from one, as B is from "B + 1". If an
// argument gives the size too, the two must agree. An expression uses only sizes that are given or defined before it.
typedef struct TileDefinition {
  int size;
  TileExpression value;
} TileDefinition;

typedef enum TileRelation {
  TILE_RELATION_EQ,
  TILE_RELATION_NE,
  TILE_RELATION_LT,
  TILE_RELATION_LE,
  TILE_RELATION_GT,
  TILE_RELATION_GE,
  TILE_RELATION_MULTIPLE_OF, // left = k * right for some integer k, so only 0 is a multiple of 0.
  TILE_RELATION_COUNT
} TileRelation;

// A `where` condition, an `exact` partition or a run length. A refusal reads
//   "<text>" does not hold: 100 is not a multiple of 48 (N = 100, from %out)
typedef struct TileCheck {
  const char *text; // As "where N <= 96" or "the exact pieces of %out divide its axis 0".
  TileExpression left;
  TileRelation relation;
  TileExpression right;
} TileCheck;

// An axis of extent 0 or 1 satisfies any fact about its stride, as does every axis of an empty tensor. The binder
// then passes a stride that does. An empty tensor's base is passed as 0.
typedef enum TileFact {
  TILE_FACT_DENSE = 1,     // Row-major and contiguous. The unit axis is the last.
  TILE_FACT_BASE16 = 2,    // The base is 16-byte aligned.
  TILE_FACT_STRIDES16 = 4, // The stride of each axis but the unit axis is a positive multiple of 16 bytes.
  TILE_FACT_EXTENT16 = 8,  // The unit axis's extent is a multiple of 16 bytes.
  TILE_FACT_NONEMPTY = 16, // No extent is 0.
  TILE_FACT_ALL = 31,
  // Of an integer scalar, which may be a stride or a length.
  TILE_FACT_ONE = 1,
  TILE_FACT_COUNT16 = 8,   // It is a multiple of tile_count16.
  TILE_FACT_POSITIVE = 16, // Such a multiple, and above 0 as a signed number.
} TileFact;

typedef struct TileTensorFacts {
  int8_t unit_axis; // An axis with stride 1, or -1.
  uint8_t flags;    // TileFact bits.
} TileTensorFacts;

// What a variant assumes of its arguments. It has no padding, so memcmp compares two. Start from tile_no_facts().
typedef struct TileFacts {
  // No stride is negative, and every size, each tensor's element count and greatest offset in elements, and the
  // number of blocks are below TILE_SMALL_LIMIT.
  bool small;
  TileTensorFacts arguments[TILE_MAX_ARGUMENTS]; // By argument number; a scalar has no unit axis.
} TileFacts;

typedef enum TileParameterKind {
  TILE_PARAMETER_POINTER,    // The base of argument `index`: 8 bytes.
  TILE_PARAMETER_SIZE,       // Size `index`: 4 or 8 bytes.
  TILE_PARAMETER_STRIDE,     // The stride of argument `index` on `axis`, in elements: 4 or 8 bytes.
  TILE_PARAMETER_SCALAR,     // Argument `index`: tile_element_bytes of its type.
  TILE_PARAMETER_TENSOR_MAP, // Tensor map `index`, by value: 128 bytes, aligned to 64.
  TILE_PARAMETER_COUNT
} TileParameterKind;

// One parameter of a variant's entry function. Only a `small` variant may take 4-byte sizes and strides.
typedef struct TileParameter {
  TileParameterKind kind;
  int index;
  int axis;
  int bytes;
} TileParameter;

enum { TILE_MAX_MAP_STEP = 8 };

// A TMA descriptor that the launcher builds: tiled, zero fill, L2 promotion of 128 bytes.
typedef struct TileTensorMap {
  int argument;
  int rank;
  int axes[TILE_MAX_MAP_RANK]; // The tensor's axis for each dimension of the map, innermost first.
  int box[TILE_MAX_MAP_RANK];
  int gaps[TILE_MAX_MAP_RANK]; // The elements that are skipped between two of the box's.
  int swizzle_bytes;           // 0, 32, 64 or 128.
} TileTensorMap;

// The map of an acc is for adding, and so has its true element type. Any other only moves bits.
static inline bool tile_tma_can_add(TileElement element) {
  return element == TILE_F16 || element == TILE_BF16 || element == TILE_F32 || element == TILE_I32;
}

// One compiled form of a kernel. It has prod ceil(extent / by) items of `cluster` blocks each. Blocks are numbered
// x + grid_x * (y + grid_y * z). Past 2^31 - 1 blocks the grid may overhang, which the kernel guards against.
typedef struct TileVariant {
  TileArch arch;
  const char *entry;
  int image; // Index into TileFile.images.
  TileFacts facts;
  int threads;
  int shared_bytes;          // Dynamic shared memory.
  int64_t by[TILE_MAX_RANK]; // The step of an item on each grid axis, in place of the kernel's `by`.
  int cluster;               // 1 for none.
  int resident;              // If not 0, the blocks loop over the items, and at most this many per SM are launched.
  bool starts_early; // It may start before the kernel ahead of it in the stream ends, and waits for that itself.
  const TileParameter *parameters;
  int parameter_count;
  const TileTensorMap *tensor_maps;
  int tensor_map_count;
} TileVariant;

typedef struct TileContract {
  const char *name;
  bool unsafe;
  const char *const *size_names; // Those that arguments give come first, in order of first appearance.
  int size_count;
  const TileContractArgument *arguments;
  int argument_count;
  TileGridAxis grid[TILE_MAX_RANK];
  int grid_rank;
  const TileCheck *checks;
  int check_count;
  const TileVariant *variants; // The first that matches wins. The interpreter needs none.
  int variant_count;
  const TileDefinition *definitions;
  int definition_count;
  TileOwnerProgram owners;
} TileContract;

// Facts that hold of any arguments.
TileFacts tile_no_facts(void);
// The fewest elements that make a multiple of 16 bytes in each of the kernel's tensors.
int tile_count16(const TileContract *contract);

// Checks every index, count and limit in a contract and its variants. The binder trusts a contract that passes.
bool tile_contract_validate(const TileContract *contract, TileError *error);

// Where the next parameter starts in the entry function's parameter block, if the one before ends at `end`.
static inline int tile_parameter_offset(const TileParameter *parameter, int end) {
  int alignment = parameter->kind == TILE_PARAMETER_TENSOR_MAP ? 64 : parameter->bytes;
  return (end + alignment - 1) & -alignment;
}

typedef struct TileArchName {
  char text[16];
} TileArchName;

// Between TileArch and "sm_90" or "sm_90a".
bool tile_arch_parse(const char *text, TileArch *arch);
TileArchName tile_arch_name(TileArch arch);

static inline bool tile_sm_is_tegra(int sm) { return sm == 87 || sm == 88 || sm == 101 || sm == 110; }

// Whether a cubin for `arch` runs on a device of compute capability `sm` (90 for 9.0). Later minor versions run it too,
// but NVIDIA promises that neither to nor from a Tegra.
static inline bool tile_arch_runs_on(TileArch arch, int sm) {
  return arch.sm == sm || (!arch.specific && arch.sm / 10 == sm / 10 && arch.sm < sm && !tile_sm_is_tegra(sm) &&
                           !tile_sm_is_tegra(arch.sm));
}

#endif
