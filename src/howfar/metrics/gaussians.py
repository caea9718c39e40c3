"""Distances between Gaussians, for many pairs at once: Gaussian i of one stack against Gaussian i of another.

All but Wasserstein's are the same in any coordinates. So they are written for those where the second Gaussian is
standard and the first has independent columns, and are then sums of terms that are never negative.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from howfar.errors import InputError
from howfar.metrics import covariances
from howfar.metrics.covariances import Matrix
from howfar.metrics.moments import name_columns

# The ratio of two spreads must be a float.
_WIDEST = 1e150


class Gaussians(NamedTuple):
    """A stack, along the first axis of each field. A mean is `mean + mean_rest`, and a covariance `factor' factor`."""

    mean: Matrix
    mean_rest: Matrix
    factor: Matrix
    # The inverse of `factor'`, where the measure needs one.
    whitening: Matrix | None = None
    # The matrix as it was given. Two that are nearly equal can then be subtracted exactly.
    covariance: Matrix | None = None

    @staticmethod
    def of_one(*given: Any) -> "Gaussians":
        fields: list[Any] = [None if field is None else np.ascontiguousarray(field)[None] for field in given]
        return Gaussians(*fields)

    def take(self, positions: NDArray[np.integer]) -> "Gaussians":
        fields: list[Any] = [None if field is None else field[positions] for field in self]
        return Gaussians(*fields)


def stacked(stacks: Sequence[Gaussians]) -> Gaussians:
    return Gaussians._make(None if same[0] is None else np.concatenate(same) for same in zip(*stacks, strict=True))


class Comparison(NamedTuple):
    """A measure, and how the covariance of a sample is estimated for it."""

    measure: Callable[[Gaussians, Gaussians], Matrix]
    covariance: str = "sample"

    @property
    def needs_inverse(self) -> bool:
        return self.measure is not wasserstein

    def fit(self, points: NDArray[Any], names: Sequence[Any] | None, whose: str) -> Gaussians:
        """Return the Gaussian of one sample of finite points, or say why it has none."""
        if len(points) < 2:
            raise InputError(f"A covariance needs 2 or more of {whose}, and there are {len(points)}. Give more.")
        if self.covariance == "sample" and not self.needs_inverse:
            spread = covariances.Spread(points)
            return Gaussians.of_one(*spread.centre, spread.factor)
        names = names or range(points.shape[1])
        whitening, centre = covariances.estimate(points, names, self.covariance, whose)
        assert centre is not None
        sizes = np.max(abs(whitening), axis=0)
        if self.needs_inverse and (is_extreme := (sizes > _WIDEST) | (sizes < 1 / _WIDEST)).any():
            raise InputError(
                f"The spread of {whose} is outside {1 / _WIDEST:g} to {_WIDEST:g} in "
                f"{name_columns(names, is_extreme)}. Change its unit in every sample, which changes no distance."
            )
        # The columns' units are taken out first, since they would mislead the choice of pivots.
        return Gaussians.of_one(*centre, np.linalg.inv((whitening / sizes).T) / sizes, whitening)

    def between(self, a: Gaussians, b: Gaussians) -> Matrix:
        # A square may overflow: then the answer is infinite too, or the branch is not taken.
        with np.errstate(over="ignore"):
            return self.measure(a, b)


def _mean_gap(a: Gaussians, b: Gaussians) -> Matrix:
    return (a.mean - b.mean) + (a.mean_rest - b.mean_rest)


def _have_one_factor(a: Gaussians, b: Gaussians) -> Any:
    return np.all(a.factor == b.factor, axis=(1, 2))


def _transposed(matrices: Matrix) -> Matrix:
    return matrices.swapaxes(1, 2)


def _relative(a: Gaussians, b: Gaussians) -> tuple[Matrix, Matrix, Matrix]:
    """Return the first Gaussian's means, its deviations, and its variances less 1, where the second is standard."""
    assert b.whitening is not None
    axes, widths, _ = np.linalg.svd(b.whitening @ _transposed(a.factor))
    widths[_have_one_factor(a, b)] = 1
    excess = widths**2 - 1
    if a.covariance is not None and b.covariance is not None:
        near = np.max(abs(excess), axis=1) < 0.5
        whitening, change = b.whitening[near], (a.covariance - b.covariance)[near]
        excess[near], axes[near] = np.linalg.eigh(whitening @ change @ _transposed(whitening))
        widths[near] = np.sqrt(1 + excess[near])
    return (_transposed(axes) @ (b.whitening @ _mean_gap(a, b)[..., None]))[..., 0], widths, excess


def kl(a: Gaussians, b: Gaussians) -> Any:
    means, widths, excess = _relative(a, b)
    # e - ln(1 + e) cancels for a small e, where its series does not.
    small = np.clip(excess, -0.1, 0.1)
    series = small**2 * np.polyval(1 / np.arange(18, 1, -1), -small)
    return np.sum(means**2 + np.where(small == excess, series, excess - 2 * np.log(widths)), axis=1) / 2


def jeffreys(a: Gaussians, b: Gaussians) -> Any:
    return kl(a, b) + kl(b, a)


def _in_fixed_order(a: Gaussians, b: Gaussians) -> tuple[Gaussians, Gaussians]:
    """A symmetric measure must give the same bits both ways round, so the first number that differs decides."""
    count, pairs = len(a.mean), np.arange(len(a.mean))
    both = stacked([a, b])
    keys = np.hstack([both.factor.reshape(2 * count, -1), both.mean])
    first = np.argmax(keys[:count] != keys[count:], axis=1)
    swapped = keys[pairs, first] > keys[pairs + count, first]
    return both.take(pairs + count * swapped), both.take(pairs + count * ~swapped)


def bhattacharyya(a: Gaussians, b: Gaussians) -> Any:
    means, widths, excess = _relative(*_in_fixed_order(a, b))
    near = np.log1p((excess / widths / 2) ** 2)
    spreads = np.where(abs(excess) < 0.5, near, 2 * np.log(widths / 2 + 0.5 / widths))
    return np.sum((means / np.hypot(1, widths)) ** 2 + spreads, axis=1) / 4


def hellinger(a: Gaussians, b: Gaussians) -> Any:
    return np.sqrt(-np.expm1(-bhattacharyya(a, b)))


def wasserstein(a: Gaussians, b: Gaussians) -> Any:
    """The covariances add the least gap between their factors over all rotations. The usual traces would cancel."""
    a, b = _in_fixed_order(a, b)
    size = np.max(np.maximum(abs(a.factor), abs(b.factor)), axis=(1, 2), keepdims=True, initial=np.finfo(float).tiny)
    left, _, right = np.linalg.svd((a.factor / size) @ _transposed(b.factor / size))
    gaps = a.factor - left @ right @ b.factor
    gaps[_have_one_factor(a, b)] = 0
    return np.hypot(np.hypot.reduce(_mean_gap(a, b), axis=1), np.hypot.reduce(np.hypot.reduce(gaps, axis=2), axis=1))


MEASURES = {measure.__name__: measure for measure in (kl, jeffreys, bhattacharyya, hellinger, wasserstein)}
