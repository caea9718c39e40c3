"""Copies of a table that have no segments, and are otherwise as like it as can be.

Skewed columns, correlated columns and categories all give a fine silhouette to rows that form one cloud. So a copy
keeps each column's values, with any valley between two peaks filled, and the rank correlations of the numbers (a
Gaussian copula). What is left is shuffled.
"""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy.optimize import isotonic_regression
from scipy.special import ndtri

from howfar.models.compared import compared_columns
from howfar.models.values import ranks_of
from howfar.tables.column import Column, Floats
from howfar.tables.space import Space
from howfar.tables.table import Table

# The gaps between so few values are those of a scale, such as 1 to 5 stars, and not valleys.
_MOST_STEPS = 20
_PEAKS_TO_TRY = 17
# A few rows beyond a gap in one column are that column's tail, and stay where they are.
_TAIL = 0.05
# Chance makes valleys of up to about this many times the root of the number of values. They stay too.
_CHANCE_DIP = 1.5


class Structureless:
    def __init__(self, space: Space) -> None:
        self._table, self._is_text = space.table, space.view.metric.takes == "text"
        compared = compared_columns(space)
        self._labelled = [column for column in compared if column.labels is not None]
        self._quantities = {each.name: _with_one_peak(each.values) for each in compared if each.labels is None}
        scores = [_normal_scores(space.table.columns[name].values) for name in self._quantities]
        _, widths, axes = np.linalg.svd(np.column_stack(scores or [np.zeros(1)]), full_matrices=False)
        self._mixing = widths[:, None] * axes

    def draw(self, random: np.random.Generator) -> Table:
        count, columns = len(self._table), dict(self._table.columns)
        cloud = random.normal(size=(count, len(self._mixing))) @ self._mixing
        for (name, ordered), scores in zip(self._quantities.items(), cloud.T, strict=False):
            present = random.permutation(count)[: len(ordered)]
            values = np.full(count, np.nan)
            values[present[np.argsort(scores[present])]] = ordered
            columns[name] = replace(columns[name], values=values)
        for column in self._labelled:
            has_pieces = self._is_text or column.kind == "set"
            columns[column.name] = _dealt(column, random) if has_pieces else column.take(random.permutation(count))
        return replace(self._table, columns=columns)


def _normal_scores(values: Floats) -> Floats:
    ranks = ranks_of(values)
    return np.where(ranks > 0, ndtri(ranks / (np.count_nonzero(ranks) + 1)), 0)


def _with_one_peak(values: Floats) -> Floats:
    """Return the values in order, moved as little as gives them one peak: their spacings fall, and then rise."""
    ordered = np.sort(values[~np.isnan(values)])
    tail = int(_TAIL * len(ordered))
    body = ordered[tail : len(ordered) - tail]
    spacings = np.diff(body)
    if np.count_nonzero(spacings) < min(_MOST_STEPS, len(body) / 2 + 1):
        return ordered

    def peaking_at(peak: int) -> Floats:
        sides = (isotonic_regression(spacings[:peak], increasing=False), isotonic_regression(spacings[peak:]))
        moved = np.cumsum(np.concatenate([body[:1], *(side.x for side in sides)]))
        return np.asarray(np.minimum(moved, body[-1]))

    def passed(moved: Floats) -> int:
        """Return the most values that any one has moved past."""
        places = np.arange(len(body))
        return int(np.abs(np.clip(places, body.searchsorted(moved), body.searchsorted(moved, "right")) - places).max())

    # Most columns have one peak near their middle, which the first tries show.
    peaks = np.linspace(1, len(spacings) - 1, _PEAKS_TO_TRY).astype(int)
    best, fewest = body, len(body)
    for moved in map(peaking_at, peaks[np.argsort(np.abs(2 * peaks - len(spacings)), kind="stable")]):
        if (count := passed(moved)) <= _CHANCE_DIP * np.sqrt(len(body)):
            return ordered
        best, fewest = (moved, count) if count < fewest else (best, fewest)
    body[:] = best
    return ordered


def _dealt(column: Column, random: np.random.Generator) -> Column:
    """Deal out anew the letters of strings, or the items of sets. Each row keeps its number of them."""
    assert column.labels is not None
    separator = column.spelling.separator if column.kind == "set" else None
    rows = [text.split(separator) if separator else list(text) for text in column.labels.texts.gather(column.values)]
    pack = [piece for row in rows for piece in row]
    random.shuffle(pack)
    ends = np.cumsum([len(row) for row in rows])
    texts = [(separator or "").join(pack[end - len(row) : end]) for row, end in zip(rows, ends, strict=True)]
    return replace(Column.of_text(pl.Series(column.name, texts), column.kind), spelling=column.spelling)
