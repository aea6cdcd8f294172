// How many registers the tiles that are live together take in each thread.
#ifndef TILE_PASSES_ANALYSIS_PRESSURE_H
#define TILE_PASSES_ANALYSIS_PRESSURE_H

#include "passes/analysis/variant.h"

// A cheap op, such as an iota or a broadcast, whose operands are scalars or cheap too is *lazy*: each user computes it
// afresh in its own layout. Returns the lazy values of the kernel, each mapped to something other than null.
TileMap lazy_values(Variant *V);

typedef struct Pressure {
  TileMap numbers; // Of the ops, in program order, from 1.
  int count;
  int *registers; // After each op.
} Pressure;

// A tile that has no layout yet is spread evenly over `threads`. `unheld` values take no registers.
Pressure pressure_of(Variant *V, int threads, const TileMap *unheld);
int tile_registers(Variant *V, MlirValue value, int threads);

// The most from the start of one op to the end of another.
int pressure_between(const Pressure *pressure, MlirOperation first, MlirOperation last);
int pressure_peak(const Pressure *pressure);

enum {
  OTHER_REGISTERS = 24, // For addresses and counters.
  LEAST_PRODUCER_REGISTERS = 24,
  COPYING_PRODUCER_REGISTERS = 40,
};

// What a consumer has in a block of two warp groups that shares a multiprocessor with another.
static inline int paired_registers(int kept) { return REGISTERS_PER_SM / 2 / GROUP_THREADS - kept; }
// What a thread has, and what it has for tiles beside addresses and counters. With `roles`, the block also has a
// producer warp group, which keeps `kept` registers for each thread.
int thread_registers(int threads, bool roles, int kept);
int tile_register_budget(int threads, bool roles);
bool is_short_of_registers(Variant *V, bool roles); // The kernel's peak is over that budget.

#endif
