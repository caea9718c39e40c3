"""A column's values in its own units, for people to read."""

from dataclasses import replace
from typing import Any

import numpy as np

from howfar.models.targets import levels_of
from howfar.tables.column import DAY, Column, Floats


def usual_value(column: Column) -> Any:
    """Return the median, or the commonest level. None stands for a gap."""
    if column.labels is not None:
        codes, levels = levels_of(column)
        return levels[int(np.bincount(codes).argmax())]
    present = column.values[~np.isnan(column.values)]
    if not len(present):
        return None
    # Only a number has values half-way between two others.
    return as_written(column, np.quantile(present, 0.5, method="linear" if column.kind == "number" else "lower"))


def ranks_of(values: Floats) -> Floats:
    """Return ranks from 1, with ties at their mean, and 0 for a gap."""
    distinct, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.where(np.isnan(distinct), 0, np.cumsum(counts) - (counts - 1) / 2)[places]


def as_written(column: Column, value: float) -> Any:
    """Return a value on a column's scale as one of its cells: a number, a date or an ordinal's level."""
    if column.kind == "date":
        step = 1 if np.nanmax(column.values % DAY) else DAY
        value = round(value / step) * step
    return replace(column, values=np.array([value])).original(0)


def spoken(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.5g}"
    return "missing" if value is None else str(value)
