"""Distances between series, curves and point sets, of any lengths and with one channel or several."""

import math
import numbers
from typing import Any

from howfar.errors import InputError
from howfar.formula.matching import Matching
from howfar.metrics.registry import NONNEGATIVE, PSEUDOMETRIC, SYMMETRIC, family

of_series = family("Sequences", takes="series", range=NONNEGATIVE, wants_raw_columns=True, undefined_for="has no steps")


@of_series(
    satisfies=SYMMETRIC,
    definition="the root of the summed squared gaps along the best alignment; `window` is the largest shift allowed",
    use_when="Series have the same shape at different speeds, as gestures and heartbeats do.",
    fails_when="Series differ in level or scale (normalise each first). With no window a blip can absorb a lot.",
)
def dtw(x: Any, y: Any, window: float | None = None) -> Matching:
    if window is None or window == math.inf:
        return Matching("sum", in_order=True)
    if isinstance(window, bool) or not isinstance(window, numbers.Real) or not (window >= 0 and window % 1 == 0):
        raise InputError(
            f"window must be a whole number of steps, 0 or more, not {window!r}. For a share of the length, multiply "
            "by the length and round."
        )
    return Matching("sum", in_order=True, window=int(window))


@of_series(
    aliases=("discrete_frechet",),
    satisfies=PSEUDOMETRIC,
    definition="the largest gap along the alignment that makes it least (the discrete Frechet distance)",
    use_when="Rows are routes or strokes, whose direction counts and which must stay close throughout.",
    fails_when="One point is an outlier, or the curves are sampled coarsely: only their vertices are compared.",
)
def frechet(x: Any, y: Any) -> Matching:
    return Matching("max", in_order=True)


@of_series(
    satisfies=PSEUDOMETRIC,
    definition="the furthest that a point of either set is from the nearest point of the other",
    use_when="Rows are shapes or clouds of points in no order.",
    fails_when="One point is an outlier, or order matters: a route and its reverse are at 0.",
)
def hausdorff(x: Any, y: Any) -> Matching:
    return Matching("max", in_order=False)
