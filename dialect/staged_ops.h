// Reading and making the ops of the tile_gpu dialect, which staged/Staged.td defines.
#ifndef TILE_DIALECT_STAGED_OPS_H
#define TILE_DIALECT_STAGED_OPS_H

#include "dialect/edit.h"
#include "dialect/staged/encoding.h"

// What one stage tells the next. X(enumerator, name)
#define TILE_KEYS(X)                                                                                                   \
  /* variant */                                                                                                        \
  X(ENTRY, "entry")                                                                                                    \
  X(ARCH, "arch")                                                                                                      \
  X(STAGE, "stage")                                                                                                    \
  X(SMALL, "small")                                                                                                    \
  X(UNIT_AXES, "unit_axes")                                                                                            \
  X(FACTS, "facts")                                                                                                    \
  X(REMARKS, "remarks")                                                                                                \
  X(WARPS, "warps")               /* That share an instance's tiles. */                                                \
  X(SHARED_BYTES, "shared_bytes") /* The most that its buffers take, without scratch space. */                         \
  /* accesses */                                                                                                       \
  X(AXES, "axes")                                                                                                      \
  X(SCALES, "scales")                                                                                                  \
  X(PAD, "pad")             /* A TilePad. */                                                                           \
  X(COMBINE, "combine")     /* A TileCombine. */                                                                       \
  X(METHOD, "method")       /* Of a copy or a write; see TileCopyMethod. */                                            \
  X(LAYOUT, "layout")       /* In which threads make a copy. */                                                        \
  X(VECTOR, "vector")       /* The elements that a thread copies at once. */                                           \
  X(BOX, "box")             /* What one TMA instruction moves, on each axis of the tile. */                            \
  X(STEPS, "steps")         /* Of a copy by TMA: how far apart it takes elements, on each axis of the tensor. */       \
  X(MULTICAST, "multicast") /* Of a copy and its ring: the blocks of a cluster share it. */                            \
  X(DEFERRED, "deferred")   /* A write that the next instance sends. */                                                \
  X(PREFETCH, "prefetch")   /* A read also asks the L2 cache for the tile of the block this far ahead. */              \
  X(ORDER, "order")         /* Of a variant: the grid's axes, from the slowest to the fastest. */                      \
  /* an instance that spans a cluster */                                                                               \
  X(ONCE, "once")            /* A write that only the first block makes. */                                            \
  X(WHOLE, "tile_gpu.whole") /* A reduction or scan goes on across the blocks, over this many elements in all. */      \
  /* products */                                                                                                       \
  X(PRODUCT, "tile_gpu.method")                                                                                        \
  X(WARP_GRID, "tile_gpu.warps")                                                                                       \
  X(PROMOTED, "tile_gpu.promoted")        /* Partial sums of fp8 are added up outside the tensor cores. */             \
  X(UNSIGNED_FACTORS, "unsigned_factors") /* Of a start: 1 for A, plus 2 for B. */                                     \
  X(CHAINED, "chained")                   /* A start whose sum may still be in flight. */                              \
  X(BESIDE_MATH, "beside_math")           /* A start that is meant to run during the ops before its await. */          \
  X(PENDING, "pending")                                                                                                \
  /* rings */                                                                                                          \
  X(BUFFERS, "buffers")                                                                                                \
  X(BUFFER, "buffer")                                                                                                  \
  X(STAGES, "stages")                                                                                                  \
  X(BY_THREADS, "by_threads") /* Of a ring and the roles: all the producer's threads may copy. */                      \
  X(BY_TURNS, "by_turns")     /* Of a ring: the consumers fill it, and their turns order its stages. */                \
  X(TRIPS, "trips")                                                                                                    \
  X(UNSIGNED, "unsignedCmp")                                                                                           \
  /* roles */                                                                                                          \
  X(CLUSTER, "cluster") /* On a variant: the blocks that share an instance. */                                         \
  X(CLUSTER_AXIS, "cluster_axis")                                                                                      \
  X(BAND, "band")           /* Instances go column by column within bands of this many rows of the grid. */            \
  X(MAY_PART, "may_part")   /* Where a cluster would often lack instances, its blocks each go their own way. */        \
  X(ALTERNATE, "alternate") /* Every other round of instances is dealt out backwards. */                               \
  X(SLOPE, "slope")         /* 1 if work grows along the fastest axis of the grid, and -1 if it shrinks. */            \
  X(REGISTERS, "registers") /* For each thread of the producer, and of the consumers. */                               \
  X(PAIRED, "paired")       /* Of a variant with roles: two blocks share a multiprocessor. */                          \
  X(STORE_BUFFERS, "store_buffers")                                                                                    \
  X(TWIN, "tile_gpu.twin")     /* Numbers a loop or branch, and its copy in the other role. */                         \
  X(PEELED, "tile_gpu.peeled") /* A branch on whether its twin has a trip, or the loop over the other trips. */        \
  /* shared memory and named barriers */                                                                               \
  X(OFFSET, "offset")                                                                                                  \
  X(BRIEFS, "briefs")                                                                                                  \
  X(MBARRIERS, "mbarriers")                                                                                            \
  X(SCRATCH, "tile_gpu.scratch") /* Where the free shared memory starts while this op runs. */                         \
  X(BARRIER, "barrier")                                                                                                \
  X(TURN_BARRIERS, "turn_barriers")

typedef enum TileKey {
#define X(id, name) TILE_KEY_##id,
  TILE_KEYS(X)
#undef X
} TileKey;

// What is missing, or of another kind, reads as null, 0 or empty.
MlirAttribute tile_get(MlirOperation op, TileKey key);
static inline bool tile_has(MlirOperation op, TileKey key) { return tile_get(op, key).ptr; }
int tile_get_int(MlirOperation op, TileKey key);
int tile_get_ints(MlirOperation op, TileKey key, int most, int *values); // Returns how many the op has.
const char *tile_get_text(MlirOperation op, TileKey key);

void tile_set(MlirOperation op, TileKey key, MlirAttribute value);
void tile_set_flag(MlirOperation op, TileKey key, bool set);
void tile_set_int(MlirOperation op, TileKey key, int64_t value);
void tile_set_ints(MlirOperation op, TileKey key, int count, const int *values);
void tile_set_text(MlirOperation op, TileKey key, const char *text);

// X(enumerator, name)
#define TILE_COPY_METHODS(X)                                                                                           \
  X(REGISTERS, "")                                                                                                     \
  X(TMA, "tma")                                                                                                        \
  X(THREADS, "cp.async")                                                                                               \
  X(TMA_OR_THREADS, "tma or cp.async") /* cp.async for a tile that a slice's edge cuts. */

typedef enum TileCopyMethod {
#define X(id, name) TILE_COPY_##id,
  TILE_COPY_METHODS(X)
#undef X
} TileCopyMethod;

TileCopyMethod tile_copy_method(MlirOperation op);
void tile_set_copy_method(MlirOperation op, TileCopyMethod method);

// A read, live, write or copy.
typedef struct TileStagedAccess {
  TileOpKind kind;
  MlirValue handle;
  int rank; // Of the handle.
  MlirValue indices[TILE_MAX_RANK];
  int axes[TILE_MAX_RANK], scales[TILE_MAX_RANK];
  MlirType type;         // Of the tile.
  MlirValue value, mask; // What is read or written; null for a copy.
  TilePad pad;
  bool accumulates;
  TileCombine combine;
  MlirValue expected, old; // Of an update. A new op gets a result if `old` is not null.
  MlirValue length;        // Of a read or a copy.
  MlirValue ring, stage;
  int buffer;
} TileStagedAccess;

static inline bool tile_op_is_staged_access(TileOpKind kind) {
  return kind == TILE_OP_STAGED_READ || kind == TILE_OP_STAGED_LIVE || kind == TILE_OP_STAGED_WRITE ||
         kind == TILE_OP_STAGED_COPY;
}

TileStagedAccess tile_access_of(MlirOperation op);
MlirOperation tile_make_access(const TileMaker *at, const TileStagedAccess *access);

// Whether it has a table, or repeats an element of the handle: then it is a gather or a scatter.
bool tile_access_is_indexed(const TileStagedAccess *access);
// The axis of the handle that moves with an axis of the tile, or -1.
int tile_access_follower(const TileStagedAccess *access, int tile_axis);

int tile_ring_buffer_count(MlirOperation ring);
MlirType tile_ring_buffer(MlirOperation ring, int buffer);

#endif
