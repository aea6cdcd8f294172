// Instructions that ptxas assembles wrongly are respelled. test/execution/errata.py checks the values on a GPU.
// RUN: emit-ptx %s sm_89 | FileCheck %s --check-prefixes=CHECK,KEPT,NATIVE --implicit-check-not="{{(neg|abs|sub)}}.s16"
// RUN: emit-ptx %s sm_90 | FileCheck %s --check-prefixes=CHECK,HIDDEN,WIDENED --implicit-check-not=m16n8k32
// RUN: emit-ptx %s sm_100 | FileCheck %s --check-prefixes=CHECK,HIDDEN,WIDENED --implicit-check-not=m16n8k32
// RUN: emit-ptx %s sm_120 | FileCheck %s --check-prefixes=CHECK,HIDDEN,NATIVE

gpu.module @m {
  // CHECK-LABEL: .entry short_negations
  // CHECK-DAG: neg.s32 wide0, wide0; cvt.u16.u32
  // CHECK-DAG: abs.s32 wide0, wide0; cvt.u16.u32
  // CHECK-DAG: sub.s32 wide0, wide0, wide1; cvt.u16.u32
  gpu.func @short_negations(%x: i16, %y: i16) kernel {
    %zero = arith.constant 0 : i16
    %minus = arith.subi %zero, %x : i16
    %size = math.absi %y : i16
    %difference = arith.subi %x, %y : i16
    llvm.inline_asm has_side_effects "// $0 $1 $2", "h,h,h" %minus, %size, %difference : (i16, i16, i16) -> ()
    gpu.return
  }

  // CHECK-LABEL: .entry short_extremes
  // KEPT: max.s16
  // HIDDEN-DAG: max.s32 wide0, wide0, wide1; cvt.u16.u32
  // HIDDEN-DAG: cvt.u32.u16 wide1, %rs{{[0-9]+}}; min.u32 wide0, wide0, wide1; cvt.u16.u32
  gpu.func @short_extremes(%x: i16, %y: i16) kernel {
    %most = arith.maxsi %x, %y : i16
    %least = arith.minui %x, %y : i16
    llvm.inline_asm has_side_effects "// $0 $1", "h,h" %most, %least : (i16, i16) -> ()
    gpu.return
  }

  // Only the operand that may be a negation is hidden, and not even that beside a number.
  // CHECK-LABEL: .entry negated_operand
  // CHECK: neg.s32 [[MINUS:%r[0-9]+]],
  // KEPT: min.s32 [[INNER:%r[0-9]+]], %r{{[0-9]+}}, [[MINUS]];
  // HIDDEN: prmt.b32 hidden1, [[MINUS]], 0, 0x3210; min.s32 [[INNER:%r[0-9]+]], %r{{[0-9]+}}, hidden1;
  // CHECK: min.s32 %r{{[0-9]+}}, [[INNER]], %r{{[0-9]+}};
  // CHECK: max.s32 %r{{[0-9]+}}, [[MINUS]], 7;
  gpu.func @negated_operand(%x: i32, %y: i32, %z: i32) kernel {
    %zero = arith.constant 0 : i32
    %seven = arith.constant 7 : i32
    %minus = arith.subi %zero, %y : i32
    %inner = arith.minsi %x, %minus : i32
    %outer = arith.minsi %inner, %z : i32
    %clamped = arith.maxsi %minus, %seven : i32
    llvm.inline_asm has_side_effects "// $0 $1", "r,r" %outer, %clamped : (i32, i32) -> ()
    gpu.return
  }

  // The difference is a negation in one trip, and reaches the max in the next.
  // CHECK-LABEL: .entry carried_difference
  // HIDDEN: prmt.b32 hidden1, {{.*}} max.s32
  gpu.func @carried_difference(%x: i32, %y: i32, %n: i32) kernel {
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %last = scf.for %i = %zero to %n step %one iter_args(%carried = %y) -> i32 : i32 {
      %most = arith.maxsi %x, %carried : i32
      llvm.inline_asm has_side_effects "// $0", "r" %most : (i32) -> ()
      %next = arith.subi %i, %y : i32
      scf.yield %next : i32
    }
    gpu.return
  }

  // CHECK-LABEL: .entry magnitudes
  // CHECK-DAG: abs.s32 size, %r{{[0-9]+}}; prmt.b32 %r{{[0-9]+}}, size, 0, 0x3210;
  // CHECK-DAG: abs.s64 size, {{.*}} prmt.b32 hi, hi, 0, 0x3210; mov.b64 %rd{{[0-9]+}}, {lo, hi};
  gpu.func @magnitudes(%x: i32, %y: i64) kernel {
    %a = math.absi %x : i32
    %b = math.absi %y : i64
    llvm.inline_asm has_side_effects "// $0 $1", "r,l" %a, %b : (i32, i64) -> ()
    gpu.return
  }

  // CHECK-LABEL: .entry mixed_signs
  // CHECK: min.s64 [[LEAST:%rd[0-9]+]],
  // CHECK: mov.b64 {lo, hi}, [[LEAST]]; prmt.b32 {{.*}} max.u64 %rd{{[0-9]+}}, hidden0, %rd{{[0-9]+}};
  gpu.func @mixed_signs(%x: i64, %y: i64) kernel {
    %zero = arith.constant 0 : i64
    %least = arith.minsi %x, %zero : i64
    %most = arith.maxui %least, %y : i64
    llvm.inline_asm has_side_effects "// $0", "l" %most : (i64) -> ()
    gpu.return
  }

  // CHECK-LABEL: .entry signed_field
  // CHECK: bfe.s32 [[BYTE:%r[0-9]+]],
  // CHECK-DAG: prmt.b32 hidden0, [[BYTE]], 0, 0x3210; cvt.rn.f32.u32 %r{{[0-9]+}}, hidden0; }
  // CHECK-DAG: prmt.b32 hidden0, [[BYTE]], 0, 0x3210; cvt.rn.f64.u32 %rd{{[0-9]+}}, hidden0; }
  // CHECK-DAG: cvt.rn.f32.s32 %r{{[0-9]+}}, [[BYTE]];
  gpu.func @signed_field(%x: i32) kernel {
    %byte = llvm.inline_asm "bfe.s32 $0, $1, 8, 8;", "=r,r" %x : (i32) -> i32
    %single = arith.uitofp %byte : i32 to f32
    %double = arith.uitofp %byte : i32 to f64
    %signed = arith.sitofp %byte : i32 to f32
    llvm.inline_asm has_side_effects "// $0 $1 $2", "f,d,f" %single, %double, %signed : (f32, f64, f32) -> ()
    gpu.return
  }

  // CHECK-LABEL: .entry fp8_product
  // NATIVE: mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e4m3.f32
  // WIDENED-COUNT-6: cvt.rn.f16x2.e4m3x2 low{{[0-5]}}, two; prmt.b32 high{{[0-5]}}, %r{{[0-9]+}}, 0, 0x32;
  // WIDENED: f32.f16.f16.f32 {sum0, sum1, sum2, sum3}, {low0, low1, low2, low3}, {low4, low5}, {%r
  // WIDENED-NEXT: f32.f16.f16.f32 {%r{{.*}}}, {high0, high1, high2, high3}, {high4, high5}, {sum0, sum1, sum2, sum3};
  gpu.func @fp8_product(%a: i32, %b: i32, %c: f32) kernel {
    %zero = arith.constant 0 : i32
    %d = llvm.inline_asm has_side_effects
        "mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e4m3.f32 {$0, $1, $2, $3}, {$4, $4, $6, $6}, {$5, $6}, {$7, $7, $7, $7};",
        "=f,=f,=f,=f,r,r,r,f" %a, %b, %zero, %c : (i32, i32, i32, f32) -> !llvm.struct<(f32, f32, f32, f32)>
    gpu.return
  }
}
