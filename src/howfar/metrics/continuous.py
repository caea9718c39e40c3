"""Distances between points: they grow with the gap in each column."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from howfar.errors import InputError
from howfar.formula.accuracy import gap_around, gap_norm, length, repaired, scale_free_ratio
from howfar.metrics.moments import column_moments, name_columns, refuse_too_narrow, sparse_deviations
from howfar.metrics.parameters import each_column, per_column, positive, shares, weighted_sum, weights
from howfar.metrics.registry import METRIC, NONNEGATIVE, PSEUDOMETRIC, SEMIMETRIC, family

continuous = family("Continuous", satisfies=METRIC, range=NONNEGATIVE)


@continuous(
    aliases=("l2",),
    definition="sqrt(sum w (x - y)^2)",
    use_when="The columns share a unit, and the straight line is what matters.",
    fails_when="The column with the largest numbers decides everything, and squaring lets one wild value do the same.",
)
def euclidean(x: Any, y: Any, w: Any = None) -> Any:
    return gap_norm(x, y, 2, weights(w, len(x)))


@continuous(
    satisfies=SEMIMETRIC,
    definition="sum w (x - y)^2",
    use_when="You need sums of squares, as in k-means or a variance. It ranks neighbours as euclidean does.",
    fails_when="It breaks the triangle inequality, so methods that assume a metric go wrong.",
)
def sqeuclidean(x: Any, y: Any, w: Any = None) -> Any:
    return gap_norm(x, y, 2, weights(w, len(x)), rooted=False)


@continuous(
    aliases=("cityblock", "l1", "taxicab"),
    definition="sum w abs(x - y)",
    use_when="The columns are separate facts whose gaps should add up. One wild value counts less than in euclidean.",
    fails_when="Unscaled columns count by their units, and rotating the axes changes the answer.",
)
def manhattan(x: Any, y: Any, w: Any = None) -> Any:
    return gap_norm(x, y, 1, weights(w, len(x)))


@continuous(
    aliases=("linf", "chessboard"),
    definition="max abs(x - y), over the columns whose w is above 0",
    use_when="Only the worst gap matters, as with tolerances, or axes that move at the same time.",
    fails_when="It ignores every column but one, so noise in any column decides, and ties are common.",
)
def chebyshev(x: Any, y: Any, w: Any = None) -> Any:
    w = weights(w, len(x))
    return np.max(abs(x - y) if w is None else np.where(w > 0, abs(x - y), 0))


def _is_below_one(p: float = 2, **_: Any) -> bool:
    return positive("p", p) < 1


@continuous(
    varies=lambda **params: {"satisfies": SEMIMETRIC} if _is_below_one(**params) else {},
    needs_double=_is_below_one,  # the root multiplies the sum's rounding error by 1 / p
    definition="(sum w abs(x - y)^p)^(1/p); p is 2 by default, and may be inf",
    use_when="You want something between manhattan (p = 1), euclidean (2) and chebyshev (inf), as road distances are.",
    fails_when="For p below 1 it breaks the triangle inequality. A large p listens to one column only.",
)
def minkowski(x: Any, y: Any, p: float = 2, w: Any = None) -> Any:
    p = positive("p", p)
    return chebyshev(x, y, w) if p == np.inf else gap_norm(x, y, p, weights(w, len(x)))


class Deviations(NamedTuple):
    """Fitted standard deviations. Their squares may be more than floats can hold."""

    values: NDArray[np.float64]


def _fit_deviations(reference: NDArray[Any], names: Sequence[Any], **_: Any) -> dict[str, Deviations]:
    if reference.shape[0] < 2:
        raise InputError("seuclidean needs 2 reference rows or more to find the variances. Give more rows, or pass V.")
    deviations = sparse_deviations(reference) if hasattr(reference, "indptr") else column_moments(reference)[1]
    refuse_too_narrow(deviations, names)
    if not deviations.all():
        raise InputError(
            f"seuclidean divides by each column's variance, and the reference rows are constant in "
            f"{name_columns(names, deviations == 0)}. Drop what is constant, or pass the variances as V."
        )
    return {"V": Deviations(deviations)}


@continuous(
    aliases=("standardized_euclidean",),
    fit=_fit_deviations,
    needs_fit=lambda V=None, **_: V is None,
    definition="sqrt(sum (x - y)^2 / V); V is by default the reference rows' variances, with ddof 1",
    use_when="The columns have different units, and each should count alike.",
    fails_when="Correlated columns count twice, and an outlier mutes its column. A constant column is an error.",
)
def seuclidean(x: Any, y: Any, V: Any = None) -> Any:
    if not isinstance(V, Deviations):
        variances = per_column("V", V, len(x))
        for column in np.flatnonzero(variances <= 0)[:1]:
            raise InputError(f"The variance V[{column}] is {variances[column]}. Give one above 0, or drop the column.")
        V = Deviations(np.sqrt(variances))
    return gap_norm(x, y, 2, stretch=1 / V.values)


def _sum_of_relative_gaps(x: Any, y: Any, term: Callable[[Any], Any]) -> Any:
    """Return the sum of term(abs(x - y) / (abs(x) + abs(y))), leaving out 0 / 0."""

    def total(a: Any, b: Any) -> Any:
        size = abs(a) + abs(b)
        return np.sum(term(abs(a - b) / size), where=size != 0)

    # This is NaN where a size may have overflowed. A term does not change with scale, so halving cures that.
    usual = total(x, y) + 0 * (np.max(abs(x)) + np.max(abs(y)))
    shrink = np.where(abs(x) + abs(y) > 1, 0.5, 1)
    return repaired(usual, total(x * shrink, y * shrink), usual)


@continuous(
    definition="sum w abs(x - y) / (abs(x) + abs(y)); a column of two zeros adds 0",
    use_when="Relative change matters: counts or amounts whose columns differ by orders of magnitude.",
    fails_when="Near 0 a tiny gap counts in full, and so does any change of sign.",
)
def canberra(x: Any, y: Any, w: Any = None) -> Any:
    w = weights(w, len(x))
    return _sum_of_relative_gaps(x, y, lambda gap: gap if w is None else w * gap)


@continuous(
    wants_raw_columns=True,
    definition="sqrt(sum w ((x - y) / (abs(x) + abs(y)))^2); a column of two zeros adds 0",
    use_when="As for canberra, when a few large relative changes should outweigh many small ones.",
    fails_when="Near 0 a tiny gap counts in full. Some authors also divide the sum by the number of columns.",
)
def clark(x: Any, y: Any, w: Any = None) -> Any:
    w = weights(w, len(x))
    if w is None:
        return np.sqrt(_sum_of_relative_gaps(x, y, np.square))
    return np.sqrt(_sum_of_relative_gaps(x, y, lambda gap: w / w.max() * gap * gap)) * math.sqrt(w.max())


@continuous(
    aliases=("bray_curtis",),
    satisfies=SEMIMETRIC,
    similarity="complement",
    unrelated=1,
    wants_raw_columns=True,
    definition="sum w abs(x - y) / sum w abs(x + y); two rows of zeros are at 0",
    use_when="Rows are abundances, such as species at sites or goods in baskets. It then runs from 0 to 1.",
    fails_when="The most abundant columns decide. With negative values it passes 1, and opposite rows are at infinity.",
)
def braycurtis(x: Any, y: Any, w: Any = None) -> Any:
    w = shares(w, len(x))
    return scale_free_ratio(lambda a, b: (weighted_sum(abs(a - b), w), weighted_sum(abs(a + b), w)), x, y, w)


@continuous(
    definition="sum w ln(1 + abs(x - y))",
    use_when="Some cells are wildly wrong, and should count little more than ordinary gaps.",
    fails_when="The 1 sets a scale: gaps far below it act as in manhattan, so the answer depends on the units.",
)
def lorentzian(x: Any, y: Any, w: Any = None) -> Any:
    w = weights(w, len(x))
    terms = np.log1p(abs(x - y))
    total = weighted_sum(terms, w)
    beyond_floats = np.log(abs(x / 2 - y / 2)) + math.log(2)
    return repaired(total, weighted_sum(np.where(terms == np.inf, beyond_floats, terms), w), total)


@continuous(
    aliases=("periodic",),
    satisfies=PSEUDOMETRIC,
    wants_raw_columns=True,
    needs_double=lambda **_: True,  # float32 cannot hold a period such as 2 pi
    definition="euclidean with each gap taken the shorter way round; period is one number or one for each column, and "
    "inf where a column does not wrap",
    use_when="Columns wrap round: hours, compass bearings, phases, or a simulation's periodic box.",
    fails_when="It treats the world as a torus. For latitude and longitude use haversine.",
)
def periodic_euclidean(x: Any, y: Any, period: Any = None) -> Any:
    if period is None:
        raise InputError("periodic_euclidean needs the period, as in period=360, or period=[24, inf] for two columns.")
    periods = each_column("period", period, len(x), finite=False)
    for column in np.flatnonzero(periods <= 0)[:1]:
        raise InputError(f"The period of column {column} is {periods[column]}. Give one above 0, or inf for none.")
    return length(gap_around(x, y, periods))
