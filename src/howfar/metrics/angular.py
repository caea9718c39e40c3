"""Distances between directions: a row's length does not count, except under `dot`."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from howfar.errors import InputError
from howfar.formula.accuracy import centred, inverse_binade, repaired, unit
from howfar.metrics.parameters import per_column, weights
from howfar.metrics.registry import PSEUDOMETRIC, SYMMETRIC, register_metric

_ROWS_AT_ONCE = 4096


class Centre(NamedTuple):
    """A point as the sum of two parts, so that subtracting it is accurate even from float32 rows."""

    rough: NDArray[np.float64]
    rest: NDArray[np.float64] | float


def _rough(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Round to as many bits as float32 has, without its narrower range."""
    mantissa, exponent = np.frexp(values)
    return np.asarray(np.ldexp(np.trunc(mantissa * 2**24) / 2**24, exponent))


def _column_means(reference: NDArray[Any], **_: Any) -> dict[str, Centre]:
    def blocks() -> Any:
        # Contiguous copies, because NumPy's order of summing depends on the layout.
        for start in range(0, len(reference), _ROWS_AT_ONCE):
            yield np.ascontiguousarray(reference[start : start + _ROWS_AT_ONCE], dtype=np.float64)

    def mean_around(origin: Any) -> NDArray[np.float64]:
        halves = (np.nansum((block / 2 - origin / 2) / counts, axis=0) for block in blocks())
        return sum(halves, np.zeros(reference.shape[1])) * 2

    counts = np.maximum(sum(np.sum(block == block, axis=0) for block in blocks()), 1)
    first = mean_around(0.0)
    # A constant column's mean must be that constant, to the bit.
    return {"center": Centre(first, mean_around(first))}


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
    if isinstance(center, str):
        raise InputError(f"center={center!r} is not known. Give a number, one number for each column, or 'columns'.")
    if not isinstance(center, Centre):
        center = Centre(per_column("center", [center] * len(row) if np.ndim(center) == 0 else center, len(row)), 0.0)
    rough = _rough(center.rough)
    shrink = np.where(np.max(abs(row - rough)) == np.inf, 0.5, 1)
    return (row * shrink - rough * shrink) - (center.rough - rough) * shrink - center.rest * shrink


_CENTRING: dict[str, Any] = {
    "fit": _column_means,
    "needs_fit": lambda center=None, **_: isinstance(center, str) and center == "columns",
    "undefined_for": "is all zeros (after any centring and weights), so it has no direction",
}


# Half the squared chord equals 1 - cos, and has no cancellation at small angles.
@register_metric(satisfies=SYMMETRIC, range=(0, 2), unrelated=1, **_CENTRING)
def cosine(x: Any, y: Any, w: Any = None, center: Any = None) -> Any:
    return np.sum((_direction(x, w, center) - _direction(y, w, center)) ** 2) / 2


@register_metric(satisfies=PSEUDOMETRIC, range=(0, 2), unrelated=math.sqrt(2), **_CENTRING)
def chord(x: Any, y: Any, w: Any = None, center: Any = None) -> Any:
    return np.linalg.norm(_direction(x, w, center) - _direction(y, w, center))


@register_metric(
    aliases=("pearson",),
    satisfies=SYMMETRIC,
    range=(0, 2),
    unrelated=1,
    undefined_for="is constant, so it correlates with nothing",
)
def correlation(x: Any, y: Any, w: Any = None) -> Any:
    w = weights(w, len(x))
    shares = None if w is None else w / w.max()
    return cosine(centred(x, shares), centred(y, shares), w)


@register_metric(aliases=("inner",), satisfies={"symmetry"}, unrelated=0)
def dot(x: Any, y: Any, w: Any = None) -> Any:
    w = weights(w, len(x))
    total = np.sum(x * y if w is None else x * y * w)
    if w is not None:
        x, y = np.where(w > 0, x, 0), np.where(w > 0, y, 0)
    x_scale, y_scale = inverse_binade(np.max(abs(x))), inverse_binade(np.max(abs(y)))
    products = (x * x_scale) * (y * y_scale)
    # Adding 0 keeps the products out of the FMA, whose unrounded product would not cancel its opposite.
    scaled = np.sum((products if w is None else products * w) + 0)
    careful = scaled / np.maximum(x_scale, y_scale) / np.minimum(x_scale, y_scale)
    return repaired(0 - total, 0 - careful, total)
