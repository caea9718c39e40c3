"""Statistics of the reference rows' columns: accurate under any offset or scale, and the same for any layout."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from howfar.errors import InputTypeError

_CELLS_AT_ONCE = 1 << 17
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


def blocks(rows: NDArray[Any], fewest: int = 1) -> Iterator[NDArray[np.float64]]:
    """Yield the rows as contiguous float64, because NumPy's order of summing depends on the layout."""
    step = max(_CELLS_AT_ONCE // rows.shape[1], fewest)
    for start in range(0, len(rows), step):
        yield np.ascontiguousarray(rows[start : start + step], dtype=np.float64)


def refuse_sparse(rows: Any) -> None:
    if not isinstance(rows, np.ndarray):
        raise InputTypeError("Subtracting the column means would fill a sparse matrix. If it fits, pass X.toarray().")


def _counts(rows: NDArray[Any]) -> NDArray[np.int64]:
    return sum((np.sum(block == block, axis=0) for block in blocks(rows)), np.zeros(rows.shape[1], np.int64))


def column_means(rows: NDArray[Any]) -> Centre:
    """Return the means of the values that are present."""
    refuse_sparse(rows)
    counts = np.maximum(_counts(rows), 1)

    def mean_around(origin: Any) -> NDArray[np.float64]:
        halves = (np.nansum((block / 2 - origin / 2) / counts, axis=0) for block in blocks(rows))
        return sum(halves, np.zeros(rows.shape[1])) * 2

    # The second step makes a constant column's mean that constant, to the bit.
    first = mean_around(0.0)
    first += mean_around(first)
    return Centre(first, mean_around(first))


def column_deviations(rows: NDArray[Any], means: Centre) -> NDArray[np.float64]:
    """Return the standard deviations, with ddof 1, of the values that are present: exactly 0 for a constant column."""
    largest, squares = np.zeros((2, rows.shape[1]))
    for block in blocks(rows):
        largest = np.fmax(largest, np.fmax.reduce(abs(means.subtracted_from(block, 0.5))))
    unit = np.where(largest == 0, 1, largest)
    for block in blocks(rows):
        # Transposed, so that NumPy sums in pairs.
        squares += np.nansum(np.ascontiguousarray(((means.subtracted_from(block, 0.5) / unit) ** 2).T), axis=1)
    with np.errstate(over="ignore"):
        deviations = np.sqrt(squares / np.maximum(_counts(rows) - 1, 1)) * largest * 2
    return np.asarray(np.minimum(deviations, np.finfo(float).max))


def sparse_deviations(rows: Any) -> NDArray[np.float64]:
    """Return `column_deviations` for a CSR array without gaps or duplicate entries, from its stored values alone."""
    (count, width), columns = rows.shape, rows.indices
    largest = np.zeros(width)
    np.maximum.at(largest, columns, abs(rows.data.astype(np.float64)))
    exponents = np.frexp(largest)[1]
    stored, absent = np.ldexp(rows.data.astype(np.float64), -exponents[columns]), np.zeros(width)
    zeros = count - np.bincount(columns, minlength=width)
    for _ in range(3):  # each round takes off what rounding left of the mean
        means = (np.bincount(columns, stored, width) + absent * zeros) / count
        stored, absent = stored - means[columns], absent - means
    squares = np.bincount(columns, stored**2, width) + absent**2 * zeros
    return np.asarray(np.ldexp(np.sqrt(squares / (count - 1)), exponents))


def name_columns(names: Sequence[Any], chosen: NDArray[np.bool_]) -> str:
    """Return "column 2" or "columns 'a', 'b'"."""
    listed = [repr(names[column]) for column in np.flatnonzero(chosen).tolist()]
    rest = f" and {len(listed) - _MOST_NAMED:,} more" if len(listed) > _MOST_NAMED else ""
    return f"column{'s' * (len(listed) > 1)} {', '.join(listed[:_MOST_NAMED])}{rest}"
