#include "passes/codegen/collective/combiner.h"

#include "passes/codegen/elementwise/scalar.h"
#include "passes/codegen/threads/shared_access.h"

#include <math.h>

// The built-in kind that a scalar op is like, or TILE_COMBINE_REGION if its operands cannot change places.
static TileCombine commuting_kind(TileOpKind kind) {
  switch (kind) {
  case TILE_OP_ARITH_ADDF:
  case TILE_OP_ARITH_ADDI: return TILE_COMBINE_ADD;
  case TILE_OP_ARITH_MULF:
  case TILE_OP_ARITH_MULI: return TILE_COMBINE_MUL;
  case TILE_OP_ARITH_MINIMUMF:
  case TILE_OP_ARITH_MINNUMF:
  case TILE_OP_ARITH_MINSI: return TILE_COMBINE_MIN;
  case TILE_OP_ARITH_MAXIMUMF:
  case TILE_OP_ARITH_MAXNUMF:
  case TILE_OP_ARITH_MAXSI: return TILE_COMBINE_MAX;
  case TILE_OP_ARITH_MINUI: return TILE_COMBINE_UMIN;
  case TILE_OP_ARITH_MAXUI: return TILE_COMBINE_UMAX;
  case TILE_OP_ARITH_ANDI: return TILE_COMBINE_AND;
  case TILE_OP_ARITH_ORI: return TILE_COMBINE_OR;
  case TILE_OP_ARITH_XORI: return TILE_COMBINE_XOR;
  default: return TILE_COMBINE_REGION;
  }
}

static MlirOperation maker_of_result(const Combiner *combiner, int position) {
  return tile_defining_op(operand_of(mlirBlockGetTerminator(combiner->view.combiner), position));
}

// Whether each result of a region is one such op on its own two arguments.
static bool region_commutes(const Combiner *combiner) {
  for (int i = 0, count = combiner->view.count; i < count; i++) {
    MlirOperation op = maker_of_result(combiner, i);
    if (commuting_kind(tile_op_kind(op)) == TILE_COMBINE_REGION || tile_element_bits(combiner->elements[i]) < 16)
      return false;
    MlirValue earlier = mlirBlockGetArgument(combiner->view.combiner, i);
    int own = mlirValueEqual(operand_of(op, 1), earlier);
    if (!mlirValueEqual(operand_of(op, own), earlier) ||
        !mlirValueEqual(operand_of(op, !own), mlirBlockGetArgument(combiner->view.combiner, count + i)))
      return false;
  }
  return true;
}

Combiner combiner_of(Lowering *L, MlirOperation op) {
  Combiner combiner = {.op = op, .view = tile_view_reduction(op)};
  combiner.elements = TILE_NEW(L->arena, TileElement, combiner.view.count);
  bool built_in = combiner.view.combine != TILE_COMBINE_REGION;
  for (int i = 0; i < combiner.view.count; i++) {
    TileElement element = element_of(operand_of(op, i));
    combiner.elements[i] = built_in && tile_element_is_float(element) ? working_float(element) : element;
  }
  // An f64 op passes on the payload of its first NaN, where an f32 op has only one NaN.
  combiner.commutes = built_in || region_commutes(&combiner);
  for (int i = 0; i < combiner.view.count; i++)
    combiner.commutes &= combiner.elements[i] != TILE_F64;
  return combiner;
}

static Val *new_item(Lowering *L, const Combiner *combiner) { return TILE_NEW(L->arena, Val, combiner->view.count); }

Item *combiner_items(Lowering *L, const Combiner *combiner, const Layout *layout) {
  int count = combiner->view.count;
  Item *items = TILE_NEW(L->arena, Item, layout->registers);
  Val *values = TILE_NEW(L->arena, Val, layout->registers * count);
  for (int i = 0; i < count; i++) {
    const Tile *tile = tile_of(L, operand_of(combiner->op, i));
    for (int reg = 0; reg < layout->registers; reg++) {
      values[reg * count + i] = convert_element(L, tile->regs[reg], tile->element, combiner->elements[i]);
      items[reg] = values + reg * count;
    }
  }
  return items;
}

Tile *combiner_result(Lowering *L, const Combiner *combiner, int position, const Layout *layout, const Item *items) {
  Tile *tile = new_tile(L, element_of(operand_of(combiner->op, position)), layout);
  for (int reg = 0; reg < layout->registers; reg++)
    tile->regs[reg] = convert_element(L, items[reg][position], combiner->elements[position], tile->element);
  return tile;
}

static TileOpKind built_in_op(TileCombine combine, TileElement element) {
  bool floats = tile_element_is_float(element), bits = element == TILE_I1;
  switch (combine) {
  case TILE_COMBINE_ADD: return floats ? TILE_OP_ARITH_ADDF : TILE_OP_ARITH_ADDI;
  case TILE_COMBINE_MUL: return floats ? TILE_OP_ARITH_MULF : TILE_OP_ARITH_MULI;
  case TILE_COMBINE_MIN: return floats ? TILE_OP_ARITH_MINIMUMF : bits ? TILE_OP_ARITH_ANDI : TILE_OP_ARITH_MINSI;
  case TILE_COMBINE_MAX: return floats ? TILE_OP_ARITH_MAXIMUMF : bits ? TILE_OP_ARITH_ORI : TILE_OP_ARITH_MAXSI;
  case TILE_COMBINE_UMIN: return TILE_OP_ARITH_MINUI;
  case TILE_COMBINE_UMAX: return TILE_OP_ARITH_MAXUI;
  case TILE_COMBINE_AND: return TILE_OP_ARITH_ANDI;
  case TILE_COMBINE_OR: return TILE_OP_ARITH_ORI;
  default: return TILE_OP_ARITH_XORI;
  }
}

Item combine(Lowering *L, const Combiner *combiner, Item earlier, Item later) {
  int count = combiner->view.count;
  Val *item = new_item(L, combiner), out[2];
  if (combiner->view.combine != TILE_COMBINE_REGION) {
    TileElement element = combiner->elements[0];
    ScalarOp op = {
        .kind = built_in_op(combiner->view.combine, element), .count = 2, .in = {element, element}, .out = element};
    apply_scalar(L, &op, (Val[]){earlier[0], later[0]}, out);
    item[0] = out[0];
    return item;
  }
  MlirBlock block = combiner->view.combiner;
  for (int i = 0; i < 2 * count; i++)
    define_scalar(L, mlirBlockGetArgument(block, i), i < count ? earlier[i] : later[i - count]);
  L->lower_region(L, block);
  for (int i = 0; i < count; i++)
    item[i] = scalar_of(L, operand_of(mlirBlockGetTerminator(block), i));
  return item;
}

Item item_select(Lowering *L, const Combiner *combiner, Val condition, Item x, Item y) {
  Val *item = new_item(L, combiner);
  for (int i = 0; i < combiner->view.count; i++)
    item[i] = ir_select(L->b, condition, x[i], y[i]);
  return item;
}

Item item_shuffle(Lowering *L, const Combiner *combiner, IrShuffle mode, Item item, Val lane) {
  Val *shuffled = new_item(L, combiner);
  for (int i = 0; i < combiner->view.count; i++)
    shuffled[i] = ir_shuffle(L->b, mode, item[i], lane);
  return shuffled;
}

Val identity_of(Lowering *L, TileCombine kind, TileElement element) {
  uint64_t bits = kind == TILE_COMBINE_UMIN || kind == TILE_COMBINE_AND ? UINT64_MAX : 0;
  if (kind == TILE_COMBINE_MUL || kind == TILE_COMBINE_MIN || kind == TILE_COMBINE_MAX)
    tile_pad_bits(kind == TILE_COMBINE_MUL   ? TILE_PAD_ONE
                  : kind == TILE_COMBINE_MIN ? TILE_PAD_HIGHEST
                                             : TILE_PAD_LOWEST,
                  element, &bits);
  bool sum = kind == TILE_COMBINE_ADD && tile_element_is_float(element);
  return sum ? ir_float(L->b, element, -0.0) : ir_constant(L->b, ir_type(element), (int64_t)bits);
}

Item combiner_identity(Lowering *L, const Combiner *combiner) {
  Val *item = new_item(L, combiner);
  for (int i = 0; i < combiner->view.count; i++) {
    bool built_in = combiner->view.combine != TILE_COMBINE_REGION;
    TileOpKind op = built_in ? TILE_OP_UNKNOWN : tile_op_kind(maker_of_result(combiner, i));
    TileElement element = combiner->elements[i],
                wide = tile_element_is_float(element) ? working_float(element) : element;
    Val identity = op == TILE_OP_ARITH_MINNUMF || op == TILE_OP_ARITH_MAXNUMF
                       ? ir_float(L->b, wide, NAN)
                       : identity_of(L, built_in ? combiner->view.combine : commuting_kind(op), wide);
    item[i] = convert_element(L, identity, wide, element);
  }
  return item;
}

// Shared memory holds [operand][item][the other thread digits][warp], so that a thread reads its row in vectors.
typedef struct Exchange {
  Val base, first; // `first` counts the elements before this thread's row.
  int block;       // The bytes of one item of one operand.
} Exchange;

static Exchange publish_items(Lowering *L, const Combiner *combiner, const Layout *layout, const Digit *digit,
                              int count, const Item *items) {
  Ir *b = L->b;
  int operands = combiner->view.count, size = digit->size, rows = 1, widest = 1;
  Val row = ir_i32(b, 0);
  FOR_DIGITS (other, layout) {
    if (other->source != DIGIT_REGISTER && other->unit != digit->unit) {
      row = ir_add(b, row, ir_mul_by(b, thread_digit(L, other), rows));
      rows *= other->size;
    }
  }
  for (int i = 0; i < operands; i++)
    widest = max_int(widest, tile_element_bytes(combiner->elements[i]));
  int block = rows * size * widest;
  Val base =
      scratch_begin(L, shared_dense((Shape){1, {operands * count * block}}, 1), "combining across warps").address;
  Val first = ir_mul_by(b, row, size), own = ir_add(b, first, thread_digit(L, digit));
  for (int i = 0; i < operands; i++) {
    Val address = ir_add(b, base, ir_mul_by(b, own, tile_element_bytes(combiner->elements[i])));
    for (int item = 0; item < count; item++)
      shared_store(L, address, (i * count + item) * block, is_leader(L, layout), 1, &items[item][i]);
  }
  scratch_publish(L);
  return (Exchange){base, first, block};
}

// Entry `i * warps + w` is item i of warp `from + w`.
static Item *read_items(Lowering *L, const Combiner *combiner, Exchange exchange, int count, Val from, int warps) {
  Ir *b = L->b;
  int operands = combiner->view.count;
  Item *all = TILE_NEW(L->arena, Item, count * warps);
  Val *values = TILE_NEW(L->arena, Val, count * warps * operands);
  for (int i = 0; i < operands; i++) {
    int bytes = tile_element_bytes(combiner->elements[i]), vector = power_dividing(warps, 16 / bytes);
    Val address = ir_add(b, exchange.base, ir_mul_by(b, ir_add(b, exchange.first, from), bytes)), loaded[16];
    for (int at = 0; at < count * warps; at++) {
      if (at % vector == 0)
        shared_load(L, address, (i * count + at / warps) * exchange.block + at % warps * bytes, ir_bool(b, true),
                    combiner->elements[i], vector, loaded);
      values[at * operands + i] = loaded[at % vector];
      all[at] = values + at * operands;
    }
  }
  return all;
}

Item *items_across_warps(Lowering *L, const Combiner *combiner, const Layout *layout, const Digit *digit, int count,
                         const Item *items) {
  Exchange exchange = publish_items(L, combiner, layout, digit, count, items);
  return read_items(L, combiner, exchange, count, ir_i32(L->b, 0), digit->size);
}

Item *items_of_warp(Lowering *L, const Combiner *combiner, const Layout *layout, const Digit *digit, const Item *items,
                    Val warp) {
  Exchange exchange = publish_items(L, combiner, layout, digit, layout->registers, items);
  return read_items(L, combiner, exchange, layout->registers, warp, 1);
}
