"""Kernels against their twins: in Python against MLIR, and on ragged segments against `tile.unsafe`."""

import importlib
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import memory_bound
import model_layers
import tensor_core
import tile_mlir.lang as ct
import torch
from case import DEVICE, F32, ROOT, Candidate, Case, Edits, Launch, empty, offsets, rand
from targets import IN_PYTHON

sys.path.append(str(ROOT / "examples/python"))

_ORIGINALS = memory_bound.WORKLOADS | tensor_core.WORKLOADS | model_layers.WORKLOADS


@dataclass
class PythonLaunch(Launch):
    """`file` is a module of examples/python."""

    grid: tuple[int, ...] = ()

    def _kernel(self) -> Any:
        return getattr(importlib.import_module(self.file), self.name)

    def compile(self, candidate: Candidate) -> None:
        self._kernel().compile(self.grid, self.args)

    def bind(self, candidate: Candidate) -> Callable[[], object]:
        return partial(ct.launch, None, self.grid, self._kernel(), self.args)


def _tiles(x: torch.Tensor, *steps: int) -> tuple[int, ...]:
    return tuple(-(-size // step) for size, step in zip(x.shape, steps))


def _split_grid(a: torch.Tensor, c: torch.Tensor) -> tuple[int, ...]:
    return *_tiles(a, 16, 1024), _tiles(c, 16, 128)[1]


# For each example, its kernel in Python, and from the arguments its grid and its constants.
_PYTHON: dict[str, tuple[str, Callable[..., tuple[tuple[int, ...], tuple[object, ...]]]]] = {
    "add": ("elementwise.add", lambda a, *_: (_tiles(a, 1024), ())),
    "softmax": ("rows.softmax", lambda x, _: (_tiles(x, 1), x.shape[1:])),
    "layernorm_backward": ("rows.layernorm_backward", lambda dy, *_: (_tiles(dy, 32), dy.shape[1:])),
    "cross_entropy": ("rows.cross_entropy", lambda x, *_: (_tiles(x, 1), ())),
    "embedding": ("rows.embedding", lambda *a: (_tiles(a[-1], 1), a[-1].shape[1:])),
    "index_add": ("elementwise.index_add", lambda x, *_: (_tiles(x, 8, 256), ())),
    "csr_matvec_even": ("ragged.csr_matvec_even", lambda *a: (_tiles(a[1], 1), ())),
    "matmul": ("products.matmul", lambda *a: (_tiles(a[-1], 128, 256), ())),
    "matmul_gelu": ("products.matmul_gelu", lambda *a: (_tiles(a[-1], 128, 256), ())),
    "matmul_fp8": ("products.matmul_fp8", lambda *a: (_tiles(a[-1], 128, 256), ())),
    "matmul_split_k": ("products.matmul_split_k", lambda *a: (_split_grid(a[0], a[-1]), ())),
    "matmul_int4": ("products.matmul_int4", lambda *a: (_split_grid(a[0], a[-1]), ())),
    "grouped_matmul": (
        "products.grouped_matmul",
        lambda a, b, _, c: ((-(-(len(a) + 127 * len(b)) // 128), _tiles(c, 128, 256)[1]), ()),
    ),
    "moe_matmul": ("products.moe_matmul", lambda *a: (_tiles(a[-1], 128, 256), ())),
    "conv2d": ("products.conv2d", lambda *a: (_tiles(a[-1], 2, 8, 8), (3, 3))),
    "attention": ("attention.attention", lambda q, *_: (_tiles(q, 1, 128), q.shape[-1:])),
    "causal_attention": ("attention.attention", lambda q, *_: (_tiles(q, 1, 128), (q.shape[-1], 128, 128, True))),
    "gqa_attention": ("attention.gqa_attention", lambda q, *_: (_tiles(q.transpose(1, 2), 1, 1, 128), q.shape[-1:])),
    "packed_attention": (
        "attention.packed_attention",
        lambda q, k, v, starts, *_: ((q.shape[1], -(-len(q) // 128) + len(starts) - 1), q.shape[-1:]),
    ),
}


def _with_twin(case: Case, name: str, twin: Launch, tile: Launch) -> Case:
    """Both have their default parameters. The case's reference stays, to check the results."""
    peers = {**dict(list(case.peers.items())[:1]), name: twin.rival({})}
    return replace(case, peers=peers, tile=replace(tile, candidates=[{}]), probe=None)


def in_python(example: str) -> Case:
    case, (kernel, launch_of) = _ORIGINALS[IN_PYTHON[example]](), _PYTHON[example]
    assert case.tile
    (module, name), (grid, constants) = kernel.split("."), launch_of(*case.tile.args)
    args = (*case.tile.args, *constants)
    twin = PythonLaunch(module, name, args, case.tile.results, sums=case.tile.sums, before=case.tile.before, grid=grid)
    return _with_twin(case, "MLIR", case.tile, twin)


def _plain_bounds(number: str) -> tuple[str, str]:
    return (
        f"%start, %end = tile.segment %starts[{number}] : !Starts",
        f"""%following = arith.addi {number}, %c1 : index
        %start32 = tile.load %starts[{number}] : !Starts -> i32
        %end32 = tile.load %starts[%following] : !Starts -> i32
        %start = arith.index_cast %start32 : i32 to index
        %end = arith.index_cast %end32 : i32 to index""",
    )


_UNSAFE_ATTENTION: Edits = (
    _plain_bounds("%b"),
    ("!SequenceOut = !tile.out", "!All = !tile.part<[N, H, D], !tile.var<T>>\n!SequenceOut = !tile.part"),
    ("%own_out = tile.slice %out[", "%all = tile.unsafe %out : !PackedOut -> !All\n%own_out = tile.slice %all["),
    (": !PackedOut -> !SequenceOut", ": !All -> !SequenceOut"),
    ("%mine = tile.partition %own_out[%tile, %h, %c0] : !SequenceOut -> !PackedMine", ""),
    ("%mine : !QueriesOfHead, !PackedMine", "%own_out[%tile, %h, %c0] : !QueriesOfHead, !SequenceOut"),
)
_UNSAFE_ROWS: Edits = (
    _plain_bounds("%r"),
    ("%row = tile.slice %values[%start] sizes [%length] : !InPlace -> !Row",
     "%all = tile.unsafe %values : !InPlace -> !tile.part<[Z], f32>"),
    ("tile.partition %row[%c0] : !Row", "tile.slice %all[%start] sizes [%length] : !tile.part<[Z], f32>"),
)  # fmt: skip


def _against_unsafe(case: Case, edits: Edits) -> Case:
    assert case.tile
    return _with_twin(case, "unsafe", replace(case.tile, edits=edits), case.tile)


def packed_attention() -> Case:
    return _against_unsafe(_ORIGINALS[IN_PYTHON["packed_attention"]](), _UNSAFE_ATTENTION)


def csr_normalize(rows: int, longest: int) -> Case:
    """The kernel works in place, so its rows start with sums of 1, which keeps them the same from run to run."""
    lengths = torch.randint(1, longest + 1, (rows,), device=DEVICE)
    owners, sums = torch.repeat_interleave(lengths), empty(rows, dtype=F32)
    values = rand(len(owners), dtype=F32).abs() + 1
    values /= sums.zero_().index_add(0, owners, values)[owners]
    tile = Launch("examples/csr.mlir", "csr_normalize", (offsets(lengths), sums, values), sums)
    case = Case({"torch": lambda: torch.zeros_like(sums).index_add_(0, owners, values)}, tile, tolerance=1e-4)
    return _against_unsafe(replace(case, bytes=2 * (values.nbytes + sums.nbytes)), _UNSAFE_ROWS)


WORKLOADS: dict[str, Callable[[], Case]] = {
    **{f"Python {example}": partial(in_python, example) for example in IN_PYTHON},
    "segments, attention on 16 sequences": packed_attention,
    "segments, 2^21 CSR rows": partial(csr_normalize, 1 << 21, 15),
}
