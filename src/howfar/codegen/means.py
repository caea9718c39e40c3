"""The inner loops of k-means. Rows come as panels x columns x PANEL, so that each lane has a row of its own."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

from howfar.codegen.builder import DOUBLE, INT, Array, Function, Pointer, Value
from howfar.codegen.jit import kernel, new_function
from howfar.codegen.target import Target

PANEL = 16
# With two vectors of rows, this many centres fill half of the registers.
_CENTRES_AT_ONCE = 4


def _lanes(code: Function) -> int:
    return code.target.vector_bytes // 4


@contextmanager
def _each_group(panels: Array, start: Value | int, stop: Value) -> Iterator[tuple[Value, Pointer]]:
    """Loop over as many rows at a time as there are lanes. Give the first one's position, and its first cell."""
    cells = panels.data(DOUBLE)
    with cells.code.loop(start, stop, _lanes(cells.code)) as row:
        yield row, cells + ((row // PANEL) * panels.shape(1) * PANEL + row % PANEL)


@contextmanager
def _each_few_centres(cells: Pointer, centres: Array) -> Iterator[list[tuple[Value, Value]]]:
    """Give some centres' numbers, each with the rows' squared distances to it. The last centre may come again."""
    code, count, width = cells.code, centres.shape(0), centres.shape(1)
    with code.loop(0, count, _CENTRES_AT_ONCE) as first:
        numbers = [(first + step).min(count - 1) for step in range(_CENTRES_AT_ONCE)]
        lines = [centres.data(DOUBLE) + number * width for number in numbers]
        totals = [code.variable(code.value(0, DOUBLE).splat(_lanes(code))) for _ in numbers]
        with code.loop(0, width) as column:
            values = cells.load(column * PANEL, _lanes(code))
            for line, total in zip(lines, totals, strict=True):
                gap = values - line[column]
                total.value = gap.fma(gap, total.value)
        yield [(number, total.value) for number, total in zip(numbers, totals, strict=True)]


@kernel
def squares_kernel(target: Target) -> Function:
    """squares(panels, centres, out): fill centres x rows with the squared distances."""
    code = new_function(target, [Array, Array, Array])
    panels, centres, out = code.args
    with _each_group(panels, 0, out.shape(1)) as (row, cells), _each_few_centres(cells, centres) as found:
        for number, squares in found:
            out.data(DOUBLE)[number * out.shape(1) + row] = squares
    code.finish()
    return code


@kernel
def assign_kernel(target: Target) -> Function:
    """assign(panels, start, stop, centres, labels, squares, totals): give some rows to their nearest centres.

    `totals` has each label's column sums and then its count, and a row that changes its label is moved there. A row
    starts with the label after the last centre's.
    """
    code = new_function(target, [Array, INT, INT, Array, Array, Array, Array])
    panels, start, stop, centres, all_labels, all_squares, totals = code.args
    labels, width, lanes = all_labels.data(INT), centres.shape(1), _lanes(code)
    with _each_group(panels, start, stop) as (row, cells):
        least = code.variable(code.value(math.inf, DOUBLE).splat(lanes))
        nearest = code.variable(code.value(0).splat(lanes))
        with _each_few_centres(cells, centres) as found:
            for number, squares in found:
                nearest.value = (squares < least.value).choose(number, nearest.value)
                least.value = squares.min(least.value)
        all_squares.data(DOUBLE)[row] = least.value
        has_moved = (nearest.value != labels.load(row, lanes)) & (code.lane_numbers(lanes) < stop - row)
        with code.each_bit(has_moved.as_bits()) as lane:
            label = nearest.value[lane]
            old, new = (totals.data(DOUBLE) + each * (width + 1) for each in (labels[row + lane], label))
            labels[row + lane] = label
            with code.loop(0, width) as column:
                value = cells[column * PANEL + lane]
                old[column] -= value
                new[column] += value
            old[width] -= 1
            new[width] += 1
    code.finish()
    return code


@kernel
def move_kernel(target: Target, on_sphere: bool) -> Function:
    """move(totals, centres): put each centre that has rows at their mean, and return the sum of the squared moves.

    `on_sphere`, the mean is brought to unit length.
    """
    code = new_function(target, [Array, Array], DOUBLE)
    totals, centres = code.args
    width, moved = centres.shape(1), code.variable(code.value(0, DOUBLE))
    with code.loop(0, centres.shape(0)) as number:
        sums, centre = totals.data(DOUBLE) + number * (width + 1), centres.data(DOUBLE) + number * width
        divisor = sums[width]
        if on_sphere:
            square = code.variable(code.value(0, DOUBLE))
            with code.loop(0, width) as column:
                square.value += sums[column] * sums[column]
            divisor = square.value.apply("sqrt")
        with code.when((sums[width] > 0) & (divisor > 0)), code.loop(0, width) as column:
            mean = sums[column] / divisor
            moved.value += (mean - centre[column]) * (mean - centre[column])
            centre[column] = mean
    code.finish(moved.value)
    return code
