"""Pictures of rows: their matrix, their map, and the spread of their distances."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from howfar.plots.canvas import COLOURS, GREY, label, labels, new_axes

_MOST_LABELS = 40


def similar_order(matrix: NDArray[Any]) -> NDArray[np.int64]:
    """Return an order of a square matrix's rows in which near ones are side by side."""
    from scipy.cluster.hierarchy import leaves_list, linkage

    pairs = _as_lengths(matrix)[np.triu_indices(len(matrix), 1)]
    return np.asarray(leaves_list(linkage(pairs, "average", optimal_ordering=len(matrix) <= 300)))


def heat_map(matrix: NDArray[Any], ids: Sequence[Any], title: str = "Distances, with near rows together") -> Figure:
    order = similar_order(matrix)
    figure, axes = new_axes(title, height=5)
    image = axes.imshow(np.ma.masked_invalid(matrix[np.ix_(order, order)]), cmap="viridis", interpolation="nearest")
    figure.colorbar(image, shrink=0.7, label="distance")
    names = labels((ids[row] for row in order), 16) if len(order) <= _MOST_LABELS else []
    axes.set_xticks(range(len(names)), names, rotation=90, fontsize=7)
    axes.set_yticks(range(len(names)), names, fontsize=7)
    return figure


def flatten(matrix: NDArray[Any]) -> tuple[NDArray[np.float64], float]:
    """Return points in the plane, by classical scaling, and the correlation of their distances with the matrix's."""
    from scipy.linalg import eigh
    from scipy.spatial.distance import pdist

    lengths, count = _as_lengths(matrix), len(matrix)
    products = -0.5 * lengths**2
    products -= products.mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    values, vectors = eigh(products, subset_by_index=(count - 2, count - 1))
    points = (vectors * np.sqrt(np.maximum(values, 0)))[:, ::-1]
    true, drawn = lengths[np.triu_indices(count, 1)], pdist(points)
    return points, float(np.corrcoef(true, drawn)[0, 1]) if true.std() and drawn.std() else 0.0


def row_map(
    points: NDArray[Any], values: NDArray[Any] | None = None, groups: Sequence[Any] = (), name: str = "", note: str = ""
) -> Figure:
    """Draw points. `values` are positions in `groups` or, without groups, numbers. NaN is drawn in grey."""
    figure, axes = new_axes("Map of the rows" + f", by {name}" * bool(name), height=4.8)
    style: dict[str, Any] = {"s": 9 if len(points) > 300 else 22, "linewidths": 0, "alpha": 0.8}
    rest = np.ones(len(points), bool)
    if values is not None and groups:
        largest = np.argsort(-np.bincount(values[~np.isnan(values)].astype(int)), kind="stable")[: len(COLOURS)]
        drawn = [group for group in largest if (values == group).any()]
        marks = [axes.scatter(*points[values == g].T, color=c, **style) for g, c in zip(drawn, COLOURS, strict=False)]
        names = labels(groups[group] for group in drawn)
        figure.legend(marks, names, loc="outside lower center", ncols=2, frameon=False, fontsize=9, markerscale=1.6)
        rest = ~np.isin(values, drawn)
    elif values is not None:
        rest = np.isnan(values)
        dots = axes.scatter(points[~rest, 0], points[~rest, 1], c=values[~rest], **style)
        figure.colorbar(dots, shrink=0.7, label=label(name))
    axes.scatter(*points[rest].T, color=COLOURS[0] if values is None else GREY, zorder=0, **style)
    axes.set(xticks=[], yticks=[])
    axes.set_xlabel(note, fontsize=9)
    axes.set_aspect("equal", adjustable="datalim")
    return figure


def distance_spread(pairs: NDArray[Any], nearest: NDArray[Any]) -> Figure:
    """Draw the distances of random pairs beside those of nearest neighbours. Little overlap is a good sign."""
    figure, axes = new_axes("How far apart rows are")
    pairs, nearest = pairs[np.isfinite(pairs)], nearest[np.isfinite(nearest)]
    both = np.concatenate([[0], pairs, nearest])
    # A few extreme rows must not squeeze the rest into one bar.
    edges = np.histogram_bin_edges(both, 60, (both.min(), np.quantile(both, 0.995)))
    for values, name, colour in ((pairs, "any two rows", GREY), (nearest, "a row and its nearest", COLOURS[0])):
        counts = np.histogram(values, edges)[0]
        axes.stairs(counts / max(len(values), 1), edges, fill=True, color=colour, alpha=0.7, label=name)
    axes.set(xlabel="distance", ylabel="share of pairs")
    axes.legend(frameon=False, fontsize=9)
    return figure


def _as_lengths(matrix: NDArray[Any]) -> NDArray[np.float64]:
    """Return a matrix as clustering and scaling need it: symmetric, from 0 to 1, with a zero diagonal."""
    finite = np.isfinite(matrix)
    lengths = np.where(finite, matrix, matrix[finite].max(initial=0)) / 2
    lengths = lengths + lengths.T
    lengths -= lengths.min(initial=0)
    np.fill_diagonal(lengths, 0)
    return np.asarray(lengths / (lengths.max() or 1), np.float64)
