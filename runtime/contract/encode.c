// Writes a .tile file. decode.c reads the same fields in the same order.
#include "runtime/contract/format.h"

#include <stdlib.h>
#include <string.h>

// With no `data`, it only measures.
typedef struct Writer {
  uint8_t *data;
  size_t size;
} Writer;

static void put_bytes(Writer *writer, const void *data, size_t size) {
  if (writer->data && size)
    memcpy(writer->data + writer->size, data, size);
  writer->size += size;
}

static void patch(Writer *writer, size_t at, uint64_t value, size_t bytes) {
  for (size_t i = 0; writer->data && i < bytes; i++)
    writer->data[at + i] = (uint8_t)(value >> 8 * i);
}

static void put_integer(Writer *writer, int64_t value, size_t bytes) {
  patch(writer, writer->size, (uint64_t)value, bytes);
  writer->size += bytes;
}

static void put32(Writer *writer, int value) { put_integer(writer, value, 4); }
static void put64(Writer *writer, int64_t value) { put_integer(writer, value, 8); }
static void put_string(Writer *writer, const char *text) { put_bytes(writer, text, strlen(text) + 1); }

static void put_arch(Writer *writer, TileArch arch) {
  put32(writer, arch.sm);
  put32(writer, arch.specific);
}

static void put_extent(Writer *writer, TileContractExtent extent) {
  put64(writer, extent.size >= 0 ? -1 - extent.size : extent.number);
}

static void put_expression(Writer *writer, TileExpression expression) {
  put32(writer, expression.term_count);
  for (int i = 0; i < expression.term_count; i++) {
    put32(writer, (int)expression.terms[i].kind);
    put64(writer, expression.terms[i].kind <= TILE_TERM_ARGUMENT ? expression.terms[i].value : 0);
  }
}

static int variant_flags(const TileContract *kernel, const TileVariant *variant) {
  int flags = (variant->facts.small ? TILE_VARIANT_SMALL : 0) | (variant->starts_early ? TILE_VARIANT_EARLY : 0);
  for (int i = 0; i < kernel->argument_count; i++)
    if (kernel->arguments[i].role == TILE_ROLE_SCALAR && variant->facts.arguments[i].flags)
      flags |= TILE_VARIANT_SCALARS;
  for (int i = 0; i < variant->tensor_map_count; i++)
    for (int dimension = 0; dimension < variant->tensor_maps[i].rank; dimension++)
      flags |= variant->tensor_maps[i].gaps[dimension] ? TILE_VARIANT_GAPS : 0;
  return flags;
}

static void put_variant(Writer *writer, const TileContract *kernel, const TileVariant *variant) {
  put_arch(writer, variant->arch);
  put_string(writer, variant->entry);
  put32(writer, variant->image);
  int flags = variant_flags(kernel, variant);
  put32(writer, flags);
  for (int i = 0; i < kernel->argument_count; i++) {
    if (kernel->arguments[i].role == TILE_ROLE_SCALAR && !(flags & TILE_VARIANT_SCALARS))
      continue;
    put_integer(writer, variant->facts.arguments[i].unit_axis, 1);
    put_integer(writer, variant->facts.arguments[i].flags, 1);
  }
  put32(writer, variant->threads);
  put32(writer, variant->shared_bytes);
  for (int axis = 0; axis < kernel->grid_rank; axis++)
    put64(writer, variant->by[axis]);
  put32(writer, variant->cluster);
  put32(writer, variant->resident);
  put32(writer, variant->parameter_count);
  for (int i = 0; i < variant->parameter_count; i++) {
    const TileParameter *parameter = &variant->parameters[i];
    put32(writer, (int)parameter->kind);
    put32(writer, parameter->index);
    put32(writer, parameter->axis);
    put32(writer, parameter->bytes);
  }
  put32(writer, variant->tensor_map_count);
  for (int i = 0; i < variant->tensor_map_count; i++) {
    const TileTensorMap *map = &variant->tensor_maps[i];
    put32(writer, map->argument);
    put32(writer, map->swizzle_bytes);
    put32(writer, map->rank);
    for (int dimension = 0; dimension < map->rank; dimension++) {
      put32(writer, map->axes[dimension]);
      put32(writer, map->box[dimension]);
      if (flags & TILE_VARIANT_GAPS)
        put32(writer, map->gaps[dimension]);
    }
  }
}

static void put_owners(Writer *writer, const TileContract *kernel) {
  const TileOwnerProgram *program = &kernel->owners;
  put32(writer, program->step_count);
  for (int i = 0; i < program->step_count; i++) {
    const TileOwnerStep *step = &program->steps[i];
    put32(writer, (int)step->kind);
    put32(writer, step->bits);
    put32(writer, step->flags);
    for (int j = 0; j < tile_owner_operand_count(step->kind); j++)
      put32(writer, step->operands[j]);
    put64(writer, step->number);
  }
  put32(writer, program->box_count);
  for (int i = 0; i < program->box_count; i++) {
    const TileBox *box = &program->boxes[i];
    put32(writer, (int)box->kind);
    put32(writer, box->argument);
    put_string(writer, box->place);
    put32(writer, kernel->arguments[box->argument].rank);
    for (int axis = 0; axis < kernel->arguments[box->argument].rank; axis++) {
      put32(writer, box->indices[axis]);
      put64(writer, box->extents[axis]);
    }
  }
}

static void put_kernel(Writer *writer, const TileContract *kernel, int version) {
  put_string(writer, kernel->name);
  put32(writer, kernel->unsafe);
  put32(writer, kernel->size_count);
  for (int i = 0; i < kernel->size_count; i++)
    put_string(writer, kernel->size_names[i]);
  put32(writer, kernel->argument_count);
  for (int i = 0; i < kernel->argument_count; i++) {
    const TileContractArgument *argument = &kernel->arguments[i];
    put_string(writer, argument->name);
    put32(writer, (int)argument->role);
    put32(writer, (int)tile_declared_element(argument));
    put32(writer, argument->rank);
    for (int axis = 0; axis < argument->rank; axis++)
      put_extent(writer, argument->extents[axis]);
  }
  put32(writer, kernel->grid_rank);
  for (int axis = 0; axis < kernel->grid_rank; axis++) {
    put_extent(writer, kernel->grid[axis].extent);
    put64(writer, kernel->grid[axis].by);
  }
  put32(writer, kernel->check_count);
  for (int i = 0; i < kernel->check_count; i++) {
    put_string(writer, kernel->checks[i].text);
    put32(writer, (int)kernel->checks[i].relation);
    put_expression(writer, kernel->checks[i].left);
    put_expression(writer, kernel->checks[i].right);
  }
  put32(writer, kernel->variant_count);
  for (int i = 0; i < kernel->variant_count; i++)
    put_variant(writer, kernel, &kernel->variants[i]);
  if (version < 3)
    return;
  put32(writer, kernel->definition_count);
  for (int i = 0; i < kernel->definition_count; i++) {
    put32(writer, kernel->definitions[i].size);
    put_expression(writer, kernel->definitions[i].value);
  }
  put_owners(writer, kernel);
}

static size_t begin_section(Writer *writer, int tag) {
  put64(writer, tag);
  put64(writer, 0);
  return writer->size;
}

// The padding keeps every cubin 8-byte aligned, as an ELF reader expects.
static void end_section(Writer *writer, size_t start) {
  patch(writer, start - 8, writer->size - start, 8);
  put_integer(writer, 0, -writer->size % 8);
}

static bool has_storage_types(const TileContract *kernel) {
  for (int i = 0; i < kernel->argument_count; i++)
    if (tile_element_is_storage(kernel->arguments[i].element))
      return true;
  return false;
}

// An earlier launcher would give such a map an integer type.
static bool adds_by_tma(const TileContract *kernel) {
  for (int i = 0; i < kernel->variant_count; i++)
    for (int k = 0; k < kernel->variants[i].tensor_map_count; k++)
      if (kernel->arguments[kernel->variants[i].tensor_maps[k].argument].role == TILE_ROLE_ACC)
        return true;
  return false;
}

static bool has_later_variants(const TileContract *kernel) {
  enum { MOST_EARLY_MAPS = 16 };
  for (int i = 0; i < kernel->variant_count; i++)
    if (variant_flags(kernel, &kernel->variants[i]) > TILE_VARIANT_SMALL ||
        kernel->variants[i].tensor_map_count > MOST_EARLY_MAPS || kernel->variants[i].cluster > TILE_PORTABLE_CLUSTER)
      return true;
  return false;
}

static int oldest_version(const TileFile *file) {
  for (int i = 0; i < file->kernel_count; i++)
    if (file->kernels[i].definition_count || file->kernels[i].owners.step_count || adds_by_tma(&file->kernels[i]) ||
        has_storage_types(&file->kernels[i]) || has_later_variants(&file->kernels[i]))
      return 3;
  for (int i = 0; i < file->kernel_count; i++)
    for (int k = 0; k < file->kernels[i].argument_count; k++)
      if (file->kernels[i].arguments[k].is_unsigned)
        return 2;
  return 1;
}

static void put_file(Writer *writer, const TileFile *file) {
  put_bytes(writer, TILE_FILE_MAGIC, TILE_MAGIC_BYTES);
  int version = oldest_version(file);
  put32(writer, version);
  put32(writer, 0);
  put64(writer, 0);
  for (int i = 0; i < file->kernel_count; i++) {
    size_t start = begin_section(writer, TILE_SECTION_KERNEL);
    put_kernel(writer, &file->kernels[i], version);
    end_section(writer, start);
  }
  for (int i = 0; i < file->image_count; i++) {
    size_t start = begin_section(writer, TILE_SECTION_IMAGE);
    put_arch(writer, file->images[i].arch);
    put_bytes(writer, file->images[i].cubin.data, file->images[i].cubin.size);
    end_section(writer, start);
  }
  for (int i = 0; i < file->function_count; i++) {
    size_t start = begin_section(writer, TILE_SECTION_FUNCTION);
    put_bytes(writer, file->functions[i].data, file->functions[i].size);
    end_section(writer, start);
  }
  if (file->source.size) {
    size_t start = begin_section(writer, TILE_SECTION_SOURCE);
    put_bytes(writer, file->source.data, file->source.size);
    end_section(writer, start);
  }
  patch(writer, TILE_CHECKED_FROM, writer->size, 8);
}

bool tile_file_encode(const TileFile *file, void **data, size_t *size, TileError *error) {
  *data = NULL;
  *size = 0;
  if (!tile_file_validate(file, error))
    return false;
  Writer measure = {0};
  put_file(&measure, file);
  Writer writer = {.data = malloc(measure.size)};
  if (!writer.data)
    return tile_fail(error, "out of memory for a file of %zu bytes", measure.size);
  put_file(&writer, file);
  patch(&writer, TILE_CHECKSUM_AT, tile_checksum(writer.data + TILE_CHECKED_FROM, writer.size - TILE_CHECKED_FROM), 4);
  *data = writer.data;
  *size = writer.size;
  return true;
}
