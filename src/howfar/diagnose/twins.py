"""Rows that are equal in every compared column."""

from typing import NamedTuple

import numpy as np
import polars as pl

from howfar.tables.column import Column, Floats, Positions
from howfar.tables.space import Space

_COMMON_PATTERN = 20


class Twins(NamedTuple):
    """`groups` numbers the different rows. `by_chance` is how many equal pairs independent columns would give."""

    groups: Positions
    repeats: int
    by_chance: float

    @property
    def are_copies(self) -> bool:
        """Whether there are too many to be a coincidence."""
        return self.repeats > (0 if self.by_chance < 1e-4 else 3 * self.by_chance + 2)


def comparable(column: Column) -> Floats:
    """Return a column as numbers that are equal where the distance takes its cells for equal. A gap is NaN."""
    if column.labels is None:
        return np.asarray(column.values, np.float64) + 0.0  # no negative zero
    codes = {key: float(code) for code, key in enumerate(column.labels.keys)} | {"": np.nan}
    return column.through([codes[key] for key in column.labels.keys])


def find_twins(space: Space) -> Twins:
    columns = [space.table.columns[name] for vote in space.view.votes for name in vote]
    frame = pl.DataFrame({str(at): comparable(column) for at, column in enumerate(columns)}, nan_to_null=True)
    hashes, groups = np.unique(frame.hash_rows().to_numpy(), return_inverse=True)
    if len(hashes) == len(space):
        return Twins(groups, 0, 0.0)
    # Rows that lack the same columns have fewer left to differ in, so each common pattern of gaps is judged by itself.
    _, patterns, sizes = np.unique(
        frame.select(pl.all().is_null()).hash_rows().to_numpy(), return_inverse=True, return_counts=True
    )
    patterns = np.where(sizes[patterns] >= _COMMON_PATTERN, patterns, -1)
    by_chance = sum(map(_equal_pairs, frame.with_columns(pattern=patterns).partition_by("pattern")))
    return Twins(groups, len(space) - len(hashes), by_chance)


def _equal_pairs(frame: pl.DataFrame) -> float:
    """Return how many pairs of rows would be equal if the columns were independent."""
    count = len(frame)
    equal = [((cells.unique_counts().to_numpy() / count) ** 2).sum() for cells in frame]
    return float(count * (count - 1) / 2 * np.prod(equal))
