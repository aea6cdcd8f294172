// Floats, and the packing of values into words. Narrow values stay in their words wherever the hardware allows.
#include "passes/codegen/builder/node.h"

static bool is_half(TileElement type) { return type == TILE_F16 || type == TILE_BF16; }

Val ir_bitcast(Ir *b, Val x, TileElement type) {
  if (x->kind == TILE_OP_ARITH_BITCAST)
    x = x->operands[0];
  if (x->type == type)
    return x;
  return ir_is_constant(x) ? ir_constant(b, type, x->number) : ir_unary(b, TILE_OP_ARITH_BITCAST, type, x);
}

Val ir_float_binary(Ir *b, TileOpKind kind, Val x, Val y, unsigned flags) {
  return ir_pure(b, kind, x->type, 2, (Val[]){x, y}, 0, flags & TILE_FLAG_CONTRACT);
}

Val ir_float_compare(Ir *b, TileCmpF predicate, Val x, Val y) {
  return ir_pure(b, TILE_OP_ARITH_CMPF, TILE_I1, 2, (Val[]){x, y}, predicate, 0);
}

// The integer of which x is the low (0) or high (1) half, or null.
static Val whole_of(Val x, int half) {
  if (x->kind != TILE_OP_ARITH_TRUNCI || ir_bits(x->operands[0]) != 2 * ir_bits(x))
    return NULL;
  Val source = x->operands[0];
  bool high = source->kind == TILE_OP_ARITH_SHRUI && ir_is(source->operands[1], ir_bits(x));
  return high != half ? NULL : high ? source->operands[0] : source;
}

static Val half_of(Ir *b, Val x, int half) {
  Val pack = ir_made_by(x, TILE_INSTR_PACK);
  if (pack)
    return pack->operands[half];
  int bits = ir_bits(x) / 2;
  return ir_resize(b, ir_shr_by(b, x, half * bits), ir_integer_type(bits));
}

Val ir_float_resize(Ir *b, Val x, TileElement type) {
  if (x->type == type)
    return x;
  // A bf16 is the top of an f32, so it widens straight from its word.
  if (x->type == TILE_BF16) {
    Val bits = ir_as_integer(b, x), low = whole_of(bits, 0), high = whole_of(bits, 1);
    Val wide = high ? ir_mask(b, high, -0x10000) : ir_shl_by(b, low ? low : ir_resize_unsigned(b, bits, TILE_I32), 16);
    return ir_float_resize(b, ir_bitcast(b, wide, TILE_F32), type);
  }
  if (x->type == TILE_F16 && type == TILE_BF16)
    x = ir_float_resize(b, x, TILE_F32);
  return ir_unary(b, tile_element_bits(type) > ir_bits(x) ? TILE_OP_ARITH_EXTF : TILE_OP_ARITH_TRUNCF, type, x);
}

static int pair_op(TileOpKind kind) {
  switch (kind) {
  case TILE_OP_ARITH_ADDF: return TILE_PAIR_ADD;
  case TILE_OP_ARITH_SUBF: return TILE_PAIR_SUB;
  case TILE_OP_ARITH_MULF: return TILE_PAIR_MUL;
  case TILE_OP_ARITH_MINIMUMF: return TILE_PAIR_MIN;
  case TILE_OP_ARITH_MAXIMUMF: return TILE_PAIR_MAX;
  default: return -1;
  }
}

Val ir_pair_around(Ir *b, Val byte, int *own) {
  *own = whole_of(byte, 1) != NULL;
  return whole_of(byte, *own) ? whole_of(byte, *own) : ir_resize_unsigned(b, byte, TILE_I16);
}

// The conversion that made a byte by itself, or null.
static Val lone_fp8(Val x) {
  Val made = whole_of(x, 0) ? ir_made_by(whole_of(x, 0), TILE_INSTR_CVT_FP8) : NULL;
  return made && made->operands[0] == made->operands[1] ? made : NULL;
}

static Val join(Ir *b, Val lo, Val hi, int depth);

static Val pair_math(Ir *b, TileOpKind kind, TileElement type, Val x, Val y) {
  return *ir_instr(b, TILE_INSTR_PAIR, IR_PARAMS(pair_op(kind), type), IR_LIST(x, y), 1, TILE_I32);
}

// The same op on both halves. Small integers are widened by a subtraction, and may then be scaled by a power of two.
static Val join_math(Ir *b, Val lo, Val hi, int depth) {
  bool is_scaled = lo->kind == TILE_OP_ARITH_MULF && lo->operands[1] == hi->operands[1] &&
                   lo->operands[0]->kind == TILE_OP_ARITH_SUBF && hi->operands[0]->kind == TILE_OP_ARITH_SUBF;
  int power = is_scaled ? ir_small_power(lo->operands[1]) : 0;
  Val low = power ? lo->operands[0] : lo, high = power ? hi->operands[0] : hi;
  Val x = join(b, low->operands[0], high->operands[0], depth), y = join(b, low->operands[1], high->operands[1], depth);
  Val levels = low->kind == TILE_OP_ARITH_SUBF ? ir_widen_levels(b, lo->type, x, y, power) : NULL;
  if (levels)
    return levels;
  Val result = pair_math(b, low->kind, lo->type, x, y);
  return power ? pair_math(b, lo->kind, lo->type, result, join(b, lo->operands[1], hi->operands[1], 0)) : result;
}

// `depth` bounds how far back two halves are followed to find packed math.
static Val join(Ir *b, Val lo, Val hi, int depth) {
  if (is_half(lo->type) && lo->kind == hi->kind) {
    if (lo->kind == TILE_OP_ARITH_TRUNCF && lo->operands[0]->type == TILE_F32 && hi->operands[0]->type == TILE_F32)
      return *ir_instr(b, TILE_INSTR_CVT_PAIR, IR_PARAMS(lo->type), IR_LIST(lo->operands[0], hi->operands[0]), 1,
                       TILE_I32);
    if (pair_op(lo->kind) >= 0 && depth)
      return join_math(b, lo, hi, depth - 1);
  }
  lo = ir_as_integer(b, lo);
  hi = ir_as_integer(b, hi);
  TileElement type = ir_integer_type(2 * ir_bits(lo));
  if (whole_of(lo, 0) && whole_of(lo, 0) == whole_of(hi, 1))
    return whole_of(lo, 0);
  if (ir_is_constant(lo) && ir_is_constant(hi))
    return ir_or(b, ir_resize_unsigned(b, lo, type), ir_shl_by(b, ir_resize_unsigned(b, hi, type), ir_bits(lo)));
  Val low = lone_fp8(lo), high = lone_fp8(hi);
  if (low && high && low->params[0] == high->params[0])
    return *ir_instr(b, TILE_INSTR_CVT_FP8, IR_PARAMS(low->params[0]), IR_LIST(low->operands[0], high->operands[0]), 1,
                     type);
  Val fields = type == TILE_I32 ? ir_join_fields(b, lo, hi) : NULL;
  return fields ? fields : *ir_instr(b, TILE_INSTR_PACK, IR_NO_PARAMS, IR_LIST(lo, hi), 1, type);
}

static Val pack_word(Ir *b, int count, const Val *values) {
  enum { PAIR_DEPTH = 6 };
  if (count == 1)
    return values[0]->type == TILE_I1 ? ir_resize_unsigned(b, values[0], TILE_I8) : values[0];
  Val lo = pack_word(b, count / 2, values);
  Val hi = pack_word(b, count / 2, values + count / 2);
  return join(b, lo, hi, PAIR_DEPTH);
}

int ir_pack(Ir *b, int count, const Val *values, Val *words) {
  int bytes = tile_element_bytes(values[0]->type), word_count = ir_word_count(count * bytes);
  for (int i = 0; i < word_count; i++)
    words[i] = bytes == 8 ? half_of(b, ir_as_integer(b, values[i / 2]), i % 2)
                          : ir_as_integer(b, pack_word(b, count / word_count, values + i * (count / word_count)));
  return word_count;
}

static void unpack_word(Ir *b, Val word, TileElement type, int count, Val *values) {
  if (count == 1) {
    *values = type == TILE_I1 ? ir_compare(b, TILE_CMPI_NE, word, ir_like(b, word, 0)) : ir_bitcast(b, word, type);
    return;
  }
  for (int half = 0; half < 2; half++)
    unpack_word(b, half_of(b, word, half), type, count / 2, values + half * count / 2);
}

void ir_unpack(Ir *b, const Val *words, TileElement type, int count, Val *values) {
  int bytes = tile_element_bytes(type), word_count = ir_word_count(count * bytes);
  if (bytes == 8)
    for (int i = 0; i < count; i++)
      values[i] = ir_bitcast(b, join(b, words[2 * i], words[2 * i + 1], 0), type);
  else
    for (int i = 0; i < word_count; i++)
      unpack_word(b, words[i], type, count / word_count, values + i * (count / word_count));
}
