"""The searches that replace scikit-learn's. Its graphs are built on `kneighbors` and `radius_neighbors`, and follow."""

import numbers
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import neighbors as original
from sklearn.utils.validation import check_is_fitted, validate_data

from howfar.engine.collectors import Integers
from howfar.engine.nearest import nearest
from howfar.engine.radius import within
from howfar.engine.source import Floats
from howfar.errors import InputError, InputTypeError
from howfar.sklearn.measure import Measure, using_jobs
from howfar.sklearn.parameters import check_parameters
from howfar.sklearn.references import PRECOMPUTED, AnyMetric, References


class Searching(AnyMetric):
    _allows_nan_distances = True

    def _fit_search(self, X: Any) -> Any:
        """Prepare the rows, and return them as checked."""
        check_parameters(self)
        if self.metric == PRECOMPUTED:
            X = self._checked_matrix(X, reset=True)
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

    def _checked_matrix(self, X: Any, reset: bool = False) -> Any:
        return X if X is None and not reset else validate_data(self, X, reset=reset, accept_sparse=True)

    def _source_for(self, X: Any) -> Any:
        return self._search.source_for(None if X is None else self._search.measure.checked(X, self, reset=False))


class SearchingNearest(Searching):
    def kneighbors(self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True) -> Any:
        """Return the distances and positions of each row's nearest, as in scikit-learn. Ties go to the earlier row."""
        check_is_fitted(self)
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        if not isinstance(self._search, References):
            return self._search.kneighbors(self._checked_matrix(X), k, return_distance)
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


class SearchingRadius(Searching):
    def radius_neighbors(
        self, X: Any = None, radius: Any = None, return_distance: bool = True, sort_results: bool = False
    ) -> Any:
        """Return an array of distances and one of positions for each row, as in scikit-learn. They are always sorted.

        `radius` is one number, or one for each row.
        """
        distances, indices, offsets = self._matches(X, self.radius if radius is None else radius)
        positions = ragged(indices, offsets)
        return (ragged(distances, offsets), positions) if return_distance else positions

    def _matches(self, X: Any, radius: Any) -> tuple[Floats, Integers, Integers]:
        """Return all the rows' distances and positions, end to end, and each row's offset into them."""
        check_is_fitted(self)
        if not isinstance(self._search, References):
            graph = self._search.radius_neighbors_graph(self._checked_matrix(X), radius, "distance", sort_results=True)
            return graph.data, graph.indices.astype(np.int64), graph.indptr
        with using_jobs(self.n_jobs):
            source, radii = self._source_for(X), np.asarray(radius, np.float64)
            if radii.shape not in ((), source.shape[:1]) or not (radii >= source.recipe.metric.range[0]).all():
                raise InputError(f"radius={radius!r} can match nothing. Give a distance, or one for each row.")
            distances, indices, offsets = within(source, radii.max(), leave_out_own=X is None)
        if not radii.ndim:
            return distances, indices, offsets
        kept = distances <= np.repeat(radii.astype(distances.dtype), np.diff(offsets))
        return distances[kept], indices[kept], np.append(0, np.cumsum(kept))[offsets]


def ragged(values: NDArray[Any], offsets: Integers) -> NDArray[np.object_]:
    return np.fromiter((values[start:stop] for start, stop in pairwise(offsets.tolist())), object, len(offsets) - 1)
