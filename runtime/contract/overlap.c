#include "runtime/contract/overlap.h"

#include <stdlib.h>

enum { MAX_STEPS = 2 * TILE_MAX_RANK + 1, SEARCH_BUDGET = 1 << 16 };

// Stands for stride * x, with x anywhere from 0 to `most`.
typedef struct Step {
  int64_t stride, most;
} Step;

// A sum of steps, by rising stride.
typedef struct Sum {
  Step steps[MAX_STEPS];
  int count;
  int64_t reach[MAX_STEPS + 1]; // The greatest value of the first n steps.
  int budget;
} Sum;

static void add_step(Sum *sum, int64_t stride, int64_t most) {
  if (stride == 0 || most == 0)
    return;
  int at = sum->count++;
  for (; at > 0 && sum->steps[at - 1].stride > stride; at--)
    sum->steps[at] = sum->steps[at - 1];
  sum->steps[at] = (Step){stride, most};
}

static void add_axes(Sum *sum, const TileBound *tensor, int rank, int64_t unit) {
  for (int axis = 0; axis < rank; axis++)
    add_step(sum, llabs(tensor->strides[axis]) * unit, tensor->shape[axis] - 1);
}

// Joins each step to a finer one that fills its gaps, which turns a contiguous block into a single step.
static void simplify(Sum *sum) {
  int kept = 0;
  for (int i = 0; i < sum->count; i++) {
    Step step = sum->steps[i];
    Step *finer = sum->steps;
    while (finer < sum->steps + kept && (step.stride % finer->stride || step.stride / finer->stride > finer->most + 1))
      finer++;
    if (finer < sum->steps + kept)
      finer->most += step.stride / finer->stride * step.most;
    else
      sum->steps[kept++] = step;
  }
  sum->count = kept;
  sum->reach[0] = 0;
  for (int i = 0; i < kept; i++)
    sum->reach[i + 1] = sum->reach[i] + sum->steps[i].stride * sum->steps[i].most;
}

static int64_t gcd(int64_t a, int64_t b) {
  while (b) {
    int64_t rest = a % b;
    a = b;
    b = rest;
  }
  return a;
}

// The least x >= 0 with a * x = b modulo m, for coprime a and m.
static int64_t divide_modulo(int64_t b, int64_t a, int64_t m) {
  int64_t remainder = m, next_remainder = a % m, inverse = 0, next_inverse = 1;
  while (next_remainder) {
    int64_t quotient = remainder / next_remainder;
    int64_t r = remainder - quotient * next_remainder, i = inverse - quotient * next_inverse;
    remainder = next_remainder;
    next_remainder = r;
    inverse = next_inverse;
    next_inverse = i;
  }
  __extension__ typedef __int128 Wide;
  return (int64_t)((Wide)(inverse < 0 ? inverse + m : inverse) * b % m);
}

// Whether the first `count` steps can add up to `target`. It tries the values of the coarsest step that leave a
// remainder which the others might reach.
static TileOverlap search(Sum *sum, int count, int64_t target) {
  if (target < 0 || target > sum->reach[count])
    return TILE_OVERLAP_NO;
  if (count == 0)
    return TILE_OVERLAP_YES;
  // Coarse steps move in multiples of their common divisor, so the fine ones must make up the remainder.
  int64_t common = 0;
  for (int fine = count - 1; fine >= 0; fine--) {
    common = gcd(sum->steps[fine].stride, common);
    if (target % common > sum->reach[fine])
      return TILE_OVERLAP_NO;
  }
  if (count == 1)
    return TILE_OVERLAP_YES;
  Step step = sum->steps[count - 1];
  int64_t finer = sum->steps[0].stride;
  for (int i = 1; i < count - 1; i++)
    finer = gcd(sum->steps[i].stride, finer);
  int64_t period = finer / common;
  int64_t excess = target - sum->reach[count - 1];
  int64_t least = excess > 0 ? (excess + step.stride - 1) / step.stride : 0;
  int64_t most = target / step.stride < step.most ? target / step.stride : step.most;
  int64_t phase = divide_modulo(target / common, step.stride / common, period);
  for (int64_t x = least + ((phase - least) % period + period) % period; x <= most; x += period) {
    if (--sum->budget < 0)
      return TILE_OVERLAP_UNDECIDED;
    TileOverlap found = search(sum, count - 1, target - x * step.stride);
    if (found != TILE_OVERLAP_NO)
      return found;
  }
  return TILE_OVERLAP_NO;
}

static TileOverlap solve(Sum *sum, int64_t target) {
  simplify(sum);
  sum->budget = SEARCH_BUDGET;
  return search(sum, sum->count, target);
}

TileOverlap tile_search_own_overlap(const TileBound *tensor, const TileContractArgument *type) {
  for (int axis = 0; axis < type->rank; axis++)
    if (tensor->strides[axis] == 0 && tensor->shape[axis] > 1)
      return TILE_OVERLAP_YES;
  Sum axes = {.count = 0};
  add_axes(&axes, tensor, type->rank, 1);
  // Two indices collide when their difference d is not 0 and sum(stride * d) is. Take the coarsest axis on which d
  // is not 0, and let it be positive there. On finer axes d runs from -most to most.
  int64_t reach = 0;
  for (int i = 0; i < axes.count; i++) {
    Step top = axes.steps[i];
    if (top.stride <= reach) {
      Sum sum = {.count = 0};
      for (int finer = 0; finer < i; finer++)
        add_step(&sum, axes.steps[finer].stride, 2 * axes.steps[finer].most);
      add_step(&sum, top.stride, top.most - 1);
      TileOverlap found = solve(&sum, reach - top.stride);
      if (found != TILE_OVERLAP_NO)
        return found;
    }
    reach += top.stride * top.most;
  }
  return TILE_OVERLAP_NO;
}

TileOverlap tile_search_overlap(const TileBound *a, const TileContractArgument *a_type, const TileBound *b,
                                const TileContractArgument *b_type) {
  // A shared byte lies some way above a's first byte and some way below b's last, and the two ways add up.
  int a_bytes = tile_element_bytes(a_type->element), b_bytes = tile_element_bytes(b_type->element);
  Sum sum = {.count = 0};
  add_step(&sum, 1, a_bytes + b_bytes - 2);
  add_axes(&sum, a, a_type->rank, a_bytes);
  add_axes(&sum, b, b_type->rank, b_bytes);
  return solve(&sum, (int64_t)(b->end - 1 - a->begin));
}
