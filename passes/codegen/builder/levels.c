// Widens a pair of small fields, such as 4-bit weights, with no shift within their bytes. Shifts and masks share one
// slow pipe, which bounds a product with few rows. A field that stays further up its byte is a larger number, and an
// fma scales that back and takes off the excess in one exact step.
#include "passes/codegen/builder/node.h"
#include "passes/target/target.h"
#include "runtime/contract/scalar.h"

#include <math.h>

// Both halves are ((word >> shift & mask) ^ flip) + least.
typedef struct Levels {
  Val word;
  int shift, mask, flip, least;
} Levels;

static int fraction_bits(TileElement type) { return type == TILE_F16 ? 10 : 7; }
static int bias_of(TileElement type) { return type == TILE_F16 ? 15 : 127; }
// The least float whose last place is 1.
static int first_whole(TileElement type) { return (bias_of(type) + fraction_bits(type)) << fraction_bits(type); }

static int twice(int half) { return (int)((uint32_t)half * 0x10001); }
// The half that a word has twice, or -1.
static int repeated(int64_t word) { return (int)word == twice((int)(word & 0xffff)) ? (int)(word & 0xffff) : -1; }
static int repeated_constant(Val x) { return ir_is_constant(x) ? repeated(x->number) : -1; }

static int pair_of(TileElement type, double number) { return twice((int)tile_float_bits(type, number)); }

// x - excess, if that is how small integers were widened.
static bool find_levels(TileElement type, Val x, Val excess, Levels *levels) {
  Val masked = ir_made_by(x, TILE_INSTR_AND_XOR);
  if (!masked)
    return false;
  int mask = repeated(masked->params[0]), flip = repeated(masked->operands[1]->owner->params[0]),
      first = first_whole(type);
  int over = repeated_constant(excess) - first;
  *levels = (Levels){masked->operands[0], 0, mask, flip & mask, -over};
  if (levels->word->kind == TILE_OP_ARITH_SHRUI && ir_is_constant(levels->word->operands[1])) {
    levels->shift = (int)levels->word->operands[1]->number;
    levels->word = levels->word->operands[0];
  }
  return mask > 0 && mask <= 0x7f && (flip & ~mask) == first && over >= 0 && over <= 0x7f;
}

static Val multiply_add(Ir *b, TileElement type, Val x, double factor, double addend) {
  return *ir_instr(b, TILE_INSTR_PAIR_FMA, IR_PARAMS(type),
                   IR_LIST(x, ir_kept(b, pair_of(type, factor)), ir_i32(b, pair_of(type, addend))), 1, TILE_I32);
}

// A byte fits the fraction of an f16. Only the least bf16 numbers count evenly through one, and no factor is large
// enough to make integers of those, so it takes a result that is scaled down.
Val ir_widen_levels(Ir *b, TileElement type, Val x, Val excess, int power) {
  Levels levels;
  if (!find_levels(type, x, excess, &levels))
    return NULL;
  int up = levels.shift % 8, places = fraction_bits(type);
  int factor = power - up + (type == TILE_BF16 ? bias_of(type) + places - 1 : 0);
  if (!up || levels.mask << up > 0xff || factor > bias_of(type))
    return power ? multiply_add(b, type, x, ldexp(1, power), ldexp(levels.least - (1 << places), power)) : NULL;
  int exponent = type == TILE_F16 ? first_whole(type) : 0, offset = type == TILE_F16 ? 1 << (places - up) : 0;
  Val flip = ir_kept(b, twice(exponent | levels.flip << up));
  x = *ir_instr(b, TILE_INSTR_AND_XOR, IR_PARAMS(twice(levels.mask << up)),
                IR_LIST(ir_shr_by(b, levels.word, levels.shift - up), flip), 1, TILE_I32);
  return multiply_add(b, type, x, ldexp(1, factor), ldexp(levels.least - offset, power));
}

int ir_small_power(Val x) {
  int places = fraction_bits(x->type), power = (int)(x->number >> places) - bias_of(x->type);
  return ir_is_constant(x) && x->number % (1 << places) == 0 && power >= LEAST_LEVEL_POWER && power < 0 ? power : 0;
}
