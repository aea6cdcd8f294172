// The ways in which a loop may count its way along a matrix.
#include "execution/fuzz/matrix.h"

// `each` times 2, and then `rest`, summed by a loop of scalars.
static GenValue *summed(Gen *g, int64_t each, int64_t rest) {
  GenValue *zero = gen_number(g, 0), *one = gen_number(g, 1), *two = gen_number(g, 2), *first = gen_number(g, rest);
  GenValue *term = gen_number(g, each);
  return gen_op(g, zero->shape,
                "scf.for %%term = %s to %s step %s iter_args(%%total = %s) -> index { %%more = arith.addi %%total, %s "
                ": index scf.yield %%more : index }",
                zero->name, two->name, one->name, first->name, term->name);
}

// It is never more than the side has tiles.
static GenValue *trip_count(Gen *g, GenSide side, GenValue *row) {
  int64_t tiles = (side.extent + side.step - 1) / side.step;
  GenValue *all = gen_number(g, tiles), *some;
  switch (g->is_plain ? 0 : gen_below(g, 8)) {
  case 1: return summed(g, tiles / 2, tiles % 2);
  case 2: some = gen_loaded_index(g, 2 * tiles); break;
  case 3: some = gen_binary(g, "", "addi", row, gen_index(g, 5)); break;
  case 4: // A slope along the axis that mostly runs fastest.
    some = gen_number(g, gen_below(g, tiles + 1));
    some = gen_binary(g, "", gen_one_in(g, 2) ? "addi" : "subi", some, g->ids[g->rank - 1]);
    break;
  default: return all;
  }
  return gen_binary(g, "", "minsi", some, all);
}

// Returns the loop's variable.
static GenValue *begin_level(Gen *g, GenWalk *walk, GenValue *const *bounds, GenValue *counter) {
  struct GenLevel *level = &walk->level[walk->levels++];
  *level = (struct GenLevel){gen_open(g), gen_name(g), NULL};
  int count = walk->count + (counter != NULL);
  GenValue *inner[GEN_MOST_SUMS + 1], *variable = gen_declare(g, bounds[0]->shape);
  walk->carried[walk->count] = counter;
  const char *arguments = gen_bind(g, walk->carried, inner, count);
  gen_line(g, "%s:%d = scf.for %s = %s to %s step %s iter_args(%s) -> (%s) : %s {", level->name, count,
           gen_use(variable), gen_use(bounds[0]), gen_use(bounds[1]), gen_use(bounds[2]), arguments,
           gen_types(g, walk->carried, count), variable->type);
  g->depth++;
  for (int i = 0; i < count; i++)
    gen_use(walk->carried[i] = inner[i]);
  level->counter = counter ? inner[walk->count] : NULL;
  return variable;
}

void gen_begin_walk(Gen *g, GenWalk *walk, GenValue *row, int taps) {
  static const TileElement types[] = {TILE_INDEX, TILE_INDEX, TILE_I32, TILE_I64};
  GenSide *side = &walk->side;
  GenValue *trips = trip_count(g, *side, row);
  for (int i = 0; i < taps; i++) {
    GenValue *bounds[] = {gen_number(g, 0), NULL, NULL};
    bounds[1] = gen_one_in(g, 4) ? gen_loaded_index(g, 3) : gen_number(g, 2 + (taps == 1));
    bounds[2] = gen_number(g, 1);
    GenValue *tap = begin_level(g, walk, bounds, NULL);
    side->tap = i ? gen_binary(g, "", "addi", side->tap, tap) : tap;
  }
  TileShape type = gen_scalar(g->is_plain ? TILE_INDEX : GEN_PICK(g, types));
  bool in_elements = !g->is_plain && gen_one_in(g, 4), carries = !g->is_plain && gen_one_in(g, 4);
  int64_t unit = in_elements ? side->step : 1;
  GenValue *bounds[] = {gen_constant(g, type, !g->is_plain && gen_one_in(g, 8) ? unit : 0), NULL, NULL};
  bounds[2] = gen_constant(g, type, unit);
  bounds[1] = gen_convert(g, trips, type.element);
  if (in_elements)
    bounds[1] = gen_binary(g, "", "muli", bounds[1], bounds[2]);
  GenValue *place = begin_level(g, walk, bounds, carries ? bounds[0] : NULL);
  if (carries) {
    struct GenLevel *level = &walk->level[walk->levels - 1];
    place = level->counter;
    gen_use(level->counter = gen_binary(g, "", "addi", place, bounds[2]));
  }
  gen_use(side->index = gen_convert(g, place, TILE_INDEX));
  if (in_elements) {
    side->start = side->index;
    gen_use(side->index = gen_binary(g, "", "divui", side->start, gen_number(g, unit)));
  }
}

void gen_end_walk(Gen *g, GenWalk *walk) {
  while (walk->levels) {
    const struct GenLevel *level = &walk->level[--walk->levels];
    int count = walk->count + (level->counter != NULL);
    walk->carried[walk->count] = level->counter;
    const char *yielded = gen_list(g, walk->carried, count);
    gen_close(g, level->scope);
    gen_line(g, "scf.yield %s : %s", yielded, gen_types(g, walk->carried, count));
    g->depth--;
    gen_line(g, "}");
    for (int i = 0; i < walk->count; i++) {
      walk->carried[i] = gen_declare(g, walk->carried[i]->shape);
      walk->carried[i]->name = tile_arena_printf(g->arena, "%s#%d", level->name, i);
    }
  }
}
