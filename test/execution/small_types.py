"""The types that are only stored and converted, and directed rounding to fp8, against tables of their values."""

import itertools

import numpy as np
from execution.launch import main, run_all


def magnitudes(exponent_bits, fraction_bits, count):
    """The finite values that are not negative, by their codes."""
    exponent, fraction = np.divmod(np.arange(count), 1 << fraction_bits)
    bias = (1 << exponent_bits - 1) - 1
    return (fraction / (1 << fraction_bits) + (exponent > 0)) * 2.0 ** (np.maximum(exponent, 1) - bias)


VALUES = {
    "f4E2M1FN": magnitudes(2, 1, 8),
    "f8E4M3FN": magnitudes(4, 3, 127),
    "f8E5M2": magnitudes(5, 2, 124),
    "f8E8M0FNU": 2.0 ** np.arange(-127, 128),
}
FP4 = np.concatenate([VALUES["f4E2M1FN"], -VALUES["f4E2M1FN"]])
I4 = np.arange(16) - 16 * (np.arange(16) > 7)
MODES = ["to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away"]


def pack(codes):
    return (codes[..., 0::2] | codes[..., 1::2] << 4).astype(np.uint8)


def kernel(source, outputs, n=512):
    """%v is a tile of %x. Each output is a name, a type, and the lines that make %NAME_v of it."""
    arguments = "".join(f", %{name}: !tile.out<[N], {element}>" for name, element, _ in outputs)
    body = "".join(
        f"""{lines}
  %{name}_p = tile.partition %{name}[%i] : !tile.out<[N], {element}> -> !tile.part<[{n}], {element}>
  tile.store %{name}_v, %{name}_p : tensor<{n}x{element}>, !tile.part<[{n}], {element}>
"""
        for name, element, lines in outputs
    )
    return f"""tile.kernel @k(%x: !tile.in<[N], {source}>{arguments}) grid [N] by [{n}] attributes {{warps = 1}} {{
  %i = tile.id 0
  %v = tile.load %x[%i] : !tile.in<[N], {source}> -> tensor<{n}x{source}>
{body}}}"""


def converted(name, source, target, flags="", value="%v", n=512):
    return name, target, f"%{name}_v = tile.convert {flags} {value} : tensor<{n}x{source}> -> tensor<{n}x{target}>"


def widenings():
    codes = np.stack(np.divmod(np.arange(256), 16), 1).ravel()
    targets = ["f16", "bf16", "f32", "f64", "f8E4M3FN", "i8", "i32"]
    for source, table in (("i4", I4), ("f4E2M1FN", FP4)):
        outputs = [converted(target, source, target) for target in targets]
        wanted = {target: table[codes] if target[0] != "i" else np.trunc(table[codes]) for target in targets}
        if source == "i4":
            outputs += [converted(f"u{target}", source, target, "unsigned") for target in ("bf16", "i16")]
            wanted |= {"ubf16": codes, "ui16": codes}
        yield f"from {source}", kernel(source, outputs), {"x": pack(codes)}, wanted
    powers = np.append(VALUES["f8E8M0FNU"], np.nan)
    outputs = [converted(target, "f8E8M0FNU", target) for target in ("bf16", "f32", "f64")]
    given = {"x": np.arange(256, dtype=np.uint8).view("V1")}
    yield "from f8E8M0FNU", kernel("f8E8M0FNU", outputs), given, dict.fromkeys(("bf16", "f32", "f64"), powers)


def levels():
    """Fields that lie 16 bits apart in a word and end up as neighbours, so that they are widened in pairs."""
    codes = np.random.default_rng(0).integers(16, size=4096)
    order = codes.reshape(-1, 2, 4).transpose(0, 2, 1).ravel()
    paired = """%halves = tile.reshape %v : tensor<512xi4> -> tensor<64x2x4xi4>
  %pairs = tile.transpose %halves [0, 2, 1] : tensor<64x2x4xi4> -> tensor<64x4x2xi4>
  %w = tile.reshape %pairs : tensor<64x4x2xi4> -> tensor<512xi4>
"""
    for flags, values in (("", I4[order]), ("unsigned", order)):
        outputs, wanted = [], {}
        ways = [("", "mulf"), ("f32", "mulf"), ("f32", "divf")]
        for target, (through, op), factor in itertools.product(["f16", "bf16"], ways, [1, 2, -4, 4, 64, 128]):
            name, wide = f"y{len(outputs)}", f"tensor<512x{through or target}>"
            lines = f"""%{name}_w = tile.convert {flags} %w : tensor<512xi4> -> {wide}
  %{name}_k = arith.constant dense<{1 / factor if op == "mulf" else float(factor)}> : {wide}
  %{name}_p2 = arith.{op} %{name}_w, %{name}_k : {wide}
  %{name}_v = tile.convert %{name}_p2 : {wide} -> tensor<512x{target}>"""
            outputs.append((name, target, ("" if outputs else paired) + lines))
            wanted[name] = values / factor
        yield f"{flags} levels", kernel("i4", outputs), {"x": pack(codes)}, wanted


def rounded(x, element, mode):
    """With saturation."""
    table, has_sign = VALUES[element], element != "f8E8M0FNU"
    size, negative = np.clip(np.abs(x), table[0], table[-1]), np.signbit(x) & has_sign
    low, high = np.searchsorted(table, size, "right") - 1, np.searchsorted(table, size)
    below, above = size - table[low], table[high] - size
    outward = {
        "to_nearest_even": (above < below) | (above == below) & ((low % 2 == 1) | (not has_sign)),
        "downward": negative,
        "upward": ~negative,
        "toward_zero": False,
        "to_nearest_away": above <= below,
    }[mode]
    return table[np.where(outward, high, low)] * np.where(negative, -1, 1)


def narrowings():
    for element, table in VALUES.items():
        for source, dtype in (("f32", np.float32), ("f64", np.float64)):
            points = np.concatenate([table, (table[1:] + table[:-1]) / 2, [0, table[-1] * 1.3, np.inf]]).astype(dtype)
            x = np.concatenate([points, np.nextafter(points, dtype(0)), np.nextafter(points, dtype(np.inf))])
            x = np.concatenate([x, -x])
            outputs = []
            for mode in MODES:
                *_, first = converted(f"{mode}_small", source, element, f"saturate round {mode}", n=64)
                *_, second = converted(mode, element, "f64", value=f"%{mode}_small_v", n=64)
                outputs.append((mode, "f64", f"{first}\n{second}"))
            wanted = {mode: rounded(x.astype(np.float64), element, mode) for mode in MODES}
            yield f"{source} to {element}", kernel(source, outputs, 64), {"x": x}, wanted

    x = np.float32([np.nan, -np.nan, -np.inf, 7.9, -8.5, 100, -0.1, 2.5])
    outputs = [converted("small", "f32", "f4E2M1FN"), converted("whole", "f32", "i4")]
    wanted = {"small": pack(np.array([7, 7, 15, 7, 15, 7, 8, 4])), "whole": pack(np.array([0, 0, 8, 7, 8, 7, 0, 2]))}
    yield "packed results", kernel("f32", outputs), {"x": x}, wanted
    x = np.arange(-20, 20)
    outputs = [converted("wrapped", "i32", "i4"), converted("clamped", "i32", "i4", "saturate")]
    wanted = {"wrapped": pack(x & 15), "clamped": pack(x.clip(-8, 7) & 15)}
    yield "integers to i4", kernel("i32", outputs), {"x": x}, wanted


# Every way to reach a packed tensor. %y has the rows of %x from the second on, and from column 2 to the edge.
PLACES = """
!X = !tile.in<[M, K], i4>
!Y = !tile.out<[M, K], i4>
!Row = tensor<12xi4>
!Wide = tensor<12xi32>
!Picked = !tile.out<[M, 12], i32>
tile.kernel @places(%x: !X, %at: !tile.in<[12], i32>, %y: !Y, %picked: !Picked, %copy: !tile.acc<[M, K], i4>) grid [M] {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %i = tile.id 0
  %rows = tile.dim %x, 0 : !X
  %width = tile.dim %x, 1 : !X
  %rest = tile.slice %x[%c1, %c2] sizes [%rows, %width] : !X -> !tile.in<[?, ?], i4>
  %shifted = tile.load %rest[%i, %c0] : !tile.in<[?, ?], i4> -> !Row
  %mine = tile.partition %y[%i, %c0] : !Y -> !tile.part<[1, K], i4>
  tile.store %shifted, %mine : !Row, !tile.part<[1, K], i4>
  %window = tile.window %x[%i, %c2] : !X -> !Row
  tile.accumulate store %window, %copy[%i, %c0] : !Row, !tile.acc<[M, K], i4>

  %columns = tile.load %at[%c0] : !tile.in<[12], i32> -> !Wide
  %i32 = arith.index_cast %i : index to i32
  %own = tile.broadcast %i32 : i32 -> !Wide
  %some = tile.gather %x[%own, %columns] : !X, !Wide -> !Row
  %diagonal = tile.load %x[%i, %i] : !X -> i4
  %all = tile.broadcast %diagonal : i4 -> !Row
  %live = tile.mask %x[%i, %c0] : !X -> tensor<12xi1>
  %chosen = arith.select %live, %some, %all : tensor<12xi1>, !Row
  %wide = arith.extsi %chosen : !Row to !Wide
  %row = tile.partition %picked[%i, %c0] : !Picked -> !tile.part<[1, 12], i32>
  tile.store %wide, %row : !Wide, !tile.part<[1, 12], i32>
}
"""

REINTERPRET = """
tile.kernel @bits(%x: !tile.in<[5, {m}], {source}>, %y: !tile.out<[5, {n}], {target}>) grid [1] {{
  %c0 = arith.constant 0 : index
  %v = tile.load %x[%c0, %c0] : !tile.in<[5, {m}], {source}> -> tensor<5x{m}x{source}>
  %w = tile.reinterpret %v : tensor<5x{m}x{source}> -> tensor<5x{n}x{target}>
  %p = tile.partition %y[%c0, %c0] : !tile.out<[5, {n}], {target}> -> !tile.part<[5, {n}], {target}>
  tile.store %w, %p : tensor<5x{n}x{target}>, !tile.part<[5, {n}], {target}>
}}
"""


def memory():
    rng = np.random.default_rng(0)
    codes, at = rng.integers(0, 16, (4, 10)), np.array([9, -1, 0, 1, 10, 4, 7, 7, -2, 3, 0, 0])
    moved = np.pad(codes[:, 2:], [(0, 1), (0, 2)])
    picked = np.where((at >= 0) & (at < 10), I4[codes][:, at % 10], 0)
    picked[:, 10:] = I4[codes].diagonal()[:, None]
    wanted = {"y": pack(moved[1:]), "copy": pack(moved[:-1]), "picked": picked}
    yield "places", PLACES, {"x": pack(codes), "at": at}, wanted

    raw = rng.integers(0, 120, (5, 24), np.uint8)
    types = {"i4": (48, np.uint8), "f4E2M1FN": (48, np.uint8), "ui8": (24, np.uint8), "f16": (12, np.float16)}
    types |= {"i32": (6, np.int32), "f64": (3, np.float64)}
    pairs = ["i32 i4", "i4 f64", "f64 f4E2M1FN", "f4E2M1FN i4", "ui8 f16", "f16 ui8", "i32 f64", "f4E2M1FN i32"]
    for source, target in map(str.split, pairs):
        text = REINTERPRET.format(source=source, target=target, m=types[source][0], n=types[target][0])
        yield f"{source} as {target}", text, {"x": raw.view(types[source][1])}, {"y": raw.view(types[target][1])}


def check(device):
    return run_all(device, [*widenings(), *levels(), *narrowings(), *memory()])


if __name__ == "__main__":
    main(check)
