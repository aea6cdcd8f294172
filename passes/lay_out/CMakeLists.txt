tile_add_library(TileLayOut apply.c forms.c groups.c lay_out.c methods.c operands.c orient.c pieces.c span.c
  split.c warps.c wide_axes.c LINK TileNormalize)
