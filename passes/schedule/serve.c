// Serves the users of a read from its buffer. Transposes and reshapes become views of it, a product reads it where it
// lies, and any other user gets it in the layout that it wants, with no conversion on the way.
#include "passes/analysis/rearrange.h"
#include "passes/schedule/scheduler.h"

#include <mlir-c/BuiltinAttributes.h>

// Moves an op down to its first user, which keeps the stage and the registers for the shortest time.
static void sink(Variant *V, MlirOperation op) {
  TileUses uses = tile_uses_of(V->arena, result_of(op));
  TileMaker at = tile_before(tile_ancestor_in(mlirOperationGetBlock(op), user_of(uses.items[0])));
  tile_move(&at, op);
}

static void sink_or_erase(Variant *V, MlirOperation op) {
  if (is_unused(result_of(op)))
    mlirOperationDestroy(op);
  else
    sink(V, op);
}

// `old` has the same elements as `shared`. Ops that it no longer needs are left unused, or erased.
static void serve(Variant *V, MlirValue old, MlirValue shared) {
  TileMaker at = tile_after_value(shared);
  MlirValue fetched = tile_make_value(&at, TILE_OP_STAGED_RELAYOUT, TILE_VALUES(shared), mlirValueGetType(old));
  TileUses uses = tile_uses_of(V->arena, old);
  for (int i = 0; i < uses.count; i++) {
    MlirOperation user = user_of(uses.items[i]);
    TileOpKind kind = tile_op_kind(user);
    int position = position_of(uses.items[i]);
    SharedLayout view;
    if (kind == TILE_OP_STAGED_RELAYOUT) {
      serve(V, result_of(user), shared);
      mlirOperationDestroy(user);
    } else if ((kind == TILE_OP_TRANSPOSE || kind == TILE_OP_RESHAPE) &&
               result_shared(user, shared_of(V, shared), &view)) {
      at = tile_after_value(shared);
      MlirOperation moved = tile_clone(V->arena, &at, user, &(TileMap){0});
      mlirOperationSetOperand(moved, 0, shared);
      mlirValueSetType(result_of(moved), type_in_shared(V, mlirValueGetType(result_of(user)), &view));
      serve(V, result_of(user), result_of(moved));
      mlirOperationDestroy(user);
      sink_or_erase(V, moved);
    } else {
      Product product = kind == TILE_OP_MATMUL && position < 2 ? product_of(V, user) : (Product){0};
      mlirOperationSetOperand(user, position,
                              product_reads_shared(&product, position, shared_of(V, shared)) ? shared : fetched);
    }
  }
  sink_or_erase(V, tile_defining_op(fetched));
}

// A copy fills with zeros, so any other pad is put in on the way to the registers.
static void pad_afterwards(Variant *V, MlirOperation read, Forms *forms) {
  TileStagedAccess access = tile_access_of(read);
  MlirValue value = access.value;
  MlirOpOperand use = tile_only_use(value);
  if (use.ptr && tile_op_kind(user_of(use)) == TILE_OP_STAGED_RELAYOUT)
    value = result_of(user_of(use));
  uint64_t bits = 0;
  tile_pad_bits(access.pad, element_of(value), &bits);
  TileMaker at = tile_after_value(value);
  access.kind = TILE_OP_STAGED_LIVE;
  access.type = tile_type_with_element(mlirValueGetType(value), TILE_I1);
  MlirOperation live = tile_make_access(&at, &access);
  match_operands(forms, live, layout_of(V, value));
  MlirValue pad = tile_make_bits(&at, mlirValueGetType(value), bits);
  MlirValue padded =
      tile_make_value(&at, TILE_OP_ARITH_SELECT, TILE_VALUES(result_of(live), value, pad), mlirValueGetType(value));
  mlirValueReplaceAllUsesOfWith(value, padded);
  mlirOperationSetOperand(tile_defining_op(padded), 1, value);
}

static void plan_threads(Variant *V, const Stream *stream, Forms *forms, int threads) {
  Alignment alignment = stream->options.alignment;
  LayoutWish wish = {.axis = alignment.axis, .vector = alignment.vector, .element_bytes = stream->shared.element_bytes};
  Layout layout = layout_with_vectors(shape_of(result_of(stream->read)), threads, wish);
  tile_set(stream->copy, TILE_KEY_LAYOUT, layout_attribute(V, &layout));
  tile_set_int(stream->copy, TILE_KEY_VECTOR, alignment.vector);
  match_operands(forms, stream->copy, keep_layout(V, layout));
}

void serve_stream(Variant *V, Stream *stream, Forms *forms, int copying_threads) {
  bool is_strided = stream->strided && stream->method == TILE_COPY_TMA;
  TileStagedAccess access = is_strided ? *stream->strided : tile_access_of(stream->read);
  if (access.pad != TILE_PAD_ZERO)
    pad_afterwards(V, stream->read, forms);
  TileMaker at = tile_before(stream->read);
  MlirType type = type_in_shared(V, access.type, &stream->shared);
  access.kind = TILE_OP_STAGED_COPY;
  access.ring = access.stage = access.handle;
  stream->copy = tile_make_access(&at, &access);
  tile_set_copy_method(stream->copy, stream->method);
  tile_set_flag(stream->copy, TILE_KEY_MULTICAST, stream->multicast);
  if (is_strided)
    tile_set_ints(stream->copy, TILE_KEY_STEPS, access.rank, stream->steps);
  if (stream->method != TILE_COPY_THREADS)
    tile_set_ints(stream->copy, TILE_KEY_BOX, stream->box.rank, stream->box.extents);
  if (stream->method != TILE_COPY_TMA)
    plan_threads(V, stream, forms, copying_threads);
  stream->buffer = tile_make(&at, TILE_OP_STAGED_BUFFER, TILE_VALUES(access.handle, access.handle), 1, &type);
  serve(V, access.value, result_of(stream->buffer));
  if (!is_unused(result_of(stream->buffer)))
    sink(V, stream->buffer);
  // Its users are gone, and pruning takes it away.
  stream->read = (MlirOperation){NULL};
}

static void visit_readers(MlirValue tile, MlirBlock block, MlirOperation *last) {
  TILE_FOR_EACH_USE (use, tile) {
    MlirOperation user = user_of(use), reader = tile_ancestor_in(block, user);
    if (mlirOperationIsBeforeInBlock(*last, reader))
      *last = reader;
    if (result_count(user) && is_shared(result_of(user)))
      visit_readers(result_of(user), block, last);
  }
}

void find_readers(const Stream *stream, MlirOperation *first, MlirOperation *last) {
  *first = *last = stream->buffer;
  visit_readers(result_of(stream->buffer), stream->block, last);
}

void give_buffer(const Stream *stream, MlirValue ring, int buffer) {
  for (int side = 0; side < 2; side++) {
    MlirOperation op = side ? stream->copy : stream->buffer;
    mlirOperationSetOperand(op, operand_count(op) - 2, ring);
    tile_set_int(op, TILE_KEY_BUFFER, buffer);
  }
}

MlirValue declare_ring(Variant *V, const TileMaker *at, int stages, int count, const MlirType *buffers) {
  MlirValue ring = tile_make_value(at, TILE_OP_STAGED_RING, TILE_NO_VALUES, tile_ring_type(V->context));
  MlirAttribute *types = TILE_NEW(V->arena, MlirAttribute, count);
  for (int i = 0; i < count; i++)
    types[i] = mlirTypeAttrGet(buffers[i]);
  tile_set(tile_defining_op(ring), TILE_KEY_BUFFERS, mlirArrayAttrGet(V->context, count, types));
  tile_set_int(tile_defining_op(ring), TILE_KEY_STAGES, stages);
  return ring;
}

MlirValue make_ring(Variant *V, const TileMaker *at, Stream *const *streams, int count) {
  MlirType *types = TILE_NEW(V->arena, MlirType, count);
  for (int i = 0; i < count; i++)
    types[i] = mlirValueGetType(result_of(streams[i]->buffer));
  MlirValue ring = declare_ring(V, at, streams[0]->stages, count, types);
  for (int i = 0; i < count; i++)
    give_buffer(streams[i], ring, i);
  return ring;
}

bool has_spare_stages(Variant *V, MlirOperation loop) {
  TileOps takes = tile_ops_of_kind(V->arena, loop, TILE_OP_STAGED_TAKE);
  for (int i = 0; i < takes.count; i++)
    if (tile_get_int(tile_defining_op(operand_of(takes.items[i], 0)), TILE_KEY_STAGES) < 2)
      return false;
  return true;
}

void set_stage(MlirOperation copy_or_buffer, MlirValue stage) {
  mlirOperationSetOperand(copy_or_buffer, operand_count(copy_or_buffer) - 1, stage);
}
