"""The tile source for a Python function that cannot be compiled."""

import numbers
from typing import Any

import numpy as np
from numpy.typing import NDArray

from howfar.engine.recipe import Recipe
from howfar.engine.rows import Rows
from howfar.engine.source import Floats, TileSource
from howfar.errors import InputError, InputTypeError

# Sparse rows are handed over as arrays, so only a block of them is ever dense.
_CELLS_AT_ONCE = 1 << 22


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
        self.most_columns = max(_CELLS_AT_ONCE // max(references.values.shape[1], 1), 1)

    def fill(self, rows: range, columns: range, out: Floats) -> bool:
        metric, params = self.recipe.metric, self.recipe.params
        block, ys = np.empty(out.shape, self.dtype), [self._read(self.references, column) for column in columns]
        for i, row in enumerate(rows):
            x = self._read(self.queries, row)
            for j, y in enumerate(ys):
                value = metric.formula(x, y, **params)
                if not (isinstance(value, numbers.Real) or _is_one_number(np.asarray(value))):
                    raise InputTypeError(f"The metric {metric.name} must return one number, not {value!r}.")
                block[i, j] = value
        np.clip(block, *metric.range, out=block)
        out[...] = block
        return self.settle(out)

    def _read(self, side: Rows, row: int) -> Any:
        """Return a row that the function cannot change, and whose layout is the same whatever the caller's."""
        item = side.item(row)
        if isinstance(item, np.ndarray):
            item = np.array(item, self._row_dtype, order="C")
            item.flags.writeable = False
        return item


def _is_one_number(value: NDArray[Any]) -> bool:
    return value.shape == () and value.dtype.kind in "biuf"
