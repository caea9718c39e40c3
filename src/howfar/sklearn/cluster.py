"""Clusters by density, and around members."""

from typing import Any, Self

import numpy as np
from sklearn import cluster as original
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from howfar.engine.matrix import matrix
from howfar.errors import InputError
from howfar.models.algorithms.dbscan import dbscan
from howfar.models.algorithms.medoids import k_medoids
from howfar.sklearn.measure import Measure, using_jobs
from howfar.sklearn.parameters import check_parameters, row_weights
from howfar.sklearn.references import PRECOMPUTED, AnyMetric, References, one_source, rows_at


class DBSCAN(AnyMetric, original.DBSCAN):  # type: ignore[misc]
    """`sklearn.cluster.DBSCAN`, under any of howfar's metrics, in memory that does not grow with `eps`."""

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        if self.metric == PRECOMPUTED:
            return super().fit(X, y, sample_weight)  # type: ignore[no-any-return]
        check_parameters(self)
        measure = Measure(self.metric, self.metric_params, self.p, allows_nan=True).for_search()
        X = measure.checked(X, self)
        with using_jobs(self.n_jobs):
            source = one_source(measure, [X])
            weights = row_weights(sample_weight, source.shape[0])
            self.labels_, is_core = dbscan(source, float(self.eps), self.min_samples, weights)
        self.core_sample_indices_ = np.flatnonzero(is_core)
        self.components_ = rows_at(X, self.core_sample_indices_)
        return self


class KMedoids(ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin, AnyMetric):  # type: ignore[misc]
    """Clusters whose centres are rows, chosen so that the sum of distances to them is small.

    metric: any of howfar's or scikit-learn's, a function, or "precomputed". `metric_params` are its parameters.
    init: "random", or the positions of the first medoids.
    max_iter: the most sweeps, each of which tries every row in place of every medoid.

    After `fit`: `medoid_indices_`, `cluster_centers_` (None if precomputed), `labels_`, `inertia_` and `n_iter_`.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        metric: Any = "euclidean",
        metric_params: dict[str, Any] | None = None,
        init: Any = "random",
        max_iter: int = 300,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters, self.metric, self.metric_params, self.init = n_clusters, metric, metric_params, init
        self.max_iter, self.random_state, self.n_jobs = max_iter, random_state, n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self.metric != PRECOMPUTED
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        check_parameters(self)
        with using_jobs(self.n_jobs):
            if self.metric == PRECOMPUTED:
                references, source = None, self._checked_matrix(X, reset=True)
                if source.shape[0] != source.shape[1]:
                    raise InputError(f"A precomputed matrix must be square, and this one has shape {source.shape}.")
            else:
                measure = Measure(self.metric, self.metric_params)
                X = measure.checked(X, self)
                references = References(X, measure)
                source = references.source_for(None)
            if source.shape[0] < self.n_clusters:
                raise InputError(f"n_samples={source.shape[0]} should be >= n_clusters={self.n_clusters}.")
            seed = check_random_state(self.random_state).randint(2**31 - 1)
            start = None if isinstance(self.init, str) else self.init
            found = k_medoids(source, self.n_clusters, seed=seed, start=start, most_sweeps=self.max_iter)
        self.medoid_indices_, self.labels_, _, self.inertia_, self.n_iter_ = found
        self._medoids = None if references is None else references.only(found.medoids)
        self.cluster_centers_ = None if references is None else rows_at(X, found.medoids)
        self._n_features_out = self.n_clusters
        return self

    def transform(self, X: Any) -> Any:
        """Return each row's distance to each medoid. If precomputed, X has the distances to the training rows."""
        return self._distances(X)

    def predict(self, X: Any) -> Any:
        """Return the cluster of each row's nearest medoid."""
        return self._distances(X).argmin(axis=1)

    def score(self, X: Any, y: Any = None) -> float:
        """Return minus the sum of each row's distance to its nearest medoid."""
        return -float(self._distances(X).min(axis=1).sum(dtype=np.float64))

    def _distances(self, X: Any) -> Any:
        """Unlike `transform`, this gives an array whatever `set_output` says."""
        check_is_fitted(self)
        if self._medoids is None:
            return self._checked_matrix(X, reset=False)[:, self.medoid_indices_]
        with using_jobs(self.n_jobs):
            return matrix(self._medoids.source_for(self._medoids.measure.checked(X, self, reset=False)))

    def _checked_matrix(self, X: Any, reset: bool) -> Any:
        return validate_data(self, X, reset=reset, dtype=[np.float64, np.float32], ensure_non_negative=True)
