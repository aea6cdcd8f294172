// Places only the barriers that are needed.
//
// It keeps the accesses made since the last barrier. A new access that another thread's earlier one could conflict with
// gets a barrier first. A loop gets one at its end if its last accesses conflict with its first.
#ifndef TILE_PASSES_CODEGEN_THREADS_SYNC_H
#define TILE_PASSES_CODEGEN_THREADS_SYNC_H

#include "passes/codegen/threads/lowering.h"

enum { SHARED_MEMORY = -1 };

typedef struct Touch {
  int argument;   // Or SHARED_MEMORY.
  int begin, end; // The bytes of shared memory.
  int warp_pitch; // If not 0, each warp touches only its own run of this many.
  bool writes;
  // Accesses at whole-tile indices, in one layout and on the same axes, to pieces of one type, give each element to the
  // same threads. `layout` is null for any other.
  const Layout *layout;
  MlirType piece;
  unsigned axes;
} Touch;

static inline Touch resident_touch(const Resident *buffer, bool writes) {
  return (Touch){.argument = SHARED_MEMORY, .begin = buffer->begin, .end = buffer->end, .writes = writes};
}

// What is outstanding at one point of the program.
typedef struct SyncState {
  const struct TouchList *pending;
  int fenced_loops; // There has been a barrier since the start of this many of the open loops' bodies.
} SyncState;

void sync_init(Lowering *L);
void sync_barrier(Lowering *L, const char *reason);
bool sync_conflicts(const Lowering *L, Touch touch);
// Call it before the access.
void sync_touch(Lowering *L, Touch touch, const char *reason);
// Has the barrier that the loop in hand would need at its end here instead, unless its body has had one.
void sync_with_last_trip(Lowering *L, const char *reason);
// Records an access that is ordered after the earlier ones by other means.
void sync_note(Lowering *L, Touch touch);

// Orders the thread's own accesses to shared memory, up to this count of the builder's nodes, before later ones by
// wgmma and TMA. A fence that the region has had since then will do.
void sync_proxies(Lowering *L, int until);

SyncState sync_state(const Lowering *L);
void sync_restore(Lowering *L, SyncState state);
// Control may also have come from where `other` was taken.
void sync_join(Lowering *L, SyncState other);
// An instance ends. No other needs its accesses to global memory in any order.
void sync_forget_global(Lowering *L);
void sync_loop_begin(Lowering *L);
void sync_loop_end(Lowering *L); // Within the body.

#endif
