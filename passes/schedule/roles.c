// Splits a kernel into a producer and consumers, joined by rings. Blocks are persistent, so the producer fills the
// rings for the next instance while the consumers finish this one.
#include "passes/analysis/pressure.h"
#include "passes/normalize/normalize.h"
#include "passes/schedule/scheduler.h"

// The products and the loops before an op in its block.
static int landmarks_before(MlirOperation op) {
  int count = 0;
  for (MlirOperation at = mlirBlockGetFirstOperation(mlirOperationGetBlock(op)); !mlirOperationEqual(at, op);
       at = mlirOperationGetNextInBlock(at))
    count += tile_op_kind(at) == TILE_OP_MATMUL || tile_op_is_scf(tile_op_kind(at));
  return count;
}

typedef struct Life {
  MlirOperation first, last;
  int from, to;
} Life;

static void use_ring(Variant *V, MlirOperation roles, MlirValue ring, Stream **members, int count, Life life) {
  TileMaker at = tile_before(members[0]->copy);
  MlirValue filled = tile_make_value(&at, TILE_OP_STAGED_ACQUIRE, TILE_VALUES(ring), tile_stage_type(V->context));
  at = tile_after(members[count - 1]->copy);
  // The threads take hundreds of cycles over their copies, in which those by TMA can be under way.
  for (int i = 0; i < count; i++)
    if (members[i]->method == TILE_COPY_THREADS)
      tile_move(&at, members[i]->copy);
  tile_make_effect(&at, TILE_OP_STAGED_COMMIT, TILE_VALUES(ring, filled));
  at = tile_before(life.first);
  MlirValue taken = tile_make_value(&at, TILE_OP_STAGED_TAKE, TILE_VALUES(ring), tile_stage_type(V->context));
  at = tile_after(life.last);
  tile_make_effect(&at, TILE_OP_STAGED_RELEASE, TILE_VALUES(ring, taken));
  for (int i = 0; i < count; i++) {
    set_stage(members[i]->copy, filled);
    set_stage(members[i]->buffer, taken);
    if (members[i]->multicast)
      tile_set_flag(tile_defining_op(ring), TILE_KEY_MULTICAST, true);
    if (members[i]->method != TILE_COPY_TMA) {
      tile_set_flag(tile_defining_op(ring), TILE_KEY_BY_THREADS, true);
      tile_set_flag(roles, TILE_KEY_BY_THREADS, true);
    }
  }
}

static void widen(Life *life, Life other) {
  life->first = mlirOperationIsBeforeInBlock(other.first, life->first) ? other.first : life->first;
  life->last = mlirOperationIsBeforeInBlock(life->last, other.last) ? other.last : life->last;
}

// Gives a ring to each later loop that goes on with it.
static void pass_on(Variant *V, MlirOperation roles, MlirValue ring, Streams *streams, const Life *lives,
                    Stream *const *leaders, int count) {
  Stream **members = TILE_NEW(V->arena, Stream *, count);
  FOR_STREAMS (first, streams) {
    if (first == leaders[0] || &streams->items[first->leader] != leaders[0])
      continue;
    Life life = lives[first - streams->items];
    int found = 0;
    FOR_STREAMS (stream, streams) {
      if (found == count || !mlirBlockEqual(stream->block, first->block) ||
          &streams->items[stream->leader] != leaders[found])
        continue;
      widen(&life, lives[stream - streams->items]);
      give_buffer(stream, ring, found);
      members[found++] = stream;
    }
    remark(V, mlirOperationGetLocation(first->copy), "the loop goes on with the stages of an earlier one");
    use_ring(V, roles, ring, members, count, life);
  }
}

// Streams that are first and last read on the way to the same products share their stages and barriers.
static void make_rings(Variant *V, MlirOperation roles, Streams *streams) {
  Life *lives = TILE_NEW(V->arena, Life, streams->count);
  Stream **members = TILE_NEW(V->arena, Stream *, streams->count);
  for (int i = 0; i < streams->count; i++) {
    find_readers(&streams->items[i], &lives[i].first, &lives[i].last);
    lives[i].from = landmarks_before(lives[i].first);
    lives[i].to = landmarks_before(lives[i].last);
  }
  for (int i = 0; i < streams->count; i++) {
    Life life = lives[i];
    int count = 0;
    for (int j = i; j < streams->count && life.first.ptr && streams->items[i].leader == i; j++) {
      if (!lives[j].first.ptr || !mlirBlockEqual(streams->items[j].block, streams->items[i].block) ||
          streams->items[j].stages != streams->items[i].stages || lives[j].from != life.from || lives[j].to != life.to)
        continue;
      widen(&life, lives[j]);
      lives[j].first = (MlirOperation){NULL};
      members[count++] = &streams->items[j];
    }
    if (!count)
      continue;
    TileMaker top = tile_before(roles);
    top.location = mlirOperationGetLocation(members[0]->copy);
    MlirValue ring = make_ring(V, &top, members, count);
    use_ring(V, roles, ring, members, count, life);
    pass_on(V, roles, ring, streams, lives, members, count);
  }
}

static bool is_producers(TileOpKind kind) {
  return kind == TILE_OP_STAGED_ACQUIRE || kind == TILE_OP_STAGED_COPY || kind == TILE_OP_STAGED_COMMIT;
}

// Each role gets the whole body, and keeps what it needs of it. Returns the consumers' instances op.
static MlirOperation separate(Variant *V, MlirOperation roles) {
  TileOps all = tile_ops_within(V->arena, V->kernel_op);
  for (int i = 0, twins = 0; i < all.count; i++)
    if (tile_op_is_scf(tile_op_kind(all.items[i])) && region_count(all.items[i]))
      tile_set_int(all.items[i], TILE_KEY_TWIN, twins++);
  MlirOperation loops[2];
  TileMaker bodies[2];
  for (int i = 0; i < 2; i++) {
    TileMaker at = {tile_op_block(roles, i), {NULL}, mlirOperationGetLocation(roles)};
    loops[i] = tile_make_with_regions(&at, TILE_OP_STAGED_INSTANCES, TILE_NO_VALUES, 0, NULL, 1);
    bodies[i] = (TileMaker){tile_op_block(loops[i], 0), {NULL}, at.location};
  }
  TileMap values = {0};
  for (MlirOperation op; tile_op_kind(op = mlirOperationGetNextInBlock(roles)) != TILE_OP_RETURN;) {
    tile_clone(V->arena, &bodies[0], op, &values);
    tile_move(&bodies[1], op);
  }
  Slice needed = slice_within(V, loops[0]);
  TileOps ops = tile_ops_within(V->arena, loops[0]);
  for (int i = 0; i < ops.count; i++)
    if (is_producers(tile_op_kind(ops.items[i])))
      slice_add_effect(&needed, ops.items[i]);
  brief_consumers(V, bodies[0].block, bodies[1].block, &values, &needed);
  keep_only(V, bodies[0].block, &needed);
  for (int i = all.count - 1; i >= 0; i--)
    if (is_producers(tile_op_kind(all.items[i])))
      mlirOperationDestroy(all.items[i]);
  prune(V);
  return loops[1];
}

// The producer's warp group hands most of its registers to the consumers, and all that it can if they are short.
static void deal_registers(Variant *V, MlirOperation roles) {
  if (tile_has(V->op, TILE_KEY_PAIRED)) {
    int kept = tile_has(roles, TILE_KEY_BY_THREADS) ? COPYING_PRODUCER_REGISTERS : LEAST_PRODUCER_REGISTERS;
    tile_set_ints(roles, TILE_KEY_REGISTERS, 2, (int[]){kept, paired_registers(kept)});
    return;
  }
  TileMap lazy = lazy_values(V);
  Pressure pressure = pressure_of(V, V->threads, &lazy);
  int kept = V->threads == 2 * GROUP_THREADS ? COPYING_PRODUCER_REGISTERS : 32,
      budget = tile_register_budget(V->threads, true);
  int lost = thread_registers(V->threads, true, LEAST_PRODUCER_REGISTERS) - thread_registers(V->threads, true, kept);
  if (pressure_peak(&pressure) > budget - 3 * lost && lost && !tile_has(roles, TILE_KEY_BY_THREADS))
    kept = LEAST_PRODUCER_REGISTERS;
  if (V->threads > GROUP_THREADS)
    tile_set_ints(roles, TILE_KEY_REGISTERS, 2, (int[]){kept, thread_registers(V->threads, true, kept)});
}

// From the last, so that a loop comes before those around it. Only turns keep an operand that crosses between the warp
// groups from putting them in lockstep.
static void overlap_math(Variant *V, MlirOperation instances, int budget, int room) {
  TileOps loops = tile_ops_of_kind(V->arena, instances, TILE_OP_SCF_FOR);
  bool turns = V->threads > GROUP_THREADS;
  for (int i = loops.count - 1; i >= 0; i--) {
    MlirOperation loop = loops.items[i];
    Crossing crossing;
    bool crosses = turns && find_crossing(V, loop, &crossing) && crossing.operands.count;
    if (crosses && stagger_loop(V, loop, budget, &room))
      continue;
    if (has_spare_stages(V, loop) && (rotate_loop(V, loop, budget, turns) || prepare_ahead(V, loop, budget, turns)))
      continue;
    if (turns && !crosses)
      stagger_loop(V, loop, budget, &room);
  }
}

static void schedule_consumers(Variant *V, MlirOperation roles, MlirOperation instances, int room) {
  int budget = tile_has(V->op, TILE_KEY_PAIRED) ? paired_registers(COPYING_PRODUCER_REGISTERS) - OTHER_REGISTERS
                                                : tile_register_budget(V->threads, true);
  start_products(V, instances, budget);
  overlap_math(V, instances, budget, room);
  prune(V);
  deal_registers(V, roles);
  MlirOperation loop = await_products(V, tile_op_block(instances, 0));
  if (loop.ptr)
    defer_store(V, roles, loop);
}

bool split_roles(Variant *V) {
  Room room = deal_room(V, choose_streams(V, V->kernel_op, true));
  Streams streams = room.streams;
  if (!streams.count)
    return false;
  TileMaker top = {V->kernel.body, mlirBlockGetFirstOperation(V->kernel.body), mlirOperationGetLocation(V->kernel_op)};
  MlirOperation roles = tile_make_with_regions(&top, TILE_OP_STAGED_ROLES, TILE_NO_VALUES, 0, NULL, 2);
  if (room.store_buffers)
    tile_set_int(roles, TILE_KEY_STORE_BUFFERS, room.store_buffers);
  remark(V, top.location, "persistent blocks of a producer and %d consumer warps", V->threads / WARP_LANES);
  choose_order(V, roles, &streams);
  Forms forms = {.V = V};
  FOR_STREAMS (stream, &streams) {
    serve_stream(V, stream, &forms, GROUP_THREADS);
    explain_stream(V, stream, true);
  }
  make_rings(V, roles, &streams);
  schedule_consumers(V, roles, separate(V, roles), room.crossing_bytes);
  return true;
}
