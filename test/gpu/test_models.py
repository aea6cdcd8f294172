"""Whole models at full size through the torch.compile back end, in CUDA graphs."""

import importlib.util
import sys
import unittest
import warnings
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2] / "bench"))


@unittest.skipUnless(all(map(importlib.util.find_spec, ("torch_mlir", "transformers"))), "needs those packages")
class Models(unittest.TestCase):
    def test_each_is_as_close_to_f32_as_eager(self):
        import model_zoo
        import torch
        from tile_mlir import backend

        self.enterContext(torch.no_grad())
        for name in model_zoo.MODELS:
            with self.subTest(name), warnings.catch_warnings():
                warnings.simplefilter("error", backend.FallbackWarning)
                model, x = model_zoo.make(name, "cuda")
                compiled, graph = torch.compile(model, backend="tile", dynamic=False), torch.cuda.CUDAGraph()
                compiled(x)
                with torch.cuda.graph(graph):
                    got = compiled(x)
                graph.replay()
                eager = model(x)
                exact = model.float()(x.float() if x.is_floating_point() else x)
                self.assertLess((got - exact).norm(), 2 * (eager - exact).norm())

    def test_training_follows_eager(self):
        import model_zoo
        import torch
        from tile_mlir import backend

        self.enterContext(warnings.catch_warnings())
        warnings.simplefilter("error", backend.FallbackWarning)
        losses = []
        for compiles in (True, False):
            model, tokens = model_zoo.make("GPT-2", "cuda", torch.float32, small=True)
            run = torch.compile(model.requires_grad_(), backend="tile") if compiles else model.requires_grad_()
            optimizer = torch.optim.SGD(model.parameters(), 0.2)
            for _ in range(10):
                optimizer.zero_grad()
                loss = torch.nn.functional.cross_entropy(run(tokens).flatten(0, 1), tokens.roll(1).view(-1))
                loss.backward()
                optimizer.step()
                losses.append(loss.item())
        self.assertLess(losses[-1], losses[0] - 0.3)
        torch.testing.assert_close(losses[:10], losses[10:], rtol=1e-3, atol=1e-3)


if __name__ == "__main__":
    unittest.main()
