"""Neighbours, and graphs of them."""

from typing import Any, Self

from sklearn import neighbors as original

from howfar.errors import check_choice
from howfar.sklearn.searching import SearchingNearest, SearchingRadius


class NearestNeighbors(SearchingNearest, SearchingRadius, original.NearestNeighbors):  # type: ignore[misc]
    """`sklearn.neighbors.NearestNeighbors`, under any of howfar's metrics."""

    def fit(self, X: Any, y: Any = None) -> Self:
        self._fit_search(X)
        return self


class KNeighborsTransformer(SearchingNearest, original.KNeighborsTransformer):  # type: ignore[misc]
    """`sklearn.neighbors.KNeighborsTransformer`: a sparse graph for any estimator that takes metric="precomputed"."""

    def fit(self, X: Any, y: Any = None) -> Self:
        self._fit_search(X)
        self._n_features_out = self.n_samples_fit_
        return self


class RadiusNeighborsTransformer(SearchingRadius, original.RadiusNeighborsTransformer):  # type: ignore[misc]
    """`sklearn.neighbors.RadiusNeighborsTransformer`: a sparse graph of the pairs within a radius."""

    def fit(self, X: Any, y: Any = None) -> Self:
        self._fit_search(X)
        self._n_features_out = self.n_samples_fit_
        return self


def kneighbors_graph(
    X: Any,
    n_neighbors: int,
    *,
    mode: str = "connectivity",
    metric: Any = "minkowski",
    p: float | None = 2,
    metric_params: dict[str, Any] | None = None,
    include_self: bool | str = False,
    n_jobs: int | None = None,
) -> Any:
    """Return the sparse graph of each row's nearest, as `sklearn.neighbors.kneighbors_graph` does."""
    search = NearestNeighbors(n_neighbors=n_neighbors, metric=metric, p=p, metric_params=metric_params, n_jobs=n_jobs)
    return search.fit(X).kneighbors_graph(_queries(X, include_self, mode), mode=mode)


def radius_neighbors_graph(
    X: Any,
    radius: float,
    *,
    mode: str = "connectivity",
    metric: Any = "minkowski",
    p: float | None = 2,
    metric_params: dict[str, Any] | None = None,
    include_self: bool | str = False,
    n_jobs: int | None = None,
) -> Any:
    """Return the sparse graph of the pairs within a radius, as `sklearn.neighbors.radius_neighbors_graph` does."""
    search = NearestNeighbors(radius=radius, metric=metric, p=p, metric_params=metric_params, n_jobs=n_jobs)
    return search.fit(X).radius_neighbors_graph(_queries(X, include_self, mode), mode=mode)


def _queries(X: Any, include_self: bool | str, mode: str) -> Any:
    """Without queries, a search leaves each row out of its own list."""
    if isinstance(include_self, str):
        check_choice("include_self", include_self, ("auto",))
        include_self = mode == "connectivity"
    return X if include_self else None
