"""PyTorch's CPU tensors as arguments, and kernels as differentiable operators."""

import importlib.util
import sys
import unittest
from types import SimpleNamespace
from unittest import mock

if not importlib.util.find_spec("torch"):
    sys.exit(77)

import torch  # First, since it needs a newer C++ library than the system's.

# isort: split
import tile_mlir.lang as ct
from tile_mlir._native import launch_again
from tile_mlir.lang.torch import differentiable, operator


@ct.kernel
def gate(x, y, out, scale):
    a, b = ct.load(x, ct.bid(0), 8), ct.load(y, ct.bid(0), 8)
    ct.store(out, ct.bid(0), (ct.exp(a.astype(torch.float32) * scale) * b).astype(out.dtype))


@ct.kernel
def gate_gradient(grad, out, y, dx, dy, scale):
    g, o, b = (ct.load(each, ct.bid(0), 8) for each in (grad, out, y))
    ct.store(dx, ct.bid(0), g * o * scale)
    ct.store(dy, ct.bid(0), g * o / b)


def forward(x: torch.Tensor, scale: float, y: torch.Tensor) -> torch.Tensor:
    out = torch.empty_like(x)
    ct.launch(None, (ct.cdiv(x.shape[0], 8),), gate, (x, y, out, scale))
    return out


def backward(
    grad: torch.Tensor, out: torch.Tensor, x: torch.Tensor, scale: float, y: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    dx, dy = torch.empty_like(x), torch.empty_like(y)
    ct.launch(None, (ct.cdiv(x.shape[0], 8),), gate_gradient, (grad, out, y, dx, dy, scale))
    return dx, dy


def gate_in_place(x: torch.Tensor) -> None:
    ct.launch(None, (ct.cdiv(x.shape[0], 8),), gate, (x, x, x, 1.0))


gated = differentiable("lang_test::gated", forward, backward)


class Torch(unittest.TestCase):
    def test_narrow_types_and_views(self):
        x, y = torch.randn(40).bfloat16()[1::2], torch.rand(20)
        torch.testing.assert_close(forward(x, 0.5, y), ((x.float() * 0.5).exp() * y).bfloat16())

    def test_a_warm_launch_finds_the_kernel_that_a_cold_one_does(self):
        @ct.kernel
        def kernel(x, y, value, constant: ct.Constant):
            ct.store(y, (ct.bid(0),) * y.ndim, (ct.gather(x, (0,) * x.ndim) * 0 + value).astype(y.dtype))

        x, y = torch.ones(4), torch.ones(4)
        arrays = [(x, y), (y, y[:]), (x.int(), y), (x.bfloat16(), y), (x.half(), y), (x[None], y), (x[0], y)]
        calls = [((1,), (*pair, 1, 1)) for pair in arrays] + [((1, 1, 0), (x, y, 1, 1)), ((1, 0), (x, y, 1, 1))]
        calls += [((3,), (x, y, value, 1)) for value in (1, 2**31, 1.0, True)]
        calls += [((3,), (x, y, 1, constant)) for constant in (0, 2**32, 0.0, -0.0, False, None)]
        for grid, args in calls:
            ct.launch(None, grid, kernel, args)
        for grid, args in calls:
            warm, positions, _ = kernel._launches[launch_again({}, kernel._constants, grid, args, None, None)]
            cold = kernel._prepare(grid, args, None)[0]
            self.assertIs(warm, cold.compiled)
            self.assertEqual(list(positions), cold.translation.positions)
        with mock.patch.object(kernel, "_prepare", side_effect=AssertionError("it is not warm")):
            for value, stream in enumerate((None, 0, SimpleNamespace(cuda_stream=0), SimpleNamespace(ptr=0))):
                ct.launch(stream, (4,), kernel, (x, y, value, 1))
                self.assertEqual(y.tolist(), [value] * 4)
        with self.assertRaisesRegex(TypeError, "the stream must be"):
            ct.launch("default", (4,), kernel, (x, y, 7, 1))

    def test_a_warm_launch_reads_a_negated_view_by_its_values(self):
        @ct.kernel
        def copy(x, y):
            ct.store(y, 0, ct.load(x, 0, 4))

        x, y = torch.arange(4.0), torch.zeros(4)
        for source in (x, torch._neg_view(x), x):
            ct.launch(None, (1,), copy, (source, y))
            self.assertEqual(y.tolist(), source.resolve_neg().tolist())

    def test_a_short_grid_is_compiled_in_until_a_longer_one_comes(self):
        @ct.kernel
        def last(y):
            if ct.bid(0) == ct.num_blocks(0) - 1:
                ct.atomic_add(y, 0, ct.bid(0))

        for blocks in (3, 65535, 65536, 3):
            y = torch.zeros(1, dtype=torch.int32)
            ct.launch(None, (blocks,), last, (y,))
            self.assertEqual(y.item(), blocks - 1)
            self.assertEqual("%grid_x <= 65535" in last.ir((blocks,), (y,)), blocks <= 65535)

    def test_gradients_eager_and_compiled(self):
        def model(x, y):
            return gated(x.sin(), 0.5, y).sum()

        compiled = torch.compile(model, fullgraph=True, dynamic=True, backend="aot_eager")
        for function, length in ((model, 19), (compiled, 19), (compiled, 30)):
            x, y = torch.randn(length, requires_grad=True), torch.rand(length).add(1).requires_grad_()
            expected = ((x.sin() * 0.5).exp() * y).sum()
            actual = function(x, y)
            torch.testing.assert_close(actual, expected)
            torch.testing.assert_close(torch.autograd.grad(actual, (x, y)), torch.autograd.grad(expected, (x, y)))

    def test_an_operator_that_mutates(self):
        in_place = operator("lang_test::in_place", gate_in_place, mutates_args=["x"])

        @torch.compile(fullgraph=True, backend="aot_eager")
        def model(x):
            in_place(y := x + 1)
            return y

        x = torch.randn(11)
        torch.testing.assert_close(model(x), (x + 1).exp() * (x + 1))

    def test_a_flat_index_is_proved_unless_the_grid_could_wrap_it(self):
        @ct.kernel
        def fill(y, N: ct.Constant[int]):
            if ct.bid(0) % 2**16 == 0:
                ct.scatter(y, ct.bid(0) * N + ct.arange(N, dtype=ct.int32), ct.bid(0) + 1)

        args = torch.zeros(4, dtype=torch.int32), 2**16
        for grid, is_checked in (((2,), False), ((2**15,), True), ((2,), False)):
            ct.launch(None, grid, fill, args)
            self.assertEqual("no two instances" in fill.explain(grid, args, arch="sm_90"), is_checked)
        with self.assertRaisesRegex(ct.TileRaceError, r"\(0\) and \(65536\)"):
            ct.launch(None, (2**16 + 1,), fill, args)
        self.assertEqual(args[0].tolist(), [1] * 4)


if __name__ == "__main__":
    unittest.main()
