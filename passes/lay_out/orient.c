// A product's result, and what is computed from it element by element, can be a later product's A without leaving the
// registers, but not if it is transposed on the way. So where most of those products take it transposed, as dk and dv
// take attention's scores, it is computed transposed from the start.
#include "passes/analysis/dependence.h"
#include "passes/lay_out/plan.h"
#include "passes/normalize/normalize.h"

static const int turn[] = {1, 0};

typedef struct Orientation {
  Variant *V;
  MlirBlock body;
  TileMap region;  // The results of the first products and what follows from them, each to whether it is transposed.
  TileMap made[2]; // Of each value: the same from transposed products, and that transposed.
  TileUses exits;  // By later products.
  int votes;
} Orientation;

static const bool truths[] = {false, true};

static bool can_turn(Variant *V, MlirOperation op) {
  Product product = product_of(V, op), turned = product;
  turned.m = product.n;
  turned.n = product.m;
  return tile_element_bytes(product.element) == 2 && turned.n <= MOST_COLUMNS && !wgmma_obstacle(V, &turned);
}

// False if anything but a product needs the value as it is.
static bool add_to_region(Orientation *o, MlirValue value, bool is_transposed) {
  const bool *known = tile_map_get(&o->region, value.ptr);
  if (known)
    return *known == is_transposed;
  tile_map_put(o->V->arena, &o->region, value.ptr, (void *)&truths[is_transposed]);
  TILE_FOR_EACH_USE (use, value) {
    MlirOperation user = user_of(use);
    TileOpKind kind = tile_op_kind(user);
    if (!mlirBlockEqual(mlirOperationGetBlock(user), o->body))
      return false;
    if (kind == TILE_OP_MATMUL && position_of(use) < 2) {
      TILE_PUSH(o->V->arena, &o->exits, use);
      o->votes += position_of(use) ? 0 : is_transposed ? 1 : -1;
    } else if ((kind != TILE_OP_TRANSPOSE && !is_elementwise(kind)) || result_count(user) != 1 ||
               !add_to_region(o, result_of(user), is_transposed != (kind == TILE_OP_TRANSPOSE))) {
      return false;
    }
  }
  return true;
}

static MlirType turned_type(Variant *V, MlirValue value, Shape shape) {
  return type_of_shape(V, element_of(value), (Shape){2, {shape.extents[1], shape.extents[0]}});
}

static MlirValue turned_broadcast(Variant *V, const TileMaker *at, MlirValue source, MlirType type) {
  Shape shape = shape_of(source);
  if (shape.rank == 1)
    source = tile_make_reshape(at, source, turned_type(V, source, (Shape){2, {1, shape.extents[0]}}));
  else if (shape.rank == 2)
    source = tile_make_reshape(at, source, turned_type(V, source, shape));
  return tile_make_broadcast(at, source, type);
}

static MlirValue remade(Orientation *o, MlirValue value, bool turned);

static MlirValue remake(Orientation *o, MlirValue value, bool turned) {
  Variant *V = o->V;
  MlirOperation op = tile_defining_op(value);
  TileOpKind kind = tile_op_kind(op);
  bool is_in_region = tile_map_get(&o->region, value.ptr);
  if (!is_tile(value) || (!turned && !is_in_region))
    return value;
  if (kind == TILE_OP_TRANSPOSE)
    return remade(o, operand_of(op, 0), !turned);
  TileMaker at = tile_after_value(value);
  MlirType type = turned ? turned_type(V, value, shape_of(value)) : mlirValueGetType(value);
  uint64_t bits;
  if (is_splat(value, &bits))
    return tile_make_bits(&at, type, bits);
  if (kind == TILE_OP_IOTA)
    return tile_make_iota(&at, type, 1 - tile_op_axis(op));
  if (kind == TILE_OP_BROADCAST && !mlirTypeEqual(mlirValueGetType(operand_of(op, 0)), mlirValueGetType(value)))
    return turned_broadcast(V, &at, operand_of(op, 0), type);
  bool is_product = kind == TILE_OP_MATMUL && is_in_region;
  if (!is_product && (!is_elementwise(kind) || result_count(op) > 1))
    return tile_make_transpose(&at, value, turn);
  MlirValue operands[3];
  for (int i = 0; i < operand_count(op); i++)
    operands[i] = is_product && i < 2 ? tile_make_transpose(&at, operand_of(op, 1 - i), turn)
                                      : remade(o, operand_of(op, i), turned);
  MlirOperation copy = tile_clone(V->arena, &at, op, &(TileMap){0});
  mlirOperationSetOperands(copy, operand_count(op), operands);
  mlirValueSetType(result_of(copy), type);
  return result_of(copy);
}

static MlirValue remade(Orientation *o, MlirValue value, bool turned) {
  if (!tile_map_get(&o->made[turned], value.ptr))
    tile_map_value(o->V->arena, &o->made[turned], value, remake(o, value, turned));
  return tile_mapped(&o->made[turned], value);
}

static bool orient_loop(Variant *V, MlirOperation loop) {
  Orientation o = {.V = V, .body = loop_body(loop)};
  TileOps first = {0};
  TILE_FOR_EACH_OP (op, o.body) {
    if (tile_op_kind(op) != TILE_OP_MATMUL || follows_product(V, loop, op))
      continue;
    if (!can_turn(V, op) || !add_to_region(&o, result_of(op), false))
      return false;
    TILE_PUSH(V->arena, &first, op);
  }
  if (o.votes <= 0)
    return false;
  for (int i = 0; i < o.exits.count; i++) {
    MlirOperation product = user_of(o.exits.items[i]);
    MlirValue old = operand_of(product, position_of(o.exits.items[i]));
    bool is_transposed = *(const bool *)tile_map_get(&o.region, old.ptr);
    MlirValue tile = remade(&o, old, !is_transposed);
    TileMaker at = tile_before(product);
    mlirOperationSetOperand(product, position_of(o.exits.items[i]),
                            is_transposed ? tile : tile_make_transpose(&at, tile, turn));
  }
  for (int i = 0; i < first.count; i++)
    remark(V, mlirOperationGetLocation(first.items[i]),
           "the product is transposed, as most of the later ones take its result so");
  return true;
}

bool orient_results(Variant *V) {
  TileOps loops = tile_ops_of_kind(V->arena, V->kernel_op, TILE_OP_SCF_FOR);
  bool any = false;
  for (int i = 0; i < loops.count; i++)
    any |= orient_loop(V, loops.items[i]);
  return any;
}
