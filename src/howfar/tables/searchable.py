"""What can be asked of any rows with ids, whether they are a fitted table or a plain array."""

import os
from abc import ABC, abstractmethod
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from howfar.engine.source import TileSource
from howfar.errors import InputTypeError
from howfar.results import Labels, Matches, Neighbors, labelled_matrix
from howfar.storage.atomic import check_output
from howfar.tables.search import Queries, Search
from howfar.tables.sources import files_of


class Searchable(ABC):
    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def _prepare(self, rows: Any, ids: Any) -> tuple[Search, Queries]: ...

    def _files(self, rows: Any) -> list[str]:
        """Return the files that the training rows and some new rows came from."""
        return files_of(rows)

    def _ask(self, rows: Any, ids: Any, out: Any = None) -> tuple[Search, Queries]:
        if rows is not None and ids is not None:
            raise InputTypeError("Give either new rows or the ids of training rows, not both.")
        if isinstance(out, str | os.PathLike):
            check_output(out, [*self._files(rows)])
        return self._prepare(rows, ids)

    @overload
    def neighbors(self, rows: Any = None, *, ids: Any = None, k: int = 10, out: None = None) -> Neighbors: ...
    @overload
    def neighbors(self, rows: Any = None, *, ids: Any = None, k: int = 10, out: Any) -> Any: ...
    def neighbors(self, rows: Any = None, *, ids: Any = None, k: int = 10, out: Any = None) -> Any:
        """Return the k nearest training rows to new `rows`, to the training rows with `ids`, or to every one.

        A training row is left out of its own list. `out` names a file to write the lines of `.to_frame()` to, as they
        are found; its path is then what is returned.
        """
        search, queries = self._ask(rows, ids, out)
        return search.neighbors(queries, k, out)

    @overload
    def within(self, rows: Any = None, *, ids: Any = None, radius: float, out: None = None) -> Matches: ...
    @overload
    def within(self, rows: Any = None, *, ids: Any = None, radius: float, out: Any) -> Any: ...
    def within(self, rows: Any = None, *, ids: Any = None, radius: float, out: Any = None) -> Any:
        """Return the training rows at a distance of `radius` or less, nearest first. See `neighbors`."""
        search, queries = self._ask(rows, ids, out)
        return search.within(queries, radius, out)

    def pairwise(self, rows: Any = None, *, ids: Any = None, out: Any = None) -> Any:
        """Return a frame of distances labelled by id: new rows x training rows, ids x ids, or all training rows.

        `out` is an array to fill or a file to write, as for `howfar.pairwise`.
        """
        return self._labelled(rows, ids, out, as_similarity=False)

    def similarity(self, rows: Any = None, *, ids: Any = None, out: Any = None) -> Any:
        """Return `pairwise` as similarities: the metric's own where it has one, and else 1 / (1 + distance)."""
        return self._labelled(rows, ids, out, as_similarity=True)

    def _labelled(self, rows: Any, ids: Any, out: Any, as_similarity: bool) -> Any:
        search, queries = self._ask(rows, ids, out)
        if out is None:
            return labelled_matrix(*search.matrix(queries, as_similarity))
        return search.write_matrix(queries, out, as_similarity)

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
