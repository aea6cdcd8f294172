// Each of the simulator's checks, on per-thread code that is written twice: once right, and once with one change that
// the check must report.
#include "test/interpreter/rig.h"

// Two blocks of 128 threads, in one cluster, with 8 KiB of shared memory. %in is an f32[8, 32], with a tensor map of
// one box. %out is an f32[8, 32] whose rows are 64 elements apart.
static const char prelude[] =
    "gpu.module @m { gpu.func @f(%in: i64, %out: i64, %map: !llvm.ptr, %out_map: !llvm.ptr) kernel {\n"
    "%yes = arith.constant true  %c0 = arith.constant 0 : i32  %c1 = arith.constant 1 : i32\n"
    "%c4 = arith.constant 4 : i32  %c16 = arith.constant 16 : i32  %c32 = arith.constant 32 : i32\n"
    "%zero = arith.constant 0.0 : f32  %descriptor = arith.constant 0x4000004000010040 : i64\n"
    "%tx = gpu.thread_id x  %t = arith.index_cast %tx : index to i32\n"
    "%bx = gpu.block_id x  %b = arith.index_cast %bx : index to i32  %peer = arith.xori %b, %c1 : i32\n"
    "%first = arith.cmpi eq, %t, %c0 : i32  %warp0 = arith.cmpi ult, %t, %c32 : i32\n"
    "%tb = arith.ori %t, %b : i32  %only = arith.cmpi eq, %tb, %c0 : i32\n"
    "%base = tile.instr \"shared.base\" [] () : () -> i32\n"
    "%t4 = arith.muli %t, %c4 : i32  %mine = arith.addi %base, %t4 : i32\n"
    "%n4 = arith.xori %t4, %c4 : i32  %neighbour = arith.addi %base, %n4 : i32\n"
    "%far = arith.constant 4096 : i32  %bar = arith.addi %base, %far : i32\n";

#define INSTR(name, params, operands, types) "tile.instr \"" name "\" [" params "] (" operands ") : (" types ") -> ()\n"
#define PLAIN(name, params) INSTR(name, params, "", "")
#define BARRIER "gpu.barrier\n"
#define STORE(address, p) INSTR("st.shared", "4, 0", address ", " p ", %t", "i32, i1, i32")
#define LOAD_AT(address, params) "%v = tile.instr \"ld.shared\" [" params "] (" address ", %yes) : (i32, i1) -> i32\n"
#define LOAD(address) LOAD_AT(address, "4, 0")
#define STORE_GLOBAL(address, p, params) INSTR("st.global", params, address ", " p ", %t", "i64, i1, i32")
#define PREFETCH(bytes)                                                                                                \
  "%bytes = arith.constant " bytes " : i32  " INSTR("prefetch", "", "%in, %first, %bytes", "i64, i1, i32")
#define MEET PLAIN("cluster.arrive", "0") PLAIN("cluster.wait", "")
#define COPY INSTR("cp.async", "4, 0, 0", "%mine, %in, %c4, %yes", "i32, i64, i32, i1")
#define NAMED(name) INSTR(name, "128", "%c1", "i32")
#define INIT_ONLY(count) INSTR("mbarrier.init", count ", 0", "%bar, %first", "i32, i1")
#define INIT(count) INIT_ONLY(count) PLAIN("fence.mbarrier_init", "") MEET
#define ARRIVE(p) INSTR("mbarrier.arrive", "0", "%bar, " p, "i32, i1")
#define WAIT(parity) INSTR("mbarrier.wait", "0", "%bar, " parity, "i32, i32")
#define IF(condition, body) "scf.if " condition " {\n" body "}\n"
#define EXPECT(bytes) INSTR("mbarrier.expect", bytes ", 0", "%bar", "i32")
#define TMA(mask) INSTR("tma.load", mask, "%map, %base, %bar, %c0, %c0", "!llvm.ptr, i32, i32, i32, i32")
#define POST(rank) INSTR("st.cluster", rank ", 0", "%slot, %bar, %t", "i32, i32, i32")
#define POST_ALL                                                                                                       \
  "%b4 = arith.muli %b, %c4 : i32  %slot = arith.addi %base, %b4 : i32\n" IF("%first", POST("0") POST("1") EXPECT("8"))
#define EARLY "// The variant starts early.\n"
#define GRID_WAIT PLAIN("grid.wait", "")
#define READ_IN(kind) "%v = tile.instr \"ld.global\" [4, 0, " kind "] (%in, %yes, %c0) : (i64, i1, i32) -> i32\n"
#define FETCH IF("%first", EXPECT("1024") TMA("0"))
#define SEND                                                                                                           \
  INSTR("tma.store", "", "%out_map, %base, %only, %c0, %c0", "!llvm.ptr, i32, i1, i32, i32") PLAIN("tma.commit", "")
#define FOUR "f32, f32, f32, f32"
#define WGMMA_FENCE PLAIN("wgmma.fence", "")
// A is 64 x 16 and B is 8 x 16, both at the start of shared memory, with a 128-byte swizzle.
#define WGMMA                                                                                                          \
  "%d:4 = tile.instr \"wgmma\" [5, 8, 0, 0, 0, 0] (%descriptor, %descriptor) : (i64, i64) -> (" FOUR                   \
  ")\n" PLAIN("wgmma.commit", "")
#define WGMMA_WAIT(n) "%w:4 = tile.instr \"wgmma.wait\" [" n "] (%d#0, %d#1, %d#2, %d#3) : (" FOUR ") -> (" FOUR ")\n"
#define LOOP(from, step)                                                                                               \
  "%f = arith.constant " from " : i8  %e = arith.constant 127 : i8  %s = arith.constant " step                         \
  " : i8\nscf.for %i = %f to %e step %s : i8 {}\n"
#define SHUFFLE "%s, %ok = gpu.shuffle xor %t, %c1, %c32 : i32\n"
#define VOTE "%all = tile.instr \"vote.all\" [] (%yes) : (i1) -> i1\n"
#define ELECT "%one = tile.instr \"elect\" [] () : () -> i1\n"
#define TEST(parity) "%done = tile.instr \"mbarrier.test\" [0] (%bar, " parity ") : (i32, i32) -> i1\n"
#define WAIT_UNLESS(p) INSTR("mbarrier.wait", "0", "%bar, %c0, " p, "i32, i32, i1")

typedef struct Case {
  const char *before, *right, *wrong, *after, *report;
} Case;

static const Case cases[] = {
    // Races in shared and global memory.
    {STORE("%mine", "%yes"), BARRIER, "", LOAD("%base"),
     "14: race: thread 1 of block 0 reads byte 0 of shared memory (in ld.shared), which thread 0 of block 0 writes, and no barrier orders them\n13: thread 0 of block 0 writes it here"},
    {LOAD("%base"), BARRIER, "", STORE("%mine", "%yes"), "which thread 1 of block 0 reads"},
    {STORE("%mine", "%yes"), PLAIN("warp.sync", ""), SHUFFLE, LOAD("%neighbour"), "no barrier orders them"},
    {STORE("%mine", "%yes"), BARRIER, PLAIN("warp.sync", ""), LOAD("%base"), "thread 32 of block 0 reads"},
    {STORE("%mine", "%yes"), NAMED("bar.sync"), NAMED("bar.arrive"), LOAD("%base"), "no barrier orders them"},
    {STORE("%mine", "%yes"), BARRIER, MEET, LOAD("%base"), "no barrier orders them"},
    {"", STORE("%base", "%first"), STORE("%base", "%yes"), "", "thread 1 of block 0 writes byte 0"},
    {"", STORE_GLOBAL("%out", "%only", "4, 0, 0"), STORE_GLOBAL("%out", "%first", "4, 0, 0"), "", "byte 0 of %out"},
    {"%one = arith.cmpi eq, %b, %c0 : i32\n", STORE_GLOBAL("%out", "%one", "4, 0, 1"),
     STORE_GLOBAL("%out", "%one", "4, 0, 0"), "", "race"},

    // Divergence and deadlock.
    {"", IF("%yes", BARRIER), IF("%first", BARRIER), "", "14: warp 0 of block 0 is divergent: lanes 0x00000001"},
    {"", IF("%yes", BARRIER), IF("%warp0", BARRIER), "",
     "divergent gpu.barrier: warp 0 of block 0 is here, but warp 1"},
    {"", BARRIER, "scf.if %warp0 { gpu.barrier } else { gpu.barrier }\n", "", "divergent gpu.barrier"},
    {"", IF("%warp0", SHUFFLE), IF("%first", SHUFFLE), "", "is divergent"},
    {"", IF("%warp0", VOTE), IF("%first", VOTE), "", "is divergent"},
    {"", IF("%warp0", ELECT), IF("%first", ELECT), "", "is divergent"},
    {"", NAMED("bar.sync"), IF("%warp0", NAMED("bar.sync")), "",
     "deadlock: warp 0 of block 0 waits for ever at this bar.sync"},

    // Bounds and alignment.
    {"", LOAD_AT("%base", "4, 8188"), LOAD_AT("%base", "4, 8192"), "",
     "out of bounds: at byte 8192 of shared memory, which has 8192"},
    {"", LOAD_AT("%base", "4, 4"), LOAD_AT("%base", "4, 2"), "", "misaligned access to shared memory"},
    {"", STORE_GLOBAL("%out", "%only", "4, 124, 0"), STORE_GLOBAL("%out", "%only", "4, 128, 0"), "",
     "out of bounds: at byte 128 of %out"},
    {"", STORE_GLOBAL("%out", "%only", "4, 4, 0"), STORE_GLOBAL("%out", "%only", "4, 6, 0"), "",
     "misaligned access to global memory"},
    {"", STORE_GLOBAL("%out", "%only", "4, 0, 0"), STORE_GLOBAL("%in", "%only", "4, 0, 0"), "",
     "writes %in, which is an in"},
    {"", PREFETCH("1024"), PREFETCH("1040"), "", "out of bounds: at byte 0 of %in"},

    // What LLVM leaves undefined.
    {"", "%q = arith.divsi %t, %c4 : i32\n", "%q = arith.divsi %c4, %t : i32\n", "", "divides by zero"},
    {"", LOOP("121", "3"), LOOP("120", "3"), "", "lets an induction variable wrap around"},
    {"", LOOP("121", "1"), LOOP("121", "-1"), "", "step is below 1"},

    // cp.async.
    {COPY PLAIN("cp.async.commit", ""), PLAIN("cp.async.wait", "0"), PLAIN("cp.async.wait", "1"), LOAD("%mine"),
     "which a cp.async of thread 0 of block 0 writes"},
    {COPY, PLAIN("cp.async.commit", ""), "", PLAIN("cp.async.wait", "0") LOAD("%mine"), "no wait for its group"},
    {COPY PLAIN("cp.async.commit", ""), PLAIN("cp.async.wait", "0") BARRIER, BARRIER PLAIN("cp.async.wait", "0"),
     LOAD("%base"), "no wait for its group"},
    {COPY PLAIN("cp.async.commit", "") PLAIN("cp.async.wait", "0"), PLAIN("warp.sync", ""), "", LOAD("%neighbour"),
     "no wait for its group"},

    // mbarriers.
    {INIT_ONLY("128"), BARRIER, "", ARRIVE("%yes"), "race"},
    {"", INIT("128"), "", ARRIVE("%yes"), "before it is initialized"},
    {INIT("128") STORE("%mine", "%yes") ARRIVE("%yes"), WAIT("%c0"), WAIT("%c1"), LOAD("%base"), "race"},
    {INIT("128") STORE("%mine", "%yes") ARRIVE("%yes") TEST("%c0"), WAIT_UNLESS("%done"), WAIT_UNLESS("%yes"),
     LOAD("%base"), "skips the wait"},
    {"", INIT("128"), INIT("129"), ARRIVE("%yes") WAIT("%c0"),
     "phase 0 of the mbarrier at offset 4096 lacks 1 arrivals"},
    {INIT("1") ARRIVE("%first"), WAIT("%c0") BARRIER, "", ARRIVE("%first"), "may signal the wrong phase"},
    {INIT("1") ARRIVE("%first"), WAIT("%c0"), WAIT("%c1"), "", "waits for the wrong phase"},
    {INIT("1") IF("%warp0", ARRIVE("%first") WAIT("%c0")) BARRIER, WAIT("%c0") BARRIER, WAIT("%c0"), ARRIVE("%first"),
     "leaves warp 3 in the wrong phase"},
    {INIT("1") "%last = arith.constant 127 : i32  %is_last = arith.cmpi eq, %t, %last : i32\n" IF("%warp0",
                                                                                                  WAIT("%c1")),
     BARRIER, "", ARRIVE("%is_last"), "leaves warp 0 in the wrong phase"},
    {INIT("1") INSTR("mbarrier.arrive_at", "0", "%bar, %peer, %first", "i32, i32, i1"), WAIT("%c0"), "", "",
     "exits and gives up"},

    // Clusters.
    {INIT("1") POST_ALL, WAIT("%c0") LOAD("%base"), LOAD("%base") WAIT("%c0"), "", "(in st.cluster), which thread"},
    {INIT("1") POST_ALL, WAIT("%c0"), "", "", "exits and gives up"},
    {INIT_ONLY("1") PLAIN("fence.mbarrier_init", "") PLAIN("cluster.arrive", "0"), PLAIN("cluster.wait", ""), "",
     POST_ALL WAIT("%c0"), "does not know to have started"},
    {PLAIN("cluster.arrive", "0"), PLAIN("cluster.wait", ""), "", MEET, "arrives again without a wait"},
    {"", MEET, PLAIN("cluster.wait", ""), "", "deadlock"},

    // Dependent launch.
    {EARLY, GRID_WAIT, "", "", "exits with no grid.wait"},
    {EARLY, GRID_WAIT READ_IN("2"), READ_IN("2") GRID_WAIT, "", "before its grid.wait"},
    {EARLY GRID_WAIT, READ_IN("2"), READ_IN("1"), "", "through the read-only cache"},

    // TMA.
    {INIT("1") FETCH, WAIT("%c0") LOAD("%mine"), LOAD("%mine") WAIT("%c0"), "", "which a TMA load in phase 0 writes"},
    {INIT("1") FETCH, WAIT("%c0"), "", "", "exits and gives up"},
    {INIT("1"), FETCH, IF("%first", EXPECT("2048") TMA("0")), WAIT("%c0"), "lacks 0 arrivals and 1024 bytes"},
    {INIT_ONLY("1"), PLAIN("fence.mbarrier_init", ""), "", BARRIER FETCH WAIT("%c0"), "has passed no fence"},
    {INIT("1") LOAD("%mine") PLAIN("fence.async", ""), BARRIER, "", FETCH WAIT("%c0"), "race"},
    {INIT("1") LOAD("%mine"), PLAIN("fence.async", ""), "", BARRIER FETCH WAIT("%c0"), "no proxy fence"},
    {INIT("1") IF("%first", EXPECT("1024")), IF("%only", TMA("3")), IF("%only", TMA("1")), WAIT("%c0") MEET,
     "deadlock"},
    {STORE("%mine", "%yes"), PLAIN("fence.async", ""), "", BARRIER SEND PLAIN("tma.wait", "0"), "no proxy fence"},
    {SEND, PLAIN("tma.drain", ""), PLAIN("tma.wait", "0"), SEND PLAIN("tma.drain", ""),
     "which a TMA store of thread 0"},
    {SEND, PLAIN("tma.wait", "0") BARRIER, BARRIER PLAIN("tma.wait", "0"), STORE("%mine", "%yes"),
     "which a TMA store of thread 0 of block 0 reads"},

    // wgmma.
    {"", WGMMA_FENCE, "", WGMMA WGMMA_WAIT("0"), "before any wgmma.fence"},
    {STORE("%mine", "%yes"), PLAIN("fence.async", ""), "", BARRIER WGMMA_FENCE WGMMA WGMMA_WAIT("0"), "no proxy fence"},
    {WGMMA_FENCE WGMMA, WGMMA_WAIT("0"), WGMMA_WAIT("1"), "%x = arith.addf %w#0, %zero : f32\n",
     "has not come through a wait"},
    {WGMMA_FENCE WGMMA, WGMMA_WAIT("0") STORE("%mine", "%yes"), STORE("%mine", "%yes") WGMMA_WAIT("0"), "",
     "no wgmma.wait orders them"},
    {WGMMA_FENCE, IF("%yes", WGMMA WGMMA_WAIT("0")), IF("%warp0", WGMMA WGMMA_WAIT("0")), "", "deadlock"},
};

static bool simulate(Rig *rig, const Case *test, const char *middle) {
  static const TileContractArgument arguments[] = {{"in", TILE_ROLE_IN, TILE_F32, 2, {{-1, 8}, {-1, 32}}, false},
                                                   {"out", TILE_ROLE_OUT, TILE_F32, 2, {{-1, 8}, {-1, 32}}, false}};
  static const TileContract contract = {
      .name = "f", .arguments = arguments, .argument_count = 2, .grid = {{{-1, 1}, 1}}, .grid_rank = 1};
  static const TileParameter parameters[] = {{TILE_PARAMETER_POINTER, 0, 0, 8},
                                             {TILE_PARAMETER_POINTER, 1, 0, 8},
                                             {TILE_PARAMETER_TENSOR_MAP, 0, 0, 128},
                                             {TILE_PARAMETER_TENSOR_MAP, 1, 0, 128}};
  static const TileTensorMap maps[] = {{0, 2, {1, 0}, {32, 8}, {0}, 128}, {1, 2, {1, 0}, {32, 8}, {0}, 128}};
  static const int64_t shape[] = {8, 32}, strides[] = {64, 1};
  TileVariant variant = {.facts = tile_no_facts(),
                         .threads = 128,
                         .shared_bytes = 8192,
                         .by = {1},
                         .cluster = 2,
                         .starts_early = strstr(test->before, EARLY),
                         .parameters = parameters,
                         .parameter_count = 4,
                         .tensor_maps = maps,
                         .tensor_map_count = 2};
  TileOperand operands[2];
  for (int i = 0; i < 2; i++)
    operands[i] = (TileOperand){.element = TILE_F32,
                                .rank = 2,
                                .base = (uintptr_t)tile_host_buffer(&rig->arena, 2048).memory,
                                .shape = shape,
                                .strides = i ? strides : NULL};
  TileCall call;
  TileError error;
  const char *source =
      tile_arena_printf(&rig->arena, "%s%s%s%sgpu.return }}", prelude, test->before, middle, test->after);
  MlirModule module = tile_parse(rig->context, "test.mlir", source, strlen(source));
  if (!CHECK(!mlirModuleIsNull(module)))
    return false;
  MlirOperation function =
      mlirBlockGetFirstOperation(tile_op_block(mlirBlockGetFirstOperation(mlirModuleGetBody(module)), 0));
  bool ran = CHECK(tile_bind(&call, &contract, operands, 2, &error)) &&
             tile_run_sim(&rig->arena, function, &call, &variant, stdout);
  mlirModuleDestroy(module);
  return ran;
}

int main(void) {
  Rig rig;
  rig_open(&rig);
  for (const Case *test = cases; test < cases + TILE_COUNT_OF(cases); test++) {
    bool held = CHECK(simulate(&rig, test, test->right));
    held &= CHECK_STR(rig_take(&rig), "");
    held &= CHECK(!simulate(&rig, test, test->wrong));
    held &= CHECK_CONTAINS(rig_take(&rig), test->report);
    if (!held)
      fprintf(stderr, "in case %d\n", (int)(test - cases));
  }
  rig_close(&rig);
  return check_finish();
}
