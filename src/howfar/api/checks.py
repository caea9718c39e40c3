"""What every way of running a call asks of its arguments."""

import numbers
from collections.abc import Iterable
from typing import Any

import numpy as np

from howfar.engine.recipe import Recipe
from howfar.engine.rows import Rows
from howfar.errors import InputError, InputTypeError


def checked_k(k: Any, shape: tuple[int, int], leave_out_own: bool) -> int:
    candidates = max(shape[1] - leave_out_own, 0)
    if isinstance(k, bool) or not isinstance(k, numbers.Integral):
        raise InputTypeError(f"k must be a whole number, not {k!r}.")
    if int(k) < 1:
        raise InputError(f"k must be at least 1, not {k}.")
    if int(k) > candidates and shape[0]:
        whom = "other rows" if leave_out_own else "rows"
        advice = f"Ask for k={candidates} or fewer." if candidates else "Give more rows."
        raise InputError(f"k={k}, but there are only {candidates:,} {whom} to choose from. {advice}")
    return int(k)


def checked_radius(radius: Any, recipe: Recipe) -> float:
    if isinstance(radius, bool) or not isinstance(radius, numbers.Real):
        raise InputTypeError(f"radius must be a number, not {radius!r}.")
    metric = recipe.metric
    if not float(radius) >= metric.range[0]:
        raise InputError(f"radius={radius} can match nothing: {metric.name} distances start at {metric.range[0]}.")
    return float(radius)


def check_paired(shape: tuple[int, int]) -> None:
    if shape[0] != shape[1]:
        raise InputError(
            f"`paired` needs as many rows in X ({shape[0]:,}) as in Y ({shape[1]:,}). For every row with every row, "
            "use `pairwise`."
        )


def check_out(out: Any, shape: tuple[int, int], dtype: np.dtype[np.floating], sides: Iterable[Rows]) -> None:
    """Refuse an array that cannot take a matrix. One that is mapped from a file is given its disk space now."""
    if not isinstance(out, np.ndarray) or out.dtype.kind != "f" or out.itemsize < dtype.itemsize:
        raise InputTypeError(f"out must be a NumPy array of {dtype}, not {getattr(out, 'dtype', type(out))}.")
    if out.shape != shape or not out.flags.writeable:
        raise InputError(f"out must be a writable array of shape {shape}; this one has shape {out.shape}.")
    for rows in sides:
        values = rows.values if isinstance(rows.values, np.ndarray) else rows.values.data
        if np.may_share_memory(out, values) and np.shares_memory(out, values):
            raise InputError(f"out shares memory with {rows.name}, which must not change. Give a separate array.")
    if out.base is not None:
        from howfar.storage.mapped import reserve

        reserve(out)
