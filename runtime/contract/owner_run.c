// Instances run 64 at a time, as lanes, so that choosing a step costs little. Arithmetic is done in every lane, since
// it cannot fail. Only what has an effect looks at which lanes are active.
//
// A sweep runs as many of its values at once as keep every register on a straight line and every condition the same.
// What it takes along such a *stretch* is one region, so a run of neighbours costs no more than one element.
#include "runtime/contract/owner_run.h"

#include "runtime/contract/owner_arithmetic.h"
#include "runtime/contract/owner_slope.h"

#include <stdlib.h>

enum { LANES = 64, STEP_EFFORT = 4 };

typedef uint64_t Mask;

typedef struct Register {
  int64_t lanes[LANES];
  Mask undefined;
  bool is_uniform; // It was computed once, for all instances and iterations.
} Register;

// How a register that lies in a sweep changes along the stretch in hand.
typedef struct Slopes {
  int sweep; // The position of the innermost one. No sweep has position 0, since it has an operand.
  Mask moving;
  int64_t lanes[LANES];     // Valid where it is moving.
  int64_t stretches[LANES]; // Of the sweep's own register.
} Slopes;

typedef struct Machine {
  const TileCall *call;
  const TileOwnerProgram *program;
  Register *registers;
  Slopes *slopes;
  bool may_round, has_rounded; // A stretch with gaps is taken with them.
  int64_t first;               // The instance in lane 0.
  int width;                   // The lanes in use.
  int box;                     // The one that is being taken.
  int64_t effort;
  TileVerdict verdict; // Any but TILE_VERDICT_DISJOINT stops the run.
  int64_t ids[TILE_MAX_RANK][LANES];
  TileOwnerTable tables[TILE_MAX_ARGUMENTS];
} Machine;

static bool is_stopped(const Machine *m) { return m->verdict.kind != TILE_VERDICT_DISJOINT; }

static bool spend(Machine *m, int64_t effort) {
  if ((m->effort -= effort) < 0)
    m->verdict.kind = TILE_VERDICT_TOO_LONG;
  return !is_stopped(m);
}

static void meet_undefined(Machine *m, int lane) {
  m->verdict = (TileVerdict){.kind = TILE_VERDICT_UNDEFINED, .collision.first = m->first + lane};
}

// Values

TILE_OWNER_FUNCTION void compute_lanes(TileOwnerStepKind kind, int bits, int flags, int width, const Register *x,
                                       const Register *y, Register *restrict result) {
  Mask undefined = x->undefined | y->undefined;
  for (int lane = 0; lane < width; lane++) {
    uint64_t value = 0;
    undefined |= (Mask)!tile_step_compute(kind, bits, flags, x->lanes[lane], y->lanes[lane], &value) << lane;
    result->lanes[lane] = tile_step_signed(value, bits);
  }
  result->undefined = undefined;
}

static void compute(const Machine *m, const TileOwnerStep *step, Register *result) {
  const Register *x = &m->registers[step->operands[0]];
  const Register *y = &m->registers[step->operands[tile_owner_operand_count(step->kind) - 1]];
  if (step->flags) {
    compute_lanes(step->kind, step->bits, step->flags, m->width, x, y, result);
    return;
  }
  switch (step->kind) {
#define X(id, operands)                                                                                                \
  case TILE_OWNER_##id: compute_lanes(TILE_OWNER_##id, step->bits, 0, m->width, x, y, result); break;
    TILE_OWNER_ARITHMETIC(X)
#undef X
  default: break;
  }
}

static Mask truth(const Machine *m, const Register *condition) {
  Mask holds = 0;
  for (int lane = 0; lane < m->width; lane++)
    holds |= (Mask)(condition->lanes[lane] != 0) << lane;
  return holds;
}

static void blend(const Machine *m, Mask first, const Register *x, const Register *y, Register *result) {
  for (int lane = 0; lane < m->width; lane++)
    result->lanes[lane] = (first >> lane & 1 ? x : y)->lanes[lane];
  result->undefined = (x->undefined & first) | (y->undefined & ~first);
}

static void fill(const TileOwnerStep *step, uint64_t bits, Register *result) {
  for (int lane = 0; lane < LANES; lane++)
    result->lanes[lane] = tile_step_signed(bits, step->bits);
}

static void evaluate(const Machine *m, const TileOwnerStep *step, Register *result) {
  const Register *registers = m->registers;
  switch (step->kind) {
  case TILE_OWNER_NUMBER: fill(step, (uint64_t)step->number, result); break;
  case TILE_OWNER_SIZE: fill(step, (uint64_t)m->call->sizes[step->number], result); break;
  case TILE_OWNER_ARGUMENT: fill(step, m->call->arguments[step->number].bits, result); break;
  case TILE_OWNER_ID:
    for (int lane = 0; lane < m->width; lane++)
      result->lanes[lane] = m->ids[step->number][lane];
    break;
  case TILE_OWNER_VARIABLE: blend(m, 0, result, &registers[step->operands[0]], result); break;
  case TILE_OWNER_SELECT:
    blend(m, truth(m, &registers[step->operands[0]]), &registers[step->operands[1]], &registers[step->operands[2]],
          result);
    result->undefined |= registers[step->operands[0]].undefined;
    break;
  default: compute(m, step, result);
  }
}

static void evaluate_uniform_steps(Machine *m) {
  m->width = LANES;
  for (int i = 0; i < m->program->step_count; i++) {
    const TileOwnerStep *step = &m->program->steps[i];
    bool is_uniform = step->kind < TILE_OWNER_ID;
    for (int j = 0; j < tile_owner_operand_count(step->kind); j++)
      is_uniform &= m->registers[step->operands[j]].is_uniform;
    if ((m->registers[i].is_uniform = is_uniform))
      evaluate(m, step, &m->registers[i]);
  }
}

// Boxes

static void check_table(Machine *m, TileTableStatus status) {
  if (status)
    m->verdict.kind = status == TILE_TABLE_TOO_LONG    ? TILE_VERDICT_TOO_LONG
                      : status == TILE_TABLE_TOO_LARGE ? TILE_VERDICT_TOO_LARGE
                                                       : TILE_VERDICT_NO_MEMORY;
}

// How much a register grows from the start of its stretch to the end, where it still fits 64 bits.
static uint64_t growth(const Machine *m, int reg, int lane) {
  const Slopes *slopes = &m->slopes[reg];
  if (!(slopes->moving >> lane & 1))
    return 0;
  return (uint64_t)slopes->lanes[lane] * (uint64_t)(m->slopes[slopes->sweep].stretches[lane] - 1);
}

// An undefined index does no harm if another one is outside the tensor. `spans` are the piece's extents in cells.
static void take_piece(Machine *m, const TileBox *box, const int64_t *spans, int lane) {
  TileOwnerTable *table = &m->tables[box->argument];
  TileRegion region;
  bool is_defined = true;
  for (int axis = 0; axis < table->cells.rank; axis++) {
    int reg = box->indices[axis];
    int64_t count = table->cells.counts[axis], *start = &region.starts[axis], *end = &region.ends[axis];
    if (reg >= 0 && m->registers[reg].undefined >> lane & 1) {
      is_defined = false;
      continue;
    }
    int64_t first = reg < 0 ? 0 : m->registers[reg].lanes[lane];
    int64_t last = reg < 0 ? 0 : (int64_t)((uint64_t)first + growth(m, reg, lane));
    int64_t least = first < last ? first : last, most = first < last ? last : first;
    if (most < 0 || __builtin_mul_overflow(least < 0 ? 0 : least, spans[axis], start) || *start >= count)
      return;
    if (most >= count || __builtin_mul_overflow(most + 1, spans[axis], end) || *end > count)
      *end = count;
  }
  if (is_defined)
    check_table(m, tile_table_give_region(table, &region, m->first + lane, m->box));
  else
    meet_undefined(m, lane);
}

static void take(Machine *m, int number, Mask active) {
  m->box = number;
  const TileBox *box = &m->program->boxes[number];
  TileOwnerTable *table = &m->tables[box->argument];
  const TileCells *cells = &table->cells;
  int64_t spans[TILE_MAX_RANK] = {0}, run = cells->count / m->call->instances;
  for (int axis = 0; axis < cells->rank; axis++)
    spans[axis] = box->extents[axis] ? box->extents[axis] / cells->sides[axis] : cells->counts[axis];
  for (; active && cells->count && !is_stopped(m); active &= active - 1) {
    int lane = __builtin_ctzll(active);
    if (tile_is_run_box(box->kind))
      check_table(m, tile_table_give(table, (m->first + lane) * run, run, m->first + lane, number));
    else if (cells->rank == 0)
      check_table(m, tile_table_give(table, 0, 1, m->first + lane, number));
    else
      take_piece(m, box, spans, lane);
  }
}

// Stretches

// The lanes in which a register changes with this sweep's own.
static Mask moving(const Machine *m, int sweep, int reg) {
  return reg >= 0 && m->slopes[reg].sweep == sweep ? m->slopes[reg].moving : 0;
}

static inline TileLine line_of(const Machine *m, int sweep, int reg, int lane) {
  return (TileLine){m->registers[reg].lanes[lane], moving(m, sweep, reg) >> lane & 1 ? m->slopes[reg].lanes[lane] : 0};
}

static void go_singly(Machine *m, int sweep, Mask lanes) {
  for (; lanes; lanes &= lanes - 1)
    m->slopes[sweep].stretches[__builtin_ctzll(lanes)] = 1;
}

// A region has neither gaps nor diagonals.
static void keep_to_regions(Machine *m, int sweep, const TileBox *box) {
  Mask any = 0, uneven = 0;
  for (int axis = 0; axis < m->call->contract->arguments[box->argument].rank; axis++) {
    Mask lanes = moving(m, sweep, box->indices[axis]);
    uneven |= any & lanes;
    any |= lanes;
    for (; lanes; lanes &= lanes - 1) {
      int64_t slope = m->slopes[box->indices[axis]].lanes[__builtin_ctzll(lanes)];
      uneven |= slope < -1 || slope > 1 ? lanes & -lanes : 0;
    }
  }
  m->has_rounded |= m->may_round && uneven;
  go_singly(m, sweep, m->may_round ? 0 : uneven);
}

typedef struct Slope {
  TileLine x, y;
  int64_t stretch, shortened, slope;
} Slope;

// Neighbouring instances mostly have the same mask, so the `recent` answer often serves again. No stretch is empty.
static inline int64_t slope_of(const TileOwnerStep *step, TileLine x, TileLine y, int64_t result, int64_t *stretch,
                               Slope *recent) {
  if (x.value != recent->x.value || x.slope != recent->x.slope || y.value != recent->y.value ||
      y.slope != recent->y.slope || *stretch != recent->stretch) {
    *recent = (Slope){x, y, *stretch, *stretch, 0};
    recent->slope = tile_step_slope(step, x, y, result, &recent->shortened);
  }
  *stretch = recent->shortened;
  return recent->slope;
}

static void find_slopes(Machine *m, int sweep, int position, Mask lanes) {
  const TileOwnerStep *step = &m->program->steps[position];
  const Register *result = &m->registers[position];
  Slopes *slopes = &m->slopes[position];
  slopes->sweep = sweep;
  slopes->moving = 0;
  Mask broken = result->undefined | (step->kind == TILE_OWNER_SELECT ? moving(m, sweep, step->operands[0]) : 0);
  go_singly(m, sweep, lanes & broken);
  int last_operand = step->operands[tile_owner_operand_count(step->kind) - 1];
  Slope recent = {0};
  for (lanes &= ~broken; lanes; lanes &= lanes - 1) {
    int lane = __builtin_ctzll(lanes);
    TileLine x = line_of(m, sweep, step->operands[0], lane), y = line_of(m, sweep, last_operand, lane);
    slopes->lanes[lane] = step->kind == TILE_OWNER_SELECT
                              ? (x.value ? line_of(m, sweep, step->operands[1], lane) : y).slope
                              : slope_of(step, x, y, result->lanes[lane], &m->slopes[sweep].stretches[lane], &recent);
    slopes->moving |= (Mask)(slopes->lanes[lane] != 0) << lane;
  }
}

// Computes the sweep's own registers at the start of a stretch, and shortens the stretch until they are straight.
static void begin_stretch(Machine *m, int sweep) {
  const TileOwnerStep *steps = m->program->steps;
  for (int i = sweep + 1, inner_end = 0; i < steps[sweep].number; i++) {
    Mask lanes = 0;
    for (int k = 0; k < tile_owner_operand_count(steps[i].kind); k++)
      lanes |= moving(m, sweep, steps[i].operands[k]);
    if (steps[i].kind == TILE_OWNER_TAKE) {
      keep_to_regions(m, sweep, &m->program->boxes[steps[i].number]);
    } else if (i < inner_end || tile_owner_has_region(steps[i].kind)) {
      go_singly(m, sweep, lanes);
    } else if (!m->registers[i].is_uniform) {
      evaluate(m, &steps[i], &m->registers[i]);
      find_slopes(m, sweep, i, lanes);
      m->effort -= m->width + __builtin_popcountll(lanes);
    }
    m->effort--;
    if (steps[i].kind == TILE_OWNER_SWEEP && i >= inner_end)
      inner_end = (int)steps[i].number;
  }
}

// Control

static Mask where_true(Machine *m, int condition, Mask active) {
  Mask undefined = m->registers[condition].undefined & active;
  if (undefined)
    meet_undefined(m, __builtin_ctzll(undefined));
  return active & truth(m, &m->registers[condition]);
}

static Mask run(Machine *m, int begin, int end, Mask active, bool in_sweep);

static void run_sweep(Machine *m, int sweep, Mask active) {
  const TileOwnerStep *step = &m->program->steps[sweep];
  const int64_t *counts = m->registers[step->operands[0]].lanes;
  int64_t *values = m->registers[sweep].lanes;
  Slopes *own = &m->slopes[sweep];
  own->sweep = sweep;
  active = where_true(m, step->operands[0], active);
  for (int lane = 0; lane < m->width; lane++) {
    values[lane] = own->stretches[lane] = 0;
    own->lanes[lane] = 1;
  }
  while (spend(m, m->width)) {
    for (Mask lanes = active; lanes; lanes &= lanes - 1) {
      int lane = __builtin_ctzll(lanes);
      int64_t left = counts[lane] - (values[lane] += own->stretches[lane]);
      own->stretches[lane] = left < TILE_LONGEST_STRETCH ? left : TILE_LONGEST_STRETCH;
      active &= ~((Mask)(left <= 0) << lane);
    }
    if (!(own->moving = active))
      return;
    begin_stretch(m, sweep);
    run(m, sweep + 1, (int)step->number, active, true);
  }
}

// Returns the lanes that get to the end.
static Mask run(Machine *m, int begin, int end, Mask active, bool in_sweep) {
  for (int i = begin; i < end && active; i++) {
    const TileOwnerStep *step = &m->program->steps[i];
    bool is_known = m->registers[i].is_uniform || (in_sweep && step->kind <= TILE_OWNER_ID);
    if (!spend(m, is_known ? 1 : STEP_EFFORT + m->width))
      return 0;
    switch (step->kind) {
    case TILE_OWNER_ASSIGN: {
      Register *variable = &m->registers[step->operands[0]];
      blend(m, active, &m->registers[step->operands[1]], variable, variable);
      break;
    }
    case TILE_OWNER_IF:
      run(m, i + 1, (int)step->number, where_true(m, step->operands[0], active), in_sweep);
      i = (int)step->number - 1;
      break;
    case TILE_OWNER_LOOP:
      for (Mask looping = active; looping && spend(m, STEP_EFFORT);)
        looping = run(m, i + 1, (int)step->number, looping, false);
      i = (int)step->number - 1;
      break;
    case TILE_OWNER_SWEEP:
      run_sweep(m, i, active);
      i = (int)step->number - 1;
      break;
    case TILE_OWNER_WHILE: active = where_true(m, step->operands[0], active); break;
    case TILE_OWNER_TAKE: take(m, (int)step->number, active); break;
    default:
      if (!is_known)
        evaluate(m, step, &m->registers[i]);
    }
  }
  return active;
}

static void run_instances(Machine *m) {
  const TileCall *call = m->call;
  int rank = call->contract->grid_rank;
  int64_t next[TILE_MAX_RANK] = {0};
  evaluate_uniform_steps(m);
  for (m->first = 0; m->first < call->instances && !is_stopped(m); m->first += LANES) {
    m->width = call->instances - m->first < LANES ? (int)(call->instances - m->first) : LANES;
    for (int lane = 0; lane < m->width; lane++) {
      for (int axis = 0; axis < rank; axis++)
        m->ids[axis][lane] = next[axis];
      for (int axis = rank - 1; axis >= 0 && ++next[axis] == call->grid[axis]; axis--)
        next[axis] = 0;
    }
    if (spend(m, m->width))
      run(m, 0, m->program->step_count, UINT64_MAX >> (LANES - m->width), false);
  }
}

// Whether a sweep takes from the argument, and nothing takes a run, which is no region.
static bool is_swept(const TileOwnerProgram *program, int argument) {
  bool swept = false;
  for (int i = 0, sweep_end = 0; i < program->step_count; i++) {
    const TileOwnerStep *step = &program->steps[i];
    if (step->kind == TILE_OWNER_SWEEP && i >= sweep_end)
      sweep_end = (int)step->number;
    if (step->kind != TILE_OWNER_TAKE || program->boxes[step->number].argument != argument)
      continue;
    if (tile_is_run_box(program->boxes[step->number].kind))
      return false;
    swept |= i < sweep_end;
  }
  return swept;
}

// Returns whether there is anything to own.
static bool set_up_tables(Machine *m) {
  bool has_elements = false;
  for (const TileBox *box = m->program->boxes; box < m->program->boxes + m->program->box_count; box++) {
    TileOwnerTable *table = &m->tables[box->argument];
    if (table->cells.count || !m->call->arguments[box->argument].count)
      continue;
    table->cells = tile_cells_of(m->call, box->argument);
    table->expected = m->call->instances < table->cells.count ? m->call->instances : table->cells.count;
    table->effort = &m->effort;
    table->postpones = is_swept(m->program, box->argument);
    has_elements = true;
  }
  return has_elements;
}

// `rounds` says whether it may, and then whether it did.
static TileVerdict decide(const TileCall *call, bool *rounds) {
  const TileOwnerProgram *program = &call->contract->owners;
  Machine *m = calloc(1, sizeof *m + (size_t)program->step_count * (sizeof(Register) + sizeof(Slopes)));
  if (!m)
    return (TileVerdict){.kind = TILE_VERDICT_NO_MEMORY};
  m->call = call;
  m->program = program;
  m->registers = (Register *)(m + 1);
  m->slopes = (Slopes *)(m->registers + program->step_count);
  m->may_round = *rounds;
  m->effort = INT64_C(1) << TILE_OWNER_EFFORT_BITS;
  if (set_up_tables(m))
    run_instances(m);
  for (int i = 0; i < call->contract->argument_count && !is_stopped(m); i++)
    check_table(m, tile_table_settle(&m->tables[i]));
  TileVerdict verdict = m->verdict;
  for (int i = call->contract->argument_count - 1; i >= 0; i--) {
    if (m->tables[i].collision.second) {
      verdict = (TileVerdict){TILE_VERDICT_RACE, m->tables[i].collision};
      verdict.collision.cell = tile_table_element(&m->tables[i], verdict.collision.cell, call->arguments[i].shape);
    }
    tile_owner_table_free(&m->tables[i]);
  }
  *rounds = m->has_rounded;
  free(m);
  return verdict;
}

// The gaps in a strided run are mostly the same instance's, or nobody's. Only if not does each element have to be
// taken.
TileVerdict tile_run_owner_program(const TileCall *call) {
  bool rounds = true;
  TileVerdict verdict = decide(call, &rounds);
  return verdict.kind == TILE_VERDICT_DISJOINT || !rounds ? verdict : decide(call, &(bool){false});
}
