// ptxas assembles a 16-bit min or max over the other half of its register, so an atomic's loop computes in 32 bits.
// RUN: tile-compile %s --emit=ptx | FileCheck %s --implicit-check-not="{{(min|max)\.[su]16}}"
// CHECK-DAG: cvt.s32.s16 wide1, {{.*}} min.s32
// CHECK-DAG: cvt.s32.s16 wide1, {{.*}} max.s32
// CHECK-DAG: cvt.u32.u16 wide1, {{.*}} min.u32
// CHECK-DAG: cvt.u32.u16 wide1, {{.*}} max.u32
!Y = !tile.acc<[], i16>
tile.kernel @extremes(%x: i16, %a: !Y, %b: !Y, %c: !Y, %d: !Y) grid [1] {
  tile.accumulate min %x, %a[] : i16, !Y
  tile.accumulate max %x, %b[] : i16, !Y
  tile.accumulate umin %x, %c[] : i16, !Y
  tile.accumulate umax %x, %d[] : i16, !Y
}
