"""Breaks each rule that a stage's output has to keep, and requires its located error."""

import re
import sys

from samples import sample
from staged import errors_of


def drop(text):
    return rf".*{text}.*\n", ""


def before(text, line):
    return rf"(?=.*{text})(?<=\n)", line + "\n"


def swap(first, second):
    return rf"(.*{first}.*\n)((?:.*\n)*?)(.*{second}.*\n)", r"\3\2\1"


# (sample, stage): [(a pattern in the variant, what replaces its first match, a part of the error)]
CASES = {
    ("split", "lay-out"): [
        (r"cluster = 3 : i64, ", "", "needs a cluster, a tile of f32 or i32"),
        (
            r"(.*scf.yield (\S+) : (tensor<[^>]*>).*\n)",
            r"%early = tile_gpu.collect \2 : \3\n\1",
            "a place outside all loops",
        ),
    ],
    ("rows", "normalize"): [
        ('"normalize"', '"polish"', "unknown stage 'polish'"),
        ('"sm_90"', '"sm_75"', "unknown architecture 'sm_75'"),
        ('"rows_v0"', '"rows v0"', "needs an entry that is a name in PTX"),
        (r"by \[4\]", "by [8]", "with the header of a kernel beside it"),
        (r"unit_axes = array<i64: 1", "unit_axes = array<i64: 2", "needs a unit axis and facts"),
        ('"normalize"', '"verify"', "'tile_gpu.read' op cannot be in a kernel after the stage verify"),
        ('"normalize"', '"lay-out"', "needs `warps`"),
        (
            *before("tile.reduce", "%l = tile.load %x[%0, %0] : !tile.in<[M, 1024], f32> -> f32"),
            "'tile.load' op cannot be",
        ),
        (*before("tile.reduce", "tile_gpu.take_turn"), "cannot be in a kernel after the stage normalize"),
        (*before("tile.reduce", 'tile.instr "wgmma" [] () : () -> ()'), "'tile.instr' op"),
        (*before("tile.reduce", "%t = arith.constant dense<0> : tensor<2048x1024xi8>"), "cannot give"),
        (*before("tile.reduce", "%t = arith.constant sparse<0, 1> : tensor<4xi8>"), "needs a dense<...> value"),
        (
            *before("tile.reduce", "%t = arith.constant true\n%h = arith.select %t, %x, %x : !tile.in<[M, 1024], f32>"),
            "cannot give",
        ),
        (r"dim 1", "dim 1 {box}", "has an attribute of another op"),
        (r"axes \[0, 1\]", "axes [0]", "an axis and a scale for each of its axes"),
        (r"axes \[0, 1\]", "axes [1, 1]", "needs -1 or a different axis"),
        (r"scales \[4", "scales [3", "needs a scale of 1 or the tile's extent for axis 0"),
        (r"1024\] :", "1024] {pad = 99} :", "has a pad"),
        (r"(write.*1024\]) :", r"\1 {combine = 0} :", "'tile_gpu.write' op cannot take a !tile.part"),
        (r"(write.*1024\]) :", r"\1 mask %0 : index :", "needs a mask of i1"),
        (
            r"(%\w+ = tile_gpu.read %x.*1024\]) :",
            r"%all = arith.constant dense<true> : tensor<4x1024xi1>\n\1 mask %all : tensor<4x1024xi1> :",
            "'tile_gpu.read' op cannot take a !tile.in",
        ),
        (
            *before(
                "tile.reduce",
                "%r = tile_gpu.read %x[%0, %0] axes [-1, -1] scales [1, 1] : "
                "!tile.in<[M, 1024], f32>[index, index] -> i8",
            ),
            "cannot move i8",
        ),
        (
            *before(
                "tile.reduce",
                "%r = tile_gpu.read %x[%0, %1] axes [-1, -1] scales [1, 1] : "
                "!tile.in<[M, 1024], f32>[index, tensor<4x1024xf32>] -> f32",
            ),
            "or a table of integers",
        ),
    ],
    ("rows", "allocate"): [
        ("warps = 8 : i64", "warps = 4 : i64", "needs a layout of 128 threads"),
        (
            *before("tile.reduce", '%t = tile.iota 0 : tensor<32xi32, #tile_gpu.layout<"256 threads [lane 64/1]">>'),
            "needs a layout of 256 threads",
        ),
        (*before("tile.reduce", "%t = tile.iota 0 : tensor<32xi32>"), "needs a layout of 256 threads"),
        (
            *before("tile.reduce", '%t = tile.iota 0 : tensor<32xi32, #tile_gpu.shared<"[32 x 4] axis 0, 128 bytes">>'),
            "in shared memory",
        ),
        (
            *before(
                "arith.subf",
                "%t = tile.broadcast %2 : tensor<4x1xf32, #layout1> -> "
                'tensor<4x8xf32, #tile_gpu.layout<"256 threads [reg 4] [lane 8/1]">>',
            ),
            "needs operand 0 in another layout",
        ),
        (
            *before("arith.subf", "%t = tile_gpu.relayout %2 : tensor<4x1xf32, #layout1> -> tensor<4x1xi32, #layout1>"),
            "may change only where the tile is",
        ),
        ('"sm_90"', '"sm_80"', "can prefetch only"),
        ("shared_bytes = 0", "shared_bytes = 999999", "can have at most 232448 bytes"),
        ("dim 1", "dim 1 {tile_gpu.scratch = 232448}", "bytes of scratch space"),
    ],
    ("roles", "lay-out"): [
        ('tile_gpu.method = "wgmma", ', "", "'tile.matmul' op needs a method"),
        ('"sm_90"', '"sm_80"', "cannot be wgmma, as the architecture has none"),
        ("array<i64: 8, 1>", "array<i64: 4, 2>", "does not have the layout of its warps' fragments"),
        ('"wgmma"', '"mma.sync"', "needs operand 0 in another layout"),
        ('"wgmma"', '"wgmma", tile_gpu.promoted', "has a method that its types cannot have"),
        ('"lay-out"', '"schedule"', "a wgmma that is not promoted is a tile_gpu.start"),
    ],
    ("roles", "allocate"): [
        (r"ring \d+", "ring 0", "needs 1 to 16 stages"),
        (r"(ring \d+ x \[)", r"\1f32, ", "needs tiles in shared memory as its buffers"),
        (r"(ring \d+ x \[)(tensor.*?>, )(.*?)\]", r"\1\2\3, \3]", "has no copy into its buffer 2"),
        (*before("tile_gpu.roles", "%t = tile.id 0"), "tile_gpu."),
        (*before("tile_gpu.instances", "%t = tile.id 0"), "needs one tile_gpu.instances, and nothing else"),
        (*before("tile_gpu.pin", "tile_gpu.instances {}"), "has to be directly in a role"),
        ('"sm_90"', '"sm_89"', "needs an architecture with warp groups"),
        ("cluster = 2", "cluster = 3", "has a cluster or a band"),
        ("cluster = 2", "cluster = 1", "is multicast, and so needs"),
        ("40, 232", "40, 256", "needs two multiples of 8 as its registers"),
        (r"store_buffers = \d", "store_buffers = -1", "store buffers"),
        (r"store_buffers = \d", "store_buffers = 0", "and roles with buffers for it"),
        (*before("tile_gpu.acquire", "%t = tile_gpu.take %0"), "is not in the role that this side"),
        (*before("tile_gpu.acquire", "tile_gpu.take_turn"), "has to be in the consumers"),
        (*before("tile_gpu.acquire", "tile_gpu.await 0() : () -> ()"), "cannot be in the producer"),
        (r"(buffer \S+), 1\]", r"\1, 2]", "names a buffer that its ring does not have"),
        ('copy "tma"', 'copy "post"', "has a method that it cannot have"),
        ('copy "tma"(.*){box.*}', r'copy "cp.async"\1', "need `by_threads`"),
        ("box = array<i64: 32, 64>", "box = array<i64: 24, 64>", "needs a box that divides its tile"),
        ("box = array<i64: 32, 64>", "box = array<i64: 32, 32>", "a box as wide as a panel"),
        ("facts = array<i64: 30", "facts = array<i64: 0", "cannot use TMA, as the base is not known to be aligned"),
        ("box = array<i64: 16, 64>", "box = array<i64: 16, 8>", "needs a box of 16 rows"),
        (r"(write.*)8, 1>", r"\g<1>0, 1>", "only the fragments of its warps"),
        (
            r"start (%\w+), (%\w+)(.*) : (tensor<.*?>), (tensor<.*?>) ->",
            r"start \2, \1\3 : \5, \4 ->",
            "needs an M x K and a K x N tile",
        ),
        (r"await 1\(", "await -1(", "needs a sum of the type of each result"),
        (*drop("tile_gpu.briefed"), "integers for a tile_gpu.briefed"),
        (*drop(r"tile_gpu.brief\("), "with the types of the producer's brief"),
        (r"tile_gpu.briefed", "%t = tile_gpu.briefed : index", "with the types of the producer's brief"),
        (*before("tile_gpu.briefed", "%t = tile.id 0"), "has to be the consumers' first op"),
        (*before("tile_gpu.acquire", "tile_gpu.brief()"), "has to come once, before the producer's first acquire"),
        (r"tile_gpu.brief\(\)((?s:.*?)twin.*)", r"\1\ntile_gpu.brief()", "before the producer's first acquire"),
        (r"briefs = \d+", "briefs = 0", "the shared memory for briefs is still in use"),
        (*drop("tile_gpu.send"), "needs one send in a loop before it"),
        ("deferred, ", "", "needs the kernel's one deferred write after it"),
        (*swap("tile_gpu.copy", "tile_gpu.commit"), "acquired and not yet committed"),
        (*drop("tile_gpu.commit"), "may wait for a stage that nothing fills"),
        (r"(ring )\d+((?s:.*?)await 1.*\n).*release.*\n", r"\g<1>2\2", "may wait for a stage that nothing fills"),
        (r"(await 0.*\n).*release.*\n", r"\1", "may fill a stage that is never taken and released"),
        (*swap(r"await 1", "tile_gpu.release"), "comes before the last read of its stage"),
        (r"(%\w+) = tile_gpu.take %0\n", r"\g<0>tile_gpu.release %0[\1]\n", "uses a stage after its release"),
        (r"(buffer %0\[(%\w+), 1.*\n)", r"\1tile_gpu.release %0[\2]\n", "reads operand 0 after the release"),
        ("tile_gpu.take %0", "tile_gpu.no_stage", "uses a stage before its fill is awaited"),
        (r"await 0\(", "await 1(", "uses operand 0 before its product is awaited"),
        ("chained, ", "", "uses operand 2 before its product is awaited"),
        ("constant 32", "constant 16", "may not run as often as its twin"),
        ("offset = 0", "offset = 16", "at a multiple of 1024"),
        (r"mbarriers = \d+", "mbarriers = 0", "the shared memory for mbarriers is still in use"),
        (r"scratch = \d+", "scratch = 0", "needs its scratch space above"),
        (" barrier = 1", " barrier = 0", "needs different barriers"),
    ],
    ("ahead", "allocate"): [
        (r"ring \d+", "ring 1", "needs 2 to 16 stages"),
        (r"ring \d+", "ring 3", "takes a stage for filling before its last read"),
        (*drop("tile_gpu.commit"), "does not wait for its stage's fill"),
        ("vector = 8", "vector = 1", "aligned vectors of 4 to 16 bytes"),
        ("ahead 1", "ahead -1", "and 0 to 16 trips"),
        ("from %arg0", "from %c1", "has to count from the variable of a loop around it"),
        ('"mma.sync"', '"fused multiply-adds"', "needs its operands in registers"),
        (r"(%\w+) = tile_gpu.buffer.* : (.*)\n", r"\g<0>%t = arith.negf \1 : \2\n", "in shared memory"),
        (
            r"(%\w+) = tile_gpu.buffer.* : (.*)\n",
            r"\g<0>%t = tile_gpu.relayout \1 : \2 -> \2\n",
            "cannot leave the tile in shared memory",
        ),
    ],
    ("turns", "allocate"): [
        (*drop("tile_gpu.pass_turn"), "is out of turn"),
        (*before("tile_gpu.write", "tile_gpu.take_turn"), "is out of turn"),
        ("turn_barriers = 2", "turn_barriers = 1", "needs different barriers"),
    ],
    ("crossing", "allocate"): [
        (r".*take_turn\n.*pass_turn\n(?=.*take_turn)", "", "that another warp group may not have filled"),
        (r"(.*take_turn\n)(.*tile_gpu.take %.*\n)", r"\2\1", "that another warp group may not have filled"),
        (r"(.*take_turn\n)(.*tile_gpu.take %.*\n(?:.*\n)*?)(.*tile_gpu.acquire.*\n)", r"\3\1\2", "may still read"),
        (*swap("tile_gpu.fill", "tile_gpu.commit"), "acquired and not yet committed"),
        (r"(tile_gpu.fill.*), 0\]", r"\1, 1]", "names a buffer that its ring does not have"),
        (r"by_turns, ", "", "is not in the role"),
    ],
}


def main():
    cases = []
    for key, rows in CASES.items():
        head, variant = sample(*key)
        cases.append((key, "", head + variant, None))
        for pattern, replacement, expected in rows:
            broken, count = re.subn(pattern, replacement, variant, count=1)
            assert count, f"{key} has no {pattern}"
            cases.append((key, pattern, head + broken, expected))
    failed = False
    for (key, pattern, _, expected), error in zip(cases, errors_of([case[2] for case in cases], "--tile-allocate")):
        if (error is None) != (expected is None) or (error and expected not in error):
            print(f"{key}, changed at {pattern}: expected {expected!r}, but got {error!r}")
            failed = True
    sys.exit(failed)


main()
