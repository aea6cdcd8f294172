tile_add_library(TileSchedule
  choose_streams.c cluster.c flights.c lookahead.c order.c next_operand.c prefetch.c restore.c roles.c rotate.c
  scales.c schedule.c serve.c skew.c slope.c start.c stores.c
  LINK TileLayOut)
