// Chooses what the producer tells the consumers at the start of each instance.
#include "passes/analysis/briefs.h"
#include "passes/schedule/scheduler.h"

static bool acquires(Variant *V, MlirOperation op) {
  return tile_op_kind(op) == TILE_OP_STAGED_ACQUIRE || tile_ops_of_kind(V->arena, op, TILE_OP_STAGED_ACQUIRE).count;
}

// Plain arithmetic on these is quicker to do again than to hand over.
static bool is_slow(MlirValue value) {
  TileOpKind kind = maker_kind(value);
  return (kind == TILE_OP_STAGED_READ || kind == TILE_OP_SEGMENT || kind == TILE_OP_SCF_WHILE ||
          kind == TILE_OP_SCF_FOR) &&
         can_brief(mlirValueGetType(value));
}

// The briefs share the room that is set aside for mbarriers.
static bool has_room(Variant *V, int values) {
  int bytes = BRIEF_SLOTS * brief_slot_bytes(V, values);
  TILE_FOR_EACH_OP (op, V->kernel.body)
    bytes += 2 * tile_get_int(op, TILE_KEY_STAGES) * MBARRIER_BYTES;
  return bytes <= SWIZZLE_ALIGNMENT;
}

void brief_consumers(Variant *V, MlirBlock producer, MlirBlock consumers, const TileMap *copies, Slice *needed) {
  MlirOperation first = mlirBlockGetFirstOperation(consumers), end = first, copy = mlirBlockGetFirstOperation(producer);
  for (; !acquires(V, end); end = mlirOperationGetNextInBlock(end))
    copy = mlirOperationGetNextInBlock(copy);
  // A later value often makes an earlier one needless, so the latest go first.
  MlirValue own[MOST_BRIEFED], told[MOST_BRIEFED];
  MlirType types[MOST_BRIEFED];
  int count = 0;
  TileOps ops = tile_ops_of_block(V->arena, consumers);
  for (int i = ops.count - 1; i >= 0; i--) {
    for (int k = 0; mlirOperationIsBeforeInBlock(ops.items[i], end) && k < result_count(ops.items[i]); k++) {
      MlirValue value = result_at(ops.items[i], k);
      if (count == MOST_BRIEFED || !is_slow(value) || !slice_has_value(needed, tile_mapped(copies, value)))
        continue;
      types[count] = mlirValueGetType(own[count] = value);
      told[count++] = tile_mapped(copies, value);
    }
  }
  // The ids of a grid with several axes take divisions.
  if ((!count && V->kernel.rank < 2) || !has_room(V, count))
    return;
  TileMaker at = tile_before(copy);
  slice_add_effect(needed, tile_make(&at, TILE_OP_STAGED_BRIEF, (TileValues){count, told}, 0, NULL));
  at = tile_before(first);
  MlirOperation briefed = tile_make(&at, TILE_OP_STAGED_BRIEFED, TILE_NO_VALUES, count, types);
  for (int i = 0; i < count; i++)
    mlirValueReplaceAllUsesOfWith(own[i], result_at(briefed, i));
}
