"""The tree of merges that agglomerative segments are cut from."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.cluster import hierarchy

from howfar.plots.canvas import COLOURS, GREY, label, new_axes

_MOST_LEAVES = 40


def dendrogram(merges: NDArray[Any], segments: NDArray[Any], ids: Sequence[Any]) -> Figure:
    """Draw the last merges of a SciPy linkage, coloured by segment. A leaf is an id, or a number of rows."""
    count = len(segments)
    # The segment that all of a node's rows are in, or -1.
    within = np.append(segments, np.zeros(len(merges), int))
    for node, (left, right) in enumerate(merges[:, :2].astype(int), count):
        within[node] = within[left] if within[left] == within[right] else -1
    figure, axes = new_axes("How the rows merge into segments", height=4.2)
    hierarchy.dendrogram(
        merges,
        p=_MOST_LEAVES,
        truncate_mode="lastp",
        ax=axes,
        leaf_rotation=90,
        leaf_font_size=7,
        leaf_label_func=lambda node: label(ids[node], 14) if node < count else f"({merges[node - count, 3]:.0f})",
        link_color_func=lambda node: GREY if within[node] < 0 else COLOURS[within[node] % len(COLOURS)],
    )
    axes.set(ylabel="distance at the merge")
    return figure
