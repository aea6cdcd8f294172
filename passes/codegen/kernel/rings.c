// The stages of the rings, and what guards them.
//
// A producer's ring has two mbarriers for each stage: a `full` one, which the copies complete, and an `empty` one, at
// which each consumer warp arrives when it is done. Each side counts its uses modulo twice the stages, and that count
// is the value of a stage: it gives the buffers, and the phase of their barriers.
//
// A ring that the threads fill themselves has a cp.async group for each stage, and a block barrier in each take. One
// that goes by turns needs neither.
#include "passes/analysis/buffers.h"
#include "passes/analysis/products.h"
#include "passes/codegen/kernel/walk.h"
#include "passes/codegen/mma/multiply.h"
#include "passes/codegen/threads/shared_access.h"

typedef struct Ring {
  MlirOperation op;
  int stages, stage_bytes, begin, mbarriers;
  bool has_producer, by_turns, by_threads, multicast;
  bool may_lack_stages; // A loop may start with `no_stage`.
  bool read_singly;     // By the lanes of a warp, and not only by wgmma.
  Val acquired, taken;
  Val is_full;  // What a test has found for the next take, or null.
  TileMap uses; // By the value of a stage.
} Ring;

static Touch ring_touch(const Ring *ring, bool writes) {
  int end = ring->begin + ring->stages * ring->stage_bytes;
  return (Touch){.argument = SHARED_MEMORY, .begin = ring->begin, .end = end, .writes = writes};
}

void lower_ring(Lowering *L, MlirOperation op) {
  Ring *ring = TILE_NEW(L->arena, Ring, 1);
  *ring = (Ring){.op = op,
                 .stages = tile_get_int(op, TILE_KEY_STAGES),
                 .stage_bytes = ring_buffer_offset(L->V, op, tile_ring_buffer_count(op)),
                 .begin = tile_get_int(op, TILE_KEY_OFFSET),
                 .mbarriers = tile_get_int(op, TILE_KEY_MBARRIERS),
                 .has_producer = ring_has_producer(op),
                 .by_turns = tile_has(op, TILE_KEY_BY_TURNS),
                 .by_threads = tile_has(op, TILE_KEY_BY_THREADS),
                 .multicast = tile_has(op, TILE_KEY_MULTICAST),
                 .may_lack_stages = tile_ops_of_kind(L->arena, L->V->kernel_op, TILE_OP_STAGED_NO_STAGE).count};
  tile_map_put(L->arena, &L->rings, result_of(op).ptr, ring);
  carry_along(L, &ring->acquired, ir_i32(L->b, 0));
  carry_along(L, &ring->taken, ir_i32(L->b, 0));
  if (!ring->has_producer && !ring->by_turns)
    sync_touch(L, ring_touch(ring, true), "shared memory is reused");
}

static int releasing_blocks(const Lowering *L, const Ring *ring) { return ring->multicast ? L->variant->cluster : 1; }

void initialize_mbarriers(Lowering *L, MlirOperation op) {
  const Ring *ring = tile_map_get(&L->rings, result_of(op).ptr);
  for (int i = 0; i < 2 * ring->stages && ring->has_producer; i++) {
    int arrivals = i >= ring->stages  ? L->threads / WARP_LANES * releasing_blocks(L, ring)
                   : ring->by_threads ? GROUP_WARPS
                                      : 1;
    ir_do(L->b, TILE_INSTR_MBARRIER_INIT, IR_PARAMS(arrivals, ring->mbarriers + i * MBARRIER_BYTES),
          IR_LIST(shared_base(L), ir_bool(L->b, true)));
  }
}

static bool is_power_of_two(int n) { return !(n & (n - 1)); }

static Val phase_of(Lowering *L, const Ring *ring, Val count) {
  if (is_power_of_two(ring->stages))
    return ir_divu_by(L->b, count, ring->stages);
  return ir_resize_unsigned(L->b, ir_at_most(L->b, ir_i32(L->b, ring->stages), count), TILE_I32);
}

static Val stage_of(Lowering *L, const Ring *ring, Val count) {
  Ir *b = L->b;
  if (!ring->has_producer)
    return count;
  if (is_power_of_two(ring->stages))
    return ir_remu_by(b, count, ring->stages);
  return ir_select(b, ir_at_most(b, ir_i32(b, ring->stages), count), ir_plus(b, count, -ring->stages), count);
}

// Returns the count, and moves it on.
static Val advance(Lowering *L, const Ring *ring, Val *counter) {
  Ir *b = L->b;
  Val count = *counter, next = ir_plus(b, count, 1);
  int period = (ring->has_producer ? 2 : 1) * ring->stages;
  *counter = is_power_of_two(period) ? ir_remu_by(b, next, period)
                                     : ir_select(b, ir_equals(b, next, period), ir_i32(b, 0), next);
  return count;
}

typedef struct Mbarrier {
  Val address;
  int offset;
} Mbarrier;

static Mbarrier mbarrier_of(Lowering *L, const Ring *ring, Val count, bool empty) {
  return (Mbarrier){ir_add(L->b, shared_base(L), ir_mul_by(L->b, stage_of(L, ring, count), MBARRIER_BYTES)),
                    ring->mbarriers + (empty ? ring->stages * MBARRIER_BYTES : 0)};
}

// A stage that a loop or branch has passed on may have been touched up to then, under another name.
static StageUse *use_of(Lowering *L, Ring *ring, Val count) {
  if (!tile_map_get(&ring->uses, count))
    tile_map_put(L->arena, &ring->uses, count,
                 tile_arena_copy(L->arena, &(StageUse){&ring->read_singly, count->id}, 1, sizeof(StageUse)));
  return tile_map_get(&ring->uses, count);
}

static Val stage_address(Lowering *L, const Ring *ring, Val count) {
  return ir_add(L->b, shared_base(L), ir_mul_by(L->b, stage_of(L, ring, count), ring->stage_bytes));
}

static Resident buffer_of(Lowering *L, Ring *ring, Val count, int buffer) {
  Val stage = stage_address(L, ring, count);
  Touch guarded = ring->has_producer || ring->by_turns ? (Touch){0} : ring_touch(ring, false);
  return (Resident){*shared_of_type(L->V, tile_ring_buffer(ring->op, buffer)),
                    ir_plus(L->b, stage, ring->begin + ring_buffer_offset(L->V, ring->op, buffer)), guarded.begin,
                    guarded.end, use_of(L, ring, count)};
}

static void expect_bytes(Lowering *L, Mbarrier full, int bytes, bool arrives) {
  ir_do(L->b, TILE_INSTR_MBARRIER_EXPECT, IR_PARAMS(bytes, full.offset, !arrives), IR_LIST(full.address));
}

static void acquire(Lowering *L, const Ring *ring, Val count) {
  Ir *b = L->b;
  Mbarrier empty = mbarrier_of(L, ring, count, true);
  // A new barrier counts as having finished the phase before its first, so the first round does not wait.
  Val parity = ir_xor(b, phase_of(L, ring, count), ir_i32(b, 1));
  if (ring->by_threads) {
    ir_do(b, TILE_INSTR_MBARRIER_WAIT, IR_PARAMS(empty.offset), IR_LIST(empty.address, parity));
    return;
  }
  int bytes = 0;
  for (int i = 0; i < tile_ring_buffer_count(ring->op); i++)
    bytes += tma_bytes(shared_of_type(L->V, tile_ring_buffer(ring->op, i)));
  await_alone(L, empty.address, empty.offset, parity);
  alone_begin(L, false);
  expect_bytes(L, mbarrier_of(L, ring, count, false), bytes, true);
  alone_end(L, false);
}

static void copy(Lowering *L, MlirOperation op, Ring *ring, Val count) {
  Ir *b = L->b;
  TileStagedAccess access = tile_access_of(op);
  TileCopyMethod method = tile_copy_method(op);
  Window window = window_of(L, &access);
  Resident buffer = buffer_of(L, ring, count, access.buffer);
  Mbarrier full = mbarrier_of(L, ring, count, false);
  if (method == TILE_COPY_TMA_OR_THREADS)
    ir_if_begin(b, tma_clips_alike(L, &window));
  if (method != TILE_COPY_THREADS) {
    // Where all the producer's warps copy, a stage is only as early as the slowest, so they share the boxes too.
    bool multicast = tile_has(op, TILE_KEY_MULTICAST);
    int warps = ring->by_threads && !multicast && count_boxes(op, &buffer.layout) % GROUP_WARPS == 0 ? GROUP_WARPS : 1;
    alone_begin(L, warps > 1);
    if (ring->by_threads)
      expect_bytes(L, full, tma_bytes(&buffer.layout) / warps, false);
    Val mbarrier = ir_plus(b, full.address, full.offset);
    bool may_part = multicast && !ir_is(L->roles->apart, 0);
    if (may_part) {
      ir_if_begin(b, L->roles->apart);
      copy_by_tma(L, op, &window, &buffer, mbarrier, 1, NULL);
      ir_else(b, 0, NULL);
    }
    copy_by_tma(L, op, &window, &buffer, mbarrier, multicast ? L->variant->cluster : warps,
                multicast ? L->rank : ir_remu_by(b, L->warp, warps));
    if (may_part)
      ir_if_end(b, 0, NULL);
    alone_end(L, warps > 1);
  }
  if (method == TILE_COPY_TMA_OR_THREADS)
    ir_else(b, 0, NULL);
  if (method != TILE_COPY_TMA)
    copy_by_threads(L, op, &window, &buffer, method == TILE_COPY_TMA_OR_THREADS);
  if (method != TILE_COPY_TMA && ring->has_producer)
    ir_do(b, TILE_INSTR_CP_ASYNC_SIGNAL, IR_PARAMS(full.offset), IR_LIST(full.address));
  if (method == TILE_COPY_TMA_OR_THREADS)
    ir_if_end(b, 0, NULL);
}

static Val lane_of(Lowering *L) { return ir_remu_by(L->b, L->thread, WARP_LANES); }

static void commit(Lowering *L, Ring *ring, Val count) {
  Ir *b = L->b;
  if (ring->by_turns) {
    sync_proxies(L, use_of(L, ring, count)->until);
  } else if (!ring->has_producer) {
    ir_do(b, TILE_INSTR_CP_ASYNC_COMMIT, IR_NO_PARAMS, IR_NO_OPERANDS);
  } else if (ring->by_threads) {
    Mbarrier full = mbarrier_of(L, ring, count, false);
    ir_do(b, TILE_INSTR_WARP_SYNC, IR_NO_PARAMS, IR_NO_OPERANDS);
    ir_do(b, TILE_INSTR_MBARRIER_ARRIVE, IR_PARAMS(full.offset), IR_LIST(full.address, ir_equals(b, lane_of(L), 0)));
  }
}

static void wait_until_full(Lowering *L, const Ring *ring, Val count, Val is_full) {
  Mbarrier full = mbarrier_of(L, ring, count, false);
  Val operands[] = {full.address, phase_of(L, ring, count), is_full};
  ir_do(L->b, TILE_INSTR_MBARRIER_WAIT, IR_PARAMS(full.offset), (IrList){is_full ? 3 : 2, operands});
}

// A wait takes some 40 cycles even if the stage has landed. A test can spend them while a product's instructions issue.
void test_next_stage(Lowering *L, MlirOperation product) {
  MlirOperation op = mlirOperationGetNextInBlock(product);
  while (op.ptr && tile_op_kind(op) != TILE_OP_STAGED_TAKE && !region_count(op) && !is_product(tile_op_kind(op)) &&
         tile_op_kind(op) != TILE_OP_STAGED_AWAIT)
    op = mlirOperationGetNextInBlock(op);
  Ring *ring = tile_op_kind(op) == TILE_OP_STAGED_TAKE ? tile_map_get(&L->rings, operand_of(op, 0).ptr) : NULL;
  if (!ring || !ring->has_producer)
    return;
  Mbarrier full = mbarrier_of(L, ring, ring->taken, false);
  ring->is_full = *ir_instr(L->b, TILE_INSTR_MBARRIER_TEST, IR_PARAMS(full.offset),
                            IR_LIST(full.address, phase_of(L, ring, ring->taken)), 1, TILE_I1);
}

static void take(Lowering *L, Ring *ring, Val count) {
  if (!ring->has_producer) {
    ir_do(L->b, TILE_INSTR_CP_ASYNC_WAIT, IR_PARAMS(ring->stages - 2), IR_NO_OPERANDS);
    sync_barrier(L, "a stage has landed, and the one before it is free");
    return;
  }
  // The last stage's release will need a fence. Here that waits for no read, and the product hides it.
  if (ring->is_full && ring->read_singly)
    ir_do(L->b, TILE_INSTR_FENCE_ASYNC, IR_NO_PARAMS, IR_NO_OPERANDS);
  wait_until_full(L, ring, count, ring->is_full);
  ring->is_full = NULL;
  // wgmma sees what cp.async wrote only through a fence.
  if (ring->by_threads)
    ir_do(L->b, TILE_INSTR_FENCE_ASYNC, IR_NO_PARAMS, IR_NO_OPERANDS);
}

// One lane of each warp tells each block that writes to the stage. Blocks that work apart tell themselves as often.
static void release(Lowering *L, Ring *ring, Val count, bool may_be_none) {
  Ir *b = L->b;
  Mbarrier empty = mbarrier_of(L, ring, count, true);
  Val wanted = ir_less(b, lane_of(L), ir_i32(b, releasing_blocks(L, ring)));
  if (may_be_none)
    wanted = ir_and(b, wanted, ir_at_most(b, ir_i32(b, 0), count));
  // An arrival does not wait for the threads' own reads, and TMA writes through another proxy, which could overtake
  // them.
  if (ring->read_singly) {
    sync_proxies(L, use_of(L, ring, count)->until);
    ir_do(b, TILE_INSTR_WARP_SYNC, IR_NO_PARAMS, IR_NO_OPERANDS);
  }
  if (ring->multicast)
    ir_do(b, TILE_INSTR_MBARRIER_ARRIVE_AT, IR_PARAMS(empty.offset),
          IR_LIST(empty.address, ir_select(b, L->roles->apart, L->rank, ir_remu_by(b, lane_of(L), L->variant->cluster)),
                  wanted));
  else
    ir_do(b, TILE_INSTR_MBARRIER_ARRIVE, IR_PARAMS(empty.offset), IR_LIST(empty.address, wanted));
}

void lower_ring_op(Lowering *L, MlirOperation op) {
  TileOpKind kind = tile_op_kind(op);
  bool advances = kind == TILE_OP_STAGED_ACQUIRE || kind == TILE_OP_STAGED_TAKE;
  Ring *ring = tile_map_get(&L->rings, operand_of(op, advances ? 0 : operand_count(op) - 2).ptr);
  MlirValue stage = advances ? result_of(op) : operand_of(op, operand_count(op) - 1);
  if (advances)
    define_scalar(L, stage, advance(L, ring, kind == TILE_OP_STAGED_TAKE ? &ring->taken : &ring->acquired));
  Val count = scalar_of(L, stage);
  switch (kind) {
  case TILE_OP_STAGED_ACQUIRE:
    if (ring->has_producer)
      acquire(L, ring, count);
    break;
  case TILE_OP_STAGED_COPY: copy(L, op, ring, count); break;
  case TILE_OP_STAGED_COMMIT: commit(L, ring, count); break;
  case TILE_OP_STAGED_FILL:
    shared_write(L, tile_of(L, operand_of(op, 0)),
                 (Resident[]){buffer_of(L, ring, count, tile_get_int(op, TILE_KEY_BUFFER))});
    use_of(L, ring, count)->until = L->b->node_count;
    break;
  case TILE_OP_STAGED_TAKE:
    tile_of(L, stage)->units = ir_hide(L->b, in_descriptor_units(L, stage_address(L, ring, count)));
    if (!ring->by_turns)
      take(L, ring, count);
    break;
  case TILE_OP_STAGED_RETAKE: wait_until_full(L, ring, count, NULL); break;
  case TILE_OP_STAGED_RELEASE:
    if (ring->has_producer)
      release(L, ring, count, ring->may_lack_stages && maker_kind(stage) != TILE_OP_STAGED_TAKE);
    break;
  default:
    // A stage from an earlier trip brings its descriptor along, and its product can start at once.
    if (maker_kind(stage) != TILE_OP_STAGED_TAKE && ring->stages > 1 && !ir_is_constant(count))
      tile_map_put(L->arena, &L->stage_units, stage_address(L, ring, count), tile_of(L, stage)->units);
    define(L, result_of(op),
           resident_tile(L, element_of(result_of(op)), buffer_of(L, ring, count, tile_get_int(op, TILE_KEY_BUFFER))));
  }
}
