#include "passes/from_linalg/policy.h"

enum { MAX_EPILOGUE = 96, SOFTMAX_SEARCH = 24, RUN_TIME_SIZE = 256, LEAST_GROWTH = 16 };

TileProducer *tile_producer_of(const TileProducers *producers, MlirValue value) {
  return mlirValueIsAOpResult(value) ? tile_map_get(&producers->by_op, mlirOpResultGetOwner(value).ptr) : NULL;
}

TileProducer *tile_reader_of(const TileProducers *producers, MlirOpOperand use) {
  for (MlirOperation op = mlirOpOperandGetOwner(use); op.ptr; op = mlirOperationGetParentOperation(op))
    if (tile_map_get(&producers->by_op, op.ptr))
      return tile_map_get(&producers->by_op, op.ptr);
  return NULL;
}

MlirAttribute tile_splat_of(MlirValue tensor) {
  MlirOperation op = tile_defining_op(tensor);
  MlirType element = tile_element_of(tensor);
  if (mlirTypeIsAInteger(element) && !mlirIntegerTypeIsSignless(element))
    return mlirAttributeGetNull();
  if (tile_op_is_named(op, "tensor.empty"))
    return mlirTypeIsAFloat(element) ? mlirFloatAttrDoubleGet(mlirTypeGetContext(element), element, 0)
                                     : mlirIntegerAttrGet(element, 0);
  if (tile_op_kind(op) != TILE_OP_ARITH_CONSTANT)
    return mlirAttributeGetNull();
  MlirAttribute value = tile_attribute(op, "value");
  return mlirAttributeIsADenseElements(value) && mlirDenseElementsAttrIsSplat(value)
             ? mlirDenseElementsAttrGetSplatValue(value)
             : mlirAttributeGetNull();
}

// Reshapes

static bool is_simple_run(MlirValue tensor, int begin, int end) {
  int longer = 0, unknown = 0;
  for (int axis = begin; axis < end; axis++) {
    longer += tile_size_of(tensor, axis) != 1;
    unknown += tile_size_of(tensor, axis) < 1;
  }
  return !unknown || longer == 1;
}

bool tile_view_reshape(MlirOperation op, TileReshape *reshape) {
  bool expands = tile_op_is_named(op, "tensor.expand_shape"), casts = tile_op_is_named(op, "tensor.cast");
  bool has_runs = expands || tile_op_is_named(op, "tensor.collapse_shape");
  if (!tile_op_is_reshape(op))
    return false;
  MlirValue source = mlirOperationGetOperand(op, 0), result = mlirOperationGetResult(op, 0);
  if (!tile_is_device_tensor(mlirValueGetType(source)) || !tile_is_device_tensor(mlirValueGetType(result)))
    return false;
  MlirAttribute runs = tile_attribute(op, "reassociation");
  *reshape = (TileReshape){.count = casts      ? tile_rank_of(source)
                                    : has_runs ? (int)mlirArrayAttrGetNumElements(runs)
                                               : 0};
  for (int i = 0, end = 0; i < reshape->count; i++) {
    end += casts ? 1 : (int)mlirArrayAttrGetNumElements(mlirArrayAttrGetElement(runs, i));
    reshape->source_ends[i] = expands ? i + 1 : end;
    reshape->result_ends[i] = expands ? end : i + 1;
  }
  if (!reshape->count)
    *reshape = (TileReshape){1, {tile_rank_of(source)}, {tile_rank_of(result)}};
  for (int i = 0; i < reshape->count; i++)
    if (!is_simple_run(source, i ? reshape->source_ends[i - 1] : 0, reshape->source_ends[i]) ||
        !is_simple_run(result, i ? reshape->result_ends[i - 1] : 0, reshape->result_ends[i]))
      return false;
  return true;
}

// What an op reads

static TileValueList tensors_read(const TileProducers *producers, const TileProducer *producer) {
  TileValueList tensors = {0};
  const TileStructured *view = producer->view;
  for (int i = 0; i < (view ? mlirOperationGetNumOperands(producer->op) : 1); i++) {
    MlirValue operand = mlirOperationGetOperand(producer->op, i);
    if (mlirTypeIsARankedTensor(mlirValueGetType(operand)) && (!view || tile_reads_operand(view, i)))
      TILE_PUSH(producers->arena, &tensors, operand);
  }
  for (int i = 0; view && i < view->extracts.count; i++)
    TILE_PUSH(producers->arena, &tensors, mlirOperationGetOperand(view->extracts.items[i], 0));
  return tensors;
}

static bool has_exponential(const TileProducer *producer) {
  if (producer->view) {
    TILE_FOR_EACH_OP (op, producer->view->body) {
      if (tile_op_kind(op) == TILE_OP_MATH_EXP)
        return true;
    }
  }
  return false;
}

static double count_elements(MlirValue tensor) {
  double count = 1;
  for (int axis = 0; axis < tile_rank_of(tensor); axis++)
    count *= tile_size_of(tensor, axis) < 0 ? RUN_TIME_SIZE : (double)tile_size_of(tensor, axis);
  return count;
}

static void find_if_generated(const TileProducers *producers, TileProducer *producer) {
  producer->is_scalar = count_elements(mlirOperationGetResult(producer->op, 0)) == 1;
  if (producer->view && (producer->view->reduced || (producer->view->has_math && !producer->is_scalar)))
    return;
  TileValueList tensors = tensors_read(producers, producer);
  for (int i = 0; i < tensors.count; i++) {
    const TileProducer *source = tile_producer_of(producers, tensors.items[i]);
    double count = source && source->is_generated        ? source->most_read
                   : tile_splat_of(tensors.items[i]).ptr ? 0
                                                         : count_elements(tensors.items[i]);
    producer->most_read = count > producer->most_read ? count : producer->most_read;
  }
  producer->is_generated =
      producer->most_read * LEAST_GROWTH <= count_elements(mlirOperationGetResult(producer->op, 0));
}

bool tile_may_be_softmax(const TileProducers *producers, MlirValue tensor) {
  TileValueList queue = {0};
  TILE_PUSH(producers->arena, &queue, tensor);
  for (int i = 0; i < queue.count && i < SOFTMAX_SEARCH; i++) {
    const TileProducer *producer = tile_producer_of(producers, queue.items[i]);
    if (!producer || (producer->view && producer->view->reduced))
      continue;
    if (has_exponential(producer))
      return true;
    TileValueList tensors = tensors_read(producers, producer);
    for (int k = 0; k < tensors.count; k++)
      TILE_PUSH(producers->arena, &queue, tensors.items[k]);
  }
  return false;
}

// Epilogues. That of a product grows over the elementwise ops that read it, for as long as they all lead to one
// result. Of those results it ends at the last that is no wider than an earlier one, and is more than a move.

// Whether the use takes each element once, for one element of the reader's result.
static bool is_one_to_one(const TileProducer *reader, MlirOpOperand use) {
  const TileStructured *view = reader->view;
  if (!mlirOperationEqual(mlirOpOperandGetOwner(use), reader->op))
    return false;
  if (!view)
    return true;
  int operand = (int)mlirOpOperandGetOperandNumber(use);
  for (int axis = 0; axis < tile_rank_of(mlirOpOperandGetValue(use)); axis++)
    if (tile_operand_loop(view, operand, axis) < 0 && tile_size_of(mlirOpOperandGetValue(use), axis) != 1)
      return false;
  return !view->reduced && view->result_count == 1 &&
         tile_operand_loops(view, operand) == tile_operand_loops(view, view->input_count);
}

typedef TILE_ARRAY(TileProducer *) Producers;

// Adds the readers to `open`, which is sorted from the last op to the first. False if one cannot join the epilogue.
static bool open_readers(const TileProducers *producers, const TileProducer *producer, Producers *open) {
  for (MlirOpOperand use = mlirValueGetFirstUse(mlirOperationGetResult(producer->op, 0)); !mlirOpOperandIsNull(use);
       use = mlirOpOperandGetNextUse(use)) {
    TileProducer *reader = tile_reader_of(producers, use);
    if (!reader || reader->in_epilogue || !is_one_to_one(reader, use) ||
        !mlirBlockEqual(mlirOperationGetBlock(reader->op), mlirOperationGetBlock(producer->op)))
      return false;
    int at = 0;
    while (at < open->count && mlirOperationIsBeforeInBlock(reader->op, open->items[at]->op))
      at++;
    if (at < open->count && open->items[at] == reader)
      continue;
    TILE_PUSH(producers->arena, open, reader);
    for (int i = open->count - 1; i > at; i--)
      open->items[i] = open->items[i - 1];
    open->items[at] = reader;
  }
  return true;
}

static int result_bits(const TileProducer *producer) {
  TileElement element;
  tile_view_element(tile_element_of(mlirOperationGetResult(producer->op, 0)), &element);
  return tile_element_bits(element);
}

static bool is_read_by_host(const TileProducers *producers, const TileProducer *producer) {
  for (MlirOpOperand use = mlirValueGetFirstUse(mlirOperationGetResult(producer->op, 0)); !mlirOpOperandIsNull(use);
       use = mlirOpOperandGetNextUse(use))
    if (!tile_reader_of(producers, use))
      return true;
  return false;
}

static void find_epilogue(const TileProducers *producers, TileProducer *product) {
  // Attention can put its heads back among the tokens at no cost, and the product after it then reads a plain matrix.
  bool may_reorder = false;
  unsigned heads = ~product->view->reduced;
  for (int i = 0; i < product->view->input_count; i++)
    heads &= tile_operand_loops(product->view, i);
  for (int i = 0; heads && i < product->view->input_count; i++)
    may_reorder |= tile_may_be_softmax(producers, mlirOperationGetOperand(product->op, i));
  Producers members = {0}, open = {0};
  int end = 0, last_structured = 0;
  for (TileProducer *next = product; members.count < MAX_EPILOGUE; next = open.items[--open.count]) {
    TILE_PUSH(producers->arena, &members, next);
    if (!open.count && next->view) {
      last_structured = members.count - 1;
      if ((next->view->work > TILE_WORK_SCALE ||
           (may_reorder && next->view->work == TILE_WORK_MOVE && next->view->input_count == 1)) &&
          result_bits(next) <= result_bits(members.items[end]))
        end = last_structured;
    }
    if (!open.count && is_read_by_host(producers, next)) // It has to be stored in any case.
      end = last_structured;
    if (!open_readers(producers, next, &open) || !open.count)
      break;
  }
  members.items[end]->ends_epilogue = true;
  for (int i = 0; i <= end; i++)
    members.items[i]->in_epilogue = true;
}

const TileProducer *tile_best_store(const TileProducers *producers, const TileProducer *producer,
                                    const TileProducer *root) {
  const TileProducer *best = producer;
  for (const TileProducer *at = producer; mlirOperationGetNumResults(at->op) == 1;) {
    MlirOpOperand use = mlirValueGetFirstUse(mlirOperationGetResult(at->op, 0));
    const TileProducer *next = mlirOpOperandIsNull(use) ? NULL : tile_reader_of(producers, use);
    if (!next || next == root || !mlirOpOperandIsNull(mlirOpOperandGetNextUse(use)) || !is_one_to_one(next, use) ||
        !next->view || next->view->input_count != 1 || next->in_epilogue ||
        !mlirBlockEqual(mlirOperationGetBlock(next->op), mlirOperationGetBlock(producer->op)))
      break;
    at = next;
    if (result_bits(at) < result_bits(best) ||
        (producer->view->looks_up && at->view->work == TILE_WORK_MOVE && result_bits(at) == result_bits(best)))
      best = at;
  }
  return best;
}

bool tile_find_producers(TileProducers *producers, const TileOpList *ops) {
  bool ok = true;
  for (int i = 0; i < ops->count; i++) {
    MlirOperation op = ops->items[i];
    TileReshape reshape;
    TileStructured *view = tile_op_is_in(op, "linalg.") ? TILE_NEW(producers->arena, TileStructured, 1) : NULL;
    if (view ? !tile_view_structured(producers->arena, op, view) : !tile_view_reshape(op, &reshape)) {
      ok &= !view;
      continue;
    }
    TileProducer *producer = TILE_NEW(producers->arena, TileProducer, 1);
    *producer = (TileProducer){.op = op, .view = view};
    producer->is_lookup = view && view->looks_up;
    find_if_generated(producers, producer);
    tile_map_put(producers->arena, &producers->by_op, op.ptr, producer);
    TILE_PUSH(producers->arena, &producers->list, producer);
  }
  return ok;
}

// A later product has the first claim on an op that two could take.
void tile_find_epilogues(const TileProducers *producers) {
  for (int i = producers->list.count - 1; i >= 0; i--) {
    TileProducer *producer = producers->list.items[i];
    if (producer->op.ptr && producer->view && producer->view->work == TILE_WORK_PRODUCT)
      find_epilogue(producers, producer);
  }
  for (int i = 0; i < producers->list.count; i++) {
    const TileProducer *producer = producers->list.items[i];
    const TileProducer *later = producer->op.ptr && producer->view && producer->view->looks_up
                                    ? tile_best_store(producers, producer, NULL)
                                    : producer;
    if (later != producer && later->view->work == TILE_WORK_MOVE)
      ((TileProducer *)later)->is_lookup = true;
  }
}
