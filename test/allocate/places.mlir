// Rings that are not live together share their place, and scratch space lies above whatever is live.
// RUN: tile-opt %s --tile-normalize=arch=sm_80 --tile-allocate | sed -n '/variant ".*_v0"/,/^  }/p' | FileCheck %s
// RUN: sim-matches-ref %s --arch=sm_80 --dim M=2 --dim N=7000 x=random trips=5

// CHECK:     after "allocate" {{.*}} shared_bytes = 32768
// CHECK:     tile_gpu.ring 4 x [tensor<1024xi32, {{.*}} {offset = 0 :
// CHECK:     tile.reduce add {{.*}} {tile_gpu.scratch = 16384 :
// CHECK:     tile_gpu.ring 4 x [tensor<2048xi32, {{.*}} {offset = 0 :
// CHECK:     tile.reduce xor {{.*}} {tile_gpu.scratch = 32768 :
// CHECK:     tile.reduce max
// CHECK-NOT: scratch
!In = !tile.in<[M, N], i32>
tile.kernel @twice(%x: !In, %trips: index, %y: !tile.out<[M], i32>) grid [M] attributes {warps = 4} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %i = tile.id 0
  %first = scf.for %k = %c0 to %trips step %c1 iter_args(%so_far = %zero) -> i32 {
    %v = tile.load %x[%i, %k] : !In -> tensor<1024xi32>
    %sum = tile.reduce add %v dim 0 : tensor<1024xi32> -> i32
    %next = arith.xori %so_far, %sum : i32
    scf.yield %next : i32
  }
  %second = scf.for %k = %c0 to %trips step %c1 iter_args(%so_far = %first) -> i32 {
    %v = tile.load %x[%i, %k] : !In -> tensor<2048xi32>
    %bits = tile.reduce xor %v dim 0 : tensor<2048xi32> -> i32
    %next = arith.subi %bits, %so_far : i32
    scf.yield %next : i32
  }
  %v = tile.load %x[%i, %c0] : !In -> tensor<1024xi32>
  %top = tile.reduce max %v dim 0 : tensor<1024xi32> -> i32
  %all = arith.addi %second, %top : i32
  %mine = tile.partition %y[%i] : !tile.out<[M], i32> -> !tile.part<[1], i32>
  tile.store %all, %mine : i32, !tile.part<[1], i32>
}

// All that the roles use lives throughout: the rings, the buffers of the stores, and last the mbarriers.
// RUN: tile-opt %root/test/check/Inputs/two_products.mlir --tile-normalize --tile-allocate | \
// RUN:   sed -n '/variant ".*_v0"/,/^  }/p' | FileCheck %s --check-prefix=ROLES
// ROLES:      ring 2 x {{.*}} {mbarriers = 114688 : i64, offset = 0 :
// ROLES-NEXT: ring 8 x {{.*}} {mbarriers = 114720 : i64, {{.*}}offset = 16384 :
// ROLES-NEXT: ring 8 x {{.*}} {mbarriers = 114848 : i64, {{.*}}offset = 32768 :
// ROLES-NEXT: roles attributes {barrier = 1 : i64, {{.*}}offset = 49152 : {{.*}}turn_barriers = 2
