"""Tile sources for some of another source's rows. The metric stays as it was fitted."""

import numpy as np

from howfar.engine.collectors import Integers
from howfar.engine.kinds import SeriesRows
from howfar.engine.rows import Rows
from howfar.engine.source import TileSource


def between(source: TileSource, queries: Integers | None = None, references: Integers | None = None) -> TileSource:
    """Return the source for the queries and the references at these positions. None means all of them."""
    return _like(source, take(source.queries, queries), take(source.references, references))


def among(source: TileSource, positions: Integers) -> TileSource:
    """Return the source for some of the references among themselves."""
    rows = take(source.references, positions)
    return _like(source, rows, rows)


def _like(source: TileSource, queries: Rows, references: Rows) -> TileSource:
    part = source.between(queries, references)
    part.dtype = source.dtype  # which packed or converted rows no longer show
    return part


def take(rows: Rows, positions: Integers | None) -> Rows:
    """Return the rows at these positions."""
    if positions is None:
        return rows
    positions = np.asarray(positions, np.int64)
    if isinstance(rows, SeriesRows):
        lengths = np.diff(rows.offsets)[positions]
        offsets = np.append(0, np.cumsum(lengths))
        steps = np.arange(offsets[-1]) + np.repeat(rows.offsets[positions] - offsets[:-1], lengths)
        taken: Rows = rows.labelled_like(rows, rows.values[steps], offsets=offsets)
    else:
        taken = rows.with_values(rows.values[positions])
    # So that an error names the row that the caller knows.
    taken.ids = positions if rows.ids is None else np.asarray(rows.ids)[positions]
    return taken


def some_rows(count: int, most: int, random: np.random.Generator) -> Integers:
    """Return the positions of up to `most` rows, chosen at random, in order."""
    return np.sort(random.choice(count, min(most, count), replace=False, shuffle=False))
