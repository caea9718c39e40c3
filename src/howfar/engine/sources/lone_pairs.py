"""One pair, without the reading and the tile source that would cost many times as much as its distance."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from howfar import config
from howfar.codegen.target import target
from howfar.engine.choose import TRACED
from howfar.engine.compiled import Compiled, compile_recipe, traced_formula
from howfar.engine.recipe import Recipe
from howfar.engine.rows import DOUBLE
from howfar.formula.counts import by_counts
from howfar.formula.graph import X, Y
from howfar.formula.trace import trace

_SETS = (set, frozenset)


def lone_pair(recipe: Recipe, x: Any, y: Any) -> float:
    """Return a built-in distance of sets or strings, or NaN if the general way is needed or has something to say."""
    if recipe.params or recipe.skips_gaps or not recipe.metric.is_builtin:
        return math.nan
    if recipe.metric.takes == "text" and type(x) is type(y) is str:
        return float(_scorer(recipe)(x, y))
    is_flags = recipe.metric.takes == "flags" and type(x) in _SETS and type(y) in _SETS
    if is_flags and (compiled := _from_counts(recipe, config.current().instructions)):
        counts = np.array([len(x), len(y), len(x & y)], DOUBLE)
        return compiled.one_pair(compiled.plain.table, counts, counts)  # type: ignore[no-any-return]
    return math.nan


def array_pair(recipe: Recipe, x: NDArray[Any], y: NDArray[Any]) -> float:
    """Like `lone_pair`, for two flat arrays of one float dtype."""
    if recipe.key is None or recipe.needs_fit or recipe.metric.takes not in TRACED:
        return math.nan
    compiled = compile_recipe(recipe, len(x), x.dtype)
    if compiled.dtype is not x.dtype:
        x, y = x.astype(compiled.dtype), y.astype(compiled.dtype)
    return compiled.one_pair(compiled.plain.table, x, y)  # type: ignore[no-any-return]


@lru_cache(16)
def _scorer(recipe: Recipe) -> Callable[[str, str], float]:
    from howfar.engine.sources.text import one_pair_scorer

    return one_pair_scorer(recipe)


@lru_cache(32)
def _from_counts(recipe: Recipe, instructions: str | None) -> Compiled | None:
    """Return the measure as a formula of both sizes and the overlap, unless it counts the members that neither has."""
    counts = {
        (X, X): trace(lambda x, y: x[0], 3, {}),
        (Y, Y): trace(lambda x, y: x[1], 3, {}),
        (X, Y): trace(lambda x, y: y[2], 3, {}),
    }
    one, wider = (by_counts(traced_formula(recipe, width), width, lambda *sides: counts[sides]) for width in (5, 6))
    return Compiled(one, 3, DOUBLE, False, target(instructions)) if one is not None and one is wider else None
