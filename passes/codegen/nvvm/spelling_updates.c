// The updates of an acc. All are relaxed, at the scope of the GPU. What has no instruction loops on compare-and-swap.
#include "passes/codegen/nvvm/spelling_parts.h"

enum { VALUE = 2, EXPECTED = 3 }; // The operands after the address and the predicate.

static const char *const atomic_names[] = {"add", "min", "max", "and", "or", "xor", "min", "max", "exch", "cas"};

static const char *atomic_type(TileAtomic atomic, TileElement element) {
  int bits = tile_element_bits(element), size = bits / 32;
  static const char *const bitwise[] = {"b16", "b32", "b64"}, *const plain[] = {"u16", "u32", "u64"};
  if (atomic >= TILE_ATOMIC_EXCHANGE || (atomic >= TILE_ATOMIC_AND && atomic <= TILE_ATOMIC_XOR))
    return bitwise[size];
  return tile_element_is_float(element) || atomic == TILE_ATOMIC_MIN || atomic == TILE_ATOMIC_MAX ? type_name(element)
                                                                                                  : plain[size];
}

// Opens a block with these registers, and leaves it where the predicate is false. The result may share a register with
// an operand, so the old value stays in `old` until the end.
static void begin_loop(Ptx *p, int bits) {
  SAY("{ .reg .pred again; .reg .b%d old, new, seen, x, shift; .reg .b64 word;\n", bits);
  if (p->result_count)
    SAY("mov.b%d old, 0; mov.b%d shift, 0;\n", bits, bits);
  if (!is_true(p, 1))
    SAY("@!$%d bra DONE;\n", in(p, 1));
}

// Puts `new` in place of `old`, or goes back to TRY with what is there now.
static void end_loop(Ptx *p, const char *space, int bits, const char *address) {
  SAY("setp.eq.b%d again, new, old; @again bra DONE;\n", bits);
  SAY("atom.%s.cas.b%d seen, %s, old, new; setp.ne.b%d again, seen, old; mov.b%d old, seen; @again bra TRY;\nDONE: ",
      space, bits, address, bits, bits);
}

static void widen_byte(Ptx *p, const char *name, int operand, char sign) {
  if (p->operand_types[operand] == TILE_I1)
    SAY("selp.u32 %s, 1, 0, $%d; ", name, in(p, operand));
  else
    SAY("cvt.%c32.%c8 %s, $%d; ", sign, sign, name, in(p, operand));
}

// A boolean that can only be set, or only cleared, needs just a store.
static void spell_flag(Ptx *p, bool sets) {
  begin_loop(p, 32);
  int value = in(p, VALUE);
  SAY("mov.b32 x, %d; @%s$%d st.relaxed.gpu.global.u8 %s, x;\nDONE: }", sets, sets ? "" : "!", value,
      at(p, 0, p->params[1]));
}

// No atomic instruction is as narrow as a byte. This swaps the aligned word, and leaves its other bytes as they are.
static void spell_byte(Ptx *p, TileAtomic atomic) {
  bool is_bool = p->operand_types[VALUE] == TILE_I1;
  char sign = atomic == TILE_ATOMIC_MIN || atomic == TILE_ATOMIC_MAX ? 's' : 'u';
  begin_loop(p, 32);
  widen_byte(p, "x", VALUE, sign);
  SAY("add.s64 word, $%d, %d; cvt.u32.u64 shift, word; and.b32 shift, shift, 3; shl.b32 shift, shift, 3;\n", in(p, 0),
      (int)p->params[1]);
  SAY("and.b64 word, word, -4; ld.relaxed.gpu.global.b32 old, [word];\nTRY: bfe.%c32 new, old, shift, 8;%s\n", sign,
      is_bool ? " min.u32 new, new, 1;" : "");
  if (atomic == TILE_ATOMIC_SWAP) {
    widen_byte(p, "seen", EXPECTED, sign);
    SAY("setp.eq.b32 again, new, seen; selp.b32 new, x, new, again; ");
  } else if (atomic == TILE_ATOMIC_EXCHANGE) {
    SAY("mov.b32 new, x; ");
  } else {
    SAY("%s.%s new, new, x; ", atomic_names[atomic], atomic_type(atomic, TILE_I32));
  }
  SAY("bfi.b32 new, new, old, shift, 8;\n");
  end_loop(p, "global", 32, "[word]");
  if (p->result_count)
    SAY("bfe.u32 old, old, shift, 8; %s; ", is_bool ? "setp.ne.b32 $0, old, 0" : "cvt.u16.u32 $0, old");
  SAY("}");
}

static bool has_instruction(const Ptx *p, TileAtomic atomic, TileElement element) {
  if (atomic == TILE_ATOMIC_SWAP)
    return true;
  if (atomic == TILE_ATOMIC_EXCHANGE || !tile_element_is_float(element))
    return tile_element_bits(element) > 16;
  return atomic == TILE_ATOMIC_ADD && (element != TILE_BF16 || p->target->has_vector_atomics);
}

static void spell_instruction(Ptx *p, const char *space, TileAtomic atomic, TileElement element) {
  int bits = tile_element_bits(element);
  const char *predicate = guard(p, 1), *address = at(p, 0, p->params[1]);
  const char *name = TEXT("%s.%s%s.%s", space, atomic_names[atomic],
                          atomic == TILE_ATOMIC_ADD && bits == 16 ? ".noftz" : "", atomic_type(atomic, element));
  int value = in(p, VALUE);
  if (!p->result_count)
    SAY("%sred.%s %s, $%d;", predicate, name, address, value);
  else
    SAY("{ .reg .b%d old; mov.b%d old, 0; %satom.%s old, %s, %s$%d; mov.b%d $0, old; }", bits, bits, predicate, name,
        address, atomic == TILE_ATOMIC_SWAP ? TEXT("$%d, ", in(p, EXPECTED)) : "", value, bits);
}

static bool is_extreme(TileAtomic atomic) {
  return atomic == TILE_ATOMIC_MIN || atomic == TILE_ATOMIC_MAX || atomic == TILE_ATOMIC_UMIN ||
         atomic == TILE_ATOMIC_UMAX;
}

// In 32 bits, for the reason that errata.c gives. That file does not look into these blocks.
static void spell_short_extreme(Ptx *p, TileAtomic atomic) {
  char sign = *atomic_type(atomic, TILE_I16);
  SAY("{ .reg .b32 wide<2>; cvt.%c32.%c16 wide0, old; cvt.%c32.%c16 wide1, $%d; ", sign, sign, sign, sign,
      in(p, VALUE));
  SAY("%s.%c32 wide0, wide0, wide1; cvt.u16.u32 new, wide0; }\n", atomic_names[atomic], sign);
}

static void spell_loop(Ptx *p, const char *space, TileAtomic atomic, TileElement element) {
  int bits = tile_element_bits(element), value = in(p, VALUE);
  const char *address = at(p, 0, p->params[1]), *op = atomic_names[atomic];
  begin_loop(p, bits);
  SAY("ld.relaxed.gpu.%s.b%d old, %s;\nTRY: ", space, bits, address);
  if (atomic == TILE_ATOMIC_EXCHANGE)
    SAY("mov.b16 new, $%d;\n", value);
  else if (atomic == TILE_ATOMIC_ADD && element == TILE_BF16)
    SAY("mov.b16 x, 0x3f80; fma.rn.bf16 new, old, x, $%d;\n", value);
  else if (element == TILE_I16 && is_extreme(atomic))
    spell_short_extreme(p, atomic);
  else if (element == TILE_F64)
    SAY("%s.f64 new, old, $%d; setp.nan.f64 again, old, $%d; @again mov.b64 new, 0x7ff8000000000000;\n", op, value,
        value);
  else
    SAY("%s%s.%s new, old, $%d;\n", op, tile_element_is_float(element) ? ".NaN" : "", atomic_type(atomic, element),
        value);
  end_loop(p, space, bits, address);
  if (p->result_count)
    SAY("mov.b%d $0, old; ", bits);
  SAY("}");
}

// The operands from the value on, as one scalar or a vector of them.
static void add_words(Ptx *p, const char *modifier, const char *type) {
  int count = p->operand_count - VALUE;
  const char *predicate = guard(p, 1), *address = at(p, 0, p->params[1]);
  SAY("%sred.global.add%s%s.%s %s, %s;", predicate, modifier, count > 1 ? TEXT(".v%d", count) : "", type, address,
      count > 1 ? operands_from(p, VALUE) : TEXT("$%d", in(p, VALUE)));
}

static void spell_pairs(Ptx *p) {
  if (p->params[0] == TILE_F16 || p->target->has_vector_atomics) {
    add_words(p, ".noftz", TEXT("%sx2", type_name(p->params[0])));
    return;
  }
  const char *address = at(p, 0, p->params[1]);
  begin_loop(p, 32);
  SAY("ld.relaxed.gpu.global.b32 old, %s;\nTRY: mov.b32 x, 0x3f803f80; fma.rn.bf16x2 new, old, x, $%d;\n", address,
      in(p, VALUE));
  end_loop(p, "global", 32, address);
  SAY("}");
}

// The words are cut or joined into scalars of the unit's size.
static void spell_relaxed_store(Ptx *p) {
  int bytes = (int)p->params[0], unit = p->instr == TILE_INSTR_ST_GLOBAL ? 8 : (int)p->params[2];
  int count = bytes / unit, words = p->operand_count - VALUE;
  const char *predicate = guard(p, 1), *address = at(p, 0, p->params[1]);
  const char *store =
      TEXT("%sst.relaxed.gpu.global%s.b%d %s", predicate, count > 1 ? TEXT(".v%d", count) : "", 8 * unit, address);
  if (count == words) {
    SAY("%s, %s;", store, operands_from(p, VALUE));
    return;
  }
  static const char *const scalars[] = {[1] = "s0", [2] = "s0, s1", [4] = "s0, s1, s2, s3"};
  SAY("{ .reg .b%d %s; ", 8 * unit, scalars[count]);
  if (unit == 8) {
    for (int i = 0; i < count; i++)
      SAY("mov.b64 s%d, %s; ", i, list(p, false, VALUE + 2 * i, 2));
  } else {
    for (int i = 0; i < words; i++)
      SAY("mov.b%d {%s}, $%d; ", 8 * bytes / words, i ? "s2, s3" : scalars[count / words], in(p, VALUE + i));
  }
  SAY("%s, {%s}; }", store, scalars[count]);
}

void ptx_spell_update(Ptx *p) {
  TileAtomic atomic = (TileAtomic)p->params[0];
  TileElement element = p->operand_types[VALUE];
  const char *space = p->instr == TILE_INSTR_RED_SHARED ? "shared" : "global";
  if (p->instr == TILE_INSTR_ST_RELAXED || p->instr == TILE_INSTR_ST_GLOBAL)
    spell_relaxed_store(p);
  else if (p->instr == TILE_INSTR_RED_PAIRS)
    spell_pairs(p);
  else if (!p->result_count && p->operand_count > VALUE + 1)
    add_words(p, "", "f32");
  else if (!p->result_count && element == TILE_I1 && atomic != TILE_ATOMIC_XOR)
    spell_flag(p, atomic == TILE_ATOMIC_OR);
  else if (tile_element_bytes(element) == 1)
    spell_byte(p, atomic);
  else
    (has_instruction(p, atomic, element) ? spell_instruction : spell_loop)(p, space, atomic, element);
}
