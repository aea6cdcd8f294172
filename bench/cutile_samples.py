#!/usr/bin/env python3
"""Races NVIDIA's cuTile samples, unchanged, under cuTile and under tile_mlir.lang.

It needs a GPU, PyTorch and `cuda-tile[tileiras]`, and clones the samples into a temporary folder unless it is given
them. Only the kernels are timed: each sample's host code runs once, and its launches are then repeated. The exit status
is 1 if a sample fails or is wrong on either side.
"""

import argparse
import importlib
import importlib.util
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest import mock

import torch
import torch.nn.functional as F
from timing import time_us

sys.path.append(str(Path(__file__).resolve().parents[1] / "python"))

import tile_mlir.lang  # noqa: E402
from case import BF16, DEVICE, F32, rand  # noqa: E402

REPOSITORY = "https://github.com/NVIDIA/cutile-python"
F16 = torch.float16


@dataclass
class Sample:
    file: str
    call: Callable[[Any], torch.Tensor]  # Takes the sample's module.
    expected: Callable[[Any], torch.Tensor]
    tolerance: float = 1e-2


def matmul(n: int, persistent: bool = False) -> Sample:
    a, b = rand(n, n, dtype=F16), rand(n, n, dtype=F16)
    return Sample("MatMul", lambda sample: sample.cutile_matmul(a, b, persistent), lambda _: a @ b)


def batched_matmul(count: int, n: int) -> Sample:
    a, b = rand(count, n, n, dtype=F16), rand(count, n, n, dtype=F16)
    return Sample("BatchMatMul", lambda sample: sample.bmm(a, b, F16), lambda _: a @ b)


def attention(b: int, h: int, s: int, d: int, causal: bool) -> Sample:
    q, k, v = (rand(b, h, s, d, dtype=F16) for _ in range(3))
    return Sample(
        "AttentionFMHA",
        lambda sample: sample.cutile_fmha(q, k, v, causal=causal),
        lambda _: F.scaled_dot_product_attention(q, k, v, is_causal=causal),
    )


def transpose(m: int, n: int, dtype: torch.dtype) -> Sample:
    x = rand(m, n, dtype=dtype)
    return Sample("Transpose", lambda sample: sample.cutile_transpose(x), lambda _: x.T, 0)


def moe(tokens: int, experts: int, top: int, hidden: int, inner: int) -> Sample:
    gates, choices = rand(tokens, experts, dtype=F32).topk(top)
    weights = rand(experts, 2 * inner, hidden) * hidden**-0.5, rand(experts, hidden, inner) * inner**-0.5
    args = (rand(tokens, hidden), *weights, gates.softmax(1).to(BF16), choices)
    return Sample(
        "MoE", lambda sample: sample.cutile_moe(*args, 128, 128, 64), lambda sample: sample.torch_moe(*args), 2e-2
    )


def fft(count: int, factors: tuple[int, int, int]) -> Sample:
    x = torch.randn(count, factors[0] * factors[1] * factors[2], dtype=torch.complex64, device=DEVICE)
    return Sample("FFT", lambda sample: sample.cutile_fft(x, factors), lambda _: torch.fft.fft(x), 1e-3)


WORKLOADS: dict[str, Callable[[], Sample]] = {
    "matmul f16 4096^3": partial(matmul, 4096),
    "matmul persistent f16 4096^3": partial(matmul, 4096, persistent=True),
    "matmul batched f16 16x2048^3": partial(batched_matmul, 16, 2048),
    "attention f16 4x32x4096x128": partial(attention, 4, 32, 4096, 128, causal=False),
    "attention causal f16 4x32x4096x128": partial(attention, 4, 32, 4096, 128, causal=True),
    "transpose f16 16384x8192": partial(transpose, 16384, 8192, F16),
    "transpose f32 16384x8192": partial(transpose, 16384, 8192, F32),
    "MoE bf16 4096 tokens, 2 of 8": partial(moe, 4096, 8, 2, 2048, 4096),
    # The sample's tile holds the whole batch.
    "FFT 8x512": partial(fft, 8, (8, 8, 8)),
}


@contextmanager
def standing_in() -> Iterator[None]:
    """cuTile imports parts of itself as it compiles, so it gets its names back."""
    real = {name: module for name, module in sys.modules.items() if name.startswith("cuda.tile")}
    tile_mlir.lang.stand_in_for_cutile()
    try:
        yield
    finally:
        for name in [name for name in sys.modules if name.startswith("cuda.tile")]:
            del sys.modules[name]
        sys.modules.update(real)
        vars(sys.modules["cuda"])["tile"] = real["cuda.tile"]


def load(path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(path.stem, path)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def first_run(module: ModuleType, sample: Sample) -> tuple[Callable[[], object], float]:
    """Checks the result. Returns what repeats the launches, and the seconds that they took with compiling."""
    launches: list[Callable[[], object]] = []
    seconds, launch = 0.0, module.ct.launch

    def record(*args: object, **keywords: object) -> None:
        nonlocal seconds
        launches.append(partial(launch, *args, **keywords))
        start = time.perf_counter()
        launches[-1]()
        seconds += time.perf_counter() - start

    with mock.patch.object(module.ct, "launch", record):
        got = sample.call(module)
    wanted = sample.expected(module)
    error = float((got - wanted).abs().float().norm() / wanted.abs().float().norm())
    if not error <= sample.tolerance:
        raise ValueError(f"the relative error is {error:.2g}, and {sample.tolerance:.2g} is allowed")
    return lambda: [each() for each in launches], seconds


def race(folder: Path, sample: Sample) -> tuple[dict[str, float], dict[str, float]]:
    """Each side's microseconds on the device, and its first call's seconds on the host."""
    modules = {"cuTile": load(folder / f"{sample.file}.py")}
    with standing_in():
        modules["tile"] = load(folder / f"{sample.file}.py")
    runs, first_calls = {}, {}
    for side, module in modules.items():
        try:
            runs[side], first_calls[side] = first_run(module, sample)
        except Exception as error:
            raise RuntimeError(f"under {side}: {error}") from error
    return time_us(runs), first_calls


def race_all(folder: Path, titles: list[str]) -> int:
    sys.path.append(str(folder))
    print(torch.cuda.get_device_name(), "\n")
    print("| Sample | cuTile, µs | tile, µs | tile's speed | cuTile's first call, ms | tile's |\n" + "| --- " * 6 + "|")
    ratios = []
    for title in titles:
        torch.manual_seed(0)
        try:
            us, first = race(folder, WORKLOADS[title]())
        except Exception as error:  # One sample's failure should not cost the others.
            print(f"{title} failed {error}", file=sys.stderr)
            continue
        ratios.append(us["cuTile"] / us["tile"])
        cells = [
            f"{us['cuTile']:.1f}",
            f"{us['tile']:.1f}",
            f"{ratios[-1]:.2f}",
            *(f"{1e3 * s:.0f}" for s in first.values()),
        ]
        print(f"| {title} | {' | '.join(cells)} |", flush=True)
    if ratios:
        print(f"\nGeometric mean {statistics.geometric_mean(ratios):.2f}; the least is {min(ratios):.2f}.")
    return int(len(ratios) < len(titles))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("filters", nargs="*", type=re.compile, metavar="REGEX", help="run only the samples that match")
    parser.add_argument("--samples", type=Path, metavar="FOLDER", help="the folder `samples` of a checkout of cuTile")
    parser.add_argument("--tag", default="v1.5.0", help="the version to clone otherwise (v1.5.0)")
    options = parser.parse_args()
    titles = [title for title in WORKLOADS if not options.filters or any(f.search(title) for f in options.filters)]
    if not titles:
        sys.exit(f"error: no sample matches; they are {', '.join(WORKLOADS)}")
    if not torch.cuda.is_available():
        sys.exit("error: the race needs a CUDA GPU")
    with tempfile.TemporaryDirectory() as scratch:
        # Both start with empty caches.
        os.environ.update(TILE_CACHE_DIR=f"{scratch}/tile", CUDA_TILE_CACHE_DIR=f"{scratch}/cutile")
        try:
            importlib.import_module("cuda.tile")
        except ImportError as error:
            sys.exit(f"error: the race needs cuda-tile[tileiras]: {error}")
        clone = ["git", "clone", "--quiet", "--depth=1", f"--branch={options.tag}", REPOSITORY, f"{scratch}/clone"]
        if not options.samples and subprocess.run(clone, check=False).returncode:
            sys.exit(f"error: cannot clone {REPOSITORY}; give a copy with --samples")
        return race_all(options.samples or Path(scratch, "clone/samples"), titles)


if __name__ == "__main__":
    sys.exit(main())
