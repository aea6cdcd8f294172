// Reads a .tile file from untrusted bytes. Errors are sticky: after one, every read gives 0 and every list is empty.
#include "runtime/contract/format.h"
#include "runtime/contract/verdicts.h"

#include <stdlib.h>
#include <string.h>

typedef struct Allocation {
  struct Allocation *next;
  max_align_t data[];
} Allocation;

typedef struct DecodedFile {
  TileFile file; // First, so that tile_file_free can find the rest.
  Allocation *allocations;
  int version;
} DecodedFile;

typedef struct Reader {
  const uint8_t *at, *end;
  DecodedFile *owner;
  const char *problem;
} Reader;

static void stop(Reader *reader, const char *problem) {
  if (!reader->problem)
    reader->problem = problem;
  reader->at = reader->end;
}

static size_t remaining(const Reader *reader) { return (size_t)(reader->end - reader->at); }

static void *allocate(Reader *reader, size_t count, size_t size) {
  Allocation *allocation = calloc(1, sizeof *allocation + count * size);
  if (!allocation) {
    stop(reader, "out of memory");
    return NULL;
  }
  allocation->next = reader->owner->allocations;
  reader->owner->allocations = allocation;
  return allocation->data;
}

static TileBytes get_bytes(Reader *reader, size_t size) {
  if (size > remaining(reader)) {
    stop(reader, "a section ends too soon");
    size = 0;
  }
  reader->at += size;
  return (TileBytes){reader->at - size, size};
}

static uint64_t get_integer(Reader *reader, size_t size) {
  TileBytes bytes = get_bytes(reader, size);
  uint64_t value = 0;
  for (size_t i = 0; i < bytes.size; i++)
    value |= (uint64_t)((const uint8_t *)bytes.data)[i] << 8 * i;
  return value;
}

static int get32(Reader *reader) { return (int32_t)get_integer(reader, 4); }
static int64_t get64(Reader *reader) { return (int64_t)get_integer(reader, 8); }

// A number from 0 to `most`.
static int get_up_to(Reader *reader, size_t most) {
  uint64_t value = get_integer(reader, 4);
  if (value <= most && value <= INT32_MAX)
    return (int)value;
  stop(reader, "a count or a code is out of range");
  return 0;
}

// Reads a list's length and makes room for it. Each item takes a byte of the file at least, which bounds the memory.
static void *get_list(Reader *reader, int *count, size_t item_size, size_t most) {
  *count = get_up_to(reader, most < remaining(reader) ? most : remaining(reader));
  void *items = allocate(reader, (size_t)*count, item_size);
  if (!items)
    *count = 0;
  return items;
}

static const char *get_string(Reader *reader) {
  const uint8_t *zero = memchr(reader->at, 0, remaining(reader));
  if (zero)
    return get_bytes(reader, (size_t)(zero - reader->at) + 1).data;
  stop(reader, "a string has no end");
  return "";
}

static TileArch get_arch(Reader *reader) {
  int sm = get32(reader);
  return (TileArch){sm, get_up_to(reader, 1)};
}

static TileContractExtent get_extent(Reader *reader) {
  int64_t value = get64(reader);
  if (value >= 0)
    return (TileContractExtent){-1, value};
  return (TileContractExtent){value < -TILE_MAX_SIZES ? TILE_MAX_SIZES : (int)(-1 - value), 0};
}

static TileExpression get_expression(Reader *reader) {
  int count = 0;
  TileTerm *terms = get_list(reader, &count, sizeof *terms, SIZE_MAX);
  for (int i = 0; i < count; i++) {
    terms[i].kind = (TileTermKind)get_up_to(reader, TILE_TERM_COUNT - 1);
    terms[i].value = get64(reader);
  }
  return (TileExpression){terms, count};
}

static void get_variant(Reader *reader, const TileContract *kernel, TileVariant *variant) {
  variant->arch = get_arch(reader);
  variant->entry = get_string(reader);
  variant->image = get32(reader);
  variant->facts = tile_no_facts();
  int flags = get_up_to(reader, reader->owner->version >= 3 ? TILE_VARIANT_ALL : TILE_VARIANT_SMALL);
  variant->facts.small = flags & TILE_VARIANT_SMALL;
  variant->starts_early = flags & TILE_VARIANT_EARLY;
  for (int i = 0; i < kernel->argument_count; i++) {
    if (kernel->arguments[i].role == TILE_ROLE_SCALAR && !(flags & TILE_VARIANT_SCALARS))
      continue;
    variant->facts.arguments[i].unit_axis = (int8_t)get_integer(reader, 1);
    variant->facts.arguments[i].flags = (uint8_t)get_integer(reader, 1);
  }
  variant->threads = get32(reader);
  variant->shared_bytes = get32(reader);
  for (int axis = 0; axis < kernel->grid_rank; axis++)
    variant->by[axis] = get64(reader);
  variant->cluster = get32(reader);
  variant->resident = get32(reader);
  TileParameter *parameters = get_list(reader, &variant->parameter_count, sizeof *parameters, TILE_MAX_PARAMETERS);
  for (int i = 0; i < variant->parameter_count; i++) {
    parameters[i].kind = (TileParameterKind)get_up_to(reader, TILE_PARAMETER_COUNT - 1);
    parameters[i].index = get32(reader);
    parameters[i].axis = get32(reader);
    parameters[i].bytes = get32(reader);
  }
  variant->parameters = parameters;
  TileTensorMap *maps = get_list(reader, &variant->tensor_map_count, sizeof *maps, TILE_MAX_TENSOR_MAPS);
  for (int i = 0; i < variant->tensor_map_count; i++) {
    maps[i].argument = get32(reader);
    maps[i].swizzle_bytes = get32(reader);
    maps[i].rank = get_up_to(reader, TILE_MAX_MAP_RANK);
    for (int dimension = 0; dimension < maps[i].rank; dimension++) {
      maps[i].axes[dimension] = get32(reader);
      maps[i].box[dimension] = get32(reader);
      maps[i].gaps[dimension] = flags & TILE_VARIANT_GAPS ? get32(reader) : 0;
    }
  }
  variant->tensor_maps = maps;
}

static void get_signature(Reader *reader, TileContract *kernel) {
  const char **names = (const char **)get_list(reader, &kernel->size_count, sizeof *names, TILE_MAX_SIZES);
  for (int i = 0; i < kernel->size_count; i++)
    names[i] = get_string(reader);
  kernel->size_names = names;
  TileContractArgument *arguments = get_list(reader, &kernel->argument_count, sizeof *arguments, TILE_MAX_ARGUMENTS);
  for (int i = 0; i < kernel->argument_count; i++) {
    arguments[i].name = get_string(reader);
    arguments[i].role = (TileRole)get_up_to(reader, TILE_ROLE_COUNT - 1);
    TileElement element = (TileElement)get_up_to(reader, TILE_ELEMENT_COUNT - 1);
    arguments[i].element = tile_element_signless(element);
    arguments[i].is_unsigned = tile_element_is_unsigned(element);
    arguments[i].rank = get_up_to(reader, TILE_MAX_RANK);
    for (int axis = 0; axis < arguments[i].rank; axis++)
      arguments[i].extents[axis] = get_extent(reader);
  }
  kernel->arguments = arguments;
}

static void get_definitions(Reader *reader, TileContract *kernel) {
  TileDefinition *definitions = get_list(reader, &kernel->definition_count, sizeof *definitions, TILE_MAX_SIZES);
  for (int i = 0; i < kernel->definition_count; i++) {
    definitions[i].size = get32(reader);
    definitions[i].value = get_expression(reader);
  }
  kernel->definitions = definitions;
}

static void get_owners(Reader *reader, TileOwnerProgram *program) {
  TileOwnerStep *steps = get_list(reader, &program->step_count, sizeof *steps, TILE_MAX_OWNER_STEPS);
  for (int i = 0; i < program->step_count; i++) {
    steps[i].kind = (TileOwnerStepKind)get_up_to(reader, TILE_OWNER_KIND_COUNT - 1);
    steps[i].bits = get32(reader);
    steps[i].flags = get32(reader);
    for (int j = 0; j < tile_owner_operand_count(steps[i].kind); j++)
      steps[i].operands[j] = get32(reader);
    steps[i].number = get64(reader);
  }
  program->steps = steps;
  TileBox *boxes = get_list(reader, &program->box_count, sizeof *boxes, TILE_MAX_OWNER_STEPS);
  for (int i = 0; i < program->box_count; i++) {
    boxes[i].kind = (TileBoxKind)get_up_to(reader, TILE_BOX_KIND_COUNT - 1);
    boxes[i].argument = get32(reader);
    boxes[i].place = get_string(reader);
    for (int axis = 0, rank = get_up_to(reader, TILE_MAX_RANK); axis < rank; axis++) {
      boxes[i].indices[axis] = get32(reader);
      boxes[i].extents[axis] = get64(reader);
    }
  }
  program->boxes = boxes;
}

static void get_kernel(Reader *reader, TileContract *kernel) {
  kernel->name = get_string(reader);
  kernel->unsafe = get_up_to(reader, 1);
  get_signature(reader, kernel);
  kernel->grid_rank = get_up_to(reader, TILE_MAX_RANK);
  for (int axis = 0; axis < kernel->grid_rank; axis++) {
    kernel->grid[axis].extent = get_extent(reader);
    kernel->grid[axis].by = get64(reader);
  }
  TileCheck *checks = get_list(reader, &kernel->check_count, sizeof *checks, SIZE_MAX);
  for (int i = 0; i < kernel->check_count && !reader->problem; i++) {
    checks[i].text = get_string(reader);
    checks[i].relation = (TileRelation)get_up_to(reader, TILE_RELATION_COUNT - 1);
    checks[i].left = get_expression(reader);
    checks[i].right = get_expression(reader);
  }
  kernel->checks = checks;
  TileVariant *variants = get_list(reader, &kernel->variant_count, sizeof *variants, SIZE_MAX);
  for (int i = 0; i < kernel->variant_count && !reader->problem; i++)
    get_variant(reader, kernel, &variants[i]);
  kernel->variants = variants;
  if (reader->owner->version >= 3) {
    get_definitions(reader, kernel);
    get_owners(reader, &kernel->owners);
  }
  if (remaining(reader))
    stop(reader, "a kernel's section has bytes left over");
}

// Moves past one section, and gives a reader of its contents.
static Reader get_section(Reader *reader, uint64_t *tag) {
  *tag = get_integer(reader, 8);
  TileBytes contents = get_bytes(reader, get_integer(reader, 8));
  get_bytes(reader, -contents.size % 8);
  const uint8_t *start = contents.data;
  return (Reader){start, start + contents.size, reader->owner, NULL};
}

static void *allocate_sections(Reader *reader, uint64_t wanted, size_t item_size) {
  size_t count = 0;
  for (Reader scan = *reader; remaining(&scan);) {
    uint64_t tag = 0;
    get_section(&scan, &tag);
    count += tag == wanted;
  }
  return allocate(reader, count, item_size);
}

static void get_sections(Reader *reader, TileFile *file) {
  TileContract *kernels = allocate_sections(reader, TILE_SECTION_KERNEL, sizeof *kernels);
  TileImage *images = allocate_sections(reader, TILE_SECTION_IMAGE, sizeof *images);
  file->kernels = kernels;
  file->images = images;
  TileBytes *functions = allocate_sections(reader, TILE_SECTION_FUNCTION, sizeof *functions);
  file->functions = functions;
  while (kernels && images && functions && remaining(reader)) {
    uint64_t tag = 0;
    Reader section = get_section(reader, &tag);
    if (tag == TILE_SECTION_KERNEL) {
      get_kernel(&section, &kernels[file->kernel_count++]);
    } else if (tag == TILE_SECTION_IMAGE) {
      TileImage *image = &images[file->image_count++];
      image->arch = get_arch(&section);
      image->cubin = get_bytes(&section, remaining(&section));
    } else if (tag == TILE_SECTION_FUNCTION) {
      functions[file->function_count++] = get_bytes(&section, remaining(&section));
    } else if (tag == TILE_SECTION_SOURCE) {
      file->source = get_bytes(&section, remaining(&section));
    } else if (!(tag & TILE_SECTION_OPTIONAL)) {
      stop(reader, "it has a section that needs a newer version of tile");
    }
    if (section.problem)
      stop(reader, section.problem);
  }
}

static bool add_verdicts(Reader *reader, const TileFile *file, TileError *error) {
  for (int i = 0; i < file->kernel_count; i++) {
    TileContract *kernel = (TileContract *)&file->kernels[i];
    if (!kernel->owners.step_count)
      continue;
    void *memory = allocate(reader, tile_verdicts_size(kernel), 1);
    if (!memory)
      return tile_fail(error, "out of memory for the kernel @%s", kernel->name);
    kernel->owners.verdicts = tile_verdicts_init(memory, kernel);
  }
  return true;
}

static bool check_header(const uint8_t *data, size_t size, TileError *error) {
  if (!tile_file_has_magic(data, size))
    return tile_fail(error, "not a .tile file: it %s", size ? "does not begin with the signature" : "is empty");
  if (size < TILE_HEADER_BYTES)
    return tile_fail(error, "the .tile file is truncated: it has %zu bytes, and its header needs %d", size,
                     TILE_HEADER_BYTES);
  Reader header = {.at = data + TILE_MAGIC_BYTES, .end = data + TILE_HEADER_BYTES};
  int version = get32(&header);
  uint64_t checksum = get_integer(&header, 4);
  uint64_t stated = get_integer(&header, 8);
  if (version < 1 || version > TILE_FILE_VERSION)
    return tile_fail(error, "the .tile file has version %d, but this library reads versions 1 to %d", version,
                     TILE_FILE_VERSION);
  if (stated != size)
    return tile_fail(error, "the .tile file is %s: it has %zu bytes, but its header says %llu",
                     size < stated ? "truncated" : "damaged", size, (unsigned long long)stated);
  if (tile_checksum(data + TILE_CHECKED_FROM, size - TILE_CHECKED_FROM) != checksum)
    return tile_fail(error, "the .tile file is damaged: its checksum does not match");
  return true;
}

TileFile *tile_file_decode(const void *data, size_t size, TileError *error) {
  if (!check_header(data, size, error))
    return NULL;
  Reader reader = {.owner = calloc(1, sizeof(DecodedFile))};
  uint8_t *copy = reader.owner ? allocate(&reader, size, 1) : NULL;
  if (!copy) {
    free(reader.owner);
    tile_fail(error, "out of memory for a file of %zu bytes", size);
    return NULL;
  }
  memcpy(copy, data, size);
  reader.at = copy + TILE_MAGIC_BYTES;
  reader.end = copy + size;
  reader.owner->version = get32(&reader);
  reader.at = copy + TILE_HEADER_BYTES;
  TileFile *file = &reader.owner->file;
  get_sections(&reader, file);
  if (reader.problem)
    tile_fail(error, "cannot read the .tile file: %s", reader.problem);
  else if (tile_file_validate(file, error) && add_verdicts(&reader, file, error))
    return file;
  tile_file_free(file);
  return NULL;
}

void tile_file_free(TileFile *file) {
  if (!file)
    return;
  for (Allocation *allocation = ((DecodedFile *)file)->allocations, *next = NULL; allocation; allocation = next) {
    next = allocation->next;
    free(allocation);
  }
  free(file);
}
