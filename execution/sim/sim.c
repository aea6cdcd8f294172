// Launching: the clocks, the parameters, and the scheduler.
#include "execution/sim/sim.h"

// So few that the blocks of a persistent variant loop over their items even in a small test.
enum { SM_COUNT = 3 };

// A NaN in every float type, so that a read of what nobody wrote shows in the result.
enum { POISON = 0xff };

static void lay_out_clocks(TileSim *sim) {
  int rows = sim->warp_count;
  for (int i = 0; i < sim->warp_count; i++) {
    sim->warps[i].row = i;
    if (sim->uses[TILE_INSTR_CP_ASYNC] || sim->uses[TILE_INSTR_CP_ASYNC_WHOLE])
      sim->warps[i].copies.row = rows++;
    if (sim->uses[TILE_INSTR_TMA_STORE])
      sim->warps[i].stores.row = rows++;
    if (sim->uses[TILE_INSTR_TMA_DRAIN])
      sim->warps[i].writes.row = rows++;
  }
  sim->first_product_clock = sim->first_mbarrier_clock = rows * TILE_WARP;
  if (sim->uses[TILE_INSTR_WGMMA])
    sim->first_mbarrier_clock += sim->warp_count;
  sim->clocks = sim->first_mbarrier_clock;
  if (sim->uses[TILE_INSTR_MBARRIER_INIT])
    sim->clocks += sim->variant->cluster * TILE_SIM_MBARRIERS;
  bool has_proxy = sim->uses[TILE_INSTR_WGMMA] || sim->uses[TILE_INSTR_TMA_LOAD] || sim->uses[TILE_INSTR_TMA_STORE];
  sim->knowledge = has_proxy ? 2 * sim->clocks : sim->clocks;
}

static bool pass_parameters(TileSim *sim, TileWord *registers) {
  const TileVariant *variant = sim->variant;
  MlirBlock body = tile_op_block(sim->function, 0);
  if (mlirBlockGetNumArguments(body) != variant->parameter_count)
    return tile_op_error(sim->function, "has %d arguments, but its variant passes %d",
                         (int)mlirBlockGetNumArguments(body), variant->parameter_count);
  for (int i = 0; i < variant->parameter_count; i++) {
    const TileParameter *parameter = &variant->parameters[i];
    MlirValue argument = mlirBlockGetArgument(body, i);
    TileWord bits = parameter->index;
    if (parameter->kind != TILE_PARAMETER_TENSOR_MAP) {
      TileElement element = tile_shape_of(argument).element;
      if (tile_element_bytes(element) != parameter->bytes)
        return tile_op_error(sim->function, "has an %s as argument %d, but its variant passes %d bytes",
                             tile_element_name(element), i, parameter->bytes);
      bits = tile_parameter_bits(sim->call, variant, parameter) & tile_low_bits(tile_element_bits(element));
    }
    if (parameter->kind == TILE_PARAMETER_POINTER)
      bits = tile_sim_address(parameter->index, bits);
    for (int lane = 0; lane < TILE_WARP; lane++)
      registers[tile_program_register(&sim->program, argument) + lane] = bits;
  }
  return true;
}

static bool allocate(TileSim *sim) {
  const TileVariant *variant = sim->variant;
  sim->block_warps = (variant->threads + TILE_WARP - 1) / TILE_WARP;
  sim->warp_count = sim->block_warps * variant->cluster;
  sim->blocks = TILE_NEW(sim->arena, TileSimBlock, variant->cluster);
  sim->warps = TILE_NEW(sim->arena, TileWarp, sim->warp_count);
  lay_out_clocks(sim);
  for (int rank = 0; rank < variant->cluster; rank++) {
    TileSimBlock *block = &sim->blocks[rank];
    block->rank = rank;
    block->warps = &sim->warps[rank * sim->block_warps];
    block->shared = TILE_NEW(sim->arena, unsigned char, variant->shared_bytes);
    if (!(block->history = tile_history_create(variant->shared_bytes)))
      return tile_error(mlirOperationGetLocation(sim->function), "out of memory");
    for (int index = 0; index < sim->block_warps; index++) {
      TileWarp *warp = &block->warps[index];
      int threads = variant->threads - index * TILE_WARP;
      warp->block = block;
      warp->index = index;
      warp->existing = (TileLanes)tile_low_bits(threads < TILE_WARP ? threads : TILE_WARP);
      warp->known = TILE_NEW(sim->arena, TileTime, sim->knowledge);
      warp->cursor.registers = TILE_NEW(sim->arena, TileWord, sim->program.words);
      if (!pass_parameters(sim, warp->cursor.registers))
        return false;
    }
  }
  return true;
}

static void start_cluster(TileSim *sim) {
  sim->cluster_arrivals = sim->meetings = 0;
  for (TileSimBlock *block = sim->blocks; block < sim->blocks + sim->variant->cluster; block++) {
    block->number = sim->cluster * sim->variant->cluster + block->rank;
    block->mbarrier_count = 0;
    for (int i = 0; i < TILE_SIM_BARRIERS; i++)
      block->barriers[i].arrived = 0;
    memset(block->shared, POISON, sim->variant->shared_bytes);
    tile_history_clear(block->history);
  }
  for (TileWarp *warp = sim->warps; warp < sim->warps + sim->warp_count; warp++) {
    warp->cursor = (TileCursor){.registers = warp->cursor.registers,
                                .lanes = warp->existing,
                                .strict = true,
                                .watch = sim->uses[TILE_INSTR_WGMMA]};
    warp->time = 1;
    warp->products = 0;
    warp->arrivals = warp->meetings = 0;
    warp->finished = warp->has_wgmma_fence = false;
    warp->is_early = sim->variant->starts_early;
    memset(warp->known, 0, sim->knowledge * sizeof *warp->known);
    warp->copies = (TileQueue){.row = warp->copies.row};
    warp->stores = (TileQueue){.row = warp->stores.row};
    warp->writes = (TileQueue){.row = warp->writes.row};
  }
}

static bool run_step(TileSim *sim, TileWarp *warp) {
  switch (tile_detail(warp)->instr) {
  case TILE_SIM_RETURN:
    warp->finished = true;
    return !warp->is_early ||
           tile_sim_fault(warp, 0, "exits with no grid.wait, so the next kernel could pass the last");
  case TILE_INSTR_GRID_WAIT: warp->is_early = false; return tile_sim_converged(warp, warp->existing);
  case TILE_INSTR_LD_GLOBAL:
  case TILE_INSTR_ST_GLOBAL:
  case TILE_INSTR_LD_SHARED:
  case TILE_INSTR_ST_SHARED:
  case TILE_INSTR_PREFETCH:
  case TILE_INSTR_ST_RELAXED:
  case TILE_INSTR_ATOM_GLOBAL:
  case TILE_INSTR_RED_PAIRS:
  case TILE_INSTR_RED_GLOBAL:
  case TILE_INSTR_RED_SHARED: return tile_sim_memory(sim, warp);
  case TILE_SIM_BARRIER:
  case TILE_INSTR_WARP_SYNC:
  case TILE_INSTR_BAR_SYNC:
  case TILE_INSTR_BAR_ARRIVE:
  case TILE_INSTR_CLUSTER_ARRIVE:
  case TILE_INSTR_CLUSTER_WAIT:
  case TILE_INSTR_FENCE_MBARRIER_INIT:
  case TILE_INSTR_FENCE_ASYNC: return tile_sim_sync(sim, warp);
  case TILE_INSTR_CP_ASYNC_SIGNAL:
  case TILE_INSTR_MBARRIER_INIT:
  case TILE_INSTR_MBARRIER_ARRIVE:
  case TILE_INSTR_MBARRIER_ARRIVE_AT:
  case TILE_INSTR_MBARRIER_EXPECT:
  case TILE_INSTR_MBARRIER_TEST:
  case TILE_INSTR_MBARRIER_WAIT: return tile_sim_mbarrier(sim, warp);
  case TILE_INSTR_CP_ASYNC:
  case TILE_INSTR_CP_ASYNC_WHOLE:
  case TILE_INSTR_CP_ASYNC_COMMIT:
  case TILE_INSTR_CP_ASYNC_WAIT:
  case TILE_INSTR_SCHEDULE_FENCE:
  case TILE_INSTR_ST_CLUSTER:
  case TILE_INSTR_TMA_PREFETCH:
  case TILE_INSTR_TMA_LOAD:
  case TILE_INSTR_TMA_STORE:
  case TILE_INSTR_TMA_COMMIT:
  case TILE_INSTR_TMA_DRAIN:
  case TILE_INSTR_TMA_WAIT: return tile_sim_copy(sim, warp);
  case TILE_INSTR_LDMATRIX:
  case TILE_INSTR_STMATRIX:
  case TILE_INSTR_MMA:
  case TILE_INSTR_OPAQUE:
  case TILE_INSTR_RENEW:
  case TILE_INSTR_WGMMA_FENCE:
  case TILE_INSTR_WGMMA:
  case TILE_INSTR_WGMMA_COMMIT:
  case TILE_INSTR_WGMMA_WAIT:
  case TILE_INSTR_SETMAXNREG: return tile_sim_tensor_core(sim, warp);
  default: return tile_sim_scalar(sim, warp);
  }
}

static bool run_warp(TileSim *sim, TileWarp *warp) {
  while (!warp->finished && !warp->waits_for) {
    const TileStep *step = warp->at = tile_run_core(&sim->program, &warp->cursor);
    if (warp->cursor.watch && step->unit == TILE_UNIT_DEVICE) {
      int instr = tile_detail(warp)->instr;
      if (instr != TILE_INSTR_WGMMA && instr != TILE_INSTR_WGMMA_FENCE && instr != TILE_INSTR_WGMMA_WAIT)
        tile_check_in_flight(step, &warp->cursor);
    }
    if (warp->cursor.fault)
      return tile_sim_fault(warp, -1, "%s", warp->cursor.fault);
    if (!run_step(sim, warp))
      return false;
  }
  return true;
}

// A block's shared memory goes to another block when it exits, which is as good as a write to all of it. TMA and the
// other blocks of the cluster must be known to have finished with it by then.
static bool retire_block(const TileSim *sim, const TileSimBlock *block) {
  TileWarp *first = block->warps;
  for (TileWarp *warp = first; warp < first + sim->block_warps; warp++) {
    tile_release(sim, warp, warp->existing, first->known);
    for (int lane = 0; warp->copies.row && lane < TILE_WARP; lane++) // These die with their thread.
      first->known[warp->copies.row * TILE_WARP + lane] = UINT32_MAX;
  }
  TileEvent access = tile_lane_access(sim, first, 0, TILE_EVENT_WRITE);
  return tile_reach_shared(sim, first, -1, block, TILE_SIM_SHARED_BASE, sim->variant->shared_bytes, 1, &access);
}

static bool run_cluster(TileSim *sim) {
  start_cluster(sim);
  int finished = 0;
  for (bool moved = true; moved;) {
    moved = false;
    for (int i = 0; i < sim->warp_count; i++) {
      // Alternating the order lets a fault that needs one role to run ahead of another show in either direction.
      TileWarp *warp = &sim->warps[sim->cluster % 2 ? sim->warp_count - 1 - i : i];
      if (warp->finished || warp->waits_for)
        continue;
      if (!run_warp(sim, warp))
        return false;
      finished += warp->finished;
      moved = true;
    }
  }
  if (finished < sim->warp_count)
    return tile_sim_deadlock(sim);
  bool is_reached_from_outside =
      sim->knowledge > sim->clocks || sim->uses[TILE_INSTR_MBARRIER_ARRIVE_AT] || sim->uses[TILE_INSTR_ST_CLUSTER];
  for (int rank = 0; is_reached_from_outside && rank < sim->variant->cluster; rank++)
    if (!retire_block(sim, &sim->blocks[rank]))
      return false;
  return true;
}

static bool run(TileArena *arena, void *data) {
  TileSim *sim = data;
  const TileVariant *variant = sim->variant;
  TileError error;
  if (!tile_variant_accepts(sim->call, variant))
    return tile_op_error(sim->function, "was compiled under facts that do not hold of these arguments");
  if (!tile_plan_grid(sim->call, variant, variant->resident * SM_COUNT, sim->grid, &error))
    return tile_error(mlirOperationGetLocation(sim->function), "%s", error.message);
  for (int i = 0; i < variant->tensor_map_count; i++) {
    tile_bind_map(sim->call, &variant->tensor_maps[i], &sim->maps[i]);
    sim->maps[i].base = tile_sim_address(variant->tensor_maps[i].argument, sim->maps[i].base);
  }
  if (!tile_translate(arena, tile_op_block(sim->function, 0), TILE_WARP, 0, &sim->program) || !tile_sim_decode(sim) ||
      !allocate(sim) || !tile_sim_map_arguments(sim))
    return false;
  uint64_t clusters = (uint64_t)sim->grid[0] * sim->grid[1] * sim->grid[2] / variant->cluster;
  for (; sim->cluster < clusters; sim->cluster++)
    if (!run_cluster(sim))
      return false;
  return true;
}

bool tile_run_sim(TileArena *arena, MlirOperation function, const TileCall *call, const TileVariant *variant,
                  FILE *output) {
  if (call->instances == 0)
    return true;
  TileSim sim = {.arena = arena, .function = function, .call = call, .variant = variant, .output = output};
  bool ok = tile_arena_guard(arena, run, &sim);
  for (int i = 0; i < TILE_MAX_ARGUMENTS; i++)
    tile_history_destroy(sim.regions[i].history);
  for (int rank = 0; sim.blocks && rank < variant->cluster; rank++)
    tile_history_destroy(sim.blocks[rank].history);
  return arena->out_of_memory ? tile_error(mlirOperationGetLocation(function), "out of memory") : ok;
}
