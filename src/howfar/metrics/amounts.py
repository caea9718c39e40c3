"""The forms of Jaccard's distance for amounts in place of yes and no."""

from typing import Any

import numpy as np

from howfar.formula.accuracy import scale_free_ratio
from howfar.metrics.domains import AMOUNTS
from howfar.metrics.parameters import shares, weighted_sum
from howfar.metrics.registry import METRIC, SEMIMETRIC, family

of_amounts = family("Categorical and sets", unrelated=1, wants_raw_columns=True)


def _overlap(x: Any, y: Any, w: Any = None) -> Any:
    w = shares(w, len(x))
    return scale_free_ratio(
        lambda a, b: (weighted_sum(np.minimum(a, b), w), weighted_sum(np.maximum(a, b), w)), x, y, w, of_zeros=1
    )


@of_amounts(
    aliases=("ruzicka", "soergel"),
    satisfies=METRIC,
    range=(0, 1),
    domain=AMOUNTS,
    similarity=_overlap,
    similarity_range=(0, 1),
    definition="1 - sum w min(x, y) / sum w max(x, y), on values of 0 or more; two rows of zeros are at 0",
    use_when="Rows are multisets or amounts, and shared absences should not count. On 0 and 1 it is jaccard.",
    fails_when="The largest amounts decide, and a row is far from a multiple of itself.",
)
def weighted_jaccard(x: Any, y: Any, w: Any = None) -> Any:
    w = shares(w, len(x))
    return scale_free_ratio(lambda a, b: (weighted_sum(abs(a - b), w), weighted_sum(np.maximum(a, b), w)), x, y, w)


def _tanimoto_ratio(x: Any, y: Any, w: Any, is_similarity: bool) -> Any:
    w = shares(w, len(x))

    def parts(a: Any, b: Any) -> tuple[Any, Any]:
        # x.x + y.y - x.y is the squared gap plus the product, and the gap has no cancellation.
        gap, product = weighted_sum((a - b) ** 2, w), weighted_sum(a * b, w)
        return product if is_similarity else gap, gap + product

    return scale_free_ratio(parts, x, y, w, of_zeros=int(is_similarity))


def _tanimoto_similarity(x: Any, y: Any, w: Any = None) -> Any:
    return _tanimoto_ratio(x, y, w, is_similarity=True)


@of_amounts(
    satisfies=SEMIMETRIC,
    range=(0, 4 / 3),
    similarity=_tanimoto_similarity,
    similarity_range=(-1 / 3, 1),
    definition="1 - x.y / (x.x + y.y - x.y); two rows of zeros are at 0",
    use_when="Both direction and size matter, as with count fingerprints of molecules. On 0 and 1 it is jaccard.",
    fails_when="Beyond 0 and 1 it breaks the triangle inequality, and with negative values it passes 1.",
)
def tanimoto(x: Any, y: Any, w: Any = None) -> Any:
    return _tanimoto_ratio(x, y, w, is_similarity=False)
