#include "passes/layout/choose.h"

#include "passes/layout/shared_layout.h"

#include <math.h>

// A thread needs about OTHER_REGISTERS beside its elements of the largest tile.
enum { CACHE_LINE_BYTES = 128, OTHER_REGISTERS = 24 };

// The least divisor of `warps` that leaves as few repeats of `extent` as all of them would.
static int useful_warps(int extent, int warps) {
  int divisor = 1;
  while (warps % divisor || ceil_div(extent, divisor) > ceil_div(extent, warps))
    divisor++;
  return divisor;
}

// Gives the contiguous axis these lanes and warps, and deals the rest out to the other axes from the last.
static Layout blocked_with(Shape shape, int threads, LayoutWish wish, int lanes, int warps) {
  Layout layout = layout_begin(shape, threads);
  layout_add(&layout, wish.axis, wish.vector, LAYOUT_REGISTER);
  layout_add(&layout, wish.axis, lanes, 1);
  layout_add(&layout, wish.axis, warps, WARP_LANES);
  for (int axis = shape.rank - 1; axis >= 0; axis--) {
    if (axis == wish.axis)
      continue;
    int more_lanes = min_int(WARP_LANES / lanes, power_covering(shape.extents[axis]));
    int more_warps = useful_warps(ceil_div(shape.extents[axis], more_lanes), threads / WARP_LANES / warps);
    if (wish.taps)
      layout_add(&layout, axis, ceil_div(shape.extents[axis], more_lanes * more_warps), LAYOUT_REGISTER);
    layout_add(&layout, axis, more_lanes, lanes);
    layout_add(&layout, axis, more_warps, WARP_LANES * warps);
    lanes *= more_lanes;
    warps *= more_warps;
  }
  return layout_finish(layout);
}

// Unless a thread has the same share of every part, a cut goes through shared memory and a join computes each part in
// all threads. Parts of less than half a cache line are not worth the scattered accesses.
static bool splits_parts_unevenly(const Layout *layout, LayoutWish wish) {
  int last = layout->shape.rank - 1;
  if (wish.staged || wish.axis != last || 2 * wish.part * wish.element_bytes < CACHE_LINE_BYTES)
    return false;
  FOR_DIGITS (digit, layout)
    if (digit->axis == last && digit->source != DIGIT_REGISTER && wish.part % (digit->stride * digit->size))
      return true;
  return false;
}

// In units of the work on one register.
static double blocked_cost(const Layout *layout, LayoutWish wish, int lanes) {
  double cost = layout->registers;
  int run = lanes * wish.vector; // What one instruction moves of a row, however much more its threads hold.
  if (wish.staged) {
    SharedLayout copy = shared_dense(layout->shape, wish.element_bytes);
    cost += 0.2 * shared_access_cycles(&copy, &(SharedAccess){.addresses = *layout, .vector = wish.vector});
  } else if (run < layout->shape.extents[wish.axis] && run * wish.element_bytes < CACHE_LINE_BYTES) {
    cost *= 0.75 + 0.25 * CACHE_LINE_BYTES / (run * wish.element_bytes);
  }
  cost *= splits_parts_unevenly(layout, wish) ? 1.5 : 1;
  for (int i = 0; i < layout->digit_count; i++) {
    const Digit *digit = &layout->digits[i];
    if (digit->source == DIGIT_REGISTER || !(wish.reduced >> digit->axis & 1))
      continue;
    int results = layout_collapse(layout, digit->axis).registers;
    cost += digit->source == DIGIT_WARP ? 1 + 0.5 * results : 0.05 * results * log2(digit->size);
  }
  return cost;
}

Layout layout_blocked(Shape shape, int threads, LayoutWish wish) {
  if (threads == 1 || shape_count(&shape) == 1)
    return layout_finish(layout_begin(shape, threads));
  int extent = shape.extents[wish.axis];
  // A vector is no use if it leaves threads idle.
  while (wish.vector > 1 && (wish.vector >= 2 * extent || 2 * shape_count(&shape) <= threads * wish.vector))
    wish.vector /= 2;
  return layout_with_vectors(shape, threads, wish);
}

Layout layout_with_vectors(Shape shape, int threads, LayoutWish wish) {
  int vectors = ceil_div(shape.extents[wish.axis], wish.vector), all_warps = threads / WARP_LANES;
  Layout best = {0};
  double best_cost = INFINITY;
  for (int lanes = min_int(WARP_LANES, power_covering(vectors)); lanes >= 1; lanes /= 2) {
    for (int warps = all_warps; warps >= 1; warps--) {
      if (all_warps % warps || useful_warps(ceil_div(vectors, lanes), warps) != warps)
        continue;
      Layout layout = blocked_with(shape, threads, wish, lanes, warps);
      double cost = blocked_cost(&layout, wish, lanes);
      if (cost < best_cost) {
        best = layout;
        best_cost = cost;
      }
    }
  }
  return best;
}

int layout_best_warps(Shape shape, LayoutWish wish) {
  // A reduction's shuffles and barriers cost the same whatever a thread holds, so it wants more for each thread.
  double count = shape_count(&shape), wanted = wish.reduced  ? 32
                                               : wish.staged ? 32 / wish.element_bytes
                                                             : max_int(8, 2 * wish.vector);
  int best = 1;
  double best_cost = INFINITY;
  for (int warps = 1; warps <= 32; warps++) {
    Layout layout = layout_blocked(shape, warps * WARP_LANES, wish);
    double cost = layout.registers * warps * WARP_LANES / count + 0.1 * fabs(log2(layout.registers / wanted));
    // Large blocks leave a multiprocessor few others to overlap with, which a staged tile's barriers need most. Single
    // warps cannot fill one.
    cost += warps > 8 ? (wish.staged ? 0.2 : 0.12) * log2(warps / 8.0) : warps == 1 ? 0.12 : 0;
    // A multiprocessor has four schedulers, and a barrier waits for the one that has most of the block's warps.
    cost += warps > 4 && warps % 4 ? 0.06 : 0;
    // Past this many registers, the few warps that fit cannot hide each other's waits.
    cost += layout.registers > 48 ? 0.1 * log2(layout.registers / 48.0) : 0;
    // A block that has a multiprocessor to itself leaves the memory idle while it computes.
    cost += 2 * layout.threads * (layout.registers + OTHER_REGISTERS) > REGISTERS_PER_SM ? 0.15 : 0;
    // To reduce across warps, a thread reads each warp's part of each of its results.
    FOR_DIGITS (digit, &layout)
      if (digit->source == DIGIT_WARP && wish.reduced >> digit->axis & 1)
        cost += 0.05 * (1 + (layout_collapse(&layout, digit->axis).registers - 1.0) * digit->size / layout.registers);
    if (cost < best_cost) {
      best = warps;
      best_cost = cost;
    }
  }
  return best;
}

static void add_rows(Layout *layout, int axis, WarpGrid warps) {
  layout_add(layout, axis, warps.pairs_rows ? 2 : 1, LAYOUT_REGISTER);
  layout_add(layout, axis, 8, 4);
  layout_add(layout, axis, warps.pairs_rows ? 1 : 2, LAYOUT_REGISTER);
  layout_add(layout, axis, warps.rows, WARP_LANES);
}

// Follows the first 8 columns.
static void add_column_blocks(Layout *layout, int axis, WarpGrid warps) {
  layout_add(layout, axis, ceil_div(layout->shape.extents[axis], 8 * warps.columns), LAYOUT_REGISTER);
  layout_add(layout, axis, warps.columns, WARP_LANES * warps.rows);
}

static void add_depth(Layout *layout, int axis, int element_bytes) {
  layout_add(layout, axis, 4 / element_bytes, LAYOUT_REGISTER);
  layout_add(layout, axis, 4, 1);
  layout_add(layout, axis, 2, LAYOUT_REGISTER);
}

Layout layout_mma_c(Shape shape, int threads, WarpGrid warps) {
  Layout layout = layout_begin(shape, threads);
  add_rows(&layout, shape.rank - 2, warps);
  layout_add(&layout, shape.rank - 1, 2, LAYOUT_REGISTER);
  layout_add(&layout, shape.rank - 1, 4, 1);
  add_column_blocks(&layout, shape.rank - 1, warps);
  return layout_finish(layout);
}

Layout layout_mma_a(Shape shape, int threads, WarpGrid warps, int element_bytes) {
  Layout layout = layout_begin(shape, threads);
  add_rows(&layout, shape.rank - 2, warps);
  add_depth(&layout, shape.rank - 1, element_bytes);
  return layout_finish(layout);
}

Layout layout_mma_b(Shape shape, int threads, WarpGrid warps, int element_bytes) {
  Layout layout = layout_begin(shape, threads);
  add_depth(&layout, shape.rank - 2, element_bytes);
  layout_add(&layout, shape.rank - 1, 8, 4);
  add_column_blocks(&layout, shape.rank - 1, warps);
  return layout_finish(layout);
}

WarpGrid layout_mma_warps(Shape shape, int warps, bool whole_rows) {
  int row_tiles = ceil_div(shape.extents[shape.rank - 2], 16),
      column_tiles = ceil_div(shape.extents[shape.rank - 1], 8);
  if (whole_rows && row_tiles >= warps)
    return (WarpGrid){.rows = warps, .columns = 1};
  WarpGrid best = {.rows = 1, .columns = 1};
  int best_cost = 0;
  for (int rows = warps; rows >= 1; rows--) {
    if (warps % rows || useful_warps(row_tiles, rows) != rows)
      continue;
    WarpGrid grid = {.rows = rows, .columns = useful_warps(column_tiles, warps / rows)};
    int m = ceil_div(row_tiles, grid.rows), n = ceil_div(column_tiles, grid.columns);
    int cost = 2 * m * n + 2 * m + n;
    if (!best_cost || cost < best_cost) {
      best = grid;
      best_cost = cost;
    }
  }
  return best;
}
