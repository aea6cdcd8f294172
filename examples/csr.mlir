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

!Some = tensor<64xi32>
!Tops = !tile.acc<[T], i32>

// Prepares csr_matvec_even: finds the row in which each run of BZ values starts, and clears y. An instance looks for the
// runs that start in its own rows.
tile.kernel @csr_find_runs<BZ = 1024, ROWS = 2048>(%starts: !Starts, %tops: !Tops, %y: !Y) grid [R] by [ROWS]
    where [R <= 1073741824] {
  %width = arith.constant 64 : i32
  %nowhere = arith.constant dense<-1> : !Some
  %zeros = arith.constant dense<0.0> : !RowSums
  %rows = tile.param ROWS : index
  %bz = tile.param BZ : i32
  %bzs = tile.param BZ : !Some
  %i = tile.id 0
  %top = arith.muli %i, %rows : index
  %past = arith.addi %top, %rows : index
  %height = tile.dim %y, 0 : !Y
  %bottom = arith.minsi %past, %height : index
  %first = tile.load %starts[%top] : !Starts -> i32
  %end = tile.load %starts[%bottom] : !Starts -> i32
  %first_run = arith.ceildivui %first, %bz : i32
  %end_run = arith.ceildivui %end, %bz : i32
  %first_row = arith.index_cast %top : index to i32
  %end_row = arith.index_cast %bottom : index to i32
  %count = arith.subi %end_row, %first_row : i32
  %along = tile.iota 0 : !Some
  %end_runs = tile.broadcast %end_run : i32 -> !Some
  scf.for %run = %first_run to %end_run step %width : i32 {
    %from = tile.broadcast %run : i32 -> !Some
    %runs = arith.addi %from, %along : !Some
    %places = arith.muli %runs, %bzs : !Some
    %found = tile.call @row_of(%starts, %places, %first_row, %count) : (!Starts, !Some, i32, i32) -> !Some
    %is_mine = arith.cmpi slt, %runs, %end_runs : !Some
    %targets = arith.select %is_mine, %runs, %nowhere : tensor<64xi1>, !Some
    tile.scatter_accumulate store %found, %tops[%targets] : !Some, !Tops, !Some
  }
  %mine = tile.partition %y[%i] : !Y -> !MyY
  tile.store %zeros, %mine : !RowSums, !MyY
}

!Run = tensor<1xf32, #tile.dims<[BZ]>>
!RunPlaces = tensor<1xi32, #tile.dims<[BZ]>>

// y += A x. An instance has BZ values, whatever rows they are in, so all have the same work and read whole vectors. It
// finds their rows, sums within each row by a scan, and adds each row's last sum to y, ROWS rows at a time.
tile.kernel @csr_matvec_even<BZ = 1024, ROWS = 128>(%starts: !Starts, %tops: !tile.in<[Z ceildiv BZ], i32>, %columns: !Columns,
    %values: !Values, %x: !X, %y: !tile.acc<[R], f32>)
    grid [Z] by [BZ] where [Z <= 1073741824, R <= 1073741824] attributes {warps = 4} {
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  %bz = tile.param BZ : i32
  %i = tile.id 0
  %my_columns = tile.load %columns[%i] : !Columns -> !RunPlaces
  %a = tile.load %values[%i] : !Values -> !Run

  %i32 = arith.index_cast %i : index to i32
  %first = arith.muli %i32, %bz : i32
  %height = tile.dim %y, 0 : !tile.acc<[R], f32>
  %all_rows = arith.index_cast %height : index to i32
  %last_row = arith.subi %all_rows, %one : i32
  %next = arith.addi %i, %c1 : index
  %top = tile.load %tops[%i] : !tile.in<[Z ceildiv BZ], i32> -> i32
  %next_top = tile.load %tops[%next] pad highest : !tile.in<[Z ceildiv BZ], i32> -> i32
  %bottom = arith.minsi %next_top, %last_row : i32
  %gap = arith.subi %bottom, %top : i32
  %count = arith.addi %gap, %one : i32
  %along = tile.iota 0 : !RunPlaces
  %firsts = tile.broadcast %first : i32 -> !RunPlaces
  %places = arith.addi %firsts, %along : !RunPlaces
  %rows = tile.call @row_of(%starts, %places, %top, %count) : (!Starts, !RunPlaces, i32, i32) -> !RunPlaces

  %b = tile.gather %x[%my_columns] : !X, !RunPlaces -> !Run
  %products = arith.mulf %a, %b : !Run
  %same_rows, %sums = tile.scan %rows, %products dim 0 : !RunPlaces, !Run {
  ^bb0(%earlier_row: i32, %earlier: f32, %row: i32, %later: f32):
    %same = arith.cmpi eq, %earlier_row, %row : i32
    %added = arith.addf %earlier, %later : f32
    %sum = arith.select %same, %added, %later : f32
    tile.yield %row, %sum : i32, f32
  }

  %past = arith.addi %first, %bz : i32
  %pasts = tile.broadcast %past : i32 -> !Rows
  %origins = tile.broadcast %first : i32 -> !Rows
  %ones = arith.constant dense<1> : !Rows
  %nowhere = arith.constant dense<-1> : !Rows
  %down = tile.iota 0 : !Rows
  %width = tile.param ROWS : i32
  %end_row = arith.addi %bottom, %one : i32
  scf.for %row = %top to %end_row step %width : i32 {
    %from = tile.broadcast %row : i32 -> !Rows
    %some = arith.addi %from, %down : !Rows
    %next_rows = arith.addi %some, %ones : !Rows
    %begins = tile.gather %starts[%some] : !Starts, !Rows -> !Rows
    %ends = tile.gather %starts[%next_rows] : !Starts, !Rows -> !Rows
    %stops = arith.minsi %ends, %pasts : !Rows
    %lengths = arith.subi %stops, %origins : !Rows
    %lasts = arith.subi %lengths, %ones : !Rows
    %totals = tile.take %sums[%lasts] dim 0 : !Run, !Rows -> !RowSums
    %has_values = arith.cmpi slt, %begins, %stops : !Rows
    %targets = arith.select %has_values, %some, %nowhere : !RowFlags, !Rows
    tile.scatter_accumulate add %totals, %y[%targets] : !RowSums, !tile.acc<[R], f32>, !Rows
  }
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
