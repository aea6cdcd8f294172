// The blocks of a cluster that share an instance send each other the items of a reduction or scan.
//
// A block has two mailboxes, which exchanges use in turn, and an mbarrier for each that counts the bytes that land. No
// barrier spans the cluster after its start. A block can fill a mailbox again only when it has heard from every other
// in the exchange between, and those send that only when their own threads have read the mailbox.
#include "passes/analysis/buffers.h"
#include "passes/codegen/collective/collective.h"
#include "passes/codegen/collective/combiner.h"
#include "passes/codegen/threads/shared_access.h"

enum { WORD_BYTES = 4 };

static int mailboxes_begin(const Lowering *L) { return tile_get_int(L->V->op, TILE_KEY_OFFSET); }

void open_mailboxes(Lowering *L) {
  for (int i = 0; i < MAILBOXES; i++)
    ir_do(L->b, TILE_INSTR_MBARRIER_INIT, IR_PARAMS(1, mailboxes_begin(L) + i * MBARRIER_BYTES),
          IR_LIST(shared_base(L), ir_bool(L->b, true)));
}

static int words_of(TileElement element) { return ir_word_count(tile_element_bytes(element)); }

// A mailbox holds [word of an operand][item][the thread digits][block].
typedef struct Mailbox {
  Val row, mbarrier, parity; // This thread's row of the first word of the first item.
  int pitch;                 // The bytes from one item to the next.
  Touch touch;
} Mailbox;

static Mailbox next_mailbox(Lowering *L, const Layout *layout) {
  Ir *b = L->b;
  int begin = mailboxes_begin(L), bytes = mailbox_bytes(L->V), pitch = L->V->blocks * WORD_BYTES;
  Val which = ir_remu_by(b, L->exchanges, MAILBOXES), base = ir_plus(b, shared_base(L), begin);
  Mailbox box = {.row = ir_add(b, ir_plus(b, base, MAILBOXES * MBARRIER_BYTES), ir_mul_by(b, which, bytes)),
                 .mbarrier = ir_add(b, base, ir_mul_by(b, which, MBARRIER_BYTES)),
                 .parity = ir_divu_by(b, L->exchanges, MAILBOXES),
                 .touch = {.argument = SHARED_MEMORY, .begin = begin, .end = begin + 1, .writes = true}};
  FOR_DIGITS (digit, layout) {
    if (digit->source != DIGIT_REGISTER) {
      box.row = ir_add(b, box.row, ir_mul_by(b, thread_digit(L, digit), pitch));
      pitch *= digit->size;
    }
  }
  box.pitch = pitch;
  L->exchanges = ir_remu_by(b, ir_plus(b, L->exchanges, 1), 2 * MAILBOXES);
  return box;
}

static void send(Lowering *L, const Combiner *combiner, const Layout *layout, const Mailbox *box, const Item *items) {
  Ir *b = L->b;
  Val own = ir_add(b, box->row, ir_mul_by(b, L->rank, WORD_BYTES));
  int bytes = 0;
  if (mlirOperationEqual(combiner->op, L->meeting))
    ir_do(b, TILE_INSTR_CLUSTER_WAIT, IR_NO_PARAMS, IR_NO_OPERANDS);
  sync_touch(L, box->touch, "the blocks of the cluster exchange values again");
  ir_if_begin(b, is_leader(L, layout));
  for (int i = 0; i < combiner->view.count; i++) {
    for (int word = 0; word < words_of(combiner->elements[i]); word++) {
      for (int reg = 0; reg < layout->registers; reg++, bytes += box->pitch) {
        Val bits = ir_as_integer(b, items[reg][i]);
        bits = ir_resize_unsigned(b, word ? ir_shr_by(b, bits, 32) : bits, TILE_I32);
        for (int block = 0; block < L->V->blocks; block++)
          ir_do(b, TILE_INSTR_ST_CLUSTER, IR_PARAMS(block, bytes), IR_LIST(own, box->mbarrier, bits));
      }
    }
  }
  ir_if_end(b, 0, NULL);
  ir_if_begin(b, ir_equals(b, L->thread, 0));
  ir_do(b, TILE_INSTR_MBARRIER_EXPECT, IR_PARAMS(bytes, 0), IR_LIST(box->mbarrier));
  ir_if_end(b, 0, NULL);
}

// Each block's word, in order.
static void read_row(Lowering *L, const Mailbox *box, int position, Val *words) {
  int vector = power_dividing(L->V->blocks, VECTOR_BYTES / WORD_BYTES);
  for (int block = 0; block < L->V->blocks; block += vector)
    shared_load(L, box->row, position * box->pitch + block * WORD_BYTES, ir_bool(L->b, true), TILE_I32, vector,
                words + block);
}

Item *items_across_blocks(Lowering *L, const Combiner *combiner, const Layout *layout, const Item *items) {
  Ir *b = L->b;
  int operands = combiner->view.count, blocks = L->V->blocks, count = layout->registers;
  Mailbox box = next_mailbox(L, layout);
  send(L, combiner, layout, &box, items);
  explain(L, "combining across the %d blocks of the cluster", blocks);
  ir_do(b, TILE_INSTR_MBARRIER_WAIT, IR_PARAMS(0), IR_LIST(box.mbarrier, box.parity));
  sync_note(L, box.touch);
  Item *all = TILE_NEW(L->arena, Item, count * blocks);
  Val *values = TILE_NEW(L->arena, Val, count * blocks * operands);
  for (int i = 0, first = 0; i < operands; first += words_of(combiner->elements[i++]) * count) {
    for (int reg = 0; reg < count; reg++) {
      Val words[2][TILE_MAX_CLUSTER] = {0}, like = items[reg][i];
      for (int word = 0; word < words_of(combiner->elements[i]); word++)
        read_row(L, &box, first + word * count + reg, words[word]);
      for (int block = 0; block < blocks; block++) {
        Val bits = words[0][block], *item = values + (reg * blocks + block) * operands;
        if (ir_bits(like) > 32)
          ir_unpack(b, (Val[]){bits, words[1][block]}, TILE_I64, 1, &bits);
        item[i] = ir_bitcast(b, ir_resize(b, bits, ir_integer_type(ir_bits(like))), like->type);
        all[reg * blocks + block] = item;
      }
    }
  }
  return all;
}
