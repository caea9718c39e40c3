"""The tile source for strings."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import rapidfuzz.distance
from rapidfuzz import process

from howfar import config
from howfar.codegen.tiles import ROW_MULTIPLE
from howfar.engine.collectors import Collector
from howfar.engine.recipe import Recipe
from howfar.engine.rows import Rows
from howfar.engine.source import Floats, TileSource
from howfar.metrics.strings import Scorer

_SAMPLED_STRINGS = 32
# The other scorers take 64 characters of one string at a time.
_CELL_BY_CELL = ("DamerauLevenshtein",)
_CELLS_IN_A_BLOCK = 1 << 19
# RapidFuzz's own threads pay for pairs of this many cells, this many seconds in all, and this many queries each.
_LONG_CELLS, _WORTH_WORKERS, _FEWEST_FOR_A_THREAD = 5000, 2e-3, 8
# RapidFuzz rounds a cutoff that is not a count, so it gets this much more.
_CUTOFF_MARGIN = 1e-6


def one_pair_scorer(recipe: Recipe) -> Callable[[str, str], float]:
    scorer: Scorer = recipe.metric.formula(None, None, **recipe.params)
    return partial(getattr(rapidfuzz.distance, scorer.name).distance, **scorer.keywords)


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
        # Our blocks have 32 strings or more, so a few long ones are shared out more evenly by RapidFuzz itself.
        threads, (n, m) = config.thread_count(), self.shape
        is_lone_block = max(n, m) < ROW_MULTIPLE * threads
        is_uneven = self.queries is not self.references and _FEWEST_FOR_A_THREAD * threads <= n
        if x * y > _LONG_CELLS and n * m * self.pair_seconds > _WORTH_WORKERS and (is_lone_block or is_uneven):
            self.parallel, self._how["workers"] = False, threads
            self.pair_seconds /= threads

    def fill(self, rows: range, columns: range, out: Floats) -> bool:
        strings = _part(self._x, rows)
        # Given one list twice, RapidFuzz computes each pair once.
        others = strings if self.queries is self.references and rows == columns else _part(self._y, columns)
        out[...] = process.cdist(strings, others, **self._how)
        return False

    def scan(self, rows: range, columns: range, collector: Collector) -> None:
        strings, step = _part(self._x, rows), max(_CELLS_IN_A_BLOCK // len(rows), 1)
        for start in columns[::step]:
            cutoff = self._cutoff(collector.bounds[: len(rows)].max())
            others = _part(self._y, range(start, min(start + step, columns.stop)))
            collector.offer(process.cdist(strings, others, score_cutoff=cutoff, **self._how), start)

    def _cutoff(self, loosest: float) -> float | None:
        """RapidFuzz gives up on a pair once it is past the cutoff, and reports one edit more than that, or 1."""
        if self._scorer.counts:
            return int(loosest) if loosest < 2**31 else None
        return loosest + _CUTOFF_MARGIN if loosest + _CUTOFF_MARGIN < 1 else None

    def paired(self, rows: range, out: Floats) -> None:
        out[...] = process.cpdist(_part(self._x, rows), _part(self._y, rows), **self._how)


def _part(strings: Any, span: range) -> list[str]:
    return strings[span.start : span.stop].tolist()  # type: ignore[no-any-return]


def _typical_length(strings: Any) -> float:
    sample = strings[:: len(strings) // _SAMPLED_STRINGS + 1].tolist()
    return sum(map(len, sample)) / max(len(sample), 1)
