// An instance whose tiles are too large for one block spans a cluster.

// RUN: tile-opt %examples/softmax.mlir --tile-normalize=define=N=131072,T=bf16 --tile-lay-out | \
// RUN:   FileCheck %s --check-prefix=EVEN
// EVEN:      tile_gpu.variant {{.*}}cluster = 8
// EVEN:      %[[RANK:.*]] = tile_gpu.rank
// EVEN:      tile_gpu.read %x[%{{.*}}, %[[RANK]]] axes [-1, 1] scales [1, 16384]
// EVEN:      tile.reduce max {{.*}}tile_gpu.whole = 131072{{.*}} tensor<1x16384xf32
// EVEN-NOT:  tile.slice
// EVEN:      tile_gpu.write {{.*}}%[[RANK]]] axes [-1, 1] scales [1, 16384]

// RUN: tile-compile %examples/softmax.mlir -D N=50257 -D T=bf16 --explain -o %t | FileCheck %s --check-prefix=FAST
// RUN: tile-compile %examples/rmsnorm.mlir -D N=131072 -D T=bf16 --explain -o %t | FileCheck %s --check-prefix=FAST
// FAST: threads, {{.*}} no spills
// FAST: spans a cluster of
// FAST: load %x: 16-byte accesses
// FAST: prefetch %x
// FAST: combining across the {{.}} blocks of the cluster

// A row that is only widened waits in its narrow form, so that four blocks fit a multiprocessor.
// RUN: tile-compile %examples/../bench/kernels/norms.mlir --kernel=rmsnorm -D N=262144 -D T=bf16 --explain -o %t \
// RUN:   | grep -m1 threads, | grep -E '256 threads, (5.|6[0-4]) registers'

// A tile that fits one block is not cut into short rows.
// RUN: tile-compile %examples/stencil.mlir --kernel=heat_step_3d -D BD=8 --explain -o %t | not grep spans

// A cluster has more than 8 blocks only where each would otherwise fill a multiprocessor, and the architecture allows it.
// RUN: tile-compile %examples/softmax.mlir -D N=262144 -D T=bf16 --explain -o %t.16 | grep 'cluster of 16 blocks'
// RUN: tile-compile %examples/softmax.mlir -D N=262144 -D T=bf16 --arch=sm_120 --explain -o %t | grep 'cluster of 8 blocks'
// RUN: env LD_LIBRARY_PATH=%lib/../test/fake tile-run %t.16 --device=cuda --dim M=1 x=1
// RUN: od -An -tu1 -j8 -N1 %t.16 | grep -qw 3

// RUN: tile-compile %examples/softmax.mlir -D N=18432 -D T=bf16 --explain -o %t | not grep cluster
// RUN: tile-compile %examples/softmax.mlir -D N=40000 -D T=bf16 -D cluster=1 --explain -o %t | not grep cluster

// The blocks agree with one another and with `ref`: in a loop, with a combiner that keeps the order, in a tensor that is
// wider than the tile, when a piece does not fill its layout, and when the last has one element.
// RUN: sim-matches-ref %s --kernel=mix -D N=70001 --dim M=2 --dim W=70100 x=iota start=37 trips=1
// RUN: sim-matches-ref %s --kernel=mix -D N=1000 -D cluster=8 --dim M=3 --dim W=1100 x=iota start=-5 trips=5
// RUN: sim-matches-ref %s --kernel=mix -D N=1000 -D cluster=16 --dim M=2 --dim W=1000 x=iota start=3 trips=2
// RUN: sim-matches-ref %s --kernel=mix -D N=257 -D cluster=5 --dim M=3 --dim W=200 x=iota start=0 trips=2
// RUN: sim-matches-ref %s --kernel=mix -D N=17 -D cluster=6 --dim M=1 --dim W=17 x=iota start=0 trips=1
// RUN: sim-matches-ref %s --kernel=mix -D N=3 -D cluster=8 --dim M=1 --dim W=9 x=iota start=2 trips=0
// RUN: tile-compile %s --kernel=mix -D N=257 -D cluster=5 --explain -o %t | FileCheck %s --check-prefix=PIECES
// PIECES: the axis of 257 spans a cluster of 5 blocks, in pieces of 64
!In = !tile.in<[M, W], i64>
!Out = !tile.out<[M, W], i64>
!Row = tensor<1xi64, #tile.dims<[N]>>
tile.kernel @mix<N>(%x: !In, %start: i32, %trips: index, %y: !Out, %total: !tile.acc<[1], i64>) grid [M] {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %i = tile.id 0
  %from = arith.index_cast %start : i32 to index
  %v = tile.window %x[%i, %from] : !In -> !Row
  %places = tile.iota 0 : !Row
  %mixed = scf.for %trip = %c0 to %trips step %c1 iter_args(%row = %v) -> !Row {
    %last = tile.reduce %row dim 0 : !Row -> i64 {
    ^bb0(%earlier: i64, %later: i64):
      tile.yield %later : i64
    }
    %lasts = tile.broadcast %last : i64 -> !Row
    %moved = arith.muli %lasts, %places : !Row
    %next = arith.xori %moved, %row : !Row
    scf.yield %next : !Row
  }
  %sums = tile.scan add %mixed dim 0 : !Row
  %mine = tile.partition %y[%i, %c0] : !Out -> !tile.part<[1, W], i64>
  tile.store %sums, %mine[%c0, %c0] : !Row, !tile.part<[1, W], i64>
  %sum = tile.reduce add %sums dim 0 : !Row -> i64
  tile.accumulate add %sum, %total[%c0] : i64, !tile.acc<[1], i64>
}

// The last block could read the first element after the first block has written it.
// RUN: tile-compile %s --kernel=in_place -D cluster=2 --explain -o %t | FileCheck %s --check-prefix=CLASH
// CLASH: span.mlir:[[@LINE+5]]:{{.*}} does not span a cluster, as one block could reach an element here that another writes
tile.kernel @in_place(%y: !tile.out<[M, 512], f32>) grid [M] {
  %c0 = arith.constant 0 : index
  %i = tile.id 0
  %mine = tile.partition %y[%i, %c0] : !tile.out<[M, 512], f32> -> !tile.part<[1, 512], f32>
  %first = tile.load %mine[%c0, %c0] : !tile.part<[1, 512], f32> -> f32
  %one = arith.constant 1.0 : f32
  %more = arith.addf %first, %one : f32
  %all = tile.broadcast %more : f32 -> tensor<512xf32>
  tile.store %all, %mine : tensor<512xf32>, !tile.part<[1, 512], f32>
}

// RUN: tile-compile %s --kernel=halves -D cluster=2 --explain -o %t | FileCheck %s --check-prefix=MOVES
// MOVES: does not span a cluster, as tile.extract moves elements along it
tile.kernel @halves(%x: !tile.in<[512], f32>, %half: index, %y: !tile.out<[256], f32>) grid [1] {
  %c0 = arith.constant 0 : index
  %v = tile.load %x[%c0] : !tile.in<[512], f32> -> tensor<512xf32>
  %chosen = tile.extract %v[%half] : tensor<512xf32> -> tensor<256xf32>
  %mine = tile.partition %y[%c0] : !tile.out<[256], f32> -> !tile.part<[256], f32>
  tile.store %chosen, %mine : tensor<256xf32>, !tile.part<[256], f32>
}

// The second store to an acc must replace the first, and a counter must be drawn from once.
// RUN: tile-compile %s --kernel=twice -D cluster=2 --explain -o %t | FileCheck %s --check-prefix=TWICE
// TWICE: does not span a cluster, as one block could reach an element here that another writes
tile.kernel @twice(%at: index, %y: !tile.acc<[512], i32>) grid [1] {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1 : i32
  %places = tile.iota 0 : tensor<512xi32>
  tile.accumulate store %places, %y[%c0] : tensor<512xi32>, !tile.acc<[512], i32>
  tile.accumulate store %one, %y[%at] : i32, !tile.acc<[512], i32>
}

// RUN: tile-compile %s --kernel=ticket -D cluster=2 --explain -o %t | FileCheck %s --check-prefix=TICKET
// TICKET: does not span a cluster, as an atomic gives its old values
tile.kernel @ticket(%next: !tile.acc<[], i32>, %y: !tile.acc<[N], i32>) grid [4] {
  %one = arith.constant 1 : i32
  %old = tile.accumulate add %one, %next[] : i32, !tile.acc<[], i32>
  %at = arith.index_cast %old : i32 to index
  %places = tile.iota 0 : tensor<512xi32>
  tile.accumulate store %places, %y[%at] : tensor<512xi32>, !tile.acc<[N], i32>
}

// Pieces of two slices may overlap in part, so the later store of one block could meet the earlier one of the other.
// RUN: tile-compile %s --kernel=shifted -D cluster=2 --explain -o %t | FileCheck %s --check-prefix=TWICE
// RUN: sim-matches-ref %s --kernel=shifted -D cluster=2
!Long = !tile.out<[1024], i32>
!Rest = !tile.out<[?], i32>
!Half = !tile.part<[512], i32>
tile.kernel @shifted(%y: !Long) grid [1] {
  %c0 = arith.constant 0 : index
  %c256 = arith.constant 256 : index
  %c512 = arith.constant 512 : index
  %places = tile.iota 0 : tensor<512xi32>
  %first = tile.slice %y[%c256] sizes [%c512] : !Long -> !Rest
  %second = tile.slice %y[%c512] sizes [%c512] : !Long -> !Rest
  %earlier = tile.partition %first[%c0] : !Rest -> !Half
  %later = tile.partition %second[%c0] : !Rest -> !Half
  tile.store %places, %earlier : tensor<512xi32>, !Half
  tile.store %places, %later : tensor<512xi32>, !Half
}
