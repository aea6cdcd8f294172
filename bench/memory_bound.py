"""The workloads that memory bandwidth limits, and the softmax sweep."""

from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
import triton_memory_bound as tk
from case import (
    BF16,
    DEVICE,
    F32,
    Candidate,
    Case,
    Launch,
    combinations,
    compiled,
    empty,
    offsets,
    rand,
    random_keys,
    with_compiled,
)
from targets import COPY, SWEEP_WIDTHS, WIDE_KERNELS, WIDE_ROWS, sweep_title, wide_title

EPSILON = 1e-5
KERNELS = "bench/kernels"


def row_candidates(n: int) -> list[Candidate]:
    """Tiles of up to 16384 elements or one row, on the compiler's choice of warps and on a few others."""
    counts = [rows for rows in (1, 2, 4, 8, 16, 32, 64, 128, 256) if 2048 <= rows * n <= 16384] or [1]
    warps = (2, 4, 8) if len(counts) > 1 else (4, 8, 12, 16, 24, 32)
    return [
        candidate
        for rows in counts
        for candidate in combinations(
            ROWS=[rows], warps=[None, *(w for w in warps if 16 <= rows * n / (32 * w) <= 128)]
        )
    ]


def copy() -> Case:
    x, out = rand(1 << 28, dtype=F32), empty(1 << 28, dtype=F32)
    return Case({"torch": lambda: out.copy_(x)}, bytes=2 * x.nbytes)


def add(n: int) -> Case:
    a, b, theirs, out = (rand(n, dtype=F32) for _ in range(4))
    peers = {**with_compiled(_add, a, b), "triton": lambda: tk.add(a, b, theirs)}
    tile = Launch("examples/add.mlir", "add", (a, b, out), out, combinations(BN=[512, 1024, 4096], warps=[None, 8]))
    return Case(peers, tile, bytes=3 * a.nbytes, tolerance=1e-6)


def _add(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    return a + b


def scale_rows(rows: int) -> Case:
    m, f = rand(rows, 5, dtype=F32), rand(rows, dtype=F32)
    theirs, ours = ((torch.empty_like(f), torch.empty_like(m)) for _ in range(2))
    peers = {**with_compiled(_scale_rows, m, f), "triton": lambda: tk.scale_rows(m, f, *theirs)}
    candidates = combinations(THREADS=[64, 128, 256, 512, 1024])
    tile = Launch(f"{KERNELS}/scale_rows.mlir", "scale_rows", (m, f, *ours), ours, candidates)
    return Case(peers, tile, bytes=2 * (m.nbytes + f.nbytes), tolerance=1e-5)


def _scale_rows(m: torch.Tensor, f: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    return m.sum(1) * f, m * f[:, None]


def softmax(rows: int, n: int) -> Case:
    x, theirs, out = rand(rows, n), empty(rows, n), empty(rows, n)
    peers = {**with_compiled(_softmax, x), "triton": lambda: tk.softmax(x, theirs)}
    return Case(peers, Launch("examples/softmax.mlir", "softmax", (x, out), out, row_candidates(n)), bytes=2 * x.nbytes)


def _softmax(x: torch.Tensor) -> torch.Tensor:
    return x.softmax(1)


def swept_softmax(n: int) -> Case:
    """About 2^27 elements, against PyTorch and Triton alone."""
    case = softmax((1 << 27) // n // 64 * 64, n)
    del case.peers["torch.compile"]
    return case


def layernorm(rows: int, n: int) -> Case:
    x, w, b, theirs, out = rand(rows, n), rand(n), rand(n), empty(rows, n), empty(rows, n)
    peers = {**with_compiled(_layernorm, x, w, b), "triton": lambda: tk.layernorm(x, w, b, theirs)}
    tile = Launch(f"{KERNELS}/norms.mlir", "layernorm", (x, w, b, EPSILON, out), out, row_candidates(n))
    return Case(peers, tile, bytes=2 * x.nbytes)


def _layernorm(x: torch.Tensor, w: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    return F.layer_norm(x, w.shape, w, b, EPSILON)


def transpose(m: int, n: int) -> Case:
    x, theirs, out = rand(m, n, dtype=F32), empty(n, m, dtype=F32), empty(n, m, dtype=F32)
    peers = {**with_compiled(_transpose, x), "triton": lambda: tk.transpose(x, theirs)}
    candidates = combinations(BM=[32, 64, 128], BN=[32, 64, 128], warps=[None, 4, 8])
    tile = Launch(f"{KERNELS}/transpose.mlir", "transpose", (x, out), out, candidates)
    return Case(peers, tile, bytes=2 * x.nbytes, tolerance=0)


def _transpose(x: torch.Tensor) -> torch.Tensor:
    return x.T.contiguous()


def rmsnorm(rows: int, n: int) -> Case:
    x, w, theirs, out = rand(rows, n), rand(n), empty(rows, n), empty(rows, n)
    peers = {**with_compiled(_rmsnorm, x, w), "triton": lambda: tk.rmsnorm(x, w, theirs)}
    tile = Launch(f"{KERNELS}/norms.mlir", "rmsnorm", (x, w, EPSILON, out), out, combinations(warps=[None, 2, 8, 16]))
    return Case(peers, tile, bytes=2 * x.nbytes)


def _rmsnorm(x: torch.Tensor, w: torch.Tensor) -> torch.Tensor:
    return F.rms_norm(x, w.shape, w, EPSILON)


def layernorm_backward(rows: int, n: int) -> Case:
    dy, x, w, their_dx, dx = rand(rows, n), rand(rows, n), rand(n), empty(rows, n), empty(rows, n)
    their_sums, sums = empty(2, n, dtype=F32), empty(2, n, dtype=F32)
    _, mean, rstd = torch.native_layer_norm(x, (n,), w, w, EPSILON)
    flat = mean.view(rows).float(), rstd.view(rows).float()
    peers = {
        **with_compiled(_layernorm_backward, dy, x, w, mean, rstd),
        "triton": lambda: tk.layernorm_backward(dy, x, w, *flat, their_dx, their_sums),
    }
    results = dx, sums[0], sums[1]
    candidates = combinations(ROWS=[32, 64, 128], warps=[None, 8, 16], stages=[None, 2])
    args = (dy, x, w, *flat, *results)
    tile = Launch("examples/layernorm.mlir", "layernorm_backward", args, results, candidates, sums)
    return Case(peers, tile, bytes=3 * x.nbytes)


def _layernorm_backward(
    dy: torch.Tensor, x: torch.Tensor, w: torch.Tensor, mean: torch.Tensor, rstd: torch.Tensor
) -> tuple[torch.Tensor, ...]:
    return tuple(torch.ops.aten.native_layer_norm_backward(dy, x, w.shape, mean, rstd, w, w, [True, True, True]))


def cross_entropy(rows: int, n: int) -> Case:
    logits, labels = rand(rows, n), random_keys(rows, n, torch.int64)
    theirs, loss = empty(rows, dtype=F32), empty(rows, dtype=F32)
    peers = {
        **with_compiled(_cross_entropy, logits, labels),
        "triton": lambda: tk.cross_entropy(logits, labels, theirs),
    }
    candidates = combinations(BV=[2560, 4096, 5120, 6400], warps=[None, 2, 4])
    tile = Launch("examples/cross_entropy.mlir", "cross_entropy", (logits, labels, loss), loss, candidates)
    return Case(peers, tile, bytes=logits.nbytes)


def _cross_entropy(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    return F.cross_entropy(logits, labels, reduction="none")


def wide_rows(kernel: str, n: int, elements: int = 1 << 28) -> Case:
    """Rows that no block can hold, of data that is not centred on zero."""
    x = rand(elements // n, n) + 3
    out, clusters = torch.empty_like(x), combinations(cluster=[None, 4, 8], warps=[None, 8, 16])
    if kernel == "softmax":
        tile = Launch("examples/softmax.mlir", kernel, (x, out), out, clusters)
        return Case(with_compiled(_softmax, x), tile, bytes=2 * x.nbytes)
    if kernel == "rmsnorm":
        w = rand(n) + 1
        tile = Launch(f"{KERNELS}/norms.mlir", kernel, (x, w, EPSILON, out), out, clusters)
        return Case(with_compiled(_rmsnorm, x, w), tile, bytes=2 * x.nbytes)
    labels, loss = random_keys(len(x), n, torch.int64), empty(len(x), dtype=F32)
    candidates = combinations(BV=[4096, 6400, 16384], warps=[None, 4, 8])
    tile = Launch("examples/cross_entropy.mlir", "cross_entropy", (x, labels, loss), loss, candidates)
    return Case(with_compiled(_cross_entropy, x, labels), tile, bytes=x.nbytes)


def row_sums(rows: int, n: int) -> Case:
    x, theirs, out = rand(rows, n, dtype=F32), empty(rows, dtype=F32), empty(rows, dtype=F32)
    peers = {**with_compiled(_sums, x, 1), "triton": lambda: tk.row_sums(x, theirs)}
    tile = Launch(f"{KERNELS}/sums.mlir", "row_sums", (x, out), out, row_candidates(n))
    return Case(peers, tile, bytes=x.nbytes, tolerance=1e-4)


def column_sums(rows: int, n: int) -> Case:
    x, theirs, out = rand(rows, n, dtype=F32), empty(n, dtype=F32), empty(n, dtype=F32)
    peers = {**with_compiled(_sums, x, 0), "triton": lambda: tk.column_sums(x, theirs)}
    candidates = combinations(BM=[32, 64, 128], BN=[128, 256], warps=[None, 4, 8])
    tile = Launch(f"{KERNELS}/sums.mlir", "column_sums", (x, out), out, candidates, out)
    return Case(peers, tile, bytes=x.nbytes, tolerance=1e-4)


def _sums(x: torch.Tensor, axis: int) -> torch.Tensor:
    return x.sum(axis)


def cumsum(rows: int, n: int) -> Case:
    x, theirs, out = (rand(rows, n, dtype=F32) for _ in range(3))
    peers = {**with_compiled(_cumsum, x), "triton": lambda: tk.cumsum(x, theirs)}
    tile = Launch(f"{KERNELS}/sums.mlir", "cumsum", (x, out), out, row_candidates(n))
    return Case(peers, tile, bytes=2 * x.nbytes, tolerance=1e-4)


def _cumsum(x: torch.Tensor) -> torch.Tensor:
    return x.cumsum(1)


def embedding(count: int, rows: int, n: int) -> Case:
    table, keys, theirs, out = rand(rows, n), random_keys(count, rows, torch.int64), empty(count, n), empty(count, n)
    peers = {**with_compiled(_embedding, table, keys), "triton": lambda: tk.embedding(table, keys, theirs)}
    tile = Launch("examples/embedding.mlir", "embedding", (table, keys, out), out, combinations(warps=[None, 2, 4, 16]))
    return Case(peers, tile, bytes=2 * out.nbytes, tolerance=0)


def _embedding(table: torch.Tensor, keys: torch.Tensor) -> torch.Tensor:
    return F.embedding(keys, table)


def index_add(count: int, rows: int, n: int, linked: bool = False, skewed: bool = False) -> Case:
    # Small integers, whose bf16 sums are exact in any order. By Zipf's law a key has thousands of rows, so few count.
    x, keys = random_keys(count * n, 8, BF16).view(count, n), random_keys(count, rows, torch.int64)
    if skewed:
        x = (random_keys(count * n, 64, torch.uint8) == 0).to(BF16).view(count, n)
        keys = torch.multinomial(1 / torch.arange(1, rows + 1, device=DEVICE), count, replacement=True)
    theirs, out = empty(rows, n), empty(rows, n)
    peers = {
        "torch": lambda: theirs.zero_().index_add_(0, keys, x),
        "torch.compile": compiled(_index_add, x, keys, rows),
    }
    file = "examples/index_add.mlir"
    if linked:
        tables, earlier = empty(2, rows, dtype=torch.int32), empty(count, dtype=torch.int32)
        counts, lasts = tables
        link = Launch(file, "link_rows", (keys, counts, lasts, earlier), (), sums=tables).rival({})
        candidates = combinations(BN=[1024, 2048, 4096])
        tile = Launch(file, "add_linked_rows", (x, keys, lasts, earlier, out), out, candidates, out, before=link)
    else:
        tile = Launch(file, "index_add", (x, keys, out), out, combinations(BM=[2, 8], BN=[256, 512]), out)
    return Case(peers, tile, bytes=x.nbytes + out.nbytes, tolerance=0)


def _index_add(x: torch.Tensor, keys: torch.Tensor, rows: int) -> torch.Tensor:
    return x.new_zeros(rows, x.shape[1]).index_add(0, keys, x)


def histogram(count: int, size: int) -> Case:
    keys, theirs, bins = random_keys(count, size, torch.int32), *(empty(size, dtype=torch.int32) for _ in range(2))
    peers = {
        "torch": lambda: torch.histc(keys, size, 0, size),
        "torch.compile": compiled(_histogram, keys, size),
        "triton": lambda: tk.histogram(keys, theirs),
    }
    candidates = combinations(BN=[8192, 16384, 32768], warps=[None, 8, 16])
    tile = Launch(f"{KERNELS}/histogram.mlir", "histogram", (keys, bins), bins, candidates, bins)
    return Case(peers, tile, bytes=keys.nbytes, tolerance=0)


def _histogram(keys: torch.Tensor, size: int) -> torch.Tensor:
    return keys.new_zeros(size).index_add(0, keys, torch.ones_like(keys))


def csr_matvec(rows: int, mean: int, spread: float, even: bool) -> Case:
    """The rows' lengths are log-normal, with that spread, and the columns lie anywhere."""
    lengths = ((rand(rows, dtype=F32) * spread - spread**2 / 2).exp() * mean).round().long()
    starts, count = offsets(lengths), int(lengths.sum())
    places = (torch.repeat_interleave(lengths) * rows + random_keys(count, rows, torch.int64)).sort().values
    columns, values, x = (places % rows).int(), rand(count, dtype=F32) + 1, rand(rows, dtype=F32) + 1
    matrix, y = torch.sparse_csr_tensor(starts, columns, values, (rows, rows)), empty(rows, dtype=F32)
    args = (starts, columns, values, x, y)
    if even:
        tops = empty(-(-count // 1024), dtype=torch.int32)
        find = Launch("examples/csr.mlir", "csr_find_runs", (starts, tops, y), ()).rival({})
        candidates = combinations(warps=[None, 8])
        tile = Launch("examples/csr.mlir", "csr_matvec_even", (starts, tops, *args[1:]), y, candidates, before=find)
    else:
        tile = Launch("examples/csr.mlir", "csr_matvec", args, y, combinations(ROWS=[16, 32, 64], LANES=[4, 8, 16]))
    return Case({"cusparse": lambda: torch.mv(matrix, x)}, tile, bytes=sum(t.nbytes for t in args), tolerance=1e-4)


WORKLOADS: dict[str, Callable[[], Case]] = {
    COPY: copy,
    "add f32 2^27": partial(add, 1 << 27),
    "scale_rows f32 2^24x5": partial(scale_rows, 1 << 24),
    "softmax bf16 32768x4096": partial(softmax, 32768, 4096),
    "softmax bf16 131072x781": partial(softmax, 131072, 781),
    "softmax bf16 8192x18432": partial(softmax, 8192, 18432),
    "layernorm bf16 32768x4096": partial(layernorm, 32768, 4096),
    "layernorm bf16 32768x5120": partial(layernorm, 32768, 5120),
    "transpose f32 16384x8192": partial(transpose, 16384, 8192),
    "rmsnorm bf16 32768x4096": partial(rmsnorm, 32768, 4096),
    "layernorm backward bf16 32768x4096": partial(layernorm_backward, 32768, 4096),
    "cross-entropy bf16 8192x50257": partial(cross_entropy, 8192, 50257),
    "row sums f32 32768x4096": partial(row_sums, 32768, 4096),
    "column sums f32 32768x4096": partial(column_sums, 32768, 4096),
    "cumsum f32 32768x4096": partial(cumsum, 32768, 4096),
    "embedding bf16 32768 of 128256x4096": partial(embedding, 32768, 128256, 4096),
    "index_add bf16 65536 into 16384x4096": partial(index_add, 65536, 16384, 4096),
    "index_add by lists bf16 65536 into 16384x4096": partial(index_add, 65536, 16384, 4096, linked=True),
    "index_add by lists bf16 65536 into 16384x4096, Zipf": partial(
        index_add, 65536, 16384, 4096, linked=True, skewed=True
    ),
    "histogram i32 2^26 in 256": partial(histogram, 1 << 26, 256),
    "CSR by rows f32 2^21 rows of about 16": partial(csr_matvec, 1 << 21, 16, 1.0, even=False),
    "CSR by values f32 2^21 rows of about 16": partial(csr_matvec, 1 << 21, 16, 1.0, even=True),
    "CSR by values f32 2^21 very uneven rows": partial(csr_matvec, 1 << 21, 16, 2.0, even=True),
    **{wide_title(kernel, n): partial(wide_rows, kernel, n) for kernel in WIDE_KERNELS for n in WIDE_ROWS},
}
SWEEP: dict[str, Callable[[], Case]] = {sweep_title(n): partial(swept_softmax, n) for n in SWEEP_WIDTHS}
