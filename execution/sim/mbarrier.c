// mbarriers. A phase completes when its arrivals are in and its expected bytes have landed.
//
// A wait names a phase only by its parity, and an arrival not at all, so both mean what their author intends only if
// the thread knows how far the barrier has got. Here each is taken to mean the first phase that the thread's knowledge
// allows. If the barrier is further on than that, another schedule gives another result, and that is reported.
#include "execution/sim/sim.h"

enum { MOST = (1 << 20) - 1 };

static TileMbarrier *lookup(TileSimBlock *block, uint32_t address) {
  for (int i = 0; i < block->mbarrier_count; i++)
    if (block->mbarriers[i].address == address)
      return &block->mbarriers[i];
  return NULL;
}

static bool touch(const TileSim *sim, const TileWarp *warp, int lane, const TileSimBlock *block, uint32_t address,
                  TileEventKind kind) {
  TileEvent access = tile_lane_access(sim, warp, lane, kind);
  return tile_reach_shared(sim, warp, lane, block, address, TILE_MBARRIER_BYTES, TILE_MBARRIER_BYTES, &access);
}

static bool initialize(const TileSim *sim, const TileWarp *warp, int lane) {
  TileSimBlock *block = warp->block;
  uint32_t address = tile_shared_address(warp, 0, lane, tile_param(warp, 1));
  int64_t count = tile_param(warp, 0);
  if (!touch(sim, warp, lane, block, address, TILE_EVENT_WRITE))
    return false;
  if (count < 1 || count > MOST)
    return tile_sim_fault(warp, lane, "gives an mbarrier the count %d", (int)count);
  if (lookup(block, address))
    return tile_sim_fault(warp, lane, "initializes an mbarrier that is still valid");
  if (block->mbarrier_count == TILE_SIM_MBARRIERS)
    return tile_sim_fault(warp, lane, "initializes more than the simulator's %d mbarriers", TILE_SIM_MBARRIERS);
  TileMbarrier *mbarrier = &block->mbarriers[block->mbarrier_count];
  int length = 2 * sim->knowledge + sim->block_warps;
  TileTime *times = mbarrier->gathered ? mbarrier->gathered : TILE_NEW(sim->arena, TileTime, length);
  memset(times, 0, length * sizeof *times);
  int clock = sim->first_mbarrier_clock + block->rank * TILE_SIM_MBARRIERS + block->mbarrier_count++;
  *mbarrier = (TileMbarrier){.address = address,
                             .clock = clock,
                             .count = (int)count,
                             .pending = (int)count,
                             .unfenced = warp,
                             .gathered = times,
                             .released = times + sim->knowledge,
                             .passed = times + 2 * sim->knowledge,
                             .warps = block->warps};
  return true;
}

static TileMbarrier *find(const TileSim *sim, const TileWarp *warp, int lane, TileSimBlock *block, uint32_t address) {
  if (!touch(sim, warp, lane, block, address, TILE_EVENT_ATOMIC))
    return NULL;
  TileMbarrier *mbarrier = lookup(block, address);
  if (!mbarrier)
    tile_sim_fault(warp, lane, "uses the mbarrier at offset %u before it is initialized",
                   address - TILE_SIM_SHARED_BASE);
  return mbarrier;
}

TileMbarrier *tile_mbarrier_to_signal(const TileSim *sim, const TileWarp *warp, int lane, TileSimBlock *block,
                                      uint32_t address) {
  if (block != warp->block && !warp->meetings) {
    tile_sim_fault(warp, lane, "reaches block %d of its cluster, which it does not know to have started", block->rank);
    return NULL;
  }
  TileMbarrier *mbarrier = find(sim, warp, lane, block, address);
  if (!mbarrier)
    return NULL;
  if (mbarrier->unfenced && (block != warp->block || tile_detail(warp)->instr == TILE_INSTR_TMA_LOAD))
    tile_sim_fault(warp, lane, "signals the mbarrier at offset %u, whose initialization has passed no fence",
                   address - TILE_SIM_SHARED_BASE);
  else if (warp->known[mbarrier->clock] < mbarrier->phase)
    tile_sim_fault(
        warp, lane,
        "may signal the wrong phase of the mbarrier at offset %u: it has completed %u, but the thread knows of %u",
        address - TILE_SIM_SHARED_BASE, mbarrier->phase, warp->known[mbarrier->clock]);
  else
    return mbarrier;
  return NULL;
}

// A warp whose wait is not known to be over when the next phase completes could have come late and missed its own.
static const TileWarp *late_waiter(const TileSim *sim, const TileMbarrier *mbarrier) {
  for (int i = 0; i < sim->block_warps; i++) {
    bool is_over = false;
    for (int lane = 0; lane < TILE_WARP; lane++)
      is_over |= mbarrier->gathered[mbarrier->warps[i].row * TILE_WARP + lane] >= mbarrier->passed[i];
    if (!is_over)
      return &mbarrier->warps[i];
  }
  return NULL;
}

bool tile_mbarrier_complete_bytes(const TileSim *sim, TileWarp *warp, int lane, TileMbarrier *mbarrier, int64_t bytes) {
  tile_release(sim, warp, 1U << lane, mbarrier->gathered);
  mbarrier->bytes -= bytes;
  if (mbarrier->pending || mbarrier->bytes)
    return true;
  const TileWarp *late = late_waiter(sim, mbarrier);
  if (late)
    return tile_sim_fault(
        warp, lane,
        "completes phase %u of the mbarrier at offset %u, which leaves warp %d in the wrong phase if it has yet to finish its last wait",
        mbarrier->phase, mbarrier->address - TILE_SIM_SHARED_BASE, late->index);
  mbarrier->pending = mbarrier->count;
  mbarrier->gathered[mbarrier->clock] = ++mbarrier->phase;
  memcpy(mbarrier->released, mbarrier->gathered, sim->knowledge * sizeof *mbarrier->released);
  tile_wake(sim, mbarrier);
  return true;
}

static bool arrive(const TileSim *sim, TileWarp *warp, int lane, TileWord rank, int64_t offset, int64_t bytes,
                   int count) {
  if (rank >= (TileWord)sim->variant->cluster)
    return tile_sim_fault(warp, lane, "arrives at block %d of a cluster of %d", (int)rank, sim->variant->cluster);
  TileMbarrier *mbarrier =
      tile_mbarrier_to_signal(sim, warp, lane, &sim->blocks[rank], tile_shared_address(warp, 0, lane, offset));
  if (!mbarrier)
    return false;
  if (mbarrier->pending == 0)
    return tile_sim_fault(warp, lane, "arrives at an mbarrier that has all its %d arrivals", mbarrier->count);
  if (mbarrier->bytes + bytes > MOST)
    return tile_sim_fault(warp, lane, "expects more than %d bytes in a phase", MOST);
  mbarrier->pending -= count;
  return tile_mbarrier_complete_bytes(sim, warp, lane, mbarrier, -bytes);
}

// The lane's copies so far become a group that the phase waits for. The phase cannot end first, as the lane's warp has
// yet to arrive.
static bool signal_copies(const TileSim *sim, TileWarp *warp, int lane) {
  TileMbarrier *mbarrier =
      tile_mbarrier_to_signal(sim, warp, lane, warp->block, tile_shared_address(warp, 0, lane, tile_param(warp, 0)));
  if (mbarrier && warp->copies.row)
    mbarrier->gathered[warp->copies.row * TILE_WARP + lane] = ++warp->copies.committed[lane];
  return mbarrier;
}

static void answer(TileWarp *warp, bool is_complete) {
  TILE_FOR_EACH_LANE(lane, warp->cursor.lanes) { tile_result(warp, 0)[lane] = is_complete; }
}

static bool wait(const TileSim *sim, TileWarp *warp, bool only_tests) {
  const TileMbarrier *acquired = NULL;
  int first = __builtin_ctz(warp->cursor.lanes);
  TILE_FOR_EACH_LANE(lane, warp->cursor.lanes) {
    uint32_t address = tile_shared_address(warp, 0, (int)lane, tile_param(warp, 0));
    TileWord parity = tile_operand(warp, 1)[lane];
    if (acquired && acquired->address == address && parity == tile_operand(warp, 1)[first])
      continue;
    const TileMbarrier *mbarrier = find(sim, warp, (int)lane, warp->block, address);
    if (!mbarrier)
      return false;
    if (parity > 1)
      return tile_sim_fault(warp, (int)lane, "waits for parity %d, not 0 or 1", (int)parity);
    TileTime known = warp->known[mbarrier->clock], wanted = known + (known % 2 == parity);
    if (mbarrier->phase > wanted)
      return tile_sim_fault(
          warp, (int)lane,
          "waits for the wrong phase of the mbarrier at offset %u: parity %d lets it pass once %u have completed, but %u have",
          address - TILE_SIM_SHARED_BASE, (int)parity, wanted, mbarrier->phase);
    if (warp->at->operand_count > 2 && tile_operand(warp, 2)[lane] && wanted > known)
      return tile_sim_fault(warp, (int)lane, "skips the wait for a phase that it has not seen complete");
    if (mbarrier->phase < wanted && only_tests) {
      answer(warp, false);
      return true;
    }
    if (mbarrier->phase < wanted) {
      warp->waits_for = mbarrier;
      warp->cursor.next--; // It tries again when the phase completes.
      return true;
    }
    if (wanted > known)
      tile_acquire(sim, warp->known, mbarrier->released);
    mbarrier->passed[warp->index] = warp->time;
    acquired = mbarrier;
  }
  if (only_tests)
    answer(warp, true);
  return true;
}

bool tile_sim_mbarrier(TileSim *sim, TileWarp *warp) {
  int instr = tile_detail(warp)->instr, own = warp->block->rank;
  if (instr == TILE_INSTR_MBARRIER_WAIT || instr == TILE_INSTR_MBARRIER_TEST)
    return wait(sim, warp, instr == TILE_INSTR_MBARRIER_TEST);
  bool has_predicate = instr != TILE_INSTR_MBARRIER_EXPECT && instr != TILE_INSTR_CP_ASYNC_SIGNAL;
  TILE_FOR_EACH_LANE(each, has_predicate ? tile_lanes_where(warp, warp->at->operand_count - 1) : warp->cursor.lanes) {
    int lane = (int)each;
    bool ok;
    switch (instr) {
    case TILE_INSTR_CP_ASYNC_SIGNAL: ok = signal_copies(sim, warp, lane); break;
    case TILE_INSTR_MBARRIER_INIT: ok = initialize(sim, warp, lane); break;
    case TILE_INSTR_MBARRIER_ARRIVE: ok = arrive(sim, warp, lane, own, tile_param(warp, 0), 0, 1); break;
    case TILE_INSTR_MBARRIER_ARRIVE_AT:
      ok = arrive(sim, warp, lane, tile_operand(warp, 1)[lane], tile_param(warp, 0), 0, 1);
      break;
    default: ok = arrive(sim, warp, lane, own, tile_param(warp, 1), tile_param(warp, 0), !tile_param(warp, 2)); break;
    }
    if (!ok)
      return false;
  }
  return true;
}
