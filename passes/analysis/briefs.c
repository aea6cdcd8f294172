#include "passes/analysis/briefs.h"

#include <mlir-c/BuiltinTypes.h>

bool can_brief(MlirType type) {
  return mlirTypeIsAIndex(type) || (mlirTypeIsAInteger(type) && mlirIntegerTypeGetWidth(type) >= 8);
}

MlirOperation find_brief(MlirOperation roles) {
  if (tile_op_kind(roles) != TILE_OP_STAGED_ROLES)
    return (MlirOperation){NULL};
  MlirOperation instances = mlirBlockGetFirstOperation(tile_op_block(roles, 0));
  if (tile_op_kind(instances) == TILE_OP_STAGED_INSTANCES)
    TILE_FOR_EACH_OP (op, tile_op_block(instances, 0))
      if (tile_op_kind(op) == TILE_OP_STAGED_BRIEF)
        return op;
  return (MlirOperation){NULL};
}

MlirValue as_briefed(MlirValue value) {
  if (maker_kind(value) != TILE_OP_STAGED_BRIEFED)
    return value;
  MlirOperation brief = find_brief(parent_of(parent_of(tile_defining_op(value))));
  int position = (int)mlirOpResultGetResultNumber(value);
  return brief.ptr && position < operand_count(brief) ? operand_of(brief, position) : value;
}
