"""The calls that compare two sets of rows once."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias, overload

import numpy as np

from howfar.api import answers
from howfar.api.routes import open_call
from howfar.engine.choose import open_source
from howfar.engine.matrix import Conversion
from howfar.engine.rows import DOUBLE, SINGLE, Rows, result_dtype
from howfar.engine.source import TileSource
from howfar.engine.sources.lone_pairs import array_pair, lone_pair
from howfar.errors import InputTypeError
from howfar.inputs.options import NO_OPTIONS, split_options
from howfar.inputs.sides import fitted, read_pair
from howfar.results import Matches, Neighbors

if TYPE_CHECKING:
    from pathlib import Path

    from howfar.streaming.calls import TiledCall

MetricLike: TypeAlias = str | Callable[..., Any]
FileName: TypeAlias = str | os.PathLike[str]


def distance(x: Any, y: Any, metric: MetricLike = "euclidean", **params: Any) -> float:
    """Return the distance between two rows.

    `metric` is a name, a name with parameters such as "minkowski:p=3", or a NumPy function of two rows. `params` are
    the metric's own, and `missing` and `undefined`.
    """
    recipe, options = split_options(metric, params)
    are_rows = type(x) is np.ndarray and type(y) is np.ndarray and x.ndim == 1 and x.shape == y.shape and len(x) > 0
    if are_rows and options is NO_OPTIONS and x.dtype is y.dtype and (x.dtype is DOUBLE or x.dtype is SINGLE):
        value = array_pair(recipe, x, y)
        if value == value:
            return value
    elif options is NO_OPTIONS and (value := lone_pair(recipe, x, y)) == value:
        return value
    query, reference = read_pair(x, y, recipe, options)
    if type(query) is type(reference) is Rows and reference.columns is None:
        dtype = result_dtype(query.values, reference.values)
        value = array_pair(recipe, *(np.ascontiguousarray(rows.values[0], dtype) for rows in (query, reference)))
        if value == value:
            return value
    source = open_source(fitted(recipe, reference), query, reference)
    result = np.empty(1, source.dtype)
    source.paired(range(1), result)
    if np.isnan(result[0]):
        source.found_undefined(0, 0)
    return float(result[0])


def paired(X: Any, Y: Any, metric: MetricLike = "euclidean", **params: Any) -> Any:
    """Return the distance from row i of X to row i of Y, for every i."""
    if Y is None:
        raise InputTypeError("`paired` needs Y. For every row of X with every other, use `pairwise`.")
    call = open_call(X, Y, metric, params)
    return answers.paired(call) if isinstance(call, TileSource) else _tiled().paired(call)


def pairwise(X: Any, Y: Any = None, metric: MetricLike = "euclidean", *, out: Any = None, **params: Any) -> Any:
    """Return the distances from each row of X to each row of Y, or of X itself. Frames give a labelled frame.

    X and Y may be .npy or Parquet files or Dask collections, of any size. `out` is an array to fill, which is then what
    is returned, or the name of a file to write: a .npy file is returned mapped, and for a table it is the path.
    """
    return run_pairwise(open_call(X, Y, metric, params, out), out)


def run_pairwise(call: "TileSource | TiledCall", out: Any, convert: Conversion = None) -> Any:
    if isinstance(call, TileSource):
        return answers.pairwise(call, out, convert)
    return _tiled().pairwise(call, out, convert)


@overload
def neighbors(
    X: Any, Y: Any = None, *, k: int = 10, metric: MetricLike = "euclidean", out: None = None, **params: Any
) -> Neighbors: ...
@overload
def neighbors(
    X: Any, Y: Any = None, *, k: int = 10, metric: MetricLike = "euclidean", out: FileName, **params: Any
) -> "Path": ...
def neighbors(
    X: Any, Y: Any = None, *, k: int = 10, metric: MetricLike = "euclidean", out: Any = None, **params: Any
) -> Any:
    """Return the k rows of Y that are nearest to each row of X, ties going to the earlier row.

    Without Y the search is among X's other rows. X and Y may be .npy or Parquet files or Dask collections, of any size.
    `out` names a file to write the lines of `.to_frame()` to, as they are found; its path is then what is returned.
    """
    call = open_call(X, Y, metric, params, _file_only(out))
    return answers.neighbors(call, k) if isinstance(call, TileSource) else _tiled().neighbors(call, k, out)


@overload
def within(
    X: Any, Y: Any = None, *, radius: float, metric: MetricLike = "euclidean", out: None = None, **params: Any
) -> Matches: ...
@overload
def within(
    X: Any, Y: Any = None, *, radius: float, metric: MetricLike = "euclidean", out: FileName, **params: Any
) -> "Path": ...
def within(
    X: Any, Y: Any = None, *, radius: float, metric: MetricLike = "euclidean", out: Any = None, **params: Any
) -> Any:
    """Return the rows of Y at a distance of `radius` or less from each row of X, nearest first.

    Without Y the search is among X's other rows. Stored rows and `out` are as for `neighbors`.
    """
    call = open_call(X, Y, metric, params, _file_only(out))
    return answers.within(call, radius) if isinstance(call, TileSource) else _tiled().within(call, radius, out)


def _file_only(out: Any) -> Any:
    if isinstance(out, np.ndarray):
        raise InputTypeError("A search's out= is the name of a file, such as 'neighbors.parquet', and not an array.")
    return out


def _tiled() -> Any:
    from howfar.api import tiled

    return tiled
