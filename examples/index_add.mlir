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

// The same in two launches, with one atomic for each row. That is faster where few rows share an index, and rounds each
// sum once. One instance adds all the rows of an index, so use index_add where a few indices are very common.
//
// This one links the rows of each index in a list. Links count rows from 1, so that %lasts starts as zeros.
!Links = tensor<1xi32, #tile.dims<[BM]>>

tile.kernel @link_rows<K: type, BM = 256>(%index: !Index, %lasts: !tile.acc<[R], i32>, %earlier: !tile.out<[M], i32>)
    grid [M] by [BM] where [M <= 1073741824] {
  %bm = tile.param BM : i32
  %ones = arith.constant dense<1> : !Links
  %i = tile.id 0
  %i32 = arith.index_cast %i : index to i32
  %top = arith.muli %i32, %bm : i32
  %tops = tile.broadcast %top : i32 -> !Links
  %along = tile.iota 0 : !Links
  %rows = arith.addi %tops, %along : !Links
  %links = arith.addi %rows, %ones : !Links
  %keys = tile.load %index[%i] pad highest : !Index -> !Stored
  %old = tile.scatter_accumulate store %links, %lasts[%keys] : !Links, !tile.acc<[R], i32>, !Stored
  %mine = tile.partition %earlier[%i] : !tile.out<[M], i32> -> !tile.part<[BM], i32>
  tile.store %old, %mine : !Links, !tile.part<[BM], i32>
}

!Totals = !tile.out<[R, N], !tile.var<T>>
!Mine = !tile.part<[1, BN], !tile.var<T>>
!Row = tensor<1x!tile.var<T>, #tile.dims<[BN]>>
!Sums = tensor<1xf32, #tile.dims<[BN]>>

tile.kernel @add_linked_rows<T: type, BN = 2048>(%x: !X, %lasts: !tile.in<[R], i32>, %earlier: !tile.in<[M], i32>,
    %y: !Totals) grid [R, N] by [1, BN] {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %none = arith.constant 0 : i32
  %r = tile.id 0
  %j = tile.id 1
  %mine = tile.partition %y[%r, %j] : !Totals -> !Mine
  %old = tile.load %mine[%c0, %c0] : !Mine -> !Row
  %start = tile.convert %old : !Row -> !Sums
  %last = tile.load %lasts[%r] : !tile.in<[R], i32> -> i32
  %done:2 = scf.while (%link = %last, %sums = %start) : (i32, !Sums) -> (i32, !Sums) {
    %more = arith.cmpi sgt, %link, %none : i32
    scf.condition(%more) %link, %sums : i32, !Sums
  } do {
  ^bb0(%link: i32, %sums: !Sums):
    %number = arith.index_cast %link : i32 to index
    %row = arith.subi %number, %c1 : index
    %next = tile.load %earlier[%row] : !tile.in<[M], i32> -> i32
    %stored = tile.load %x[%row, %j] : !X -> !Row
    %values = tile.convert %stored : !Row -> !Sums
    %added = arith.addf %sums, %values : !Sums
    scf.yield %next, %added : i32, !Sums
  }
  %result = tile.convert %done#1 : !Sums -> !Row
  tile.store %result, %mine : !Row, !Mine
}
