// --tile-choose-layouts. Tensor cores want a convolution's channels next to each other in memory. So a convolution is
// made to give its result with the channels last, and so is each op that computes on such a tensor. A transpose after
// the op restores the old order, and costs nothing, as it becomes subscripts in the kernels that read it.
//
// An input or a filter that is still in another order gets a copy.
#include "passes/from_linalg/decompose.h"
#include "passes/from_linalg/passes.h"
#include "passes/from_linalg/policy.h"
#include "passes/target/target.h"

enum { LEAST_CHANNELS = 16 };

// How a tensor's elements lie in memory, or those that it is a move of.
typedef struct Layout {
  unsigned inner; // The axes that come last, as a bit set.
  bool spreads;   // It is from a convolution.
} Layout;

typedef struct Chooser {
  TileArena *arena;
  TileMap layouts; // By value.
} Chooser;

static MlirValue operand(MlirOperation op, int position) { return mlirOperationGetOperand(op, position); }

static unsigned long_axes(MlirValue tensor) {
  unsigned axes = 0;
  for (int axis = 0; axis < tile_rank_of(tensor); axis++)
    axes |= (unsigned)(tile_size_of(tensor, axis) != 1) << axis;
  return axes;
}

static int last_of(unsigned axes) { return axes ? 31 - __builtin_clz(axes) : -1; }

static Layout layout_of(const Chooser *chooser, MlirValue tensor) {
  const Layout *known = tile_map_get(&chooser->layouts, tensor.ptr);
  return known ? *known : (Layout){long_axes(tensor) ? 1U << last_of(long_axes(tensor)) : 0, false};
}

static void set_layout(Chooser *chooser, MlirValue tensor, Layout layout) {
  if ((layout.inner &= long_axes(tensor)))
    tile_map_put(chooser->arena, &chooser->layouts, tensor.ptr,
                 tile_arena_copy(chooser->arena, &layout, 1, sizeof layout));
}

// Moves

// The axis of a tensor that each axis of its reordered form is.
typedef struct Order {
  int axes[TILE_MAX_RANK];
} Order;

static Order order_of(MlirValue tensor, unsigned inner) {
  Order order;
  for (int count = 0, is_inner = 0; is_inner < 2; is_inner++)
    for (int axis = 0; axis < tile_rank_of(tensor); axis++)
      if ((int)(inner >> axis & 1) == is_inner)
        order.axes[count++] = axis;
  return order;
}

static Order inverse_of(Order order, int rank) {
  Order inverse;
  for (int i = 0; i < rank; i++)
    inverse.axes[order.axes[i]] = i;
  return inverse;
}

static MlirValue emit_reordered_empty(const TileCursor *cursor, MlirValue tensor, Order order) {
  MlirValue sizes[TILE_MAX_RANK];
  for (int i = 0; i < tile_rank_of(tensor); i++)
    sizes[i] = tile_emit_dim(cursor, tensor, order.axes[i]);
  return tile_emit_empty(cursor, tile_element_of(tensor), tile_rank_of(tensor), sizes);
}

static MlirValue emit_reordered(const TileCursor *cursor, MlirValue tensor, Order order) {
  char loops[TILE_MAX_RANK + 1] = {0};
  for (int i = 0; i < tile_rank_of(tensor); i++)
    loops[order.axes[i]] = (char)('a' + i);
  TileGeneric copy = TILE_BEGIN_GENERIC(cursor, {tensor, loops}, {emit_reordered_empty(cursor, tensor, order), NULL});
  return tile_end_generic(&copy, tile_generic_element(&copy, 0));
}

// The same tensor, but read from a copy with these axes last.
static MlirValue emit_copy(const TileCursor *cursor, MlirValue tensor, unsigned inner) {
  Order order = order_of(tensor, inner);
  MlirValue copy = emit_reordered(cursor, tensor, order);
  tile_set_attribute(tile_defining_op(copy), TILE_KEEP, mlirUnitAttrGet(tile_cursor_context(cursor)));
  return emit_reordered(cursor, copy, inverse_of(order, tile_rank_of(tensor)));
}

// Of static size, with an axis cut short or filled up with zeros.
static MlirValue emit_resized(const TileCursor *cursor, MlirValue tensor, int axis, int64_t size) {
  if (size == tile_size_of(tensor, axis))
    return tensor;
  MlirValue sizes[TILE_MAX_RANK];
  tile_emit_dims(cursor, tensor, sizes);
  MlirValue end = sizes[axis];
  sizes[axis] = tile_emit_index(cursor, size);
  MlirType element = tile_element_of(tensor);
  TileGeneric copy = TILE_BEGIN_GENERIC(cursor, {tile_emit_empty(cursor, element, tile_rank_of(tensor), sizes), NULL});
  MlirValue inside = tile_emit_compare(&copy.body, "arith.cmpi", TILE_CMPI_SLT, copy.at[axis], end);
  return tile_end_generic(
      &copy, tile_emit_read_if(&copy.body, inside, tensor, copy.at, tile_emit_number(&copy.body, element, 0)));
}

// Replaces an op with a generic on these inputs, which may be narrower, and whose result has the axes of `layout` last.
static void rebuild(Chooser *chooser, const TileStructured *view, const MlirValue *inputs, Layout layout) {
  TileCursor cursor = tile_cursor_before(view->op), body = tile_cursor_in_new_block(cursor.location);
  MlirContext context = tile_cursor_context(&cursor);
  int count = view->input_count;
  MlirValue result = mlirOperationGetResult(view->op, 0), initial = operand(view->op, count);
  Order order = order_of(result, layout.inner);
  MlirValue operands[TILE_MAX_LINALG_VALUES], arguments[TILE_MAX_LINALG_VALUES];
  MlirAttribute maps[TILE_MAX_LINALG_VALUES];
  for (int i = 0; i < count; i++) {
    operands[i] = inputs ? inputs[i] : operand(view->op, i);
    maps[i] = mlirArrayAttrGetElement(view->maps, i);
  }
  operands[count] = tile_reads_operand(view, count) ? emit_reordered(&cursor, initial, order)
                                                    : emit_reordered_empty(&cursor, initial, order);
  MlirAffineExpr subscripts[TILE_MAX_RANK];
  for (int i = 0; i < tile_rank_of(result); i++)
    subscripts[i] = mlirAffineMapGetResult(tile_operand_map(view, count), order.axes[i]);
  maps[count] = mlirAffineMapAttrGet(mlirAffineMapGet(context, view->loop_count, 0, tile_rank_of(result), subscripts));
  for (int i = 0; i <= count; i++) {
    MlirType type = mlirValueGetType(operands[i]);
    arguments[i] = mlirBlockAddArgument(body.block, mlirTypeIsAShaped(type) ? tile_element_of(operands[i]) : type,
                                        cursor.location);
    if (i < mlirBlockGetNumArguments(view->body))
      arguments[i] =
          tile_emit_cast(&body, "arith.extf", arguments[i], mlirValueGetType(mlirBlockGetArgument(view->body, i)));
  }
  MlirValue element = tile_emit_block(chooser->arena, &body, view->body, arguments, NULL);
  tile_emit_op(&body, (TileNewOp){.name = "linalg.yield", TILE_OPERANDS(element)});
  MlirOperation op = tile_emit_generic(&cursor, operands, maps, count + 1, view->reduced, body.block);
  if (tile_attribute(view->op, TILE_KEEP).ptr)
    tile_set_attribute(op, TILE_KEEP, mlirUnitAttrGet(context));
  MlirValue restored = emit_reordered(&cursor, mlirOperationGetResult(op, 0), inverse_of(order, tile_rank_of(result)));
  restored = tile_emit_cast(&cursor, "tensor.cast", restored, mlirValueGetType(result));
  mlirValueReplaceAllUsesOfWith(result, restored);
  mlirOperationDestroy(view->op);
  set_layout(chooser, restored, layout);
}

// Convolutions

// The axes that play each part, in the input and in the filter.
typedef struct Convolution {
  int input;                    // Which operand it is.
  int channels[2], width[2];    // The width is the input's last axis with a window, and that window's in the filter.
  int64_t stride;               // Along the width.
  unsigned groups[2], features; // Sets of axes. The features are the result's, with its groups.
} Convolution;

static int64_t scale_of(MlirAffineExpr expression, int loop) {
  if (!mlirAffineExprIsFunctionOfDim(expression, loop) || mlirAffineExprIsADim(expression))
    return mlirAffineExprIsFunctionOfDim(expression, loop);
  MlirAffineExpr x = mlirAffineBinaryOpExprGetLHS(expression), y = mlirAffineBinaryOpExprGetRHS(expression);
  if (mlirAffineExprIsAAdd(expression))
    return scale_of(x, loop) + scale_of(y, loop);
  return mlirAffineExprIsAMul(expression) && mlirAffineExprIsAConstant(y)
             ? scale_of(x, loop) * mlirAffineConstantExprGetValue(y)
             : 0;
}

static int axis_with(const TileStructured *view, int position, int loop) {
  for (int axis = 0; axis < tile_rank_of(operand(view->op, position)); axis++)
    if (tile_operand_loop(view, position, axis) == loop)
      return axis;
  return -1;
}

static bool read_convolution(const TileStructured *view, int input, Convolution *found) {
  *found = (Convolution){input, {-1, -1}, {-1, -1}, .stride = 1};
  for (int axis = 0; axis < tile_rank_of(operand(view->op, input)); axis++) {
    MlirAffineExpr subscript = mlirAffineMapGetResult(tile_operand_map(view, input), axis);
    for (int loop = 0; loop < view->loop_count; loop++) {
      int in_filter = axis_with(view, !input, loop);
      bool is_reduced = view->reduced >> loop & 1, is_plain = mlirAffineExprIsADim(subscript);
      if (!scale_of(subscript, loop))
        continue;
      if (!is_plain && !is_reduced)
        found->stride = scale_of(subscript, loop);
      if (in_filter >= 0 && is_reduced) {
        (is_plain ? found->channels : found->width)[0] = axis;
        (is_plain ? found->channels : found->width)[1] = in_filter;
      } else if (in_filter >= 0) {
        found->groups[0] |= 1U << axis;
        found->groups[1] |= 1U << in_filter;
      }
    }
  }
  for (int axis = 0; axis < tile_rank_of(mlirOperationGetResult(view->op, 0)); axis++)
    if (tile_operand_loop(view, 2, axis) >= 0 && axis_with(view, !input, tile_operand_loop(view, 2, axis)) >= 0)
      found->features |= 1U << axis;
  return found->channels[0] >= 0 && found->width[0] >= 0;
}

static bool view_move(TileArena *arena, MlirOperation op, TileStructured *view) {
  return tile_op_is_structured(op) && tile_view_structured(arena, op, view) && view->work == TILE_WORK_MOVE;
}

// Before an op that only widens its floats.
static MlirValue unwidened(TileArena *arena, MlirValue tensor) {
  TileStructured view;
  if (!view_move(arena, tile_defining_op(tensor), &view) || view.input_count != 1 ||
      !mlirAffineMapIsIdentity(tile_operand_map(&view, 0)) || !mlirAffineMapIsIdentity(tile_operand_map(&view, 1)))
    return tensor;
  MlirOperation last = tile_defining_op(tile_yielded(view.body, 0));
  bool widens =
      tile_op_kind(last) == TILE_OP_ARITH_EXTF && mlirValueEqual(operand(last, 0), mlirBlockGetArgument(view.body, 0));
  return widens ? operand(view.op, 0) : tensor;
}

// Whether a kernel reads it as it would a tensor in memory, and not by a choice or a gather.
static bool is_plain(TileArena *arena, MlirValue tensor) {
  for (MlirOperation op; (op = tile_defining_op(tensor)).ptr; tensor = operand(op, 0)) {
    TileStructured view;
    if (tile_op_is_named(op, "tensor.pad")) {
      MlirOperation padding = tile_defining_op(tile_yielded(tile_op_block(op, 0), 0));
      if (tile_op_kind(padding) != TILE_OP_ARITH_CONSTANT || tile_constant_bits(padding, 0))
        return false;
    } else if (view_move(arena, op, &view)) {
      if (view.extracts.count || view.input_count != 1 || !mlirTypeIsAShaped(mlirValueGetType(operand(op, 0))))
        return false;
    } else if (!tile_op_is_reshape(op) && !tile_op_is_named(op, "tensor.extract_slice")) {
      return !tile_op_is_in(op, "tensor.");
    }
  }
  return true;
}

static int64_t round_up_to_vectors(int64_t count, int64_t bytes_of_each) {
  while (count * bytes_of_each % VECTOR_BYTES)
    count++;
  return count;
}

// Few channels, as an image's three, cannot fill a step of a product, and their pixels are not aligned. In a copy
// whose channels and rows are padded a little, a row of the window is one aligned run, which becomes the step.
static bool pack(const TileCursor *cursor, const Convolution *convolution, MlirValue *tensors) {
  TileElement element;
  tile_view_element(tile_element_of(tensors[0]), &element);
  int64_t bytes = tile_element_bytes(element), channels = tile_size_of(tensors[0], convolution->channels[0]);
  if (bytes > 2 || convolution->groups[0] || convolution->stride < 1 || channels < 1 ||
      (channels >= LEAST_CHANNELS && channels * bytes % VECTOR_BYTES == 0) ||
      (mlirTypeIsAInteger(tile_element_of(tensors[0])) && !mlirIntegerTypeIsSignless(tile_element_of(tensors[0]))))
    return false;
  for (int i = 0; i < 2; i++)
    if (tile_size_of(tensors[i], convolution->width[i]) < 1 || tile_size_of(tensors[i], convolution->channels[i]) < 1)
      return false;
  channels = round_up_to_vectors(channels, bytes * convolution->stride);
  for (int i = 0; i < 2; i++) {
    int64_t width = tile_size_of(tensors[i], convolution->width[i]);
    MlirValue padded = emit_resized(cursor, tensors[i], convolution->channels[i], channels);
    padded = emit_resized(cursor, padded, convolution->width[i], round_up_to_vectors(width, bytes * channels));
    tensors[i] =
        emit_resized(cursor, emit_copy(cursor, padded, 1U << convolution->channels[i]), convolution->width[i], width);
  }
  return true;
}

static void lay_out_convolution(Chooser *chooser, const TileStructured *view, const Convolution *convolution) {
  TileCursor cursor = tile_cursor_before(view->op);
  int input = convolution->input;
  MlirValue tensors[2] = {unwidened(chooser->arena, operand(view->op, input)),
                          unwidened(chooser->arena, operand(view->op, !input))};
  bool is_packed = pack(&cursor, convolution, tensors);
  for (int i = 0; i < 2 && !is_packed; i++) {
    int last = last_of(layout_of(chooser, tensors[i]).inner),
        loop = last < 0 ? -1 : tile_operand_loop(view, i ^ input, last);
    bool has_features_last = i && loop >= 0 && !(view->reduced >> loop & 1);
    if (tile_size_of(tensors[i], convolution->channels[i]) != 1 &&
        !(is_plain(chooser->arena, tensors[i]) && (last == convolution->channels[i] || has_features_last)))
      tensors[i] = emit_copy(&cursor, tensors[i], (i ? 0 : convolution->groups[0]) | 1U << convolution->channels[i]);
  }
  rebuild(chooser, view, (MlirValue[]){tensors[input], tensors[!input]}, (Layout){convolution->features, true});
}

// Other ops

static bool is_in_order(MlirValue tensor, unsigned inner) {
  unsigned outer = long_axes(tensor) & ~inner;
  return !(inner &= long_axes(tensor)) || last_of(outer) < __builtin_ctz(inner);
}

// That of the result if it keeps an input's inner axes last. It has none if it reduces one.
static Layout carried_through(const Chooser *chooser, const TileStructured *view, int position) {
  Layout layout = layout_of(chooser, operand(view->op, position)), result = {0, layout.spreads};
  for (int axis = 0; axis < tile_rank_of(operand(view->op, position)); axis++) {
    int loop = tile_operand_loop(view, position, axis), to = loop < 0 ? -1 : axis_with(view, view->input_count, loop);
    if (layout.inner >> axis & 1 && to < 0)
      return (Layout){0};
    result.inner |= layout.inner >> axis & 1 ? 1U << to : 0;
  }
  return result;
}

// The inputs of a reduction, such as a depthwise convolution, with the channels of its filter last as well.
static const MlirValue *with_filters_copied(Chooser *chooser, const TileStructured *view, Layout layout) {
  TileCursor cursor = tile_cursor_before(view->op);
  MlirValue *inputs = TILE_NEW(chooser->arena, MlirValue, view->input_count);
  int channels = tile_operand_loop(view, view->input_count, last_of(layout.inner));
  unsigned pixels = tile_operand_loops(view, view->input_count) & ~(channels < 0 ? 0 : 1U << channels);
  for (int i = 0; i < view->input_count; i++) {
    inputs[i] = operand(view->op, i);
    int axis = channels >= 0 && mlirTypeIsAShaped(mlirValueGetType(inputs[i])) ? axis_with(view, i, channels) : -1;
    if (axis >= 0 && tile_reads_operand(view, i) && !(tile_operand_loops(view, i) & pixels) &&
        last_of(layout_of(chooser, inputs[i]).inner) != axis)
      inputs[i] = emit_copy(&cursor, inputs[i], 1U << axis);
  }
  return inputs;
}

static void lay_out_structured(Chooser *chooser, const TileStructured *view) {
  Convolution convolution;
  if (view->result_count != 1)
    return;
  if (view->work == TILE_WORK_PRODUCT) {
    if (view->input_count == 2 && (read_convolution(view, 0, &convolution) || read_convolution(view, 1, &convolution)))
      lay_out_convolution(chooser, view, &convolution);
    return;
  }
  MlirValue result = mlirOperationGetResult(view->op, 0);
  bool is_move = view->work == TILE_WORK_MOVE;
  Layout layout = {0};
  for (int i = 0; i < view->input_count && !layout.spreads; i++)
    if (mlirTypeIsAShaped(mlirValueGetType(operand(view->op, i))))
      layout = carried_through(chooser, view, i);
  for (int i = 0; i < view->extracts.count && !layout.spreads; i++) {
    MlirValue source = operand(view->extracts.items[i], 0);
    layout = tile_rank_of(source) == tile_rank_of(result) ? layout_of(chooser, source) : layout;
  }
  if (!is_move && layout.spreads && !is_in_order(result, layout.inner))
    rebuild(chooser, view, view->reduced ? with_filters_copied(chooser, view, layout) : NULL, layout);
  else if (is_move || layout.spreads)
    set_layout(chooser, result, layout);
}

static unsigned run_of(const int *ends, int run) { return (1U << ends[run]) - (run ? 1U << ends[run - 1] : 1); }

// Directly, or through a few moves, such as a widening.
static bool feeds_product(TileArena *arena, MlirOperation op, int moves) {
  for (MlirOpOperand use = mlirValueGetFirstUse(mlirOperationGetResult(op, 0)); !mlirOpOperandIsNull(use);
       use = mlirOpOperandGetNextUse(use)) {
    TileStructured view;
    MlirOperation user = mlirOpOperandGetOwner(use);
    if (tile_op_is_structured(user) && tile_view_structured(arena, user, &view) &&
        (view.work == TILE_WORK_PRODUCT ||
         (view.work == TILE_WORK_MOVE && moves && feeds_product(arena, user, moves - 1))))
      return true;
  }
  return false;
}

// Where channels and pixels are flattened into the depth of a product, its other factor has them in the old order.
static void restore_order(Chooser *chooser, MlirOperation op) {
  TileCursor cursor = tile_cursor_before(op);
  if (layout_of(chooser, operand(op, 0)).spreads && feeds_product(chooser->arena, op, 2))
    mlirOperationSetOperand(op, 0, emit_copy(&cursor, operand(op, 0), 0));
}

static void lay_out_reshape(Chooser *chooser, MlirOperation op, const TileReshape *reshape) {
  Layout source = layout_of(chooser, operand(op, 0)), result = {0, source.spreads};
  for (int run = 0; run < reshape->count; run++) {
    unsigned axes = run_of(reshape->source_ends, run) & long_axes(operand(op, 0));
    if (axes & source.inner && axes & ~source.inner) {
      restore_order(chooser, op);
      return;
    }
    result.inner |= axes & source.inner ? run_of(reshape->result_ends, run) : 0;
  }
  set_layout(chooser, mlirOperationGetResult(op, 0), result);
}

// A pad, a slice or a concatenation.
static void lay_out_move(Chooser *chooser, MlirOperation op) {
  MlirValue result = mlirOperationGetResult(op, 0);
  for (int i = (int)mlirOperationGetNumOperands(op) - 1; i >= 0; i--)
    if (tile_is_device_tensor(mlirValueGetType(operand(op, i))) &&
        tile_rank_of(operand(op, i)) == tile_rank_of(result) &&
        (layout_of(chooser, operand(op, i)).spreads || !layout_of(chooser, result).spreads))
      set_layout(chooser, result, layout_of(chooser, operand(op, i)));
}

bool tile_choose_layouts(TileArena *arena, MlirOperation module) {
  Chooser chooser = {.arena = arena};
  TileOpList ops = tile_host_ops(arena, module);
  bool ok = true;
  for (int i = 0; i < ops.count; i++) {
    MlirOperation op = ops.items[i];
    TileStructured view;
    TileReshape reshape;
    if (tile_op_is_structured(op)) {
      ok = tile_view_structured(arena, op, &view) && ok;
      if (ok)
        lay_out_structured(&chooser, &view);
    } else if (tile_view_reshape(op, &reshape)) {
      lay_out_reshape(&chooser, op, &reshape);
    } else if (tile_op_is_in(op, "tensor.") && !tile_op_is_reshape(op) && mlirOperationGetNumResults(op) == 1 &&
               tile_is_device_tensor(mlirValueGetType(mlirOperationGetResult(op, 0)))) {
      lay_out_move(&chooser, op);
    }
  }
  return ok;
}
