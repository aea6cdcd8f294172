tile_add_library(TileBackend
  expand.c spelling.c spelling_updates.c nvvm.cpp gate.cpp ptx.c errata.c stretches.c trace.c libdevice.c
  ptxas.c toolkit.c
  LINK TileBuilder TileTarget TileDialect TileContract Tile::mlir Threads::Threads ${CMAKE_DL_LIBS})

set(TILE_CUDA_HOME "" CACHE PATH "A CUDA toolkit to fall back on, if none is found when a kernel is compiled")
set_source_files_properties(toolkit.c PROPERTIES COMPILE_DEFINITIONS TILE_CUDA_HOME="${TILE_CUDA_HOME}")
