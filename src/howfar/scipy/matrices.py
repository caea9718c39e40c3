"""`cdist` and `pdist`."""

import operator
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import distance as original

from howfar.engine.choose import open_source
from howfar.engine.compiled import compile_recipe
from howfar.engine.condensed import condensed
from howfar.engine.matrix import matrix
from howfar.engine.recipe import Recipe, make_recipe
from howfar.engine.rows import DOUBLE, Rows
from howfar.engine.source import TileSource
from howfar.errors import HowfarError, TooLargeError
from howfar.formula.graph import Untraceable
from howfar.metrics.registry import Metric
from howfar.scipy import conventions, vectors

Sides = list[NDArray[Any]]
Special = list[NDArray[np.intp]]


def cdist(XA: Any, XB: Any, metric: Any = "euclidean", *, out: Any = None, **kwargs: Any) -> Any:
    """Return the distance from each row of XA to each row of XB, as `scipy.spatial.distance.cdist` does."""
    XA, XB = np.asarray(XA), np.asarray(XB)
    found = _computed(matrix, [XA, XB], metric, kwargs, out)
    if found is None:
        return original.cdist(XA, XB, metric, out=out, **kwargs)
    result, (rows, columns) = found
    if len(rows):
        result[rows] = original.cdist(XA[rows], XB, metric, **kwargs)
    if len(columns):
        result[:, columns] = original.cdist(XA, XB[columns], metric, **kwargs)
    return result


def pdist(X: Any, metric: Any = "euclidean", *, out: Any = None, **kwargs: Any) -> Any:
    """Return the distances between rows i < j as one vector, as `scipy.spatial.distance.pdist` does."""
    rows = np.asarray(X)
    found = _computed(condensed, [rows], metric, kwargs, out)
    if found is None:
        return original.pdist(X, metric, out=out, **kwargs)
    result, (special,) = found
    if len(special):
        earlier = np.arange(len(rows))
        # Pair (i, j) is at starts[i] + j.
        starts = earlier * (2 * len(rows) - earlier - 3) // 2 - 1
        for row in special:
            before, one, after = np.split(rows, [row, row + 1])
            result[starts[:row] + row] = original.cdist(before, one, metric, **kwargs)[:, 0]
            result[starts[row] + earlier[row + 1 :]] = original.cdist(one, after, metric, **kwargs)[0]
    return result


def _computed(
    reduce: Callable[[TileSource, Any], Any], given: Sides, metric: Any, params: Mapping[str, Any], out: Any
) -> tuple[Any, Special] | None:
    """Return a result, and each side's rows that it has stand-ins for; or None if the whole call is SciPy's."""
    for rows in given:
        if rows.ndim != 2 or rows.shape[1] != given[0].shape[1] or not conventions.are_numbers(rows):
            return None
    if out is not None and not _can_fill(out, given):
        return None
    sides, name = (
        [rows if rows.dtype.kind == "b" else np.asarray(rows, DOUBLE) for rows in given],
        _builtin_name(metric),
    )
    try:
        recipe = _builtin(name, params, sides) if name else _compiled_function(metric, params, given)
    except HowfarError:
        return None
    if recipe is None:
        return None
    # The engine notices NaN and infinity as it reads, so rows are searched for them only after it has refused one.
    for are_finite in (True, False):
        special = [conventions.special_rows(name, rows, params, are_finite) for rows in sides]
        if any(map(operator.eq, map(len, special), map(len, sides))):
            break
        opened = list(map(_with_stand_ins, sides, special))
        try:
            return reduce(open_source(recipe, opened[0], opened[-1]), out), special
        except TooLargeError:
            raise
        except HowfarError:
            pass
    return None


def _can_fill(out: Any, given: Sides) -> bool:
    n = len(given[0])
    shape = (n, len(given[1])) if len(given) == 2 else (n * (n - 1) // 2,)
    is_plain = isinstance(out, np.ndarray) and out.dtype == DOUBLE and out.shape == shape and out.flags.carray
    return is_plain and not any(np.may_share_memory(out, rows) for rows in given)


def _builtin_name(metric: Any) -> str | None:
    if isinstance(metric, str):
        return conventions.NAMES.get(metric.lower())
    name = getattr(metric, "__name__", "")
    is_known = name in conventions.NAMES and any(
        metric is getattr(module, name, None) for module in (original, vectors)
    )
    return name if is_known else None


def _builtin(name: str, params: Mapping[str, Any], sides: Sides) -> Recipe | None:
    if not conventions.takes(name, params):
        return None
    recipe = _recipe(name, **params) if params else _plain_recipe(name)
    # SciPy takes variances from both sets of rows together.
    return recipe.fitted(Rows(np.vstack(sides), "X")) if recipe.needs_fit else recipe


def _recipe(name: str, **params: Any) -> Recipe:
    return make_recipe(name, {**params, "undefined": "nan"})


_plain_recipe = cache(_recipe)


def _compiled_function(metric: Any, params: Mapping[str, Any], given: Sides) -> Recipe | None:
    # SciPy converts the arguments of a function that has one of its names, and other integers wrap round.
    is_plain = callable(metric) and getattr(metric, "__name__", "") not in conventions.NAMES
    if not is_plain or any(rows.dtype.kind not in "fi" for rows in given):
        return None
    recipe = Recipe(Metric("function", metric), params, skips_gaps=False, undefined="nan")
    try:
        compile_recipe(recipe, given[0].shape[1], DOUBLE)
    except (Untraceable, Exception):  # called on real rows, it will work or show its own error
        return None
    return recipe


def _with_stand_ins(rows: NDArray[Any], special: NDArray[np.intp]) -> Rows:
    if len(special):
        rows = rows.copy()
        rows[special] = 1
    return Rows(rows, "X")
