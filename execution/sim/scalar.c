// The steps that touch no memory: ids, shuffles, printing, and the instructions that only compute.
#include "execution/sim/sim.h"

#include <float.h>
#include <math.h>

static TileWord id(const TileSim *sim, const TileWarp *warp, int lane) {
  int axis = (int)tile_param(warp, 0);
  if (warp->at->kind == TILE_OP_GPU_GRID_DIM)
    return sim->grid[axis];
  if (warp->at->kind == TILE_OP_GPU_THREAD_ID)
    return axis ? 0 : warp->index * TILE_WARP + lane;
  uint64_t rest = warp->block->number;
  for (int i = 0; i < axis; i++)
    rest /= sim->grid[i];
  return rest % sim->grid[axis];
}

static bool shuffle(const TileWarp *warp) {
  TileWord width = tile_operand(warp, 2)[__builtin_ctz(warp->cursor.lanes)];
  if (width < 1 || width > TILE_WARP)
    return tile_sim_fault(warp, -1, "shuffles among %d lanes", (int)width);
  if (!tile_sim_converged(warp, (TileLanes)tile_low_bits((int)width) & warp->existing))
    return false;
  const TileWord *values = tile_operand(warp, 0);
  for (int lane = 0; lane < TILE_WARP; lane++) {
    int offset = (int)(tile_operand(warp, 1)[lane] % TILE_WARP);
    const int sources[] = {[TILE_SHUFFLE_XOR] = lane ^ offset,
                           [TILE_SHUFFLE_UP] = lane - offset,
                           [TILE_SHUFFLE_DOWN] = lane + offset,
                           [TILE_SHUFFLE_INDEX] = offset};
    int source = sources[tile_param(warp, 0)];
    bool valid = source >= 0 && source < (int)width;
    if (!valid)
      source = lane;
    bool exists = warp->existing >> source & 1;
    tile_result(warp, 0)[lane] = exists ? values[source] : tile_low_bits(tile_element_bits(warp->at->to));
    tile_result(warp, 1)[lane] = valid;
  }
  return true;
}

static bool vote(const TileWarp *warp) {
  if (!tile_sim_converged(warp, warp->existing))
    return false;
  TileWord all = 1;
  TILE_FOR_EACH_LANE(lane, warp->existing) { all &= tile_operand(warp, 0)[lane]; }
  for (int lane = 0; lane < TILE_WARP; lane++)
    tile_result(warp, 0)[lane] = all;
  return true;
}

// Not the first lane, so that code which counts on that one shows up.
static bool elect(const TileWarp *warp) {
  enum { ELECTED = 5 };
  for (int lane = 0; lane < TILE_WARP; lane++)
    tile_result(warp, 0)[lane] = lane == ELECTED;
  return tile_sim_converged(warp, UINT32_MAX);
}

static bool print(const TileSim *sim, const TileWarp *warp, int lane) {
  int operand = 0;
  for (const char *at = tile_detail(warp)->format; *at; at++) {
    bool is_escape = *at == '%';
    at += is_escape;
    if (!is_escape || *at == '%') {
      fputc(*at, sim->output);
      continue;
    }
    int flags = (int)strspn(at, "0123456789.+- #");
    const char *letter = at + flags + strspn(at + flags, "lh");
    if (!*letter || !strchr("diuoxXcefgEFG", *letter) || operand == warp->at->operand_count)
      return tile_sim_fault(warp, lane, "prints with a format that does not fit its operands");
    TileElement element = tile_shape_of(mlirOperationGetOperand(warp->at->op, operand)).element;
    TileWord bits = tile_operand(warp, operand++)[lane];
    bool is_float = strchr("efgEFG", *letter), is_long = at[flags] == 'l';
    if (is_float != tile_element_is_float(element) || (!is_float && tile_element_bits(element) != (is_long ? 64 : 32)))
      return tile_sim_fault(warp, lane, "prints an %s with %%%.*s", tile_element_name(element), (int)(letter + 1 - at),
                            at);
    TileText format = {{0}};
    tile_text_append(&format, "%%%.*s%s%c", flags, at, is_long && !is_float ? "ll" : "", *letter);
    if (is_float)
      fprintf(sim->output, format.text, isnan(tile_float_value(element, bits)) ? NAN : tile_float_value(element, bits));
    else if (is_long)
      fprintf(sim->output, format.text, (long long)bits);
    else
      fprintf(sim->output, format.text, (int)bits);
    at = letter;
  }
  return true;
}

static TileWord pair_operation(TilePairOp operation, TileElement element, TileWord a, TileWord b) {
  static const TileCombine combines[] = {[TILE_PAIR_ADD] = TILE_COMBINE_ADD,
                                         [TILE_PAIR_SUB] = TILE_COMBINE_ADD,
                                         [TILE_PAIR_MUL] = TILE_COMBINE_MUL,
                                         [TILE_PAIR_MIN] = TILE_COMBINE_MIN,
                                         [TILE_PAIR_MAX] = TILE_COMBINE_MAX};
  if (operation == TILE_PAIR_SUB)
    b ^= 0x80008000;
  return tile_combine_words(combines[operation], element, a & 0xffff, b & 0xffff) |
         tile_combine_words(combines[operation], element, a >> 16, b >> 16) << 16;
}

static double half_of(TileElement element, TileWord word, int shift) {
  return tile_as_f32(tile_convert_word(element, TILE_F32, word >> shift & 0xffff, false, false));
}

static TileWord pair_fma(TileElement element, TileWord x, TileWord y, TileWord z) {
  TileWord result = 0;
  for (int shift = 0; shift < 32; shift += 16) {
    double product = half_of(element, x, shift) * half_of(element, y, shift);
    result |= tile_float_bits(element, product + half_of(element, z, shift)) << shift;
  }
  return result;
}

static double flush(double value) { return fabs(value) < FLT_MIN ? copysign(0, value) : value; }

// The exact function stands in for the approximation, whose error is the hardware's own.
static TileWord approximate(TileApprox function, TileWord bits) {
  double x = flush(tile_as_f32(bits));
  switch (function) {
  case TILE_APPROX_EXP2: x = exp2(x); break;
  case TILE_APPROX_LOG2: x = log2(x); break;
  case TILE_APPROX_RCP: x = 1 / x; break;
  case TILE_APPROX_RSQRT: x = 1 / sqrt(x); break;
  case TILE_APPROX_SQRT: x = sqrt(x); break;
  case TILE_APPROX_TANH: x = tanh(x); break;
  }
  return tile_f32_bits((float)flush(x));
}

static TileWord to_fp8(TileElement element, TileWord bits) {
  return isnan(tile_as_f32(bits)) ? 0x7f : tile_convert_word(TILE_F32, element, bits, false, true);
}

static TileWord permute(TileWord bytes, int selector) {
  TileWord result = 0;
  for (int i = 0; i < 4; i++)
    result |= (bytes >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
  return result;
}

static TileWord compute(const TileSim *sim, const TileWarp *warp, int lane) {
  const TileStep *step = warp->at;
  TileWord a = step->operand_count > 0 ? tile_operand(warp, 0)[lane] : 0;
  TileWord b = step->operand_count > 1 ? tile_operand(warp, 1)[lane] : 0;
  int first = (int)tile_param(warp, 0);
  switch (tile_detail(warp)->instr) {
  case TILE_SIM_ID: return id(sim, warp, lane);
  case TILE_INSTR_PACK: return a | b << tile_element_bits(step->from);
  case TILE_INSTR_CVT_PAIR:
    return tile_float_bits(first, tile_as_f32(a)) | tile_float_bits(first, tile_as_f32(b)) << 16;
  case TILE_INSTR_CVT_FP8: return to_fp8(first, a) | to_fp8(first, b) << 8;
  case TILE_INSTR_WIDEN_FP8:
    return tile_convert_word(first, TILE_F16, a & 0xff, false, false) |
           tile_convert_word(first, TILE_F16, a >> 8, false, false) << 16;
  case TILE_INSTR_KEPT: return (uint32_t)first;
  case TILE_INSTR_AND_XOR: return (uint32_t)((a & (uint32_t)first) ^ b);
  case TILE_INSTR_DESCRIPTOR: return (uint32_t)(a + (uint32_t)first) | (TileWord)(uint32_t)tile_param(warp, 1) << 32;
  case TILE_INSTR_PERMUTE: return permute(a | b << 32, first);
  case TILE_INSTR_PAIR: return pair_operation(first, (TileElement)tile_param(warp, 1), a, b);
  case TILE_INSTR_PAIR_FMA: return pair_fma((TileElement)first, a, b, tile_operand(warp, 2)[lane]);
  case TILE_INSTR_APPROX: return approximate(first, a);
  default: return TILE_SIM_SHARED_BASE;
  }
}

bool tile_sim_scalar(TileSim *sim, TileWarp *warp) {
  switch (tile_detail(warp)->instr) {
  case TILE_SIM_SHUFFLE: return shuffle(warp);
  case TILE_INSTR_VOTE_ALL: return vote(warp);
  case TILE_INSTR_ELECT: return elect(warp);
  case TILE_SIM_PRINTF:
    TILE_FOR_EACH_LANE(lane, warp->cursor.lanes) {
      if (!print(sim, warp, (int)lane))
        return false;
    }
    return true;
  case TILE_SIM_ID:
  case TILE_INSTR_PACK:
  case TILE_INSTR_CVT_PAIR:
  case TILE_INSTR_CVT_FP8:
  case TILE_INSTR_WIDEN_FP8:
  case TILE_INSTR_KEPT:
  case TILE_INSTR_AND_XOR:
  case TILE_INSTR_DESCRIPTOR:
  case TILE_INSTR_PERMUTE:
  case TILE_INSTR_PAIR:
  case TILE_INSTR_PAIR_FMA:
  case TILE_INSTR_APPROX:
  case TILE_INSTR_SHARED_BASE:
    for (int lane = 0; lane < TILE_WARP; lane++)
      tile_result(warp, 0)[lane] = compute(sim, warp, lane);
    return true;
  default: return tile_sim_fault(warp, -1, "runs an instruction that the simulator does not model");
  }
}
