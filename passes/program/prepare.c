// From a module of functions to one of kernels: picks the functions, inlines their calls, and runs the graph compiler.
#include "passes/from_linalg/ops.h"
#include "passes/from_linalg/passes.h"
#include "passes/pipeline/variants.h"
#include "passes/program/plan.h"
#include "passes/program/program.h"
#include "passes/target/target.h"

#include <string.h>

enum { MAX_CALL_DEPTH = 32, MAX_CALLS = 100000 };

static bool is_definition(MlirOperation op) { return tile_op_is_named(op, "func.func") && tile_op_block(op, 0).ptr; }

bool tile_holds_only_functions(MlirOperation module) {
  bool has_function = false;
  TILE_FOR_EACH_OP (op, tile_op_block(module, 0)) {
    if (tile_op_kind(op) == TILE_OP_KERNEL)
      return false;
    has_function |= is_definition(op);
  }
  return has_function;
}

static bool choose_functions(TileArena *arena, MlirOperation module, const char *name, TileOpList *chosen) {
  TileString names = {0};
  TILE_FOR_EACH_OP (op, tile_op_block(module, 0)) {
    if (!is_definition(op))
      continue;
    tile_string_printf(arena, &names, "%s@%s", names.text ? ", " : "", tile_symbol_name(op));
    MlirAttribute visibility = tile_attribute(op, "sym_visibility");
    if (name ? strcmp(name, tile_symbol_name(op)) == 0
             : !visibility.ptr || strcmp(mlirStringAttrGetValue(visibility).data, "public") == 0)
      TILE_PUSH(arena, chosen, op);
  }
  return chosen->count ||
         tile_error(mlirOperationGetLocation(module), "there is no %s%s; the file has %s",
                    name ? "function @" : "public function", name ? name : "", names.text ? names.text : "none");
}

static bool is_one_block(MlirOperation function) {
  return is_definition(function) && !mlirBlockGetNextInRegion(tile_op_block(function, 0)).ptr;
}

// Each round inlines the calls that the one before brought in.
static bool inline_calls(TileArena *arena, MlirSymbolTable symbols, MlirOperation function) {
  for (int depth = 0, total = 0, before = -1; total > before; depth++) {
    before = total;
    TileOpList ops = tile_host_ops(arena, function);
    for (int i = 0; i < ops.count; i++) {
      MlirOperation call = ops.items[i];
      if (!tile_op_is_named(call, "func.call"))
        continue;
      MlirOperation callee = mlirSymbolTableLookup(symbols, tile_callee_name(call));
      if (!is_one_block(callee) || mlirOperationEqual(callee, function) || depth == MAX_CALL_DEPTH ||
          ++total > MAX_CALLS)
        return tile_op_error(call, "cannot be part of a program: its callee must be one block, and not be recursive");
      MlirValue *arguments = TILE_NEW(arena, MlirValue, mlirOperationGetNumOperands(call));
      MlirValue *results = TILE_NEW(arena, MlirValue, mlirOperationGetNumResults(call));
      for (int k = 0; k < mlirOperationGetNumOperands(call); k++)
        arguments[k] = mlirOperationGetOperand(call, k);
      TileCursor cursor = tile_cursor_before(call);
      tile_emit_block(arena, &cursor, tile_op_block(callee, 0), arguments, results);
      for (int k = 0; k < mlirOperationGetNumResults(call); k++)
        mlirValueReplaceAllUsesOfWith(mlirOperationGetResult(call, k), results[k]);
      mlirOperationDestroy(call);
    }
  }
  return true;
}

static MlirValue before_reshapes(MlirValue tensor) {
  for (MlirOperation op; tile_op_is_reshape(op = tile_defining_op(tensor));)
    tensor = mlirOperationGetOperand(op, 0);
  return tensor;
}

// Each result needs a kernel that writes it, so an argument, a constant or an earlier result is copied.
static bool give_results_writers(TileArena *arena, MlirOperation function) {
  MlirOperation end = tile_last_op(tile_op_block(function, 0));
  TileCursor cursor = tile_cursor_before(end);
  TileMap taken = {0};
  if (!mlirOperationGetNumOperands(end))
    return tile_op_error(function, "cannot be a program: it has no result");
  for (int i = 0; i < mlirOperationGetNumOperands(end); i++) {
    MlirValue result = mlirOperationGetOperand(end, i), source = before_reshapes(result);
    if (!tile_is_device_tensor(mlirValueGetType(result)))
      return tile_op_error(function, "cannot be a program: result %d is a %s, not a tensor that a kernel can write", i,
                           TILE_TYPE_TEXT(mlirValueGetType(result)));
    MlirOperation op = tile_defining_op(source);
    if (!op.ptr || tile_op_kind(op) == TILE_OP_ARITH_CONSTANT || tile_op_is_named(op, "tensor.empty") ||
        tile_map_get(&taken, source.ptr)) {
      TileGeneric copy = TILE_BEGIN_GENERIC(&cursor, {result, NULL},
                                            {tile_emit_empty_like(&cursor, result, tile_element_of(result)), NULL});
      MlirValue copied = tile_end_generic(&copy, tile_generic_element(&copy, 0));
      mlirOperationSetOperand(end, i, tile_emit_cast(&cursor, "tensor.cast", copied, mlirValueGetType(result)));
    }
    tile_map_put(arena, &taken, source.ptr, &taken);
  }
  return true;
}

static void load_dialects(MlirContext context) {
  static const char *const names[] = {"tile", "bufferization", "cf", "linalg", "memref", "tensor"};
  for (int i = 0; i < TILE_COUNT_OF(names); i++)
    mlirContextGetOrLoadDialect(context, mlirStringRefCreateFromCString(names[i]));
}

static void erase_other_functions(MlirOperation module, const TileOpList *chosen) {
  int next_chosen = 0;
  for (MlirOperation op = mlirBlockGetFirstOperation(tile_op_block(module, 0)), next; op.ptr; op = next) {
    next = mlirOperationGetNextInBlock(op);
    if (next_chosen < chosen->count && mlirOperationEqual(op, chosen->items[next_chosen]))
      next_chosen++;
    else if (tile_op_is_named(op, "func.func"))
      mlirOperationDestroy(op);
  }
}

// Each kernel sets itself up while the one before it ends.
static void overlap_launches(MlirOperation module) {
  MlirAttribute one = mlirIntegerAttrGet(mlirIntegerTypeGet(mlirOperationGetContext(module), 64), 1);
  TILE_FOR_EACH_OP (op, tile_op_block(module, 0))
    if (tile_op_kind(op) == TILE_OP_KERNEL)
      tile_set_attribute(op, "dependent_launch", one);
}

static bool form_kernels(TileArena *arena, MlirOperation module, TileOpList chosen, const TileCompileOptions *options) {
  bool ok = true;
  MlirSymbolTable symbols = mlirSymbolTableCreate(module);
  for (int i = 0; ok && i < chosen.count; i++)
    ok = (is_one_block(chosen.items[i]) || tile_op_error(chosen.items[i], "cannot be a program: it has branches")) &&
         inline_calls(arena, symbols, chosen.items[i]);
  mlirSymbolTableDestroy(symbols);
  for (int i = 0; ok && i < chosen.count; i++)
    ok = give_results_writers(arena, chosen.items[i]);
  if (!ok)
    return false;
  erase_other_functions(module, &chosen);
  bool has_clusters = true, has_dependent_launch = true; // With no architecture, sim takes one that has both.
  for (int i = 0; i < options->arch_count; i++) {
    has_clusters &= tile_target_of(options->archs[i])->most_cluster > 1;
    has_dependent_launch &= tile_target_of(options->archs[i])->has_dependent_launch;
  }
  if (!tile_from_linalg(arena, module, has_clusters))
    return false;
  if (has_dependent_launch)
    overlap_launches(module);
  return true;
}

bool tile_compile_programs(TileArena *arena, MlirOperation module, const char *function,
                           const TilePrepareOptions *prepare, TileCompileOptions options, TileCompilation *result) {
  load_dialects(mlirOperationGetContext(module));
  TileOpList chosen = {0};
  TileFile file = {0};
  if (!choose_functions(arena, module, function, &chosen) || !form_kernels(arena, module, chosen, &options) ||
      !tile_prepare(arena, module, prepare) || !(file.kernels = tile_contracts_in(arena, module, &file.kernel_count)))
    return false;
  TileBytes *encoded = TILE_NEW(arena, TileBytes, chosen.count);
  TileHostProgram *programs = TILE_NEW(arena, TileHostProgram, chosen.count);
  for (int i = 0; i < chosen.count; i++) {
    TileError error;
    if (!tile_plan_program(arena, chosen.items[i], &encoded[i]))
      return false;
    if (!tile_program_decode(encoded[i], &file, &programs[i], &error))
      return tile_op_error(chosen.items[i], "cannot be a program: %s", error.message);
  }
  if (options.arch_count) {
    options.kernel_facts = tile_program_facts(arena, programs, chosen.count, file.kernels, file.kernel_count);
    if (!tile_compile(arena, module, &options, result))
      return false;
  } else {
    *result = (TileCompilation){.module = mlirModuleCreateEmpty(mlirOperationGetLocation(module)),
                                .kernels = (TileContract *)file.kernels,
                                .kernel_count = file.kernel_count};
  }
  result->functions = encoded;
  result->function_count = chosen.count;
  return true;
}
