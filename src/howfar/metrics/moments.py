"""Statistics of the reference rows' columns: accurate under any offset or scale, and the same for any layout."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from howfar.codegen.moments import LANES, Moment, moments_kernel
from howfar.codegen.target import target
from howfar.errors import InputError, InputTypeError

_CELLS_AT_ONCE = 1 << 16
_NARROWEST = 1e-300
_MOST_NAMED = 12


class Centre(NamedTuple):
    """A point as the sum of two parts, so that subtracting it is accurate even from float32 rows."""

    rough: NDArray[np.float64]
    rest: NDArray[np.float64] | float

    def subtracted_from(self, row: Any, shrink: Any = 1) -> Any:
        """Return `shrink * (row - centre)`. Halving keeps that finite."""
        mantissa, exponent = np.frexp(self.rough)
        single = np.ldexp(np.trunc(mantissa * 2**24) / 2**24, exponent)  # float32's bits, without its narrower range
        return (row * shrink - single * shrink) - (self.rough - single) * shrink - self.rest * shrink


def row_blocks(rows: NDArray[Any], fewest: int = 16) -> Iterator[NDArray[Any]]:
    """Yield some rows at a time, which is all that rows on disk allow."""
    step = max(_CELLS_AT_ONCE // rows.shape[1], fewest)
    for start in range(0, len(rows), step):
        yield rows[start : start + step]


def refuse_sparse(rows: Any) -> None:
    if hasattr(rows, "indptr"):
        raise InputTypeError("Subtracting the column means would fill a sparse matrix. If it fits, pass X.toarray().")


def column_moments(rows: NDArray[Any]) -> tuple[Centre, NDArray[np.float64]]:
    """Return the means and the standard deviations (ddof 1) of the values that are present.

    A constant column has that constant for its mean, to the bit, and a deviation of exactly 0.
    """
    refuse_sparse(rows)
    width, kernel = rows.shape[1], moments_kernel(target())

    def totals_around(origin: Any, scale: Any) -> NDArray[np.float64]:
        totals = np.zeros((len(Moment), width + -width % LANES))
        totals[Moment.LOW], totals[Moment.HIGH] = np.inf, -np.inf
        totals[Moment.ORIGIN, :width], totals[Moment.SCALE, :width] = origin, scale
        for block in row_blocks(rows):
            kernel(np.asarray(block, np.float64), totals)
        return totals[:, :width]

    def means_around(origin: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return the mean gap and the mean squared gap."""
        totals = totals_around(origin, scale)
        return np.asarray((totals[Moment.GAPS : Moment.GAPS_LOST] + totals[Moment.GAPS_LOST :]) / counts)

    low, high, counts = totals_around(0, 0)[Moment.LOW : Moment.GAPS]
    low[counts == 0] = high[counts == 0] = 0
    counts = np.maximum(counts, 1)
    # Powers of two, which scale exactly and keep the squares within the floats.
    scale = np.ldexp(1.0, -np.frexp(np.maximum(high, -low))[1].clip(-1000, 1000))
    rough = np.minimum(low * scale + means_around(low * scale)[0], high * scale)
    rest, squares = means_around(rough)
    with np.errstate(over="ignore"):
        deviations = np.sqrt(np.maximum(squares - rest**2, 0) * (counts / np.maximum(counts - 1, 1))) / scale
    return Centre(rough / scale, rest / scale), np.minimum(deviations, np.finfo(float).max)


def refuse_too_narrow(deviations: NDArray[np.float64], names: Sequence[Any]) -> None:
    """Dividing by such a deviation would overflow."""
    is_narrow = (deviations > 0) & (deviations < _NARROWEST)
    if is_narrow.any():
        columns = name_columns(names, is_narrow)
        raise InputError(f"The standard deviation is under {_NARROWEST} in {columns}. Multiply it by a large number.")


def sparse_deviations(rows: Any) -> NDArray[np.float64]:
    """Return the deviations for a CSR array without duplicate entries, from its stored values alone."""
    width, is_present = rows.shape[1], ~np.isnan(rows.data)
    values, columns = rows.data[is_present].astype(np.float64), rows.indices[is_present]
    count = np.maximum(rows.shape[0] - np.bincount(rows.indices[~is_present], minlength=width), 1)
    largest = np.zeros(width)
    np.maximum.at(largest, columns, abs(values))
    exponents = np.frexp(largest)[1]
    stored, absent = np.ldexp(values, -exponents[columns]), np.zeros(width)
    zeros = count - np.bincount(columns, minlength=width)
    for _ in range(3):  # each round takes off what rounding left of the mean
        means = (np.bincount(columns, stored, width) + absent * zeros) / count
        stored, absent = stored - means[columns], absent - means
    squares = np.bincount(columns, stored**2, width) + absent**2 * zeros
    return np.asarray(np.ldexp(np.sqrt(squares / np.maximum(count - 1, 1)), exponents))


def name_columns(names: Sequence[Any], chosen: NDArray[np.bool_]) -> str:
    """Return "column 2" or "columns 'a', 'b'"."""
    listed = [repr(names[column]) for column in np.flatnonzero(chosen).tolist()]
    rest = f" and {len(listed) - _MOST_NAMED:,} more" if len(listed) > _MOST_NAMED else ""
    return f"column{'s' * (len(listed) > 1)} {', '.join(listed[:_MOST_NAMED])}{rest}"
