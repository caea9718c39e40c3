"""Reference rows that are prepared once and searched many times."""

import copy
import os
from typing import Any, Never, Self

from numpy.typing import NDArray

from howfar.api import answers
from howfar.api.calls import MetricLike
from howfar.engine.choose import open_source
from howfar.engine.source import Kept, TileSource
from howfar.errors import InputTypeError
from howfar.inputs.sides import read_queries, read_references
from howfar.results import Matches, Neighbors

_USUAL_K = 10


class Index:
    """Reference rows, prepared once for many searches. It keeps its own copy, and threads may share it."""

    def __init__(self, Y: Any, metric: MetricLike = "euclidean", **params: Any) -> None:
        self._recipe, rows = read_references(Y, metric, copy.deepcopy(params))
        self._rows = rows.copy()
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
        queries = self._rows if X is None else read_queries(X, self._rows)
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


def _refuse(unknown: dict[str, Never]) -> None:
    for name in unknown:
        raise InputTypeError(f"A search takes only k, and not {name!r}. The metric and its parameters go to Index().")
