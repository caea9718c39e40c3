"""How alike rows are."""

from functools import partial
from typing import Any

import numpy as np

from howfar.api import answers
from howfar.api.calls import MetricLike, run_pairwise
from howfar.api.conversions import Floats, own_similarities
from howfar.api.routes import open_call
from howfar.engine.choose import open_source
from howfar.engine.matrix import Conversion
from howfar.engine.recipe import Recipe
from howfar.inputs.items import is_single_row
from howfar.inputs.options import split_options
from howfar.inputs.sides import fitted, read_pair
from howfar.inputs.whereabouts import is_stored
from howfar.metrics.registry import Metric


def similarity(X: Any, Y: Any = None, metric: MetricLike = "cosine", *, out: Any = None, **params: Any) -> Any:
    """Return the similarity of each row of X to each row of Y, or of X itself. Two single rows give a float.

    It is the metric's own (a cosine, a correlation, a kernel's value, 1 - d for Jaccard), or else 1 / (1 + d).
    Frames give a labelled frame. `out` is an array to fill or a file to write, as for `pairwise`.
    """
    recipe, options = split_options(metric, params)
    if Y is not None and all(not is_stored(side, metric) and is_single_row(side) for side in (X, Y)):
        query, reference = read_pair(X, Y, recipe, options)
        source = open_source(_to_run(fitted(recipe, reference)), query, reference)
        out = np.empty((1, 1), source.dtype) if out is None else out
        return float(answers.pairwise(source, out, _conversion(recipe))[0, 0])
    return run_pairwise(open_call(X, Y, metric, params, out, _to_run), out, _conversion(recipe))


def _to_run(recipe: Recipe) -> Recipe:
    metric = recipe.metric
    if callable(metric.similarity):
        return Recipe(metric.as_similarity(), recipe.params, recipe.skips_gaps, recipe.undefined)
    # The distance that stands for "unrelated" need not convert to 0, so such pairs are found as NaN.
    return Recipe(metric, recipe.params, recipe.skips_gaps, recipe.undefined.replace("unrelated", "nan"))


def _conversion(recipe: Recipe) -> Conversion:
    is_direct = callable(recipe.metric.similarity)
    return None if is_direct else partial(_convert, recipe.metric, recipe.undefined == "unrelated")


def _convert(metric: Metric, wants_zeros: bool, values: Floats) -> None:
    own_similarities(values, metric, out=values)
    if wants_zeros:
        values[np.isnan(values)] = 0
