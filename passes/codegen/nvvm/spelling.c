#include "passes/codegen/nvvm/spelling.h"

#include "passes/codegen/nvvm/spelling_parts.h"

static void tie_from(Ptx *p, int first) {
  for (int i = first; i < p->operand_count; i++)
    pass(p, i, i - first);
}

static const char *width(int64_t bytes) {
  return bytes == 1 ? "u8" : bytes == 2 ? "b16" : bytes == 4 ? "b32" : bytes == 8 ? "v2.b32" : "v4.b32";
}

static void spell_pair(Ptx *p) {
  static const char *const ops[] = {"add.rn", "sub.rn", "mul.rn", "min.NaN", "max.NaN"};
  int x = in(p, 0), y = in(p, 1);
  if (p->params[1] == TILE_F16 || p->params[0] >= TILE_PAIR_MIN)
    SAY("%s.%sx2 $0, $%d, $%d;", ops[p->params[0]], type_name(p->params[1]), x, y);
  else if (p->params[0] == TILE_PAIR_MUL) // Before sm_90, bf16 has only fma.
    SAY("{ .reg .b32 c; mov.b32 c, 0x80008000; fma.rn.bf16x2 $0, $%d, $%d, c; }", x, y);
  else
    SAY("{ .reg .b32 c; mov.b32 c, %s; fma.rn.bf16x2 $0, $%d, c, $%d; }",
        p->params[0] == TILE_PAIR_ADD ? "0x3f803f80" : "0xbf80bf80", y, x);
}

// What a load leaves in its results where its predicate is false. Constants are set in the text: LLVM takes time that
// grows with the square of the number of results that are tied to one value.
static void fill_results(Ptx *p, int first) {
  for (int i = first; i < p->operand_count; i++) {
    if (!p->constants[i]) {
      tie_from(p, first);
      return;
    }
  }
  for (int i = first; i < p->operand_count; i++)
    SAY("mov.b%d $%d, %d; ", p->operand_types[i] == TILE_I32 ? 32 : 16, i - first, (int)*p->constants[i]);
}

static void spell_memory(Ptx *p) {
  const int64_t *param = p->params;
  const char *predicate = guard(p, 1), *address = at(p, 0, param[1]);
  switch (p->instr) {
  case TILE_INSTR_LD_GLOBAL:
    if (*predicate)
      fill_results(p, 2);
    SAY("%sld.global%s.%s %s, %s;", predicate, param[2] == TILE_LOAD_READ_ONLY ? ".nc" : "", width(param[0]),
        results(p), address);
    break;
  case TILE_INSTR_LD_SHARED: SAY("%sld.shared.%s %s, %s;", predicate, width(param[0]), results(p), address); break;
  default: {
    const char *space = p->instr == TILE_INSTR_ST_SHARED ? "shared" : param[2] ? "relaxed.cta.global" : "global";
    SAY("%sst.%s.%s %s, %s;", predicate, space, width(param[0]), address, operands_from(p, 2));
  }
  }
}

static void spell_product(Ptx *p) {
  const int64_t *param = p->params;
  TileElement element = (TileElement)param[0];
  const char *type = element == TILE_F32 ? "tf32" : type_name(element), *sum = element == TILE_I8 ? "s32" : "f32";
  int depth = 32 / tile_element_bytes(element), last = p->instr == TILE_INSTR_MMA ? 1 : 6;
  int64_t signs = last < p->param_count ? param[last] : 0;
  const char *a_type = signs & TILE_UNSIGNED_A ? "u8" : type, *b_type = signs & TILE_UNSIGNED_B ? "u8" : type;
  if (p->instr == TILE_INSTR_MMA) {
    const char *a = list(p, false, 0, 4), *b = list(p, false, 4, 2);
    SAY("mma.sync.aligned.m16n8k%d.row.col.%s.%s.%s.%s %s, %s, %s, %s;", depth, sum, a_type, b_type, sum, results(p), a,
        b, operands_from(p, 6));
    return;
  }
  int b = param[2] ? 4 : 1;
  const char *a = param[2] ? list(p, false, 0, 4) : TEXT("$%d", in(p, 0));
  SAY("wgmma.mma_async.sync.aligned.m64n%dk%d.%s.%s.%s %s, %s, $%d, %d", (int)param[1], depth, sum, a_type, b_type,
      results(p), a, in(p, b), (int)param[5]);
  if (element != TILE_I8)
    SAY(", 1, 1");
  if (depth == 16 && !param[2])
    SAY(", %d", (int)param[3]);
  if (depth == 16)
    SAY(", %d", (int)param[4]);
  SAY(";");
  tie_from(p, b + 1);
}

static void spell_mbarrier(Ptx *p) {
  const int64_t *param = p->params;
  bool counted = p->instr == TILE_INSTR_MBARRIER_INIT || p->instr == TILE_INSTR_MBARRIER_EXPECT;
  const char *address = at(p, 0, param[counted]);
  switch (p->instr) {
  case TILE_INSTR_MBARRIER_INIT:
    SAY("%smbarrier.init.shared::cta.b64 %s, %d;", guard(p, 1), address, (int)param[0]);
    break;
  case TILE_INSTR_MBARRIER_ARRIVE: SAY("%smbarrier.arrive.shared::cta.b64 _, %s;", guard(p, 1), address); break;
  case TILE_INSTR_MBARRIER_EXPECT:
    if (p->param_count > 2 && param[2])
      SAY("mbarrier.expect_tx.relaxed.cta.shared::cta.b64 %s, %d;", address, (int)param[0]);
    else
      SAY("mbarrier.arrive.expect_tx.shared::cta.b64 _, %s, %d;", address, (int)param[0]);
    break;
  case TILE_INSTR_MBARRIER_ARRIVE_AT:
    SAY("{ .reg .b32 there; mapa.shared::cluster.u32 there, $%d, $%d;\n", in(p, 0), in(p, 1));
    SAY("%smbarrier.arrive.shared::cluster.b64 _, [there+%d]; }", guard(p, 2), (int)param[0]);
    break;
  case TILE_INSTR_MBARRIER_TEST:
    SAY("mbarrier.test_wait.parity.shared::cta.b64 $0, %s, $%d;", address, in(p, 1));
    break;
  default:
    SAY("{ .reg .pred done;%s\n", p->operand_count > 2 ? TEXT(" @$%d bra END;", in(p, 2)) : "");
    SAY("WAIT: mbarrier.try_wait.parity.shared::cta.b64 done, %s, $%d;\n@!done bra WAIT;%s }", address, in(p, 1),
        p->operand_count > 2 ? " END:" : "");
  }
}

static void spell_copy(Ptx *p) {
  const int64_t *param = p->params;
  if (p->instr == TILE_INSTR_CP_ASYNC || p->instr == TILE_INSTR_CP_ASYNC_WHOLE) {
    const char *to = at(p, 0, param[1]), *from = at(p, 1, param[2]), *predicate = guard(p, 3);
    SAY("%scp.async.%s.shared.global %s, %s, %d, $%d;", predicate, param[0] == 16 ? "cg" : "ca", to, from,
        (int)param[0], in(p, 2));
    return;
  }
  int map = in(p, 0), shared = in(p, 1), rank = p->operand_count - 3;
  const char *box = TEXT("[$%d, %s]", map, operands_from(p, 3));
  bool adds = p->param_count && param[0];
  if (p->instr == TILE_INSTR_TMA_STORE)
    SAY("%scp%s.async.bulk.tensor.%dd.global.shared::cta%s.bulk_group %s, [$%d];", guard(p, 2), adds ? ".reduce" : "",
        rank, adds ? ".add" : "", box, shared);
  else
    SAY("cp.async.bulk.tensor.%dd.shared::cluster.global.mbarrier::complete_tx::bytes%s [$%d], %s, [$%d]%s;", rank,
        param[0] ? ".multicast::cluster" : "", shared, box, in(p, 2), param[0] ? TEXT(", %d", (int)param[0]) : "");
}

void ptx_spell(Ptx *p) {
  static const char *const functions[] = {"ex2.approx.ftz",   "lg2.approx.ftz",  "rcp.approx.ftz",
                                          "rsqrt.approx.ftz", "sqrt.approx.ftz", "tanh.approx"};
  const int64_t *param = p->params;
  switch (p->instr) {
  case TILE_INSTR_PACK:
    if (p->result_types[0] == TILE_I16) {
      int lo = in(p, 0), hi = in(p, 1);
      SAY("{ .reg .b32 lo, hi; cvt.u32.u16 lo, $%d; cvt.u32.u16 hi, $%d; prmt.b32 lo, lo, hi, 0x40; cvt.u16.u32 $0, lo; }",
          lo, hi);
    } else
      SAY("mov.b%d $0, %s;", tile_element_bits(p->result_types[0]), operands_from(p, 0));
    break;
  case TILE_INSTR_CVT_PAIR:
  case TILE_INSTR_CVT_FP8: {
    int lo = in(p, 0), hi = in(p, 1);
    SAY("cvt.rn%s.%sx2.f32 $0, $%d, $%d;", p->instr == TILE_INSTR_CVT_FP8 ? ".satfinite" : "", type_name(param[0]), hi,
        lo);
    break;
  }
  case TILE_INSTR_WIDEN_FP8: SAY("cvt.rn.f16x2.%sx2 $0, $%d;", type_name(param[0]), in(p, 0)); break;
  case TILE_INSTR_KEPT: SAY("{ .reg .b32 z; mov.u32 z, %%tid.z; add.s32 $0, z, %d; }", (int)param[0]); break;
  case TILE_INSTR_AND_XOR: {
    int x = in(p, 0), y = in(p, 1);
    SAY("lop3.b32 $0, $%d, %d, $%d, 0x6a;", x, (int)param[0], y);
    break;
  }
  case TILE_INSTR_PERMUTE: {
    int lo = in(p, 0), hi = in(p, 1);
    SAY("prmt.b32 $0, $%d, $%d, 0x%x;", lo, hi, (int)param[0]);
    break;
  }
  case TILE_INSTR_PAIR: spell_pair(p); break;
  case TILE_INSTR_PAIR_FMA: {
    int x = in(p, 0), y = in(p, 1), z = in(p, 2);
    SAY("fma.rn.%sx2 $0, $%d, $%d, $%d;", type_name(param[0]), x, y, z);
    break;
  }
  case TILE_INSTR_APPROX: SAY("%s.f32 $0, $%d;", functions[param[0]], in(p, 0)); break;
  case TILE_INSTR_SHARED_BASE: break; // An address, not an instruction.
  case TILE_INSTR_LD_GLOBAL:
  case TILE_INSTR_LD_SHARED:
  case TILE_INSTR_ST_SHARED: spell_memory(p); break;
  case TILE_INSTR_ST_GLOBAL: (param[2] == 2 ? ptx_spell_update : spell_memory)(p); break;
  case TILE_INSTR_PREFETCH: {
    const char *when = guard(p, 1), *address = at(p, 0, 0);
    SAY("%scp.async.bulk.prefetch.L2.global %s, $%d;", when, address, in(p, 2));
    break;
  }
  case TILE_INSTR_ST_RELAXED:
  case TILE_INSTR_RED_GLOBAL:
  case TILE_INSTR_RED_SHARED:
  case TILE_INSTR_RED_PAIRS:
  case TILE_INSTR_ATOM_GLOBAL: ptx_spell_update(p); break;
  case TILE_INSTR_SCHEDULE_FENCE: SAY("pmevent 0;"); break;
  case TILE_INSTR_WARP_SYNC: SAY("bar.warp.sync 0xffffffff;"); break;
  case TILE_INSTR_VOTE_ALL: SAY("vote.sync.all.pred $0, $%d, 0xffffffff;", in(p, 0)); break;
  case TILE_INSTR_ELECT: SAY("elect.sync _|$0, 0xffffffff;"); break;
  case TILE_INSTR_BAR_SYNC: SAY("bar.sync $%d, %d;", in(p, 0), (int)param[0]); break;
  case TILE_INSTR_BAR_ARRIVE: SAY("bar.arrive $%d, %d;", in(p, 0), (int)param[0]); break;
  case TILE_INSTR_CP_ASYNC:
  case TILE_INSTR_CP_ASYNC_WHOLE:
  case TILE_INSTR_TMA_LOAD:
  case TILE_INSTR_TMA_STORE: spell_copy(p); break;
  case TILE_INSTR_CP_ASYNC_COMMIT: SAY("cp.async.commit_group;"); break;
  case TILE_INSTR_CP_ASYNC_SIGNAL: SAY("cp.async.mbarrier.arrive.shared::cta.b64 %s;", at(p, 0, param[0])); break;
  case TILE_INSTR_CP_ASYNC_WAIT: SAY("cp.async.wait_group %d;", (int)param[0]); break;
  case TILE_INSTR_LDMATRIX:
    SAY("ldmatrix.sync.aligned.m8n8.x%d%s.shared.b16 %s, %s;", p->result_count, param[0] ? ".trans" : "", results(p),
        at(p, 0, param[1]));
    break;
  case TILE_INSTR_STMATRIX: {
    const char *address = at(p, 0, param[1]);
    SAY("stmatrix.sync.aligned.m8n8.x%d%s.shared.b16 %s, %s;", p->operand_count - 1, param[0] ? ".trans" : "", address,
        operands_from(p, 1));
    break;
  }
  case TILE_INSTR_MMA:
  case TILE_INSTR_WGMMA: spell_product(p); break;
  case TILE_INSTR_MBARRIER_INIT:
  case TILE_INSTR_MBARRIER_ARRIVE:
  case TILE_INSTR_MBARRIER_ARRIVE_AT:
  case TILE_INSTR_MBARRIER_EXPECT:
  case TILE_INSTR_MBARRIER_TEST:
  case TILE_INSTR_MBARRIER_WAIT: spell_mbarrier(p); break;
  case TILE_INSTR_FENCE_MBARRIER_INIT:
    SAY("fence.mbarrier_init.release.cluster; fence.proxy.async.shared::cta;");
    break;
  case TILE_INSTR_FENCE_ASYNC: SAY("fence.proxy.async.shared::cta;"); break;
  case TILE_INSTR_CLUSTER_ARRIVE: SAY("barrier.cluster.arrive.%s;", param[0] ? "release" : "relaxed"); break;
  case TILE_INSTR_GRID_WAIT: SAY("griddepcontrol.wait; griddepcontrol.launch_dependents;"); break;
  case TILE_INSTR_CLUSTER_WAIT: SAY("barrier.cluster.wait;"); break;
  case TILE_INSTR_ST_CLUSTER:
    SAY("{ .reg .b32 there, signal; mapa.shared::cluster.u32 there, $%d, %d;\n", in(p, 0), (int)param[0]);
    SAY("mapa.shared::cluster.u32 signal, $%d, %d;\n", in(p, 1), (int)param[0]);
    SAY("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes%s.b32 [there+%d], %s, [signal]; }",
        p->operand_count > 3 ? TEXT(".v%d", p->operand_count - 2) : "", (int)param[1],
        p->operand_count > 3 ? operands_from(p, 2) : TEXT("$%d", in(p, 2)));
    break;
  case TILE_INSTR_TMA_PREFETCH: SAY("prefetch.tensormap [$%d];", in(p, 0)); break;
  case TILE_INSTR_TMA_COMMIT: SAY("cp.async.bulk.commit_group;"); break;
  case TILE_INSTR_TMA_DRAIN: SAY("cp.async.bulk.wait_group 0;"); break;
  case TILE_INSTR_TMA_WAIT: SAY("cp.async.bulk.wait_group.read %d;", (int)param[0]); break;
  case TILE_INSTR_OPAQUE:
    SAY("// opaque");
    tie_from(p, 0);
    break;
  case TILE_INSTR_RENEW:
    // No byte of the clock is picked, but ptxas does not see that, and so cannot hoist the copies.
    SAY("{ .reg .b32 now; mov.u32 now, %%clock; ");
    for (int i = 0; i < p->result_count; i++)
      SAY("prmt.b32 $%d, $%d, now, 0x3210; ", i, in(p, i));
    SAY("}");
    break;
  case TILE_INSTR_DESCRIPTOR:
    if (param[2])
      SAY("{ .reg .b64 base; mov.b64 base, {$%d, %d}; add.s64 $0, base, %d; }", in(p, 0), (int)param[1], (int)param[0]);
    else
      SAY("{ .reg .b32 lo; add.s32 lo, $%d, %d; mov.b64 $0, {lo, %d}; }", in(p, 0), (int)param[0], (int)param[1]);
    break;
  case TILE_INSTR_WGMMA_FENCE:
    SAY("wgmma.fence.sync.aligned;");
    tie_from(p, 0);
    break;
  case TILE_INSTR_WGMMA_COMMIT: SAY("wgmma.commit_group.sync.aligned;"); break;
  case TILE_INSTR_WGMMA_WAIT:
    SAY("wgmma.wait_group.sync.aligned %d;", (int)param[0]);
    tie_from(p, 0);
    break;
  case TILE_INSTR_SETMAXNREG: SAY("setmaxnreg.%s.sync.aligned.u32 %d;", param[1] ? "inc" : "dec", (int)param[0]); break;
  case TILE_INSTR_COUNT: break;
  }
}
