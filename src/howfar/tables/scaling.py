"""How a numeric column is put on a common scale, from its training values alone."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from howfar.tables.column import Floats

SCALES = ("standard", "minmax", "robust", "rank", "log", "unit", "none")
# A normal distribution's interquartile range, in standard deviations.
_NORMAL_IQR = 1.3489795003921634


class Scale(NamedTuple):
    """The scaled value is (reshape(value) - centre) / spread.

    Distances divide differences by the spread rather than values, so equal differences tie exactly.
    """

    centre: float = 0.0
    spread: float = 1.0
    reshape: Callable[[Floats], Floats] = np.asarray


def fit_scale(scale: str, present: Floats) -> Scale:
    """Return a scale for values that are not all equal. "unit" works on whole rows, so it does nothing here."""
    if scale in ("none", "unit"):
        return Scale()
    if scale == "minmax":
        return Scale(present.min(), present.max() - present.min())
    if scale == "robust":
        low, middle, high = np.percentile(present, (25, 50, 75))
        # Where the middle half is all one value, the rest still vary, and must not be left in their own units.
        return Scale(middle, high - low or _standard(present).spread * _NORMAL_IQR)
    if scale == "standard":
        return _standard(present)
    reshape = _signed_log if scale == "log" else _ranks(present)
    return _standard(reshape(present))._replace(reshape=reshape)


def _standard(values: Floats) -> Scale:
    # Dividing by a power of two is exact, and keeps the squares in range.
    size = 2.0 ** (np.frexp(max(-values.min(), values.max()))[1] - 1)
    shrunk = values if 1e-100 < size < 1e100 else values / size
    factor = 1.0 if shrunk is values else size
    return Scale(shrunk.mean() * factor, shrunk.std() * factor or 1.0)


def _signed_log(values: Floats) -> Floats:
    return np.copysign(np.log1p(np.abs(values)), values)


def _ranks(present: Floats) -> Callable[[Floats], Floats]:
    """Equal values share their mean rank. A new value falls between its neighbours, or at the nearer end."""
    distinct, counts = np.unique(present, return_counts=True)
    ranks = np.cumsum(counts) - counts / 2
    return lambda values: np.interp(values, distinct, ranks)
