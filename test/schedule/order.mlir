// The axis that runs fastest follows from the accesses, and not from its number.

// RUN: tile-compile %s --kernel=backwards --explain | FileCheck %s --check-prefix=BACKWARDS
// BACKWARDS: instances run along grid axis 0, then 1, then 2
// RUN: sim-matches-ref %s --kernel=backwards --dim B=2 --dim M=5 --dim N=70 x=iota
!X = !tile.in<[B, M, N], i32>
!Y = !tile.out<[B, M, N], i32>
tile.kernel @backwards(%x: !X, %y: !Y) grid [N, M, B] by [32, 2, 1] {
  %j = tile.id 0
  %i = tile.id 1
  %b = tile.id 2
  %v = tile.load %x[%b, %i, %j] : !X -> tensor<2x32xi32>
  %mine = tile.partition %y[%b, %i, %j] : !Y -> !tile.part<[1, 2, 32], i32>
  tile.store %v, %mine : tensor<2x32xi32>, !tile.part<[1, 2, 32], i32>
}

// Instances that load the same keys run together, although the queries lie the other way round.
// RUN: tile-compile %s --kernel=shared_keys --explain | FileCheck %s --check-prefix=SHARED
// SHARED: instances run along grid axis 0, then 1
// RUN: sim-matches-ref %s --kernel=shared_keys --dim H=3 --dim S=130 --dim K=128 q=1 k=iota
!Q = !tile.in<[S, H, K], f16>
!K = !tile.in<[H, K, 64], f16>
!Out = !tile.out<[S, H, 64], f32>
!Factor = tensor<64x64xf16>
!Sums = tensor<64x64xf32>
tile.kernel @shared_keys(%q: !Q, %k: !K, %out: !Out) grid [S, H] by [64, 1] {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zeros = arith.constant dense<0.0> : !Sums
  %i = tile.id 0
  %h = tile.id 1
  %sums = scf.for %t = %c0 to %c2 step %c1 iter_args(%so_far = %zeros) -> !Sums {
    %of_head = tile.load %q[%i, %h, %t] : !Q -> tensor<64x1x64xf16>
    %left = tile.reshape %of_head : tensor<64x1x64xf16> -> !Factor
    %right = tile.load %k[%h, %t, %c0] : !K -> !Factor
    %next = tile.matmul %left, %right, %so_far : !Factor, !Factor -> !Sums
    scf.yield %next : !Sums
  }
  %result = tile.reshape %sums : !Sums -> tensor<64x1x64xf32>
  %mine = tile.partition %out[%i, %h, %c0] : !Out -> !tile.part<[64, 1, 64], f32>
  tile.store %result, %mine : tensor<64x1x64xf32>, !tile.part<[64, 1, 64], f32>
}

// RUN: tile-opt %s --tile-normalize --tile-lay-out --tile-schedule | sed 's/order = array<i64: 2, 1, 0>/order = array<i64: 2, 1, 1>/' \
// RUN:   | not tile-opt --tile-allocate 2>&1 | FileCheck %s --check-prefix=TWICE
// TWICE: needs each axis of its grid once in its `order`

// Causal queries share their keys although each takes a different number, so the heads do not run fastest.
// RUN: tile-compile %examples/attention_layouts.mlir --kernel=gqa_attention -D T=bf16 -D D=64 --explain -o %t \
// RUN:   | not grep 'run along'

// All the rows of one block of columns are added before the next, which keeps their sums in the L2 cache. Short rows
// would waste more than that gains.
// RUN: tile-compile %examples/index_add.mlir -D T=bf16 -D K=i64 --explain -o %t | grep 'run along grid axis 0, then 1'
// RUN: tile-compile %examples/index_add.mlir -D T=bf16 -D K=i64 -D BN=32 --explain -o %t | not grep 'run along'
