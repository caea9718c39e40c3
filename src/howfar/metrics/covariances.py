"""From rows or a matrix to a whitening: a matrix W such that |W (x - y)| is the Mahalanobis distance."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from howfar.errors import InputError
from howfar.metrics.moments import Centre, blocks, column_deviations, column_means, name_columns

Matrix = NDArray[np.float64]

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
        self.centre = column_means(rows)
        deviations = column_deviations(rows, self.centre)
        self.is_constant = deviations == 0
        self.scale = np.where(self.is_constant, scale_if_constant, deviations)
        triangle: Any = np.zeros((width, width))
        for block in blocks(rows, fewest=4 * width):
            triangle = np.linalg.qr(np.vstack([triangle, self._standardised(block)]), mode="r")
        _, widths, self.axes = np.linalg.svd(triangle)
        self.widths = widths / np.sqrt(max(self.count - 1, 1))
        self.is_flat = self.widths <= self.widths[0] * (_FLAT_IN_SINGLE if rows.dtype == np.float32 else _FLAT)

    def _standardised(self, block: Matrix) -> Matrix:
        return np.asarray(self.centre.subtracted_from(block, 0.5) / self.scale * 2)

    def whitening(self, shrinkage: float = 0) -> Whitening:
        """`shrinkage` is how far the correlations are drawn towards 0."""
        widths = np.sqrt((1 - shrinkage) * self.widths**2 + shrinkage)
        return Whitening(self.axes / widths[:, None] / self.scale, self.centre)

    def shrunk(self) -> Whitening:
        """Shrink by Ledoit and Wolf's rule: the noise in the correlations over their distance from the identity."""
        varying = int(np.sum(~self.is_constant))
        if self.count < 3 or varying < 2:
            return self.whitening(1)
        # With ddof 0 on both sides, as the rule has it.
        squares = np.sum(self.widths**4)
        fourth_powers = sum(np.sum(np.sum(self._standardised(block) ** 2, axis=1) ** 2) for block in blocks(self.rows))
        noise = (fourth_powers * self.count / (self.count - 1) ** 2 - squares) / self.count
        return self.whitening(max(noise / max(squares - varying, noise, _LEAST_SHRINKAGE), _LEAST_SHRINKAGE))

    def shrunk_if_singular(self) -> Whitening:
        return self.shrunk() if self.is_flat.any() else self.whitening()

    def refuse_if_singular(
        self, names: Sequence[Any], whose: str = "the reference rows", ways: str = _WAYS_OUT
    ) -> None:
        start = f"The covariance of {whose} is singular"
        if self.count <= len(names):
            columns = name_columns(names, np.ones(len(names), dtype=bool))
            raise InputError(
                f"{start}: for {columns} it needs at least {len(names) + 1:,} rows, and there are {self.count:,}. "
                f"Give more rows, {ways}"
            )
        if self.is_constant.any():
            raise InputError(
                f"{start}: they are constant in {name_columns(names, self.is_constant)}. Drop that, {ways}"
            )
        if self.is_flat.any():
            involved = np.linalg.norm(self.axes[self.is_flat], axis=0) > 1e-4
            raise InputError(
                f"{start}: among {name_columns(names, involved)}, one is a combination of the others. Drop it, {ways}"
            )


def robust(rows: NDArray[Any]) -> Whitening:
    """Fit the tightest half of the rows, then every row that agrees with it: the minimum covariance determinant.

    The search starts from the rows nearest the medians and draws no random numbers. A subset that is singular, as with
    a column that is mostly one value, is shrunk.
    """
    from scipy.special import chdtr, chdtri

    width = rows.shape[1]
    if len(rows) <= 2 * width + 2:  # too few to tell which are outliers
        return Spread(rows).shrunk()
    if len(rows) > _MOST_ROBUST_ROWS:
        rows = rows[np.arange(_MOST_ROBUST_ROWS) * len(rows) // _MOST_ROBUST_ROWS]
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


def square_root(name: str, values: Any, width: int) -> tuple[Matrix, Matrix, Matrix]:
    """Check a positive semi-definite matrix M. Return (widths, axes, scale): M = F'F for F = widths * axes * scale."""
    try:
        matrix = np.atleast_2d(np.array(values, dtype=np.float64))
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a {width} x {width} matrix of numbers, not {values!r}.") from None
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
    eigenvalues, axes = np.linalg.eigh(scaled / 2 + scaled.T / 2)
    rounding = _FLAT_IN_SINGLE if getattr(values, "dtype", None) == np.float32 else _ROUNDING
    if eigenvalues[0] < -rounding * eigenvalues[-1]:
        raise InputError(
            f"{name} is not positive semi-definite, so some squared distances would be negative. If it comes from "
            "nearly dependent columns, drop one of them."
        )
    return np.sqrt(np.maximum(eigenvalues, 0)), axes.T, scale


def from_inverse(VI: Any, width: int) -> Whitening:
    widths, axes, scale = square_root("VI", VI, width)
    return Whitening(widths[:, None] * axes * scale)


def from_covariance(name: str, covariance: Any, width: int) -> Whitening:
    widths, axes, scale = square_root(name, covariance, width)
    is_flat = widths <= widths[-1] * _FLAT
    if is_flat.any():
        involved = name_columns(range(width), np.linalg.norm(axes[is_flat], axis=0) > 1e-4)
        raise InputError(f"{name} is singular in {involved}, so it has no inverse. Drop a column that adds nothing.")
    return Whitening(axes / widths[:, None] / scale)
