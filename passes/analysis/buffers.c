#include "passes/analysis/buffers.h"

#include "passes/analysis/briefs.h"

int ring_buffer_offset(Variant *V, MlirOperation ring, int buffer) {
  int offset = 0;
  for (int i = 0; i < buffer; i++)
    offset += round_up(shared_of_type(V, tile_ring_buffer(ring, i))->bytes, SWIZZLE_ALIGNMENT);
  return offset;
}

bool ring_has_producer(MlirOperation ring) {
  if (tile_has(ring, TILE_KEY_BY_TURNS))
    return false;
  while (tile_op_kind(ring) == TILE_OP_STAGED_RING)
    ring = mlirOperationGetNextInBlock(ring);
  return tile_op_kind(ring) == TILE_OP_STAGED_ROLES;
}

// Each block sends whole words for each element of the result.
int mailbox_bytes(Variant *V) {
  enum { WORD_BYTES = 4 };
  TileOps ops = V->blocks > 1 ? tile_ops_within(V->arena, V->kernel_op) : (TileOps){0};
  int most = 0;
  for (int n = 0; n < ops.count; n++) {
    MlirOperation op = ops.items[n];
    int bytes = 0;
    if (!tile_has(op, TILE_KEY_WHOLE))
      continue;
    for (int i = 0; i < operand_count(op); i++)
      bytes += V->blocks * round_up(tile_element_bytes(element_of(operand_of(op, i))), WORD_BYTES);
    FOR_DIGITS (digit, layout_of(V, operand_of(op, 0)))
      bytes *= digit->axis == tile_op_axis(op) ? 1 : digit->size;
    most = max_int(most, round_up(bytes, VECTOR_BYTES));
  }
  return most;
}

static int all_mailbox_bytes(Variant *V) {
  return mailbox_bytes(V) ? MAILBOXES * (MBARRIER_BYTES + mailbox_bytes(V)) : 0;
}

int sent_bytes(Variant *V, MlirOperation collect) {
  int bytes = tile_element_bytes(element_of(result_of(collect)));
  FOR_DIGITS (digit, layout_of(V, result_of(collect)))
    bytes *= digit->size;
  return bytes;
}

static int inbox_bytes(Variant *V, MlirOperation collect) {
  return round_up(2 * MBARRIER_BYTES + (V->blocks - 1) * sent_bytes(V, collect), SWIZZLE_ALIGNMENT);
}

int bytes_for_cluster(Variant *V) {
  TileOps collects = tile_ops_of_kind(V->arena, V->kernel_op, TILE_OP_STAGED_COLLECT);
  int bytes = all_mailbox_bytes(V);
  for (int i = 0; i < collects.count; i++)
    bytes += inbox_bytes(V, collects.items[i]);
  return bytes;
}

typedef struct Finder {
  Variant *V;
  Buffers buffers;
  TileMap ends; // By op: the place in `ops` of the last op within it, or its own.
} Finder;

static int end_of(const Finder *f, MlirOperation op) {
  return (int)((const MlirOperation *)tile_map_get(&f->ends, op.ptr) - f->buffers.ops.items);
}

// A use within a loop or a branch counts to the end of that.
static int last_use(const Finder *f, MlirValue value, MlirBlock block) {
  int last = 0;
  TILE_FOR_EACH_USE (use, value) {
    MlirOperation user = user_of(use);
    last = max_int(last, end_of(f, tile_ancestor_in(block, user)));
    if (result_count(user) && (is_shared(result_of(user)) || tile_is_stage(mlirValueGetType(result_of(user)))))
      last = max_int(last, last_use(f, result_of(user), block));
  }
  return last;
}

static void add(Finder *f, int position, TileKey key, int bytes, int alignment, const char *purpose) {
  MlirOperation op = f->buffers.ops.items[position];
  int last = result_count(op) ? last_use(f, result_of(op), mlirOperationGetBlock(op)) : end_of(f, op);
  TILE_PUSH(f->V->arena, &f->buffers.all,
            (Buffer){op, key, purpose, bytes, alignment, position, max_int(position, last)});
}

Buffers find_buffers(Variant *V) {
  Finder f = {.V = V, .buffers = {.ops = tile_ops_within(V->arena, V->kernel_op)}};
  TileOps ops = f.buffers.ops;
  for (int i = 0; i < ops.count; i++)
    for (MlirOperation op = ops.items[i]; !mlirOperationEqual(op, V->kernel_op); op = parent_of(op))
      tile_map_put(V->arena, &f.ends, op.ptr, &ops.items[i]);
  for (int i = 0; i < ops.count; i++) // Another block may fill an inbox at any time.
    if (tile_op_kind(ops.items[i]) == TILE_OP_STAGED_COLLECT)
      TILE_PUSH(V->arena, &f.buffers.all,
                (Buffer){ops.items[i], TILE_KEY_OFFSET, "the other blocks' sums", inbox_bytes(V, ops.items[i]),
                         VECTOR_BYTES, 0, ops.count - 1});
  for (int i = 0; i < ops.count; i++) {
    MlirOperation op = ops.items[i];
    TileOpKind kind = tile_op_kind(op);
    int stages = kind == TILE_OP_STAGED_RING ? tile_get_int(op, TILE_KEY_STAGES) : 0;
    if (stages)
      add(&f, i, TILE_KEY_OFFSET, stages * ring_buffer_offset(V, op, tile_ring_buffer_count(op)), SWIZZLE_ALIGNMENT,
          tile_arena_printf(V->arena, "%d stage%s of %s", stages, stages == 1 ? "" : "s",
                            tile_has(op, TILE_KEY_BY_TURNS) ? "operands of wgmma" : "loads"));
    else if (kind == TILE_OP_STAGED_ROLES && tile_get_int(op, TILE_KEY_STORE_BUFFERS))
      add(&f, i, TILE_KEY_OFFSET,
          tile_get_int(op, TILE_KEY_STORE_BUFFERS) * V->threads / WARP_LANES * STORE_BUFFER_BYTES, SWIZZLE_ALIGNMENT,
          "TMA stores");
    else if (kind == TILE_OP_STAGED_RELAYOUT && is_shared(result_of(op)))
      add(&f, i, TILE_KEY_OFFSET, shared_of(V, result_of(op))->bytes, SWIZZLE_ALIGNMENT, "an operand of wgmma");
  }
  for (int i = 0; i < ops.count; i++) {
    MlirOperation op = ops.items[i], brief = find_brief(op);
    if (tile_op_kind(op) == TILE_OP_STAGED_RING && ring_has_producer(op))
      add(&f, i, TILE_KEY_MBARRIERS, 2 * tile_get_int(op, TILE_KEY_STAGES) * MBARRIER_BYTES, MBARRIER_BYTES,
          "mbarriers");
    else if (brief.ptr)
      add(&f, i, TILE_KEY_BRIEFS, BRIEF_SLOTS * brief_slot_bytes(V, operand_count(brief)), MBARRIER_BYTES, "briefs");
  }
  if (mailbox_bytes(V))
    TILE_PUSH(V->arena, &f.buffers.all,
              (Buffer){V->op, TILE_KEY_OFFSET, "the cluster's mailboxes", all_mailbox_bytes(V), VECTOR_BYTES, 0,
                       ops.count - 1});
  return f.buffers;
}
