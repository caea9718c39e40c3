"""Reference rows that are prepared once and searched many times."""

import copy
import os
from collections.abc import Callable
from functools import partial
from typing import Any, Never, Self

import numpy as np
from numpy.typing import NDArray

from howfar.api import answers
from howfar.api.calls import MetricLike
from howfar.engine import memory
from howfar.engine.choose import open_source
from howfar.engine.kinds import SetRows
from howfar.engine.rows import Rows
from howfar.engine.source import Kept, TileSource
from howfar.errors import InputTypeError
from howfar.inputs.sides import read_queries, read_references
from howfar.inputs.whereabouts import is_stored
from howfar.results import Matches, Neighbors

_USUAL_K = 10
_WAY_OUT = "Call `neighbors` or `within` on the rows or their file, which search a block at a time."


class Index:
    """Reference rows, prepared once for many searches. It keeps its own copy, and threads may share it."""

    def __init__(self, Y: Any, metric: MetricLike = "euclidean", **params: Any) -> None:
        data, label = _in_memory(Y, "Y", metric, params.get("universe") is not None)
        self._recipe, rows = read_references(data, metric, copy.deepcopy(params))
        memory.check_fits(rows.working_bytes() * 2 / 3, f"An index of {len(rows):,} rows", _WAY_OUT)
        self._rows = label(rows.copy())
        self._kept: Kept = {}
        source = self.source()
        if len(self):
            source.for_search(min(_USUAL_K, len(self)), None)

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        return f"Index({len(self):,} rows, metric={self._recipe.metric.name!r})"

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_kept": {}}  # kernels belong to one process

    def source(self, X: Any = None) -> TileSource:
        """Return the tile source for some queries, or for the rows themselves. It is for howfar's own algorithms."""
        data, label = _in_memory(X, "X", self._recipe.metric, type(self._rows) is SetRows)
        queries = self._rows if X is None else label(read_queries(data, self._rows))
        return open_source(self._recipe, queries, self._rows, self._kept)

    def neighbors(self, X: Any = None, *, k: int = _USUAL_K, **unknown: Never) -> Neighbors:
        """Return each query's k nearest rows. Without X, each row's nearest among the others."""
        _refuse(unknown)
        return answers.neighbors(self.source(X), k)

    def within(self, X: Any = None, *, radius: float) -> Matches:
        """Return the rows within `radius` of each query. Without X, of each row among the others."""
        return answers.within(self.source(X), radius)

    def pairwise(self, X: Any = None, *, out: NDArray[Any] | None = None) -> Any:
        """Return the distances from each query to every row."""
        return answers.pairwise(self.source(X), out)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the rows, their labels and the fitted metric to one file. An existing file is replaced atomically."""
        from howfar.api import index_file

        index_file.save(path, self._recipe, self._rows)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Open a saved index. Its rows are mapped from the file, and the first search prepares them."""
        from howfar.api import index_file

        index = cls.__new__(cls)
        (index._recipe, index._rows), index._kept = index_file.load(path), {}
        return index


def _in_memory(data: Any, name: str, metric: object, are_sets: bool) -> tuple[Any, Callable[[Rows], Rows]]:
    """Return an argument with stored rows read whole, and the function that gives those their labels."""
    if isinstance(data, np.ndarray) or not is_stored(data, metric):
        return data, lambda rows: rows
    from howfar.streaming import calls

    scan = calls.as_scan(data, name, metric, are_sets)
    return calls.whole(scan), partial(calls.labelled, scan=scan)


def _refuse(unknown: dict[str, Never]) -> None:
    for name in unknown:
        raise InputTypeError(f"A search takes only k, and not {name!r}. The metric and its parameters go to Index().")
