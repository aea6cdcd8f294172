#include "passes/codegen/threads/sync.h"

// Lists are never changed, so a state is cheap to keep.
typedef struct TouchList {
  Touch touch;
  const struct TouchList *next;
} TouchList;

typedef struct OpenLoop {
  SyncState entry;
  const TouchList *head; // What the body may touch before its first barrier.
} OpenLoop;

typedef struct Sync {
  SyncState state;
  TILE_ARRAY(OpenLoop) loops;
} Sync;

void sync_init(Lowering *L) { L->sync = TILE_NEW(L->arena, Sync, 1); }
SyncState sync_state(const Lowering *L) { return L->sync->state; }
void sync_restore(Lowering *L, SyncState state) { L->sync->state = state; }

void sync_barrier(Lowering *L, const char *reason) {
  if (L->threads == 1)
    return;
  explain(L, "barrier: %s", reason);
  if (L->barrier)
    ir_do(L->b, TILE_INSTR_BAR_SYNC, IR_PARAMS(L->threads), IR_LIST(ir_i32(L->b, L->barrier)));
  else
    ir_barrier(L->b);
  L->sync->state = (SyncState){.fenced_loops = L->sync->loops.count};
}

static bool same_owners(const Touch *a, const Touch *c) {
  return a->layout && c->layout && mlirTypeEqual(a->piece, c->piece) && a->axes == c->axes &&
         layout_equal(a->layout, c->layout);
}

static bool conflict(const Touch *a, const Touch *c) {
  if (a->argument != c->argument || !(a->writes || c->writes))
    return false;
  if (a->argument == SHARED_MEMORY)
    return a->begin < c->end && c->begin < a->end &&
           !(a->warp_pitch && a->warp_pitch == c->warp_pitch && a->begin == c->begin);
  // All replicas read an element, and one writes it.
  return !same_owners(a, c) || (a->writes != c->writes && layout_has_replicas(a->layout));
}

static bool any_conflict(const TouchList *list, const Touch *touch) {
  for (; list; list = list->next)
    if (conflict(&list->touch, touch))
      return true;
  return false;
}

static const TouchList *with(Lowering *L, const TouchList *list, Touch touch) {
  for (const TouchList *item = list; item; item = item->next) {
    const Touch *old = &item->touch;
    if (old->argument == touch.argument && old->writes == touch.writes && old->begin == touch.begin &&
        old->end == touch.end && old->warp_pitch == touch.warp_pitch && (same_owners(old, &touch) || !old->layout))
      return list;
  }
  return tile_arena_copy(L->arena, &(TouchList){touch, list}, 1, sizeof(TouchList));
}

bool sync_conflicts(const Lowering *L, Touch touch) { return any_conflict(L->sync->state.pending, &touch); }

void sync_touch(Lowering *L, Touch touch, const char *reason) {
  if (sync_conflicts(L, touch))
    sync_barrier(L, reason);
  sync_note(L, touch);
}

void sync_with_last_trip(Lowering *L, const char *reason) {
  if (L->sync->state.fenced_loops < L->sync->loops.count)
    sync_barrier(L, reason);
}

void sync_note(Lowering *L, Touch touch) {
  Sync *sync = L->sync;
  sync->state.pending = with(L, sync->state.pending, touch);
  for (int i = sync->state.fenced_loops; i < sync->loops.count; i++)
    sync->loops.items[i].head = with(L, sync->loops.items[i].head, touch);
}

void sync_proxies(Lowering *L, int until) {
  for (Val node = L->b->region->first; node; node = node->next)
    if (node->kind == TILE_OP_INSTR && node->number == TILE_INSTR_FENCE_ASYNC && node->id >= until)
      return;
  ir_do(L->b, TILE_INSTR_FENCE_ASYNC, IR_NO_PARAMS, IR_NO_OPERANDS);
}

void sync_join(Lowering *L, SyncState other) {
  SyncState *state = &L->sync->state;
  for (const TouchList *item = other.pending; item; item = item->next)
    state->pending = with(L, state->pending, item->touch);
  state->fenced_loops = min_int(state->fenced_loops, other.fenced_loops);
}

void sync_forget_global(Lowering *L) {
  const TouchList *kept = NULL;
  for (const TouchList *item = L->sync->state.pending; item; item = item->next)
    if (item->touch.argument == SHARED_MEMORY)
      kept = with(L, kept, item->touch);
  L->sync->state.pending = kept;
}

void sync_loop_begin(Lowering *L) { TILE_PUSH(L->arena, &L->sync->loops, (OpenLoop){.entry = L->sync->state}); }

void sync_loop_end(Lowering *L) {
  Sync *sync = L->sync;
  OpenLoop loop = sync->loops.items[sync->loops.count - 1];
  for (const TouchList *item = loop.head; item; item = item->next)
    if (sync_conflicts(L, item->touch))
      sync_barrier(L, "the next iteration touches what other threads touched in this one");
  sync->loops.count--;
  sync_join(L, loop.entry);
}
