"""Kernels that match the steps of two series: one query against a reference in each lane.

Lanes never mix and the cells are taken in one order, so a pair has the same bits with any number of lanes. Everything
is float64, because a total runs along a path and cannot be summed in blocks.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import NamedTuple

from howfar.codegen.builder import BYTE, DOUBLE, INT, SINGLE, Array, Function, Operand, Pointer, Value
from howfar.codegen.jit import kernel, new_function
from howfar.codegen.packing import aligned
from howfar.codegen.target import Target
from howfar.codegen.tiles import ROW_MULTIPLE

_MOST_UNROLLED_CHANNELS = 4
_STEPS_BETWEEN_CHECKS = 8


class Setting(IntEnum):
    """The positions in a kernel's array of settings, all float64."""

    WINDOW = 0
    UNDEFINED = 1  # the distance of a pair that cannot be matched
    ROUNDS_TO_SINGLE = 2


class Walk(NamedTuple):
    """The part of a Matching that shapes the code, and the number of channels."""

    sums: bool
    in_order: bool
    channels: int


def lanes_for(target: Target) -> int:
    """A cell waits for the one before it. Four vectors side by side fill that wait."""
    return min(4 * target.vector_bytes // 8, ROW_MULTIPLE)


class Series(NamedTuple):
    """Steps as [step][channel][lane]. `lengths` is a number for each lane, and `length` the largest."""

    steps: Pointer
    length: Value
    lengths: Value


class Side:
    def __init__(self, values: Array, offsets: Array, channels: int) -> None:
        self._values, self._offsets, self._channels = values.data(DOUBLE), offsets.data(INT), channels

    def __getitem__(self, row: Value) -> Series:
        length = self._offsets[row + 1] - self._offsets[row]
        return Series(self._values + self._offsets[row] * self._channels, length, length)


class Matcher:
    """Emits the dynamic programme. The first six arguments of every kernel are its own."""

    def __init__(self, code: Function, walk: Walk, lanes: int) -> None:
        settings, x, x_offsets, y, y_offsets, cells = code.args[:6]
        self.code, self.walk, self.lanes = code, walk, lanes
        self.queries, self.references = Side(x, x_offsets, walk.channels), Side(y, y_offsets, walk.channels)
        self._settings, self._cells = settings.data(DOUBLE), aligned(cells, DOUBLE)
        self.window = self._settings[Setting.WINDOW].to(INT)
        self.gap: Callable[[Value, Value], Value] = lambda a, b: a - b
        self.steps_walked = code.variable(0)

    def everywhere(self, number: Operand) -> Value:
        return self.code.value(number, DOUBLE).splat(self.lanes)

    def gather(self, rows: Pointer, count: Value, panel: Pointer) -> Series:
        """Put the listed references side by side. A short one repeats its last step, and spare lanes the last row."""
        code, lanes, channels = self.code, self.lanes, self.walk.channels
        lengths, longest = code.stack(INT, lanes), code.variable(0)
        with code.loop(0, lanes) as lane:
            lengths[lane] = self.references[rows[lane.min(count - 1)]].length
            longest.value = longest.value.max(lengths[lane])
        with code.loop(0, lanes) as lane:
            series = self.references[rows[lane.min(count - 1)]]
            filled = series.length * channels
            with code.loop(0, filled) as position:
                panel[position * lanes + lane] = series.steps[position]
            with code.loop(filled, longest.value * channels) as position:
                last = panel[(position - channels).max(0) * lanes + lane]
                panel[position * lanes + lane] = (filled > 0).choose(last, 0.0)
        return Series(panel, longest.value, lengths.load(0, lanes))

    def can_match(self, x: Series, y: Series) -> Value:
        surplus = y.lengths - x.length
        fits: Value = (y.lengths.min(x.length) > 0) & (surplus.max(-surplus) <= self.window)
        return fits

    def distances(self, x: Series, y: Series, limit: Value | None = None) -> Value:
        """With a `limit`, the work stops once every lane's total must pass it, and those lanes get infinity."""
        total = self._along_path(x, y, limit) if self.walk.in_order else self._to_nearest(x, y, limit)
        distance = total.apply("sqrt")
        distance = (self._settings[Setting.ROUNDS_TO_SINGLE] != 0).choose(distance.to(SINGLE).to(DOUBLE), distance)
        return self.can_match(x, y).choose(distance, self._settings[Setting.UNDEFINED])

    def _costs(self, x: Series, y: Series, j: Value) -> Callable[[Value, Value | None], Value]:
        """Return a function that adds the squared gap between x's step i and y's step j to a total."""
        code, lanes, channels = self.code, self.lanes, self.walk.channels

        def of_y(channel: Operand) -> Value:
            return y.steps.load((j * channels + channel) * lanes, lanes)

        held = [of_y(channel) for channel in range(channels if channels <= _MOST_UNROLLED_CHANNELS else 1)]

        def cost(i: Value, total: Value | None) -> Value:
            first, *rest = (self.gap(x.steps[i * channels + channel], value) for channel, value in enumerate(held))
            if channels == 1 and total is not None:
                return first.fma(first, total)
            square = code.variable(first * first)
            for gap in rest:
                square.value = gap.fma(gap, square.value)
            if len(held) < channels:
                with code.loop(len(held), channels) as channel:
                    gap = self.gap(x.steps[i * channels + channel], of_y(channel))
                    square.value = gap.fma(gap, square.value)
            return square.value if total is None else square.value + total

        return cost

    @contextmanager
    def _columns(self, x: Series, count: Value) -> Iterator[tuple[Value, Callable[[Value], None]]]:
        """Emit a loop over y's steps. It gives the step, and a function that ends the loop if a flag is set."""
        code = self.code
        with code.loop(0, x.length + 1) as i:
            self._cells[i * self.lanes] = self.everywhere(math.inf)
        j, stop = code.variable(0), code.variable(count)

        def stop_if(flag: Value) -> None:
            stop.value = flag.choose(0, stop.value)

        with code.as_long_as(lambda: j.value < stop.value):
            yield j.value, stop_if
            j.value += 1
        self.steps_walked.value += j.value

    def _along_path(self, x: Series, y: Series, limit: Value | None) -> Value:
        """Cell i + 1 holds the best total of a path to x's step i and the latest step of y."""
        code, lanes, cells = self.code, self.lanes, self._cells
        result = code.variable(self.everywhere(math.inf))
        with self._columns(x, y.length.min(x.length + self.window)) as (j, stop_if):
            first, last = (j - self.window).max(0), x.length.min(j + self.window + 1)
            cost = self._costs(x, y, j)
            diagonal = code.variable((j == 0).choose(self.everywhere(0), cells.load(first * lanes, lanes)))
            above = code.variable(self.everywhere(math.inf))
            with code.loop(first, last) as i:
                left = cells.load((i + 1) * lanes, lanes)
                best = diagonal.value.min(left).min(above.value)
                above.value = cost(i, best) if self.walk.sums else cost(i, None).max(best)
                cells[(i + 1) * lanes], diagonal.value = above.value, left
            result.value = (y.lengths == j + 1).choose(above.value, result.value)
            if limit is not None:
                with code.when(j % _STEPS_BETWEEN_CHECKS == _STEPS_BETWEEN_CHECKS - 1):
                    # Every path crosses this column, and no total falls.
                    least = code.variable(above.value)
                    with code.loop(first, last) as i:
                        least.value = least.value.min(cells.load((i + 1) * lanes, lanes))
                    stop_if(~((least.value <= limit) & (y.lengths > j + 1)).any())
        return result.value

    def _to_nearest(self, x: Series, y: Series, limit: Value | None) -> Value:
        """Cell i holds the squared gap from x's point i to the nearest of y's so far."""
        code, lanes, cells = self.code, self.lanes, self._cells
        worst = code.variable(self.everywhere(0))
        with self._columns(x, y.length) as (j, stop_if):
            cost, nearest = self._costs(x, y, j), code.variable(self.everywhere(math.inf))
            with code.loop(0, x.length) as i:
                square = cost(i, None)
                nearest.value = nearest.value.min(square)
                cells[i * lanes] = cells.load(i * lanes, lanes).min(square)
            worst.value = worst.value.max(nearest.value)
            if limit is not None:
                stop_if(~(worst.value <= limit).any())
        with code.loop(0, x.length) as i:
            worst.value = worst.value.max(cells.load(i * lanes, lanes))
        return worst.value


@kernel
def pairs_kernel(target: Target, walk: Walk) -> Function:
    """pairs(settings, x, x_offsets, y, y_offsets, cells, rows, columns, shrink, grow, out), a listed pair at a time.

    Values are multiplied by `shrink` and their gaps by `grow`, both powers of two, to keep the squares in range.
    """
    code = new_function(target, [*[Array] * 8, DOUBLE, DOUBLE, Array])
    rows, columns, shrink, grow, out = code.args[6:]
    matcher = Matcher(code, walk, 1)
    matcher.gap = lambda a, b: (a * shrink - b * shrink) * grow
    with code.loop(0, out.shape(0)) as pair:
        x, y = matcher.queries[rows.data(INT)[pair]], matcher.references[columns.data(INT)[pair]]
        out.data(DOUBLE)[pair] = matcher.distances(x, y) / (shrink * grow)
    code.finish()
    return code


@kernel
def matrix_kernel(target: Target, walk: Walk) -> Function:
    """matrix(settings, x, x_offsets, y, y_offsets, cells, panel, first_row, columns, out) for the listed columns."""
    code = new_function(target, [*[Array] * 7, INT, Array, Array])
    panel, first_row, columns, out = code.args[6:]
    lanes = lanes_for(target)
    matcher, results = Matcher(code, walk, lanes), code.stack(DOUBLE, lanes)
    with code.loop(0, columns.shape(0), lanes) as start:
        count = (columns.shape(0) - start).min(lanes)
        y = matcher.gather(columns.data(INT) + start, count, aligned(panel, DOUBLE))
        with code.loop(0, out.shape(0)) as row:
            results[0] = matcher.distances(matcher.queries[first_row + row], y)
            with code.loop(0, count) as lane:
                (out.data(BYTE) + row * out.stride(0)).of(DOUBLE)[start + lane] = results[lane]
    code.finish()
    return code
