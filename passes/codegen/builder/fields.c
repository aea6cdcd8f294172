// Packs two halves that are each cut from a word and masked, by doing that to both at once. Unpacked weights are such
// halves, and a pair of them takes one shift or prmt and one lop3.
#include "passes/codegen/builder/node.h"

// The 16 bits (word >> start & mask) ^ flip. All the bits that the mask keeps lie within the word.
typedef struct Field {
  Val word;
  int start;
  uint32_t mask, flip;
} Field;

static uint32_t bits_from(uint64_t bits, int start) { return start < 64 ? (uint32_t)(bits >> start) & 0xffff : 0; }
static uint32_t within(Val word, int start) { return bits_from(UINT64_MAX >> (64 - ir_bits(word)), start); }

// Looks through one more op, if the field can say what it does.
static bool step_back(Field *f) {
  Val x = f->word, source = x->operand_count ? x->operands[0] : NULL;
  bool by_constant = x->operand_count == 2 && ir_is_constant(x->operands[1]);
  int64_t number = by_constant ? x->operands[1]->number : 0;
  uint32_t constant = bits_from((uint64_t)number, f->start) & f->mask;
  if (!source || source->type == TILE_I1 || source->type == TILE_I64)
    return false;
  switch (x->kind) {
  case TILE_OP_ARITH_TRUNCI: break;
  case TILE_OP_ARITH_EXTSI:
    if (source->lo < 0 && f->mask & ~within(source, f->start))
      return false;
    break;
  case TILE_OP_ARITH_EXTUI: break;
  case TILE_OP_ARITH_ANDI:
  case TILE_OP_ARITH_ORI:
  case TILE_OP_ARITH_XORI:
    if (!by_constant)
      return false;
    f->flip ^= x->kind == TILE_OP_ARITH_ANDI ? 0 : constant;
    f->mask &= x->kind == TILE_OP_ARITH_ANDI ? constant : x->kind == TILE_OP_ARITH_ORI ? ~constant : f->mask;
    break;
  case TILE_OP_ARITH_SHRSI:
  case TILE_OP_ARITH_SHRUI:
    if (!by_constant || number < 0 || f->start + number >= ir_bits(x) ||
        (x->kind == TILE_OP_ARITH_SHRSI && f->mask & ~within(source, f->start + (int)number)))
      return false;
    f->start += (int)number;
    break;
  default: return false;
  }
  f->word = source;
  f->mask &= within(source, f->start);
  return true;
}

static Field field_of(Val half) {
  Field field = {.word = half, .mask = 0xffff};
  while (step_back(&field))
    continue;
  return field;
}

static bool is_plain(Field field) { return field.mask == 0xffff && !field.flip; }
static bool fits_half(Val x) { return x->type == TILE_I32 && x->lo >= 0 && x->hi <= 0xffff; }

// Both words in one, if they are the same sum or product of constants and fields, and no carry leaves a half.
static Val join_arithmetic(Ir *b, Val lo, Val hi) {
  if ((lo->kind != TILE_OP_ARITH_ADDI && lo->kind != TILE_OP_ARITH_MULI) || lo->kind != hi->kind)
    return NULL;
  Val constant = lo->operands[1], x = lo->operands[0], y = hi->operands[0];
  if (constant != hi->operands[1] || !ir_is_constant(constant) || !fits_half(constant) || !fits_half(lo) ||
      !fits_half(hi) || !fits_half(x) || !fits_half(y))
    return NULL;
  Val both = join_arithmetic(b, x, y);
  both = both ? both : ir_join_fields(b, ir_resize(b, x, TILE_I16), ir_resize(b, y, TILE_I16));
  if (!both)
    return NULL;
  return lo->kind == TILE_OP_ARITH_MULI ? ir_mul(b, both, constant) : ir_plus(b, both, constant->number * 0x10001);
}

// A word with the fields' bits in its two halves, and anything where their masks are clear.
static Val gather_fields(Ir *b, Field lo, Field hi) {
  Val both = !lo.start && !hi.start ? join_arithmetic(b, lo.word, hi.word) : NULL;
  if (both)
    return both;
  Val words[2] = {ir_resize_unsigned(b, lo.word, TILE_I32), ir_resize_unsigned(b, hi.word, TILE_I32)};
  int apart = hi.start - lo.start;
  if (lo.word == hi.word && apart == 16)
    return ir_shr_by(b, words[0], lo.start);
  // A lone byte and its shifted copy do not meet, so a multiplication makes both.
  if (lo.word == hi.word && lo.word->type == TILE_I8 && !lo.start && apart <= 8)
    return ir_mul_by(b, words[0], 1 + (1 << (16 - apart)));
  int selector = 0;
  for (int i = 0; i < 2; i++) {
    int start = i ? hi.start : lo.start, byte = 4 * i + start / 8;
    words[i] = ir_shr_by(b, words[i], start % 8);
    selector |= (byte | (start < 24 ? byte + 1 : byte) << 4) << 8 * i;
  }
  return *ir_instr(b, TILE_INSTR_PERMUTE, IR_PARAMS(selector), IR_LIST(words[0], words[1]), 1, TILE_I32);
}

Val ir_join_fields(Ir *b, Val lo, Val hi) {
  Field low = field_of(lo), high = field_of(hi);
  if (is_plain(low) || is_plain(high))
    return NULL;
  Val word = gather_fields(b, low, high);
  uint32_t mask = low.mask | high.mask << 16, flip = low.flip | high.flip << 16;
  if (!flip || mask == UINT32_MAX)
    return ir_xor(b, ir_mask(b, word, (int32_t)mask), ir_i32(b, (int32_t)flip));
  return *ir_instr(b, TILE_INSTR_AND_XOR, IR_PARAMS((int32_t)mask), IR_LIST(word, ir_kept(b, (int32_t)flip)), 1,
                   TILE_I32);
}
