"""Valid IR of each stage, for the tests to break."""

import functools
import re
from pathlib import Path

from staged import advance, first_variant_only

INPUTS = Path(__file__).parent / "Inputs"

# name: (kernel, architecture and further options)
KERNELS = {
    "rows": ("rows", "sm_90"),
    "roles": ("product", "sm_90"),
    "ahead": ("product", "sm_80"),
    "turns": ("two_products", "sm_90"),
    "crossing": ("crossing", "sm_90"),
    "split": ("product", "sm_90 define=split=3"),
}


@functools.cache
def sample(name, stage):
    """The text before the first variant's op, and that op with the rest."""
    kernel, arch = KERNELS[name]
    [module] = advance([(INPUTS / f"{kernel}.mlir").read_text()], f"--tile-normalize=arch={arch}", f"--tile-{stage}")
    module = re.sub(r"^#loc.*\n|remarks = \[.*?\], ", "", first_variant_only(module), flags=re.M)
    at = module.index("  tile_gpu.variant")
    return module[:at], module[at:]
