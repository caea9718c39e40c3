"""From rows or a matrix to a whitening: a matrix W such that |W (x - y)| is the Mahalanobis distance."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from howfar.blas import one_blas_thread
from howfar.errors import InputError, check_choice
from howfar.metrics.moments import Centre, column_moments, name_columns, refuse_sparse, refuse_too_narrow, row_blocks
from howfar.metrics.parameters import real_array

Matrix = NDArray[np.float64]
ESTIMATES = ("sample", "shrunk", "robust")

# With standardised columns, a direction that is this much narrower than the widest holds only rounding noise.
_FLAT, _FLAT_IN_SINGLE = 1e-7, 2e-6
# The rounding that a given matrix may carry, as a share of its largest eigenvalue.
_ROUNDING = 1e-10
_LEAST_SHRINKAGE = 1e-6
_MOST_ROBUST_ROWS, _MOST_ROBUST_STEPS = 20_000, 30
_WAYS_OUT = "or pass covariance='shrunk' or covariance='robust', which always work."


class Whitening(NamedTuple):
    """`centre` is the middle of the rows that it was fitted on, if it was."""

    matrix: Matrix
    centre: Centre | None = None


class Spread:
    """The covariance of some rows, as the widths of their standardised columns along its axes.

    It comes from a QR factorisation: multiplying out the covariance would square the condition number.
    """

    def __init__(self, rows: NDArray[Any], scale_if_constant: Matrix | float = 1.0) -> None:
        self.rows, (self.count, width) = rows, rows.shape
        self.centre, deviations = column_moments(rows)
        refuse_too_narrow(deviations, range(width))
        self.is_constant = deviations == 0
        self.scale = np.where(self.is_constant, scale_if_constant, deviations)
        triangle: Any = np.zeros((1, width))
        for block in self._standardised():
            triangle = np.linalg.qr(np.hstack([triangle.T, block]).T, mode="r")
        _, widths, self.axes = np.linalg.svd(triangle)
        self.widths = np.append(widths, np.zeros(width - len(widths))) / np.sqrt(max(self.count - 1, 1))
        self.is_flat = self.widths <= self.widths[0] * (_FLAT_IN_SINGLE if rows.dtype == np.float32 else _FLAT)

    def _standardised(self) -> Iterator[Matrix]:
        """Yield blocks of the rows, transposed. Halving keeps the subtraction finite."""
        rough, rest, scale = (np.reshape(part, (-1, 1)) / 2 for part in (*self.centre, self.scale))
        for rows in row_blocks(self.rows, fewest=4 * len(scale)):
            block = np.divide(rows.T, 2, dtype=np.float64, order="C")
            block -= rough
            block -= rest
            yield np.divide(block, scale, out=block)

    @property
    def factor(self) -> Matrix:
        """Return F such that the covariance is F'F."""
        return np.asarray(self.widths[:, None] * self.axes * np.where(self.is_constant, 0, self.scale))

    def whitening(self, shrinkage: float = 0) -> Whitening:
        """`shrinkage` is how far the correlations are drawn towards 0."""
        widths = np.sqrt((1 - shrinkage) * self.widths**2 + shrinkage)
        return Whitening(self.axes / widths[:, None] / self.scale, self.centre)

    def shrunk(self) -> Whitening:
        """Shrink by Ledoit and Wolf's rule: the noise in the correlations over their distance from the identity."""
        varying = int(np.sum(~self.is_constant))
        if self.count < 3 or varying < 2:
            return self.whitening(1)
        squares = np.sum(self.widths**4)
        fourth_powers = sum(np.sum(np.sum(block**2, axis=0) ** 2) for block in self._standardised())
        noise = (fourth_powers * self.count / (self.count - 1) ** 2 - squares) / self.count
        return self.whitening(max(noise / max(squares - varying, noise, _LEAST_SHRINKAGE), _LEAST_SHRINKAGE))

    def shrunk_if_singular(self) -> Whitening:
        return self.shrunk() if self.is_flat.any() else self.whitening()


def estimate(rows: NDArray[Any], names: Sequence[Any], covariance: str, whose: str = "the reference rows") -> Whitening:
    refuse_sparse(rows)
    check_choice("covariance", covariance, ESTIMATES)
    with one_blas_thread():  # so that a Dask worker, which has one, fits the same bits
        if covariance == "robust":
            return robust(rows)
        return Spread(rows).shrunk() if covariance == "shrunk" else sample(rows, names, whose)


def sample(rows: NDArray[Any], names: Sequence[Any], whose: str) -> Whitening:
    """Use the sample covariance, or say which columns make it singular."""
    start, (count, width) = f"The covariance of {whose} is singular", rows.shape
    if count <= width:
        columns = name_columns(names, np.ones(width, dtype=bool))
        # Shrinking the covariance of one row would only give the Euclidean distance.
        ways_out = _WAYS_OUT if count > 1 else "or to compare two rows pass a matrix as covariance or VI."
        raise InputError(
            f"{start}: for {columns} it needs at least {width + 1:,} rows, and there are {count:,}. Give more rows, "
            + ways_out
        )
    spread = Spread(rows)
    if spread.is_constant.any():
        raise InputError(
            f"{start}: they are constant in {name_columns(names, spread.is_constant)}. Drop that, {_WAYS_OUT}"
        )
    if spread.is_flat.any():
        columns = _involved(names, spread.axes[spread.is_flat])
        raise InputError(f"{start}: among {columns}, one is a combination of the others. Drop it, {_WAYS_OUT}")
    return spread.whitening()


def robust(rows: NDArray[Any]) -> Whitening:
    """Fit the tightest half of the rows, then every row that agrees with it: the minimum covariance determinant.

    The search starts from the rows nearest the medians and draws no random numbers. A subset that is singular, as with
    a column that is mostly one value, is shrunk.
    """
    from scipy.special import chdtr, chdtri

    width = rows.shape[1]
    if len(rows) <= 2 * width + 2:  # too few to tell which are outliers
        return Spread(rows).shrunk()
    count = min(len(rows), _MOST_ROBUST_ROWS)
    rows = rows[np.arange(count) * len(rows) // count]
    values = np.ascontiguousarray(rows, dtype=np.float64)
    overall = Spread(rows).scale
    off_median = abs(values - np.median(values, axis=0))
    typical = np.median(off_median, axis=0)
    with np.errstate(over="ignore", invalid="ignore"):
        far = np.sum((off_median / np.where(typical > 0, typical, overall)) ** 2, axis=1)
        half = np.empty(0, dtype=np.intp)
        for _ in range(_MOST_ROBUST_STEPS):
            before, half = half, np.sort(np.argsort(far, kind="stable")[: (len(rows) + width + 1) // 2])
            if np.array_equal(before, half):
                break
            spread = Spread(rows[half], overall)
            far = np.sum((spread.centre.subtracted_from(values) @ spread.shrunk_if_singular().matrix.T) ** 2, axis=1)
    # On Gaussian rows this keeps 97.5%, and the factor makes up for the variance that the rest held.
    cutoff = chdtri(width, 0.025)
    agrees = far * chdtri(width, 0.5) <= cutoff * np.median(far)
    matrix, centre = Spread(rows[agrees], overall).shrunk_if_singular()
    return Whitening(matrix * np.sqrt(chdtr(width + 2, cutoff) / 0.975), centre)


class SquareRoot(NamedTuple):
    """A symmetric matrix, and its factors: `matrix == factor.T @ factor`."""

    matrix: Matrix
    widths: Matrix
    axes: Matrix
    scale: Matrix

    @property
    def factor(self) -> Matrix:
        return self.widths[:, None] * self.axes * self.scale

    def inverse(self, name: str) -> Matrix:
        """Return the inverse of `factor.T`."""
        is_flat = self.widths <= self.widths[-1] * _FLAT
        if is_flat.any():
            columns = _involved(range(len(self.scale)), self.axes[is_flat])
            raise InputError(f"{name} is singular in {columns}, so it has no inverse. Drop a column that adds nothing.")
        return self.axes / self.widths[:, None] / self.scale


def _involved(names: Sequence[Any], flat_axes: Matrix) -> str:
    return name_columns(names, np.linalg.norm(flat_axes, axis=0) > 1e-4)


def square_root(name: str, values: Any, width: int, must_be_symmetric: bool) -> SquareRoot:
    """Check and factor a positive semi-definite matrix. A quadratic form sees only its symmetric part."""
    matrix = np.array(real_array(name, values, f"a {width} x {width} matrix of numbers"), ndmin=2, order="C")
    if matrix.shape == (1, width * width):  # as a name with parameters gives it
        matrix = matrix.reshape(width, width)
    if matrix.shape != (width, width):
        raise InputError(f"{name} has shape {matrix.shape}, but rows of {width} columns need ({width}, {width}).")
    for row, column in np.argwhere(~np.isfinite(matrix))[:1]:
        raise InputError(f"{name}[{row}, {column}] is {matrix[row, column]}. Give finite numbers.")
    # Scaled to a diagonal of ones, so that the columns' units do not cost accuracy.
    sizes = np.sqrt(abs(np.diag(matrix)))
    scale = np.where(sizes == 0, 1, sizes)
    scaled = matrix / scale / scale[:, None]
    if must_be_symmetric and np.max(abs(scaled - scaled.T)) > _FLAT_IN_SINGLE:
        raise InputError(f"{name} is not symmetric, so it is not a covariance. Check how it was made.")
    eigenvalues, axes = np.linalg.eigh(scaled / 2 + scaled.T / 2)
    rounding = _FLAT_IN_SINGLE if getattr(values, "dtype", None) == np.float32 else _ROUNDING
    if eigenvalues[0] < -rounding * eigenvalues[-1]:
        raise InputError(
            f"{name} is not positive semi-definite, so some squared distances would be negative. If it comes from "
            "nearly dependent columns, drop one of them."
        )
    return SquareRoot(matrix / 2 + matrix.T / 2, np.sqrt(np.maximum(eigenvalues, 0)), axes.T, scale)
