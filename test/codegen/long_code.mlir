// Strided addresses are stepped, and a tile that a thread cannot hold is loaded as it is used.

// RUN: sim-matches-ref %s --kernel=strided --dim M=70 --dim N=5 x=random
// RUN: tile-compile %s --kernel=strided --emit=ptx | FileCheck %s --check-prefix=STEPS
// STEPS-LABEL: .entry strided_v1
// STEPS: ld.global.nc.b32 {{.*}}, {{\[}}[[FIRST:%rd[0-9]+]]+0]
// STEPS: add.s64 [[SECOND:%rd[0-9]+]], [[FIRST]], [[STEP:%rd[0-9]+]];
// STEPS: add.s64 [[THIRD:%rd[0-9]+]], [[SECOND]], [[STEP]];
// STEPS: add.s64 %rd{{[0-9]+}}, [[THIRD]], [[STEP]];
tile.kernel @strided(%x: !tile.in<[M, N], i32>, %y: !tile.out<[M], i32>) threads [32] {
  %c0 = arith.constant 0 : index
  %i = tile.id 0
  %row = tile.load %x[%i, %c0] : !tile.in<[M, N], i32> -> tensor<4xi32>
  %sum = tile.reduce add %row dim 0 : tensor<4xi32> -> i32
  %mine = tile.partition %y[%i] : !tile.out<[M], i32> -> !tile.part<[1], i32>
  tile.store %sum, %mine : i32, !tile.part<[1], i32>
}

// RUN: sim-matches-ref %s --kernel=long_row --dim M=3 --dim N=509 x=random
// RUN: tile-compile %s --kernel=long_row --emit=ptx | FileCheck %s --check-prefix=LONG
// LONG-LABEL: .entry long_row_v1
// LONG-COUNT-2: ld.global
// LONG-NOT: ld.global
// LONG: xor.b32
// LONG: ld.global
// LONG: pmevent
tile.kernel @long_row(%x: !tile.in<[M, N], i32>, %y: !tile.out<[M], i32>) threads [32] {
  %c0 = arith.constant 0 : index
  %i = tile.id 0
  %row = tile.load %x[%i, %c0] : !tile.in<[M, N], i32> -> tensor<512xi32>
  %sum = tile.reduce xor %row dim 0 : tensor<512xi32> -> i32
  %mine = tile.partition %y[%i] : !tile.out<[M], i32> -> !tile.part<[1], i32>
  tile.store %sum, %mine : i32, !tile.part<[1], i32>
}

// Only a very long stretch of straight code is cut by fences.
// RUN: tile-compile %s --kernel=mixed -D N=1024 --emit=ptx | not grep pmevent
// RUN: tile-compile %s --kernel=mixed -D N=8192 --emit=ptx | sed -n '/entry.*_v0/,/^}/p' | FileCheck %s --check-prefix=CUT
// CUT-COUNT-16: pmevent
!Words = tensor<1xi32, #tile.dims<[N]>>
!Counters = tensor<1xi64, #tile.dims<[N]>>
tile.kernel @mixed<N>(%seed: i64, %y: !tile.out<[N], i32>) grid [1] attributes {warps = 1, cluster = 1} {
  %c0 = arith.constant 0 : index
  %mine = tile.partition %y[%c0] : !tile.out<[N], i32> -> !tile.part<[N], i32>
  %v = tile.load %mine[%c0] : !tile.part<[N], i32> -> !Words
  %counters = arith.extui %v : !Words to !Counters
  %words:4 = tile.philox %seed, %counters : i64, !Counters -> !Words
  tile.store %words#0, %mine : !Words, !tile.part<[N], i32>
}
