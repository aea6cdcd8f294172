"""Loads, stores, gathers and atomics, and the ownership that is inferred from them."""

import math
import os
import random
import re
import unittest
from typing import Annotated

import numpy as np
import tile_mlir
import tile_mlir.lang as ct
from devices import Case

Size = ct.Constant[int]


def counting(*shape, dtype=np.int32):
    return np.arange(math.prod(shape)).reshape(shape).astype(dtype)


def random_access(seed, arange, n):
    """Indices and a mask of shape (2, 4), the same for tiles as for NumPy's arrays."""
    pick = random.Random(seed).choice
    flat = arange(8)

    def constants():
        x = pick([flat.reshape((2, 4)), flat.reshape((4, 2)).transpose(), arange(4)[None], arange(2)[:, None]])
        return pick([x, x, x * pick([0, 2, -1]), x - 1, x % 3, x // 2, x ^ 1, x >> 1, x << 1, x * x, 3 - x])

    base = pick([0, 0, -3, 5, n, n * 8, n * 16 + 8, (n + 1) * 12 - 1, n * n * 4])
    at = base + constants() + pick([0, 0, constants(), -constants()]) + flat.reshape((2, 4)) * 0
    first, second = constants() < pick([1, 2, 4]), pick([constants() != 1, at > n])
    return at, pick([at == at, first, first & second, first | second, ~first])


class Accesses(Case):
    def test_tiles_of_any_extent_in_any_order(self):
        def kernel(x, y):
            tile = ct.load(x, (ct.bid(1), 0, ct.bid(0)), (3, 2, 5), order=(2, 0, 1))
            ct.store(y, (ct.bid(1), 0, ct.bid(0)), tile, order=(1, 2, 0))

        x, y = counting(2, 9, 7, dtype=np.uint8), np.zeros((9, 7, 2), np.uint16)[::-1]
        self.launch(kernel, (2, 3), x, y)
        self.same(y, x.transpose(1, 2, 0))

    def test_padding(self):
        modes = [getattr(ct.PaddingMode, name) for name in ("ZERO", "NEG_ZERO", "NAN", "POS_INF", "NEG_INF")]

        def kernel(x, y):
            for k, mode in enumerate(modes):
                ct.store(y, (k, 0), ct.load(x, 0, 4, padding_mode=mode)[None])
            at = ct.arange(4, dtype=ct.int8) - 1
            ct.store(y, (5, 0), ct.gather(x, at, padding_value=at * 10, mask=at != 1)[None])

        self.launch(kernel, (1,), np.float32([1, 2]), y := np.zeros((6, 4), np.float32))
        self.same(y[:5], [[1, 2, pad, pad] for pad in (0, 0, np.nan, np.inf, -np.inf)])
        self.same(np.signbit(y[:2, 3]), [False, True])
        self.same(y[5], [-10, 1, 10, 20])

    def test_slices_and_views(self):
        def kernel(x, y, z, start):
            part = x.slice(1, start, 7).slice(-1, 1, 4)
            windows = part.tiled_view((1, 2), traversal_steps=(1, 1))
            for k in range(windows.num_tiles(1)):
                y.slice(1, 1, 6).tiled_view((1, 2)).store((ct.bid(0), k), windows.load((ct.bid(0), k)))
            ct.scatter(
                z,
                (ct.bid(0), ct.arange(2, dtype=ct.int32)),
                ct.gather(part, (ct.bid(0), ct.arange(2, dtype=ct.int32) + 2)),
            )

        x, y, z = counting(2, 8), np.full((2, 8), -1, np.int32), np.ones((2, 2), np.int32)
        self.launch(kernel, (2,), x, y, z, 2)
        self.same(y, [[-1, 3, 4, 4, 5, 5, -1, -1], [-1, 11, 12, 12, 13, 13, -1, -1]])
        self.same(z, [[5, 0], [13, 0]])

    def test_advanced_indexing_and_raw_memory(self):
        def kernel(x, rows, y, z):
            tile = ct.load_advanced_indexing(x, (ct.load(rows, 0, 3), ct.Slice(ct.bid(0) * 2 + 1, 2)))
            ct.store_advanced_indexing(y, (ct.load(rows, 0, 3), ct.Slice(ct.bid(0) * 2, 2)), tile)
            z.get_raw_memory().store_offset(ct.bid(0), x.get_raw_memory().load_offset(x.strides[0] + ct.bid(0)))

        x, y, z = counting(4, 5), np.zeros((4, 4), np.int32), np.zeros(2, np.int32)
        self.launch(kernel, (2,), x, np.int64([3, 0, 9]), y, z)
        self.same(y, x[:, 1:] * [[1], [0], [0], [1]])
        self.same(z, [5, 6])
        with self.assertRaisesRegex(tile_mlir.ArgumentError, "needs x dense and row-major"):
            ct.launch(None, (2,), ct.kernel(kernel), (x.T, np.int64([3, 0, 9]), y, z))

    def test_annotations(self):
        def kernel(
            x: Annotated[ct.Array, ct.ArrayAnnotation(static_shape_dims=(-1,))],
            y: ct.IndexedWithInt64,
            n: ct.ScalarInt64,
        ):
            ct.static_assert((x.shape[0].dtype, y.shape[0].dtype, n.dtype) == (ct.int32, ct.int64, ct.int64))
            ct.store(y, ct.bid(0), ct.sum(ct.load(x, (ct.bid(0), 0), (1, x.shape[1]))) * n)

        kernel = ct.kernel(kernel)
        for width in (3, 5):
            ct.launch(None, (2,), kernel, (x := counting(2, width), y := np.zeros(2, np.int64), 2**30))
            self.same(y, x.sum(1) * 2**30)


class Ownership(Case):
    def test_roles(self):
        def kernel(read, written, both, summed, measured, unused):
            x = ct.load(read, ct.bid(0), 2)
            ct.store(written, ct.bid(0), x + measured.shape[0])
            ct.store(both, ct.bid(0), ct.load(both, ct.bid(0), 2) * x)
            old = ct.atomic_add(summed, x % 3, 1)  # noqa: F841

        args = [counting(4) for _ in range(6)]
        roles = {"read": "in", "written": "out", "both": "out", "summed": "acc", "measured": "in"}
        self.assertEqual(self.roles(kernel, (2,), *args), roles)
        self.launch(kernel, (2,), *args)
        self.same(args[1:4], [[4, 5, 6, 7], [0, 1, 4, 9], [2, 2, 3, 3]])

    def test_scatters_claim_only_their_elements(self):
        def blocks(y):
            at = ct.bid(0) * 4 + ct.arange(4, dtype=ct.int32)
            ct.scatter(y, at, at)

        def masked_rows(y):
            columns = ct.arange(8, dtype=ct.int64)
            ct.scatter(
                y,
                ct.bid(0) * 4 + columns,
                ct.bid(0) * 4 + columns.astype(ct.int32),
                mask=(columns < 4) & (y.shape[0] > 0),
            )

        def shuffled(y):
            k = ct.arange(4, dtype=ct.int32)
            at = ((ct.bid(0) << 2) + k % 2 * 2 + k // 2).reshape((2, 2)).transpose()
            ct.scatter(y, at, at)

        def stepping(y):
            for start in range(ct.bid(0) * 2, y.shape[0], ct.num_blocks(0) * 2):
                at = start + 1 - ct.arange(2, dtype=ct.int32)
                ct.scatter(y, at, at)

        def carried(y):
            start = ct.bid(0) * 4
            for _ in range(2):
                y.slice(0, start, start + 2).tiled_view(2).store(0, start + ct.arange(2, dtype=ct.int32))
                start += 2

        def elected(y):
            for k in range(12):
                ct.scatter(y, k, k, mask=ct.bid(0) == k % 3)

        def rows_of_any_width(y):
            width, columns = ct.cdiv(y.shape[0], 3), ct.arange(8, dtype=ct.int32)
            at = ct.bid(0) * width + columns
            ct.scatter(y, at, at + ct.gather(y, at, mask=columns < width) + 1, mask=columns < width)

        def interleaved(y):
            at = ct.arange(4, dtype=ct.int32) * ct.num_blocks(0) + ct.bid(0)
            ct.scatter(y, at, at)

        def one_of_a_tile(y):
            start = (ct.bid(0) + ct.arange(1, dtype=ct.int32)).item()
            ct.store(y, start, start * 4 + ct.arange(4, dtype=ct.int32))

        for kernel in (
            rows_of_any_width,
            interleaved,
            one_of_a_tile,
            blocks,
            masked_rows,
            shuffled,
            stepping,
            carried,
            elected,
        ):
            with self.subTest(kernel.__name__):
                self.launch(kernel, (3,), y := np.full(11, -1, np.int32))
                self.same(y, counting(11))

    def test_a_claim_holds_every_element_of_its_access(self):
        def kernel(y, seen, n, seed: Size):
            at, mask = ct.static_eval(random_access(seed, lambda size: ct.arange(size, dtype=ct.int32), n))
            ct.store(seen, (0, 0), ct.gather(y, at, mask=mask, padding_value=-7))
            ct.scatter(y, at, -at, mask=mask)

        kernel = ct.kernel(kernel)
        for seed in range(int(os.environ.get("PROGRAMS", 60))):
            for n in (-1, 0, 2):
                y, seen, expected = counting(64) + 100, np.zeros((2, 4), np.int32), counting(64) + 100
                at, mask = random_access(seed, np.arange, n)
                mask = mask & (at >= 0) & (at < len(y))
                expected[at[mask]] = -at[mask]
                ct.launch(None, (1,), kernel, (y, seen, n, seed))
                with self.subTest(seed=seed, n=n):
                    self.same(seen, np.where(mask, at + 100, -7))
                    self.same(y, expected)

    def test_a_race_is_an_error_at_its_line(self):
        def write(y, place):
            ct.store(y, place, ct.bid(0))  # here

        def kernel(y, step):
            write(y, ct.bid(0) * step)

        self.launch(kernel, (3,), y := np.full(5, 9, np.int32), 2)
        error = self.refused(
            ct.TileRaceError, r"blocks \(0\) and \(1\) both own element \[0\] of y", kernel, y, 0, grid=(3,)
        )
        self.assertIn("step = 0", str(error))
        self.assertEqual([frame.function for frame in error.location.frames()], ["kernel", "write"])
        self.same(y, [0, 9, 1, 9, 2])
        # The kernel never asks about the second axis, so its blocks repeat one another.
        self.refused(ct.TileRaceError, r"blocks \(0, 0\) and \(0, 1\)", kernel, y, 1, grid=(3, 2))

    def test_stores_at_places_from_data(self):
        def scattered(places, y):
            ct.scatter(y, ct.load(places, ct.bid(0), 2), ct.bid(0))  # here

        def stored(places, y):
            for k in range(2):
                ct.store(y, ct.load(places, 2 * ct.bid(0) + k, ()), ct.bid(0))

        def sliced(places, y):
            for k in range(2):
                start = ct.load(places, 2 * ct.bid(0) + k, ())
                ct.store(y.slice(0, start, start + 1), 0, ct.full(4, ct.bid(0), ct.int32))

        def searched(places, y):
            for k in range(2):
                at = 0
                while at != ct.load(places, 2 * ct.bid(0) + k, ()):
                    at += 1
                ct.store(y, at, ct.bid(0))

        def chosen(places, y):
            at = 1 if ct.load(places, 2 * ct.bid(0), ()) == 1 else 3
            ct.scatter(y, (at + ct.arange(2, dtype=ct.int32)) % 4, ct.bid(0))

        places = np.int32([3, 0, 1, 2])
        for kernel in (scattered, stored, sliced, searched, chosen):
            with self.subTest(kernel.__name__):
                self.launch(kernel, (2,), places, y := np.full(4, 7, np.int32))
                self.same(y, [0, 1, 1, 0])
                self.assertEqual(self.roles(kernel, (2,), places, y)["y"], "acc")
        repeats = np.int32([3, 0, 1, 3])
        ct.launch(None, (2,), ct.kernel(scattered), (repeats, y))
        self.refused(
            ct.TileRaceError, r"writes element \[3\] of y", scattered, repeats, y, grid=(2,), deny_collisions=True
        )
        self.refused(ct.TileRaceError, "y", scattered, repeats, y, grid=(2,), unsafe=True)

    def test_only_the_place_makes_a_store_shared(self):
        def kernel(x, y):
            total, at = 0, 0
            for _ in range(ct.load(x, 0, ())):
                total += ct.load(x, at, ())
                if total > 0:
                    ct.store(y, at, total)  # here
                at += 2

        self.refused(ct.TileRaceError, "y", kernel, counting(4), counting(4), grid=(2,))

    def test_loads_at_places_from_data_need_an_owner(self):
        def kernel(places, y):
            at = ct.load(places, ct.bid(0), 2)
            ct.scatter(y, at, ct.gather(y, at) + ct.bid(0))  # here

        places, y = np.int32([3, 0, 1, 2]), np.zeros(4, np.int32)
        self.refused(ct.TileRaceError, "(?s)comes from memory.*unsafe=True", kernel, places, y, grid=(2,))
        self.launch(kernel, (2,), places, y, unsafe=True)
        self.same(y, [0, 1, 1, 0])

    def test_one_array_as_input_and_output(self):
        def double(x, y, shift: Size):
            ct.store(y, ct.bid(0), 2 * ct.load(x, ct.bid(0) + shift, 2))  # here

        x = counting(4)
        self.launch(double, (2,), x, x[:], 0)
        self.same(x, [0, 2, 4, 6])
        self.refused(ct.TileRaceError, "both own", double, x, x, 1, grid=(2,))
        with self.assertRaisesRegex(tile_mlir.ArgumentError, "overlaps"):
            ct.launch(None, (1,), ct.kernel(double), (x[1:], x[:-1], 0))

    def test_shared_atomics(self):
        def kernel(x, outs):
            values, at = ct.load(x, ct.bid(0), 2), ct.arange(2, dtype=ct.int32)
            for function, out in zip((ct.atomic_add, ct.atomic_min, ct.atomic_max, ct.atomic_and, ct.atomic_or), outs):
                function(out, at, values)
            outs[5].slice(0, 1, 2).tiled_view(2).atomic_store_xor(0, values)

        x, outs = np.uint32([[1, 2**31], [6, 3], [12, 7]]), [np.full(2, 5, np.uint32) for _ in range(6)]
        self.launch(kernel, (3,), x.ravel(), outs)
        functions = (np.add, np.minimum, np.maximum, np.bitwise_and, np.bitwise_or)
        self.same(outs, [*(f.reduce(np.vstack([x, [5, 5]])) for f in functions), [5, 5 ^ 1 ^ 6 ^ 12]])

    def test_old_values_of_shared_atomics(self):
        def tickets(keys, counts, drawn):
            key = ct.load(keys, ct.bid(0), 4)
            rank = ct.atomic_add(counts, key, 1, mask=key != 1)
            ct.scatter(drawn, (key, rank), 1, mask=key != 1)

        def election(leader, wins):
            won = ct.atomic_cas(leader, 0, 0, 9) == 0
            ct.atomic_add(wins, 0, won.astype(ct.int32))

        def replaced(x, olds):
            at = ct.bid(0) * 2 + ct.arange(2, dtype=ct.int32)
            ct.scatter(olds, at, ct.atomic_xchg(x, at, 11) + 100 * ct.atomic_cas(x, at, 11 + ct.bid(0), -1))

        counts, drawn = np.zeros(3, np.uint32), np.zeros((3, 5), np.int32)
        self.launch(tickets, (2,), np.int32([2, 0, 2, 1, 2, 2, 0, 1]), counts, drawn)
        self.same(counts, [2, 0, 4])
        self.same(drawn, np.arange(5) < counts[:, None])
        self.launch(election, (5,), leader := np.zeros(1, np.uint8), wins := np.zeros(1, np.int32))
        self.same([*leader, *wins], [9, 1])
        # Outside the array, a swap gives what it expected.
        self.launch(replaced, (2,), x := counting(3), olds := counting(4))
        self.same([*x, *olds], [-1, -1, 11, 1100, 1101, 1102, 1200])

    def test_atomics_of_several_kinds_need_an_owner(self):
        def owned(x, olds):
            at = ct.bid(0) * 2 + ct.arange(2, dtype=ct.int32)
            ct.scatter(olds, at, ct.atomic_add(x, at, 10) + 100 * ct.atomic_cas(x, at, 11, -1))

        def counter(x, olds):
            ct.store(olds, ct.bid(0), ct.atomic_add(x, 0, 1) + ct.load(x, 0, ()))  # here

        def repeated(x, olds):
            ct.store(olds, 0, ct.atomic_add(x, ct.arange(4, dtype=ct.int32) % 2, 1))
            ct.atomic_max(x, 0, 1)

        self.launch(owned, (2,), x := counting(3), olds := counting(4))
        self.same([*x, *olds], [10, -1, 12, 1000, 1101, 1202, 1100])
        self.refused(ct.TileRaceError, "as the array is also loaded", counter, x, olds, grid=(2,))
        self.refused(ct.TileUnsupportedFeatureError, "unsafe=True leaves", counter, x, olds, unsafe=True)
        self.launch(repeated, (1,), x, olds)
        self.same([*x, *olds], [12, 1, 12, 10, -1, 11, 0])


def segment(array, offsets, g):
    return array.slice(0, ct.load(offsets, g, ()), ct.load(offsets, g + 1, ()))


class Segments(Case):
    offsets = np.int32([0, 5, 5, 6, 13])
    owners = np.repeat(np.arange(4), np.diff(offsets))

    def test_blocks_share_out_their_segments(self):
        def by_tiles(offsets, y):
            mine, at = segment(y, offsets, ct.bid(0)), (ct.bid(1), 0)
            ct.store(mine, at, ct.load(mine, at, (4, 3)) + ct.bid(0) + 1)

        def by_quotient(offsets, y):
            g, column = divmod(ct.bid(0), y.shape[1])
            mine = segment(y, offsets, g)
            for k in range(ct.num_tiles(mine, 0, (4, 1))):
                ct.store(mine, (k, column), ct.load(mine, (k, column), (4, 1)) + g + 1)

        def by_elements(offsets, y):
            at = ct.arange(8, dtype=ct.int32)[:, None], ct.arange(3, dtype=ct.int32)
            mine = segment(y, offsets, ct.bid(0))
            ct.scatter(mine, at, ct.gather(mine, at) + ct.bid(0) + 1)

        def of_one_element(offsets, y):
            start, stop = ct.load(offsets, ct.bid(0), 1).item(), ct.gather(offsets, ct.bid(0) + 1)
            mine = y.slice(0, start, stop)
            ct.store(mine, (0, 0), ct.load(mine, (0, 0), (8, 3)) + ct.bid(0) + 1)

        for kernel, grid in ((by_tiles, (4, 2)), (by_quotient, (12,)), (by_elements, (4,)), (of_one_element, (4,))):
            for offsets in (self.offsets, self.offsets.astype(np.int64)):
                with self.subTest(kernel.__name__, dtype=offsets.dtype):
                    self.launch(kernel, grid, offsets, y := np.full((13, 3), -1, np.int32))
                    self.same(y, self.owners[:, None].repeat(3, 1))
                    with self.assertRaisesRegex(tile_mlir.Error, "out of order: entry 2 is 4"):
                        ct.launch(None, grid, ct.kernel(kernel), (offsets - np.int32([0, 0, 1, 0, 0]), y))

    def test_stores_alone_need_no_table_in_order(self):
        def kernel(offsets, y):
            ct.store(segment(y, offsets, ct.bid(0)), 0, ct.full(8, ct.bid(0), y.dtype))

        self.launch(kernel, (3,), np.int32([0, 2, 3, 7, 0, 0, 0, 0, 0]), y := np.full(8, -1, np.int32))
        self.same(y, [0, 0, 1, 2, 2, 2, 2, -1])

    def test_other_slices_from_data_are_shared(self):
        def pairs(bounds, y):
            ct.store(segment(y, bounds, 2 * ct.bid(0)), 0, ct.full(8, ct.bid(0), y.dtype))

        def all_alike(offsets, y):
            ct.store(segment(y, offsets, ct.bid(0) // 2), 0, ct.full(8, ct.bid(0) // 2, y.dtype))

        self.launch(pairs, (2,), np.int32([3, 5, 0, 3]), y := counting(5))
        self.same(y, [1, 1, 1, 0, 0])
        self.launch(all_alike, (8,), self.offsets, y := counting(13))
        self.same(y, self.owners)
        self.assertEqual(self.roles(all_alike, (8,), self.offsets, y)["y"], "acc")

    def test_a_segment_that_two_blocks_update_is_a_race(self):
        def kernel(offsets, y):
            mine = segment(y, offsets, ct.bid(0) // 2)
            ct.store(mine, 0, ct.load(mine, 0, 8) + 1)  # here

        self.refused(ct.TileRaceError, "disjoint pieces of y", kernel, self.offsets, counting(13), grid=(8,))


class Kernels(Case):
    def test_persistent_matmul_in_grouped_order(self):
        def kernel(a, b, c, M: Size, N: Size, K: Size):
            rows, columns = ct.num_tiles(c, 0, (M, N)), ct.num_tiles(c, 1, (M, N))
            for t in range(ct.bid(0), rows * columns, ct.num_blocks(0)):
                group, within = divmod(t, 2 * columns)
                j, i = divmod(within, min(rows - 2 * group, 2))
                total = ct.zeros((M, N), ct.float32)
                for k in range(ct.cdiv(a.shape[1], K)):
                    total = ct.mma(ct.load(a, (2 * group + i, k), (M, K)), ct.load(b, (k, j), (K, N)), total)
                ct.store(c, (2 * group + i, j), total)

        a, b, c = np.float16(counting(130, 40) % 7), np.float16(counting(40, 72) % 5), np.zeros((130, 72), np.float32)
        self.launch(kernel, (2,), a, b, c, 64, 64, 32)
        self.same(c, np.float32(a) @ np.float32(b))

    def explained(self, kernel, grid, *args):
        self.launch(kernel, grid, *args)
        return ct.kernel(kernel).explain(grid, args, arch="sm_90")

    def test_attention_in_two_loops_shares_its_rings(self):
        def tiles(q, k, v, first, last, state, is_masked):
            total, weight = state
            for j in range(first, last):
                scores = ct.mma(q, ct.load(k, (j, 0), (128, 128)).transpose(), ct.zeros((128, 128), ct.float32))
                if is_masked:
                    at = ct.arange(128, dtype=ct.int32)
                    scores = ct.where(at[:, None] >= at, scores, -np.inf)
                p = ct.exp2(scores)
                total = ct.mma(p.astype(v.dtype), ct.load(v, (j, 0), (128, 128)), total)
                weight += ct.sum(p, 1, keepdims=True)
            return total, weight

        def kernel(q, k, v, out):
            i, state = ct.bid(0), (ct.zeros((128, 128), ct.float32), ct.zeros((128, 1), ct.float32))
            mine = ct.load(q, (i, 0), (128, 128))
            total, weight = tiles(mine, k, v, i, i + 1, tiles(mine, k, v, 0, i, state, False), True)
            ct.store(out, (i, 0), (total / weight).astype(out.dtype))

        q, k, v = np.float16(np.random.default_rng(0).integers(0, 2, (3, 384, 128)))
        said = self.explained(kernel, (3,), q := np.float16(np.eye(384, 128)), k, v, out := np.zeros_like(v))
        p = np.tril(np.exp2(np.float32(q) @ np.float32(k).T))
        self.same(out, p @ v / p.sum(1, keepdims=True))
        self.assertEqual((said.count("128x128x128: wgmma"), said.count("goes on with the stages")), (4, 2))

    def test_products_of_lists_share_a_ring(self):
        def kernel(lefts, rights, results):
            for g in range(len(results)):
                for i in range(ct.bid(0), ct.num_tiles(results[g], 0, (64, 64)), ct.num_blocks(0)):
                    total = ct.zeros((64, 64), ct.float32)
                    for k in range(ct.num_tiles(lefts[g], 1, (64, 64))):
                        a, b = ct.load(lefts[g], (i, k), (64, 64)), ct.load(rights[g], (k, 0), (64, 64))
                        total = ct.mma(a, b, total)
                    ct.store(results[g], (i, 0), total)

        sizes = (200, 328), (8, 64), (130, 584), *[(24, 72)] * 4
        lefts, rights = zip(*((np.float16(counting(m, k) % 7), np.float16(counting(k, 64) % 5)) for m, k in sizes))
        said = self.explained(kernel, (2,), lefts, rights, results := [np.zeros((m, 64), np.float32) for m, _ in sizes])
        for a, b, c in zip(lefts, rights, results):
            self.same(c, np.float32(a) @ np.float32(b))
        self.assertEqual((said.count("TMA, 8 stages"), said.count("of shared memory for 8 stages")), (14, 1))

    def test_keys_that_are_also_the_values_are_read_once(self):
        def kernel(q, kv, out, N: Size):
            queries, total = ct.load(q, (0, 0), (512, 16), order="F"), ct.zeros((512, 16), ct.float32)
            for j in range(ct.num_tiles(kv, 0, (N, 512))):
                scores = ct.mma(ct.load(kv, (j, 0), (N, 512)), queries, ct.zeros((N, 16), ct.float32))
                if j == 1:
                    scores = -scores
                total = ct.mma(ct.load(kv, (0, j), (512, N), order="F"), scores.astype(kv.dtype), total)
            ct.store(out, (0, 0), total)

        q, kv = (np.float16(np.random.default_rng(rows).integers(-1, 2, (rows, 512))) for rows in (16, 300))
        for rows, stages in ((64, "3 stages"), (128, "1 stage")):
            said = self.explained(kernel, (1,), q, kv, out := np.zeros((512, 16), np.float32), rows)
            scores = np.float32(kv) @ q.T * np.where(np.arange(300) // rows == 1, -1, 1)[:, None]
            self.same(out, kv.T @ scores)
            self.assertEqual((re.findall("load %kv: (.*)", said), said.count(": wgmma")), ([f"TMA, {stages}"], 2))

    def test_an_operand_that_fits_only_once(self):
        def kernel(a, b, c):
            total = ct.zeros((128, 16), ct.float32)
            for k in range(ct.num_tiles(a, 1, (128, 528))):
                total = ct.mma(ct.load(a, (0, k), (128, 528)), ct.load(b, (k, 0), (528, 16)), total)
            ct.store(c, (0, 0), total)

        a, b, c = np.float16(counting(128, 1104) % 7), np.float16(counting(1104, 16) % 5), np.zeros((128, 16), "f")
        self.assertIn("load %a: TMA, 1 stage", self.explained(kernel, (1,), a, b, c))
        self.same(c, np.float32(a) @ np.float32(b))
        self.assertIn("256 threads", ct.kernel(kernel).explain((1,), (a, b, c), arch="sm_80"))

    def test_sums_that_must_spill_get_every_register(self):
        @ct.kernel
        def kernel(a, b, c, N: Size):
            total = ct.zeros((128, N), ct.float32)
            for k in range(ct.num_tiles(a, 1, (128, 16))):
                total = ct.mma(ct.load(a, (0, k), (128, 16)), ct.load(b, (k, 0), (16, N)), total)
            ct.store(c, (0, 0), total.astype(c.dtype))

        for columns in (64, 512):
            ptx = kernel.ptx((1,), (*np.empty((3, 512, 512), np.float16), columns), arch="sm_80")
            self.assertEqual(".minnctapersm 1" in ptx, columns == 512)

    def test_floats_kept_as_integers_stay_in_shared_memory(self):
        def kernel(a, b, c):
            total = ct.zeros((64, 64), ct.float32)
            for k in range(ct.num_tiles(a, 1, (64, 64))):
                left, right = (ct.bitcast(ct.load(x, (0, k), (64, 64)), ct.float16) for x in (a, b))
                total = ct.mma(left, right.transpose(), total)
            ct.store(c, (0, 0), total)

        for depth, hints in ((200, {}), (200, {"stages": 1}), (200, {"split": 3}), (199, {})):
            a, b, c = np.float16(counting(64, depth) % 7), np.float16(counting(60, depth) % 5), np.zeros((64, 60), "f")
            self.launch(kernel, (1,), a.view(np.uint16), b.view(np.int16), c, **hints)
            self.same(c, np.float32(a) @ np.float32(b).T)
        said = ct.kernel(kernel).explain((1,), (*np.zeros((2, 64, 256), np.uint16), c), arch="sm_90")
        self.assertIn("the products stay in flight", said)

    def test_loads_in_branches_go_ahead(self):
        def kernel(x, y, kinds, out):
            total = ct.zeros((1, 1024), ct.int32)
            for row in range(ct.bid(0), kinds.shape[0], ct.num_blocks(0)):
                if ct.load(kinds, row, ()) > 0:
                    total = 3 * total + ct.load(x, (row, 0), (1, 1024))
                    if row % 3:
                        total ^= ct.load(y, (row, 0), (1, 1024))
                else:
                    total -= ct.load(y, (row + 1, 0), (1, 1024))
            ct.store(out, (ct.bid(0), 0), total)

        x, y, kinds = (np.random.default_rng(n).integers(-3, 6, n, np.int32) for n in (20 * 1024, 21 * 1024, 20))
        said = self.explained(kernel, (2,), x.reshape(20, -1), y.reshape(21, -1), kinds, np.zeros((2, 1024), np.int32))
        self.assertEqual(said.count("trips ahead"), 3)


if __name__ == "__main__":
    unittest.main()
