"""The tile source for series."""

from typing import Any, NamedTuple

import numpy as np

from howfar import config
from howfar.codegen import series, series_search
from howfar.codegen.series import Setting, Walk
from howfar.codegen.target import target
from howfar.codegen.tiles import ROW_MULTIPLE
from howfar.engine.collectors import Collector, Integers
from howfar.engine.kinds import SeriesRows
from howfar.engine.recipe import Recipe
from howfar.engine.rows import DOUBLE, SINGLE
from howfar.engine.source import Floats, Kept, TileSource
from howfar.engine.sources import point_sets
from howfar.formula.matching import Matching

_CELL_SECONDS = 1.6e-9  # for one lane or for all
_NO_WINDOW = 1 << 40
# Gathering one step of a panel takes as long as this many cells.
_CELLS_TO_GATHER = 8
# After a block in which the bounds cost more than they saved, this many blocks do without them.
_BLOCKS_WITHOUT_BOUNDS = 6
_USUAL_SAVING = 4
_SPARE = 8
# A smaller distance may have lost its squares to underflow. Only values outside _ORDINARY can give one, or overflow.
_SMALLEST_SAFE, _ORDINARY, _RESCALING = 1e-140, (1e-120, 1e120), 2.0**600


class Steps(NamedTuple):
    """One side's series as the kernels read them."""

    values: Floats
    offsets: Integers
    lengths: Integers
    longest: int
    is_ordinary: bool

    @classmethod
    def of(cls, rows: SeriesRows, skips_gaps: bool) -> "Steps":
        rows = rows.without_gaps(skips_gaps)
        values, offsets = np.asarray(rows.values, DOUBLE), rows.offsets
        sizes, lengths = np.abs(values), np.diff(offsets)
        is_ordinary = sizes.max(initial=0) < _ORDINARY[1] and not sizes[sizes < _ORDINARY[0]].any()
        return cls(values, offsets, lengths, int(lengths.max(initial=0)), bool(is_ordinary))

    def of_row(self, row: int) -> Floats:
        return self.values[self.offsets[row] : self.offsets[row + 1]]


class SeriesSource(TileSource):
    symmetric = True

    def __init__(self, recipe: Recipe, queries: SeriesRows, references: SeriesRows, kept: Kept | None = None) -> None:
        super().__init__(recipe, queries, references)
        matching: Matching = recipe.metric.formula(None, None, **recipe.params)
        kept = {} if kept is None else kept
        if Steps not in kept:
            kept[Steps] = Steps.of(references, recipe.skips_gaps)
        self._y: Steps = kept[Steps]
        self._x = self._y if queries is references else Steps.of(queries, recipe.skips_gaps)
        self._target = target(config.current().instructions)
        self._lanes, self._resting = series.lanes_for(self._target), 0
        self._uses_bounds = config.current().shortcuts and self._x.is_ordinary and self._y.is_ordinary
        channels = (references if len(references.values) else queries).values.shape[1]
        self._walk = Walk(matching.total == "sum", matching.in_order, channels)
        self._window = _NO_WINDOW if matching.window is None else min(matching.window, _NO_WINDOW)

        self._settings = np.empty(len(Setting))
        self._settings[Setting.WINDOW], self._settings[Setting.ROUNDS_TO_SINGLE] = self._window, self.dtype == SINGLE
        self._settings[Setting.UNDEFINED] = recipe.unrelated if recipe.undefined == "unrelated" else np.nan
        x_steps, y_steps = (len(side.values) / max(len(side.lengths), 1) + 1 for side in (self._x, self._y))
        self._band = min(x_steps, 2 * self._window + 1)
        self._walk_seconds = self.pair_seconds = self._band * y_steps * channels * _CELL_SECONDS
        self._search_seconds = point_sets.seconds((x_steps + y_steps) * channels)

    def prepare(self) -> None:
        """`paired` does not prepare, and walks once for each pair. A block walks once for each panel."""
        self.pair_seconds = self._walk_seconds / min(self._lanes, max(self.shape))
        self.parallel = not self._searches_points()  # which has threads of its own

    def _searches_points(self) -> bool:
        """Return whether the rows are sets of so many points that searching them beats walking them."""
        can = self._uses_bounds and not self._walk.in_order and self._walk.channels <= point_sets.MOST_CHANNELS
        return can and self.pair_seconds > self._search_seconds

    def for_search(self, k: int | None, radius: float | None) -> TileSource:
        self.prepare()
        if self._uses_bounds and self.parallel:
            self.symmetric = False  # a bound is one query's own
            self.pair_seconds /= _USUAL_SAVING
        return self

    def fill(self, rows: range, columns: range, out: Floats) -> bool:
        x, y = np.arange(rows.start, rows.stop), np.arange(columns.start, columns.stop)
        if not self.parallel or out.size == 1:
            block = self._pairs(np.repeat(x, len(y)), np.tile(y, len(x))).reshape(out.shape)
        else:
            # A pair has the same bits either way round, so the lanes go to the side that fills them.
            is_turned = len(y) < min(len(x), self._lanes)
            block = (
                self._panels(self._y, columns, self._x, x).T if is_turned else self._panels(self._x, rows, self._y, y)
            )
            self._repair(block, x[:, None], y)
        out[...] = block
        return bool(np.isnan(block).any())

    def _panels(self, one_by_one: Steps, rows: range, in_lanes: Steps, columns: Integers) -> Floats:
        # Series of like lengths share a panel, since the longest sets its cost.
        order = np.argsort(in_lanes.lengths[columns], kind="stable")
        found, block = np.empty((2, len(rows), len(columns)))
        arguments = self._arguments(one_by_one, in_lanes, self._lanes)
        series.matrix_kernel(self._target, self._walk)(*arguments, rows.start, columns[order], found)
        block[:, order] = found
        return block

    def paired(self, rows: range, out: Floats) -> None:
        positions = np.arange(rows.start, rows.stop)
        out[...] = self._pairs(positions, positions)

    def scan(self, rows: range, columns: range, collector: Collector) -> None:
        self._resting -= 1
        if not self._uses_bounds or self._resting >= 0 or len(columns) <= ROW_MULTIPLE or not self.parallel:
            super().scan(rows, columns, collector)
            return
        lengths = self._y.lengths[columns.start : columns.stop]
        envelope, work = np.empty((2, lengths.max() * self._walk.channels)), np.empty(2, np.int64)
        series_search.search_kernel(self._target, self._walk)(
            *self._arguments(self._x, self._y, self._lanes), envelope,
            rows.start, rows.stop, columns.start, columns.stop, collector.fields, work,
        )  # fmt: skip
        spent = work[0] * lengths.mean() * _CELLS_TO_GATHER + work[1] * self._band
        if spent > len(rows) * lengths.sum() / self._lanes * self._band:
            self._resting = _BLOCKS_WITHOUT_BOUNDS

    def why_undefined(self, query: int, reference: int) -> str:
        return (
            f"they have {self._x.lengths[query]} and {self._y.lengths[reference]} steps, so no alignment stays within "
            f"window={self._window}. A wider window would give one"
        )

    def _arguments(self, x: Steps, y: Steps, lanes: int) -> list[Any]:
        """Return what every kernel starts with; for several lanes, with room for a panel."""
        sizes = [x.longest + 1] if lanes == 1 else [x.longest + 1, y.longest * self._walk.channels]
        return [self._settings, *x[:2], *y[:2], *(np.empty(size * lanes + _SPARE) for size in sizes)]

    def _pairs(self, rows: Integers, columns: Integers) -> Floats:
        if self._searches_points():
            return np.array(list(map(self._searched_pair, rows, columns)))
        distances = self._scaled_pairs(rows, columns, 1, 1)
        self._repair(distances, rows, columns)
        return distances

    def _searched_pair(self, row: int, column: int) -> float:
        x, y = self._x.of_row(row), self._y.of_row(column)
        distance = point_sets.hausdorff(x, y) if len(x) and len(y) else self._settings[Setting.UNDEFINED]
        with np.errstate(over="ignore"):
            return float(self.dtype.type(distance))

    def _scaled_pairs(self, rows: Integers, columns: Integers, shrink: float, grow: float) -> Floats:
        out = np.empty(len(rows))
        series.pairs_kernel(self._target, self._walk)(
            *self._arguments(self._x, self._y, 1), rows, columns, shrink, grow, out
        )
        return out

    def _repair(self, distances: Floats, rows: Integers, columns: Integers) -> None:
        """Compute again, rescaled, the pairs whose squares may have left the range of floats."""
        if self._x.is_ordinary and self._y.is_ordinary:
            return
        rows, columns = np.broadcast_arrays(rows, columns)
        huge, tiny = distances == np.inf, distances < _SMALLEST_SAFE
        distances[huge] = self._scaled_pairs(rows[huge], columns[huge], 1 / _RESCALING, 1)
        distances[tiny] = self._scaled_pairs(rows[tiny], columns[tiny], 1, _RESCALING)
