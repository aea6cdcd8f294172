// Misaligned runs move as aligned chunks through shared memory. sim refuses any byte outside a tensor, and reports a
// touch of another instance's element as a race.

// RUN: tile-compile %s --kernel=rows -D T=bf16 -D N=781 -D ROWS=8 --explain | FileCheck %s
// CHECK: no spills
// CHECK-NEXT: load %x: 16-byte accesses, as the tile is one run that goes through shared memory
// CHECK: store %y: 16-byte accesses, as the tile is one run
// CHECK: assumes nothing

// Whole tiles and a last one of 3 rows; every start within a chunk; a last tile within one chunk; vectors of 4 bytes.
// RUN: sim-matches-ref %s --kernel=rows -D T=bf16 -D N=781 -D ROWS=8 --dim M=19 x=random
// RUN: sim-matches-ref %s --kernel=rows -D T=i8 -D N=1021 -D ROWS=1 --dim M=17 x=random
// RUN: sim-matches-ref %s --kernel=rows -D T=i8 -D N=3 -D ROWS=171 --dim M=172 x=random
// RUN: sim-matches-ref %s --kernel=rows -D T=f16 -D N=22 -D ROWS=33 --dim M=70 x=random
// RUN: sim-matches-ref %s --kernel=rows -D T=f64 -D N=5 -D ROWS=37 --dim M=80 x=random
// RUN: sim-matches-ref %s --kernel=rows -D T=i1 -D N=77 -D ROWS=9 --dim M=20 x=random --arch=sm_80
!Rows = tensor<1x1x!tile.var<T>, #tile.dims<[ROWS, N]>>
!In = !tile.in<[M, N], !tile.var<T>>
!Out = !tile.out<[M, N], !tile.var<T>>
!Mine = !tile.part<[ROWS, N], !tile.var<T>>
tile.kernel @rows<T: type, N, ROWS>(%x: !In, %y: !Out) grid [M] by [ROWS] {
  %c0 = arith.constant 0 : index
  %i = tile.id 0
  %v = tile.load %x[%i, %c0] : !In -> !Rows
  %mine = tile.partition %y[%i, %c0] : !Out -> !Mine
  tile.store %v, %mine : !Rows, !Mine
}

// Padding before the run, after it, on both sides, and throughout.
// RUN: sim-matches-ref %s --kernel=padded --dim M=9 --dim N=1001 x=random start=-5
// RUN: sim-matches-ref %s --kernel=padded --dim M=9 --dim N=1001 x=random start=700
// RUN: sim-matches-ref %s --kernel=padded --dim M=9 --dim N=3 x=random start=-301
// RUN: sim-matches-ref %s --kernel=padded --dim M=9 --dim N=1001 x=random start=-9223372036854775807
!Halves = !tile.in<[M, N], i16>
!Windows = !tile.out<[M, 601], i16>
!MyWindow = !tile.part<[1, 601], i16>
tile.kernel @padded(%x: !Halves, %start: index, %y: !Windows) grid [M] {
  %c0 = arith.constant 0 : index
  %i = tile.id 0
  %v = tile.window %x[%i, %start] pad lowest : !Halves -> tensor<601xi16>
  %mine = tile.partition %y[%i, %c0] : !Windows -> !MyWindow
  tile.store %v, %mine : tensor<601xi16>, !MyWindow
}

// Each load reads what other threads have just stored, through the same shared memory.
// RUN: sim-matches-ref %s --kernel=in_place --dim M=3 y=random
tile.kernel @in_place(%y: !Windows) grid [M] attributes {warps = 3} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %i = tile.id 0
  %mine = tile.partition %y[%i, %c0] : !Windows -> !MyWindow
  %seven = arith.constant 7 : i16
  tile.store %seven, %mine[%c0, %c3] : i16, !MyWindow
  scf.for %k = %c0 to %c3 step %c1 {
    %v = tile.window %mine[%c0, %k] pad one : !MyWindow -> tensor<601xi16>
    %w = arith.addi %v, %v : tensor<601xi16>
    tile.store %w, %mine : tensor<601xi16>, !MyWindow
  }
}

// Taps in misaligned rows share single loads: four taps of a thread's 2x2 elements take 3x3.
// RUN: sim-matches-ref %examples/pooling.mlir -D T=bf16 -D BH=28 -D BW=28 --dim P=2 --dim H=61 --dim W=55 --dim OH=31 \
// RUN:   --dim OW=28 x=random
// RUN: tile-compile %s --kernel=taps --emit=ptx | sed -n '/entry.*_v0/,/^}/p' | grep -c 'ld.global' | grep -x 9
// RUN: sim-matches-ref %s --kernel=taps x=random row=-1 left=-1
// RUN: sim-matches-ref %s --kernel=taps x=random row=9 left=0
// RUN: sim-matches-ref %s --kernel=taps x=random row=0 left=536870912
// RUN: sim-matches-ref %s --kernel=taps x=random row=-9223372036854775808 left=0
// RUN: sim-matches-ref %s --kernel=taps x=random row=9223372036854775807 left=-131073
!Field = !tile.in<[11, 37], i16>
!Patch = tensor<4x32xi16>
tile.kernel @taps(%x: !Field, %row: index, %left: index, %y: !tile.out<[4, 32], i16>) grid [1] attributes {warps = 1} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %column = arith.muli %left, %c8 : index
  %above = arith.subi %row, %c1 : index
  %next = arith.addi %column, %c1 : index
  %a = tile.window %x[%row, %column] pad lowest : !Field -> !Patch
  %b = tile.window %x[%above, %column] pad lowest : !Field -> !Patch
  %c = tile.window %x[%row, %next] pad lowest : !Field -> !Patch
  %d = tile.window %x[%above, %next] pad lowest : !Field -> !Patch
  %ab = arith.subi %a, %b : !Patch
  %cd = arith.muli %c, %d : !Patch
  %all = arith.addi %ab, %cd : !Patch
  %mine = tile.partition %y[%c0, %c0] : !tile.out<[4, 32], i16> -> !tile.part<[4, 32], i16>
  tile.store %all, %mine : !Patch, !tile.part<[4, 32], i16>
}
