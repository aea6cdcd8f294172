"""Products against NumPy, through tile-run.

    product_cases.py --device=sim --arch=sm_90 [NAME...]

The operands of plain products are small integers, which every element type holds and sums exactly.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import numpy as np

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
INPUTS = Path(__file__).resolve().parent / "Inputs"
rng = np.random.default_rng(7)

LOOP = """
!A = !tile.in<[M, K], {a}>
!B = !tile.in<[K, N], {b}>
!C = !tile.out<[M, N], {c}>
!Mine = !tile.part<[{m}, {n}], {c}>
!X = tensor<{m}x{k}x{a}>
!Y = tensor<{k}x{n}x{b}>
!Sums = tensor<{m}x{n}x{c}>
tile.kernel @product(%a: !A, %b: !B, %c: !C) grid [M, N] by [{m}, {n}] attributes {{{hints}}} {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %bk = arith.constant {k} : index
  %start = arith.constant dense<{start}> : !Sums
  %i = tile.id 0
  %j = tile.id 1
  %depth = tile.dim %a, 1 : !A
  %steps = arith.ceildivui %depth, %bk : index
  %sums = scf.for %s = %c0 to %steps step %c1 iter_args(%so_far = %start) -> !Sums {{
    %x = tile.load %a[%i, %s] : !A -> !X
    %y = tile.load %b[%s, %j] : !B -> !Y
    {computed}
    %next = tile.matmul {tf32} {operands}, %so_far : !X, !Y -> !Sums
    scf.yield %next : !Sums
  }}
  %mine = tile.partition %c[%i, %j] : !C -> !Mine
  tile.store %sums, %mine : !Sums, !Mine
}}
"""


@dataclass
class Case:
    name: str
    source: str | Path
    args: dict
    want: dict
    flags: list = field(default_factory=list)
    tolerance: float = 0.0


def ints(*shape, order="C"):
    return np.asarray(rng.integers(-3, 4, shape), np.float32, order=order)


def loop(size, tile, a="f16", b=None, c="f32", orders="CC", hints="", negate="", tf32=False):
    (m, n, k), (bm, bn, bk) = size, tile
    x, y = ints(m, k, order=orders[0]), ints(k, n, order=orders[1])
    computed = {"": "", "a": "%z = arith.negf %x : !X", "b": "%z = arith.negf %y : !Y"}[negate]
    operands = {"": "%x, %y", "a": "%z, %y", "b": "%x, %z"}[negate]
    source = LOOP.format(
        a=a,
        b=b or a,
        c=c,
        m=bm,
        n=bn,
        k=bk,
        hints=hints,
        computed=computed,
        operands=operands,
        tf32="tf32" if tf32 else "",
        start="3" if c == "i32" else "3.0",
    )
    name = f"loop {size} by {tile} {a} {b or ''} {c} {orders} {hints} {negate} {tf32}"
    return Case(name, source, {"a": x, "b": y}, {"c": (-x if negate else x) @ y + 3})


def converted(operand, byte, half, orders, tile=(128, 128, 64)):
    """One factor lies in memory as bytes."""
    case = loop((144, 160, 144), tile, a=half, orders=orders)
    name, loaded = {"a": ("%x", "!X"), "b": ("%y", "!Y")}[operand]
    shape = "x".join(map(str, (tile[0], tile[2]) if operand == "a" else (tile[2], tile[1])))
    raw = f"tensor<{shape}x{byte}>"
    source = re.sub(rf"(!{operand.upper()} = .*){half}>", rf"\g<1>{byte}>", case.source)
    source = re.sub(
        rf"{name} = (.*) {loaded}", rf"%raw = \1 {raw}\n{name} = tile.convert %raw : {raw} -> {loaded}", source
    )
    limits = np.iinfo(np.int8 if byte == "i8" else np.uint8)
    args = case.args | {operand: np.empty_like(case.args[operand], limits.dtype)}
    args[operand][:] = rng.integers(limits.min, limits.max, args[operand].shape, endpoint=True)
    return Case(f"converted {operand} {byte} {half} {orders} {tile}", source, args, {"c": args["a"] @ args["b"] + 3})


def shared(element, size, tile):
    """Two instances add each tile of the product to an acc, which has half as many rows."""
    case = loop(size, tile, c="i32" if element == "i32" else "f32", a="i8" if element == "i32" else "f16", orders="CF")
    terms = f"tensor<{tile[0]}x{tile[1]}x{element}>"
    source = re.sub(r"!C = .*", f"!C = !tile.acc<[R, N], {element}>", case.source)
    source = re.sub(
        r"(?s)%mine = .*!Mine\n",
        f"""%terms = tile.convert %sums : !Sums -> {terms}
  %row = arith.shrui %i, %c1 : index
  tile.accumulate add %terms, %c[%row, %j] : {terms}, !C
""",
        source,
    )
    start = ints(size[0] // 2 - 5, size[1])
    sums = case.want["c"].reshape(-1, 2, tile[0], size[1]).sum(1).reshape(-1, size[1])
    return Case(f"shared {element} {tile}", source, case.args | {"c": start}, {"c": start + sums[: len(start)]})


def repeated(size, tile, hints=""):
    """Each instance goes along its row of tiles, and then stores the first again, with other values."""
    case = loop(size, tile, hints=hints)
    count = -(-size[1] // tile[1])
    source = case.source.replace(f"grid [M, N] by [{tile[0]}, {tile[1]}]", f"grid [M] by [{tile[0]}]").replace(
        "%j = tile.id 1",
        f"""%count = arith.constant {count} : index
  %trips = arith.addi %count, %c1 : index
  scf.for %trip = %c0 to %trips step %c1 {{
  %j = arith.minui %trip, %c1 : index
  %place = arith.remui %trip, %count : index""",
    )
    source = source.replace("%c[%i, %j]", "%c[%i, %place]") + "}"
    second = case.want["c"][:, tile[1] : 2 * tile[1]]
    return Case(f"repeated {size} by {tile} {hints}", source, case.args, {"c": np.tile(second, count)[:, : size[1]]})


def chained(element):
    """Each trip multiplies by its tile of b twice, and limits what lies between to integers that fp8 holds."""
    case = loop((136, 64, 192), (128, 64, 64), a=element)
    source = case.source.replace(
        "%next = tile.matmul  %x,",
        """%most = arith.constant dense<7.0> : !Sums
    %least = arith.constant dense<-7.0> : !Sums
    %first = tile.matmul %x, %y, %start : !X, !Y -> !Sums
    %below = arith.minimumf %first, %most : !Sums
    %limited = arith.maximumf %below, %least : !Sums
    %z = tile.convert saturate %limited : !Sums -> !X
    %next = tile.matmul %z,""",
    )
    trips = zip(np.split(case.args["a"], 3, 1), np.split(case.args["b"], 3))
    return Case(f"chained {element}", source, case.args, {"c": 3 + sum((x @ y + 3).clip(-7, 7) @ y for x, y in trips)})


def defines(**values):
    return [f"-D{name}={value}" for name, value in values.items()]


def loops():
    for orders in ("CC", "CF", "FC", "FF"):
        yield loop((136, 72, 200), (128, 64, 64), orders=orders)
        yield loop((72, 104, 56), (64, 96, 16), a="bf16", orders=orders)
    yield repeated((264, 168, 64), (128, 64, 32))
    yield loop((392, 136, 96), (64, 32, 32))
    yield loop((264, 72, 64), (256, 64, 32))
    yield loop((200, 48, 64), (192, 40, 32))
    yield loop((64, 256, 64), (64, 256, 32))
    yield loop((520, 64, 64), (64, 64, 32), hints="cluster = 4")
    # The blocks of a default cluster work apart on 1, 3 or 9 tiles of rows, and together on 10 or 11.
    yield from (loop((64 * tiles - 3, 384, 96), (64, 128, 32)) for tiles in (1, 3, 9, 10, 11))
    yield loop((136, 64, 160), (64, 64, 32), hints="cluster = 1, stages = 3")
    yield loop((70, 100, 45), (64, 96, 32))
    yield loop((64, 100, 100), (64, 96, 32))
    yield loop((64, 96, 0), (64, 96, 32))
    yield loop((1, 1, 1), (64, 96, 32))
    yield loop((30, 24, 48), (20, 12, 24), hints="warps = 3")
    yield loop((16, 40, 64), (1, 24, 8))
    yield loop((64, 64, 64), (64, 64, 32), c="f16")
    for negate in "ab":
        yield loop((136, 64, 96), (128, 64, 32), negate=negate)
    for operand, orders in [("a", "CC"), ("a", "FC"), ("b", "CC"), ("b", "CF")]:
        yield converted(operand, "i8", "bf16", orders)
    yield converted("b", "ui8", "f16", "CC", (32, 256, 32))
    yield converted("a", "i8", "f16", "FC", (64, 256, 16))
    for orders in ("CC", "CF"):
        yield loop((80, 48, 160), (64, 48, 64), a="i8", c="i32", orders=orders)
        yield loop((80, 48, 160), (64, 32, 128), a="f8E4M3FN", orders=orders)
        yield loop((72, 40, 40), (64, 32, 16), a="f32", tf32=True, orders=orders)
    yield loop((64, 32, 64), (64, 32, 32), a="f8E5M2", b="f8E4M3FN")
    yield from (chained("f8E4M3FN"), chained("f8E5M2"))
    for element, tile in [
        ("f32", (128, 64, 32)),
        ("i32", (64, 32, 32)),
        ("f16", (64, 128, 16)),
        ("bf16", (64, 48, 16)),
    ]:
        yield shared(element, (256, 144, 48), tile)
    yield loop((40, 50, 30), (24, 20, 7), a="f32")
    yield loop((40, 50, 30), (32, 32, 8), a="f64", c="f64")


def large_tiles():
    """They span a cluster, leave room for one stage, or are divided among warp groups within a panel."""
    yield loop((392, 264, 72), (256, 256, 32))
    yield loop((100, 520, 64), (128, 512, 32), orders="FF")
    yield loop((520, 72, 40), (512, 128, 16), hints="cluster = 8")
    yield repeated((264, 168, 64), (128, 64, 32), "cluster = 2")
    yield shared("f32", (512, 264, 48), (256, 256, 16))
    yield loop((136, 136, 520), (128, 128, 256), negate="a")
    for columns in (96, 160, 192):
        yield loop((72, 200, 96), (64, columns, 32), hints="warps = 8")
    yield attention("causal_attention", 300, 32, 256, 256)
    yield attention("attention", 260, 192, 128, 128)
    yield attention("causal_attention", 260, 256, 128, 128)
    for depth in (96, 256):
        yield next(attention_backward(136, depth, 1))


def normal(*shape):
    return rng.standard_normal(shape).astype(np.float16)


def attend(q, k, v, causal=True, token_axis=-3):
    q, k, v = (x.astype(np.float32).swapaxes(token_axis, -2) for x in (q, k, v))
    scores = q @ k.swapaxes(-1, -2) / 8
    if causal:
        scores = np.where(np.tri(q.shape[-2], dtype=bool), scores, -np.inf)
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    return (weights / weights.sum(-1, keepdims=True) @ v).swapaxes(token_axis, -2)


def attention(kernel, length, depth, bm, bn):
    q, k, v = (normal(2, length, depth) for _ in range(3))
    want = attend(q, k, v, causal=kernel == "causal_attention", token_axis=-2)
    return Case(
        f"{kernel} {length}x{depth} by {bm}x{bn}",
        EXAMPLES / "attention.mlir",
        {"q": q, "k": k, "v": v, "scale": 0.125},
        {"out": want},
        [f"--kernel={kernel}", *defines(BM=bm, BN=bn)],
        5e-3,
    )


def gqa_attention():
    q, k, v = normal(2, 136, 4, 32), normal(2, 136, 2, 32), normal(2, 136, 2, 32)
    return Case(
        "gqa_attention",
        EXAMPLES / "attention_layouts.mlir",
        {"q": q, "k": k, "v": v, "scale": 0.125},
        {"out": attend(q, k.repeat(2, axis=2), v.repeat(2, axis=2))},
        ["--kernel=gqa_attention", *defines(BN=64)],
        5e-3,
    )


def packed_attention():
    starts = np.int32([0, 150, 150, 151, 200, 270])
    q, k, v = (normal(270, 2, 32) for _ in range(3))
    v[150] = np.inf  # It has to stay within its own sequence, although a weight of 0 times it is NaN.
    want = np.concatenate([attend(q[a:b], k[a:b], v[a:b]) for a, b in pairwise(starts) if a < b])
    return Case(
        "packed_attention",
        EXAMPLES / "attention_layouts.mlir",
        {"q": q, "k": k, "v": v, "starts": starts, "scale": 0.125},
        {"out": want},
        ["--kernel=packed_attention", *defines(BN=64)],
        5e-3,
    )


def attention_backward(length, depth, causal):
    q, k, v, dout = ((normal(2, length, depth) + 0.5).astype(np.float32) for _ in range(4))
    scores = np.where(np.tri(length, dtype=bool) | (not causal), q @ k.swapaxes(1, 2) / 8, -np.inf)
    lse = np.log(np.exp(scores).sum(-1))
    p = np.exp(scores - lse[..., None])
    out = p @ v
    delta = (out * dout).sum(-1)
    ds = p * (dout @ v.swapaxes(1, 2) - delta[..., None]) / 8
    source, name = EXAMPLES / "attention_backward.mlir", f"attention_backward {length}x{depth} causal={causal}"
    args = {"q": q, "k": k, "v": v, "dout": dout, "lse": lse, "delta": delta, "scale": 0.125}
    want = {"dq": ds @ k, "dk": ds.swapaxes(1, 2) @ q, "dv": p.swapaxes(1, 2) @ dout}
    yield Case(name, source, args, want, ["--kernel=attention_backward", *defines(T="f16", CAUSAL=causal)], 5e-3)
    for with_dq in (1, 0):
        flags = defines(T="f16", CAUSAL=causal, DQ=with_dq)
        wanted = {**want, "dq": with_dq * want["dq"]}
        yield Case(f"{name}, by queries, DQ={with_dq}", INPUTS / "backward_by_queries.mlir", args, wanted, flags, 5e-3)
    args, want = {"out": out, "dout": dout, "dq": out}, {"delta": delta, "dq": 0 * out}
    yield Case(f"{name}, delta", source, args, want, ["--kernel=attention_delta", *defines(T="f16")], 1e-2)


def paged_decode(page):
    lengths, pages = np.int32([150, 1]), rng.permutation(2 * 192 // page).reshape(2, -1).astype(np.int32)
    q, k, v = normal(2, 2, 4, 64), normal(2, 192, 2, 64), normal(2, 192, 2, 64) + 1
    means, logs = np.zeros((2, 2, 2, 4, 64), np.float32), np.full((2, 2, 2, 4), -np.inf, np.float32)
    out = np.empty(q.shape)
    for b, length in enumerate(lengths):
        weights = np.exp(np.einsum("grd,tgd->grt", q[b], k[b, :length], dtype=np.float64) / 8)
        out[b] = weights @ v[b, :length].swapaxes(0, 1) / weights.sum(-1, keepdims=True)
        for split, start in enumerate(range(0, length, 128)):
            own = weights[..., start : start + 128]
            means[b, :, split] = own @ v[b, :length][start : start + 128].swapaxes(0, 1) / own.sum(-1, keepdims=True)
            logs[b, :, split] = np.log2(own.sum(-1))
        k[b, length:] = v[b, length:] = np.nan
    k, v = (x.reshape(-1, page, 2, 64)[pages.argsort(None)] for x in (k, v))
    source, parts = EXAMPLES / "paged_decode.mlir", {"means": means, "logs": logs}
    args = {"q": q, "k": k, "v": v, "pages": pages, "lengths": lengths, "scale": 0.125, "logs": np.zeros_like(logs)}
    yield Case(f"paged_decode by {page}", source, args, parts, ["--kernel=paged_decode"], 5e-3)
    yield Case(
        f"paged_decode by {page}, merged", source, parts, {"out": out}, ["--kernel=merge_splits", "-DT=f16"], 5e-3
    )


def moe_matmul():
    a, b, experts = ints(90, 104), ints(4, 104, 72), np.int32([0, 3, 3])
    ids = rng.integers(0, 90, 300, np.int32)
    ids[70:128] = -1
    rows = np.where(ids[:, None] < 0, 0, a[ids])
    want = np.concatenate([rows[128 * i : 128 * (i + 1)] @ b[expert] for i, expert in enumerate(experts)])
    args = {"a": a, "ids": ids, "b": b, "experts": experts}
    return Case("moe_matmul", EXAMPLES / "moe_matmul.mlir", args, {"c": want}, defines(T="f16", BN=64, BK=32))


def moe_segments():
    a, b, starts = ints(90, 104), ints(4, 104, 72), np.int32([0, 70, 70, 71, 300])
    ids = rng.integers(0, 90, 300, np.int32)
    first_tiles = np.int32([0, *np.cumsum(-(-np.diff(starts) // 128))])
    want = np.concatenate([a[ids[start:end]] @ b[g] for g, (start, end) in enumerate(pairwise(starts))])
    args = {"a": a, "ids": ids, "b": b, "starts": starts, "first_tiles": first_tiles}
    return Case("moe_segments", EXAMPLES / "moe_segments.mlir", args, {"c": want}, defines(T="f16", BN=64, BK=32))


def conv2d(stride):
    x, filters = ints(3, 9, 11, 40), ints(72, 3, 3, 40)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)]), (3, 3), (1, 2))
    want = np.einsum("nhwcrs,krsc->nhwk", windows[:, ::stride, ::stride], filters)
    args = {"x": x, "filters": filters}
    flags = defines(T="f16", STRIDE=stride, BK=64, BC=32)
    return Case(f"conv2d by {stride}", EXAMPLES / "conv2d.mlir", args, {"y": want}, flags)


def matmul_int4():
    a, bits, scales = ints(13, 640), rng.integers(0, 16, (136, 640), np.uint32), ints(136, 5) / 4
    packed = (bits.reshape(136, 80, 8) << np.arange(0, 32, 4, np.uint32)).sum(-1, np.uint32).view(np.int32)
    weights = (bits.astype(np.float32) - 8) * scales.repeat(128, axis=1)
    args = {"a": a, "packed": packed, "scales": scales}
    return Case("matmul_int4", EXAMPLES / "matmul_int4.mlir", args, {"c": a @ weights.T}, defines(T="bf16", STEPS=3))


def interleaved(levels):
    rows = len(levels)
    stored = np.pad(levels, [(0, 0), (0, -levels.shape[1] % 128)]).reshape(rows, -1, 4, 4, 2).transpose(0, 1, 3, 4, 2)
    stored = stored.reshape(rows, -1, 128).transpose(1, 0, 2).view(np.uint8)
    return np.ascontiguousarray(stored[..., ::2] & 15 | stored[..., 1::2] << 4)


def matmul_int4_interleaved(rows, tile_rows, split=1):
    a, levels, scales = ints(rows, 416), rng.integers(-8, 8, (136, 416), np.int8), ints(4, 136) / 4
    want = {"c": (a @ (levels.T * scales.repeat(128, axis=0)[:416])).astype(np.float16)}
    args, source = {"a": a, "w": interleaved(levels), "scales": scales}, EXAMPLES / "matmul_int4_interleaved.mlir"
    return Case(
        f"interleaved int4, {rows} rows in {split}", source, args, want, defines(T="f16", BM=tile_rows, SPLIT=split)
    )


def matmul_fp8_scaled(columns, order):
    a, b, a_scales, b_scales = ints(136, 272), ints(272, 328, order="F"), ints(136, 3, order=order) / 4, ints(3, 3)
    want = (a * a_scales.repeat(128, 1)[:, :272]) @ (b * b_scales.repeat(128, 0).repeat(128, 1)[:272, :328])
    args, source = {"a": a, "b": b, "a_scales": a_scales, "b_scales": b_scales}, EXAMPLES / "matmul_fp8_scaled.mlir"
    return Case(f"scaled fp8, {columns} columns", source, args, {"c": want}, defines(T="f8E4M3FN", R="f32", BN=columns))


def off_centre():
    """Long sums of terms of one sign, in which what a short sum loses adds up."""
    k = 2048
    a, b = rng.integers(1, 16, (72, k)) / 16, np.asfortranarray(rng.integers(1, 16, (k, 136)) / 16)
    a_scales, b_scales = np.asfortranarray(rng.random((72, k // 128))), rng.random((k // 128, 2))
    want = (a * a_scales.repeat(128, 1)) @ (b * b_scales.repeat(128, 0).repeat(128, 1)[:, :136])
    args, flags = {"a": a, "b": b, "a_scales": a_scales, "b_scales": b_scales}, defines(T="f8E4M3FN", R="f32")
    yield Case("scaled fp8 off centre", EXAMPLES / "matmul_fp8_scaled.mlir", args, {"c": want}, flags, 1e-3)

    ids, weights = rng.integers(0, 72, 140, np.int32), np.stack([b, b + 1]).copy()
    want = np.concatenate([a[ids[:9]] @ weights[0], a[ids[9:]] @ weights[1]])
    args = {"a": a, "ids": ids, "b": weights, "starts": np.int32([0, 9, 140]), "first_tiles": np.int32([0, 1, 3])}
    yield Case("moe off centre", EXAMPLES / "moe_segments.mlir", args, {"c": want}, defines(T="bf16"), 2**-8)

    levels, scales = rng.integers(0, 8, (136, k), np.int8), rng.integers(1, 128, (k // 128, 136)) / 128
    args, want = {"a": a[:32], "w": interleaved(levels), "scales": scales}, a[:32] @ (levels.T * scales.repeat(128, 0))
    for shrink, split in ((1, 1), (4, 1), (4, 4)):
        source, flags = EXAMPLES / "matmul_int4_interleaved.mlir", defines(T="bf16", BM=32, SHRINK=shrink, SPLIT=split)
        yield Case(f"int4 off centre, divided by {shrink}, in {split}", source, args, {"c": want}, flags, 2**-8)


def splits():
    """Blocks get unequal numbers of trips, or none, and come round for more instances. The sums start at 3."""
    yield loop((330, 200, 456), (64, 64, 64), hints="split = 3")
    yield loop((330, 128, 136), (64, 32, 64), hints="split = 8")
    yield loop((130, 136, 0), (128, 128, 64), hints="split = 2")
    yield loop((136, 72, 400), (128, 64, 64), a="i8", c="i32", orders="CF", hints="split = 4")
    yield loop((136, 72, 528), (64, 64, 128), a="f8E4M3FN", orders="CF", hints="split = 2")
    yield loop((20, 77, 333), (8, 40, 32), hints="split = 5, warps = 8")
    yield loop((9, 20, 100), (3, 7, 8), a="f32", hints="split = 6")


def examples():
    a, b, bias = ints(136, 72), ints(72, 264), ints(264)
    yield Case("matmul", EXAMPLES / "matmul.mlir", {"a": a, "b": b}, {"c": a @ b}, defines(T="f16"))
    # More tiles than the simulator has blocks, so that stores are put off; with one trip they are not.
    for k in (72, 16):
        tall, wide = ints(328, k), ints(k, 264)
        yield Case(
            f"matmul of many tiles, K = {k}",
            EXAMPLES / "matmul.mlir",
            {"a": tall, "b": wide},
            {"c": tall @ wide},
            defines(T="f16", BM=64, BN=128, BK=32),
        )
    x = a @ b / 16 + bias
    gelu = x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))
    yield Case(
        "gelu",
        EXAMPLES / "matmul_gelu.mlir",
        {"a": a / 16, "b": b, "bias": bias},
        {"c": gelu},
        defines(T="f16", BN=128),
        5e-3,
    )
    yield Case(
        "split_k",
        EXAMPLES / "matmul_split_k.mlir",
        {"a": a[:16], "b": b},
        {"c": a[:16] @ b},
        defines(T="bf16", BK=16, STEPS=2),
    )
    a, b = ints(136, 144), ints(144, 64, order="F")
    yield Case(
        "fp8",
        EXAMPLES / "matmul_fp8.mlir",
        {"a": a, "b": b, "scale": 0.5},
        {"c": a @ b / 2},
        defines(T="f8E4M3FN", R="f16", BN=64),
    )
    a, b, ends = ints(200, 40), ints(4, 40, 72), np.int32([70, 70, 75, 200])
    want = np.concatenate([rows @ b[g] for g, rows in enumerate(np.split(a, ends[:-1]))])
    yield Case(
        "grouped",
        EXAMPLES / "grouped_matmul.mlir",
        {"a": a, "b": b, "ends": ends},
        {"c": want},
        defines(T="f16", BM=64, BN=64, BK=32),
    )
    yield Case(
        "grouped, in large tiles",
        EXAMPLES / "grouped_matmul.mlir",
        {"a": a, "b": b, "ends": ends},
        {"c": want},
        defines(T="f16", BK=16),
    )
    for kernel in ("attention", "causal_attention"):
        yield attention(kernel, 300, 64, 128, 64)
        yield attention(kernel, 70, 32, 64, 128)
    yield from (*attention_backward(200, 64, 1), *attention_backward(136, 128, 0), *paged_decode(16), *paged_decode(96))
    yield from (gqa_attention(), packed_attention(), moe_matmul(), moe_segments(), conv2d(1), conv2d(2), matmul_int4())
    yield from (matmul_int4_interleaved(1, 8), matmul_int4_interleaved(32, 32), matmul_int4_interleaved(30, 16, 3))
    yield from (matmul_fp8_scaled(256, "F"), matmul_fp8_scaled(128, "C"), *off_centre())


def problem(case, flags, wrapper=()):
    with tempfile.TemporaryDirectory() as folder:
        source, words = case.source, []
        if isinstance(source, str):
            source = Path(folder, "kernel.mlir")
            source.write_text(case.source)
        for name, value in case.args.items():
            if isinstance(value, np.ndarray):
                np.save(f"{folder}/in_{name}.npy", value)
                value = f"{folder}/in_{name}.npy"
            words.append(f"{name}={value}")
        command = [*wrapper, "tile-run", source, "--cast", f"--save={folder}", *flags, *case.flags, *words]
        try:
            done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
        except subprocess.TimeoutExpired:
            return f"{case.name}: timed out"
        if done.returncode:
            return f"{case.name}: exit {done.returncode}: {done.stdout[:600]}{done.stderr[:600]}"
        for name, want in case.want.items():
            wrong = ~np.isclose(np.load(f"{folder}/{name}.npy"), want, case.tolerance, case.tolerance)
            if wrong.any():
                return f"{case.name}: {wrong.sum()} of {wrong.size} wrong in {name}, first at {np.argwhere(wrong)[0]}"
    return None


def check(flags, names=(), wrapper=()):
    """The number of cases whose names hold one of `names`, and what went wrong in them."""
    cases = [
        case
        for case in (*loops(), *large_tiles(), *splits(), *examples())
        if not names or any(name in case.name for name in names)
    ]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return len(cases), [text for text in pool.map(lambda case: problem(case, flags, wrapper), cases) if text]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    options, rest = parser.parse_known_args()
    count, problems = check(rest, options.names)
    print(*problems, f"{count - len(problems)} passed, {len(problems)} failed", sep="\n")
    sys.exit(bool(problems) or not count)
