"""The tile source for a formula that calls a library on whole arrays, and so is not traced."""

import numpy as np

from howfar.engine.recipe import Recipe
from howfar.engine.rows import DOUBLE, Rows
from howfar.engine.source import Floats, TileSource


class ArraySource(TileSource):
    """The formula gets two float64 arrays that broadcast against each other, with the columns along the last axis."""

    def __init__(self, recipe: Recipe, queries: Rows, references: Rows) -> None:
        super().__init__(recipe, queries, references)
        self.check_cells()
        self.symmetric = "symmetry" in recipe.metric.satisfies

    def fill(self, rows: range, columns: range, out: Floats) -> bool:
        return self._write(_part(self.queries, rows)[:, None], _part(self.references, columns)[None], out)

    def paired(self, rows: range, out: Floats) -> None:
        self._write(_part(self.queries, rows), _part(self.references, rows), out)

    def _write(self, x: Floats, y: Floats, out: Floats) -> bool:
        out[...] = self.recipe.metric.formula(x, y, **self.recipe.params).astype(self.dtype)
        return self.settle(out)


def _part(side: Rows, span: range) -> Floats:
    return np.asarray(side.values[span.start : span.stop], DOUBLE)
