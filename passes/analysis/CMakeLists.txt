tile_add_library(TileAnalysis
  alignment.c briefs.c buffers.c dependence.c inputs.c pressure.c products.c range.c rearrange.c scaling.c scratch.c stream.c
  updates.c variant.c
  LINK TileContract TileDialect TileLayout TileTarget Tile::mlir)
