"""The tile source for samples. Each is fitted once, and pairs compare the fitted Gaussians."""

from typing import NamedTuple

import numpy as np

from howfar.engine.collectors import Integers
from howfar.engine.kinds import SeriesRows
from howfar.engine.recipe import Recipe
from howfar.engine.source import Floats, Kept, TileSource
from howfar.errors import InputError, UndefinedError
from howfar.metrics.gaussians import Comparison, Gaussians, stacked

_CELLS_AT_ONCE = 1 << 16
_CELL_SECONDS = 3e-7  # for each cell of a covariance


class Fits(NamedTuple):
    """The Gaussians of one side. `places` has each row's position among them, or -1 for a row that has none."""

    gaussians: Gaussians | None
    places: Integers

    @classmethod
    def of(cls, rows: SeriesRows, comparison: Comparison, recipe: Recipe) -> "Fits":
        rows.check_cells(recipe.skips_gaps)
        fitted: list[Gaussians] = []
        places = np.full(len(rows), -1)
        names = rows.columns if rows.values.shape[1] > 1 else None  # a table's columns are points
        for row in range(len(rows)):
            points = rows.one(row).values
            if recipe.skips_gaps:
                points = points[~np.isnan(points).any(axis=1)]
            try:
                fitted.append(comparison.fit(points, names, f"the points in {rows.describe_row(row)}"))
                places[row] = len(fitted) - 1
            except InputError as error:
                if recipe.undefined == "error":
                    raise UndefinedError(str(error)) from None
        return cls(stacked(fitted) if fitted else None, places)


class SampleSource(TileSource):
    def __init__(self, recipe: Recipe, queries: SeriesRows, references: SeriesRows, kept: Kept | None = None) -> None:
        super().__init__(recipe, queries, references)
        self._comparison: Comparison = recipe.metric.formula(None, None, **recipe.params)
        kept = {} if kept is None else kept
        if Fits not in kept:
            kept[Fits] = Fits.of(references, self._comparison, recipe)
        self._y: Fits = kept[Fits]
        self._x = self._y if queries is references else Fits.of(queries, self._comparison, recipe)
        self.symmetric = "symmetry" in recipe.metric.satisfies
        cells = references.values.shape[1] ** 2
        self.pair_seconds, self._pairs_at_once = cells * _CELL_SECONDS, max(_CELLS_AT_ONCE // cells, 1)

    def fill(self, rows: range, columns: range, out: Floats) -> bool:
        x, y = self._x.places[rows.start : rows.stop], self._y.places[columns.start : columns.stop]
        out[...] = self._pairs(np.repeat(x, len(y)), np.tile(y, len(x))).reshape(out.shape)
        return self.settle(out)

    def paired(self, rows: range, out: Floats) -> None:
        out[...] = self._pairs(self._x.places[rows.start : rows.stop], self._y.places[rows.start : rows.stop])
        self.settle(out)

    def _pairs(self, x: Integers, y: Integers) -> Floats:
        distances, defined = np.full(len(x), np.nan), np.flatnonzero((x >= 0) & (y >= 0))
        a, b = self._x.gaussians, self._y.gaussians
        if a and b:
            for start in range(0, len(defined), self._pairs_at_once):
                some = defined[start : start + self._pairs_at_once]
                distances[some] = self._comparison.between(a.take(x[some]), b.take(y[some]))
        with np.errstate(over="ignore"):
            return distances.astype(self.dtype)
