"""Finds and loads the C extension, which lies beside the libraries that it links."""

import os
from importlib.machinery import ExtensionFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from types import ModuleType

from . import _errors, _hooks, _loans, _pytorch

_NAME = "tile_mlir_native"


def _load() -> ModuleType:
    package = Path(__file__).resolve().parent
    root = package.parent.parent
    build = os.environ.get("TILE_BUILD_DIR")
    # A wheel, a chosen build, the archive, and a checkout.
    folders = [package / "lib", *([Path(build) / "lib"] if build else []), root / "lib", root / "build" / "lib"]
    for folder in folders:
        path = folder / f"{_NAME}.abi3.so"
        if path.exists() and (spec := spec_from_loader(_NAME, ExtensionFileLoader(_NAME, str(path)))):
            return module_from_spec(spec)
    raise ImportError(f"{_NAME}.abi3.so is in none of {', '.join(map(str, folders))}; build it with `tools/dev build`")


_extension = _load()
_extension.set_hooks(
    _errors.make_error,
    _errors.blame,
    _hooks.current_stream,
    _hooks.export_tensor,
    _hooks.type_name,
    _loans.Loans(_extension.is_reached).keep,
    _pytorch.find_torch,
)

programs = Path(str(_extension.__file__)).parent.parent / "bin"
Launcher = _extension.Launcher
compute_capability = _extension.compute_capability
gpu_at = _extension.gpu_at
get_stats = _extension.get_stats
open_compiled = _extension.open_compiled
open_source = _extension.open_source
launch_again = _extension.launch_again
time_on_gpu = _extension.time_on_gpu
path = _extension.__loader__.path
version = _extension.version
