// Adds row i of x to row index[i] of y. An index outside y adds nothing.
//
// The columns are an iota plus a scalar, so the compiler sees whole rows, and adds up to 16 bytes with each atomic.
!X = !tile.in<[M, N], !tile.var<T>>
!Index = !tile.in<[M], !tile.var<K>>
!Y = !tile.acc<[R, N], !tile.var<T>>
!Rows = tensor<1x1x!tile.var<T>, #tile.dims<[BM, BN]>>
!Stored = tensor<1x!tile.var<K>, #tile.dims<[BM]>>
!Keys = tensor<1xi64, #tile.dims<[BM]>>
!KeyColumn = tensor<1x1xi64, #tile.dims<[BM, 1]>>
!Places = tensor<1x1xi64, #tile.dims<[BM, BN]>>

tile.kernel @index_add<T: type, K: type, BM = 8, BN = 256>(%x: !X, %index: !Index, %y: !Y) grid [M, N] by [BM, BN] {
  %bn = tile.param BN : index
  %i = tile.id 0
  %j = tile.id 1
  %stored = tile.load %index[%i] pad highest : !Index -> !Stored
  %keys = tile.convert %stored : !Stored -> !Keys
  %key_column = tile.reshape %keys : !Keys -> !KeyColumn
  %rows = tile.broadcast %key_column : !KeyColumn -> !Places
  %left = arith.muli %j, %bn : index
  %left64 = arith.index_cast %left : index to i64
  %lefts = tile.broadcast %left64 : i64 -> !Places
  %offsets = tile.iota 1 : !Places
  %columns = arith.addi %lefts, %offsets : !Places
  %values = tile.load %x[%i, %j] : !X -> !Rows
  tile.scatter_accumulate add %values, %y[%rows, %columns] : !Rows, !Y, !Places
}
