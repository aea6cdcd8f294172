// A lone warp group leaves the tensor cores idle during its math. Two such blocks on a multiprocessor fill each other's
// gaps, if each can do with half of its registers and shared memory.
#include "passes/analysis/dependence.h"
#include "passes/analysis/pressure.h"
#include "passes/schedule/scheduler.h"

// ptxas holds each instruction to the registers that a thread starts with.
enum { WIDEST = 192 };

static void leave_in_shared(Variant *V, MlirValue value, TileMap *unheld) {
  tile_map_put(V->arena, unheld, value.ptr, V);
  TILE_FOR_EACH_USE (use, value)
    if (result_count(user_of(use)) == 1 && read_behind(result_of(user_of(use))).ptr)
      leave_in_shared(V, result_of(user_of(use)), unheld);
}

bool gains_by_pairs(Variant *V, const Streams *streams) {
  TileOps products = tile_ops_of_kind(V->arena, V->kernel_op, TILE_OP_MATMUL);
  bool has_math = false;
  for (int i = 0; i < products.count; i++) {
    MlirOperation loop = parent_of(products.items[i]);
    if (product_of(V, products.items[i]).n > WIDEST)
      return false;
    has_math |= tile_op_kind(loop) == TILE_OP_SCF_FOR && follows_product(V, loop, products.items[i]);
  }
  if (!has_math || V->threads != GROUP_THREADS)
    return false;
  TileMap unheld = lazy_values(V);
  int kept = LEAST_PRODUCER_REGISTERS;
  FOR_STREAMS (stream, streams) {
    if (stream->direct)
      leave_in_shared(V, result_of(stream->read), &unheld);
    kept = stream->method == TILE_COPY_TMA ? kept : COPYING_PRODUCER_REGISTERS;
  }
  Pressure pressure = pressure_of(V, V->threads, &unheld);
  return pressure_peak(&pressure) <= paired_registers(kept) - OTHER_REGISTERS;
}
