"""Kernels that move or map elements. The MLIR file of each says what it computes."""

import tile_mlir.lang as ct
from tile_mlir.lang import Array, Constant, Tile

f32, i32, u32, u64 = ct.float32, ct.int32, ct.uint32, ct.uint64


@ct.kernel
def add(a: Array, b: Array, c: Array, BN: Constant[int] = 1024) -> None:
    """Grid: N / BN."""
    ct.store(c, ct.bid(0), ct.load(a, ct.bid(0), BN) + ct.load(b, ct.bid(0), BN))


@ct.kernel
def rope(cos: Array, sin: Array, positions: Array, x: Array, D: Constant[int], BH: Constant[int] = 8) -> None:
    """Grid: S, H / BH."""
    token, group, half = ct.bid(0), ct.bid(1), (1, BH, D // 2)
    at = (ct.load(positions, token, ()), ct.arange(D // 2, dtype=i32))
    c, s = ct.gather(cos, at, padding_value=1), ct.gather(sin, at)
    a, b = ct.load(x, (token, group, 0), half), ct.load(x, (token, group, 1), half)
    ct.store(x, (token, group, 0), (a * c - b * s).astype(x.dtype))
    ct.store(x, (token, group, 1), (b * c + a * s).astype(x.dtype))


@ct.kernel
def heat_step(x: Array, rate: float, y: Array, BM: Constant[int] = 16, BN: Constant[int] = 128) -> None:
    """Grid: M / BM, N / BN."""
    windows, i, j = x.tiled_view((BM, BN), traversal_steps=(1, 1)), ct.bid(0) * BM, ct.bid(1) * BN
    center = ct.load(x, (ct.bid(0), ct.bid(1)), (BM, BN))
    around = windows.load((i - 1, j)) + windows.load((i + 1, j)) + windows.load((i, j - 1)) + windows.load((i, j + 1))
    ct.store(y, (ct.bid(0), ct.bid(1)), (center + rate * (around - 4 * center)).astype(y.dtype))


def philox(counters: Tile, seed: Tile) -> Tile:
    """Four random words for each counter of a column."""
    a, b, c, d = counters.astype(u32), (counters >> 32).astype(u32), *[ct.zeros(counters.shape, u32)] * 2
    low, high = seed.astype(u32), (seed >> 32).astype(u32)
    for _ in range(10):
        p, q = a.astype(u64) * 0xD2511F53, c.astype(u64) * 0xCD9E8D57
        a, b, c, d = (q >> 32).astype(u32) ^ b ^ low, q.astype(u32), (p >> 32).astype(u32) ^ d ^ high, p.astype(u32)
        low, high = low + 0x9E3779B9, high + 0xBB67AE85
    return ct.cat((ct.cat((a, b), 1), ct.cat((c, d), 1)), 1)


@ct.kernel
def dropout(x: Array, p: float, seed: ct.ScalarInt64, y: Array) -> None:
    """Grid: N / 1024."""
    words = philox(
        ct.bid(0).astype(ct.int64) * 256 + ct.arange(256, dtype=ct.int64)[:, None], ct.astile(seed, dtype=ct.int64)
    )
    keep = (words.reshape(1024) >> 8).astype(f32) >= p * 2**24
    ct.store(y, ct.bid(0), ct.where(keep, ct.load(x, ct.bid(0), 1024) * (1 / (1 - p)), 0).astype(y.dtype))


@ct.kernel
def kv_append(
    key: Array, value: Array, lengths: Array, keys: Array, values: Array, D: Constant[int], BH: Constant[int] = 8
) -> None:
    """Grid: B, H / BH."""
    b, g = ct.bid(0), ct.bid(1)
    at = ct.load(lengths, b, ())
    for new, cache in ((key, keys), (value, values)):
        ct.store(cache, (b, g, at, 0), ct.load(new, (b, g, 0), (1, BH, D))[:, :, None])


@ct.kernel
def paged_kv_write(
    key: Array, value: Array, slots: Array, keys: Array, values: Array,
    D: Constant[int], S: Constant[int], BH: Constant[int] = 8,
) -> None:  # fmt: skip
    """Grid: N, H / BH."""
    token, g = ct.bid(0), ct.bid(1)
    page, row = ct.divmod(ct.load(slots, token, ()), S)
    for new, cache in ((key, keys), (value, values)):
        ct.store(cache, (page, row, g, 0), ct.load(new, (token, g, 0), (1, BH, D))[None])


@ct.kernel
def index_add(x: Array, index: Array, y: Array, BM: Constant[int] = 8, BN: Constant[int] = 256) -> None:
    """Grid: M / BM, N / BN."""
    i, j = ct.bid(0), ct.bid(1)
    rows = ct.gather(index, i * BM + ct.arange(BM, dtype=i32), padding_value=-1)
    ct.atomic_add(y, (rows[:, None], j * BN + ct.arange(BN, dtype=i32)), ct.load(x, (i, j), (BM, BN)))


@ct.kernel
def compact(x: Array, threshold: float, count: Array, kept: Array, BN: Constant[int] = 2048) -> None:
    """Grid: N / BN."""
    values = ct.load(x, ct.bid(0), BN, padding_mode=ct.PaddingMode.NAN)
    wanted = values > threshold
    ct.scatter(kept, ct.atomic_add(count, 0, ct.sum(wanted)) + ct.cumsum(wanted) - 1, values, mask=wanted)
