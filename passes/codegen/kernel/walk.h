// What the files of this folder share.
#ifndef TILE_PASSES_CODEGEN_KERNEL_WALK_H
#define TILE_PASSES_CODEGEN_KERNEL_WALK_H

#include "passes/codegen/memory/copy.h"

// lower.c
void lower_op(Lowering *L, MlirOperation op);
void lower_block(Lowering *L, MlirBlock block); // All but its terminator.

// full_masks.c

// Finds the selects that can branch round their mask, and leaves the mask's ops to them.
void postpone_masks(Lowering *L);
// False, with nothing lowered, for any other select.
bool lower_skipping_select(Lowering *L, MlirOperation op);

// l2_prefetch.c
void lower_prefetch(Lowering *L, MlirOperation read);

// rings.c
void lower_ring(Lowering *L, MlirOperation op);
void initialize_mbarriers(Lowering *L, MlirOperation op);
void test_next_stage(Lowering *L, MlirOperation product);
void lower_ring_op(Lowering *L, MlirOperation op); // acquire, copy, fill, commit, take, retake, buffer and release

// warp_roles.c

typedef struct Roles {
  MlirOperation op;
  Val round, more_items; // Of the instance in hand, and whether this block has another after it.
  Val apart;             // Whether the blocks of a cluster take their own items in this launch, and share nothing.
  Val positions[TILE_MAX_RANK]; // Of its item in the grid.
  Val *told;                    // The producer's values for the fields of a brief.
  struct Deferred *deferred;
} Roles;

// The roles op at the top of the kernel, or null.
MlirOperation find_roles(const Lowering *L);
// Sets the block's size and the variant's cluster, before anything is lowered.
void roles_begin(Lowering *L, MlirOperation op);
void lower_roles(Lowering *L, MlirOperation op);
// Leave what lies between them to one thread of the producer, or with `each_warp` to one in each of its warps.
void alone_begin(Lowering *L, bool each_warp);
void alone_end(Lowering *L, bool each_warp);
void await_alone(Lowering *L, Val mbarrier, int offset, Val parity); // On behalf of the one thread.
void lower_instances(Lowering *L, MlirOperation op);
void lower_turn(Lowering *L, MlirOperation op);

// briefs.c
void initialize_briefs(Lowering *L);
void lower_brief(Lowering *L, MlirOperation op);
void receive_brief(Lowering *L, MlirOperation op); // Sets the positions, and the op's results.

// deferred_store.c

// Has the consumers carry the result of a `deferred` write from one instance to the next.
void prepare_deferred(Lowering *L, MlirOperation write);
void lower_tma_store(Lowering *L, MlirOperation write);
void lower_send(Lowering *L, MlirOperation op);
void send_what_is_left(Lowering *L); // At the end of an instance.

#endif
