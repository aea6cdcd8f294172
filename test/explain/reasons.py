"""Each reason for a slower method or an ignored hint, from a product that has just that one thing changed.

The product as it stands takes every fast path, so undoing what a reason names is enough.
"""

import re
import sys

from staged import advance, first_variant_only

PRODUCT = """
!Left = tensor<{m}x{k}x{t}>
!Right = tensor<{k}x{n}x{u}>
!Sums = tensor<{m}x{n}x{sum}>
!A = !tile.in<[{a}], {t}>
!B = !tile.in<[K, N], {u}>
!C = !tile.out<[M, N], {sum}>
!Mine = !tile.part<[{m}, {n}], {sum}>
!Shared = !tile.acc<[M, N], {sum}>
!Ids = tensor<{m}x{k}xi32>
tile.kernel @k(%a: !A, %b: !B, %rows: !tile.in<[M], i32>, %s: index, %f: f32, %c: !C, %o: !tile.out<[M, N], {t}>,
    %d: !Shared)
    grid [M, N] by [{m}, {n}] attributes {{{hints}}} {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zeros = arith.constant dense<{zero}> : !Sums
  %i = tile.id 0
  %j = tile.id 1
  %mine = tile.partition %c[%i, %j] : !C -> !Mine
  %own = tile.partition %o[%i, %j] : !tile.out<[M, N], {t}> -> !tile.part<[{m}, {own}], {t}>
  %sums, %last = scf.for %t = %c0 to %s step %c1 iter_args(%so_far = %zeros, %at = %s) -> (!Sums, index) {{
    {left}
    {right}
    %next = tile.matmul %left, %right, %so_far : !Left, !Right -> !Sums
    %then = arith.muli %at, %s : index
    scf.yield %next, %then : !Sums, index
  }}
  {store}
}}
"""

FAST = {
    "m": 128, "n": 128, "k": 64, "t": "bf16", "u": "bf16", "sum": "f32", "zero": "0.0", "a": "M, K", "hints": "",
    "own": 64,
    "left": "%left = tile.load %a[%i, %t] : !A -> !Left",
    "right": "%right = tile.load %b[%t, %j] : !B -> !Right",
    "store": "tile.store %sums, %mine : !Sums, !Mine",
}  # fmt: skip

# A sum of each row, some tiles at a time.
ROWS = """
!In = !tile.in<[M, N], f32>
!Tile = tensor<{n}xf32>
tile.kernel @k(%a: !In, %s: index, %y: !tile.out<[M], f32>) {shape} attributes {{{hints}}} {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0.0 : f32
  %i = tile.id 0
  %total = scf.for %t = %c0 to {trips} step %c1 iter_args(%so_far = %zero) -> f32 {{
    {load}
    %sum = tile.reduce add %v dim 0 : !Tile -> f32
    %next = arith.addf %so_far, %sum : f32
    scf.yield %next : f32
  }}
  %mine = tile.partition %y[%i] : !tile.out<[M], f32> -> !tile.part<[1], f32>
  tile.store %total, %mine : f32, !tile.part<[1], f32>
}}
"""

STREAMING = {
    "n": 1024,
    "shape": "grid [M]",
    "hints": "",
    "trips": "%s",
    "load": "%v = tile.load %a[%i, %t] : !In -> !Tile",
}


def product(**changes):
    return PRODUCT.format(**{**FAST, **changes})


def rows(**changes):
    return ROWS.format(**{**STREAMING, **changes})


def left_at(lines):
    return product(left=f"{lines}\n%left = tile.load %a[%i, %place] : !A -> !Left")


def gathered(columns):
    return product(
        left=f"""%ids = tile.load %rows[%i] : !tile.in<[M], i32> -> tensor<128xi32>
        %column = tile.reshape %ids : tensor<128xi32> -> tensor<128x1xi32>
        %which = tile.broadcast %column : tensor<128x1xi32> -> !Ids
        %along = tile.iota 1 : !Ids
        %left = tile.gather %a[%which, {columns}] : !A, !Ids -> !Left"""
    )


def many_loads(count):
    lines = ["%sum0 = tile.load %a[%i, %t] : !In -> !Tile"]
    for i in range(1, count):
        lines += [f"%row{i} = arith.constant {i} : index", f"%v{i} = tile.load %a[%row{i}, %t] : !In -> !Tile"]
        lines += [f"%sum{i} = arith.addf %sum{i - 1}, %v{i} : !Tile"]
    return rows(load="\n".join([*lines, f"%v = arith.negf %sum{count - 1} : !Tile"]))


OWN = "%left = tile.load %own[%c0, %c0] : !tile.part<[128, 64], bf16> -> !Left"
NO_RIGHT = "%right = arith.constant dense<1.0> : !Right"
IN_WHILE = """%none = arith.constant dense<0.0> : !Tile
%v, %end = scf.while (%held = %none, %at = %c1) : (!Tile, index) -> (!Tile, index) {
  %go = arith.cmpi ult, %at, %t : index
  scf.condition(%go) %held, %at : !Tile, index
} do {
^bb0(%held: !Tile, %at: index):
  %loaded = tile.load %a[%i, %at] : !In -> !Tile
  %twice = arith.muli %at, %c2 : index
  scf.yield %loaded, %twice : !Tile, index
}"""
MASKED = """%row = tile.iota 0 : tensor<128x128xi32>
%column = tile.iota 1 : tensor<128x128xi32>
%lower = arith.cmpi sle, %column, %row : tensor<128x128xi32>
tile.store %sums, %mine mask %lower : !Sums, !Mine"""
ADDED = "tile.accumulate add %sums, %d[%i, %j] : !Sums, !Shared"
ADDED_TO_SLICE = """%some = tile.slice %d[%c0, %c0] sizes [%s, %s] : !Shared -> !tile.acc<[?, ?], f32>
tile.accumulate add %sums, %some[%i, %j] : !Sums, !tile.acc<[?, ?], f32>"""
ADDED_AT_ROW = """%s32 = arith.index_cast %s : index to i16
%first = arith.extsi %s32 : i16 to i32
%firsts = tile.broadcast %first : i32 -> tensor<128x128xi32>
%down = tile.iota 0 : tensor<128x128xi32>
%row = arith.addi %firsts, %down : tensor<128x128xi32>
%column = tile.iota 1 : tensor<128x128xi32>
tile.scatter_accumulate add %sums, %d[%row, %column] : !Sums, !Shared, tensor<128x128xi32>"""
ONE_MORE = "tile.accumulate add %f, %d[%c0, %c0] : f32, !Shared"
NARROWED = """%halves = arith.truncf %sums : !Sums to tensor<128x8xbf16>
tile.store %halves, %own : tensor<128x8xbf16>, !tile.part<[128, 8], bf16>"""
BATCHED = """%x = tile.load %a[%i, %i, %t] : !A -> tensor<2x64x64xbf16>
%sum = arith.constant dense<0.0> : tensor<2x64x64xf32>
%y = tile.matmul %x, %x, %sum : tensor<2x64x64xbf16>, tensor<2x64x64xbf16> -> tensor<2x64x64xf32>
%rounded = arith.truncf %y : tensor<2x64x64xf32> to tensor<2x64x64xbf16>
%left = tile.reshape %rounded : tensor<2x64x64xbf16> -> !Left"""
REDUCED = """%ids = tile.load %rows[%t] : !tile.in<[M], i32> -> tensor<128xi32>
%top = tile.reduce max %ids dim 0 : tensor<128xi32> -> i32
%place = arith.index_cast %top : i32 to index"""
GUARDED = f"""{REDUCED}
%go = arith.cmpi ult, %t, %place : index
%none = arith.constant dense<0.0> : !Left
%left = scf.if %go -> !Left {{
  %loaded = tile.load %a[%i, %t] : !A -> !Left
  scf.yield %loaded : !Left
}} else {{
  scf.yield %none : !Left
}}"""
ROUNDED = """%square = arith.mulf %f, %f fastmath<fast> : f32
%whole = arith.fptosi %square : f32 to i32
%place = arith.index_cast %whole : i32 to index"""
FROM_OUT = """%x = tile.load %own[%c0, %t] : !tile.part<[128, 64], bf16> -> bf16
%whole = arith.fptosi %x : bf16 to i32
%place = arith.index_cast %whole : i32 to index"""


def facts(position, flags):
    """What the variant assumes of one argument: a sum of dense 1, base16 2, strides16 4, extent16 8 and nonempty 16."""
    return rf"(facts = array<i64: (?:\d+, ){{{position}}})\d+", rf"\g<1>{flags}"


# (kernel, a part of a remark on its fastest variant, and perhaps a change to that variant)
CASES = [
    (product(), "matmul 128x128x64: wgmma|load %a: TMA|load %b: TMA|store %c: TMA"),
    (rows(), "load %a: cp.async of 16 bytes, 3 trips ahead; not TMA, as no product is wgmma"),
    # Products
    (product(t="f32", u="f32", k=16), "fused multiply-adds, as it is exact f32; `tf32` allows"),
    (
        product(t="i16", u="i16", sum="i32", zero=0, k=16),
        "fused multiply-adds, as the tensor cores do not take its types",
    ),
    (product(t="f8E5M2", u="f8E4M3FN"), "not wgmma, as its operands are of different types"),
    (product(t="f16", u="f16", sum="f16"), "not wgmma, as its result is narrower than 32 bits; sum in f32"),
    (product(a="P, M, K", left=BATCHED), "not wgmma, as it has a batch axis; give each instance one batch"),
    (product(m=96), "not wgmma, as its rows are not a multiple of 64"),
    (product(n=36), "not wgmma, as its columns are not a multiple of 8"),
    (product(t="i8", u="i8", sum="i32", zero=0, n=40), "not wgmma, as its columns are not a multiple of 16"),
    (product(k=24), "not wgmma, as its depth is not a multiple of 32 bytes"),
    (product(m=192, n=208), "not wgmma, as its sums do not fit the registers of the warp groups; use a smaller tile"),
    (product(k=512), "not wgmma, as its operands do not fit shared memory; use a smaller depth"),
    (product(hints="warps = 6"), "not wgmma, as `warps` is 6; 8 would allow it"),
    (product(n=256, hints="warps = 4"), "not wgmma, as `warps` is 4; 8 would allow it"),
    (
        product(hints="stages = 1"),
        "not wgmma, as `stages = 1` leaves it no producer|load %a: not pipelined, as `stages` is 1",
    ),
    (product(left=OWN, right=NO_RIGHT), "not wgmma, as no operand can be copied ahead: for %o, the kernel may write"),
    (
        product(left="%left = arith.constant dense<1.0> : !Left", right=NO_RIGHT),
        "not wgmma, as no operand is loaded from an in",
    ),
    (
        product(m=192, n=192),
        "not wgmma, as no operand can be copied ahead: for %a, the base is not known",
        (r"i64: 30, 30", "i64: 0, 0"),
    ),
    # Loads that are not pipelined
    (
        product(left=OWN),
        "load %o: not pipelined, as the kernel may write that tensor; pass what it only reads as an in",
    ),
    (
        product(left="%left = tile.window %a[%i, %t] : !A -> !Left"),
        "load %a: not pipelined, as the tile's start is not known to be aligned; make it",
    ),
    (product(a="M, 1001"), "load %a: not pipelined, as the rows are not known to be aligned; pad them"),
    (product(), "load %a: not pipelined, as the base is not known to be aligned", facts(0, 28)),
    (
        product(),
        "load %a: not pipelined, as no axis of the tensor is known to be contiguous",
        (r"(unit_axes = array<i64: )1", r"\1-1"),
    ),
    (gathered("%which"), "load %a: not pipelined, as the indices do not name neighbours; let the last be an iota"),
    (left_at(REDUCED), "load %a: not pipelined, as its place depends on tile.reduce at"),
    (left_at(ROUNDED), "load %a: not pipelined, as its place depends on fastmath arithmetic at"),
    (left_at(FROM_OUT), "load %a: not pipelined, as its place depends on a load from an out at"),
    (
        product(m=96, left="%left = tile.load %a[%i, %at] : !A -> !Left"),
        "load %a: not pipelined, as its place is carried round the loop; compute it",
    ),
    (product(left=GUARDED), "load %a: not pipelined, as the loops and branches around it depend on tile.reduce at"),
    (
        rows(),
        "load %a: not pipelined, as the tile does not extend along the tensor's contiguous axis",
        (r"(unit_axes = array<i64: )1", r"\g<1>0"),
    ),
    (rows(load=IN_WHILE), "load %a: not pipelined, as its loop is not an scf.for"),
    (rows(trips="%c2"), "load %a: not pipelined, as the loop is short"),
    (
        rows(hints="warps = 16"),
        "load %a: not pipelined, as each thread loads less than 16 bytes; use a larger tile or fewer `warps`",
    ),
    (rows(n=32768), "load %a: not pipelined, as two stages of it do not fit shared memory; use smaller tiles"),
    (many_loads(9), "load %a: not pipelined, as 8 other loads are"),
    # Loads that are not TMA
    (gathered("%along"), "load %a: cp.async of 16 bytes by the producer|not TMA, as its rows are gathered"),
    (
        product(a="M, 1004"),
        "load %a: cp.async of 8 bytes by the producer|not TMA, as the rows are not known to be aligned",
    ),
    (
        product(a="P, Q, R, S, M, K", left="%left = tile.load %a[%s, %s, %s, %s, %i, %t] : !A -> !Left"),
        "not TMA, as the tensor has more than 5 axes",
    ),
    (product(), "not TMA, as the tensor may be empty", facts(0, 14)),
    (product(), "not TMA, as the tensors are not known to have fewer than 2^31 elements", (" small,", "")),
    (product(m=64, n=8, k=272), "load %b: cp.async|not TMA, as an extent of the tile is over 256"),
    (product(m=96), "not TMA, as no product is wgmma"),
    (
        product(
            left="%part = tile.slice %a[%s, %c0] sizes [%s, %s] : !A -> !tile.in<[?, ?], bf16>\n"
            "%left = tile.load %part[%i, %t] : !tile.in<[?, ?], bf16> -> !Left"
        ),
        "cp.async for a tile that the slice's edge cuts",
    ),
    # Stores that are not TMA
    (product(store=f"scf.for %again = %c0 to %s step %c1 {{ {FAST['store']} }}"), "store %c: TMA"),
    (product(store=MASKED), "store %c: not TMA, as it has a mask"),
    (
        product(store="tile.store %sums, %mine[%s, %c0] : !Sums, !Mine"),
        "store %c: not TMA, as it does not fill a piece from tile.partition",
    ),
    (
        product(store=FAST["store"] + "\ntile.store %f, %mine[%c0, %c0] : f32, !Mine"),
        "store %c: not TMA, as the instance may touch that tensor again",
    ),
    (
        product(
            store="%turned = tile.transpose %sums [1, 0] : !Sums -> !Sums\ntile.store %turned, %mine : !Sums, !Mine"
        ),
        "store %c: not TMA, as the product's rows are not contiguous",
    ),
    (
        product(
            store="%top = tile.reduce max %sums dim 0 : !Sums -> tensor<1x128xf32>\n"
            "tile.store %top, %mine[%c0, %c0] : tensor<1x128xf32>, !Mine"
        ),
        "store %c: not TMA, as the tile does not have the shape and layout",
    ),
    (product(), "store %c: not TMA, as the tensor's rows do not end on 16 bytes", facts(5, 22)),
    (product(m=64, n=256, k=176), "store %c: not TMA, as there is no room for its buffers"),
    (product(n=8, own=8, store=NARROWED), "store %o: not TMA, as a warp's part of the tile is no box"),
    (product(store=ADDED), "accumulate %d: TMA"),
    (product(store=ADDED.replace("add", "max")), "accumulate %d: not TMA, as it is no sum of f16, bf16, f32 or i32"),
    (product(store=ADDED_TO_SLICE), "accumulate %d: not TMA, as a slice may cut its tile"),
    (product(store=ADDED_AT_ROW), "accumulate %d: not TMA, as its tile may start before the tensor"),
    (product(store=ADDED_AT_ROW.replace("extsi", "extui")), "accumulate %d: TMA"),
    (product(store=f"{ADDED}\n{ONE_MORE}"), "accumulate %d: not TMA, as another update of that tensor is not"),
    (
        product(store=f"{ADDED}\n%old = {ONE_MORE}\ntile.store %old, %mine : f32, !Mine"),
        "accumulate %d: not TMA, as the tensor's old values are used",
    ),
    # Hints
    (product(hints="stages = 9"), "the hint `stages` is lowered to 6, as no more fit shared memory|TMA, 6 stages"),
    (rows(n=8192, hints="stages = 9"), "the hint `stages` is lowered to 7, as no more fit shared memory|6 trips ahead"),
    (rows(trips="%c2", hints="stages = 3"), "the hint `stages` is ignored, as no load is pipelined"),
    (rows(hints="cluster = 2"), "the hint `cluster` is ignored, as no wgmma product shares its loads"),
    (product(left=OWN, hints="cluster = 2"), "the hint `cluster` is ignored, as the kernel loads from an out"),
    (
        product(
            left="%left = tile.load %a[%i, %j] : !A -> !Left",
            right="%right = tile.load %b[%i, %j] : !B -> !Right",
            hints="cluster = 2",
        ),
        "the hint `cluster` is ignored, as no neighbours in the grid",
    ),
    (product(hints="cluster = 3"), "clusters of 2 blocks|as the hint `cluster` is rounded down to a power of two"),
    (
        rows(n=4, shape="threads [64]", hints="warps = 4"),
        "the hint `warps` is ignored, as `threads` gives the block's size",
    ),
]


def main():
    modules = [first_variant_only(module) for module in advance([case[0] for case in CASES], "--tile-normalize")]
    for i, case in enumerate(CASES):
        for pattern, replacement in case[2:]:
            modules[i], count = re.subn(pattern, replacement, modules[i], count=1)
            assert count, pattern
    failed = False
    for case, module in zip(CASES, advance(modules, "--tile-allocate"), strict=True):
        remarks = "\n  ".join(re.findall(r'^#loc\d* = loc\("(.*)"\(', module, re.M))
        if not all(part in remarks for part in case[1].split("|")):
            print(f"expected {case[1]}, but got\n  {remarks}")
            failed = True
    sys.exit(failed)


main()
