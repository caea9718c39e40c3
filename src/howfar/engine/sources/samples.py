"""The tile source for samples. Each is fitted once, and pairs compare the fitted Gaussians."""

from typing import Any

import numpy as np

from howfar.engine.collectors import Integers
from howfar.engine.kinds import SeriesRows
from howfar.engine.recipe import Recipe
from howfar.engine.source import Floats, Kept, TileSource
from howfar.engine.sources import gaussians
from howfar.errors import InputError, UndefinedError
from howfar.metrics.gaussians import Comparison

# For each cell of a covariance: in a kernel, and in an SVD.
_CELL_SECONDS, _SVD_SECONDS = 3e-9, 2e-7


class SampleSource(TileSource):
    most_rows, most_columns = 128, 2048  # a block lists its pairs

    def __init__(self, recipe: Recipe, queries: SeriesRows, references: SeriesRows, kept: Kept | None = None) -> None:
        super().__init__(recipe, queries, references)
        self._comparison: Comparison = recipe.metric.formula(None, None, **recipe.params)
        kept = {} if kept is None else kept
        if SampleSource not in kept:
            kept[SampleSource] = self._fitted(references)
        self._y: Floats = kept[SampleSource]
        self._x = self._y if queries is references else self._fitted(queries)
        self.symmetric = "symmetry" in recipe.metric.satisfies
        cell_seconds = _CELL_SECONDS if self._comparison.needs_inverse else _SVD_SECONDS
        self.pair_seconds = (references.values.shape[1] ** 2 + 2) * cell_seconds

    def _fitted(self, rows: SeriesRows) -> Floats:
        """A sample that has no Gaussian gets NaN."""
        names = rows.columns if rows.values.shape[1] > 1 else None  # a table's columns are points
        whole = rows.without_gaps(self.recipe.skips_gaps)

        def fit_unusual(row: int) -> Any:
            try:
                return self._comparison.fit(whole.one(row).values, names, f"the points in {rows.describe_row(row)}")
            except InputError as error:
                if self.recipe.undefined == "error":
                    raise UndefinedError(str(error)) from None
                return np.nan

        return gaussians.fit(whole.values, whole.offsets, self._comparison, fit_unusual)

    def fill(self, rows: range, columns: range, out: Floats) -> bool:
        x, y = np.arange(rows.start, rows.stop), np.arange(columns.start, columns.stop)
        out[...] = self._pairs(np.repeat(x, len(y)), np.tile(y, len(x))).reshape(out.shape)
        return self.settle(out)

    def paired(self, rows: range, out: Floats) -> None:
        positions = np.arange(rows.start, rows.stop)
        out[...] = self._pairs(positions, positions)
        self.settle(out)

    def _pairs(self, x: Integers, y: Integers) -> Floats:
        distances = np.full(len(x), np.nan, self.dtype)
        is_defined = ~(np.isnan(self._x[:, 0, 0][x]) | np.isnan(self._y[:, 0, 0][y]))
        if is_defined.any():
            found = gaussians.compare(self._comparison.measure, self._x, self._y, x[is_defined], y[is_defined])
            with np.errstate(over="ignore"):
                distances[is_defined] = found
        return distances
