"""A metric as scikit-learn names it, in howfar's terms, and the rows as scikit-learn would check them."""

import math
from collections.abc import Callable, Mapping, Set
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial import distance as scipy_distance
from sklearn.utils.validation import check_array, validate_data

from howfar import config
from howfar.engine.compiled import compile_recipe
from howfar.engine.recipe import make_recipe
from howfar.engine.rows import DOUBLE
from howfar.errors import InputError
from howfar.formula.graph import Untraceable
from howfar.metrics.registry import Metric, find
from howfar.scipy import conventions

_SPELLINGS = {
    "p": "minkowski",
    "infinity": "chebyshev",
    "sokalmichener": "rogerstanimoto",
    "haversine": "howfar.haversine",
}
_MINKOWSKI = {1: "manhattan", 2: "euclidean", np.inf: "chebyshev"}
# The metrics that scikit-learn has too, by howfar's names. Only these follow its conventions.
_SHARED = frozenset({*conventions.NAMES.values(), "manhattan", "haversine"}) - {"jensenshannon"}


def _braycurtis_of_sizes(x: Any, y: Any) -> Any:
    """It equals SciPy's unless some values are negative."""
    size = np.sum(np.abs(x)) + np.sum(np.abs(y))
    return np.where(size == 0, 0, np.sum(np.abs(x - y)) / size)


_SEARCHED_BRAYCURTIS = Metric("braycurtis", _braycurtis_of_sizes, range=(0, 1))


class Measure:
    """`metric` and `params` are what howfar's own calls take.

    With `allows_nan`, a distance that scikit-learn leaves undefined is NaN, as there, and not an error.
    """

    def __init__(self, metric: Any, params: Mapping[str, Any] | None, p: float | None = None, allows_nan: bool = False):
        given = dict(params or {})
        self.gap = given.pop("missing_values", np.nan) if metric == "nan_euclidean" else np.nan
        if metric == "nan_euclidean":
            given.pop("copy", None)
            metric, given = "euclidean", {"missing": "skip", **given}
        elif metric == "pyfunc" and "func" in given:
            metric = given.pop("func")
        elif getattr(scipy_distance, name := getattr(metric, "__name__", ""), None) is metric and name in _SHARED:
            metric = name
        found, in_name = find(_SPELLINGS.get(metric, metric) if isinstance(metric, str) else metric)
        self.name = found.name if found.is_builtin else None
        self.metric: Any = found if self.name else metric
        self.params = in_name | given if self.name else given
        self.takes = found.takes
        self.skips_gaps = (in_name | given).get("missing") == "skip"
        self.is_shared = self.name in _SHARED
        # With a radius of its own, haversine is howfar's, in degrees.
        self._in_radians = self.name == "haversine" and "earth_radius" not in self.params
        if self.is_shared:
            self._translate(p, allows_nan)

    def _translate(self, p: float | None, allows_nan: bool) -> None:
        params = self.params
        if self.name == "minkowski":
            params.setdefault("p", 2 if p is None else p)
            if params.get("w") is None and np.isscalar(params["p"]) and params["p"] in _MINKOWSKI:
                params.pop("w", None)
                self.name = self.metric = _MINKOWSKI[params.pop("p")]
        elif self.name == "euclidean":
            for shortcut in ("X_norm_squared", "Y_norm_squared"):
                params.pop(shortcut, None)
            self.metric = "sqeuclidean" if params.pop("squared", False) else "euclidean"
        elif self.name == "mahalanobis" and "V" in params:
            params["VI"] = np.linalg.inv(params.pop("V"))
        elif self._in_radians:
            params["earth_radius"] = 1
        if self.name == "cosine":
            params.setdefault("undefined", "unrelated")
        elif allows_nan:
            params.setdefault("undefined", "nan")

    def for_search(self) -> Self:
        """Switch to the definition in scikit-learn's searches, where that is not the one in its matrices."""
        if self.name == "braycurtis" and self.params.keys() <= {"undefined"}:
            self.metric = _SEARCHED_BRAYCURTIS
        return self

    def is_table(self, X: Any) -> bool:
        """Return whether these are rows of columns, and not strings, sets or series of their own lengths."""
        if self.takes == "text":
            return False
        if sparse.issparse(X) or getattr(X, "ndim", 1) == 2:
            return True
        if self.takes == "series":
            return False
        first = next(iter(X), None) if isinstance(X, list | tuple) or getattr(X, "ndim", 0) == 1 else None
        return not isinstance(first, Set if self.name and self.takes != "labels" else Set | str)

    def checked(self, X: Any, estimator: Any = None, reset: bool = True, **how: Any) -> Any:
        """Return rows that scikit-learn has checked; with an estimator, against its `n_features_in_` too."""
        if not self.is_table(X):
            return X
        if not how and _are_finite_floats(X):
            return X if estimator is None else validate_data(estimator, X, reset=reset, skip_check_array=True)
        how = {
            "accept_sparse": "csr",
            "dtype": None if self.takes == "labels" else "numeric",
            "ensure_all_finite": "allow-nan" if self.skips_gaps else True,
            **how,
        }
        return check_array(X, **how) if estimator is None else validate_data(estimator, X, reset=reset, **how)

    def converted(self, X: Any, keeps_single: bool = False) -> Any:
        """Return checked rows in howfar's units. Under most metrics scikit-learn widens float32, and so does this."""
        if not (self.is_shared and self.is_table(X)):
            return X
        if self._in_radians and not sparse.issparse(X) and X.shape[1] == 2:
            return _in_degrees(X)
        if self.gap == self.gap:
            X = np.where(self.gap == X, np.nan, X)
        is_widened = X.dtype.kind == "f" and not keeps_single and self.name != "cosine"
        return X.astype(np.float64, copy=False) if is_widened else X

    def metric_for(self, X: Any) -> Any:
        """Return the metric for these references. Unless it can be compiled, a function gets sparse rows sparse."""
        if not (callable(self.metric) and sparse.issparse(X)):
            return self.metric
        try:
            compile_recipe(make_recipe(self.metric, self.params), X.shape[1], DOUBLE)
        except (Untraceable, Exception):  # called on real rows, it will work or show its own error
            return _OnSparseRows(self.metric, sparse.csr_matrix if sparse.isspmatrix(X) else sparse.csr_array)
        return self.metric


class _OnSparseRows:
    def __init__(self, function: Callable[..., Any], kind: Any) -> None:
        self._function, self._kind, self.__name__ = function, kind, getattr(function, "__name__", "the metric")

    def __call__(self, x: Any, y: Any, **params: Any) -> Any:
        value = self._function(self._kind(np.asarray(x)[None]), self._kind(np.asarray(y)[None]), **params)
        return np.asarray(value.toarray() if sparse.issparse(value) else value).item()


def _are_finite_floats(X: Any) -> bool:
    """`check_array` would return these as they are, in more time than a small search takes."""
    if not (type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype in (np.float64, np.float32)):
        return False
    with np.errstate(over="ignore", invalid="ignore"):
        return math.isfinite(X.sum())


def _in_degrees(radians: NDArray[Any]) -> NDArray[np.float64]:
    """A latitude past a pole, which scikit-learn accepts, comes down on the other side."""
    latitudes, longitudes = np.degrees(radians, dtype=np.float64).T
    half_turns = np.round(latitudes / 180)
    is_over = half_turns % 2
    folded = np.clip((latitudes - 180 * half_turns) * (1 - 2 * is_over), -90, 90)
    return np.column_stack([folded, longitudes + 180 * is_over])


def using_jobs(n_jobs: int | None) -> AbstractContextManager[None]:
    """Limit the threads as `n_jobs` says. None leaves them to `howfar.settings`, which uses every core."""
    if n_jobs == 0:
        raise InputError("n_jobs=0 has no meaning. Give a count, or -1 for every core.")
    if n_jobs is None:
        return nullcontext()
    return config.settings(threads=n_jobs if n_jobs > 0 else max(config.thread_count() + 1 + n_jobs, 1))
