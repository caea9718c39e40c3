"""The plain-maths calls: check the arguments, run the engine, label the result."""

import numbers
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from howfar.engine import matrix, nearest
from howfar.engine import radius as by_radius
from howfar.engine.choose import open_source
from howfar.engine.compiled import compile_recipe
from howfar.engine.recipe import Recipe, make_recipe
from howfar.engine.rows import DOUBLE, SINGLE, Rows, result_dtype
from howfar.engine.source import TileSource
from howfar.errors import InputError, InputTypeError
from howfar.inputs.sides import read_pair, read_queries, read_sides, read_table
from howfar.results import Labels, Matches, Neighbors, labelled_matrix, labelled_vector

MetricLike: TypeAlias = str | Callable[..., Any]


def distance(x: Any, y: Any, metric: MetricLike = "euclidean", **params: Any) -> float:
    """Return the distance between two rows.

    `metric` is a name, a name with parameters such as "minkowski:p=3", or a NumPy function of two rows. `params` are
    the metric's own, and `missing` and `undefined`.
    """
    recipe = make_recipe(metric, params)
    are_rows = type(x) is np.ndarray and type(y) is np.ndarray and x.ndim == 1 and x.shape == y.shape and len(x) > 0
    if are_rows and x.dtype is y.dtype and (x.dtype is DOUBLE or x.dtype is SINGLE):
        value = _one_pair(recipe, x, y)
        if value == value:
            return value
    query, reference = read_pair(x, y)
    dtype = result_dtype(query.values, reference.values)
    value = _one_pair(recipe, *(np.ascontiguousarray(rows.values[0], dtype) for rows in (query, reference)))
    if value == value:
        return value
    return float(matrix.diagonal(open_source(recipe.fitted(reference), query, reference))[0])


def _one_pair(recipe: Recipe, x: NDArray[Any], y: NDArray[Any]) -> float:
    """Return a built-in distance from one kernel call, or NaN if the general way is needed or has something to say."""
    if recipe.key is None or recipe.needs_fit:
        return np.nan
    compiled = compile_recipe(recipe, len(x), x.dtype)
    if compiled.dtype is not x.dtype:
        x, y = x.astype(compiled.dtype), y.astype(compiled.dtype)
    return compiled.one_pair(compiled.plain.table, x, y)  # type: ignore[no-any-return]


def paired(X: Any, Y: Any, metric: MetricLike = "euclidean", **params: Any) -> Any:
    """Return the distance from row i of X to row i of Y, for every i."""
    if Y is None:
        raise InputTypeError("`paired` needs Y. For every row of X with every other, use `pairwise`.")
    source = _source(X, Y, metric, params)
    if source.shape[0] != source.shape[1]:
        raise InputError(
            f"`paired` needs as many rows in X ({source.shape[0]:,}) as in Y ({source.shape[1]:,}). For every row "
            "with every row, use `pairwise`."
        )
    return labelled_vector(matrix.diagonal(source), Labels.of(source.queries, source.references))


def pairwise(
    X: Any, Y: Any = None, metric: MetricLike = "euclidean", *, out: NDArray[Any] | None = None, **params: Any
) -> Any:
    """Return the distances from each row of X to each row of Y, or of X itself.

    Frames give a labelled frame. `out` is an array to fill, which may be memory-mapped; it is then what is returned.
    """
    if isinstance(Y, str):
        raise InputTypeError(f"The second argument is Y, the rows to compare with. Did you mean metric={Y!r}?")
    return _pairwise(_source(X, Y, metric, params), out)


def neighbors(X: Any, Y: Any = None, *, k: int = 10, metric: MetricLike = "euclidean", **params: Any) -> Neighbors:
    """Return the k rows of Y that are nearest to each row of X, ties going to the earlier row.

    Without Y the search is among X's other rows.
    """
    return _neighbors(_source(X, Y, metric, params), k)


def within(X: Any, Y: Any = None, *, radius: float, metric: MetricLike = "euclidean", **params: Any) -> Matches:
    """Return the rows of Y at a distance of `radius` or less from each row of X, nearest first.

    Without Y the search is among X's other rows.
    """
    return _within(_source(X, Y, metric, params), radius)


class Index:
    """Reference rows, prepared once for many searches. It keeps its own copy, and threads may share it."""

    def __init__(self, Y: Any, metric: MetricLike = "euclidean", **params: Any) -> None:
        import copy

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
        return _neighbors(self._source(X), k)

    def within(self, X: Any = None, *, radius: float) -> Matches:
        """Return the rows within `radius` of each query. Without X, of each row among the others."""
        return _within(self._source(X), radius)

    def pairwise(self, X: Any = None, *, out: NDArray[Any] | None = None) -> Any:
        """Return the distances from each query to every row."""
        return _pairwise(self._source(X), out)


def _source(X: Any, Y: Any, metric: MetricLike, params: dict[str, Any]) -> TileSource:
    recipe = make_recipe(metric, params)
    queries, references = read_sides(X, Y)
    return open_source(recipe.fitted(references), queries, references)


def _pairwise(source: TileSource, out: NDArray[Any] | None) -> Any:
    if out is not None:
        _check_out(out, source)
        return matrix.matrix(source, out)
    if source.queries.library is None and source.references.library is None:
        return matrix.matrix(source)
    labels = Labels.of(source.queries, source.references)
    return labelled_matrix(matrix.matrix(source, copies=1 if labels.library == "pandas" else 2), labels)


def _check_out(out: Any, source: TileSource) -> None:
    if not isinstance(out, np.ndarray) or out.dtype.kind != "f" or out.itemsize < source.dtype.itemsize:
        raise InputTypeError(f"out must be a NumPy array of {source.dtype}, not {getattr(out, 'dtype', type(out))}.")
    if out.shape != source.shape or not out.flags.writeable:
        raise InputError(f"out must be a writable array of shape {source.shape}; this one has shape {out.shape}.")
    for rows in (source.queries, source.references):
        if np.may_share_memory(out, rows.values) and np.shares_memory(out, rows.values):
            raise InputError(f"out shares memory with {rows.name}, which must not change. Give a separate array.")


def _neighbors(source: TileSource, k: int) -> Neighbors:
    leave_out_own = source.queries is source.references
    candidates = max(source.shape[1] - leave_out_own, 0)
    if isinstance(k, bool) or not isinstance(k, numbers.Integral):
        raise InputTypeError(f"k must be a whole number, not {k!r}.")
    if k < 1:
        raise InputError(f"k must be at least 1, not {k}.")
    if k > candidates and source.shape[0]:
        whom = "other rows" if leave_out_own else "rows"
        advice = f"Ask for k={candidates} or fewer." if candidates else "Give more rows."
        raise InputError(f"k={k}, but there are only {candidates:,} {whom} to choose from. {advice}")
    return Neighbors(*nearest.nearest(source, int(k), leave_out_own), Labels.of(source.queries, source.references))


def _within(source: TileSource, radius: float) -> Matches:
    if isinstance(radius, bool) or not isinstance(radius, numbers.Real):
        raise InputTypeError(f"radius must be a number, not {radius!r}.")
    metric = source.recipe.metric
    if not float(radius) >= metric.range[0]:
        raise InputError(f"radius={radius} can match nothing: {metric.name} distances start at {metric.range[0]}.")
    found = by_radius.within(source, float(radius), leave_out_own=source.queries is source.references)
    return Matches(*found, Labels.of(source.queries, source.references))
