"""The columns that a space compares, and which rows are equal in all of them."""

import numpy as np
import polars as pl

from howfar.tables.column import Column, Positions
from howfar.tables.space import Space

_FIRST_ROWS = 1000


def compared_columns(space: Space) -> list[Column]:
    return [space.table.columns[name] for vote in space.view.votes for name in vote]


def copy_numbers(space: Space) -> Positions:
    """Number the rows from 0, so that equal rows have one number."""
    ranks = _compared(space).select(pl.struct(pl.all()).rank("dense") - 1)
    return ranks.to_series().to_numpy().astype(np.int64)


def distinct_rows(space: Space, enough: int) -> int:
    """Return how many different rows there are, up to `enough`."""
    if any(len(np.unique(column.values[:_FIRST_ROWS])) >= enough for column in compared_columns(space)):
        return enough
    return min(_compared(space).n_unique(), enough)


def _compared(space: Space) -> pl.DataFrame:
    return pl.DataFrame({str(at): column.values for at, column in enumerate(compared_columns(space))})
