// Which hardware runs each product, and on how many warps.
#include "passes/analysis/pressure.h"
#include "passes/analysis/stream.h"
#include "passes/lay_out/plan.h"

#define FOR_PRODUCTS(planned, plan)                                                                                    \
  for (PlannedProduct *planned = (plan)->products.items, *end = planned ? planned + (plan)->products.count : NULL;     \
       planned != end; planned++)

static const char *arrange_wgmma(Plan *plan, const PlannedProduct *planned, int warps, WarpGrid *grid) {
  const char *obstacle = wgmma_obstacle(plan->V, &planned->product);
  bool depth_is_contiguous =
      !planned->from_memory[1] || contiguous_axis(plan->V, operand_of(planned->product.op, 1)) == 0;
  return obstacle ? obstacle : wgmma_arrange(&planned->product, warps, depth_is_contiguous, grid);
}

// An A that is computed from the result of an earlier product of its shape stays in registers.
static bool follows_product(Plan *plan, const PlannedProduct *planned, WarpGrid grid) {
  MlirValue a = operand_of(planned->product.op, 0);
  FOR_PRODUCTS (earlier, plan)
    if (earlier < planned && grid.columns == 1 && share_a_layout(plan, result_of(earlier->product.op), a) &&
        mlirBlockEqual(mlirOperationGetBlock(earlier->product.op), mlirOperationGetBlock(planned->product.op)))
      return true;
  return false;
}

static bool fits_twice(const Variant *V, MlirOperation read) {
  return 2 * tile_bytes(mlirValueGetType(result_of(read))) <= V->target->shared_bytes;
}

// wgmma takes its other operands from shared memory whole. They fit if the streams do, with two buffers for each that
// repeats. With less room the schedule may give up a stream, and each product then needs a buffer of its own for it.
static bool operands_fit(Plan *plan, int warps) {
  Variant *V = plan->V;
  TileMap counted = {0};
  int as_streams = 0, one_by_one = 0;
  FOR_PRODUCTS (planned, plan) {
    WarpGrid grid;
    for (int i = 0; i < 2 && planned->product.method != PRODUCT_SCALAR && !arrange_wgmma(plan, planned, warps, &grid);
         i++) {
      MlirValue value = operand_of(planned->product.op, i);
      MlirOperation read = planned->from_memory[i] ? read_behind(value) : (MlirOperation){NULL};
      if (read.ptr ? follows_like_loop(V, read) : !i && follows_product(plan, planned, grid))
        continue;
      int bytes = tile_bytes(mlirValueGetType(value));
      one_by_one += bytes;
      if (read.ptr && tile_map_get(&counted, read.ptr))
        continue;
      if (read.ptr)
        tile_map_put(V->arena, &counted, read.ptr, plan);
      as_streams += read.ptr && repeats(V, read) && fits_twice(V, read) ? 2 * bytes : bytes;
    }
  }
  return min_int(as_streams, one_by_one) + 2 * SWIZZLE_ALIGNMENT <= V->target->shared_bytes;
}

// The first load that would be an operand says why it is no stream.
static const char *why_unfed(Plan *plan) {
  Variant *V = plan->V;
  TileOps reads = tile_ops_of_kind(V->arena, V->kernel_op, TILE_OP_STAGED_READ);
  for (int i = 0; i < reads.count; i++) {
    MlirOperation read = reads.items[i];
    const char *obstacle = is_tile(result_of(read)) && feeds_product(result_of(read), true)
                               ? stream_options(V, read, true).obstacle
                               : NULL;
    if (obstacle)
      return tile_arena_printf(V->arena, "no operand can be copied ahead: for %%%s, %s",
                               handle_name(V, operand_of(read, 0)), obstacle);
  }
  return "no operand is loaded from an in, or computed from such a load of about its size beside the product";
}

// wgmma needs a producer to keep it busy, so it is used only beside a stream.
static const char *kernel_obstacle(Plan *plan, int warps) {
  if (plan->V->kernel.stages == 1)
    return "`stages = 1` leaves it no producer";
  bool fed = false;
  FOR_PRODUCTS (planned, plan) {
    WarpGrid grid;
    if (planned->product.method != PRODUCT_SCALAR && !arrange_wgmma(plan, planned, warps, &grid))
      fed |= planned->from_memory[0] || planned->from_memory[1] || planned->computed[0] || planned->computed[1];
  }
  if (!fed)
    return why_unfed(plan);
  return operands_fit(plan, warps) ? NULL : "its operands do not fit shared memory; use a smaller depth";
}

// Operands that lie in shared memory take no registers. Only a producer fills a ring of one stage.
static int registers_needed(Plan *plan, int warps, bool has_producer) {
  Variant *V = plan->V;
  TileMap unheld = lazy_values(V);
  FOR_PRODUCTS (planned, plan) {
    for (int i = 0; i < 2; i++) {
      MlirOperation read = read_behind(operand_of(planned->product.op, i));
      bool is_stream = planned->from_memory[i] && (has_producer || fits_twice(V, read));
      for (MlirValue value = operand_of(planned->product.op, i); is_stream;
           value = operand_of(tile_defining_op(value), 0)) {
        tile_map_put(V->arena, &unheld, value.ptr, plan);
        if (maker_kind(value) == TILE_OP_STAGED_READ)
          break;
      }
    }
  }
  Pressure pressure = pressure_of(V, warps * WARP_LANES, &unheld);
  return pressure_peak(&pressure);
}

// Lower is better. Every product should be wgmma, and the tiles that are live together should fit the registers.
// Warp groups that divide a tile's columns all read the same A, which is worth it only for a wide tile, and have to
// meet to reduce a row. The unit is a register that does not fit.
static int wgmma_cost(Plan *plan, int warps) {
  enum { SPLIT = 1, SPILL = 2, ALL_LEFT_OUT = 128 };
  int cost = 0, excess = registers_needed(plan, warps, true) - tile_register_budget(warps * WARP_LANES, true);
  bool splits = false;
  FOR_PRODUCTS (planned, plan) {
    WarpGrid grid = {0};
    if (planned->product.method != PRODUCT_SCALAR && arrange_wgmma(plan, planned, warps, &grid))
      cost += max_int(ALL_LEFT_OUT / plan->products.count, SPILL);
    splits |= grid.columns > 1 && (planned->product.n < MOST_COLUMNS || plan->products.count > 1);
  }
  return cost + splits * SPLIT + (excess > 0 ? SPILL + excess : 0);
}

static int best_wgmma_warps(Plan *plan) {
  enum { HOPELESS = 192 }; // Eight warps of mma.sync then spill far less than four of wgmma.
  static const int choices[] = {8, 12, 4};
  int best = 0, best_cost = 0;
  for (int i = 0; i < TILE_COUNT_OF(choices) && (!best || best_cost); i++) {
    if (kernel_obstacle(plan, choices[i]))
      continue;
    int cost = wgmma_cost(plan, choices[i]);
    if ((!best || cost < best_cost) && (choices[i] > GROUP_WARPS || cost < HOPELESS)) {
      best = choices[i];
      best_cost = cost;
    }
  }
  return best;
}

// Eight warps have the whole register file, so more of them cannot help with that. A product of few rows needs its
// warps to move the operands.
static int best_mma_warps(Plan *plan) {
  int warps = 0;
  FOR_PRODUCTS (planned, plan) {
    Shape shape = shape_of(result_of(planned->product.op));
    int moved = min_int(max_int(planned->product.m, planned->product.n) * planned->product.k / 8, 1024);
    int count = max_int(shape_count(&shape), moved);
    warps = max_int(warps, count <= 256 ? 1 : count <= 512 ? 2 : count <= 8192 ? 4 : count <= 32768 ? 8 : 16);
  }
  while (warps && warps < 8 && registers_needed(plan, warps, false) > tile_register_budget(warps * WARP_LANES, false))
    warps *= 2;
  return warps;
}

static void explain_method(Variant *V, const Product *product, const char *not_wgmma) {
  const char *reason = not_wgmma;
  if (product->method == PRODUCT_SCALAR)
    reason = V->kernel.is_threads ? "one thread runs the instance; use `grid`"
             : is_many_tiny_matrices(shape_of(result_of(product->op)))
                 ? "it is a batch of matrices that are too small for the tensor cores"
             : product->element == TILE_F32 ? "it is exact f32; `tf32` allows the tensor cores"
                                            : "the tensor cores do not take its types";
  remark(V, mlirOperationGetLocation(product->op), "matmul %dx%dx%d: %s%s%s%s", product->m, product->n, product->k,
         product_method_name(product->method), product->promoted ? ", with partial sums promoted to f32" : "",
         !reason                             ? ""
         : product->method == PRODUCT_SCALAR ? ", as "
                                             : "; not wgmma, as ",
         reason ? reason : "");
}

// A product that does not suit these warps may suit others. Then the cause is whatever ruled those out.
static const char *blame(Plan *plan, const PlannedProduct *planned, int wanted, const char *obstacle) {
  Variant *V = plan->V;
  WarpGrid grid;
  for (int warps = 3 * GROUP_WARPS; warps; warps -= GROUP_WARPS) {
    if (arrange_wgmma(plan, planned, warps, &grid))
      continue;
    const char *other = kernel_obstacle(plan, warps);
    return other             ? other
           : V->kernel.warps ? tile_arena_printf(V->arena, "`warps` is %d; %d would allow it", wanted, warps)
                             : obstacle;
  }
  return arrange_wgmma(plan, planned, GROUP_WARPS, &grid);
}

int choose_methods(Plan *plan) {
  Variant *V = plan->V;
  TileOps ops = tile_ops_of_kind(V->arena, V->kernel_op, TILE_OP_MATMUL);
  for (int i = 0; i < ops.count; i++) {
    PlannedProduct planned = {.product = product_of(V, ops.items[i])};
    trace_operands(V, &planned);
    TILE_PUSH(V->arena, &plan->products, planned);
  }
  if (!ops.count)
    return V->kernel.warps;
  int wanted = V->kernel.warps ? V->kernel.warps : best_wgmma_warps(plan);
  int warps = wanted ? wanted : best_mma_warps(plan), tried = wanted ? wanted : 2 * GROUP_WARPS;
  const char *for_all = kernel_obstacle(plan, tried);
  FOR_PRODUCTS (planned, plan) {
    Product *product = &planned->product;
    const char *obstacle = product->method == PRODUCT_MMA ? arrange_wgmma(plan, planned, tried, &product->warps) : NULL;
    if (obstacle)
      obstacle = blame(plan, planned, wanted, obstacle);
    if (product->method == PRODUCT_MMA && !obstacle && !(obstacle = for_all)) {
      product->method = PRODUCT_WGMMA;
      product->warps.pairs_rows = planned->computed[0] && comes_from_bytes_along(V, operand_of(product->op, 0), 0);
    }
    product->promoted =
        (product->element == TILE_F8E4M3FN || product->element == TILE_F8E5M2) &&
        (product->method == PRODUCT_WGMMA || (product->method == PRODUCT_MMA && V->target->mma_sums_fp8_short)) &&
        !tile_matmul_is_fast_sum(product->op);
    explain_method(V, product, V->target->has_warp_groups ? obstacle : NULL);
  }
  return warps;
}

void arrange_products(Plan *plan, bool whole_rows) {
  Variant *V = plan->V;
  FOR_PRODUCTS (planned, plan) {
    Product *product = &planned->product;
    Shape shape = shape_of(result_of(product->op));
    if (product->method == PRODUCT_MMA)
      product->warps = layout_mma_warps(shape, V->threads / WARP_LANES, whole_rows);
    LayoutWish wish = {
        .axis = shape.rank - 1, .vector = VECTOR_BYTES / tile_element_bytes(product->sum), .element_bytes = 8};
    product->layout =
        keep_layout(V, product->method == PRODUCT_SCALAR ? layout_blocked(shape, V->threads, wish)
                                                         : layout_mma_c(shape, V->threads, product->warps));
  }
}
