// Random branches and loops. No loop makes more than GEN_MAX_TRIPS trips.
#include "execution/core/number.h"
#include "execution/fuzz/generator.h"

enum { MOST_CARRIED = 3 };

// The values that a region takes in and gives back. A while loop's counter comes after them.
typedef struct Carried {
  int count;
  GenValue *initial[MOST_CARRIED + 1], *inner[MOST_CARRIED + 1];
  const char *results; // The name of the op's results.
} Carried;

static Carried choose_carried(Gen *g) {
  Carried carried = {.count = gen_below(g, MOST_CARRIED + 1), .results = gen_name(g)};
  for (int i = 0; i < carried.count; i++) {
    gen_use(carried.initial[i] = gen_any(g));
    g->may_round_sums |= carried.initial[i]->shape.element == TILE_F32;
  }
  return carried;
}

static const char *results_text(Gen *g, const Carried *carried, int count) {
  return count ? tile_arena_printf(g->arena, "%s:%d = ", carried->results, count) : "";
}

const char *gen_bind(Gen *g, GenValue *const *initial, GenValue **inner, int count) {
  TileString text = {0};
  for (int i = 0; i < count; i++) {
    inner[i] = gen_declare(g, initial[i]->shape);
    tile_string_printf(g->arena, &text, "%s%s = %s", i ? ", " : "", inner[i]->name, gen_use(initial[i]));
  }
  return text.text;
}

static void finish_region(Gen *g, GenScope scope, const Carried *carried, GenValue *counter, int step) {
  g->depth++;
  gen_ops(g, 1 + gen_below(g, 3));
  GenValue *yielded[MOST_CARRIED + 1];
  int count = carried->count;
  for (int i = 0; i < count; i++)
    gen_use(yielded[i] = gen_value(g, carried->initial[i]->shape));
  if (counter) {
    bool adds = gen_one_in(g, 2);
    GenValue *by = gen_constant(g, counter->shape, adds ? step : -step);
    gen_use(yielded[count++] = gen_op(g, counter->shape, "arith.%s %s, %s : i32", adds ? "addi" : "subi",
                                      gen_use(counter), gen_use(by)));
  }
  gen_close(g, scope);
  if (count)
    gen_line(g, "scf.yield %s : %s", gen_list(g, yielded, count), gen_types(g, yielded, count));
  g->depth--;
}

static void finish_op(Gen *g, const Carried *carried) {
  gen_line(g, "}");
  for (int i = 0; i < carried->count; i++)
    gen_declare(g, carried->initial[i]->shape)->name = tile_arena_printf(g->arena, "%s#%d", carried->results, i);
}

void gen_if(Gen *g) {
  GenValue *index = gen_index(g, 3);
  GenValue *one = gen_constant(g, index->shape, 1);
  GenValue *condition = gen_op(g, gen_scalar(TILE_I1), "arith.cmpi %s, %s, %s : index", gen_one_in(g, 2) ? "ne" : "slt",
                               gen_use(index), one->name);
  Carried carried = choose_carried(g);
  gen_line(g, "%sscf.if %s -> (%s) {", results_text(g, &carried, carried.count), gen_use(condition),
           gen_types(g, carried.initial, carried.count));
  finish_region(g, gen_open(g), &carried, NULL, 0);
  if (carried.count || gen_one_in(g, 2)) {
    gen_line(g, "} else {");
    finish_region(g, gen_open(g), &carried, NULL, 0);
  }
  finish_op(g, &carried);
}

// The lower bound, upper bound and step.
static void choose_range(Gen *g, GenValue **range, bool is_unsigned) {
  static const TileElement types[] = {TILE_INDEX, TILE_INDEX, TILE_INDEX, TILE_I32, TILE_I8, TILE_I64};
  TileShape shape = gen_scalar(GEN_PICK(g, types));
  int64_t step = 1 + gen_below(g, 2), start = gen_below(g, 2);
  int kind = gen_below(g, 8);
  if (kind == 0) { // So near the end of the type that the last step would wrap.
    uint64_t end = tile_low_bits(tile_element_bits(shape.element) - !is_unsigned);
    range[0] = gen_constant(g, shape, (int64_t)(end - 7));
    range[1] = gen_constant(g, shape, (int64_t)end);
    range[2] = gen_constant(g, shape, 3);
    return;
  }
  range[0] = gen_constant(g, shape, start);
  if (kind < 4 || is_unsigned)
    range[1] = gen_constant(g, shape, gen_below(g, GEN_MAX_TRIPS + 1));
  else
    range[1] = gen_tame(g, gen_value(g, shape), shape.element, GEN_MAX_TRIPS);
  range[2] =
      kind == 4 && !is_unsigned ? gen_tame(g, gen_value(g, shape), shape.element, 2) : gen_constant(g, shape, step);
}

void gen_for(Gen *g) {
  GenValue *range[3];
  bool is_unsigned = gen_one_in(g, 8);
  choose_range(g, range, is_unsigned);
  for (int i = 0; i < 3; i++)
    gen_use(range[i]);
  Carried carried = choose_carried(g);
  GenScope scope = gen_open(g);
  GenValue *variable = gen_declare(g, range[0]->shape);
  const char *arguments = "";
  if (carried.count)
    arguments = tile_arena_printf(g->arena, " iter_args(%s) -> (%s)",
                                  gen_bind(g, carried.initial, carried.inner, carried.count),
                                  gen_types(g, carried.initial, carried.count));
  gen_line(g, "%sscf.for %s%s = %s to %s step %s%s : %s {", results_text(g, &carried, carried.count),
           is_unsigned ? "unsigned " : "", variable->name, range[0]->name, range[1]->name, range[2]->name, arguments,
           variable->type);
  finish_region(g, scope, &carried, NULL, 0);
  finish_op(g, &carried);
}

void gen_while(Gen *g) {
  GenValue *limit = gen_tame(g, gen_value(g, gen_scalar(TILE_I32)), TILE_I32, GEN_MAX_TRIPS);
  gen_use(limit);
  Carried carried = choose_carried(g);
  int count = carried.count + 1;
  // It counts between 0 or 1 and the limit.
  bool down = gen_one_in(g, 2), is_strict = gen_one_in(g, 2);
  int step = 1 + gen_below(g, 3);
  bool until_equal = is_strict && step == 1;
  if (until_equal)
    gen_use(limit = gen_binary(g, "", "maxsi", limit, gen_constant(g, limit->shape, 0)));
  GenValue *first = gen_constant(g, limit->shape, !is_strict), *bound = down ? first : limit;
  gen_use(first);
  carried.initial[carried.count] = down ? limit : first;
  const char *types = gen_types(g, carried.initial, count);
  GenScope scope = gen_open(g);
  gen_line(g, "%sscf.while (%s) : (%s) -> (%s) {", results_text(g, &carried, count),
           gen_bind(g, carried.initial, carried.inner, count), types, types);
  g->depth++;
  GenValue *more = gen_op(g, gen_scalar(TILE_I1), "arith.cmpi %s, %s, %s : i32",
                          until_equal ? "ne" : (const char *[]){"sle", "slt", "sge", "sgt"}[2 * down + is_strict],
                          carried.inner[carried.count]->name, bound->name);
  gen_line(g, "scf.condition(%s) %s : %s", gen_use(more), gen_list(g, carried.inner, count), types);
  gen_close(g, scope);
  g->depth--;
  TileString arguments = {0};
  gen_bind(g, carried.initial, carried.inner, count);
  for (int i = 0; i < count; i++)
    tile_string_printf(g->arena, &arguments, "%s%s: %s", i ? ", " : "", carried.inner[i]->name, carried.inner[i]->type);
  gen_line(g, "} do {");
  gen_line(g, "^bb0(%s):", arguments.text);
  finish_region(g, scope, &carried, carried.inner[carried.count], down ? -step : step);
  finish_op(g, &carried);
}
