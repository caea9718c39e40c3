"""The calls that compare two Gaussians, or two samples through their Gaussians."""

from typing import Any, NamedTuple

import numpy as np

from howfar.engine.rows import Rows
from howfar.engine.sources import gaussians
from howfar.errors import InputError
from howfar.inputs.sides import align, read_numbers
from howfar.metrics import covariances
from howfar.metrics.by_name import in_column_order, labels_of
from howfar.metrics.covariances import Matrix
from howfar.metrics.gaussians import Comparison, gaussian
from howfar.metrics.parameters import per_column, real_array


class _Given(NamedTuple):
    mean: Matrix
    root: covariances.SquareRoot
    whitening: Matrix | None


def between_gaussians(mean_a: Any, covariance_a: Any, mean_b: Any, covariance_b: Any, metric: str = "kl") -> float:
    """Return the distance from one Gaussian to another. In one dimension, give each mean and variance as a number.

    `metric` is "kl", "jeffreys", "bhattacharyya", "hellinger" or "wasserstein" (of order 2), which alone allows a
    singular covariance.
    """
    chosen, width = _chosen(metric), real_array("mean_a", mean_a, "a list of numbers").size
    if not width:
        raise InputError("mean_a is empty. Give a number for each column.")

    names = labels_of(mean_a) or labels_of(covariance_a) or ()

    def read(side: str, mean: Any, covariance: Any) -> _Given:
        name = f"covariance_{side}"
        mean, covariance = in_column_order(f"mean_{side}", mean, names), in_column_order(name, covariance, names)
        root = covariances.square_root(name, covariance, width, must_be_symmetric=True)
        whitening = root.inverse(name) if chosen.needs_inverse else None
        return _Given(per_column(f"mean_{side}", mean, width), root, whitening)

    a, b = read("a", mean_a, covariance_a), read("b", mean_b, covariance_b)
    if chosen.measure != "kl" and a.root.matrix.tobytes() > b.root.matrix.tobytes():
        a, b = b, a  # the same bits both ways round
    return _compare(chosen, *(_if_near(a, b) or (gaussian(side.root.factor, side.mean) for side in (a, b))))


def _if_near(a: _Given, b: _Given) -> tuple[Matrix, Matrix] | None:
    """Return nearly equal Gaussians in the coordinates where b is standard and a has independent columns.

    Their covariances can be subtracted exactly, and their rounded factors cannot.
    """
    if b.whitening is None or np.array_equal(a.root.matrix, b.root.matrix):
        return None
    with np.errstate(over="ignore", invalid="ignore"):
        change, gap = b.whitening @ (a.root.matrix - b.root.matrix) @ b.whitening.T, b.whitening @ (a.mean - b.mean)
        if not (np.linalg.norm(change) < 0.5 and np.isfinite(gap @ gap)):
            return None
    variances, axes = np.linalg.eigh(change)
    widths = variances / (1 + np.sqrt(1 + variances))  # each less 1, as the variances are
    first = gaussian(np.diag(1 + widths), axes.T @ gap, diagonal_rest=widths - ((1 + widths) - 1))
    return first, gaussian(np.eye(len(gap)), np.zeros(len(gap)))


def between_samples(A: Any, B: Any, metric: str = "kl", covariance: str = "sample") -> float:
    """Return `between_gaussians` for the Gaussians that fit two sets of rows. A flat list is a sample of one column.

    `covariance` is "sample" (ddof 1), "shrunk" or "robust", as for mahalanobis. For many samples, give `pairwise` or
    `neighbors` a list of them, with a metric such as "gaussian_kl".
    """
    chosen = _chosen(metric, covariance)
    first, second = _read_sample(A, "A"), _read_sample(B, "B")

    def fit(rows: Rows) -> Any:
        def fit_unusual(_: int) -> Matrix:
            return chosen.fit(rows.values, rows.columns, f"the rows of {rows.name}")

        return gaussians.fit(rows.values, np.array([0, len(rows)]), chosen, fit_unusual)[0]

    return _compare(chosen, fit(align(first, second)), fit(second))


def _chosen(metric: str, covariance: str = "sample") -> Comparison:
    name = metric.casefold().removeprefix("gaussian_") if isinstance(metric, str) else metric
    return Comparison.checked(name, covariance)


def _compare(chosen: Comparison, a: Matrix, b: Matrix) -> float:
    first = np.zeros(1, np.int64)
    return float(gaussians.compare(chosen.measure, a[None], b[None], first, first)[0])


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
