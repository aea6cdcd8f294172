"""Products whose factors are no plain tiles of a matrix: they are reshaped, sliced, gathered, shifted or unpacked."""

from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from case import BF16, DEVICE, F32, Case, Launch, Probe, Rival, combinations, empty, offsets, rand, random_keys
from torch.nn.attention import SDPBackend, sdpa_kernel

ATTENTION = "examples/attention_layouts.mlir"


def _cudnn_attention(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
    """On [B, S, H, D], which cuDNN reads and writes in place."""
    q, k, v = (t.transpose(1, 2) for t in (q, k, v))
    return F.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=q.shape != k.shape).transpose(1, 2)


def gqa_attention(b: int, s: int, h: int, groups: int, d: int) -> Case:
    q, k, v, out = rand(b, s, h, d), rand(b, s, groups, d), rand(b, s, groups, d) + 1, empty(b, s, h, d)

    def cudnn() -> torch.Tensor:
        with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
            return _cudnn_attention(q, k, v)

    candidates = [{}, {"BM": 192}] if d < 128 else [{}]
    tile = Launch(ATTENTION, "gqa_attention", (q, k, v, d**-0.5, out), out, candidates)
    return Case({"cudnn": cudnn}, tile, flops=2 * b * h * s * s * d)


def packed_attention(lengths: tuple[int, ...], h: int, d: int) -> Case:
    q, k, v, out = (rand(sum(lengths), h, d) for _ in range(4))
    starts = torch.tensor((0, *lengths), device=DEVICE).cumsum(0).int()
    sequences = list(zip(*(t[None].split(lengths, 1) for t in (q, k, v))))

    def one_by_one() -> tuple[torch.Tensor, ...]:
        with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
            return tuple(_cudnn_attention(*sequence) for sequence in sequences)

    tile = Launch(ATTENTION, "packed_attention", (q, k, v, starts, d**-0.5, out), out[None].split(lengths, 1))
    return Case({"cudnn": one_by_one}, tile, flops=2 * h * d * sum(length**2 for length in lengths))


def moe_matmul(tokens: int, sizes: tuple[int, ...], n: int, k: int, bm: int = 128) -> Case:
    """Each side gets the routing in its own form, and only tile's has padding to multiply."""
    m, padded = sum(sizes), [-(-size // bm) * bm for size in sizes]
    a, b, out = rand(tokens, k), rand(len(sizes), k, n), empty(sum(padded), n)
    ids = (torch.randperm(m, device=DEVICE) % tokens).int()
    ends = torch.tensor(sizes, device=DEVICE).cumsum(0).int()
    padded_ids = torch.cat([F.pad(own, (0, -len(own) % bm), value=-1) for own in ids.split(sizes)])
    experts = torch.repeat_interleave(torch.tensor(padded, device=DEVICE) // bm).int()
    results = tuple(rows[:size] for rows, size in zip(out.split(padded), sizes))
    tile = Launch("examples/moe_matmul.mlir", "moe_matmul", (a, padded_ids, b, experts, out), results, [{"BM": bm}])
    peers: dict[str, Rival] = {"torch": lambda: torch._grouped_mm(a.index_select(0, ids), b, ends).split(sizes)}
    return Case(peers, tile, flops=2 * m * n * k)


def moe_segments(tokens: int, m: int, experts: int, n: int, k: int, bm: int = 128) -> Case:
    """Both sides get the same sorted rows, with no padding. Some experts have many times the rows of others."""
    a, b = rand(tokens, k), rand(experts, k, n)
    ids = (torch.randperm(m, device=DEVICE) % tokens).int()
    sizes = torch.multinomial(rand(experts, dtype=F32).exp(), m, replacement=True).bincount(minlength=experts)
    starts, first_tiles = offsets(sizes), offsets(-(-sizes // bm))
    ends = starts[1:].clone()

    def rivals(a: torch.Tensor, b: torch.Tensor) -> tuple[Rival, Launch]:
        out = empty(m, n)
        args = (a, ids, b, starts, first_tiles, out)
        tile = Launch("examples/moe_segments.mlir", "moe_segments", args, out, [{"BM": bm}])
        return lambda: torch._grouped_mm(a.index_select(0, ids), b, ends), tile

    peer, tile = rivals(a, b)
    x, y = a + 1, b + 1

    def exact() -> torch.Tensor:
        return torch.cat([x[own].double() @ y[expert].double() for expert, own in enumerate(ids.split(sizes.tolist()))])

    return Case({"torch": peer}, tile, flops=2 * m * n * k, probe=Probe(exact, *rivals(x, y)))


def conv2d(n: int, size: int, channels: int, stride: int = 1) -> Case:
    x, filters = rand(n, size, size, channels) + 1, rand(channels, 3, 3, channels)
    out = empty(n, size // stride, size // stride, channels)

    def cudnn() -> torch.Tensor:
        with torch.backends.cudnn.flags(enabled=True, benchmark=True):
            return F.conv2d(x.permute(0, 3, 1, 2), filters.permute(0, 3, 1, 2), None, stride, 1).permute(0, 2, 3, 1)

    # The second tile wastes nothing where the image is no multiple of 8.
    candidates = [{"STRIDE": stride}, {"STRIDE": stride, "BI": 8, "BH": 4, "BW": 4}]
    tile = Launch("examples/conv2d.mlir", "conv2d", (x, filters, out), out, candidates)
    return Case({"cudnn": cudnn}, tile, flops=2 * out.numel() * 9 * channels)


def matmul_int4(m: int, n: int, k: int, group: int) -> Case:
    """The peer multiplies by the same weights, which were unpacked to bf16 beforehand."""
    a, scales, out = rand(m, k), rand(n, k // group), empty(m, n, dtype=F32)
    packed = random_keys(n * k // 2, 256, torch.uint8).view(torch.int32).view(n, k // 8)
    bits = packed[..., None] >> torch.arange(0, 32, 4, device=DEVICE, dtype=torch.int32) & 15
    weights = ((bits - 8).to(BF16).view(n, -1, group) * scales[..., None]).view(n, k)
    candidates = combinations(GROUP=[group], BN=[128, 256], STEPS=[8, 16])
    tile = Launch("examples/matmul_int4.mlir", "matmul_int4", (a, packed, scales, out), out, candidates, out)
    return Case({"cublas": lambda: a @ weights.T}, tile, flops=2 * m * n * k)


def matmul_int4_interleaved(m: int, n: int, k: int, group: int) -> Case:
    """With the same peer."""
    a, scales, bits = rand(m, k), rand(k // group, n), random_keys(n * k, 16, torch.uint8).view(n, k)
    candidates = combinations(GROUP=[group], BM=[max(m, 8)], BN=[64, 128], SPLIT=[1, 2, 3], stages=[None, 12])

    def widened(bits: torch.Tensor, scales: torch.Tensor) -> torch.Tensor:
        return (((bits ^ 8).to(scales.dtype) - 8).view(n, -1, group) * scales.T[..., None]).reshape(n, k)

    def rivals(a: torch.Tensor, bits: torch.Tensor, scales: torch.Tensor) -> tuple[Rival, Launch]:
        stored = bits.view(n, -1, 4, 4, 2).permute(0, 1, 3, 4, 2).reshape(n, k)
        packed = (stored[:, ::2] | stored[:, 1::2] << 4).view(n, -1, group // 2).transpose(0, 1).contiguous()
        weights, out, name = widened(bits, scales), empty(m, n), "matmul_int4_interleaved"
        return lambda: a @ weights.T, Launch(f"examples/{name}.mlir", name, (a, packed, scales, out), out, candidates)

    cublas, tile = rivals(a, bits, scales)
    x, levels, factors = a + 1, bits & 7, scales.abs()
    probe = Probe(lambda: x.double() @ widened(levels, factors.double()).T, *rivals(x, levels, factors))
    return Case({"cublas": cublas}, tile, flops=2 * m * n * k, probe=probe)


LENGTHS = (1811, 402, 977, 2630, 145, 1290, 733, 58, 1536, 611, 3104, 270, 889, 1175, 333, 420)

WORKLOADS: dict[str, Callable[[], Case]] = {
    "attention causal GQA bf16 4x4096x32x64": partial(gqa_attention, 4, 4096, 32, 8, 64),
    "attention causal GQA bf16 4x4096x16x256": partial(gqa_attention, 4, 4096, 16, 4, 256),
    "attention causal packed bf16 16384x16x128 in 16": partial(packed_attention, LENGTHS, 16, 128),
    "matmul gathered bf16 16384x4096x4096 in 8": partial(
        moe_matmul, 8192, (1000, 3096, 2400, 696, 4200, 1800, 104, 3088), 4096, 4096
    ),
    "matmul gathered unpadded bf16 16384x4096x4096 in 8": partial(moe_segments, 8192, 16384, 8, 4096, 4096),
    "matmul gathered unpadded bf16 65536x1536x2048 in 128": partial(moe_segments, 8192, 65536, 128, 1536, 2048),
    "conv 3x3 bf16 32x56x56x256": partial(conv2d, 32, 56, 256),
    "conv 3x3 stride 2 bf16 128x56x56x256": partial(conv2d, 128, 56, 256, 2),
    "matmul int4 16x8192x8192": partial(matmul_int4, 16, 8192, 8192, 128),
    **{f"matmul int4 {m}x14336x4096": partial(matmul_int4_interleaved, m, 14336, 4096, 128) for m in (1, 16, 32)},
    **{f"matmul int4 {m}x4096x14336": partial(matmul_int4_interleaved, m, 4096, 14336, 128) for m in (1, 32)},
}
