// A loop that runs until its counter equals a bound is an scf.for, unless the counter could miss the bound and wrap.
// DEFINE: %{parameters} =
// DEFINE: %{loop} = tile-opt %s --tile-normalize=define=%{parameters} | sed -n '/tile_gpu.variant/,$p' | grep

// REDEFINE: %{parameters} = FIRST=0,STEP=1,LAST=5
// RUN: %{loop} scf.for
// RUN: sim-matches-ref %s -D FIRST=0 -D STEP=1 -D LAST=5
// REDEFINE: %{parameters} = FIRST=12,STEP=-4,LAST=-8
// RUN: %{loop} scf.for
// RUN: sim-matches-ref %s -D FIRST=12 -D STEP=-4 -D LAST=-8

// REDEFINE: %{parameters} = FIRST=6,STEP=1,LAST=5
// RUN: %{loop} scf.while
// RUN: sim-matches-ref %s -D FIRST=6 -D STEP=1 -D LAST=5
// REDEFINE: %{parameters} = FIRST=0,STEP=3,LAST=8
// RUN: %{loop} scf.while
// RUN: sim-matches-ref %s -D FIRST=0 -D STEP=3 -D LAST=8
!Y = !tile.out<[1], i32>
tile.kernel @count<FIRST, STEP, LAST>(%y: !Y) grid [1] {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %first = tile.param FIRST : i8
  %step = tile.param STEP : i8
  %last = tile.param LAST : i8
  %r:2 = scf.while (%n = %first, %trips = %zero) : (i8, i32) -> (i8, i32) {
    %more = arith.cmpi ne, %last, %n : i8
    scf.condition(%more) %n, %trips : i8, i32
  } do {
  ^bb0(%n: i8, %trips: i32):
    %next = arith.addi %n, %step : i8
    %doubled = arith.addi %trips, %trips : i32
    %mixed = arith.xori %doubled, %one : i32
    scf.yield %next, %mixed : i8, i32
  }
  %mine = tile.partition %y[%c0] : !Y -> !tile.part<[1], i32>
  tile.store %r#1, %mine : i32, !tile.part<[1], i32>
}
