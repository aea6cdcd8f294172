"""Kernels, and their launch."""

import functools
import operator
import os
import subprocess
import sys
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from types import FunctionType
from typing import Any, NamedTuple, NoReturn, TypedDict, TypeVar, Unpack

from .. import _kernel, _native
from .._errors import ArgumentError, ArgumentTypeError, CompileError, Error
from .._module import parse
from ._diagnostics import restate
from ._options import ByTarget
from ._ownership import Ownership
from ._signature import Described, Hint, Reading, Signature, hints_of
from ._source import source_lines
from ._statements import Function
from ._translate import LONGEST_SHORT_GRID, Grids, Translation, translate

T = TypeVar("T")
Tunable = int | ByTarget[int] | None

# While it is set, a launch does nothing. PyTorch's tracing runs a launcher so, to learn the shapes that it allocates.
dry_run = ContextVar("dry_run", default=False)


class Hints(TypedDict, total=False):
    """The keywords of `kernel`. `occupancy` and `opt_level` are checked, and have no effect."""

    num_ctas: Tunable  # The dialect's `cluster`.
    num_worker_warps: Tunable  # The dialect's `warps`.
    occupancy: Tunable
    opt_level: Tunable
    stages: Tunable
    split: Tunable
    dependent_launch: Tunable
    fastmath: bool
    unsafe: bool  # Skips the proof that blocks do not race.
    deny_collisions: bool  # On host arrays, reports stores that meet at a place from data.


_RANGES = {
    "num_ctas": (1, 16),
    "num_worker_warps": (1, 32),
    "occupancy": (1, 32),
    "opt_level": (0, 3),
    "stages": (1, 16),
    "split": (1, 8),
    "dependent_launch": (0, 1),
}
_IN_THE_DIALECT = {
    "num_ctas": "cluster",
    "num_worker_warps": "warps",
    "stages": "stages",
    "split": "split",
    "dependent_launch": "dependent_launch",
}
_MAX_CLUSTER = 16
_CUDA_DEVICES = (2, 13)  # DLDeviceType


def _check(hints: dict[str, Any]) -> None:
    if unknown := hints.keys() - Hints.__optional_keys__:
        raise TypeError(f"unknown hints: {', '.join(sorted(unknown))}")
    for name, (low, high) in _RANGES.items():
        hint = hints.get(name)
        for value in (hint.default, *hint.by_target.values()) if isinstance(hint, ByTarget) else (hint,):
            if value is not None and not low <= operator.index(value) <= high:
                raise ValueError(f"{name} must be from {low} to {high}, but is {value}")


def gpu_of(leaves: Sequence[Any]) -> int | None:
    if described := next((leaf for leaf in leaves if isinstance(leaf, Described) and leaf.data_ptr()), None):
        return _native.gpu_at(described.data_ptr())
    devices = (leaf.__dlpack_device__() for leaf in leaves if hasattr(leaf, "__dlpack_device__"))
    return next((int(ordinal) for kind, ordinal in devices if kind in _CUDA_DEVICES), None)


def stream_handle(stream: Any) -> int | None:
    if stream is None or type(stream) is int:
        return stream
    for name in ("cuda_stream", "ptr"):  # PyTorch's and CuPy's.
        if (handle := getattr(stream, name, None)) is not None:
            return int(handle)
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    raise ArgumentTypeError(f"the stream must be None, a CUDA stream or its handle, but is {stream!r}")


def _extents(grid: Sequence[int]) -> tuple[int, int, int]:
    try:
        x, y, z, *_ = *map(operator.index, grid), 1, 1, 1
    except (TypeError, ValueError):
        x = y = z = -1
    if not 0 <= x | y | z < 2**31 or len(grid) > 3:
        raise ArgumentError(f"the grid must be a tuple of up to 3 integers from 0 to 2^31 - 1, but is {grid!r}")
    return x, y, z


class Specialization(NamedTuple):
    """A kernel in the dialect, for one set of constants, element types and ranks."""

    translation: Translation
    compiled: _kernel.Kernel


class kernel:
    """Makes a function a kernel, which `launch` runs once for each block of a grid. The keywords are Hints."""

    def __new__(cls, function: Callable[..., None] | None = None, /, **hints: Unpack[Hints]) -> Any:
        return super().__new__(cls) if function else lambda decorated: cls(decorated, **hints)

    def __init__(self, function: Callable[..., None] | None = None, /, **hints: Unpack[Hints]) -> None:
        if not isinstance(function, FunctionType):
            raise TypeError(f"kernel takes a Python function, but got {function!r}")
        self._function = self._pyfunc = function  # Libraries use cuTile's private name for it.
        self._hints: dict[str, Any] = dict(hints)
        _check(self._hints)
        self._lines = source_lines(function)  # The file may be edited before the first launch.
        self._by_target = any(isinstance(self._hints.get(name), ByTarget) for name in _IN_THE_DIALECT)
        self._specializations: dict[Hashable, Specialization] = {}
        self._compiled: dict[tuple[str, bool], _kernel.Kernel] = {}
        self._launches: dict[bytes, tuple[_kernel.Kernel, bytes, int]] = {}  # The extension's index into the above.
        functools.update_wrapper(self, function, updated=())

    def __repr__(self) -> str:
        return f"<tile kernel {self._function.__name__}>"

    def __call__(self, *args: object, **keywords: object) -> NoReturn:
        raise TypeError(f"a kernel is not called, but launched: launch(stream, grid, {self._function.__name__}, args)")

    def replace_hints(self, **hints: Unpack[Hints]) -> "kernel":
        """The same function with some hints changed."""
        changed = kernel(self._function, **{**self._hints, **hints})
        changed._lines, changed._compiled = self._lines, self._compiled
        return changed

    @functools.cached_property
    def _dependent(self) -> "kernel":
        return self.replace_hints(dependent_launch=1)

    @functools.cached_property
    def _parameters(self) -> dict[str, Hint]:
        return hints_of(self._function)

    @functools.cached_property
    def _constants(self) -> bytes:
        return bytes(hint.constant for hint in self._parameters.values())

    def _prepare(
        self, grid: Sequence[int], args: Sequence[Any], arch: str | None, grids: Grids | None = None
    ) -> tuple[Specialization, list[Any]]:
        parameters, (x, y, z) = self._parameters, _extents(grid)
        if not isinstance(args, tuple | list):
            raise ArgumentTypeError(f"the kernel's arguments must be in a tuple, but got {type(args)}")
        if len(args) != len(parameters):
            args = self._with_defaults(args)
        reading = Reading(args, parameters.values())
        if self._by_target and arch is None and (gpu := gpu_of(reading.leaves)) is not None:
            arch = f"sm_{_native.compute_capability(gpu)}"
        grids = grids or (Grids.SHORT if max(x, y, z) <= LONGEST_SHORT_GRID else Grids.PROVED)
        key = grids, x == 1, y == 1, z == 1, arch, *reading.key
        if (specialization := self._specializations.get(key)) is None:
            signature = Signature(args, parameters, reading.same_as)
            specialization = self._specializations[key] = self._specialize(signature, (x, y, z), arch, grids)
        if max(x, y, z) > specialization.translation.grid_limit:
            return self._prepare(grid, args, arch, Grids.ANY)
        return specialization, specialization.translation.operands([*reading.leaves, x, y, z])

    def _remember(self, key: bytes | None, specialization: Specialization) -> None:
        """Lets the extension find it, unless a launch has to do more than look at types and constants."""
        hints = self._parameters.values()
        is_static = any(hint.array and hint.array.static_shape_dims + hint.array.static_stride_dims for hint in hints)
        translation = specialization.translation
        if key and not is_static and not translation.strided and not translation.prints:
            self._launches[key] = specialization.compiled, bytes(translation.positions), translation.grid_limit

    def _with_defaults(self, args: Sequence[Any]) -> tuple[Any, ...]:
        defaults, missing = self._function.__defaults__ or (), len(self._parameters) - len(args)
        if not 0 < missing <= len(defaults):
            raise ArgumentTypeError(
                f"{self._function.__name__} takes {len(self._parameters)} arguments, but got {len(args)}"
            )
        return *args, *defaults[-missing:]

    def _specialize(
        self, signature: Signature, grid: tuple[int, ...], arch: str | None, grids: Grids
    ) -> Specialization:
        attributes: dict[str, int | None] = {"fastmath": None} if self._hints.get("fastmath") else {}
        for name, attribute in _IN_THE_DIALECT.items():
            value = self._hints.get(name)
            value = value.by_target.get(arch or "", value.default) if isinstance(value, ByTarget) else value
            if value is not None:
                attributes[attribute] = min(value, _MAX_CLUSTER) if attribute == "cluster" else int(value)
        function = Function.of(self._function, self._lines)
        translation = translate(
            function, signature, grid, attributes, Ownership(bool(self._hints.get("unsafe"))), grids
        )
        key = text, denies = translation.text, bool(self._hints.get("deny_collisions"))
        if key not in self._compiled:
            with restating(translation):
                (self._compiled[key],) = parse(text, f"<{function.body.name}>", lineinfo=True, deny_collisions=denies)
        return Specialization(translation, self._compiled[key])

    def _ask(
        self, method: Callable[..., T], grid: Sequence[int], args: Sequence[Any], arch: str | None, *first: str
    ) -> T:
        """Calls a method of the kernel in the dialect, with the operands of a launch."""
        specialization, operands = self._prepare(grid, args, arch)
        with restating(specialization.translation):
            return method(specialization.compiled, *first, *operands, arch=arch)

    def compile(self, grid: Sequence[int], args: Sequence[Any], /, *, arch: str | None = None) -> None:
        """Compiles what that launch would run. With an `arch` such as "sm_90", host arrays may stand in."""
        self._ask(_kernel.Kernel.compile, grid, args, arch)

    def explain(self, grid: Sequence[int], args: Sequence[Any], /, *, arch: str | None = None) -> str:
        """What the compiler decides for that launch and why, by the lines of the Python source."""
        return self._ask(_kernel.Kernel.explain, grid, args, arch)

    def ir(
        self,
        grid: Sequence[int],
        args: Sequence[Any],
        /,
        *,
        arch: str | None = None,
        stage: _kernel.Stage | None = None,
    ) -> str:
        """The kernel in the dialect, as it is handed to the compiler, or else after one of its stages."""
        if stage is None:
            return self._prepare(grid, args, arch)[0].translation.text
        return self._ask(_kernel.Kernel.ir, grid, args, arch, stage)

    def ptx(self, grid: Sequence[int], args: Sequence[Any], /, *, arch: str | None = None) -> str:
        """The PTX of that launch."""
        return self._ask(_kernel.Kernel.ptx, grid, args, arch)

    def export(
        self, path: str | os.PathLike[str], grid: Sequence[int], args: Sequence[Any], /, *, arch: str = "all"
    ) -> None:
        """Writes a .tile file for any launch like this one. Its kernel takes the arguments that `ir` shows."""
        translation = self._prepare(grid, args, arch, Grids.ANY)[0].translation
        command = [str(_native.programs / "tile-compile"), "-", f"--arch={arch}", "-o", os.path.abspath(path)]
        done = subprocess.run(command, input=translation.text, stderr=subprocess.PIPE, text=True, errors="replace")
        if done.returncode:
            raise restate(CompileError(done.stderr.strip()), translation)


@contextmanager
def restating(translation: Translation) -> Iterator[None]:
    try:
        yield
    except Error as error:
        raise restate(error, translation) from error.__cause__


def _untraced(function: Callable[..., T]) -> Callable[..., T]:
    """A launch is a graph break to torch.compile, which would otherwise go on to compile the translator."""
    disable = getattr(sys.modules.get("torch._dynamo"), "disable", None)
    return disable(function) if disable else function


def launch(
    stream: Any,
    grid: Sequence[int],
    kernel: kernel,
    kernel_args: Sequence[Any],
    /,
    *,
    programmatic_dependent_launch: bool = False,
) -> None:
    """Runs a kernel on each block of the grid: queued on the stream for GPU arrays, and at once for host arrays.

    With None as the stream, GPU arrays use their framework's current one. The keyword sets the hint `dependent_launch`.
    """
    if not hasattr(kernel, "_launches"):
        raise ArgumentTypeError(f"launch takes a function that has the decorator `kernel`, but got {kernel!r}")
    if dry_run.get():
        return
    if programmatic_dependent_launch:
        kernel = kernel._dependent
    try:
        key = _native.launch_again(kernel._launches, kernel._constants, grid, kernel_args, stream, stream_handle)
    except Error as error:
        raise restate(error, _untraced(kernel._prepare)(grid, kernel_args, None)[0].translation) from error.__cause__
    if key is True:
        return
    specialization, operands = _untraced(kernel._prepare)(grid, kernel_args, None)
    kernel._remember(key, specialization)
    if specialization.translation.prints:
        sys.stdout.flush()  # The kernel writes to the file itself.
    with restating(specialization.translation):
        specialization.compiled(*operands, stream=stream_handle(stream))


@contextmanager
def compiler_timeout(timeout_sec: float | None) -> Iterator[None]:
    """Does nothing. The compiler limits its effort, and refuses a kernel that is too large at once."""
    yield
