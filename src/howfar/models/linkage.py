"""Trees of merges, in SciPy's format. Only complete and average linkage need every pair in memory."""

from typing import Any

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.cluster.hierarchy import linkage as link
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from howfar.api import answers
from howfar.engine.condensed import condensed
from howfar.engine.memory import check_fits
from howfar.engine.source import TileSource
from howfar.errors import InputError
from howfar.models.algorithms.subsets import between
from howfar.models.algorithms.ward import ward_edges
from howfar.tables.column import Floats, Positions

LINKAGES = ("ward", "average", "complete", "single")
# With more rows than this, the pairs take more than 64 MB.
_FEW_ROWS = 4000


def merges_of(rows: TileSource, linkage: str) -> Floats:
    """For Ward's linkage, the rows are vectors under Euclidean distance."""
    count = rows.shape[0]
    if linkage in ("ward", "single") and count > _FEW_ROWS:
        return _merges_along(ward_edges(rows.references.values) if linkage == "ward" else _spanning_edges(rows), count)
    ways_out = "Ward's and single linkage need no such list, and neither does method='kmedoids'. Or pass sample=."
    # SciPy works on a copy of the list.
    check_fits(count * (count - 1) * 8.5, f"For {linkage} linkage, the list of all pairs of {count:,} rows", ways_out)
    return np.asarray(link(_lengths(condensed(rows)), linkage))


def _lengths(distances: Any) -> Floats:
    if not (distances.min() >= 0 and np.isfinite(distances.max())):
        raise InputError(
            "Some distances are negative, infinite or undefined, so rows cannot be merged. Use another metric."
        )
    return np.asarray(distances)


def _spanning_edges(source: TileSource) -> Floats:
    """Return edges (row, row, length) that hold a minimum spanning tree: Boruvka's, each piece joining its nearest."""
    count = source.shape[0]
    pieces, edges = np.arange(count), np.empty((0, 3))
    while pieces.any():
        gaps, partners = _nearest_outside(source, pieces)
        order = np.lexsort((gaps, pieces))
        rows = order[np.unique(pieces[order], return_index=True)[1]]
        edges = np.vstack([edges, np.column_stack([rows, partners[rows], _lengths(gaps[rows])])])
        pieces = _pieces(edges[:, 0].astype(np.int64), edges[:, 1].astype(np.int64), count)
    return edges


def _nearest_outside(source: TileSource, pieces: Positions) -> tuple[Floats, Positions]:
    """Return each row's nearest row in another piece. Two pieces' numbers differ in some bit: search across each."""
    if pieces.max() == len(pieces) - 1:
        distances, indices = answers.neighbors(source, 1)
        return distances[:, 0], indices[:, 0]
    gaps, partners = np.full(len(pieces), np.inf), np.zeros(len(pieces), np.int64)
    for bit in range(int(pieces.max()).bit_length()):
        ones, zeros = (np.flatnonzero((pieces >> bit & 1) == value) for value in (1, 0))
        for rows, others in ((ones, zeros), (zeros, ones)):
            distances, indices = answers.neighbors(between(source, rows, others), 1)
            nearer = distances[:, 0] < gaps[rows]
            gaps[rows[nearer]], partners[rows[nearer]] = distances[nearer, 0], others[indices[nearer, 0]]
    return gaps, partners


def _pieces(first: Positions, second: Positions, count: int) -> Positions:
    links = coo_array((np.ones(len(first)), (first, second)), (count, count))
    return np.asarray(connected_components(links, directed=False)[1], np.int64)


def _merges_along(edges: Floats, count: int) -> Floats:
    pieces, merges = DisjointSet(range(count)), []
    nodes = list(range(count))
    for first, second, length in edges[np.argsort(edges[:, 2], kind="stable")].tolist():
        a, b = pieces[int(first)], pieces[int(second)]
        if pieces.merge(a, b):
            merges.append((*sorted((nodes[a], nodes[b])), length, pieces.subset_size(a)))
            nodes[pieces[a]] = count + len(merges) - 1
    return np.array(merges, np.float64)


def cut(merges: Floats, k: int) -> Positions:
    """Return each row's segment after all merges but the last k - 1. There are k of them even where merges tie."""
    count = len(merges) + 1
    children = merges[: count - k, :2].astype(np.int64).ravel()
    return _pieces(children, count + np.arange(len(children)) // 2, 2 * count - k)[:count]
