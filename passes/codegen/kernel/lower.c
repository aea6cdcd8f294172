// The entry point, and the dispatch of each op to its family.
#include "passes/codegen/kernel/lower.h"

#include "passes/analysis/pressure.h"
#include "passes/codegen/collective/collective.h"
#include "passes/codegen/elementwise/scalar.h"
#include "passes/codegen/kernel/control_flow.h"
#include "passes/codegen/kernel/grid.h"
#include "passes/codegen/kernel/walk.h"
#include "passes/codegen/memory/memory.h"
#include "passes/codegen/mma/multiply.h"
#include "passes/codegen/threads/shared_access.h"

// LLVM and ptxas would take minutes over more.
enum { MAX_NODES = 1 << 20 };

static void lower_any_write(Lowering *L, MlirOperation op) {
  Val active = L->active;
  if (tile_has(op, TILE_KEY_ONCE))
    L->active = ir_equals(L->b, L->rank, 0);
  (tile_copy_method(op) == TILE_COPY_TMA ? lower_tma_store : lower_write)(L, op);
  L->active = active;
}

static void dispatch(Lowering *L, MlirOperation op) {
  switch (tile_op_kind(op)) {
  case TILE_OP_ID: define_scalar(L, result_of(op), L->ids[tile_op_axis(op)]); break;
  case TILE_OP_STAGED_RANK: define_scalar(L, result_of(op), ir_resize(L->b, L->rank, TILE_I64)); break;
  case TILE_OP_DIM:
  case TILE_OP_PARTITION:
  case TILE_OP_PARTITION_FLAT:
  case TILE_OP_SLICE:
  case TILE_OP_UNSAFE: lower_handle_op(L, op); break;
  case TILE_OP_SEGMENT: lower_segment(L, op); break;
  case TILE_OP_LOAD_FLAT: lower_load_flat(L, op); break;
  case TILE_OP_STAGED_LIVE: lower_live(L, op); break;
  case TILE_OP_STAGED_READ:
    lower_read(L, op);
    lower_prefetch(L, op);
    break;
  case TILE_OP_STAGED_WRITE: lower_any_write(L, op); break;
  case TILE_OP_STAGED_SEND: lower_send(L, op); break;
  case TILE_OP_ARITH_CONSTANT:
  case TILE_OP_BROADCAST:
  case TILE_OP_IOTA:
  case TILE_OP_RESHAPE:
  case TILE_OP_TRANSPOSE: lower_shape_op(L, op); break;
  case TILE_OP_STAGED_RELAYOUT: lower_relayout(L, op); break;
  case TILE_OP_EXTRACT: lower_extract(L, op); break;
  case TILE_OP_INSERT: lower_insert(L, op); break;
  case TILE_OP_REDUCE: lower_reduce(L, op); break;
  case TILE_OP_SCAN: lower_scan(L, op); break;
  case TILE_OP_STAGED_COLLECT: lower_collect(L, op); break;
  case TILE_OP_STAGED_SORT: lower_sort(L, op); break;
  case TILE_OP_TAKE: lower_take(L, op); break;
  case TILE_OP_PRINT: lower_print(L, op); break;
  case TILE_OP_MATMUL:
  case TILE_OP_STAGED_START: lower_product(L, op); break;
  case TILE_OP_STAGED_AWAIT: lower_await(L, op); break;
  case TILE_OP_STAGED_PIN: lower_pin(L, op); break;
  case TILE_OP_STAGED_RING: lower_ring(L, op); break;
  case TILE_OP_STAGED_NO_STAGE: define_scalar(L, result_of(op), ir_i32(L->b, -1)); break;
  case TILE_OP_STAGED_ACQUIRE:
  case TILE_OP_STAGED_COPY:
  case TILE_OP_STAGED_FILL:
  case TILE_OP_STAGED_COMMIT:
  case TILE_OP_STAGED_TAKE:
  case TILE_OP_STAGED_RETAKE:
  case TILE_OP_STAGED_BUFFER:
  case TILE_OP_STAGED_RELEASE: lower_ring_op(L, op); break;
  case TILE_OP_STAGED_ROLES: lower_roles(L, op); break;
  case TILE_OP_STAGED_INSTANCES: lower_instances(L, op); break;
  case TILE_OP_STAGED_BRIEF: lower_brief(L, op); break;
  case TILE_OP_STAGED_BRIEFED: break; // The ids have needed it already.
  case TILE_OP_STAGED_TAKE_TURN:
  case TILE_OP_STAGED_PASS_TURN: lower_turn(L, op); break;
  case TILE_OP_STAGED_HOLD: lower_hold(L, op); break;
  case TILE_OP_STAGED_AHEAD: lower_ahead(L, op); break;
  case TILE_OP_SCF_FOR: lower_for(L, op); break;
  case TILE_OP_SCF_IF: lower_if(L, op); break;
  case TILE_OP_SCF_WHILE: lower_while(L, op); break;
  default:
    if (!lower_skipping_select(L, op))
      lower_elementwise(L, op);
  }
}

void lower_op(Lowering *L, MlirOperation op) {
  MlirLocation outer = L->b->location;
  L->b->location = mlirOperationGetLocation(op);
  int bottom = scratch_start_at(L, tile_get_int(op, TILE_KEY_SCRATCH));
  if (mlirOperationEqual(op, L->meeting) && !tile_has(op, TILE_KEY_WHOLE))
    ir_do(L->b, TILE_INSTR_CLUSTER_WAIT, IR_NO_PARAMS, IR_NO_OPERANDS);
  dispatch(L, op);
  scratch_start_at(L, bottom); // A reduction goes on after its combiner's ops.
  if (L->b->node_count > MAX_NODES) {
    tile_error(L->b->location, "@%s has grown past %d instructions for each thread here; use smaller tiles or a loop",
               L->kernel.name, MAX_NODES);
    longjmp(*L->give_up, 1);
  }
  L->b->location = outer;
}

void lower_block(Lowering *L, MlirBlock block) {
  MlirOperation end = mlirBlockGetTerminator(block);
  int carried = L->carried.count;
  TILE_FOR_EACH_OP (op, block) {
    if (L->done_early)
      L->done_early--;
    else if (!mlirOperationEqual(op, end) && !tile_map_get(&L->postponed, op.ptr))
      lower_op(L, op);
  }
  L->carried.count = carried;
}

// Returns whether there is a wgmma among them.
static bool find_products(Lowering *L) {
  TileOps ops = tile_ops_within(L->arena, L->V->kernel_op);
  bool has_wgmma = false;
  for (int i = 0; i < ops.count; i++) {
    L->has_products |= is_product(tile_op_kind(ops.items[i]));
    has_wgmma |= is_product(tile_op_kind(ops.items[i])) && product_of(L->V, ops.items[i]).method == PRODUCT_WGMMA;
  }
  return has_wgmma;
}

static bool build(Lowering *L) {
  jmp_buf give_up;
  L->give_up = &give_up;
  if (setjmp(give_up))
    return false;
  Ir *b = L->b;
  ir_init(b, L->arena, mlirOperationGetLocation(L->V->kernel_op));
  L->active = ir_bool(b, true);
  sync_init(L);
  scratch_init(L);
  lower_sizes(L);
  lower_arguments(L);
  grid_init(L);
  MlirOperation roles = find_roles(L);
  if (roles.ptr)
    roles_begin(L, roles);
  L->thread = ir_gpu_id(b, TILE_OP_GPU_THREAD_ID, 0, L->kernel.is_threads ? 0 : L->variant->threads - 1);
  L->shifted = shifted_arguments(L->V);
  if (find_products(L) || roles.ptr) {
    L->variant->arch.specific = true;
    L->warp = ir_shuffle(b, IR_SHUFFLE_INDEX, ir_divu_by(b, L->thread, WARP_LANES), ir_i32(b, 0));
    L->group = ir_divu_by(b, ir_assume(L->warp, 0, L->thread->hi / WARP_LANES), GROUP_WARPS);
  }
  postpone_masks(L);
  if (roles.ptr)
    lower_block(L, L->kernel.body);
  else
    lower_plain_grid(L);
  return true;
}

// Left to itself, ptxas may give a kernel that cannot avoid spills as few as 32 registers.
static int resident_blocks(Variant *V, const TileVariant *variant) {
  return variant->resident ? variant->resident : is_short_of_registers(V, false);
}

bool lower_variant(Variant *V, TileVariant *variant, MlirBlock gpu_module_body) {
  *variant = (TileVariant){
      .arch = V->arch, .entry = tile_arena_printf(V->arena, "%s", V->entry), .facts = V->facts, .cluster = 1};
  variant->starts_early = V->kernel.dependent_launch && V->target->has_dependent_launch;
  Lowering *L = TILE_NEW(V->arena, Lowering, 1);
  *L = (Lowering){.arena = V->arena,
                  .lower_region = lower_block,
                  .lower_early = lower_op,
                  .look_ahead = test_next_stage,
                  .b = TILE_NEW(V->arena, Ir, 1),
                  .V = V,
                  .kernel = V->kernel,
                  .contract = V->contract,
                  .variant = variant,
                  .threads = V->threads};
  if (!build(L) ||
      !ir_emit(L->b, (IrFunction){variant->entry, variant->threads, resident_blocks(V, variant), L->shifted != 0},
               gpu_module_body))
    return false;
  TileParameter *used = TILE_NEW(L->arena, TileParameter, L->parameters.count);
  variant->parameters = used;
  for (int i = 0; i < L->parameters.count; i++)
    if (L->b->entry->arguments[i]->live)
      used[variant->parameter_count++] = L->parameters.items[i];
  variant->tensor_maps = L->tensor_maps.items;
  variant->tensor_map_count = L->tensor_maps.count;
  variant->shared_bytes = shared_high_water(L);
  return true;
}
