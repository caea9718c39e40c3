"""Pictures of how outliers, predictions and segments score."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from howfar.plots.canvas import COLOURS, GREY, label, labels, new_axes

_MOST_POINTS, _MOST_CLASSES = 2000, 20


def ranked_scores(scores: NDArray[Any], flagged: int, first_ids: Sequence[Any]) -> Figure:
    """Draw scores that are sorted from the highest down, of which the first `flagged` stand out."""
    figure, axes = new_axes("Outlier scores, from the strangest row down")
    ranks = np.unique(np.geomspace(1, len(scores), _MOST_POINTS).round().astype(int))
    for shown, colour, name in (
        (ranks[ranks <= flagged], COLOURS[3], "flagged"),
        (ranks[ranks > flagged], GREY, "not"),
    ):
        axes.scatter(shown, scores[shown - 1], s=12, color=colour, linewidths=0, label=name)
    for rank, (one, score) in enumerate(zip(first_ids, scores, strict=False), 1):
        axes.annotate(label(one, 12), (rank, score), (3, 3), textcoords="offset points", fontsize=8)
    axes.set(xscale="log", xlabel="rank", ylabel="score")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.legend(frameon=False, fontsize=9)
    return figure


def against_no_structure(counts: NDArray[Any], real: NDArray[Any], copies: NDArray[Any], measure: str) -> Figure:
    """Draw a measure for each number of segments, beside its values in copies x counts of structureless data."""
    figure, axes = new_axes("Segments, against data that has none")
    dots = axes.plot(counts, copies.T, "o", color=GREY, alpha=0.5, markersize=4)
    line = axes.plot(counts, real, "o-", color=COLOURS[0])
    axes.set(xlabel="segments", ylabel=measure)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.legend([line[0], dots[0]], ["this table", "structureless copies"], frameon=False, fontsize=9)
    return figure


def predicted_against_true(truth: NDArray[Any], predicted: NDArray[Any], name: str) -> Figure:
    figure, axes = new_axes(f"Cross-validated predictions of {name}", height=4.4)
    step = max(len(truth) // _MOST_POINTS, 1)
    axes.scatter(truth[::step], predicted[::step], s=9, color=COLOURS[0], alpha=0.5, linewidths=0)
    axes.axline((truth[0], truth[0]), slope=1, color=GREY, linewidth=1)
    axes.set(xlabel="true", ylabel="predicted")
    return figure


def confusion(truth: NDArray[Any], predicted: NDArray[Any], classes: Sequence[Any], name: str) -> Figure:
    """Draw what the rows of each of the commonest classes were taken for."""
    figure, axes = new_axes(f"Cross-validated predictions of {name}", height=4.4)
    drawn = np.sort(np.argsort(-np.bincount(truth), kind="stable")[:_MOST_CLASSES])
    counts = np.array([np.bincount(predicted[truth == each], minlength=len(classes)) for each in drawn])
    shares = counts[:, drawn] / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for row, column in np.argwhere(counts[:, drawn]):
        colour = "white" if shares[row, column] > 0.5 else "black"
        axes.text(column, row, str(counts[row, drawn[column]]), ha="center", va="center", color=colour, fontsize=8)
    names = labels((classes[each] for each in drawn), 18)
    axes.set_xticks(range(len(names)), names, rotation=30, ha="right")
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="predicted", ylabel="true")
    return figure
