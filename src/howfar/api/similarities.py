"""How alike rows are."""

from typing import Any

import numpy as np

from howfar.api.answers import check_out
from howfar.api.calls import MetricLike
from howfar.api.conversions import Floats, own_similarities
from howfar.engine import matrix
from howfar.engine.choose import open_source
from howfar.engine.recipe import Recipe
from howfar.engine.rows import Rows
from howfar.inputs.items import is_single_row
from howfar.inputs.options import split_options
from howfar.inputs.sides import fitted, read_call, read_pair
from howfar.results import Labels, labelled_matrix


def similarity(
    X: Any, Y: Any = None, metric: MetricLike = "cosine", *, out: Floats | None = None, **params: Any
) -> Any:
    """Return the similarity of each row of X to each row of Y, or of X itself. Two single rows give a float.

    It is the metric's own (a cosine, a correlation, a kernel's value, 1 - d for Jaccard), or else 1 / (1 + d).
    Frames give a labelled frame. `out` is an array to fill, as for `pairwise`.
    """
    if Y is not None and is_single_row(X) and is_single_row(Y):
        recipe, options = split_options(metric, params)
        query, reference = read_pair(X, Y, recipe, options)
        return float(_similarities(fitted(recipe, reference), query, reference, out)[0, 0])
    recipe, queries, references = read_call(X, Y, metric, params)
    if out is not None or (queries.library is None and references.library is None):
        return _similarities(recipe, queries, references, out)
    labels = Labels.of(queries, references)
    copies = 1 if labels.library == "pandas" else 2
    return labelled_matrix(_similarities(recipe, queries, references, None, copies), labels)


def _similarities(recipe: Recipe, queries: Rows, references: Rows, out: Floats | None, copies: int = 1) -> Floats:
    def matrix_of(changed: Recipe) -> Floats:
        source = open_source(changed, queries, references)
        if out is not None:
            check_out(out, source)
        return matrix.matrix(source, out, copies)

    metric, wants_zeros = recipe.metric, recipe.undefined == "unrelated"
    if callable(metric.similarity):
        own = Recipe(metric.as_similarity(), recipe.params, recipe.skips_gaps, recipe.undefined)
        return matrix_of(own)
    # The distance that stands for "unrelated" need not convert to 0, so such pairs are found as NaN.
    marking = Recipe(metric, recipe.params, recipe.skips_gaps, "nan" if wants_zeros else recipe.undefined)
    values = matrix_of(marking)
    own_similarities(values, metric, out=values)
    if wants_zeros:
        values[np.isnan(values)] = 0
    return values
