// RUN: tile-compile %s --arch=sm_90 --emit=ptx -o - | FileCheck %s
// RUN: tile-compile %s --arch=sm_90 --emit=ptx -o - | FileCheck %s --check-prefix=RELEASE

// The threads' own reads of a stage are fenced before TMA may fill it again.
// RELEASE:     ldmatrix
// RELEASE-NOT: mbarrier.arrive
// RELEASE:     fence.proxy.async
// RELEASE:     mbarrier.arrive

// Bytes that are contiguous across the depth come by ldmatrix, and become bf16 in pairs without passing through f32.
// CHECK:          .entry product_v0
// CHECK:          setmaxnreg.inc
// CHECK:          mbarrier.arrive
// CHECK-NOT:      ld.shared
// CHECK:          ldmatrix.sync.aligned.m8n8.x{{[24]}}.trans
// CHECK-NOT:      {{ld.shared|cvt.rn}}
// CHECK-COUNT-16: fma.rn.bf16x2
// CHECK-NOT:      cvt.rn
// CHECK:          wgmma.mma_async
// CHECK:          .entry product_v1
!A = !tile.in<[M, 64], bf16>
!B = !tile.in<[64, N], i8>
!C = !tile.out<[M, N], f32>
!Sums = tensor<128x128xf32>
tile.kernel @product(%a: !A, %b: !B, %c: !C) grid [M, N] by [128, 128] {
  %c0 = arith.constant 0 : index
  %zeros = arith.constant dense<0.0> : !Sums
  %i = tile.id 0
  %j = tile.id 1
  %x = tile.load %a[%i, %c0] : !A -> tensor<128x64xbf16>
  %bytes = tile.load %b[%c0, %j] : !B -> tensor<64x128xi8>
  %y = tile.convert %bytes : tensor<64x128xi8> -> tensor<64x128xbf16>
  %sums = tile.matmul %x, %y, %zeros : tensor<128x64xbf16>, tensor<64x128xbf16> -> !Sums
  %mine = tile.partition %c[%i, %j] : !C -> !tile.part<[128, 128], f32>
  tile.store %sums, %mine : !Sums, !tile.part<[128, 128], f32>
}
