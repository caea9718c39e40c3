"""The functions of `sklearn.metrics.pairwise` that compute distances."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.distance import squareform
from sklearn import metrics as original

from howfar.api.similarities import similarity
from howfar.engine.matrix import matrix
from howfar.engine.nearest import nearest
from howfar.errors import InputError
from howfar.scipy import cdist, conventions, pdist
from howfar.sklearn.measure import Measure, using_jobs
from howfar.sklearn.references import PRECOMPUTED, one_source

# scikit-learn computes these itself. It has the other metrics from SciPy, in float64.
_ITS_OWN = frozenset({"euclidean", "cosine", "haversine"})


def pairwise_distances(
    X: Any,
    Y: Any = None,
    metric: Any = "euclidean",
    *,
    n_jobs: int | None = None,
    ensure_all_finite: bool | str = True,
    **kwds: Any,
) -> Any:
    """Return the matrix of distances, as `sklearn.metrics.pairwise_distances` does, under any of howfar's metrics."""
    if metric == PRECOMPUTED:
        return original.pairwise_distances(X, Y, metric, ensure_all_finite=ensure_all_finite)
    measure = Measure(metric, kwds, allows_nan=True)
    how: dict[str, Any] = {} if ensure_all_finite is True else {"ensure_all_finite": ensure_all_finite}
    sides = [measure.checked(side, **how) for side in ([X] if Y is None or Y is X else [X, Y])]
    if how and not measure.skips_gaps and (measure.is_shared or callable(metric)) and not all(map(_is_finite, sides)):
        return original.pairwise_distances(X, Y, metric, n_jobs=n_jobs, ensure_all_finite=ensure_all_finite, **kwds)
    is_its_own = measure.name in _ITS_OWN and metric != "minkowski"
    with using_jobs(n_jobs):
        if measure.is_shared and not is_its_own and _has_empty_rows(measure, sides, kwds):
            X, *others = [side != 0 for side in sides] if measure.takes == "flags" else sides
            name = measure.name
            return cdist(X, others[0], name, **kwds) if others else squareform(pdist(X, name, **kwds))
        distances = matrix(one_source(measure, sides, keeps_single=is_its_own))
    if len(sides) == 1 and measure.is_shared and not measure.skips_gaps:
        np.fill_diagonal(distances, 0)  # even for a row that is at no distance from itself, such as zeros under cosine
    return distances


def _is_finite(rows: Any) -> bool:
    values = np.asarray(rows.data if sparse.issparse(rows) else rows, object if isinstance(rows, list) else None)
    return values.dtype.kind != "f" or bool(np.isfinite(values).all())


def _has_empty_rows(measure: Measure, sides: list[Any], params: dict[str, Any]) -> bool:
    """Return whether some pair is one that SciPy leaves undefined, and howfar puts at 0."""
    name = str(measure.name)
    if not all(isinstance(side, np.ndarray) and side.ndim == 2 and conventions.are_numbers(side) for side in sides):
        return False
    is_plain = conventions.takes(name, params) and not measure.skips_gaps
    return is_plain and all(len(conventions.special_rows(name, side != 0, params)) for side in sides)


def euclidean_distances(
    X: Any, Y: Any = None, *, Y_norm_squared: Any = None, squared: bool = False, X_norm_squared: Any = None
) -> Any:
    """Return what `sklearn.metrics.pairwise.euclidean_distances` does. The norms are not needed."""
    return pairwise_distances(X, Y, "euclidean", squared=squared)


def manhattan_distances(X: Any, Y: Any = None) -> Any:
    """Return what `sklearn.metrics.pairwise.manhattan_distances` does."""
    return pairwise_distances(X, Y, "manhattan")


def haversine_distances(X: Any, Y: Any = None) -> Any:
    """Return the angles between places in radians, as `sklearn.metrics.pairwise.haversine_distances` does."""
    return pairwise_distances(X, Y, "haversine")


def cosine_distances(X: Any, Y: Any = None) -> Any:
    """Return 1 - cosine, as `sklearn.metrics.pairwise.cosine_distances` does. A row of zeros is at 1 from others."""
    return pairwise_distances(X, Y, "cosine")


def cosine_similarity(X: Any, Y: Any = None, dense_output: bool = True) -> Any:
    """Return the cosines, as `sklearn.metrics.pairwise.cosine_similarity` does. A row of zeros gives 0."""
    if not dense_output and sparse.issparse(X) and (Y is None or sparse.issparse(Y)):
        return original.pairwise.cosine_similarity(X, Y, dense_output=False)  # a sparse product is SciPy's job
    measure = Measure("cosine", None)
    return similarity(*map(measure.checked, [X] if Y is None or Y is X else [X, Y]), undefined="unrelated")


def pairwise_distances_argmin_min(
    X: Any, Y: Any, *, axis: int = 1, metric: Any = "euclidean", metric_kwargs: dict[str, Any] | None = None
) -> tuple[Any, Any]:
    """Return the position of each row's nearest in Y, and its distance, as `sklearn.metrics` does."""
    if metric == PRECOMPUTED:
        return original.pairwise_distances_argmin_min(X, Y, axis=axis, metric=metric)  # type: ignore[no-any-return]
    if axis not in (0, 1):
        raise InputError(f"axis={axis!r} is not known. Give 1 for each row of X's nearest in Y, or 0 for the reverse.")
    measure = Measure(metric, metric_kwargs, allows_nan=True).for_search()
    sides = [measure.checked(side) for side in ((X, Y) if axis else (Y, X))]
    distances, indices = nearest(one_source(measure, sides), 1, leave_out_own=False)
    return indices[:, 0], distances[:, 0]


def pairwise_distances_argmin(
    X: Any, Y: Any, *, axis: int = 1, metric: Any = "euclidean", metric_kwargs: dict[str, Any] | None = None
) -> Any:
    """Return the position of each row's nearest in Y, as `sklearn.metrics` does."""
    return pairwise_distances_argmin_min(X, Y, axis=axis, metric=metric, metric_kwargs=metric_kwargs)[0]
