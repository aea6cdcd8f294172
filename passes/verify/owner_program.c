#include "passes/verify/owner_program.h"

#include "dialect/support/location.h"
#include "passes/verify/checks.h"
#include "passes/verify/dependence.h"
#include "passes/verify/elements.h"
#include "passes/verify/integer.h"
#include "passes/verify/owner_steps.h"

// A value, a partition, a branch or a loop that the program needs.
typedef struct Need {
  int reg; // Of a value, once it has been translated.
} Need;

typedef struct Builder {
  TileArena *arena;
  TileDependences dependences;
  TileSizeNumbers sizes;
  TileMap needs;
  TILE_ARRAY(const void *) unvisited;
  TileSteps steps;
  TILE_ARRAY(TileBox) boxes;
} Builder;

// What is needed

static Need *need_of(const Builder *b, const void *key) { return tile_map_get(&b->needs, key); }

static void need(void *data, const void *key) {
  Builder *b = data;
  if (need_of(b, key))
    return;
  tile_map_put(b->arena, &b->needs, key, TILE_NEW(b->arena, Need, 1));
  TILE_PUSH(b->arena, &b->unvisited, key);
}

// Nothing that is needed is opaque, since whatever is computed from an opaque value is opaque too.
static void need_partition(Builder *b, MlirOperation partition) {
  tile_map_put(b->arena, &b->needs, partition.ptr, TILE_NEW(b->arena, Need, 1));
  TileAccessView access = tile_view_access(partition);
  for (int axis = 0; axis < access.index_count; axis++)
    if (!tile_is_opaque(&b->dependences, access.indices[axis]))
      need(b, access.indices[axis].ptr);
  for (MlirOperation op = mlirOperationGetParentOperation(partition); tile_op_kind(op) != TILE_OP_KERNEL;
       op = mlirOperationGetParentOperation(op))
    if (!tile_has_opaque_control(&b->dependences, op))
      need(b, op.ptr);
  while (b->unvisited.count)
    tile_for_each_source(&b->dependences, b->unvisited.items[--b->unvisited.count], need, b);
}

// Straight-line ops

static int read(const Builder *b, MlirValue value) { return need_of(b, value.ptr)->reg; }
static int operand(const Builder *b, MlirOperation op, int position) {
  return read(b, mlirOperationGetOperand(op, position));
}
static int number(Builder *b, int64_t value) { return tile_steps_leaf(&b->steps, TILE_OWNER_NUMBER, value); }
static int apply(Builder *b, TileOwnerStepKind kind, int x, int y) {
  return tile_steps_apply(&b->steps, kind, 64, x, y);
}

static int extent(Builder *b, TileExtentView view) {
  return view.name ? tile_steps_leaf(&b->steps, TILE_OWNER_SIZE, b->sizes.of(b->sizes.data, view))
                   : number(b, view.number);
}

static int instance_count(Builder *b, int axis) {
  const TileKernelView *kernel = &b->dependences.kernel;
  int whole = extent(b, kernel->grid[axis]);
  return apply(b, TILE_OWNER_CEILDIVU, whole, number(b, kernel->by[axis]));
}

static int run_length(Builder *b, MlirOperation partition) {
  TileHandleView out = tile_handle_of(tile_view_access(partition).handle);
  int length = number(b, 1);
  for (int axis = 0; axis < out.rank; axis++)
    length = apply(b, TILE_OWNER_MUL, length, extent(b, out.extents[axis]));
  for (int axis = 0; axis < b->dependences.kernel.rank; axis++)
    length = apply(b, TILE_OWNER_DIVU, length, instance_count(b, axis));
  return length;
}

static int run_start(Builder *b, MlirOperation partition) {
  int instance = number(b, 0);
  for (int axis = 0; axis < b->dependences.kernel.rank; axis++) {
    instance = apply(b, TILE_OWNER_MUL, instance, instance_count(b, axis));
    instance = apply(b, TILE_OWNER_ADD, instance, tile_steps_leaf(&b->steps, TILE_OWNER_ID, axis));
  }
  return apply(b, TILE_OWNER_MUL, instance, run_length(b, partition));
}

static int translate_result(Builder *b, MlirOperation op, TileOpKind kind, MlirValue result) {
  if (kind == TILE_OP_ID)
    return tile_steps_leaf(&b->steps, TILE_OWNER_ID, tile_op_axis(op));
  if (kind == TILE_OP_PARTITION_FLAT)
    return run_start(b, op);
  if (kind == TILE_OP_DIM) {
    MlirValue handle = mlirOperationGetOperand(op, 0);
    TileExtentView view = tile_handle_of(handle).extents[tile_op_axis(op)];
    return view.name || view.number >= 0 ? extent(b, view) : run_length(b, tile_defining_op(handle));
  }
  int operands[3] = {0};
  for (int i = 0; i < mlirOperationGetNumOperands(op); i++)
    operands[i] = operand(b, op, i);
  return tile_steps_of_result(&b->steps, result, operands);
}

static void translate_partition(Builder *b, MlirOperation op) {
  TileAccessView access = tile_view_access(op);
  TileHandleView piece = tile_handle_of(access.value);
  TileBox box = {.argument = (int)mlirBlockArgumentGetArgNumber(tile_unsliced(access.handle))};
  box.place = tile_arena_printf(b->arena, "%s", tile_location_text(mlirOperationGetLocation(op)).text);
  bool is_run = access.kind == TILE_OP_PARTITION_FLAT;
  if (tile_is_approximated(&b->dependences, op))
    box.kind = is_run ? TILE_BOX_POSSIBLE_RUN : TILE_BOX_POSSIBLE;
  else
    box.kind = is_run ? TILE_BOX_RUN : TILE_BOX_PIECE;
  for (int axis = 0; axis < TILE_MAX_RANK; axis++) {
    bool is_known = axis < access.index_count && !tile_is_opaque(&b->dependences, access.indices[axis]) &&
                    !tile_is_shifted(access.handle, axis);
    box.indices[axis] = is_known ? read(b, access.indices[axis]) : -1;
    box.extents[axis] = is_known && piece.extents[axis].number > 0 ? piece.extents[axis].number : 0;
  }
  tile_steps_leaf(&b->steps, TILE_OWNER_TAKE, b->boxes.count);
  TILE_PUSH(b->arena, &b->boxes, box);
}

// Control flow

static void translate_block(Builder *b, MlirBlock block);

// Ends the IF, LOOP or SWEEP at this position.
static void end_region(Builder *b, int start) { b->steps.list.items[start].number = b->steps.list.count; }

static void translate_if(Builder *b, MlirOperation op) {
  int test = operand(b, op, 0);
  for (int side = 0; side < 2 && !mlirBlockIsNull(tile_op_block(op, side)); side++) {
    int start = apply(b, TILE_OWNER_IF, side ? tile_steps_not(&b->steps, test) : test, 0);
    translate_block(b, tile_op_block(op, side));
    end_region(b, start);
  }
  for (int i = 0; i < mlirOperationGetNumResults(op); i++) {
    Need *result = need_of(b, mlirOperationGetResult(op, i).ptr);
    TileOwnerStep choice = {.kind = TILE_OWNER_SELECT, .bits = 64, .operands = {test}};
    for (int side = 0; side < 2 && result; side++)
      choice.operands[1 + side] = operand(b, mlirBlockGetTerminator(tile_op_block(op, side)), i);
    if (result)
      result->reg = tile_steps_add(&b->steps, choice);
  }
}

// The carried values are a block's last `count` arguments, and they start as the loop's last operands.
static Need *carried(const Builder *b, MlirOperation loop, int count, int position) {
  MlirBlock entry = tile_op_block(loop, 0);
  return need_of(b, mlirBlockGetArgument(entry, mlirBlockGetNumArguments(entry) - count + position).ptr);
}

static void start_carried(Builder *b, MlirOperation loop, int count) {
  for (int i = 0; i < count; i++)
    if (carried(b, loop, count, i))
      carried(b, loop, count, i)->reg =
          apply(b, TILE_OWNER_VARIABLE, operand(b, loop, (int)mlirOperationGetNumOperands(loop) - count + i), 0);
}

// All are copied first, since one may be assigned another.
static void advance_carried(Builder *b, MlirOperation loop, int count, MlirBlock last) {
  int *copies = TILE_NEW(b->arena, int, count);
  for (int i = 0; i < count; i++)
    if (carried(b, loop, count, i))
      copies[i] = apply(b, TILE_OWNER_TRUNCATE, operand(b, mlirBlockGetTerminator(last), i), 0);
  for (int i = 0; i < count; i++)
    if (carried(b, loop, count, i))
      apply(b, TILE_OWNER_ASSIGN, carried(b, loop, count, i)->reg, copies[i]);
}

// The loop ends when a step would reach the upper bound, so its variable never wraps.
static void translate_for(Builder *b, MlirOperation op) {
  TileSteps *steps = &b->steps;
  MlirBlock body = tile_op_block(op, 0);
  MlirValue induction = mlirBlockGetArgument(body, 0);
  int count = (int)mlirOperationGetNumResults(op), bits = tile_integer_bits(induction);
  int lower = operand(b, op, 0), upper = operand(b, op, 1), step = operand(b, op, 2);
  TileOwnerStepKind less = tile_op_flags(op) & TILE_FLAG_UNSIGNED ? TILE_OWNER_LTU : TILE_OWNER_LTS;
  start_carried(b, op, count);
  int position = apply(b, TILE_OWNER_VARIABLE, lower, 0),
      advances = tile_steps_apply(steps, less, 1, number(b, 0), step);
  if (need_of(b, induction.ptr))
    need_of(b, induction.ptr)->reg = position;
  int runs = apply(b, TILE_OWNER_AND, advances, tile_steps_apply(steps, less, 1, lower, upper));
  int guard = apply(b, TILE_OWNER_IF, runs, 0), loop = tile_steps_leaf(steps, TILE_OWNER_LOOP, 0);
  translate_block(b, body);
  advance_carried(b, op, count, body);
  int left = tile_steps_apply(steps, TILE_OWNER_SUB, bits, upper, position);
  apply(b, TILE_OWNER_WHILE, tile_steps_apply(steps, TILE_OWNER_LTU, 1, step, left), 0);
  apply(b, TILE_OWNER_ASSIGN, position, tile_steps_apply(steps, TILE_OWNER_ADD, bits, position, step));
  end_region(b, loop);
  end_region(b, guard);
  for (int i = 0; i < count; i++) {
    Need *result = need_of(b, mlirOperationGetResult(op, i).ptr);
    if (result)
      result->reg = carried(b, op, count, i)->reg;
  }
}

static void translate_sweep(Builder *b, MlirOperation op) {
  MlirBlock body = tile_op_block(op, 0);
  int sweep = apply(b, TILE_OWNER_SWEEP, operand(b, op, 1), 0);
  Need *coordinate = need_of(b, mlirBlockGetArgument(body, 0).ptr);
  if (coordinate)
    coordinate->reg = sweep;
  translate_block(b, body);
  end_region(b, sweep);
}

static void forward_to_second_region(Builder *b, MlirOperation op) {
  for (int i = 0; i < mlirOperationGetNumResults(op); i++) {
    Need *argument = need_of(b, mlirBlockGetArgument(tile_op_block(op, 1), i).ptr);
    if (argument)
      argument->reg = operand(b, mlirBlockGetTerminator(tile_op_block(op, 0)), 1 + i);
  }
}

static void translate_while(Builder *b, MlirOperation op) {
  MlirOperation condition = mlirBlockGetTerminator(tile_op_block(op, 0));
  int count = (int)mlirOperationGetNumOperands(op);
  start_carried(b, op, count);
  for (int i = 0; i < mlirOperationGetNumResults(op); i++) {
    Need *result = need_of(b, mlirOperationGetResult(op, i).ptr);
    if (result)
      result->reg = apply(b, TILE_OWNER_VARIABLE, number(b, 0), 0);
  }
  int loop = tile_steps_leaf(&b->steps, TILE_OWNER_LOOP, 0);
  translate_block(b, tile_op_block(op, 0));
  for (int i = 0; i < mlirOperationGetNumResults(op); i++) {
    const Need *result = need_of(b, mlirOperationGetResult(op, i).ptr);
    if (result)
      apply(b, TILE_OWNER_ASSIGN, result->reg, operand(b, condition, 1 + i));
  }
  apply(b, TILE_OWNER_WHILE, operand(b, condition, 0), 0);
  forward_to_second_region(b, op);
  translate_block(b, tile_op_block(op, 1));
  advance_carried(b, op, count, tile_op_block(op, 1));
  end_region(b, loop);
}

// Whatever is needed within a branch or loop that is not followed is the same each time that it is reached.
static void translate_once(Builder *b, MlirOperation op, TileOpKind kind) {
  for (int i = 0; i < mlirOperationGetNumRegions(op) && !mlirBlockIsNull(tile_op_block(op, i)); i++) {
    if (kind == TILE_OP_SCF_WHILE && i == 1)
      forward_to_second_region(b, op);
    translate_block(b, tile_op_block(op, i));
  }
}

static void translate_block(Builder *b, MlirBlock block) {
  TILE_FOR_EACH_OP (op, block) {
    TileOpKind kind = tile_op_kind(op);
    bool is_needed = need_of(b, op.ptr);
    if (is_needed && tile_is_sweep(op)) {
      translate_sweep(b, op);
    } else if (tile_op_is_scf(kind) && is_needed) {
      (kind == TILE_OP_SCF_IF ? translate_if : kind == TILE_OP_SCF_FOR ? translate_for : translate_while)(b, op);
    } else if (tile_op_is_scf(kind)) {
      translate_once(b, op, kind);
    } else {
      if (is_needed)
        translate_partition(b, op);
      for (int i = 0; i < mlirOperationGetNumResults(op); i++) {
        Need *result = need_of(b, mlirOperationGetResult(op, i).ptr);
        if (result)
          result->reg = translate_result(b, op, kind, mlirOperationGetResult(op, i));
      }
    }
  }
}

static bool build(MlirOperation kernel, void *builder) {
  Builder *b = builder;
  b->dependences = tile_find_dependences(b->arena, kernel);
  uint64_t outs = tile_decidable_outs(&b->dependences);
  if (!tile_drop_proved_outs(kernel, &outs))
    return false;
  for (int i = 0; i < b->dependences.partitions.count; i++) {
    MlirOperation partition = b->dependences.partitions.items[i];
    if (outs >> mlirBlockArgumentGetArgNumber(tile_unsliced(tile_view_access(partition).handle)) & 1)
      need_partition(b, partition);
  }
  MlirBlock body = b->dependences.kernel.body;
  for (int i = 0; i < mlirBlockGetNumArguments(body); i++) {
    MlirValue argument = mlirBlockGetArgument(body, i);
    TileOwnerStep step = {.kind = TILE_OWNER_ARGUMENT, .bits = tile_integer_bits(argument), .number = i};
    if (need_of(b, argument.ptr))
      need_of(b, argument.ptr)->reg = tile_steps_add(&b->steps, step);
  }
  translate_block(b, body);
  return true;
}

bool tile_build_owner_program(TileArena *arena, MlirOperation kernel, TileSizeNumbers sizes,
                              TileOwnerProgram *program) {
  *program = (TileOwnerProgram){0};
  if (!tile_view_kernel(kernel).check_at_launch)
    return true;
  Builder b = {.arena = arena, .sizes = sizes, .steps.arena = arena};
  if (!tile_with_elements_spelt_out(kernel, build, &b))
    return false;
  *program = (TileOwnerProgram){b.steps.list.items, b.steps.list.count, b.boxes.items, b.boxes.count, NULL};
  return program->step_count <= TILE_MAX_OWNER_STEPS ||
         tile_op_error(kernel, "needs %d steps to check its owners at launch, but the limit is %d", program->step_count,
                       TILE_MAX_OWNER_STEPS);
}
