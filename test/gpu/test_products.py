"""Products on the GPU: against NumPy, under compute-sanitizer, and on views with something to lose all around them."""

import shutil
import unittest
from pathlib import Path

import numpy as np
import tile_mlir
import torch
from products import product_cases, short_sums

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"

NARROWED = """
!A = !tile.in<[M, 64], i8>
!B = !tile.in<[64, N], i8>
!C = !tile.out<[M, N], i8>
!Mine = !tile.part<[64, 128], i8>
!Sums = tensor<64x128xi32>
tile.kernel @narrowed(%a: !A, %b: !B, %c: !C) grid [M, N] by [64, 128] {
  %c0 = arith.constant 0 : index
  %zeros = arith.constant dense<0> : !Sums
  %i = tile.id 0
  %j = tile.id 1
  %x = tile.load %a[%i, %c0] : !A -> tensor<64x64xi8>
  %y = tile.load %b[%c0, %j] : !B -> tensor<64x128xi8>
  %sums = tile.matmul %x, %y, %zeros : tensor<64x64xi8>, tensor<64x128xi8> -> !Sums
  %bytes = arith.trunci %sums : !Sums to tensor<64x128xi8>
  %mine = tile.partition %c[%i, %j] : !C -> !Mine
  tile.store %bytes, %mine : tensor<64x128xi8>, !Mine
}
"""


def ints(*shape):
    return torch.randint(-2, 3, shape, device="cuda")


def among_nans(values, offset):
    """A view of the values, `offset` columns into a field of NaN whose rows are aligned."""
    rows, columns = values.shape
    field = torch.full((rows + 16, (columns + 47) // 16 * 16), torch.nan, device="cuda", dtype=torch.float16)
    view = field[8 : 8 + rows, offset : offset + columns]
    view.copy_(values)
    return field, view


class Products(unittest.TestCase):
    def test_cases(self):
        self.assertEqual(product_cases.check(["--device=cuda"])[1], [])

    def test_a_long_fp8_sum_is_accurate_by_default(self):
        self.assertEqual(short_sums.check(["--device=cuda"], "default", is_short=False), [])

    def test_the_simulator_cuts_a_fast_fp8_sum_as_the_gpu_does(self):
        major, minor = torch.cuda.get_device_capability()
        if (major, minor) not in [(8, 9), (9, 0)]:
            self.skipTest("this GPU has no short sum")
        self.assertEqual(short_sums.check(["--device=cuda"], "fast", is_short=True), [])
        rng, simulator = np.random.default_rng(0), ["--device=sim", f"--arch=sm_{major}{minor}"]
        for element, spread in [("f8E4M3FN", 0), ("f8E4M3FN", 6), ("f8E5M2", 13)]:
            a, b = rng.standard_normal((2, 64, 256)) * 2.0 ** rng.integers(-2 * spread, spread + 1, (2, 64, 256))
            got, want = (
                short_sums.multiply(flags, "fast", a, b.T, element) for flags in (["--device=cuda"], simulator)
            )
            np.testing.assert_array_equal(got, want)

    def test_memcheck_and_racecheck(self):
        if not shutil.which("compute-sanitizer"):
            self.skipTest("no compute-sanitizer")
        names = ["(128, 64, 64) f16  f32 CC", "(70, 100, 45)", "(64, 100, 100)", "gelu", "causal_attention 300x64"]
        names += ["(330, 200, 456)", "(20, 77, 333)"]
        for tool in ("memcheck", "racecheck"):
            wrapper = ["compute-sanitizer", f"--tool={tool}", "--error-exitcode=9"]
            self.assertEqual(product_cases.check(["--device=cuda"], names, wrapper), (len(names), []))

    def test_nan_all_around(self):
        matmul = tile_mlir.load(EXAMPLES / "matmul.mlir").matmul
        # Offset 8 takes TMA, and offset 1 the fallback. The first size has more tiles than the GPU has blocks.
        for (m, n, k), offset in [((2100, 2312, 200), 8), ((130, 261, 77), 8), ((130, 264, 72), 1)]:
            (_, a), (_, b) = among_nans(ints(m, k), offset), among_nans(ints(k, n), offset)
            field, c = among_nans(torch.zeros(m, n), offset)
            matmul(a, b, c)
            self.assertTrue(torch.equal(c.float(), a.float() @ b.float()))
            self.assertEqual(field.isnan().sum().item(), field.numel() - m * n)

    def test_a_store_stops_at_the_last_column(self):
        narrowed = tile_mlir.parse(NARROWED).narrowed
        for columns in (466, 464):
            a, b = ints(32, 64).to(torch.int8), ints(columns, 64).to(torch.int8).T
            x = torch.full((32, 512), 77, device="cuda", dtype=torch.int8)
            narrowed(a, b, x[:, :columns])
            self.assertTrue(torch.equal(x[:, :columns], (a.float() @ b.float()).to(torch.int32).to(torch.int8)))
            self.assertTrue((x[:, columns:] == 77).all())
