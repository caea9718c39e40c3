"""The functions of `sklearn.metrics` that compute distances."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.distance import squareform
from sklearn import metrics as original
from sklearn.utils import _safe_indexing, check_random_state
from sklearn.utils.validation import check_consistent_length, column_or_1d

from howfar.api.similarities import similarity
from howfar.engine.matrix import matrix
from howfar.errors import InputError
from howfar.models.algorithms.silhouette import silhouettes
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


def cosine_distances(X: Any, Y: Any = None) -> Any:
    """Return 1 - cosine, as `sklearn.metrics.pairwise.cosine_distances` does. A row of zeros is at 1 from others."""
    return pairwise_distances(X, Y, "cosine")


def cosine_similarity(X: Any, Y: Any = None, dense_output: bool = True) -> Any:
    """Return the cosines, as `sklearn.metrics.pairwise.cosine_similarity` does. A row of zeros gives 0."""
    if not dense_output and sparse.issparse(X) and (Y is None or sparse.issparse(Y)):
        return original.pairwise.cosine_similarity(X, Y, dense_output=False)  # a sparse product is SciPy's job
    measure = Measure("cosine", None)
    return similarity(*map(measure.checked, [X] if Y is None or Y is X else [X, Y]), undefined="unrelated")


def silhouette_samples(X: Any, labels: Any, *, metric: Any = "euclidean", **kwds: Any) -> Any:
    """Return each row's silhouette, as `sklearn.metrics.silhouette_samples` does, under any of howfar's metrics."""
    if metric == PRECOMPUTED:
        return original.silhouette_samples(X, labels, metric=metric, **kwds)
    kwds.pop("working_memory", None)
    with using_jobs(kwds.pop("n_jobs", None)):
        measure, labels = Measure(metric, kwds), column_or_1d(labels, warn=True)
        X = measure.checked(X)
        check_consistent_length(X, labels)
        if labels.dtype.kind == "f" and np.isnan(labels).any():
            raise InputError("The labels contain NaN. Give each row a cluster, or leave out the rows that have none.")
        if not 1 < (count := len(np.unique(labels))) < len(labels):
            raise InputError(f"Number of labels is {count}. Valid values are 2 to n_samples - 1 (inclusive).")
        values = silhouettes(one_source(measure, [X], keeps_single=True), labels)
    return values.astype(np.float32) if getattr(X, "dtype", None) == np.float32 else values


def silhouette_score(
    X: Any,
    labels: Any,
    *,
    metric: Any = "euclidean",
    sample_size: int | None = None,
    random_state: Any = None,
    **kwds: Any,
) -> float:
    """Return the mean silhouette, as `sklearn.metrics.silhouette_score` does. A seed picks the same sample as there."""
    if metric == PRECOMPUTED:
        how = {"metric": metric, "sample_size": sample_size, "random_state": random_state}
        return float(original.silhouette_score(X, labels, **how, **kwds))
    if sample_size is not None:
        if sample_size < 1:
            raise InputError(f"sample_size={sample_size} is not a count. Give 1 or more, or None for every row.")
        check_consistent_length(X, labels)
        chosen = check_random_state(random_state).permutation(len(labels))[:sample_size]
        X, labels = _safe_indexing(X.tocsr() if sparse.issparse(X) else X, chosen), np.asarray(labels)[chosen]
    return float(silhouette_samples(X, labels, metric=metric, **kwds).mean(dtype=np.float64))
