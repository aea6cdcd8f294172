tile_add_library(TileSchedule
  briefs.c choose_streams.c cluster.c crossing.c flights.c lookahead.c order.c next_operand.c pairs.c prefetch.c restore.c
  roles.c room.c rotate.c scales.c schedule.c serve.c skew.c slope.c stagger.c start.c stores.c strides.c
  LINK TileLayOut)
