// Where the operands of a product come from.
#include "passes/analysis/dependence.h"
#include "passes/analysis/stream.h"
#include "passes/lay_out/plan.h"
#include "passes/normalize/normalize.h"

enum { MOST_STEPS = 64 };

int contiguous_axis(Variant *V, MlirValue value) {
  MlirOperation op = tile_defining_op(value);
  if (tile_op_kind(op) == TILE_OP_STAGED_READ) {
    TileStagedAccess access = tile_access_of(op);
    return access_alignment(V, &access).axis;
  }
  int axis = contiguous_axis(V, operand_of(op, 0)), permutation[TILE_MAX_RANK];
  Shape from = shape_of(operand_of(op, 0)), to = shape_of(value);
  if (tile_op_kind(op) == TILE_OP_RESHAPE)
    return axis >= 0 && axis == from.rank - 1 && to.rank && from.extents[axis] == to.extents[to.rank - 1] ? to.rank - 1
                                                                                                          : -1;
  int at = tile_transpose_permutation(op, permutation) - 1;
  while (at >= 0 && permutation[at] != axis)
    at--;
  return at;
}

static bool can_stream(Variant *V, MlirOperation read) {
  return V->kernel.stages != 1 && !V->kernel.is_threads && is_tile(result_of(read)) &&
         ((V->target->has_warp_groups && !stream_options(V, read, true).obstacle) ||
          !stream_options(V, read, false).obstacle);
}

typedef struct Search {
  Variant *V;
  MlirBlock block;
  int elements, steps;
  bool found, meets_product;
} Search;

static void search_back(Search *s, MlirValue value) {
  enum { MOST_ELEMENTS_IN_A_BYTE = 8 };
  MlirOperation op = tile_defining_op(value);
  TileOpKind kind = tile_op_kind(op);
  if (!op.ptr || !is_tile(value) || ++s->steps > MOST_STEPS || !mlirBlockEqual(mlirOperationGetBlock(op), s->block))
    return;
  s->meets_product |= kind == TILE_OP_MATMUL;
  if (kind == TILE_OP_STAGED_READ)
    s->found |= tile_bytes(mlirValueGetType(value)) * MOST_ELEMENTS_IN_A_BYTE >= s->elements && can_stream(s->V, op);
  else if (is_elementwise(kind) || kind == TILE_OP_BROADCAST || kind == TILE_OP_RESHAPE || kind == TILE_OP_TRANSPOSE)
    for (int i = 0; i < operand_count(op); i++)
      search_back(s, operand_of(op, i));
}

// Whether it is computed, in the product's own block, from a stream of about its size and from no other product.
static bool comes_from_stream(Variant *V, MlirValue value, MlirOperation product, int elements) {
  Search search = {.V = V, .block = mlirOperationGetBlock(product), .elements = elements};
  search_back(&search, value);
  return search.found && !search.meets_product;
}

static bool finds_bytes_along(Variant *V, MlirValue value, int axis, int *steps) {
  MlirOperation op = tile_defining_op(value);
  TileOpKind kind = tile_op_kind(op);
  int permutation[TILE_MAX_RANK];
  if (!is_tile(value) || ++*steps > MOST_STEPS)
    return false;
  if (kind == TILE_OP_STAGED_READ)
    return tile_element_bytes(element_of(value)) == 1 && contiguous_axis(V, value) == axis;
  if (kind == TILE_OP_TRANSPOSE) {
    tile_transpose_permutation(op, permutation);
    return finds_bytes_along(V, operand_of(op, 0), permutation[axis], steps);
  }
  if (kind == TILE_OP_RESHAPE || kind == TILE_OP_BROADCAST) {
    Shape from = shape_of(operand_of(op, 0)), to = shape_of(value);
    int source = axis ? axis + from.rank - to.rank : 0;
    return (!axis || axis == to.rank - 1) && from.rank && from.extents[source] == to.extents[axis] &&
           finds_bytes_along(V, operand_of(op, 0), source, steps);
  }
  for (int i = 0; is_elementwise(kind) && i < operand_count(op); i++)
    if (finds_bytes_along(V, operand_of(op, i), axis, steps))
      return true;
  return false;
}

bool comes_from_bytes_along(Variant *V, MlirValue value, int axis) {
  return finds_bytes_along(V, value, axis, &(int){0});
}

void trace_operands(Variant *V, PlannedProduct *planned) {
  const Product *product = &planned->product;
  for (int i = 0; i < 2 && product->method != PRODUCT_SCALAR; i++) {
    MlirValue value = operand_of(product->op, i);
    MlirOperation read = read_behind(value);
    Shape shape = shape_of(value);
    int axis = read.ptr ? contiguous_axis(V, value) : -1;
    planned->from_memory[i] =
        axis >= 0 && can_stream(V, read) && tile_access_of(read).pad == TILE_PAD_ZERO &&
        (axis == shape.rank - 1 - i || tile_element_bytes(element_of(value)) == 2 || !V->target->has_warp_groups);
    planned->computed[i] = !planned->from_memory[i] && comes_from_stream(V, value, product->op, shape_count(&shape));
  }
}

// wgmma would need both operands rearranged through shared memory, byte by byte. In f16, which holds every fp8 value, A
// stays in the registers that it is computed in, and B goes as it lies.
static bool is_better_widened(Variant *V, MlirOperation op) {
  Product product = product_of(V, op);
  MlirOperation maker = tile_defining_op(operand_of(op, 0));
  MlirValue b = operand_of(op, 1);
  return (product.element == TILE_F8E4M3FN || product.element == TILE_F8E5M2) && !wgmma_obstacle(V, &product) &&
         read_behind(b).ptr && contiguous_axis(V, b) == 1 && tile_op_kind(parent_of(op)) == TILE_OP_SCF_FOR &&
         maker.ptr && follows_product(V, parent_of(op), maker);
}

void widen_late_products(Variant *V) {
  TileOps products = tile_ops_of_kind(V->arena, V->kernel_op, TILE_OP_MATMUL);
  for (int n = 0; n < products.count; n++) {
    MlirOperation op = products.items[n];
    if (!is_better_widened(V, op))
      continue;
    remark(V, mlirOperationGetLocation(op), "the product is done in f16, as the depth of its B is not contiguous");
    TileMaker at = tile_before(op);
    for (int i = 0; i < 2; i++) {
      MlirType type = tile_type_with_element(mlirValueGetType(operand_of(op, i)), TILE_F16);
      mlirOperationSetOperand(op, i, tile_make_value(&at, TILE_OP_CONVERT, TILE_VALUES(operand_of(op, i)), type));
    }
  }
}

static bool is_better_turned(Variant *V, MlirOperation op) {
  PlannedProduct planned = {.product = product_of(V, op)};
  trace_operands(V, &planned);
  Product turned = planned.product;
  turned.m = planned.product.n;
  turned.n = planned.product.m;
  return planned.from_memory[0] && planned.computed[1] && !turned.is_unsigned[0] && !turned.is_unsigned[1] &&
         turned.n <= MOST_COLUMNS && !wgmma_obstacle(V, &turned);
}

bool put_computed_operands_first(Variant *V) {
  static const int turn[] = {1, 0};
  TileOps products = tile_ops_of_kind(V->arena, V->kernel_op, TILE_OP_MATMUL);
  bool any = false;
  for (int n = 0; n < products.count; n++) {
    MlirOperation op = products.items[n];
    if (!is_better_turned(V, op))
      continue;
    remark(V, mlirOperationGetLocation(op),
           "the product is transposed, so that its computed operand stays in registers");
    TileMaker at = tile_before(op);
    MlirValue operands[3];
    for (int i = 0; i < 3; i++)
      operands[i] = tile_make_transpose(&at, operand_of(op, i < 2 ? 1 - i : i), turn);
    MlirOperation turned = tile_clone(V->arena, &at, op, &(TileMap){0});
    mlirOperationSetOperands(turned, 3, operands);
    mlirValueSetType(result_of(turned), mlirValueGetType(operands[2]));
    mlirValueReplaceAllUsesOfWith(result_of(op), tile_make_transpose(&at, result_of(turned), turn));
    any = true;
  }
  return any;
}
