"""What a workload is made of: its peers, tile's launch of it, and the work that it does."""

import functools
import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

import tile_mlir
import torch

ROOT = Path(__file__).resolve().parents[1]
DEVICE = "cuda"
BF16, F32 = torch.bfloat16, torch.float32

Results: TypeAlias = torch.Tensor | tuple[torch.Tensor, ...]
Rival = Callable[[], Results]
Candidate = dict[str, int]  # Parameters and hints.
Edits = tuple[tuple[str, str], ...]  # Pieces of a file's text, and what replaces each.


@dataclass
class Launch:
    """A call of a tile kernel. `sums` is what it accumulates into, and clearing that is timed with it."""

    file: str
    name: str
    args: tuple[object, ...]
    results: Results
    candidates: list[Candidate] = field(default_factory=lambda: [{}])
    sums: torch.Tensor | None = None
    edits: Edits = ()
    before: Rival | None = None  # Other steps of the same job, which are timed with it.
    after: Rival | None = None

    def compile(self, candidate: Candidate) -> None:
        _load(self.file, self.edits)[self.name].compile(*self.args, arch=None, **candidate)

    def bind(self, candidate: Candidate) -> Callable[[], object]:
        return functools.partial(_load(self.file, self.edits)[self.name], *self.args, **candidate)

    def rival(self, candidate: Candidate) -> Rival:
        launch = self.bind(candidate)

        def run() -> Results:
            if self.sums is not None:
                self.sums.zero_()
            if self.before:
                self.before()
            launch()
            if self.after:
                self.after()
            return self.results

        return run


@dataclass
class Case:
    peers: dict[str, Rival]  # The first one is the reference for results.
    tile: Launch | None = None
    bytes: int = 0  # Each input read once and each output written once.
    flops: int = 0
    tolerance: float = 1e-2
    probe: "Probe | None" = None


@dataclass
class Probe:
    """The same launch on harder data, on which tile's error may be no greater than the peer's. It is not timed."""

    exact: Rival
    peer: Rival
    tile: Launch


@functools.cache
def _load(file: str, edits: Edits) -> tile_mlir.Module:
    source = (ROOT / file).read_text()
    for old, new in edits:
        if old not in source:
            raise ValueError(f"{file} lacks {old!r}")
        source = source.replace(old, new)
    return tile_mlir.parse(source, name=file, deny_unsafe=not any("tile.unsafe" in new for _, new in edits))


def rand(*shape: int, dtype: torch.dtype = BF16) -> torch.Tensor:
    return torch.randn(*shape, device=DEVICE, dtype=dtype)


def empty(*shape: int, dtype: torch.dtype = BF16) -> torch.Tensor:
    return torch.empty(*shape, device=DEVICE, dtype=dtype)


def random_keys(count: int, limit: int, dtype: torch.dtype) -> torch.Tensor:
    return torch.randint(limit, (count,), device=DEVICE, dtype=dtype)


def offsets(lengths: torch.Tensor) -> torch.Tensor:
    """Where each of these runs starts, and where the last one ends."""
    return torch.cat([lengths.new_zeros(1), lengths.cumsum(0)]).int()


def with_compiled(function: Callable[..., Results], *args: object) -> dict[str, Rival]:
    """A function as two peers: as it is, and through torch.compile for these very shapes."""
    return {"torch": lambda: function(*args), "torch.compile": compiled(function, *args)}


def compiled(function: Callable[..., Results], *args: object) -> Rival:
    return lambda: _compile(function)(*args)


@functools.cache
def _compile(function: Callable[..., Results]) -> Callable[..., Results]:
    return torch.compile(function, dynamic=False, fullgraph=True)


def combinations(**choices: Iterable[int | None]) -> list[Candidate]:
    """Every combination of the values. None leaves a parameter or hint to the compiler."""
    return [
        {name: value for name, value in zip(choices, values) if value is not None}
        for values in itertools.product(*choices.values())
    ]
