// Reductions: fold registers, shuffle lanes, and cross warps and then blocks through shared memory.
//
// A combiner that commutes folds all its registers first. Any other goes through the axis's digits from the least
// stride up, which keeps the order of the elements. Invalid slots end the axis, so it skips an item whose first
// element is invalid, and needs no identity.
#include "passes/codegen/collective/collective.h"
#include "passes/codegen/collective/combiner.h"

typedef struct Reduction {
  Combiner combiner;
  Layout layout; // Without the digits that have been reduced; the rest keep their strides.
  Val extent;    // Of the axis, less what this block's piece has past the whole tile's end.
  Item *items;
} Reduction;

// Combines two items, of which the later starts `ahead` elements after register `reg` of `rest`.
static Item join(Lowering *L, const Reduction *r, const Layout *rest, int reg, Val ahead, Item earlier, Item later) {
  Item both = combine(L, &r->combiner, earlier, later);
  if (r->combiner.commutes)
    return both;
  int axis = r->combiner.view.axis;
  Val start = ir_add(L->b, slot_coord(L, rest, reg, axis), ahead);
  return item_select(L, &r->combiner, ir_less(L->b, start, r->extent), both, earlier);
}

// A balanced tree, whose branches the hardware can overlap.
static Item fold(Lowering *L, const Reduction *r, const Layout *rest, int reg, const Item *items, int step, int stride,
                 int from, int to) {
  if (to - from == 1)
    return items[from * step];
  int middle = (from + to + 1) / 2;
  Item earlier = fold(L, r, rest, reg, items, step, stride, from, middle);
  Item later = fold(L, r, rest, reg, items, step, stride, middle, to);
  return join(L, r, rest, reg, ir_i32(L->b, middle * stride), earlier, later);
}

static Item across_lanes(Lowering *L, const Reduction *r, const Layout *rest, int reg, const Digit *digit) {
  Ir *b = L->b;
  Item item = r->items[reg];
  for (int bit = 1; bit < digit->size; bit *= 2) {
    Item other = item_shuffle(L, &r->combiner, IR_SHUFFLE_XOR, item, ir_i32(b, bit * digit->unit));
    Val lane = thread_digit(L, digit),
        first = r->combiner.commutes ? ir_bool(b, true) : ir_equals(b, ir_mask(b, lane, bit), 0);
    Val ahead = ir_mul_by(b, ir_plus(b, ir_mask(b, lane, digit->size - 2 * bit), bit), digit->stride);
    Item earlier = item_select(L, &r->combiner, first, item, other);
    item = join(L, r, rest, reg, ahead, earlier, item_select(L, &r->combiner, first, other, item));
  }
  return item;
}

// With many warps, and lanes that all hold the same item, each lane takes one warp's and they shuffle once more.
static bool reduce_warps_in_lanes(Lowering *L, Reduction *r, int position) {
  enum { MOST_FOLDED_WARPS = 8 };
  Ir *b = L->b;
  const Digit *digit = &r->layout.digits[position];
  bool spare_lanes = digit->size % 16; // They need an identity.
  if (digit->source != DIGIT_WARP || digit->size <= MOST_FOLDED_WARPS || (spare_lanes && !r->combiner.commutes))
    return false;
  FOR_DIGITS (other, &r->layout)
    if (other->source == DIGIT_LANE)
      return false;
  Digit lanes = {.source = DIGIT_LANE, .size = digit->size > 16 ? 32 : 16, .unit = 1, .stride = digit->stride};
  Val lane = thread_digit(L, &lanes), exists = ir_less(b, lane, ir_i32(b, digit->size));
  r->items = items_of_warp(L, &r->combiner, &r->layout, digit, r->items, ir_min(b, lane, ir_i32(b, digit->size - 1)));
  r->layout = layout_without(&r->layout, position);
  for (int reg = 0; reg < r->layout.registers; reg++) {
    if (spare_lanes)
      r->items[reg] = item_select(L, &r->combiner, exists, r->items[reg], combiner_identity(L, &r->combiner));
    r->items[reg] = across_lanes(L, r, &r->layout, reg, &lanes);
  }
  return true;
}

static void reduce_digit(Lowering *L, Reduction *r, int position) {
  const Digit digit = r->layout.digits[position];
  Layout rest = layout_without(&r->layout, position);
  Item *items = TILE_NEW(L->arena, Item, rest.registers), *warps = NULL;
  if (digit.source == DIGIT_WARP)
    warps = items_across_warps(L, &r->combiner, &r->layout, &digit, rest.registers, r->items);
  for (int reg = 0; reg < rest.registers; reg++) {
    if (digit.source == DIGIT_LANE) {
      items[reg] = across_lanes(L, r, &rest, reg, &digit);
    } else if (warps) {
      items[reg] = fold(L, r, &rest, reg, warps + reg * digit.size, 1, digit.stride, 0, digit.size);
    } else {
      const Item *first = r->items + reg % digit.unit + reg / digit.unit * digit.unit * digit.size;
      items[reg] = fold(L, r, &rest, reg, first, digit.unit, digit.stride, 0, digit.size);
    }
  }
  r->layout = rest;
  r->items = items;
}

static void reduce_blocks(Lowering *L, Reduction *r) {
  const Item *all = items_across_blocks(L, &r->combiner, &r->layout, r->items);
  for (int reg = 0; reg < r->layout.registers; reg++) {
    r->items[reg] = *all++;
    for (int block = 1; block < L->V->blocks; block++)
      r->items[reg] = combine(L, &r->combiner, r->items[reg], *all++);
  }
}

static int next_digit(const Reduction *r) {
  int best = -1;
  for (int i = 0; i < r->layout.digit_count; i++) {
    const Digit *digit = &r->layout.digits[i];
    if (digit->axis == r->combiner.view.axis &&
        (best < 0 || (r->combiner.commutes && digit->source < r->layout.digits[best].source)))
      best = i;
  }
  return best;
}

void lower_reduce(Lowering *L, MlirOperation op) {
  const Layout *layout = layout_of(L->V, operand_of(op, 0));
  Reduction r = {.combiner = combiner_of(L, op), .layout = *layout};
  int axis = r.combiner.view.axis;
  int piece = layout->shape.extents[axis], whole = tile_get_int(op, TILE_KEY_WHOLE);
  r.extent = ir_i32(L->b, piece);
  if (whole)
    r.extent = ir_min(L->b, ir_plus(L->b, ir_mul_by(L->b, L->rank, -piece), whole), r.extent);
  NarrowTiles narrow = whole ? keep_narrow(L, op) : (NarrowTiles){0};
  r.items = combiner_items(L, &r.combiner, layout);
  for (int reg = 0; r.combiner.commutes && reg < layout->registers; reg++) {
    Val valid = slot_below(L, layout, axis, layout_register_coords(layout, reg).at[axis], r.extent);
    r.items[reg] = item_select(L, &r.combiner, valid, r.items[reg], combiner_identity(L, &r.combiner));
  }
  for (int position; (position = next_digit(&r)) >= 0;)
    if (!reduce_warps_in_lanes(L, &r, position))
      reduce_digit(L, &r, position);
  if (whole)
    reduce_blocks(L, &r);
  widen_again(L, narrow);
  const Layout *collapsed = keep_layout(L->V, layout_collapse(layout, axis));
  for (int i = 0; i < result_count(op); i++) {
    MlirValue result = mlirOperationGetResult(op, i);
    define(L, result, reshape_tile(L, combiner_result(L, &r.combiner, i, collapsed, r.items), layout_of(L->V, result)));
  }
}
