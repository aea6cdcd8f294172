// The part of a kernel that decides which instance owns what, as a program that the launcher can run on the host.
//
// It has the kernel's scalar integer arithmetic, its branches and loops, and a TAKE for each piece. The step at
// position n gives register n, and reads only earlier ones. For `tile.partition %y[%id / N]` it is
//
//   0: ID 0     1: SIZE N     2: DIVU 0, 1     3: TAKE of the box whose index is in register 2
//
// A box may be a single element, and a mask is a branch. So a tile of indices is a SWEEP over each of its axes.
#ifndef TILE_RUNTIME_CONTRACT_OWNER_PROGRAM_H
#define TILE_RUNTIME_CONTRACT_OWNER_PROGRAM_H

#include "runtime/contract/element.h"

#include <stdint.h>

enum { TILE_MAX_OWNER_STEPS = 1 << 16, TILE_MAX_OWNER_NESTING = 80 };

// A register holds `bits` bits, extended with their sign, so true is -1. It may also be undefined, as a quotient by 0
// is; so then is whatever is computed from it. The steps from ADD to HIGH_U mean what their namesakes in `arith` do.
// The numbers of the kinds are stored in .tile files and never change.
//
// X(enumerator, operands)
// clang-format off
#define TILE_OWNER_ARITHMETIC(X)                                                                                       \
  X(ADD, 2) X(SUB, 2) X(MUL, 2) X(SHL, 2) X(SHRS, 2) X(SHRU, 2) X(DIVS, 2) X(DIVU, 2) X(CEILDIVS, 2) X(CEILDIVU, 2)    \
  X(FLOORDIVS, 2) X(REMS, 2) X(REMU, 2) X(AND, 2) X(OR, 2) X(XOR, 2) X(MINS, 2) X(MINU, 2) X(MAXS, 2) X(MAXU, 2)       \
  X(EQ, 2) X(LTS, 2) X(LTU, 2) X(TRUNCATE, 1) X(CTLZ, 1) X(CTTZ, 1) X(CTPOP, 1) X(HIGH_S, 2) X(HIGH_U, 2)
#define TILE_OWNER_STEPS(X)                                                                                            \
  TILE_OWNER_ARITHMETIC(X)                                                                                             \
  X(SELECT, 3)                                                                                                         \
  X(NUMBER, 0)   /* `number` */                                                                                        \
  X(SIZE, 0)     /* Size `number`. */                                                                                  \
  X(ARGUMENT, 0) /* Integer argument `number`. */                                                                      \
  X(ID, 0)       /* The instance's place on axis `number`. */                                                          \
  X(VARIABLE, 1) /* Starts as its operand, and can be assigned. */                                                     \
  X(ASSIGN, 2)   /* Sets the first operand, a VARIABLE, to the second. */                                              \
  X(IF, 1)       /* Runs the steps up to position `number` if the operand is true. */                                  \
  X(LOOP, 0)     /* Repeats the steps up to position `number`. */                                                      \
  X(WHILE, 1)    /* Directly within a LOOP: leaves it unless the operand is true. */                                   \
  X(TAKE, 0)     /* Takes box `number`. */                                                                             \
  X(SWEEP, 1)    /* Counts from 0 to below the operand, and for each value runs the steps up to position `number`. */  \
                 /* None of those is a VARIABLE, an ASSIGN or a LOOP, so that many values can be run at once. */
// clang-format on

typedef enum TileOwnerStepKind {
#define X(id, operands) TILE_OWNER_##id,
  TILE_OWNER_STEPS(X)
#undef X
      TILE_OWNER_KIND_COUNT
} TileOwnerStepKind;

static inline int tile_owner_operand_count(TileOwnerStepKind kind) {
#define X(id, operands) operands,
  static const int counts[] = {TILE_OWNER_STEPS(X)};
#undef X
  return counts[kind];
}

static inline bool tile_owner_has_region(TileOwnerStepKind kind) {
  return kind == TILE_OWNER_IF || kind == TILE_OWNER_LOOP || kind == TILE_OWNER_SWEEP;
}

// Promises, without which a result is undefined.
enum { TILE_OWNER_NSW = 1, TILE_OWNER_NUW = 2, TILE_OWNER_EXACT = 4, TILE_OWNER_ALL_FLAGS = 7 };

typedef struct TileOwnerStep {
  TileOwnerStepKind kind;
  int bits;
  int flags;
  int operands[3];
  int64_t number;
} TileOwnerStep;

typedef enum TileBoxKind {
  TILE_BOX_PIECE,
  TILE_BOX_POSSIBLE,     // A piece that covers whatever the kernel may take there, which depends on data.
  TILE_BOX_RUN,          // The instance's equal share of the row-major positions.
  TILE_BOX_POSSIBLE_RUN, // The same, where data decides whether the kernel takes it.
  TILE_BOX_KIND_COUNT
} TileBoxKind;

static inline bool tile_is_run_box(TileBoxKind kind) { return kind == TILE_BOX_RUN || kind == TILE_BOX_POSSIBLE_RUN; }
static inline bool tile_is_possible_box(TileBoxKind kind) {
  return kind == TILE_BOX_POSSIBLE || kind == TILE_BOX_POSSIBLE_RUN;
}

// On each axis of an `out`, the elements from index * extent up to (index + 1) * extent.
typedef struct TileBox {
  TileBoxKind kind;
  int argument;
  const char *place;              // "FILE:LINE:COLUMN" in the source, or "".
  int indices[TILE_MAX_RANK];     // Registers; -1 for the index 0.
  int64_t extents[TILE_MAX_RANK]; // 0 for that of the whole axis.
} TileBox;

typedef struct TileOwnerProgram {
  const TileOwnerStep *steps;
  int step_count; // 0 if every `out` is proved.
  const TileBox *boxes;
  int box_count;
  struct TileVerdicts *verdicts; // See verdicts.h. Launches write to it.
} TileOwnerProgram;

#endif
