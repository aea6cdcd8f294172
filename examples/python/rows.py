"""Kernels that take a row, or a few, in each block. The MLIR file of each says what it computes."""

import math

import tile_mlir.lang as ct
from tile_mlir.lang import Array, Constant, Tile

f32 = ct.float32


def mean(x: Tile) -> Tile:
    return ct.sum(x) / x.shape[-1]


@ct.kernel(fastmath=True)
def softmax(x: Array, y: Array, N: Constant[int], ROWS: Constant[int] = 1) -> None:
    """Grid: M / ROWS."""
    v = ct.load(x, (ct.bid(0), 0), (ROWS, N)).astype(f32)
    e = ct.exp(v - ct.max(v, 1, keepdims=True, propagate_nan=True))
    ct.store(y, (ct.bid(0), 0), (e / ct.sum(e, 1, keepdims=True)).astype(y.dtype))


@ct.kernel(fastmath=True)
def layernorm(
    x: Array, weight: Array, bias: Array, epsilon: float, y: Array, means: Array, rstd: Array, N: Constant[int]
) -> None:
    """Grid: M."""
    v = ct.load(x, (ct.bid(0), 0), (1, N)).astype(f32)
    mu = mean(v)
    r = ct.rsqrt(mean((v - mu) * (v - mu)) + epsilon)
    ct.store(y, (ct.bid(0), 0), ((v - mu) * r * ct.load(weight, 0, N) + ct.load(bias, 0, N)).astype(y.dtype))
    ct.store(means, ct.bid(0), mu)
    ct.store(rstd, ct.bid(0), r)


@ct.kernel(fastmath=True)
def layernorm_backward(
    dy: Array, x: Array, weight: Array, means: Array, rstd: Array, dx: Array, dweight: Array, dbias: Array,
    N: Constant[int], ROWS: Constant[int] = 32,
) -> None:  # fmt: skip
    """Grid: M / ROWS. It adds to dweight and dbias."""
    w = ct.load(weight, 0, N).astype(f32)
    dw = db = ct.zeros((1, N), f32)
    for i in range(ct.bid(0) * ROWS, (ct.bid(0) + 1) * ROWS):
        v, g, r = ct.load(x, (i, 0), (1, N)), ct.load(dy, (i, 0), (1, N)).astype(f32), ct.load(rstd, i, ())
        normal, h = (v - ct.load(means, i, ())) * r, g * w
        ct.store(dx, (i, 0), ((h - (normal * mean(h * normal) + mean(h))) * r).astype(dx.dtype))
        dw, db = dw + g * normal, db + g
    dweight.tiled_view(N).atomic_store_add(0, dw.reshape(N))
    dbias.tiled_view(N).atomic_store_add(0, db.reshape(N))


@ct.kernel
def add_rmsnorm(x: Array, weight: Array, epsilon: float, residual: Array, y: Array, N: Constant[int]) -> None:
    """Grid: M."""
    row = (ct.bid(0), 0)
    total = ct.load(residual, row, (1, N)) + ct.load(x, row, (1, N))
    ct.store(residual, row, total)
    v = total.astype(f32)
    ct.store(y, row, (v * ct.rsqrt(mean(v * v) + epsilon) * ct.load(weight, 0, N)).astype(y.dtype))


@ct.kernel(fastmath=True)
def cross_entropy(logits: Array, labels: Array, loss: Array, BV: Constant[int] = 4096) -> None:
    """Grid: M."""
    i, top, total = ct.bid(0), f32(-3.4e38), f32(0)
    for k in range(ct.cdiv(logits.shape[1], BV)):
        v = ct.load(logits, (i, k), (1, BV), padding_mode=ct.PaddingMode.NEG_INF).astype(f32)
        new_top = ct.maximum(top, ct.max(v, propagate_nan=True))
        top, total = new_top, total * ct.exp(top - new_top) + ct.sum(ct.exp(v - new_top))
    label = ct.load(labels, i, ())
    surprise = top - ct.load(logits, (i, label), ()) + ct.log(total)
    ct.store(loss, i, ct.where((label >= 0) & (label < logits.shape[1]), surprise, 0))


@ct.kernel
def argmax(x: Array, position: Array, N: Constant[int]) -> None:
    """Grid: M."""
    ct.store(position, ct.bid(0), ct.argmax(ct.load(x, (ct.bid(0), 0), (1, N)).astype(f32), propagate_nan=True))


@ct.kernel
def top_k(x: Array, values: Array, indices: Array, N: Constant[int]) -> None:
    """Grid: M."""

    def better(a: Tile, at: Tile, b: Tile, b_at: Tile) -> tuple[Tile, Tile]:
        b_wins = ct.where((a == b) | (a != a) & (b != b), b_at < at, (b > a) | (b != b))
        return ct.where(b_wins, b, a), ct.where(b_wins, b_at, at)

    row, columns = ct.load(x, (ct.bid(0), 0), (1, N)).reshape(N).astype(f32), ct.arange(N, dtype=ct.int32)
    for k in range(values.shape[1]):
        value, column = ct.reduce((row, columns), 0, better, (-math.inf, N))
        ct.store(values, (ct.bid(0), k), value.astype(values.dtype))
        ct.store(indices, (ct.bid(0), k), column)
        row, columns = ct.where(columns == column, -math.inf, row), ct.where(columns == column, N, columns)


@ct.kernel
def embedding(table: Array, keys: Array, out: Array, D: Constant[int]) -> None:
    """Grid: N."""
    ct.store(out, (ct.bid(0), 0), ct.load(table, (ct.load(keys, ct.bid(0), ()), 0), (1, D)))


@ct.kernel
def embedding_backward(dout: Array, keys: Array, dtable: Array, D: Constant[int]) -> None:
    """Grid: N. It adds to dtable."""
    row = ct.load(dout, (ct.bid(0), 0), (1, D))
    dtable.tiled_view((1, D)).atomic_store_add((ct.load(keys, ct.bid(0), ()), 0), row)
