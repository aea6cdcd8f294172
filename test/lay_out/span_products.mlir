// An instance whose sums are too large for one block spans a cluster, along their rows or their columns.

// RUN: tile-compile %examples/matmul.mlir -D T=bf16 -D BM=256 --explain | sed '/variant .*_v1/,$d' | \
// RUN:   FileCheck %s --check-prefix=ROWS
// ROWS:      no spills
// ROWS:      the axis of 256 spans a cluster of 2 blocks, in pieces of 128
// ROWS:      load %a: TMA, 4 stages
// ROWS:      load %b: TMA, shared by the blocks of a cluster
// ROWS:      matmul 128x256x64: wgmma
// ROWS:      store %c: TMA

// A convolution's rows are several axes of its window, so its columns are cut.
// RUN: tile-compile %examples/conv2d.mlir -D T=bf16 -D R=3 -D S=3 -D BI=4 --explain | sed '/variant .*_v1/,$d' | \
// RUN:   FileCheck %s --check-prefix=COLUMNS --implicit-check-not='does not span'
// COLUMNS:   load %x: TMA, shared by the blocks of a cluster
// COLUMNS:   matmul 256x128x64: wgmma

// RUN: tile-compile %examples/attention.mlir --kernel=causal_attention -D T=bf16 -D D=128 -D BM=256 --explain | \
// RUN:   sed '/variant .*_v1/,$d' | FileCheck %s --check-prefix=QUERIES
// QUERIES:   no spills
// QUERIES:   load %k: TMA, shared by the blocks of a cluster
// QUERIES:   matmul 128x128x128: wgmma

// Sums that fit are not cut, nor are any on a hint of 1. The part that a scaled product adds is never held whole.
// RUN: tile-compile %examples/matmul.mlir -D T=bf16 -D cluster=2 --explain | not grep 'axis of .* spans'
// RUN: tile-compile %examples/matmul.mlir -D T=bf16 -D BM=256 -D cluster=1 --explain | not grep 'axis of .* spans'
// RUN: tile-compile %examples/matmul_fp8_scaled.mlir --explain | not grep 'axis of .* spans'

// The keys are the depth of dq's product, and the queries of dk's.
// RUN: tile-compile %examples/attention_backward.mlir --kernel=attention_backward -D T=bf16 -D D=128 -D BM=128 \
// RUN:   --explain | FileCheck %s --check-prefix=DEPTH --implicit-check-not=spans
// DEPTH: does not span a cluster, as elements are combined or regrouped along it

// One tile is both factors, so its rows are the result's rows and its columns too.
// RUN: tile-compile %s --kernel=gram -D cluster=2 --explain | FileCheck %s --check-prefix=GRAM
// GRAM: does not span a cluster, as it meets another of a tile's axes here
!In = !tile.in<[128, 32], f16>
!Out = !tile.out<[128, 128], f32>
!Mine = !tile.part<[128, 128], f32>
!Sums = tensor<128x128xf32>
tile.kernel @gram(%x: !In, %y: !Out) grid [1] {
  %c0 = arith.constant 0 : index
  %zeros = arith.constant dense<0.0> : !Sums
  %v = tile.load %x[%c0, %c0] : !In -> tensor<128x32xf16>
  %t = tile.transpose %v [1, 0] : tensor<128x32xf16> -> tensor<32x128xf16>
  %sums = tile.matmul %v, %t, %zeros : tensor<128x32xf16>, tensor<32x128xf16> -> !Sums
  %mine = tile.partition %y[%c0, %c0] : !Out -> !Mine
  tile.store %sums, %mine : !Sums, !Mine
}

// One iota numbers the rows and the columns, and only the rows' is cut. What is not cut is added once.
// RUN: tile-compile %s --kernel=gaps -D cluster=2 --explain | grep 'spans a cluster of 2'
// RUN: sim-matches-ref %s --kernel=gaps -D cluster=2 x=1 w=1
tile.kernel @gaps(%x: !In, %w: !tile.in<[32, 128], f16>, %y: !Out, %total: !tile.acc<[32, 128], f32>) grid [1] {
  %c0 = arith.constant 0 : index
  %places = tile.iota 0 : tensor<128xi32>
  %column = tile.reshape %places : tensor<128xi32> -> tensor<128x1xi32>
  %down = tile.broadcast %column : tensor<128x1xi32> -> tensor<128x128xi32>
  %across = tile.broadcast %places : tensor<128xi32> -> tensor<128x128xi32>
  %twice = arith.addi %down, %down : tensor<128x128xi32>
  %gaps = arith.subi %twice, %across : tensor<128x128xi32>
  %start = tile.convert %gaps : tensor<128x128xi32> -> !Sums
  %a = tile.load %x[%c0, %c0] : !In -> tensor<128x32xf16>
  %b = tile.load %w[%c0, %c0] : !tile.in<[32, 128], f16> -> tensor<32x128xf16>
  %sums = tile.matmul %a, %b, %start : tensor<128x32xf16>, tensor<32x128xf16> -> !Sums
  %mine = tile.partition %y[%c0, %c0] : !Out -> !Mine
  tile.store %sums, %mine : !Sums, !Mine
  %wide = tile.convert %b : tensor<32x128xf16> -> tensor<32x128xf32>
  tile.accumulate add %wide, %total[%c0, %c0] : tensor<32x128xf32>, !tile.acc<[32, 128], f32>
}

// Products that have nothing to do with each other are all cut.
// RUN: tile-compile %s --kernel=two --explain | sed '/variant .*_v1/,$d' | grep 'matmul 128x256x32' | count 2
!Tall = !tile.in<[256, 32], f16>
!Flat = !tile.in<[32, 256], f16>
!Square = tensor<256x256xf32>
!Total = !tile.acc<[256, 256], f32>
tile.kernel @two(%x: !Tall, %y: !Tall, %w: !Flat, %p: !Total, %q: !Total) grid [1] {
  %c0 = arith.constant 0 : index
  %zeros = arith.constant dense<0.0> : !Square
  %b = tile.load %w[%c0, %c0] : !Flat -> tensor<32x256xf16>
  %a = tile.load %x[%c0, %c0] : !Tall -> tensor<256x32xf16>
  %first = tile.matmul %a, %b, %zeros : tensor<256x32xf16>, tensor<32x256xf16> -> !Square
  tile.accumulate add %first, %p[%c0, %c0] : !Square, !Total
  %c = tile.load %y[%c0, %c0] : !Tall -> tensor<256x32xf16>
  %second = tile.matmul %c, %b, %zeros : tensor<256x32xf16>, tensor<32x256xf16> -> !Square
  tile.accumulate add %second, %q[%c0, %c0] : !Square, !Total
}
