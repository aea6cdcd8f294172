#include "passes/codegen/memory/runs.h"

#include "passes/analysis/alignment.h"
#include "passes/codegen/memory/memory.h"
#include "passes/codegen/threads/shared_access.h"

enum { CHUNK_BYTES = 16, LINE_BYTES = 128 };

// Places are counted in bytes from the start of the line that holds the tile's first element.
typedef struct StagedRun {
  const Window *window;
  const Layout *layout;
  SharedLayout dense;
  int outer;          // The axis along which an edge may cut the run.
  int bytes, room;    // Of an element, and of the buffer.
  int width;          // The elements in one access to the copy.
  TileElement raw;    // An integer as wide as an element.
  Val skew, from, to; // The tile's start, and its live part.
  Val chunks, end;    // The whole chunks within that.
  Val line;           // The offset of place 0 in the view.
  Val buffer;
} StagedRun;

static void place_run(Lowering *L, StagedRun *s) {
  Ir *b = L->b;
  int outer = s->outer;
  const Window *window = s->window;
  Val live = window->live;
  for (int axis = 0; axis < window->shape.rank; axis++)
    if (axis != outer)
      live = ir_and(b, live, ir_less(b, window->lo[axis], window->hi[axis]));
  Val first = window->lo[outer], last = ir_select(b, live, ir_max(b, window->hi[outer], first), first);
  int immediate, pitch = s->dense.strides[outer];
  Val address = ir_resize(b, view_address(L, window->view, window->offset, &immediate), TILE_I32);
  s->skew = ir_mask(b, ir_plus(b, address, immediate), LINE_BYTES - 1);
  s->from = ir_add(b, s->skew, ir_mul_by(b, first, pitch));
  s->to = ir_add(b, s->skew, ir_mul_by(b, last, pitch));
  s->chunks = ir_mask(b, ir_plus(b, s->from, CHUNK_BYTES - 1), -CHUNK_BYTES);
  s->end = ir_max(b, ir_mask(b, s->to, -CHUNK_BYTES), s->chunks);
  s->line = ir_sub(b, window->offset, ir_resize(b, ir_divu_by(b, s->skew, s->bytes), L->offset_type));
}

static bool plan_stage(Lowering *L, const Window *window, const Layout *layout, StagedRun *s) {
  int axis = window->unit_axis, outer = axis < 0 ? -1 : window_outer_axis(window);
  if (outer < 0 || L->threads == 1 || L->has_products)
    return false;
  const char *limit;
  int bytes = tile_element_bytes(window->view->element);
  *s = (StagedRun){.window = window,
                   .layout = layout,
                   .dense = shared_dense(window->shape, bytes),
                   .outer = outer,
                   .bytes = bytes,
                   .width = window_vector(window, layout_run(layout, axis), &limit),
                   .raw = ir_integer_type(8 * bytes)};
  s->room = round_up(s->dense.bytes + LINE_BYTES, CHUNK_BYTES);
  LayoutWish direct = {.axis = axis, .vector = window_vector(window, CHUNK_BYTES, &limit), .element_bytes = bytes};
  // The weights of a row that spans a cluster do not stay in the L1 cache, so even aligned ones gain.
  if (L->V->blocks > 1)
    direct.vector = s->width;
  if (!staging_pays(window->shape, direct) || s->room + LINE_BYTES > shared_room(L))
    return false;
  place_run(L, s);
  return true;
}

static void begin_stage(Lowering *L, StagedRun *s, const char *what) {
  const View *view = s->window->view;
  explain_access(L, what, view, CHUNK_BYTES / s->bytes, "the tile is one run that goes through shared memory");
  s->buffer = scratch_begin(L, shared_dense((Shape){1, {s->room}}, 1), "a run of misaligned rows").address;
}

static Val offset_at(Lowering *L, const StagedRun *s, Val place) {
  return ir_add(L->b, s->line, ir_resize(L->b, ir_divu_by(L->b, place, s->bytes), L->offset_type));
}

// One of a thread's transfers.
typedef struct Piece {
  Val offset, address, live;
} Piece;

static int chunk_rounds(const Lowering *L, const StagedRun *s) { return ceil_div(s->room, L->threads * CHUNK_BYTES); }

static Piece chunk_piece(Lowering *L, const StagedRun *s, int round) {
  Ir *b = L->b;
  int ahead = round * L->threads * CHUNK_BYTES;
  Val own = ir_mul_by(b, L->thread, CHUNK_BYTES), live = ir_less(b, ir_i32(b, ahead), ir_sub(b, s->end, own));
  return (Piece){ir_plus(b, offset_at(L, s, own), ahead / s->bytes), ir_plus(b, ir_add(b, s->buffer, own), ahead),
                 ir_and(b, live, ir_at_most(b, s->chunks, ir_plus(b, own, ahead)))};
}

// The first 16 threads take the head, and the next 16 the tail.
static Piece edge_piece(Lowering *L, const StagedRun *s) {
  Ir *b = L->b;
  Val in_head = ir_less(b, L->thread, ir_i32(b, CHUNK_BYTES));
  Val start = ir_select(b, in_head, s->from, ir_plus(b, s->end, -CHUNK_BYTES * s->bytes));
  Val place = ir_add(b, start, ir_mul_by(b, L->thread, s->bytes));
  Val live = ir_less(b, place, ir_select(b, in_head, ir_min(b, s->chunks, s->to), s->to));
  if (ir_multiple(s->from, ir_multiple(s->to, CHUNK_BYTES)) == CHUNK_BYTES)
    live = ir_bool(b, false);
  return (Piece){offset_at(L, s, ir_max(b, place, ir_i32(b, 0))), ir_add(b, s->buffer, place), live};
}

// Padding goes into the copy, so that whole tiles pay nothing for it.
static void fill_padding(Lowering *L, const StagedRun *s, TilePad padding) {
  Ir *b = L->b;
  Val full = window_is_full(L, s->window), words[2], pad;
  if (ir_is(full, 1))
    return;
  pad_words(L, s->window->view->element, padding, 1, words);
  ir_unpack(b, words, s->raw, 1, &pad);
  ir_if_begin(b, ir_not(b, full));
  Val first = ir_is(s->window->lo[s->outer], 0) ? ir_divu_by(b, ir_sub(b, s->to, s->skew), s->bytes) : ir_i32(b, 0);
  Val element = ir_for_begin(b, ir_add(b, first, L->thread), ir_i32(b, s->dense.bytes / s->bytes),
                             ir_i32(b, L->threads), 0, NULL);
  Val place = ir_add(b, s->skew, ir_mul_by(b, element, s->bytes));
  Val dead = ir_or(b, ir_less(b, place, s->from), ir_at_most(b, s->to, place));
  shared_store(L, ir_add(b, s->buffer, place), 0, dead, 1, &pad);
  ir_for_end(b, NULL);
  ir_if_end(b, 0, NULL);
}

// Moves the tile's registers to or from the copy, which is aligned just as the tensor is.
static void exchange(Lowering *L, const StagedRun *s, const Tile *tile, bool writes) {
  Resident copy = {.layout = s->dense, .address = ir_add(L->b, s->buffer, s->skew)};
  int axis = s->window->unit_axis;
  for (int reg = 0; reg < s->layout->registers; reg++) {
    Coords coords = layout_register_coords(s->layout, reg);
    if (coords.at[axis] % s->width)
      continue;
    int offset;
    Val address = shared_address(L, &copy, s->layout, coords, &offset), values[CHUNK_BYTES];
    Val valid = slot_is_valid(L, s->layout, reg);
    for (int i = 0; i < s->width; i++)
      values[i] = tile->regs[layout_register_after(s->layout, reg, axis, i)];
    if (writes)
      shared_store(L, address, offset, ir_and(L->b, valid, is_leader(L, s->layout)), s->width, values);
    else
      shared_load(L, address, offset, valid, tile->element, s->width, values);
    for (int i = 0; i < s->width; i++)
      tile->regs[layout_register_after(s->layout, reg, axis, i)] = values[i];
  }
}

Tile *staged_load(Lowering *L, const Window *window, const Layout *layout, TilePad pad) {
  Ir *b = L->b;
  StagedRun s;
  if (!plan_stage(L, window, layout, &s))
    return NULL;
  global_touch(L, window, NULL, false);
  begin_stage(L, &s, "load");
  for (int round = 0; round < chunk_rounds(L, &s); round++) {
    Piece chunk = chunk_piece(L, &s, round);
    int immediate;
    Val source = view_address(L, window->view, chunk.offset, &immediate);
    ir_do(b, TILE_INSTR_CP_ASYNC, IR_PARAMS(CHUNK_BYTES, 0, immediate),
          IR_LIST(chunk.address, source, ir_i32(b, CHUNK_BYTES), chunk.live));
  }
  ir_do(b, TILE_INSTR_CP_ASYNC_COMMIT, IR_NO_PARAMS, IR_NO_OPERANDS);
  Piece edge = edge_piece(L, &s);
  Val words[2], value;
  pad_words(L, window->view->element, pad, 1, words);
  global_load(L, window->view, edge.offset, edge.live, 1, words);
  ir_unpack(b, words, s.raw, 1, &value);
  shared_store(L, edge.address, 0, edge.live, 1, &value);
  fill_padding(L, &s, pad);
  ir_do(b, TILE_INSTR_CP_ASYNC_WAIT, IR_PARAMS(0), IR_NO_OPERANDS);
  scratch_publish(L);
  Tile *tile = new_tile(L, window->view->element, layout);
  exchange(L, &s, tile, false);
  return tile;
}

// Chunks are read whether they are live or not. A shared predicate would put each pair in a branch of its own.
static void store_chunks(Lowering *L, const StagedRun *s) {
  for (int round = 0; round < chunk_rounds(L, s); round++) {
    Piece chunk = chunk_piece(L, s, round);
    Val values[CHUNK_BYTES],
        in_room = ir_less(L->b, L->thread, ir_i32(L->b, s->room / CHUNK_BYTES - round * L->threads));
    shared_load(L, chunk.address, 0, in_room, s->raw, CHUNK_BYTES / s->bytes, values);
    global_store(L, s->window->view, chunk.offset, chunk.live, CHUNK_BYTES / s->bytes, values, false);
  }
}

bool staged_store(Lowering *L, const Window *window, const Tile *tile) {
  StagedRun s;
  if (!plan_stage(L, window, tile->layout, &s))
    return false;
  begin_stage(L, &s, "store");
  exchange(L, &s, tile, true);
  scratch_publish(L);
  global_touch(L, window, NULL, true);
  store_chunks(L, &s);
  Piece edge = edge_piece(L, &s);
  Val value;
  shared_load(L, edge.address, 0, edge.live, s.raw, 1, &value);
  global_store(L, window->view, edge.offset, edge.live, 1, &value, false);
  return true;
}
