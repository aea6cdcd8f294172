"""The workloads that the tensor cores limit."""

from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
import triton_tensor_core as tk
from case import BF16, DEVICE, F32, Candidate, Case, Launch, Probe, Rival, combinations, compiled, empty, rand
from torch.nn.attention import SDPBackend, sdpa_kernel

FP8 = torch.float8_e4m3fn
TILES: list[Candidate] = combinations(BM=[128], BN=[256], cluster=[1, 2, 4])


def matmul(m: int, n: int, k: int) -> Case:
    a, b, theirs, out = rand(m, k), rand(k, n), empty(m, n), empty(m, n)
    peers = {"cublas": lambda: a @ b, "triton": lambda: tk.matmul(a, b, theirs)}
    return Case(peers, Launch("examples/matmul.mlir", "matmul", (a, b, out), out, TILES), flops=2 * m * n * k)


def transposed_matmul(n: int, transpose_a: bool, transpose_b: bool) -> Case:
    a, b = (rand(n, n).T if transposed else rand(n, n) for transposed in (transpose_a, transpose_b))
    out = empty(n, n)
    tile = Launch("examples/matmul.mlir", "matmul", (a, b, out), out, TILES)
    return Case({"cublas": lambda: a @ b}, tile, flops=2 * n**3)


def attention(b: int, h: int, s: int, d: int, causal: bool) -> Case:
    q, k, v, theirs, out = (rand(b, h, s, d) for _ in range(5))

    def sdpa(backend: SDPBackend) -> torch.Tensor:
        with sdpa_kernel(backend):
            return F.scaled_dot_product_attention(q, k, v, is_causal=causal)

    peers: dict[str, Rival] = {
        "flash2": partial(sdpa, SDPBackend.FLASH_ATTENTION),
        "cudnn": partial(sdpa, SDPBackend.CUDNN_ATTENTION),
        "triton": lambda: tk.attention(q, k, v, theirs, causal),
    }
    args = (*(t.view(b * h, s, d) for t in (q, k, v)), d**-0.5, out.view(b * h, s, d))
    name = "causal_attention" if causal else "attention"
    tile = Launch("examples/attention.mlir", name, args, out, combinations(BM=[128], BN=[128]))
    return Case(peers, tile, flops=4 * b * h * s * s * d // (2 if causal else 1))


def matmul_gelu(m: int, n: int, k: int) -> Case:
    # Sums of about unit size, where GELU bends.
    a, b, bias, out = rand(m, k), rand(k, n) * k**-0.5, rand(n), empty(m, n)
    peers = {
        "torch": lambda: _matmul_gelu(a, b, bias),
        "torch fused": lambda: torch._addmm_activation(bias, a, b, use_gelu=True),
        "torch.compile": compiled(_matmul_gelu, a, b, bias),
    }
    tile = Launch("examples/matmul_gelu.mlir", "matmul_gelu", (a, b, bias, out), out, TILES)
    return Case(peers, tile, flops=2 * m * n * k)


def _matmul_gelu(a: torch.Tensor, b: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
    return F.gelu(torch.addmm(bias, a, b), approximate="tanh")


def matmul_fp8(n: int, fast: bool) -> Case:
    one = torch.ones((), device=DEVICE)
    # A promoted sum needs registers for a second accumulator.
    candidates = TILES if fast else combinations(BM=[128], BN=[128, 256], cluster=[1, 2])

    def rivals(a: torch.Tensor, b: torch.Tensor, dtype: torch.dtype) -> tuple[Rival, Launch]:
        out, edits = empty(n, n, dtype=dtype), (("= tile.matmul ", "= tile.matmul fast_sum "),) * fast
        tile = Launch("examples/matmul_fp8.mlir", "matmul_fp8", (a, b, 1.0, out), out, candidates, edits=edits)
        return lambda: torch._scaled_mm(a, b, one, one, out_dtype=dtype, use_fast_accum=fast), tile

    cublas, tile = rivals(rand(n, n).to(FP8), rand(n, n).to(FP8).T, BF16)
    # Data centred on zero hides what a short sum loses, as does a 16-bit result.
    a, b = torch.rand(n, n, device=DEVICE).to(FP8), torch.rand(n, n, device=DEVICE).to(FP8).T
    probe = Probe(lambda: a.double() @ b.double(), *rivals(a, b, F32))
    return Case({"cublas": cublas}, tile, flops=2 * n**3, tolerance=2e-2, probe=probe)


def matmul_fp8_scaled(m: int, n: int, k: int) -> Case:
    """A scale for each 1x128 of `a` and each 128x128 of `b`, laid out as cuBLAS wants them."""
    a, b = rand(m, k).to(FP8), rand(n, k).to(FP8).T
    scales = torch.rand(k // 128, m, device=DEVICE).T, torch.rand(n // 128, k // 128, device=DEVICE).T
    candidates = [*combinations(BM=[128], BN=[128, 256], cluster=[1, 2]), {"BM": 256, "BN": 128, "cluster": 1}]

    def rivals(a: torch.Tensor, b: torch.Tensor) -> tuple[Rival, Launch]:
        out = empty(m, n)
        tile = Launch("examples/matmul_fp8_scaled.mlir", "matmul_fp8_scaled", (a, b, *scales, out), out, candidates)
        return lambda: torch._scaled_mm(a, b, *scales, out_dtype=BF16), tile

    cublas, tile = rivals(a, b)
    x, y = torch.rand(m, k, device=DEVICE).to(FP8), torch.rand(n, k, device=DEVICE).to(FP8).T

    def exact() -> torch.Tensor:
        down, across = (scale.repeat_interleave(128, 1) for scale in scales)
        return (x.double() * down) @ (y.double() * across.repeat_interleave(128, 0))

    return Case({"cublas": cublas}, tile, flops=2 * m * n * k, tolerance=2e-2, probe=Probe(exact, *rivals(x, y)))


def split_k(m: int, n: int, k: int) -> Case:
    a, b, out = rand(m, k), rand(k, n), empty(m, n, dtype=F32)
    candidates = combinations(BN=[64, 128, 256], STEPS=[8, 16, 32])
    tile = Launch("examples/matmul_split_k.mlir", "matmul_split_k", (a, b, out), out, candidates, out)
    return Case({"cublas": lambda: a @ b}, tile, flops=2 * m * n * k)


def grouped_matmul(sizes: tuple[int, ...], n: int, k: int) -> Case:
    m = sum(sizes)
    a, b, out = rand(m, k), rand(len(sizes), k, n), empty(m, n)
    ends = torch.tensor(sizes, device=DEVICE).cumsum(0).int()

    def one_by_one(theirs: torch.Tensor) -> torch.Tensor:
        for rows, weights, results in zip(a.split(sizes), b, theirs.split(sizes)):
            torch.mm(rows, weights, out=results)
        return theirs

    peers: dict[str, Rival] = {
        "cublas": partial(one_by_one, empty(m, n)),
        "torch": lambda: torch._grouped_mm(a, b, ends),
    }
    tile = Launch("examples/grouped_matmul.mlir", "grouped_matmul", (a, b, ends, out), out, TILES)
    return Case(peers, tile, flops=2 * m * n * k)


WORKLOADS: dict[str, Callable[[], Case]] = {
    "matmul bf16 2048^3": partial(matmul, 2048, 2048, 2048),
    "matmul bf16 4096^3": partial(matmul, 4096, 4096, 4096),
    "matmul bf16 8192^3": partial(matmul, 8192, 8192, 8192),
    "matmul bf16 3000x5000x4104": partial(matmul, 3000, 5000, 4104),
    "attention bf16 4x32x4096x128": partial(attention, 4, 32, 4096, 128, False),
    "attention causal": partial(attention, 4, 32, 4096, 128, True),
    "matmul + bias + GELU bf16 8192x8192x2048": partial(matmul_gelu, 8192, 8192, 2048),
    "matmul fp8 8192^3": partial(matmul_fp8, 8192, fast=False),
    "matmul fp8 fast sum 8192^3": partial(matmul_fp8, 8192, fast=True),
    "matmul fp8 block scales 4096x7168x4096": partial(matmul_fp8_scaled, 4096, 7168, 4096),
    **{f"matmul {a}{b} bf16 4096^3": partial(transposed_matmul, 4096, a == "T", b == "T") for a in "NT" for b in "NT"},
    "matmul split-K bf16 16x4096x16384": partial(split_k, 16, 4096, 16384),
    "matmul grouped bf16 16384x4096x4096 in 8": partial(
        grouped_matmul, (1000, 3096, 2400, 696, 4200, 1800, 104, 3088), 4096, 4096
    ),
}
