"""Search among prepared rows that have ids, for new rows or for some of their own."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from howfar import config
from howfar.api import calls
from howfar.api.conversions import own_similarities
from howfar.api.index import Index
from howfar.api.routes import open_call
from howfar.engine.choose import open_source
from howfar.engine.memory import check_fits, fits_budget
from howfar.engine.recipe import make_recipe
from howfar.engine.rows import Rows
from howfar.engine.source import TileSource
from howfar.errors import InputError
from howfar.inputs.sides import read_call
from howfar.metrics.registry import Metric, find
from howfar.once import once
from howfar.results import Labels, Matches, Neighbors
from howfar.tables.column import Floats, Positions

if TYPE_CHECKING:
    from howfar.streaming.scans import Scan

Side: TypeAlias = "Rows | Scan"

_WAYS_OUT = (
    "For each row's nearest rows use `neighbors`, which builds no matrix. For some of the rows, pass sample=. To write "
    "it to disk, pass out='matrix.npy'."
)


class Queries(NamedTuple):
    """`rows` is None for all the references. `own` has the rows' positions, if they are some of the references."""

    rows: "Side | None"
    library: str
    own: Positions | None = None


class Search:
    """`references` is called when they are first needed, and gives `count` rows."""

    def __init__(self, references: Callable[[], Side], count: int, metric: Any, params: dict[str, Any]) -> None:
        self._make_references, self._count, self._metric, self._params = references, count, metric, params
        self._index: Index | None = None
        self._index_ids: Any = None
        self._was_asked = False

    @once
    def _references(self) -> Side:
        return self._make_references()

    @once
    def _fitted(self) -> tuple[Any, dict[str, Any]]:
        """The metric with what it learns from all the references, so that it learns nothing from a few of them."""
        metric, in_name = find(self._metric)
        params = in_name | self._params
        if metric.fit is None or not (recipe := make_recipe(metric, params)).needs_fit:
            return metric, params
        rows = self._references
        recipe = recipe.fitted(rows) if isinstance(rows, Rows) else open_call(rows, None, metric, params).recipe
        return replace(metric, fit=None), params | dict(recipe.params)

    def _sides(self, queries: Queries) -> tuple[Side, "Side | None"]:
        return (self._references, None) if queries.rows is None else (queries.rows, self._references)

    def _served_by(self, queries: Queries, out: Any = None) -> Index | None:
        """An index repays its making only over many questions, and works only in this process's memory."""
        if not isinstance(queries.rows, Rows) or out is not None or config.current().client is not None:
            return None
        if self._index is None and self._was_asked:
            rows, (metric, params) = self._references, self._fitted
            if isinstance(rows, Rows) and fits_budget(rows.working_bytes()):
                self._index_ids, self._index = rows.ids, Index(rows, metric, **params)
                vars(self).pop("_references", None)  # the index has a copy
        self._was_asked = True
        return self._index

    def _find(self, verb: str, queries: Queries, out: Any, **arguments: Any) -> Any:
        """Run neighbors or within."""
        if (index := self._served_by(queries, out)) is not None:
            found = getattr(index, verb)(queries.rows, **arguments)
        else:
            metric, params = self._fitted
            found = getattr(calls, verb)(*self._sides(queries), metric=metric, out=out, **arguments, **params)
        if out is None:
            found.labels = found.labels._replace(library=queries.library)
        return found

    def source(self, queries: Queries) -> TileSource:
        return open_source(*read_call(*self._sides(queries), *self._fitted))

    def neighbors(self, queries: Queries, k: int, out: Any = None) -> Any:
        if queries.own is None or type(k) is bool or not isinstance(k, int | np.integer) or k < 1:
            return self._find("neighbors", queries, out, k=k)
        if k >= (count := self._count):
            raise InputError(f"k={k}, but there are only {count - 1:,} other rows. Ask for k={count - 1} or fewer.")
        return _delivered(partial(self._other_neighbors, queries, queries.own, k), out, len(queries.own) * k)

    def _other_neighbors(self, queries: Queries, own: Positions, k: int) -> Neighbors:
        distances, indices = found = self._find("neighbors", queries, None, k=k + 1)
        # Behind enough duplicates a row is not in its own list, and then the last one goes.
        dropped = indices == own[:, None]
        dropped[~dropped.any(axis=1), -1] = True
        return Neighbors(distances[~dropped].reshape(-1, k), indices[~dropped].reshape(-1, k), found.labels)

    def within(self, queries: Queries, radius: float, out: Any = None) -> Any:
        if queries.own is None:
            return self._find("within", queries, out, radius=radius)
        return _delivered(partial(self._others_within, queries, queries.own, radius), out, 0)

    def _others_within(self, queries: Queries, own: Positions, radius: float) -> Matches:
        found = self._find("within", queries, None, radius=radius)
        kept = found.indices != np.repeat(own, np.diff(found.offsets))
        offsets = np.append(0, np.cumsum(kept))[found.offsets]
        return Matches(found.distances[kept], found.indices[kept], offsets, found.labels)

    def matrix(self, queries: Queries, as_similarity: bool = False) -> tuple[NDArray[np.floating], Labels]:
        """Return new rows against the references, or some of the references against each other."""
        n = self._count if queries.rows is None else len(queries.rows)
        m = self._count if queries.own is None else n
        copies = 1 if queries.library == "pandas" and not as_similarity else 3 if as_similarity else 2
        check_fits(n * m * 8 * copies, f"A {n:,} x {m:,} matrix", _WAYS_OUT)
        if queries.own is None and (index := self._served_by(queries)) is not None:
            labels = Labels(_ids(queries.rows), self._index_ids, m, queries.library)
            values = index.pairwise(queries.rows)
            return own_similarities(values, find(self._metric)[0]) if as_similarity else values, labels
        x, y = self._matrix_sides(queries)
        labels = Labels(mine := _ids(x), mine if y is None else _ids(y), m, queries.library)
        return self._fill(_bare(x), _bare(y), None, as_similarity), labels

    def write_matrix(self, queries: Queries, out: Any, as_similarity: bool = False) -> Any:
        return self._fill(*self._matrix_sides(queries), out, as_similarity)

    def _matrix_sides(self, queries: Queries) -> tuple[Any, Any]:
        return self._sides(queries) if queries.own is None else (queries.rows, None)

    def _fill(self, x: Any, y: Any, out: Any, as_similarity: bool) -> Any:
        convert = partial(_to_similarities, find(self._metric)[0]) if as_similarity else None
        return calls.run_pairwise(open_call(x, y, *self._fitted, out), out, convert)

    def paired(self, a: NDArray[Any], b: NDArray[Any]) -> Floats:
        """Return the distance between each row of `a` and that row of `b`, with NaN where there is none."""
        metric, params = self._fitted
        undefined = "unrelated" if params.get("undefined") == "unrelated" else "nan"
        x, y = (side[:, 0].tolist() if metric.takes == "text" else side for side in (a, b))
        with config.settings(client=None):  # sending a pair costs more than computing it
            return np.asarray(calls.paired(x, y, metric, **params | {"undefined": undefined}), np.float64)


def _delivered(search: Callable[[], Neighbors | Matches], out: Any, lines: int) -> Any:
    if out is None:
        return search()
    from howfar.api import tiled

    return tiled.write_found(search, lines, out)


def _to_similarities(metric: Metric, values: NDArray[np.floating]) -> None:
    own_similarities(values, metric, out=values)


def _ids(side: Any) -> Any:
    if isinstance(side, Rows):
        return side.ids
    from howfar.streaming.ids import all_ids

    return np.arange(len(side)) if side.ids is None else all_ids(side)


def _bare(side: Any) -> Any:
    """Return rows for which a matrix is an array, and no frame."""
    return side if side is None or isinstance(side, Rows) else replace(side, ids=None, library=None)
