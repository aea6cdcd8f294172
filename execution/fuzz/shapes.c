// Random ops that move elements between threads: rearrangements, subtiles, reductions, scans and prints.
#include "execution/fuzz/generator.h"

static int64_t divisor_of(Gen *g, int64_t number) {
  int64_t chosen = 1;
  for (int64_t d = 2, seen = 1; d <= number; d++)
    if (number % d == 0 && gen_below(g, ++seen) == 0)
      chosen = d;
  return chosen;
}

static GenValue *retype(Gen *g, const char *op, GenValue *value, TileShape to) {
  return gen_op(g, to, "tile.%s %s : %s -> %s", op, gen_use(value), value->type, gen_type(g, to));
}

static void transpose(Gen *g, GenValue *value) {
  int order[TILE_MAX_RANK], rank = value->shape.rank;
  for (int i = 0; i < rank; i++) {
    int other = gen_below(g, i ? i : 1); // Sattolo's shuffle: no axis stays.
    order[i] = other < i ? order[other] : 0;
    order[other] = i;
  }
  int64_t extents[TILE_MAX_RANK];
  TileString text = {0};
  for (int axis = 0; axis < rank; axis++) {
    extents[axis] = value->shape.extents[order[axis]];
    tile_string_printf(g->arena, &text, "%s%d", axis ? ", " : "", order[axis]);
  }
  TileShape to = gen_tile(value->shape.element, rank, extents);
  gen_op(g, to, "tile.transpose %s [%s] : %s -> %s", gen_use(value), text.text, value->type, gen_type(g, to));
}

static void reshape(Gen *g, GenValue *value) {
  int rank = 1 + gen_below(g, 4);
  int64_t extents[TILE_MAX_RANK], rest = value->shape.count;
  for (int axis = 0; axis < rank; axis++)
    rest /= extents[axis] = axis + 1 < rank ? divisor_of(g, rest) : rest;
  retype(g, "reshape", value, gen_tile(value->shape.element, rank, extents));
}

// Broadcasts a value, with some of its axes cut to 1 or gone, to the shape of one in the pool or to a larger one.
static void broadcast(Gen *g, GenValue *value) {
  TileShape to = value->shape;
  if (to.count * 2 <= g->largest && to.rank < 4 && gen_one_in(g, 2)) {
    int64_t extents[TILE_MAX_RANK], room = g->largest / to.count;
    int at = gen_below(g, to.rank + 1);
    for (int axis = 0; axis <= to.rank; axis++)
      extents[axis] = axis == at ? 1 : to.extents[axis - (axis > at)];
    if (at)
      value = retype(g, "reshape", value, gen_tile(to.element, to.rank + 1, extents));
    extents[at] = 2 + gen_below(g, (room < 40 ? room : 40) - 1);
    retype(g, "broadcast", value, gen_tile(to.element, to.rank + 1, extents));
    return;
  }
  int64_t extents[TILE_MAX_RANK];
  int gone = gen_one_in(g, 3) ? gen_below(g, to.rank) : 0;
  for (int axis = gone; axis < to.rank; axis++)
    extents[axis - gone] = gen_one_in(g, 2) ? 1 : to.extents[axis];
  GenValue *wide = retype(g, "broadcast", gen_value(g, gen_tile(to.element, to.rank - gone, extents)), to);
  gen_op(g, to, "arith.%s %s, %s : %s", tile_element_is_float(to.element) ? "subf" : "xori", gen_use(value),
         gen_use(wide), value->type);
}

void gen_rearrangement(Gen *g) {
  GenValue *value = gen_any_tile(g);
  int kind = gen_below(g, 3);
  (kind == 0 && value->shape.rank > 1 ? transpose : kind == 1 ? broadcast : reshape)(g, value);
}

void gen_subtile(Gen *g) {
  GenValue *big = gen_any_tile(g), *indices[TILE_MAX_RANK];
  int rank = big->shape.rank;
  bool is_scalar = gen_one_in(g, 5);
  int64_t extents[TILE_MAX_RANK];
  for (int axis = 0; axis < rank; axis++) {
    int64_t whole = big->shape.extents[axis];
    extents[axis] = is_scalar ? 1 : gen_one_in(g, 2) ? whole : divisor_of(g, whole);
    indices[axis] = gen_constant(g, gen_scalar(TILE_INDEX), gen_below(g, whole / extents[axis]));
    if (gen_below(g, 3))
      continue;
    // A constant that is out of range is refused, so a run-time zero is added to whatever the index is.
    GenValue *index = gen_index(g, whole / extents[axis]);
    GenValue *zero =
        gen_op(g, index->shape, "arith.minui %s, %s : index", g->ids[0]->name, gen_constant(g, index->shape, 0)->name);
    indices[axis] = gen_op(g, index->shape, "arith.addi %s, %s : index", gen_use(index), gen_use(zero));
  }
  TileShape shape = is_scalar ? gen_scalar(big->shape.element) : gen_tile(big->shape.element, rank, extents);
  const char *at = gen_list(g, indices, rank);
  if (gen_one_in(g, 2)) {
    gen_op(g, shape, "tile.extract %s[%s] : %s -> %s", gen_use(big), at, big->type, gen_type(g, shape));
  } else {
    GenValue *sub = gen_value(g, shape);
    gen_op(g, big->shape, "tile.insert %s into %s[%s] : %s into %s", gen_use(sub), gen_use(big), at, sub->type,
           big->type);
  }
}

// Both are associative and neither is commutative: the first greatest with its companion, and composing x -> ax + b.
static void write_combiner(Gen *g, const char *first, const char *second, bool composes) {
  gen_line(g, "^bb0(%%a: %s, %%p: %s, %%b: %s, %%q: %s):", first, second, first, second);
  if (composes) {
    gen_line(g, "  %%c = arith.muli %%a, %%b : %s", first);
    gen_line(g, "  %%t = arith.muli %%p, %%b : %s", first);
    gen_line(g, "  %%r = arith.addi %%t, %%q : %s", first);
  } else {
    gen_line(g, "  %%t = arith.cmpi sgt, %%b, %%a : %s", first);
    gen_line(g, "  %%c = arith.select %%t, %%b, %%a : %s", first);
    gen_line(g, "  %%r = arith.select %%t, %%q, %%p : %s", second);
  }
  gen_line(g, "  tile.yield %%c, %%r : %s, %s", first, second);
  gen_line(g, "}");
}

// One op on each operand, of those that are exact in any order.
static void write_commuting_combiner(Gen *g, GenValue *const inputs[2]) {
  static const char *const on_integers[] = {"addi", "muli", "andi", "ori", "xori", "minsi", "maxsi", "minui", "maxui"};
  static const char *const on_floats[] = {"minnumf", "maxnumf", "minimumf", "maximumf"};
  const char *types[] = {tile_element_name(inputs[0]->shape.element), tile_element_name(inputs[1]->shape.element)};
  gen_line(g, "^bb0(%%a0: %s, %%a1: %s, %%b0: %s, %%b1: %s):", types[0], types[1], types[0], types[1]);
  for (int i = 0; i < 2; i++) {
    const char *op =
        tile_element_is_float(inputs[i]->shape.element) ? GEN_PICK(g, on_floats) : GEN_PICK(g, on_integers);
    bool swaps = gen_one_in(g, 2);
    gen_line(g, "  %%c%d = arith.%s %%%c%d, %%%c%d : %s", i, op, "ab"[swaps], i, "ba"[swaps], i, types[i]);
  }
  gen_line(g, "  tile.yield %%c0, %%c1 : %s, %s", types[0], types[1]);
  gen_line(g, "}");
}

static void general(Gen *g, GenValue *value, const char *axes, TileShape to, bool scans) {
  static const TileElement keys[] = {TILE_I8, TILE_I16, TILE_I32, TILE_I64};
  bool composes = gen_one_in(g, 2);
  GenValue *inputs[2], *results[2];
  inputs[0] = gen_convert(g, value, GEN_PICK(g, keys));
  if (composes) { // Odd factors never multiply to 0, which would hide the earlier elements.
    GenValue *one = gen_constant(g, inputs[0]->shape, 1);
    inputs[0] = gen_op(g, one->shape, "arith.ori %s, %s : %s", gen_use(inputs[0]), one->name, one->type);
  }
  inputs[1] = gen_value(g, composes ? inputs[0]->shape : gen_with(value->shape, gen_element(g)));
  for (int i = 0; i < 2; i++)
    results[i] = gen_declare(g, gen_with(to, inputs[i]->shape.element));
  gen_line(g, "%s, %s = tile.%s %s dim %s : %s%s%s {", results[0]->name, results[1]->name, scans ? "scan" : "reduce",
           gen_list(g, inputs, 2), axes, gen_types(g, inputs, 2), scans ? "" : " -> ",
           scans ? "" : gen_types(g, results, 2));
  if (!composes && tile_element_bits(inputs[1]->shape.element) >= 16 && gen_one_in(g, 2))
    write_commuting_combiner(g, inputs);
  else
    write_combiner(g, tile_element_name(inputs[0]->shape.element), tile_element_name(inputs[1]->shape.element),
                   composes);
}

void gen_reduction(Gen *g) {
  GenValue *value = gen_any_tile(g);
  TileShape from = value->shape, to = from;
  int axis = gen_below(g, from.rank);
  for (int other = 0; g->spans && other < from.rank; other++)
    axis = from.extents[other] > from.extents[axis] ? other : axis;
  bool scans = gen_one_in(g, 3), keeps = gen_one_in(g, 2), is_float = tile_element_is_float(from.element);
  const char *axes = tile_arena_printf(g->arena, "%d%s", axis, scans && gen_one_in(g, 2) ? " reverse" : "");
  if (!scans) {
    unsigned chosen = 1u << axis | (gen_one_in(g, 3) ? (unsigned)gen_below(g, 1 << from.rank) : 0);
    TileString list = {0};
    int rank = 0;
    for (axis = 0; axis < from.rank; axis++) {
      if (chosen >> axis & 1)
        tile_string_printf(g->arena, &list, "%s%d", list.text ? ", " : "", axis);
      if (keeps || !(chosen >> axis & 1))
        to.extents[rank++] = chosen >> axis & 1 ? 1 : from.extents[axis];
    }
    axes = list.text && chosen & (chosen - 1) ? tile_arena_printf(g->arena, "[%s]", list.text) : axes;
    to = rank ? gen_tile(from.element, rank, to.extents) : gen_scalar(from.element);
  }
  if (gen_one_in(g, 5)) {
    general(g, value, axes, to, scans);
    return;
  }
  TileCombine combine =
      gen_one_in(g, 3) ? TILE_COMBINE_ADD : gen_below(g, is_float ? TILE_COMBINE_UMIN : TILE_COMBINE_STORE);
  if (is_float && combine <= TILE_COMBINE_MUL)
    value = gen_tame(g, value, from.element, combine == TILE_COMBINE_ADD ? 7 : 1);
  if (scans) {
    gen_op(g, to, "tile.scan %s %s dim %s : %s", tile_combine_name(combine), gen_use(value), axes, value->type);
    return;
  }
  GenValue *reduced = gen_op(g, to, "tile.reduce %s %s dim %s : %s -> %s", tile_combine_name(combine), gen_use(value),
                             axes, value->type, gen_type(g, to));
  if (keeps && gen_one_in(g, 2))
    retype(g, "broadcast", reduced, from);
}

void gen_print(Gen *g) {
  GenValue *value = gen_any(g);
  if (g->prints && value->shape.count <= 100)
    gen_line(g, "tile.print \"{}: 100%% {}\", %s, %s : index, %s", g->ids[0]->name, value->name, value->type);
}
