// Products by wgmma.
#include "passes/codegen/builder/node.h"
#include "passes/codegen/mma/wgmma.h"
#include "passes/codegen/threads/sync.h"

// It goes term by term, so that a loop has only its stage's term to compute before it can start a product.
Val in_descriptor_units(Lowering *L, Val x) {
  Ir *b = L->b;
  Val known = tile_map_get(&L->stage_units, x);
  if (known && known->region->open)
    return known;
  bool splits = x->operand_count == 2 && ir_multiple(x->operands[1], 16) == 16;
  if (splits && x->kind == TILE_OP_ARITH_ADDI && ir_multiple(x->operands[0], 16) == 16)
    return ir_add(b, in_descriptor_units(L, x->operands[0]), in_descriptor_units(L, x->operands[1]));
  if (splits && x->kind == TILE_OP_ARITH_MULI && ir_is_constant(x->operands[1]))
    return ir_mul_by(b, x->operands[0], x->operands[1]->number / 16);
  return ir_is_constant(x) ? ir_like(b, x, x->number / 16) : ir_shr_by(b, ir_mask(b, x, 0x3ffff), 4);
}

// The descriptor of the matrix that starts at `outer` (rows of A, columns of B) and `depth`. It holds an address, two
// strides and the swizzle. With the depth contiguous, only the stride between groups of 8 rows counts. Otherwise the
// leading one goes from panel to panel.
//
// ptxas steps a descriptor with one instruction in 64 bits, and with three in 32. That counts beside a narrow product;
// attention measures 2% slower for it.
static Val descriptor(Lowering *L, const Product *product, int operand, Val group_start, int outer, int depth) {
  enum { NARROW = 48 };
  const Resident *buffer = tile_of(L, operand_of(product->op, operand))->resident;
  int depth_axis = 1 - operand;
  Ir *b = L->b;
  const SharedLayout *layout = &buffer->layout;
  int panel_bytes = layout->panel_extent * layout->element_bytes, outer_axis = operand;
  bool transposed = layout->axis != depth_axis;
  Coords coords = {0};
  coords.at[outer_axis] = outer;
  coords.at[depth_axis] = depth;
  Val moved = transposed ? ir_mul_by(b, ir_divu_by(b, group_start, layout->panel_extent), layout->panel_stride)
                         : ir_mul_by(b, group_start, panel_bytes);
  if (transposed && ir_multiple(group_start, layout->panel_extent) < layout->panel_extent)
    moved = ir_add(b, moved, ir_mul_by(b, ir_remu_by(b, group_start, layout->panel_extent), layout->element_bytes));
  Val address = in_descriptor_units(L, ir_add(b, buffer->address, moved));
  int leading = transposed ? layout->panel_stride / 16 : 1, swizzle = panel_bytes == 128  ? 1
                                                                      : panel_bytes == 64 ? 2
                                                                                          : 3;
  IrParams params = IR_PARAMS(shared_linear_offset(layout, coords) / 16 + (leading << 16),
                              (int32_t)(8 * panel_bytes / 16 + ((uint32_t)swizzle << 30)), product->n <= NARROW);
  return *ir_instr(b, TILE_INSTR_DESCRIPTOR, params, IR_LIST(address), 1, TILE_I64);
}

void pass_through(Lowering *L, TileInstr instr, IrParams params, int count, Val *values) {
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

void issue_block(Lowering *L, const Product *product, Block block, Val *sums, bool fresh, bool in_flight) {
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
        operands[used++] = descriptor(L, product, 0, first_row, row, k);
      operands[used++] = descriptor(L, product, 1, first_column, block.first_column, k);
      bool accumulates = k > block.first_depth || !fresh;
      for (int i = 0; accumulates && i < count; i++)
        operands[used++] = sums[sum_register(product, row, block.first_column, i)];
      IrParams params = IR_PARAMS(product->element, block.columns, !a, a && a->layout.axis != 1, c->layout.axis != 0,
                                  accumulates, unsigned_factors(product));
      const Val *results = ir_instr(b, TILE_INSTR_WGMMA, params, (IrList){used, operands}, count, product->sum);
      for (int i = 0; i < count; i++)
        sums[sum_register(product, row, block.first_column, i)] = results[i];
      if (k == block.first_depth && row == block.first_row && is_last_block(product, block))
        L->look_ahead(L, product->op);
    }
  }
  ir_do(b, TILE_INSTR_WGMMA_COMMIT, IR_NO_PARAMS, IR_NO_OPERANDS);
}

void note_read(Lowering *L, MlirValue operand) {
  const Resident *buffer = tile_of(L, operand)->resident;
  if (buffer && buffer->end)
    sync_note(L, resident_touch(buffer, false));
}

void multiply_wgmma(Lowering *L, const Product *product, Tile *sums) {
  if (tile_op_kind(product->op) == TILE_OP_MATMUL)
    multiply_promoted(L, product, sums);
  else
    issue_block(L, product, (Block){0, product->m, 0, product->n / product->warps.columns, 0, product->k}, sums->regs,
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
