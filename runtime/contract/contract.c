// Architectures, and the validation that lets the binder trust a contract which came from a file.
#include "runtime/contract/contract.h"

#include <stdio.h>
#include <string.h>

int tile_count16(const TileContract *contract) {
  int bytes = 16;
  for (int i = 0; i < contract->argument_count; i++)
    if (contract->arguments[i].role != TILE_ROLE_SCALAR && tile_element_bytes(contract->arguments[i].element) < bytes)
      bytes = tile_element_bytes(contract->arguments[i].element);
  return 16 / bytes;
}

TileFacts tile_no_facts(void) {
  TileFacts facts = {0};
  for (int i = 0; i < TILE_MAX_ARGUMENTS; i++)
    facts.arguments[i].unit_axis = -1;
  return facts;
}

bool tile_arch_parse(const char *text, TileArch *arch) {
  if (strncmp(text, "sm_", 3) != 0)
    return false;
  text += 3;
  size_t digits = strspn(text, "0123456789");
  if (digits < 2 || digits > 3 || text[0] == '0' || (text[digits] && strcmp(text + digits, "a") != 0))
    return false;
  *arch = (TileArch){.specific = text[digits] == 'a'};
  for (size_t i = 0; i < digits; i++)
    arch->sm = arch->sm * 10 + (text[i] - '0');
  return true;
}

TileArchName tile_arch_name(TileArch arch) {
  TileArchName name;
  (void)snprintf(name.text, sizeof name.text, "sm_%d%s", arch.sm, arch.specific ? "a" : "");
  return name;
}

static bool within(int64_t value, int64_t least, int64_t greatest, const char *what, TileError *error) {
  return (value >= least && value <= greatest) || tile_fail(error, "%s is %lld, outside %lld to %lld", what,
                                                            (long long)value, (long long)least, (long long)greatest);
}

static bool valid_extent(const TileContract *contract, TileContractExtent extent, TileError *error) {
  return extent.size >= 0 ? within(extent.size, 0, contract->size_count - 1, "a size's number", error)
                          : within(extent.number, 0, TILE_COUNT_LIMIT - 1, "an extent", error);
}

static bool is_stored(const TileContractArgument *argument) {
  return tile_element_is_packed(argument->element) ? argument->rank > 0 : tile_element_is_storage(argument->element);
}

// Marks the sizes that they give.
static bool valid_arguments(const TileContract *contract, bool *known, TileError *error) {
  for (int i = 0; i < contract->argument_count; i++) {
    const TileContractArgument *argument = &contract->arguments[i];
    if (!within(argument->role, 0, TILE_ROLE_COUNT - 1, "an argument's role", error) ||
        !(is_stored(argument) || within(argument->element, 0, TILE_INDEX, "an element type", error)) ||
        !within(argument->rank, 0, argument->role == TILE_ROLE_SCALAR ? 0 : TILE_MAX_RANK, "a rank", error))
      return false;
    for (int axis = 0; axis < argument->rank; axis++) {
      if (!valid_extent(contract, argument->extents[axis], error))
        return false;
      if (argument->extents[axis].size >= 0)
        known[argument->extents[axis].size] = true;
    }
  }
  return true;
}

// The argument of that number, if it is a scalar or a tensor as asked.
static const TileContractArgument *argument_at(const TileContract *contract, int64_t index, bool scalar,
                                               TileError *error) {
  if (!within(index, 0, contract->argument_count - 1, "an argument's number", error))
    return NULL;
  const TileContractArgument *argument = &contract->arguments[index];
  if ((argument->role == TILE_ROLE_SCALAR) == scalar)
    return argument;
  tile_fail(error, "%%%s is used as a %s, which it is not", argument->name, scalar ? "scalar" : "tensor");
  return NULL;
}

static bool valid_integer(const TileContract *contract, int64_t index, TileError *error) {
  const TileContractArgument *argument = argument_at(contract, index, true, error);
  return argument && (!tile_element_is_float(argument->element) ||
                      tile_fail(error, "a condition uses %%%s, which is not an integer", argument->name));
}

static bool valid_expression(const TileContract *contract, TileExpression expression, TileError *error) {
  int depth = 0;
  for (int i = 0; i < expression.term_count; i++) {
    TileTerm term = expression.terms[i];
    if (!within(term.kind, 0, TILE_TERM_COUNT - 1, "a term's kind", error))
      return false;
    if (term.kind == TILE_TERM_SIZE && !within(term.value, 0, contract->size_count - 1, "a size's number", error))
      return false;
    if (term.kind == TILE_TERM_ARGUMENT && !valid_integer(contract, term.value, error))
      return false;
    depth += term.kind <= TILE_TERM_ARGUMENT ? 1 : -1;
    if (!within(depth, 1, TILE_MAX_EXPRESSION_DEPTH, "the depth of a condition", error))
      return false;
  }
  return within(depth, 1, 1, "the number of an expression's results", error);
}

static bool valid_sizes(const TileContract *contract, bool *known, TileError *error) {
  for (int i = 0; i < contract->definition_count; i++) {
    TileDefinition definition = contract->definitions[i];
    if (!within(definition.size, 0, contract->size_count - 1, "a size's number", error) ||
        !valid_expression(contract, definition.value, error))
      return false;
    for (const TileTerm *term = definition.value.terms; term < definition.value.terms + definition.value.term_count;
         term++)
      if (term->kind == TILE_TERM_SIZE && !known[term->value])
        return tile_fail(error, "the size %s is used before it is known", contract->size_names[term->value]);
    known[definition.size] = true;
  }
  for (int i = 0; i < contract->size_count; i++)
    if (!known[i])
      return tile_fail(error, "no argument gives the size %s", contract->size_names[i]);
  return true;
}

static bool valid_box(const TileContract *contract, const TileBox *box, TileError *error) {
  const TileContractArgument *out = argument_at(contract, box->argument, false, error);
  if (!out || !within(box->kind, 0, TILE_BOX_KIND_COUNT - 1, "a box's kind", error))
    return false;
  for (int axis = 0; axis < out->rank; axis++)
    if (!within(box->indices[axis], -1, contract->owners.step_count - 1, "a box's register", error) ||
        !within(box->extents[axis], 0, TILE_COUNT_LIMIT - 1, "a box's extent", error))
      return false;
  return true;
}

static bool valid_steps(const TileContract *contract, int begin, int end, int depth, bool is_loop, TileError *error);

static bool valid_sweep(const TileOwnerStep *step, const TileOwnerStep *end, TileError *error) {
  for (; step < end; step++)
    if (step->kind == TILE_OWNER_VARIABLE || step->kind == TILE_OWNER_ASSIGN || step->kind == TILE_OWNER_LOOP)
      return tile_fail(error, "a sweep holds a variable or a loop");
  return true;
}

// It lies in a region that ends at `end`.
static bool valid_step(const TileContract *contract, int position, int end, int depth, bool in_loop, TileError *error) {
  const TileOwnerStep *steps = contract->owners.steps, *step = &steps[position];
  if (!within(step->kind, 0, TILE_OWNER_KIND_COUNT - 1, "a step's kind", error) ||
      !within(step->bits, 1, 64, "a step's width", error) ||
      !within(step->flags, 0, TILE_OWNER_ALL_FLAGS, "a step's flags", error))
    return false;
  for (int i = 0; i < tile_owner_operand_count(step->kind); i++)
    if (!within(step->operands[i], 0, position - 1, "a step's operand", error))
      return false;
  switch (step->kind) {
  case TILE_OWNER_SIZE: return within(step->number, 0, contract->size_count - 1, "a size's number", error);
  case TILE_OWNER_ARGUMENT: return valid_integer(contract, step->number, error);
  case TILE_OWNER_ID: return within(step->number, 0, contract->grid_rank - 1, "an id's axis", error);
  case TILE_OWNER_TAKE: return within(step->number, 0, contract->owners.box_count - 1, "a box's number", error);
  case TILE_OWNER_ASSIGN:
    return steps[step->operands[0]].kind == TILE_OWNER_VARIABLE || tile_fail(error, "a step assigns to no variable");
  case TILE_OWNER_WHILE: return in_loop || tile_fail(error, "a step leaves no loop");
  case TILE_OWNER_IF:
  case TILE_OWNER_SWEEP:
  case TILE_OWNER_LOOP:
    return within(step->number, position + 1, end, "the end of a region of steps", error) &&
           within(depth, 0, TILE_MAX_OWNER_NESTING - 1, "the nesting of steps", error) &&
           valid_steps(contract, position + 1, (int)step->number, depth + 1, step->kind == TILE_OWNER_LOOP, error) &&
           (step->kind != TILE_OWNER_SWEEP || valid_sweep(step + 1, steps + step->number, error));
  default: return true;
  }
}

static bool valid_steps(const TileContract *contract, int begin, int end, int depth, bool is_loop, TileError *error) {
  for (int i = begin; i < end;) {
    const TileOwnerStep *step = &contract->owners.steps[i];
    if (!valid_step(contract, i, end, depth, is_loop, error))
      return false;
    i = tile_owner_has_region(step->kind) ? (int)step->number : i + 1;
  }
  return true;
}

static bool valid_owners(const TileContract *contract, TileError *error) {
  const TileOwnerProgram *program = &contract->owners;
  for (int i = 0; i < program->box_count; i++)
    if (!valid_box(contract, &program->boxes[i], error))
      return false;
  return within(program->step_count, 0, TILE_MAX_OWNER_STEPS, "the number of steps", error) &&
         valid_steps(contract, 0, program->step_count, 0, false, error);
}

static bool valid_facts(const TileContract *contract, const TileFacts *facts, TileError *error) {
  for (int i = 0; i < contract->argument_count; i++) {
    TileTensorFacts tensor = facts->arguments[i];
    if (contract->arguments[i].role == TILE_ROLE_SCALAR)
      continue;
    if (!within(tensor.unit_axis, -1, contract->arguments[i].rank - 1, "a unit axis", error) ||
        !within(tensor.flags, 0, TILE_FACT_ALL, "a set of facts", error))
      return false;
  }
  return true;
}

static bool valid_parameter(const TileContract *contract, const TileVariant *variant, const TileParameter *parameter,
                            TileError *error) {
  const TileContractArgument *argument = NULL;
  int bytes = variant->facts.small && parameter->bytes == 4 ? 4 : 8;
  switch (parameter->kind) {
  case TILE_PARAMETER_POINTER:
    if (!argument_at(contract, parameter->index, false, error))
      return false;
    bytes = 8;
    break;
  case TILE_PARAMETER_SIZE:
    if (!within(parameter->index, 0, contract->size_count - 1, "a size's number", error))
      return false;
    break;
  case TILE_PARAMETER_STRIDE:
    argument = argument_at(contract, parameter->index, false, error);
    if (!argument || !within(parameter->axis, 0, argument->rank - 1, "a stride's axis", error))
      return false;
    break;
  case TILE_PARAMETER_SCALAR:
    argument = argument_at(contract, parameter->index, true, error);
    if (!argument)
      return false;
    bytes = tile_element_bytes(argument->element);
    break;
  case TILE_PARAMETER_TENSOR_MAP:
    if (!within(parameter->index, 0, variant->tensor_map_count - 1, "a tensor map's number", error))
      return false;
    bytes = TILE_TENSOR_MAP_BYTES;
    break;
  default: return tile_fail(error, "a parameter has the unknown kind %d", (int)parameter->kind);
  }
  return within(parameter->bytes, bytes, bytes, "a parameter's width", error);
}

static bool valid_tensor_map(const TileContract *contract, const TileTensorMap *map, TileError *error) {
  const TileContractArgument *argument = argument_at(contract, map->argument, false, error);
  if (!argument || !within(map->rank, 1, TILE_MAX_MAP_RANK, "a tensor map's rank", error))
    return false;
  unsigned seen = 0;
  for (int i = 0; i < map->rank; i++) {
    if (!within(map->axes[i], 0, argument->rank - 1, "a tensor map's axis", error) ||
        !within(map->gaps[i], 0, i ? TILE_MAX_MAP_STEP - 1 : 0, "a tensor map's gap", error) ||
        !within(map->box[i], 1, 256 / (1 + map->gaps[i]), "a tensor map's box", error))
      return false;
    if (seen >> map->axes[i] & 1)
      return tile_fail(error, "a tensor map has axis %d twice", map->axes[i]);
    seen |= 1U << map->axes[i];
  }
  int swizzle = map->swizzle_bytes;
  if (swizzle != 0 && swizzle != 32 && swizzle != 64 && swizzle != 128)
    return tile_fail(error, "a tensor map's swizzle is %d, not 0, 32, 64 or 128", swizzle);
  int row_bytes = map->box[0] * tile_element_bytes(argument->element);
  if (row_bytes % 16 != 0 || (swizzle && row_bytes > swizzle))
    return tile_fail(error, "a tensor map's box has rows of %d bytes under a swizzle of %d", row_bytes, swizzle);
  return true;
}

static bool valid_variant(const TileContract *contract, const TileVariant *variant, TileError *error) {
  if (!within(variant->arch.sm, 10, 999, "an architecture", error) ||
      !within(variant->threads, 1, 1024, "the number of threads", error) ||
      !within(variant->shared_bytes, 0, 1 << 24, "the shared memory", error) ||
      !within(variant->cluster, 1, TILE_MAX_CLUSTER, "the cluster size", error) ||
      !within(variant->resident, 0, 64, "the number of resident blocks", error) ||
      !within(variant->tensor_map_count, 0, TILE_MAX_TENSOR_MAPS, "the number of tensor maps", error) ||
      !valid_facts(contract, &variant->facts, error))
    return false;
  for (int axis = 0; axis < contract->grid_rank; axis++)
    if (!within(variant->by[axis], 1, INT64_MAX, "a block step", error))
      return false;
  for (int i = 0; i < variant->tensor_map_count; i++)
    if (!valid_tensor_map(contract, &variant->tensor_maps[i], error))
      return false;
  int end = 0;
  for (int i = 0; i < variant->parameter_count; i++) {
    const TileParameter *parameter = &variant->parameters[i];
    if (!valid_parameter(contract, variant, parameter, error))
      return false;
    end = tile_parameter_offset(parameter, end) + parameter->bytes;
    if (!within(end, 0, TILE_MAX_PARAMETER_BYTES, "the size of the parameters", error))
      return false;
  }
  return within(variant->parameter_count, 0, TILE_MAX_PARAMETERS, "the number of parameters", error);
}

bool tile_contract_validate(const TileContract *contract, TileError *error) {
  bool known[TILE_MAX_SIZES] = {0};
  if (!within(contract->argument_count, 0, TILE_MAX_ARGUMENTS, "the number of arguments", error) ||
      !within(contract->size_count, 0, TILE_MAX_SIZES, "the number of sizes", error) ||
      !within(contract->grid_rank, 0, TILE_MAX_RANK, "the grid's rank", error) ||
      !valid_arguments(contract, known, error) || !valid_sizes(contract, known, error) ||
      !valid_owners(contract, error))
    return false;
  for (int axis = 0; axis < contract->grid_rank; axis++)
    if (!valid_extent(contract, contract->grid[axis].extent, error) ||
        !within(contract->grid[axis].by, 1, INT64_MAX, "a grid step", error))
      return false;
  for (int i = 0; i < contract->check_count; i++) {
    const TileCheck *check = &contract->checks[i];
    if (!within(check->relation, 0, TILE_RELATION_COUNT - 1, "a relation", error) ||
        !valid_expression(contract, check->left, error) || !valid_expression(contract, check->right, error))
      return false;
  }
  for (int i = 0; i < contract->variant_count; i++)
    if (!valid_variant(contract, &contract->variants[i], error))
      return false;
  return true;
}
