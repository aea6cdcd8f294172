// Atomics are reduced within the block first, or issued as vectors.

// Keys are below 100, so with 77 bins some are dropped. 700 bins are too many for a copy.
// RUN: sim-matches-ref %s --kernel=bins --dim N=2500 --dim B=77 keys=random start=0 counts=iota least=iota weights=iota
// RUN: sim-matches-ref %s --kernel=bins --dim N=2500 --dim B=77 keys=random start=-9 counts=iota least=iota weights=iota
// RUN: sim-matches-ref %s --kernel=bins --dim N=2500 --dim B=700 keys=random start=5 counts=iota least=iota weights=iota
// RUN: tile-compile %s --kernel=bins --emit=ptx | FileCheck %s --check-prefix=BINS
// BINS-DAG: red.shared.add.u32
// BINS-DAG: red.shared.min.s32
// BINS-DAG: red.shared.add.f32
!Keys = !tile.in<[N], i32>
!Counts = !tile.acc<[B], i32>
!Weights = !tile.acc<[B], f32>
!Ints = tensor<1000xi32>
!Floats = tensor<1000xf32>
tile.kernel @bins(%keys: !Keys, %start: index, %counts: !Counts, %least: !Counts, %weights: !Weights)
    grid [N] by [1000] {
  %i = tile.id 0
  %k = tile.load %keys[%i] pad lowest : !Keys -> !Ints
  %places = tile.iota 0 : !Ints
  %size = tile.dim %counts, 0 : !Counts
  %shifted = tile.slice %counts[%start] sizes [%size] : !Counts -> !tile.acc<[?], i32>
  tile.scatter_accumulate add %places, %shifted[%k] : !Ints, !tile.acc<[?], i32>, !Ints
  tile.scatter_accumulate min %places, %least[%k] : !Ints, !Counts, !Ints
  %floats = arith.sitofp %places : !Ints to !Floats
  tile.scatter_accumulate add %floats, %weights[%k] : !Floats, !Weights, !Ints
}

// The acc's end cuts a vector.
// RUN: sim-matches-ref %s --kernel=rows --dim M=3 --dim N=1022 x=iota
// RUN: tile-compile %s --kernel=rows --emit=ptx --arch=sm_90 | FileCheck %s --check-prefix=VECTORS
// RUN: tile-compile %s --kernel=rows --emit=ptx --arch=sm_80 | FileCheck %s --check-prefix=SINGLE
// VECTORS: red.global.add.v4.f32
// SINGLE-NOT: red.global.add.v
// SINGLE: red.global.add.f32
tile.kernel @rows(%x: !tile.in<[M, N], f32>, %sums: !tile.acc<[N], f32>) grid [M, N] by [1, 512] {
  %i = tile.id 0
  %j = tile.id 1
  %v = tile.load %x[%i, %j] : !tile.in<[M, N], f32> -> tensor<512xf32>
  tile.accumulate add %v, %sums[%j] : tensor<512xf32>, !tile.acc<[N], f32>
}

// A thread loads 8 neighbours, which would take two atomics to each sector.
// RUN: sim-matches-ref %s --kernel=halves --dim M=3 --dim N=2040 x=iota
// RUN: tile-compile %s --kernel=halves --explain -o %t | FileCheck %s --check-prefix=HALVES
// HALVES:      load %x: 16-byte accesses
// HALVES-NEXT: a layout conversion stays within each warp, and takes 4096 bytes of shared memory
// RUN: tile-compile %s --kernel=halves --emit=ptx | FileCheck %s --check-prefix=WARP --implicit-check-not=bar.sync
// WARP: bar.warp.sync
// HALVES-NEXT: accumulate %sums: 16-byte accesses
tile.kernel @halves(%x: !tile.in<[M, N], bf16>, %sums: !tile.acc<[N], f32>) grid [M, N] by [1, 1024] {
  %i = tile.id 0
  %j = tile.id 1
  %v = tile.load %x[%i, %j] : !tile.in<[M, N], bf16> -> tensor<1024xbf16>
  %wide = arith.extf %v : tensor<1024xbf16> to tensor<1024xf32>
  tile.accumulate add %wide, %sums[%j] : tensor<1024xf32>, !tile.acc<[N], f32>
}

// Halves are added in pairs. Before sm_90 only f16 has an instruction for that, and a pair of bf16 takes one swap.
// DEFINE: %{index_add} = tile-compile %S/../../examples/index_add.mlir --kernel=index_add -D K=i64 --emit=ptx
// RUN: %{index_add} -D T=bf16 --arch=sm_90 | FileCheck %s --check-prefix=PAIRS --implicit-check-not=atom.
// RUN: %{index_add} -D T=f16 --arch=sm_80 | FileCheck %s --check-prefix=F16 --implicit-check-not=atom.
// RUN: %{index_add} -D T=bf16 --arch=sm_80 | FileCheck %s --check-prefix=SWAP
// PAIRS: red.global.add.noftz.v4.bf16x2
// F16:   red.global.add.noftz.f16x2
// SWAP:  fma.rn.bf16x2
// SWAP:  atom.global.cas.b32

// A store to an acc is as wide as any other, and needs no barrier.
// RUN: tile-compile %S/../../examples/paged_kv_cache.mlir -D T=bf16 -D D=128 -D S=16 --emit=ptx \
// RUN:   | FileCheck %s --check-prefix=STORES --implicit-check-not=bar.
// STORES-COUNT-2: st.relaxed.gpu.global.v4.b32
