// The PTX instructions that per-thread code may hold, each as one `tile.instr "name" [params] (operands)`.
//
// They stay ops until the last step before NVVM, so the simulator runs the very code that the GPU does. Below,
// [a, b] are the params and (x, y) the operands. A global address is an i64 and a shared one an i32, both in bytes;
// `offset` is added to the address. `p` is an i1: where it is false the instruction does nothing. Data travels as
// words: an access of 1 or 2 bytes has one i8 or i16, and a wider one has an i32 for every 4 bytes, lowest first.
// An access is aligned to its size. `element` is a TileElement. "Warp-wide" means that all 32 lanes run it together.
#ifndef TILE_PASSES_CODEGEN_BUILDER_INSTR_H
#define TILE_PASSES_CODEGEN_BUILDER_INSTR_H

// Who may write what an ld.global reads.
typedef enum TileLoad {
  TILE_LOAD_CHANGING,
  TILE_LOAD_READ_ONLY, // Nothing writes it while the kernel runs, so it goes through the read-only cache.
  TILE_LOAD_SETTLED,   // Nothing writes it after grid.wait.
} TileLoad;

// What the builder may do with an instruction.
typedef enum TileInstrEffect {
  TILE_INSTR_PURE,   // share it, and drop it when unused
  TILE_INSTR_READS,  // drop it when unused
  TILE_INSTR_WRITES, // keep it
} TileInstrEffect;

// X(enumerator, name, effect)
#define TILE_INSTRS(X)                                                                                                 \
  /* (lo, hi) -> one integer of twice the width. */                                                                    \
  X(PACK, "pack", PURE)                                                                                                \
  /* [bits] () -> i32: a constant that ptxas does not know, and so keeps in a register instead of making it again. */  \
  X(KEPT, "kept", PURE)                                                                                                \
  /* [mask] (i32 x, i32 y) -> i32: x & mask ^ y. Left to itself, ptxas spends an instruction on each constant. */      \
  X(AND_XOR, "and_xor", PURE)                                                                                          \
  /* [selector] (i32, i32) -> i32: prmt. Each hexadecimal digit, 0 to 7, picks a byte of the two words. */             \
  X(PERMUTE, "permute", PURE)                                                                                          \
  /* [element: f16 or bf16] (f32 lo, f32 hi) -> i32: both rounded to nearest even, and packed. */                      \
  X(CVT_PAIR, "cvt.pair", PURE)                                                                                        \
  /* [element: an fp8] (f32 lo, f32 hi) -> i16: the same, clamped to the largest finite value. NaN gives 0x7f. */      \
  X(CVT_FP8, "cvt.fp8", PURE)                                                                                          \
  /* [element: an fp8] (i16) -> i32: both bytes as f16. From sm_89 on, as is the above. */                             \
  X(WIDEN_FP8, "widen.fp8", PURE)                                                                                      \
  /* [TilePairOp, element: f16 or bf16] (i32, i32) -> i32: an IEEE operation on both halves. */                        \
  X(PAIR, "pair", PURE)                                                                                                \
  /* [element: f16 or bf16] (i32, i32, i32) -> i32: x y + z on both halves, where that needs no rounding. */           \
  X(PAIR_FMA, "pair.fma", PURE)                                                                                        \
  /* [TileApprox] (f32) -> f32: the hardware's approximation, with subnormals flushed to zero. */                      \
  X(APPROX, "approx", PURE)                                                                                            \
  /* () -> i32: where the block's dynamic shared memory starts, a multiple of 1024. */                                 \
  X(SHARED_BASE, "shared.base", PURE)                                                                                  \
  /* [bytes, offset, TileLoad] (address, p, fill words...) -> words: the fill words where p is false. */               \
  X(LD_GLOBAL, "ld.global", READS)                                                                                     \
  /* [bytes, offset, relaxed] (address, p, words...). Relaxed stores of one block do not race with each other. */      \
  /* With 2 there, they are made of 64-bit scalars, which then stay whole. */                                          \
  X(ST_GLOBAL, "st.global", WRITES)                                                                                    \
  /* [bytes, offset, unit] (address, p, words...): up to 4 scalars of `unit` bytes. Such a store races with no */      \
  /* other, and with no atomic, as long as their scalars have one size where they meet. */                             \
  X(ST_RELAXED, "st.relaxed", WRITES)                                                                                  \
  /* (address, p, i32 bytes): asks the L2 cache for bytes of an `in`. Both are multiples of 16. From sm_90 on. */      \
  X(PREFETCH, "prefetch", WRITES)                                                                                      \
  /* [bytes, offset] (address, p) -> words, which are unspecified where p is false. */                                 \
  X(LD_SHARED, "ld.shared", READS)                                                                                     \
  /* [bytes, offset] (address, p, words...) */                                                                         \
  X(ST_SHARED, "st.shared", WRITES)                                                                                    \
  /* [TileAtomic, offset] (address, p, value): atomic. The value's type gives the width, and float or integer. */      \
  /* An i1 is a byte, and takes only AND, OR and XOR. */                                                               \
  /* From sm_90 on, an f32 add may have 2 or 4 values, for neighbours that are aligned together. */                    \
  X(RED_GLOBAL, "red.global", WRITES)                                                                                  \
  /* The same on shared memory, for one i32 or f32. */                                                                 \
  X(RED_SHARED, "red.shared", WRITES)                                                                                  \
  /* [element: f16 or bf16, offset] (address, p, i32...): adds pairs, atomically for each element. One word, or */     \
  /* from sm_90 on 2 or 4. */                                                                                          \
  X(RED_PAIRS, "red.pairs", WRITES)                                                                                    \
  /* [TileAtomic, offset] (address, p, value, the expected value of a SWAP) -> the old value, or 0 where p is */       \
  /* false. Otherwise as red.global. */                                                                                \
  X(ATOM_GLOBAL, "atom.global", WRITES)                                                                                \
  /* (): does nothing, but ptxas moves no instruction across it. It is a pmevent, which only a profiler counts. */     \
  X(SCHEDULE_FENCE, "schedule.fence", WRITES)                                                                          \
  /* () warp-wide: a barrier that orders the warp's memory accesses. */                                                \
  X(WARP_SYNC, "warp.sync", WRITES)                                                                                    \
  /* (p) -> i1; warp-wide: whether p holds in every lane. */                                                           \
  X(VOTE_ALL, "vote.all", READS)                                                                                       \
  /* () -> i1; warp-wide: holds in one lane, which may be any. */                                                      \
  X(ELECT, "elect", WRITES)                                                                                            \
  /* [threads] (i32 id): waits until that many threads have come to barrier `id`, 1 to 15, by sync or arrive. */       \
  X(BAR_SYNC, "bar.sync", WRITES)                                                                                      \
  X(BAR_ARRIVE, "bar.arrive", WRITES)                                                                                  \
  /* [bytes: 4, 8 or 16, shared offset, global offset] (shared, global, i32 size, p): starts to copy `size` bytes, */  \
  /* 0 to `bytes`, and fills the rest with zeros. Size 0 reads nothing, whatever the address. */                       \
  X(CP_ASYNC, "cp.async", WRITES)                                                                                      \
  /* The same with an i1 in place of the size: whether to read nothing, or else all. */                                \
  X(CP_ASYNC_WHOLE, "cp.async.whole", WRITES)                                                                          \
  /* (): closes the thread's group of copies, which may be empty. */                                                   \
  X(CP_ASYNC_COMMIT, "cp.async.commit", WRITES)                                                                        \
  /* [n] (): waits until all but the thread's n newest groups have landed. */                                          \
  X(CP_ASYNC_WAIT, "cp.async.wait", WRITES)                                                                            \
  /* [offset] (address): the mbarrier's phase also waits until the thread's copies so far have landed. */              \
  X(CP_ASYNC_SIGNAL, "cp.async.signal", WRITES)                                                                        \
  /* [transposed, offset] (address) -> 1, 2 or 4 i32; warp-wide ldmatrix.m8n8.b16. */                                  \
  X(LDMATRIX, "ldmatrix", READS)                                                                                       \
  /* [transposed, offset] (address, 1, 2 or 4 i32); warp-wide stmatrix.m8n8.b16. */                                    \
  X(STMATRIX, "stmatrix", WRITES)                                                                                      \
  /* [element, unsigned] (4 i32 of A, 2 i32 of B, 4 of C) -> 4; warp-wide mma.sync.m16n8kK.row.col. K: 32 bytes of */  \
  /* `element`: f16, bf16, f32 (read as tf32: the low 13 bits are ignored), an fp8, or i8, which is signed but */      \
  /* for the TILE_UNSIGNED bits. C is f32, or i32 for i8. On sm_89 an fp8 sum keeps only 14 bits, as wgmma's does. */  \
  X(MMA, "mma", READS)                                                                                                 \
  /* [count, offset] (address, p) */                                                                                   \
  X(MBARRIER_INIT, "mbarrier.init", WRITES)                                                                            \
  /* [offset] (address, p) */                                                                                          \
  X(MBARRIER_ARRIVE, "mbarrier.arrive", WRITES)                                                                        \
  /* [offset] (address, i32 rank, p): arrives at the same address in that block of the cluster, maybe this one. */     \
  X(MBARRIER_ARRIVE_AT, "mbarrier.arrive_at", WRITES)                                                                  \
  /* [bytes, offset, does not arrive] (address): arrive.expect_tx, or expect_tx alone. */                              \
  X(MBARRIER_EXPECT, "mbarrier.expect", WRITES)                                                                        \
  /* [offset] (address, i32 parity) -> i1: the same as a wait if that would not block, and otherwise false. */         \
  X(MBARRIER_TEST, "mbarrier.test", WRITES)                                                                            \
  /* [offset] (address, i32 parity, optional p): try_wait.parity until it succeeds, unless p holds. */                 \
  X(MBARRIER_WAIT, "mbarrier.wait", WRITES)                                                                            \
  /* (): fence.mbarrier_init, which shows initialized barriers to the cluster and the copy engine. */                  \
  X(FENCE_MBARRIER_INIT, "fence.mbarrier_init", WRITES)                                                                \
  /* (): fence.proxy.async, which orders the thread's earlier shared accesses before TMA's and wgmma's. */             \
  X(FENCE_ASYNC, "fence.async", WRITES)                                                                                \
  /* [releases] (), and (): the halves of a barrier for every thread of the cluster, blocks [c*n, c*n + c). Unless */  \
  /* it releases, it publishes only new mbarriers. */                                                                  \
  X(CLUSTER_ARRIVE, "cluster.arrive", WRITES)                                                                          \
  X(CLUSTER_WAIT, "cluster.wait", WRITES)                                                                              \
  /* Waits for the kernels before this one in its stream to end, and lets the next one start. From sm_90 on. */        \
  X(GRID_WAIT, "grid.wait", WRITES)                                                                                    \
  /* [rank, offset] (address, mbarrier, 1, 2 or 4 i32): starts a store at that address in that block of the */         \
  /* cluster, which completes its bytes on that block's mbarrier. */                                                   \
  X(ST_CLUSTER, "st.cluster", WRITES)                                                                                  \
  /* (tensor map): a hint. */                                                                                          \
  X(TMA_PREFETCH, "tma.prefetch", WRITES)                                                                              \
  /* [mask] (tensor map, shared, mbarrier, i32 coordinates, innermost first...): copies a box and completes its */     \
  /* bytes on the mbarrier. A mask other than 0 names the blocks of the cluster that each get both. */                 \
  X(TMA_LOAD, "tma.load", WRITES)                                                                                      \
  /* [adds] (tensor map, shared, p, i32 coordinates...): no coordinate is negative. It may add atomically, to an */    \
  /* acc of f16, bf16, f32 or i32. */                                                                                  \
  X(TMA_STORE, "tma.store", WRITES)                                                                                    \
  /* (): closes the thread's group of TMA stores, which may be empty. */                                               \
  X(TMA_COMMIT, "tma.commit", WRITES)                                                                                  \
  /* [n] (): waits until all but the thread's n newest groups have read their shared memory. */                        \
  X(TMA_WAIT, "tma.wait", WRITES)                                                                                      \
  /* (): waits until all the thread's groups have also written, so that its later stores come after theirs. */         \
  X(TMA_DRAIN, "tma.drain", WRITES)                                                                                    \
  /* (values...) -> the same values. It is no instruction, but LLVM computes nothing from them before this place. */   \
  X(OPAQUE, "opaque", WRITES)                                                                                          \
  /* (words...) -> the same words, as copies that ptxas must make here, however often it comes by. */                  \
  X(RENEW, "renew", WRITES)                                                                                            \
  /* [step, high word, in 64 bits] (i32 low word) -> i64: a matrix descriptor with the step added, which never */      \
  /* carries. It is made anew for each use, as ptxas would spill those that it finds to be shared. */                  \
  X(DESCRIPTOR, "descriptor", WRITES)                                                                                  \
  /* (values...) -> the same values; wgmma.fence. They pass through so that their writes stay before it. */            \
  X(WGMMA_FENCE, "wgmma.fence", WRITES)                                                                                \
  /* [element, n, A in registers, A transposed, B transposed, accumulate, unsigned] (A: an i64 descriptor or 4 i32, */ \
  /* B: an i64 descriptor, n/2 of C if it accumulates) -> n/2; wgmma.mma_async.m64nNkK by a warp group, with K and */  \
  /* types as for mma. Until a wgmma.wait has covered them, the results may only be passed on as C, or yielded. */     \
  X(WGMMA, "wgmma", WRITES)                                                                                            \
  X(WGMMA_COMMIT, "wgmma.commit", WRITES)                                                                              \
  /* [n] (values...) -> the same values; waits for all but the n newest groups. */                                     \
  X(WGMMA_WAIT, "wgmma.wait", WRITES)                                                                                  \
  /* [registers, increase] (): by a whole warp group. */                                                               \
  X(SETMAXNREG, "setmaxnreg", WRITES)

typedef enum TileInstr {
#define X(id, name, effect) TILE_INSTR_##id,
  TILE_INSTRS(X)
#undef X
      TILE_INSTR_COUNT
} TileInstr;

// MIN and MAX propagate NaN.
typedef enum TilePairOp { TILE_PAIR_ADD, TILE_PAIR_SUB, TILE_PAIR_MUL, TILE_PAIR_MIN, TILE_PAIR_MAX } TilePairOp;

typedef enum TileApprox {
  TILE_APPROX_EXP2,
  TILE_APPROX_LOG2,
  TILE_APPROX_RCP,
  TILE_APPROX_RSQRT,
  TILE_APPROX_SQRT,
  TILE_APPROX_TANH,
} TileApprox;

// MIN and MAX are signed for integers, and propagate NaN for floats.
typedef enum TileAtomic {
  TILE_ATOMIC_ADD,
  TILE_ATOMIC_MIN,
  TILE_ATOMIC_MAX,
  TILE_ATOMIC_AND,
  TILE_ATOMIC_OR,
  TILE_ATOMIC_XOR,
  TILE_ATOMIC_UMIN,
  TILE_ATOMIC_UMAX,
  TILE_ATOMIC_EXCHANGE, // Only atom.global has these two.
  TILE_ATOMIC_SWAP,
} TileAtomic;

// The i8 operands of an mma or wgmma that are unsigned. The parameter may be left out if neither is.
enum { TILE_UNSIGNED_A = 1, TILE_UNSIGNED_B = 2 };

static inline const char *tile_instr_name(TileInstr instr) {
#define X(id, name, effect) name,
  static const char *const names[] = {TILE_INSTRS(X)};
#undef X
  return names[instr];
}

static inline TileInstrEffect tile_instr_effect(TileInstr instr) {
#define X(id, name, effect) TILE_INSTR_##effect,
  static const TileInstrEffect effects[] = {TILE_INSTRS(X)};
#undef X
  return effects[instr];
}

#endif
