"""Each kernel of examples/python against its twin in the dialect: its results, and how it copies and multiplies."""

import os
import re
import sys
import unittest
from pathlib import Path

import numpy as np
import tile_mlir
import tile_mlir.lang as ct

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
sys.path.append(str(EXAMPLES / "python"))
os.environ["TILE_CACHE_DIR"] = ""

import attention  # noqa: E402
import elementwise  # noqa: E402
import products  # noqa: E402
import ragged  # noqa: E402
import rows  # noqa: E402

f16, f32, i32, i64 = np.float16, np.float32, np.int32, np.int64
rng = np.random.default_rng(0)
DECISION = re.compile(
    r"(?:load|store|accumulate) %\w+: [^,;\n]*(?:.*stages?)?|matmul \w+: [\w.]+"
    r"|clusters of \d|sent during|put off|in flight|mask is skipped"
)


def normal(*shape, dtype=f16):
    return rng.standard_normal(shape).astype(dtype)


def zeros(*shape, dtype=f16):
    return np.zeros(shape, dtype)


def decisions(explanation):
    explanation = re.sub(r".*load .* as it is one element", "", explanation)  # Two may have become a segment.
    return sorted({each.replace("%means", "%mean") for each in DECISION.findall(explanation)})


class Twins(unittest.TestCase):
    def compare(self, file, kernel, grid, args, *constants, name=None, shared=None):
        """The twins take the same arguments, and that in Python its constants after them.

        `shared` names an output that is ragged segments in the dialect and an `acc` in Python, which the threads store.
        """
        twin = tile_mlir.load(EXAMPLES / f"{file}.mlir", cache_dir="")[name or kernel.__name__]
        args, ours, theirs = ([x.copy("K") if isinstance(x, np.ndarray) else x for x in args] for _ in range(3))
        with self.subTest(name or kernel.__name__):
            ct.launch(None, grid, kernel, (*ours, *constants))
            twin(*theirs)
            self.assertFalse(all(np.array_equal(before, after) for before, after in zip(args, theirs)))
            for got, wanted in zip(ours, theirs):
                np.testing.assert_allclose(got, wanted, 2e-3, 2e-3)
            wanted = decisions(twin.explain(*args, arch="sm_90"))
            self.assertTrue(wanted)
            if shared:
                wanted = [each for each in wanted if not each.startswith((f"store %{shared}:", "sent during"))]
                wanted = sorted([*wanted, f"store %{shared}: 16-byte accesses", f"store %{shared}: not TMA"])
            self.assertEqual(decisions(kernel.explain(grid, (*args, *constants), arch="sm_90")), wanted)

    def test_rows(self):
        x, w, stats, n = normal(5, 1024) + 2, normal(1024), normal(5, dtype=f32), 1024
        self.compare("softmax", rows.softmax, (5,), (x, 0 * x), n)
        self.compare("layernorm", rows.layernorm, (5,), (x, w, -w, 1e-5, 0 * x, stats, stats), n)
        args = (normal(5, n), x, w, stats, stats + 3, 0 * x, zeros(n, dtype=f32), zeros(n, dtype=f32))
        self.compare("layernorm", rows.layernorm_backward, (1,), args, n)
        self.compare("rmsnorm", rows.add_rmsnorm, (5,), (x, w, 1e-5, normal(5, n), 0 * x), n)
        self.compare("cross_entropy", rows.cross_entropy, (2,), (normal(2, 5000), i64([4999, -100]), stats[:2]))
        self.compare("top_k", rows.argmax, (5,), (x, zeros(5, dtype=i32)), n)
        self.compare("top_k", rows.top_k, (5,), (x, zeros(5, 3), zeros(5, 3, dtype=i32)), n)
        keys = i64([4, 4, -1, 0, 5])
        self.compare("embedding", rows.embedding, (5,), (x, keys, 0 * x), n)
        self.compare("embedding", rows.embedding_backward, (5,), (x, keys, zeros(5, n, dtype=f32)), n)

    def test_elementwise(self):
        x, heads, table = normal(3000, dtype=f32), normal(3, 10, 128), normal(9, 64, dtype=f32)
        self.compare("add", elementwise.add, (3,), (x, x * x, 0 * x))
        self.compare("dropout", elementwise.dropout, (3,), (x, 0.25, 0x123456789ABCDEF, 0 * x))
        self.compare("compact", elementwise.compact, (2,), (x, 0.5, i32([0]), 0 * x))
        self.compare("rope", elementwise.rope, (3, 2), (table, table[::-1].copy(), i32([8, 0, 9]), heads), 128)
        plate = normal(20, 136, dtype=f32)
        self.compare("stencil", elementwise.heat_step, (2, 2), (plate, 0.125, 0 * plate))
        self.compare("index_add", elementwise.index_add, (3, 1), (plate, rng.integers(-1, 6, 20), plate[:5]))
        cache, pages = zeros(3, 10, 4, 128), zeros(2, 4, 10, 128)
        self.compare("kv_cache", elementwise.kv_append, (3, 2), (heads, -heads, i32([3, 4, 0]), cache, cache), 128)
        args = (heads, -heads, i64([7, -1, 2]), pages, pages)
        self.compare("paged_kv_cache", elementwise.paged_kv_write, (3, 2), args, 128, 4)

    def test_products(self):
        a, b, c = normal(136, 128) / 8, normal(128, 264), zeros(136, 264)
        self.compare("matmul", products.matmul, (2, 2), (a, b, c))
        self.compare("matmul_gelu", products.matmul_gelu, (2, 2), (a, b, b[0], c))
        self.compare("matmul_fp8", products.matmul_fp8, (2, 2), (a, b, 0.5, c))
        scales = normal(136, 1, dtype=f32), normal(1, 3, dtype=f32)
        self.compare("matmul_fp8_scaled", products.matmul_fp8_scaled, (2, 2), (a, b, *scales, c))
        sums = zeros(13, 264, dtype=f32)
        self.compare("matmul_split_k", products.matmul_split_k, (1, 1, 3), (a[:13], b, sums))
        packed = rng.integers(-(2**31), 2**31, (264, 16), i32)
        self.compare("matmul_int4", products.matmul_int4, (1, 1, 3), (a[:13], packed, normal(264, 1), sums))
        ids, weights = rng.integers(0, 136, 136, i32), normal(3, 128, 264)
        self.compare("moe_matmul", products.moe_matmul, (2, 2), (a, ids, weights, i32([2, 0]), c))
        self.compare(
            "grouped_matmul", products.grouped_matmul, (5, 2), (a, weights, i32([130, 130, 136]), c), shared="c"
        )
        args = (a, ids, weights, i32([0, 130, 130, 136]), i32([0, 2, 2, 3]), c)
        self.compare("moe_segments", products.moe_segments, (5, 2), args, shared="c")
        args = (normal(1, 9, 5, 64) / 8, normal(264, 3, 1, 64), zeros(1, 9, 5, 264))
        self.compare("conv2d", products.conv2d, (1, 2, 2), args, 3, 1)

    def test_ragged(self):
        starts, columns = i32([0, 3, 3, 1500, 2048, 2100]), rng.integers(0, 9, 2100, i32)
        self.compare("csr", ragged.csr_find_runs, (1,), (starts, i32([-1, -1, -1]), normal(5, dtype=f32)))
        args = (starts, i32([0, 2, 4]), columns, normal(2100, dtype=f32), normal(9, dtype=f32), zeros(5, dtype=f32))
        self.compare("csr", ragged.csr_matvec_even, (3,), args)
        choices, ranks, offsets = i32([[2, 0], [0, -1], [1, 2]]), i32([[0, 0], [1, 0], [0, 1]]), i32([0, 2, 3, 5])
        self.compare("moe_routing", ragged.moe_count, (1,), (choices, i32([0, 0, 0]), 0 * ranks))
        self.compare("moe_routing", ragged.moe_offsets, (1,), (np.diff(offsets), 0 * offsets), 3)
        routing, tokens, routed = (choices, ranks, offsets), normal(3, 1024), normal(6, 1024)
        self.compare("moe_routing", ragged.moe_permute, (3, 2, 1), (tokens, *routing, routed))
        self.compare("moe_routing", ragged.moe_combine, (3, 1), (routed, normal(3, 2, dtype=f32), *routing, tokens))

    def test_attention(self):
        q, k, v = normal(3, 2, 136, 64)
        args = (q, k, v, 0.125, 0 * q)
        self.compare("attention", attention.attention, (2, 2), args, 64)
        self.compare("attention", attention.attention, (2, 2), args, 64, 128, 128, True, name="causal_attention")
        q, (k, v) = normal(1, 136, 4, 64), normal(2, 1, 136, 2, 64)
        self.compare("attention_layouts", attention.gqa_attention, (1, 4, 2), (q, k, v, 0.125, 0 * q), 64)
        q, k, v = normal(3, 150, 2, 64)
        args = (q, k, v, i32([0, 7, 7, 150]), 0.125, 0 * q)
        self.compare("attention_layouts", attention.packed_attention, (2, 5), args, 64, shared="out")


if __name__ == "__main__":
    unittest.main()
