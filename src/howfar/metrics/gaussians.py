"""Distances between two Gaussians.

All but Wasserstein's are the same in any coordinates. So they are written for those where the second Gaussian is
standard and the first has independent columns, and are then sums of terms that are never negative.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from howfar.metrics.covariances import Matrix
from howfar.metrics.moments import Centre


class Gaussian(NamedTuple):
    """The covariance is `factor.T @ factor`. `whitening` is the inverse of `factor.T`, where one is needed."""

    mean: Centre
    factor: Matrix
    whitening: Matrix | None
    # The matrix as it was given. Two that are nearly equal can then be subtracted exactly.
    covariance: Matrix | None = None


def _mean_gap(a: Gaussian, b: Gaussian) -> Matrix:
    return (a.mean.rough - b.mean.rough) + (a.mean.rest - b.mean.rest)


def _relative(a: Gaussian, b: Gaussian) -> tuple[Matrix, Matrix, Matrix]:
    """Return the first Gaussian's means, its deviations, and its variances less 1, where the second is standard."""
    assert b.whitening is not None
    axes, widths, _ = np.linalg.svd(b.whitening @ a.factor.T)
    excess = widths**2 - 1
    if np.array_equal(a.factor, b.factor):
        widths, excess = np.ones_like(widths), np.zeros_like(widths)
    if a.covariance is not None and b.covariance is not None and np.max(abs(excess)) < 0.5:
        excess, axes = np.linalg.eigh(b.whitening @ (a.covariance - b.covariance) @ b.whitening.T)
        widths = np.sqrt(1 + excess)
    return axes.T @ (b.whitening @ _mean_gap(a, b)), widths, excess


def kl(a: Gaussian, b: Gaussian) -> float:
    means, widths, excess = _relative(a, b)
    # e - ln(1 + e) cancels for a small e, where its series does not.
    small = np.clip(excess, -0.1, 0.1)
    series = sum((-small) ** n / n for n in range(18, 1, -1))
    return float(np.sum(means**2 + np.where(small == excess, series, excess - 2 * np.log(widths))) / 2)


def jeffreys(a: Gaussian, b: Gaussian) -> float:
    return kl(a, b) + kl(b, a)


def _in_fixed_order(a: Gaussian, b: Gaussian) -> list[Gaussian]:
    """A symmetric measure must give the same bits both ways round."""
    return sorted((a, b), key=lambda of: (of.factor.tobytes(), of.mean.rough.tobytes()))


def bhattacharyya(a: Gaussian, b: Gaussian) -> float:
    means, widths, excess = _relative(*_in_fixed_order(a, b))
    near = np.log1p((excess / widths / 2) ** 2)
    spreads = np.where(abs(excess) < 0.5, near, 2 * np.log(widths / 2 + 0.5 / widths))
    return float(np.sum((means / np.hypot(1, widths)) ** 2 + spreads) / 4)


def hellinger(a: Gaussian, b: Gaussian) -> float:
    return math.sqrt(-math.expm1(-bhattacharyya(a, b)))


def wasserstein(a: Gaussian, b: Gaussian) -> float:
    """The covariances add the least gap between their factors over all rotations. The usual traces would cancel."""
    a, b = _in_fixed_order(a, b)
    gaps = _mean_gap(a, b).tolist()
    if not np.array_equal(a.factor, b.factor):
        size = max(np.max(abs(a.factor)), np.max(abs(b.factor)))
        left, _, right = np.linalg.svd((a.factor / size) @ (b.factor / size).T)
        gaps += (a.factor - left @ right @ b.factor).ravel().tolist()
    return math.hypot(*gaps)


MEASURES: dict[str, Callable[[Gaussian, Gaussian], float]] = {
    # A square may overflow: then the answer is infinite too, or the branch is not taken.
    measure.__name__: np.errstate(over="ignore")(measure)
    for measure in (kl, jeffreys, bhattacharyya, hellinger, wasserstein)
}
