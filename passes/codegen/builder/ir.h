// The builder of per-thread code. Lowering reads like arithmetic:
//
//   Val row = ir_add(b, ir_mul_by(b, id, 128), ir_divu_by(b, thread, 32));
//   ir_if_begin(b, ir_less(b, row, rows));
//   ...
//   ir_if_end(b, 0, NULL);
//
// It builds a graph first, and makes MLIR ops only for the nodes that something needs. On the way it folds constants,
// shares equal pure nodes, and tracks each integer's range and known trailing zeros. The ranges drop bounds checks and
// turn 64-bit arithmetic into 32-bit wherever the result is the same. Integers wrap, and no op gets an overflow flag.
//
// Pure calls may nest in one argument list: their order changes nothing but the order of the ops.
#ifndef TILE_PASSES_CODEGEN_BUILDER_IR_H
#define TILE_PASSES_CODEGEN_BUILDER_IR_H

#include "dialect/view.h"
#include "passes/codegen/builder/instr.h"

// Types are TileElements without index and those of 8 bits or fewer but i1 and i8, and these two.
#define IR_VOID TILE_ELEMENT_COUNT
#define IR_TENSOR_MAP TILE_INDEX

// The kind of a parameter, a region's argument, or one result of an instruction or a region op.
#define IR_SLOT TILE_OP_UNKNOWN

enum { IR_MAX_PARAMS = 7 };

// A thread has 255 registers. Up to half as many values again, ptxas orders and spills them well by itself.
enum { IR_MOST_LIVE = 384 };

typedef struct IrNode *Val;

typedef struct IrRegion {
  struct IrRegion *parent;
  Val owner;
  Val first, last;
  int argument_count, yield_count;
  Val *arguments, *yields;
  bool open; // Nodes of an open region dominate the next node.
} IrRegion;

typedef struct IrNode {
  TileOpKind kind;
  TileElement type;
  int operand_count;
  Val *operands;
  // A constant's value (signed; an i1 is 0 or 1; a float's bits), a predicate, a TileInstr, or a slot's position.
  int64_t number;
  unsigned flags; // TILE_FLAG_CONTRACT
  int param_count;
  int params[IR_MAX_PARAMS];
  const char *format;

  int64_t lo, hi; // The signed range of an integer.
  int zeros;      // It is a multiple of 2^zeros.

  Val owner; // Of a slot.
  int result_count;
  Val *results;
  IrRegion *region, *regions[2];
  Val next, same_hash;
  MlirLocation location;
  int id;
  bool live;
  MlirValue value;
} IrNode;

typedef struct Ir {
  TileArena *arena;
  MlirLocation location; // Given to new nodes.
  IrRegion *entry, *region;
  TILE_ARRAY(Val) effects;
  TILE_ARRAY(Val) live;
  Val *buckets;
  int bucket_count, node_count;
} Ir;

void ir_init(Ir *b, TileArena *arena, MlirLocation location);
Val ir_parameter(Ir *b, TileElement type);

// The type that carries an element.
TileElement ir_type(TileElement element);
TileElement ir_integer_type(int bits);
static inline int ir_bits(Val x) { return tile_element_bits(x->type); }

// Constants. Bits above the type's width are ignored.
Val ir_constant(Ir *b, TileElement type, int64_t bits);
Val ir_float(Ir *b, TileElement type, double value); // f32 or f64
static inline Val ir_i32(Ir *b, int64_t value) { return ir_constant(b, TILE_I32, value); }
static inline Val ir_i64(Ir *b, int64_t value) { return ir_constant(b, TILE_I64, value); }
static inline Val ir_bool(Ir *b, bool value) { return ir_constant(b, TILE_I1, value); }
static inline bool ir_is_constant(Val x) { return x->kind == TILE_OP_ARITH_CONSTANT; }
static inline bool ir_is(Val x, int64_t value) { return ir_is_constant(x) && x->number == value; }

// A pure op as it is, with no folding.
Val ir_pure(Ir *b, TileOpKind kind, TileElement type, int count, const Val *operands, int64_t number, unsigned flags);
Val ir_unary(Ir *b, TileOpKind kind, TileElement type, Val x);

// Integers (integer.c). The caller keeps divisors and shift counts defined. An i1 takes only and, or and xor.

// Records what holds of x wherever it is computed.
Val ir_assume(Val x, int64_t lo, int64_t hi);
Val ir_assume_multiple(Val x, int64_t multiple);
// The largest power of two, up to `most`, that is known to divide x.
int ir_multiple(Val x, int most);
// x as a base plus a constant.
Val ir_split_constant(Ir *b, Val x, int64_t *constant);
// The same with every constant term taken out, and a base that is a multiple of a power of two; null if there is none.
Val ir_split_multiple(Ir *b, Val x, int modulus, int64_t *constant);

Val ir_binary(Ir *b, TileOpKind kind, Val x, Val y);
Val ir_compare(Ir *b, TileCmpI predicate, Val x, Val y);
Val ir_select(Ir *b, Val condition, Val x, Val y);
Val ir_resize(Ir *b, Val x, TileElement type);          // Truncates, or extends with the sign.
Val ir_resize_unsigned(Ir *b, Val x, TileElement type); // Truncates, or extends with zeros.

static inline Val ir_like(Ir *b, Val x, int64_t value) { return ir_constant(b, x->type, value); }
static inline Val ir_add(Ir *b, Val x, Val y) { return ir_binary(b, TILE_OP_ARITH_ADDI, x, y); }
static inline Val ir_sub(Ir *b, Val x, Val y) { return ir_binary(b, TILE_OP_ARITH_SUBI, x, y); }
static inline Val ir_mul(Ir *b, Val x, Val y) { return ir_binary(b, TILE_OP_ARITH_MULI, x, y); }
static inline Val ir_divu(Ir *b, Val x, Val y) { return ir_binary(b, TILE_OP_ARITH_DIVUI, x, y); }
static inline Val ir_remu(Ir *b, Val x, Val y) { return ir_binary(b, TILE_OP_ARITH_REMUI, x, y); }
static inline Val ir_and(Ir *b, Val x, Val y) { return ir_binary(b, TILE_OP_ARITH_ANDI, x, y); }
static inline Val ir_or(Ir *b, Val x, Val y) { return ir_binary(b, TILE_OP_ARITH_ORI, x, y); }
static inline Val ir_xor(Ir *b, Val x, Val y) { return ir_binary(b, TILE_OP_ARITH_XORI, x, y); }
static inline Val ir_min(Ir *b, Val x, Val y) { return ir_binary(b, TILE_OP_ARITH_MINSI, x, y); }
static inline Val ir_max(Ir *b, Val x, Val y) { return ir_binary(b, TILE_OP_ARITH_MAXSI, x, y); }
static inline Val ir_not(Ir *b, Val x) { return ir_xor(b, x, ir_like(b, x, -1)); }
static inline Val ir_plus(Ir *b, Val x, int64_t c) { return ir_add(b, x, ir_like(b, x, c)); }
static inline Val ir_mul_by(Ir *b, Val x, int64_t c) { return ir_mul(b, x, ir_like(b, x, c)); }
static inline Val ir_divu_by(Ir *b, Val x, int64_t c) { return ir_divu(b, x, ir_like(b, x, c)); }
static inline Val ir_remu_by(Ir *b, Val x, int64_t c) { return ir_remu(b, x, ir_like(b, x, c)); }
static inline Val ir_mask(Ir *b, Val x, int64_t c) { return ir_and(b, x, ir_like(b, x, c)); }
static inline Val ir_shl_by(Ir *b, Val x, int c) { return ir_binary(b, TILE_OP_ARITH_SHLI, x, ir_like(b, x, c)); }
static inline Val ir_shr_by(Ir *b, Val x, int c) { return ir_binary(b, TILE_OP_ARITH_SHRUI, x, ir_like(b, x, c)); }
static inline Val ir_less(Ir *b, Val x, Val y) { return ir_compare(b, TILE_CMPI_SLT, x, y); }
static inline Val ir_at_most(Ir *b, Val x, Val y) { return ir_compare(b, TILE_CMPI_SLE, x, y); }
static inline Val ir_equals(Ir *b, Val x, int64_t c) { return ir_compare(b, TILE_CMPI_EQ, x, ir_like(b, x, c)); }
static inline Val ir_clamp(Ir *b, Val x, int64_t lo, int64_t hi) {
  return ir_min(b, ir_max(b, x, ir_like(b, x, lo)), ir_like(b, x, hi));
}

// Floats and words (words.c)

Val ir_float_binary(Ir *b, TileOpKind kind, Val x, Val y, unsigned flags);
Val ir_float_compare(Ir *b, TileCmpF predicate, Val x, Val y);
Val ir_float_resize(Ir *b, Val x, TileElement type); // Rounds to nearest even.
Val ir_bitcast(Ir *b, Val x, TileElement type);
static inline Val ir_as_integer(Ir *b, Val x) { return ir_bitcast(b, x, ir_integer_type(ir_bits(x))); }

// Between values and the words of one memory access, as instr.h defines them. Packing returns the number of words.
int ir_pack(Ir *b, int count, const Val *values, Val *words);
void ir_unpack(Ir *b, const Val *words, TileElement type, int count, Val *values);
// An i16 of which an i8 is the low (0) or the high (1) byte.
Val ir_pair_around(Ir *b, Val byte, int *own);
static inline TileElement ir_word_type(int bytes) { return ir_integer_type(bytes < 4 ? 8 * bytes : 32); }
static inline int ir_word_count(int bytes) { return (bytes + 3) / 4; }

// Instructions and the gpu dialect

typedef struct IrList {
  int count;
  const Val *items;
} IrList;

typedef struct IrParams {
  int count;
  int items[IR_MAX_PARAMS];
} IrParams;

#define IR_LIST(...) ((IrList){TILE_COUNT_OF(((Val[]){__VA_ARGS__})), (Val[]){__VA_ARGS__}})
#define IR_PARAMS(...) ((IrParams){TILE_COUNT_OF(((int[]){__VA_ARGS__})), {__VA_ARGS__}})
#define IR_NO_OPERANDS ((IrList){0})
#define IR_NO_PARAMS ((IrParams){0})

// Returns the results. With IR_VOID as their type, they have the types of the operands.
Val *ir_instr(Ir *b, TileInstr instr, IrParams params, IrList operands, int result_count, TileElement result_type);
static inline void ir_do(Ir *b, TileInstr instr, IrParams params, IrList operands) {
  ir_instr(b, instr, params, operands, 0, IR_VOID);
}
// The same i32, but LLVM cannot see how it was computed.
static inline Val ir_hide(Ir *b, Val x) {
  return *ir_instr(b, TILE_INSTR_PERMUTE, IR_PARAMS(0x3210), IR_LIST(x, x), 1, TILE_I32);
}
// A constant that stays in a register, for an instruction that has no room for it.
Val ir_kept(Ir *b, int32_t bits);
// The instruction that made x, if it is of this kind.
Val ir_made_by(Val x, TileInstr instr);

typedef enum IrShuffle { IR_SHUFFLE_XOR, IR_SHUFFLE_UP, IR_SHUFFLE_INDEX } IrShuffle;

// gpu.thread_id, gpu.block_id or gpu.grid_dim, as an i32 of at most `most`.
Val ir_gpu_id(Ir *b, TileOpKind kind, int dimension, int64_t most);
Val ir_shuffle(Ir *b, IrShuffle mode, Val x, Val lane); // Of any type.
void ir_barrier(Ir *b);
void ir_printf(Ir *b, const char *format, IrList values);

// Control flow (control.c). Each `values` array is read as what goes in, and overwritten with what comes out.

// Returns the induction variable. The step is positive, and the variable does not wrap.
Val ir_for_begin(Ir *b, Val lower, Val upper, Val step, int count, Val *values);
void ir_for_end(Ir *b, Val *values);

void ir_if_begin(Ir *b, Val condition);
void ir_else(Ir *b, int count, const Val *values);
void ir_if_end(Ir *b, int count, Val *values);

void ir_while_begin(Ir *b, int count, Val *values);
void ir_while_do(Ir *b, Val condition, int count, Val *values);
Val *ir_while_end(Ir *b, const Val *values);

// Making the ops (emit.c)

typedef struct IrFunction {
  const char *name;
  int threads;
  int resident;  // If not 0, registers are limited so that this many blocks fit a multiprocessor.
  bool has_taps; // Its loads overlap, as a stencil's do.
} IrFunction;

// Appends a gpu.func with the live nodes. Parameters that nothing uses, which are then not `live`, are left out.
// Code that is too large to assemble gets an error instead, at the builder's location.
__attribute__((warn_unused_result)) bool ir_emit(Ir *b, IrFunction function, MlirBlock module_body);

#endif
