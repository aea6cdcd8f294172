// One enumerator for each op that the compiler reads or emits, so that C code can `switch` on an op.
#ifndef TILE_DIALECT_OP_KIND_H
#define TILE_DIALECT_OP_KIND_H

#include <mlir-c/IR.h>

// X(enumerator, name), sorted by name: the lookup is a binary search.
#define TILE_OPS(X)                                                                                                    \
  X(ARITH_ADDF, "arith.addf")                                                                                          \
  X(ARITH_ADDI, "arith.addi")                                                                                          \
  X(ARITH_ADDUI_EXTENDED, "arith.addui_extended")                                                                      \
  X(ARITH_ANDI, "arith.andi")                                                                                          \
  X(ARITH_BITCAST, "arith.bitcast")                                                                                    \
  X(ARITH_CEILDIVSI, "arith.ceildivsi")                                                                                \
  X(ARITH_CEILDIVUI, "arith.ceildivui")                                                                                \
  X(ARITH_CMPF, "arith.cmpf")                                                                                          \
  X(ARITH_CMPI, "arith.cmpi")                                                                                          \
  X(ARITH_CONSTANT, "arith.constant")                                                                                  \
  X(ARITH_DIVF, "arith.divf")                                                                                          \
  X(ARITH_DIVSI, "arith.divsi")                                                                                        \
  X(ARITH_DIVUI, "arith.divui")                                                                                        \
  X(ARITH_EXTF, "arith.extf")                                                                                          \
  X(ARITH_EXTSI, "arith.extsi")                                                                                        \
  X(ARITH_EXTUI, "arith.extui")                                                                                        \
  X(ARITH_FLOORDIVSI, "arith.floordivsi")                                                                              \
  X(ARITH_FPTOSI, "arith.fptosi")                                                                                      \
  X(ARITH_FPTOUI, "arith.fptoui")                                                                                      \
  X(ARITH_INDEX_CAST, "arith.index_cast")                                                                              \
  X(ARITH_INDEX_CASTUI, "arith.index_castui")                                                                          \
  X(ARITH_MAXIMUMF, "arith.maximumf")                                                                                  \
  X(ARITH_MAXNUMF, "arith.maxnumf")                                                                                    \
  X(ARITH_MAXSI, "arith.maxsi")                                                                                        \
  X(ARITH_MAXUI, "arith.maxui")                                                                                        \
  X(ARITH_MINIMUMF, "arith.minimumf")                                                                                  \
  X(ARITH_MINNUMF, "arith.minnumf")                                                                                    \
  X(ARITH_MINSI, "arith.minsi")                                                                                        \
  X(ARITH_MINUI, "arith.minui")                                                                                        \
  X(ARITH_MULF, "arith.mulf")                                                                                          \
  X(ARITH_MULI, "arith.muli")                                                                                          \
  X(ARITH_MULSI_EXTENDED, "arith.mulsi_extended")                                                                      \
  X(ARITH_MULUI_EXTENDED, "arith.mului_extended")                                                                      \
  X(ARITH_NEGF, "arith.negf")                                                                                          \
  X(ARITH_ORI, "arith.ori")                                                                                            \
  X(ARITH_REMF, "arith.remf")                                                                                          \
  X(ARITH_REMSI, "arith.remsi")                                                                                        \
  X(ARITH_REMUI, "arith.remui")                                                                                        \
  X(ARITH_SCALING_EXTF, "arith.scaling_extf")                                                                          \
  X(ARITH_SCALING_TRUNCF, "arith.scaling_truncf")                                                                      \
  X(ARITH_SELECT, "arith.select")                                                                                      \
  X(ARITH_SHLI, "arith.shli")                                                                                          \
  X(ARITH_SHRSI, "arith.shrsi")                                                                                        \
  X(ARITH_SHRUI, "arith.shrui")                                                                                        \
  X(ARITH_SITOFP, "arith.sitofp")                                                                                      \
  X(ARITH_SUBF, "arith.subf")                                                                                          \
  X(ARITH_SUBI, "arith.subi")                                                                                          \
  X(ARITH_TRUNCF, "arith.truncf")                                                                                      \
  X(ARITH_TRUNCI, "arith.trunci")                                                                                      \
  X(ARITH_UITOFP, "arith.uitofp")                                                                                      \
  X(ARITH_XORI, "arith.xori")                                                                                          \
  X(GPU_BARRIER, "gpu.barrier")                                                                                        \
  X(GPU_BLOCK_ID, "gpu.block_id")                                                                                      \
  X(GPU_FUNC, "gpu.func")                                                                                              \
  X(GPU_GRID_DIM, "gpu.grid_dim")                                                                                      \
  X(GPU_MODULE, "gpu.module")                                                                                          \
  X(GPU_PRINTF, "gpu.printf")                                                                                          \
  X(GPU_RETURN, "gpu.return")                                                                                          \
  X(GPU_SHUFFLE, "gpu.shuffle")                                                                                        \
  X(GPU_THREAD_ID, "gpu.thread_id")                                                                                    \
  X(MATH_ABSF, "math.absf")                                                                                            \
  X(MATH_ABSI, "math.absi")                                                                                            \
  X(MATH_ACOS, "math.acos")                                                                                            \
  X(MATH_ACOSH, "math.acosh")                                                                                          \
  X(MATH_ASIN, "math.asin")                                                                                            \
  X(MATH_ASINH, "math.asinh")                                                                                          \
  X(MATH_ATAN, "math.atan")                                                                                            \
  X(MATH_ATAN2, "math.atan2")                                                                                          \
  X(MATH_ATANH, "math.atanh")                                                                                          \
  X(MATH_CBRT, "math.cbrt")                                                                                            \
  X(MATH_CEIL, "math.ceil")                                                                                            \
  X(MATH_CLAMPF, "math.clampf")                                                                                        \
  X(MATH_COPYSIGN, "math.copysign")                                                                                    \
  X(MATH_COS, "math.cos")                                                                                              \
  X(MATH_COSH, "math.cosh")                                                                                            \
  X(MATH_CTLZ, "math.ctlz")                                                                                            \
  X(MATH_CTPOP, "math.ctpop")                                                                                          \
  X(MATH_CTTZ, "math.cttz")                                                                                            \
  X(MATH_ERF, "math.erf")                                                                                              \
  X(MATH_ERFC, "math.erfc")                                                                                            \
  X(MATH_EXP, "math.exp")                                                                                              \
  X(MATH_EXP2, "math.exp2")                                                                                            \
  X(MATH_EXPM1, "math.expm1")                                                                                          \
  X(MATH_FLOOR, "math.floor")                                                                                          \
  X(MATH_FMA, "math.fma")                                                                                              \
  X(MATH_FPOWI, "math.fpowi")                                                                                          \
  X(MATH_IPOWI, "math.ipowi")                                                                                          \
  X(MATH_ISFINITE, "math.isfinite")                                                                                    \
  X(MATH_ISINF, "math.isinf")                                                                                          \
  X(MATH_ISNAN, "math.isnan")                                                                                          \
  X(MATH_ISNORMAL, "math.isnormal")                                                                                    \
  X(MATH_LOG, "math.log")                                                                                              \
  X(MATH_LOG10, "math.log10")                                                                                          \
  X(MATH_LOG1P, "math.log1p")                                                                                          \
  X(MATH_LOG2, "math.log2")                                                                                            \
  X(MATH_POWF, "math.powf")                                                                                            \
  X(MATH_ROUND, "math.round")                                                                                          \
  X(MATH_ROUNDEVEN, "math.roundeven")                                                                                  \
  X(MATH_RSQRT, "math.rsqrt")                                                                                          \
  X(MATH_SIN, "math.sin")                                                                                              \
  X(MATH_SINCOS, "math.sincos")                                                                                        \
  X(MATH_SINH, "math.sinh")                                                                                            \
  X(MATH_SQRT, "math.sqrt")                                                                                            \
  X(MATH_TAN, "math.tan")                                                                                              \
  X(MATH_TANH, "math.tanh")                                                                                            \
  X(MATH_TRUNC, "math.trunc")                                                                                          \
  X(SCF_CONDITION, "scf.condition")                                                                                    \
  X(SCF_FOR, "scf.for")                                                                                                \
  X(SCF_IF, "scf.if")                                                                                                  \
  X(SCF_WHILE, "scf.while")                                                                                            \
  X(SCF_YIELD, "scf.yield")                                                                                            \
  X(ACCUMULATE, "tile.accumulate")                                                                                     \
  X(APPLY, "tile.apply")                                                                                               \
  X(ARGMAX, "tile.argmax")                                                                                             \
  X(ARGMIN, "tile.argmin")                                                                                             \
  X(BROADCAST, "tile.broadcast")                                                                                       \
  X(CALL, "tile.call")                                                                                                 \
  X(COMPARE_SWAP, "tile.compare_swap")                                                                                 \
  X(CONCAT, "tile.concat")                                                                                             \
  X(CONVERT, "tile.convert")                                                                                           \
  X(DIM, "tile.dim")                                                                                                   \
  X(EXTRACT, "tile.extract")                                                                                           \
  X(EXTRACT_WINDOW, "tile.extract_window")                                                                             \
  X(FLIP, "tile.flip")                                                                                                 \
  X(FUNC, "tile.func")                                                                                                 \
  X(GATHER, "tile.gather")                                                                                             \
  X(ID, "tile.id")                                                                                                     \
  X(INSERT, "tile.insert")                                                                                             \
  X(INSERT_WINDOW, "tile.insert_window")                                                                               \
  X(INSTR, "tile.instr")                                                                                               \
  X(INTERLEAVE, "tile.interleave")                                                                                     \
  X(IOTA, "tile.iota")                                                                                                 \
  X(KERNEL, "tile.kernel")                                                                                             \
  X(LAUNCH, "tile.launch")                                                                                             \
  X(LOAD, "tile.load")                                                                                                 \
  X(LOAD_FLAT, "tile.load_flat")                                                                                       \
  X(MASK, "tile.mask")                                                                                                 \
  X(MATMUL, "tile.matmul")                                                                                             \
  X(PARAM, "tile.param")                                                                                               \
  X(PARTITION, "tile.partition")                                                                                       \
  X(PARTITION_FLAT, "tile.partition_flat")                                                                             \
  X(PHILOX, "tile.philox")                                                                                             \
  X(PRINT, "tile.print")                                                                                               \
  X(REDUCE, "tile.reduce")                                                                                             \
  X(REINTERPRET, "tile.reinterpret")                                                                                   \
  X(RESHAPE, "tile.reshape")                                                                                           \
  X(RETURN, "tile.return")                                                                                             \
  X(SCAN, "tile.scan")                                                                                                 \
  X(SCATTER, "tile.scatter")                                                                                           \
  X(SCATTER_ACCUMULATE, "tile.scatter_accumulate")                                                                     \
  X(SCATTER_COMPARE_SWAP, "tile.scatter_compare_swap")                                                                 \
  X(SEGMENT, "tile.segment")                                                                                           \
  X(SLICE, "tile.slice")                                                                                               \
  X(SORT, "tile.sort")                                                                                                 \
  X(STORE, "tile.store")                                                                                               \
  X(STORE_WINDOW, "tile.store_window")                                                                                 \
  X(TAKE, "tile.take")                                                                                                 \
  X(TRANSPOSE, "tile.transpose")                                                                                       \
  X(UNSAFE, "tile.unsafe")                                                                                             \
  X(WINDOW, "tile.window")                                                                                             \
  X(YIELD, "tile.yield")                                                                                               \
  X(STAGED_ACQUIRE, "tile_gpu.acquire")                                                                                \
  X(STAGED_AHEAD, "tile_gpu.ahead")                                                                                    \
  X(STAGED_AWAIT, "tile_gpu.await")                                                                                    \
  X(STAGED_BRIEF, "tile_gpu.brief")                                                                                    \
  X(STAGED_BRIEFED, "tile_gpu.briefed")                                                                                \
  X(STAGED_BUFFER, "tile_gpu.buffer")                                                                                  \
  X(STAGED_COLLECT, "tile_gpu.collect")                                                                                \
  X(STAGED_COMMIT, "tile_gpu.commit")                                                                                  \
  X(STAGED_COPY, "tile_gpu.copy")                                                                                      \
  X(STAGED_FILL, "tile_gpu.fill")                                                                                      \
  X(STAGED_HOLD, "tile_gpu.hold")                                                                                      \
  X(STAGED_INSTANCES, "tile_gpu.instances")                                                                            \
  X(STAGED_LIVE, "tile_gpu.live")                                                                                      \
  X(STAGED_NO_STAGE, "tile_gpu.no_stage")                                                                              \
  X(STAGED_PASS_TURN, "tile_gpu.pass_turn")                                                                            \
  X(STAGED_PIN, "tile_gpu.pin")                                                                                        \
  X(STAGED_RANK, "tile_gpu.rank")                                                                                      \
  X(STAGED_READ, "tile_gpu.read")                                                                                      \
  X(STAGED_RELAYOUT, "tile_gpu.relayout")                                                                              \
  X(STAGED_RELEASE, "tile_gpu.release")                                                                                \
  X(STAGED_RETAKE, "tile_gpu.retake")                                                                                  \
  X(STAGED_RING, "tile_gpu.ring")                                                                                      \
  X(STAGED_ROLES, "tile_gpu.roles")                                                                                    \
  X(STAGED_SEND, "tile_gpu.send")                                                                                      \
  X(STAGED_SORT, "tile_gpu.sort")                                                                                      \
  X(STAGED_START, "tile_gpu.start")                                                                                    \
  X(STAGED_TAKE, "tile_gpu.take")                                                                                      \
  X(STAGED_TAKE_TURN, "tile_gpu.take_turn")                                                                            \
  X(STAGED_VARIANT, "tile_gpu.variant")                                                                                \
  X(STAGED_WRITE, "tile_gpu.write")

typedef enum TileOpKind {
  TILE_OP_UNKNOWN,
#define X(id, name) TILE_OP_##id,
  TILE_OPS(X)
#undef X
      TILE_OP_KIND_COUNT
} TileOpKind;

// TILE_OP_UNKNOWN for any other op, and for a null one.
TileOpKind tile_op_kind(MlirOperation op);
TileOpKind tile_op_kind_named(MlirStringRef name);
const char *tile_op_name(TileOpKind kind);

static inline bool tile_op_is_arith(TileOpKind kind) {
  return kind >= TILE_OP_ARITH_ADDF && kind <= TILE_OP_ARITH_XORI;
}
static inline bool tile_op_is_math(TileOpKind kind) { return kind >= TILE_OP_MATH_ABSF && kind <= TILE_OP_MATH_TRUNC; }
static inline bool tile_op_is_scf(TileOpKind kind) {
  return kind >= TILE_OP_SCF_CONDITION && kind <= TILE_OP_SCF_YIELD;
}
static inline bool tile_op_is_tile(TileOpKind kind) { return kind >= TILE_OP_ACCUMULATE && kind <= TILE_OP_YIELD; }
static inline bool tile_op_is_staged(TileOpKind kind) {
  return kind >= TILE_OP_STAGED_ACQUIRE && kind <= TILE_OP_STAGED_WRITE;
}

#endif
