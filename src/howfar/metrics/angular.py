"""Distances between directions: a row's length does not count, except under `dot`."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from howfar.errors import InputError
from howfar.formula.accuracy import centred, epsilons, inverse_binade, keyed, refined, repaired, unit
from howfar.metrics.moments import Centre, column_moments
from howfar.metrics.parameters import each_column, shares, weights
from howfar.metrics.registry import PSEUDOMETRIC, SYMMETRIC, family

# Past this the squared chord is too near 4 to give the angle accurately.
_NEARLY_OPPOSITE = 3.5
_NEARLY_PARALLEL = 0.9999


def _fit_centre(reference: NDArray[Any], names: Sequence[Any], **_: Any) -> dict[str, Centre]:
    return {"center": column_moments(reference)[0]}


def _direction(row: Any, w: Any, center: Any = None) -> Any:
    if center is not None:
        row = _subtract(row, center)
    w = weights(w, len(row))
    if w is None:
        return unit(row)
    # Scaled first, so that a small weight cannot underflow a small row.
    row = np.where(w > 0, row, 0)
    return unit(row * inverse_binade(np.max(abs(row))) * (np.sqrt(w) / np.sqrt(w.max())))


def _subtract(row: Any, center: Any) -> Any:
    if isinstance(center, str | bool):
        raise InputError(f"center={center!r} is not known. Give a number, one number for each column, or 'columns'.")
    if not isinstance(center, Centre):
        center = Centre(each_column("center", center, len(row)), 0.0)
    return center.subtracted_from(row, np.where(np.max(abs(center.subtracted_from(row))) == np.inf, 0.5, 1))


of_directions = family(
    "Angular",
    fit=_fit_centre,
    needs_fit=lambda center=None, **_: isinstance(center, str) and center == "columns",
    undefined_for="is all zeros (after any centring and weights), so it has no direction",
)
of_shapes = family(
    "Angular",
    satisfies=SYMMETRIC,
    range=(0, 2),
    unrelated=1,
    similarity_range=(-1, 1),
    undefined_for="is constant, so it correlates with nothing",
)


def cosine_similarity(x: Any, y: Any, w: Any = None, center: Any = None) -> Any:
    """The product is accurate near 0, and exactly 0 for disjoint rows. The distance makes parallel rows exactly 1."""
    product = np.sum(_direction(x, w, center) * _direction(y, w, center))
    return refined(product, 1 - cosine(x, y, w, center), product > _NEARLY_PARALLEL)


@of_directions(
    satisfies=SYMMETRIC,
    range=(0, 2),
    unrelated=1,
    similarity=cosine_similarity,
    similarity_range=(-1, 1),
    definition="1 - x.y / (|x| |y|), after subtracting center: a number, a vector or 'columns' (the reference means)",
    use_when="Proportions matter and size does not: embeddings, word counts, ratings.",
    fails_when="Rows far from the origin all look alike, until they are centred. A row of zeros has no direction.",
)
def cosine(x: Any, y: Any, w: Any = None, center: Any = None) -> Any:
    # Half the squared chord equals 1 - cos, and has no cancellation at small angles.
    return np.sum((_direction(x, w, center) - _direction(y, w, center)) ** 2) / 2


@of_directions(
    satisfies=PSEUDOMETRIC,
    range=(0, 2),
    unrelated=math.sqrt(2),
    definition="euclidean between the rows scaled to length 1",
    use_when="You want the neighbours of cosine, and a method that needs the triangle inequality.",
    fails_when="As for cosine.",
)
def chord(x: Any, y: Any, w: Any = None, center: Any = None) -> Any:
    return np.linalg.norm(_direction(x, w, center) - _direction(y, w, center))


@of_directions(
    satisfies=PSEUDOMETRIC,
    range=(0, 1),
    unrelated=0.5,
    similarity="complement",
    definition="the angle between the rows, divided by pi",
    use_when="You want the neighbours of cosine, on a scale where equal turns count equally.",
    fails_when="As for cosine. Rows without negative values never pass 0.5.",
)
def angular(x: Any, y: Any, w: Any = None, center: Any = None) -> Any:
    u, v = _direction(x, w, center), _direction(y, w, center)
    apart = np.sum((u - v) ** 2)
    together = refined(4 - apart, np.sum((u + v) ** 2), apart > _NEARLY_OPPOSITE)
    share = np.arctan2(np.sqrt(apart), np.sqrt(together)) / (math.pi / 2)
    # The two sums make 4, to within their rounding: under 700 ulps for 100,000 columns.
    return keyed(share, apart, lambda bound: np.sin(np.minimum(bound, 1) * (math.pi / 2)) ** 2 * (4 + epsilons(8192)))


def _centred_pair(x: Any, y: Any, w: Any) -> tuple[Any, Any]:
    return centred(x, shares(w, len(x))), centred(y, shares(w, len(x)))


def correlation_similarity(x: Any, y: Any, w: Any = None) -> Any:
    return cosine_similarity(*_centred_pair(x, y, w), w)


@of_shapes(
    aliases=("pearson",),
    similarity=correlation_similarity,
    definition="1 - Pearson's r: cosine after subtracting each row's own mean",
    use_when="The shape of a profile matters, and its level and size do not: raters, genes, sensors.",
    fails_when="One extreme column can decide it. On two columns, or two shared ones, r is always 1 or -1.",
)
def correlation(x: Any, y: Any, w: Any = None) -> Any:
    return cosine(*_centred_pair(x, y, w), w)


@of_shapes(
    ranks=True,
    similarity=correlation_similarity,
    definition="1 - Spearman's rho: correlation of the ranks within each row, ties sharing their mean rank",
    use_when="Only the order of a row's values can be trusted, or some are extreme.",
    fails_when="It cannot see how large a gap is, and means little when the columns have different units.",
)
def spearman(x: Any, y: Any) -> Any:
    return correlation(x, y)


def inner_product(x: Any, y: Any, w: Any = None, sign: int = 1) -> Any:
    """Return the product times a sign, even where its terms overflow."""
    w = weights(w, len(x))
    total = np.sum(x * y if w is None else x * y * w)
    if w is not None:
        x, y = np.where(w > 0, x, 0), np.where(w > 0, y, 0)
    x_scale, y_scale = inverse_binade(np.max(abs(x))), inverse_binade(np.max(abs(y)))
    products = (x * x_scale) * (y * y_scale)
    # Adding 0 keeps the products out of the FMA, whose unrounded product would not cancel its opposite.
    scaled = np.sum((products if w is None else products * w) + 0)
    careful = scaled / np.maximum(x_scale, y_scale) / np.minimum(x_scale, y_scale)
    return repaired(total, careful, total) if sign > 0 else repaired(0 - total, 0 - careful, total)


@family("Angular")(
    aliases=("inner",),
    satisfies={"symmetry"},
    unrelated=0,
    similarity=inner_product,
    definition="-sum w x y, so that the nearest row has the largest product",
    use_when="A model was trained to score by the product, as in matrix factorisation and many retrievers.",
    fails_when="Long rows are near to everything, and a row need not be nearest to itself.",
)
def dot(x: Any, y: Any, w: Any = None) -> Any:
    return inner_product(x, y, w, sign=-1)
