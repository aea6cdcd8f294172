// Chooses whether an instance spans the blocks of a cluster, along which axis, and over how many.
#include "passes/lay_out/span.h"

#include "passes/analysis/pressure.h"
#include "passes/analysis/range.h"
#include "passes/analysis/scaling.h"
#include "passes/analysis/stream.h"
#include "passes/lay_out/plan.h"
#include "passes/normalize/normalize.h"

static int axes_of_extent(Shape shape, int extent) {
  int count = 0;
  for (int axis = 0; axis < shape.rank; axis++)
    count += shape.extents[axis] == extent;
  return count;
}

// An extent that the tile has twice cannot be cut, and is the last choice.
static int longest_axis_of_largest_tile(TileOps ops) {
  Shape largest = {0};
  for (int n = 0; n < ops.count; n++) {
    for (int i = 0; i < result_count(ops.items[n]); i++) {
      Shape shape = is_tile(result_at(ops.items[n], i)) ? shape_of(result_at(ops.items[n], i)) : largest;
      largest = shape_count(&shape) > shape_count(&largest) ? shape : largest;
    }
  }
  int longest = 1, longest_single = 1;
  for (int axis = 0; axis < largest.rank; axis++) {
    longest = max_int(longest, largest.extents[axis]);
    if (axes_of_extent(largest, largest.extents[axis]) == 1)
      longest_single = max_int(longest_single, largest.extents[axis]);
  }
  return longest_single > 1 ? longest_single : longest;
}

static int held_registers(Variant *V) {
  TileMap unheld = lazy_values(V);
  Pressure pressure = pressure_of(V, 1, &unheld);
  return pressure_peak(&pressure);
}

// Powers of two pack best into the groups of multiprocessors that hold clusters.
static int wanted_blocks(Variant *V, int whole) {
  enum { SHORTEST_PIECE = 128 };
  int held = held_registers(V), blocks = 1;
  while (held > REGISTERS_PER_SM / 2 && blocks < TILE_PORTABLE_CLUSTER && held > blocks * V->target->piece_registers)
    blocks *= 2;
  // Short pieces of rows waste the memory's bandwidth, which is worse than a full block.
  while (blocks > 1 && whole < blocks * SHORTEST_PIECE && held <= blocks / 2 * (REGISTERS_PER_SM * 3 / 4))
    blocks /= 2;
  // A larger cluster waits longer for its room, and is worth it only if a block would otherwise fill a multiprocessor.
  return blocks == TILE_PORTABLE_CLUSTER && held > blocks * (REGISTERS_PER_SM / 2) ? V->target->most_cluster : blocks;
}

int fewest_warps(Variant *V, int least, int most) {
  enum { MOST_HELD = 200 };
  int held = held_registers(V), warps = least;
  while (warps < most && held > warps * WARP_LANES * MOST_HELD)
    warps *= 2;
  return min_int(warps, most);
}

// Pieces keep the tile's alignment if they can, and none is empty.
static void choose_pieces(Span *s) {
  enum { BEST_MULTIPLE = 64 };
  int least = ceil_div(s->whole, s->blocks);
  s->piece = least;
  for (int multiple = 2; multiple <= BEST_MULTIPLE && s->whole % (VECTOR_BYTES * s->blocks); multiple *= 2)
    if (round_up(least, multiple) * (s->blocks - 1) < s->whole)
      s->piece = round_up(least, multiple);
  s->blocks = ceil_div(s->whole, s->piece);
}

static bool plan_rows(Span *s) {
  Variant *V = s->V;
  s->whole = longest_axis_of_largest_tile(s->ops);
  s->blocks = V->kernel.cluster ? min_int(V->kernel.cluster, V->target->most_cluster) : wanted_blocks(V, s->whole);
  choose_pieces(s);
  return s->blocks > 1 && find_axes_by_extent(s) && can_cut(s);
}

// The registers of the products' results and of what loops carry, which decide whether such a kernel spills. A scaled
// product is added up piece by piece.
static int held_sums(const Span *s, bool with_wide) {
  Variant *V = s->V;
  TileMap unheld = {0};
  for (int n = 0; n < s->ops.count; n++) {
    MlirOperation op = s->ops.items[n];
    bool is_sum = tile_op_kind(op) == TILE_OP_MATMUL && !scaling_of(V, op).count;
    for (int i = 0; !is_sum && i < result_count(op); i++)
      tile_map_put(V->arena, &unheld, result_at(op, i).ptr, V);
    for (int i = 0; !with_wide && i < operand_count(op); i++)
      if (is_wide(s, operand_of(op, i)))
        tile_map_put(V->arena, &unheld, operand_of(op, i).ptr, V);
  }
  Pressure pressure = pressure_of(V, 1, &unheld);
  return pressure_peak(&pressure);
}

static int room_for_sums(void) { return 2 * GROUP_THREADS * tile_register_budget(2 * GROUP_THREADS, true); }

static int64_t most_instances(Variant *V, int axis) {
  return (range_of_extent(V, V->contract->grid[axis].extent).hi - 1) / V->contract->grid[axis].by + 1;
}

// Whether some operand of a loop's products is the same for the neighbours along an axis of the grid.
static bool neighbours_share(Variant *V) {
  TileOps reads = tile_ops_of_kind(V->arena, V->kernel_op, TILE_OP_STAGED_READ);
  for (int i = 0; i < reads.count; i++) {
    if (!repeats(V, reads.items[i]) || !feeds_product(result_of(reads.items[i]), true))
      continue;
    unsigned ids = stream_options(V, reads.items[i], true).ids;
    for (int axis = 0; axis < V->kernel.rank; axis++)
      if (!(ids >> axis & 1) && most_instances(V, axis) > 1)
        return true;
  }
  return false;
}

// Whether the grid may have been sized for clusters: it is small, or each instance loops over results.
static bool has_few_instances(Variant *V) {
  enum { FEW = 64 };
  TileOps writes = tile_ops_of_kind(V->arena, V->kernel_op, TILE_OP_STAGED_WRITE);
  for (int i = 0; i < writes.count; i++)
    if (repeats(V, writes.items[i]))
      return true;
  Exact count = 1;
  for (int axis = 0; axis < V->kernel.rank && count <= FEW; axis++)
    count *= most_instances(V, axis);
  return count <= FEW;
}

// As many blocks as the hint asks for, and more if the tiles then still spill. Each keeps whole instructions.
static bool plan_product_axis(Span *s, MlirValue result, int axis, int held) {
  Variant *V = s->V;
  int budget = room_for_sums();
  *s = (Span){V, tile_ops_within(V->arena, V->kernel_op), .whole = shape_of(result).extents[axis], .blocks = 2};
  int most = s->whole % GROUP_ROWS ? 1 : power_dividing(s->whole / GROUP_ROWS, TILE_PORTABLE_CLUSTER);
  if (most == 1 || !follow_axis(s, result, axis))
    return false;
  int narrow = held_sums(s, false);
  while (s->blocks < most && (2 * s->blocks <= V->kernel.cluster || narrow + (held - narrow) / s->blocks > budget))
    s->blocks *= 2;
  s->piece = s->whole / s->blocks;
  if (narrow > budget)
    return refuse_span(s, V->kernel_op, "the other tiles would still not fit the registers");
  return can_cut(s);
}

// The rows or the columns of the largest product, the longer first. Smaller pieces load more for each
// multiplication, so a hint cuts sums that fit only if that may fill idle multiprocessors, and the schedule cannot make
// its cluster of neighbours.
static bool plan_products(Span *s, TileOps products) {
  Variant *V = s->V;
  int held = held_sums(s, true);
  if (V->kernel.cluster == 1 ||
      (held <= room_for_sums() && (!V->kernel.cluster || !has_few_instances(V) || neighbours_share(V))))
    return false;
  MlirValue largest = result_of(products.items[0]);
  for (int i = 1; i < products.count; i++)
    if (tile_registers(V, result_of(products.items[i]), 1) > tile_registers(V, largest, 1))
      largest = result_of(products.items[i]);
  Shape shape = shape_of(largest);
  int rows = shape.rank - 2, is_flat = shape.extents[rows + 1] > shape.extents[rows];
  int said = V->explanation.remarks.count;
  if (!plan_product_axis(s, largest, rows + is_flat, held) && !plan_product_axis(s, largest, rows + !is_flat, held))
    return false;
  V->explanation.remarks.count = said; // Why the first axis would not do no longer matters.
  return true;
}

void span_cluster(Variant *V) {
  if (!V->target->most_cluster || V->kernel.is_threads)
    return;
  Span s = {.V = V, .ops = tile_ops_within(V->arena, V->kernel_op)};
  TileOps products = tile_ops_of_kind(V->arena, V->kernel_op, TILE_OP_MATMUL);
  bool spans = products.count ? plan_products(&s, products) : plan_rows(&s);
  if (spans) {
    cut_into_pieces(&s);
    remark(V, mlirOperationGetLocation(V->kernel_op), "the axis of %d spans a cluster of %d blocks, in pieces of %d",
           s.whole, s.blocks, s.piece);
  }
  if (products.count) // Copies of lazy values may have left them unused.
    prune(V);
}
