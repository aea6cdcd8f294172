// The state of one variant's last stage, which turns each op into this thread's share of it.
//
// The earlier stages have made the choices, so the kernel is walked once, in program order. Each scalar or tile becomes
// this thread's registers or a place in shared memory, and each handle a View.
#ifndef TILE_PASSES_CODEGEN_THREADS_LOWERING_H
#define TILE_PASSES_CODEGEN_THREADS_LOWERING_H

#include "passes/analysis/variant.h"
#include "passes/codegen/builder/ir.h"

// How the threads themselves have touched a ring's stage.
typedef struct StageUse {
  bool *is_read; // Any of the ring's stages.
  int until;     // The builder's count of nodes after the last access.
} StageUse;

// A tile that lies in shared memory.
typedef struct Resident {
  SharedLayout layout;
  Val address;
  int begin, end; // The bytes that block barriers guard; none in a ring that mbarriers do.
  StageUse *use;  // Null unless it lies in a ring.
} Resident;

typedef struct Tile {
  TileElement element;
  const Layout *layout; // Null if it is resident.
  Val *regs;
  const Resident *resident;
  Val units; // Of a taken stage of a ring: its address in a descriptor's units.
} Tile;

typedef struct Lowering {
  TileArena *arena;
  Ir *b;
  Variant *V;
  TileKernelView kernel;
  const TileContract *contract;
  TileVariant *variant;
  bool has_products;
  uint64_t shifted;                                      // A bit for each argument whose reads may share vectors.
  jmp_buf *give_up;                                      // Where to go after a refusal in the middle of the walk.
  void (*lower_region)(struct Lowering *, MlirBlock);    // The walk, for a combiner.
  void (*lower_early)(struct Lowering *, MlirOperation); // The same for an op that a product runs while it waits.
  void (*look_ahead)(struct Lowering *, MlirOperation);  // Tests for the stage that is taken after a product.
  int done_early;                                        // How many of the next ops it has run so.

  struct Roles *roles;         // Null unless the block has a producer and consumers.
  struct Coalescer *coalescer; // Null unless it is a `threads` kernel.
  struct Sync *sync;
  struct Scratch *scratch;

  int threads; // That cooperate on an instance: 1 in a `threads` kernel.
  int barrier; // That they share; 0 is the whole block's.
  Val thread;
  Val warp, group;       // In a form that ptxas knows to be the same in all lanes. Null without wgmma.
  Val active;            // False in a block that only fills up a cluster, and must write nothing.
  Val rank;              // Of the block in its cluster.
  Val exchanges;         // Between the blocks that share an instance: how many there have been, modulo 4.
  MlirOperation meeting; // The op of the kernel's body that is or holds the first of those.
  TileElement offset_type;
  Val sizes[TILE_MAX_SIZES];
  Val instance, ids[TILE_MAX_RANK], grid_extents[TILE_MAX_RANK];
  TILE_ARRAY(TileParameter) parameters; // One for each of the builder's.
  TILE_ARRAY(TileTensorMap) tensor_maps;

  TileMap tiles, views, rings, loops; // By value. A loop is found by its variable.
  TileMap stage_units;                // By a stage's address: its `units`.
  TileMap maps, postponed, collects;  // By op.
  TILE_ARRAY(Val *) carried;          // State of the lowering's own that loops and branches carry along.
} Lowering;

// Adds to the explanation, at the op in hand.
void explain(Lowering *L, const char *format, ...) TILE_PRINTF(2);

Tile *new_tile(Lowering *L, TileElement element, const Layout *layout);
Tile *resident_tile(Lowering *L, TileElement element, Resident resident);

int whole_words(const Tile *tile); // That its registers fill, if they are narrow neighbours; or else 0.
void define(Lowering *L, MlirValue value, Tile *tile);
void define_scalar(Lowering *L, MlirValue value, Val x); // Or a stage of a ring, which is an i32.
Tile *tile_of(Lowering *L, MlirValue value);
static inline Val scalar_of(Lowering *L, MlirValue value) { return tile_of(L, value)->regs[0]; }

// Has the loops and branches of the block in hand carry a value along.
static inline void carry_along(Lowering *L, Val *state, Val first) {
  *state = first;
  TILE_PUSH(L->arena, &L->carried, state);
}

Val thread_digit(Lowering *L, const Digit *digit);
Val thread_coord(Lowering *L, const Layout *layout, int axis);
Val slot_coord(Lowering *L, const Layout *layout, int reg, int axis);
// Whether the slot's coordinate is below a bound.
Val slot_below(Lowering *L, const Layout *layout, int axis, int register_coord, Val bound);
Val slot_is_valid(Lowering *L, const Layout *layout, int reg);
// One thread of each set of replicas leads it.
Val leader_of(Lowering *L, const Layout *layout);
Val is_leader(Lowering *L, const Layout *layout);

#endif
