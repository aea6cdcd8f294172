"""From a Python function and the arguments of a launch to a kernel in the dialect."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any

from .._errors import ArgumentError
from ._accesses import Parameter
from ._errors import Location, TileTypeError
from ._grid import GRID_NAMES
from ._ir import Builder, Value
from ._ownership import Ownership
from ._signature import Signature, strides_of
from ._statements import Function
from ._tile import describe
from ._types import int32, row_major

_INT32_MAX = 2**31 - 1
LONGEST_SHORT_GRID = 65535


class Grids(Enum):
    """What a kernel is compiled for. In all but the last, its `bid * N + arange(N)` cannot wrap, and is proved."""

    SHORT = 0  # Nor can most other indices, which saves checks in its loops.
    PROVED = 1
    ANY = 2

    def limit(self, widest_scatter: int) -> int:
        proved = _INT32_MAX // widest_scatter
        return (min(proved, LONGEST_SHORT_GRID), proved, _INT32_MAX)[self.value]


@dataclass
class Translation:
    text: str
    positions: list[int]  # Of the kernel's first arguments, among the leaves and then the grid's three extents.
    strided: list[tuple[int, Parameter]]  # The arrays whose strides matter, by their position among the leaves.
    prints: bool
    locations: list[Location]
    notes: dict[str, str]
    grid_limit: int  # Of each extent.

    def operands(self, values: Sequence[Any]) -> list[Any]:
        operands = [values[position] for position in self.positions]
        for position, parameter in self.strided:
            array, strides = values[position], strides_of(values[position])
            pairs = zip(array.shape, strides, row_major(array.shape))
            if parameter.must_be_dense and any(extent > 1 and stride != dense for extent, stride, dense in pairs):
                raise ArgumentError(
                    f"get_raw_memory needs {parameter} dense and row-major, but its strides are {strides}"
                )
            if parameter.reads_strides:
                if any(parameter.index_dtype.wrap(stride) != stride for stride in strides):
                    raise ArgumentError(
                        f"the strides of {parameter} do not fit int32; annotate it with IndexedWithInt64"
                    )
                operands += strides
        return operands


def translate(
    function: Function,
    signature: Signature,
    grid: Sequence[int],
    hints: Mapping[str, int | None],
    ownership: Ownership,
    grids: Grids,
) -> Translation:
    """Of the grid, only which extents are 1 is compiled in. A hint of None is a flag."""
    node = function.body.node
    location = Location(function.file, node.lineno, node.col_offset, None, function.body.name, None)
    b = Builder(location)
    with b.active():
        if (result := function.run(signature.arguments, {}, None)) is not None:
            raise TileTypeError(
                f"a kernel writes to its arrays and returns nothing, but this one returns {describe(result)}"
            )
        ownership.resolve(b)

    passed: dict[Parameter | Value, int] = {}
    for position, leaf in enumerate(signature.leaves):
        if isinstance(leaf, Parameter) and leaf.measured:
            leaf.role = leaf.role or "in"
        if isinstance(leaf, Value) or leaf.role:
            passed.setdefault(leaf, position)
    # On an axis that the kernel never asks about, all blocks do the same. So one that is 1 must be known to be.
    axes = [axis for axis, extent in enumerate(grid) if axis in b.grid_axes or extent != 1]
    passed |= {Value(f"%{GRID_NAMES[axis]}", "i32"): len(signature.leaves) + axis for axis in axes}
    extents = [f"%{GRID_NAMES[axis]}" if axis in axes else "1" for axis in range(max(axes, default=0) + 1)]
    arrays = [leaf for leaf in passed if isinstance(leaf, Parameter)]
    strided = {leaf: k for k, leaf in enumerate(signature.leaves) if isinstance(leaf, Parameter) and leaf.has_strides}

    arguments = [leaf if isinstance(leaf, Value) else leaf.handle for leaf in passed]
    arguments += [value for array in strided if array.reads_strides for value in array.stride_values()]
    limits = [
        f"{array.extents[axis]} <= {_INT32_MAX}"
        for array in arrays
        if array.index_dtype is int32
        for axis in sorted(array.measured)
    ]
    grid_limit = grids.limit(ownership.widest_scatter)
    limits += [f"%{GRID_NAMES[axis]} <= {grid_limit}" for axis in axes if grid_limit < _INT32_MAX]
    hints = {"dependent_launch": 1, **hints} if b.launches_dependently else hints
    attributes = ["check_at_launch", *(name if value is None else f"{name} = {value}" for name, value in hints.items())]
    head = (
        f"tile.kernel @{_symbol(function.body.name)}({', '.join(f'{value}: {value.type}' for value in arguments)})\n"
        f"    grid [{', '.join(extents)}]"
        + (f" where [{', '.join(limits)}]" if limits else "")
        + f" attributes {{{', '.join(attributes)}}}"
    )
    aliases = "".join(f"{array.handle.type} = {array.type_as(str(array.role))}\n" for array in arrays)
    text = aliases + b.render(head, b.body, location=location)
    pairs = [(position, array) for array, position in strided.items()]
    return Translation(text, list(passed.values()), pairs, b.prints, list(b.locations), ownership.notes, grid_limit)


def _symbol(name: str) -> str:
    """The name also becomes that of a PTX entry."""
    return re.sub(r"\W", "_", name, flags=re.ASCII)
