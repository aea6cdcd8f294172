#include "passes/analysis/variant.h"

#include "passes/layout/text.h"

#include <mlir-c/BuiltinAttributes.h>
#include <string.h>

const char *stage_name(Stage stage) {
#define X(id, name) name,
  static const char *const names[] = {VARIANT_STAGES(X)};
#undef X
  return names[stage];
}

MlirOperation variant_make(const TileMaker *at, MlirOperation kernel, const char *entry, TileArch arch,
                           const TileFacts *facts) {
  MlirOperation op = tile_make_with_regions(at, TILE_OP_STAGED_VARIANT, TILE_NO_VALUES, 0, NULL, 1);
  mlirBlockAppendOwnedOperation(tile_op_block(op, 0), mlirOperationClone(kernel));
  int count = tile_view_kernel(kernel).argument_count, unit_axes[TILE_MAX_ARGUMENTS], flags[TILE_MAX_ARGUMENTS];
  for (int i = 0; i < count; i++) {
    unit_axes[i] = (int)facts->arguments[i].unit_axis;
    flags[i] = facts->arguments[i].flags;
  }
  tile_set_text(op, TILE_KEY_ENTRY, entry);
  tile_set_text(op, TILE_KEY_ARCH, tile_arch_name(arch).text);
  tile_set_text(op, TILE_KEY_STAGE, stage_name(STAGE_VERIFY));
  tile_set_flag(op, TILE_KEY_SMALL, facts->small);
  tile_set_ints(op, TILE_KEY_UNIT_AXES, count, unit_axes);
  tile_set_ints(op, TILE_KEY_FACTS, count, flags);
  return op;
}

MlirOperation variant_kernel(MlirOperation variant) {
  MlirOperation kernel = mlirBlockGetFirstOperation(tile_op_block(variant, 0));
  bool alone = tile_op_kind(kernel) == TILE_OP_KERNEL && !mlirOperationGetNextInBlock(kernel).ptr;
  return alone ? kernel : (MlirOperation){NULL};
}

static bool read_facts(Variant *V) {
  int count = V->contract->argument_count, unit_axes[TILE_MAX_ARGUMENTS], flags[TILE_MAX_ARGUMENTS];
  bool valid = tile_get_ints(V->op, TILE_KEY_UNIT_AXES, count, unit_axes) == count &&
               tile_get_ints(V->op, TILE_KEY_FACTS, count, flags) == count;
  V->facts = tile_no_facts();
  V->facts.small = tile_has(V->op, TILE_KEY_SMALL);
  for (int i = 0; valid && i < count; i++) {
    valid = unit_axes[i] >= -1 && unit_axes[i] < V->contract->arguments[i].rank && !(flags[i] & ~TILE_FACT_ALL);
    V->facts.arguments[i] = (TileTensorFacts){(int8_t)unit_axes[i], (uint8_t)flags[i]};
  }
  return valid || tile_op_error(V->op, "needs a unit axis and facts for each of its %d arguments", count);
}

static bool read_order(Variant *V) {
  int rank = V->kernel.rank, count = tile_get_ints(V->op, TILE_KEY_ORDER, rank, V->order);
  unsigned seen = 0;
  for (int i = 0; i < rank; i++) {
    V->order[i] = count ? V->order[i] : i;
    seen |= V->order[i] >= 0 && V->order[i] < rank ? 1u << V->order[i] : 0;
  }
  return (seen == (1u << rank) - 1 && (!count || count == rank)) ||
         tile_op_error(V->op, "needs each axis of its grid once in its `order`");
}

// A remark is kept as a location that is named by its text.
static void read_remarks(Variant *V) {
  MlirAttribute list = tile_get(V->op, TILE_KEY_REMARKS);
  for (int i = 0; list.ptr && mlirAttributeIsAArray(list) && i < mlirArrayAttrGetNumElements(list); i++) {
    MlirAttribute item = mlirArrayAttrGetElement(list, i);
    if (!mlirAttributeIsALocation(item) || !mlirLocationIsAName(mlirLocationFromAttribute(item)))
      continue;
    MlirLocation named = mlirLocationFromAttribute(item);
    MlirStringRef text = mlirIdentifierStr(mlirLocationNameGetName(named));
    remark(V, mlirLocationNameGetChildLoc(named), "%.*s", (int)text.length, text.data);
  }
}

Variant *variant_open(TileArena *arena, MlirOperation op, const TileContract *contract) {
  Variant *V = TILE_NEW(arena, Variant, 1);
  *V = (Variant){.arena = arena,
                 .context = mlirOperationGetContext(op),
                 .op = op,
                 .kernel_op = variant_kernel(op),
                 .kernel = tile_view_kernel(variant_kernel(op)),
                 .contract = contract,
                 .entry = tile_get_text(op, TILE_KEY_ENTRY)};
  while (V->stage < STAGE_COUNT && strcmp(stage_name(V->stage), tile_get_text(op, TILE_KEY_STAGE)) != 0)
    V->stage++;
  int warps = tile_get_int(op, TILE_KEY_WARPS);
  V->blocks = tile_has(op, TILE_KEY_CLUSTER) ? tile_get_int(op, TILE_KEY_CLUSTER) : 1;
  if (V->stage == STAGE_COUNT)
    tile_op_error(op, "names the unknown stage '%s'", tile_get_text(op, TILE_KEY_STAGE));
  else if (!tile_arch_parse(tile_get_text(op, TILE_KEY_ARCH), &V->arch) || !(V->target = tile_target_of(V->arch)))
    tile_op_error(op, "names the unknown architecture '%s'", tile_get_text(op, TILE_KEY_ARCH));
  else if (V->stage >= STAGE_LAY_OUT && (warps < 1 || warps > TILE_MAX_BLOCK_THREADS / WARP_LANES))
    tile_op_error(op, "is laid out, and so needs `warps` from 1 to %d", TILE_MAX_BLOCK_THREADS / WARP_LANES);
  else if (V->blocks < 1 ||
           V->blocks > (V->stage >= STAGE_LAY_OUT && !V->kernel.is_threads ? max_int(V->target->most_cluster, 1) : 1))
    tile_op_error(op, "cannot have a `cluster` of %d", V->blocks);
  else if (read_facts(V) && read_order(V)) {
    V->threads = V->stage < STAGE_LAY_OUT ? 0 : V->kernel.is_threads ? 1 : warps * WARP_LANES;
    read_remarks(V);
    return V;
  }
  return NULL;
}

void variant_finish(Variant *V, Stage stage) {
  V->stage = stage;
  tile_set_text(V->op, TILE_KEY_STAGE, stage_name(stage));
  int count = V->explanation.remarks.count;
  MlirAttribute *items = TILE_NEW(V->arena, MlirAttribute, count);
  for (int i = 0; i < count; i++) {
    TileRemark kept = V->explanation.remarks.items[i];
    items[i] = mlirLocationGetAttribute(
        mlirLocationNameGet(V->context, mlirStringRefCreateFromCString(kept.text), kept.location));
  }
  if (count)
    tile_set(V->op, TILE_KEY_REMARKS, mlirArrayAttrGet(V->context, count, items));
}

void remark_with(Variant *V, MlirLocation location, const char *format, va_list arguments) {
  enum { LOOK_BACK = 64 };
  TileRemark made = {location, tile_arena_vprintf(V->arena, format, arguments)};
  // A peeled or unrolled loop has its ops more than once.
  for (int i = max_int(0, V->explanation.remarks.count - LOOK_BACK); i < V->explanation.remarks.count; i++) {
    const TileRemark *old = &V->explanation.remarks.items[i];
    if (mlirLocationEqual(old->location, location) && !strcmp(old->text, made.text))
      return;
  }
  TILE_PUSH(V->arena, &V->explanation.remarks, made);
}

void remark(Variant *V, MlirLocation location, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  remark_with(V, location, format, arguments);
  va_end(arguments);
}

int handle_argument(MlirValue handle) {
  while (!mlirValueIsABlockArgument(handle))
    handle = operand_of(tile_defining_op(handle), 0);
  return (int)mlirBlockArgumentGetArgNumber(handle);
}

Shape shape_of_type(MlirType type) {
  TileShape whole;
  tile_view_shape(type, &whole);
  Shape shape = {.rank = whole.rank};
  for (int axis = 0; axis < whole.rank; axis++)
    shape.extents[axis] = (int)whole.extents[axis];
  return shape;
}

int element_bytes_of(MlirType type) {
  TileShape shape;
  tile_view_shape(type, &shape);
  return tile_element_bytes(shape.element);
}

int tile_bytes(MlirType type) {
  Shape shape = shape_of_type(type);
  return shape_count(&shape) * element_bytes_of(type);
}

MlirType type_of_shape(const Variant *V, TileElement element, Shape shape) {
  int64_t extents[TILE_MAX_RANK];
  for (int axis = 0; axis < shape.rank; axis++)
    extents[axis] = shape.extents[axis];
  return tile_type_of_shape(V->context, element, shape.rank, extents);
}

const Layout *keep_layout(Variant *V, Layout layout) { return tile_arena_copy(V->arena, &layout, 1, sizeof layout); }

static MlirStringRef encoding_text(MlirType type) { return tile_encoding_text(mlirRankedTensorTypeGetEncoding(type)); }

const Layout *layout_of_type(Variant *V, MlirType type) {
  bool has_axes = mlirTypeIsARankedTensor(type) && mlirShapedTypeGetRank(type);
  if (has_axes && tile_type_place(type) != TILE_PLACE_REGISTERS)
    return NULL;
  const Layout *known = tile_map_get(&V->places, type.ptr);
  if (known)
    return known;
  Layout layout = layout_finish(layout_begin((Shape){0}, V->threads));
  if (has_axes && !layout_parse(encoding_text(type).data, encoding_text(type).length, shape_of_type(type), &layout))
    return NULL;
  known = keep_layout(V, layout);
  tile_map_put(V->arena, &V->places, type.ptr, (void *)known);
  return known;
}

const SharedLayout *shared_of_type(Variant *V, MlirType type) {
  if (tile_type_place(type) != TILE_PLACE_SHARED)
    return NULL;
  SharedLayout *shared = tile_map_get(&V->places, type.ptr);
  if (shared)
    return shared;
  shared = TILE_NEW(V->arena, SharedLayout, 1);
  MlirStringRef text = encoding_text(type);
  if (!shared_parse(text.data, text.length, shape_of_type(type), element_bytes_of(type), shared))
    return NULL;
  tile_map_put(V->arena, &V->places, type.ptr, shared);
  return shared;
}

MlirAttribute layout_attribute(const Variant *V, const Layout *layout) {
  return tile_encoding_get(V->context, TILE_PLACE_REGISTERS, layout_print(layout).text);
}

MlirType type_in_layout(const Variant *V, MlirType type, const Layout *layout) {
  return layout->shape.rank ? tile_type_with_encoding(type, layout_attribute(V, layout)) : type;
}

MlirType type_in_shared(const Variant *V, MlirType type, const SharedLayout *shared) {
  return tile_type_with_encoding(type, tile_encoding_get(V->context, TILE_PLACE_SHARED, shared_print(shared).text));
}

bool is_splat(MlirValue value, uint64_t *bits) {
  while (maker_kind(value) == TILE_OP_BROADCAST || maker_kind(value) == TILE_OP_RESHAPE ||
         maker_kind(value) == TILE_OP_TRANSPOSE)
    value = operand_of(tile_defining_op(value), 0);
  MlirOperation op = tile_defining_op(value);
  if (tile_op_kind(op) != TILE_OP_ARITH_CONSTANT || !tile_constant_is_splat(op))
    return false;
  *bits = tile_constant_bits(op, 0);
  return true;
}
