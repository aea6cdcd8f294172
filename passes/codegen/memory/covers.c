// Reads a shifted or strided tile of an `in` as the aligned vectors that cover each thread's elements.
//
// A thread with eight neighbouring results of a stride-2 pooling wants these elements, for three taps:
//
//   vectors   |........|........|........|
//   2 i - 1           x| x x x x| x x x  |
//   2 i                |x x x x |x x x x |
//   2 i + 1            | x x x x| x x x x|
//
// The builder shares equal loads, so that makes three instructions in place of 24. It takes an element's place in its
// vector to be a constant. No byte outside the handle is touched: a vector that an edge cuts is read element by
// element.
//
// In misaligned rows the vectors are single elements. The taps still share those, and their bounds checks.
#include "passes/analysis/alignment.h"
#include "passes/codegen/memory/memory.h"

typedef struct Vector {
  Val offset;
  Val live;  // On the other axes.
  Val place; // Of its first element, on the contiguous axis.
} Vector;

typedef struct Cover {
  const View *view;
  int axis, width, count;
  bool is_misaligned;
  Vector *vectors;
  int *picks; // For each register, its vector's number times the width, plus its place in that.
} Cover;

static int contiguous_axis(const View *view) {
  int axis = view->rank - 1;
  while (axis >= 0 && !ir_is(view->strides[axis], 1))
    axis--;
  return axis;
}

// A sum that wraps is outside either way.
static Val slot_place(Lowering *L, const TileStagedAccess *access, int axis, const Layout *layout, Coords coords) {
  Ir *b = L->b;
  const Tile *index = tile_of(L, access->indices[axis]);
  int own = access->axes[axis], scale = access->scales[axis];
  Val place = ir_resize(b, index->regs[layout_register_at(index->layout, coords)], TILE_I64);
  if (scale != 1)
    place = tile_start(L, place, ir_i64(b, scale), view_of(L, access->handle)->hi[axis]);
  if (own < 0)
    return place;
  return ir_plus(b, ir_add(b, place, ir_resize(b, thread_coord(L, layout, own), TILE_I64)), coords.at[own]);
}

// Whether `count` places from this one on are live on an axis. Misaligned taps have many checks, so for them a base of
// 64 bits is measured against the bounds once, and each check takes 32. Null if that does not apply.
static Val narrowly_live(Ir *b, const Cover *cover, int axis, Val place, int count) {
  enum { NEAR = 1 << 20 };
  int64_t step;
  Val base = ir_split_constant(b, place, &step);
  if (!cover->is_misaligned || (base->lo > INT32_MIN + NEAR && base->hi < INT32_MAX - NEAR) || step <= -NEAR / 2 ||
      step >= NEAR / 2)
    return NULL;
  base = ir_clamp(b, base, -NEAR, INT64_MAX);
  Val first = ir_resize(b, ir_clamp(b, ir_sub(b, cover->view->lo[axis], base), -NEAR, NEAR), TILE_I32);
  Val end = ir_resize(b, ir_clamp(b, ir_sub(b, cover->view->hi[axis], base), -NEAR, NEAR), TILE_I32);
  return ir_and(b, ir_at_most(b, first, ir_i32(b, step)), ir_at_most(b, ir_i32(b, step + count), end));
}

static Val row_is_live(Ir *b, const Cover *cover, int axis, Val place) {
  Val live = narrowly_live(b, cover, axis, place, 1), lo = cover->view->lo[axis];
  if (live)
    return live;
  live = ir_compare(b, TILE_CMPI_ULT, place, cover->view->hi[axis]);
  return ir_is(lo, 0) ? live : ir_and(b, live, ir_at_most(b, lo, place));
}

// The start of a slot's row. Each place is a base plus a constant, so that taps which meet in a row have the same
// values.
static Vector row_of(Lowering *L, const TileStagedAccess *access, const Cover *cover, const Layout *layout,
                     Coords coords) {
  Ir *b = L->b;
  const View *view = cover->view;
  Vector row = {.offset = view->offset, .live = ir_bool(b, true)};
  int64_t steps[TILE_MAX_RANK] = {0};
  for (int axis = 0; axis < view->rank; axis++) {
    int own = access->axes[axis];
    if (axis == cover->axis)
      continue;
    Val base = ir_split_multiple(b, slot_place(L, access, axis, layout, coords), 1, &steps[axis]);
    row.live = ir_and(b, row.live, row_is_live(b, cover, axis, ir_plus(b, base, steps[axis])));
    if (own >= 0)
      row.live = ir_and(b, row.live, slot_below(L, layout, own, coords.at[own], ir_i32(b, layout->shape.extents[own])));
    row.offset = ir_add(b, row.offset, ir_mul(b, ir_resize(b, base, L->offset_type), view->strides[axis]));
  }
  for (int axis = 0; axis < view->rank; axis++)
    row.offset = ir_add(b, row.offset, ir_mul_by(b, view->strides[axis], steps[axis]));
  return row;
}

static int vector_number(Cover *cover, Vector vector) {
  for (int i = cover->count - 1; i >= 0; i--)
    if (cover->vectors[i].offset == vector.offset && cover->vectors[i].live == vector.live &&
        cover->vectors[i].place == vector.place)
      return i;
  cover->vectors[cover->count] = vector;
  return cover->count++;
}

// False if it takes more than `most` vectors.
static bool find_cover(Lowering *L, const TileStagedAccess *access, const Layout *layout, int most, Cover *cover) {
  Ir *b = L->b;
  cover->count = 0;
  for (int reg = 0; reg < layout->registers && cover->count <= most; reg++) {
    Coords coords = layout_register_coords(layout, reg);
    int64_t along, fixed;
    Val whole = slot_place(L, access, cover->axis, layout, coords),
        place = ir_split_multiple(b, whole, cover->width, &along);
    if (!place)
      place = ir_split_multiple(b, whole, 1, &along);
    Vector row = row_of(L, access, cover, layout, coords);
    Val offset = ir_add(b, row.offset, ir_resize(b, place, L->offset_type));
    offset = ir_split_multiple(b, offset, cover->width, &fixed);
    if (!offset)
      return false;
    int lane = (int)(((uint64_t)fixed + (uint64_t)along) & (uint64_t)(cover->width - 1));
    Vector vector = {ir_plus(b, ir_plus(b, ir_plus(b, offset, fixed), along), -lane), row.live,
                     ir_plus(b, ir_plus(b, place, along), -lane)};
    cover->picks[reg] = vector_number(cover, vector) * cover->width + lane;
  }
  return cover->count <= most;
}

// Whether `count` elements of the vector, from `first` on, are all live.
static Val are_live(Ir *b, const Cover *cover, const Vector *vector, int first, int count) {
  Val lo = cover->view->lo[cover->axis], end = ir_plus(b, cover->view->hi[cover->axis], 1 - count);
  Val place = ir_plus(b, vector->place, first), live = narrowly_live(b, cover, cover->axis, place, count);
  return ir_and(b, vector->live, live ? live : ir_and(b, ir_at_most(b, lo, place), ir_less(b, place, end)));
}

static Val is_cut(Ir *b, const Cover *cover, const Vector *vector) {
  Val lo = cover->view->lo[cover->axis], hi = cover->view->hi[cover->axis];
  if (ir_multiple(vector->place, ir_multiple(lo, ir_multiple(hi, cover->width))) == cover->width)
    return ir_bool(b, false);
  Val meets = ir_and(b, ir_less(b, ir_plus(b, lo, -cover->width), vector->place), ir_less(b, vector->place, hi));
  return ir_and(b, ir_and(b, vector->live, meets), ir_not(b, are_live(b, cover, vector, 0, cover->width)));
}

// Only the threads at such an edge take the branch.
static void load_cut_vectors(Lowering *L, const Cover *cover, Val cut, TilePad pad, int per_vector, Val *words) {
  Ir *b = L->b;
  TileElement raw = ir_integer_type(8 * tile_element_bytes(cover->view->element));
  ir_if_begin(b, ir_not(b, cut));
  ir_else(b, cover->count * per_vector, words);
  for (int i = 0; i < cover->count; i++) {
    const Vector *vector = &cover->vectors[i];
    Val values[VECTOR_BYTES], own[2];
    for (int lane = 0; lane < cover->width; lane++) {
      pad_words(L, cover->view->element, pad, 1, own);
      global_load(L, cover->view, ir_plus(b, vector->offset, lane), are_live(b, cover, vector, lane, 1), 1, own);
      ir_unpack(b, own, raw, 1, &values[lane]);
    }
    ir_pack(b, cover->width, values, words + i * per_vector);
  }
  ir_if_end(b, cover->count * per_vector, words);
}

static Tile *load_cover(Lowering *L, const Cover *cover, const TileStagedAccess *access, const Layout *layout) {
  Ir *b = L->b;
  TilePad pad = access->pad;
  Tile *tile = new_tile(L, cover->view->element, layout);
  int per_vector = ir_word_count(cover->width * tile_element_bytes(tile->element));
  Val *words = TILE_NEW(L->arena, Val, cover->count * per_vector), cut = ir_bool(b, false);
  Val *values = TILE_NEW(L->arena, Val, cover->count * cover->width);
  for (int i = 0; i < cover->count; i++) {
    const Vector *vector = &cover->vectors[i];
    pad_words(L, tile->element, pad, cover->width, words + i * per_vector);
    global_load(L, cover->view, vector->offset, are_live(b, cover, vector, 0, cover->width), cover->width,
                words + i * per_vector);
    cut = ir_or(b, cut, is_cut(b, cover, vector));
  }
  if (!ir_is(cut, 0))
    load_cut_vectors(L, cover, cut, pad, per_vector, words);
  for (int i = 0; i < cover->count; i++)
    ir_unpack(b, words + i * per_vector, ir_type(tile->element), cover->width, values + i * cover->width);
  uint64_t bits = 0;
  tile_pad_bits(pad, tile->element, &bits);
  Val padding = ir_constant(b, ir_type(tile->element), (int64_t)bits);
  for (int reg = 0; reg < layout->registers; reg++) {
    Val wanted = access->mask.ptr ? tile_of(L, access->mask)->regs[reg] : ir_bool(b, true);
    tile->regs[reg] = ir_select(b, wanted, values[cover->picks[reg]], padding);
  }
  return tile;
}

uint64_t shifted_arguments(Variant *V) {
  uint64_t arguments = 0;
  TileOps reads = tile_ops_of_kind(V->arena, V->kernel_op, TILE_OP_STAGED_READ);
  for (int i = 0; i < reads.count; i++) {
    TileStagedAccess access = tile_access_of(reads.items[i]);
    if (access_is_shifted(V, &access))
      arguments |= UINT64_C(1) << handle_argument(access.handle);
  }
  return arguments;
}

Tile *covering_load(Lowering *L, const TileStagedAccess *access, const Window *window, const Layout *layout) {
  const View *view = window->view;
  Cover cover = {.view = view, .axis = contiguous_axis(view)};
  if (!view->read_only || view->unravel || access->length.ptr || cover.axis < 0 || layout->registers > IR_MOST_LIVE)
    return NULL;
  const char *limit;
  int widest = ir_multiple(view->base, VECTOR_BYTES) / tile_element_bytes(view->element);
  int direct = window_vector(window, window->unit_axis < 0 ? 1 : layout_run(layout, window->unit_axis), &limit);
  // A tap that is aligned gains nothing itself, but shares its vectors with the others.
  bool shares = direct > 1 && !access->mask.ptr && L->shifted >> view->argument & 1;
  cover.is_misaligned = access_is_misaligned_tap(L->V, access);
  if (direct >= widest && !shares && !cover.is_misaligned)
    return NULL;
  cover.vectors = TILE_NEW(L->arena, Vector, layout->registers);
  cover.picks = TILE_NEW(L->arena, int, layout->registers);
  for (cover.width = widest; cover.width >= (shares ? direct : 2 * direct); cover.width /= 2) {
    if (!find_cover(L, access, layout, layout->registers / direct - !shares, &cover))
      continue;
    explain_access(L, "load", view, cover.width, "each thread takes the aligned vectors around its elements");
    return load_cover(L, &cover, access, layout);
  }
  cover.width = direct;
  if (!cover.is_misaligned || !find_cover(L, access, layout, layout->registers, &cover))
    return NULL;
  explain_access(L, "load", view, cover.width, "the rows are not known to be aligned; the taps share their loads");
  return load_cover(L, &cover, access, layout);
}
