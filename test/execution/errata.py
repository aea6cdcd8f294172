"""Kernels that ptxas gets wrong unless the back end respells their instructions, each against NumPy."""

import itertools

import numpy as np
from execution.launch import main, run_all

ELEMENTWISE = """
!In = !tile.in<[N], {type}>
!Out = !tile.out<[N], i32>
!Mine = !tile.part<[1], i32>
tile.kernel @elementwise(%x: !In, %y: !In, %z: !In, %out: !Out) threads [128] {{
  %i = tile.id 0
  %a = tile.load %x[%i] : !In -> {type}
  %b = tile.load %y[%i] : !In -> {type}
  %c = tile.load %z[%i] : !In -> {type}
  %zero = arith.constant 0 : {type}
  %minus = arith.subi %zero, %a : {type}
  %size = math.absi %a : {type}
  {body}
  %wide = tile.convert %r : {type} -> i32
  %mine = tile.partition %out[%i] : !Out -> !Mine
  tile.store %wide, %mine : i32, !Mine
}}
"""

# The depth is padded with zeros. They share a register with those that pad the loads before and after the product.
SHALLOW = """
!A = !tile.in<[1, 2], {type}>
!B = !tile.in<[2, 16], {type}>
!Sums = tensor<1x16xf32>
!Rows = tensor<100x6xi32>
tile.kernel @shallow(%a: !A, %b: !B, %c: !tile.in<[100, 6], i32>, %out: !tile.out<[1, 16], f32>,
                     %d: !tile.out<[100, N], i32>, %e: !tile.out<[5], i32>) grid [1] attributes {{warps = 1}} {{
  %c0 = arith.constant 0 : index
  %few = tile.load %c[%c0, %c0] : !tile.in<[100, 6], i32> -> tensor<5xi32>
  %top = tile.partition %e[%c0] : !tile.out<[5], i32> -> !tile.part<[5], i32>
  tile.store %few, %top : tensor<5xi32>, !tile.part<[5], i32>
  %threes = arith.constant dense<3.0> : !Sums
  %left = tile.load %a[%c0, %c0] : !A -> tensor<1x2x{type}>
  %right = tile.load %b[%c0, %c0] : !B -> tensor<2x16x{type}>
  %r = tile.matmul %left, %right, %threes : tensor<1x2x{type}>, tensor<2x16x{type}> -> !Sums
  %copy = tile.load %c[%c0, %c0] : !tile.in<[100, 6], i32> -> !Rows
  %other = tile.partition %d[%c0, %c0] : !tile.out<[100, N], i32> -> !tile.part<[100, N], i32>
  tile.store %copy, %other : !Rows, !tile.part<[100, N], i32>
  %mine = tile.partition %out[%c0, %c0] : !tile.out<[1, 16], f32> -> !tile.part<[1, 16], f32>
  tile.store %r, %mine : !Sums, !tile.part<[1, 16], f32>
}}
"""


# There is one instance, so its loop makes no trip.
NO_TRIPS = """
!A = !tile.in<[64, 192], f16>
!B = !tile.in<[192, 128], f16>
!Out = !tile.out<[64, 128], f32>
!Mine = !tile.part<[64, 128], f32>
!Sums = tensor<64x128xf32>
tile.kernel @no_trips(%a: !A, %b: !B, %out: !Out) grid [1] {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %i = tile.id 0
  %threes = arith.constant dense<3.0> : !Sums
  %r = scf.for %k = %c0 to %i step %c1 iter_args(%sums = %threes) -> !Sums {
    %left = tile.load %a[%c0, %k] : !A -> tensor<64x64xf16>
    %right = tile.load %b[%k, %c0] : !B -> tensor<64x128xf16>
    %next = tile.matmul %left, %right, %sums : tensor<64x64xf16>, tensor<64x128xf16> -> !Sums
    scf.yield %next : !Sums
  }
  %mine = tile.partition %out[%i, %c0] : !Out -> !Mine
  tile.store %r, %mine : !Sums, !Mine
}
"""

# Each byte is extended with its sign, and then taken to have none.
SIGNED_BYTES = """
!Out = !tile.out<[512], f32>
!Mine = !tile.part<[512], f32>
tile.kernel @signed_bytes(%x: !tile.in<[128], i32>, %out: !Out) grid [1] {
  %i = tile.id 0
  %words = tile.load %x[%i] : !tile.in<[128], i32> -> tensor<128xi32>
  %bytes = tile.reinterpret %words : tensor<128xi32> -> tensor<512xi8>
  %wide = tile.convert %bytes : tensor<512xi8> -> tensor<512xi32>
  %r = tile.convert unsigned %wide : tensor<512xi32> -> tensor<512xf32>
  %mine = tile.partition %out[%i] : !Out -> !Mine
  tile.store %r, %mine : tensor<512xf32>, !Mine
}
"""


# LLVM makes an abs of this select.
SIGN_OF_MAGNITUDE = """
  %below = arith.cmpi slt, %a, %zero : {type}
  %t = arith.select %below, %minus, %a : {type}
  %still = arith.cmpi slt, %t, %zero : {type}
  %r = arith.select %still, %b, %c : {type}
"""

# ptxas, and not LLVM, finds the 0 of the first trip.
UNSIGNED_MAX = """
  %one = arith.constant 1 : {type}
  %two = arith.constant 2 : {type}
  %t = arith.minsi %a, %zero : {type}
  %r, %end = scf.while (%so_far = %zero, %trip = %zero) : ({type}, {type}) -> ({type}, {type}) {{
    %more = arith.cmpi slt, %trip, %two : {type}
    scf.condition(%more) %so_far, %trip : {type}, {type}
  }} do {{
  ^bb0(%sum: {type}, %k: {type}):
    %later = arith.addi %k, %one : {type}
    %most = arith.maxui %t, %k : {type}
    %next = arith.addi %sum, %most : {type}
    scf.yield %next, %later : {type}, {type}
  }}
"""


def integers(dtype):
    type, limits = f"i{np.iinfo(dtype).bits}", np.iinfo(dtype)
    edges = [limits.min, limits.min + 1, -7, -1, 0, 1, 5, limits.max]
    a, b, c = np.array(list(itertools.product(edges, repeat=3)), dtype).T.copy()
    quotient = np.trunc(b / np.maximum(a, 1).astype(np.float64))

    def typed(*lines):
        return "\n".join(line + " : {type}" for line in lines)

    for name, body, expected in [
        ("negation", typed("%r = arith.addi %minus, %zero"), -a),
        ("magnitude", typed("%r = arith.addi %size, %zero"), abs(a)),
        ("shifted negation", typed("%two = arith.constant 2", "%r = arith.shrsi %minus, %two"), -a >> 2),
        ("min of a negation", typed("%t = arith.minsi %b, %minus", "%r = arith.minsi %t, %c"), np.min([-a, b, c], 0)),
        ("max of a negation", typed("%t = arith.maxsi %minus, %b", "%r = arith.maxsi %c, %t"), np.max([-a, b, c], 0)),
        ("max of a magnitude", typed("%r = arith.maxsi %size, %b"), np.maximum(abs(a), b)),
        ("max that is 0", typed("%t = arith.maxsi %a, %zero", "%r = arith.divsi %b, %t"), quotient),
        ("sign of a magnitude", SIGN_OF_MAGNITUDE, np.where(abs(a) < 0, b, c)),
        ("unsigned max of a signed min", UNSIGNED_MAX, np.where(a < 0, a + a, 1)),
    ]:
        source = ELEMENTWISE.format(type=type, body=body.format(type=type))
        yield f"{name} of {type}", source, {"x": a, "y": b, "z": c}, {"out": expected.astype(np.int32)}


def products():
    rng = np.random.default_rng(0)
    a, b = (rng.integers(-4, 5, shape).astype(np.float32) for shape in [(1, 2), (2, 16)])
    c = np.arange(600, dtype=np.int32).reshape(100, 6)
    for type in ("f8E4M3FN", "f8E5M2"):
        inputs, expected = {"a": a, "b": b, "c": c, "d": 0 * c}, {"out": a @ b + 3, "d": c, "e": c[0, :5]}
        yield f"shallow product of {type}", SHALLOW.format(type=type), inputs, expected
    inputs = {"a": np.ones((64, 192), np.float16), "b": np.ones((192, 128), np.float16)}
    yield "product of no trips", NO_TRIPS, inputs, {"out": np.full((64, 128), 3.0)}


def conversions():
    signed = (np.arange(512) * 37).astype(np.int8)
    yield "signed bytes", SIGNED_BYTES, {"x": signed.view(np.int32)}, {"out": np.float32(signed.astype(np.uint32))}


def check(device):
    cases = [*integers(np.int8), *integers(np.int16), *integers(np.int32), *conversions(), *products()]
    return run_all(device, cases)


if __name__ == "__main__":
    main(check)
