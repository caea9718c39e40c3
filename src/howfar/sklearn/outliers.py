"""The local outlier factor."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import neighbors as original
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from howfar.errors import InputError, warn
from howfar.models.algorithms.lof import OUTLYING_FACTOR, fit_lof
from howfar.sklearn.searching import SearchingNearest

# Only duplicates give a larger factor.
_ABSURD_FACTOR = 1e7


def _scores_new_rows(estimator: Any) -> bool:
    if not estimator.novelty:
        raise AttributeError("Pass novelty=True to score new rows. The training rows have negative_outlier_factor_.")
    return True


class LocalOutlierFactor(SearchingNearest, original.LocalOutlierFactor):  # type: ignore[misc]
    """`sklearn.neighbors.LocalOutlierFactor`, under any of howfar's metrics."""

    _allows_nan_distances = False  # one would make its neighbours' scores NaN, and those count as inliers

    def fit(self, X: Any, y: Any = None) -> Self:
        self._is_single = getattr(self._fit_search(X), "dtype", None) == np.float32
        count = self.n_samples_fit_
        self.n_neighbors_ = max(min(self.n_neighbors, count - 1), 1)
        if self.n_neighbors > count:
            warn(
                f"n_neighbors ({self.n_neighbors}) is greater than the total number of samples ({count}), so "
                f"{self.n_neighbors_} neighbours are used."
            )
        self._densities = fit_lof(*self._neighborhoods(None))
        self.negative_outlier_factor_ = self._as_scores(self._densities.factors)
        if self.contamination == "auto":
            self.offset_ = -OUTLYING_FACTOR
        else:
            self.offset_ = np.percentile(self.negative_outlier_factor_, 100 * self.contamination)
        if self._densities.factors.max() > _ABSURD_FACTOR and not self.novelty:
            warn("Duplicate values inflate the scores of the rows beside them. Raise n_neighbors above their number.")
        return self

    @available_if(_scores_new_rows)  # type: ignore[untyped-decorator]
    def score_samples(self, X: Any) -> Any:
        """Return minus the factor of each new row: about -1 for an inlier, and lower for an outlier."""
        check_is_fitted(self)
        return self._as_scores(self._densities.factors_of(*self._neighborhoods(X)))

    def _neighborhoods(self, X: Any) -> tuple[Any, Any]:
        distances, indices = self.kneighbors(X, self.n_neighbors_)
        if (distances < 0).any():
            raise InputError(f"{self.metric} gives negative values, which make no density. Use a distance.")
        return distances, indices

    def _as_scores(self, factors: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(-factors, np.float32 if self._is_single else np.float64)
