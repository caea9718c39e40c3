"""From a row's neighbours to a class or a number, and how good such predictions are."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from howfar.errors import InputError, check_choice
from howfar.tables.column import Floats, Positions

VOTES = ("uniform", "distance")
# With more classes than this, each row numbers anew those that its neighbours have.
_CLASSES_PER_NEIGHBOR = 8


class Score(NamedTuple):
    """`error` is the standard error of `value`, and `baseline` is what predictions with no skill would score."""

    name: str
    value: float
    error: float
    baseline: float

    def __str__(self) -> str:
        return f"{self.name} {self.value:.3f} ± {self.error:.3f} (no skill: {self.baseline:.3g})"


def vote_weights(distances: NDArray[Any], vote: str = "uniform") -> Floats:
    """Return each neighbour's share of its row's vote.

    By "distance", shares go as 1 / distance, and equal rows take all. A neighbour at no finite distance has a share
    only if no other has.
    """
    check_choice("vote", vote, VOTES)
    usable = np.isfinite(distances)
    if vote == "uniform" and usable.all():
        return np.full(distances.shape, 1 / distances.shape[1])
    weights = usable * 1.0
    if vote == "distance":
        gaps = np.where(usable, np.asarray(distances, np.float64), np.inf)
        weights = relative_to_nearest(gaps, gaps.min(axis=1, keepdims=True))
    weights[~usable.any(axis=1)] = 1
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def relative_to_nearest(distances: NDArray[Any], nearest: NDArray[Any]) -> Floats:
    """Return 1 / distance on a scale where the nearest neighbour has 1, which cannot overflow."""
    if (nearest < 0).any():
        raise InputError("This metric gives negative values, so 1 / distance is no weight. Use a 'uniform' vote.")
    return np.asarray(
        np.divide(nearest, distances, out=(distances == 0) * 1.0, where=(distances > 0) & (distances < np.inf))
    )


def class_probabilities(classes: Positions, weights: Floats, class_count: int) -> Floats:
    """Return rows x classes. `classes` is rows x k: each neighbour's class, from 0."""
    totals = np.bincount(_cells(classes, class_count).ravel(), weights.ravel(), len(classes) * class_count)
    return np.asarray(totals, np.float64).reshape(-1, class_count)


def _cells(classes: Positions, class_count: int) -> Positions:
    """Return each neighbour's place in a flat table of rows x classes."""
    return np.asarray(classes + np.arange(len(classes))[:, None] * class_count)


def class_support(classes: Positions, weights: Floats) -> Floats:
    """Return rows x k: the share of the vote that each neighbour's class has. Memory does not go with the classes."""
    count, k = int(classes.max(initial=0)) + 1, classes.shape[1]
    if count > _CLASSES_PER_NEIGHBOR * k:
        order = np.argsort(classes, axis=1)
        steps = np.diff(np.take_along_axis(classes, order, axis=1), axis=1, prepend=-1) != 0
        classes, count = np.empty_like(classes), k + 1
        np.put_along_axis(classes, order, np.cumsum(steps, axis=1), axis=1)
    return class_probabilities(classes, weights, count).take(_cells(classes, count))


def likeliest(probabilities: Floats, classes: Positions) -> Positions:
    """Return each row's most probable class. Of tied classes, the one with the nearest neighbour wins."""
    return best_supported(classes, np.take_along_axis(probabilities, classes, axis=1))


def best_supported(classes: Positions, support: Floats) -> Positions:
    winner = np.argmax(support >= support.max(axis=1, keepdims=True) * (1 - 1e-12), axis=1)
    return np.asarray(classes[np.arange(len(classes)), winner])


def predictions(
    values: NDArray[Any], indices: Positions, distances: NDArray[Any], class_count: int, vote: str = "uniform"
) -> NDArray[Any]:
    """Return each row's class or, where `class_count` is 0, its number. `values` are the reference rows'."""
    theirs, weights = values[indices], vote_weights(distances, vote)
    if class_count:
        return best_supported(theirs, class_support(theirs, weights))
    return np.asarray((theirs * weights).sum(axis=1))


def row_scores(truth: NDArray[Any], predicted: NDArray[Any], is_class: bool) -> Floats:
    """Return what each row adds to the score: their mean is the score, and their spread gives its standard error.

    The difference of two such arrays, on the same rows, gives the error of a difference between two methods.
    """
    if is_class:
        counts = np.bincount(truth)
        right = truth == predicted
        recalls = np.bincount(truth, right) / np.maximum(counts, 1)
        weights = len(truth) / (np.count_nonzero(counts) * counts[truth])
        return np.asarray(recalls[counts > 0].mean() + weights * (right - recalls[truth]))
    unit = np.abs(truth - truth.mean()).max()
    if not unit:
        return np.zeros(len(truth))
    misses, spreads = ((truth - predicted) / unit) ** 2, ((truth - truth.mean()) / unit) ** 2
    unexplained = misses.mean() / spreads.mean()
    return np.asarray(1 - unexplained - (misses - unexplained * spreads) / spreads.mean())


def standard_error(by_row: Floats) -> float:
    return float(by_row.std(ddof=1) / np.sqrt(len(by_row))) if len(by_row) > 1 else float("nan")


def score(truth: NDArray[Any], predicted: NDArray[Any], is_class: bool) -> Score:
    """Return the balanced accuracy of classes, or the R2 of numbers."""
    by_row = row_scores(truth, predicted, is_class)
    name, baseline = ("balanced accuracy", 1 / len(np.unique(truth))) if is_class else ("R2", 0.0)
    return Score(name, float(by_row.mean()), standard_error(by_row), baseline)
