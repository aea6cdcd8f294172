# Each folder may use those before it.
tile_add_library(TileBuilder
  builder/emit_function.c builder/fields.c builder/folding.c builder/levels.c builder/node.c builder/order.c
  builder/reachable.c builder/regions.c builder/residue.c builder/signature.c builder/size.c builder/stride.c
  builder/words.c
  LINK TileDialect Tile::mlir m)

tile_add_library(TileCodegen
  threads/relayout.c threads/scratch_space.c threads/shared_access.c threads/slots.c threads/sync.c
  elementwise/convert.c elementwise/elementwise.c elementwise/scalar_float.c elementwise/scalar_integer.c
  elementwise/small_types.c
  collective/across_blocks.c collective/collect.c collective/combiner.c collective/narrow.c collective/print.c
  collective/reduce.c collective/scan.c collective/shape.c collective/sort.c collective/subtile.c collective/take.c
  memory/coalesce.c memory/covers.c memory/global.c memory/handles.c memory/parameters.c memory/privatize.c
  memory/runs.c memory/segment.c memory/thread_copy.c memory/tma.c memory/tma_store.c memory/updates.c
  memory/vectors.c memory/window.c
  mma/multiply.c mma/product_mma.c mma/product_promoted.c mma/product_scalar.c mma/product_wgmma.c
  kernel/briefs.c kernel/control_flow.c kernel/deferred_store.c kernel/full_masks.c kernel/grid.c kernel/instances.c
  kernel/l2_prefetch.c kernel/lower.c kernel/rings.c kernel/warp_roles.c
  LINK TileAnalysis TileBuilder m)

add_subdirectory(nvvm)
