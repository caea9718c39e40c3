"""How clearly each column, taken alone, goes with a target."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from howfar.diagnose.twins import comparable
from howfar.tables.column import Column, Floats, Positions
from howfar.tables.space import Space

_BINS = 6


def relevance(space: Space, values: NDArray[Any], is_class: bool) -> dict[str, float]:
    """Return for each compared column how many standard deviations above chance its tie to the targets is.

    The two columns of a place both get the larger of theirs.
    """
    target, columns = values if is_class else _binned(values), space.table.columns
    found: dict[str, float] = {}
    for vote in space.view.votes:
        found |= dict.fromkeys(vote, max(_dependence(_codes(columns[name]), target) for name in vote))
    return found


def _codes(column: Column) -> Positions:
    values = comparable(column)
    return np.unique(values, return_inverse=True)[1] if column.labels else _binned(values)


def _binned(values: Floats) -> Positions:
    """Return a bin for each value, and 0 for a gap."""
    is_gap = np.isnan(values)
    present = np.sort(values[~is_gap])
    edges = present[np.arange(1, _BINS) * len(present) // _BINS]
    # In a column of few values an edge is a large part, so an edge that repeats has a bin of its own.
    common = edges[np.searchsorted(present, edges, side="right") - np.searchsorted(present, edges) > 1]
    return np.where(is_gap, 0, 1 + np.searchsorted(edges, values) + np.searchsorted(common, values, side="right"))


def _dependence(mine: Positions, theirs: Positions) -> float:
    """Pearson's test of independence, with Wilson and Hilferty's normal approximation."""
    width = theirs.max() + 1
    seen = np.bincount(mine * width + theirs, minlength=(mine.max() + 1) * width).reshape(-1, width)
    seen = seen[seen.any(axis=1)][:, seen.any(axis=0)]
    if not (freedom := (seen.shape[0] - 1) * (seen.shape[1] - 1)):
        return -np.inf
    expected = np.outer(seen.sum(axis=1), seen.sum(axis=0)) / len(theirs)
    ratio, variance = ((seen - expected) ** 2 / expected).sum() / freedom, 2 / (9 * freedom)
    return float((np.cbrt(ratio) - 1 + variance) / np.sqrt(variance))
