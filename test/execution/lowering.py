"""Kinds of fault that a lowering to threads is prone to, each against NumPy."""

import numpy as np
from execution.launch import main, run_all

RELOAD = """
!In = !tile.in<[48, 80], f32>
!Out = !tile.out<[48, 80], f32>
!Mine = !tile.part<[48, 80], f32>
!Whole = tensor<48x80xf32>
!Square = tensor<48x48xf32>
tile.kernel @reload(%x: !In, %y: !Out) grid [1] attributes {{warps = {warps}}} {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %mine = tile.partition %y[%c0, %c0] : !Out -> !Mine
  %v = tile.load %x[%c0, %c0] : !In -> !Whole
  tile.store %v, %mine : !Whole, !Mine
  scf.for %trip = %c0 to %c3 step %c1 {{
    %shifted = tile.window %mine[%c0, %c3] : !Mine -> !Square
    %turned = tile.transpose %shifted [1, 0] : !Square -> !Square
    tile.store %turned, %mine : !Square, !Mine
    %column = tile.load %mine[%c0, %trip] : !Mine -> tensor<48x1xf32>
    %row = tile.reshape %column : tensor<48x1xf32> -> tensor<48xf32>
    tile.store %row, %mine[%c1, %c0] : tensor<48xf32>, !Mine
  }}
}}
"""

ALONG = """
!In = !tile.in<[N], f32>
!Out = !tile.out<[1], f32>
tile.kernel @along(%all: !In, %y: !Out) grid [1] {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %first = arith.constant {first} : index
  %more = arith.constant {more} : index
  %zero = arith.constant 0.0 : f32
  %n = tile.dim %all, 0 : !In
  %half = arith.divui %n, %c2 : index
  %x = tile.slice %all[%c2] sizes [{size}] : !In -> !tile.in<[?], f32>
  %length = tile.dim %x, 0 : !tile.in<[?], f32>
  %end = arith.addi %length, %more : index
  %total = scf.for %k = %first to %end step %c1 iter_args(%so_far = %zero) -> f32 {{
    %v = tile.load {source}[%k] : {type} -> f32
    %next = arith.addf %so_far, %v : f32
    scf.yield %next : f32
  }}
  %mine = tile.partition %y[%c0] : !Out -> !tile.part<[1], f32>
  tile.store %total, %mine : f32, !tile.part<[1], f32>
}}
"""

EXTREMES = """
!In = !tile.in<[{n}, {n}], {type}>
!Out = !tile.out<[{n}], {type}>
!Mine = !tile.part<[1], {type}>
tile.kernel @extremes(%x: !In, %top: !Out, %bottom: !Out) grid [{n}] attributes {{warps = {warps}}} {{
  %c0 = arith.constant 0 : index
  %i = tile.id 0
  %row = tile.load %x[%i, %c0] : !In -> tensor<{n}x{type}>
  %max = tile.reduce max %row dim 0 : tensor<{n}x{type}> -> {type}
  %min = tile.reduce min %row dim 0 : tensor<{n}x{type}> -> {type}
  %a = tile.partition %top[%i] : !Out -> !Mine
  %b = tile.partition %bottom[%i] : !Out -> !Mine
  tile.store %max, %a : {type}, !Mine
  tile.store %min, %b : {type}, !Mine
}}
"""

ARGMAX = """
!In = !tile.in<[M, N], f32>
!Out = !tile.out<[M], i32>
!Mine = !tile.part<[1], i32>
tile.kernel @argmax(%x: !In, %at: !Out) grid [M] attributes {{warps = {warps}}} {{
  %c0 = arith.constant 0 : index
  %i = tile.id 0
  %row = tile.load %x[%i, %c0] pad lowest : !In -> tensor<300xf32>
  %places = tile.iota 0 : tensor<300xi32>
  %best:2 = tile.reduce %row, %places dim 0 : tensor<300xf32>, tensor<300xi32> -> f32, i32 {{
  ^bb0(%a: f32, %p: i32, %b: f32, %q: i32):
    %later = arith.cmpf ogt, %b, %a : f32
    %value = arith.select %later, %b, %a : f32
    %place = arith.select %later, %q, %p : i32
    tile.yield %value, %place : f32, i32
  }}
  %mine = tile.partition %at[%i] : !Out -> !Mine
  tile.store %best#1, %mine : i32, !Mine
}}
"""

THREAD_RESHAPE = """
!In = !tile.in<[N, 4, 3], i32>
!Out = !tile.out<[N, 3, 4], i32>
!Mine = !tile.part<[1, 3, 4], i32>
tile.kernel @reshape(%x: !In, %first: !tile.out<[N], i32>, %y: !Out) threads [64] {
  %c0 = arith.constant 0 : index
  %i = tile.id 0
  %v = tile.load %x[%i, %c0, %c0] : !In -> tensor<4x3xi32>
  %w = tile.reshape %v : tensor<4x3xi32> -> tensor<3x4xi32>
  %mine = tile.partition %y[%i, %c0, %c0] : !Out -> !Mine
  tile.store %w, %mine : tensor<3x4xi32>, !Mine
}
"""

COUNT_VISITS = """
!Out = !tile.out<[A, B, C], i32>
!Mine = !tile.part<[1, 1, 1], i32>
tile.kernel @visit(%y: !Out) grid [A, B, C] {
  %one = arith.constant 1 : i32
  %c0 = arith.constant 0 : index
  %i = tile.id 0
  %j = tile.id 1
  %k = tile.id 2
  %mine = tile.partition %y[%i, %j, %k] : !Out -> !Mine
  %before = tile.load %mine[%c0, %c0, %c0] : !Mine -> i32
  %after = arith.addi %before, %one : i32
  tile.store %after, %mine : i32, !Mine
}
"""


def reloaded(x):
    y = x.copy()
    for trip in range(3):
        y[:, :48] = y[:, 3:51].T.copy()
        y[1, :48] = y[:, trip].copy()
    return y


def cases():
    rng = np.random.default_rng(3)
    for warps in (1, 4, 8):
        x = np.arange(48 * 80, dtype=np.float32).reshape(48, 80)
        yield f"reload by {warps} warps", RELOAD.format(warps=warps), {"x": x}, {"y": reloaded(x)}

        # Row i has its NaN in column i, so that every lane of every warp has its turn.
        for element, n in [("f32", 300), ("bf16", 264), ("f64", 33)][: 3 if warps == 4 else 1]:
            x = np.where(np.eye(n, dtype=bool), np.nan, rng.standard_normal((n, n)))
            source, nans = EXTREMES.format(n=n, type=element, warps=warps), np.full(n, np.nan)
            yield f"NaN in {element} by {warps} warps", source, {"x": x}, {"top": nans, "bottom": nans}

        # The last row equals its padding.
        x = np.vstack([rng.random((40, 277)) < 0.02, np.full(277, -np.inf)])
        yield f"argmax by {warps} warps", ARGMAX.format(warps=warps), {"x": x}, {"at": x.argmax(1)}

    x = np.arange(70 * 12).reshape(70, 4, 3)
    yield "reshape in a thread", THREAD_RESHAPE, {"x": x}, {"y": x.reshape(70, 3, 4)}

    # A loop's variable needs no bounds check only while the loop stays within the axis.
    powers = 2.0 ** np.arange(12, dtype=np.float32)
    for first, more in [(0, 0), (-1, 0), (0, 1)]:
        for source, size, seen in [("%x", "%half", powers[2:8]), ("%x", "%n", powers[2:]), ("%all", "%n", powers)]:
            handle = "!In" if source == "%all" else "!tile.in<[?], f32>"
            text = ALONG.format(first=first, more=more, size=size, source=source, type=handle)
            yield f"along {source} of {size}, {first} {more}", text, {"all": powers}, {"y": seen.sum(keepdims=True)}

    # These are past the hardware's limit on a grid's second and third axes.
    for shape in [(1, 65536, 1), (1, 1, 70000)]:
        yield f"grid {shape}", COUNT_VISITS, {"y": np.zeros(shape, np.int32)}, {"y": np.ones(shape)}


def check(device):
    return run_all(device, list(cases()))


if __name__ == "__main__":
    main(check)
