tile_add_library(TileLayOut apply.c forms.c groups.c lay_out.c methods.c operands.c orient.c span.c LINK TileNormalize)
