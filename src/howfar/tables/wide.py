"""Steps that take all the numeric columns of a short, wide table at once. Each gives what the step for one column does.

That step costs tens of microseconds whatever the column's length, which would be nearly all of such a table's time.
"""

import sys
from collections.abc import Container, Iterable, Mapping
from typing import Any

import numpy as np
import polars as pl

from howfar.tables.column import Column, Floats
from howfar.tables.numerals import cannot_be_grouped

_FEWEST_COLUMNS, _MOST_ROWS = 8, 5000
_FIRST_ROWS = 4
_NUMPY_NUMBERS = frozenset(map(np.dtype, "bhilqBHILQfd"))


def is_wide(rows: int, columns: int) -> bool:
    return columns >= _FEWEST_COLUMNS and 0 < rows <= _MOST_ROWS


def measurements(frame: pl.DataFrame, types: Mapping[str, pl.DataType]) -> dict[str, Column]:
    """Return the columns of plain, finite numbers with a fraction among them, which no name can make anything else."""
    found: dict[str, Column] = {}
    floats = [name for name, dtype in types.items() if isinstance(dtype, pl.Float64 | pl.Float32)]
    if is_wide(len(frame), len(floats)):
        found |= _with_fractions(floats, frame[floats].to_numpy().T)
    texts = [name for name, dtype in types.items() if isinstance(dtype, pl.String)]
    if is_wide(len(frame), len(texts)):
        firsts = zip(*frame.head(_FIRST_ROWS)[texts].rows(), strict=True)
        texts = [name for name, cells in zip(texts, firsts, strict=True) if cannot_be_grouped(cells)]
        cells = frame[texts]
        if is_wide(len(frame), len(texts)):
            numbers = cells.cast(pl.Float64, strict=False)
            are_read = numbers.null_count().to_numpy()[0] == cells.null_count().to_numpy()[0]
            found |= _with_fractions(texts, numbers.to_numpy().T, are_read)
    return found


def _with_fractions(names: list[str], values: Floats, are_read: np.ndarray | bool = True) -> dict[str, Column]:
    values = np.ascontiguousarray(values, np.float64)
    are_plain = are_read & (np.floor(values) < values).any(axis=1) & ~np.isinf(values).any(axis=1)
    return {names[at]: Column(names[at], "number", "numbers", values[at]) for at in np.flatnonzero(are_plain).tolist()}


def take_numbers(data: Any, wanted: Container[str]) -> tuple[Any, list[str], Floats]:
    """Return a pandas or Polars frame without the wanted columns of finite numbers, and their names and values."""
    nothing: tuple[Any, list[str], Floats] = data, [], np.empty(0)
    is_pandas = isinstance(data, getattr(sys.modules.get("pandas"), "DataFrame", ()))
    if not (is_pandas or isinstance(data, pl.DataFrame)) or not is_wide(*data.shape):
        return nothing
    labels, dtypes = (data.columns.tolist(), data.dtypes.tolist()) if is_pandas else (data.columns, data.dtypes)
    if is_pandas and not data.columns.is_unique:
        return nothing
    numeric = {each for each in set(dtypes) if (each in _NUMPY_NUMBERS if is_pandas else each.is_numeric())}
    # One column stays, so that the rest keeps its length.
    is_taken = np.array([dtype in numeric and label in wanted for label, dtype in zip(labels, dtypes, strict=True)])
    is_taken[0] &= not is_taken.all()
    places, others = np.flatnonzero(is_taken), np.flatnonzero(~is_taken)
    taken, rest = (data.take(each, axis=1) if is_pandas else data[:, each] for each in (places, others))
    values = np.array(taken.to_numpy(), np.float64).T
    return nothing if np.isinf(values).any() else (rest, [labels[at] for at in places.tolist()], values)


def survey(columns: Iterable[Column], rows: int) -> None:
    """Work out `has_gaps` and `extremes`, which the columns then keep."""
    columns = [each for each in columns if each.labels is None and "extremes" not in vars(each)]
    if is_wide(rows, len(columns)):
        values = stacked(columns)
        facts = (np.isnan(values).any(axis=1), np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1))
        for column, (has_gaps, low, high) in zip(
            columns, zip(*(each.tolist() for each in facts), strict=True), strict=True
        ):
            vars(column).update(has_gaps=has_gaps, extremes=(low, high))


def stacked(columns: list[Column]) -> Floats:
    return np.concatenate([column.values for column in columns], dtype=np.float64).reshape(len(columns), -1)
