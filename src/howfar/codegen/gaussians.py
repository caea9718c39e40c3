"""Kernels that fit Gaussians to samples, and compare them. metrics/gaussians.py has their layout.

They work on triangular factors, where each distance is a sum of terms that are never negative. The textbook's traces
and determinants would cancel for Gaussians that are alike.
"""

import math
from collections.abc import Callable

from howfar.codegen.builder import DOUBLE, INT, Array, Function, Operand, Pointer, Value
from howfar.codegen.elementary import FUNCTIONS
from howfar.codegen.jit import kernel, new_function
from howfar.codegen.packing import aligned
from howfar.codegen.target import Target

log, log1p = FUNCTIONS["log"], FUNCTIONS["log1p"]
# The rows that follow a factor's.
MEAN, MEAN_REST, DIAGONAL_REST = AFTER_FACTOR = range(-3, 0)
LANES = 8
# A sample is ordinary if its spreads are within this factor of 1, and its standardised factor's condition is lower.
_WIDEST, _WORST_CONDITION = 1e100, 1e5


class _Row:
    def __init__(self, start: Pointer, lanes: int) -> None:
        self._start, self._lanes = start, lanes

    def __getitem__(self, column: Value) -> Value:
        return self._start.load(column * self._lanes, self._lanes)

    def __setitem__(self, column: Value, value: Value) -> None:
        self._start[column * self._lanes] = value


class _Panel:
    """A Gaussian in each lane."""

    def __init__(self, start: Pointer, width: Value, lanes: int) -> None:
        self.code, self.start, self.width, self.lanes = start.code, start, width, lanes
        self.zero = self.code.value(0, DOUBLE).splat(lanes)

    def __getitem__(self, row: Operand) -> _Row:
        position = self.width + (len(AFTER_FACTOR) + row) if isinstance(row, int) else row
        return _Row(self.start + position * self.width * self.lanes, self.lanes)

    def gather(self, gaussians: Array, positions: Pointer, count: Value) -> None:
        """Spare lanes repeat the last Gaussian."""
        code, width, height = self.code, self.width, gaussians.shape(1)
        each = [gaussians.data(DOUBLE) + positions[(count - 1).min(i)] * height * width for i in range(self.lanes)]
        with (
            code.loop(0, height) as row,
            code.loop(row * width + (row < width).choose(row, 0), (row + 1) * width) as at,
        ):
            for lane, gaussian in enumerate(each):
                self.start[at * self.lanes + lane] = gaussian[at]

    def whitened_square(self, gap: _Row, first: Operand) -> Value:
        """Return the squared length of a gap over the factor. The gap starts at column `first`, and is used up."""
        total = self.code.variable(self.zero)
        with self.code.loop(first, self.width) as i:
            step = gap[i] / self[i][i]
            total.value = step.fma(step, total.value)
            self.add(gap, -step, self[i], i + 1)
        return total.value

    def add(self, row: _Row, times: Value, other: _Row, first: Value) -> None:
        with self.code.loop(first, self.width) as column:
            row[column] = times.fma(other[column], row[column])


def _mean_gap(a: _Panel, b: _Panel) -> _Row:
    with a.code.loop(0, a.width) as i:
        a[MEAN][i] = (a[MEAN][i] - b[MEAN][i]) + (a[MEAN_REST][i] - b[MEAN_REST][i])
    return a[MEAN]


def _diagonal_gap(a: _Panel, b: _Panel, i: Value) -> Value:
    return (a[i][i] - b[i][i]) + (a[DIAGONAL_REST][i] - b[DIAGONAL_REST][i])


def kl(a: _Panel, b: _Panel) -> Value:
    """With T for a's factor over b's: the squares off T's diagonal, and t**2 - 1 - 2 ln t for each t on it."""
    code = a.code
    total = code.variable(b.whitened_square(_mean_gap(a, b), 0))
    with code.loop(0, a.width) as i:
        ratio, excess = a[i][i] / b[i][i], _diagonal_gap(a, b, i) / b[i][i]
        # e - ln(1 + e) cancels for a small e, where its series does not.
        series = a.zero
        for n in range(18, 1, -1):
            series = series.fma(-excess, 1 / n)
        total.value += excess * excess + 2 * (abs(excess) < 0.1).choose(excess * excess * series, excess - log(ratio))
        a.add(a[i], -ratio, b[i], i + 1)
        total.value += b.whitened_square(a[i], i + 1)
    return total.value / 2


def bhattacharyya(a: _Panel, b: _Panel) -> Value:
    """Turn the two factors into that of the covariances' sum, a row at a time. Swapping them changes only signs."""
    code, width, gap, mixed = a.code, a.width, _mean_gap(a, b), b[MEAN]
    total = code.variable(a.zero)
    with code.loop(0, width) as i:
        # A rotation of row i of both leaves what they share in a, and how they differ in b.
        larger = a[i][i].max(b[i][i])
        p, q = a[i][i] / larger, b[i][i] / larger
        length = larger * (p * p + q * q).apply("sqrt")
        cosine, sine = a[i][i] / length, b[i][i] / length
        with code.loop(i + 1, width) as column:
            x, y = a[i][column], b[i][column]
            a[i][column], b[i][column], mixed[column] = cosine * x + sine * y, cosine * y - sine * x, a.zero
        # A reflection then takes in column i of the earlier differences.
        extra = code.variable(a.zero)
        with code.loop(0, i) as j:
            b[j][i] = share = b[j][i] / length
            extra.value = share.fma(share, extra.value)
            a.add(mixed, share, b[j], i + 1)
        growth = (1 + extra.value).apply("sqrt")
        with code.loop(i + 1, width) as column:
            turned = (a[i][column] + mixed[column]) / growth
            a[i][column], mixed[column] = turned, (a[i][column] + turned) / (1 + growth)
        with code.loop(0, i) as j:
            a.add(b[j], -b[j][i], mixed, i + 1)

        step, apart = gap[i] / (length * growth), _diagonal_gap(a, b, i) / length
        a.add(gap, -step, a[i], i + 1)
        total.value += step * step / 4 + log1p((apart * apart + extra.value) / (cosine * sine * 2)) / 2
    return total.value


@kernel
def pairs_kernel(target: Target, measure: Callable[[_Panel, _Panel], Value], lanes: int) -> Function:
    """pairs(a, b, in_a, in_b, out, scratch) for the listed positions. `scratch` holds two panels."""
    code = new_function(target, [Array] * 6)
    a, b, in_a, in_b, out, scratch = code.args
    width, results = a.shape(2), code.stack(DOUBLE, lanes)
    panels = [_Panel(aligned(scratch, DOUBLE) + a.shape(1) * width * (side * lanes), width, lanes) for side in range(2)]
    with code.loop(0, out.shape(0), lanes) as first:
        count = (out.shape(0) - first).min(lanes)
        for panel, gaussians, positions in zip(panels, (a, b), (in_a, in_b), strict=True):
            panel.gather(gaussians, positions.data(INT) + first, count)
        distances = measure(*panels)
        results[0] = (distances == distances).choose(distances, math.inf)  # only an overflow gives NaN
        with code.loop(0, count) as lane:
            out.data(DOUBLE)[first + lane] = results[lane]
    code.finish()
    return code


def _fit(points: Pointer, count: Value, gaussian: _Panel, scratch: Pointer) -> Value:
    """Fit one sample by modified Gram-Schmidt on its centred columns, and return whether it is ordinary."""
    code, width = gaussian.code, gaussian.width
    vectors, size = (count + (LANES - 1)) // LANES, count.to(DOUBLE)
    spreads, spare = _Row(scratch, 1), _Row(scratch + width, 1)

    def start_of(column: Value) -> Pointer:
        return scratch + (width * 2 + column * vectors * LANES)

    def summed(term: Callable[[Value], Value]) -> Value:
        total = code.variable(gaussian.zero.splat(LANES))
        with code.loop(0, vectors) as at:
            total.value += term(at)
        return total.value.fold(Value.__add__)

    def covariance(one: _Row, other: _Row) -> Value:
        return summed(lambda at: one[at] * other[at]) / (size - 1)

    with code.loop(0, width) as i:
        column = _Row(start_of(i), LANES)
        column[vectors - 1] = gaussian.zero.splat(LANES)
        with code.loop(0, count) as point:
            start_of(i)[point] = points[point * width + i]
        for part in (MEAN, MEAN_REST):
            gaussian[part][i] = mean = summed(column.__getitem__) / size
            with code.loop(0, vectors) as at:
                column[at] = (code.lane_numbers(LANES) + at * LANES < count).choose(column[at] - mean, 0.0)
        spreads[i] = covariance(column, column).apply("sqrt")
    with code.loop(0, width) as i:
        column = _Row(start_of(i), LANES)
        variance = covariance(column, column)
        gaussian[i][i] = variance.apply("sqrt")
        with code.loop(i + 1, width) as j:
            later = _Row(start_of(j), LANES)
            slope = covariance(column, later) / variance
            gaussian[i][j] = slope * gaussian[i][i]
            with code.loop(0, vectors) as at:
                later[at] = column[at].fma(-slope, later[at])

    inflation = code.variable(gaussian.zero)  # the trace of the correlations' inverse
    with code.loop(0, width) as i:
        with code.loop(i, width) as j:
            spare[j] = (j == i).choose(spreads[i], 0.0)
        is_in_range = (spreads[i] < _WIDEST) & (spreads[i] > 1 / _WIDEST)
        inflation.value += is_in_range.choose(gaussian.whitened_square(spare, i), math.inf)
    is_ordinary: Value = inflation.value * width.to(DOUBLE) < _WORST_CONDITION**2
    return is_ordinary


@kernel
def fit_kernel(target: Target) -> Function:
    """fit(points, offsets, most, out, scratch): fit the ordinary samples of up to `most` points.

    `out` starts as zeros, and the other samples get NaN first in theirs. `scratch` has LANES + 2 points to spare.
    """
    code = new_function(target, [Array, Array, INT, Array, Array])
    points, offsets, most, out, scratch = code.args
    width = out.shape(2)
    with code.loop(0, out.shape(0)) as sample:
        first, place = offsets.data(INT)[sample], out.data(DOUBLE) + sample * out.shape(1) * width
        count, is_fitted = offsets.data(INT)[sample + 1] - first, code.variable(0)
        with code.when((count > width) & (count <= most)):
            mine = points.data(DOUBLE) + first * width
            is_fitted.value = _fit(mine, count, _Panel(place, width, 1), scratch.data(DOUBLE)).to(INT)
        with code.when(is_fitted.value == 0):
            place[0] = math.nan
    code.finish()
    return code
