// Random loops of products, as in a matmul, a convolution, or attention and its gradient.
#include "execution/fuzz/matrix.h"

enum { MOST_PRODUCTS = 5, WIDTH = 64, SMALL_SUM = 128 * 64 };

// What the loop is made of.
typedef struct Loop {
  GenTypes types;
  GenSide rows, columns, depth, width;
  GenHandle own;     // If it has a name, A comes from this part.
  GenValue *queries; // If there are any, A is computed from a first product, as in attention.
  int extras;        // Products besides those.

  // Carried. All but the first may be null.
  GenValue *sum;
  GenValue *top;    // Each row's greatest score so far.
  GenValue *second; // Another sum of the same shape.
  GenValue *across; // A sum of products with A's transpose.
  GenValue *tally;  // A sum of loads that feed no product.
} Loop;

static GenSide new_side(Gen *g, int64_t most_tiles) {
  static const int64_t steps[] = {32, 32, 64, 64, 64, 16, 128, 24};
  GenSide side = {.step = steps[gen_below(g, TILE_COUNT_OF(steps) - g->is_typical)]};
  int64_t most = 400 / side.step; // An f16 sum of this many products stays exact.
  side.extent = side.step * (gen_one_in(g, 12) ? 0 : 1 + gen_below(g, most < most_tiles ? most : most_tiles));
  if (side.extent && gen_one_in(g, 2))
    side.extent -= gen_below(g, side.step) / (g->result->aligned ? 16 : 1) * (g->result->aligned ? 16 : 1);
  side.text = gen_extent(g, side.extent);
  return side;
}

// Hides the scores past the diagonal, which moves with the instance and the trip.
static GenValue *hide_ahead(Gen *g, const Loop *loop, GenValue *dots) {
  TileShape integers = gen_with(dots->shape, TILE_I32);
  GenValue *tiles = gen_binary(g, "", "subi", loop->rows.index, loop->depth.index);
  GenValue *back = gen_binary(g, "", "muli", tiles, gen_constant(g, tiles->shape, loop->depth.step));
  GenValue *rows = gen_op(g, integers, "tile.iota 0 : %s", gen_type(g, integers));
  GenValue *columns = gen_op(g, integers, "tile.iota 1 : %s", rows->type);
  GenValue *ahead = gen_binary(g, "", "subi", columns, rows), *backs = gen_progression(g, integers, back, -1, 0);
  GenValue *seen =
      gen_op(g, gen_with(integers, TILE_I1), "arith.cmpi sle, %s, %s : %s", gen_use(ahead), gen_use(backs), rows->type);
  GenValue *hidden = gen_constant(g, dots->shape, -301);
  return gen_op(g, dots->shape, "arith.select %s, %s, %s : %s, %s", gen_use(seen), gen_use(dots), hidden->name,
                seen->type, dots->type);
}

static GenValue *scores(Gen *g, const Loop *loop) {
  GenValue *keys = gen_operand(g, loop->types.b, loop->width, loop->depth);
  GenValue *zeros = gen_constant(g, gen_matrix(loop->types.c, loop->rows.step, loop->depth.step), 0);
  return gen_multiply(g, loop->types, loop->queries, keys, zeros);
}

// A running softmax in exact arithmetic: remainders stand in for the exponentials.
static GenValue *weights(Gen *g, Loop *loop) {
  TileElement element = loop->types.c;
  TileShape column = gen_matrix(element, loop->rows.step, 1);
  GenValue *dots = scores(g, loop);
  if (gen_one_in(g, 2))
    dots = gen_one_in(g, 3) ? gen_hide(g, dots) : hide_ahead(g, loop, dots);
  GenValue *top =
      gen_op(g, column, "tile.reduce max %s dim 1 : %s -> %s", gen_use(dots), dots->type, gen_type(g, column));
  if (loop->top) {
    top = gen_binary(g, "maximumf", "maxsi", loop->top, top);
    GenValue *fade = gen_tame(g, gen_binary(g, "subf", "subi", top, loop->top), element, 1);
    loop->sum = gen_binary(g, "mulf", "muli", loop->sum, fade);
    loop->top = top;
    g->has_faded |= tile_element_is_float(element);
  }
  return gen_tame(g, gen_binary(g, "subf", "subi", dots, top), loop->types.a, GEN_FACTOR_BOUND);
}

// Loads A from the instance's own rows, and overwrites the next trip's A with it, so no load may be made early.
static GenValue *relay(Gen *g, const Loop *loop) {
  TileShape shape = gen_matrix(loop->types.a, loop->rows.step, loop->depth.step);
  const GenHandle *own = &loop->own;
  GenValue *here = loop->depth.index;
  GenValue *a = gen_op(g, shape, "tile.load %s[%s] : %s -> %s", own->name, gen_along(g, own, gen_use(here)), own->type,
                       gen_type(g, shape));
  GenValue *next = gen_binary(g, "", "addi", here, gen_constant(g, here->shape, 1));
  gen_line(g, "tile.store %s, %s[%s] : %s, %s", a->name, own->name, gen_along(g, own, gen_use(next)), a->type,
           own->type);
  return a;
}

// -1, 0 or 1 for each row or for each column, which may change from trip to trip.
static GenValue *signs(Gen *g, const Loop *loop, TileShape shape) {
  GenSide trip = {.step = 1, .index = loop->depth.index, .extent = GEN_MAX_STREAM_TRIPS};
  trip.text = gen_extent(g, trip.extent);
  GenValue *line =
      gen_one_in(g, 2) ? gen_operand(g, TILE_F32, loop->rows, trip) : gen_operand(g, TILE_F32, trip, loop->columns);
  return gen_spread(g, gen_tame(g, line, shape.element, 1), shape);
}

static void add_product(Gen *g, const Loop *loop, GenValue *a, GenValue *b, GenValue **sum) {
  TileShape shape = (*sum)->shape;
  if (!gen_one_in(g, tile_element_bits(loop->types.a) == 8 && !g->is_plain ? 3 : 6)) {
    *sum = gen_multiply(g, loop->types, a, b, *sum);
    return;
  }
  GenValue *term = gen_multiply(g, loop->types, a, b, gen_constant(g, shape, 0)), *scales = NULL;
  for (int i = 0; i < 2 && sum != &loop->across && !g->is_plain && gen_has_room(g) && gen_below(g, 3); i++)
    scales = scales ? gen_binary(g, "mulf", "muli", scales, signs(g, loop, shape)) : signs(g, loop, shape);
  if (scales && tile_element_is_float(shape.element) && gen_one_in(g, 2))
    *sum = gen_op(g, shape, "math.fma %s, %s, %s : %s", gen_use(term), gen_use(scales), gen_use(*sum), term->type);
  else
    *sum = gen_binary(g, "addf", "addi", *sum, scales ? gen_binary(g, "mulf", "muli", term, scales) : term);
}

// It shares a factor with the first product, or none.
static void add_extra(Gen *g, Loop *loop, GenValue *a, GenValue *b) {
  if (loop->across && gen_one_in(g, 2)) {
    GenValue *turned = gen_turn(g, a);
    b = loop->queries ? gen_convert(g, loop->queries, loop->types.b)
                      : gen_operand(g, loop->types.b, loop->rows, loop->width);
    add_product(g, loop, turned, b, &loop->across);
    return;
  }
  int kind = gen_below(g, 4);
  if (kind < 2)
    a = loop->queries && loop->extras-- > 1 ? gen_tame(g, scores(g, loop), loop->types.a, GEN_FACTOR_BOUND)
                                            : gen_operand(g, loop->types.a, loop->rows, loop->depth);
  if (kind > 0)
    b = gen_operand(g, loop->types.b, loop->depth, loop->columns);
  add_product(g, loop, a, b, loop->second && gen_below(g, 3) ? &loop->second : &loop->sum);
}

void gen_share(Gen *g, GenValue *term, GenSide rows, GenValue *trip, GenSide columns) {
  static const TileElement elements[] = {TILE_F32, TILE_F32, TILE_I32, TILE_F16, TILE_BF16};
  TileElement element = GEN_PICK(g, elements);
  if (tile_element_bits(element) == 16 && g->instances * GEN_MAX_STREAM_TRIPS * 8 > 250)
    element = TILE_F32;
  term = gen_tame(g, term, element, 1);
  int64_t extents[] = {rows.extent, columns.extent};
  GenHandle acc = gen_argument(g, TILE_HANDLE_ACC, element, 2, extents, NULL);
  gen_last_argument(g)->bound = 1;
  do {
    GenValue *row = gen_one_in(g, 4) ? gen_index(g, 3) : trip;
    gen_line(g, "tile.accumulate add %s, %s[%s, %s] : %s, %s", gen_use(term), acc.name, gen_use(row),
             gen_use(columns.index), term->type, acc.type);
  } while (element == TILE_F32 && gen_one_in(g, 4));
}

static GenValue *add_load(Gen *g, GenValue *tally, GenSide rows, GenSide columns) {
  static const TileElement elements[] = {TILE_F32, TILE_BF16, TILE_F16, TILE_I32, TILE_I8};
  GenValue *tile = gen_operand(g, GEN_PICK(g, elements), rows, columns);
  return gen_binary(g, "addf", "addi", tally, gen_convert(g, tile, tally->shape.element));
}

static void write_trip(Gen *g, Loop *loop) {
  if (!g->is_plain && gen_one_in(g, 10)) {
    gen_use(loop->depth.index = gen_index(g, 3));
    loop->depth.start = NULL;
  }
  GenValue *a = loop->queries    ? weights(g, loop)
                : loop->own.name ? relay(g, loop)
                                 : gen_operand(g, loop->types.a, loop->rows, loop->depth);
  if (gen_one_in(g, 12))
    a = gen_tame(g, a, loop->types.a, 1);
  GenValue *b = gen_operand(g, loop->types.b, loop->depth, loop->columns);
  add_product(g, loop, a, b, &loop->sum);
  for (; loop->extras > 0 && gen_has_room(g); loop->extras--)
    add_extra(g, loop, a, b);
  if (!g->is_plain && loop->sum->shape.count <= SMALL_SUM && gen_has_room(g) && gen_one_in(g, 5))
    gen_share(g, gen_multiply(g, loop->types, a, b, gen_constant(g, loop->sum->shape, 0)), loop->rows,
              loop->depth.index, loop->columns);
  if (loop->tally)
    loop->tally = add_load(g, loop->tally, loop->rows, loop->depth);
  gen_use(loop->sum);
  if (!g->has_faded && !g->is_plain && g->depth <= GEN_MAX_DEPTH && gen_one_in(g, 10))
    gen_ops(g, 1);
}

// Further products and loads, with sums of their own where the registers allow.
static void choose_extras(Gen *g, Loop *loop) {
  TileShape shape = loop->sum->shape;
  if (shape.element != TILE_F16 && gen_one_in(g, 4))
    loop->extras = 1 + gen_below(g, MOST_PRODUCTS - 1 - (loop->queries != NULL));
  if (loop->extras && shape.count <= SMALL_SUM && gen_one_in(g, 2))
    loop->second = gen_constant(g, shape, 0);
  if (loop->extras && shape.count <= SMALL_SUM && gen_one_in(g, 2))
    loop->across = gen_constant(g, gen_matrix(shape.element, loop->depth.step, WIDTH), 0);
  if (shape.count <= 2 * SMALL_SUM && gen_one_in(g, 6))
    loop->tally = gen_constant(g, gen_matrix(TILE_F32, loop->rows.step, loop->depth.step), 0);
}

static GenValue *write_loop(Gen *g, Loop loop) {
  int taps = loop.types.c != TILE_F16 && gen_one_in(g, 6) ? 1 + gen_below(g, 2) : 0;
  loop.depth = new_side(g, taps ? 2 : GEN_MAX_STREAM_TRIPS);
  loop.width = (GenSide){.extent = WIDTH, .step = WIDTH, .index = gen_constant(g, gen_scalar(TILE_INDEX), 0)};
  int kind = g->is_plain ? -1 : gen_below(g, 12);
  if (kind >= 8)
    gen_use(loop.queries = gen_operand(g, loop.types.a, loop.rows, loop.width));
  if (kind == 0) {
    loop.own = gen_own_rows(g, loop.types.a, loop.rows.step, loop.depth.extent + 16);
    gen_last_argument(g)->bound = GEN_FACTOR_BOUND;
  }
  if (loop.queries && gen_below(g, 3))
    loop.top = gen_constant(g, gen_matrix(loop.types.c, loop.rows.step, 1), -400);
  if (!g->is_plain)
    choose_extras(g, &loop);
  GenValue **all[GEN_MOST_SUMS] = {&loop.sum, &loop.top, &loop.second, &loop.across, &loop.tally};
  GenValue **carried[GEN_MOST_SUMS];
  GenWalk walk = {.side = loop.depth};
  for (int i = 0; i < GEN_MOST_SUMS; i++)
    if (*all[i])
      carried[walk.count++] = all[i];
  int count = walk.count;
  for (int i = 0; i < count; i++)
    walk.carried[i] = *carried[i];
  gen_begin_walk(g, &walk, loop.rows.index, taps);
  loop.depth = walk.side;
  loop.rows.tap = walk.side.tap;
  for (int i = 0; i < count; i++)
    *carried[i] = walk.carried[i];
  write_trip(g, &loop);
  for (int i = 0; i < count; i++)
    walk.carried[i] = *carried[i];
  gen_end_walk(g, &walk);
  for (int i = 1; i < count; i++)
    gen_store(g, walk.carried[i], 0);
  return walk.carried[0];
}

// Runs the loop in only some instances, or twice.
static GenValue *nest_loop(Gen *g, Loop loop) {
  TileShape index = gen_scalar(TILE_INDEX);
  GenValue *start = loop.sum, *two = gen_constant(g, index, 2), *one = gen_constant(g, index, 1);
  const char *name = gen_name(g);
  bool branches = gen_one_in(g, 2);
  GenScope scope = gen_open(g);
  if (branches) {
    GenValue *some =
        gen_op(g, gen_scalar(TILE_I1), "arith.cmpi ne, %s, %s : index", loop.columns.index->name, one->name);
    gen_line(g, "%s = scf.if %s -> (%s) {", name, gen_use(some), start->type);
  } else {
    gen_line(g, "%s = scf.for %%again = %s to %s step %s iter_args(%s) -> (%s) {", name, loop.columns.index->name,
             two->name, one->name, gen_bind(g, &start, &loop.sum, 1), start->type);
  }
  g->depth++;
  const char *sum = gen_use(write_loop(g, loop));
  gen_close(g, scope);
  gen_line(g, "scf.yield %s : %s", sum, start->type);
  g->depth--;
  gen_line(g, branches ? "} else { scf.yield %s : %s }" : "}", start->name, start->type);
  GenValue *result = gen_declare(g, start->shape);
  result->name = name;
  return result;
}

GenValue *gen_product_loop(Gen *g) {
  Loop loop = {
      .types = gen_product_types(g), .rows = gen_grid_side(g, g->rank - 2), .columns = gen_grid_side(g, g->rank - 1)};
  // Without tensor cores, large tiles only make long code.
  while (gen_needs_no_tensor_cores(loop.types) && loop.rows.step * loop.columns.step > 4096)
    loop.types = gen_product_types(g);
  TileShape shape = gen_tile(loop.types.c, 2, (int64_t[]){loop.rows.step, loop.columns.step});
  loop.sum = gen_constant(g, shape, gen_one_in(g, 4) ? 3 : 0);
  int earlier = g->values.count;
  bool has_room = loop.types.c != TILE_F16; // For more products in its exact range.
  if (has_room && gen_one_in(g, 10))
    loop.sum = write_loop(g, loop);
  GenValue *sum = has_room && gen_one_in(g, 6) ? nest_loop(g, loop) : write_loop(g, loop);
  for (int i = 0; i < 2 && has_room && !g->has_faded && gen_has_room(g) && gen_one_in(g, 3); i++) // As a residual.
    sum = add_load(g, sum, loop.rows, loop.columns);
  if (!g->has_faded && !g->is_plain && gen_one_in(g, 8))
    gen_scatter_matrix(g, sum);
  if (!g->has_faded)
    return sum;
  // Fading can make a sum -0, and tensor cores need not keep that sign. Adding +0 clears it, and no later
  // op may see the sum without that.
  g->values.count = earlier;
  return gen_binary(g, "addf", "", sum, gen_constant(g, shape, 0));
}

void gen_sweep(Gen *g) {
  static const int64_t heights[] = {1, 4, 16, 32, 64};
  if (g->is_threads)
    return;
  GenSide rows = {.step = GEN_PICK(g, heights), .index = g->ids[0]};
  rows.extent = gen_span(g, rows.step, g->counts[0]);
  GenWalk walk = {.side = new_side(g, GEN_MAX_STREAM_TRIPS), .count = 1};
  walk.carried[0] = gen_constant(g, gen_matrix(TILE_F32, rows.step, walk.side.step), 0);
  gen_begin_walk(g, &walk, rows.index, 0);
  walk.carried[0] = add_load(g, walk.carried[0], rows, walk.side);
  gen_end_walk(g, &walk);
}
