"""The calls that compare two Gaussians, or two samples through their Gaussians."""

from typing import Any

import numpy as np

from howfar.engine.rows import Rows
from howfar.errors import InputError, check_choice
from howfar.inputs.sides import align, read_numbers
from howfar.metrics import covariances
from howfar.metrics.by_name import in_column_order, labels_of
from howfar.metrics.gaussians import MEASURES, Comparison, Gaussians
from howfar.metrics.parameters import per_column, real_array
from howfar.metrics.samples import comparison


def between_gaussians(mean_a: Any, covariance_a: Any, mean_b: Any, covariance_b: Any, metric: str = "kl") -> float:
    """Return the distance from one Gaussian to another. In one dimension, give each mean and variance as a number.

    `metric` is "kl", "jeffreys", "bhattacharyya", "hellinger" or "wasserstein" (of order 2), which alone allows a
    singular covariance.
    """
    chosen, width = _chosen(metric), real_array("mean_a", mean_a, "a list of numbers").size
    if not width:
        raise InputError("mean_a is empty. Give a number for each column.")

    names = labels_of(mean_a) or labels_of(covariance_a) or ()

    def gaussian(side: str, mean: Any, covariance: Any) -> Gaussians:
        name = f"covariance_{side}"
        mean, covariance = in_column_order(f"mean_{side}", mean, names), in_column_order(name, covariance, names)
        root = covariances.square_root(name, covariance, width, must_be_symmetric=True)
        whitening = root.inverse(name) if chosen.needs_inverse else None
        centre = per_column(f"mean_{side}", mean, width)
        return Gaussians.of_one(centre, np.zeros(width), root.factor, whitening, root.matrix)

    return float(chosen.between(gaussian("a", mean_a, covariance_a), gaussian("b", mean_b, covariance_b))[0])


def between_samples(A: Any, B: Any, metric: str = "kl", covariance: str = "sample") -> float:
    """Return `between_gaussians` for the Gaussians that fit two sets of rows. A flat list is a sample of one column.

    `covariance` is "sample" (ddof 1), "shrunk" or "robust", as for mahalanobis. For many samples, give `pairwise` or
    `neighbors` a list of them, with a metric such as "gaussian_kl".
    """
    chosen = _chosen(metric, covariance)
    first, second = _read_sample(A, "A"), _read_sample(B, "B")
    a, b = (
        chosen.fit(rows.values, rows.columns, f"the rows of {rows.name}") for rows in (align(first, second), second)
    )
    return float(chosen.between(a, b)[0])


def _chosen(metric: str, covariance: str = "sample") -> Comparison:
    name = metric.casefold().removeprefix("gaussian_") if isinstance(metric, str) else metric
    check_choice("metric", name, MEASURES)
    return comparison(MEASURES[name], covariance)


def _read_sample(data: Any, name: str) -> Rows:
    rows, bare = read_numbers(data, name)
    if bare:
        rows = Rows(rows.values.T, name)
    if len(rows) < 2 or not rows.values.shape[1]:
        raise InputError(f"{name} has shape {rows.values.shape}. A sample needs 2 rows or more, and a column.")
    if not isinstance(rows.values, np.ndarray):
        raise InputError(f"{name} is sparse, and a covariance is not. If it fits, pass {name}.toarray().")
    for row, column in np.argwhere(~np.isfinite(rows.values))[:1].tolist():
        raise InputError(
            f"There is {rows.values[row, column]} in {rows.describe_cell(row, column)}. Fill it, or drop the row."
        )
    return rows
