// Plants faults in what the compiler really emits, one instruction at a time, and requires the simulator to report
// them.
#include "passes/pipeline/contract.h"
#include "runtime/launch/read_file.h"
#include "test/interpreter/rig.h"

#include <stdlib.h>

typedef enum Mutation { DROP, SET_PREDICATE, FLIP_PARITY } Mutation;

typedef struct Fault {
  const char *path;
  int sm;
  int64_t sizes[3];
  const char *target; // An op, or the kind of a tile.instr.
  Mutation mutation;
  const char *report; // Null where it depends on the instruction.
} Fault;

#define CASE(name) "../cases/run/" name ".mlir"

static const Fault faults[] = {
    {CASE("summed_area"), 90, {0}, "gpu.barrier", DROP, "race"},
    {CASE("add"), 90, {1025}, "ld.global", SET_PREDICATE, "out of bounds"},
    {CASE("add"), 90, {1025}, "st.global", SET_PREDICATE, "out of bounds"},
    {CASE("matmul"), 80, {64, 320, 96}, "gpu.barrier", DROP, "race"},
    {CASE("matmul"), 80, {64, 320, 96}, "cp.async.wait", DROP, "no wait for its group"},
    {CASE("matmul"), 90, {256, 320, 192}, "mbarrier.wait", FLIP_PARITY, NULL},
    // With one trip for each of many instances, the stages do not keep the producer from overtaking its briefs.
    {CASE("matmul"), 90, {2560, 32, 192}, "mbarrier.wait", DROP, NULL},
    {CASE("matmul"), 90, {256, 320, 192}, "mbarrier.expect", DROP, "deadlock"},
    {CASE("matmul"), 90, {256, 320, 192}, "wgmma.commit", DROP, "wgmma"},
    {CASE("matmul"), 90, {256, 320, 192}, "fence.async", DROP, "no proxy fence"},
    {CASE("attention"), 90, {2, 640}, "mbarrier.wait", FLIP_PARITY, NULL},
};

typedef struct Search {
  const char *target;
  int skip;
  MlirOperation found;
} Search;

static MlirWalkResult find_target(MlirOperation op, void *data) {
  Search *search = data;
  TileOpKind kind = tile_op_kind(op);
  if (kind == TILE_OP_UNKNOWN)
    return MlirWalkResultAdvance;
  const char *name = kind == TILE_OP_INSTR ? tile_view_instr(op).kind : tile_op_name(kind);
  if (strcmp(name, search->target) != 0 || search->skip-- > 0)
    return MlirWalkResultAdvance;
  search->found = op;
  return MlirWalkResultInterrupt;
}

static MlirValue insert_before(MlirOperation op, MlirOperation made) {
  mlirBlockInsertOwnedOperationBefore(mlirOperationGetBlock(op), op, made);
  return mlirOperationGetResult(made, 0);
}

static MlirValue constant_before(MlirOperation op, const char *text) {
  MlirStringRef source = mlirStringRefCreateFromCString(text);
  return insert_before(op, mlirOperationCreateParse(mlirOperationGetContext(op), source, source));
}

static void mutate(MlirOperation op, Mutation mutation) {
  if (mutation == DROP) {
    mlirOperationDestroy(op);
  } else if (mutation == SET_PREDICATE) {
    mlirOperationSetOperand(op, 1, constant_before(op, "arith.constant true"));
  } else {
    MlirValue operands[] = {mlirOperationGetOperand(op, 1), constant_before(op, "arith.constant 1 : i32")};
    MlirType type = mlirValueGetType(operands[0]);
    MlirOperationState state =
        mlirOperationStateGet(mlirStringRefCreateFromCString("arith.xori"), mlirOperationGetLocation(op));
    mlirOperationStateAddOperands(&state, 2, operands);
    mlirOperationStateAddResults(&state, 1, &type);
    mlirOperationSetOperand(op, 1, insert_before(op, mlirOperationCreate(&state)));
  }
}

static bool bind_zeros(Rig *rig, const TileContract *contract, const int64_t *sizes, TileCall *call) {
  TileOperand operands[TILE_MAX_ARGUMENTS];
  int64_t shapes[TILE_MAX_ARGUMENTS][TILE_MAX_RANK];
  for (int i = 0; i < contract->argument_count; i++) {
    const TileContractArgument *argument = &contract->arguments[i];
    int64_t bytes = tile_element_bytes(argument->element);
    for (int axis = 0; axis < argument->rank; axis++)
      bytes *= shapes[i][axis] =
          argument->extents[axis].size < 0 ? argument->extents[axis].number : sizes[argument->extents[axis].size];
    operands[i] = (TileOperand){.kind = argument->role == TILE_ROLE_SCALAR ? TILE_OPERAND_BITS : TILE_OPERAND_TENSOR,
                                .element = argument->element,
                                .rank = argument->rank,
                                .shape = shapes[i],
                                .base = (uintptr_t)tile_host_buffer(&rig->arena, bytes).memory};
  }
  TileError error;
  return CHECK(tile_bind(call, contract, operands, contract->argument_count, &error));
}

static void plant_each(Rig *rig, const Fault *fault, MlirOperation function, const TileCall *call,
                       const TileVariant *variant) {
  int planted = 0, caught = 0;
  for (;; planted++) {
    MlirOperation copy = mlirOperationClone(function);
    Search search = {fault->target, planted, {NULL}};
    mlirOperationWalk(copy, find_target, &search, MlirWalkPreOrder);
    bool found = !mlirOperationIsNull(search.found);
    if (found)
      mutate(search.found, fault->mutation);
    bool ran = tile_run_sim(&rig->arena, copy, call, variant, stdout);
    const char *messages = rig_take(rig);
    mlirOperationDestroy(copy);
    if (!found) { // So this run was of the code as it is.
      CHECK(ran);
      CHECK_STR(messages, "");
      break;
    }
    caught += !ran;
    if (!ran)
      CHECK(messages[0] != '0'); // It has a line.
    if (!ran && fault->report)
      CHECK_CONTAINS(messages, fault->report);
  }
  printf("%s on sm_%d, %s: caught %d of %d\n", fault->path, fault->sm, fault->target, caught, planted);
  CHECK(caught > 0);
  if (fault->mutation != SET_PREDICATE)
    CHECK_EQ(caught, planted); // A predicate may hold anyway for these sizes.
}

static void try_fault(Rig *rig, const Fault *fault) {
  void *text;
  size_t size;
  TileError error;
  if (!CHECK(tile_read_whole_file(fault->path, &text, &size, &error)))
    return;
  MlirModule source = tile_parse(rig->context, fault->path, text, size);
  free(text);
  MlirOperation module = mlirModuleGetOperation(source);
  TileContract contract;
  TileCall call;
  TileFacts facts;
  TileCompilation compilation;
  TileCompileOptions options = {
      .archs = &(TileArch){.sm = fault->sm}, .arch_count = 1, .facts = &facts, .stage = TILE_STAGE_GPU};
  if (CHECK(tile_prepare(&rig->arena, module, &(TilePrepareOptions){0})) &&
      CHECK(tile_build_contract(&rig->arena, mlirBlockGetFirstOperation(mlirModuleGetBody(source)), &contract)) &&
      bind_zeros(rig, &contract, fault->sizes, &call)) {
    tile_call_facts(&call, &facts);
    if (CHECK(tile_compile(&rig->arena, module, &options, &compilation))) {
      const TileVariant *variant = compilation.kernels[0].variants;
      plant_each(rig, fault, tile_compilation_function(&compilation, variant), &call, variant);
      tile_compilation_destroy(&compilation);
    }
  }
  mlirModuleDestroy(source);
}

int main(void) {
  for (int i = 0; i < TILE_COUNT_OF(faults); i++) {
    Rig rig;
    rig_open(&rig);
    try_fault(&rig, &faults[i]);
    rig_close(&rig);
  }
  return check_finish();
}
