"""The calls that compare two Gaussians, or two samples through their Gaussians."""

from typing import Any

import numpy as np

from howfar.engine.rows import Rows
from howfar.errors import InputError, check_choice
from howfar.inputs.sides import align, read_numbers
from howfar.metrics import covariances
from howfar.metrics.gaussians import MEASURES, Gaussian
from howfar.metrics.moments import Centre
from howfar.metrics.parameters import per_column
from howfar.metrics.shape_aware import estimate


def between_gaussians(mean_a: Any, covariance_a: Any, mean_b: Any, covariance_b: Any, metric: str = "kl") -> float:
    """Return the distance from one Gaussian to another. In one dimension, give each mean and variance as a number.

    `metric` is "kl", "jeffreys", "bhattacharyya", "hellinger" or "wasserstein" (of order 2), which alone allows a
    singular covariance.
    """
    metric, width = _measure_name(metric), int(np.size(mean_a))
    if not width:
        raise InputError("mean_a is empty. Give a number for each column.")

    def gaussian(side: str, mean: Any, covariance: Any) -> Gaussian:
        name = f"covariance_{side}"
        root = covariances.square_root(name, covariance, width, must_be_symmetric=True)
        whitening = None if metric == "wasserstein" else root.inverse(name)
        return Gaussian(Centre(per_column(f"mean_{side}", mean, width), 0.0), root.factor, whitening, root.matrix)

    return MEASURES[metric](gaussian("a", mean_a, covariance_a), gaussian("b", mean_b, covariance_b))


def between_samples(A: Any, B: Any, metric: str = "kl", covariance: str = "sample") -> float:
    """Return `between_gaussians` for the Gaussians that fit two sets of rows. A flat list is a sample of one column.

    `covariance` is "sample" (ddof 1), "shrunk" or "robust", as for mahalanobis.
    """
    metric = _measure_name(metric)
    first, second = _read_sample(A, "A"), _read_sample(B, "B")

    def gaussian(rows: Rows) -> Gaussian:
        if metric == "wasserstein" and covariance == "sample":
            spread = covariances.Spread(rows.values)
            return Gaussian(spread.centre, spread.factor, None)
        names = range(rows.values.shape[1]) if rows.columns is None else rows.columns
        whitening, centre = estimate(rows.values, names, covariance, f"the rows of {rows.name}")
        assert centre is not None
        return Gaussian(centre, np.asarray(np.linalg.inv(whitening.T), np.float64), whitening)

    return MEASURES[metric](gaussian(align(first, second)), gaussian(second))


def _measure_name(metric: str) -> str:
    name = metric.casefold() if isinstance(metric, str) else metric
    check_choice("metric", name, MEASURES)
    return name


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
