"""Checks of the parameters that several metrics share."""

import numbers
from typing import Any

import numpy as np
from numpy.typing import NDArray

from howfar.errors import InputError


def per_column(name: str, values: Any, width: int) -> NDArray[np.float64]:
    """Return a parameter that has one finite number for each column."""
    try:
        array = np.atleast_1d(np.asarray(values, dtype=np.float64))
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a list of {width} numbers, one for each column, not {values!r}.") from None
    if array.shape != (width,):
        raise InputError(f"{name} has shape {array.shape}, but the rows have {width} columns. Give one for each.")
    for column in np.flatnonzero(~np.isfinite(array))[:1]:
        raise InputError(f"{name}[{column}] is {array[column]}. Give a finite number.")
    return array


def weights(w: Any, width: int) -> NDArray[np.float64] | None:
    if w is None:
        return None
    array = per_column("w", w, width)
    for column in np.flatnonzero(array < 0)[:1]:
        raise InputError(f"The weight w[{column}] is negative ({array[column]}). Use 0 to leave a column out.")
    if not array.any():
        raise InputError("Every weight in w is 0, which leaves no column to compare. Give at least one a weight.")
    return array


def positive(name: str, value: Any) -> float:
    """Return a number above 0. It may be infinite."""
    if isinstance(value, str) and value.casefold() in ("inf", "infinity"):
        return np.inf
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not float(value) > 0:
        raise InputError(f"{name} must be a number above 0, not {value!r}.")
    return float(value)
