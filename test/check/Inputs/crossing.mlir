!In = !tile.in<[M, 64], bf16>
!Own = tensor<128x64xbf16>
!Other = tensor<64x64xbf16>
!Sums = tensor<128x64xf32>

tile.kernel @crossing(%x: !In, %y: !tile.acc<[M, 64], f32>, %z: !tile.out<[M, 64], f32>) grid [M] by [128]
    attributes {warps = 8} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zeros = arith.constant dense<0.0> : !Sums
  %fewer_zeros = arith.constant dense<0.0> : tensor<64x64xf32>
  %i = tile.id 0
  %steps = tile.dim %x, 0 : !In
  %own = tile.load %x[%i, %c0] : !In -> !Own
  %sums = scf.for %k = %c0 to %steps step %c1 iter_args(%so_far = %zeros) -> !Sums {
    %other = tile.load %x[%k, %c0] : !In -> !Other
    %dots = tile.matmul %own, %other, %zeros : !Own, !Other -> !Sums
    %weights = tile.convert %dots : !Sums -> !Own
    %next = tile.matmul %weights, %other, %so_far : !Own, !Other -> !Sums
    %turned = tile.transpose %weights [1, 0] : !Own -> tensor<64x128xbf16>
    %share = tile.matmul %turned, %own, %fewer_zeros : tensor<64x128xbf16>, !Own -> tensor<64x64xf32>
    tile.accumulate add %share, %y[%k, %c0] : tensor<64x64xf32>, !tile.acc<[M, 64], f32>
    scf.yield %next : !Sums
  }
  %mine = tile.partition %z[%i, %c0] : !tile.out<[M, 64], f32> -> !tile.part<[128, 64], f32>
  tile.store %sums, %mine : !Sums, !tile.part<[128, 64], f32>
}
