// Typed, read-only views of tile IR, so that no other C file spells an attribute's name or an operand's position.
//
// A view is a plain struct returned by value. It takes IR that MLIR's verifier has accepted. Its strings are terminated
// and belong to the MLIR context. After specialization there are no parameters, no unsigned types, and no
// tile.call, apply or param ops.
//
// Ops with no view have their operands in the order in which they are written: matmul (a, b, c), and broadcast,
// reshape, transpose and convert (source). partition_flat's results are (base, part).
#ifndef TILE_DIALECT_VIEW_H
#define TILE_DIALECT_VIEW_H

#include "dialect/op_kind.h"
#include "dialect/support/diagnostic.h"
#include "runtime/contract/element.h"

#include <stdint.h>

// Walking

#define TILE_FOR_EACH_OP(op, block)                                                                                    \
  for (MlirOperation op = mlirBlockGetFirstOperation(block); !mlirOperationIsNull(op);                                 \
       (op) = mlirOperationGetNextInBlock(op))

// The first block of the op's region; null if the region is empty, as a missing `else` is.
static inline MlirBlock tile_op_block(MlirOperation op, int region) {
  return mlirRegionGetFirstBlock(mlirOperationGetRegion(op, region));
}

// Null for a block's argument.
static inline MlirOperation tile_defining_op(MlirValue value) {
  return mlirValueIsAOpResult(value) ? mlirOpResultGetOwner(value) : (MlirOperation){NULL};
}

// The name of a kernel or helper, without the `@`.
const char *tile_symbol_name(MlirOperation op);

// Scalars and tiles

enum { TILE_MAX_TILE_ELEMENTS = 1 << 30 }; // Counts and positions within a tile fit an int.

typedef struct TileShape {
  TileElement element;
  bool is_tensor; // Tells a 0-d tensor from a scalar.
  int rank;
  int64_t extents[TILE_MAX_RANK];
  int64_t count; // The product of the extents.
} TileShape;

bool tile_view_element(MlirType type, TileElement *element);
bool tile_view_number(MlirType type, TileElement *element); // Only those that have arithmetic.
MlirType tile_element_type(MlirContext context, TileElement element);

// False for a handle, a generic type, and what the dialect does not support.
bool tile_view_shape(MlirType type, TileShape *shape);

// Every value of a specialized kernel that is not a handle has a shape.
TileShape tile_shape_of(MlirValue value);

// Handles

typedef enum TileHandleKind { TILE_HANDLE_IN, TILE_HANDLE_OUT, TILE_HANDLE_PART, TILE_HANDLE_ACC } TileHandleKind;

// A number (`number` >= 0), a size (`name` is not null, `number` is -1), or `?` (neither). A formula such as 2 * N is a
// size of its own, whose name is its text.
typedef struct TileExtentView {
  int64_t number;
  const char *name;
  MlirAttribute formula; // Null unless it is such a size.
} TileExtentView;

typedef struct TileHandleView {
  TileHandleKind kind;
  TileElement element;
  int rank;
  TileExtentView extents[TILE_MAX_RANK];
} TileHandleView;

bool tile_is_handle(MlirType type);

// False if the type is no handle. In a generic kernel a parameter reads as a size does,
// and an element parameter as TILE_ELEMENT_COUNT.
bool tile_view_handle(MlirType type, TileHandleView *handle);
TileHandleView tile_handle_of(MlirValue value);
const char *tile_handle_kind_name(TileHandleKind kind); // "in", "out", "part" or "acc"

// Formulas: the expression trees of `where` conditions, extents and parameters

// X(enumerator, spelling, precedence)
#define TILE_FORMULA_OPERATORS(X)                                                                                      \
  X(EQ, "==", 1)                                                                                                       \
  X(LT, "<", 1)                                                                                                        \
  X(LE, "<=", 1)                                                                                                       \
  X(GT, ">", 1)                                                                                                        \
  X(GE, ">=", 1)                                                                                                       \
  X(ADD, "+", 2)                                                                                                       \
  X(SUB, "-", 2)                                                                                                       \
  X(MUL, "*", 3)                                                                                                       \
  X(FLOORDIV, "floordiv", 3)                                                                                           \
  X(CEILDIV, "ceildiv", 3)                                                                                             \
  X(MOD, "mod", 3)                                                                                                     \
  X(PROMOTE, "promote", 4)

typedef enum TileFormulaKind {
  TILE_FORMULA_INVALID,
  TILE_FORMULA_NUMBER,   // `number`
  TILE_FORMULA_NAME,     // `name`: a size, or a parameter
  TILE_FORMULA_ARGUMENT, // The integer argument at position `number`, read as signed (an i1 as 0 or 1).
  TILE_FORMULA_UNKNOWN,  // `?`
  TILE_FORMULA_TYPE,     // `type`
#define X(id, spelling, precedence) TILE_FORMULA_##id,
  TILE_FORMULA_OPERATORS(X) // `left` and `right`
#undef X
} TileFormulaKind;

// A condition of a specialized kernel is one comparison, EQ to GE, of formulas made of NUMBER, NAME, ARGUMENT and ADD
// to MOD, over unbounded integers. A launch fails if the right of a FLOORDIV, CEILDIV or MOD is not positive. MOD is
// never negative. An extent of the grid may be such a formula too, and one of a handle may if it has no ARGUMENT.
typedef struct TileFormula {
  TileFormulaKind kind;
  int64_t number;
  const char *name;
  MlirType type;
  MlirAttribute left, right;
} TileFormula;

TileFormula tile_view_formula(MlirAttribute formula);

// As it is written, such as "K mod 64 == 0". The kernel names the arguments, and may be null if the formula has none.
TileText tile_formula_text(MlirAttribute formula, MlirOperation kernel);

// Kernels

// X(field, least, most): the integer hints in `attributes {...}`.
#define TILE_HINTS(X)                                                                                                  \
  X(warps, 1, 32)                                                                                                      \
  X(stages, 1, 16)                                                                                                     \
  X(cluster, 1, 16)                                                                                                    \
  X(split, 1, 8)                                                                                                       \
  X(dependent_launch, 0, 1)

enum { TILE_MAX_BLOCK_THREADS = 1024 };

typedef struct TileKernelView {
  const char *name;
  MlirBlock body; // Its arguments are the kernel's, and it ends in tile.return.
  int argument_count;
  bool is_generic; // It has parameters. Extents then read as in tile_view_handle, and `by`, `threads` and hints as 0.
  bool is_threads; // `threads [...]`, whose `grid` is the first out's extents and whose `by` is ones.
  int first_out;   // The position of the first `out` argument, or -1.
  int rank;
  TileExtentView grid[TILE_MAX_RANK];
  int64_t by[TILE_MAX_RANK];
  int64_t threads[TILE_MAX_RANK];
  int condition_count;
  bool fastmath, check_at_launch;
#define X(field, least, most) int field; // 0 if it is not given.
  TILE_HINTS(X)
#undef X
} TileKernelView;

TileKernelView tile_view_kernel(MlirOperation kernel);
const char *tile_kernel_argument_name(MlirOperation kernel, int position); // Without the `%`.
MlirAttribute tile_kernel_condition(MlirOperation kernel, int position);   // A formula.

// Memory

typedef enum TilePad {
  TILE_PAD_ZERO,
  TILE_PAD_ONE,
  TILE_PAD_LOWEST,
  TILE_PAD_HIGHEST,
  TILE_PAD_NAN,
  TILE_PAD_UHIGHEST
} TilePad;

// MIN and MAX are signed and propagate NaN; on i1 they read true as 1, as `pad lowest` does. UMIN to XOR need
// integers. Accumulation has no MUL, and only it has STORE and SWAP.
typedef enum TileCombine {
  TILE_COMBINE_ADD,
  TILE_COMBINE_MUL,
  TILE_COMBINE_MIN,
  TILE_COMBINE_MAX,
  TILE_COMBINE_UMIN,
  TILE_COMBINE_UMAX,
  TILE_COMBINE_AND,
  TILE_COMBINE_OR,
  TILE_COMBINE_XOR,
  TILE_COMBINE_STORE,
  TILE_COMBINE_SWAP,   // compare_swap
  TILE_COMBINE_REGION, // The general form of reduce and scan.
} TileCombine;

const char *tile_combine_name(TileCombine combine);

// The bits of a padding value. False if the type lacks it.
bool tile_pad_bits(TilePad pad, TileElement element, uint64_t *bits);

// Any op that takes a handle and is not a call: dim, partition, partition_flat, unsafe, slice, load, window, load_flat,
// mask, gather, store, store_window, scatter, and the updates of an acc. Values that the op lacks are null.
//
// Indices have type `index`, but those of gather and the scatters have the value's shape and any one
// signed integer type. Element i of a slice is element offset + i of its source, and is live if 0 <= i < size and that
// element is live. tile.dim of a slice is its size before clipping, or 0 if that is negative.
typedef struct TileAccessView {
  TileOpKind kind;
  MlirValue handle;
  int index_count; // The handle's rank; 1 for load_flat; 0 for a store without indices and for ops that take none.
  MlirValue indices[TILE_MAX_RANK];
  MlirValue sizes[TILE_MAX_RANK]; // slice
  MlirValue value;                // What is written, or else the op's last result.
  MlirValue mask;                 // load, window, gather, store, store_window, scatter: i1, of the value's shape
  TilePad pad;
  TileCombine combine;     // The updates.
  MlirValue expected, old; // The same.
  bool exact;              // partition
} TileAccessView;

bool tile_op_is_access(TileOpKind kind);
bool tile_op_is_transfer(TileOpKind kind); // A load or a mask at indices, or a write at indices of any kind.
bool tile_op_is_update(TileOpKind kind);   // accumulate, compare_swap, or the scatter of either
bool tile_op_is_indexed(TileOpKind kind);  // gather, or a scatter of any kind
TileAccessView tile_view_access(MlirOperation op);

// What a handle is a slice of, however indirectly; or else the handle itself.
MlirValue tile_unsliced(MlirValue handle);

// tile.segment is an access whose handle is its table, and whose results are (start, end). These take a table that is
// an argument of a kernel. Both results lie between 0 and the limit.
bool tile_table_is_unsigned(MlirValue table);
int64_t tile_table_limit(MlirValue table);

// Whether the op reads or writes an `out` with no part between, and so takes those elements.
bool tile_takes_elements(MlirOperation op);

// Values

// The axis of id, dim, iota, or an op that says `dim`. Of a list, the first.
int tile_op_axis(MlirOperation op);

// extract or insert, or the window of either. There is an index for each axis of `big`; `sub` is what extract gives or
// insert takes.
typedef struct TileSubtileView {
  MlirValue big, sub;
  int index_count;
  MlirValue indices[TILE_MAX_RANK];
} TileSubtileView;

TileSubtileView tile_view_subtile(MlirOperation op);

// reduce or scan. Its `count` operands have one shape, and result i has operand i's element type. The combiner takes
// the earlier elements of all operands and then the later ones, as scalars, and ends in tile.yield. It holds only
// scalar arith and math ops, which may use scalars from outside it. There is no identity.
typedef struct TileReductionView {
  TileCombine combine;
  int axis;
  unsigned axes; // A bit for each. There is only one after normalization.
  bool is_reversed;
  int count;
  MlirBlock combiner; // Null unless `combine` is TILE_COMBINE_REGION.
} TileReductionView;

TileReductionView tile_view_reduction(MlirOperation op);
bool tile_has_axis_list(MlirOperation op);

// sort, argmax or argmin. A sort's keys are its first operand.
typedef struct TileOrderView {
  bool is_unsigned, descends, skips_nan;
} TileOrderView;

TileOrderView tile_view_order(MlirOperation op);

// philox takes (key, lower half of the counter), and perhaps the upper half. These are the generator's constants for
// each of its two pairs of words.
enum { TILE_PHILOX_WORDS = 4, TILE_PHILOX_ROUNDS = 10 };
static inline uint32_t tile_philox_factor(int pair) { return pair ? 0xCD9E8D57 : 0xD2511F53; }
static inline uint32_t tile_philox_increment(int pair) { return pair ? 0xBB67AE85 : 0x9E3779B9; }

// Axis i of the result is axis permutation[i] of the source. Returns the rank.
int tile_transpose_permutation(MlirOperation op, int permutation[TILE_MAX_RANK]);

// The operands of a matmul have one rank, 2 or more, and equal batch extents. The element types are f16 -> f16 or f32,
// bf16 -> f32, any two fp8 -> f16 or f32, f32 -> f32, f64 -> f64, or any two integers -> any integer but i1.
bool tile_matmul_is_tf32(MlirOperation op);

// Whether an fp8 product may keep its whole sum in the tensor cores' short accumulator, without promoting it to f32.
bool tile_matmul_is_fast_sum(MlirOperation op);

// Whether a signless integer is unsigned: the operand at that position of a matmul or a print, or a kernel's argument.
bool tile_reads_unsigned(MlirOperation op, int position);

// Whether the bytes of a specialized kernel's argument hold pairs of 4-bit elements, and which.
bool tile_argument_is_packed(MlirOperation kernel, int position, TileElement *element);

typedef enum TileRounding {
  TILE_ROUND_NEAREST_EVEN,
  TILE_ROUND_DOWN,
  TILE_ROUND_UP,
  TILE_ROUND_TO_ZERO,
  TILE_ROUND_NEAREST_AWAY,
} TileRounding;

typedef struct TileConvertView {
  bool is_unsigned, saturate;
  TileRounding rounding;
} TileConvertView;

TileConvertView tile_view_convert(MlirOperation op);

// It holds one `{}` for each operand and no zero byte, and has no escapes.
const char *tile_print_format(MlirOperation op);
bool tile_print_ends_line(MlirOperation op);

// An operand's printf conversion, as "%08.3f" or "%x", or NULL for the default. It is short, and lacks an integer's
// "ll".
const char *tile_print_conversion(MlirOperation op, int position);

typedef struct TileInstrView {
  const char *kind;
  int param_count;
  MlirAttribute params;
} TileInstrView;

TileInstrView tile_view_instr(MlirOperation op);
int64_t tile_instr_param(const TileInstrView *instr, int position);

// Upstream ops

// An arith.constant's element at a row-major position (0 for a scalar), as bits extended with zeros.
uint64_t tile_constant_bits(MlirOperation constant, int64_t position);
bool tile_constant_is_splat(MlirOperation constant); // True for a scalar.

// Whether the value is a scalar integer or index constant. The number is extended with its sign, so a true i1 is -1.
bool tile_constant_integer(MlirValue value, int64_t *number);
bool tile_is_number(MlirValue value, int64_t wanted);
bool tile_is_wide_integer(MlirType type); // index, or an integer of 64 bits

// The predicate of arith.cmpi or arith.cmpf, numbered as upstream does.
typedef enum TileCmpI {
  TILE_CMPI_EQ,
  TILE_CMPI_NE,
  TILE_CMPI_SLT,
  TILE_CMPI_SLE,
  TILE_CMPI_SGT,
  TILE_CMPI_SGE,
  TILE_CMPI_ULT,
  TILE_CMPI_ULE,
  TILE_CMPI_UGT,
  TILE_CMPI_UGE,
} TileCmpI;

typedef enum TileCmpF {
  TILE_CMPF_FALSE,
  TILE_CMPF_OEQ,
  TILE_CMPF_OGT,
  TILE_CMPF_OGE,
  TILE_CMPF_OLT,
  TILE_CMPF_OLE,
  TILE_CMPF_ONE,
  TILE_CMPF_ORD,
  TILE_CMPF_UEQ,
  TILE_CMPF_UGT,
  TILE_CMPF_UGE,
  TILE_CMPF_ULT,
  TILE_CMPF_ULE,
  TILE_CMPF_UNE,
  TILE_CMPF_UNO,
  TILE_CMPF_TRUE,
} TileCmpF;

int tile_op_predicate(MlirOperation op);

// The flags that an arith, math or scf op carries; 0 for any other op.
enum {
  TILE_FLAG_REASSOC = 1 << 0,
  TILE_FLAG_NNAN = 1 << 1,
  TILE_FLAG_NINF = 1 << 2,
  TILE_FLAG_NSZ = 1 << 3,
  TILE_FLAG_ARCP = 1 << 4,
  TILE_FLAG_CONTRACT = 1 << 5,
  TILE_FLAG_AFN = 1 << 6,
  TILE_FLAG_NSW = 1 << 7,
  TILE_FLAG_NUW = 1 << 8,
  TILE_FLAG_EXACT = 1 << 9,     // A division or right shift that promises no remainder.
  TILE_FLAG_UNSIGNED = 1 << 10, // `scf.for unsigned`
};

unsigned tile_op_flags(MlirOperation op);

// The rounding mode of arith.truncf, arith.scaling_truncf or tile.convert.
TileRounding tile_op_rounding(MlirOperation op);

#endif
