// The order in which persistent blocks take instances, and which of them share their loads.
#include "passes/analysis/range.h"
#include "passes/schedule/scheduler.h"

enum { DEFAULT_CLUSTER = 2, LEAST_LONG_STEP = 64 };

// The bytes of each trip that neighbours on a grid axis have in common.
static int shared_along(Variant *V, const Streams *streams, int axis, bool only_tma) {
  int bytes = 0;
  FOR_STREAMS (stream, streams)
    if (repeats(V, stream->read) && !(stream->options.ids >> axis & 1) &&
        (!only_tma || stream->method == TILE_COPY_TMA))
      bytes += stream->shared.bytes;
  return bytes;
}

// Sharing ties two blocks' pace together, which pays only if the L2 cache would otherwise hold the tensor cores back.
static bool loads_much(Variant *V, const Streams *streams, TileOps products) {
  int64_t work = 0, bytes = 0;
  for (int i = 0; i < products.count; i++) {
    Product product = product_of(V, products.items[i]);
    work += (int64_t)product.m * product.n * product.k * tile_element_bytes(product.element);
  }
  FOR_STREAMS (stream, streams)
    bytes += repeats(V, stream->read) ? stream_bytes(stream) : 0;
  return work < V->target->lone_block_reuse * bytes;
}

static bool reads_outputs(Variant *V) {
  TileOps ops = tile_ops_within(V->arena, V->kernel_op);
  for (int i = 0; i < ops.count; i++) {
    TileOpKind kind = tile_op_kind(ops.items[i]);
    if ((kind == TILE_OP_STAGED_READ || kind == TILE_OP_LOAD_FLAT || kind == TILE_OP_STAGED_WRITE) &&
        result_count(ops.items[i]) && tile_handle_of(operand_of(ops.items[i], 0)).kind != TILE_HANDLE_IN)
      return true;
  }
  return false;
}

// The blocks of a cluster take a stream's boxes in turn, so there have to be enough.
static void share_stream(Stream *stream, int size) {
  const SharedLayout *shared = &stream->shared;
  Shape *box = &stream->box;
  int split = size / power_dividing(shape_count(&shared->shape) / shape_count(box), size), outer = 0;
  while (outer < box->rank && (outer == shared->axis || box->extents[outer] == 1))
    outer++;
  if (split > 1 && (outer == box->rank || !shared->panel_extent || box->extents[outer] % split ||
                    shape_count(box) / shared->panel_extent % (8 * split)))
    return;
  if (split > 1)
    box->extents[outer] /= split;
  stream->multicast = true;
}

static void share_streams(Variant *V, Streams *streams, int axis, int size) {
  FOR_STREAMS (stream, streams)
    if (repeats(V, stream->read) && !(stream->options.ids >> axis & 1) && stream->method == TILE_COPY_TMA)
      share_stream(stream, size);
}

// How many elements apart the neighbours on a grid axis work. A grid that counts tiles has a step of 1 and does not
// say, but the accesses that its id indexes do.
static int64_t step_along(Variant *V, const Streams *streams, int axis) {
  int64_t step = V->contract->grid[axis].by;
  FOR_STREAMS (stream, streams) {
    TileStagedAccess access = tile_access_of(stream->read);
    for (int i = 0; i < access.rank && V->contract->grid[axis].by == 1; i++)
      if (maker_kind(access.indices[i]) == TILE_OP_ID && tile_op_axis(tile_defining_op(access.indices[i])) == axis &&
          access.scales[i] > step)
        step = access.scales[i];
  }
  return step;
}

// Rows that lie along several axes of the grid are a convolution's pixels. Its filters are few, and a tile with fewer
// columns than rows may well cover them all.
static bool may_cover_columns(Variant *V, const Streams *streams, int axis, Product product) {
  TileGridAxis grid = V->contract->grid[axis];
  for (int other = 0; other < V->kernel.rank; other++)
    if (step_along(V, streams, other) == product.m)
      return false;
  return product.n < product.m && step_along(V, streams, axis) == product.n &&
         range_of_extent(V, grid.extent).lo <= grid.by;
}

// Neighbours on a grid axis share the streams that do not depend on it, provided that they run the same loops. Where
// the axis ends within a cluster, the spare blocks repeat its last instance and write nothing. They must not read a
// part either, as its owner is writing it, or need the old value of an update that they do not make. Returns the axis,
// or -1.
static int choose_cluster(Variant *V, MlirOperation roles, Streams *streams, Product product, unsigned control,
                          int size) {
  int best = -1, most = 0;
  bool is_barred = reads_outputs(V), best_is_long = false;
  for (int axis = 0; size > 1 && !is_barred && axis < V->kernel.rank; axis++) {
    TileGridAxis grid = V->contract->grid[axis];
    int bytes = shared_along(V, streams, axis, true);
    if (!bytes || control >> axis & 1 || (range_of_extent(V, grid.extent).hi - 1) / grid.by + 1 < size ||
        (!V->kernel.cluster && may_cover_columns(V, streams, axis, product)))
      continue;
    // A cluster that is asked for goes along an axis with long steps, if one shares anything.
    bool is_long = V->kernel.cluster && step_along(V, streams, axis) >= LEAST_LONG_STEP;
    if (is_long != best_is_long ? is_long : bytes > most) {
      most = bytes;
      best_is_long = is_long;
      best = axis;
    }
  }
  MlirLocation here = mlirOperationGetLocation(roles);
  if (V->kernel.cluster > 1 && best < 0)
    remark(V, here, "the hint `cluster` is ignored, as %s",
           is_barred ? "the kernel loads from an out, or uses an acc's old values"
                     : "no neighbours in the grid run the same loops and load the same tile by TMA");
  // A short step suggests a short axis, such as a few rows or images. It has no neighbours to share with.
  if (best < 0 || (!V->kernel.cluster && step_along(V, streams, best) < LEAST_LONG_STEP))
    return -1;
  remark(V, here, "clusters of %d blocks along grid axis %d%s", size, best,
         V->kernel.cluster > size ? ", as the hint `cluster` is rounded down to a power of two of at most 8"
         : V->kernel.cluster      ? ""
                                  : ", unless a tenth of the blocks would then idle");
  tile_set_int(roles, TILE_KEY_CLUSTER_AXIS, best);
  tile_set_flag(roles, TILE_KEY_MAY_PART, !V->kernel.cluster);
  return best;
}

void choose_order(Variant *V, MlirOperation roles, Streams *streams) {
  TileOps products = tile_ops_of_kind(V->arena, V->kernel_op, TILE_OP_MATMUL);
  Product first = product_of(V, products.items[0]);
  unsigned control = 0;
  FOR_STREAMS (stream, streams)
    control |= stream->options.control;
  int size = !V->kernel.cluster && loads_much(V, streams, products) ? DEFAULT_CLUSTER : 1;
  while (2 * size <= min_int(V->kernel.cluster, TILE_PORTABLE_CLUSTER))
    size *= 2;
  size = V->blocks > 1 ? V->blocks : size;
  int axis = V->blocks > 1 ? RANK_AXIS : choose_cluster(V, roles, streams, first, control, size), rank = V->kernel.rank;
  if (axis >= 0)
    tile_set_int(roles, TILE_KEY_CLUSTER, size);
  if (axis >= 0 && !(control >> axis & 1))
    share_streams(V, streams, axis, size);
  control &= ~(1u << RANK_AXIS);
  // Work that depends on the id often grows along an axis, and going back and forth evens that out.
  tile_set_flag(roles, TILE_KEY_ALTERNATE, control);
  FOR_STREAMS (stream, streams) {
    MlirOperation loop = loop_around(V, stream->read);
    int slope = control && tile_op_kind(loop) == TILE_OP_SCF_FOR ? slope_of_trips(V, loop, V->order[rank - 1]) : 0;
    if (slope && !tile_has(roles, TILE_KEY_SLOPE)) {
      tile_set_int(roles, TILE_KEY_SLOPE, slope);
      remark(V, mlirOperationGetLocation(loop),
             "the trips %s along grid axis %d, so long instances are paired with short ones",
             slope > 0 ? "grow" : "shrink", V->order[rank - 1]);
    }
  }
  // Where each of the two fastest axes shares a stream, as in a matmul, the instances that run at one time should cover
  // a square, and so find most of what they load in the L2 cache.
  int rows = rank < 2 ? -1 : V->order[rank - 2];
  if (rows >= 0 && shared_along(V, streams, rows, false) && shared_along(V, streams, V->order[rank - 1], false))
    tile_set_int(roles, TILE_KEY_BAND,
                 max_int(1, V->target->band_rows / (first.m * (axis == rows || axis == RANK_AXIS ? size : 1))));
}
