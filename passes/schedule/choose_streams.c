// Which reads become streams, how each lies in shared memory, and what copies it there.
#include "passes/analysis/dependence.h"
#include "passes/analysis/range.h"
#include "passes/analysis/rearrange.h"
#include "passes/analysis/scratch.h"
#include "passes/schedule/scheduler.h"

enum { MOST_STREAMS = 8, LINE_BYTES = 128, FRAGMENT = 16, LEAST_LONE_BYTES = 512 };

static bool is_short(Variant *V, MlirOperation loop) {
  Range lower = range_of(V, operand_of(loop, 0)), upper = range_of(V, operand_of(loop, 1));
  Range step = range_of(V, operand_of(loop, 2));
  return lower.lo >= 0 && upper.lo >= 0 && step.lo > 0 &&
         (Exact)upper.hi - lower.lo <= (Exact)step.lo * (V->target->pipeline_stages - 1);
}

// The stages for a read that follows the products, or 0 for any other. Behind a long loop, one is free again in time.
static int late_stages(Variant *V, MlirOperation read) {
  TileOps products = tile_ops_of_kind(V->arena, V->kernel_op, TILE_OP_MATMUL);
  MlirOperation last = tile_ancestor_in(V->kernel.body, products.items[products.count - 1]);
  if (!mlirOperationEqual(parent_of(read), V->kernel_op) || !mlirOperationIsBeforeInBlock(last, read))
    return 0;
  return tile_op_kind(last) == TILE_OP_SCF_FOR && !is_short(V, last) ? 1 : 2;
}

// Why a read that could be a stream is better left as it is, or null.
static const char *no_gain(Variant *V, const Stream *stream, bool by_producer) {
  MlirValue value = result_of(stream->read);
  int bytes = tile_bytes(mlirValueGetType(value));
  if (stream->direct)
    return NULL;
  if (stream->options.alignment.limit)
    return stream->options.alignment.limit;
  if (stream->late_stages)
    return bytes >= LINE_BYTES && !stream->options.no_tma && !stream->options.clipped ? NULL : "";
  if (by_producer)
    return repeats(V, stream->read) || (bytes >= LEAST_LONE_BYTES && feeds_product(value, true)) ? NULL : "";
  if (feeds_product(value, true))
    return NULL;
  TileStagedAccess access = tile_access_of(stream->read);
  if (access_is_tap(V, &access))
    return "its trips overlap, and meet in the L1 cache";
  return is_short(V, loop_around(V, stream->read)) ? "the loop is short"
         : bytes < V->threads * VECTOR_BYTES
             ? "each thread loads less than 16 bytes; use a larger tile or fewer `warps`"
             : NULL;
}

static int wide_axes(Shape shape) {
  int count = 0;
  for (int axis = 0; axis < shape.rank; axis++)
    count += shape.extents[axis] > 1;
  return count;
}

// Fragments need swizzled panels, and ldmatrix reads whole ones. Any other layout reads plain rows as well.
static SharedLayout buffer_layout(const Stream *stream, bool by_producer) {
  MlirValue value = result_of(stream->read);
  Shape room = shape_of(value);
  int bytes = tile_element_bytes(element_of(value)), axis = stream->options.alignment.axis;
  bool for_fragments = by_producer || feeds_product(value, true);
  if (!stream->direct && (!for_fragments || wide_axes(room) < 2 || room.extents[axis] * bytes < MMA_DEPTH_BYTES)) {
    room.extents[axis] = round_up(room.extents[axis], VECTOR_BYTES / bytes);
    return shared_rows(room, bytes, axis);
  }
  MlirOpOperand use = tile_only_use(value);
  bool regrouped = use.ptr && tile_op_kind(user_of(use)) == TILE_OP_RESHAPE;
  for (int i = max_int(room.rank - 2, 0); i < room.rank && !by_producer && !regrouped; i++)
    room.extents[i] = round_up(room.extents[i], FRAGMENT);
  return shared_panels(room, bytes, axis, shared_panel_bytes(room.extents[axis] * bytes));
}

// How a value will lie in a stream's buffer, if it is a view of one.
static bool served_as(MlirValue value, const Streams *streams, SharedLayout *shared) {
  MlirOperation op = tile_defining_op(value);
  TileOpKind kind = tile_op_kind(op);
  if (kind == TILE_OP_STAGED_RELAYOUT)
    return served_as(operand_of(op, 0), streams, shared);
  SharedLayout source;
  if (kind == TILE_OP_TRANSPOSE || kind == TILE_OP_RESHAPE)
    return served_as(operand_of(op, 0), streams, &source) && result_shared(op, &source, shared);
  FOR_STREAMS (stream, streams) {
    if (stream->read.ptr == op.ptr && tile_access_of(op).pad == TILE_PAD_ZERO) {
      *shared = stream->shared;
      return true;
    }
  }
  return false;
}

// Whether every wgmma whose B is the stream's tile can read it where it lies.
static bool suits_products(Variant *V, Stream *stream) {
  TileOps products = tile_ops_of_kind(V->arena, V->kernel_op, TILE_OP_MATMUL);
  for (int i = 0; i < products.count; i++) {
    Product product = product_of(V, products.items[i]);
    SharedLayout shared;
    if (product.method == PRODUCT_WGMMA &&
        served_as(operand_of(product.op, 1), &(Streams){.items = stream, .count = 1}, &shared) &&
        !product_reads_shared(&product, 1, &shared))
      return false;
  }
  return true;
}

// Warp groups that divide a product's columns may need narrower panels, as each has to start on one.
static void narrow_panels(Variant *V, Stream *stream) {
  SharedLayout wide = stream->shared;
  for (int bytes = wide.panel_extent * wide.element_bytes / 2; !suits_products(V, stream); bytes /= 2) {
    if (bytes < MMA_DEPTH_BYTES) {
      stream->shared = wide;
      return;
    }
    stream->shared = shared_panels(shape_of(result_of(stream->read)), wide.element_bytes, wide.axis, bytes);
  }
}

// A box is one panel wide. Only its outermost axis can be cut, as it lands in one piece.
static const char *choose_box(Stream *stream) {
  const SharedLayout *shared = &stream->shared;
  Shape *box = &stream->box;
  *box = shared->shape;
  if (shared->panel_extent)
    box->extents[shared->axis] = shared->panel_extent;
  int outer = 0;
  while (outer < box->rank && (outer == shared->axis || box->extents[outer] == 1))
    outer++;
  outer = outer < box->rank ? outer : shared->axis;
  if (box->extents[outer] > MOST_BOX) {
    box->extents[outer] = power_dividing(box->extents[outer], MOST_BOX);
    if (shape_count(box) * shared->element_bytes % (shared->panel_extent ? SWIZZLE_ALIGNMENT : LINE_BYTES))
      *box = shared->shape;
  }
  for (int axis = 0; axis < box->rank; axis++)
    if (box->extents[axis] > MOST_BOX)
      return "an extent of the tile is over 256, and does not divide into boxes";
  return NULL;
}

static void choose_method(Variant *V, Stream *stream, bool by_producer) {
  if (by_producer && (!stream->options.no_tma || find_strides(V, stream)))
    stream->options.no_tma = choose_box(stream);
  stream->method = !by_producer || stream->options.no_tma ? TILE_COPY_THREADS
                   : stream->options.clipped              ? TILE_COPY_TMA_OR_THREADS
                                                          : TILE_COPY_TMA;
}

static void explain_left(Variant *V, MlirOperation read, const char *reason) {
  remark(V, mlirOperationGetLocation(read), "load %%%s: not pipelined, as %s", handle_name(V, operand_of(read, 0)),
         reason);
}

static bool are_too_many(const Streams *streams) {
  int leading = 0;
  FOR_STREAMS (stream, streams)
    leading += !stream->follows;
  return leading > MOST_STREAMS || streams->count > MOST_COPIES;
}

void drop_a_stream(Variant *V, Streams *streams) {
  int last = streams->count - 1;
  while (last > 0 && streams->items[last].direct)
    last--;
  last = streams->items[last].direct ? streams->count - 1 : last;
  explain_left(V, streams->items[last].read,
               are_too_many(streams) ? "8 other loads are"
                                     : "two stages of it do not fit shared memory; use smaller tiles");
  for (streams->count--; last < streams->count; last++)
    streams->items[last] = streams->items[last + 1];
}

bool drop_a_late_stream(Streams *streams) {
  Stream *largest = NULL;
  FOR_STREAMS (stream, streams)
    if (stream->late_stages && (!largest || stream_bytes(stream) >= stream_bytes(largest)))
      largest = stream;
  if (!largest)
    return false;
  for (streams->count--; largest < streams->items + streams->count; largest++)
    largest[0] = largest[1];
  return true;
}

// From the last read back, since one that only gives another its indices goes with that one.
Streams choose_streams(Variant *V, MlirOperation scope, bool by_producer) {
  TileOps reads = tile_ops_of_kind(V->arena, scope, TILE_OP_STAGED_READ);
  Streams found = {0}, streams = {0};
  Slice indices = slice_within(V, scope);
  for (int i = reads.count - 1; i >= 0; i--) {
    MlirOperation read = reads.items[i];
    if (!is_tile(result_of(read)) || slice_has_op(&indices, read) ||
        (!by_producer && !mlirOperationEqual(loop_around(V, read), scope)))
      continue;
    Stream stream = {.read = read,
                     .block = mlirOperationGetBlock(read),
                     .name = handle_name(V, operand_of(read, 0)),
                     .options = stream_options(V, read, by_producer),
                     .direct = feeds_product(result_of(read), false),
                     .follows = by_producer && follows_like_loop(V, read),
                     .late_stages = by_producer ? late_stages(V, read) : 0};
    const char *reason = V->kernel.stages == 1     ? "`stages` is 1"
                         : stream.options.obstacle ? stream.options.obstacle
                                                   : no_gain(V, &stream, by_producer);
    if (reason && *reason && (stream.direct || repeats(V, read)))
      explain_left(V, read, reason);
    if (reason)
      continue;
    stream.shared = buffer_layout(&stream, by_producer);
    if (by_producer && stream.direct)
      narrow_panels(V, &stream);
    choose_method(V, &stream, by_producer);
    if (stream.late_stages && stream.method != TILE_COPY_TMA)
      continue;
    slice_add_operands(&indices, read);
    TILE_PUSH(V->arena, &found, stream);
  }
  while (found.count)
    TILE_PUSH(V->arena, &streams, found.items[--found.count]);
  while (are_too_many(&streams))
    if (!drop_a_late_stream(&streams))
      drop_a_stream(V, &streams);
  return streams;
}

// What an operand of an op takes in shared memory, if the op is a wgmma and the threads have to put it there.
static int operand_bytes(Variant *V, MlirOperation op, int position, const Streams *streams) {
  Product product = tile_op_kind(op) == TILE_OP_MATMUL ? product_of(V, op) : (Product){0};
  SharedLayout shared;
  if (!product.op.ptr || product.method != PRODUCT_WGMMA || (!position && multiplies_from_registers(V, &product)) ||
      (served_as(operand_of(op, position), streams, &shared) && product_reads_shared(&product, position, &shared)))
    return 0;
  return round_up(operand_shared(&product, position, layout_of(V, operand_of(op, position))).bytes, SWIZZLE_ALIGNMENT);
}

int crossing_bytes(Variant *V, const Streams *streams) {
  TileOps products = tile_ops_of_kind(V->arena, V->kernel_op, TILE_OP_MATMUL);
  int bytes = 0;
  for (int n = 0; n < products.count && V->threads > GROUP_THREADS; n++) {
    MlirOperation op = products.items[n];
    for (int i = 0; i < 2 && tile_op_kind(parent_of(op)) == TILE_OP_SCF_FOR; i++) {
      MlirOperation maker = tile_value_owner(operand_of(op, i));
      if (tile_op_is_within(maker, parent_of(op)) && follows_product(V, parent_of(op), maker))
        bytes += operand_bytes(V, op, i, streams);
    }
  }
  return bytes;
}

int shared_beside(Variant *V, MlirOperation scope, const Streams *streams) {
  TileOps ops = tile_ops_within(V->arena, scope);
  int scratch = 0, operands = 0;
  for (int n = 0; n < ops.count; n++) {
    MlirOperation op = ops.items[n];
    SharedLayout shared;
    if (!result_count(op) || !served_as(result_of(op), streams, &shared))
      scratch = max_int(scratch, scratch_need(V, op));
    operands += operand_bytes(V, op, 0, streams) + operand_bytes(V, op, 1, streams);
  }
  return round_up(scratch, SCRATCH_ALIGNMENT) + operands;
}

void explain_stream(Variant *V, const Stream *stream, bool by_producer) {
  MlirLocation here = mlirOperationGetLocation(stream->copy);
  int bytes = tile_get_int(stream->copy, TILE_KEY_VECTOR) * stream->shared.element_bytes;
  const char *plural = stream->stages - !by_producer == 1 ? "" : "s";
  if (!by_producer)
    remark(V, here, "load %%%s: cp.async of %d bytes, %d trip%s ahead%s", stream->name, bytes, stream->stages - 1,
           plural, V->target->has_warp_groups ? "; not TMA, as no product is wgmma" : "");
  else if (stream->method == TILE_COPY_THREADS)
    remark(V, here, "load %%%s: cp.async of %d bytes by the producer, %d stage%s; not TMA, as %s", stream->name, bytes,
           stream->stages, plural, stream->options.no_tma);
  else
    remark(V, here, "load %%%s: TMA%s, %d stage%s%s", stream->name,
           stream->multicast ? ", shared by the blocks of a cluster" : "", stream->stages, plural,
           stream->method == TILE_COPY_TMA ? "" : "; cp.async for a tile that the slice's edge cuts");
}
