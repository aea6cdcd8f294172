#!/usr/bin/env python3
"""Races whole models through the tile back end against torch.compile. Needs a GPU, torch-mlir and transformers.

Each model has a new process with empty caches. Both rivals are checked against the model in f32, captured in CUDA
graphs and timed in turns. The exit status is 1 if any is wrong or fails to run.
"""

import argparse
import copy
import json
import os
import re
import statistics
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

from workers import Worker, WorkerError

sys.path.append(str(Path(__file__).resolve().parents[1] / "python"))

TILE, PEER = "tile", "torch.compile"
ERROR_MARGIN = 2  # Times the error of eager PyTorch in the same types.


@dataclass
class Row:
    """Each field but the last two is by rival."""

    us: dict[str, float] = field(default_factory=dict)
    peak_bytes: dict[str, int] = field(default_factory=dict)  # Of a call, above its weights and its input.
    first_call_s: dict[str, float] = field(default_factory=dict)
    error: dict[str, float] = field(default_factory=dict)
    from_linalg_s: float = 0  # Of tile's first call.
    failure: str = ""

    def speed(self) -> float:
        return self.us[PEER] / self.us[TILE]


def _captured(run: Callable[[], Any]) -> tuple[Callable[[], None], Any]:
    import torch

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = run()
    result.fill_(float("nan"))
    graph.replay()
    return graph.replay, result


def _peak_bytes(run: Callable[[], Any]) -> int:
    import torch

    torch.cuda.synchronize()
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    run()
    return int(torch.cuda.max_memory_allocated() - before)


def _seconds(run: Callable[[], object]) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


_runs: dict[str, Callable[[], object]] = {}  # Of this process's model, by rival.
_kept: list[object] = []  # A graph does not keep its weights alive.


def prepare(name: str, on_cpu: bool, folder: str) -> Row:
    """Everything but the times on the device."""
    for cache in ("TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR", "XDG_CACHE_HOME"):
        os.environ[cache] = f"{folder}/{cache}"
    import model_zoo
    import torch
    from tile_mlir import _function, backend

    warnings.simplefilter("error", backend.FallbackWarning)
    torch.set_grad_enabled(False)
    torch.backends.cudnn.allow_tf32 = False  # For the reference.
    model, x = model_zoo.make(name, "cpu" if on_cpu else "cuda", small=on_cpu)
    wanted = copy.deepcopy(model).float()(x.float() if x.is_floating_point() else x)

    def error_of(got: Any) -> float:
        return float((got.float() - wanted).norm() / wanted.norm())

    row, allowed = Row(), ERROR_MARGIN * error_of(model(x))
    compile_function = _function.Function.compile

    def compile_and_time(*args: Any) -> None:
        row.from_linalg_s += _seconds(lambda: compile_function(*args))

    torch.compile(torch.neg, backend="aot_eager")(x)  # So that neither rival pays for starting the tracer.
    for rival, how in ((PEER, "aot_eager" if on_cpu else "inductor"), (TILE, "tile")):
        compiled = torch.compile(model, backend=how, dynamic=False, fullgraph=True)

        def run(compiled: Any = compiled) -> Any:
            return compiled(x)

        with mock.patch.object(_function.Function, "compile", compile_and_time):
            row.first_call_s[rival] = _seconds(run)
        row.peak_bytes[rival] = 0 if on_cpu else _peak_bytes(run)
        _runs[rival], result = (run, run()) if on_cpu else _captured(run)
        row.error[rival] = error_of(result)
        if not row.error[rival] <= allowed:
            raise ValueError(f"{rival}'s relative error is {row.error[rival]:.2g}, and {allowed:.2g} is allowed")
        _kept.append(run)
    return row


def time_rivals(on_cpu: bool) -> dict[str, float]:
    from timing import time_us

    return {rival: _seconds(run) * 1e6 for rival, run in _runs.items()} if on_cpu else time_us(_runs)


def measure(names: list[str], on_cpu: bool, timeout: float) -> dict[str, Row]:
    """The models compile side by side, and are then timed one by one."""
    workers = {name: Worker(partial(bool, True), timeout) for name in names}

    def prepare_cold(name: str) -> Row:
        try:
            row: Row = workers[name].call(prepare, name, on_cpu, tempfile.mkdtemp(dir=folder))
        except WorkerError as error:
            row = Row(failure=str(error))
        return row

    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(len(names)) as pool, ExitStack() as stack:
        for worker in workers.values():
            stack.callback(worker.stop)
        rows = dict(zip(names, pool.map(prepare_cold, names)))
        for name, row in rows.items():
            try:
                row.us = {} if row.failure else workers[name].call(time_rivals, on_cpu)
            except WorkerError as error:
                row.failure = str(error)
    return rows


HEADER = f"""\
| Model | µs | {PEER} | Speed | Peak MiB | {PEER} | First call, s | of it from linalg | {PEER} |
| --- | --- | --- | --- | --- | --- | --- | --- | --- |"""


def line(name: str, row: Row) -> str:
    if row.failure:
        return f"| {name} | failed: {row.failure.splitlines()[0]} |"
    cells = [f"{row.us[TILE]:.0f}", f"{row.us[PEER]:.0f}", f"{row.speed():.3f}"]
    cells += [f"{row.peak_bytes[rival] / 2**20:.0f}" for rival in (TILE, PEER)]
    cells += [f"{each:.1f}" for each in (row.first_call_s[TILE], row.from_linalg_s, row.first_call_s[PEER])]
    return f"| {name} | {' | '.join(cells)} |"


def summary(rows: dict[str, Row]) -> str:
    speeds = {name: row.speed() for name, row in rows.items() if not row.failure}
    if not speeds:
        return ""
    mean, slowest = statistics.geometric_mean(speeds.values()), min(speeds, key=speeds.__getitem__)
    return f"\n{len(speeds)} models: geometric mean {mean:.3f} of {PEER}; the least is {slowest}, {speeds[slowest]:.3f}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("filters", nargs="*", metavar="REGEX", help="run only the models whose names match one")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the results")
    parser.add_argument("--cpu", action="store_true", help="try the script on cut-down models; the times mean nothing")
    parser.add_argument("--timeout", type=float, default=900, help="seconds for one model (900)")
    parser.add_argument(
        "-j", "--jobs", type=int, default=1, help="models that compile at once, which slows their first calls (1)"
    )
    options = parser.parse_args()
    if options.jobs < 1:
        parser.error("--jobs must be at least 1")
    try:
        import torch
        import torch_mlir  # noqa: F401
        from model_zoo import MODELS, PARTS

        names = [name for name in MODELS | PARTS if any(re.search(each, name) for each in options.filters or [""])]
    except ImportError as error:
        sys.exit(f"error: the benchmark needs PyTorch, torch-mlir and transformers: {error}")
    except re.error as error:
        sys.exit(f"error: {error.pattern!r} is not a regular expression: {error}")
    if not names:
        sys.exit(f"error: no model matches; they are: {'; '.join(MODELS | PARTS)}")
    if not options.cpu and not torch.cuda.is_available():
        sys.exit("error: the benchmark needs a CUDA GPU")

    device = "the CPU" if options.cpu else torch.cuda.get_device_name()
    print(f"{device}, PyTorch {torch.__version__}\n\n{HEADER}", flush=True)
    rows: dict[str, Row] = {}
    for first in range(0, len(names), options.jobs):
        for name, row in measure(names[first : first + options.jobs], options.cpu, options.timeout).items():
            rows[name] = row
            print(line(name, row), flush=True)
        if options.json:
            results = {"device": device, "models": {each: asdict(row) for each, row in rows.items()}}
            options.json.write_text(json.dumps(results, indent=1))
    print(summary({name: row for name, row in rows.items() if name in MODELS}))
    return 1 if any(row.failure for row in rows.values()) else 0


if __name__ == "__main__":
    sys.exit(main())
