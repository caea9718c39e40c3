"""What can be asked of any rows with ids, whether they are a fitted table or a plain array."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from howfar.engine.source import TileSource
from howfar.errors import InputTypeError
from howfar.results import Labels, Matches, Neighbors, labelled_matrix
from howfar.tables.search import Queries, Search


class Searchable(ABC):
    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def _prepare(self, rows: Any, ids: Any) -> tuple[Search, Queries]: ...

    def _ask(self, rows: Any, ids: Any) -> tuple[Search, Queries]:
        if rows is not None and ids is not None:
            raise InputTypeError("Give either new rows or the ids of training rows, not both.")
        return self._prepare(rows, ids)

    def neighbors(self, rows: Any = None, *, ids: Any = None, k: int = 10) -> Neighbors:
        """Return the k nearest training rows to new `rows`, to the training rows with `ids`, or to every one.

        A training row is left out of its own list.
        """
        search, queries = self._ask(rows, ids)
        return search.neighbors(queries, k)

    def within(self, rows: Any = None, *, ids: Any = None, radius: float) -> Matches:
        """Return the training rows at a distance of `radius` or less, nearest first. See `neighbors`."""
        search, queries = self._ask(rows, ids)
        return search.within(queries, radius)

    def pairwise(self, rows: Any = None, *, ids: Any = None) -> Any:
        """Return a frame of distances labelled by id: new rows x training rows, ids x ids, or all training rows."""
        return labelled_matrix(*self.matrix(rows, ids=ids))

    def similarity(self, rows: Any = None, *, ids: Any = None) -> Any:
        """Return `pairwise` as similarities: the metric's own where it has one, and else 1 / (1 + distance)."""
        return labelled_matrix(*self.matrix(rows, ids=ids, as_similarity=True))

    def matrix(
        self, rows: Any = None, *, ids: Any = None, as_similarity: bool = False
    ) -> tuple[NDArray[np.floating], Labels]:
        """Return `pairwise` or `similarity` as an array, with its labels beside it."""
        search, queries = self._ask(rows, ids)
        return search.matrix(queries, as_similarity)

    def source(self, rows: Any = None) -> TileSource:
        """Return the engine's source for new rows against the training rows, or for those among themselves."""
        search, queries = self._ask(rows, None)
        return search.source(queries)
