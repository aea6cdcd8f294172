// A batch of tiny matrices is spread over the threads. On the tensor cores every warp would hold all of it, padded.
// RUN: tile-compile %s -D M=1 -D N=2 --explain -o %t | FileCheck %s --check-prefix=TINY
// TINY: no spills
// TINY: matmul 1x2x6: fused multiply-adds, as it is a batch of matrices that are too small for the tensor cores
// RUN: sim-matches-ref %s -D M=1 -D N=2 a=iota b=1
// RUN: tile-compile %s -D B=8 -D M=16 -D N=8 --explain -o %t | grep 'matmul 16x8x6: mma.sync'
!A = tensor<1x1x1xf16, #tile.dims<[B, M, 6]>>
!B = tensor<1x1x1xf16, #tile.dims<[B, 6, N]>>
!C = tensor<1x1x1xf32, #tile.dims<[B, M, N]>>
tile.kernel @batch<M, N, B = 200>(%a: !tile.in<[B, M, 6], f16>, %b: !tile.in<[B, 6, N], f16>,
    %c: !tile.out<[B, M, N], f32>) grid [1] {
  %c0 = arith.constant 0 : index
  %zeros = arith.constant dense<0.0> : !C
  %left = tile.load %a[%c0, %c0, %c0] : !tile.in<[B, M, 6], f16> -> !A
  %right = tile.load %b[%c0, %c0, %c0] : !tile.in<[B, 6, N], f16> -> !B
  %sums = tile.matmul %left, %right, %zeros : !A, !B -> !C
  %mine = tile.partition %c[%c0, %c0, %c0] : !tile.out<[B, M, N], f32> -> !tile.part<[B, M, N], f32>
  tile.store %sums, %mine : !C, !tile.part<[B, M, N], f32>
}
