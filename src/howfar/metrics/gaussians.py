"""Gaussians, as engine/sources/gaussians.py compares them.

One is an array with a column for each of its own. Its first rows are an upper triangular factor F with no negative
number on its diagonal, such that the covariance is F'F. Then come the mean, what rounding took from the mean, and what
it took from F's diagonal.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from howfar.errors import InputError, check_choice
from howfar.metrics import covariances
from howfar.metrics.covariances import Matrix
from howfar.metrics.moments import name_columns

MEASURES = ("kl", "jeffreys", "bhattacharyya", "hellinger", "wasserstein")
# The ratio of two spreads must be a float.
_WIDEST = 1e150


def gaussian(factor: Matrix, mean: Matrix, mean_rest: Any = 0, diagonal_rest: Any = 0) -> Matrix:
    """Return the Gaussian whose covariance is `factor' factor`, for any square factor."""
    triangle: Any = np.linalg.qr(factor, mode="r")
    signs = np.where(triangle.diagonal() < 0, -1, 1)
    rows = [triangle * signs[:, None], *np.broadcast_arrays(mean, mean_rest, diagonal_rest)]
    return np.ascontiguousarray(np.vstack(rows))


class Comparison(NamedTuple):
    """One of MEASURES, and how the covariance of a sample is estimated for it."""

    measure: str
    covariance: str

    @classmethod
    def checked(cls, measure: str, covariance: str) -> "Comparison":
        check_choice("metric", measure, MEASURES)
        check_choice("covariance", covariance, covariances.ESTIMATES)
        return cls(measure, covariance)

    @property
    def needs_inverse(self) -> bool:
        return self.measure != "wasserstein"

    def fit(self, points: NDArray[Any], names: Sequence[Any] | None, whose: str) -> Matrix:
        """Return the Gaussian of any one sample of finite points, or say why it has none."""
        if len(points) < 2:
            raise InputError(f"A covariance needs 2 or more of {whose}, and there are {len(points)}. Give more.")
        if self.covariance == "sample" and not self.needs_inverse:
            spread = covariances.Spread(points)
            return gaussian(spread.factor, *spread.centre)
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
        return gaussian(np.linalg.inv((whitening / sizes).T) / sizes, *centre)
