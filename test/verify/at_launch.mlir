// What check_at_launch accepts, what a launch then decides, and what it cannot take on.
// RUN: rm -rf %t && split-file %s %t
// RUN: tile-opt --tile-verify --verify-diagnostics %t/refused.mlir

// RUN: sim-matches-ref %t/triangle.mlir --dim G=10 g=0
// RUN: tile-run %t/triangle.mlir --device=ref --dim G=10 g=0 | FileCheck %s --check-prefix=TRIANGLE
// TRIANGLE: [6, 7, 8, 9]]
// RUN: not tile-run %t/triangle.mlir --device=ref --dim G=300 g=0 2>&1 | FileCheck %s --check-prefix=WRAPS
// WRAPS: triangle.mlir:{{[0-9:]+}} instances (0) and (256) both own element [0, 0] of %y when G = 300

// Pieces of two sizes, and a run beside them.
// RUN: tile-run %t/mixed.mlir --device=ref --dim N=12 shift=0
// RUN: not tile-run %t/mixed.mlir --device=ref --dim N=12 shift=1 2>&1 | FileCheck %s --check-prefix=MIXED
// MIXED: instances (0) and (1) both own element [6] of %y when N = 12 and %shift = 1

// RUN: tile-run %t/cache.mlir --device=ref --dim B=2 --dim S=4 position=1 stride=1
// RUN: not tile-run %t/cache.mlir --device=ref --dim B=2 --dim S=4 position=iota stride=0 2>&1 \
// RUN:   | FileCheck %s --check-prefix=DATA
// DATA: depending on data, instances (0) and (1) may both own element [0, 0] of %y
// RUN: not tile-run %t/maybe_run.mlir --device=ref --dim N=4 shift=1 wanted=0 2>&1 | FileCheck %s --check-prefix=MAYBE
// MAYBE: depending on data, instances (0) and (1) may both own element [2] of %y

// RUN: tile-run %t/divides.mlir --device=ref --dim N=4 by=1
// RUN: not tile-run %t/divides.mlir --device=ref --dim N=4 by=0 2>&1 | FileCheck %s --check-prefix=UNDEFINED
// UNDEFINED: what instance (0) owns depends on an undefined value, such as a quotient by 0, when N = 4 and %by = 0

//--- triangle.mlir
tile.kernel @triangle(%g: !tile.in<[G], i8>, %y: !tile.out<[4, 4], i8>) grid [G] attributes {check_at_launch} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %id = tile.id 0
  %byte = arith.index_cast %id : index to i8
  %number = arith.index_castui %byte : i8 to index
  %at:2 = scf.while (%row = %c0, %column = %number) : (index, index) -> (index, index) {
    %past = arith.cmpi sgt, %column, %row : index
    scf.condition(%past) %row, %column : index, index
  } do {
  ^bb0(%row: index, %column: index):
    %below = arith.addi %row, %c1 : index
    %rest = arith.subi %column, %below : index
    scf.yield %below, %rest : index, index
  }
  %mine = tile.partition %y[%at#0, %at#1] : !tile.out<[4, 4], i8> -> !tile.part<[1, 1], i8>
  tile.store %byte, %mine : i8, !tile.part<[1, 1], i8>
}

//--- mixed.mlir
!Y = !tile.out<[N], f32>
tile.kernel @mixed(%shift: index, %y: !Y) grid [2] attributes {check_at_launch} {
  %c2 = arith.constant 2 : index
  %i = tile.id 0
  %base, %run = tile.partition_flat %y : !Y -> !tile.part<[?], f32>
  %at = arith.addi %i, %shift : index
  %six = tile.partition %y[%at] : !Y -> !tile.part<[6], f32>
  %half = arith.divui %base, %c2 : index
  %two = tile.partition %y[%half] : !Y -> !tile.part<[2], f32>
}

//--- cache.mlir
!Y = !tile.out<[B, S], f32>
tile.kernel @cache(%stride: index, %position: !tile.in<[B], i32>, %y: !Y) grid [B] attributes {check_at_launch} {
  %i = tile.id 0
  %row = arith.muli %i, %stride : index
  %loaded = tile.load %position[%i] : !tile.in<[B], i32> -> i32
  %column = arith.index_cast %loaded : i32 to index
  %mine = tile.partition %y[%row, %column] : !Y -> !tile.part<[1, 1], f32>
}

//--- maybe_run.mlir
!Y = !tile.out<[N], f32>
tile.kernel @maybe_run(%shift: index, %wanted: !tile.in<[2], i1>, %y: !Y) grid [2] attributes {check_at_launch} {
  %i = tile.id 0
  %is_wanted = tile.load %wanted[%i] : !tile.in<[2], i1> -> i1
  scf.if %is_wanted {
    %base, %run = tile.partition_flat %y : !Y -> !tile.part<[?], f32>
  }
  %at = arith.addi %i, %shift : index
  %two = tile.partition %y[%at] : !Y -> !tile.part<[2], f32>
}

//--- divides.mlir
tile.kernel @divides(%by: index, %y: !tile.out<[N], f32>) grid [N] attributes {check_at_launch} {
  %i = tile.id 0
  %at = arith.divsi %i, %by : index
  %mine = tile.partition %y[%at] : !tile.out<[N], f32> -> !tile.part<[1], f32>
}

//--- refused.mlir
!Y = !tile.out<[M, N], f32>
!Cell = !tile.part<[1, 1], f32>

// expected-note @+1 {{add attributes {check_at_launch} to have each launch checked, make %y a !tile.acc}}
tile.kernel @suggested(%y: !Y) grid [M] {
  %i = tile.id 0
  // expected-note @+1 {{hangs on this value}}
  %ones = math.ctpop %i : index
  // expected-error @+1 {{cannot prove that instances take disjoint pieces of %y}}
  %mine = tile.partition %y[%ones, %ones] : !Y -> !Cell
}

tile.kernel @suggested_by_a_witness(%k: index, %y: !Y) grid [M] {
  %i = tile.id 0
  %row = arith.minsi %i, %k : index
  // expected-error @+1 {{and %k = 0; rule that out with 'where', or add attributes {check_at_launch} to have}}
  %mine = tile.partition %y[%row, %row] : !Y -> !Cell
}

// expected-note @+1 {{check_at_launch follows only integer arithmetic on ids, sizes and scalar arguments; make %y}}
tile.kernel @rows_from_data(%to: !tile.in<[M], i32>, %y: !Y) grid [M, N] attributes {check_at_launch} {
  %i = tile.id 0
  %j = tile.id 1
  // expected-note @+1 {{hangs on this value, which comes from memory}}
  %loaded = tile.load %to[%i] : !tile.in<[M], i32> -> i32
  %row = arith.index_cast %loaded : i32 to index
  // expected-error @+1 {{cannot prove that instances take disjoint pieces of %y}}
  %mine = tile.partition %y[%row, %j] : !Y -> !Cell
}
