"""Measures that count agreements. Hamming compares any labels; the others ask only whether a value is 0."""

from typing import Any, NamedTuple

import numpy as np

from howfar.metrics.parameters import shares
from howfar.metrics.registry import METRIC, PSEUDOMETRIC, SYMMETRIC, family

_COUNTING: dict[str, Any] = {"range": (0, 1), "similarity": "complement", "wants_raw_columns": True}
of_labels = family("Categorical and sets", takes="labels", **_COUNTING)
# In float64 the counts are exact, so flags give the same bits whether or not they are packed first.
of_flags = family("Categorical and sets", takes="flags", needs_double=lambda **_: True, **_COUNTING)


class Counts(NamedTuple):
    """The number, or total weight, of columns of each kind. Only those that a formula uses are ever counted."""

    both: Any
    only_x: Any
    only_y: Any
    differ: Any
    neither: Any


def _count(x: Any, y: Any, w: Any) -> Counts:
    x, y, w = x != 0, y != 0, shares(w, len(x))
    kinds = (x & y, x & ~y, y & ~x, x ^ y, ~(x | y))
    return Counts(*(np.sum(flags if w is None else np.where(flags, w, 0)) for flags in kinds))


def _ratio(part: Any, whole: Any) -> Any:
    """Nothing out of nothing is 0, so that two empty rows are equal."""
    return part / np.where(whole == 0, 1, whole)


@of_labels(
    aliases=("matching",),
    satisfies=METRIC,
    definition="the share of columns whose values differ",
    use_when="Rows are categories, codes, bits or strings of one length, and any mismatch is as bad as any other.",
    fails_when="Values are measurements, which almost never match, or a string is shifted by one character.",
)
def hamming(x: Any, y: Any, w: Any = None) -> Any:
    return np.average(x != y, weights=shares(w, len(x)))


@of_flags(
    satisfies=PSEUDOMETRIC,
    definition="differ / (both + differ): the share of the union that is not in the intersection",
    use_when="Rows are sets, such as tags or baskets, and lacking the same thing is no sign of likeness.",
    fails_when="Sets differ much in size: a small set is far from a large one that contains it.",
)
def jaccard(x: Any, y: Any, w: Any = None) -> Any:
    n = _count(x, y, w)
    return _ratio(n.differ, n.both + n.differ)


@of_flags(
    aliases=("sorensen",),
    satisfies=SYMMETRIC,
    definition="differ / (2 both + differ)",
    use_when="You want the overlap of two masks or sets as one minus their F1 score. It ranks as jaccard does.",
    fails_when="A method needs the triangle inequality.",
)
def dice(x: Any, y: Any, w: Any = None) -> Any:
    n = _count(x, y, w)
    return _ratio(n.differ, 2 * n.both + n.differ)


@of_flags(
    satisfies=SYMMETRIC,
    definition="1 - both / the size of the smaller set; an empty set is at 1 from any other",
    use_when="One set may be a part of the other, as a quotation is of a text.",
    fails_when="Some sets are tiny: a set of one common member is at 0 from most others.",
)
def overlap(x: Any, y: Any, w: Any = None) -> Any:
    n = _count(x, y, w)
    unmatched = np.minimum(n.only_x, n.only_y)
    return np.where(n.both == 0, n.only_x + n.only_y != 0, _ratio(unmatched, n.both + unmatched))


@of_flags(
    satisfies=SYMMETRIC,
    definition="1 - both / sqrt(the product of the sets' sizes); an empty set is at 1 from any other",
    use_when="Sets differ in size, as do the buyers of two products. It is cosine on flags.",
    fails_when="A method needs the triangle inequality.",
)
def ochiai(x: Any, y: Any, w: Any = None) -> Any:
    n = _count(x, y, w)
    differ, sizes = n.only_x + n.only_y, (n.both + n.only_x) * (n.both + n.only_y)
    # Multiplied out, so that nothing is subtracted.
    distance = _ratio(n.both * differ + n.only_x * n.only_y, sizes + n.both * np.sqrt(sizes))
    return np.where(n.both == 0, differ != 0, distance)


@of_flags(
    satisfies=PSEUDOMETRIC,
    definition="2 differ / (columns + differ)",
    use_when="Yes and no mean equally much, as in a questionnaire. It ranks as hamming does on flags.",
    fails_when="Most flags are off, so that shared absences make every pair close.",
)
def rogerstanimoto(x: Any, y: Any, w: Any = None) -> Any:
    share = hamming(x != 0, y != 0, w)
    return 2 * share / (1 + share)


@of_flags(
    satisfies={"symmetry", "triangle"},
    definition="1 - both / columns",
    use_when="Only the number of shared members matters, whatever else each row has.",
    fails_when="You expect a row to be at 0 from itself; rows with many flags are near everything.",
)
def russellrao(x: Any, y: Any, w: Any = None) -> Any:
    return np.average((x == 0) | (y == 0), weights=shares(w, len(x)))


@of_flags(
    satisfies=PSEUDOMETRIC,
    definition="2 differ / (both + 2 differ)",
    use_when="Nearly equal sets should be spread apart. It ranks as jaccard does.",
    fails_when="Overlaps are small, so that nearly every distance is close to 1.",
)
def sokalsneath(x: Any, y: Any, w: Any = None) -> Any:
    n = _count(x, y, w)
    return _ratio(2 * n.differ, n.both + 2 * n.differ)


@of_flags(
    satisfies=SYMMETRIC,
    definition="2 only_x only_y / (both neither + only_x only_y): one minus Yule's Q",
    use_when="You want the association between two yes/no variables, whatever their frequencies.",
    fails_when="One set contains the other, which gives 0 however they differ in size.",
    range=(0, 2),
    unrelated=1,
)
def yule(x: Any, y: Any, w: Any = None) -> Any:
    n = _count(x, y, w)
    discordant = n.only_x * n.only_y
    return _ratio(2 * discordant, n.both * n.neither + discordant)
