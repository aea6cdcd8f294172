#!/usr/bin/env python3
"""Times what a kernel costs the host, beside the peers: compiling, a disk hit, and a launch from C and from Python.

Needs a GPU, PyTorch and Triton. Each figure is a median, and results are checked before they are timed.
"""

import argparse
import importlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
import triton
import triton_memory_bound
import triton_tensor_core

ROOT = Path(__file__).resolve().parents[1]
PREFIX = ROOT if (ROOT / "bin").is_dir() else Path(os.environ.get("TILE_BUILD_DIR", ROOT / "build"))
sys.path += [str(ROOT / "python"), str(ROOT / "examples/python")]

import tile_mlir  # noqa: E402
import tile_mlir.lang as ct  # noqa: E402

Row = dict[str, float]  # Microseconds, by rival.


@dataclass
class Workload:
    """One kernel of examples/, and Triton's in one configuration. Both write `out`."""

    name: str
    args: tuple[object, ...]
    out: Any
    expected: Any
    tuner: Any
    config: dict[str, int]
    run_triton: Callable[[], object]


def workloads() -> list[Workload]:
    a, b, c = torch.randn(3, 1 << 20, device="cuda")
    x, y = torch.randn(2, 1024, 4096, device="cuda").bfloat16()
    m, n, p = (torch.randn(3, 1024, 1024, device="cuda") / 8).bfloat16()
    q, k, v, o = torch.randn(4, 1, 4, 1024, 128, device="cuda").bfloat16()
    attended = torch.nn.functional.scaled_dot_product_attention(q, k, v)
    simple, products = triton_memory_bound, triton_tensor_core
    return [
        Workload("add", (a, b, c), c, a + b, simple.add_kernel, {"B": 1024, "num_warps": 4},
                 partial(simple.add, a, b, c)),
        Workload("softmax", (x, y), y, x.softmax(1), simple.softmax_kernel, {"R": 1, "num_warps": 8},
                 partial(simple.softmax, x, y)),
        Workload("matmul", (m, n, p), p, m @ n, products.matmul_kernel, {"BM": 128, "BN": 256, "num_stages": 3},
                 partial(products.matmul, m, n, p)),
        Workload("attention", (q[0], k[0], v[0], 128**-0.5, o[0]), o, attended, products.attention_kernel,
                 {"BM": 128, "BN": 128, "num_stages": 2}, partial(products.attention, q, k, v, o, False)),
    ]  # fmt: skip


def time_first_call(workload: Workload, run: Callable[[], object]) -> float:
    workload.out.fill_(float("nan"))
    torch.cuda.synchronize()
    start = time.perf_counter()
    run()
    torch.cuda.synchronize()
    elapsed = time.perf_counter() - start
    scale = float(workload.expected.abs().mean())
    torch.testing.assert_close(workload.out, workload.expected, rtol=0.03, atol=0.1 * scale)
    return elapsed * 1e6


def first_calls(workload: Workload) -> Row:
    """From the source file to the end of the first launch, in a process that has compiled before."""

    def run_tile(cache: str, stats: tuple[int, int, int]) -> None:
        module = tile_mlir.load(ROOT / f"examples/{workload.name}.mlir", cache_dir=cache, autotune=False)
        module[workload.name](*workload.args)
        if module.stats != stats:
            raise RuntimeError(f"{workload.name} gave {module.stats}, not {stats}")

    def run_triton(always_compile: bool) -> None:
        triton.knobs.compilation.always_compile = always_compile
        workload.tuner.fn.device_caches.clear()
        workload.run_triton()

    # With one configuration Triton's autotuner times nothing.
    wanted = workload.config.items()
    workload.tuner.configs = [next(c for c in workload.tuner.configs if wanted <= c.all_kwargs().items())]
    with tempfile.TemporaryDirectory() as ours, tempfile.TemporaryDirectory() as theirs:
        triton.knobs.cache.dir = theirs
        runs = {
            "tile cold": partial(run_tile, ours, (1, 0, 0)),
            "tile disk hit": partial(run_tile, ours, (0, 1, 0)),
            "triton cold": partial(run_triton, False),
            # With an empty cache Triton also builds a C launcher, which kernels of one signature then share.
            "triton cold, launcher built": partial(run_triton, True),
            "triton disk hit": partial(run_triton, False),
        }
        return {rival: time_first_call(workload, run) for rival, run in runs.items()}


def medians(measure: Callable[[], Row], rounds: int) -> Row:
    """The first round warms up, and is dropped."""
    rows = [measure() for _ in range(rounds + 1)][1:]
    return {rival: statistics.median(row[rival] for row in rows) for rival in rows[0]}


def launches_from_python() -> Row:
    a, b, c = (torch.randn(1024, device="cuda") for _ in range(3))
    module = tile_mlir.load(ROOT / "examples/add.mlir", cache_dir="", autotune=False)
    triton_add, python_add = triton_memory_bound.add_kernel.fn, importlib.import_module("elementwise").add
    stream = torch.cuda.current_stream()
    runs: dict[str, Callable[[], object]] = {
        "tile": lambda: module.add(a, b, c),
        "tile with keywords": lambda: module.add(a, b, c, BN=1024, warps=4),
        "tile_mlir.lang": lambda: ct.launch(stream, (1,), python_add, (a, b, c, 1024)),
        "torch.add": lambda: torch.add(a, b, out=c),
        "triton": lambda: triton_add[(1,)](a, b, c, 1024, B=1024),
    }
    for run in runs.values():
        c.zero_()
        run()
        torch.testing.assert_close(c, a + b)

    def time_batch(run: Callable[[], object]) -> float:
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(100):
            run()
        return (time.perf_counter() - start) * 1e6 / 100

    return medians(lambda: {rival: time_batch(run) for rival, run in runs.items()}, 101)


def launches_from_c() -> Row:
    source, arch = ROOT / "examples/add.mlir", "--arch=sm_{}{}".format(*torch.cuda.get_device_capability())
    with tempfile.TemporaryDirectory() as folder:
        compiled = f"{folder}/add.tile"
        subprocess.run([PREFIX / "bin/tile-compile", source, arch, "-DA=f32", "-DB=f32", "-o", compiled], check=True)
        return dict(json.loads(subprocess.check_output([PREFIX / "test/bin/host-cost-launch", compiled, source])))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("words", nargs="*", help="time only the rows whose names hold one of these")
    parser.add_argument("--rounds", type=int, default=3, help="how often to compile each kernel (3)")
    parser.add_argument("--json", type=Path, help='write {"device": name, "us": {row: {rival: microseconds}}}')
    options = parser.parse_args()

    rows: dict[str, Callable[[], Row]] = {"launch from C": launches_from_c, "launch from Python": launches_from_python}
    for workload in workloads():
        rows[f"first call of {workload.name}"] = partial(medians, partial(first_calls, workload), options.rounds)
    device, results, failed = torch.cuda.get_device_name(), {}, False
    print(device)
    for name, measure in rows.items():
        if options.words and not any(word in name for word in options.words):
            continue
        print(name, flush=True)
        try:
            results[name] = measure()
        except Exception as error:  # One rival's failure should not cost the other rows.
            print(f"  failed: {error!r}")
            failed = True
            continue
        for rival, us in results[name].items():
            print(f"  {rival:30}{f'{us:8.2f} us' if us < 100 else f'{us / 1e3:8.2f} ms'}")
    if options.json:
        options.json.write_text(json.dumps({"device": device, "us": results}, indent=2))
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
