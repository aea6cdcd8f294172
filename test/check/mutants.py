"""Breaks the IR of each stage at random. Each mutant has to be refused at a line or to compile, and none may crash.

usage: mutants.py COUNT [SEED]
"""

import random
import re
import sys

from samples import KERNELS, sample
from staged import errors_of

NUMBERS = ["0", "1", "2", "3", "4", "8", "16", "24", "32", "64", "128", "1024", "-1", "2147483647"]
ELEMENTS = ["i1", "i8", "i32", "index", "f8E5M2", "f16", "bf16", "f32", "f64"]
WORDS = [
    ['"verify"', '"normalize"', '"lay-out"', '"schedule"', '"allocate"'],
    ['"sm_80"', '"sm_90"'],
    ['"wgmma"', '"mma.sync"', '"fused multiply-adds"'],
    ['"tma"', '"cp.async"', '"tma or cp.async"'],
    [".acquire", ".take "],
    [".commit", ".release", ".retake"],
    [".read", ".live"],
]
MARKS = ["multicast", "by_threads", "deferred", "chained", "alternate", "beside_math", "prefetch = 9", "pad = 2"]
MARKS += ["tile_gpu.peeled", "tile_gpu.promoted", "tile_gpu.twin = 1", "cluster = 4", "store_buffers = 2"]
MARKS += ["by_turns", "steps = array<i64: 2, 1>"]


def replace_one(rng, text, pattern, choices):
    places = list(re.finditer(pattern, text))
    if not places:
        return text
    place = rng.choice(places)
    return text[: place.start()] + rng.choice(choices) + text[place.end() :]


# Most changes leave what MLIR itself accepts, so that they reach our checks.
def mutate(rng, head, variant):
    lines = variant.splitlines(keepends=True)
    effect = rng.choice([i for i, line in enumerate(lines) if re.match(r" +tile_gpu\.\w+\b.*[^{]\n", line)] or [2])
    kind = rng.randrange(10)
    if kind == 0:
        del lines[effect]
    elif kind <= 2:
        line = lines[effect] if kind == 1 else lines.pop(effect)
        lines.insert(min(max(effect + rng.randint(-6, 6), 2), len(lines) - 4), line)
    variant = "".join(lines)
    if kind == 3:
        variant = replace_one(rng, variant, r"(?:(?<=[ \[])|(?<=i64: ))-?\d+(?=[,\]>( ])(?! : index)", NUMBERS)
    elif kind == 4:
        variant = replace_one(rng, variant, r"\b[a-z_.]+( = (array<[^>]*>|[^,{}]*))?, (?=[a-z_.]+( =|,|}))", [""])
    elif kind == 5:
        variant = replace_one(rng, variant, r"(?<= {)(?=[a-z])", [mark + ", " for mark in MARKS])
    elif kind == 6:
        words = rng.choice(WORDS)
        variant = replace_one(rng, variant, "|".join(map(re.escape, words)), words)
    elif kind == 7:
        head = replace_one(rng, head, r'(?<=[" /\[])\d+(?=.*">)', NUMBERS)
    elif kind == 8:
        names = re.findall(r"#(?:layout|shared)\d*", head) or ["#none"]
        variant = variant.replace(rng.choice(re.findall(r"#\w+>", variant) or ["#"]), rng.choice(names) + ">")
    elif kind == 9:
        old, new = rng.choice(["bf16", "f16", "f32"]), rng.choice(ELEMENTS)
        head, variant = (re.sub(rf"(?<=[x ]){old}\b", new, text) for text in (head, variant))
    return head, variant


def main():
    count, rng = int(sys.argv[1]), random.Random(sys.argv[2] if len(sys.argv) > 2 else "1")
    samples = [sample(name, "allocate") for name in KERNELS] * 2
    samples += [sample(name, stage) for name, stage in zip(KERNELS, ["normalize", "lay-out", "schedule", "schedule"])]
    mutants = ["".join(mutate(rng, *rng.choice(samples))) for _ in range(count)]
    errors = errors_of(mutants, "--tile-to-gpu")
    ours = sum("' op " in error for error in errors if error)
    print(f"of {count} mutants, {errors.count(None)} compiled and {ours} were refused by a verifier")
    assert ours >= count // 4 and None in errors


main()
