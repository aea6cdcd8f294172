// A region that is one commuting op on each operand folds a thread's registers first, as a built-in kind does.
// RUN: tile-compile %s -D N=512 -D warps=1 --emit=ptx | sed -n '/entry.*_v0/,/^}/p' | grep -c shfl | grep -qx 10

// The slots past the end of the row change neither result. NaN is the only float that `maxnumf` leaves out.
// RUN: tile-run %s --device=sim -D N=37 x=nan k=iota | FileCheck %s --check-prefix=NANS
// NANS: top = [nan]
// NANS: all = [0]
// RUN: tile-run %s --device=sim -D N=4500 -D warps=12 x=-inf k=-1 | FileCheck %s --check-prefix=LEAST
// LEAST: top = [-inf]
// LEAST: all = [-1]
!Floats = tensor<1xf32, #tile.dims<[N]>>
!Words = tensor<1xi32, #tile.dims<[N]>>
tile.kernel @both<N>(%x: !tile.in<[N], f32>, %k: !tile.in<[N], i32>, %top: !tile.out<[1], f32>,
    %all: !tile.out<[1], i32>) grid [1] {
  %c0 = arith.constant 0 : index
  %floats = tile.load %x[%c0] : !tile.in<[N], f32> -> !Floats
  %words = tile.load %k[%c0] : !tile.in<[N], i32> -> !Words
  %greatest, %common = tile.reduce %floats, %words dim 0 : !Floats, !Words -> f32, i32 {
  ^bb0(%a: f32, %p: i32, %b: f32, %q: i32):
    %c = arith.maxnumf %b, %a : f32
    %r = arith.andi %p, %q : i32
    tile.yield %c, %r : f32, i32
  }
  %my_top = tile.partition %top[%c0] : !tile.out<[1], f32> -> !tile.part<[1], f32>
  %my_all = tile.partition %all[%c0] : !tile.out<[1], i32> -> !tile.part<[1], i32>
  tile.store %greatest, %my_top : f32, !tile.part<[1], f32>
  tile.store %common, %my_all : i32, !tile.part<[1], i32>
}
