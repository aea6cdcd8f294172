"""The timing method, which also tunes every rival."""

import functools
import random
import statistics
from collections.abc import Callable, Mapping

import torch

ROUNDS, TUNING_ROUNDS = 30, 8


@functools.cache
def _larger_than_l2() -> torch.Tensor:
    return torch.ones(1 << 28, device="cuda")


def repeats_for(microseconds: float) -> int:
    """How many times the usual rounds a kernel needs. Its time jitters by about a microsecond, however short it is."""
    return min(6, max(1, int(200 / microseconds)))


def _middle_mean(times: list[float]) -> float:
    """The mean of the middle half. Where times fall into two groups, a median would jump between them."""
    quarter = len(times) // 4
    return statistics.fmean(sorted(times)[quarter : len(times) - quarter])


def time_us(rivals: Mapping[str, Callable[[], object]], rounds: int = ROUNDS) -> dict[str, float]:
    """Device time of each rival. They take turns, so clock drift hits all alike. Their order is shuffled, since
    every second run can take a microsecond longer, whatever it is.

    Reading a buffer larger than L2 before each run leaves the cache cold and clean, and keeps the
    GPU busy while the host enqueues the run.
    """
    evict = _larger_than_l2()
    spans: dict[str, list] = {name: [] for name in rivals}
    shuffler = random.Random(0)
    for _ in range(rounds + 3):
        for name, run in shuffler.sample(list(rivals.items()), len(rivals)):
            start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
            evict.sum()
            start.record()
            run()
            end.record()
            spans[name].append((start, end))
    torch.cuda.synchronize()
    return {name: _middle_mean([s.elapsed_time(e) for s, e in runs[3:]]) * 1e3 for name, runs in spans.items()}
