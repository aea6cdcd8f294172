tile_add_library(TileFuzz
  axes.c elements.c gradient_loop.c
  arguments.c bounds.c control.c counting.c data.c elementwise.c generate.c idioms.c indices.c memory.c operand.c pool.c
  product.c product_loop.c segments.c shapes.c small_types.c taps.c trial.c unsigned.c updates.c
  LINK TileHostLaunch TileInterpreter)
