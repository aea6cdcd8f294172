// Products by wgmma whose partial sums are added up outside the tensor cores. A warp group starts a block, waits for
// it, and adds it in while another group's block runs. So whatever else it has to do goes between a start and its wait.
#include "passes/analysis/dependence.h"
#include "passes/analysis/scaling.h"
#include "passes/codegen/elementwise/scalar.h"
#include "passes/codegen/mma/wgmma.h"

static bool can_run_beside(const Lowering *L, MlirOperation op, MlirOperation product) {
  TileOpKind kind = tile_op_kind(op);
  for (int i = 0; op.ptr && i < operand_count(op); i++)
    if (mlirValueEqual(operand_of(op, i), result_of(product)))
      return false;
  return !tile_map_get(&L->postponed, op.ptr) &&
         (kind == TILE_OP_STAGED_TAKE || kind == TILE_OP_STAGED_BUFFER || kind == TILE_OP_RESHAPE ||
          is_recomputable(op)) &&
         (kind != TILE_OP_STAGED_RELAYOUT || is_shared(operand_of(op, 0)));
}

// The schedule puts the next trip's wait for its stage, and the fetching of its scales, right after the product.
// The wait goes with the last block, which gives the copies the most time, and what comes before it with the first.
static void run_next_ops(Lowering *L, MlirOperation product, bool is_last) {
  MlirOperation op = mlirOperationGetNextInBlock(product);
  for (int i = 0; i < L->done_early; i++)
    op = mlirOperationGetNextInBlock(op);
  int count = L->done_early;
  for (; op.ptr && can_run_beside(L, op, product) && (is_last || tile_op_kind(op) != TILE_OP_STAGED_TAKE);
       op = mlirOperationGetNextInBlock(op), count++)
    L->lower_early(L, op);
  L->done_early = count;
}

// One register of a value that follows from the product's by elementwise ops, or null if it needs any other op first.
static Val compute_early(Lowering *L, const Product *product, const Tile *sums, MlirValue value, int reg) {
  MlirOperation op = tile_defining_op(value);
  if (mlirOperationEqual(op, product->op))
    return sums->regs[reg];
  if (is_ready_before(value, product->op))
    return tile_of(L, value)->regs[is_tile(value) ? reg : 0];
  if (!is_elementwise(tile_op_kind(op)) || result_count(op) > 1)
    return NULL;
  Val in[3], out[2];
  for (int i = 0; i < operand_count(op); i++)
    if (!(in[i] = compute_early(L, product, sums, operand_of(op, i), reg)))
      return NULL;
  ScalarOp scalar = scalar_op_of(L, op);
  apply_scalar(L, &scalar, in, out);
  return out[0];
}

// LLVM computes x before this place, and nothing from the result before it. `known` keeps equal values equal.
static Val opaque(Lowering *L, TileMap *known, Val x) {
  if (!tile_map_get(known, x))
    tile_map_put(L->arena, known, x, *ir_instr(L->b, TILE_INSTR_OPAQUE, IR_NO_PARAMS, IR_LIST(x), 1, IR_VOID));
  return tile_map_get(known, x);
}

// A product of two scales is made here. LLVM would make it between the trips, where the tensor cores wait for it.
static void combine_scales(Lowering *L, const Product *product, MlirValue scale) {
  MlirOperation op = tile_defining_op(scale);
  if (is_ready_before(scale, product->op) || tile_op_kind(op) != TILE_OP_ARITH_MULF)
    return;
  MlirValue first = operand_of(op, 0);
  if (maker_kind(first) != TILE_OP_BROADCAST || !is_ready_before(first, product->op) ||
      !is_ready_before(operand_of(op, 1), product->op) ||
      !mlirBlockEqual(mlirOperationGetBlock(tile_defining_op(first)), mlirOperationGetBlock(op)))
    return;
  const Tile *old = tile_of(L, first);
  Tile *tile = new_tile(L, old->element, old->layout);
  TileMap known = {0};
  for (int reg = 0; reg < old->layout->registers; reg++)
    tile->regs[reg] = opaque(L, &known, old->regs[reg]);
  define(L, first, tile);
  for (int reg = 0; reg < old->layout->registers; reg++)
    opaque(L, &known, compute_early(L, product, NULL, scale, reg));
}

static void add_block(Lowering *L, const Product *product, TileOps scaling, Block block, Tile *sums) {
  Val *partial = TILE_NEW(L->arena, Val, product->layout->registers), landed[MOST_COLUMNS / 2];
  issue_block(L, product, block, partial, true, false);
  bool is_last = is_last_block(product, block);
  bool is_first = !(block.first_depth || block.first_row || block.first_column);
  for (int n = 0; is_first && n < scaling.count; n++)
    for (int i = 0; i < operand_count(scaling.items[n]); i++)
      combine_scales(L, product, operand_of(scaling.items[n], i));
  if (is_last || is_first)
    run_next_ops(L, product->op, is_last);
  for (int i = 0; i < block.columns / 2; i++)
    landed[i] = partial[sum_register(product, block.first_row, block.first_column, i)];
  pass_through(L, TILE_INSTR_WGMMA_WAIT, IR_PARAMS(0), block.columns / 2, landed);
  for (int i = 0; i < block.columns / 2; i++) {
    Val *sum = &sums->regs[sum_register(product, block.first_row, block.first_column, i)];
    *sum = ir_is(*sum, 0) ? landed[i] : ir_float_binary(L->b, TILE_OP_ARITH_ADDF, *sum, landed[i], 0);
  }
}

// The builder shares equal values, so the ops that scale the product will find these done.
static void scale_block(Lowering *L, const Product *product, Block block, const Tile *sums, MlirOperation last) {
  for (int i = 0; i < block.columns / 2; i++)
    compute_early(L, product, sums, result_of(last), sum_register(product, block.first_row, block.first_column, i));
}

// Each partial sum takes registers beside the whole one, so a wide tile has them a half at a time. A small tile waits
// for its copies most of the time, which leaves room to promote after every instruction. A scaled product is scaled
// half by half too, while the other warp group's half runs on the tensor cores.
void multiply_promoted(Lowering *L, const Product *product, Tile *sums) {
  enum { LEAST_BUSY_REUSE = 48 }; // The multiplications for each byte copied that keep the tensor cores half busy.
  bool is_small = product->m * product->n < LEAST_BUSY_REUSE * (product->m + product->n);
  int n = product->n / product->warps.columns, depth = is_small ? step_depth(product) : L->V->target->promoted_depth;
  int columns = n > MOST_COLUMNS / 2 ? round_up(n / 2, 8) : n;
  TileOps scaling = scaling_of(L->V, product->op);
  for (int k = 0; k < product->k; k += depth) {
    for (int row = 0; row < product->m; row += pass_rows(product)) {
      for (int column = 0; column < n; column += columns) {
        Block block = {row, row + 1, column, min_int(columns, n - column), k, min_int(k + depth, product->k)};
        add_block(L, product, scaling, block, sums);
        if (scaling.count && block.end_depth == product->k)
          scale_block(L, product, block, sums, scaling.items[scaling.count - 1]);
        // Or ptxas puts that math off until after the next block, whose sums then need registers of their own.
        if (scaling.count && !is_last_block(product, block))
          ir_do(L->b, TILE_INSTR_SCHEDULE_FENCE, IR_NO_PARAMS, IR_NO_OPERANDS);
      }
    }
  }
  for (int i = 0; i < 2; i++)
    note_read(L, operand_of(product->op, i));
}
