// Random loops with two rounds of products and math between them, as in attention's backward pass.
#include "execution/fuzz/matrix.h"

// Some do not divide into whole panels for two warp groups, or leave room for only one stage.
static const int widths[] = {64, 64, 64, 64, 128, 128, 96, 192, 256};

typedef struct Gradient {
  GenTypes types;
  GenSide rows, columns, depth, width;
  bool is_turned; // The scores have a row for each step of the depth.
} Gradient;

static GenValue *zeros(Gen *g, GenSide rows, GenSide columns) {
  return gen_constant(g, gen_matrix(TILE_F32, rows.step, columns.step), 0);
}

// The products of the instance's own rows with the trip's, less a value for each of either.
static GenValue *scores(Gen *g, const Gradient *loop, GenValue *own, GenValue *other) {
  GenSide down = loop->is_turned ? loop->depth : loop->rows, across = loop->is_turned ? loop->rows : loop->depth;
  GenValue *turned = gen_turn(g, loop->is_turned ? own : other);
  GenValue *dots = gen_multiply(g, loop->types, loop->is_turned ? other : own, turned, zeros(g, down, across));
  if (!gen_has_room(g) || gen_one_in(g, 3))
    return dots;
  GenSide one = {.extent = 1, .step = 1, .index = loop->width.index};
  GenValue *line = gen_one_in(g, 2) ? gen_operand(g, TILE_F32, down, one) : gen_operand(g, TILE_F32, one, across);
  return gen_binary(g, "subf", "", dots, line);
}

// With a row for each of the instance's, or for each step of the depth.
static GenValue *factor(Gen *g, const Gradient *loop, GenValue *scores, bool by_depth) {
  return by_depth == loop->is_turned ? scores : gen_turn(g, scores);
}

static void write_trip(Gen *g, const Gradient *loop, GenValue *const own[2], GenWalk *walk) {
  GenValue **sums = walk->carried, *other = gen_operand(g, loop->types.a, loop->depth, loop->width);
  GenValue *dots = scores(g, loop, own[0], other);
  if (gen_one_in(g, 4))
    dots = gen_hide(g, dots);
  GenValue *weights = gen_tame(g, dots, loop->types.a, GEN_FACTOR_BOUND), *slopes = weights;
  GenValue *values = gen_operand(g, loop->types.a, loop->depth, loop->columns);
  sums[0] = gen_multiply(g, loop->types, factor(g, loop, weights, false), values, sums[0]);
  if (own[1]) {
    GenValue *more =
        scores(g, loop, own[1], gen_one_in(g, 2) ? other : gen_operand(g, loop->types.a, loop->depth, loop->width));
    slopes =
        gen_tame(g, gen_binary(g, "addf", "", gen_tame(g, more, TILE_F32, 9), dots), loop->types.a, GEN_FACTOR_BOUND);
  }
  if (walk->count > 2)
    sums[2] = gen_multiply(g, loop->types, factor(g, loop, slopes, true), own[0], sums[2]);
  if (gen_has_room(g) && gen_below(g, walk->count > 2 ? 2 : 6)) {
    GenValue *crossed = factor(g, loop, gen_one_in(g, 4) ? weights : slopes, true);
    GenValue *term = gen_multiply(g, loop->types, crossed, own[0], zeros(g, loop->depth, loop->width));
    gen_share(g, term, loop->depth, loop->depth.index, loop->width);
  }
  sums[1] = gen_multiply(g, loop->types, factor(g, loop, slopes, false), other, sums[1]);
}

GenValue *gen_gradient_loop(Gen *g) {
  TileElement element = gen_one_in(g, 2) ? TILE_F16 : TILE_BF16;
  Gradient loop = {.types = {element, element, TILE_F32, false},
                   .rows = gen_grid_side(g, g->rank - 2),
                   .columns = gen_grid_side(g, g->rank - 1),
                   .depth = {.step = gen_one_in(g, 5) ? 128 : 64},
                   .width = {.extent = widths[gen_below(g, TILE_COUNT_OF(widths))],
                             .index = gen_constant(g, gen_scalar(TILE_INDEX), 0)},
                   .is_turned = gen_one_in(g, 2)};
  loop.width.step = loop.width.extent;
  loop.depth.extent = loop.depth.step * gen_below(g, 6);
  loop.depth.extent -= loop.depth.extent ? 16 * gen_below(g, 4) : 0;
  loop.depth.text = gen_extent(g, loop.depth.extent);
  GenValue *own[2] = {gen_operand(g, element, loop.rows, loop.width)};
  if (gen_below(g, 4))
    own[1] = gen_one_in(g, 2) ? own[0] : gen_operand(g, element, loop.rows, loop.width);
  GenWalk walk = {.side = loop.depth, .count = 2 + gen_one_in(g, 4)};
  walk.carried[0] = zeros(g, loop.rows, loop.columns);
  walk.carried[1] = zeros(g, loop.rows, loop.width);
  walk.carried[2] = zeros(g, loop.depth, loop.width);
  gen_begin_walk(g, &walk, loop.rows.index, 0);
  loop.depth = walk.side;
  write_trip(g, &loop, own, &walk);
  gen_end_walk(g, &walk);
  for (int i = 1; i < walk.count; i++)
    gen_store(g, walk.carried[i], 0);
  return walk.carried[0];
}
