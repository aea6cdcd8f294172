// The groups of tiles that share a layout, and the layout of each.
#include "passes/analysis/alignment.h"
#include "passes/analysis/rearrange.h"
#include "passes/analysis/stream.h"
#include "passes/lay_out/plan.h"
#include "passes/layout/along.h"

#include <stdlib.h>

enum { MAX_TILE_REGISTERS = 2048 };
enum { MOST_REPEATED_DEPTH = 256 }; // Of an A of one fragment's rows that every warp holds: 64 registers.

// An op between two groups, or, with `used`, a lazy value or a table that a group uses.
typedef struct Link {
  struct Link *next;
  MlirOperation op;
  struct Group *source, *result;
  MlirValue used;
} Link;

typedef struct Group {
  struct Group *parent;
  int number;
  MlirLocation location;
  Shape shape;
  LayoutWish wish;     // With no access yet, its element_bytes is 0.
  int single_accesses; // That want near lanes. A write, or one in a loop, counts twice.
  Link *links, *last_link;
  const Layout *layout;
} Group;

static Group *root(Group *group) {
  while (group && group->parent) {
    if (group->parent->parent)
      group->parent = group->parent->parent;
    group = group->parent;
  }
  return group;
}

static Group *group_at(Plan *plan, const void *key, MlirValue like) {
  Group *group = root(tile_map_get(&plan->groups, key));
  if (group)
    return group;
  group = TILE_NEW(plan->V->arena, Group, 1);
  *group = (Group){.number = plan->all.count, .location = mlirValueGetLocation(like), .shape = shape_of(like)};
  group->wish = (LayoutWish){.axis = group->shape.rank - 1, .vector = 1};
  TILE_PUSH(plan->V->arena, &plan->all, group);
  tile_map_put(plan->V->arena, &plan->groups, key, group);
  return group;
}

static Group *group_of(Plan *plan, MlirValue value) { return group_at(plan, value.ptr, value); }

static void append_links(Group *group, Link *first, Link *last) {
  if (!first)
    return;
  *(group->last_link ? &group->last_link->next : &group->links) = first;
  group->last_link = last;
}

static void add_link(Plan *plan, Group *group, Link link) {
  Link *kept = tile_arena_copy(plan->V->arena, &link, 1, sizeof link);
  append_links(group, kept, kept);
}

// The first access picks the axis, and the widest vector along it wins. A staged access comes before any, since a
// thread with more neighbours than it can move at once would meet its warp's other lanes in the same banks.
static void add_wish(Group *group, LayoutWish wish) {
  LayoutWish *own = &group->wish;
  wish.reduced = own->reduced |= wish.reduced;
  wish.taps = own->taps |= wish.taps;
  wish.part = own->part = own->part ? own->part : wish.part;
  bool better = wish.staged != own->staged ? wish.staged : wish.vector > own->vector;
  if (wish.element_bytes && (!own->element_bytes || (wish.axis == own->axis && better)))
    *own = wish;
}

// Makes the value follow the group's layout.
static void tie(Plan *plan, Group *group, MlirValue value) {
  if (mlirValueIsNull(value) || !is_tile(value))
    return;
  group = root(group);
  if (is_lazy(plan, value)) {
    add_link(plan, group, (Link){.used = value});
    return;
  }
  Group *other = group_of(plan, value);
  if (other == group)
    return;
  Group *first = other->number < group->number ? other : group, *second = first == group ? other : group;
  second->parent = first;
  add_wish(first, second->wish);
  first->single_accesses += second->single_accesses;
  append_links(first, second->links, second->last_link);
}

static Group *operand_group(Plan *plan, MlirOperation op, MlirValue operand) {
  tie(plan, group_at(plan, op.ptr, operand), operand);
  return group_at(plan, op.ptr, operand);
}

static void link_op(Plan *plan, MlirOperation op, Group *source, MlirValue result) {
  if (!is_tile(result))
    return;
  Link link = {.op = op, .source = root(source), .result = group_of(plan, result)};
  add_link(plan, link.source, link);
  add_link(plan, link.result, link);
}

static void wish_parts(Group *group, MlirValue part) {
  Shape whole = group->shape, piece = shape_of(part);
  int extent = piece.rank ? piece.extents[piece.rank - 1] : 0;
  if (extent && extent < whole.extents[whole.rank - 1] && whole.extents[whole.rank - 1] % extent == 0)
    add_wish(root(group), (LayoutWish){.part = extent});
}

// Normalization writes a join as a select among stacked tiles, and a reshape.
static void visit_rearrangement(Plan *plan, MlirOperation op, TileOpKind kind) {
  Group *source = operand_group(plan, op, operand_of(op, 0));
  link_op(plan, op, source, result_of(op));
  if (kind == TILE_OP_EXTRACT)
    wish_parts(source, result_of(op));
  else if (kind == TILE_OP_RESHAPE && is_tile(result_of(op)) && maker_kind(operand_of(op, 0)) == TILE_OP_ARITH_SELECT)
    wish_parts(group_of(plan, result_of(op)), operand_of(op, 0));
}

static void visit_access(Plan *plan, MlirOperation op) {
  TileStagedAccess access = tile_access_of(op);
  if (!is_tile(access.value))
    return;
  Group *group = operand_group(plan, op, access.value);
  add_wish(group, access_wish(plan->V, &access));
  if (access_wants_near_lanes(plan->V, &access))
    group->single_accesses += 1 + (access.kind == TILE_OP_STAGED_WRITE || repeats(plan->V, op));
  tie(plan, group, access.mask);
  tie(plan, group, access.expected);
  tie(plan, group, access.old);
  for (int axis = 0; axis < access.rank; axis++) {
    Shape table = shape_of(access.indices[axis]);
    if (table.rank && shape_count(&table) < shape_count(&group->shape))
      add_link(plan, root(group), (Link){.used = access.indices[axis]});
    else
      tie(plan, group, access.indices[axis]);
  }
}

static void visit_reduction(Plan *plan, MlirOperation op, TileOpKind kind) {
  Group *group = operand_group(plan, op, operand_of(op, 0));
  group->wish.reduced |= 1u << tile_op_axis(op);
  for (int i = 0; i < result_count(op); i++) {
    tie(plan, group, operand_of(op, i));
    if (kind == TILE_OP_SCAN)
      tie(plan, group, mlirOperationGetResult(op, i));
    else
      link_op(plan, op, group, mlirOperationGetResult(op, i));
  }
}

// A take or a sort. Either is cheapest with its axis within a warp, as a reduction is.
static void visit_along(Plan *plan, MlirOperation op, TileOpKind kind) {
  int axis = tile_op_axis(op);
  Group *source = operand_group(plan, op, operand_of(op, 0));
  source->wish.reduced |= 1u << axis;
  plan->sorts |= kind == TILE_OP_STAGED_SORT;
  if (operand_count(op) > 1)
    tie(plan, kind == TILE_OP_TAKE ? group_of(plan, result_of(op)) : source, operand_of(op, 1));
  tie(plan, group_of(plan, result_of(op)), result_at(op, result_count(op) - 1));
  if (mlirTypeEqual(mlirValueGetType(result_of(op)), mlirValueGetType(operand_of(op, 0))))
    tie(plan, source, result_of(op));
  else
    link_op(plan, op, source, result_of(op));
}

// Ties a region op's values at one position.
static void tie_all(Plan *plan, MlirValue leader, int count, const MlirValue *others) {
  for (int i = 0; is_tile(leader) && i < count; i++)
    tie(plan, group_of(plan, leader), others[i]);
}

static void visit_block(Plan *plan, MlirBlock block);

static void visit_control(Plan *plan, MlirOperation op, TileOpKind kind) {
  MlirBlock blocks[2] = {0};
  MlirOperation ends[2] = {0};
  for (int i = 0; i < mlirOperationGetNumRegions(op); i++) {
    blocks[i] = tile_op_block(op, i);
    if (!mlirBlockIsNull(blocks[i])) {
      visit_block(plan, blocks[i]);
      ends[i] = mlirBlockGetTerminator(blocks[i]);
    }
  }
  for (int i = 0; i < result_count(op); i++) {
    MlirValue result = mlirOperationGetResult(op, i);
    if (kind == TILE_OP_SCF_FOR)
      tie_all(plan, result, 3,
              (MlirValue[]){operand_of(op, 3 + i), mlirBlockGetArgument(blocks[0], 1 + i), operand_of(ends[0], i)});
    else if (kind == TILE_OP_SCF_IF)
      tie_all(plan, result, 2, (MlirValue[]){operand_of(ends[0], i), operand_of(ends[1], i)});
    else
      tie_all(plan, result, 2, (MlirValue[]){operand_of(ends[0], 1 + i), mlirBlockGetArgument(blocks[1], i)});
  }
  for (int i = 0; kind == TILE_OP_SCF_WHILE && i < operand_count(op); i++)
    tie_all(plan, mlirBlockGetArgument(blocks[0], i), 2, (MlirValue[]){operand_of(op, i), operand_of(ends[1], i)});
}

static void visit_op(Plan *plan, MlirOperation op) {
  TileOpKind kind = tile_op_kind(op);
  bool gives_tile = result_count(op) && is_tile(result_of(op));
  if (gives_tile && is_lazy(plan, result_of(op)))
    return;
  switch (kind) {
  case TILE_OP_SCF_FOR:
  case TILE_OP_SCF_IF:
  case TILE_OP_SCF_WHILE: visit_control(plan, op, kind); return;
  case TILE_OP_REDUCE:
  case TILE_OP_SCAN: visit_reduction(plan, op, kind); return;
  case TILE_OP_TAKE:
  case TILE_OP_STAGED_SORT: visit_along(plan, op, kind); return;
  case TILE_OP_MATMUL: tie(plan, group_of(plan, result_of(op)), operand_of(op, 2)); return;
  case TILE_OP_INSERT:
    tie_all(plan, result_of(op), 1, (MlirValue[]){tile_view_subtile(op).big});
    wish_parts(group_of(plan, result_of(op)), tile_view_subtile(op).sub);
    return;
  case TILE_OP_BROADCAST:
  case TILE_OP_EXTRACT:
  case TILE_OP_RESHAPE:
  case TILE_OP_TRANSPOSE:
    if (is_tile(operand_of(op, 0)))
      visit_rearrangement(plan, op, kind);
    else if (gives_tile)
      group_of(plan, result_of(op));
    return;
  default: break;
  }
  if (tile_op_is_staged_access(kind)) {
    visit_access(plan, op);
  } else if (gives_tile) {
    for (int i = 0; i < operand_count(op); i++)
      tie(plan, group_of(plan, result_of(op)), operand_of(op, i));
    tie(plan, group_of(plan, result_of(op)), mlirOperationGetResult(op, result_count(op) - 1));
  }
}

static void visit_block(Plan *plan, MlirBlock block) {
  TILE_FOR_EACH_OP (op, block)
    visit_op(plan, op);
}

static void offer(Plan *plan, Group *group, const Layout *layout) {
  group = root(group);
  // A layout that was right for a neighbour may heap this tile on a few threads.
  if (group->layout || layout->registers > MAX_TILE_REGISTERS)
    return;
  group->layout = keep_layout(plan->V, *layout);
  TILE_PUSH(plan->V->arena, &plan->to_spread, group);
}

// Passes a user's layout through a lazy value, to the tiles that it is computed from.
static void demand(Plan *plan, MlirValue value, const Layout *layout) {
  if (!is_tile(value))
    return;
  if (!is_lazy(plan, value)) {
    offer(plan, group_of(plan, value), layout);
  } else if (!tile_map_get(&plan->demanded, value.ptr)) {
    tile_map_put(plan->V->arena, &plan->demanded, value.ptr, plan);
    MlirOperation op = tile_defining_op(value);
    TileOpKind kind = tile_op_kind(op);
    Layout source = *layout;
    if (kind == TILE_OP_BROADCAST || kind == TILE_OP_TRANSPOSE || kind == TILE_OP_RESHAPE)
      source_layout(op, layout, &source);
    for (int i = 0; i < operand_count(op); i++)
      demand(plan, operand_of(op, i), &source);
  }
}

// A layout goes on to the other side only if that saves a trip through shared memory.
static void follow_take(Plan *plan, const Group *group, const Link *link) {
  int axis = tile_op_axis(link->op);
  bool is_source = root(link->source) == group;
  Group *other = is_source ? link->result : link->source;
  int extent = other->shape.extents[axis];
  Layout lines = layout_for_broadcast(group->layout, link->source->shape), layout = layout_resize(&lines, axis, extent);
  if (!is_source && !take_is_regular(link->op))
    layout = layout_for_lookup(&lines, axis, extent);
  if (shape_count(&layout.shape) == shape_count(&other->shape) && layout.registers <= 2 * group->layout->registers &&
      take_stays_in_warps(link->op, is_source ? group->layout : &layout, is_source ? &layout : group->layout))
    offer(plan, other, &layout);
}

// The first few stay where the network leaves them, if that gives no thread many.
static void follow_sort(Plan *plan, const Group *group, const Link *link) {
  enum { MOST_KEPT = 8 };
  if (root(link->source) != group)
    return;
  int axis = tile_op_axis(link->op), kept = link->result->shape.extents[axis];
  Layout unsorted = layout_to_sort(group->layout, axis), sorted = layout_sorted(&unsorted, axis, kept);
  if (layout_run(&sorted, axis) <= MOST_KEPT)
    offer(plan, link->result, &sorted);
}

static void follow(Plan *plan, const Group *group, const Link *link) {
  if (link->used.ptr) {
    Shape shape = shape_of(link->used);
    Layout table =
        shape_count(&shape) < shape_count(&group->shape) ? layout_for_broadcast(group->layout, shape) : *group->layout;
    demand(plan, link->used, &table);
    return;
  }
  TileOpKind kind = tile_op_kind(link->op);
  Layout layout;
  if (kind == TILE_OP_TAKE || kind == TILE_OP_STAGED_SORT) {
    (kind == TILE_OP_TAKE ? follow_take : follow_sort)(plan, group, link);
  } else if (root(link->source) != group) {
    if (kind != TILE_OP_REDUCE && kind != TILE_OP_EXTRACT && source_layout(link->op, group->layout, &layout))
      offer(plan, link->source, &layout);
  } else if (kind == TILE_OP_REDUCE) {
    Layout collapsed = layout_collapse(group->layout, tile_op_axis(link->op));
    if (layout_reshape(&collapsed, link->result->shape, &layout))
      offer(plan, link->result, &layout);
  } else if (kind == TILE_OP_EXTRACT ? layout_crop(group->layout, link->result->shape, &layout)
                                     : kind != TILE_OP_BROADCAST && result_layout(link->op, group->layout, &layout)) {
    offer(plan, link->result, &layout);
  }
}

static void spread(Plan *plan) {
  for (int i = 0; i < plan->to_spread.count; i++) {
    const Group *group = plan->to_spread.items[i];
    for (const Link *link = group->links; link; link = link->next)
      follow(plan, group, link);
  }
  plan->to_spread.count = 0;
}

static int larger_first(const void *left, const void *right) {
  const Group *a = *(Group *const *)left, *c = *(Group *const *)right;
  int by_size = shape_count(&c->shape) - shape_count(&a->shape), by_vector = c->wish.vector - a->wish.vector;
  int by_access = !a->wish.element_bytes - !c->wish.element_bytes;
  return by_size ? by_size : by_vector ? by_vector : by_access ? by_access : a->number - c->number;
}

// Where each lane has 16 bytes to itself, a warp's access to single elements takes four cycles of the L1 cache. With
// more than one such access, that cache is slower than memory; and a write sends each sector four times. Where the
// write is staged, taps along a row do best with half of that.
static LayoutWish wish_of(const Group *group) {
  LayoutWish wish = group->wish;
  if (!wish.element_bytes)
    wish.element_bytes = 4;
  if (group->single_accesses > 1)
    wish.vector = min_int(wish.vector, max_int(4 / wish.element_bytes, 1));
  if (wish.taps && wish.staged)
    wish.vector = max_int(VECTOR_BYTES / 2 / wish.element_bytes, 1);
  return wish;
}

void find_groups(Plan *plan) {
  visit_block(plan, plan->V->kernel.body);
  int count = 0;
  for (int i = 0; i < plan->all.count; i++)
    if (!plan->all.items[i]->parent)
      plan->all.items[count++] = plan->all.items[i];
  plan->all.count = count;
  if (count)
    qsort(plan->all.items, (size_t)count, sizeof(Group *), larger_first);
}

int best_warps_for_groups(Plan *plan) {
  int warps = plan->all.count ? layout_best_warps(plan->all.items[0]->shape, wish_of(plan->all.items[0])) : 1;
  return plan->sorts ? power_covering(warps) : warps;
}

static Group *found_group(const Plan *plan, const void *key) { return root(tile_map_get(&plan->groups, key)); }

bool share_a_layout(const Plan *plan, MlirValue first, MlirValue second) {
  return found_group(plan, first.ptr) == found_group(plan, second.ptr);
}

bool wants_whole_rows(Plan *plan) {
  for (int i = 0; i < plan->products.count; i++) {
    MlirValue value = result_of(plan->products.items[i].product.op);
    const Group *result = found_group(plan, value.ptr);
    if (result->wish.reduced >> (result->shape.rank - 1) & 1)
      return true;
    for (int j = 0; j < plan->products.count; j++)
      if (share_a_layout(plan, value, operand_of(plan->products.items[j].product.op, 0)))
        return true;
  }
  return false;
}

// An operand that is computed from a stream is computed in fragments, and the stream is read in whatever layout that
// takes. An A from outside the product's loop is brought into fragments once, where it is defined.
static bool wants_fragments(const PlannedProduct *planned, int operand) {
  const Product *product = &planned->product;
  MlirOperation source = tile_defining_op(operand_of(product->op, operand));
  if (planned->computed[operand])
    return !operand || product->method == PRODUCT_MMA;
  bool is_cheap = product->warps.columns == 1 || (product->m <= WARP_ROWS && product->k <= MOST_REPEATED_DEPTH);
  return !operand && product->method != PRODUCT_SCALAR && is_cheap && source.ptr &&
         !mlirBlockEqual(mlirOperationGetBlock(source), mlirOperationGetBlock(product->op));
}

static void lay_out_products(Plan *plan) {
  for (int i = 0; i < plan->products.count; i++)
    offer(plan, group_of(plan, result_of(plan->products.items[i].product.op)), plan->products.items[i].product.layout);
  spread(plan);
  for (int i = 0; i < plan->products.count; i++) {
    const PlannedProduct *planned = &plan->products.items[i];
    for (int operand = 0; operand < 2; operand++) {
      MlirValue value = operand_of(planned->product.op, operand);
      if (wants_fragments(planned, operand))
        demand(plan, value, fragment_layout(plan->V, &planned->product, operand, shape_of(value)));
    }
  }
  spread(plan);
}

bool choose_layouts(Plan *plan) {
  Variant *V = plan->V;
  lay_out_products(plan);
  for (int i = 0; i < plan->all.count; i++) {
    Group *group = plan->all.items[i];
    if (group->layout)
      continue;
    Layout layout = layout_blocked(group->shape, V->threads, wish_of(group));
    if (layout.registers > MAX_TILE_REGISTERS)
      return tile_error(
          group->location,
          "this tile would put %d elements in each of %d threads, and the most is %d; use a smaller tile%s",
          layout.registers, V->threads, MAX_TILE_REGISTERS, V->kernel.is_threads ? "" : " or more warps");
    offer(plan, group, &layout);
    spread(plan);
  }
  return true;
}

const Layout *planned_layout(Plan *plan, MlirValue value) {
  const Group *group = found_group(plan, value.ptr);
  return group ? group->layout : layout_of(plan->V, value);
}

const Layout *planned_operand_layout(Plan *plan, MlirOperation op, MlirValue operand) {
  const Group *group = found_group(plan, op.ptr);
  if (group)
    return group->layout;
  if (!is_lazy(plan, operand))
    return layout_of(plan->V, operand);
  Shape shape = shape_of(operand);
  LayoutWish wish = {.axis = shape.rank - 1, .vector = 1, .element_bytes = 4};
  return keep_layout(plan->V, layout_blocked(shape, plan->V->threads, wish));
}
