// A libFuzzer target for the .tile reader, and for the binder on whatever contracts the reader lets through.
#include "runtime/contract/bind.h"
#include "runtime/contract/format.h"
#include "test/runtime/fixtures.h"

#include <stdlib.h>
#include <string.h>

static void use_variant(const TileCall *call, const TileVariant *variant) {
  TileError error;
  uint32_t grid[3];
  if (call->instances == 0 || !tile_variant_accepts(call, variant) || !tile_plan_grid(call, variant, 132, grid, &error))
    return;
  if (grid[0] == 0 || grid[0] > INT32_MAX || grid[0] % (uint32_t)variant->cluster != 0)
    abort();
  for (int i = 0; i < variant->parameter_count; i++)
    if (variant->parameters[i].kind != TILE_PARAMETER_TENSOR_MAP)
      tile_parameter_bits(call, variant, &variant->parameters[i]);
}

static void use_contract(const TileContract *contract) {
  TileOperand operands[TILE_MAX_ARGUMENTS];
  int64_t shapes[TILE_MAX_ARGUMENTS][TILE_MAX_RANK];
  for (int i = 0; i < contract->argument_count; i++) {
    const TileContractArgument *argument = &contract->arguments[i];
    for (int axis = 0; axis < argument->rank; axis++)
      shapes[i][axis] = argument->extents[axis].size < 0 ? argument->extents[axis].number : 8;
    TileOperandKind kind = argument->role == TILE_ROLE_SCALAR ? TILE_OPERAND_INTEGER : TILE_OPERAND_TENSOR;
    operands[i] =
        (TileOperand){kind, argument->element, argument->rank, (uint64_t)(i + 1) << 12, shapes[i], NULL, 1, 0};
  }
  TileCall call;
  TileError error;
  if (!tile_bind(&call, contract, operands, contract->argument_count, &error))
    return;
  tile_choose_variant(&call, 103, 99 << 10, &error);
  for (int i = 0; i < contract->variant_count; i++)
    use_variant(&call, &contract->variants[i]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  TileError error;
  tile_file_free(tile_file_decode(data, size, &error));
  if (size < TILE_HEADER_BYTES)
    return 0;
  // Mutation alone would never get past the checksum.
  void *sealed = memcpy(malloc(size), data, size);
  fixture_seal(sealed, size);
  TileFile *file = tile_file_decode(sealed, size, &error);
  free(sealed);
  if (!file)
    return 0;
  for (int i = 0; i < file->kernel_count; i++)
    use_contract(&file->kernels[i]);
  if (!tile_file_encode(file, &sealed, &size, &error))
    abort();
  free(sealed);
  tile_file_free(file);
  return 0;
}
