// Compares the proofs of disjointness and coverage with brute force.
//
//   test-index-fuzz [COUNT [FIRST_SEED [idioms | segments | launch | elements | elements-launch]]]
//
// A program that is accepted must show no race, or no gap, in any of many small launches. A witness must be real, and
// no launch may show a lesser one. The first disagreement is printed with its program, and the exit status is 1.
#include "dialect/edit.h"
#include "passes/pipeline/source.h"
#include "passes/verify/verify.h"
#include "test/verify/fuzz/fuzzer.h"

#include <mlir-c/Diagnostics.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static void append(MlirStringRef text, void *data) {
  Fuzzer *fuzzer = data;
  tile_string_append(fuzzer->arena, &fuzzer->message, text.data, text.length);
}

static MlirLogicalResult keep_message(MlirDiagnostic diagnostic, void *data) {
  mlirDiagnosticPrint(diagnostic, append, data);
  for (int i = 0; i < mlirDiagnosticGetNumNotes(diagnostic); i++) {
    append(mlirStringRefCreateFromCString("; "), data);
    mlirDiagnosticPrint(mlirDiagnosticGetNote(diagnostic, i), append, data);
  }
  return mlirLogicalResultSuccess();
}

bool disagree(const Fuzzer *fuzzer, const char *what, const Witness *witness) {
  printf("%sseed %" PRIu64 ": %s\nproof: %s\n", print(fuzzer->arena, &fuzzer->program), fuzzer->seed, what,
         fuzzer->message.text ? fuzzer->message.text : "accepted");
  for (int i = 0; i < WITNESS_LENGTH && witness; i++)
    printf("%s%" PRId64, i ? " " : "N M a b, instance, instance, element: ", witness->at[i]);
  printf("\n");
  return false;
}

bool is_less(const Witness *x, const Witness *y) {
  for (int i = 0; i < WITNESS_LENGTH; i++) {
    uint64_t a = x->at[i] < 0 ? -(uint64_t)x->at[i] : (uint64_t)x->at[i];
    uint64_t b = y->at[i] < 0 ? -(uint64_t)y->at[i] : (uint64_t)y->at[i];
    if (x->at[i] != y->at[i])
      return a != b ? a < b : x->at[i] > 0;
  }
  return false;
}

bool brute_force(const Program *program, const Launch *launch, bool gaps, Witness *found) {
  int64_t grid[2], out[2];
  launch_shapes(program, launch, grid, out);
  if (!is_launchable(program, launch) || grid[0] * grid[1] > MAX_INSTANCES || out[0] * out[1] > MAX_ELEMENTS)
    return false;
  int count = (int)(out[0] * out[1]), owners[MAX_ELEMENTS] = {0}, stopped = 0;
  memcpy(found->at, launch->inputs, sizeof launch->inputs);
  for (int n = 0; n < grid[0] * grid[1]; n++) {
    bool owned[MAX_ELEMENTS] = {0};
    stopped += !execute(program, launch, (int64_t[]){n / grid[1], n % grid[1]}, 0, count, owned);
    if (stopped > (gaps ? 0 : MAX_STOPPED))
      return false;
    for (int i = 0; i < count; i++) {
      if (owned[i] && owners[i] && !gaps) {
        int64_t rest[] = {
            (owners[i] - 1) / grid[1], (owners[i] - 1) % grid[1], n / grid[1], n % grid[1], i / out[1], i % out[1]};
        memcpy(found->at + FIRST_ID, rest, sizeof rest);
        return true;
      }
      owners[i] = owned[i] ? n + 1 : owners[i];
    }
  }
  for (int i = 0; i < count && gaps; i++)
    if (!owners[i]) {
      memcpy(found->at + FIRST_ID, (int64_t[]){0, 0, 0, 0, i / out[1], i % out[1]}, 6 * sizeof(int64_t));
      return true;
    }
  return false;
}

Launch random_launch(uint64_t seed) {
  static const int64_t extremes[] = {INT64_MIN, INT64_MIN + 1, INT64_MAX, INT64_MAX - 1, -128, -127, 126, 127, 255};
  Launch launch = {.seed = seed};
  for (int i = 0; i < INPUT_COUNT; i++) {
    uint64_t roll = scramble(seed * INPUT_COUNT + i), rest = roll / 32;
    if (i < ARGUMENT_A)
      launch.inputs[i] = (int64_t)(roll % 32 == 0 ? 129 + rest % 20 : roll % 32 < 8 ? rest % 25 : rest % 7);
    else
      launch.inputs[i] = roll % 32 < 6 ? extremes[rest % TILE_COUNT_OF(extremes)] : (int64_t)(rest % 9) - 4;
  }
  launch.inputs[ARGUMENT_A] = (launch.inputs[ARGUMENT_A] & 127) - (launch.inputs[ARGUMENT_A] & 128);
  return launch;
}

// Reads the one or two numbers after the first `mark` in the text.
static void read_numbers(const char *text, const char *mark, int64_t *numbers, int most) {
  const char *at = strstr(text, mark);
  char *end = NULL;
  if (at)
    numbers[0] = strtoll(at + strlen(mark), &end, 10);
  if (at && most > 1 && *end == ',')
    numbers[1] = strtoll(end + 1, NULL, 10);
}

Witness read_witness(const char *text) {
  static const char *const marks[] = {" N = ", " M = ", " %a = ", " %b = "};
  Witness witness = {0};
  for (int i = 0; i < INPUT_COUNT; i++)
    read_numbers(text, marks[i], &witness.at[i], 1);
  read_numbers(text, "instances (", &witness.at[FIRST_ID], 2);
  read_numbers(text, ") and (", &witness.at[SECOND_ID], 2);
  read_numbers(text, "element [", &witness.at[ELEMENT], 2);
  return witness;
}

Outcome replay(const Program *program, const Witness *witness, bool is_gap) {
  Launch launch;
  memcpy(launch.inputs, witness->at, sizeof launch.inputs);
  int64_t grid[2], out[2], position, instances;
  launch_shapes(program, &launch, grid, out);
  if (__builtin_mul_overflow(out[0], out[1], &position) || __builtin_mul_overflow(grid[0], grid[1], &instances) ||
      (is_gap && instances > 100 * MAX_INSTANCES))
    return UNREPLAYED;
  const int64_t *element = &witness->at[ELEMENT];
  if (!is_launchable(program, &launch) || element[0] >= out[0] || element[1] >= out[1] ||
      (!is_gap && memcmp(&witness->at[FIRST_ID], &witness->at[SECOND_ID], 2 * sizeof(int64_t)) == 0))
    return ACCEPTED;
  position = element[0] * out[1] + element[1];
  for (launch.seed = 0; launch.seed < 4; launch.seed++)
    for (int64_t n = 0; n < (is_gap ? instances : 2); n++) {
      const int64_t *ids = is_gap ? (int64_t[]){n / grid[1], n % grid[1]} : &witness->at[FIRST_ID + 2 * n];
      bool owned = false, finished = execute(program, &launch, ids, position, 1, &owned);
      if (owned == is_gap || ids[0] >= grid[0] || ids[1] >= grid[1])
        return finished || owned ? ACCEPTED : UNREPLAYED;
    }
  return WITNESS;
}

bool verify(Fuzzer *fuzzer, MlirOperation module, unsigned checks) {
  int segments = tile_ops_of_kind(fuzzer->arena, module, TILE_OP_SEGMENT).count;
  bool accepted = tile_verify(fuzzer->arena, module, checks);
  fuzzer->program.is_ordered |= tile_ops_of_kind(fuzzer->arena, module, TILE_OP_SEGMENT).count > segments;
  return accepted;
}

static bool compare(Fuzzer *fuzzer, MlirOperation module, bool gaps) {
  fuzzer->message = (TileString){0};
  bool accepted = verify(fuzzer, module, gaps ? TILE_VERIFY_COVERAGE : TILE_VERIFY_DISJOINTNESS);
  const char *said = fuzzer->message.text;
  Outcome outcome = accepted                                                                  ? ACCEPTED
                    : strstr(said, "proof reached") || strstr(said, "too long an expression") ? TOO_HARD
                    : strstr(said, "cannot prove")                                            ? UNKNOWN
                                                                                              : WITNESS;
  Witness claimed = read_witness(accepted ? "" : said), found;
  if (outcome == WITNESS && (outcome = replay(&fuzzer->program, &claimed, gaps)) == ACCEPTED)
    return disagree(fuzzer, "the witness is not real", &claimed);
  if (outcome == UNKNOWN && fuzzer->program.is_linear)
    return disagree(fuzzer, "a linear program was not decided", NULL);
  fuzzer->outcomes[gaps][outcome]++;
  bool is_followed = gaps ? fuzzer->program.is_linear : !fuzzer->program.has_unknowns;
  bool is_exact = outcome == WITNESS && is_followed && !strstr(said, "smaller example");
  for (int i = 0; i < LAUNCHES && (accepted || is_exact); i++) {
    Launch launch = random_launch(fuzzer->seed * LAUNCHES + i);
    if (!brute_force(&fuzzer->program, &launch, gaps, &found))
      continue;
    if (accepted)
      return disagree(fuzzer, gaps ? "the proof accepted a gap" : "the proof accepted a race", &found);
    if (is_less(&found, &claimed))
      return disagree(fuzzer, "the witness is not the least", &found);
  }
  return true;
}

static bool try_seed(TileArena *arena, void *data) {
  Fuzzer *fuzzer = data;
  fuzzer->arena = arena;
  fuzzer->message = (TileString){0};
  bool is_idiom = fuzzer->of_idioms || (fuzzer->at_launch && fuzzer->seed % 2);
  (fuzzer->of_elements   ? generate_elements
   : fuzzer->of_segments ? generate_segments
   : is_idiom            ? generate_idiom
                         : generate)(&fuzzer->program, fuzzer->seed);
  fuzzer->program.checks_at_launch = fuzzer->at_launch;
  fuzzer->program.draws_tickets = !fuzzer->of_segments && scramble(fuzzer->seed) % 8 == 1;
  const char *text = print(arena, &fuzzer->program);
  MlirModule module = mlirModuleCreateParse(fuzzer->context, mlirStringRefCreateFromCString(text));
  if (mlirModuleIsNull(module))
    return disagree(fuzzer, "the program is not valid", NULL);
  MlirOperation op = mlirModuleGetOperation(module);
  bool ok = fuzzer->at_launch ? compare_launches(fuzzer, op) : compare(fuzzer, op, false);
  if (ok && fuzzer->seed % COVERAGE_PERIOD == 0 && !fuzzer->of_idioms && !fuzzer->at_launch)
    ok = compare(fuzzer, op, true);
  mlirModuleDestroy(module);
  return ok;
}

int main(int argc, char **argv) {
  uint64_t count = argc > 1 ? strtoull(argv[1], NULL, 10) : 1000, first = argc > 2 ? strtoull(argv[2], NULL, 10) : 0;
  MlirDialectRegistry registry = mlirDialectRegistryCreate();
  tile_insert_dialects(registry);
  Fuzzer fuzzer = {.context = mlirContextCreateWithRegistry(registry, false)};
  fuzzer.of_idioms = argc > 3 && strcmp(argv[3], "idioms") == 0;
  fuzzer.of_segments = argc > 3 && strcmp(argv[3], "segments") == 0;
  fuzzer.at_launch = argc > 3 && strstr(argv[3], "launch");
  fuzzer.of_elements = argc > 3 && strstr(argv[3], "elements");
  mlirContextAttachDiagnosticHandler(fuzzer.context, keep_message, &fuzzer, NULL);
  bool ok = true;
  for (fuzzer.seed = first; fuzzer.seed < first + count && ok; fuzzer.seed++) {
    clock_t start = clock();
    ok = tile_with_arena(mlirLocationUnknownGet(fuzzer.context), try_seed, &fuzzer);
    double seconds = (double)(clock() - start) / CLOCKS_PER_SEC;
    if (seconds > 2)
      printf("seed %" PRIu64 " took %.1f s\n", fuzzer.seed, seconds);
  }
  const int *launches = fuzzer.launches;
  if (fuzzer.at_launch)
    printf(
        "%d programs left to their launches: %d accepted, %d real witnesses, %d witnesses too long to replay, %d hang on an unknown, %d too hard\n",
        fuzzer.outcomes[0][ACCEPTED], launches[ACCEPTED], launches[WITNESS], launches[UNREPLAYED], launches[UNKNOWN],
        launches[TOO_HARD]);
  for (int gaps = 0; gaps < 2 && !fuzzer.at_launch; gaps++) {
    const int *n = fuzzer.outcomes[gaps];
    printf("%s: %d proved, %d real witnesses, %d witnesses too long to replay, %d hang on an unknown, %d too hard\n",
           gaps ? "coverage" : "disjointness", n[ACCEPTED], n[WITNESS], n[UNREPLAYED], n[UNKNOWN], n[TOO_HARD]);
  }
  mlirContextDestroy(fuzzer.context);
  mlirDialectRegistryDestroy(registry);
  // A proof that refused everything would agree with brute force too.
  bool is_useful = count < 100 || (uint64_t)fuzzer.outcomes[0][ACCEPTED] >= count / 5;
  return ok && is_useful ? 0 : 1;
}
