"""Checks of the parameters that several metrics share."""

import math
import numbers
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from howfar.errors import InputError


def real_array(name: str, values: Any, wanted: str) -> NDArray[np.float64]:
    """Return a parameter as floats. `wanted` finishes "it must be ..."."""
    with suppress(OverflowError, TypeError, ValueError):
        if not np.iscomplexobj(values):
            return np.asarray(values, dtype=np.float64)
    raise InputError(f"{name} must be {wanted}, not {values!r:.80}.")


def per_column(name: str, values: Any, width: int, finite: bool = True) -> NDArray[np.float64]:
    """Return a parameter that has one number for each column."""
    array = np.atleast_1d(real_array(name, values, f"a list of {width} numbers, one for each column"))
    if array.shape != (width,):
        raise InputError(f"{name} has shape {array.shape}, but the rows have {width} columns. Give one for each.")
    for column in np.flatnonzero(~np.isfinite(array) if finite else np.isnan(array))[:1]:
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


def each_column(name: str, values: Any, width: int, finite: bool = True) -> NDArray[np.float64]:
    """Return a parameter that is one number for all the columns, or one for each."""
    if isinstance(values, bool | np.bool_):
        raise InputError(f"{name} must be a number, or one for each column, not {values}.")
    is_one = np.isscalar(values) or getattr(values, "ndim", None) == 0
    return per_column(name, [values] * width if is_one else values, width, finite)


def shares(w: Any, width: int) -> NDArray[np.float64] | None:
    """Return weights whose scale does not matter, brought to at most 1."""
    w = weights(w, width)
    return None if w is None else w / w.max()


def weighted_sum(terms: Any, w: Any) -> Any:
    return np.sum(terms if w is None else w * terms)


def _number(value: Any) -> float:
    """Return a real number as a float, and anything else as NaN."""
    value = value[()] if isinstance(value, np.ndarray) else value
    with suppress(OverflowError):
        if isinstance(value, numbers.Real) and not isinstance(value, bool):
            return float(value)
    return math.nan


def finite(name: str, value: Any, least: float = -np.inf) -> float:
    """Return a finite number that is at least `least`."""
    if not math.isfinite(_number(value)):
        raise InputError(f"{name} must be a finite number, not {value!r}.")
    if float(value) < least:
        raise InputError(f"{name} must be at least {least:g}, not {value!r}.")
    return float(value)


def finite_positive(name: str, value: Any) -> float:
    return finite(name, positive(name, value))


def positive(name: str, value: Any) -> float:
    """Return a number above 0. It may be infinite."""
    if isinstance(value, str) and value.casefold() in ("inf", "infinity"):
        return np.inf
    if not _number(value) > 0:
        raise InputError(f"{name} must be a number above 0, not {value!r}.")
    return float(value)
