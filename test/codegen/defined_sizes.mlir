// What `where` says of a scalar holds of a grid that the scalar gives, so this comparison is decided.
// RUN: tile-compile %s -D MOST=1000 --emit=ptx | not grep 12345
// RUN: tile-compile %s -D MOST=1001 --emit=ptx | grep 12345
// RUN: sim-matches-ref %s -D MOST=1001 --dim N=1001 n=1001
!Y = !tile.out<[N], i32>
tile.kernel @mark<MOST>(%n: i32, %y: !Y) grid [%n] where [%n <= MOST] {
  %limit = arith.constant 1000 : index
  %plain = arith.constant 7 : i32
  %marked = arith.constant 12345 : i32
  %i = tile.id 0
  %is_early = arith.cmpi ult, %i, %limit : index
  %value = arith.select %is_early, %plain, %marked : i32
  %mine = tile.partition %y[%i] : !Y -> !tile.part<[1], i32>
  tile.store %value, %mine : i32, !tile.part<[1], i32>
}
