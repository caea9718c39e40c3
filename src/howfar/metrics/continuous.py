"""Distances between points: they grow with the gap in each column."""

from typing import Any

import numpy as np

from howfar.formula.accuracy import gap_norm
from howfar.metrics.parameters import positive, weights
from howfar.metrics.registry import METRIC, SEMIMETRIC, register_metric

NONNEGATIVE = (0, np.inf)


@register_metric(aliases=("l2",), satisfies=METRIC, range=NONNEGATIVE)
def euclidean(x: Any, y: Any, w: Any = None) -> Any:
    return gap_norm(x, y, 2, weights(w, len(x)))


@register_metric(satisfies=SEMIMETRIC, range=NONNEGATIVE)
def sqeuclidean(x: Any, y: Any, w: Any = None) -> Any:
    return gap_norm(x, y, 2, weights(w, len(x)), rooted=False)


@register_metric(aliases=("cityblock", "l1", "taxicab"), satisfies=METRIC, range=NONNEGATIVE)
def manhattan(x: Any, y: Any, w: Any = None) -> Any:
    return gap_norm(x, y, 1, weights(w, len(x)))


@register_metric(aliases=("linf", "chessboard"), satisfies=METRIC, range=NONNEGATIVE)
def chebyshev(x: Any, y: Any, w: Any = None) -> Any:
    w = weights(w, len(x))
    return np.max(abs(x - y) if w is None else np.where(w > 0, abs(x - y), 0))


# The root multiplies the sum's rounding error by 1 / p.
@register_metric(satisfies=SEMIMETRIC, range=NONNEGATIVE, needs_double=lambda p=2, **_: positive("p", p) < 1)
def minkowski(x: Any, y: Any, p: float = 2, w: Any = None) -> Any:
    p = positive("p", p)
    return chebyshev(x, y, w) if p == np.inf else gap_norm(x, y, p, weights(w, len(x)))


@register_metric(satisfies=METRIC, range=NONNEGATIVE)
def canberra(x: Any, y: Any, w: Any = None) -> Any:
    size = abs(x) + abs(y)
    # A term does not change with scale, and halving keeps the largest floats from overflowing.
    shrink = np.where(size > 1, 0.5, 1)
    x, y = x * shrink, y * shrink
    term = abs(x - y) / (abs(x) + abs(y))
    w = weights(w, len(x))
    return np.sum(term if w is None else w * term, where=size != 0)
