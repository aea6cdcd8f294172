// One variant of a kernel, opened for a stage to read and change.
#ifndef TILE_PASSES_ANALYSIS_VARIANT_H
#define TILE_PASSES_ANALYSIS_VARIANT_H

#include "dialect/staged_ops.h"
#include "passes/layout/choose.h"
#include "passes/layout/shared_layout.h"
#include "passes/target/target.h"

// X(enumerator, name): the last stage that a variant has been through.
#define VARIANT_STAGES(X)                                                                                              \
  X(VERIFY, "verify")                                                                                                  \
  X(NORMALIZE, "normalize")                                                                                            \
  X(LAY_OUT, "lay-out")                                                                                                \
  X(SCHEDULE, "schedule")                                                                                              \
  X(ALLOCATE, "allocate")

typedef enum Stage {
#define X(id, name) STAGE_##id,
  VARIANT_STAGES(X)
#undef X
      STAGE_COUNT
} Stage;

const char *stage_name(Stage stage);

// One decision of the lowering, such as "load %x: 16-byte accesses" or "barrier: a reduction crosses warps".
typedef struct TileRemark {
  MlirLocation location;
  const char *text;
} TileRemark;

// In the arena. All zeros is empty.
typedef struct TileExplanation {
  TILE_ARRAY(TileRemark) remarks;
} TileExplanation;

typedef struct Variant {
  TileArena *arena;
  MlirContext context;
  MlirOperation op, kernel_op;
  TileKernelView kernel;
  const TileContract *contract;
  const char *entry;
  TileArch arch;
  const Target *target;
  TileFacts facts;
  Stage stage;
  int threads;              // That share an instance's tiles: 1 in a `threads` kernel, and 0 until it is laid out.
  int blocks;               // That share an instance, each with its own pieces of the tiles.
  int order[TILE_MAX_RANK]; // The grid's axes, from the slowest to the fastest in the numbers of instances.
  TileExplanation explanation;

  TileMap places;       // By type.
  TileMap ranges;       // By value; see range.h.
  struct Range *inputs; // Of the sizes, and then of the arguments.
} Variant;

// Puts a copy of a verified, specialized and inlined kernel in a new variant op.
MlirOperation variant_make(const TileMaker *at, MlirOperation kernel, const char *entry, TileArch arch,
                           const TileFacts *facts);
// The one op in a variant's body if that is a tile.kernel, and else null.
MlirOperation variant_kernel(MlirOperation variant);

// The contract is the kernel's. Null after a located error.
Variant *variant_open(TileArena *arena, MlirOperation op, const TileContract *contract);
// Records in the op that the stage is done, and what it had to say.
void variant_finish(Variant *V, Stage stage);

void remark(Variant *V, MlirLocation location, const char *format, ...) TILE_PRINTF(3);
void remark_with(Variant *V, MlirLocation location, const char *format, va_list arguments);

// The position of the argument that a handle comes from, and its name.
int handle_argument(MlirValue handle);
static inline const char *handle_name(const Variant *V, MlirValue handle) {
  return V->contract->arguments[handle_argument(handle)].name;
}

// Shapes and places

Shape shape_of_type(MlirType type);
static inline Shape shape_of(MlirValue value) { return shape_of_type(mlirValueGetType(value)); }
int element_bytes_of(MlirType type);
int tile_bytes(MlirType type);
MlirType type_of_shape(const Variant *V, TileElement element, Shape shape);

static inline bool is_shared(MlirValue value) { return tile_type_place(mlirValueGetType(value)) == TILE_PLACE_SHARED; }

const Layout *keep_layout(Variant *V, Layout layout);
// Null if the type is not in that place, or its encoding is not valid. Every thread holds a scalar.
const Layout *layout_of_type(Variant *V, MlirType type);
const SharedLayout *shared_of_type(Variant *V, MlirType type);
static inline const Layout *layout_of(Variant *V, MlirValue value) {
  return layout_of_type(V, mlirValueGetType(value));
}
static inline const SharedLayout *shared_of(Variant *V, MlirValue value) {
  return shared_of_type(V, mlirValueGetType(value));
}

MlirAttribute layout_attribute(const Variant *V, const Layout *layout);
MlirType type_in_layout(const Variant *V, MlirType type, const Layout *layout);
MlirType type_in_shared(const Variant *V, MlirType type, const SharedLayout *shared);

// Whether it is one constant throughout.
bool is_splat(MlirValue value, uint64_t *bits);

#endif
