"""Ward's linkage in linear memory, by rounds of searches.

A merged group is never nearer to a third than the nearer of its parts was. So all groups that are each other's nearest
can merge at once, and only those whose nearest has changed need search again.
"""

from typing import Any

import numpy as np

from howfar.api import calls
from howfar.engine.collectors import Integers
from howfar.engine.sums import Doubles


def _added_squares(x: Any, y: Any) -> Any:
    """What a merge adds to the sum of squares. A group is its mean, and then 1 / its size."""
    return np.sum((x[:-1] - y[:-1]) ** 2) / (x[-1] + y[-1])


def ward_edges(vectors: Doubles) -> Doubles:
    """Return an edge (row, row, height) for each merge, with a row from each of its groups."""
    edges, rows, groups = _without_copies(vectors)
    nearest, costs, is_stale = np.zeros(len(rows), np.int64), np.zeros(len(rows)), np.ones(len(rows), bool)
    while len(rows) > 1:
        (stale,), places = np.nonzero(is_stale), np.arange(len(rows))
        costs[stale], nearest[stale] = _nearest_others(groups, stale)
        (first,) = np.nonzero((nearest[nearest] == places) & (places < nearest))
        second = nearest[first]
        edges.append(np.column_stack([rows[first], rows[second], np.sqrt(2 * costs[first])]))

        sizes = 1 / groups[first, -1:] + 1 / groups[second, -1:]
        groups[first] += (groups[second] - groups[first]) / (groups[second, -1:] * sizes)
        groups[first, -1:] = 1 / sizes
        has_merged, is_kept = np.zeros(len(rows), bool), np.ones(len(rows), bool)
        has_merged[first], has_merged[second], is_kept[second] = True, True, False
        # Ties between old answers and new ones can leave no such pair. Fresh answers always have one.
        is_stale = (has_merged[nearest] | (not len(first)))[is_kept]
        nearest = (np.cumsum(is_kept) - 1)[nearest[is_kept]]
        rows, groups, costs = rows[is_kept], groups[is_kept], costs[is_kept]
    return np.vstack(edges)


def _without_copies(vectors: Doubles) -> tuple[list[Doubles], Integers, Doubles]:
    """Merge equal rows, which would take a round each. Return those edges, a row of each group, and the groups."""
    cells = np.ascontiguousarray(vectors + 0.0).view(f"V{vectors.shape[1] * 8}")[:, 0]
    _, firsts, numbers, sizes = np.unique(cells, return_index=True, return_inverse=True, return_counts=True)
    (copies,) = np.nonzero(firsts[numbers] != np.arange(len(vectors)))
    edges = np.column_stack([firsts[numbers[copies]], copies, np.zeros(len(copies))])
    # Ties go to the earlier row, so evenly spaced rows in their order would merge one pair in a round.
    order = np.random.default_rng(0).permutation(len(firsts))
    return [edges], firsts[order], np.column_stack([vectors[firsts[order]], 1 / sizes[order]])


def _nearest_others(groups: Doubles, places: Integers) -> tuple[Doubles, Integers]:
    if len(places) == len(groups):
        costs, others = calls.neighbors(groups, k=1, metric=_added_squares)
        return costs[:, 0], others[:, 0]
    costs, others = calls.neighbors(groups[places], groups, k=2, metric=_added_squares)
    picks = np.arange(len(places)), (others[:, 0] == places).astype(np.int64)
    return costs[picks], others[picks]
