// Products by wgmma.
#include "passes/analysis/dependence.h"
#include "passes/analysis/scaling.h"
#include "passes/codegen/builder/node.h"
#include "passes/codegen/elementwise/scalar.h"
#include "passes/codegen/mma/multiply.h"
#include "passes/codegen/threads/sync.h"

// The descriptor of the matrix that starts at `outer` (rows of A, columns of B) and `depth`. It holds an address, two
// strides and the swizzle. With the depth contiguous, only the stride between groups of 8 rows counts. Otherwise the
// leading one goes from panel to panel.
static Val descriptor(Lowering *L, const Resident *buffer, int depth_axis, Val group_start, int outer, int depth) {
  Ir *b = L->b;
  const SharedLayout *layout = &buffer->layout;
  int panel_bytes = layout->panel_extent * layout->element_bytes, outer_axis = 1 - depth_axis;
  bool transposed = layout->axis != depth_axis;
  Coords coords = {0};
  coords.at[outer_axis] = outer;
  coords.at[depth_axis] = depth;
  Val moved = transposed ? ir_mul_by(b, ir_divu_by(b, group_start, layout->panel_extent), layout->panel_stride)
                         : ir_mul_by(b, group_start, panel_bytes);
  if (transposed && ir_multiple(group_start, layout->panel_extent) < layout->panel_extent)
    moved = ir_add(b, moved, ir_mul_by(b, ir_remu_by(b, group_start, layout->panel_extent), layout->element_bytes));
  Val address = ir_shr_by(b, ir_mask(b, ir_add(b, buffer->address, moved), 0x3ffff), 4);
  int leading = transposed ? layout->panel_stride / 16 : 1, swizzle = panel_bytes == 128  ? 1
                                                                      : panel_bytes == 64 ? 2
                                                                                          : 3;
  IrParams params = IR_PARAMS(shared_linear_offset(layout, coords) / 16 + (leading << 16),
                              (int32_t)(8 * panel_bytes / 16 + ((uint32_t)swizzle << 30)));
  return *ir_instr(b, TILE_INSTR_DESCRIPTOR, params, IR_LIST(address), 1, TILE_I64);
}

static int step_depth(const Product *product) { return MMA_DEPTH_BYTES / tile_element_bytes(product->element); }
static int pass_rows(const Product *product) { return 16 * product->warps.rows; }

static void pass_through(Lowering *L, TileInstr instr, IrParams params, int count, Val *values) {
  const Val *results = ir_instr(L->b, instr, params, (IrList){count, values}, count, IR_VOID);
  for (int i = 0; i < count; i++)
    values[i] = results[i];
}

static bool is_zero(const Tile *tile) {
  for (int reg = 0; reg < tile->layout->registers; reg++)
    if (!ir_is(tile->regs[reg], 0))
      return false;
  return true;
}

// One fence covers the sums and the words of A.
static void fence(Lowering *L, int sum_count, Val *sums, int word_count, Val *words) {
  Val *all = TILE_NEW(L->arena, Val, sum_count + word_count);
  for (int i = 0; i < sum_count + word_count; i++)
    all[i] = i < sum_count ? sums[i] : words[i - sum_count];
  pass_through(L, TILE_INSTR_WGMMA_FENCE, IR_NO_PARAMS, sum_count + word_count, all);
  for (int i = 0; i < sum_count + word_count; i++)
    *(i < sum_count ? &sums[i] : &words[i - sum_count]) = all[i];
}

// A part of a product: some of this warp group's columns, in one pass over the rows or in all, over some of the depth.
typedef struct Block {
  int first_row, end_row, first_column, columns, first_depth, end_depth;
} Block;

// The registers of the sums that one instruction has, in its order.
static int sum_register(const Product *product, int row, int first_column, int i) {
  return layout_register_at(
      product->layout, (Coords){{row + i / 2 % 2 * second_row(product->layout), first_column + i / 4 * 8 + i % 2}});
}

// Whether a value is seen, in the steps that are left, to be made anew on each trip of a loop's region.
static bool varies_in(Val value, const IrRegion *loop, int *steps) {
  const IrRegion *region = value->region;
  while (region && region != loop)
    region = region->parent;
  if (!region || --*steps < 0)
    return false;
  Val node = value->kind == IR_SLOT ? value->owner : value;
  if (value->kind == IR_SLOT && (node->kind != TILE_OP_INSTR || !ir_instr_is_pure(node)))
    return true;
  for (int i = 0; i < node->operand_count; i++)
    if (varies_in(node->operands[i], loop, steps))
      return true;
  return false;
}

// ptxas 13.0 can take a wgmma for the last use of its A registers although the loop comes round to it again, and give
// them to other values. So words that a loop does not change are copied on each trip.
static void renew_invariant(Lowering *L, int count, Val *words) {
  enum { MOST_STEPS = 256 };
  const IrRegion *loop = L->b->region;
  while (loop->owner && loop->owner->kind != TILE_OP_SCF_FOR && loop->owner->kind != TILE_OP_SCF_WHILE && loop->parent)
    loop = loop->parent;
  for (int i = 0; i < count && loop->parent; i++) {
    if (!varies_in(words[i], loop, &(int){MOST_STEPS})) {
      pass_through(L, TILE_INSTR_RENEW, IR_NO_PARAMS, count, words);
      return;
    }
  }
}

static int a_words(Lowering *L, const Product *product, Block block, Val **words) {
  const Tile *a = tile_of(L, operand_of(product->op, 0));
  int count = 0;
  *words = a->resident ? NULL : TILE_NEW(L->arena, Val, a->layout->registers);
  for (int k = block.first_depth; *words && k < block.end_depth; k += step_depth(product))
    for (int row = block.first_row; row < block.end_row; row += pass_rows(product), count += 4)
      a_fragment(L, a, (Coords){{row, k}}, *words + count);
  renew_invariant(L, count, *words);
  return count;
}

// Starts the block's instructions as one group. A `fresh` one ignores what `sums` hold. Sums that are still in flight
// must not pass through the fence.
static void issue(Lowering *L, const Product *product, Block block, Val *sums, bool fresh, bool in_flight) {
  Ir *b = L->b;
  const Resident *a = tile_of(L, operand_of(product->op, 0))->resident;
  const Resident *c = tile_of(L, operand_of(product->op, 1))->resident;
  int row_groups = product->warps.rows / GROUP_WARPS, count = block.columns / 2;
  Val first_row = ir_mul_by(b, ir_remu_by(b, L->group, row_groups), GROUP_ROWS), *words;
  Val first_column = ir_mul_by(b, ir_remu_by(b, ir_divu_by(b, L->group, row_groups), product->warps.columns),
                               product->n / product->warps.columns);
  int word_count = a_words(L, product, block, &words);
  fence(L, fresh || in_flight ? 0 : product->layout->registers, sums, word_count, words);
  Val *operands = TILE_NEW(L->arena, Val, 5 + count);
  for (int k = block.first_depth; k < block.end_depth; k += step_depth(product)) {
    for (int row = block.first_row; row < block.end_row; row += pass_rows(product)) {
      int used = 0;
      for (; words && used < 4; used++)
        operands[used] = *words++;
      if (a)
        operands[used++] = descriptor(L, a, 1, first_row, row, k);
      operands[used++] = descriptor(L, c, 0, first_column, block.first_column, k);
      bool accumulates = k > block.first_depth || !fresh;
      for (int i = 0; accumulates && i < count; i++)
        operands[used++] = sums[sum_register(product, row, block.first_column, i)];
      IrParams params = IR_PARAMS(product->element, block.columns, !a, a && a->layout.axis != 1, c->layout.axis != 0,
                                  accumulates, unsigned_factors(product));
      const Val *results = ir_instr(b, TILE_INSTR_WGMMA, params, (IrList){used, operands}, count, product->sum);
      for (int i = 0; i < count; i++)
        sums[sum_register(product, row, block.first_column, i)] = results[i];
    }
  }
  ir_do(b, TILE_INSTR_WGMMA_COMMIT, IR_NO_PARAMS, IR_NO_OPERANDS);
}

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
static void run_next_ops(Lowering *L, MlirOperation product) {
  int count = 0;
  for (MlirOperation op = product; (op = mlirOperationGetNextInBlock(op)).ptr && can_run_beside(L, op, product);
       count++)
    L->lower_early(L, op);
  L->done_early = count;
}

static void add_block(Lowering *L, const Product *product, Block block, Tile *sums) {
  Val *partial = TILE_NEW(L->arena, Val, product->layout->registers), landed[MOST_COLUMNS / 2];
  issue(L, product, block, partial, true, false);
  if (block.end_depth == product->k && block.first_row + pass_rows(product) >= product->m &&
      block.first_column + block.columns == product->n / product->warps.columns)
    run_next_ops(L, product->op);
  for (int i = 0; i < block.columns / 2; i++)
    landed[i] = partial[sum_register(product, block.first_row, block.first_column, i)];
  pass_through(L, TILE_INSTR_WGMMA_WAIT, IR_PARAMS(0), block.columns / 2, landed);
  for (int i = 0; i < block.columns / 2; i++) {
    Val *sum = &sums->regs[sum_register(product, block.first_row, block.first_column, i)];
    *sum = ir_is(*sum, 0) ? landed[i] : ir_float_binary(L->b, TILE_OP_ARITH_ADDF, *sum, landed[i], 0);
  }
}

static void note_read(Lowering *L, MlirValue operand) {
  const Resident *buffer = tile_of(L, operand)->resident;
  if (buffer && buffer->end)
    sync_note(L, resident_touch(buffer, false));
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

// The builder shares equal values, so the ops that scale the product will find these done.
static void scale_block(Lowering *L, const Product *product, Block block, const Tile *sums, MlirOperation last) {
  for (int i = 0; i < block.columns / 2; i++)
    compute_early(L, product, sums, result_of(last), sum_register(product, block.first_row, block.first_column, i));
  // Or ptxas puts them off until after the next block, whose sums then need registers of their own.
  if (block.first_column + block.columns < product->n / product->warps.columns)
    ir_do(L->b, TILE_INSTR_SCHEDULE_FENCE, IR_NO_PARAMS, IR_NO_OPERANDS);
}

// Each partial sum takes registers beside the whole one, so a wide tile has them a half at a time. A small tile waits
// for its copies most of the time, which leaves room to promote after every instruction. A scaled product is scaled
// half by half too, while the other warp group's half runs on the tensor cores.
static void multiply_promoted(Lowering *L, const Product *product, Tile *sums) {
  enum { LEAST_BUSY_REUSE = 48 }; // The multiplications for each byte copied that keep the tensor cores half busy.
  bool is_small = product->m * product->n < LEAST_BUSY_REUSE * (product->m + product->n);
  int n = product->n / product->warps.columns, depth = is_small ? step_depth(product) : L->V->target->promoted_depth;
  int columns = n > MOST_COLUMNS / 2 ? round_up(n / 2, 8) : n;
  TileOps scaling = scaling_of(L->V, product->op);
  for (int k = 0; k < product->k; k += depth) {
    for (int row = 0; row < product->m; row += pass_rows(product)) {
      for (int column = 0; column < n; column += columns) {
        Block block = {row, row + 1, column, min_int(columns, n - column), k, min_int(k + depth, product->k)};
        add_block(L, product, block, sums);
        if (scaling.count && block.end_depth == product->k)
          scale_block(L, product, block, sums, scaling.items[scaling.count - 1]);
      }
    }
  }
  for (int i = 0; i < 2; i++)
    note_read(L, operand_of(product->op, i));
}

void multiply_wgmma(Lowering *L, const Product *product, Tile *sums) {
  if (tile_op_kind(product->op) == TILE_OP_MATMUL)
    multiply_promoted(L, product, sums);
  else
    issue(L, product, (Block){0, product->m, 0, product->n / product->warps.columns, 0, product->k}, sums->regs,
          is_zero(sums), tile_has(product->op, TILE_KEY_CHAINED));
}

// Its first results are the same tiles as its first operands, after the instruction.
static void pass_tiles(Lowering *L, MlirOperation op, TileInstr instr, IrParams params) {
  TILE_ARRAY(Val) all = {0};
  for (int i = 0; i < result_count(op); i++)
    for (int reg = 0; reg < layout_of(L->V, result_at(op, i))->registers; reg++)
      TILE_PUSH(L->arena, &all, tile_of(L, operand_of(op, i))->regs[reg]);
  pass_through(L, instr, params, all.count, all.items);
  for (int i = 0, next = 0; i < result_count(op); i++) {
    Tile *tile = new_tile(L, element_of(result_at(op, i)), layout_of(L->V, result_at(op, i)));
    for (int reg = 0; reg < tile->layout->registers; reg++)
      tile->regs[reg] = all.items[next++];
    define(L, result_at(op, i), tile);
  }
}

// The builder shares equal values, so a product will find its words made.
void lower_hold(Lowering *L, MlirOperation op) {
  for (int i = 0; i < operand_count(op); i++) {
    const Tile *tile = tile_of(L, operand_of(op, i));
    if (whole_words(tile))
      ir_pack(L->b, tile->layout->registers, tile->regs, TILE_NEW(L->arena, Val, tile->layout->registers));
  }
  ir_do(L->b, TILE_INSTR_SCHEDULE_FENCE, IR_NO_PARAMS, IR_NO_OPERANDS);
}

void lower_pin(Lowering *L, MlirOperation op) { pass_tiles(L, op, TILE_INSTR_WGMMA_FENCE, IR_NO_PARAMS); }

void lower_await(Lowering *L, MlirOperation op) {
  pass_tiles(L, op, TILE_INSTR_WGMMA_WAIT, IR_PARAMS(tile_get_int(op, TILE_KEY_PENDING)));
  for (int i = result_count(op); i < operand_count(op); i++)
    note_read(L, operand_of(op, i));
}
