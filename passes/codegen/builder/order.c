// The order of a region's nodes, where the order in which they were built would keep too many values live.
//
// Lowering finishes each op for a whole tile before it starts the next, so a tile that a thread's registers cannot hold
// is spilled whole, and ptxas takes time that grows with the square of that. But a long row that is only summed, or
// copied to shared memory, need never be held: each pure node can wait until something needs it.
//
// The taps of a stencil have the opposite trouble. To save registers ptxas loads some only when it has used others, and
// so waits for memory several times. They go first, behind a fence.
#include "passes/codegen/builder/node.h"

// ptxas would search the whole of such a region for loads to move up again. Fences this far apart halve its time on a
// sum of 1024 values, and still leave more loads between them than a thread keeps in flight.
enum { NODES_BETWEEN_FENCES = 512 };
// ptxas keeps fewer loads together by itself. With more values at once, too few blocks fit a multiprocessor.
enum { LEAST_TAPS = 16, MOST_LIVE_FOR_TAPS = 112 };

typedef TILE_ARRAY(Val) Vals;

typedef struct Orderer {
  Ir *b;
  TileArena *arena;
  bool has_taps;
  Vals path; // Of the search for what a node needs.
  // By node id:
  Vals *needs;  // The values of its own region that a node uses, itself or within its regions.
  int *visited; // How many of those have been placed.
  bool *placed;
  int *held; // The last measurement to find it live.
  int measurement;
  int terminator; // The id of the node that stands for one.
} Orderer;

static int larger(int x, int y) { return x > y ? x : y; }
static Val maker(Val x) { return x->kind == IR_SLOT ? x->owner : x; }

static void note_uses(Orderer *o, Val user, int count, const Val *values) {
  for (int i = 0; i < count; i++) {
    Val x = values[i], outer = user;
    if (!x->live || !maker(x) || maker(x)->region != x->region)
      continue; // An argument is there from the start.
    while (outer && outer->region != x->region)
      outer = outer->region->owner;
    if (outer)
      TILE_PUSH(o->arena, &o->needs[outer->id], x);
  }
}

static bool can_wait(Val node) {
  return node->kind == TILE_OP_INSTR ? ir_instr_is_pure(node)
                                     : node->type != IR_VOID && node->kind != TILE_OP_GPU_SHUFFLE;
}

// The most values that are live at once.
static int pressure(Orderer *o, const Vals *order) {
  int live = 0, most = 0, now = ++o->measurement;
  for (int i = order->count - 1; i >= 0; i--) {
    Val node = order->items[i];
    live -= o->held[node->id] == now;
    for (int result = 0; result < node->result_count; result++)
      live -= o->held[node->results[result]->id] == now;
    const Vals *needs = &o->needs[node->id];
    for (int need = 0; need < needs->count; need++) {
      Val x = needs->items[need];
      if (!ir_is_constant(x) && o->held[x->id] != now) {
        o->held[x->id] = now;
        live++;
      }
    }
    most = larger(most, live);
  }
  return most;
}

// Adds a node to the order, after those that it needs.
static void place(Orderer *o, Val last, Vals *order) {
  Vals *path = &o->path;
  if (!o->placed[last->id])
    TILE_PUSH(o->arena, path, last);
  while (path->count) {
    Val node = path->items[path->count - 1];
    if (o->visited[node->id] < o->needs[node->id].count) {
      Val first = maker(o->needs[node->id].items[o->visited[node->id]++]);
      if (!o->placed[first->id])
        TILE_PUSH(o->arena, path, first);
    } else {
      o->placed[node->id] = true;
      TILE_PUSH(o->arena, order, node);
      path->count--;
    }
  }
}

static void fence(Ir *b, IrRegion *region) {
  b->region = region;
  ir_do(b, TILE_INSTR_SCHEDULE_FENCE, IR_NO_PARAMS, IR_NO_OPERANDS);
  b->region = b->entry;
}

// The last of the order stands for the terminator.
static void rebuild(Ir *b, IrRegion *region, const Vals *order, int first_fence, int between_fences) {
  region->first = region->last = NULL;
  for (int i = 0; i + 1 < order->count; i++) {
    order->items[i]->next = NULL;
    ir_append(region, order->items[i]);
    if (i + 1 >= first_fence && (i + 1 - first_fence) % between_fences == 0)
      fence(b, region);
  }
}

static bool is_load(Val node) { return node->kind == TILE_OP_INSTR && node->number == TILE_INSTR_LD_GLOBAL; }

// Those of the first stretch that has any.
static void put_loads_first(Orderer *o, IrRegion *region, const Vals *built) {
  Vals order = {0};
  int start = 0, end = 0, loads = 0;
  for (; end < built->count && !is_load(built->items[end]); end++)
    start = can_wait(built->items[end]) ? start : end + 1;
  while (end < built->count && can_wait(built->items[end]))
    loads += is_load(built->items[end++]);
  if (loads < LEAST_TAPS)
    return;
  for (int i = 0; i < end; i++)
    if (i < start || is_load(built->items[i]))
      place(o, built->items[i], &order);
  int loads_end = order.count;
  for (int i = 0; i < built->count; i++)
    place(o, built->items[i], &order);
  if (pressure(o, &order) <= MOST_LIVE_FOR_TAPS)
    rebuild(o->b, region, &order, loads_end, order.count);
}

static int order_region(Orderer *o, IrRegion *region) {
  Vals built = {0};
  int within = 0;
  for (Val node = region->first; node; node = node->next) {
    if (!node->live)
      continue;
    TILE_PUSH(o->arena, &built, node);
    note_uses(o, node, node->operand_count, node->operands);
    for (int i = 0; i < 2 && node->regions[i]; i++)
      within = larger(within, order_region(o, node->regions[i]));
  }
  IrNode terminator = {.kind = TILE_OP_SCF_YIELD, .type = IR_VOID, .region = region, .id = o->terminator};
  o->needs[terminator.id] = (Vals){0};
  o->visited[terminator.id] = 0;
  note_uses(o, &terminator, region->yield_count, region->yields);
  TILE_PUSH(o->arena, &built, &terminator);
  o->placed[terminator.id] = false;

  int before = pressure(o, &built);
  if (o->has_taps && region == o->b->entry && before <= IR_MOST_LIVE)
    put_loads_first(o, region, &built);
  if (before <= IR_MOST_LIVE)
    return larger(within, before);
  // Waiting can also keep more alive, such as all the terms of a sum that is stored late.
  Vals order = {0};
  for (int i = 0; i < built.count; i++)
    if (!can_wait(built.items[i]))
      place(o, built.items[i], &order);
  int after = pressure(o, &order);
  if (after > before / 2)
    return larger(within, before);
  rebuild(o->b, region, &order, NODES_BETWEEN_FENCES, NODES_BETWEEN_FENCES);
  return larger(within, after);
}

int ir_order(Ir *b, bool has_taps) {
  int count = b->node_count + 1;
  Orderer o = {.b = b,
               .arena = b->arena,
               .has_taps = has_taps,
               .needs = TILE_NEW(b->arena, Vals, count),
               .visited = TILE_NEW(b->arena, int, count),
               .placed = TILE_NEW(b->arena, bool, count),
               .held = TILE_NEW(b->arena, int, count),
               .terminator = b->node_count};
  int most = order_region(&o, b->entry);
  ir_mark_live(b);
  return most;
}
