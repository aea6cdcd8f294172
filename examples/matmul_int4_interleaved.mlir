// c = a wT for an `a` of few rows, and i4 weights of which each GROUP in a row share a scale.
//
// The weights are stored group by group, as the scales are, so that a tile is one piece of memory. Within a group they
// have the order in which the tensor cores' threads want them. Weight 8 q + 2 t + e of each 32, with t below 4 and e
// below 2, lies at place 8 t + 4 e + q. A thread then loads whole words, and widens each pair with a lop3 and an fma.
// In bf16 most pairs take a shift too, unless the weights are divided by a SHRINK of 4, which is undone at the end.
// The scales apply to a group's sums, which are fewer than its weights.
//
// Where the weights have too few rows to fill the GPU, SPLIT blocks share each tile's groups.
!A = !tile.in<[M, K], !tile.var<T>>
!W = !tile.in<[K ceildiv GROUP, N, GROUP], i4>
!Scales = !tile.in<[K ceildiv GROUP, N], !tile.var<T>>
!C = !tile.out<[M, N], !tile.var<T>>
!Mine = !tile.part<[BM, BN], !tile.var<T>>
!TileA = tensor<1x1x!tile.var<T>, #tile.dims<[BM, GROUP]>>
!TileC = tensor<1x1x!tile.var<T>, #tile.dims<[BM, BN]>>
!Stored = tensor<1x1xi4, #tile.dims<[BN, GROUP]>>
!AsStored = tensor<1x1x1x1x1xi4, #tile.dims<[BN, GROUP floordiv 32, 4, 2, 4]>>
!InOrder = tensor<1x1x1x1x1xi4, #tile.dims<[BN, GROUP floordiv 32, 4, 4, 2]>>
!WideWeights = tensor<1x1xf32, #tile.dims<[BN, GROUP]>>
!Weights = tensor<1x1x!tile.var<T>, #tile.dims<[BN, GROUP]>>
!WeightsT = tensor<1x1x!tile.var<T>, #tile.dims<[GROUP, BN]>>
!Row = tensor<1x!tile.var<T>, #tile.dims<[BN]>>
!WideRow = tensor<1xf32, #tile.dims<[BN]>>
!Sums = tensor<1x1xf32, #tile.dims<[BM, BN]>>

tile.kernel @matmul_int4_interleaved<T: type, GROUP = 128, BM = 16 in [8, 16, 32], BN = 128 in [64, 128], SHRINK = 4,
    SPLIT = 1 in [1, 2, 3, 4]>(%a: !A, %w: !W, %scales: !Scales, %c: !C) grid [M, N] by [BM, BN]
    where [GROUP mod 32 == 0] attributes {split = SPLIT} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zeros = arith.constant dense<0.0> : !Sums
  %divisors = tile.param SHRINK : !WideWeights
  %shrinks = tile.param SHRINK : !Sums
  %i = tile.id 0
  %j = tile.id 1
  %groups = tile.dim %scales, 0 : !Scales
  %sums = scf.for %k = %c0 to %groups step %c1 iter_args(%so_far = %zeros) -> !Sums {
    %stored = tile.load %w[%k, %j, %c0] : !W -> !Stored
    %as_stored = tile.reshape %stored : !Stored -> !AsStored
    %in_order = tile.transpose %as_stored [0, 1, 4, 2, 3] : !AsStored -> !InOrder
    %levels = tile.reshape %in_order : !InOrder -> !Stored
    %whole = tile.convert %levels : !Stored -> !WideWeights
    %shrunk = arith.divf %whole, %divisors : !WideWeights
    %weights = tile.convert %shrunk : !WideWeights -> !Weights
    %weights_t = tile.transpose %weights [1, 0] : !Weights -> !WeightsT
    %x = tile.load %a[%i, %k] : !A -> !TileA
    %part = tile.matmul %x, %weights_t, %zeros : !TileA, !WeightsT -> !Sums
    %row = tile.load %scales[%k, %j] : !Scales -> !Row
    %wide = tile.convert %row : !Row -> !WideRow
    %factors = tile.broadcast %wide : !WideRow -> !Sums
    %next = math.fma %part, %factors, %so_far : !Sums
    scf.yield %next : !Sums
  }
  %undone = arith.mulf %sums, %shrinks : !Sums
  %result = tile.convert %undone : !Sums -> !TileC
  %mine = tile.partition %c[%i, %j] : !C -> !Mine
  tile.store %result, %mine : !TileC, !Mine
}
