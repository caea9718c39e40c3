"""The silhouette functions of `sklearn.metrics`."""

from typing import Any

import numpy as np
from sklearn import metrics as original
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_consistent_length, column_or_1d

from howfar.errors import InputError
from howfar.models.algorithms.silhouette import silhouettes
from howfar.sklearn.measure import Measure, using_jobs
from howfar.sklearn.references import PRECOMPUTED, one_source, rows_at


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
        X, labels = rows_at(X, chosen), np.asarray(labels)[chosen]
    return float(silhouette_samples(X, labels, metric=metric, **kwds).mean(dtype=np.float64))
