"""Distances between histograms. Each row is scaled to sum 1, after `smoothing` is added to every bin."""

import math
from typing import Any

import numpy as np

from howfar.errors import InputError
from howfar.formula.accuracy import inverse_binade, keyed, refined_below
from howfar.metrics.domains import AMOUNTS
from howfar.metrics.parameters import finite
from howfar.metrics.registry import NONNEGATIVE, PSEUDOMETRIC, SYMMETRIC, family

of_histograms = family(
    "Distributions",
    domain=AMOUNTS,
    wants_raw_columns=True,
    undefined_for="is all zeros, so it is not a distribution (smoothing= would make it one)",
)
# Sums of logarithms are quick, and off by about 1e-15. That is accurate enough for a divergence above this.
_SMALL_DIVERGENCE = 1 / 128
_WITH_LOGARITHMS: dict[str, Any] = {"needs_double": lambda **_: True}
_LEAST, _LEAST_NORMAL = math.ulp(0), float(np.finfo(float).tiny)


def _amounts(row: Any, smoothing: float) -> tuple[Any, Any]:
    """Return the smoothed row or half of it, and a power of two that keeps its sum from overflowing."""
    if finite("smoothing", smoothing, least=0):
        row = row + float(smoothing) if smoothing < 1 else row / 2 + float(smoothing) / 2
    return row, inverse_binade(np.max(row))


def _shares(row: Any, smoothing: float) -> Any:
    row, scale = _amounts(row, smoothing)
    return row * scale / np.sum(row * scale)


def _shares_and_logs(row: Any, smoothing: float) -> tuple[Any, Any]:
    """A share that is too small for floats stays above 0 and keeps its true logarithm."""
    p = _shares(row, smoothing)
    row, scale = _amounts(row, smoothing)
    is_lost = p < _LEAST_NORMAL
    log_total = np.log(np.sum(row * scale)) - np.log(scale)
    return np.where((p == 0) & (row > 0), _LEAST, p), np.log(np.where(is_lost, row, p)) - np.where(
        is_lost, log_total, 0
    )


def _excess(p: Any, q: Any, log_ratio: Any) -> Any:
    """Return p ln(p / q) - p + q, which is never negative and sums to the divergence. Near p = q it is a series."""
    t = (p - q) / (p + q)
    series: Any = 0
    for n in range(27, 1, -2):
        series = (series + 2 / n) * t**2
    return np.where(p == 0, q, np.where(abs(t) < 0.25, t * ((p - q) + p * series), p * log_ratio - (p - q)))


@of_histograms(
    aliases=("kullback_leibler", "relative_entropy"),
    satisfies={"identity"},
    range=NONNEGATIVE,
    definition="sum x ln(x / y); infinite where y is 0 and x is not",
    use_when="x is what happened and y is a model of it: this is the information lost, in nats.",
    fails_when="It is not symmetric, and one empty bin in y makes it infinite unless you pass smoothing.",
    **_WITH_LOGARITHMS,
)
def kl(x: Any, y: Any, smoothing: float = 0) -> Any:
    (p, log_p), (q, log_q) = _shares_and_logs(x, smoothing), _shares_and_logs(y, smoothing)
    quick = np.sum(p * (log_p - log_q), where=p != 0)
    return refined_below(_SMALL_DIVERGENCE, quick, np.sum(_excess(p, q, log_p - log_q)))


@of_histograms(
    aliases=("symmetric_kl",),
    satisfies=SYMMETRIC,
    range=NONNEGATIVE,
    definition="kl(x, y) + kl(y, x)",
    use_when="You want kl without choosing a direction. In credit scoring it is the population stability index.",
    fails_when="A bin that is empty in just one row makes it infinite, unless you pass smoothing.",
    **_WITH_LOGARITHMS,
)
def jeffreys(x: Any, y: Any, smoothing: float = 0) -> Any:
    (p, log_p), (q, log_q) = _shares_and_logs(x, smoothing), _shares_and_logs(y, smoothing)
    quick = np.sum((p - q) * (log_p - log_q), where=p != q)
    return refined_below(_SMALL_DIVERGENCE, quick, np.sum(_excess(p, q, log_p - log_q) + _excess(q, p, log_q - log_p)))


def _log_of_base(base: float | None) -> float:
    if base is not None and finite("base", base) <= 1:
        raise InputError(f"base must be above 1, not {base!r}. Use 2 for bits, or None for nats.")
    return 1.0 if base is None else math.log(base)


@of_histograms(
    aliases=("jensen_shannon", "js"),
    satisfies=PSEUDOMETRIC,
    range=(0, math.sqrt(math.log(2))),
    varies=lambda base=None, **_: {} if base is None else {"range": (0, math.sqrt(math.log(2) / _log_of_base(base)))},
    definition="sqrt((kl(x, m) + kl(y, m)) / 2), where m is the mean of x and y; base=2 makes it run from 0 to 1",
    use_when="You want a symmetric, finite form of kl: topic mixtures, word frequencies.",
    fails_when="It ignores the order of the bins, so all rows that do not overlap are equally far apart.",
    **_WITH_LOGARITHMS,
)
def jensenshannon(x: Any, y: Any, base: float | None = None, smoothing: float = 0) -> Any:
    p, q = _shares(x, smoothing), _shares(y, smoothing)
    both = p + q

    def times_log(a: Any, b: Any) -> Any:
        return a * np.log(np.maximum(b, _LEAST_NORMAL))

    quick = np.sum((times_log(p, 2 * p) + times_log(q, 2 * q)) - times_log(both, both))
    excesses = [_excess(share, both / 2, np.log(2 * share / both)) for share in (p, q)]
    twice = refined_below(_SMALL_DIVERGENCE, quick, np.sum(excesses[0] + excesses[1]))
    return np.sqrt(twice / (2 * _log_of_base(base)))


def _root_gaps(x: Any, y: Any, smoothing: float) -> Any:
    """Return 2 (1 - sum sqrt(x y)), without the cancellation."""
    return np.sum((np.sqrt(_shares(x, smoothing)) - np.sqrt(_shares(y, smoothing))) ** 2)


def _root_products(x: Any, y: Any, smoothing: float) -> Any:
    return np.sum(np.sqrt(_shares(x, smoothing)) * np.sqrt(_shares(y, smoothing)))


@of_histograms(
    satisfies=SYMMETRIC,
    range=NONNEGATIVE,
    similarity="exponential",
    definition="-ln sum sqrt(x y)",
    use_when="You are judging how well two classes can be told apart. The similarity is Bhattacharyya's coefficient.",
    fails_when="Rows that do not overlap are at infinity. It breaks the triangle inequality, which hellinger keeps.",
)
def bhattacharyya(x: Any, y: Any, smoothing: float = 0) -> Any:
    # With c for the sum, this is ln(1 + (1 - c) / c), which is accurate both for c near 1 and for c near 0.
    odds = _root_gaps(x, y, smoothing) / (2 * _root_products(x, y, smoothing))
    return keyed(np.log1p(odds), odds, np.expm1)


@of_histograms(
    satisfies=PSEUDOMETRIC,
    range=(0, 1),
    definition="sqrt(1 - sum sqrt(x y))",
    use_when="A good first choice for counts: it is bounded and fast, and rare bins count without taking over.",
    fails_when="It ignores the order of the bins. Some authors' version is sqrt(2) times this one.",
)
def hellinger(x: Any, y: Any, smoothing: float = 0) -> Any:
    return np.sqrt(_root_gaps(x, y, smoothing) / 2)


@of_histograms(
    aliases=("tv",),
    satisfies=PSEUDOMETRIC,
    range=(0, 1),
    definition="sum abs(x - y) / 2",
    use_when="You want a number that is easy to explain: the share of the mass that would have to move.",
    fails_when="It ignores the order of the bins, and hardly notices a rare bin growing tenfold.",
)
def total_variation(x: Any, y: Any, smoothing: float = 0) -> Any:
    return np.sum(abs(_shares(x, smoothing) - _shares(y, smoothing))) / 2


def chi2_sum(x: Any, y: Any) -> Any:
    gap, both = x - y, x + y
    return np.sum(gap * (gap / both), where=both != 0)


@of_histograms(
    aliases=("chi_squared",),
    satisfies=SYMMETRIC,
    range=(0, 1),
    definition="sum (x - y)^2 / (x + y) / 2; a bin that is empty in both adds 0",
    use_when="A gap in a small bin should count for more than the same gap in a large one, as with image histograms.",
    fails_when="It ignores the order of the bins, and is not the statistic of Pearson's test.",
)
def chi2(x: Any, y: Any, smoothing: float = 0) -> Any:
    return chi2_sum(_shares(x, smoothing), _shares(y, smoothing)) / 2


def _cumulative(row: Any, smoothing: float) -> Any:
    row, scale = _amounts(row, smoothing)
    running = np.cumsum(row * scale)
    return running / np.max(running)


@of_histograms(
    aliases=("emd", "earth_movers"),
    satisfies=PSEUDOMETRIC,
    range=NONNEGATIVE,
    needs_double=lambda **_: True,  # the rounding of a row's total is repeated in every bin
    no_skip="leaving a bin out would move the others",
    definition="sum abs(cumsum(x) - cumsum(y)): the mass moved times how far, between bins that are 1 apart",
    use_when="The bins have an order, such as ages or star ratings, and a small shift should be a small distance.",
    fails_when="It means nothing for bins without an order. A row holds a histogram, not the samples themselves.",
)
def wasserstein(x: Any, y: Any, smoothing: float = 0) -> Any:
    return np.sum(abs(_cumulative(x, smoothing) - _cumulative(y, smoothing)))
