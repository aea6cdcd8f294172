// Chooses the tile extent of each axis: wide along the axes that are contiguous in memory, and in all about as many
// elements as a block holds well.
#include "passes/from_linalg/algebra.h"
#include "passes/target/target.h"

enum {
  ELEMENTWISE_TILE = 1024,
  FEW_OUTPUTS = 4, // With more, as in a kernel of vectors, a thread takes one element of each.
  WARP = 32,
  TRANSPOSING_SIDE = 32,
  REDUCTION_TILE = 2048,
  LONGEST_EXACT_ROW = 16384,     // A row up to this long is one tile, and so is read once.
  LONGEST_SPANNING_ROW = 262144, // The same over a cluster, for all the rows that a kernel holds.
  RUN_TIME_ROW = 256,            // For a size that is not known, and may be short.
  SHORTEST_ROW = 16,             // A shorter reduction, such as a pooling window, is a loop.
  STRIDED_COLUMNS = 128,         // The width of a reduction across rows.
  FEW_BLOCKS = 512,              // Under four for each SM of an H100.
  TILE_OF_FEW_BLOCKS = 8192,     // So that they still have enough loads under way.
  PIXELS_OF_A_THREAD = 4,
  WIDTH_OF_A_PATCH = 8,
};

static int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

static int64_t fit(const TileAxis *axis, int64_t wanted) {
  int64_t tile = axis->extent < 0 ? wanted : least(axis->extent, wanted);
  return tile < 1 ? 1 : tile;
}

int64_t tile_count_in_tile(const TileGraph *graph, TileAxisSet axes) {
  int64_t count = 1;
  TILE_FOR_EACH_AXIS (axis, axes)
    count *= graph->axes[axis].tile;
  return count;
}

static TileAxisSet axis_set(int axis) { return axis < 0 ? 0 : TILE_AXIS_BIT(axis); }

static bool is_smaller_than_another(const TileGraph *graph, const TileNode *load) {
  for (int i = 0; i < graph->nodes.count; i++) {
    const TileNode *other = graph->nodes.items[i];
    if (other->access && other->axes != load->axes && !(load->axes & ~other->axes))
      return true;
  }
  return false;
}

// Of the largest tensors, and of vectors only if there are no others. The rest are cheap to read in any way.
static TileAxisSet contiguous_axes(const TileGraph *graph) {
  TileAxisSet of_vectors = 0, of_others = 0;
  for (int i = 0; i < graph->nodes.count; i++) {
    const TileNode *node = graph->nodes.items[i];
    if (node->access && !is_smaller_than_another(graph, node))
      *(node->axes & (node->axes - 1) ? &of_others : &of_vectors) |=
          axis_set(tile_contiguous_axis(graph, node->access));
  }
  return of_others ? of_others : of_vectors;
}

// As wide as wanted, unless some tile would then have more than `most` elements.
static void widen(TileGraph *graph, int axis, int64_t wanted, int64_t most) {
  if (graph->axes[axis].tile > 1)
    return;
  for (int i = -1; i < graph->nodes.count; i++) {
    const TileNode *node = i < 0 ? NULL : graph->nodes.items[i];
    TileAxisSet axes = node ? node->axes | (node->reduction ? node->reduction->axes : 0) : graph->result_axes;
    if (axes & TILE_AXIS_BIT(axis))
      wanted = least(wanted, most / tile_count_in_tile(graph, axes));
  }
  if (wanted > 1 && wanted < graph->axes[axis].extent) // Each tile then starts on a whole vector.
    wanted = INT64_C(1) << (63 - __builtin_clzll((uint64_t)wanted));
  graph->axes[axis].tile = fit(&graph->axes[axis], wanted);
}

// Spreads `budget` elements over some axes, from the last.
static void spread(TileGraph *graph, TileAxisSet axes, int64_t budget, int64_t most) {
  for (int axis; (axis = tile_last_axis(axes)) >= 0 && budget > 1; budget /= graph->axes[axis].tile) {
    axes &= ~TILE_AXIS_BIT(axis);
    widen(graph, axis, graph->axes[axis].extent < 0 && axes ? least(budget, RUN_TIME_ROW) : budget, most);
  }
}

static void tile_elementwise(TileGraph *graph) {
  TileAxisSet contiguous = (contiguous_axes(graph) | tile_stored_axes(graph)) & graph->result_axes;
  int last = tile_last_axis(contiguous), other = tile_last_axis(contiguous & ~axis_set(last));
  if (other >= 0) {
    widen(graph, last, TRANSPOSING_SIDE, ELEMENTWISE_TILE);
    widen(graph, other, ELEMENTWISE_TILE, ELEMENTWISE_TILE);
  }
  spread(graph, graph->result_axes, graph->outputs.count > FEW_OUTPUTS ? WARP : ELEMENTWISE_TILE, ELEMENTWISE_TILE);
}

static bool is_long(const TileAxis *axis) { return axis->extent < 0 || axis->extent >= SHORTEST_ROW; }

// A row that would be read more than once is worth a cluster. The status of an assertion would keep it in one block.
static int64_t longest_exact_row(const TileGraph *graph, TileAxisSet rows) {
  int loads = 0, passes = (graph->result_axes & rows) != 0;
  for (int i = 0; i < graph->nodes.count; i++) {
    const TileNode *node = graph->nodes.items[i];
    loads += node->access && node->axes & rows ? tile_node_bits(node) > 32 ? 2 : 1 : 0;
    passes += node->kind == TILE_NODE_REDUCED;
  }
  bool spans = graph->may_span && !graph->assertions.count && passes > 1 && loads && !(rows & (rows - 1)) &&
               !(graph->result_axes & ~graph->grid & ~rows);
  return spans && LONGEST_SPANNING_ROW / loads > LONGEST_EXACT_ROW ? LONGEST_SPANNING_ROW / loads : LONGEST_EXACT_ROW;
}

static bool has_few_columns(const TileGraph *graph) {
  double columns = 1;
  TILE_FOR_EACH_AXIS (axis, graph->grid)
    columns *= graph->axes[axis].extent < 0 ? FEW_BLOCKS * STRIDED_COLUMNS : (double)graph->axes[axis].extent;
  return columns < FEW_BLOCKS * STRIDED_COLUMNS;
}

// The bytes of an element of a filter that has the channels of a window's result and none of its pixels, or 0.
static int filter_bytes(const TileGraph *graph, int channels, TileAxisSet taps) {
  for (int i = 0; i < graph->nodes.count; i++) {
    const TileNode *node = graph->nodes.items[i];
    if (node->access && node->axes == (taps | TILE_AXIS_BIT(channels)))
      return tile_element_bytes(tile_node_element(node));
  }
  return 0;
}

static bool strides_along(const TileGraph *graph, int axis) {
  for (int i = 0; i < graph->nodes.count; i++) {
    const TileTensorAccess *access = graph->nodes.items[i]->access;
    for (int k = 0; access && k < access->rank; k++) {
      // A strided axis may be read as runs, whose elements the next subscript picks.
      bool has_runs = access->is_reshaped && k + 2 < access->rank;
      if (access->subscripts[k].scales[axis] > (has_runs ? 0 : 1))
        return true;
    }
  }
  return false;
}

// A depthwise convolution of stride 1. Each thread has one vector of channels for several pixels, which share its taps
// of the filter.
static bool tile_channels(TileGraph *graph, TileAxisSet contiguous, TileAxisSet taps) {
  static const int choices[] = {8, 16, 12, 6, 4, 3, 2}; // The threads across the channels.
  int channels = tile_last_axis(graph->grid), width = tile_last_axis(graph->grid & ~axis_set(channels));
  int bytes = width >= 0 && contiguous == axis_set(channels) && !strides_along(graph, width)
                  ? filter_bytes(graph, channels, taps)
                  : 0;
  for (int i = 0; i < TILE_COUNT_OF(choices) && bytes && graph->axes[channels].extent > 0; i++) {
    int across = choices[i], tile = across * VECTOR_BYTES / bytes, warps = across % 3 ? 4 : 3;
    if (graph->axes[channels].extent % tile)
      continue;
    int pixels = warps * WARP / across;
    graph->axes[channels].tile = tile;
    graph->warps = warps;
    widen(graph, width, WIDTH_OF_A_PATCH, INT32_MAX);
    spread(graph, graph->grid & ~axis_set(channels) & ~axis_set(width), PIXELS_OF_A_THREAD * pixels / WIDTH_OF_A_PATCH,
           INT32_MAX);
    return true;
  }
  return false;
}

static void tile_reductions(TileGraph *graph) {
  TileAxisSet associative = 0, serial = 0, contiguous = contiguous_axes(graph);
  for (int i = 0; i < graph->nodes.count; i++) {
    const TileReduction *reduction = graph->nodes.items[i]->reduction;
    if (reduction)
      *(reduction->form == TILE_REDUCTION_SERIAL ? &serial : &associative) |= reduction->axes;
  }
  associative &= ~serial;
  TileAxisSet walked = graph->result_axes & ~graph->grid, rows = 0, long_axes = 0;
  TILE_FOR_EACH_AXIS (axis, associative) {
    long_axes |= is_long(&graph->axes[axis]) ? TILE_AXIS_BIT(axis) : 0;
    if (contiguous & TILE_AXIS_BIT(axis) && (is_long(&graph->axes[axis]) || !(contiguous & graph->grid)))
      rows |= TILE_AXIS_BIT(axis);
  }
  TILE_FOR_EACH_AXIS (axis, rows ? rows | (walked & tile_stored_axes(graph)) : 0) {
    int64_t extent = graph->axes[axis].extent, longest = longest_exact_row(graph, rows);
    widen(graph, axis, extent < 0 ? RUN_TIME_ROW : extent <= longest ? extent : REDUCTION_TILE, longest);
  }
  bool is_window = associative && !long_axes && !rows;
  bool is_sparse = !rows && long_axes && contiguous & graph->grid && !walked && has_few_columns(graph);
  if (!is_window || serial || walked || !tile_channels(graph, contiguous, associative))
    spread(graph, is_sparse ? contiguous & graph->grid : graph->grid,
           rows                  ? REDUCTION_TILE
           : long_axes || serial ? STRIDED_COLUMNS
                                 : ELEMENTWISE_TILE,
           REDUCTION_TILE);
  TILE_FOR_EACH_AXIS (axis, long_axes & ~rows)
    widen(graph, axis, TILE_OF_FEW_BLOCKS, is_sparse ? TILE_OF_FEW_BLOCKS : REDUCTION_TILE);
  spread(graph, walked, REDUCTION_TILE, REDUCTION_TILE);
  // A window's next step reads nearly the same elements, and copies ahead would go past the L1 cache that has them.
  if (is_window)
    graph->stages = 1;
}

void tile_graph_choose_tiles(TileGraph *graph) {
  TileNode *main = tile_main_reduction(graph);
  if (!main)
    tile_elementwise(graph);
  else if (main->reduction->form >= TILE_REDUCTION_PRODUCT)
    tile_choose_product_tiles(graph, main);
  else
    tile_reductions(graph);
}
