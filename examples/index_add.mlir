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

// The same in two launches, which first sum the rows of each index, and so need fewer atomics on y.
//
// This one links those rows in a list. Beyond the first MOST, each MOST of them join some other list, so that a common
// index does not fall to one instance. Links count rows from 1, so that %lasts starts as zeros, as %counts does.
!Links = tensor<1xi32, #tile.dims<[BM]>>
!Table = !tile.acc<[R], i32>

tile.kernel @link_rows<K: type, BM = 256, MOST = 16>(%index: !Index, %counts: !Table, %lasts: !Table,
    %earlier: !tile.out<[M], i32>) grid [M] by [BM] where [M <= 1073741824] {
  %bm = tile.param BM : i32
  %most = tile.param MOST : !Keys
  %ones = arith.constant dense<1> : !Links
  %leap = arith.constant dense<1000003> : !Keys
  %i = tile.id 0
  %i32 = arith.index_cast %i : index to i32
  %top = arith.muli %i32, %bm : i32
  %tops = tile.broadcast %top : i32 -> !Links
  %along = tile.iota 0 : !Links
  %rows = arith.addi %tops, %along : !Links
  %links = arith.addi %rows, %ones : !Links
  %stored = tile.load %index[%i] pad highest : !Index -> !Stored
  %keys = tile.convert %stored : !Stored -> !Keys
  %seen = tile.scatter_accumulate add %ones, %counts[%keys] : !Links, !Table, !Keys
  %before = tile.convert %seen : !Links -> !Keys
  %count = tile.dim %lasts, 0 : !Table
  %count64 = arith.index_cast %count : index to i64
  %all = tile.broadcast %count64 : i64 -> !Keys
  %leaps = arith.divui %before, %most : !Keys
  %far = arith.muli %leaps, %leap : !Keys
  %beyond = arith.addi %keys, %far : !Keys
  %other = arith.remui %beyond, %all : !Keys
  %is_inside = arith.cmpi ult, %keys, %all : !Keys
  %list = arith.select %is_inside, %other, %all : tensor<1xi1, #tile.dims<[BM]>>, !Keys
  %old = tile.scatter_accumulate store %links, %lasts[%list] : !Links, !Table, !Keys
  %mine = tile.partition %earlier[%i] : !tile.out<[M], i32> -> !tile.part<[BM], i32>
  tile.store %old, %mine : !Links, !tile.part<[BM], i32>
}

!Row = tensor<1x!tile.var<T>, #tile.dims<[BN]>>
!Sums = tensor<1xf32, #tile.dims<[BN]>>

// Each instance follows one list, and adds its sums to y whenever the index changes.
tile.kernel @add_linked_rows<T: type, K: type, BN = 2048>(%x: !X, %index: !Index, %lasts: !tile.in<[R], i32>,
    %earlier: !tile.in<[M], i32>, %y: !Y) grid [R, N] by [1, BN] {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zeros = arith.constant dense<0.0> : !Sums
  %list = tile.id 0
  %j = tile.id 1
  %last = tile.load %lasts[%list] : !tile.in<[R], i32> -> i32
  %first = arith.index_cast %last : i32 to index
  %done:2 = scf.while (%link = %first, %sums = %zeros) : (index, !Sums) -> (index, !Sums) {
    %more = arith.cmpi sgt, %link, %c0 : index
    scf.condition(%more) %link, %sums : index, !Sums
  } do {
  ^bb0(%link: index, %sums: !Sums):
    %row = arith.subi %link, %c1 : index
    %stored = tile.load %x[%row, %j] : !X -> !Row
    %key = tile.load %index[%row] : !Index -> !tile.var<K>
    %number = tile.load %earlier[%row] : !tile.in<[M], i32> -> i32
    %next = arith.index_cast %number : i32 to index
    %next_row = arith.subi %next, %c1 : index
    %next_key = tile.load %index[%next_row] : !Index -> !tile.var<K>
    %key64 = tile.convert %key : !tile.var<K> -> i64
    %next_key64 = tile.convert %next_key : !tile.var<K> -> i64
    %values = tile.convert %stored : !Row -> !Sums
    %added = arith.addf %sums, %values : !Sums
    %differs = arith.cmpi ne, %key64, %next_key64 : i64
    %is_last = arith.cmpi eq, %next, %c0 : index
    %ends = arith.ori %differs, %is_last : i1
    %kept = scf.if %ends -> !Sums {
      %total = tile.convert %added : !Sums -> !Row
      %r = arith.index_cast %key64 : i64 to index
      tile.accumulate add %total, %y[%r, %j] : !Row, !Y
      scf.yield %zeros : !Sums
    } else {
      scf.yield %added : !Sums
    }
    scf.yield %next, %kept : index, !Sums
  }
}
