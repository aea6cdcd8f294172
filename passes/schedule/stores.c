// Stores by TMA. Each warp writes its own 16 rows of a product's result to a buffer of its own, one panel at a time,
// and sends them off. No warp waits for another, and the copies drain during the next instance. Sums for an acc
// go the same way, and TMA adds them.
#include "passes/analysis/dependence.h"
#include "passes/analysis/range.h"
#include "passes/analysis/updates.h"
#include "passes/schedule/scheduler.h"

enum { MOST_DEFERRED_SUMS = 128 }; // With half as many words of result, they leave a consumer enough registers.

static MlirValue before_relayout(MlirValue value) {
  return maker_kind(value) == TILE_OP_STAGED_RELAYOUT ? operand_of(tile_defining_op(value), 0) : value;
}

// The product whose result has the layout of the stored tile, once its outer axes are taken as one.
static bool find_product(Variant *V, const TileStagedAccess *access, Product *found) {
  TileOps products = tile_ops_of_kind(V->arena, V->kernel_op, TILE_OP_MATMUL);
  Shape shape = shape_of(access->value);
  int columns = shape.rank ? shape.extents[shape.rank - 1] : 1;
  Layout flat;
  if (shape.rank < 2 || !layout_reshape(layout_of(V, before_relayout(access->value)),
                                        (Shape){2, {shape_count(&shape) / columns, columns}}, &flat))
    return false;
  for (int i = 0; i < products.count; i++)
    if ((*found = product_of(V, products.items[i])).method == PRODUCT_WGMMA && !found->warps.pairs_rows &&
        layout_equal(found->layout, &flat))
      return true;
  return false;
}

// All of it, or this block's share.
static bool fills_its_piece(Variant *V, const TileStagedAccess *access) {
  TileHandleView piece = tile_handle_of(access->handle);
  Shape shape = shape_of(access->value);
  for (int axis = 0; axis < access->rank; axis++) {
    int extent = access->axes[axis] < 0 ? 1 : shape.extents[access->axes[axis]];
    bool is_share = maker_kind(access->indices[axis]) == TILE_OP_STAGED_RANK && access->scales[axis] == extent;
    if (piece.extents[axis].number != (is_share ? V->blocks : 1) * extent ||
        (!is_share && !range_is(range_of(V, access->indices[axis]), 0)))
      return false;
  }
  return maker_kind(access->handle) == TILE_OP_PARTITION;
}

static bool is_only_access(Variant *V, MlirOperation write) {
  TileOps ops = tile_ops_within(V->arena, V->kernel_op);
  for (int i = 0; i < ops.count; i++) {
    TileOpKind kind = tile_op_kind(ops.items[i]);
    if ((kind == TILE_OP_STAGED_READ || kind == TILE_OP_STAGED_WRITE || kind == TILE_OP_LOAD_FLAT) &&
        !mlirOperationEqual(ops.items[i], write) &&
        handle_argument(operand_of(ops.items[i], 0)) == handle_argument(operand_of(write, 0)))
      return false;
  }
  // Pieces of one tensor are the same or apart, but those of slices may overlap in any way.
  return !repeats(V, write) || !is_piece_of_slice(operand_of(write, 0));
}

// A warp's 16 rows have to be a box on the tile's outer axes.
static bool choose_box(const TileStagedAccess *access, const Product *product, Shape *box) {
  int bytes = element_bytes_of(access->type), row_bytes = product->n / product->warps.columns * bytes;
  *box = shape_of(access->value);
  box->extents[box->rank - 1] = power_dividing(row_bytes, STORE_BUFFER_BYTES / WARP_ROWS) / bytes;
  for (int axis = box->rank - 2, rows = WARP_ROWS; axis >= 0; rows /= box->extents[axis--]) {
    if (box->extents[axis] % rows && rows % box->extents[axis])
      return false;
    box->extents[axis] = min_int(box->extents[axis], rows);
  }
  return row_bytes % MMA_DEPTH_BYTES == 0;
}

// TMA clips at the tensor's edge only, in steps of 16 bytes, and nothing orders it with other accesses.
static const char *obstacle_to(Variant *V, MlirOperation write, Product *product, Shape *box) {
  TileStagedAccess access = tile_access_of(write);
  if (!find_product(V, &access, product))
    return "the tile does not have the shape and layout of a wgmma product's result";
  const char *obstacle = access.mask.ptr ? "it has a mask" : tma_obstacle(V, &access);
  if (obstacle || (access.accumulates && (obstacle = obstacle_to_adding(V, &access))))
    return obstacle;
  if (access_alignment(V, &access).axis != shape_of(access.value).rank - 1)
    return "the product's rows are not contiguous in the tensor";
  if (!(V->facts.arguments[handle_argument(access.handle)].flags & TILE_FACT_EXTENT16))
    return "the tensor's rows do not end on 16 bytes";
  if (!access.accumulates && !fills_its_piece(V, &access))
    return "it does not fill a piece from tile.partition";
  if (!access.accumulates && !is_only_access(V, write))
    return "the instance may touch that tensor again";
  return element_of(access.value) != TILE_I1 && choose_box(&access, product, box)
             ? NULL
             : "a warp's part of the tile is no box";
}

typedef struct Store {
  MlirOperation op;
  int argument;
  Product product;
  Shape box;
  const char *obstacle;
} Store;

static void send_by_tma(const Store *store) {
  TileStagedAccess access = tile_access_of(store->op);
  mlirOperationSetOperand(store->op, 1 + access.rank, before_relayout(access.value));
  if (maker_kind(access.value) == TILE_OP_STAGED_RELAYOUT && is_unused(access.value))
    mlirOperationDestroy(tile_defining_op(access.value));
  tile_set_copy_method(store->op, TILE_COPY_TMA);
  tile_set_ints(store->op, TILE_KEY_BOX, store->box.rank, store->box.extents);
  tile_set_ints(store->op, TILE_KEY_WARP_GRID, 2, (int[]){store->product.warps.rows, store->product.warps.columns});
}

int choose_stores(Variant *V, int room) {
  TileOps writes = tile_ops_of_kind(V->arena, V->kernel_op, TILE_OP_STAGED_WRITE);
  Store *stores = TILE_NEW(V->arena, Store, writes.count);
  bool by_threads[TILE_MAX_ARGUMENTS] = {0};
  int bytes = V->threads / WARP_LANES * STORE_BUFFER_BYTES, maps = 0, taken = 0;
  for (int i = 0; i < writes.count; i++) {
    Store *store = &stores[i];
    *store = (Store){.op = writes.items[i], .argument = handle_argument(operand_of(writes.items[i], 0))};
    store->obstacle = obstacle_to(V, store->op, &store->product, &store->box);
    if (!store->obstacle && (bytes > room || maps++ >= MOST_TMA_STORES))
      store->obstacle = "there is no room for its buffers";
    by_threads[store->argument] |= store->obstacle != NULL;
  }
  for (const Store *store = stores; store < stores + writes.count; store++) {
    TileStagedAccess access = tile_access_of(store->op);
    // PTX makes atomics agree only if they go through the same proxy.
    const char *obstacle =
        store->obstacle || !by_threads[store->argument] ? store->obstacle : "another update of that tensor is not";
    if (shape_of(access.value).rank >= 2)
      remark(V, mlirOperationGetLocation(store->op), "%s %%%s: %s%s", is_atomic(&access) ? "accumulate" : "store",
             handle_name(V, access.handle), obstacle ? "not TMA, as " : "TMA",
             obstacle                           ? obstacle
             : is_piece_of_slice(access.handle) ? "; the threads store a tile that the slice's edge cuts"
                                                : "");
    if (!obstacle) {
      send_by_tma(store);
      taken = bytes;
    }
  }
  ranges_forget(V);
  return taken;
}

bool stores_twice_a_trip(Variant *V) {
  TileOps writes = tile_ops_of_kind(V->arena, V->kernel_op, TILE_OP_STAGED_WRITE);
  for (int i = 0; i < writes.count; i++)
    if (tile_copy_method(writes.items[i]) == TILE_COPY_TMA && repeats(V, writes.items[i]) &&
        tile_bytes(tile_access_of(writes.items[i]).type) > V->threads / WARP_LANES * STORE_BUFFER_BYTES)
      return true;
  return false;
}

// The 16-bit result waits in registers, and each of the next instance's first trips sends one panel of it while the
// tensor cores run. Every instance that comes to the loop has to have as many trips.
void defer_store(Variant *V, MlirOperation roles, MlirOperation loop) {
  TileOps writes = tile_ops_of_kind(V->arena, roles, TILE_OP_STAGED_WRITE);
  MlirOperation store = {NULL};
  for (int i = 0; i < writes.count; i++) {
    if (tile_copy_method(writes.items[i]) != TILE_COPY_TMA)
      continue;
    if (store.ptr)
      return;
    store = writes.items[i];
  }
  if (!store.ptr || V->threads > 2 * GROUP_THREADS ||
      tile_ops_of_kind(V->arena, roles, TILE_OP_STAGED_START).count > 1 ||
      !mlirBlockEqual(mlirOperationGetBlock(store), mlirOperationGetBlock(loop)) ||
      !mlirOperationIsBeforeInBlock(loop, store))
    return;
  MlirValue value = tile_access_of(store).value;
  Slice bounds = slice_within(V, V->kernel_op);
  for (int i = 0; i < TILE_FOR_BOUNDS; i++)
    slice_add_value(&bounds, operand_of(loop, i));
  if (bounds.ids || bounds.obstacle.ptr || layout_of(V, value)->registers > MOST_DEFERRED_SUMS ||
      tile_element_bytes(element_of(value)) != 2)
    return;
  TileOps awaits = tile_ops_of_kind(V->arena, loop, TILE_OP_STAGED_AWAIT);
  TileMaker at = tile_before(awaits.items[awaits.count - 1]);
  at.location = mlirOperationGetLocation(store);
  tile_make_effect(&at, TILE_OP_STAGED_SEND, TILE_VALUES(loop_variable(loop)));
  tile_set_flag(store, TILE_KEY_DEFERRED, true);
  remark(V, at.location, "the store is sent during the next instance's first trips");
}
