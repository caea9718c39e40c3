"""Choose the tile source for a metric and some rows."""

import numpy as np

from howfar.engine.compiled import Compiled, compile_recipe
from howfar.engine.dense import DenseSource
from howfar.engine.pair_by_pair import PairByPair
from howfar.engine.recipe import Recipe
from howfar.engine.rows import Rows, result_dtype
from howfar.engine.source import Kept, TileSource
from howfar.errors import HowfarError, warn
from howfar.formula.graph import Untraceable


def open_source(recipe: Recipe, queries: Rows, references: Rows, kept: Kept | None = None) -> TileSource:
    """Return the source for a fitted recipe. With `kept`, a function is traced once and the references packed once."""
    x, y = queries.values, references.values
    dtype, boolean = result_dtype(x, y), x.dtype.kind == y.dtype.kind == "b"
    traces = {} if kept is None else kept
    if (dtype, boolean) not in traces:
        traces[dtype, boolean] = _compile_or_warn(recipe, y.shape[1], dtype, boolean)
    compiled = traces[dtype, boolean]
    if compiled is None:
        return PairByPair(recipe, queries, references)
    return DenseSource(recipe, queries, references, compiled, kept)


def _compile_or_warn(recipe: Recipe, width: int, dtype: np.dtype[np.floating], boolean: bool) -> Compiled | None:
    try:
        return compile_recipe(recipe, width, dtype, boolean)
    except Untraceable as error:
        obstacle = str(error)
    except Exception as error:
        if recipe.metric.is_builtin or isinstance(error, HowfarError):
            raise
        # Either a library that wants real arrays, or a fault that the first real pair will show.
        obstacle = f"something that needs real arrays ({type(error).__name__}: {error})"
    if not recipe.skips_gaps:
        warn(f"{recipe.metric.name} uses {obstacle}, so it cannot be compiled. It is called pair by pair, slowly.")
    return None
