"""Sparse rows, and the routing of a mixture of experts. The MLIR file of each says what it computes."""

from typing import Annotated

import tile_mlir.lang as ct
from tile_mlir.lang import Array, Constant, Tile

f32, i32 = ct.float32, ct.int32
# With its width compiled in, several short rows move as one run.
Narrow = Annotated[Array, ct.ArrayAnnotation(static_shape_dims=(1,))]


def search(table: Array, keys: Tile, first: Tile | int, count: Tile | int) -> Tile:
    """For each key, the last of `count` entries from `first` on that is at most the key."""
    found = ct.zeros(keys.shape, i32) + first
    while count > 1:
        middle = found + (count >> 1)
        found, count = ct.where(ct.gather(table, middle) <= keys, middle, found), count - (count >> 1)
    return found


@ct.kernel
def csr_find_runs(starts: Array, tops: Array, y: Array, BZ: Constant[int] = 1024, ROWS: Constant[int] = 2048) -> None:
    """Grid: R / ROWS."""
    top = ct.bid(0) * ROWS
    bottom = min(top + ROWS, y.shape[0])
    end = ct.cdiv(ct.load(starts, bottom, ()), BZ)
    for run in range(ct.cdiv(ct.load(starts, top, ()), BZ), end, 64):
        runs = run + ct.arange(64, dtype=i32)
        ct.scatter(tops, runs, search(starts, runs * BZ, top, bottom - top), mask=runs < end)
    ct.store(y, ct.bid(0), ct.zeros(ROWS, f32))


@ct.kernel(num_worker_warps=4)
def csr_matvec_even(
    starts: Array, tops: Array, columns: Array, values: Array, x: Array, y: Array, BZ: Constant[int] = 1024
) -> None:
    """Grid: Z / BZ. It adds to y."""
    at, a = ct.load(columns, ct.bid(0), BZ), ct.load(values, ct.bid(0), BZ)
    first, top = ct.bid(0) * BZ, ct.load(tops, ct.bid(0), ())
    places, bottom = first + ct.arange(BZ, dtype=i32), ct.gather(tops, ct.bid(0) + 1, padding_value=y.shape[0] - 1)
    rows = search(starts, places, top, bottom - top + 1)
    _, sums = ct.scan((rows, a * ct.gather(x, at)), 0, lambda r, a, s, b: (s, ct.where(r == s, a + b, b)), (0, 0))
    for row in range(top, bottom + 1, 128):
        some = row + ct.arange(128, dtype=i32)
        stops = ct.minimum(ct.gather(starts, some + 1), first + BZ)
        ct.atomic_add(y, some, ct.take_along_axis(sums, stops - first - 1, 0), mask=ct.gather(starts, some) < stops)


@ct.kernel
def moe_count(choices: Narrow, counts: Array, ranks: Narrow, BS: Constant[int] = 128) -> None:
    """Grid: S / BS."""
    exists = ct.bid(0) * BS + ct.arange(BS, dtype=i32)[:, None] < choices.shape[0]
    experts = ct.load(choices, (ct.bid(0), 0), (BS, int(choices.shape[1])))
    ct.store(ranks, (ct.bid(0), 0), ct.atomic_add(counts, experts, 1, mask=exists))


@ct.kernel
def moe_offsets(counts: Array, offsets: Array, E: Constant[int]) -> None:
    """Grid: 1."""
    ct.store(offsets, 0, ct.cumsum(counts.tiled_view(E + 1, traversal_steps=1).load(-1)))


def row_of(choices: Array, ranks: Array, offsets: Array, k: Tile | int) -> Tile:
    """The row of this block's token's choice, which is negative if the choice is dropped."""
    expert = ct.load(choices, (ct.bid(0), k), ())
    row = ct.load(offsets, expert, ()) + ct.load(ranks, (ct.bid(0), k), ())
    return ct.where((expert >= 0) & (expert < offsets.shape[0] - 1), row, -1)


@ct.kernel
def moe_permute(x: Array, choices: Array, ranks: Array, offsets: Array, rows: Array, BD: Constant[int] = 1024) -> None:
    """Grid: S, K, D / BD."""
    values = ct.load(x, (ct.bid(0), ct.bid(2)), (1, BD))
    ct.store(rows, (row_of(choices, ranks, offsets, ct.bid(1)), ct.bid(2)), values)


@ct.kernel
def moe_combine(
    rows: Array, gates: Array, choices: Array, ranks: Array, offsets: Array, y: Array, BD: Constant[int] = 1024
) -> None:
    """Grid: S, D / BD."""
    total = ct.zeros((1, BD), f32)
    for k in range(gates.shape[1]):
        values = ct.load(rows, (row_of(choices, ranks, offsets, k), ct.bid(1)), (1, BD))
        total += values * ct.load(gates, (ct.bid(0), k), ())
    ct.store(y, (ct.bid(0), ct.bid(1)), total.astype(y.dtype))
