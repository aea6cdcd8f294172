"""Attention's backward pass, and decoding from a paged cache. The values are not centred on zero."""

from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from case import DEVICE, F32, Case, Launch, Rival, combinations, empty, rand
from torch.nn.attention import SDPBackend, sdpa_kernel

BACKWARD, DECODE = "examples/attention_backward.mlir", "examples/paged_decode.mlir"
BLOCKS = 2 * 132  # That an H100 or H200 holds of the decoding kernel.


def _log_sums(q: torch.Tensor, k: torch.Tensor, causal: bool) -> torch.Tensor:
    scores = q.float() @ k.float().T * q.shape[-1] ** -0.5
    return (scores.masked_fill(torch.ones_like(scores).triu(1).bool(), -torch.inf) if causal else scores).logsumexp(1)


def attention_backward(b: int, h: int, s: int, d: int, causal: bool) -> Case:
    """Each side's time has all that follows the forward pass: for tile, two kernels and the rounding of dq."""
    inputs = tuple((rand(b, h, s, d) + shift).requires_grad_() for shift in (0.25, 0.25, 1))
    dout = rand(b, h, s, d) + 0.25

    def peer(backend: SDPBackend) -> Rival:
        with sdpa_kernel(backend):
            out = F.scaled_dot_product_attention(*inputs, is_causal=causal)
        return lambda: torch.autograd.grad(out, inputs, dout, retain_graph=True)

    out = F.scaled_dot_product_attention(*inputs, is_causal=causal)
    q, k, v, out, do = (t.detach().flatten(0, 1) for t in (*inputs, out, dout))
    lse = torch.stack([_log_sums(*head, causal) for head in zip(q, k)])
    delta, sums, results = torch.empty_like(lse), empty(b * h, s, d, dtype=F32), tuple(map(torch.empty_like, inputs))
    dq, dk, dv = (t.flatten(0, 1) for t in results)
    tile = Launch(
        BACKWARD,
        "attention_backward",
        (q, k, v, do, lse, delta, d**-0.5, sums, dk, dv),
        results,
        combinations(CAUSAL=[int(causal)], BM=[None, 64] if d < 128 else [None], stages=[None, 2], cluster=[None, 1]),
        before=Launch(BACKWARD, "attention_delta", (out, do, delta, sums), ()).rival({}),
        after=lambda: dq.copy_(sums),
    )
    peers = {"flash2": peer(SDPBackend.FLASH_ATTENTION), "cudnn": peer(SDPBackend.CUDNN_ATTENTION)}
    return Case(peers, tile, flops=10 * b * h * s * s * d // (2 if causal else 1), tolerance=2e-2)


def paged_decode(b: int, length: int, page: int, groups: int = 8, heads: int = 4, d: int = 128) -> Case:
    """The peer has each group's keys in one piece, and tile has them in pages that lie in a random order."""
    q, k, v = rand(b, groups, heads, d), rand(b, groups, length, d), rand(b, groups, length, d) + 1
    order = torch.randperm(b * length // page, device=DEVICE)
    keys, values = (t.transpose(1, 2).reshape(-1, page, groups, d)[order.argsort()] for t in (k, v))
    pages, lengths = order.view(b, -1).int(), torch.full((b,), length, device=DEVICE, dtype=torch.int32)
    splits = max(1, BLOCKS // (b * groups))
    out, logs = torch.empty_like(q), empty(b, groups, splits, heads, dtype=F32)
    means = empty(b, groups, splits, heads, d, dtype=F32) if splits > 1 else out[:, :, None]

    def cudnn() -> torch.Tensor:
        with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
            return F.scaled_dot_product_attention(q.view(b, -1, 1, d), k, v, enable_gqa=True).view_as(q)

    tile = Launch(
        DECODE,
        "paged_decode",
        (q, keys, values, pages, lengths, d**-0.5, means, logs),
        out,
        combinations(BN=[32, 48, 64], warps=[None, 2], stages=[None, 2, 3]),
        after=Launch(DECODE, "merge_splits", (means, logs, out), out).rival({}) if splits > 1 else None,
    )
    return Case({"cudnn": cudnn}, tile, bytes=k.nbytes + v.nbytes)


WORKLOADS: dict[str, Callable[[], Case]] = {
    **{
        f"attention backward{' causal' * causal} bf16 4x{4096 // d}x4096x{d}": partial(
            attention_backward, 4, 4096 // d, 4096, d, causal
        )
        for d in (64, 128)
        for causal in (False, True)
    },
    **{
        f"paged decode bf16 {b}x{length} in pages of {page}": partial(paged_decode, b, length, page)
        for b, length in ((64, 4096), (1, 131072))
        for page in (16, 64)
    },
}
