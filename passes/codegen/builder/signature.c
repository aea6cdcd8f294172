#include "passes/codegen/builder/signature.h"

#include "dialect/edit.h"

#include <string.h>

// Each letter stands for one parameter or value. Before `?` it may be missing, and before `*` it may come any number
// of times.
//
//   parameters:  n any 32-bit number   e an element type   b 0 or 1   s 1, 2, 4, 8 or 16 bytes   0 to 9 at most that
//   values:      p i1   h i16   r i32   l i64   f f32   m a tensor map   w a word   x any scalar
typedef struct Signature {
  const char *params, *operands, *results;
} Signature;

static const Signature signatures[TILE_INSTR_COUNT] = {
    [TILE_INSTR_PACK] = {"", "ww", "x"},
    [TILE_INSTR_KEPT] = {"n", "", "r"},
    [TILE_INSTR_AND_XOR] = {"n", "rr", "r"},
    [TILE_INSTR_PERMUTE] = {"n", "rr", "r"},
    [TILE_INSTR_WIDEN_FP8] = {"e", "h", "r"},
    [TILE_INSTR_CVT_PAIR] = {"e", "ff", "r"},
    [TILE_INSTR_CVT_FP8] = {"e", "ff", "h"},
    [TILE_INSTR_PAIR] = {"4e", "rr", "r"},
    [TILE_INSTR_PAIR_FMA] = {"e", "rrr", "r"},
    [TILE_INSTR_APPROX] = {"5", "f", "f"},
    [TILE_INSTR_SHARED_BASE] = {"", "", "r"},
    [TILE_INSTR_LD_GLOBAL] = {"sn2", "lpww*", "ww*"},
    [TILE_INSTR_ST_GLOBAL] = {"sn2", "lpww*", ""},
    [TILE_INSTR_ST_RELAXED] = {"sns", "lpww*", ""},
    [TILE_INSTR_PREFETCH] = {"", "lpr", ""},
    [TILE_INSTR_LD_SHARED] = {"sn", "rp", "ww*"},
    [TILE_INSTR_ST_SHARED] = {"sn", "rpww*", ""},
    [TILE_INSTR_RED_GLOBAL] = {"7n", "lpxf?f?f?", ""},
    [TILE_INSTR_RED_SHARED] = {"7n", "rpx", ""},
    [TILE_INSTR_RED_PAIRS] = {"en", "lprr?r?r?", ""},
    [TILE_INSTR_ATOM_GLOBAL] = {"9n", "lpxx?", "x"},
    [TILE_INSTR_VOTE_ALL] = {"", "p", "p"},
    [TILE_INSTR_ELECT] = {"", "", "p"},
    [TILE_INSTR_BAR_SYNC] = {"n", "r", ""},
    [TILE_INSTR_BAR_ARRIVE] = {"n", "r", ""},
    [TILE_INSTR_CP_ASYNC] = {"snn", "rlrp", ""},
    [TILE_INSTR_CP_ASYNC_WHOLE] = {"snn", "rlpp", ""},
    [TILE_INSTR_CP_ASYNC_WAIT] = {"n", "", ""},
    [TILE_INSTR_CP_ASYNC_SIGNAL] = {"n", "r", ""},
    [TILE_INSTR_LDMATRIX] = {"bn", "r", "rr?r?r?"},
    [TILE_INSTR_STMATRIX] = {"bn", "rrr?r?r?", ""},
    [TILE_INSTR_MMA] = {"e3?", "rrrrrrxxxx", "xxxx"},
    [TILE_INSTR_MBARRIER_INIT] = {"nn", "rp", ""},
    [TILE_INSTR_MBARRIER_ARRIVE] = {"n", "rp", ""},
    [TILE_INSTR_MBARRIER_ARRIVE_AT] = {"n", "rrp", ""},
    [TILE_INSTR_MBARRIER_EXPECT] = {"nnb?", "r", ""},
    [TILE_INSTR_MBARRIER_TEST] = {"n", "rr", "p"},
    [TILE_INSTR_MBARRIER_WAIT] = {"n", "rrp?", ""},
    [TILE_INSTR_CLUSTER_ARRIVE] = {"b", "", ""},
    [TILE_INSTR_ST_CLUSTER] = {"nn", "rrrr?r?r?", ""},
    [TILE_INSTR_TMA_PREFETCH] = {"", "m", ""},
    [TILE_INSTR_TMA_LOAD] = {"n", "mrrrr?r?r?r?", ""},
    [TILE_INSTR_TMA_STORE] = {"b?", "mrprr?r?r?r?", ""},
    [TILE_INSTR_TMA_WAIT] = {"n", "", ""},
    [TILE_INSTR_DESCRIPTOR] = {"nnb?", "r", "l"},
    [TILE_INSTR_OPAQUE] = {"", "x*", "x*"},
    [TILE_INSTR_RENEW] = {"", "r*", "r*"},
    [TILE_INSTR_WGMMA_FENCE] = {"", "x*", "x*"},
    [TILE_INSTR_WGMMA] = {"enbbbb3?", "r?r?r?r?ll?x*", "xx*"},
    [TILE_INSTR_WGMMA_WAIT] = {"n", "x*", "x*"},
    [TILE_INSTR_SETMAXNREG] = {"nb", "", ""},
};

typedef enum Part { PARAMETERS, OPERANDS, RESULTS } Part;

static bool param_matches(char letter, int64_t value) {
  switch (letter) {
  case 'n': return value == (int32_t)value;
  case 'e': return value > TILE_I1 && value <= TILE_F8E5M2;
  case 'b': return value == 0 || value == 1;
  case 's': return value > 0 && value <= 16 && !(value & (value - 1));
  default: return value >= 0 && value <= letter - '0';
  }
}

static bool value_matches(char letter, MlirValue value) {
  TileElement element;
  if (!tile_view_element(mlirValueGetType(value), &element))
    return letter == 'm';
  static const char letters[TILE_ELEMENT_COUNT] = {
      [TILE_I1] = 'p', [TILE_I16] = 'h', [TILE_I32] = 'r', [TILE_I64] = 'l', [TILE_F32] = 'f'};
  return letter == 'x' || letter == letters[element] ||
         (letter == 'w' && (element == TILE_I8 || element == TILE_I16 || element == TILE_I32));
}

static bool matches(MlirOperation op, const TileInstrView *view, Part part, const char *pattern) {
  int count = part == PARAMETERS ? view->param_count : part == OPERANDS ? operand_count(op) : result_count(op), at = 0;
  for (; pattern && *pattern; pattern++) {
    char letter = *pattern, repeat = pattern[1] == '?' || pattern[1] == '*' ? *++pattern : '\0';
    int first = at;
    while (at < count && (repeat == '*' || at == first) &&
           (part == PARAMETERS ? param_matches(letter, tile_instr_param(view, at))
                               : value_matches(letter, part == OPERANDS ? operand_of(op, at) : result_at(op, at))))
      at++;
    if (!repeat && at == first)
      return false;
  }
  return at == count;
}

// What the parameters say of the number of values.
static bool counts_agree(MlirOperation op, TileInstr instr, const TileInstrView *view) {
  int operands = operand_count(op), results = result_count(op);
  int64_t first = view->param_count ? tile_instr_param(view, 0) : 0, words = (first + 3) / 4;
  switch (instr) {
  case TILE_INSTR_LD_GLOBAL: return operands == 2 + words && results == words;
  case TILE_INSTR_LD_SHARED: return results == words;
  case TILE_INSTR_ST_GLOBAL: return operands == 2 + words && (tile_instr_param(view, 2) < 2 || first >= 8);
  case TILE_INSTR_ST_SHARED: return operands == 2 + words;
  case TILE_INSTR_ST_RELAXED: {
    int64_t unit = tile_instr_param(view, 2);
    return operands == 2 + words && unit <= 8 && unit <= first && first <= 4 * unit;
  }
  case TILE_INSTR_RED_PAIRS: return operands != 5 && (first == TILE_F16 || first == TILE_BF16);
  case TILE_INSTR_ST_CLUSTER: return operands != 5;
  case TILE_INSTR_ATOM_GLOBAL: return operands == 3 + (first == TILE_ATOMIC_SWAP);
  case TILE_INSTR_OPAQUE:
  case TILE_INSTR_RENEW:
  case TILE_INSTR_WGMMA_FENCE:
  case TILE_INSTR_WGMMA_WAIT: return operands == results;
  case TILE_INSTR_WGMMA:
    return 2 * results == tile_instr_param(view, 1) && results % 4 == 0 && results <= 128 &&
           operands == (tile_instr_param(view, 2) ? 5 : 2) + tile_instr_param(view, 5) * results;
  default: return true;
  }
}

bool tile_read_instr(MlirOperation op, TileInstr *instr) {
  static const char *const parts[] = {"parameters", "operands", "results"};
  TileInstrView view = tile_view_instr(op);
  for (*instr = 0; *instr < TILE_INSTR_COUNT && strcmp(tile_instr_name(*instr), view.kind) != 0;)
    ++*instr;
  if (*instr == TILE_INSTR_COUNT)
    return tile_op_error(op, "names the unknown instruction \"%s\"", view.kind);
  const Signature *signature = &signatures[*instr];
  const char *const patterns[] = {signature->params, signature->operands, signature->results};
  for (Part part = PARAMETERS; part <= RESULTS; part++)
    if (!matches(op, &view, part, patterns[part]))
      return tile_op_error(op, "has the wrong %s for \"%s\"", parts[part], view.kind);
  return counts_agree(op, *instr, &view) ||
         tile_op_error(op, "has another number of values than its parameters give \"%s\"", view.kind);
}
