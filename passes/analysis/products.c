#include "passes/analysis/products.h"

#include <string.h>

const char *product_method_name(ProductMethod method) {
#define X(id, name) name,
  static const char *const names[] = {PRODUCT_METHODS(X)};
#undef X
  return names[method];
}

// With mma.sync each warp would hold all of them, each padded to a whole instruction.
bool is_many_tiny_matrices(Shape result) {
  enum { LEAST_BATCH = 8, MOST_PADDING = 4 };
  int m = result.extents[result.rank - 2], n = result.extents[result.rank - 1];
  return shape_count(&result) >= LEAST_BATCH * m * n && round_up(m, 16) * round_up(n, 8) >= MOST_PADDING * m * n;
}

Product product_of(Variant *V, MlirOperation op) {
  Shape result = shape_of(result_of(op));
  TileElement a = element_of(operand_of(op, 0)), b = element_of(operand_of(op, 1)), c = element_of(result_of(op));
  bool fp8 = a == TILE_F8E4M3FN || a == TILE_F8E5M2, integers = !tile_element_is_float(c);
  Product product = {.op = op,
                     .element = fp8 && (!V->target->has_fp8 || a != b) ? TILE_F16 : a,
                     .sum = tile_element_bits(c) >= 32 ? c
                            : integers                 ? TILE_I32
                                                       : TILE_F32,
                     .promoted = tile_has(op, TILE_KEY_PROMOTED),
                     .m = result.extents[result.rank - 2],
                     .n = result.extents[result.rank - 1],
                     .k = shape_of(operand_of(op, 0)).extents[result.rank - 1]};
  bool started = tile_op_kind(op) == TILE_OP_STAGED_START;
  for (int i = 0; i < 2; i++)
    product.is_unsigned[i] =
        started ? tile_get_int(op, TILE_KEY_UNSIGNED_FACTORS) >> i & 1 : tile_reads_unsigned(op, i);
  if (!tile_has(op, TILE_KEY_PRODUCT)) {
    bool scalar = V->kernel.is_threads || is_many_tiny_matrices(result) || tile_element_bits(product.sum) == 64 ||
                  (a == TILE_F32 && !tile_matmul_is_tf32(op)) || (integers && (a != TILE_I8 || b != TILE_I8));
    product.method = scalar ? PRODUCT_SCALAR : PRODUCT_MMA;
    return product;
  }
  while (product.method < PRODUCT_METHOD_COUNT &&
         strcmp(product_method_name(product.method), tile_get_text(op, TILE_KEY_PRODUCT)) != 0)
    product.method++;
  int grid[2];
  tile_get_ints(op, TILE_KEY_WARP_GRID, 2, grid);
  product.warps = (WarpGrid){.rows = grid[0], .columns = grid[1]};
  product.layout = layout_of(V, result_of(op));
  product.warps.pairs_rows = product.method == PRODUCT_WGMMA && product.layout && layout_run(product.layout, 0) == 2;
  return product;
}

void product_record(const Product *product, MlirOperation op) {
  tile_set_text(op, TILE_KEY_PRODUCT, product_method_name(product->method));
  if (product->method != PRODUCT_SCALAR)
    tile_set_ints(op, TILE_KEY_WARP_GRID, 2, (int[]){product->warps.rows, product->warps.columns});
  tile_set_flag(op, TILE_KEY_PROMOTED, product->promoted);
  if (tile_op_kind(op) == TILE_OP_STAGED_START && (product->is_unsigned[0] || product->is_unsigned[1]))
    tile_set_int(op, TILE_KEY_UNSIGNED_FACTORS, product->is_unsigned[0] + 2 * product->is_unsigned[1]);
}

const Layout *fragment_layout(Variant *V, const Product *product, int operand, Shape shape) {
  return keep_layout(V, (operand ? layout_mma_b : layout_mma_a)(shape, V->threads, product->warps,
                                                                tile_element_bytes(product->element)));
}

const char *wgmma_obstacle(const Variant *V, const Product *product) {
  if (!V->target->has_warp_groups)
    return "the architecture has none";
  if (product->element != element_of(operand_of(product->op, 0)))
    return "its operands are of different types";
  if (product->sum != element_of(result_of(product->op)))
    return "its result is narrower than 32 bits; sum in f32 or i32, and convert afterwards";
  if (shape_of(result_of(product->op)).rank != 2)
    return "it has a batch axis; give each instance one batch";
  if (product->m % GROUP_ROWS)
    return "its rows are not a multiple of 64";
  if (product->n % (product->element == TILE_I8 ? 16 : 8))
    return product->element == TILE_I8 ? "its columns are not a multiple of 16" : "its columns are not a multiple of 8";
  return product->k * tile_element_bytes(product->element) % MMA_DEPTH_BYTES ? "its depth is not a multiple of 32 bytes"
                                                                             : NULL;
}

enum { HALF_PANEL = 32, LEAST_PANEL = 16 }; // In 16-bit elements: half of the widest, and the narrowest.

const char *wgmma_arrange(const Product *product, int warps, bool depth_is_contiguous, WarpGrid *grid) {
  enum { MOST_GROUPS = 4 };
  int groups = warps / GROUP_WARPS, row_groups = groups;
  if (warps % GROUP_WARPS || groups > MOST_GROUPS)
    return "`warps` is not 4, 8, 12 or 16";
  while (groups % row_groups || product->m / GROUP_ROWS % row_groups)
    row_groups--;
  int columns = groups / row_groups, step = product->element == TILE_I8 ? 16 : 8;
  if (columns > 1 && !depth_is_contiguous)
    step = LEAST_PANEL;
  if (product->n % (columns * step))
    return "its tile does not divide among the warp groups; give each 64 rows";
  // ptxas holds each instruction to the registers that a thread starts with, whatever setmaxnreg gives it later.
  int widest = groups == 3 ? 192 : MOST_COLUMNS, most_sums = groups <= 2 ? 208 : groups == 3 ? 128 : 64;
  if (product->n / columns > widest || product->m * product->n > most_sums * groups * GROUP_THREADS)
    return "its sums do not fit the registers of the warp groups; use a smaller tile";
  *grid = (WarpGrid){row_groups * GROUP_WARPS, columns, product->warps.pairs_rows};
  return NULL;
}

bool product_reads_shared(const Product *product, int operand, const SharedLayout *shared) {
  if (product->method != PRODUCT_WGMMA)
    return product->method == PRODUCT_MMA;
  if (!operand && product->warps.pairs_rows)
    return false;
  if (!shared->panel_extent || shared->strides[1 - shared->axis] != shared->panel_extent * shared->element_bytes)
    return false;
  // Only 16-bit operands may have their depth on the outer axis, and each warp group then has whole panels, or half of
  // one.
  int step = operand ? product->n / product->warps.columns : GROUP_ROWS;
  return shared->axis == 1 - operand ||
         (shared->element_bytes == 2 &&
          (step % shared->panel_extent == 0 || (operand && (product->warps.columns == 1 || step == HALF_PANEL))));
}
