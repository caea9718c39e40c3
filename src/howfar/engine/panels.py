"""Packing rows for a compiled formula, and the tile kernels that read them."""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from howfar.codegen import search, tiles
from howfar.codegen.tiles import ROW_MULTIPLE
from howfar.engine import schedule
from howfar.engine.compiled import Compiled
from howfar.engine.source import Floats
from howfar.formula import bounds
from howfar.formula.symmetry import is_symmetric
from howfar.once import once

# Vector instructions a second on one core, roughly, and those that a pair takes besides its formula's.
INSTRUCTIONS = 2.4e10
_PAIR_OVERHEAD = 12
# A block of references that fits this stays in the second-level cache while every query passes over it.
_CACHE_BYTES = 256 << 10
# Room to move a buffer's start to a 64-byte boundary.
_SPARE = 16
# The smallest block of such rows is several times that, so their columns are taken in blocks too.
WIDE_ROW_BYTES = 32 << 10
# A block that is packed as it is used is read by few queries, so it can be small enough for the first level.
_STREAMED_BYTES = 16 << 10

# Plain rows and None, or a packed buffer and where the rows start in it.
Side: TypeAlias = tuple[NDArray[Any], int | None]


def padded(count: int) -> int:
    return count + -count % ROW_MULTIPLE


def new_buffer(count: int, width: int, dtype: np.dtype[Any]) -> Floats:
    """Return room for so many packed rows."""
    return np.empty(padded(count) * width + _SPARE, dtype)


class Panels:
    """What follows from a formula alone. Kernels are compiled when first needed."""

    def __init__(self, compiled: Compiled) -> None:
        self.compiled, self.program, self.dtype = compiled, compiled.packed, compiled.dtype
        self.width = self.program.packed_width
        self.row_bytes = self.width * self.dtype.itemsize
        self.block = max(_CACHE_BYTES // self.row_bytes // ROW_MULTIPLE, 1) * ROW_MULTIPLE
        across = compiled.lanes * compiled.target.tile_vectors
        self.streamed_block = max(_STREAMED_BYTES // self.row_bytes // across, 1) * across
        self._keeps_row = self.program.row_code.keeps_row
        self.pair_seconds = (self.program.pair_cost + _PAIR_OVERHEAD) / (compiled.lanes * INSTRUCTIONS)
        self.row_seconds = (self.program.row_cost / compiled.lanes + compiled.width) * 7 / INSTRUCTIONS
        self._kernels: dict[tuple[Any, ...], Any] = {}

    @once
    def is_symmetric(self) -> bool:
        return is_symmetric(self.compiled.formula)

    @once
    def box_bound(self) -> bounds.BoxBound | None:
        return bounds.box_bound(self.program)

    @once
    def product(self) -> bounds.Product | None:
        return bounds.product_in(self.program)

    def shape(self, one_query: bool) -> tiles.Shape:
        return tiles.tile_shape(
            self.compiled.target, self.program.pair_code, one_query, self.row_bytes > WIDE_ROW_BYTES
        )

    def kernel(self, emit: Callable[..., Any], one_query: bool, *more: Any) -> Any:
        """Return a tile kernel for this formula."""
        key = (emit, one_query, *more)
        if key not in self._kernels:
            made = emit(self.compiled.target, self.dtype, self.program.pair_code, self.shape(one_query), *more)
            self._kernels.setdefault(key, made)
        return self._kernels[key]

    def limits(self, distances: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return the largest key that a pair within each distance can have."""
        limits = distances.copy()
        search.limits_kernel(self.compiled.target, self.dtype, self.program.pair_code.limit)(self.program.table, limits)
        return limits

    def pack(
        self, values: NDArray[Any], check: Callable[[int], None], buffer: Floats | None = None, first: int = 0
    ) -> Floats:
        """Pack rows on this thread. `check` is told of any NaN or infinity among them."""
        if buffer is None:
            buffer = new_buffer(len(values), self.width, self.dtype)
        rows = (np.asarray(values, self.dtype), 0, padded(len(values)))
        if found := self.compiled.pack(self.program.table, *rows, buffer, first, self._scratch()):
            check(found)
        return buffer

    def _scratch(self) -> Floats | None:
        """Return room for one plain panel, where the packed form leaves the row out."""
        return None if self._keeps_row else np.empty(self.compiled.lanes * self.compiled.width + _SPARE, self.dtype)

    def sides(self, x: Side, y: Side, block: int) -> tuple[Any, ...]:
        """Return the first arguments of a tile kernel that takes the references `block` at a time."""
        (queries, x_first), (references, y_first) = x, y
        lanes, dtype = self.compiled.lanes, self.dtype
        x_room = 0 if x_first is not None else len(queries) + -len(queries) % lanes
        y_room = 0 if y_first is not None else min(padded(len(references)), block)
        room = np.empty((x_room + y_room) * self.width + _SPARE, dtype)
        return (
            *(self.program.table, self.compiled.pack.address, self._scratch()),
            *((np.asarray(queries, dtype), room, 0) if x_first is None else (None, queries, x_first)),
            *((np.asarray(references, dtype), room, x_room) if y_first is None else (None, references, y_first)),
        )

    def pack_all(self, values: NDArray[Any], check: Callable[[int], None]) -> Floats:
        """Pack rows on every thread."""
        if len(values) * self.row_seconds < schedule.WORTH_A_THREAD:
            return self.pack(values, check)
        buffer = new_buffer(len(values), self.width, self.dtype)

        def pack(rows: range) -> Iterator[float]:
            self.pack(values[rows.start : rows.stop], check, buffer, rows.start)
            yield 0

        schedule.run(schedule.split_rows(len(values), self.row_seconds, self.block * 16), pack)
        return buffer

    def read(self, buffer: Floats, rows: NDArray[np.integer]) -> NDArray[np.float64]:
        """Return some packed rows as an array of [position][row]."""
        lanes = self.compiled.lanes
        start = -buffer.ctypes.data % 64 // buffer.itemsize
        panels = buffer[start : start + len(buffer) - _SPARE].reshape(-1, self.width, lanes)
        return panels[rows // lanes, :, rows % lanes].T.astype(np.float64)

    def paired(self, x: NDArray[Any], y: NDArray[Any], check: Callable[[int], None]) -> Floats:
        """Return the distance from row i to row i."""
        compiled, out = self.compiled, np.empty(len(x), self.dtype)
        scratch = np.empty(2 * compiled.lanes * compiled.width + _SPARE, self.dtype)
        if found := compiled.paired(
            compiled.plain.table, np.asarray(x, self.dtype), np.asarray(y, self.dtype), out, scratch
        ):
            check(found)
        return out


def panels_of(compiled: Compiled) -> Panels:
    return compiled.derived.get(Panels) or compiled.derived.setdefault(Panels, Panels(compiled))  # type: ignore[no-any-return]
