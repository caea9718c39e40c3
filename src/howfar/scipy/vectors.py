"""The functions of two vectors, with SciPy's signatures."""

from contextlib import suppress
from typing import Any

import numpy as np
from scipy.spatial import distance as original

from howfar.api.calls import distance, paired
from howfar.errors import HowfarError, UndefinedError
from howfar.scipy import conventions


def _between(name: str, u: Any, v: Any, w: Any = None, **params: Any) -> Any:
    if w is not None:
        params["w"] = w
    x, y = np.asarray(u), np.asarray(v)
    if x.ndim == 1 and x.shape == y.shape and conventions.are_numbers(x) and conventions.are_numbers(y):
        if x.dtype.kind == y.dtype.kind == "f":  # integers stay, so that one which float64 cannot hold is refused
            x, y = x.astype(np.float64, copy=False), y.astype(np.float64, copy=False)
        try:
            value = distance(x, y, name, **params)
        except UndefinedError:
            return np.float64(np.nan)
        except HowfarError:
            pass
        else:
            # The engine has refused NaN and negative amounts, and gives 0 for two empty rows.
            may_be_special = value == 0 or name in conventions.MULTIPLIED
            if not (may_be_special and len(conventions.special_rows(name, np.array([x, y]), params))):
                return np.float64(value)
    return getattr(original, name)(u, v, **params)


def braycurtis(u: Any, v: Any, w: Any = None) -> Any:
    """Return sum w abs(u - v) / sum w abs(u + v)."""
    return _between("braycurtis", u, v, w)


def canberra(u: Any, v: Any, w: Any = None) -> Any:
    """Return sum w abs(u - v) / (abs(u) + abs(v))."""
    return _between("canberra", u, v, w)


def chebyshev(u: Any, v: Any, w: Any = None) -> Any:
    """Return the largest abs(u - v) among the columns that have a weight."""
    return _between("chebyshev", u, v, w)


def cityblock(u: Any, v: Any, w: Any = None) -> Any:
    """Return sum w abs(u - v)."""
    return _between("cityblock", u, v, w)


def cosine(u: Any, v: Any, w: Any = None) -> Any:
    """Return 1 minus the cosine of the angle between u and v."""
    return _between("cosine", u, v, w)


def dice(u: Any, v: Any, w: Any = None) -> Any:
    """Return the Dice dissimilarity of two boolean vectors."""
    return _between("dice", u, v, w)


def euclidean(u: Any, v: Any, w: Any = None) -> Any:
    """Return sqrt(sum w (u - v)^2)."""
    return _between("euclidean", u, v, w)


def hamming(u: Any, v: Any, w: Any = None) -> Any:
    """Return the share of positions where u and v differ."""
    return _between("hamming", u, v, w)


def jaccard(u: Any, v: Any, w: Any = None) -> Any:
    """Return the Jaccard dissimilarity of two boolean vectors."""
    return _between("jaccard", u, v, w)


def rogerstanimoto(u: Any, v: Any, w: Any = None) -> Any:
    """Return the Rogers-Tanimoto dissimilarity of two boolean vectors."""
    return _between("rogerstanimoto", u, v, w)


def russellrao(u: Any, v: Any, w: Any = None) -> Any:
    """Return the Russell-Rao dissimilarity of two boolean vectors."""
    return _between("russellrao", u, v, w)


def sokalsneath(u: Any, v: Any, w: Any = None) -> Any:
    """Return the Sokal-Sneath dissimilarity of two boolean vectors."""
    return _between("sokalsneath", u, v, w)


def sqeuclidean(u: Any, v: Any, w: Any = None) -> Any:
    """Return sum w (u - v)^2."""
    value = _between("sqeuclidean", u, v, w)
    # SciPy's own tests hold this one function to the precision of its arguments.
    are_floats = w is None and all(getattr(getattr(row, "dtype", None), "kind", "") == "f" for row in (u, v))
    return value.astype(np.result_type(u.dtype, v.dtype)) if are_floats else value


def yule(u: Any, v: Any, w: Any = None) -> Any:
    """Return the Yule dissimilarity of two boolean vectors."""
    return _between("yule", u, v, w)


def correlation(u: Any, v: Any, w: Any = None, centered: bool = True) -> Any:
    """Return 1 minus Pearson's r, or without `centered` the cosine distance."""
    return _between("correlation" if centered else "cosine", u, v, w)


def minkowski(u: Any, v: Any, p: float = 2, w: Any = None) -> Any:
    """Return (sum w abs(u - v)^p)^(1/p)."""
    return _between("minkowski", u, v, p=p, w=w)


def seuclidean(u: Any, v: Any, V: Any) -> Any:
    """Return sqrt(sum (u - v)^2 / V)."""
    return _between("seuclidean", u, v, V=V)


def mahalanobis(u: Any, v: Any, VI: Any) -> Any:
    """Return sqrt((u - v)' VI (u - v))."""
    return _between("mahalanobis", u, v, VI=VI)


def jensenshannon(p: Any, q: Any, base: float | None = None, *, axis: int = 0, keepdims: bool = False) -> Any:
    """Return the Jensen-Shannon distance between the distributions that lie along an axis of p and of q."""
    x, y = np.asarray(p), np.asarray(q)
    if x.ndim == y.ndim == 1 and axis == 0 and not keepdims:
        return _between("jensenshannon", x, y, base=base)
    if (
        x.shape == y.shape
        and conventions.are_numbers(x)
        and conventions.are_numbers(y)
        and axis in range(-x.ndim, x.ndim)
    ):
        rows = [np.moveaxis(side, axis, -1).reshape(-1, x.shape[axis]).astype(np.float64) for side in (x, y)]
        with suppress(HowfarError):
            found = paired(rows[0], rows[1], "jensenshannon", base=base, undefined="nan")
            found = found.reshape(np.delete(x.shape, axis))
            return np.expand_dims(found, axis) if keepdims else found[()]
    return original.jensenshannon(p, q, base, axis=axis, keepdims=keepdims)
