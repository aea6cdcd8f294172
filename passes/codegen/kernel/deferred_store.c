// When a TMA store is sent. A deferred one waits in registers, and each of the next instance's first trips sends one
// panel of it while the tensor cores run. A block's last instance sends its own.
#include "passes/analysis/alignment.h"
#include "passes/analysis/stream.h"
#include "passes/codegen/kernel/control_flow.h"
#include "passes/codegen/kernel/walk.h"
#include "passes/codegen/memory/memory.h"

enum { PANEL_WORDS = STORE_BUFFER_BYTES / WARP_LANES / 4 };

typedef struct Deferred {
  TmaStore store;
  TileElement element;
  Val trips; // Of the loop that sends. Every instance has as many.
  Val due, active, corner[TILE_MAX_RANK];
  Val *words;
} Deferred;

void prepare_deferred(Lowering *L, MlirOperation write) {
  Ir *b = L->b;
  Deferred *d = L->roles->deferred = TILE_NEW(L->arena, Deferred, 1);
  TileStagedAccess access = tile_access_of(write);
  d->store = tma_store_of(L, write, L->roles->op);
  d->element = element_of(access.value);
  d->words = TILE_NEW(L->arena, Val, d->store.layout->registers / 2);
  carry_along(L, &d->due, ir_bool(b, false));
  carry_along(L, &d->active, ir_bool(b, false));
  for (int axis = 0; axis < access.rank; axis++)
    carry_along(L, &d->corner[axis], ir_i32(b, 0));
  for (int i = 0; i < d->store.layout->registers / 2; i++)
    carry_along(L, &d->words[i], ir_i32(b, 0));
}

static const Val *kept_registers(Lowering *L, const Deferred *d) {
  Val *regs = TILE_NEW(L->arena, Val, d->store.layout->registers);
  ir_unpack(L->b, d->words, ir_type(d->element), d->store.layout->registers, regs);
  return regs;
}

void lower_send(Lowering *L, MlirOperation op) {
  Ir *b = L->b;
  Deferred *d = L->roles->deferred;
  const Loop *loop = loop_with(L, operand_of(op, 0));
  d->trips = loop->trips;
  ir_if_begin(b, ir_and(b, d->due, ir_less(b, loop->trip, ir_like(b, loop->trip, d->store.panels))));
  // Picking the panel's words keeps the code to one copy, which ptxas takes far less time over.
  const Val *regs = kept_registers(L, d);
  Tile *panel = NULL;
  Val picked[PANEL_WORDS] = {0}, words[PANEL_WORDS], number = ir_resize(b, loop->trip, TILE_I32);
  for (int i = 0; i < d->store.panels; i++) {
    panel = panel_of(L, &d->store, d->element, regs, i);
    for (int word = ir_pack(b, panel->layout->registers, panel->regs, words) - 1; word >= 0; word--)
      picked[word] = i ? ir_select(b, ir_equals(b, number, i), words[word], picked[word]) : words[word];
  }
  ir_unpack(b, picked, ir_type(d->element), panel->layout->registers, panel->regs);
  store_panel(L, &d->store, number, panel, d->corner, d->active);
  ir_if_end(b, 0, NULL);
}

// The block's last instances may all have passed the branch by.
void send_what_is_left(Lowering *L) {
  const Deferred *d = L->roles->deferred;
  if (!d || tile_op_kind(parent_of(d->store.op)) != TILE_OP_SCF_IF)
    return;
  ir_if_begin(L->b, ir_and(L->b, d->due, ir_not(L->b, L->roles->more_items)));
  store_panels(L, &d->store, d->element, kept_registers(L, d), d->corner, d->active);
  ir_if_end(L->b, 0, NULL);
}

// Keeps the tile for the next instance to send, and returns whether it will.
static Val put_off(Lowering *L, Deferred *d, const Val *regs, Val by_tma) {
  Ir *b = L->b;
  ir_pack(b, d->store.layout->registers, regs, d->words);
  d->active = store_corner(L, d->store.op, d->corner);
  return d->due = ir_and(b, ir_and(b, by_tma, L->roles->more_items),
                         ir_at_most(b, ir_like(b, d->trips, d->store.panels), d->trips));
}

void lower_tma_store(Lowering *L, MlirOperation write) {
  TileStagedAccess access = tile_access_of(write);
  TmaStore store = tma_store_of(L, write, L->roles->op);
  Val corner[TILE_MAX_RANK], wanted = store_corner(L, write, corner);
  const Tile *tile = tile_of(L, access.value);
  const Val *regs = tile->regs;
  bool deferred = tile_has(write, TILE_KEY_DEFERRED);
  Window window = window_of(L, &access);
  Val by_tma = is_piece_of_slice(access.handle) ? tma_can_store(L, &window) : ir_bool(L->b, true);
  // A later trip may store the same piece, in which each lane has the same elements.
  if (!access.accumulates && repeats(L->V, write))
    ir_do(L->b, TILE_INSTR_TMA_DRAIN, IR_NO_PARAMS, IR_NO_OPERANDS);
  if (deferred) {
    Val later = put_off(L, L->roles->deferred, regs, by_tma);
    regs = kept_registers(L, L->roles->deferred);
    ir_if_begin(L->b, ir_not(L->b, later));
  }
  if (!ir_is(by_tma, 1)) {
    ir_if_begin(L->b, ir_not(L->b, by_tma));
    write_window(L, &access, &window);
    ir_else(L->b, 0, NULL);
  }
  store_panels(L, &store, tile->element, regs, corner, wanted);
  if (!ir_is(by_tma, 1))
    ir_if_end(L->b, 0, NULL);
  if (deferred)
    ir_if_end(L->b, 0, NULL);
}
