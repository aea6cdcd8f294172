// With wgmma it gets roles and a deferred store; on sm_80, a ring that the threads fill.
!A = !tile.in<[M, K], bf16>
!B = !tile.in<[K, N], bf16>
!C = !tile.out<[M, N], bf16>
!Mine = !tile.part<[128, 64], bf16>
!Sums = tensor<128x64xf32>
tile.kernel @product(%a: !A, %b: !B, %c: !C) grid [M, N] by [128, 64] {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %zeros = arith.constant dense<0.0> : !Sums
  %i = tile.id 0
  %j = tile.id 1
  %depth = tile.dim %a, 1 : !A
  %trips = arith.ceildivui %depth, %c32 : index
  %sums = scf.for %k = %c0 to %trips step %c1 iter_args(%so_far = %zeros) -> !Sums {
    %left = tile.load %a[%i, %k] : !A -> tensor<128x32xbf16>
    %right = tile.load %b[%k, %j] : !B -> tensor<32x64xbf16>
    %next = tile.matmul %left, %right, %so_far : tensor<128x32xbf16>, tensor<32x64xbf16> -> !Sums
    scf.yield %next : !Sums
  }
  %rounded = arith.truncf %sums : !Sums to tensor<128x64xbf16>
  %mine = tile.partition %c[%i, %j] : !C -> !Mine
  tile.store %rounded, %mine : tensor<128x64xbf16>, !Mine
}
