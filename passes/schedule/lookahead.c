// Pipelines of cp.async that the threads fill themselves. With S stages:
//
//   fill trips 0 to S - 2
//   for each trip t:  take trip t's stage, which also frees the one before;  fill trip t + S - 1;  the body
#include "passes/analysis/buffers.h"
#include "passes/analysis/pressure.h"
#include "passes/analysis/range.h"
#include "passes/normalize/normalize.h"
#include "passes/schedule/scheduler.h"

static int stage_bytes(const Streams *streams) {
  int bytes = 0;
  FOR_STREAMS (stream, streams)
    bytes += stream_bytes(stream);
  return bytes;
}

// By default two blocks share a multiprocessor, unless that leaves fewer than three stages. A fourth stage is not worth
// one of up to four blocks: as much is in flight either way, and a small grid may then need no second wave.
static int default_stages(Variant *V, int room, int bytes, int beside) {
  enum { LEAST_STAGES = 3, ENOUGH_BLOCKS = 4 };
  int stages = min_int(V->target->pipeline_stages, max_int(room / bytes / 2, LEAST_STAGES));
  int blocks = room / (stages * bytes + beside), more_blocks = room / (LEAST_STAGES * bytes + beside);
  if (blocks >= ENOUGH_BLOCKS || more_blocks == blocks)
    return stages;
  TileMap lazy = lazy_values(V);
  Pressure pressure = pressure_of(V, V->threads, &lazy);
  return (blocks + 1) * V->threads * (pressure_peak(&pressure) + OTHER_REGISTERS) <= REGISTERS_PER_SM ? LEAST_STAGES
                                                                                                      : stages;
}

static int choose_stages(Variant *V, MlirOperation loop, Streams *streams, int room) {
  for (; streams->count; drop_a_stream(V, streams)) {
    int bytes = stage_bytes(streams), beside = shared_beside(V, loop, streams), fit = (room - beside) / bytes;
    if (fit < 2)
      continue;
    if (V->kernel.stages > fit)
      remark(V, mlirOperationGetLocation(loop), "the hint `stages` is lowered to %d, as no more fit shared memory",
             fit);
    return min_int(fit, V->kernel.stages ? V->kernel.stages : default_stages(V, room, bytes, beside));
  }
  return 0;
}

// A branch on `exists` with the copies, and all of the loop's body that they depend on.
static MlirOperation make_copies(Variant *V, const TileMaker *at, MlirOperation loop, const Streams *streams,
                                 MlirOperation ahead) {
  MlirOperation branch = tile_make_with_regions(at, TILE_OP_SCF_IF, TILE_VALUES(result_at(ahead, 1)), 0, NULL, 2);
  Slice needed = slice_within(V, loop), kept = slice_within(V, branch);
  FOR_STREAMS (stream, streams)
    slice_add_effect(&needed, stream->copy);
  TileMaker inside = {tile_op_block(branch, 0), {NULL}, at->location};
  TileMap values = {0};
  tile_map_value(V->arena, &values, loop_variable(loop), result_of(ahead));
  TILE_FOR_EACH_OP (op, loop_body(loop)) {
    if (slice_has_op(&needed, op))
      tile_clone(V->arena, &inside, op, &values);
  }
  TileOps copies = tile_ops_of_kind(V->arena, branch, TILE_OP_STAGED_COPY);
  for (int i = 0; i < copies.count; i++)
    slice_add_effect(&kept, copies.items[i]);
  keep_only(V, inside.block, &kept);
  for (int region = 0; region < 2; region++)
    tile_make_effect(&(TileMaker){tile_op_block(branch, region), {NULL}, at->location}, TILE_OP_SCF_YIELD,
                     TILE_NO_VALUES);
  return branch;
}

static void pipeline(Variant *V, MlirOperation loop, Streams *streams, int stages) {
  Forms forms = {.V = V};
  Stream **members = TILE_NEW(V->arena, Stream *, streams->count);
  for (int i = 0; i < streams->count; i++) {
    members[i] = &streams->items[i];
    members[i]->stages = stages;
    serve_stream(V, members[i], &forms, V->threads);
    explain_stream(V, members[i], false);
  }
  TileMaker before = tile_before(loop), top = tile_after_value(loop_variable(loop));
  top.location = before.location;
  MlirValue ring = make_ring(V, &before, members, streams->count);
  MlirType stage_type = tile_stage_type(V->context);
  MlirOperation first_ahead = make_ahead(&before, loop, (MlirValue){NULL}, 0);
  MlirValue first_stage = tile_make_value(&before, TILE_OP_STAGED_ACQUIRE, TILE_VALUES(ring), stage_type);
  FOR_STREAMS (stream, streams)
    set_stage(stream->copy, first_stage);
  MlirOperation copies = make_copies(V, &before, loop, streams, first_ahead);
  tile_make_effect(&before, TILE_OP_STAGED_COMMIT, TILE_VALUES(ring, first_stage));

  MlirValue taken = tile_make_value(&top, TILE_OP_STAGED_TAKE, TILE_VALUES(ring), stage_type);
  for (int trips = 1; trips < stages; trips++) {
    bool in_loop = trips == stages - 1;
    const TileMaker *at = in_loop ? &top : &before;
    MlirOperation ahead = make_ahead(at, loop, in_loop ? loop_variable(loop) : (MlirValue){NULL}, trips);
    MlirValue stage = tile_make_value(at, TILE_OP_STAGED_ACQUIRE, TILE_VALUES(ring), stage_type);
    TileMap values = {0};
    for (int i = 0; i < 2; i++)
      tile_map_value(V->arena, &values, result_at(first_ahead, i), result_at(ahead, i));
    tile_map_value(V->arena, &values, first_stage, stage);
    tile_clone(V->arena, at, copies, &values);
    tile_make_effect(at, TILE_OP_STAGED_COMMIT, TILE_VALUES(ring, stage));
  }
  FOR_STREAMS (stream, streams) {
    set_stage(stream->buffer, taken);
    mlirOperationDestroy(stream->copy);
  }
  ranges_forget(V);
}

// Inner loops repeat more, so they choose first. Returns the most that the rings within the op take at once.
static int pipeline_within(Variant *V, MlirOperation outer) {
  int nested = 0;
  for (int region = 0; region < region_count(outer); region++) {
    if (!tile_op_block(outer, region).ptr)
      continue;
    TileOps ops = tile_ops_of_block(V->arena, tile_op_block(outer, region));
    for (int i = 0; i < ops.count; i++)
      nested = max_int(nested, pipeline_within(V, ops.items[i]));
  }
  if (tile_op_kind(outer) != TILE_OP_SCF_FOR && tile_op_kind(outer) != TILE_OP_SCF_WHILE)
    return nested;
  Streams streams = choose_streams(V, outer, false);
  int stages = choose_stages(V, outer, &streams, V->target->shared_bytes - bytes_for_cluster(V) - nested);
  if (stages)
    pipeline(V, outer, &streams, stages);
  return nested + stages * stage_bytes(&streams);
}

void pipeline_loops(Variant *V) {
  if (V->threads > 1)
    pipeline_within(V, V->kernel_op);
}
