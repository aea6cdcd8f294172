// The blocks that share an instance wait long for each other, and the fewer registers they hold meanwhile, the more of
// them fit a multiprocessor. So a tile that was only widened waits in its 16-bit words, and is widened again.
#include "passes/codegen/collective/collective.h"
#include "passes/codegen/elementwise/scalar.h"

static bool is_used_after(MlirValue value, MlirOperation op) {
  TILE_FOR_EACH_USE (use, value)
    if (mlirOperationIsBeforeInBlock(op, tile_ancestor_in(mlirOperationGetBlock(op), user_of(use))))
      return true;
  return false;
}

static bool widens_halves(MlirOperation op) {
  return (tile_op_kind(op) == TILE_OP_CONVERT || tile_op_kind(op) == TILE_OP_ARITH_EXTF) && is_tile(result_of(op)) &&
         tile_element_bits(element_of(operand_of(op, 0))) == 16 && tile_element_bits(element_of(result_of(op))) > 16;
}

NarrowTiles keep_narrow(Lowering *L, MlirOperation wait) {
  NarrowTiles kept = {0};
  for (MlirOperation op = mlirBlockGetFirstOperation(mlirOperationGetBlock(wait)); !mlirOperationEqual(op, wait);
       op = mlirOperationGetNextInBlock(op)) {
    if (!widens_halves(op) || !is_used_after(result_of(op), wait))
      continue;
    const Tile *tile = tile_of(L, operand_of(op, 0));
    NarrowTile narrow = {op, TILE_NEW(L->arena, Val, tile->layout->registers)};
    if (tile->layout->registers < 2)
      continue;
    ir_pack(L->b, tile->layout->registers / 2 * 2, tile->regs, narrow.words);
    TILE_PUSH(L->arena, &kept, narrow);
  }
  return kept;
}

void widen_again(Lowering *L, NarrowTiles kept) {
  for (int i = 0; i < kept.count; i++) {
    MlirValue source = operand_of(kept.items[i].widening, 0);
    Tile *old = tile_of(L, source), *tile = new_tile(L, old->element, old->layout);
    int count = old->layout->registers, pairs = count / 2;
    tile->regs[count - 1] = old->regs[count - 1];
    const Val *words =
        ir_instr(L->b, TILE_INSTR_RENEW, IR_NO_PARAMS, (IrList){pairs, kept.items[i].words}, pairs, IR_VOID);
    ir_unpack(L->b, words, ir_type(tile->element), 2 * pairs, tile->regs);
    define(L, source, tile);
    lower_elementwise(L, kept.items[i].widening);
    if (!mlirBlockEqual(mlirOperationGetBlock(tile_value_owner(source)),
                        mlirOperationGetBlock(kept.items[i].widening)) ||
        mlirValueIsABlockArgument(source))
      define(L, source, old);
  }
}
