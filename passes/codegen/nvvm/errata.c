// Every fault below needs an operand of some form, such as a negation or a constant. ptxas finds those forms by itself,
// in an unrolled loop for example, so an instruction is respelled wherever it could meet one.
#include "passes/codegen/nvvm/errata.h"

#include "passes/codegen/nvvm/trace.h"
#include "passes/target/target.h"

#include <string.h>

// The architectures that have a fault.
typedef enum Where { EVERYWHERE, FUSED_MIN_MAX, EMULATED_FP8_MMA } Where;

static bool is_there(Where where, const Target *target) {
  return where == FUSED_MIN_MAX ? target->fuses_min_max : where == EVERYWHERE || target->emulates_fp8_mma;
}

typedef struct Erratum {
  const char *opcode;
  Where where;
  const char *instead; // $a stands for the first operand, $b for the second, and so on through any braces.
} Erratum;

// ptxas does not see through a prmt, not even one that changes nothing.
#define HIDE_32(to, from) "prmt.b32 " to ", " from ", 0, 0x3210; "
#define HIDE_64(to, from)                                                                                              \
  "{ .reg .b32 lo, hi; mov.b64 {lo, hi}, " from "; " HIDE_32("lo", "lo") HIDE_32("hi", "hi") "mov.b64 " to             \
                                                                                             ", {lo, hi}; } "

// abs(x) < 0 is folded to false, although it holds of the least integer. Seen in ptxas 13.0, and gone in 13.5.
#define HIDDEN_ABS(bits) "{ .reg .b" #bits " size; abs.s" #bits " size, $b; " HIDE_##bits("$a", "size") "}"

// A 16-bit negation is done in 32 bits and not wrapped, so -(-32768) compares, shifts and extends as 32768.
// Seen in 13.0, and gone in 13.5.
#define IN_32_BITS(statements) "{ .reg .b32 wide<2>; " statements " cvt.u16.u32 $a, wide0; }"

// A 16-bit min or max takes over a later comparison of its result, as in max(x, 0) == 0, and gets it wrong.
// Seen in 13.0, and gone in 13.5. In 13.0 it also overwrites the other half of its register, although that is in use.
#define WIDE_BINARY(op, sign)                                                                                          \
  IN_32_BITS("cvt." sign "32." sign "16 wide0, $b; cvt." sign "32." sign "16 wide1, $c; " op "." sign                  \
             "32 wide0, wide0, wide1;")

// A GPU with no fp8 mma.sync gets two f16 ones from ptxas, for the low and the high half of each word. If a word turns
// out to be a constant, its high half is widened from an arbitrary number. Seen in 13.0 and 13.5. This is the same
// expansion, with the halves taken by prmt.
#define WIDEN_e4m3(word, n)                                                                                            \
  "cvt.u16.u32 two, $" word "; cvt.rn.f16x2.e4m3x2 low" n ", two; prmt.b32 high" n ", $" word ", 0, 0x32; "            \
  "cvt.u16.u32 two, high" n "; cvt.rn.f16x2.e4m3x2 high" n ", two;\n\t"
#define WIDEN_e5m2(word, n) "prmt.b32 low" n ", $" word ", 0, 0x1404; prmt.b32 high" n ", $" word ", 0, 0x3424;\n\t"
#define F16_MMA(result, half, sum)                                                                                     \
  "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 " result ", {" half "0, " half "1, " half "2, " half "3}, {" half \
  "4, " half "5}, " sum ";"
// clang-format off
#define FP8_MMA(A, B)                                                                                                  \
  {"mma.sync.aligned.m16n8k32.row.col.f32." #A "." #B ".f32", EMULATED_FP8_MMA,                                        \
   "{ .reg .b16 two; .reg .b32 low<6>, high<6>; .reg .f32 sum<4>;\n\t"                                                 \
   WIDEN_##A("e", "0") WIDEN_##A("f", "1") WIDEN_##A("g", "2") WIDEN_##A("h", "3")                                     \
   WIDEN_##B("i", "4") WIDEN_##B("j", "5")                                                                             \
   F16_MMA("{sum0, sum1, sum2, sum3}", "low", "{$k, $l, $m, $n}") "\n\t"                                               \
   F16_MMA("{$a, $b, $c, $d}", "high", "{sum0, sum1, sum2, sum3}") " }"}
// clang-format on

enum { MOST_OPERANDS = 14 };

static const Erratum errata[] = {
    {"abs.s32", EVERYWHERE, HIDDEN_ABS(32)},
    {"abs.s64", EVERYWHERE, HIDDEN_ABS(64)},
    {"neg.s16", EVERYWHERE, IN_32_BITS("cvt.s32.s16 wide0, $b; neg.s32 wide0, wide0;")},
    {"abs.s16", EVERYWHERE, IN_32_BITS("cvt.s32.s16 wide0, $b; abs.s32 wide0, wide0;")},
    {"sub.s16", EVERYWHERE, WIDE_BINARY("sub", "s")},
    {"min.s16", FUSED_MIN_MAX, WIDE_BINARY("min", "s")},
    {"max.s16", FUSED_MIN_MAX, WIDE_BINARY("max", "s")},
    {"min.u16", FUSED_MIN_MAX, WIDE_BINARY("min", "u")},
    {"max.u16", FUSED_MIN_MAX, WIDE_BINARY("max", "u")},
    FP8_MMA(e4m3, e4m3),
    FP8_MMA(e4m3, e5m2),
    FP8_MMA(e5m2, e4m3),
    FP8_MMA(e5m2, e5m2),
};

// An instruction on one or two registers that goes wrong only if one comes from certain others, and then hides it.
typedef struct Pairing {
  const char *start, *type; // How its opcode starts and ends.
  Where where;
  enum { NEGATIONS, SIGNED_MINS, SIGNED_FIELDS, MAKERS_COUNT } makers;
} Pairing;

// A difference is a negation if its first operand folds to 0, and a product if a factor folds to -1.
static const char *const makers[MAKERS_COUNT][7] = {
    [NEGATIONS] = {"neg.s", "sub.s", "mul.lo", "mul.wide", "mad.lo", "mad.wide"},
    [SIGNED_MINS] = {"min.s"},
    [SIGNED_FIELDS] = {"bfe.s"}};

static const Pairing pairings[] = {
    // min(min(x, -y), z) becomes one VIMNMX3 that has lost the trace. Seen in 13.0, and gone in 13.5.
    {"min.", ".s32", FUSED_MIN_MAX, NEGATIONS},
    {"max.", ".s32", FUSED_MIN_MAX, NEGATIONS},
    // The unsigned max of 0 and a signed min(x, 0) is folded to 0. Seen in 13.0, and gone in 13.5.
    {"max.", ".u32", EVERYWHERE, SIGNED_MINS},
    {"max.", ".u64", EVERYWHERE, SIGNED_MINS},
    // A byte or half that was extended with its sign becomes a float as a signed number. Seen in 13.0 and 13.5.
    {"cvt.r", ".u32", EVERYWHERE, SIGNED_FIELDS},
    {"cvt.r", ".u64", EVERYWHERE, SIGNED_FIELDS},
};

typedef struct Instruction {
  const char *opcode, *operands[MOST_OPERANDS], *end;
  size_t opcode_length, lengths[MOST_OPERANDS];
} Instruction;

static bool has_opcode(const Instruction *in, const char *opcode) {
  return strncmp(opcode, in->opcode, in->opcode_length) == 0 && !opcode[in->opcode_length];
}

static bool is_paired(const Instruction *in, const Pairing *pairing) {
  size_t length = strlen(pairing->type);
  return strncmp(in->opcode, pairing->start, strlen(pairing->start)) == 0 &&
         strncmp(in->opcode + in->opcode_length - length, pairing->type, length) == 0;
}

static void read_operands(Instruction *in) {
  const char *text = in->opcode + in->opcode_length;
  for (int i = 0; i < MOST_OPERANDS; i++) {
    in->operands[i] = text + strspn(text, " \t,{}");
    in->lengths[i] = strcspn(in->operands[i], ",};");
    text = in->operands[i] + in->lengths[i];
  }
  in->end = text + strspn(text, "};");
}

// What to write for an instruction whose first or second operand is to be hidden, or null.
static const char *hide_operands(TileArena *arena, const Instruction *in, const TileMap *traced) {
  bool first = tile_is_traced(traced, in->operands[1]), second = tile_is_traced(traced, in->operands[2]);
  bool is_binary = in->lengths[2];
  if (*in->operands[1] != '%' || (is_binary && *in->operands[2] != '%') || !(first || second))
    return NULL;
  static const char *const forms[2][3] = {{".reg .b32 hidden<2>;", HIDE_32("hidden0", "$b"), HIDE_32("hidden1", "$c")},
                                          {".reg .b64 hidden<2>;", HIDE_64("hidden0", "$b"), HIDE_64("hidden1", "$c")}};
  const char *const *form = forms[strncmp(in->operands[1], "%rd", 3) == 0];
  return tile_arena_printf(arena, "{ %s %s%s%.*s $a, %s%s; }", form[0], first ? form[1] : "", second ? form[2] : "",
                           (int)in->opcode_length, in->opcode, first ? "hidden0" : "$b",
                           second      ? ", hidden1"
                           : is_binary ? ", $c"
                                       : "");
}

typedef struct Function {
  const char *text, *end;
  TileMap traced[MAKERS_COUNT];
  bool is_traced[MAKERS_COUNT];
} Function;

// What to write instead of the instruction, whose operands are then read. Null if it may stay.
static const char *respelling(TileArena *arena, Instruction *in, Function *function, const Target *target) {
  for (const Erratum *e = errata; e < errata + TILE_COUNT_OF(errata); e++) {
    if (is_there(e->where, target) && has_opcode(in, e->opcode)) {
      read_operands(in);
      return e->instead;
    }
  }
  for (const Pairing *p = pairings; p < pairings + TILE_COUNT_OF(pairings); p++) {
    if (is_there(p->where, target) && is_paired(in, p)) {
      if (!function->is_traced[p->makers])
        function->traced[p->makers] = tile_trace_results(arena, function->text, function->end, makers[p->makers]);
      function->is_traced[p->makers] = true;
      read_operands(in);
      return hide_operands(arena, in, &function->traced[p->makers]);
    }
  }
  return NULL;
}

static void fill_in(TileArena *arena, TileString *out, const char *form, const Instruction *in) {
  while (*form) {
    size_t plain = strcspn(form, "$");
    tile_string_append(arena, out, form, plain);
    form += plain;
    if (*form) {
      tile_string_append(arena, out, in->operands[form[1] - 'a'], in->lengths[form[1] - 'a']);
      form += 2;
    }
  }
}

static void respell_function(TileArena *arena, TileString *out, const char *text, const char *end,
                             const Target *target) {
  Function function = {.text = text, .end = end};
  for (const char *line = text; (line = memchr(line, '\n', (size_t)(end - line)));) {
    if (*++line != '\t')
      continue;
    Instruction in = {.opcode = line + 1, .opcode_length = strcspn(line + 1, " \t\n")};
    const char *form = respelling(arena, &in, &function, target);
    if (form) {
      tile_string_append(arena, out, text, (size_t)(in.opcode - text));
      fill_in(arena, out, form, &in);
      text = line = in.end;
    }
  }
  tile_string_append(arena, out, text, (size_t)(end - text));
}

const char *tile_avoid_errata(TileArena *arena, const char *ptx, TileArch arch) {
  TileString out = {0};
  while (*ptx) {
    const char *brace = strstr(ptx, "\n}\n"), *end = brace ? brace + 2 : ptx + strlen(ptx);
    respell_function(arena, &out, ptx, end, tile_target_of(arch));
    ptx = end;
  }
  return out.text;
}
