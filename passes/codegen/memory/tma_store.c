// Stores by TMA. Each warp writes its own 16 rows to a buffer of its own, and its first lane sends them off.
#include "passes/codegen/memory/copy.h"
#include "passes/codegen/threads/shared_access.h"

static int panels_across(const TmaStore *store) {
  return store->layout->shape.extents[1] / store->warps.columns / store->columns;
}
static int pass_rows(const TmaStore *store) { return WARP_ROWS * store->warps.rows; }

TmaStore tma_store_of(Lowering *L, MlirOperation write, MlirOperation roles) {
  Shape shape = shape_of(tile_access_of(write).value);
  int grid[2], box[TILE_MAX_RANK], columns = shape.extents[shape.rank - 1];
  tile_get_ints(write, TILE_KEY_WARP_GRID, 2, grid);
  tile_get_ints(write, TILE_KEY_BOX, TILE_MAX_RANK, box);
  Shape flat = {2, {shape_count(&shape) / columns, columns}};
  TmaStore store = {
      .op = write,
      .layout = keep_layout(L->V, layout_mma_c(flat, L->threads, (WarpGrid){.rows = grid[0], .columns = grid[1]})),
      .warps = {.rows = grid[0], .columns = grid[1]},
      .columns = box[shape.rank - 1],
      .begin = tile_get_int(roles, TILE_KEY_OFFSET),
      .buffers = tile_get_int(roles, TILE_KEY_STORE_BUFFERS)};
  store.panels = panels_across(&store) * (flat.extents[0] / pass_rows(&store));
  return store;
}

Val store_corner(Lowering *L, MlirOperation write, Val *corner) {
  TileStagedAccess access = tile_access_of(write);
  Window window = window_of(L, &access);
  Val wanted = L->active;
  for (int axis = 0; axis < access.rank; axis++) {
    corner[axis] = ir_resize(L->b, ir_add(L->b, window.view->origin[axis], window.starts[axis]), TILE_I32);
    if (access.accumulates || !ir_is(window.starts[axis], 0))
      wanted = ir_and(L->b, wanted, ir_less(L->b, window.firsts[axis], window.ends[axis]));
  }
  return wanted;
}

static void wait_for_stores(Lowering *L, int may_remain) {
  ir_do(L->b, TILE_INSTR_TMA_WAIT, IR_PARAMS(may_remain), IR_NO_OPERANDS);
}

void await_tma_stores(Lowering *L) { wait_for_stores(L, 0); }

Tile *panel_of(Lowering *L, const TmaStore *store, TileElement element, const Val *regs, int number) {
  Shape shape = {2, {WARP_ROWS, store->columns}};
  Tile *panel =
      new_tile(L, element, keep_layout(L->V, layout_mma_c(shape, WARP_LANES, (WarpGrid){.rows = 1, .columns = 1})));
  for (int reg = 0; reg < panel->layout->registers; reg++) {
    Coords at = layout_register_coords(panel->layout, reg);
    at.at[0] += number / panels_across(store) * pass_rows(store);
    at.at[1] += number % panels_across(store) * store->columns;
    panel->regs[reg] = regs[layout_register_at(store->layout, at)];
  }
  return panel;
}

// Narrow panels share a buffer, so that the waits are as few as for wide ones.
static int count_buffers(const TmaStore *store, TileElement element) {
  return store->buffers * STORE_BUFFER_BYTES / (WARP_ROWS * store->columns * tile_element_bytes(element));
}

// The swizzle puts a lane's pair of words in the same banks as its neighbour's in the next row. So odd rows write their
// halves in the other order.
static void write_words(Lowering *L, const Tile *panel, const Resident *buffer) {
  Ir *b = L->b;
  int half = panel->layout->shape.extents[1] / 2;
  Val odd = ir_mask(b, thread_coord(L, panel->layout, 0), 1);
  for (int reg = 0; reg < panel->layout->registers; reg++) {
    Coords own = layout_register_coords(panel->layout, reg), other = own;
    if (own.at[1] % 2)
      continue;
    other.at[1] ^= half;
    Val values[2];
    for (int i = 0; i < 2; i++)
      values[i] =
          ir_select(b, ir_equals(b, odd, 0), panel->regs[layout_register_after(panel->layout, reg, 1, i)],
                    panel->regs[layout_register_after(panel->layout, layout_register_at(panel->layout, other), 1, i)]);
    int offset;
    Val address = shared_address(L, buffer, panel->layout, own, &offset);
    shared_store(L, ir_xor(b, address, ir_mul_by(b, odd, half * buffer->layout.element_bytes)), offset,
                 ir_bool(b, true), 2, values);
  }
}

static Val fill_buffer(Lowering *L, const TmaStore *store, int turn, const Tile *panel) {
  Ir *b = L->b;
  int bytes = tile_element_bytes(panel->element), panel_bytes = store->columns * bytes;
  int buffers = count_buffers(store, panel->element);
  if (turn == 0 || turn >= buffers) {
    wait_for_stores(L, turn ? buffers - 1 : 0);
    ir_do(b, TILE_INSTR_WARP_SYNC, IR_NO_PARAMS, IR_NO_OPERANDS);
  }
  Val own = ir_add(b, shared_base(L), ir_mul_by(b, L->warp, store->buffers * STORE_BUFFER_BYTES));
  Resident buffer = {.layout = shared_panels(panel->layout->shape, bytes, 1, panel_bytes),
                     .address = ir_plus(b, own, store->begin + turn % buffers * WARP_ROWS * panel_bytes)};
  Val thread = L->thread;
  L->thread = ir_remu_by(b, thread, WARP_LANES);
  (bytes == 4 && panel_bytes == STORE_BUFFER_BYTES / WARP_ROWS ? write_words : shared_write)(L, panel, &buffer);
  L->thread = thread;
  return buffer.address;
}

static void publish_buffers(Lowering *L) {
  ir_do(L->b, TILE_INSTR_FENCE_ASYNC, IR_NO_PARAMS, IR_NO_OPERANDS);
  ir_do(L->b, TILE_INSTR_WARP_SYNC, IR_NO_PARAMS, IR_NO_OPERANDS);
}

static void send_buffer(Lowering *L, const TmaStore *store, Val number, Val address, const Val *corner, Val wanted) {
  Ir *b = L->b;
  Val within[TILE_MAX_RANK];
  Shape shape = shape_of(tile_access_of(store->op).value);
  int across = panels_across(store);
  Val row = ir_add(b, ir_mul_by(b, ir_remu_by(b, L->warp, store->warps.rows), WARP_ROWS),
                   ir_mul_by(b, ir_divu_by(b, number, across), pass_rows(store)));
  Val column =
      ir_add(b, ir_mul_by(b, ir_divu_by(b, L->warp, store->warps.rows), across), ir_remu_by(b, number, across));
  within[shape.rank - 1] = ir_mul_by(b, column, store->columns);
  for (int axis = shape.rank - 2; axis >= 0; axis--) {
    within[axis] = axis ? ir_remu_by(b, row, shape.extents[axis]) : row;
    row = ir_divu_by(b, row, shape.extents[axis]);
  }
  Val operands[3 + TILE_MAX_MAP_RANK] = {tensor_map_of(L, store->op), address,
                                         ir_and(b, wanted, ir_equals(b, ir_remu_by(b, L->thread, WARP_LANES), 0))};
  int count = 3 + box_coordinates(L, store->op, corner, within, operands + 3);
  ir_do(b, TILE_INSTR_TMA_STORE, IR_PARAMS(tile_access_of(store->op).accumulates), (IrList){count, operands});
  ir_do(b, TILE_INSTR_TMA_COMMIT, IR_NO_PARAMS, IR_NO_OPERANDS);
}

// It comes long after the one before, and takes the first buffer.
void store_panel(Lowering *L, const TmaStore *store, Val number, const Tile *panel, const Val *corner, Val wanted) {
  Val address = fill_buffer(L, store, 0, panel);
  publish_buffers(L);
  send_buffer(L, store, number, address, corner, wanted);
}

// A fence waits for the writes before it, so the panels that have a buffer from the start share one.
void store_panels(Lowering *L, const TmaStore *store, TileElement element, const Val *regs, const Val *corner,
                  Val wanted) {
  Val *addresses = TILE_NEW(L->arena, Val, store->panels);
  int first_round = min_int(store->panels, count_buffers(store, element));
  for (int i = 0, sent = 0; i < store->panels; i++) {
    addresses[i] = fill_buffer(L, store, i, panel_of(L, store, element, regs, i));
    if (i + 1 < first_round)
      continue;
    publish_buffers(L);
    for (; sent <= i; sent++)
      send_buffer(L, store, ir_i32(L->b, sent), addresses[sent], corner, wanted);
  }
}
