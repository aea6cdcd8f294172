"""Checks each kernel in examples/ against NumPy. The devices are the arguments, or else cuda."""

import functools
import os
import subprocess
import sys
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
DEVICES = ["cuda"]
f16, f32, f64, i32, i64 = np.float16, np.float32, np.float64, np.int32, np.int64
TOLERANCE = {f16: 4e-3, f32: 2e-5, f64: 1e-12}
rng = np.random.default_rng(0)


def normal(*shape, dtype=f32):
    return rng.standard_normal(shape).astype(dtype)


def launch(file, kernel, arguments, names, device, *flags):
    with tempfile.TemporaryDirectory() as folder:
        words = [*flags]
        for name, value in arguments.items():
            if isinstance(value, np.ndarray):
                np.save(f"{folder}/given_{name}.npy", value)
                value = f"{folder}/given_{name}.npy"
            words.append(f"{name}={value}")
        command = ["tile-run", EXAMPLES / file, f"--kernel={kernel}", f"--device={device}", f"--save={folder}", *words]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            raise RuntimeError(done.stderr)
        return {name: np.load(f"{folder}/{name}.npy") for name in names}


def philox(counters, seed):
    """Philox4x32-10: four words for each 64-bit counter."""
    mask, half = np.uint64(0xFFFFFFFF), np.uint64(32)
    counters = counters.astype(np.uint64)
    words = [counters & mask, counters >> half, np.zeros_like(counters), np.zeros_like(counters)]
    for step in range(10):
        first, second = words[0] * np.uint64(0xD2511F53), words[2] * np.uint64(0xCD9E8D57)
        low = np.uint64((seed + step * 0x9E3779B9) % 2**32)
        high = np.uint64(((seed >> 32) + step * 0xBB67AE85) % 2**32)
        words = [second >> half ^ words[1] ^ low, second & mask, first >> half ^ words[3] ^ high, first & mask]
    return np.stack(words, axis=1)


class Examples(unittest.TestCase):
    def setUp(self):
        self.pool = ThreadPoolExecutor(os.cpu_count())
        self.runs = []

    def expect(self, file, kernel, arguments, wanted, tolerance=0.0):
        """Starts the launches. They are judged when the test ends."""
        for device in DEVICES:
            run = self.pool.submit(launch, file, kernel, arguments, wanted, device)
            self.runs.append((f"{kernel} on {device}", run, wanted, tolerance))

    def tearDown(self):
        self.pool.shutdown()
        for label, run, wanted, tolerance in self.runs:
            for name, got in run.result().items():
                self.assertEqual(got.shape, wanted[name].shape, f"{label}: {name}")
                np.testing.assert_allclose(got, wanted[name], tolerance, tolerance, err_msg=f"{label}: {name}")

    def test_none_is_unsafe(self):
        for file in sorted(EXAMPLES.glob("*.mlir")):
            self.assertNotIn("= tile.unsafe", file.read_text(), file.name)

    def test_add(self):
        a, b = rng.integers(-9, 9, 1500, dtype=i32), normal(1500, dtype=f64)
        self.expect("add.mlir", "add", {"a": a, "b": b}, {"c": a + b})

    def test_scale_rows(self):
        m, factor = normal(301, 5), normal(301)
        wanted = {"scaled": m * factor[:, None], "totals": m.sum(1) * factor}
        self.expect("scale_rows.mlir", "scale_rows", {"m": m, "factor": factor}, wanted, TOLERANCE[f32])

    def test_softmax(self):
        for x in (normal(5, 781) * 10 - 200, normal(3, 64, dtype=f16), normal(2, 50257) + 9):
            e = np.exp(x.astype(f64) - x.max(1, keepdims=True))
            self.expect(
                "softmax.mlir", "softmax", {"x": x}, {"y": e / e.sum(1, keepdims=True)}, TOLERANCE[x.dtype.type]
            )

    def test_layernorm(self):
        for rows, width, dtype in ((37, 200, f32), (3, 1030, f16)):
            x, dy = normal(rows, width, dtype=dtype) + 3, normal(rows, width, dtype=dtype)
            weight, bias = normal(width, dtype=dtype), normal(width, dtype=dtype)
            mean, rstd = x.mean(1, dtype=f64), (x.var(1, dtype=f64) + 1e-5) ** -0.5
            unit = (x - mean[:, None]) * rstd[:, None]
            given = {"x": x, "weight": weight, "bias": bias, "epsilon": 1e-5}
            wanted = {"y": unit * weight + bias, "mean": mean, "rstd": rstd}
            self.expect("layernorm.mlir", "layernorm", given, wanted, TOLERANCE[dtype])

            # The Jacobian of a row's normalization, written out.
            jacobian = rstd[:, None, None] * (np.eye(width) - (1 + unit[:, :, None] * unit[:, None, :]) / width)
            dx = np.einsum("ri,rij->rj", dy.astype(f64) * weight, jacobian)
            given = {"dy": dy, "x": x, "weight": weight, "mean": mean.astype(f32), "rstd": rstd.astype(f32)}
            wanted = {"dx": dx, "dweight": (dy * unit).sum(0), "dbias": dy.sum(0, dtype=f64)}
            self.expect("layernorm.mlir", "layernorm_backward", given, wanted, TOLERANCE[dtype])

    def test_add_rmsnorm(self):
        for width, dtype in ((333, f32), (1024, f16)):
            x, residual, weight = (normal(*shape, dtype=dtype) for shape in ((4, width), (4, width), (width,)))
            total = (x + residual).astype(f64)
            y = total / np.sqrt((total**2).mean(1, keepdims=True) + 1e-6) * weight
            given = {"x": x, "weight": weight, "epsilon": 1e-6, "residual": residual}
            self.expect("rmsnorm.mlir", "add_rmsnorm", given, {"residual": total, "y": y}, TOLERANCE[dtype])

    def test_argmax_and_top_k(self):
        x = rng.integers(-50, -40, (5, 301)).astype(f32)
        x[1] = -np.inf
        x[2, [299, 77]] = np.nan
        x[3, -1] = 0
        self.expect("top_k.mlir", "argmax", {"x": x}, {"position": x.argmax(1)})
        order = np.argsort(-np.where(np.isnan(x), np.inf, x), axis=1, kind="stable")[:, :6]
        wanted = {"values": np.take_along_axis(x, order, 1), "indices": order}
        self.expect("top_k.mlir", "top_k", {"x": x, "values": np.zeros((5, 6), f32)}, wanted)

    def test_top_k_refuses_more_than_the_row(self):
        given = {"x": normal(1, 4), "values": np.zeros((1, 5), f32)}
        with self.assertRaisesRegex(RuntimeError, "K <= N, but 5 <= 4"):
            launch("top_k.mlir", "top_k", given, [], DEVICES[0])

    def test_cross_entropy(self):
        logits, labels = normal(3, 50257, dtype=f16) * 4, i64([50256, -100, 5000])
        logits[2, :4500] = -np.inf
        loss = np.log(np.exp(logits.astype(f64)).sum(1)) - logits[range(3), labels]
        loss[1] = 0
        self.expect("cross_entropy.mlir", "cross_entropy", {"logits": logits, "labels": labels}, {"loss": loss}, 1e-4)

    def test_rope(self):
        x, positions = normal(4, 11, 48), i32([3, 0, 19, 20])
        angles = np.arange(21)[:, None] * 10000.0 ** (-np.arange(24) / 24)
        angles[20] = 0  # Outside the tables.
        turned = (x[..., :24] + 1j * x[..., 24:]) * np.exp(1j * angles[positions])[:, None]
        given = {"cos": np.cos(angles[:20]).astype(f32), "sin": np.sin(angles[:20]).astype(f32), "positions": positions}
        wanted = {"x": np.concatenate([turned.real, turned.imag], axis=2)}
        self.expect("rope.mlir", "rope", {**given, "x": x}, wanted, TOLERANCE[f32])

    def test_embedding(self):
        table, keys, dout = normal(9, 72, dtype=f16), i64([8, 3, 3, -1, 0, 9, 3]), normal(7, 72, dtype=f16)
        valid = (keys >= 0) & (keys < 9)
        rows = table[keys % 9] * valid[:, None]
        self.expect("embedding.mlir", "embedding", {"table": table, "keys": keys}, {"out": rows})
        dtable = np.ones((9, 72))
        np.add.at(dtable, keys[valid], dout[valid])
        given = {"dout": dout, "keys": keys.astype(i32), "dtable": np.ones((9, 72), f32)}
        self.expect("embedding.mlir", "embedding_backward", given, {"dtable": dtable}, TOLERANCE[f32])

    def test_dropout(self):
        # The generator's known answer for a zero counter and key.
        self.assertEqual(philox(np.zeros(1), 0).tolist(), [[0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]])
        x, seed = normal(2501), 0x123456789ABCDEF
        keep = philox(np.arange(626), seed).ravel()[:2501] >= 2**30
        self.assertAlmostEqual(keep.mean(), 0.75, delta=0.03)
        self.expect(
            "dropout.mlir", "dropout", {"x": x, "p": 0.25, "seed": seed}, {"y": x * keep / 0.75}, TOLERANCE[f32]
        )

    def test_stencil(self):
        for x in (normal(37, 150), normal(5, 3, dtype=f64)):
            edged = np.pad(x, 1)
            around = edged[:-2, 1:-1] + edged[2:, 1:-1] + edged[1:-1, :-2] + edged[1:-1, 2:]
            wanted = {"y": x + 0.125 * (around - 4 * x)}
            self.expect("stencil.mlir", "heat_step", {"x": x, "rate": 0.125}, wanted, TOLERANCE[x.dtype.type])

    def test_csr(self):
        lengths = rng.integers(0, 20, 150)
        lengths[[0, 7, 8, 70, 149]] = 65, 1300, 64, 577, 0
        starts, rows = i32([0, *lengths.cumsum()]), np.repeat(np.arange(150), lengths)
        columns, values, x = rng.integers(1, 90, len(rows), i32), rng.uniform(1, 2, len(rows)).astype(f32), normal(90)
        x[0] = np.nan  # No value is in this column.
        given = {"starts": starts, "columns": columns, "values": values, "x": x, "y": np.zeros(150, f32)}
        wanted, tops = {"y": np.bincount(rows, values * x[columns], 150)}, i32(rows[::1024])
        self.expect("csr.mlir", "csr_matvec", given, wanted, 1e-4)
        self.expect("csr.mlir", "csr_matvec_even", {**given, "tops": tops}, wanted, 1e-4)
        given = {"starts": starts, "tops": 0 * tops - 1, "y": np.ones(150, f32)}
        self.expect("csr.mlir", "csr_find_runs", given, {"tops": tops, "y": np.zeros(150)}, 0)
        sums = np.bincount(rows, values, 150)
        wanted = {"sums": sums, "values": values / sums[rows]}
        given = {"starts": starts, "values": values, "sums": np.zeros(150, f32)}
        self.expect("csr.mlir", "csr_normalize", given, wanted, TOLERANCE[f32])

    def test_stencil_3d(self):
        for x in (normal(6, 9, 132) + 3, normal(2, 3, 5)):
            around = sum(np.roll(np.pad(x, 1), side, axis) for axis in range(3) for side in (-1, 1))[1:-1, 1:-1, 1:-1]
            wanted = {"y": x + 0.125 * (around - 6 * x)}
            self.expect("stencil.mlir", "heat_step_3d", {"x": x, "rate": 0.125}, wanted, TOLERANCE[f32])

    def test_causal_conv1d(self):
        for length, taps, dtype in ((2056, 4, f16), (37, 2, f32)):
            x, weight, bias = (normal(*shape, dtype=dtype) + 1 for shape in ((2, 3, length), (3, taps), (3,)))
            windows = sliding_window_view(np.pad(x.astype(f64), ((0, 0), (0, 0), (taps - 1, 0))), taps, 2)
            total = np.einsum("bctk,ck->bct", windows, weight) + bias[:, None]
            given, wanted = {"x": x, "weight": weight, "bias": bias}, {"y": total / (1 + np.exp(-total))}
            self.expect("conv1d.mlir", "causal_conv1d", given, wanted, TOLERANCE[dtype])

    def test_max_pool(self):
        for x in (normal(2, 66, 144, dtype=f16) - 5, normal(3, 7, 9) - 5):
            edged = np.pad(x, ((0, 0), (1, 1), (1, 1)), constant_values=-np.inf)
            y = sliding_window_view(edged, (3, 3), (1, 2))[:, ::2, ::2].max((3, 4))
            self.expect("pooling.mlir", "max_pool", {"x": x, "y": np.zeros_like(y)}, {"y": y})

    def test_kv_append(self):
        given = {"lengths": i32([4, 0, 5, -1])}
        wanted = {}
        for new, cache in (("key", "keys"), ("value", "values")):
            given[new], given[cache] = normal(4, 10, 40, dtype=f16), normal(4, 10, 5, 40, dtype=f16)
            wanted[cache] = given[cache].copy()
            wanted[cache][[0, 1], :, [4, 0]] = given[new][:2]
        self.expect("kv_cache.mlir", "kv_append", given, wanted)

    def test_paged_kv_write(self):
        slots = i64([37, -1, 0, 15, 16, 48, 47])
        live = (slots >= 0) & (slots < 48)
        given, wanted = {"slots": slots}, {}
        for new, cache in (("key", "keys"), ("value", "values")):
            given[new], given[cache] = normal(7, 10, 40, dtype=f16), normal(3, 16, 10, 40, dtype=f16)
            wanted[cache] = given[cache].copy()
            wanted[cache][slots[live] // 16, slots[live] % 16] = given[new][live]
        self.expect("paged_kv_cache.mlir", "paged_kv_write", given, wanted)

    def test_index_add(self):
        # Small integers, so that f16 sums are exact in any order.
        for width, dtype in ((520, f16), (75, f16), (36, f32)):
            x, start = (rng.integers(1, 9, (rows, width)).astype(dtype) for rows in (21, 6))
            index = rng.integers(-1, 7, 21)
            valid, y = (index >= 0) & (index < 6), start.copy()
            np.add.at(y, index[valid], x[valid])
            self.expect("index_add.mlir", "index_add", {"x": x, "index": index, "y": start}, {"y": y})
            for device in DEVICES:
                # With MOST = 2 the lists hold rows of several indices.
                given = {"counts": np.zeros(6, i32), "lasts": np.zeros(6, i32), "earlier": np.zeros(21, i32)}
                links = launch(
                    "index_add.mlir", "link_rows", {"index": index, **given}, ["lasts", "earlier"], device, "-DMOST=2"
                )
                self.expect(
                    "index_add.mlir", "add_linked_rows", {"x": x, "index": index, **links, "y": start}, {"y": y}
                )

    def test_compact(self):
        x = rng.permutation(9001).astype(f32) - 4000
        for device in DEVICES:
            given = {"x": x, "threshold": -3.5, "kept": np.full(9001, -9, f32)}
            got = launch("compact.mlir", "compact", given, ["count", "kept"], device)
            self.assertEqual(got["count"].tolist(), [5004])
            np.testing.assert_array_equal(np.sort(got["kept"][:5004]), np.arange(-3, 5001))
            np.testing.assert_array_equal(got["kept"][5004:], -9)

    def test_moe_routing(self):
        tokens, top, experts = 150, 2, 5
        x, weights = normal(tokens, 64, dtype=f16) + 1, normal(experts, 64, 40, dtype=f16) / 8
        choices, gates = rng.choice(i32([0, 1, 1, 1, 3, 4]), (tokens, top)), rng.random((tokens, top), f32)
        choices[7, 1] = -1
        each = np.einsum("td,tkdn->tkn", x.astype(f64), weights[choices]) * (choices >= 0)[..., None]
        for device in DEVICES:
            step = functools.partial(launch, "moe_routing.mlir", device=device)
            given = {"choices": choices, "counts": np.zeros(experts, i32)}
            counts, ranks = step("moe_count", given, ["counts", "ranks"]).values()
            np.testing.assert_array_equal(counts, np.bincount(choices[choices >= 0], minlength=experts))
            (offsets,) = step("moe_offsets", {"counts": counts}, ["offsets"]).values()
            route = {"choices": choices, "ranks": ranks, "offsets": offsets}
            (rows,) = step("moe_permute", {"x": x, **route}, ["rows"]).values()
            given = {"a": rows, "b": weights, "ends": offsets[1:]}
            (products,) = launch("grouped_matmul.mlir", "grouped_matmul", given, ["c"], device).values()
            (y,) = step("moe_combine", {"rows": products, "gates": gates, **route}, ["y"]).values()
            np.testing.assert_allclose(y, (each * gates[..., None]).sum(1), 4e-3, 4e-3)


if __name__ == "__main__":
    DEVICES = sys.argv[1:] or DEVICES
    unittest.main(argv=sys.argv[:1])
