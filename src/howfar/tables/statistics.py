"""Means, deviations, quantiles and ranks that have the same bits however the values are ordered or cut into blocks."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from howfar.tables.column import Flags, Floats, Positions
from howfar.tables.questions import Answers, Asking, Seen

_SUMMED_AT_ONCE = 1 << 15
# Every float is a whole multiple of 2 ** -1074.
_FINEST = 1074
_PIVOTS = 64
# How far from its own quantile a sample's pivots reach, in roots of its size. A standard error is half of one.
_REACH = 2.5
_MOST_COLLECTED = 1 << 18
_MOST_RANKED = 1 << 16


def mean(seen: Seen | None = None) -> Asking[float]:
    """Values that cannot be huge or tiny need no `seen`."""
    size = 1.0 if seen is None else _safe_size(seen)
    return (yield from _mean_of(size, None)) * size


def mean_and_deviation(seen: Seen) -> Asking[tuple[float, float]]:
    """The deviation has ddof 0."""
    size = _safe_size(seen)
    centre = yield from _mean_of(size, None)
    return centre * size, math.sqrt((yield from _mean_of(size, centre))) * size


def is_moderate(low: float, high: float) -> bool:
    """Return whether values between these can be squared as they are."""
    return 1e-100 < max(-low, high) < 1e100


def _safe_size(seen: Seen) -> float:
    """Return what to divide by to keep squares in range. Dividing by a power of two is exact."""
    low, high = seen.values.min(), seen.values.max()
    return 1.0 if is_moderate(low, high) else math.ldexp(1, math.frexp(max(-low, high))[1] - 1)


def _mean_of(size: float, centre: float | None) -> Asking[float]:
    count, total = (yield partial(_exact_sum, size, centre)).each
    return float(total / (1 << _FINEST) / count)


def _exact_sum(size: float, centre: float | None, values: Floats) -> Answers:
    """Return the count, and the sum of values / size or of their squares about a centre, in units of 2 ** -1074."""
    total = 0
    for start in range(0, len(values), _SUMMED_AT_ONCE):
        rest = values[start : start + _SUMMED_AT_ONCE] / size
        if centre is not None:
            rest -= centre
            rest *= rest
        for part in _exact_parts(rest):
            numerator, denominator = float(part).as_integer_ratio()
            total += numerator << (_FINEST + 1 - denominator.bit_length())
    return Answers(len(values), total)


def _exact_parts(rest: Floats) -> Iterator[Floats]:
    """Yield a few numbers that add up exactly to the sum along the last axis. The values are used up."""
    while (largest := np.maximum(rest.max(axis=-1, keepdims=True), -rest.min(axis=-1, keepdims=True))).any():
        # Rounded to so coarse a grid, the values add up exactly in any order. What is left goes round again.
        coarse = np.ldexp(1.0, np.frexp(largest)[1] + rest.shape[-1].bit_length())
        rounded = rest + coarse
        rounded -= coarse
        rest -= rounded
        yield rounded.sum(axis=-1)


def of_each_row(values: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the mean, deviation and median of many short series with gaps, whose sizes are all `is_moderate`."""
    found, step = [], max(_SUMMED_AT_ONCE // values.shape[1], 1)
    for start in range(0, len(values), step):
        ordered = np.sort(values[start : start + step])
        gaps = np.isnan(ordered)
        counts = ordered.shape[1] - gaps.sum(axis=1)
        means = _row_sums(ordered.copy(), gaps) / counts
        variances = _row_sums(np.square(ordered - means[:, None]), gaps) / counts
        a, b = (ordered[np.arange(len(ordered)), at] for at in ((counts - 1) // 2, counts // 2))
        found.append((means, np.sqrt(variances), np.where(a == b, a, a * 0.5 + b * 0.5) + 0.0))
    means, deviations, medians = map(np.concatenate, zip(*found, strict=True))
    return means, deviations, medians


def _row_sums(values: Floats, gaps: Flags) -> Floats:
    np.copyto(values, 0, where=gaps)
    parts = np.column_stack([np.zeros(len(values)), *_exact_parts(values)])
    return np.array(list(map(math.fsum, parts.tolist())))


def quantile(seen: Seen, share: float) -> Asking[float]:
    """Return the quantile that lies on a line between the two nearest values, as NumPy's does."""
    if seen.is_all:
        first, fraction = _place(share, len(seen.values))
        parted = np.partition(seen.values, first)
        return _between(parted[first], parted[first + 1 :].min() if fraction else parted[first], fraction)
    # One pass counts the values below each pivot, and the next collects those between the two pivots that matter.
    middle, reach = int(share * len(seen.values)), int(_REACH * math.sqrt(len(seen.values)))
    near = np.sort(seen.values)[max(middle - reach, 0) : middle + reach]
    pivots = near[:: len(near) // _PIVOTS + 1]
    while True:
        pivots = np.unique(np.append(pivots, (-np.inf, np.inf)))
        below, up_to = yield partial(_count_at, pivots)
        first, fraction = _place(share, int(below[-1]))
        last = first + bool(fraction)
        low, high = np.flatnonzero(below <= first)[-1], np.flatnonzero(up_to > last)[0]
        if low == high:
            return float(pivots[low])
        step = int(below[high] - up_to[low]) // _MOST_COLLECTED + 1
        inside = np.sort(np.concatenate((yield partial(_collect, pivots[low], pivots[high], step))))
        pivots = np.concatenate([[pivots[low]], inside, [pivots[high]]])
        if step == 1:
            a, b = pivots.take(np.array([first, last]) - up_to[low] + 1, mode="clip")
            return _between(a, b, fraction)
        pivots = np.append(pivots[:: len(pivots) // _PIVOTS**2 + 1], pivots[-1])


def _place(share: float, count: int) -> tuple[int, float]:
    first, fraction = divmod(share * (count - 1), 1)
    return int(first), fraction


def _between(a: float, b: float, fraction: float) -> float:
    return float(a if a == b else a * (1 - fraction) + b * fraction) + 0.0


def _count_at(pivots: Floats, values: Floats) -> Positions:
    """Return how many values are below each pivot, and how many are not above it."""
    ordered = np.sort(values)
    return np.array([ordered.searchsorted(pivots, "left"), ordered.searchsorted(pivots, "right")])


def _collect(low: float, high: float, step: int, values: Floats) -> list[Floats]:
    return [values[(values > low) & (values < high)][::step].copy()]


class Ranks(NamedTuple):
    """Equal values share their mean rank. Another value falls between its neighbours, or at the nearer end."""

    knots: Floats
    ranks: Floats

    def of(self, values: Floats) -> Floats:
        return np.interp(values, self.knots, self.ranks)


def ranks(seen: Seen) -> Asking[Ranks]:
    """Where the different values are too many to gather, those of the sample are the knots."""
    every = None if seen.is_all else (yield _Distinct.of).values
    knots = np.unique(seen.values) if every is None else every
    below, up_to = yield partial(_count_at, knots)
    return Ranks(knots, (below + up_to) / 2)


@dataclass(frozen=True)
class _Distinct:
    """The different values, or None if they are many."""

    values: Floats | None

    @classmethod
    def of(cls, values: Floats) -> "_Distinct":
        distinct = np.unique(values)
        return cls(distinct if len(distinct) <= _MOST_RANKED else None)

    def __add__(self, other: "_Distinct") -> "_Distinct":
        if self.values is None or other.values is None:
            return _Distinct(None)
        return self.of(np.append(self.values, other.values))
