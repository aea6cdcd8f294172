// The asynchronous copies: cp.async, st.cluster, and TMA loads and stores. A copy moves its data at once, but is
// stamped with the clock of whatever will announce its end, so any access that is not ordered after that announcement
// races with it.
#include "execution/sim/sim.h"

enum { CHUNK = 16, TMA_ALIGNMENT = 128 };

static TileEvent queued_access(const TileSim *sim, const TileWarp *warp, int lane, const TileQueue *queue) {
  TileEvent access = tile_lane_access(sim, warp, lane, TILE_EVENT_READ);
  access.row = queue->row;
  access.time = queue->committed[lane] + 1;
  return access;
}

static TileEvent signalled_access(const TileSim *sim, const TileWarp *warp, const TileMbarrier *mbarrier,
                                  TileEventKind kind) {
  TileEvent access = tile_lane_access(sim, warp, mbarrier->clock % TILE_WARP, kind);
  access.row = mbarrier->clock / TILE_WARP;
  access.time = mbarrier->phase + 1;
  return access;
}

static void commit(const TileWarp *warp, TileQueue *queue) {
  TILE_FOR_EACH_LANE(lane, warp->cursor.lanes) queue->committed[lane]++;
}

static void wait(const TileWarp *warp, TileQueue *queue, int64_t may_remain) {
  TILE_FOR_EACH_LANE(lane, queue->row ? warp->cursor.lanes : 0) {
    int64_t done = (int64_t)queue->committed[lane] - may_remain;
    if (done > queue->awaited[lane])
      queue->awaited[lane] = (TileTime)done;
  }
}

static bool copy_async(TileSim *sim, const TileWarp *warp, int lane) {
  int bytes = (int)tile_param(warp, 0);
  TileWord size = tile_operand(warp, 2)[lane];
  if (tile_detail(warp)->instr == TILE_INSTR_CP_ASYNC_WHOLE)
    size = size ? 0 : bytes;
  if ((bytes != 4 && bytes != 8 && bytes != 16) || size > (TileWord)bytes)
    return tile_sim_fault(warp, lane, "copies %d of %d bytes", (int)size, bytes);
  TileEvent access = queued_access(sim, warp, lane, &warp->copies);
  const unsigned char *from = NULL;
  uint64_t source = tile_operand(warp, 1)[lane] + tile_param(warp, 2);
  if (size && !(from = tile_reach_global(sim, warp, lane, source, (int)size, bytes, &access)))
    return false;
  access.kind = TILE_EVENT_WRITE;
  uint32_t address = tile_shared_address(warp, 0, lane, tile_param(warp, 1));
  unsigned char *to = tile_reach_shared(sim, warp, lane, warp->block, address, bytes, bytes, &access);
  if (!to)
    return false;
  memset(to, 0, bytes);
  if (from)
    memcpy(to, from, size);
  return true;
}

static bool store_in_cluster(TileSim *sim, TileWarp *warp, int lane) {
  enum { WORD_BYTES = 4, FIRST_WORD = 2 };
  int words = warp->at->operand_count - FIRST_WORD, bytes = words * WORD_BYTES;
  if (tile_param(warp, 0) >= sim->variant->cluster)
    return tile_sim_fault(warp, lane, "stores in block %d of a cluster of %d", (int)tile_param(warp, 0),
                          sim->variant->cluster);
  TileSimBlock *block = &sim->blocks[tile_param(warp, 0)];
  TileMbarrier *mbarrier = tile_mbarrier_to_signal(sim, warp, lane, block, tile_shared_address(warp, 1, lane, 0));
  if (!mbarrier)
    return false;
  TileEvent access = signalled_access(sim, warp, mbarrier, TILE_EVENT_WRITE);
  uint32_t address = tile_shared_address(warp, 0, lane, tile_param(warp, 1));
  unsigned char *to = tile_reach_shared(sim, warp, lane, block, address, bytes, bytes, &access);
  for (int i = 0; to && i < words; i++)
    tile_write_word(to + i * WORD_BYTES, WORD_BYTES, tile_operand(warp, FIRST_WORD + i)[lane]);
  return to && tile_mbarrier_complete_bytes(sim, warp, lane, mbarrier, bytes);
}

// One box on its way between a tensor and a block's shared memory.
typedef struct Transfer {
  const TileBoundMap *map;
  int64_t corner[TILE_MAX_MAP_RANK];
  int row_bytes, bytes;
  uint32_t address;
  bool stores, adds;
  TileEvent global, shared;
} Transfer;

enum { FIRST_COORDINATE = 3 };

static bool describe(const TileSim *sim, const TileWarp *warp, int lane, Transfer *transfer) {
  const TileBoundMap *map = &sim->maps[tile_operand(warp, 0)[lane]];
  int width = tile_element_bytes(map->element);
  *transfer = (Transfer){.map = map,
                         .row_bytes = (int)map->box[0] * width,
                         .bytes = width,
                         .address = tile_shared_address(warp, 1, lane, 0),
                         .stores = tile_detail(warp)->instr == TILE_INSTR_TMA_STORE};
  if (warp->at->operand_count - FIRST_COORDINATE != map->rank)
    return tile_sim_fault(warp, lane, "gives %d coordinates to a tensor map of rank %d",
                          warp->at->operand_count - FIRST_COORDINATE, map->rank);
  for (int axis = 0; axis < map->rank; axis++) {
    transfer->corner[axis] = tile_signed(tile_operand(warp, FIRST_COORDINATE + axis)[lane], 32);
    transfer->bytes *= (int)map->box[axis];
    if (transfer->stores && transfer->corner[axis] < 0)
      return tile_sim_fault(warp, lane, "stores at a negative coordinate");
  }
  if (transfer->address % TMA_ALIGNMENT || transfer->corner[0] * width % CHUNK)
    return tile_sim_fault(
        warp, lane, "moves a misaligned box: it must start at a multiple of %d bytes in shared memory and %d in global",
        TMA_ALIGNMENT, CHUNK);
  if (transfer->row_bytes % CHUNK || (map->swizzle_bytes && transfer->row_bytes != map->swizzle_bytes))
    return tile_sim_fault(warp, lane, "moves rows of %d bytes with a swizzle of %d", transfer->row_bytes,
                          map->swizzle_bytes);
  return true;
}

// Returns how many of the 16 bytes at `offset` in the box lie in the tensor, and their address.
static int locate_chunk(const Transfer *transfer, int offset, uint64_t *address) {
  const TileBoundMap *map = transfer->map;
  int64_t width = tile_element_bytes(map->element), start = transfer->corner[0] * width + offset % transfer->row_bytes;
  int64_t left = (int64_t)map->extents[0] * width - start;
  *address = map->base + start;
  for (int axis = 1, rest = offset / transfer->row_bytes; axis < map->rank; rest /= (int)map->box[axis++]) {
    int64_t index = transfer->corner[axis] + rest % (int)map->box[axis] * (int64_t)map->steps[axis];
    if (index < 0 || index >= (int64_t)map->extents[axis])
      return 0;
    *address += index * map->byte_strides[axis];
  }
  return start < 0 || left < 0 ? 0 : left < CHUNK ? (int)left : CHUNK;
}

static void add_chunk(TileElement element, unsigned char *sums, const unsigned char *terms) {
  for (int at = 0, width = tile_element_bytes(element); at < CHUNK; at += width)
    tile_update_word(TILE_COMBINE_ADD, element, sums + at, tile_read_word(terms + at, width), 0);
}

static bool move_box(TileSim *sim, const TileWarp *warp, int lane, const TileSimBlock *block,
                     const Transfer *transfer) {
  for (int offset = 0; offset < transfer->bytes; offset += CHUNK) {
    uint32_t place = tile_swizzle(transfer->address + offset, transfer->map->swizzle_bytes);
    unsigned char *shared = tile_reach_shared(sim, warp, lane, block, place, CHUNK, CHUNK, &transfer->shared);
    if (!shared)
      return false;
    if (!transfer->stores)
      memset(shared, 0, CHUNK);
    uint64_t address;
    int bytes = locate_chunk(transfer, offset, &address);
    if (!bytes)
      continue;
    if (transfer->stores && bytes < CHUNK)
      return tile_sim_fault(warp, lane, "stores out of bounds: TMA writes all %d bytes where a row has %d left", CHUNK,
                            bytes);
    unsigned char *global = tile_reach_global(sim, warp, lane, address, bytes, CHUNK, &transfer->global);
    if (!global)
      return false;
    if (transfer->adds)
      add_chunk(transfer->map->element, global, shared);
    else
      memcpy(transfer->stores ? global : shared, transfer->stores ? shared : global, bytes);
  }
  return true;
}

static bool load_box(TileSim *sim, TileWarp *warp, int lane) {
  Transfer transfer;
  if (!describe(sim, warp, lane, &transfer))
    return false;
  int64_t ranks = tile_param(warp, 0) ? tile_param(warp, 0) : 1 << warp->block->rank;
  if (ranks >> sim->variant->cluster)
    return tile_sim_fault(warp, lane, "multicasts to blocks 0x%x of a cluster of %d", (int)ranks,
                          sim->variant->cluster);
  TILE_FOR_EACH_LANE(rank, (TileLanes)ranks) {
    TileSimBlock *block = &sim->blocks[rank];
    TileMbarrier *mbarrier = tile_mbarrier_to_signal(sim, warp, lane, block, tile_shared_address(warp, 2, lane, 0));
    if (!mbarrier)
      return false;
    transfer.global = signalled_access(sim, warp, mbarrier, TILE_EVENT_READ);
    transfer.global.async_proxy = true;
    transfer.shared = transfer.global;
    transfer.shared.kind = TILE_EVENT_WRITE;
    if (!move_box(sim, warp, lane, block, &transfer) ||
        !tile_mbarrier_complete_bytes(sim, warp, lane, mbarrier, transfer.bytes))
      return false;
  }
  return true;
}

static bool store_box(TileSim *sim, const TileWarp *warp, int lane) {
  Transfer transfer;
  if (!describe(sim, warp, lane, &transfer))
    return false;
  transfer.shared = queued_access(sim, warp, lane, &warp->stores);
  transfer.shared.async_proxy = true;
  transfer.global = transfer.shared;
  transfer.adds = tile_param(warp, 0);
  if (transfer.adds && !tile_tma_can_add(transfer.map->element))
    return tile_sim_fault(warp, lane, "adds %s by TMA", tile_element_name(transfer.map->element));
  transfer.global.kind = transfer.adds ? TILE_EVENT_ATOMIC : TILE_EVENT_WRITE;
  if (warp->writes.row)
    transfer.global.row = warp->writes.row;
  else
    transfer.global.time = UINT32_MAX; // tma.wait covers only the reads, so nothing is ever ordered after the writes.
  return move_box(sim, warp, lane, warp->block, &transfer);
}

bool tile_sim_copy(TileSim *sim, TileWarp *warp) {
  bool ok = true;
  switch (tile_detail(warp)->instr) {
  case TILE_INSTR_CP_ASYNC:
  case TILE_INSTR_CP_ASYNC_WHOLE:
    TILE_FOR_EACH_LANE(lane, tile_lanes_where(warp, 3)) ok = ok && copy_async(sim, warp, (int)lane);
    break;
  case TILE_INSTR_CP_ASYNC_COMMIT: commit(warp, &warp->copies); break;
  case TILE_INSTR_CP_ASYNC_WAIT: wait(warp, &warp->copies, tile_param(warp, 0)); break;
  case TILE_INSTR_ST_CLUSTER:
    TILE_FOR_EACH_LANE(lane, warp->cursor.lanes) ok = ok && store_in_cluster(sim, warp, (int)lane);
    break;
  case TILE_INSTR_TMA_LOAD:
    TILE_FOR_EACH_LANE(lane, warp->cursor.lanes) ok = ok && load_box(sim, warp, (int)lane);
    break;
  case TILE_INSTR_TMA_STORE:
    TILE_FOR_EACH_LANE(lane, tile_lanes_where(warp, 2)) ok = ok && store_box(sim, warp, (int)lane);
    break;
  case TILE_INSTR_TMA_COMMIT:
    commit(warp, &warp->stores);
    commit(warp, &warp->writes);
    break;
  case TILE_INSTR_TMA_WAIT: wait(warp, &warp->stores, tile_param(warp, 0)); break;
  case TILE_INSTR_TMA_DRAIN:
    wait(warp, &warp->stores, 0);
    wait(warp, &warp->writes, 0);
    break;
  default: break; // A prefetch is only a hint, and so is a fence for the scheduler.
  }
  return ok;
}
