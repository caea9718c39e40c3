"""Which way a call goes: straight to the engine, or tile by tile. The tiled way is imported only when it is taken."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from howfar import config
from howfar.engine import memory
from howfar.engine.choose import open_source
from howfar.engine.recipe import Recipe
from howfar.engine.rows import Rows
from howfar.engine.source import TileSource
from howfar.inputs.sides import read_call
from howfar.inputs.whereabouts import is_stored

if TYPE_CHECKING:
    from howfar.streaming.calls import TiledCall


def open_call(
    X: Any,
    Y: Any,
    metric: object,
    params: Mapping[str, Any],
    out: Any = None,
    change: Callable[[Recipe], Recipe] | None = None,
) -> "TileSource | TiledCall":
    """Read a call's arguments. `change` gives the recipe to run in place of the fitted one."""
    to_file = out is not None and not isinstance(out, np.ndarray)
    if is_stored(X, metric) or (Y is not None and is_stored(Y, metric)):
        from howfar.streaming import calls

        read = calls.read_stored_call(X, Y, metric, params, out)
        if isinstance(read, calls.TiledCall):
            return read if change is None else read.under(change(read.recipe))
    else:
        read = read_call(X, Y, metric, params)
    recipe, queries, references = read
    if change is not None:
        recipe = change(recipe)
    if not to_file and not _needs_tiles(queries, references):
        return open_source(recipe, queries, references)
    from howfar.streaming.calls import TiledCall

    return TiledCall.of_rows(recipe, queries, references)


def _needs_tiles(queries: Rows, references: Rows) -> bool:
    """Return whether rows that are in memory are too many to work on at once, or are to go to a cluster."""
    size = references.working_bytes() + (0 if queries is references else queries.working_bytes())
    return (config.current().client is not None or not memory.fits_budget(size)) and len(queries) * len(references) > 0
