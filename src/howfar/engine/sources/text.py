"""The tile source for strings."""

from typing import Any

import numpy as np
import rapidfuzz.distance
from rapidfuzz import process

from howfar.engine.collectors import Collector
from howfar.engine.recipe import Recipe
from howfar.engine.rows import Rows
from howfar.engine.source import Floats, TileSource
from howfar.metrics.strings import Scorer

_SAMPLED_STRINGS = 32
# The other scorers take 64 characters of one string at a time.
_CELL_BY_CELL = ("DamerauLevenshtein",)
_CELLS_IN_A_BLOCK = 1 << 19


class TextSource(TileSource):
    symmetric = True
    row_seconds = 1e-7

    def __init__(self, recipe: Recipe, queries: Rows, references: Rows) -> None:
        super().__init__(recipe, queries, references)
        self._scorer: Scorer = recipe.metric.formula(None, None, **recipe.params)
        self._how: dict[str, Any] = {
            "scorer": getattr(rapidfuzz.distance, self._scorer.name).distance,
            "scorer_kwargs": dict(self._scorer.keywords),
            "dtype": np.float64,
        }
        self._x, self._y = queries.values[:, 0], references.values[:, 0]

    def prepare(self) -> None:
        x, y = (_typical_length(strings) for strings in (self._x, self._y))
        self.pair_seconds = 2e-9 + x * y * (1e-9 if self._scorer.name in _CELL_BY_CELL else 3e-11)

    def fill(self, rows: range, columns: range, out: Floats) -> bool:
        strings = _part(self._x, rows)
        # Given one list twice, RapidFuzz computes each pair once.
        others = strings if self.queries is self.references and rows == columns else _part(self._y, columns)
        out[...] = process.cdist(strings, others, **self._how)
        return False

    def scan(self, rows: range, columns: range, collector: Collector) -> None:
        strings, step = _part(self._x, rows), max(_CELLS_IN_A_BLOCK // len(rows), 1)
        for start in columns[::step]:
            # RapidFuzz gives up on a pair once it is past the cutoff, and reports one edit more than that.
            loosest = collector.bounds[: len(rows)].max()
            cutoff = int(loosest) if self._scorer.counts and loosest < 2**31 else None
            others = _part(self._y, range(start, min(start + step, columns.stop)))
            collector.offer(process.cdist(strings, others, score_cutoff=cutoff, **self._how), start)

    def paired(self, rows: range, out: Floats) -> None:
        out[...] = process.cpdist(_part(self._x, rows), _part(self._y, rows), **self._how)


def _part(strings: Any, span: range) -> list[str]:
    return strings[span.start : span.stop].tolist()  # type: ignore[no-any-return]


def _typical_length(strings: Any) -> float:
    sample = strings[:: len(strings) // _SAMPLED_STRINGS + 1].tolist()
    return sum(map(len, sample)) / max(len(sample), 1)
