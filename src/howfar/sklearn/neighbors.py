"""The estimators that search for neighbours."""

import numbers
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import neighbors as original
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from howfar.engine.nearest import nearest
from howfar.engine.radius import within
from howfar.errors import InputError, InputTypeError, warn
from howfar.models.algorithms.lof import fit_lof
from howfar.sklearn.measure import Measure, using_jobs
from howfar.sklearn.references import ANY_METRIC, PRECOMPUTED, AnyMetric, References

# With contamination="auto", a row with a larger factor is an outlier. Only duplicates give one above the second.
_OUTLYING_FACTOR, _ABSURD_FACTOR = 1.5, 1e7


class Searching(AnyMetric):
    """Replaces the search of one of scikit-learn's estimators. Its graphs are built on `kneighbors`, so they follow."""

    _allows_nan_distances = True

    def _fit_search(self, X: Any) -> Any:
        """Prepare the rows, and return them as checked."""
        self._validate_params()
        if self.metric == PRECOMPUTED:
            validate_data(self, X, accept_sparse=True, skip_check_array=True)
            self._search = original.NearestNeighbors(metric=PRECOMPUTED, n_jobs=self.n_jobs).fit(X)
            self.n_samples_fit_ = self._search.n_samples_fit_
            self.effective_metric_, self.effective_metric_params_ = PRECOMPUTED, {}
            return X
        measure = Measure(self.metric, self.metric_params, self.p, self._allows_nan_distances).for_search()
        X = measure.checked(X, self)
        with using_jobs(self.n_jobs):
            self._search = References(X, measure)
        self.n_samples_fit_ = len(self._search)
        self.effective_metric_, self.effective_metric_params_ = self.metric, dict(self.metric_params or {})
        if self.metric == "minkowski":
            self.effective_metric_ = str(measure.name)
            self.effective_metric_params_ = {key: value for key, value in measure.params.items() if key != "undefined"}
        return X

    def _source_for(self, X: Any) -> Any:
        return self._search.source_for(None if X is None else self._search.measure.checked(X, self, reset=False))

    def kneighbors(self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True) -> Any:
        """Return the distances and positions of each row's nearest, as in scikit-learn. Ties go to the earlier row."""
        check_is_fitted(self)
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        if not isinstance(self._search, References):
            return self._search.kneighbors(X, k, return_distance)
        if not isinstance(k, numbers.Integral):
            raise InputTypeError(f"n_neighbors does not take {type(k)} value. Give a whole number.")
        if int(k) < 1:
            raise InputError(f"Expected n_neighbors > 0. Got {k}.")
        with using_jobs(self.n_jobs):
            source = self._source_for(X)
            if k > self.n_samples_fit_ - (X is None):
                raise InputError(
                    f"Expected n_neighbors {'<' if X is None else '<='} n_samples_fit, but n_neighbors = {k}, "
                    f"n_samples_fit = {self.n_samples_fit_}, n_samples = {source.shape[0]}. Ask for fewer neighbours."
                )
            distances, indices = nearest(source, int(k), leave_out_own=X is None)
        return (distances, indices) if return_distance else indices


class NearestNeighbors(Searching, original.NearestNeighbors):  # type: ignore[misc]
    """`sklearn.neighbors.NearestNeighbors`, under any of howfar's metrics."""

    _parameter_constraints: ClassVar = original.NearestNeighbors._parameter_constraints | ANY_METRIC

    def fit(self, X: Any, y: Any = None) -> Self:
        self._fit_search(X)
        return self

    def radius_neighbors(
        self, X: Any = None, radius: Any = None, return_distance: bool = True, sort_results: bool = False
    ) -> Any:
        """Return an array of distances and one of positions for each row, as in scikit-learn. They are always sorted.

        `radius` is one number, or one for each row.
        """
        check_is_fitted(self)
        radius = self.radius if radius is None else radius
        if not isinstance(self._search, References):
            return self._search.radius_neighbors(X, radius, return_distance, sort_results)
        with using_jobs(self.n_jobs):
            source, radii = self._source_for(X), np.asarray(radius, np.float64)
            if radii.shape not in ((), source.shape[:1]) or not (radii >= source.recipe.metric.range[0]).all():
                raise InputError(f"radius={radius!r} can match nothing. Give a distance, or one for each row.")
            distances, indices, offsets = within(source, radii.max(), leave_out_own=X is None)
        if radii.ndim:
            kept = distances <= np.repeat(radii.astype(distances.dtype), np.diff(offsets))
            distances, indices, offsets = distances[kept], indices[kept], np.append(0, np.cumsum(kept))[offsets]
        return (
            (_ragged(distances, offsets), _ragged(indices, offsets)) if return_distance else _ragged(indices, offsets)
        )


def _ragged(values: NDArray[Any], offsets: NDArray[np.int64]) -> NDArray[np.object_]:
    return np.fromiter((values[start:stop] for start, stop in pairwise(offsets.tolist())), object, len(offsets) - 1)


class KNeighborsTransformer(Searching, original.KNeighborsTransformer):  # type: ignore[misc]
    """`sklearn.neighbors.KNeighborsTransformer`: a sparse graph for any estimator that takes metric="precomputed"."""

    _parameter_constraints: ClassVar = original.KNeighborsTransformer._parameter_constraints | ANY_METRIC

    def fit(self, X: Any, y: Any = None) -> Self:
        self._fit_search(X)
        self._n_features_out = self.n_samples_fit_
        return self


class LocalOutlierFactor(Searching, original.LocalOutlierFactor):  # type: ignore[misc]
    """`sklearn.neighbors.LocalOutlierFactor`, under any of howfar's metrics."""

    _parameter_constraints: ClassVar = original.LocalOutlierFactor._parameter_constraints | ANY_METRIC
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
            self.offset_ = -_OUTLYING_FACTOR
        else:
            self.offset_ = np.percentile(self.negative_outlier_factor_, 100 * self.contamination)
        if self._densities.factors.max() > _ABSURD_FACTOR and not self.novelty:
            warn("Duplicate values inflate the scores of the rows beside them. Raise n_neighbors above their number.")
        return self

    @available_if(lambda self: self._check_novelty_score_samples())  # type: ignore[untyped-decorator]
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
