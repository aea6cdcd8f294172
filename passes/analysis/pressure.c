#include "passes/analysis/pressure.h"

enum { MOST_LAZY_DEPTH = 12 };

static bool is_cheap(MlirOperation op, TileOpKind kind) {
  switch (kind) {
  case TILE_OP_ARITH_DIVF:
  case TILE_OP_ARITH_REMF: return false;
  case TILE_OP_RESHAPE: return shapes_differ_by_ones(shape_of(operand_of(op, 0)), shape_of(result_of(op)));
  case TILE_OP_TRANSPOSE:
  case TILE_OP_CONVERT: return true;
  default: return tile_op_is_arith(kind);
  }
}

TileMap lazy_values(Variant *V) {
  TileMap lazy = {0};
  TileOps ops = tile_ops_within(V->arena, V->kernel_op);
  for (int n = 0; n < ops.count; n++) {
    MlirOperation op = ops.items[n];
    TileOpKind kind = tile_op_kind(op);
    bool always = kind == TILE_OP_BROADCAST || kind == TILE_OP_IOTA || kind == TILE_OP_STAGED_LIVE;
    if (result_count(op) != 1 || !is_tile(result_of(op)) || (!always && !is_cheap(op, kind)))
      continue;
    int depth = 0;
    for (int i = 0; i < operand_count(op); i++) {
      const int *below = tile_map_get(&lazy, operand_of(op, i).ptr);
      depth = max_int(depth, below ? *below + 1 : !always && is_tile(operand_of(op, i)) ? MOST_LAZY_DEPTH + 1 : 0);
    }
    if (depth <= MOST_LAZY_DEPTH)
      tile_map_put(V->arena, &lazy, result_of(op).ptr, tile_arena_copy(V->arena, &depth, 1, sizeof depth));
  }
  return lazy;
}

int tile_registers(Variant *V, MlirValue value, int threads) {
  if (!is_tile(value) || is_shared(value))
    return 0;
  const Layout *layout = layout_of(V, value);
  Shape shape = shape_of(value);
  int slots = layout ? layout->registers : ceil_div(shape_count(&shape), threads);
  return ceil_div(slots * tile_element_bytes(element_of(value)), 4);
}

// An op's regions lie between its two numbers.
typedef struct Span {
  int start, end;
} Span;

static Span span_of(const Pressure *pressure, MlirOperation op) {
  return *(const Span *)tile_map_get(&pressure->numbers, op.ptr);
}

static void number_block(Variant *V, Pressure *pressure, MlirBlock block) {
  TILE_FOR_EACH_OP (op, block) {
    Span *span = TILE_NEW(V->arena, Span, 1);
    span->start = ++pressure->count;
    for (int i = 0; i < region_count(op); i++)
      if (tile_op_block(op, i).ptr)
        number_block(V, pressure, tile_op_block(op, i));
    span->end = region_count(op) ? ++pressure->count : span->start;
    tile_map_put(V->arena, &pressure->numbers, op.ptr, span);
  }
}

// A value that a loop uses lives to the loop's end.
static void add_life(Variant *V, Pressure *pressure, MlirValue value, MlirBlock block, int birth, int threads) {
  int registers = tile_registers(V, value, threads), death = birth;
  TILE_FOR_EACH_USE (use, value) {
    MlirOperation user = user_of(use);
    death = max_int(death, span_of(pressure, user).start);
    while (!mlirBlockEqual(mlirOperationGetBlock(user), block)) {
      TileOpKind kind = tile_op_kind(user = parent_of(user));
      if (kind == TILE_OP_SCF_FOR || kind == TILE_OP_SCF_WHILE)
        death = max_int(death, span_of(pressure, user).end);
    }
  }
  pressure->registers[birth] += registers;
  pressure->registers[death] -= registers;
}

Pressure pressure_of(Variant *V, int threads, const TileMap *unheld) {
  Pressure pressure = {0};
  number_block(V, &pressure, V->kernel.body);
  pressure.registers = TILE_NEW(V->arena, int, pressure.count + 1);
  TileOps ops = tile_ops_within(V->arena, V->kernel_op);
  for (int n = 0; n < ops.count; n++) {
    MlirOperation op = ops.items[n];
    for (int i = 0; i < result_count(op); i++)
      if (!tile_map_get(unheld, result_at(op, i).ptr))
        add_life(V, &pressure, result_at(op, i), mlirOperationGetBlock(op), span_of(&pressure, op).end, threads);
    for (int region = 0; region < region_count(op); region++) {
      MlirBlock block = tile_op_block(op, region);
      for (int i = 0; block.ptr && i < mlirBlockGetNumArguments(block); i++)
        if (!tile_map_get(unheld, mlirBlockGetArgument(block, i).ptr))
          add_life(V, &pressure, mlirBlockGetArgument(block, i), block,
                   span_of(&pressure, mlirBlockGetFirstOperation(block)).start - 1, threads);
    }
  }
  for (int i = 1; i <= pressure.count; i++)
    pressure.registers[i] += pressure.registers[i - 1];
  return pressure;
}

static int most_in(const Pressure *pressure, int first, int last) {
  int most = 0;
  for (int i = first; i <= last; i++)
    most = max_int(most, pressure->registers[i]);
  return most;
}

int pressure_between(const Pressure *pressure, MlirOperation first, MlirOperation last) {
  return most_in(pressure, span_of(pressure, first).start, span_of(pressure, last).end);
}

int pressure_peak(const Pressure *pressure) { return most_in(pressure, 0, pressure->count); }

// Registers are handed out in eights.
int thread_registers(int threads, bool roles, int kept) {
  int all = threads + (roles ? GROUP_THREADS : 0), each = REGISTERS_PER_SM / all / 8 * 8;
  if (roles && threads > GROUP_THREADS)
    each = (each * all - kept * GROUP_THREADS) / threads / 8 * 8;
  return min_int(each, MOST_THREAD_REGISTERS);
}

int tile_register_budget(int threads, bool roles) {
  return thread_registers(threads, roles, LEAST_PRODUCER_REGISTERS) - OTHER_REGISTERS;
}

bool is_short_of_registers(Variant *V, bool roles) {
  TileMap lazy = lazy_values(V);
  Pressure pressure = pressure_of(V, V->threads, &lazy);
  return pressure_peak(&pressure) > tile_register_budget(V->threads, roles);
}
