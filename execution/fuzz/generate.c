// A whole case: its grid, its mix of ops, and the kernel's header.
#include "execution/fuzz/generator.h"

#include <inttypes.h>
#include <string.h>

void gen_ops(Gen *g, int count) {
  static const struct {
    void (*generate)(Gen *);
    int weight;
    bool nests;
  } families[] = {
      {gen_arithmetic, 18, false}, {gen_comparison, 5, false},
      {gen_cast, 8, false},        {gen_approximation, 3, false},
      {gen_unsigned, 5, false},    {gen_rearrangement, 14, false},
      {gen_subtile, 6, false},     {gen_reduction, 13, false},
      {gen_print, 1, false},       {gen_read, 10, false},
      {gen_slice, 3, false},       {gen_checked_access, 5, false},
      {gen_write, 7, false},       {gen_accumulation, 4, false},
      {gen_product, 3, false},     {gen_if, 4, true},
      {gen_for, 5, true},          {gen_while, 2, true},
      {gen_masking, 4, false},     {gen_stream, 4, true},
      {gen_run, 2, true},          {gen_sweep, 2, true},
      {gen_update, 6, false},      {gen_segment, 4, false},
      {gen_elements, 6, false},    {gen_taps, 4, true},
      {gen_unravelled, 3, false},  {gen_interleaved, 3, false},
      {gen_small_types, 6, false}, {gen_move, 8, false},
      {gen_order, 5, false},       {gen_philox, 1, false},
  };
  for (int i = 0; i < count && gen_has_room(g); i++) {
    int chosen = 0;
    for (int family = 0, total = 0; family < TILE_COUNT_OF(families); family++) {
      int weight = families[family].nests && g->depth >= GEN_MAX_DEPTH ? 0 : families[family].weight;
      if (gen_below(g, total += weight) < weight)
        chosen = family;
    }
    (g->spans && gen_one_in(g, 2) ? gen_reduction : families[chosen].generate)(g);
  }
}

static void choose_steps(Gen *g, bool is_product) {
  static const int64_t rows[] = {64, 64, 128, 128, 16, 32, 48, 20}, columns[] = {64, 64, 128, 32, 96, 256, 8, 40};
  static const int64_t budgets[] = {24, 200, 200, 1200, 1200, 4200};
  g->largest = g->is_threads ? 12 : gen_one_in(g, 40) ? 17000 : GEN_PICK(g, budgets);
  TileShape by = gen_shape(g, TILE_F32, g->rank);
  for (int axis = 0; axis < g->rank; axis++)
    g->by[axis] = g->is_threads || is_product ? 1 : by.extents[axis];
  if (!is_product)
    return;
  g->by[g->rank - 2] = rows[gen_below(g, g->is_typical ? 4 : TILE_COUNT_OF(rows))];
  g->by[g->rank - 1] = columns[gen_below(g, g->is_typical ? 6 : TILE_COUNT_OF(columns))];
  if (g->spans) { // Too large for one block, or else cut on a hint.
    static const int64_t tiles[][2] = {{256, 256}, {512, 128}, {128, 512}, {128, 64}, {128, 128}, {64, 256}, {256, 32}};
    memcpy(g->by + g->rank - 2, tiles[gen_below(g, TILE_COUNT_OF(tiles))], sizeof *tiles);
  }
  if (g->is_gradient) {
    g->by[g->rank - 2] = gen_one_in(g, 8) ? 192 : 128;
    g->by[g->rank - 1] = 32 << gen_below(g, 2);
  }
}

static void choose_grid(Gen *g, bool is_product) {
  g->rank = is_product ? 2 + gen_one_in(g, 4) : 1 + gen_below(g, 5) / 2;
  choose_steps(g, is_product);
  g->instances = 1;
  // A hint cuts the tiles of a product only if there are no neighbours to share its operands.
  bool is_lone = is_product && g->spans && g->by[g->rank - 2] * g->by[g->rank - 1] <= 128 * 256;
  for (int axis = 0; axis < g->rank; axis++) {
    int64_t most = g->is_threads            ? (g->rank == 1 ? 150 : 18 / g->rank)
                   : is_product && g->spans ? 1
                   : g->rank == 3           ? 2
                                            : 3;
    bool spanned = g->whole_rows && axis && !g->is_threads;
    int64_t count = spanned || is_lone ? 1 : gen_one_in(g, 200) ? 0 : 1 + gen_below(g, most + g->is_typical);
    int64_t short_by = !spanned && count && gen_below(g, 3) ? gen_below(g, g->by[axis]) : 0;
    bool may_be_ragged = axis + 1 < g->rank && gen_one_in(g, 2);
    g->extents[axis] = count * g->by[axis] - (g->result->aligned && !may_be_ragged ? short_by / 16 * 16 : short_by);
    g->extent_texts[axis] =
        is_lone ? tile_arena_printf(g->arena, "%" PRId64, g->extents[axis]) : gen_extent(g, g->extents[axis]);
    g->instances *= g->counts[axis] = count;
  }
}

static const char *grid_text(Gen *g) {
  static const int blocks[] = {1, 3, 4, 8, 16, 32, 33, 64, 100, 128};
  TileString extents = {0}, steps = {0};
  for (int axis = 0, room = 256; axis < g->rank; axis++) {
    int step = g->is_threads ? GEN_PICK(g, blocks) : (int)g->by[axis];
    if (g->is_threads)
      room /= step = step < room ? step : room;
    tile_string_printf(g->arena, &extents, "%s%s", axis ? ", " : "", g->extent_texts[axis]);
    tile_string_printf(g->arena, &steps, "%s%d", axis ? ", " : "", step);
  }
  if (g->is_threads)
    return tile_arena_printf(g->arena, "threads [%s]", steps.text);
  return tile_arena_printf(g->arena, "grid [%s] by [%s]", extents.text, steps.text);
}

static const char *speed_hints(Gen *g, bool is_product) {
  static const int warps[] = {1, 2, 3, 4, 8, 8, 16};
  if (g->spans && is_product)
    return gen_one_in(g, 4) ? "" : tile_arena_printf(g->arena, "cluster = %d", 2 << gen_below(g, 2));
  if (g->spans)
    return tile_arena_printf(g->arena, "cluster = %d", 2 + gen_below(g, gen_below(g, 4) ? 7 : 15));
  if (g->is_gradient && gen_below(g, 3))
    return "warps = 8";
  if (g->is_threads || gen_below(g, 3))
    return "";
  if (!is_product)
    return tile_arena_printf(g->arena, "warps = %d", GEN_PICK(g, warps));
  int stages = 1 + gen_below(g, 4);
  if (gen_one_in(g, 3))
    return tile_arena_printf(g->arena, "warps = %d, stages = %d", 4 << gen_below(g, 2), stages);
  return tile_arena_printf(g->arena, "stages = %d, cluster = %d", stages, 1 + gen_below(g, 2));
}

static const char *hints_text(Gen *g, bool is_product) {
  const char *hints = speed_hints(g, is_product);
  if (gen_one_in(g, 8))
    hints = tile_arena_printf(g->arena, "%s%sdependent_launch = 1", hints, *hints ? ", " : "");
  if (!g->may_round_sums && gen_one_in(g, 3))
    hints = tile_arena_printf(g->arena, "%s%ssplit = %d", hints, *hints ? ", " : "", (int)(2 + gen_below(g, 7)));
  return *hints ? tile_arena_printf(g->arena, " attributes {%s}", hints) : "";
}

// A size may be named for an argument that then spells its extent otherwise.
static bool is_about_an_extent(const TileCase *test, const char *condition) {
  size_t length = strcspn(condition, " ");
  for (int i = 0; i < test->argument_count; i++) {
    for (int axis = 0; axis < TILE_MAX_RANK; axis++) {
      const char *extent = test->arguments[i].extents[axis];
      if (extent && strlen(extent) == length && !strncmp(extent, condition, length))
        return true;
    }
  }
  return false;
}

static const char *kernel_text(Gen *g, bool is_product) {
  TileString text = {0};
  tile_string_printf(g->arena, &text, "tile.kernel @random(");
  for (int i = 0; i < g->result->argument_count; i++)
    tile_string_printf(g->arena, &text, "%s%%%s: %s", i ? ", " : "", g->result->arguments[i].name,
                       g->result->arguments[i].type);
  tile_string_printf(g->arena, &text, ") %s", grid_text(g));
  TileString where = {0};
  for (int i = 0; i < g->conditions.count; i++)
    if (is_about_an_extent(g->result, g->conditions.items[i]))
      tile_string_printf(g->arena, &where, "%s%s", where.text ? ", " : "", g->conditions.items[i]);
  if (where.text)
    tile_string_printf(g->arena, &text, " where [%s]", where.text);
  tile_string_printf(g->arena, &text, "%s {\n%s}\n", hints_text(g, is_product), g->body.text);
  return text.text;
}

void tile_generate_case(TileArena *arena, uint64_t seed, bool prints, TileCase *result) {
  Gen state = {.arena = arena, .random = seed, .result = result, .prints = prints}, *g = &state;
  g->random = tile_random_next(&g->random);
  *result = (TileCase){.seed = seed};
  bool is_product = seed % TILE_PRODUCT_SEEDS == 0;
  g->is_typical = is_product && gen_below(g, 3);
  g->is_threads = !is_product && gen_one_in(g, 6);
  result->aligned = g->is_typical || gen_below(g, 10) < 4;
  result->ahead_of_time = gen_one_in(g, 5);
  g->spans = !g->is_threads && gen_one_in(g, 6);
  result->sm = gen_below(g, 3) || g->spans ? 90 : gen_one_in(g, 3) ? 89 : 80;
  g->whole_rows = !is_product && gen_one_in(g, 4);
  g->is_plain = g->is_typical && gen_one_in(g, 3);
  g->is_gradient = g->is_typical && seed / TILE_PRODUCT_SEEDS % 5 == 4;
  g->is_plain |= (g->is_gradient || (is_product && g->spans)) && gen_below(g, 3);
  choose_grid(g, is_product);

  // The first out has the grid's extents, which `threads` needs and which gives their names a meaning.
  GenHandle out =
      gen_grid_argument(g, TILE_HANDLE_OUT, g->is_plain ? (TileElement)(TILE_F16 + gen_below(g, 2)) : gen_element(g));
  GenScope scope = gen_open(g);
  for (int axis = 0; axis < g->rank; axis++)
    gen_use(g->ids[axis] = gen_op(g, gen_scalar(TILE_INDEX), "tile.id %d", axis));
  const char *ids = gen_list(g, g->ids, g->rank);
  TileShape shape = g->is_threads ? gen_scalar(out.element) : gen_tile(out.element, g->rank, g->by);
  GenValue *value = NULL;
  if (is_product) {
    value = g->is_gradient ? gen_gradient_loop(g) : gen_product_loop(g);
    shape = gen_with(value->shape, out.element);
    value = g->is_plain ? gen_convert(g, value, out.element) : NULL;
    if (g->is_plain && gen_one_in(g, 3))
      gen_store_in_segment(g, value);
    gen_ops(g, g->is_plain ? 0 : gen_below(g, 5) / 2);
  } else {
    GenHandle in = gen_grid_argument(g, TILE_HANDLE_IN, gen_element(g));
    TileShape loaded = gen_with(shape, in.element);
    gen_op(g, loaded, "tile.load %s[%s] : %s -> %s", in.name, ids, in.type, gen_type(g, loaded));
    TILE_PUSH(arena, &g->handles, in);
    gen_ops(g, 1 + gen_below(g, 10));
  }
  if (!value)
    value = gen_value(g, shape);
  GenHandle part = {.kind = TILE_HANDLE_PART, .element = out.element, .rank = g->rank};
  for (int axis = 0; axis < g->rank; axis++)
    part.extents[axis] = g->by[axis];
  const char *type = gen_handle_type(g, &part, NULL);
  gen_line(g, "%%mine = tile.partition %s[%s] : %s -> %s", out.name, ids, out.type, type);
  gen_line(g, "tile.store %s, %%mine : %s, %s", gen_use(value), value->type, type);
  gen_close(g, scope);

  result->source = kernel_text(g, is_product);
  tile_lay_out_case(result, &g->random);
}
