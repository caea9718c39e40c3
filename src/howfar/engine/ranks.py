"""Tile sources for a metric whose formula sees ranks."""

import numpy as np

from howfar.engine.compiled import Compiled, compile_recipe
from howfar.engine.dense import DenseSource
from howfar.engine.recipe import Recipe
from howfar.engine.rows import Rows, result_dtype
from howfar.engine.source import Floats, Kept, TileSource
from howfar.metrics.ranking import row_ranks, shared_ranks

_CELLS_AT_ONCE = 1 << 17
_SECONDS_FOR_A_CELL = 6e-8


def ranked_source(recipe: Recipe, queries: Rows, references: Rows, kept: Kept | None = None) -> TileSource:
    """Rank each row once; or, where there are gaps to skip, each pair on the columns that it shares."""
    dtype = result_dtype(queries.values, references.values)
    compiled = compile_recipe(recipe, references.values.shape[1], dtype)
    if recipe.skips_gaps and any(np.isnan(side.values).any() for side in (queries, references)):
        return _SharedRanks(recipe, queries, references, compiled)
    store = {} if kept is None else kept
    if ("ranks", dtype) not in store:
        store["ranks", dtype] = _ranked(references, dtype)
    ranked = store["ranks", dtype]
    return DenseSource(recipe, ranked if queries is references else _ranked(queries, dtype), ranked, compiled, kept)


def _ranked(rows: Rows, dtype: np.dtype[np.floating]) -> Rows:
    ranks = np.empty(rows.values.shape, dtype)
    step = max(_CELLS_AT_ONCE // ranks.shape[1], 1)
    for start in range(0, len(ranks), step):
        ranks[start : start + step] = row_ranks(rows.values[start : start + step], dtype)
    return rows.with_values(ranks)


class _SharedRanks(TileSource):
    def __init__(self, recipe: Recipe, queries: Rows, references: Rows, compiled: Compiled) -> None:
        super().__init__(recipe, queries, references)
        self.check_cells()
        self._compiled = compiled
        self.pair_seconds = compiled.width * _SECONDS_FOR_A_CELL
        self.most_rows, self.most_columns = 32, max(_CELLS_AT_ONCE // compiled.width, 32)

    def between(self, queries: Rows, references: Rows) -> "_SharedRanks":
        return _SharedRanks(self.recipe, queries, references, self._compiled)

    def fill(self, rows: range, columns: range, out: Floats) -> bool:
        references = np.asarray(self.references.values[columns.start : columns.stop], self.dtype)
        for row, place in zip(rows, out, strict=True):
            query = np.asarray(self.queries.values[row], self.dtype)
            # Only the query's own columns can be shared, and with ratings they are few.
            present = ~np.isnan(query)
            ranks = np.full((2, *references.shape), np.nan, self.dtype)
            if present.any():
                ranks[:, :, present] = shared_ranks(query[present], references[:, present])
            place[:] = self._distances(ranks)
        return bool(np.isnan(out).any())

    def paired(self, rows: range, out: Floats) -> None:
        x, y = (np.asarray(side.values[rows.start : rows.stop], self.dtype) for side in (self.queries, self.references))
        out[:] = self._distances(shared_ranks(x, y))

    def _distances(self, ranks: Floats) -> Floats:
        found = np.empty(ranks.shape[1], self.dtype)
        source = DenseSource(self.recipe, Rows(ranks[0], "X"), Rows(ranks[1], "Y"), self._compiled)
        source.paired(range(len(found)), found)
        return found
