"""The tile source for a Python function that cannot be compiled."""

import numbers
from typing import Any

import numpy as np
from numpy.typing import NDArray

from howfar.engine.recipe import Recipe
from howfar.engine.rows import Rows
from howfar.engine.source import Floats, TileSource
from howfar.errors import InputError, InputTypeError


class PairByPair(TileSource):
    parallel = False
    pair_seconds = 1e-5

    def __init__(self, recipe: Recipe, queries: Rows, references: Rows) -> None:
        super().__init__(recipe, queries, references)
        if recipe.skips_gaps:
            raise InputError(
                f"missing='skip' must know which sums to rescale, so it needs a function that can be compiled, and "
                f"{recipe.metric.name} cannot be. Fill the gaps first, or rewrite it with NumPy's functions."
            )
        self.check_cells()
        self._row_dtype = np.dtype(bool) if queries.values.dtype == references.values.dtype == bool else self.dtype

    def fill(self, rows: range, columns: range, out: Floats) -> bool:
        metric, params = self.recipe.metric, self.recipe.params
        block, ys = np.empty(out.shape, self.dtype), self._read(self.references, columns)
        for i, x in enumerate(self._read(self.queries, rows)):
            for j, y in enumerate(ys):
                value = metric.formula(x, y, **params)
                if not (isinstance(value, numbers.Real) or _is_one_number(np.asarray(value))):
                    raise InputTypeError(f"The metric {metric.name} must return one number, not {value!r}.")
                block[i, j] = value
        np.clip(block, *metric.range, out=block)
        undefined = np.isnan(block)
        out[...] = np.where(undefined, self.recipe.unrelated, block) if self.recipe.undefined == "unrelated" else block
        return bool(undefined.any())

    def _read(self, side: Rows, rows: range) -> list[NDArray[Any]]:
        """Return rows that the function cannot change, and whose layout is the same whatever the caller's."""
        copy = np.array(side.values[rows.start : rows.stop], self._row_dtype, order="C")
        copy.flags.writeable = False
        return list(copy)


def _is_one_number(value: NDArray[Any]) -> bool:
    return value.shape == () and value.dtype.kind in "biuf"
