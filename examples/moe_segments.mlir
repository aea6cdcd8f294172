// The product of moe_matmul.mlir with no padding: row r of c is token ids[r] times the weights of its expert.
//
// The router has sorted the rows by expert, so that expert g has the rows [starts[g], starts[g + 1]). It has also
// counted their tiles of BM rows: the experts before g have first_tiles[g]. Instance i takes tile i, if there is one.
!A = !tile.in<[S, K], !tile.var<T>>
!Ids = !tile.in<[M], i32>
!B = !tile.in<[G, K, N], !tile.var<T>>
!Table = !tile.in<[G + 1], i32>
!C = !tile.out<[M, N], !tile.var<T>>
!Group = !tile.out<[?, ?], !tile.var<T>>
!Mine = !tile.part<[BM, BN], !tile.var<T>>
!TileA = tensor<1x1x!tile.var<T>, #tile.dims<[BM, BK]>>
!TileB = tensor<1x1x!tile.var<T>, #tile.dims<[BK, BN]>>
!TileC = tensor<1x1x!tile.var<T>, #tile.dims<[BM, BN]>>
!MyIds = tensor<1xi32, #tile.dims<[BM]>>
!IdColumn = tensor<1x1xi32, #tile.dims<[BM, 1]>>
!Places = tensor<1x1xi32, #tile.dims<[BM, BK]>>
!Sums = tensor<1x1xf32, #tile.dims<[BM, BN]>>

// The position of the last entry that is at most the key, in a table that is in order and starts with such an entry.
tile.func @search(%table: !tile.in<[L], i32>, %key: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %length = tile.dim %table, 0 : !tile.in<[L], i32>
  %found:2 = scf.while (%low = %c0, %left = %length) : (index, index) -> (index, index) {
    %several = arith.cmpi ugt, %left, %c1 : index
    scf.condition(%several) %low, %left : index, index
  } do {
  ^bb0(%low: index, %left: index):
    %half = arith.shrui %left, %c1 : index
    %middle = arith.addi %low, %half : index
    %entry32 = tile.load %table[%middle] : !tile.in<[L], i32> -> i32
    %entry = arith.index_cast %entry32 : i32 to index
    %reached = arith.cmpi sle, %entry, %key : index
    %new_low = arith.select %reached, %middle, %low : index
    %rest = arith.subi %left, %half : index
    scf.yield %new_low, %rest : index, index
  }
  tile.return %found#0 : index
}

tile.kernel @moe_segments<T: type, BM = 128, BN = 256, BK = 64>(%a: !A, %ids: !Ids, %b: !B, %starts: !Table,
    %first_tiles: !Table, %c: !C) grid [M + G * (BM - 1), N] by [BM, BN] where [K <= 1073741824] {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %bm = tile.param BM : index
  %bk = tile.param BK : index
  %zeros = arith.constant dense<0.0> : !Sums
  %i = tile.id 0
  %j = tile.id 1
  %expert = tile.call @search(%first_tiles, %i) : (!Table, index) -> index
  %first32 = tile.load %first_tiles[%expert] : !Table -> i32
  %first = arith.index_cast %first32 : i32 to index
  %tile = arith.subi %i, %first : index
  %start, %end = tile.segment %starts[%expert] : !Table
  %above = arith.muli %tile, %bm : index
  %top = arith.addi %start, %above : index
  %has_rows = arith.cmpi slt, %top, %end : index
  scf.if %has_rows {
    // Rows past the expert's end are zeros, which cost neither loads nor much power.
    %left_over = arith.subi %end, %top : index
    %own_ids = tile.slice %ids[%top] sizes [%left_over] : !Ids -> !tile.in<[?], i32>
    %my_ids = tile.load %own_ids[%c0] pad lowest : !tile.in<[?], i32> -> !MyIds
    %id_column = tile.reshape %my_ids : !MyIds -> !IdColumn
    %tokens = tile.broadcast %id_column : !IdColumn -> !Places
    %offsets = tile.iota 1 : !Places
    %depth = tile.dim %a, 1 : !A
    %steps = arith.ceildivui %depth, %bk : index
    %sums = scf.for %k = %c0 to %steps step %c1 iter_args(%so_far = %zeros) -> !Sums {
      %left = arith.muli %k, %bk : index
      %left32 = arith.index_cast %left : index to i32
      %lefts = tile.broadcast %left32 : i32 -> !Places
      %places = arith.addi %lefts, %offsets : !Places
      %x = tile.gather %a[%tokens, %places] : !A, !Places -> !TileA
      %y = tile.load %b[%expert, %k, %j] : !B -> !TileB
      %next = tile.matmul %x, %y, %so_far : !TileA, !TileB -> !Sums
      scf.yield %next : !Sums
    }
    %result = tile.convert %sums : !Sums -> !TileC
    %rows = arith.subi %end, %start : index
    %columns = tile.dim %c, 1 : !C
    %group = tile.slice %c[%start, %c0] sizes [%rows, %columns] : !C -> !Group
    %mine = tile.partition %group[%tile, %j] : !Group -> !Mine
    tile.store %result, %mine : !TileC, !Mine
  }
}
