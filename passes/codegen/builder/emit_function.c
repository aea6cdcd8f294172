// Turns the live nodes into MLIR ops.
#include "passes/codegen/builder/node.h"
#include "passes/codegen/builder/op.h"

#include <mlir-c/BuiltinAttributes.h>
#include <mlir-c/BuiltinTypes.h>
#include <string.h>

typedef struct Emitter {
  TileArena *arena;
  MlirContext context;
  MlirType types[TILE_ELEMENT_COUNT];
  MlirAttribute contract;
} Emitter;

static void emit_region(Emitter *e, const IrRegion *region, MlirBlock block);

static MlirAttribute integer_attribute(Emitter *e, TileElement type, int64_t value) {
  return mlirIntegerAttrGet(e->types[type], value);
}

// Floats go by their bits, which keeps the payload of a NaN.
static MlirAttribute constant_attribute(Emitter *e, Val node) {
  if (!tile_element_is_float(node->type))
    return integer_attribute(e, node->type, node->number);
  uint64_t bits = (uint64_t)node->number & (UINT64_MAX >> (64 - ir_bits(node)));
  return op_parse_attribute(
      e->context, tile_arena_printf(e->arena, "0x%llX : %s", (unsigned long long)bits, tile_element_name(node->type)));
}

// Whether the value at this position of a region op's lists is kept.
static bool kept(Val owner, int position) {
  return owner->kind == TILE_OP_SCF_WHILE || owner->kind == TILE_OP_INSTR || owner->results[position]->live;
}

static void add_argument(Emitter *e, MlirBlock block, Val argument) {
  argument->value = mlirBlockAddArgument(block, e->types[argument->type], argument->location);
}

static MlirRegion emit_body(Emitter *e, Val owner, const IrRegion *region) {
  MlirRegion result = mlirRegionCreate();
  if (!region)
    return result;
  MlirBlock block = mlirBlockCreate(0, NULL, NULL);
  mlirRegionAppendOwnedBlock(result, block);
  int arguments = region->argument_count, yields = region->yield_count;
  if (owner->kind == TILE_OP_SCF_FOR)
    add_argument(e, block, region->arguments[--arguments]);
  for (int i = 0; i < arguments; i++)
    if (kept(owner, i))
      add_argument(e, block, region->arguments[i]);
  emit_region(e, region, block);
  bool condition = owner->kind == TILE_OP_SCF_WHILE && region == owner->regions[0];
  MlirOperationState state =
      op_begin(tile_op_name(condition ? TILE_OP_SCF_CONDITION : TILE_OP_SCF_YIELD), owner->location);
  if (condition)
    op_operand(&state, region->yields[--yields]->value);
  for (int i = 0; i < yields; i++)
    if (kept(owner, i))
      op_operand(&state, region->yields[i]->value);
  op_append(&state, block);
  return result;
}

static void add_attributes(Emitter *e, Val node, MlirOperationState *state) {
  static const char *const shuffles[] = {"#gpu<shuffle_mode xor>", "#gpu<shuffle_mode up>", "#gpu<shuffle_mode idx>"};
  int64_t params[IR_MAX_PARAMS];
  switch (node->kind) {
  case TILE_OP_ARITH_CONSTANT: op_attribute(state, "value", constant_attribute(e, node)); break;
  case TILE_OP_ARITH_CMPI:
  case TILE_OP_ARITH_CMPF: op_attribute(state, "predicate", integer_attribute(e, TILE_I64, node->number)); break;
  case TILE_OP_GPU_SHUFFLE:
    op_attribute(state, "mode", op_parse_attribute(e->context, shuffles[node->number]));
    op_result(state, e->types[TILE_I1]);
    break;
  case TILE_OP_GPU_PRINTF: op_attribute(state, "format", op_string(e->context, node->format)); break;
  case TILE_OP_INSTR:
    for (int i = 0; i < node->param_count; i++)
      params[i] = node->params[i];
    op_attribute(state, "kind", op_string(e->context, tile_instr_name((TileInstr)node->number)));
    op_attribute(state, "params", mlirDenseI64ArrayGet(e->context, node->param_count, params));
    break;
  default:
    if (node->flags & TILE_FLAG_CONTRACT)
      op_attribute(state, "fastmath", e->contract);
  }
}

static void emit_gpu_id(Emitter *e, Val node, MlirBlock block) {
  static const char *const dimensions[] = {"#gpu<dim x>", "#gpu<dim y>", "#gpu<dim z>"};
  MlirOperationState state = op_begin(tile_op_name(node->kind), node->location);
  op_attribute(&state, "dimension", op_parse_attribute(e->context, dimensions[node->number]));
  op_result(&state, mlirIndexTypeGet(e->context));
  MlirValue index = mlirOperationGetResult(op_append(&state, block), 0);
  state = op_begin(tile_op_name(TILE_OP_ARITH_INDEX_CASTUI), node->location);
  op_operand(&state, index);
  op_result(&state, e->types[TILE_I32]);
  node->value = mlirOperationGetResult(op_append(&state, block), 0);
}

static void emit_node(Emitter *e, Val node, MlirBlock block) {
  MlirOperationState state = op_begin(tile_op_name(node->kind), node->location);
  for (int i = 0; i < node->operand_count; i++)
    if (node->kind != TILE_OP_SCF_FOR || i < 3 || kept(node, i - 3))
      op_operand(&state, node->operands[i]->value);
  if (node->type != IR_VOID)
    op_result(&state, e->types[node->type]);
  for (int i = 0; i < node->result_count; i++)
    if (kept(node, i))
      op_result(&state, e->types[node->results[i]->type]);
  add_attributes(e, node, &state);
  int regions = node->kind == TILE_OP_SCF_FOR ? 1 : node->regions[0] ? 2 : 0;
  for (int i = 0; i < regions; i++) {
    MlirRegion region = emit_body(e, node, node->regions[i]);
    mlirOperationStateAddOwnedRegions(&state, 1, &region);
  }
  MlirOperation op = op_append(&state, block);
  if (node->type != IR_VOID)
    node->value = mlirOperationGetResult(op, 0);
  for (int i = 0, position = 0; i < node->result_count; i++)
    if (kept(node, i))
      node->results[i]->value = mlirOperationGetResult(op, position++);
}

static void emit_region(Emitter *e, const IrRegion *region, MlirBlock block) {
  for (Val node = region->first; node; node = node->next) {
    if (!node->live)
      continue;
    if (node->kind == TILE_OP_GPU_THREAD_ID || node->kind == TILE_OP_GPU_BLOCK_ID || node->kind == TILE_OP_GPU_GRID_DIM)
      emit_gpu_id(e, node, block);
    else
      emit_node(e, node, block);
  }
}

bool ir_emit(Ir *b, IrFunction function, MlirBlock module_body) {
  ir_mark_live(b);
  int most_live = ir_order(b, function.has_taps);
  ir_reduce_strides(b);
  if (!ir_check_size(b, most_live))
    return false;

  MlirContext context = mlirLocationGetContext(b->location);
  Emitter e = {
      .arena = b->arena, .context = context, .contract = op_parse_attribute(context, "#arith.fastmath<contract>")};
  for (int type = 0; type < TILE_ELEMENT_COUNT; type++)
    e.types[type] = tile_element_type(context, (TileElement)type);
  e.types[IR_TENSOR_MAP] = op_parse_type(context, "!llvm.ptr");

  MlirBlock block = mlirBlockCreate(0, NULL, NULL);
  MlirType *types = TILE_NEW(b->arena, MlirType, b->entry->argument_count);
  MlirAttribute *attributes = TILE_NEW(b->arena, MlirAttribute, b->entry->argument_count);
  int count = 0;
  bool any_map = false;
  for (int i = 0; i < b->entry->argument_count; i++) {
    Val parameter = b->entry->arguments[i];
    if (!parameter->live)
      continue;
    bool map = parameter->type == IR_TENSOR_MAP;
    any_map |= map;
    add_argument(&e, block, parameter);
    types[count] = e.types[parameter->type];
    attributes[count++] =
        op_parse_attribute(context, map ? "{llvm.byval = !llvm.array<128 x i8>, llvm.align = 64 : i64}" : "{}");
  }
  emit_region(&e, b->entry, block);
  MlirOperationState state = op_begin(tile_op_name(TILE_OP_GPU_RETURN), b->location);
  op_append(&state, block);

  state = op_begin(tile_op_name(TILE_OP_GPU_FUNC), b->location);
  op_attribute(&state, "sym_name", op_string(context, function.name));
  op_attribute(&state, "function_type", mlirTypeAttrGet(mlirFunctionTypeGet(context, count, types, 0, NULL)));
  op_attribute(&state, "gpu.kernel", mlirUnitAttrGet(context));
  op_attribute(&state, "known_block_size", mlirDenseI32ArrayGet(context, 3, (int32_t[]){function.threads, 1, 1}));
  if (any_map)
    op_attribute(&state, "arg_attrs", mlirArrayAttrGet(context, count, attributes));
  if (function.resident)
    op_attribute(&state, "nvvm.minctasm", integer_attribute(&e, TILE_I32, function.resident));
  MlirRegion region = mlirRegionCreate();
  mlirRegionAppendOwnedBlock(region, block);
  mlirOperationStateAddOwnedRegions(&state, 1, &region);
  op_append(&state, module_body);
  return true;
}
