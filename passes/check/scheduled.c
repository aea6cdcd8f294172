// The ops that the schedule brings: rings, roles and what goes in them.
#include "passes/analysis/briefs.h"
#include "passes/analysis/buffers.h"
#include "passes/analysis/products.h"
#include "passes/check/check.h"

enum { MOST_STAGES = 16, MOST_STORE_BUFFERS = 16 };

static bool is_in_role(MlirOperation op, bool of_consumers) {
  MlirOperation roles = enclosing(op, TILE_OP_STAGED_ROLES);
  return roles.ptr && tile_ancestor_in(tile_op_block(roles, of_consumers), op).ptr;
}

static bool check_ring(Variant *V, MlirOperation op) {
  int stages = tile_get_int(op, TILE_KEY_STAGES), least = ring_has_producer(op) ? 1 : 2;
  if (stages < least || stages > MOST_STAGES)
    return tile_op_error(op, "needs %d to %d stages", least, MOST_STAGES);
  int count = tile_ring_buffer_count(op);
  bool valid = count > 0 && V->threads > 1;
  for (int i = 0, bytes = 0; valid && i < count; i++)
    valid = tile_view_shape(tile_ring_buffer(op, i), &(TileShape){0}) && shared_of_type(V, tile_ring_buffer(op, i)) &&
            (bytes += shared_of_type(V, tile_ring_buffer(op, i))->bytes) <= V->target->shared_bytes;
  return valid || tile_op_error(op, "needs tiles in shared memory as its buffers, and a block to hold them");
}

static bool is_on_its_side(MlirOperation op, TileOpKind kind, MlirOperation ring) {
  if (tile_has(ring, TILE_KEY_BY_TURNS))
    return is_in_role(op, true) && kind != TILE_OP_STAGED_RETAKE && kind != TILE_OP_STAGED_COPY &&
           !enclosing(ring, TILE_OP_STAGED_ROLES).ptr;
  if (kind == TILE_OP_STAGED_FILL)
    return false;
  if (ring_has_producer(ring))
    return is_in_role(op,
                      kind != TILE_OP_STAGED_ACQUIRE && kind != TILE_OP_STAGED_COPY && kind != TILE_OP_STAGED_COMMIT);
  return !enclosing(op, TILE_OP_STAGED_ROLES).ptr && kind != TILE_OP_STAGED_RELEASE && kind != TILE_OP_STAGED_RETAKE;
}

static bool check_ring_use(MlirOperation op, TileOpKind kind) {
  bool advances = kind == TILE_OP_STAGED_ACQUIRE || kind == TILE_OP_STAGED_TAKE;
  MlirOperation ring = tile_defining_op(operand_of(op, advances ? 0 : operand_count(op) - 2));
  if (tile_op_kind(ring) != TILE_OP_STAGED_RING)
    return tile_op_error(op, "needs the result of a tile_gpu.ring");
  if (!is_on_its_side(op, kind, ring))
    return tile_op_error(op, "is not in the role that this side of its ring belongs to");
  int buffer = tile_get_int(op, TILE_KEY_BUFFER);
  if (tile_has(op, TILE_KEY_BUFFER) &&
      (buffer < 0 || buffer >= tile_ring_buffer_count(ring) ||
       (result_count(op) && !mlirTypeEqual(mlirValueGetType(result_of(op)), tile_ring_buffer(ring, buffer)))))
    return tile_op_error(op, "names a buffer that its ring does not have");
  MlirAttribute nowhere = {NULL};
  return kind != TILE_OP_STAGED_FILL ||
         mlirTypeEqual(tile_type_with_encoding(mlirValueGetType(operand_of(op, 0)), nowhere),
                       tile_type_with_encoding(tile_ring_buffer(ring, buffer), nowhere)) ||
         tile_op_error(op, "needs a tile of its buffer's type");
}

// setmaxnreg moves registers in eights, from the producer to the consumers.
static bool check_registers(Variant *V, MlirOperation op) {
  int registers[2];
  bool valid =
      tile_get_ints(op, TILE_KEY_REGISTERS, 2, registers) == 2 && registers[0] >= 24 && registers[0] <= registers[1] &&
      registers[1] <= 256 && (registers[0] | registers[1]) % 8 == 0 &&
      registers[0] * GROUP_THREADS + registers[1] * V->threads <= REGISTERS_PER_SM >> tile_has(V->op, TILE_KEY_PAIRED);
  return valid || !tile_has(op, TILE_KEY_REGISTERS) ||
         tile_op_error(op, "needs two multiples of 8 as its registers, which a multiprocessor can give");
}

static bool check_roles(Variant *V, MlirOperation op) {
  int cluster = max_int(1, tile_get_int(op, TILE_KEY_CLUSTER)), axis = tile_get_int(op, TILE_KEY_CLUSTER_AXIS);
  int band = tile_get_int(op, TILE_KEY_BAND);
  MlirOperation before = mlirBlockGetFirstOperation(V->kernel.body);
  while (tile_op_kind(before) == TILE_OP_STAGED_RING)
    before = mlirOperationGetNextInBlock(before);
  if (!mlirOperationEqual(before, op) || tile_op_kind(mlirOperationGetNextInBlock(op)) != TILE_OP_RETURN)
    return tile_op_error(op, "has to be all of its kernel, but for the rings before it");
  if (!V->target->has_warp_groups || V->threads % GROUP_THREADS || V->threads + GROUP_THREADS > TILE_MAX_BLOCK_THREADS)
    return tile_op_error(op, "needs an architecture with warp groups, and whole ones with room for one more");
  for (int role = 0; role < 2; role++) {
    MlirOperation first = mlirBlockGetFirstOperation(tile_op_block(op, role));
    if (tile_op_kind(first) != TILE_OP_STAGED_INSTANCES || mlirOperationGetNextInBlock(first).ptr)
      return tile_op_error(op, "needs one tile_gpu.instances, and nothing else, in each role");
  }
  if (cluster > TILE_PORTABLE_CLUSTER || (cluster & (cluster - 1) && cluster != V->blocks) || axis < 0 ||
      (axis >= V->kernel.rank && cluster > V->blocks) || band < 0 || band > UINT16_MAX || (band && V->kernel.rank < 2))
    return tile_op_error(op, "has a cluster or a band that its grid cannot have");
  if ((unsigned)tile_get_int(op, TILE_KEY_STORE_BUFFERS) > MOST_STORE_BUFFERS)
    return tile_op_error(op, "can have at most %d store buffers", MOST_STORE_BUFFERS);
  return check_registers(V, op);
}

static bool is_variable_around(MlirValue value, MlirOperation op) {
  MlirOperation loop = tile_value_owner(value);
  return tile_op_kind(loop) == TILE_OP_SCF_FOR && mlirValueEqual(loop_variable(loop), value) &&
         tile_op_is_within(op, loop);
}

static bool check_ahead(MlirOperation op) {
  MlirType type = mlirValueGetType(result_of(op));
  bool valid =
      (mlirTypeIsAIndex(type) || mlirTypeIsAInteger(type)) && (unsigned)tile_get_int(op, TILE_KEY_TRIPS) <= MOST_STAGES;
  for (int i = 0; i < operand_count(op); i++)
    valid &= mlirTypeEqual(mlirValueGetType(operand_of(op, i)), type);
  if (!valid)
    return tile_op_error(op, "needs integers of one type, and 0 to %d trips", MOST_STAGES);
  return operand_count(op) == TILE_FOR_BOUNDS || is_variable_around(operand_of(op, TILE_FOR_BOUNDS), op) ||
         tile_op_error(op, "has to count from the variable of a loop around it");
}

static bool check_start(MlirOperation op) {
  Shape a = shape_of(operand_of(op, 0)), b = shape_of(operand_of(op, 1)), c = shape_of(result_of(op));
  return (a.rank == 2 && b.rank == 2 && c.rank == 2 && a.extents[0] == c.extents[0] && a.extents[1] == b.extents[0] &&
          b.extents[1] == c.extents[1] && element_of(operand_of(op, 0)) == element_of(operand_of(op, 1)) &&
          tile_element_is_float(element_of(operand_of(op, 0))) == tile_element_is_float(element_of(result_of(op)))) ||
         tile_op_error(op, "needs an M x K and a K x N tile of one type, and M x N sums of that kind");
}

static bool check_await(MlirOperation op) {
  bool valid = result_count(op) <= operand_count(op) && tile_get_int(op, TILE_KEY_PENDING) >= 0;
  for (int i = 0; valid && i < operand_count(op); i++)
    valid = i < result_count(op)
                ? mlirTypeEqual(mlirValueGetType(operand_of(op, i)), mlirValueGetType(result_at(op, i)))
                : is_shared(operand_of(op, i));
  return valid || tile_op_error(op, "needs a sum of the type of each result, and then only tiles in shared memory");
}

static bool is_first_in_consumers(MlirOperation op, MlirOperation roles) {
  MlirOperation instances = mlirBlockGetFirstOperation(tile_op_block(roles, 1));
  return mlirOperationEqual(mlirBlockGetFirstOperation(tile_op_block(instances, 0)), op);
}

// The roles around it have been checked.
static bool check_brief(Variant *V, MlirOperation op) {
  MlirOperation roles = parent_of(parent_of(op)), brief = find_brief(roles);
  if (tile_op_kind(op) == TILE_OP_STAGED_BRIEFED) {
    bool valid = brief.ptr && is_first_in_consumers(op, roles) && result_count(op) == operand_count(brief);
    for (int i = 0; valid && i < result_count(op); i++)
      valid = mlirTypeEqual(mlirValueGetType(result_at(op, i)), mlirValueGetType(operand_of(brief, i)));
    return valid || tile_op_error(op, "has to be the consumers' first op, with the types of the producer's brief");
  }
  TileOps briefed = brief.ptr ? tile_ops_of_kind(V->arena, roles, TILE_OP_STAGED_BRIEFED) : (TileOps){0};
  bool valid = mlirOperationEqual(op, brief) && briefed.count && operand_count(op) <= MOST_BRIEFED;
  for (int i = 0; i < operand_count(op); i++)
    valid &= can_brief(mlirValueGetType(operand_of(op, i)));
  TileOps acquires = valid ? tile_ops_of_kind(V->arena, parent_of(op), TILE_OP_STAGED_ACQUIRE) : (TileOps){0};
  if (acquires.count)
    valid = mlirOperationIsBeforeInBlock(op, tile_ancestor_in(mlirOperationGetBlock(op), acquires.items[0]));
  return valid ||
         tile_op_error(
             op,
             "has to come once, before the producer's first acquire, with at most %d integers for a tile_gpu.briefed",
             MOST_BRIEFED);
}

static bool is_for_consumers(TileOpKind kind) {
  return is_product(kind) || kind == TILE_OP_STAGED_WRITE || kind == TILE_OP_STAGED_AWAIT ||
         kind == TILE_OP_STAGED_PIN || kind == TILE_OP_STAGED_COLLECT || kind == TILE_OP_PRINT;
}

bool check_scheduled(Variant *V, MlirOperation op) {
  TileOpKind kind = tile_op_kind(op);
  if (is_for_consumers(kind) && is_in_role(op, false))
    return tile_op_error(op, "cannot be in the producer");
  if ((kind == TILE_OP_STAGED_AWAIT || kind == TILE_OP_STAGED_PIN) && !V->target->has_warp_groups)
    return tile_op_error(op, "needs an architecture with warp groups");
  switch (kind) {
  case TILE_OP_STAGED_RING: return check_ring(V, op);
  case TILE_OP_STAGED_ROLES: return check_roles(V, op);
  case TILE_OP_STAGED_COPY:
  case TILE_OP_STAGED_FILL:
  case TILE_OP_STAGED_ACQUIRE:
  case TILE_OP_STAGED_COMMIT:
  case TILE_OP_STAGED_TAKE:
  case TILE_OP_STAGED_RETAKE:
  case TILE_OP_STAGED_BUFFER:
  case TILE_OP_STAGED_RELEASE: return check_ring_use(op, kind);
  case TILE_OP_STAGED_BRIEF:
  case TILE_OP_STAGED_BRIEFED: return check_brief(V, op);
  case TILE_OP_STAGED_AHEAD: return check_ahead(op);
  case TILE_OP_STAGED_START: return check_start(op);
  case TILE_OP_STAGED_AWAIT: return check_await(op);
  case TILE_OP_STAGED_INSTANCES:
    return tile_op_kind(parent_of(op)) == TILE_OP_STAGED_ROLES || tile_op_error(op, "has to be directly in a role");
  case TILE_OP_STAGED_SEND:
  case TILE_OP_STAGED_TAKE_TURN:
  case TILE_OP_STAGED_PASS_TURN:
    return (is_in_role(op, true) && (kind != TILE_OP_STAGED_SEND || is_variable_around(operand_of(op, 0), op))) ||
           tile_op_error(op, "has to be in the consumers, and a send in the loop whose variable it takes");
  default: return true;
  }
}
