// What a scheduled kernel keeps in shared memory, and for how long.
#ifndef TILE_PASSES_ANALYSIS_BUFFERS_H
#define TILE_PASSES_ANALYSIS_BUFFERS_H

#include "passes/analysis/variant.h"

// Lives are counted in ops, in program order. All that the roles use lives throughout.
typedef struct Buffer {
  MlirOperation op;
  TileKey key; // Under which the op keeps its offset.
  const char *purpose;
  int bytes, alignment;
  int first, last;
} Buffer;

typedef struct Buffers {
  TileOps ops;
  TILE_ARRAY(Buffer) all; // In the order in which they are placed.
} Buffers;

// The rings and their mbarriers, the buffers of TMA stores, the tiles that are put there for wgmma, the briefs, and the
// mailboxes and inboxes.
Buffers find_buffers(Variant *V);

static inline bool lives_meet(const Buffer *a, const Buffer *b) { return a->first <= b->last && b->first <= a->last; }

// Where a buffer lies within each stage of a ring. The one past the last gives the size of a stage.
int ring_buffer_offset(Variant *V, MlirOperation ring, int buffer);
// Whether a producer fills the ring, which then has a `full` and an `empty` mbarrier for each stage.
bool ring_has_producer(MlirOperation ring);

// The blocks that share an instance send each other values, into mailboxes that follow their mbarriers.
enum { MAILBOXES = 2 };
int mailbox_bytes(Variant *V);                     // Of one; 0 if nothing is sent.
int sent_bytes(Variant *V, MlirOperation collect); // By each block but the first, to an inbox behind two mbarriers.
int bytes_for_cluster(Variant *V);                 // The mailboxes and the inboxes.

#endif
