// The generator writes a kernel's body as text, one random op at a time, and adds arguments as the ops need them.
//
// Ops draw their operands from a pool of the values in scope. When a scope ends, what nothing has used is stored, so
// that no op is dead. A call that draws random numbers is a statement of its own: C leaves the order of a call's
// arguments open, and a seed must mean the same with every compiler.
#ifndef TILE_EXECUTION_FUZZ_GENERATOR_H
#define TILE_EXECUTION_FUZZ_GENERATOR_H

#include "dialect/view.h"
#include "execution/fuzz/case.h"
#include "execution/support/random.h"

typedef struct GenValue {
  const char *name, *type;
  TileShape shape;
  bool used;
} GenValue;

typedef struct GenHandle {
  const char *name, *type;
  TileHandleKind kind;
  TileElement element;
  int rank;
  int64_t extents[TILE_MAX_RANK]; // Roughly, for a slice. They only steer indices towards live elements.
} GenHandle;

enum { GEN_MAX_GRID_RANK = 3, GEN_MAX_DEPTH = 2, GEN_MAX_TRIPS = 3, GEN_MAX_STREAM_TRIPS = 7 };

typedef struct Gen {
  TileArena *arena;
  uint64_t random;
  TileCase *result;
  bool prints, is_threads;
  bool spans;          // It wants a cluster for each instance, and mostly combines along the longest axis.
  bool whole_rows;     // Tiles mostly span their tensors' inner axes, whose extents are static.
  bool is_gradient;    // Its loop has two rounds of products.
  bool is_plain;       // A typical product whose 16-bit result is all that the kernel stores.
  bool may_round_sums; // A loop may add up floats whose order shows.
  bool has_faded;      // A product's sum has been scaled, as attention does.
  bool is_typical;     // A product with the shapes and types that tensor cores are built for.
  TileString body;
  TILE_ARRAY(const char *) conditions; // Each is a size, a space and the rest.
  int depth, names;
  int64_t largest; // The most elements that a new tile may have.
  TILE_ARRAY(GenValue *) values;
  TILE_ARRAY(GenHandle) handles; // Ins and parts.

  int rank;
  int64_t extents[GEN_MAX_GRID_RANK], by[GEN_MAX_GRID_RANK], counts[GEN_MAX_GRID_RANK], instances;
  const char *extent_texts[GEN_MAX_GRID_RANK];
  GenValue *ids[GEN_MAX_GRID_RANK];
} Gen;

static inline int gen_below(Gen *g, int64_t count) { return tile_random_below(&g->random, count); }
static inline bool gen_one_in(Gen *g, int count) { return gen_below(g, count) == 0; }
#define GEN_PICK(g, array) ((array)[gen_below((g), TILE_COUNT_OF(array))])

// pool.c: text, shapes and values

void gen_line(Gen *g, const char *format, ...) TILE_PRINTF(2);
const char *gen_name(Gen *g);
const char *gen_list(Gen *g, GenValue *const *values, int count); // Their names, with commas.
const char *gen_types(Gen *g, GenValue *const *values, int count);

// A new value in the pool. gen_op also writes "%name = ..." for it.
GenValue *gen_declare(Gen *g, TileShape shape);
GenValue *gen_op(Gen *g, TileShape shape, const char *format, ...) TILE_PRINTF(3);

static inline const char *gen_use(GenValue *value) {
  value->used = true;
  return value->name;
}

// Takes the newest value out of the pool, which is only for the types that arith computes on.
static inline GenValue *gen_aside(Gen *g, GenValue *value) {
  g->values.count--;
  return value;
}

const char *gen_type(Gen *g, TileShape shape);
TileShape gen_scalar(TileElement element);
TileShape gen_tile(TileElement element, int rank, const int64_t *extents);
TileShape gen_with(TileShape shape, TileElement element);
TileElement gen_element(Gen *g); // Any but index.
TileShape gen_shape(Gen *g, TileElement element, int rank);

GenValue *gen_any(Gen *g);                    // From the pool; mostly a recent one.
GenValue *gen_any_tile(Gen *g);               // The same, of rank 1 or more.
GenValue *gen_value(Gen *g, TileShape shape); // From the pool, or made.
GenValue *gen_constant(Gen *g, TileShape shape, int64_t number);
static inline GenValue *gen_number(Gen *g, int64_t value) { return gen_constant(g, gen_scalar(TILE_INDEX), value); }
GenValue *gen_convert(Gen *g, GenValue *value, TileElement element);
GenValue *gen_reshape(Gen *g, GenValue *value, TileShape shape);
GenValue *gen_spread(Gen *g, GenValue *value, TileShape shape); // A broadcast.
GenValue *gen_turn(Gen *g, GenValue *matrix);                   // Its transpose.
// The arith op of one name or the other. `b` is broadcast to the shape of `a`.
GenValue *gen_binary(Gen *g, const char *on_floats, const char *on_integers, GenValue *a, GenValue *b);
GenValue *gen_tame(Gen *g, GenValue *value, TileElement element, int bound); // Integers in [-bound, bound].
GenValue *gen_index(Gen *g, int64_t count);                                  // An index, mostly in [0, count).

// A scope ends by storing the values that it left unused.
typedef struct GenScope {
  int values, handles;
} GenScope;
GenScope gen_open(Gen *g);
void gen_close(Gen *g, GenScope scope);

// arguments.c

bool gen_has_room(const Gen *g);
const char *gen_extent(Gen *g, int64_t extent); // The number, or a new name for it.
GenValue *gen_scalar_argument(Gen *g, TileElement element);

// `texts` may be null, as may any of them.
GenHandle gen_argument(Gen *g, TileHandleKind kind, TileElement element, int rank, const int64_t *extents,
                       const char *const *texts);
static inline TileCaseArgument *gen_last_argument(Gen *g) {
  return &g->result->arguments[g->result->argument_count - 1];
}

// A handle with the grid's extents.
GenHandle gen_grid_argument(Gen *g, TileHandleKind kind, TileElement element);
const char *gen_handle_type(Gen *g, const GenHandle *handle, const char *const *texts);

// indices.c

GenValue *gen_loaded_index(Gen *g, int64_t most); // From a new in, and not negative.
// A tile of `start`, an index, plus `step` times the coordinate on an axis. A negative axis adds nothing.
GenValue *gen_progression(Gen *g, TileShape shape, GenValue *start, int axis, int64_t step);
// One such tile for each axis of the handle.
void gen_affine_indices(Gen *g, const GenHandle *handle, TileShape shape, bool distinct, GenValue **indices);
void gen_scatter_matrix(Gen *g, GenValue *value); // By such indices, into a new out.

// elements.c

const char *gen_mask(Gen *g, TileShape shape, int one_in); // " mask %m", or mostly nothing.
void gen_elements(Gen *g);

// The ops, by family. generate.c lists them with their weights.

void gen_ops(Gen *g, int count);

void gen_arithmetic(Gen *g);
void gen_comparison(Gen *g);
void gen_cast(Gen *g);
void gen_approximation(Gen *g);
void gen_unsigned(Gen *g);
// Of 4-bit elements. An odd last extent is rounded up.
GenHandle gen_packed_argument(Gen *g, TileHandleKind kind, TileElement element, int rank, const int64_t *extents);
void gen_small_types(Gen *g);

void gen_rearrangement(Gen *g);
void gen_subtile(Gen *g);
void gen_reduction(Gen *g);
void gen_print(Gen *g);

void gen_move(Gen *g);
void gen_order(Gen *g);
void gen_philox(Gen *g);

int64_t gen_span(Gen *g, int64_t extent, int64_t count); // About `count` tiles, often with a ragged end.
const char *gen_padding(Gen *g, TileElement element);
GenHandle gen_flat_part(Gen *g, TileElement element, int64_t run, GenValue **base);
GenValue *gen_liveness(Gen *g, TileShape shape); // A tile.mask of a new in.
GenValue *gen_load(Gen *g, TileShape shape);     // From a new in.
void gen_read(Gen *g);
GenHandle gen_slice_at(Gen *g, GenHandle whole, GenValue *const *offsets, GenValue *const *sizes);
GenHandle gen_view(Gen *g, GenHandle whole); // Any tile.slice of it.
void gen_slice(Gen *g);
void gen_taps(Gen *g);
void gen_unravelled(Gen *g);
void gen_interleaved(Gen *g);
void gen_store(Gen *g, GenValue *value, double tolerance); // Into a new out.
void gen_write(Gen *g);
void gen_accumulation(Gen *g);
void gen_update(Gen *g);
GenValue *gen_select_or(Gen *g, GenValue *mask, GenValue *value, int64_t other);
void gen_checked_access(Gen *g);

// Declares a region's arguments, and returns "%inner = %initial, ...".
const char *gen_bind(Gen *g, GenValue *const *initial, GenValue **inner, int count);
void gen_if(Gen *g);
void gen_for(Gen *g);
void gen_while(Gen *g);

GenValue *gen_hide(Gen *g, GenValue *value); // Selects between it and a constant, by position.
void gen_masking(Gen *g);
GenHandle gen_own_rows(Gen *g, TileElement element, int64_t rows, int64_t columns); // A part of a new out.
const char *gen_along(Gen *g, const GenHandle *rows, const char *index);            // The indices of a chunk of those.
void gen_stream(Gen *g);
void gen_run(Gen *g);

void gen_store_in_segment(Gen *g, GenValue *value); // Of a new out.
void gen_segment(Gen *g);

void gen_product(Gen *g);
GenValue *gen_product_loop(Gen *g); // A whole matmul over the last two axes of the grid.
GenValue *gen_gradient_loop(Gen *g);
void gen_sweep(Gen *g); // Such a loop with no product: it only adds up an operand.

#endif
