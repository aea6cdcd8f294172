#include "passes/pipeline/describe.h"

#include <inttypes.h>
#include <mlir-c/BuiltinAttributes.h>
#include <mlir-c/BuiltinTypes.h>

static const char *describe_extent(TileArena *arena, const TileContract *kernel, TileContractExtent extent) {
  return extent.size >= 0 ? kernel->size_names[extent.size] : tile_arena_printf(arena, "%" PRId64, extent.number);
}

const char *tile_describe_argument(TileArena *arena, const TileContract *kernel, int position) {
  static const char *const roles[] = {
      [TILE_ROLE_IN] = "in ", [TILE_ROLE_OUT] = "out ", [TILE_ROLE_ACC] = "acc ", [TILE_ROLE_SCALAR] = ""};
  const TileContractArgument *argument = &kernel->arguments[position];
  TileString text = {0};
  tile_string_printf(arena, &text, "%s: %s%s", argument->name, roles[argument->role],
                     tile_element_name(tile_declared_element(argument)));
  if (argument->role == TILE_ROLE_SCALAR)
    return text.text;
  tile_string_printf(arena, &text, "[");
  for (int axis = 0; axis < argument->rank; axis++)
    tile_string_printf(arena, &text, "%s%s", axis ? ", " : "", describe_extent(arena, kernel, argument->extents[axis]));
  tile_string_printf(arena, &text, "]");
  return text.text;
}

const char *tile_describe_facts(TileArena *arena, const TileContract *kernel, const TileFacts *facts) {
  static const struct {
    TileFact fact;
    const char *name;
  } names[] = {{TILE_FACT_DENSE, "dense"},
               {TILE_FACT_BASE16, "base16"},
               {TILE_FACT_STRIDES16, "strides16"},
               {TILE_FACT_EXTENT16, "extent16"},
               {TILE_FACT_NONEMPTY, "nonempty"}};
  TileString text = {0};
  if (facts->small)
    tile_string_printf(arena, &text, "small");
  for (int i = 0; i < kernel->argument_count; i++) {
    TileTensorFacts tensor = facts->arguments[i];
    TileString list = {0};
    if (tensor.unit_axis >= 0)
      tile_string_printf(arena, &list, "unit axis %d", tensor.unit_axis);
    bool is_scalar = kernel->arguments[i].role == TILE_ROLE_SCALAR;
    if (is_scalar && tensor.flags)
      tile_string_printf(arena, &list,
                         tensor.flags & TILE_FACT_ONE        ? "is 1"
                         : tensor.flags & TILE_FACT_POSITIVE ? "a positive multiple of %d"
                                                             : "a multiple of %d",
                         tile_count16(kernel));
    for (int k = 0; k < TILE_COUNT_OF(names) && !is_scalar; k++)
      if (tensor.flags & names[k].fact)
        tile_string_printf(arena, &list, "%s%s", list.text ? ", " : "", names[k].name);
    if (list.text)
      tile_string_printf(arena, &text, "%s%s: %s", text.text ? "; " : "", kernel->arguments[i].name, list.text);
  }
  return text.text ? text.text : "nothing";
}

const char *tile_describe_owner_check(TileArena *arena, const TileContract *kernel) {
  TileString text = {0};
  for (int i = 0; i < kernel->argument_count; i++) {
    bool is_checked = false;
    for (int k = 0; k < kernel->owners.box_count; k++)
      is_checked |= kernel->owners.boxes[k].argument == i;
    if (is_checked)
      tile_string_printf(arena, &text, "%s %%%s", text.text ? " or" : "no two instances own one element of",
                         kernel->arguments[i].name);
  }
  return text.text;
}

static const char *describe_parameter(TileArena *arena, const TileContract *kernel, TileParameter parameter) {
  int bits = 8 * parameter.bytes;
  switch (parameter.kind) {
  case TILE_PARAMETER_POINTER: return tile_arena_printf(arena, "pointer %s", kernel->arguments[parameter.index].name);
  case TILE_PARAMETER_SIZE: return tile_arena_printf(arena, "size %s: i%d", kernel->size_names[parameter.index], bits);
  case TILE_PARAMETER_STRIDE:
    return tile_arena_printf(arena, "stride %s[%d]: i%d", kernel->arguments[parameter.index].name, parameter.axis,
                             bits);
  case TILE_PARAMETER_SCALAR: return tile_arena_printf(arena, "scalar %s", kernel->arguments[parameter.index].name);
  default: return tile_arena_printf(arena, "tensor map %d", parameter.index);
  }
}

// The attribute

typedef struct Writer {
  TileArena *arena;
  MlirContext context;
} Writer;

typedef TILE_ARRAY(MlirAttribute) List;
typedef TILE_ARRAY(MlirNamedAttribute) Fields;

static MlirAttribute string(Writer writer, const char *text) {
  return mlirStringAttrGet(writer.context, mlirStringRefCreateFromCString(text));
}

static MlirAttribute number(Writer writer, int64_t value) {
  return mlirIntegerAttrGet(mlirIntegerTypeGet(writer.context, 64), value);
}

static void set(Writer writer, Fields *fields, const char *name, MlirAttribute value) {
  MlirIdentifier key = mlirIdentifierGet(writer.context, mlirStringRefCreateFromCString(name));
  TILE_PUSH(writer.arena, fields, mlirNamedAttributeGet(key, value));
}

static void set_list(Writer writer, Fields *fields, const char *name, List list) {
  if (list.count > 0)
    set(writer, fields, name, mlirArrayAttrGet(writer.context, list.count, list.items));
}

static MlirAttribute map_attribute(Writer writer, const TileContract *kernel, const TileTensorMap *map) {
  Fields fields = {0};
  set(writer, &fields, "argument", string(writer, kernel->arguments[map->argument].name));
  set(writer, &fields, "axes", mlirDenseI32ArrayGet(writer.context, map->rank, map->axes));
  set(writer, &fields, "box", mlirDenseI32ArrayGet(writer.context, map->rank, map->box));
  for (int i = 0; i < map->rank; i++) {
    if (map->gaps[i]) {
      set(writer, &fields, "gaps", mlirDenseI32ArrayGet(writer.context, map->rank, map->gaps));
      break;
    }
  }
  set(writer, &fields, "swizzle_bytes", number(writer, map->swizzle_bytes));
  return mlirDictionaryAttrGet(writer.context, fields.count, fields.items);
}

static MlirAttribute variant_attribute(Writer writer, const TileContract *kernel, const TileVariant *variant) {
  List parameters = {0}, maps = {0};
  for (int i = 0; i < variant->parameter_count; i++)
    TILE_PUSH(writer.arena, &parameters,
              string(writer, describe_parameter(writer.arena, kernel, variant->parameters[i])));
  for (int i = 0; i < variant->tensor_map_count; i++)
    TILE_PUSH(writer.arena, &maps, map_attribute(writer, kernel, &variant->tensor_maps[i]));
  Fields fields = {0};
  set(writer, &fields, "entry", string(writer, variant->entry));
  set(writer, &fields, "assumes", string(writer, tile_describe_facts(writer.arena, kernel, &variant->facts)));
  set(writer, &fields, "threads", number(writer, variant->threads));
  set(writer, &fields, "shared_bytes", number(writer, variant->shared_bytes));
  set(writer, &fields, "by", mlirDenseI64ArrayGet(writer.context, kernel->grid_rank, variant->by));
  set(writer, &fields, "cluster", number(writer, variant->cluster));
  set(writer, &fields, "resident", number(writer, variant->resident));
  set_list(writer, &fields, "parameters", parameters);
  set_list(writer, &fields, "tensor_maps", maps);
  return mlirDictionaryAttrGet(writer.context, fields.count, fields.items);
}

static MlirAttribute kernel_attribute(Writer writer, const TileContract *kernel, int image) {
  TileArena *arena = writer.arena;
  List arguments = {0}, grid = {0}, checks = {0}, variants = {0};
  for (int i = 0; i < kernel->argument_count; i++)
    TILE_PUSH(arena, &arguments, string(writer, tile_describe_argument(arena, kernel, i)));
  for (int i = 0; i < kernel->grid_rank; i++) {
    const char *extent = describe_extent(arena, kernel, kernel->grid[i].extent);
    TILE_PUSH(arena, &grid, string(writer, tile_arena_printf(arena, "%s by %" PRId64, extent, kernel->grid[i].by)));
  }
  for (int i = 0; i < kernel->check_count; i++)
    TILE_PUSH(arena, &checks, string(writer, kernel->checks[i].text));
  if (kernel->owners.step_count)
    TILE_PUSH(arena, &checks, string(writer, tile_describe_owner_check(arena, kernel)));
  for (int i = 0; i < kernel->variant_count; i++)
    if (kernel->variants[i].image == image)
      TILE_PUSH(arena, &variants, variant_attribute(writer, kernel, &kernel->variants[i]));
  Fields fields = {0};
  set(writer, &fields, "name", string(writer, kernel->name));
  if (kernel->unsafe)
    set(writer, &fields, "unsafe", mlirUnitAttrGet(writer.context));
  set_list(writer, &fields, "arguments", arguments);
  set_list(writer, &fields, "grid", grid);
  set_list(writer, &fields, "checks", checks);
  set_list(writer, &fields, "variants", variants);
  return mlirDictionaryAttrGet(writer.context, fields.count, fields.items);
}

MlirAttribute tile_contracts_attribute(TileArena *arena, MlirContext context, const TileContract *kernels, int count,
                                       int image) {
  MlirAttribute *items = TILE_NEW(arena, MlirAttribute, count);
  for (int i = 0; i < count; i++)
    items[i] = kernel_attribute((Writer){arena, context}, &kernels[i], image);
  return mlirArrayAttrGet(context, count, items);
}
