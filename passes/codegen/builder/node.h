// What the builder's own files share.
#ifndef TILE_PASSES_CODEGEN_BUILDER_NODE_H
#define TILE_PASSES_CODEGEN_BUILDER_NODE_H

#include "passes/codegen/builder/ir.h"

// A node that is in no region yet, with its type's whole range.
Val ir_node(Ir *b, TileOpKind kind, TileElement type, int count, const Val *operands);
void ir_append(IrRegion *region, Val node);
Val *ir_slots(Ir *b, Val owner, IrRegion *region, int count, const Val *like);

// Marks every node that an effect depends on.
void ir_mark_live(Ir *b);

// The steps between a finished graph and its ops. They change no value, and no node may be built after them.
int ir_order(Ir *b, bool has_taps);             // order.c. Returns the most values that one region then holds at once.
void ir_reduce_strides(Ir *b);                  // stride.c
bool ir_check_size(const Ir *b, int most_live); // size.c

// Nothing writes an `in` while the kernel runs, so reading one is pure.
static inline bool ir_instr_is_pure(Val node) {
  return tile_instr_effect((TileInstr)node->number) == TILE_INSTR_PURE ||
         (node->number == TILE_INSTR_LD_GLOBAL && node->params[2]);
}

static inline int64_t ir_type_max(TileElement type) {
  return type == TILE_I1 ? 1 : (int64_t)(UINT64_MAX >> (65 - tile_element_bits(type)));
}
static inline int64_t ir_type_min(TileElement type) { return type == TILE_I1 ? 0 : -ir_type_max(type) - 1; }

// fields.c: two i16 as one i32, or null if there is no better way than to make each by itself.
Val ir_join_fields(Ir *b, Val lo, Val hi);

// levels.c

// The pair (x - excess) 2^power, or null unless that widens two fields and there is a better way than op by op.
Val ir_widen_levels(Ir *b, TileElement type, Val x, Val excess, int power);
// The exponent of an f16 or bf16 constant that can be such a power, or else 0.
int ir_small_power(Val x);

#endif
