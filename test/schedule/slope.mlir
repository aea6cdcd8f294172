// Where the trips of a loop grow or shrink along the grid, blocks take long and short instances in pairs, and the last
// ones longest first. Each instance adds its trips to its own tile, so one that ran twice or never would show.

// RUN: tile-compile %s --kernel=triangle -D RISE=1 --explain -o %t | FileCheck %s --check-prefix=GROW
// GROW: the trips grow along grid axis 1, so long instances are paired with short ones
// RUN: tile-compile %s --kernel=triangle -D RISE=0 --explain -o %t | FileCheck %s --check-prefix=SHRINK
// SHRINK: the trips shrink along grid axis 1

// The simulated GPU has three blocks. These grids have no pair, one round of pairs and several, and their middles start
// at different places in a row.
// DEFINE: %{same} = sim-matches-ref %s --kernel=triangle --arch=sm_90 --dim K=64 a=1 b=1
// RUN: %{same} -D RISE=1 --dim H=1 --dim M=64
// RUN: %{same} -D RISE=1 --dim H=2 --dim M=320
// RUN: %{same} -D RISE=1 --dim H=1 --dim M=1216
// RUN: %{same} -D RISE=1 --dim H=7 --dim M=256
// RUN: %{same} -D RISE=1 --dim H=14 --dim M=64
// RUN: %{same} -D RISE=0 --dim H=3 --dim M=448
// RUN: %{same} -D RISE=0 --dim H=5 --dim M=320
// RUN: %{same} -D RISE=0 --dim H=9 --dim M=192
!A = !tile.in<[H, M, K], f16>
!B = !tile.in<[H, K, 8], f16>
!C = !tile.acc<[H, M, 8], f32>
!Sums = tensor<64x8xf32>
tile.kernel @triangle<RISE>(%a: !A, %b: !B, %c: !C) grid [H, M] by [1, 64] {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %ones = arith.constant dense<1.0> : !Sums
  %rise = tile.param RISE : index
  %h = tile.id 0
  %i = tile.id 1
  %rises = arith.cmpi ne, %rise, %c0 : index
  %first = arith.select %rises, %c0, %i : index
  %past = arith.addi %i, %c1 : index
  %reach = arith.select %rises, %past, %c4 : index
  %end = arith.minui %reach, %c4 : index
  %sums = scf.for %k = %first to %end step %c1 iter_args(%so_far = %ones) -> !Sums {
    %left = tile.load %a[%h, %i, %k] : !A -> tensor<64x16xf16>
    %right = tile.load %b[%h, %k, %c0] : !B -> tensor<16x8xf16>
    %next = tile.matmul %left, %right, %so_far : tensor<64x16xf16>, tensor<16x8xf16> -> !Sums
    scf.yield %next : !Sums
  }
  tile.accumulate add %sums, %c[%h, %i, %c0] : !Sums, !C
}

// Trips that come from data have no slope.
// RUN: tile-compile %examples/attention_layouts.mlir --kernel=packed_attention -D T=bf16 -D D=64 --explain -o %t \
// RUN:   | not grep paired
