// A sparse matrix in CSR form: row r has the values [starts[r], starts[r + 1]), each with its column.
!Starts = !tile.in<[R + 1], i32>
!Columns = !tile.in<[Z], i32>
!Values = !tile.in<[Z], f32>
!X = !tile.in<[C], f32>
!Y = !tile.out<[R], f32>
!Any = tensor<1xf32, #tile.dims<[S]>>
!AnyPlaces = tensor<1xi32, #tile.dims<[S]>>
!AnyFlags = tensor<1xi1, #tile.dims<[S]>>

// Adds to each sum the product at its place, if that lies before the end.
tile.func @add_products<S: shape>(%columns: !Columns, %values: !Values, %x: !X, %places: !AnyPlaces, %ends: !AnyPlaces,
    %sums: !Any) -> !Any {
  %nowhere = arith.constant dense<-1> : !AnyPlaces
  %exists = arith.cmpi slt, %places, %ends : !AnyPlaces
  %at = arith.select %exists, %places, %nowhere : !AnyFlags, !AnyPlaces
  %found = tile.gather %columns[%at] : !Columns, !AnyPlaces -> !AnyPlaces
  %a = tile.gather %values[%at] : !Values, !AnyPlaces -> !Any
  %column = arith.select %exists, %found, %nowhere : !AnyFlags, !AnyPlaces
  %b = tile.gather %x[%column] : !X, !AnyPlaces -> !Any
  %more = math.fma %a, %b, %sums : !Any
  tile.return %more : !Any
}

!Rows = tensor<1xi32, #tile.dims<[ROWS]>>
!RowFlags = tensor<1xi1, #tile.dims<[ROWS]>>
!RowSums = tensor<1xf32, #tile.dims<[ROWS]>>
!Column = tensor<1x1xi32, #tile.dims<[ROWS, 1]>>
!Places = tensor<1x1xi32, #tile.dims<[ROWS, LANES]>>
!Sums = tensor<1x1xf32, #tile.dims<[ROWS, LANES]>>
!LongPlaces = tensor<1xi32, #tile.dims<[ROWS * LANES]>>
!LongSums = tensor<1xf32, #tile.dims<[ROWS * LANES]>>
!MyY = !tile.part<[ROWS], f32>

// y = A x. An instance has ROWS rows. It goes along all of them together, LANES values at a time, for their first SHORT
// values. So that a long row does not hold the others up, the whole instance then finishes each such row in turn.
// The result is the same in every run. Where a few rows hold much of the matrix, use csr_matvec_even.
tile.kernel @csr_matvec<ROWS = 64, LANES = 8, SHORT = 8 * LANES>(%starts: !Starts, %columns: !Columns, %values: !Values,
    %x: !X, %y: !Y) grid [R] by [ROWS] where [Z <= 1073741824, SHORT mod LANES == 0] {
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %rows = tile.param ROWS : index
  %lanes = tile.param LANES : i32
  %short = tile.param SHORT : i32
  %width = tile.param ROWS * LANES : i32
  %no_sums = arith.constant dense<0.0> : !Sums
  %no_long_sums = arith.constant dense<0.0> : !LongSums
  %i = tile.id 0
  %top = arith.muli %i, %rows : index
  %second = arith.addi %top, %c1 : index
  %firsts = tile.load %starts[%i] : !Starts -> !Rows
  %ends = tile.window %starts[%second] : !Starts -> !Rows
  %lengths = arith.subi %ends, %firsts : !Rows
  %longest = tile.reduce max %lengths dim 0 : !Rows -> i32
  %reach = arith.minsi %longest, %short : i32

  %first_column = tile.reshape %firsts : !Rows -> !Column
  %end_column = tile.reshape %ends : !Rows -> !Column
  %all_firsts = tile.broadcast %first_column : !Column -> !Places
  %all_ends = tile.broadcast %end_column : !Column -> !Places
  %lane = tile.iota 1 : !Places
  %first_places = arith.addi %all_firsts, %lane : !Places
  %sums = scf.for %k = %zero to %reach step %lanes iter_args(%so_far = %no_sums) -> !Sums : i32 {
    %ks = tile.broadcast %k : i32 -> !Places
    %places = arith.addi %first_places, %ks : !Places
    %next = tile.call @add_products(%columns, %values, %x, %places, %all_ends, %so_far)
        : (!Columns, !Values, !X, !Places, !Places, !Sums) -> !Sums
    scf.yield %next : !Sums
  }
  %short_sums = tile.reduce add %sums dim 1 : !Sums -> !RowSums

  %row_numbers = tile.iota 0 : !Rows
  %shorts = tile.broadcast %short : i32 -> !Rows
  %is_long = arith.cmpi sgt, %lengths, %shorts : !Rows
  %no_row = arith.constant dense<-1> : !Rows
  %long_rows = arith.select %is_long, %row_numbers, %no_row : !RowFlags, !Rows
  %done:3 = scf.while (%left = %long_rows, %totals = %short_sums) : (!Rows, !RowSums) -> (!Rows, !RowSums, i32) {
    %last = tile.reduce max %left dim 0 : !Rows -> i32
    %any = arith.cmpi sge, %last, %zero : i32
    scf.condition(%any) %left, %totals, %last : !Rows, !RowSums, i32
  } do {
  ^bb0(%left: !Rows, %totals: !RowSums, %last: i32):
    %own = arith.index_cast %last : i32 to index
    %row = arith.addi %top, %own : index
    %next_row = arith.addi %second, %own : index
    %first = tile.load %starts[%row] : !Starts -> i32
    %end = tile.load %starts[%next_row] : !Starts -> i32
    %from = arith.addi %first, %short : i32
    %long_ends = tile.broadcast %end : i32 -> !LongPlaces
    %long_lane = tile.iota 0 : !LongPlaces
    %long_sums = scf.for %k = %from to %end step %width iter_args(%so_far = %no_long_sums) -> !LongSums : i32 {
      %ks = tile.broadcast %k : i32 -> !LongPlaces
      %places = arith.addi %ks, %long_lane : !LongPlaces
      %next = tile.call @add_products(%columns, %values, %x, %places, %long_ends, %so_far)
          : (!Columns, !Values, !X, !LongPlaces, !LongPlaces, !LongSums) -> !LongSums
      scf.yield %next : !LongSums
    }
    %rest = tile.reduce add %long_sums dim 0 : !LongSums -> f32
    %rests = tile.broadcast %rest : f32 -> !RowSums
    %lasts = tile.broadcast %last : i32 -> !Rows
    %is_this = arith.cmpi eq, %row_numbers, %lasts : !Rows
    %added = arith.addf %totals, %rests : !RowSums
    %new_totals = arith.select %is_this, %added, %totals : !RowFlags, !RowSums
    %others = arith.select %is_this, %no_row, %left : !RowFlags, !Rows
    scf.yield %others, %new_totals : !Rows, !RowSums
  }
  %mine = tile.partition %y[%i] : !Y -> !MyY
  tile.store %done#1, %mine : !RowSums, !MyY
}

!Table = !tile.in<[L], i32>

// The row of each place, if that is among the `count` rows from `first` on. By binary search.
tile.func @row_of<S: shape>(%starts: !Table, %places: !AnyPlaces, %first: i32, %count: i32) -> !AnyPlaces {
  %one = arith.constant 1 : i32
  %firsts = tile.broadcast %first : i32 -> !AnyPlaces
  %found:2 = scf.while (%rows = %firsts, %left = %count) : (!AnyPlaces, i32) -> (!AnyPlaces, i32) {
    %several = arith.cmpi sgt, %left, %one : i32
    scf.condition(%several) %rows, %left : !AnyPlaces, i32
  } do {
  ^bb0(%rows: !AnyPlaces, %left: i32):
    %half = arith.shrui %left, %one : i32
    %halves = tile.broadcast %half : i32 -> !AnyPlaces
    %middles = arith.addi %rows, %halves : !AnyPlaces
    %entries = tile.gather %starts[%middles] : !Table, !AnyPlaces -> !AnyPlaces
    %reached = arith.cmpi sle, %entries, %places : !AnyPlaces
    %new_rows = arith.select %reached, %middles, %rows : !AnyFlags, !AnyPlaces
    %rest = arith.subi %left, %half : i32
    scf.yield %new_rows, %rest : !AnyPlaces, i32
  }
  tile.return %found#0 : !AnyPlaces
}

!Two = tensor<2x1xi32>
!Probes = tensor<1x1xi32, #tile.dims<[2, WAYS]>>
!ProbeFlags = tensor<1x1xi1, #tile.dims<[2, WAYS]>>

// The rows of two places, among all `count`. Each step waits for memory, so it tries many entries at once.
tile.func @rows_of_two<WAYS>(%starts: !Table, %places: !Two, %count: i32) -> !Two {
  %one = arith.constant 1 : i32
  %ways = tile.param WAYS : i32
  %first_rows = arith.constant dense<0> : !Two
  %no_rows = arith.constant dense<0> : !Probes
  %which = tile.iota 1 : !Probes
  %keys = tile.broadcast %places : !Two -> !Probes
  %last = arith.subi %count, %one : i32
  %lasts = tile.broadcast %last : i32 -> !Probes
  %found:2 = scf.while (%rows = %first_rows, %left = %count) : (!Two, i32) -> (!Two, i32) {
    %several = arith.cmpi sgt, %left, %one : i32
    scf.condition(%several) %rows, %left : !Two, i32
  } do {
  ^bb0(%rows: !Two, %left: i32):
    %step = arith.ceildivui %left, %ways : i32
    %steps = tile.broadcast %step : i32 -> !Probes
    %ahead = arith.muli %which, %steps : !Probes
    %firsts = tile.broadcast %rows : !Two -> !Probes
    %anywhere = arith.addi %firsts, %ahead : !Probes
    %probes = arith.minsi %anywhere, %lasts : !Probes
    %entries = tile.gather %starts[%probes] : !Table, !Probes -> !Probes
    %reached = arith.cmpi sle, %entries, %keys : !Probes
    %candidates = arith.select %reached, %probes, %no_rows : !ProbeFlags, !Probes
    %new_rows = tile.reduce max %candidates dim 1 : !Probes -> !Two
    scf.yield %new_rows, %step : !Two, i32
  }
  tile.return %found#0 : !Two
}

!Run = tensor<1xf32, #tile.dims<[BZ]>>
!RunPlaces = tensor<1xi32, #tile.dims<[BZ]>>
!RunFlags = tensor<1xi1, #tile.dims<[BZ]>>

// y += A x. An instance has BZ values, whatever rows they are in, so all have the same work and read whole vectors. It
// finds their rows, sums within each row by a scan, and adds each row's last sum to y.
tile.kernel @csr_matvec_even<BZ = 1024, WAYS = 8>(%starts: !Starts, %columns: !Columns, %values: !Values, %x: !X,
    %y: !tile.acc<[R], f32>) grid [Z] by [BZ] where [Z <= 1073741824, R <= 1073741824] attributes {warps = 4} {
  %one = arith.constant 1 : i32
  %ones = arith.constant dense<1> : !RunPlaces
  %nowhere = arith.constant dense<-1> : !RunPlaces
  %bz = tile.param BZ : i32
  %i = tile.id 0
  %my_columns = tile.load %columns[%i] : !Columns -> !RunPlaces
  %a = tile.load %values[%i] : !Values -> !Run
  %b = tile.gather %x[%my_columns] : !X, !RunPlaces -> !Run

  %i32 = arith.index_cast %i : index to i32
  %first = arith.muli %i32, %bz : i32
  %height = tile.dim %y, 0 : !tile.acc<[R], f32>
  %all_rows = arith.index_cast %height : index to i32
  %which = tile.iota 0 : !Two
  %reach = tile.param BZ - 1 : !Two
  %steps = arith.muli %which, %reach : !Two
  %twice = tile.broadcast %first : i32 -> !Two
  %edges = arith.addi %twice, %steps : !Two
  %edge_rows = tile.call @rows_of_two<WAYS = WAYS>(%starts, %edges, %all_rows) : (!Starts, !Two, i32) -> !Two
  %both = tile.reshape %edge_rows : !Two -> tensor<2xi32>
  %top = tile.reduce min %both dim 0 : tensor<2xi32> -> i32
  %bottom = tile.reduce max %both dim 0 : tensor<2xi32> -> i32
  %gap = arith.subi %bottom, %top : i32
  %count = arith.addi %gap, %one : i32
  %along = tile.iota 0 : !RunPlaces
  %firsts = tile.broadcast %first : i32 -> !RunPlaces
  %places = arith.addi %firsts, %along : !RunPlaces
  %rows = tile.call @row_of(%starts, %places, %top, %count) : (!Starts, !RunPlaces, i32, i32) -> !RunPlaces

  %products = arith.mulf %a, %b : !Run
  %same_rows, %sums = tile.scan %rows, %products dim 0 : !RunPlaces, !Run {
  ^bb0(%earlier_row: i32, %earlier: f32, %row: i32, %later: f32):
    %same = arith.cmpi eq, %earlier_row, %row : i32
    %added = arith.addf %earlier, %later : f32
    %sum = arith.select %same, %added, %later : f32
    tile.yield %row, %sum : i32, f32
  }
  %next_rows = arith.addi %rows, %ones : !RunPlaces
  %ends = tile.gather %starts[%next_rows] : !Starts, !RunPlaces -> !RunPlaces
  %past = arith.addi %first, %bz : i32
  %pasts = tile.broadcast %past : i32 -> !RunPlaces
  %stops = arith.minsi %ends, %pasts : !RunPlaces
  %next_places = arith.addi %places, %ones : !RunPlaces
  %is_last = arith.cmpi eq, %next_places, %stops : !RunPlaces
  %targets = arith.select %is_last, %rows, %nowhere : !RunFlags, !RunPlaces
  tile.scatter_accumulate add %sums, %y[%targets] : !Run, !tile.acc<[R], f32>, !RunPlaces
}

!InPlace = !tile.out<[Z], f32>
!Row = !tile.out<[?], f32>
!MyRow = !tile.part<[?], f32>

// Divides each row by its sum, in place. A thread has one row, so this suits short ones.
tile.kernel @csr_normalize(%starts: !Starts, %sums: !Y, %values: !InPlace) threads [128] {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %r = tile.id 0
  %start, %end = tile.segment %starts[%r] : !Starts
  %length = arith.subi %end, %start : index
  %row = tile.slice %values[%start] sizes [%length] : !InPlace -> !Row
  %mine = tile.partition %row[%c0] : !Row -> !MyRow
  %sum = scf.for %k = %c0 to %length step %c1 iter_args(%so_far = %zero) -> f32 {
    %value = tile.load %mine[%k] : !MyRow -> f32
    %next = arith.addf %so_far, %value : f32
    scf.yield %next : f32
  }
  scf.for %k = %c0 to %length step %c1 {
    %value = tile.load %mine[%k] : !MyRow -> f32
    %share = arith.divf %value, %sum : f32
    tile.store %share, %mine[%k] : f32, !MyRow
  }
  %my_sum = tile.partition %sums[%r] : !Y -> !tile.part<[1], f32>
  tile.store %sum, %my_sum : f32, !tile.part<[1], f32>
}
