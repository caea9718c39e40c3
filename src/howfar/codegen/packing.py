"""Pack rows into panels, and do the row work on the way.

A panel holds as many rows as a vector has lanes, position by position: [position][lane]. Lanes past the last row repeat
it, so that padding is never NaN or slow.
"""

import math
import operator
from typing import Any

import numpy as np

from howfar.codegen.builder import (
    BOOL,
    BYTE,
    INT,
    Array,
    Function,
    Pointer,
    Type,
    Value,
    balanced,
    float_type,
    vector_of,
)
from howfar.codegen.evaluate import Table, Tile, reader
from howfar.codegen.jit import kernel, new_function
from howfar.codegen.target import Target
from howfar.formula.program import WIDTH_SLOT, RowCode

# What a kernel found, as bits: in the rows that it read, and among its distances.
HAS_NAN, HAS_INFINITY, HAS_UNDEFINED = 1, 2, 4
_AHEAD_BYTES = 512


@kernel
def transpose_kernel(target: Target, dtype: np.dtype[np.floating]) -> Function:
    """transpose(rows, first, panel) -> findings. It copies the rows from `first` on, in any layout, into one panel."""
    code = new_function(target, [Array, INT, Pointer], INT)
    rows, first, panel = code.args
    element, lanes = float_type(dtype), target.lanes(dtype)
    panel, width, last = panel.of(element), rows.shape(1), rows.shape(0) - 1
    data, row_stride, column_stride = rows.data(BYTE), rows.stride(0), rows.stride(1)
    starts = [data + last.min(first + lane) * row_stride for lane in range(lanes)]
    # Times 0, a sum is NaN if any of its terms is NaN or infinite. Then the panel is read again to tell which.
    total = code.variable(code.value(0, element).splat(lanes))

    def store(column: Value, vectors: list[Value]) -> None:
        for i, vector in enumerate(vectors):
            panel[(column + i) * lanes] = vector
        total.value += balanced(operator.add, vectors)

    done = code.variable(0)
    with code.when((column_stride == dtype.itemsize) & (width >= lanes)):
        # The last square overlaps the one before, unless so few columns are left that gathering them is quicker.
        done.value = (width % lanes > lanes // 4).choose(width, width - width % lanes)
        with code.loop(0, done.value, lanes) as square:
            column = square.min(width - lanes)
            for start in starts:  # the next panel's rows: the CPU does not follow so many streams by itself
                (start + (column * dtype.itemsize + row_stride * lanes)).prefetch()
            store(column, transposed([start.of(element).load(column, lanes) for start in starts]))
    with code.when((row_stride == dtype.itemsize) & (first + lanes - 1 <= last)):
        with code.loop(0, width) as column:
            place = starts[0] + column * column_stride
            (place + _AHEAD_BYTES).prefetch()
            store(column, [place.of(element).load(0, lanes)])
        done.value = width
    with code.loop(done.value, width) as column:
        store(column, [code.vector([(start + column * column_stride).of(element)[0] for start in starts])])
    with code.when((total.value * 0 != 0).any(), likely=False):
        code.finish(findings(panel, width * lanes, lanes))
    code.finish(0)
    return code


def transposed(vectors: list[Value]) -> list[Value]:
    """Transpose a square: each round interleaves the first half of the vectors with the second."""
    lanes, half = len(vectors), len(vectors) // 2
    interleavings = [[start + i // 2 + lanes * (i % 2) for i in range(lanes)] for start in (0, half)]
    for _ in range(lanes.bit_length() - 1):
        vectors = [vectors[i].shuffle(vectors[i + half], picks) for i in range(half) for picks in interleavings]
    return vectors


def findings(values: Pointer, count: Value, lanes: int) -> Value:
    """Return whether any of the values is NaN, and whether any is infinite."""
    code, whole = values.code, count - count % lanes
    found = code.variable(0)
    for first, last, step in ((code.value(0), whole, lanes), (whole, count, 1)):
        nan, infinite = (code.variable(code.value(0, vector_of(BOOL, step))) for _ in range(2))
        with code.loop(first, last, step) as position:
            value = values.load(position, step)
            nan.value |= value != value
            infinite.value |= abs(value) == math.inf
        found.value |= nan.value.any().choose(HAS_NAN, 0) | infinite.value.any().choose(HAS_INFINITY, 0)
    return found.value


def transpose_into(code: Function, dtype: np.dtype[np.floating], rows: Array, first: Value, panel: Pointer) -> Value:
    """Emit a call of the transposer, which every formula shares."""
    return code.call_address(code.link(transpose_kernel, dtype), INT, rows.pointer, first, panel)


def aligned(buffer: Array, element: Type) -> Pointer:
    """Return the first 64-byte boundary in a buffer. Buffers have that much to spare."""
    start = buffer.data(BYTE)
    return (start + (-start.address & 63)).of(element)


@kernel
def pack_kernel(target: Target, dtype: np.dtype[np.floating], work: RowCode) -> Function:
    """pack(table, rows, start, count, packed, first, scratch) -> findings.

    It packs `count` rows from `start` on, padding included, into `packed` from its row `first` on. `scratch` holds one
    plain panel.
    """
    code = new_function(target, [Array, Array, INT, INT, Array, INT, Array], INT)
    slots, rows, start, count, packed, first, scratch = code.args
    element, lanes = float_type(dtype), target.lanes(dtype)
    table = Table(slots.data(INT), element)
    found = code.variable(0)
    with code.loop(0, count, lanes) as row:
        panel = aligned(packed, element) + (first + row) * table.slots[WIDTH_SLOT]
        plain = panel if work.keeps_row else aligned(scratch, element)
        found.value |= transpose_into(code, dtype, rows, start + row, plain)
        tile = Tile(table, [reader(plain, lanes)], [], lanes)
        for value, position_slot, width_slot in work.features:
            place = panel + table.slots[position_slot] * lanes
            if value.width is None:
                place[0] = tile.number(value).splat(lanes)
                continue
            tile.prepare(value)
            with code.loop(0, table.slots[width_slot]) as column:
                place[column * lanes] = tile.at(column).number(value).splat(lanes)
    code.finish(found.value)
    return code


class Packer:
    """Lets a tile kernel pack the rows that it is about to read, so that they never leave the cache.

    Such a kernel starts with ARGUMENTS: a table, the address of a pack kernel, its scratch, and two sides. A side is
    plain rows, a buffer, and the row of the buffer to pack them at. Where the rows are None, they are there already.
    """

    ARGUMENTS = (Array, INT, Array, *(Array, Array, INT) * 2)

    def __init__(self, code: Function) -> None:
        self.code, self.found = code, code.variable(0)
        self.slots, self._address, self._scratch = code.args[:3]
        self._queries, self._references = code.args[3:6], code.args[6:9]
        self.x, self.y = self._queries[1], self._references[1]
        self.other_args = code.args[len(self.ARGUMENTS) :]

    def queries(self, count: Value) -> Value:
        """Return where the queries are in their buffer."""
        return self._packed(self._queries, self.code.value(0), count)

    def references(self, start: Value, count: Value, across: int) -> Value:
        """Return where some references are in their buffer, until the next are asked for. Whole tiles are packed."""
        return self._packed(self._references, start, (count + (across - 1)) & -across)

    def from_query(self, query: Value) -> list[Any]:
        """Return the ARGUMENTS for another kernel, which starts at one of the packed queries."""
        x_rows, x, x_first = self._queries
        arguments = (self.slots, self._address, self._scratch, x_rows, x, x_first + query, *self._references)
        return [argument.pointer if isinstance(argument, Array) else argument for argument in arguments]

    def _packed(self, side: list[Any], start: Value, count: Value) -> Value:
        rows, buffer, first = side
        is_packed = rows.pointer.address == id(None)
        with self.code.when(~is_packed):
            arguments = (self.slots.pointer, rows.pointer, start, count, buffer.pointer, first, self._scratch.pointer)
            self.found.value |= self.code.call_address(self._address, INT, *arguments)
        return is_packed.choose(start, 0) + first  # type: ignore[no-any-return]
