"""How one metric sees a table."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from howfar.tables.column import Floats
from howfar.tables.table import Table

Paired = Callable[[NDArray[Any], NDArray[Any]], Floats]
# What working out every part of many pairs may cost, in cells.
_CELLS_FOR_PARTS, _MOST_CELLS = 1 << 23, 1 << 28
_ENOUGH_PAIRS = 20
_CELLS_AT_ONCE = 1 << 19


class View(ABC):
    """Turns rows into the array that the engine compares under `metric` and `params`.

    A vote is a column, or the two columns of a place. `votes` has the names of each one's columns, and `owners` says
    which vote each column of the array belongs to.
    """

    metric: Any  # a registry entry, which the calls take in place of a name
    params: dict[str, Any]
    votes: list[list[str]]
    owners: NDArray[np.int64]
    # What the array's columns are called in messages.
    headings: list[str]
    # The fitted features, unless the view is of one place or one text as it is.
    preparation: Any = None

    @abstractmethod
    def encode(self, table: Table) -> NDArray[Any]: ...

    def transform(self, table: Table) -> tuple[NDArray[Any], list[str]]:
        """Return rows as plain numbers for other tools, and the name of each column."""
        return self.encode(table), self.headings

    @property
    def vector_owners(self) -> NDArray[np.int64]:
        """Which vote each column of `transform` belongs to."""
        return self.owners

    def suiting(self, table: Table) -> "View":
        """Return the view that can encode these new rows. It gives other rows the same distances as this one."""
        return self

    def affordable_pairs(self) -> int:
        cells = len(self.votes) * len(self.owners)
        return max(_CELLS_FOR_PARTS // cells, min(_ENOUGH_PAIRS, _MOST_CELLS // cells), 1)

    def parts(self, a: NDArray[Any], b: NDArray[Any], paired: Paired) -> Floats:
        """Return pairs x votes, where each row adds up to the distance between a row of `a` and that row of `b`.

        Any metric can be shared out by how far each vote would move a row alone.
        """
        distances = paired(a, b)
        if len(self.votes) == 1:
            return distances[:, None]
        alone, step = np.empty(len(a) * len(self.votes)), max(_CELLS_AT_ONCE // a.shape[1], 1)
        for start in range(0, len(alone), step):
            pairs, votes = np.divmod(np.arange(start, min(start + step, len(alone))), len(self.votes))
            unmoved = a[pairs]
            alone[start : start + step] = paired(unmoved, np.where(self.owners == votes[:, None], b[pairs], unmoved))
        with np.errstate(invalid="ignore"):
            effects = np.abs(alone.reshape(len(a), len(self.votes)) - paired(a, a)[:, None])
        infinite = np.isinf(effects)
        return share_out(distances, np.where(infinite.any(axis=1, keepdims=True), infinite, np.nan_to_num(effects)))


def share_out(distances: Floats, claims: Floats) -> Floats:
    """Split each distance in proportion to its row of claims, or evenly if there are none."""
    claims = np.where(claims.any(axis=1, keepdims=True), claims, 1.0)
    with np.errstate(invalid="ignore"):
        return np.where(claims > 0, claims * (distances / claims.sum(axis=1))[:, None], 0)
