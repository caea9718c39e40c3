"""Search among prepared rows that have ids, for new rows or for some of their own."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from howfar.api import calls
from howfar.api.conversions import own_similarities
from howfar.api.index import Index
from howfar.engine.choose import open_source
from howfar.engine.memory import check_fits
from howfar.engine.recipe import make_recipe
from howfar.engine.rows import Rows
from howfar.engine.source import TileSource
from howfar.errors import InputError
from howfar.inputs.sides import read_call
from howfar.metrics.registry import find
from howfar.once import once
from howfar.results import Labels, Matches, Neighbors
from howfar.tables.column import Floats, Positions

_QUICK_TO_INDEX = 100_000
_WAYS_OUT = "For each row's nearest rows use `neighbors`, which builds no matrix. For some of the rows, pass sample=."


class Queries(NamedTuple):
    """`rows` is None for all the references. `own` has the rows' positions, if they are some of the references."""

    rows: Rows | None
    library: str
    own: Positions | None = None


class Search:
    """`references` is called when they are first needed."""

    def __init__(self, references: Callable[[], Rows], ids: pl.Series, metric: Any, params: dict[str, Any]) -> None:
        self._make_references, self._ids, self._metric, self._params = references, ids, metric, params
        self._index: Index | None = None
        self._was_asked = False

    @once
    def _references(self) -> Rows:
        return self._make_references()

    @once
    def _fitted(self) -> tuple[Any, dict[str, Any]]:
        """The metric with what it learns from all the references, so that it learns nothing from a few of them."""
        metric, in_name = find(self._metric)
        params = in_name | self._params
        if metric.fit is None or not (recipe := make_recipe(metric, params)).needs_fit:
            return metric, params
        return replace(metric, fit=None), params | dict(recipe.fitted(self._references).params)

    def _call(self, verb: str, queries: Queries, **arguments: Any) -> Any:
        """Run neighbors, within or pairwise. An index repays its making only over many small questions."""
        metric, params = self._fitted
        if queries.rows is None:
            return getattr(calls, verb)(self._references, metric=metric, **arguments, **params)
        is_serving = self._was_asked or (queries.own is None and len(self._ids) <= _QUICK_TO_INDEX)
        self._was_asked = True
        if not is_serving:
            return getattr(calls, verb)(queries.rows, self._references, metric=metric, **arguments, **params)
        if self._index is None:
            self._index = Index(self._references, metric, **params)
            vars(self).pop("_references", None)  # the index has a copy
        return getattr(self._index, verb)(queries.rows, **arguments)

    def source(self, queries: Queries) -> TileSource:
        metric, params = self._fitted
        sides = (self._references, None) if queries.rows is None else (queries.rows, self._references)
        return open_source(*read_call(sides[0], sides[1], metric, params))

    def _labels(self, queries: Queries) -> Labels:
        return Labels(
            self._ids if queries.rows is None else queries.rows.ids, self._ids, len(self._ids), queries.library
        )

    def neighbors(self, queries: Queries, k: int) -> Neighbors:
        if queries.own is None or type(k) is bool or not isinstance(k, int | np.integer) or k < 1:
            found = self._call("neighbors", queries, k=k)
            return Neighbors(found.distances, found.indices, self._labels(queries))
        if k >= (count := len(self._ids)):
            raise InputError(f"k={k}, but there are only {count - 1:,} other rows. Ask for k={count - 1} or fewer.")
        distances, indices = self._call("neighbors", queries, k=k + 1)
        # Behind enough duplicates a row is not in its own list, and then the last one goes.
        dropped = indices == queries.own[:, None]
        dropped[~dropped.any(axis=1), -1] = True
        return Neighbors(distances[~dropped].reshape(-1, k), indices[~dropped].reshape(-1, k), self._labels(queries))

    def within(self, queries: Queries, radius: float) -> Matches:
        found = self._call("within", queries, radius=radius)
        distances, indices, offsets = found.distances, found.indices, found.offsets
        if queries.own is not None:
            kept = indices != np.repeat(queries.own, np.diff(offsets))
            distances, indices, offsets = distances[kept], indices[kept], np.append(0, np.cumsum(kept))[offsets]
        return Matches(distances, indices, offsets, self._labels(queries))

    def matrix(self, queries: Queries, as_similarity: bool = False) -> tuple[NDArray[np.floating], Labels]:
        """Return new rows against the references, or some of the references against each other."""
        labels = self._labels(queries)
        if queries.own is not None:
            labels = labels._replace(references=labels.queries, reference_count=len(queries.own))
        n, m = len(labels.queries), labels.reference_count
        copies = 1 if queries.library == "pandas" and not as_similarity else 3 if as_similarity else 2
        check_fits(n * m * 8 * copies, f"A {n:,} x {m:,} matrix", _WAYS_OUT)
        if queries.own is None:
            values = self._call("pairwise", queries)
        else:
            values = calls.pairwise(queries.rows, metric=self._fitted[0], **self._fitted[1])
        return own_similarities(values, find(self._metric)[0]) if as_similarity else values, labels

    def paired(self, a: NDArray[Any], b: NDArray[Any]) -> Floats:
        """Return the distance between each row of `a` and that row of `b`, with NaN where there is none."""
        metric, params = self._fitted
        undefined = "unrelated" if params.get("undefined") == "unrelated" else "nan"
        x, y = (side[:, 0].tolist() if metric.takes == "text" else side for side in (a, b))
        return np.asarray(calls.paired(x, y, metric, **params | {"undefined": undefined}), np.float64)
