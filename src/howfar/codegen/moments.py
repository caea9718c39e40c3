"""The kernel that sums up columns. Rows are taken in order, so neither layout nor batch changes a bit."""

from collections.abc import Callable
from enum import IntEnum

from howfar.codegen.builder import BYTE, DOUBLE, Array, Function, Pointer, Value
from howfar.codegen.evaluate import add_exactly
from howfar.codegen.jit import kernel, new_function
from howfar.codegen.target import Target

LANES = 8


class Moment(IntEnum):
    """What is known of the values that are present. A gap is value * SCALE - ORIGIN."""

    SCALE = 0
    ORIGIN = 1
    LOW = 2
    HIGH = 3
    COUNT = 4
    GAPS = 5
    SQUARES = 6
    GAPS_LOST = 7  # what rounding took from the sum of the gaps
    SQUARES_LOST = 8


@kernel
def moments_kernel(target: Target) -> Function:
    """moments(rows, totals): add float64 rows to `totals`, which is Moment x columns, padded to whole LANES."""
    code = new_function(target, [Array, Array])
    rows, totals = code.args
    data, width, row_stride, column_stride = rows.data(BYTE), rows.shape(1), rows.stride(0), rows.stride(1)

    def add(first: Value, read: Callable[[Pointer], Value]) -> None:
        places = [totals.data(DOUBLE) + (totals.shape(1) * moment + first) for moment in Moment]
        known = [code.variable(place.load(0, LANES)) for place in places]
        scale, origin, low, high, count, gaps, squares, gaps_lost, squares_lost = known
        with code.loop(0, rows.shape(0)) as row:
            values = read(data + row * row_stride)
            (data + (row * row_stride + (first + 2 * LANES) * column_stride)).prefetch()
            is_present = values == values
            gap = is_present.choose(values * scale.value - origin.value, 0)
            low.value, high.value = values.min(low.value), values.max(high.value)
            count.value = is_present.choose(count.value + 1, count.value)
            add_exactly(gaps, gaps_lost, gap)
            add_exactly(squares, squares_lost, gap * gap)
        for place, total in zip(places, known, strict=True):
            place[0] = total.value

    with (
        code.loop(0, width, LANES) as first,
        code.either((column_stride == 8) & (first + LANES <= width)) as (adjacent, apart),
    ):
        with adjacent:
            add(first, lambda row: row.of(DOUBLE).load(first, LANES))
        with apart:
            offsets = [(first + lane).min(width - 1) * column_stride for lane in range(LANES)]
            add(first, lambda row: code.vector([(row + offset).of(DOUBLE)[0] for offset in offsets]))
    code.finish()
    return code
