"""What a worker process does with one workload: compile it, or check, tune and time it."""

import contextlib
import gc
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import memory_bound
import model_layers
import serving
import tensor_core
import tile_mlir
import torch
import triton
import twins
import windows
from case import Candidate, Case, Probe, Results, Rival
from report import Row
from targets import TILE
from timing import ROUNDS, TUNING_ROUNDS, repeats_for, time_us
from triton_tuning import compile_only

WORKLOADS = (
    memory_bound.WORKLOADS
    | windows.WORKLOADS
    | tensor_core.WORKLOADS
    | model_layers.WORKLOADS
    | serving.WORKLOADS
    | twins.WORKLOADS
    | memory_bound.SWEEP
)
PROBE_MARGIN = 1.05  # For a sum in another order.


@dataclass
class Job:
    title: str
    tile_only: bool = False  # The reference is then the only peer.
    candidates: list[Candidate] | None = None  # In place of the workload's own.


def _make(job: Job) -> Case:
    torch.manual_seed(0)
    case = WORKLOADS[job.title]()
    if job.tile_only:
        case.peers = dict(list(case.peers.items())[:1])
    if case.tile and job.candidates:
        case.tile.candidates = job.candidates
    return case


def prepare(job: Job) -> None:
    """Fills the compilers' caches. Whatever fails here fails again in `measure`, which reports it."""
    case = _make(job)
    with ThreadPoolExecutor(os.cpu_count()) as pool, compile_only():
        if case.tile:
            for candidate in case.tile.candidates:
                pool.submit(case.tile.compile, candidate)
                if case.probe:
                    pool.submit(case.probe.tile.compile, candidate)
        for run in case.peers.values():
            with contextlib.suppress(Exception):
                run()


def _tensors(results: Results) -> tuple[torch.Tensor, ...]:
    return results if isinstance(results, tuple) else (results,)


def _error(got: torch.Tensor, want: torch.Tensor) -> float:
    return float((got.float() - want).norm() / want.float().norm())


def _check(run: Rival, wanted: Results, tolerance: float) -> None:
    for got in _tensors(run()):
        got.fill_(float("nan") if got.is_floating_point() else -1)  # So that an element left unwritten shows.
    for got, want in zip(_tensors(run()), _tensors(wanted), strict=True):
        error = _error(got, want)
        if not error <= tolerance:
            raise ValueError(f"the relative error is {error:.2g}, and {tolerance:.2g} is allowed")


def _passes(row: Row, name: str, run: Rival, wanted: Results, tolerance: float) -> bool:
    try:
        _check(run, wanted, tolerance)
    except Exception as error:
        row.failures.append(f"{name}: {error}")
        if not is_usable():
            raise RuntimeError(row.failures[-1]) from error
        return False
    return True


def _accurate_ones(row: Row, probe: Probe, candidates: dict[str, Candidate]) -> dict[str, Candidate]:
    exact = probe.exact()
    allowed = PROBE_MARGIN * max(map(_error, _tensors(probe.peer()), _tensors(exact)))
    return {
        name: candidate
        for name, candidate in candidates.items()
        if _passes(row, f"{TILE} {name}, on data not centred on zero", probe.tile.rival(candidate), exact, allowed)
    }


def is_usable() -> bool:
    """A kernel that faults takes the process's CUDA context with it."""
    try:
        torch.cuda.synchronize()
    except RuntimeError:
        return False
    return True


def measure(job: Job) -> Row:
    case = _make(job)
    row = Row(bytes=case.bytes, flops=case.flops)
    wanted = next(iter(case.peers.values()))()

    def right_ones(rivals: dict[str, Rival], prefix: str) -> dict[str, Rival]:
        return {name: run for name, run in rivals.items() if _passes(row, prefix + name, run, wanted, case.tolerance)}

    rivals, repeats = right_ones(case.peers, ""), 1
    if case.tile:
        names = (" ".join(f"{key}={value}" for key, value in c.items()) or "defaults" for c in case.tile.candidates)
        settings = dict(zip(names, case.tile.candidates))
        if case.probe:
            settings = _accurate_ones(row, case.probe, settings)
        candidates = right_ones({name: case.tile.rival(c) for name, c in settings.items()}, f"{TILE} ")
        if candidates:
            repeats = repeats_for(min(time_us(candidates, 1).values()))
            row.candidates = time_us(candidates, repeats * TUNING_ROUNDS)
            rivals[TILE] = candidates[row.choice]
    row.us = time_us(rivals, repeats * ROUNDS)
    return row


def describe_device() -> tuple[str, dict[str, str]]:
    versions = {"tile": tile_mlir.__version__, "CUDA": torch.version.cuda, "PyTorch": torch.__version__}
    return torch.cuda.get_device_name(), {**{k: str(v) for k, v in versions.items()}, "Triton": triton.__version__}


def tidy() -> bool:
    """Leaves the GPU idle, and its memory to the other workers."""
    if not is_usable():
        return False
    gc.collect()
    torch.cuda.empty_cache()
    return True
