// The ranges of a kernel's sizes and integer arguments. Each condition that the launcher checks is read as a sum of
// terms, so it does not matter which way round it is written, and what it says of one name passes on to the others.
#include "passes/analysis/range.h"

enum { MOST_TERMS = 4, ROUNDS = 3, ALL_ZEROS = 63 };

// constant + sum of factor * input, taken modulo `modulus` unless that is 0.
typedef struct Sum {
  bool valid;
  int count, inputs[MOST_TERMS];
  Exact factors[MOST_TERMS], constant, modulus;
} Sum;

// Small enough that a product with any 64-bit number is exact.
static bool is_modest(Exact number) { return number > -((Exact)1 << 56) && number < (Exact)1 << 56; }
static bool is_number(const Sum *sum) { return sum->valid && !sum->count && !sum->modulus; }
static int zeros_of(Exact number) { return number ? __builtin_ctzll((uint64_t)number) : ALL_ZEROS; }

// x + factor * y
static Sum add_scaled(Sum x, Exact factor, const Sum *y) {
  x.valid &= y->valid && !x.modulus && !y->modulus;
  for (int i = 0; x.valid && i < y->count; i++) {
    int at = 0;
    while (at < x.count && x.inputs[at] != y->inputs[i])
      at++;
    if (at == MOST_TERMS)
      return (Sum){0};
    x.count = max_int(x.count, at + 1);
    x.inputs[at] = y->inputs[i];
    x.valid = is_modest(x.factors[at] += factor * y->factors[i]);
  }
  x.valid = x.valid && is_modest(x.constant += factor * y->constant);
  return x;
}

static Sum apply(TileTermKind kind, Sum x, const Sum *y) {
  switch (kind) {
  case TILE_TERM_ADD:
  case TILE_TERM_SUB: return add_scaled(x, kind == TILE_TERM_ADD ? 1 : -1, y);
  case TILE_TERM_MUL:
    return is_number(&x)  ? add_scaled((Sum){.valid = true}, x.constant, y)
           : is_number(y) ? add_scaled((Sum){.valid = true}, y->constant, &x)
                          : (Sum){0};
  case TILE_TERM_MOD:
    x.valid &= !x.modulus && is_number(y) && y->constant > 0;
    x.modulus = y->constant;
    return x;
  default: return (Sum){0};
  }
}

static Sum sum_of(const TileContract *contract, TileExpression expression) {
  Sum stack[TILE_MAX_EXPRESSION_DEPTH + 1] = {0};
  int depth = 0;
  for (const TileTerm *term = expression.terms; term < expression.terms + expression.term_count; term++) {
    if (term->kind == TILE_TERM_NUMBER) {
      stack[depth++] = (Sum){.valid = is_modest(term->value), .constant = term->value};
    } else if (term->kind == TILE_TERM_SIZE || term->kind == TILE_TERM_ARGUMENT) {
      bool is_size = term->kind == TILE_TERM_SIZE; // A check reads an i1 as 0 or 1, and a range as 0 or -1.
      stack[depth++] = (Sum){.valid = is_size || contract->arguments[term->value].element != TILE_I1,
                             .count = 1,
                             .inputs = {(int)term->value + (is_size ? 0 : contract->size_count)},
                             .factors = {1}};
    } else {
      depth--;
      stack[depth - 1] = apply(term->kind, stack[depth - 1], &stack[depth]);
    }
  }
  return stack[0];
}

static Exact floor_divide(Exact a, Exact positive) { return a / positive - (a % positive < 0); }

// Facts that contradict each other describe a kernel that never runs, and are of no use.
static void narrow(Range *range, Exact lo, Exact hi) {
  if (lo <= range->hi && hi >= range->lo && lo <= hi) {
    range->lo = lo > range->lo ? (int64_t)lo : range->lo;
    range->hi = hi < range->hi ? (int64_t)hi : range->hi;
  }
  if (range->lo == range->hi)
    *range = range_of_number(range->lo);
}

// sign * sum <= most
static void assume_at_most(Range *inputs, const Sum *sum, int sign, int most) {
  for (int i = 0; i < sum->count; i++) {
    Exact room = most - sign * sum->constant, factor = sign * sum->factors[i];
    for (int j = 0; j < sum->count; j++) {
      Exact other = j == i ? 0 : sign * sum->factors[j];
      room -= other * (other > 0 ? inputs[sum->inputs[j]].lo : inputs[sum->inputs[j]].hi);
    }
    if (factor > 0)
      narrow(&inputs[sum->inputs[i]], INT64_MIN, floor_divide(room, factor));
    else if (factor < 0)
      narrow(&inputs[sum->inputs[i]], -floor_divide(room, -factor), INT64_MAX);
  }
}

// 2^zeros divides the sum.
static void assume_multiple(Range *inputs, const Sum *sum, int zeros) {
  for (int i = 0; i < sum->count; i++) {
    int rest = min_int(zeros, zeros_of(sum->constant));
    for (int j = 0; j < sum->count; j++)
      if (j != i)
        rest = min_int(rest, zeros_of(sum->factors[j]) + inputs[sum->inputs[j]].zeros);
    Range *range = &inputs[sum->inputs[i]];
    range->zeros = max_int(range->zeros, rest - zeros_of(sum->factors[i]));
  }
}

static void assume_check(const TileContract *contract, Range *inputs, const TileCheck *check) {
  Sum left = sum_of(contract, check->left), right = sum_of(contract, check->right);
  TileRelation relation = check->relation;
  if (relation == TILE_RELATION_MULTIPLE_OF) {
    if (left.valid && !left.modulus && is_number(&right))
      assume_multiple(inputs, &left, zeros_of(right.constant));
    return;
  }
  Exact modulus = left.modulus ? left.modulus : right.modulus;
  (left.modulus ? &left : &right)->modulus = 0;
  Sum difference = add_scaled(left, -1, &right);
  if (!difference.valid)
    return;
  if (relation == TILE_RELATION_EQ)
    assume_multiple(inputs, &difference, zeros_of(modulus));
  if (modulus)
    return;
  if (relation == TILE_RELATION_EQ || relation == TILE_RELATION_LE || relation == TILE_RELATION_LT)
    assume_at_most(inputs, &difference, 1, relation == TILE_RELATION_LT ? -1 : 0);
  if (relation == TILE_RELATION_EQ || relation == TILE_RELATION_GE || relation == TILE_RELATION_GT)
    assume_at_most(inputs, &difference, -1, relation == TILE_RELATION_GT ? -1 : 0);
}

static void assume_facts(Range *sizes, const TileContractArgument *argument, TileTensorFacts facts) {
  for (int axis = 0; axis < argument->rank; axis++) {
    if (argument->extents[axis].size < 0)
      continue;
    Range *size = &sizes[argument->extents[axis].size];
    if (facts.flags & TILE_FACT_NONEMPTY)
      narrow(size, 1, INT64_MAX);
    if (facts.flags & TILE_FACT_EXTENT16 && axis == facts.unit_axis)
      size->zeros = max_int(size->zeros, zeros_of(VECTOR_BYTES / tile_element_bytes(argument->element)));
  }
}

static const Range *inputs_of(Variant *V) {
  const TileContract *contract = V->contract;
  if (V->inputs)
    return V->inputs;
  Range *inputs = V->inputs = TILE_NEW(V->arena, Range, contract->size_count + contract->argument_count);
  for (int i = 0; i < contract->size_count; i++)
    inputs[i] = (Range){.hi = (V->facts.small ? TILE_SMALL_LIMIT : TILE_COUNT_LIMIT) - 1};
  for (int i = 0; i < contract->argument_count; i++) {
    Range *own = &inputs[contract->size_count + i];
    unsigned flags = contract->arguments[i].role == TILE_ROLE_SCALAR ? V->facts.arguments[i].flags : 0;
    *own = flags & TILE_FACT_ONE ? range_of_number(1) : range_of_type(contract->arguments[i].element);
    own->lo = flags & TILE_FACT_POSITIVE ? 1 : own->lo;
    own->zeros = flags & TILE_FACT_COUNT16 ? zeros_of(tile_count16(contract)) : 0;
    assume_facts(inputs, &contract->arguments[i], V->facts.arguments[i]);
  }
  for (int round = 0; round < ROUNDS; round++) {
    for (int i = 0; i < contract->check_count; i++)
      assume_check(contract, inputs, &contract->checks[i]);
    for (int i = 0; i < contract->definition_count; i++) {
      TileTerm size = {.kind = TILE_TERM_SIZE, .value = contract->definitions[i].size};
      assume_check(contract, inputs,
                   &(TileCheck){.left = {.terms = &size, .term_count = 1},
                                .relation = TILE_RELATION_EQ,
                                .right = contract->definitions[i].value});
    }
  }
  return inputs;
}

Range range_of_size(Variant *V, int size) { return inputs_of(V)[size]; }
Range range_of_argument(Variant *V, int argument) { return inputs_of(V)[V->contract->size_count + argument]; }

Range range_of_extent(Variant *V, TileContractExtent extent) {
  return extent.size >= 0 ? range_of_size(V, extent.size) : range_of_number(extent.number);
}
