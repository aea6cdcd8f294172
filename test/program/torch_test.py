"""Models and ops from torch-mlir against PyTorch, through the torch.compile back end."""

import copy
import json
import subprocess
import sys
import tempfile
import unittest
import warnings
from pathlib import Path
from unittest import mock

import model_zoo
import tile_mlir
import torch
from tile_mlir import backend
from torch import nn
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn import functional
from torch_mlir import fx


def small(name, dtype=torch.bfloat16):
    return model_zoo.make(name, "cpu", dtype, small=True)


def halves(*shape):
    return torch.randn(shape).bfloat16()


class Backend(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(0)
        torch.compiler.reset()
        self.enterContext(warnings.catch_warnings())
        warnings.simplefilter("error", backend.FallbackWarning)
        self.parse = self.enterContext(mock.patch.object(backend, "parse_function", wraps=backend.parse_function))

    def agree(self, function, *inputs, interpreter="ref", tolerance=1e-4):
        self.parse.reset_mock()
        with torch.no_grad():
            got = torch.compile(function, backend="tile", options={"interpreter": interpreter})(*inputs)
            torch.testing.assert_close(got, function(*inputs), rtol=tolerance, atol=tolerance, equal_nan=True)
        self.parse.assert_called()

    def as_close_as_eager(self, got, model, x):
        exact = copy.deepcopy(model).float()(x.float() if x.is_floating_point() else x)
        self.assertLess((got - exact).norm(), 1.5 * (model(x) - exact).norm())

    def test_models_of_transformers(self):
        for name in model_zoo.MODELS:
            with self.subTest(name), torch.no_grad():
                self.parse.reset_mock()
                model, x = small(name)
                self.as_close_as_eager(torch.compile(model, backend="tile")(x), model, x)
                self.parse.assert_called_once()

    def test_exported_models_on_sim(self):
        model, x = small("GPT-2")
        self.as_close_as_eager(tile_mlir.parse_function(backend.to_linalg(model, x))(x, interpreter="sim"), model, x)
        model, x = small("ResNet-50")
        text = str(fx.export_and_import(model, x, output_type="linalg-on-tensors"))
        self.as_close_as_eager(tile_mlir.parse_function(text)(x, interpreter="sim"), model, x)

    def test_a_dynamic_batch_is_fused_as_a_static_one(self):
        model, x = small("GPT-2 block")
        shapes = [{0: torch.export.Dim.DYNAMIC}]
        text = str(fx.export_and_import(model, x, output_type="linalg-on-tensors", dynamic_shapes=shapes))
        kernels = subprocess.run(["tile-opt", "--linalg-to-tile"], input=text, capture_output=True, text=True).stdout
        self.assertEqual(kernels.count("tile.launch"), 7)
        function = tile_mlir.parse_function(text)
        for each in (halves(1, 20, 32), halves(5, 20, 32)):
            self.as_close_as_eager(function(each, interpreter="sim"), model, each)

    def test_convolutions_on_sim(self):
        def function(x, narrow, wide, grouped, bias):
            y = functional.conv2d(x, narrow, bias, 2, 2).relu()
            strided = functional.conv2d(y, wide, None, 2, 1)
            odd = functional.conv2d(strided, wide, bias, (2, 1), (1, 2), (1, 2))
            return odd, functional.conv2d(torch.cat([y, -y], 1), grouped, groups=2)

        weights = halves(16, 3, 5, 5) / 8, halves(16, 16, 3, 3) / 12, halves(32, 16, 1, 3) / 7, halves(16)
        self.agree(function, halves(3, 3, 20, 11), *weights, interpreter="sim", tolerance=2e-2)

    def test_a_block_of_a_mobile_network(self):
        def function(x, expand, depthwise, gate, project, classify):
            y = functional.conv2d(functional.conv2d(x, expand), depthwise, padding=1, groups=48)
            y = functional.conv2d(y * functional.conv2d(y.mean((2, 3), keepdim=True), gate).sigmoid(), project)
            return functional.linear((y + functional.conv2d(y, expand[:16])).flatten(1), classify)

        weights = halves(48, 16, 1, 1) / 4, halves(48, 1, 3, 3) / 3, halves(48, 48, 1, 1), halves(16, 48, 1, 1) / 7
        self.agree(function, halves(2, 16, 9, 10), *weights, halves(8, 1440) / 38, interpreter="sim", tolerance=3e-2)
        source = self.parse.call_args.args[0]
        kernels = subprocess.run(["tile-opt", "--linalg-to-tile"], input=source, capture_output=True, text=True).stdout
        self.assertRegex(kernels, r"in<\[3, 3, 48\].* by \[1, 8, 8\] .*warps = 3")  # Threads have several pixels.
        self.assertRegex(kernels, r"out<\[2, 48\], \w+>\) grid \[2\] by \[1\]")  # Each image's mean has a block.
        self.assertRegex(kernels, r"in<\[16, 48\].*out<\[180, 16\]")  # The channels stay last after the gate,
        self.assertRegex(kernels, r"in<\[2, 1440\], bf16>, %\w+: !tile.in<\[8, 1440\]")  # but not in the classifier.

    def test_products_with_few_results(self):
        def function(x, y, image, window):
            return x @ y.mT + 1, (x.float().sin() @ y.mT.float()).bfloat16(), functional.conv2d(image, window)

        inputs = halves(20, 4096) / 8, halves(24, 4096) / 8, halves(2, 16, 17, 17) / 8, halves(3, 16, 16, 16) / 8
        self.agree(function, *inputs, interpreter="sim", tolerance=1e-2)

    def test_masks_that_hide_whole_tiles(self):
        def function(q, k, v):
            rows, keys = torch.arange(q.shape[-2])[:, None], torch.arange(k.shape[-2])
            window = (keys <= rows + 1) & ~(keys < rows - 31)
            scores = q @ k.mT / 3
            least = torch.finfo(q.dtype).min
            return (
                functional.scaled_dot_product_attention(q, k, v, window),
                functional.scaled_dot_product_attention(q, k, v, (keys > rows + 64) & (v[..., None, :, 0] > 0)),
                (scores + (keys > rows) * least).softmax(-1) @ v,
                (q @ v.mT).masked_fill(keys >= rows - 70, least).softmax(-1) @ k,  # Its first rows see nothing.
            )

        self.agree(function, *torch.randn(3, 1, 1, 150, 8))

    def test_functions_in_an_epilogue(self):
        def function(x, identity):
            return functional.gelu(x @ identity), functional.silu(identity @ x), (x.mT @ identity / 3).floor()

        x = torch.linspace(-12, 12, 1024).view(32, 32).bfloat16()
        self.agree(function, x, torch.eye(32).bfloat16(), interpreter="sim", tolerance=4e-3)

    def test_layers_that_torch_mlir_lacks(self):
        encoder = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True).eval()
        x, hidden = torch.randn(2, 5, 8), torch.arange(5) > torch.tensor([[2], [4]])
        self.agree(lambda x: (encoder(x, src_key_padding_mask=hidden), (x.mT + 1).as_strided((3, 4), (7, 2), 1)), x)

    def test_gradients_that_torch_mlir_lacks(self):
        def function(x, grouped, transposed):
            x = functional.conv_transpose2d(
                functional.conv2d(x, grouped, None, 2, 1, 1, 2), transposed, None, 2, 1, 1, 3
            )
            x = functional.avg_pool2d(x, 3, 2, 1, ceil_mode=True, count_include_pad=False)
            return functional.adaptive_avg_pool2d(x, (3, 2)).sin().sum()

        inputs = [torch.randn(shape, requires_grad=True) for shape in ((2, 4, 6, 7), (6, 2, 3, 2), (6, 1, 3, 3))]
        got = torch.autograd.grad(torch.compile(function, backend="tile")(*inputs), inputs)
        torch.testing.assert_close(got, torch.autograd.grad(function(*inputs), inputs), rtol=1e-4, atol=1e-4)

    def test_the_benchmark_runs(self):
        with tempfile.TemporaryDirectory() as folder:
            script, results = Path(model_zoo.__file__).with_name("models.py"), Path(folder, "results.json")
            subprocess.run(
                [sys.executable, script, "--cpu", "--json", results, "GELU"], check=True, capture_output=True
            )
            (row,) = json.loads(results.read_text())["models"].values()
        self.assertLess(0, row["from_linalg_s"])
        self.assertLess(row["from_linalg_s"], row["first_call_s"]["tile"])

    def test_tm_tensor_ops(self):
        def function(x, long, at, new):
            return (
                *(x.cumsum(0), long.cumsum(0), *x.round().sort(dim=1, stable=True)),
                *(x.scatter(1, at, new), x.scatter_add(1, at, new)),
            )

        at = torch.randint(4, (6, 5))
        self.agree(function, torch.randn(6, 37), torch.randint(9, (2500,)), at, torch.randn(6, 5))

    def test_searches_and_sorts(self):
        def function(x, long, counts):
            sorts = (*x.sort(stable=True, descending=True), *counts.sort(dim=0, stable=True))
            return (*x.max(1), x.argmin(1), counts.argmax(0), long.argmax(1), *sorts)

        x = torch.randn(5, 70).round()
        x[1, 40:42], x[2] = torch.nan, -torch.inf
        self.agree(function, x, torch.randn(1, 70000).round(), torch.randint(-3, 3, (40, 3)))

    def test_attention_over_several_tiles_with_hidden_rows(self):
        mask = torch.rand(70, 70) < 0.5
        mask[3] = False
        mask[4, :40] = False
        self.agree(functional.scaled_dot_product_attention, *torch.randn(3, 1, 2, 70, 8), mask)

    def test_an_op_that_is_not_taken_is_named(self):
        def function(x):
            return torch.linalg.slogdet(x @ x + 1)[1].exp() * 2

        with self.assertWarnsRegex(backend.FallbackWarning, "slogdet.* runs in PyTorch"):
            self.agree(function, torch.randn(2, 4, 4))

    def test_dropout_does_not_cut_a_graph(self):
        def function(x):
            return functional.dropout(functional.dropout(x.sin(), 0.3).cos(), 0.5) * x

        def run(each):
            torch.manual_seed(1)
            y = each(x)
            return y, torch.autograd.grad(y.sum(), x)

        x = torch.randn(8, 16, requires_grad=True)
        with self.assertWarnsRegex(backend.FallbackWarning, "bernoulli.* draws random numbers"):
            torch.testing.assert_close(run(torch.compile(function, backend="tile")), run(function))
        self.assertEqual(self.parse.call_count, 2)

    def test_ops_may_name_a_gpu(self):
        graph = make_fx(lambda x: x + torch.zeros(3) + torch.fill(torch.empty(3), 2), tracing_mode="fake")(
            torch.ones(3)
        ).graph
        for node in graph.nodes:
            if "device" in node.kwargs:
                node.update_kwarg("device", torch.device("cuda", 0))
        function = backend._convert([node for node in graph.nodes if node.op == "call_function"])
        self.assertEqual(function(torch.ones(3)).tolist(), [3, 3, 3])

    def test_sizes_may_change(self):
        compiled = torch.compile(lambda x: (1 / x).reshape(-1)[1:], backend="tile")
        for x in (torch.zeros(3, 4), torch.randn(5, 4), torch.randn(4, 6).t()):
            torch.testing.assert_close(compiled(x), (1 / x).reshape(-1)[1:])

    def test_training_follows_eager(self):
        model, tokens = small("GPT-2", torch.float32)
        model.requires_grad_()

        def train(model, run):
            optimizer, losses = torch.optim.SGD(model.parameters(), 0.5), []
            for _ in range(3):
                optimizer.zero_grad()
                loss = functional.cross_entropy(run(tokens).flatten(0, 1), tokens.roll(1).view(-1))
                loss.backward()
                optimizer.step()
                losses.append(loss.item())
            return losses

        twin = copy.deepcopy(model)
        got, wanted = train(model, torch.compile(model, backend="tile")), train(twin, twin)
        self.assertLess(wanted[-1], wanted[0] - 0.1)
        torch.testing.assert_close(got, wanted, rtol=1e-4, atol=1e-4)


if __name__ == "__main__":
    unittest.main()
