// A product that is too deep for four stages takes several trips, whether its depth is counted in tiles or in elements.

// RUN: tile-compile %s --explain -D BK=256 | FileCheck %s
// CHECK:     load %a: TMA, 4 stages
// CHECK:     the product's depth is cut into 4 trips
// CHECK:     matmul 128x256x64: wgmma
// RUN: tile-compile %s --explain -D BK=64 | FileCheck %s --check-prefix=WHOLE
// RUN: sed 's/grid \[1\]/& attributes {stages = 2}/' %s | tile-compile - --explain -D BK=128 | FileCheck %s --check-prefix=WHOLE
// WHOLE-NOT: depth is cut
// WHOLE:     wgmma

// The loop starts late, skips tiles, and ends past the edge.
// RUN: sim-matches-ref %s -D BK=256 --dim K=840 --dim M=3 --dim N=8 a=iota b=1 shift=8
// RUN: sim-matches-ref %s -D BK=128 --dim K=520 --dim M=3 --dim N=8 a=1 b=iota shift=-136
!A = !tile.in<[M, K], f16>
!B = !tile.in<[K, N], f16>
!C = !tile.out<[M, N], f32>
!Mine = !tile.part<[128, 256], f32>
!Left = tensor<1x1xf16, #tile.dims<[128, BK]>>
!Right = tensor<1x1xf16, #tile.dims<[BK, 256]>>
!Sums = tensor<128x256xf32>

tile.kernel @deep<BK>(%a: !A, %b: !B, %shift: i32, %c: !C) grid [1] {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c6 = arith.constant 6 : index
  %bk = tile.param BK : index
  %zeros = arith.constant dense<0.0> : !Sums
  %offset = arith.index_cast %shift : i32 to index
  %sums = scf.for %k = %c1 to %c6 step %c2 iter_args(%so_far = %zeros) -> !Sums {
    %start = arith.muli %k, %bk : index
    %shifted = arith.addi %start, %offset : index
    %left = tile.load %a[%c0, %k] : !A -> !Left
    %right = tile.window %b[%shifted, %c0] : !B -> !Right
    %next = tile.matmul %left, %right, %so_far : !Left, !Right -> !Sums
    scf.yield %next : !Sums
  }
  %mine = tile.partition %c[%c0, %c0] : !C -> !Mine
  tile.store %sums, %mine : !Sums, !Mine
}
