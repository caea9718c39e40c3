"""Arrays and nested lists."""

import decimal
import numbers
from typing import Any

import numpy as np
from numpy.typing import NDArray

from howfar.engine.rows import Rows
from howfar.errors import InputError, InputTypeError

_EXACT_INTEGERS = 2**53
_FEW_CELLS = 32


def from_array(data: Any, name: str) -> tuple[Rows, bool]:
    """Return rows, and whether they were given as one bare row."""
    if isinstance(data, np.ndarray) and hasattr(data, "mask"):
        mask = np.ma.getmaskarray(data)
        rows, bare = from_array(np.ma.filled(data, 0), name)
        return rows.with_values(np.where(mask.reshape(rows.values.shape), np.nan, rows.values)), bare
    try:
        values = np.asarray(data)
    except ValueError:
        raise InputError(
            f"The rows of {name} have different lengths. Give each the same number of columns, or pass sets as "
            "Python sets, or for series use metric='dtw'."
        ) from None
    if values.ndim == 0:
        advice = " To read a file, use howfar.Space." if isinstance(data, str) or hasattr(data, "__fspath__") else ""
        advice += " Strings take metric='levenshtein'." if isinstance(data, str) else ""
        raise InputTypeError(f"{name} must be rows of numbers, not {type(data).__name__}.{advice}")
    if (
        values.dtype.hasobject
        and values.shape[1:] in ((), (1,))
        and isinstance(next(values.flat, 0), list | np.ndarray)
    ):
        return from_array(values.ravel().tolist(), name)  # a column of vectors
    if values.ndim > 2:
        raise InputError(f"{name} has shape {values.shape}. Flatten each row, as in {name}.reshape(len({name}), -1).")
    bare = values.ndim == 1
    if isinstance(data, list | tuple) and values.dtype == np.float64 and may_be_rounded(values):
        values = np.array(data, dtype=object)  # NumPy may have rounded large integers beside floats
    return as_numbers(Rows(values[None] if bare else values, name)), bare


def as_numbers(rows: Rows) -> Rows:
    """Return rows of a dtype that converts to float64 without changing a value."""
    values, kind = rows.values, rows.values.dtype.kind
    if kind == "O":
        return rows.with_values(_from_objects(rows))
    if kind not in "biuf":
        what = {"c": "complex numbers", "M": "dates", "m": "durations"}.get(
            kind, "text" if kind in "SUT" else "records"
        )
        other = (
            " Strings take metric='levenshtein', labels 'hamming', and Python sets 'jaccard'." if what == "text" else ""
        )
        raise InputTypeError(
            f"{rows.name} holds {what}. Convert it to real numbers, or for a table use howfar.Space.{other}"
        )
    if kind == "f" and values.itemsize > 8:
        with np.errstate(over="ignore"):
            return rows.with_values(values.astype(np.float64))
    if kind in "iu" and values.itemsize == 8 and may_be_rounded(values):
        with np.errstate(invalid="ignore"):
            floats = values.astype(np.float64)
            rounded = (floats.astype(values.dtype) != values) | (floats >= float(np.iinfo(values.dtype).max))
        for row, column in np.argwhere(rounded)[:1]:
            raise _too_large(rows, row, column)
    return rows


def may_be_rounded(values: NDArray[Any]) -> bool:
    """Return whether some value is among the integers that float64 cannot all hold."""
    if values.size <= _FEW_CELLS:  # Python is quicker than two calls of NumPy
        return any(abs(value) >= _EXACT_INTEGERS for value in values.ravel().tolist())
    low, high = (np.fmin, np.fmax) if values.dtype.kind == "f" else (np.minimum, np.maximum)
    return bool(high.reduce(values, axis=None) >= _EXACT_INTEGERS or low.reduce(values, axis=None) <= -_EXACT_INTEGERS)


def _too_large(rows: Rows, row: int, column: int) -> InputError:
    return InputError(
        f"The integer {rows.values[row, column]} in {rows.describe_cell(int(row), int(column))} is too large for "
        "float64 to hold exactly. Subtract a common offset first, or convert to float if rounding is acceptable."
    )


def _from_objects(rows: Rows) -> NDArray[np.float64]:
    floats = np.empty(rows.values.shape)
    for (row, column), value in np.ndenumerate(rows.values):
        if value is None or type(value).__name__ == "NAType":
            value = np.nan
        elif not isinstance(value, numbers.Real | decimal.Decimal | np.bool_):
            raise InputTypeError(
                f"{value!r:.60} in {rows.describe_cell(row, column)} is not a number. For a table, use howfar.Space."
            )
        if isinstance(value, numbers.Integral) and (abs(int(value)) >> 1023 or int(float(value)) != int(value)):
            raise _too_large(rows, row, column)
        floats[row, column] = value
    return floats
