// Deals out the shared memory of a kernel with roles: to the stages of its streams, to the buffers of its stores, and
// to the operands that cross between its warp groups.
#include "passes/analysis/buffers.h"
#include "passes/schedule/scheduler.h"

enum { MOST_STORE_BUFFERS = 4, OUTER_STAGES = 2, ENOUGH_STAGES = 4 };

static MlirOperation owner_of(const Stream *stream) { return mlirBlockGetParentOperation(stream->block); }

// Whether its loop holds a loop with other streams, which repeat more.
static bool is_outer(const Variant *V, const Streams *streams, const Stream *stream) {
  MlirOperation loop = owner_of(stream);
  while (tile_op_kind(loop) == TILE_OP_SCF_IF)
    loop = parent_of(loop);
  FOR_STREAMS (other, streams)
    for (MlirOperation op = owner_of(other); !mlirOperationEqual(op, V->kernel_op); op = parent_of(op))
      if (tile_op_kind(op) != TILE_OP_SCF_IF && !mlirOperationEqual(op, loop) && tile_op_is_within(op, loop))
        return true;
  return false;
}

static int next_in_block(const Streams *streams, MlirBlock block, int from) {
  while (from < streams->count && !mlirBlockEqual(streams->items[from].block, block))
    from++;
  return from;
}

static MlirType buffer_type(Variant *V, const Stream *stream) {
  return type_in_shared(V, mlirValueGetType(result_of(stream->read)), &stream->shared);
}

// Pairs the streams of a block with those of an earlier one, if they have the same buffers in the same order.
static bool follow(Variant *V, Streams *streams, MlirBlock earlier, MlirBlock block, bool final) {
  for (int i = -1, j = -1;;) {
    i = next_in_block(streams, earlier, i + 1);
    j = next_in_block(streams, block, j + 1);
    if (i == streams->count || j == streams->count)
      return i == j;
    const Stream *a = &streams->items[i], *b = &streams->items[j];
    if (!mlirTypeEqual(buffer_type(V, a), buffer_type(V, b)))
      return false;
    if (final)
      streams->items[j].leader = a->leader;
  }
}

// Of two innermost loops, one ends before the other starts, for the producer and the consumers alike. So the second can
// go on with the rings of the first, as attention's diagonal does after its unmasked tiles.
static void find_leaders(Variant *V, Streams *streams) {
  TILE_ARRAY(MlirBlock) leading = {0};
  for (int i = 0; i < streams->count; i++)
    streams->items[i].leader = i;
  for (int i = 0; i < streams->count; i++) {
    const Stream *stream = &streams->items[i];
    if (tile_op_kind(owner_of(stream)) != TILE_OP_SCF_FOR || next_in_block(streams, stream->block, 0) != i ||
        is_outer(V, streams, stream))
      continue;
    int k = 0;
    while (k < leading.count && !follow(V, streams, leading.items[k], stream->block, false))
      k++;
    if (k < leading.count)
      follow(V, streams, leading.items[k], stream->block, true);
    else
      TILE_PUSH(V->arena, &leading, stream->block);
  }
}

static int own_bytes(const Streams *streams, const Stream *stream) {
  return stream->leader == stream - streams->items ? stream_bytes(stream) : 0;
}

// The streams that repeat most get as many stages as fit. One outside all loops has a single stage unless it is early,
// and the next instance's copy then waits until this instance is done with it. Returns the room that is left, or -1.
static int deal_stages(Variant *V, Streams *streams, int room, bool final) {
  int each = 0;
  find_leaders(V, streams);
  FOR_STREAMS (stream, streams) {
    stream->stages = stream->late_stages                         ? stream->late_stages
                     : !is_outer(V, streams, stream)             ? 0
                     : stream->early || repeats(V, stream->read) ? OUTER_STAGES
                                                                 : 1;
    room -= stream->stages * stream_bytes(stream);
    each += stream->stages ? 0 : own_bytes(streams, stream);
  }
  bool needs_two = false;
  FOR_STREAMS (stream, streams)
    needs_two |= repeats(V, stream->read) && !stream->lean;
  int fit = room / max_int(each, 1),
      stages = min_int(fit, V->kernel.stages ? V->kernel.stages : V->target->ring_stages);
  if (fit < (needs_two ? 2 : 1))
    return -1;
  if (final && V->kernel.stages > fit)
    remark(V, mlirOperationGetLocation(V->kernel_op),
           "the hint `stages` is lowered to %d, as no more fit shared memory", fit);
  FOR_STREAMS (stream, streams)
    stream->stages = stream->stages ? stream->stages : stages;
  return room - stages * each;
}

// The mbarriers take the last of it, and the hardware keeps as much again for each block.
static int room_for(Variant *V, const Streams *streams) {
  int all = V->target->shared_bytes;
  return (tile_has(V->op, TILE_KEY_PAIRED) ? (all - SWIZZLE_ALIGNMENT) / 2 : all) - SWIZZLE_ALIGNMENT -
         shared_beside(V, V->kernel_op, streams) - bytes_for_cluster(V);
}

static int most_stages(const Streams *streams) {
  int most = 0;
  FOR_STREAMS (stream, streams)
    most = max_int(most, stream->late_stages || stream->early ? 0 : stream->stages);
  return most;
}

// Whether the products' operands keep enough stages beside the late streams.
static bool leaves_enough(Variant *V, Streams *streams, int reserved) {
  if (deal_stages(V, streams, room_for(V, streams) - reserved, false) < 0)
    return false;
  int wanted = 0;
  FOR_STREAMS (stream, streams)
    wanted = max_int(wanted, repeats(V, stream->read) ? ENOUGH_STAGES : OUTER_STAGES);
  return most_stages(streams) >= (V->kernel.stages ? V->kernel.stages : wanted);
}

static void add_late_streams(Variant *V, Streams *streams, Streams late, int reserved) {
  FOR_STREAMS (stream, &late)
    TILE_PUSH(V->arena, streams, *stream);
  while (!leaves_enough(V, streams, reserved)) {
    bool had_two = false;
    FOR_STREAMS (stream, streams) {
      had_two |= stream->late_stages > 1;
      stream->late_stages = min_int(stream->late_stages, 1);
    }
    if (!had_two && !drop_a_late_stream(streams))
      return;
  }
}

// While the producer waits to fill a single stage, it cannot start on the next instance's loop either. A second stage
// is worth those that the loop has beyond enough for a multiprocessor, and the stores' buffers beyond `reserved`.
static void try_early_streams(Variant *V, Streams *streams, int reserved) {
  int room = room_for(V, streams) - reserved;
  if (streams->items[0].lean || deal_stages(V, streams, room, false) < 0)
    return;
  int enough = tile_has(V->op, TILE_KEY_PAIRED) ? ENOUGH_STAGES / 2 : ENOUGH_STAGES;
  int wanted = min_int(most_stages(streams), V->kernel.stages ? V->kernel.stages : enough);
  FOR_STREAMS (stream, streams)
    stream->early = !stream->late_stages && !repeats(V, stream->read) && is_outer(V, streams, stream);
  if (deal_stages(V, streams, room, false) < 0 || most_stages(streams) < wanted)
    FOR_STREAMS (stream, streams)
      stream->early = false;
}

// A pair of blocks has to leave each its streams, the stages that the kernel asks for, and a buffer for its stores.
static void try_pairs(Variant *V, Streams *streams) {
  tile_set_flag(V->op, TILE_KEY_PAIRED, gains_by_pairs(V, streams));
  int for_stores = V->threads / WARP_LANES * STORE_BUFFER_BYTES;
  if (V->kernel.stages ? !leaves_enough(V, streams, for_stores)
                       : deal_stages(V, streams, room_for(V, streams) - for_stores, false) < 0)
    tile_set_flag(V->op, TILE_KEY_PAIRED, false);
  deal_stages(V, streams, room_for(V, streams), false);
}

// An operand that is no stream needs a buffer too, so it is better off with one stage. Where a loop has several
// products, one's operand is then copied while the others run.
static void allow_single_stages(Variant *V, Streams *streams) {
  Streams operands = {0};
  FOR_STREAMS (stream, streams)
    if (stream->direct)
      TILE_PUSH(V->arena, &operands, *stream);
  bool lean = deal_stages(V, &operands, room_for(V, &operands), false) < 0;
  FOR_STREAMS (stream, streams)
    stream->lean = lean;
}

// Returns the room that is left.
static int add_second_stages(Variant *V, Streams *streams, int room) {
  FOR_STREAMS (stream, streams) {
    const Stream *leader = &streams->items[stream->leader];
    if (leader != stream) {
      stream->stages = leader->stages;
    } else if (stream->stages == 1 && repeats(V, stream->read) && stream_bytes(stream) <= room) {
      stream->stages = 2;
      room -= stream_bytes(stream);
    }
  }
  return room;
}

Room deal_room(Variant *V, Streams all) {
  Streams streams = {0}, late = {0};
  FOR_STREAMS (stream, &all)
    TILE_PUSH(V->arena, stream->late_stages ? &late : &streams, *stream);
  allow_single_stages(V, &streams);
  while (streams.count && deal_stages(V, &streams, room_for(V, &streams), false) < 0)
    drop_a_stream(V, &streams);
  if (!streams.count)
    return (Room){0};
  try_pairs(V, &streams);
  int least = 0;
  FOR_STREAMS (stream, &streams)
    least += min_int(stream->stages, 2) * own_bytes(&streams, stream);
  int store_bytes = choose_stores(V, room_for(V, &streams) - least);
  // These matter more than a third stage.
  int spare = room_for(V, &streams) - least - store_bytes, crossing = crossing_bytes(V, &streams);
  crossing = crossing <= spare ? crossing : 0;
  int second_buffers = stores_twice_a_trip(V) && store_bytes <= spare - crossing ? store_bytes : 0;
  int reserved = store_bytes + crossing + second_buffers;
  add_late_streams(V, &streams, late, reserved);
  try_early_streams(V, &streams, reserved);
  int left = deal_stages(V, &streams, room_for(V, &streams) - reserved, true);
  left = add_second_stages(V, &streams, left) + second_buffers;
  int buffers = left >= 3 * store_bytes ? MOST_STORE_BUFFERS : left >= store_bytes ? 2 : 1;
  return (Room){streams, store_bytes ? buffers : 0, crossing};
}
