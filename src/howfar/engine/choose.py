"""Choose the tile source for a metric and some rows."""

from howfar.engine.compiled import compile_recipe
from howfar.engine.dense import DenseSource
from howfar.engine.pair_by_pair import PairByPair
from howfar.engine.recipe import Recipe
from howfar.engine.rows import Rows, result_dtype
from howfar.engine.source import Kept, TileSource
from howfar.errors import warn
from howfar.formula.graph import Untraceable


def open_source(recipe: Recipe, queries: Rows, references: Rows, kept: Kept | None = None) -> TileSource:
    """Return the source for a fitted recipe. With `kept`, a function is traced once and the references packed once."""
    x, y = queries.values, references.values
    dtype, boolean = result_dtype(x, y), x.dtype.kind == y.dtype.kind == "b"
    if kept is not None and (dtype, boolean) in kept:
        compiled = kept[dtype, boolean]
    else:
        try:
            compiled = compile_recipe(recipe, y.shape[1], dtype, boolean)
        except Untraceable as obstacle:
            compiled = _give_up(recipe, str(obstacle))
        except Exception as error:
            if recipe.metric.is_builtin:
                raise
            # Either a library that wants real arrays, or a fault that the first real pair will show.
            compiled = _give_up(recipe, f"something that needs real arrays ({type(error).__name__}: {error})")
        if kept is not None:
            kept[dtype, boolean] = compiled
    if compiled is None:
        return PairByPair(recipe, queries, references)
    return DenseSource(recipe, queries, references, compiled, kept)


def _give_up(recipe: Recipe, obstacle: str) -> None:
    if not recipe.skips_gaps:
        warn(f"{recipe.metric.name} uses {obstacle}, so it cannot be compiled. It is called pair by pair, slowly.")
