"""The speed that each workload is held to, and the softmax sweep's widths."""

COPY = "copy f32 2^28"
TILE = "tile"
FASTEST = "fastest peer"

# Powers of two, their neighbours, the widths of real models, and primes.
SWEEP_WIDTHS = (
    *(33, 48, 64, 97, 128, 160, 197, 256, 320, 384, 509, 577, 640, 768, 1000, 1024, 1280, 1531, 2048, 2560),
    *(3072, 3571, 4096, 4099, 5120, 6144, 7919, 8192, 10240, 11008, 12289, 14336, 16384, 20480, 24593, 28672),
    *(32000, 40960, 50257, 65536),
)
SWEEP_PREFIX = "sweep "
SWEEP_MEAN, SWEEP_LEAST = 1.15, 0.95  # Of Triton's speed.


def sweep_title(width: int) -> str:
    return f"{SWEEP_PREFIX}{width}"


WIDE_KERNELS, WIDE_ROWS = ("softmax", "rmsnorm", "cross-entropy"), (50257, 131072, 262144)


def wide_title(kernel: str, width: int) -> str:
    return f"wide {kernel} bf16 {width}"


# The examples that are also timed as they are written in Python, by the workload that they are taken from.
IN_PYTHON = {
    "add": "add f32 2^27",
    "softmax": "softmax bf16 32768x4096",
    "layernorm_backward": "layernorm backward bf16 32768x4096",
    "cross_entropy": "cross-entropy bf16 8192x50257",
    "embedding": "embedding bf16 32768 of 128256x4096",
    "index_add": "index_add bf16 65536 into 16384x4096",
    "csr_matvec_even": "CSR by values f32 2^21 rows of about 16",
    "matmul": "matmul bf16 4096^3",
    "matmul_gelu": "matmul + bias + GELU bf16 8192x8192x2048",
    "matmul_fp8": "matmul fp8 8192^3",
    "matmul_split_k": "matmul split-K bf16 16x4096x16384",
    "matmul_int4": "matmul int4 16x8192x8192",
    "grouped_matmul": "matmul grouped bf16 16384x4096x4096 in 8",
    "moe_matmul": "matmul gathered bf16 16384x4096x4096 in 8",
    "conv2d": "conv 3x3 bf16 32x56x56x256",
    "attention": "attention bf16 4x32x4096x128",
    "causal_attention": "attention causal",
    "gqa_attention": "attention causal GQA bf16 4x4096x32x64",
    "packed_attention": "attention causal packed bf16 16384x16x128 in 16",
}

_STREAMING = {COPY: 0.94, FASTEST: 0.99}
# A difference of 1% between two runs of one kernel is noise.
_MATCH = {FASTEST: 0.99}
_MATMUL = {"cublas": 0.95}
_ATTENTION = {"triton": 1.1, "cudnn": 0.9}

# For each workload, the least ratio of tile's speed to a rival's.
TARGETS: dict[str, dict[str, float]] = {
    "add f32 2^27": _STREAMING,
    "scale_rows f32 2^24x5": {COPY: 0.90, FASTEST: 0.99},
    "softmax bf16 32768x4096": _STREAMING,
    "softmax bf16 131072x781": {**_STREAMING, "triton": 1.2},
    "softmax bf16 8192x18432": {**_STREAMING, "triton": 1.8},
    "layernorm bf16 32768x4096": _STREAMING,
    "layernorm bf16 32768x5120": {**_STREAMING, "triton": 1.2},
    "transpose f32 16384x8192": _STREAMING,
    "rmsnorm bf16 32768x4096": _MATCH,
    "layernorm backward bf16 32768x4096": _MATCH,
    "cross-entropy bf16 8192x50257": _MATCH,
    "row sums f32 32768x4096": _MATCH,
    "column sums f32 32768x4096": _MATCH,
    "cumsum f32 32768x4096": _MATCH,
    "embedding bf16 32768 of 128256x4096": _MATCH,
    "index_add bf16 65536 into 16384x4096": {COPY: 0.55, FASTEST: 0.99},
    "index_add by lists bf16 65536 into 16384x4096": {COPY: 0.55},
    "index_add by lists bf16 65536 into 16384x4096, Zipf": {COPY: 0.55},
    "histogram i32 2^26 in 256": _MATCH,
    "CSR by values f32 2^21 rows of about 16": {"cusparse": 1.0},
    "CSR by values f32 2^21 very uneven rows": {"cusparse": 1.0},
    **{wide_title(name, n): {COPY: 0.92} for name in WIDE_KERNELS for n in WIDE_ROWS},
    "max pool 3x3 stride 2 bf16 256x64x112x112": {COPY: 0.8},
    "causal conv1d bf16 8x4096x4096, 4 taps": {COPY: 0.92},
    "stencil 7-point f32 512^3": {COPY: 0.92},
    "matmul bf16 2048^3": _MATMUL,
    "matmul bf16 4096^3": _MATMUL,
    "matmul bf16 8192^3": _MATMUL,
    "matmul bf16 3000x5000x4104": _MATMUL,
    "attention bf16 4x32x4096x128": _ATTENTION,
    "attention causal": _ATTENTION,
    "matmul + bias + GELU bf16 8192x8192x2048": {FASTEST: 1.0},
    "matmul fp8 8192^3": {"cublas": 0.90},
    "matmul fp8 fast sum 8192^3": {"cublas": 0.90},
    "matmul fp8 block scales 4096x7168x4096": {"cublas": 1.1},
    "attention causal GQA bf16 4x4096x32x64": {"cudnn": 1.03},
    "attention causal GQA bf16 4x4096x16x256": {"cudnn": 1.03},
    **{
        f"attention backward{causal} bf16 4x{4096 // d}x4096x{d}": {FASTEST: 1.05}
        for d in (64, 128)
        for causal in ("", " causal")
    },
    **{
        f"paged decode bf16 {size} in pages of {page}": {"cudnn": 0.98}
        for size in ("64x4096", "1x131072")
        for page in (16, 64)
    },
    "attention causal packed bf16 16384x16x128 in 16": {"cudnn": 1.25},
    "matmul gathered bf16 16384x4096x4096 in 8": {"torch": 1.0},
    "matmul gathered unpadded bf16 16384x4096x4096 in 8": {"torch": 1.1},
    "matmul gathered unpadded bf16 65536x1536x2048 in 128": {"torch": 1.1},
    "conv 3x3 bf16 32x56x56x256": {"cudnn": 1.0},
    "conv 3x3 stride 2 bf16 128x56x56x256": {"cudnn": 1.0},
    "matmul int4 16x8192x8192": {"cublas": 1.0},
    **{f"matmul int4 {m}x14336x4096": {"cublas": 2.0} for m in (1, 16, 32)},
    **{f"Python {name}": {"MLIR": 0.98} for name in IN_PYTHON},
    "segments, attention on 16 sequences": {"unsafe": 0.97},
    "segments, 2^21 CSR rows": {"unsafe": 0.97},
}
MATMULS = [title for title, target in TARGETS.items() if target is _MATMUL]
MATMUL_MEAN = 1.0  # Of cuBLAS's speed.
