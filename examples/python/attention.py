"""Attention with a running softmax, as in attention.mlir and attention_layouts.mlir. The scale is positive."""

import math
from collections.abc import Callable

import tile_mlir.lang as ct
from tile_mlir.lang import Array, Constant, Tile

f32, i32 = ct.float32, ct.int32
Size = Constant[int]


def attend(
    q: Tile, k: Array, v: Array, load: Callable[..., Tile], scale: float, keys: Tile | int, last: Tile | int, BN: int
) -> Tile:
    """Runs over that many keys, of which row r sees those up to last[r]. `load` gives tile j of k or v."""
    BM, D = q.shape
    rate = scale * math.log2(math.e)
    sums, top, total = ct.zeros((BM, D), f32), ct.full((BM, 1), -math.inf, f32), ct.zeros((BM, 1), f32)
    for j in range(ct.cdiv(keys, BN)):
        dots = ct.mma(q, load(k, j).reshape((BN, D)).transpose(), ct.zeros((BM, BN), f32))
        scores = ct.where(j * BN + ct.arange(BN, dtype=i32) <= last, dots, -math.inf)
        new_top = ct.maximum(top, ct.max(scores, 1, keepdims=True, propagate_nan=True) * rate)
        p, fade = ct.exp2(scores * rate - new_top), ct.exp2(top - new_top)
        top, total = new_top, total * fade + ct.sum(p, 1, keepdims=True)
        sums = ct.mma(p.astype(q.dtype), load(v, j).reshape((BN, D)), sums * fade)
    return (sums / total).astype(q.dtype)


def positions(i: Tile, BM: int) -> Tile:
    return i * BM + ct.arange(BM, dtype=i32)[:, None]


@ct.kernel(fastmath=True)
def attention(
    q: Array, k: Array, v: Array, scale: float, out: Array,
    D: Size, BM: Size = 128, BN: Size = 128, causal: Constant[bool] = False,
) -> None:  # fmt: skip
    """Grid: H, S / BM."""
    h, i = ct.bid(0), ct.bid(1)
    keys, last = ((i + 1) * BM, positions(i, BM)) if causal else (k.shape[1], k.shape[1] - 1)
    queries = ct.load(q, (h, i, 0), (1, BM, D)).reshape((BM, D))
    result = attend(queries, k, v, lambda x, j: ct.load(x, (h, j, 0), (1, BN, D)), scale, keys, last, BN)
    ct.store(out, (h, i, 0), result[None])


@ct.kernel(fastmath=True)
def gqa_attention(
    q: Array, k: Array, v: Array, scale: float, out: Array, D: Size, BM: Size = 128, BN: Size = 128
) -> None:
    """Grid: B, H, S / BM."""
    b, h, i = ct.bid(0), ct.bid(1), ct.bid(2)
    g = h // (q.shape[2] // k.shape[2])

    def load(x: Array, j: Tile) -> Tile:
        return ct.load(x, (b, j, g, 0), (1, BN, 1, D))

    queries = ct.load(q, (b, i, h, 0), (1, BM, 1, D)).reshape((BM, D))
    ct.store(out, (b, i, h, 0), attend(queries, k, v, load, scale, (i + 1) * BM, positions(i, BM), BN)[None, :, None])


@ct.kernel(fastmath=True)
def packed_attention(
    q: Array, k: Array, v: Array, starts: Array, scale: float, out: Array, D: Size, BM: Size = 128, BN: Size = 128
) -> None:
    """Grid: H, N / BM + B. The tiles of sequence b have the blocks from starts[b] // BM + b on."""
    h, b, left = ct.bid(0), i32(0), starts.shape[0]
    while left > 1:
        middle = b + (left >> 1)
        b, left = ct.where(ct.load(starts, middle, ()) // BM + middle <= ct.bid(1), middle, b), left - (left >> 1)
    start, end = ct.load(starts, b, ()), ct.load(starts, b + 1, ())
    i = ct.bid(1) - (start // BM + b)

    def load(x: Array, j: Tile) -> Tile:
        return ct.load(x.slice(0, start, end), (j, h, 0), (BN, 1, D))

    if i * BM < end - start:
        queries = q.tiled_view((BM, 1, D), traversal_steps=(1, 1, D)).load((start + i * BM, h, 0)).reshape((BM, D))
        result = attend(queries, k, v, load, scale, min((i + 1) * BM, end - start), positions(i, BM), BN)
        ct.store(out.slice(0, start, end), (i, h, 0), result[:, None])
