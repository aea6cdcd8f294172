// Nodes, and the table that shares equal pure ones.
#include "passes/codegen/builder/node.h"

#include <string.h>

enum { FIRST_BUCKETS = 1024 };

void ir_init(Ir *b, TileArena *arena, MlirLocation location) {
  *b = (Ir){.arena = arena, .location = location, .bucket_count = FIRST_BUCKETS};
  b->buckets = TILE_NEW(arena, Val, FIRST_BUCKETS);
  b->entry = b->region = TILE_NEW(arena, IrRegion, 1);
  b->entry->open = true;
}

TileElement ir_type(TileElement element) {
  return element == TILE_INDEX                                                ? TILE_I64
         : tile_element_bits(element) == 8 || tile_element_is_packed(element) ? TILE_I8
                                                                              : element;
}

TileElement ir_integer_type(int bits) {
  return bits == 1 ? TILE_I1 : bits == 8 ? TILE_I8 : bits == 16 ? TILE_I16 : bits == 32 ? TILE_I32 : TILE_I64;
}

Val ir_node(Ir *b, TileOpKind kind, TileElement type, int count, const Val *operands) {
  Val node = TILE_NEW(b->arena, IrNode, 1);
  *node = (IrNode){.kind = kind, .type = type, .operand_count = count, .location = b->location, .id = b->node_count++};
  if (count)
    node->operands = tile_arena_copy(b->arena, operands, (size_t)count, sizeof(Val));
  if (type != IR_VOID) {
    node->lo = ir_type_min(type);
    node->hi = ir_type_max(type);
  }
  return node;
}

void ir_append(IrRegion *region, Val node) {
  node->region = region;
  *(region->last ? &region->last->next : &region->first) = node;
  region->last = node;
}

static Val slot(Ir *b, Val owner, IrRegion *region, int position, TileElement type) {
  Val node = ir_node(b, IR_SLOT, type, 0, NULL);
  node->owner = owner;
  node->region = region;
  node->number = position;
  return node;
}

Val *ir_slots(Ir *b, Val owner, IrRegion *region, int count, const Val *like) {
  Val *slots = TILE_NEW(b->arena, Val, count);
  for (int i = 0; i < count; i++)
    slots[i] = slot(b, owner, region, i, like[i]->type);
  return slots;
}

Val ir_parameter(Ir *b, TileElement type) {
  IrRegion *entry = b->entry;
  Val *grown = TILE_NEW(b->arena, Val, entry->argument_count + 1);
  for (int i = 0; i < entry->argument_count; i++)
    grown[i] = entry->arguments[i];
  entry->arguments = grown;
  grown[entry->argument_count] = slot(b, NULL, entry, entry->argument_count, type);
  return grown[entry->argument_count++];
}

static Val *bucket_of(const Ir *b, const IrNode *node) {
  const uint64_t mix = UINT64_C(0x9e3779b97f4a7c15);
  uint64_t hash = (((uint64_t)node->kind * 16 + node->type) * mix + (uint64_t)node->number) * mix;
  for (int i = 0; i < node->operand_count; i++)
    hash = (hash + (uint64_t)node->operands[i]->id) * mix;
  for (int i = 0; i < node->param_count; i++)
    hash = (hash + (uint64_t)node->params[i]) * mix;
  return &b->buckets[(hash >> 32) & (uint64_t)(b->bucket_count - 1)];
}

static Val find(const Ir *b, const IrNode *key) {
  for (Val node = *bucket_of(b, key); node; node = node->same_hash)
    if (node->region->open && node->kind == key->kind && node->type == key->type && node->number == key->number &&
        node->flags == key->flags && node->operand_count == key->operand_count &&
        !memcmp(node->params, key->params, sizeof key->params) &&
        (!key->operand_count || !memcmp(node->operands, key->operands, (size_t)key->operand_count * sizeof(Val))))
      return node;
  return NULL;
}

static void link_node(Ir *b, Val node) {
  Val *bucket = bucket_of(b, node);
  node->same_hash = *bucket;
  *bucket = node;
}

static void remember(Ir *b, Val node) {
  if (b->node_count > 2 * b->bucket_count) {
    Val *old = b->buckets;
    int old_count = b->bucket_count;
    b->bucket_count *= 8;
    b->buckets = TILE_NEW(b->arena, Val, b->bucket_count);
    for (int i = 0; i < old_count; i++) {
      for (Val moved = old[i], next; moved; moved = next) {
        next = moved->same_hash;
        if (moved->region->open)
          link_node(b, moved);
      }
    }
  }
  link_node(b, node);
}

Val ir_pure(Ir *b, TileOpKind kind, TileElement type, int count, const Val *operands, int64_t number, unsigned flags) {
  IrNode key = {.kind = kind,
                .type = type,
                .operand_count = count,
                .operands = (Val *)operands,
                .number = number,
                .flags = flags};
  Val node = find(b, &key);
  if (node)
    return node;
  node = ir_node(b, kind, type, count, operands);
  node->number = number;
  node->flags = flags;
  // A region op joins its parent only when it ends, so the entry region's end is before every open one.
  ir_append(count ? b->region : b->entry, node);
  remember(b, node);
  return node;
}

Val ir_unary(Ir *b, TileOpKind kind, TileElement type, Val x) { return ir_pure(b, kind, type, 1, &x, 0, 0); }

Val ir_constant(Ir *b, TileElement type, int64_t bits) {
  int spare = 64 - tile_element_bits(type);
  int64_t value = type == TILE_I1 ? bits & 1 : (int64_t)((uint64_t)bits << spare) >> spare;
  Val node = ir_pure(b, TILE_OP_ARITH_CONSTANT, type, 0, NULL, value, 0);
  node->lo = node->hi = value;
  node->zeros = value ? __builtin_ctzll((uint64_t)value) : 63;
  return node;
}

Val ir_float(Ir *b, TileElement type, double value) {
  union {
    float number;
    int32_t bits;
  } single = {(float)value};
  union {
    double number;
    int64_t bits;
  } wide = {value};
  return ir_constant(b, type, type == TILE_F32 ? single.bits : wide.bits);
}

static void append_effect(Ir *b, Val node) {
  ir_append(b->region, node);
  TILE_PUSH(b->arena, &b->effects, node);
}

Val *ir_instr(Ir *b, TileInstr instr, IrParams params, IrList operands, int result_count, TileElement result_type) {
  Val node = ir_node(b, TILE_OP_INSTR, IR_VOID, operands.count, operands.items);
  node->number = instr;
  node->param_count = params.count;
  memcpy(node->params, params.items, sizeof node->params);
  bool pure = ir_instr_is_pure(node);
  Val same = pure ? find(b, node) : NULL;
  if (same)
    return same->results;
  node->result_count = result_count;
  node->results = TILE_NEW(b->arena, Val, result_count);
  for (int i = 0; i < result_count; i++)
    node->results[i] = slot(b, node, b->region, i, result_type == IR_VOID ? operands.items[i]->type : result_type);
  if (tile_instr_effect(instr) == TILE_INSTR_WRITES)
    append_effect(b, node);
  else
    ir_append(b->region, node);
  if (pure)
    remember(b, node);
  return node->results;
}

Val ir_kept(Ir *b, int32_t bits) {
  IrRegion *region = b->region;
  b->region = b->entry;
  Val kept = *ir_instr(b, TILE_INSTR_KEPT, IR_PARAMS(bits), IR_NO_OPERANDS, 1, TILE_I32);
  b->region = region;
  return kept;
}

Val ir_made_by(Val x, TileInstr instr) {
  return x->owner && x->owner->kind == TILE_OP_INSTR && x->owner->number == instr ? x->owner : NULL;
}

Val ir_gpu_id(Ir *b, TileOpKind kind, int dimension, int64_t most) {
  return most ? ir_assume(ir_pure(b, kind, TILE_I32, 0, NULL, dimension, 0), 0, most) : ir_i32(b, 0);
}

Val ir_shuffle(Ir *b, IrShuffle mode, Val x, Val lane) {
  if (ir_is_constant(x))
    return x;
  Val words[2], bits = ir_as_integer(b, x);
  bool wide = ir_bits(x) > 32;
  if (wide)
    ir_pack(b, 1, &bits, words);
  else
    words[0] = ir_resize_unsigned(b, bits, TILE_I32);
  for (int i = 0; i <= wide; i++) {
    words[i] = ir_node(b, TILE_OP_GPU_SHUFFLE, TILE_I32, 3, (Val[]){words[i], lane, ir_i32(b, 32)});
    words[i]->number = mode;
    ir_append(b->region, words[i]);
  }
  if (wide)
    ir_unpack(b, words, TILE_I64, 1, words);
  return ir_bitcast(b, ir_resize(b, words[0], bits->type), x->type);
}

void ir_barrier(Ir *b) { append_effect(b, ir_node(b, TILE_OP_GPU_BARRIER, IR_VOID, 0, NULL)); }

void ir_printf(Ir *b, const char *format, IrList values) {
  Val node = ir_node(b, TILE_OP_GPU_PRINTF, IR_VOID, values.count, values.items);
  node->format = format;
  append_effect(b, node);
}
