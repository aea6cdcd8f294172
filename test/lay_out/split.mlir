// The hint `split` deals the trips of loops that only add to their sums among the blocks of a cluster.

// DEFINE: %{matmul} = tile-compile %examples/matmul.mlir -D T=bf16 --explain
// RUN: %{matmul} -D split=3 -D BM=64 -D BN=64 | \
// RUN:   sed '/variant .*_v1/,$d' | FileCheck %s --check-prefix=MATMUL --implicit-check-not='shared by'
// MATMUL: clusters of 3 blocks
// MATMUL: the loop is split among a cluster of 3 blocks{{$}}
// MATMUL: 33792 bytes of shared memory for the other blocks' sums
// MATMUL: load %a: TMA, 8 stages
// MATMUL: matmul 64x64x64: wgmma
// MATMUL: store %c: TMA
// RUN: %{matmul} -D split=1 | not grep -i 'split'
// RUN: not %{matmul} -D split=9 2>&1 | grep 'has 9 in `split`, but the most is 8'

// RUN: %{matmul} -D split=8 -D BM=128 -D BN=128 | grep 'cluster of 3 blocks, as the sums of more do not fit'
// RUN: %{matmul} -D split=2 -D BM=128 -D BN=256 | grep "ignored, as another block's sums do not fit"
// RUN: %{matmul} -D split=2 -D BM=256 -D BN=256 | grep 'ignored, as its tiles already span a cluster'
// RUN: %{matmul} -D split=2 --arch=sm_80 | grep 'ignored, as it needs sm_90 or later'
// RUN: tile-compile %examples/attention.mlir --kernel=attention -D T=bf16 -D D=64 -D split=2 --explain | \
// RUN:   FileCheck %s --check-prefix=SOFTMAX
// SOFTMAX: the hint `split` is ignored, as no outermost scf.for only adds to its sums
// SOFTMAX: the loop is not split, as it does more with a value that it carries than add to it

// An epilogue's loads are still copied ahead.
// RUN: tile-compile %examples/matmul_gelu.mlir -D T=bf16 -D BM=64 -D BN=128 -D split=2 --explain | grep 'load %bias: TMA'

!In = !tile.in<[M, K], i32>
!Out = !tile.out<[M, 32], i32>
!Mine = !tile.part<[4, 32], i32>
!T = tensor<4x32xi32>

// The sum starts from the out that it ends in, which only the first block touches. So does the count.
// RUN: tile-compile %s --kernel=in_place --explain | grep 'split among a cluster of 4'
// RUN: sim-matches-ref %s --kernel=in_place --dim M=10 --dim K=300 x=random y=iota
tile.kernel @in_place(%x: !In, %y: !Out, %count: !tile.acc<[1], i32>) grid [M] by [4] attributes {split = 4} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  %i = tile.id 0
  %k = tile.dim %x, 1 : !In
  %mine = tile.partition %y[%i, %c0] : !Out -> !Mine
  %start = tile.load %mine[%c0, %c0] : !Mine -> !T
  tile.accumulate add %one, %count[%c0] : i32, !tile.acc<[1], i32>
  %sum = scf.for %s = %c0 to %k step %c1 iter_args(%so_far = %start) -> !T {
    %v = tile.load %x[%i, %s] : !In -> !T
    %next = arith.subi %so_far, %v : !T
    scf.yield %next : !T
  }
  tile.store %sum, %mine : !T, !Mine
}

// Inside a branch, the second loop goes on from the first, through a branch and an inner loop. Its other sum is a
// column, which many threads hold alike. The third loop needs a whole sum, and is left to the first block.
// RUN: tile-compile %s --kernel=several --explain | sed '/variant .*_v1/,$d' | FileCheck %s --check-prefix=SEVERAL
// RUN: sim-matches-ref %s --kernel=several --dim M=14 --dim K=300 x=random
!Column = tensor<4x1xi32>
tile.kernel @several(%x: !In, %y: !Out) grid [M] by [4] attributes {split = 3} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c11 = arith.constant 11 : index
  %sevens = arith.constant dense<7> : !T
  %none = arith.constant dense<0> : !Column
  %i = tile.id 0
  %runs = arith.cmpi ne, %i, %c1 : index
  scf.if %runs {
    // SEVERAL: split.mlir:[[#@LINE+1]]:{{.*}} is split among a cluster of 3
    %first = scf.for %s = %i to %c11 step %c2 iter_args(%so_far = %sevens) -> !T {
      %v = tile.load %x[%i, %s] : !In -> !T
      %next = arith.addi %v, %so_far : !T
      scf.yield %next : !T
    }
    // SEVERAL: split.mlir:[[#@LINE+1]]:{{.*}} is split among a cluster of 3
    %second:2 = scf.for %s = %c0 to %c11 step %c1 iter_args(%so_far = %first, %column = %none) -> (!T, !Column) {
      %v = tile.load %x[%i, %s] : !In -> !T
      %wanted = arith.cmpi ne, %s, %c2 : index
      %next = scf.if %wanted -> !T {
        %inner = scf.for %t = %c0 to %s step %c1 iter_args(%own = %so_far) -> !T {
          %more = arith.addi %own, %v : !T
          scf.yield %more : !T
        }
        scf.yield %inner : !T
      } else {
        scf.yield %so_far : !T
      }
      %top = tile.reduce max %v dim 1 : !T -> !Column
      %tops = arith.addi %column, %top : !Column
      scf.yield %next, %tops : !T, !Column
    }
    %wide = tile.broadcast %second#1 : !Column -> !T
    // SEVERAL: split.mlir:[[#@LINE+1]]:{{.*}} not split, as it depends on an out, or on the sums of an earlier loop
    %third = scf.for %s = %c0 to %c11 step %c1 iter_args(%so_far = %second#0) -> !T {
      %v = tile.load %x[%i, %s] : !In -> !T
      %term = arith.xori %v, %wide : !T
      %next = arith.addi %so_far, %term : !T
      scf.yield %next : !T
    }
    %mine = tile.partition %y[%i, %c0] : !Out -> !Mine
    tile.store %third, %mine : !T, !Mine
  }
}

// RUN: tile-compile %s --kernel=unsplit --explain | sed '/variant .*_v1/,$d' | \
// RUN:   FileCheck %s --check-prefix=UNSPLIT --implicit-check-not='is split'
tile.kernel @unsplit(%x: !In, %from: i32, %y: !Out, %z: !tile.acc<[4, 32], i32>) grid [M] by [4] attributes {split = 2} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %one = arith.constant 1 : i32
  %last = arith.constant 2147483647 : i32
  %zeros = arith.constant dense<0> : !T
  %i = tile.id 0
  %v = tile.load %x[%i, %c0] : !In -> !T
  // UNSPLIT: split.mlir:[[#@LINE+1]]:{{.*}} does more with a value that it carries than add to it
  %doubled = scf.for %s = %c0 to %c9 step %c1 iter_args(%so_far = %v) -> !T {
    %next = arith.addi %so_far, %so_far : !T
    scf.yield %next : !T
  }
  // UNSPLIT: split.mlir:[[#@LINE+1]]:{{.*}} does more with a value that it carries than add to it
  %negated = scf.for %s = %c0 to %c9 step %c1 iter_args(%so_far = %doubled) -> !T {
    %next = arith.subi %v, %so_far : !T
    scf.yield %next : !T
  }
  // UNSPLIT: split.mlir:[[#@LINE+1]]:{{.*}} does more with a value that it carries than add to it
  %swapped:2 = scf.for %s = %c0 to %c9 step %c1 iter_args(%a = %negated, %b = %zeros) -> (!T, !T) {
    %next = arith.addi %a, %v : !T
    scf.yield %b, %next : !T, !T
  }
  // UNSPLIT: split.mlir:[[#@LINE+1]]:{{.*}} it writes, prints, or loads from an out
  scf.for %s = %c0 to %c9 step %c1 {
    tile.accumulate add %v, %z[%c0, %c0] : !T, !tile.acc<[4, 32], i32>
  }
  // UNSPLIT: split.mlir:[[#@LINE+1]]:{{.*}} not known to count up from 0 or more, far from overflow
  %sum = scf.for %s = %from to %last step %one iter_args(%so_far = %swapped#0) -> !T : i32 {
    %at = arith.index_cast %s : i32 to index
    %w = tile.load %x[%i, %at] : !In -> !T
    %next = arith.addi %so_far, %w : !T
    scf.yield %next : !T
  }
  %mine = tile.partition %y[%i, %c0] : !Out -> !Mine
  tile.store %sum, %mine : !T, !Mine
}

// A sum of -0 stays so. A parameter may have the hint's name, and -D then sets that.
// RUN: tile-run %s --kernel=signs --device=sim x=-0.0 | grep -F '[-0, -0]'
// RUN: tile-compile %s --kernel=signs -D split=7 --explain | grep 'split among a cluster of 2'
tile.kernel @signs<split = 3>(%x: !tile.in<[16], f32>, %y: !tile.out<[2], f32>) grid [1] attributes {split = 2} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %trips = tile.param split : index
  %start = arith.constant dense<-0.0> : tensor<2xf32>
  %sum = scf.for %s = %c0 to %trips step %c1 iter_args(%so_far = %start) -> tensor<2xf32> {
    %v = tile.load %x[%s] : !tile.in<[16], f32> -> tensor<2xf32>
    %next = arith.addf %so_far, %v : tensor<2xf32>
    scf.yield %next : tensor<2xf32>
  }
  %mine = tile.partition %y[%c0] : !tile.out<[2], f32> -> !tile.part<[2], f32>
  tile.store %sum, %mine : tensor<2xf32>, !tile.part<[2], f32>
}
