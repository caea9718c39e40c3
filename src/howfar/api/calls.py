"""The calls that compare two sets of rows once."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from howfar.api import answers
from howfar.engine import matrix
from howfar.engine.choose import TRACED, open_source
from howfar.engine.compiled import compile_recipe
from howfar.engine.recipe import Recipe
from howfar.engine.rows import DOUBLE, SINGLE, Rows, result_dtype
from howfar.engine.source import TileSource
from howfar.errors import InputError, InputTypeError
from howfar.inputs.options import NO_OPTIONS, split_options
from howfar.inputs.sides import fitted, read_call, read_pair
from howfar.results import Labels, Matches, Neighbors, labelled_vector

MetricLike: TypeAlias = str | Callable[..., Any]


def distance(x: Any, y: Any, metric: MetricLike = "euclidean", **params: Any) -> float:
    """Return the distance between two rows.

    `metric` is a name, a name with parameters such as "minkowski:p=3", or a NumPy function of two rows. `params` are
    the metric's own, and `missing` and `undefined`.
    """
    recipe, options = split_options(metric, params)
    are_rows = type(x) is np.ndarray and type(y) is np.ndarray and x.ndim == 1 and x.shape == y.shape and len(x) > 0
    if are_rows and options is NO_OPTIONS and x.dtype is y.dtype and (x.dtype is DOUBLE or x.dtype is SINGLE):
        value = _one_pair(recipe, x, y)
        if value == value:
            return value
    query, reference = read_pair(x, y, recipe, options)
    if type(query) is type(reference) is Rows and reference.columns is None:
        dtype = result_dtype(query.values, reference.values)
        value = _one_pair(recipe, *(np.ascontiguousarray(rows.values[0], dtype) for rows in (query, reference)))
        if value == value:
            return value
    source = open_source(fitted(recipe, reference), query, reference)
    result = np.empty(1, source.dtype)
    source.paired(range(1), result)
    if np.isnan(result[0]):
        source.found_undefined(0, 0)
    return float(result[0])


def _one_pair(recipe: Recipe, x: NDArray[Any], y: NDArray[Any]) -> float:
    """Return a built-in distance from one kernel call, or NaN if the general way is needed or has something to say."""
    if recipe.key is None or recipe.needs_fit or recipe.metric.takes not in TRACED:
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
    return answers.pairwise(_source(X, Y, metric, params), out)


def neighbors(X: Any, Y: Any = None, *, k: int = 10, metric: MetricLike = "euclidean", **params: Any) -> Neighbors:
    """Return the k rows of Y that are nearest to each row of X, ties going to the earlier row.

    Without Y the search is among X's other rows.
    """
    return answers.neighbors(_source(X, Y, metric, params), k)


def within(X: Any, Y: Any = None, *, radius: float, metric: MetricLike = "euclidean", **params: Any) -> Matches:
    """Return the rows of Y at a distance of `radius` or less from each row of X, nearest first.

    Without Y the search is among X's other rows.
    """
    return answers.within(_source(X, Y, metric, params), radius)


def _source(X: Any, Y: Any, metric: MetricLike, params: dict[str, Any]) -> TileSource:
    return open_source(*read_call(X, Y, metric, params))
