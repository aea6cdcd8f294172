#include "runtime/contract/verdicts.h"

#include "runtime/contract/checks.h"
#include "runtime/contract/owner_run.h"

#include <stdatomic.h>

enum { SET_BITS = 6, WAYS = 4, SLOTS = WAYS << SET_BITS, MAX_INPUTS = TILE_MAX_SIZES + TILE_MAX_ARGUMENTS };

// The words of a slot. Its version is 0 while it is empty, and odd while it is written.
enum { VERSION, KIND, FIRST, SECOND, CELL, BOX, KEY };

struct TileVerdicts {
  int input_count;
  uint8_t inputs[MAX_INPUTS]; // The number of a size, or TILE_MAX_SIZES more than that of an argument.
  atomic_uint evictions;
  _Atomic(int64_t) words[];
};

static void use_extent(TileContractExtent extent, bool *used) {
  if (extent.size >= 0)
    used[extent.size] = true;
}

static int list_inputs(const TileContract *contract, uint8_t *inputs) {
  const TileOwnerProgram *program = &contract->owners;
  bool used[MAX_INPUTS] = {0};
  for (const TileOwnerStep *step = program->steps; step < program->steps + program->step_count; step++)
    if (step->kind == TILE_OWNER_SIZE || step->kind == TILE_OWNER_ARGUMENT)
      used[step->number + (step->kind == TILE_OWNER_ARGUMENT ? TILE_MAX_SIZES : 0)] = true;
  for (const TileBox *box = program->boxes; box < program->boxes + program->box_count; box++)
    for (int axis = 0; axis < contract->arguments[box->argument].rank; axis++)
      use_extent(contract->arguments[box->argument].extents[axis], used);
  for (int axis = 0; axis < contract->grid_rank; axis++)
    use_extent(contract->grid[axis].extent, used);
  int count = 0;
  for (int i = 0; i < MAX_INPUTS; i++)
    if (used[i])
      inputs[count++] = (uint8_t)i;
  return count;
}

size_t tile_verdicts_size(const TileContract *contract) {
  uint8_t inputs[MAX_INPUTS];
  return sizeof(TileVerdicts) + sizeof(int64_t) * SLOTS * (size_t)(KEY + list_inputs(contract, inputs));
}

TileVerdicts *tile_verdicts_init(void *zeros, const TileContract *contract) {
  TileVerdicts *verdicts = zeros;
  verdicts->input_count = list_inputs(contract, verdicts->inputs);
  return verdicts;
}

// Slots. A reader trusts what it read only if the version is the same afterwards.

static int64_t peek(_Atomic(int64_t) *word) { return atomic_load_explicit(word, memory_order_relaxed); }

static bool recall(_Atomic(int64_t) *slot, const int64_t *key, int count, TileVerdict *verdict) {
  int64_t version = atomic_load_explicit(&slot[VERSION], memory_order_acquire);
  if (version == 0 || version % 2)
    return false;
  for (int i = 0; i < count; i++)
    if (peek(&slot[KEY + i]) != key[i])
      return false;
  *verdict = (TileVerdict){(TileVerdictKind)peek(&slot[KIND]),
                           {peek(&slot[FIRST]), peek(&slot[SECOND]), peek(&slot[CELL]), (int)peek(&slot[BOX])}};
  atomic_thread_fence(memory_order_acquire);
  return peek(&slot[VERSION]) == version;
}

// Gives up if another thread is writing the slot.
static void remember(_Atomic(int64_t) *slot, const int64_t *key, int count, TileVerdict verdict) {
  int64_t version = peek(&slot[VERSION]);
  if (version % 2 || !atomic_compare_exchange_strong(&slot[VERSION], &version, version + 1))
    return;
  const int64_t head[KEY] = {0,
                             verdict.kind,
                             verdict.collision.first,
                             verdict.collision.second,
                             verdict.collision.cell,
                             verdict.collision.box};
  for (int i = KIND; i < KEY + count; i++)
    slot[i] = i < KEY ? head[i] : key[i - KEY];
  slot[VERSION] = version + 2;
}

static TileVerdict verdict_of(const TileCall *call) {
  TileVerdicts *verdicts = call->contract->owners.verdicts;
  int count = verdicts->input_count, stride = KEY + count;
  int64_t key[MAX_INPUTS];
  uint64_t hash = 0;
  for (int i = 0; i < count; i++) {
    int input = verdicts->inputs[i];
    key[i] = input < TILE_MAX_SIZES ? call->sizes[input] : (int64_t)call->arguments[input - TILE_MAX_SIZES].bits;
    hash = ((hash ^ hash >> 32) + (uint64_t)key[i]) * UINT64_C(0x9E3779B97F4A7C15);
  }
  _Atomic(int64_t) *set = &verdicts->words[(hash >> (64 - SET_BITS)) * WAYS * (size_t)stride];
  TileVerdict verdict;
  for (int way = 0; way < WAYS; way++)
    if (recall(&set[way * stride], key, count, &verdict))
      return verdict;
  verdict = tile_run_owner_program(call);
  int way = 0;
  while (way < WAYS && peek(&set[way * stride + VERSION]))
    way++;
  way = way < WAYS ? way : (int)(verdicts->evictions++ % WAYS);
  if (verdict.kind != TILE_VERDICT_NO_MEMORY)
    remember(&set[way * stride], key, count, verdict);
  return verdict;
}

// Messages

// The coordinates at a row-major position.
static void put_coordinates(TileError *error, int64_t position, const int64_t *counts, int rank) {
  int64_t coordinates[TILE_MAX_RANK];
  for (int axis = rank - 1; axis >= 0; position /= counts[axis--])
    coordinates[axis] = position % counts[axis];
  for (int axis = 0; axis < rank; axis++)
    tile_fail_more(error, "%s%lld", axis ? ", " : "", (long long)coordinates[axis]);
}

static void put_inputs(const TileCall *call, TileError *error) {
  const TileVerdicts *verdicts = call->contract->owners.verdicts;
  for (int i = 0; i < verdicts->input_count; i++) {
    int input = verdicts->inputs[i];
    tile_fail_more(error, "%s", i == 0 ? " when " : i + 1 < verdicts->input_count ? ", " : " and ");
    tile_put_value(call,
                   input < TILE_MAX_SIZES ? (TileTerm){TILE_TERM_SIZE, input}
                                          : (TileTerm){TILE_TERM_ARGUMENT, input - TILE_MAX_SIZES},
                   error);
  }
}

static void put_race(const TileCall *call, TileVerdict verdict, TileError *error) {
  const TileContract *contract = call->contract;
  const TileBox *box = &contract->owners.boxes[verdict.collision.box];
  bool is_certain = true;
  for (int i = 0; i < contract->owners.box_count; i++)
    is_certain &=
        contract->owners.boxes[i].argument != box->argument || !tile_is_possible_box(contract->owners.boxes[i].kind);
  tile_fail(error, "%s%s%sinstances (", box->place, *box->place ? ": " : "", is_certain ? "" : "depending on data, ");
  put_coordinates(error, verdict.collision.first, call->grid, contract->grid_rank);
  tile_fail_more(error, ") and (");
  put_coordinates(error, verdict.collision.second, call->grid, contract->grid_rank);
  tile_fail_more(error, ") %sboth own element [", is_certain ? "" : "may ");
  put_coordinates(error, verdict.collision.cell, call->arguments[box->argument].shape,
                  contract->arguments[box->argument].rank);
  tile_fail_more(error, "] of %%%s", contract->arguments[box->argument].name);
}

__attribute__((cold)) static bool refuse(const TileCall *call, TileVerdict verdict, TileError *error) {
  switch (verdict.kind) {
  case TILE_VERDICT_RACE: put_race(call, verdict, error); break;
  case TILE_VERDICT_UNDEFINED:
    tile_fail(error, "what instance (");
    put_coordinates(error, verdict.collision.first, call->grid, call->contract->grid_rank);
    tile_fail_more(error, ") owns depends on an undefined value, such as a quotient by 0,");
    break;
  case TILE_VERDICT_TOO_LONG:
    tile_fail(error, "check_at_launch reached its limit of effort, 2^%d steps, on %lld instances",
              TILE_OWNER_EFFORT_BITS, (long long)call->instances);
    break;
  case TILE_VERDICT_TOO_LARGE:
    tile_fail(error, "check_at_launch reached its limit of effort, %d MiB for the owners of an out,",
              TILE_MAX_OWNER_TABLE_BYTES >> 20);
    break;
  default: tile_fail(error, "check_at_launch ran out of memory");
  }
  put_inputs(call, error);
  return false;
}

bool tile_owners_are_apart(const TileCall *call, TileError *error) {
  if (call->instances < 2)
    return true;
  TileVerdict verdict = verdict_of(call);
  return verdict.kind == TILE_VERDICT_DISJOINT || refuse(call, verdict, error);
}
