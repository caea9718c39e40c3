"""Pack rows into panels, and do the row work on the way.

A panel holds as many rows as a vector has lanes, position by position: [position][lane]. Lanes past the last row repeat
it, so that padding is never NaN or slow.
"""

import math

import numpy as np

from howfar.codegen.builder import BOOL, BYTE, INT, Array, Function, Pointer, Type, Value, float_type, vector_of
from howfar.codegen.evaluate import Table, Tile, reader
from howfar.codegen.jit import kernel, new_function
from howfar.codegen.target import Target
from howfar.formula.program import WIDTH_SLOT, RowCode

# What a kernel found in the rows that it read, as bits.
HAS_NAN, HAS_INFINITY = 1, 2


@kernel
def transpose_kernel(target: Target, dtype: np.dtype[np.floating]) -> Function:
    """transpose(rows, first, panel) -> findings. It copies the rows from `first` on, in any layout, into one panel."""
    code = new_function(target, [Array, INT, Pointer], INT)
    rows, first, panel = code.args
    element, lanes = float_type(dtype), target.lanes(dtype)
    panel, width, last = panel.of(element), rows.shape(1), rows.shape(0) - 1
    data, row_stride, column_stride = rows.data(BYTE), rows.stride(0), rows.stride(1)

    def row(lane: Value | int) -> Pointer:
        return data + last.min(first + lane) * row_stride  # type: ignore[no-any-return]

    done = code.variable(0)
    with code.when(column_stride == dtype.itemsize):
        done.value = width - width % lanes
        starts = [row(lane).of(element) for lane in range(lanes)]
        with code.loop(0, done.value, lanes) as column:
            for start in starts:  # the next panel's rows: the CPU does not follow so many streams by itself
                ((start + column).of(BYTE) + row_stride * lanes).prefetch()
            for i, vector in enumerate(transposed([start.load(column, lanes) for start in starts])):
                panel[(column + i) * lanes] = vector
    with code.when((row_stride == dtype.itemsize) & (first + lanes - 1 <= last)):
        with code.loop(0, width) as column:
            panel[column * lanes] = (row(0) + column * column_stride).of(element).load(0, lanes)
        done.value = width
    with code.when(done.value < width), code.loop(0, lanes) as lane:
        start = row(lane)
        with code.loop(done.value, width) as column:
            panel[column * lanes + lane] = (start + column * column_stride).of(element)[0]
    code.finish(findings(panel, width * lanes, lanes))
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
    address = Value(start.code, start.code.builder.ptrtoint(start.ir, INT))
    return (start + (-address & 63)).of(element)


@kernel
def pack_kernel(target: Target, dtype: np.dtype[np.floating], work: RowCode) -> Function:
    """pack(table, rows, count, packed, first, scratch) -> findings.

    It packs `count` rows, padding included, into `packed` from its row `first` on. `scratch` holds one plain panel.
    """
    code = new_function(target, [Array, Array, INT, Array, INT, Array], INT)
    slots, rows, count, packed, first, scratch = code.args
    element, lanes = float_type(dtype), target.lanes(dtype)
    table = Table(slots.data(INT), element)
    found = code.variable(0)
    with code.loop(0, count, lanes) as row:
        panel = aligned(packed, element) + (first + row) * table.slots[WIDTH_SLOT]
        plain = panel if work.keeps_row else aligned(scratch, element)
        found.value |= transpose_into(code, dtype, rows, row, plain)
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
