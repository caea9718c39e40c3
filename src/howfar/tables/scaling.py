"""How a numeric column is put on a common scale, from its training values alone."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from howfar.tables import statistics
from howfar.tables.column import Floats
from howfar.tables.questions import Asking, Seen, about, together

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


def fit_scale(scale: str, seen: Seen) -> Asking[Scale]:
    """Return a scale for values that are not all equal. "unit" works on whole rows, so it does nothing here."""
    if scale in ("none", "unit"):
        return Scale()
    if scale == "minmax":
        return Scale(seen.values.min(), seen.values.max() - seen.values.min())
    if scale == "robust":
        low, middle, high = yield from together(statistics.quantile(seen, share) for share in (0.25, 0.5, 0.75))
        # Where the middle half is all one value, the rest still vary, and must not be left in their own units.
        return Scale(middle, high - low or (yield from _standard(seen)).spread * _NORMAL_IQR)
    if scale == "standard":
        return (yield from _standard(seen))
    reshape = _signed_log if scale == "log" else (yield from statistics.ranks(seen)).of
    ends = Seen(reshape(np.array([seen.values.min(), seen.values.max()])), is_all=False)
    return (yield from about(reshape, _standard(ends)))._replace(reshape=reshape)


def _standard(seen: Seen) -> Asking[Scale]:
    centre, deviation = yield from statistics.mean_and_deviation(seen)
    return Scale(centre, deviation or 1.0)


def _signed_log(values: Floats) -> Floats:
    return np.copysign(np.log1p(np.abs(values)), values)
