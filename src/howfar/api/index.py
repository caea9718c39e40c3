"""Reference rows that are prepared once and searched many times."""

import copy
from typing import Any

from numpy.typing import NDArray

from howfar.api import answers
from howfar.api.calls import MetricLike
from howfar.engine.choose import open_source
from howfar.engine.recipe import make_recipe
from howfar.engine.rows import Rows
from howfar.engine.source import TileSource
from howfar.inputs.sides import read_queries, read_table
from howfar.results import Matches, Neighbors


class Index:
    """Reference rows, prepared once for many searches. It keeps its own copy, and threads may share it."""

    def __init__(self, Y: Any, metric: MetricLike = "euclidean", **params: Any) -> None:
        rows = Y if isinstance(Y, Rows) else read_table(Y, "Y")
        self._rows = rows.with_values(rows.values.copy())
        self._recipe = make_recipe(metric, copy.deepcopy(params)).fitted(self._rows)
        self._kept: dict[Any, Any] = {}
        source = self._source(None)
        if len(self):
            source.prepare()

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        return f"Index({len(self):,} rows, metric={self._recipe.metric.name!r})"

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_kept": {}}  # kernels belong to one process

    def _source(self, X: Any) -> TileSource:
        queries = self._rows if X is None else X if isinstance(X, Rows) else read_queries(X, self._rows)
        return open_source(self._recipe, queries, self._rows, self._kept)

    def neighbors(self, X: Any = None, *, k: int = 10) -> Neighbors:
        """Return each query's k nearest rows. Without X, each row's nearest among the others."""
        return answers.neighbors(self._source(X), k)

    def within(self, X: Any = None, *, radius: float) -> Matches:
        """Return the rows within `radius` of each query. Without X, of each row among the others."""
        return answers.within(self._source(X), radius)

    def pairwise(self, X: Any = None, *, out: NDArray[Any] | None = None) -> Any:
        """Return the distances from each query to every row."""
        return answers.pairwise(self._source(X), out)
