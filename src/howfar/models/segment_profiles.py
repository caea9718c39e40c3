"""What each segment is like, in the table's own units."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from howfar.engine.matrix import matrix
from howfar.models.algorithms.subsets import between, some_rows
from howfar.models.compared import compared_columns
from howfar.models.grouping import Points
from howfar.models.targets import levels_of
from howfar.models.values import as_written, ranks_of, spoken, usual_value
from howfar.tables.column import Column, Floats, Positions, level_key
from howfar.tables.space import Space

_CANDIDATES, _JUDGES = 1000, 500
_MOST_TRAITS, _LEAST_STRENGTH = 3, 0.2

# How far a segment is from the other rows in one column, from 0 to 1, and the words for it, which few traits need.
Trait = tuple[float, Callable[[], str]]


def members_of(labels: Positions, count: int) -> list[Positions]:
    """Return the rows of each of `count` segments."""
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.searchsorted(labels[order], np.arange(count)))[1:]


def typical_member(points: Points, members: Positions) -> int:
    """Return the member that is nearest to the others. Of a large segment, samples are compared."""
    random = np.random.default_rng(0)
    candidates, judges = (members[some_rows(len(members), most, random)] for most in (_CANDIDATES, _JUDGES))
    totals = matrix(between(points.source, judges, candidates)).sum(axis=0)
    return int(candidates[np.argmin(np.nan_to_num(totals, nan=np.inf))])


def usual_values(column: Column, segments: list[Positions]) -> list[Any]:
    return [usual_value(column.take(members)) for members in segments]


def what_sets_apart(space: Space, segments: list[Positions]) -> list[str]:
    """Return, for each segment, the columns in which it differs most from the other rows."""
    by_column = [_traits(column, segments) for column in compared_columns(space)]
    strongest = (sorted(traits, key=lambda trait: -trait[0])[:_MOST_TRAITS] for traits in zip(*by_column, strict=True))
    return ["; ".join(words() for strength, words in traits if strength >= _LEAST_STRENGTH) for traits in strongest]


def _traits(column: Column, segments: list[Positions]) -> list[Trait]:
    if column.labels is None:
        by_size, (gaps,) = _by_size(column, segments), np.nonzero(column.gaps())
        if not len(gaps):
            return by_size
        by_gaps = _by_share(gaps, 0, [f"{column.name} missing"], segments, len(column.values))
        return [max(pair, key=lambda trait: trait[0]) for pair in zip(by_size, by_gaps, strict=True)]
    if column.kind == "set":
        items = [set(map(level_key, text.split(column.spelling.separator))) - {""} for text in column.labels.texts]
        pairs = [(row, item) for row, code in enumerate(column.values) for item in items[code]]
        names, codes = np.unique([item for _, item in pairs], return_inverse=True)
        rows, words = np.array([row for row, _ in pairs], np.int64), [f"{column.name} has {name}" for name in names]
    else:
        codes, levels = levels_of(column)
        rows, words = np.arange(len(codes)), [f"{column.name} {spoken(level)}" for level in levels]
    return _by_share(rows, codes, words, segments, len(column.values))


def _by_share(rows: Positions, codes: Any, words: list[str], segments: list[Positions], count: int) -> list[Trait]:
    """Each of `rows` has the property words[code]. Find the one that each segment has most in excess."""
    codes, labels = np.broadcast_to(codes, len(rows)), np.full(count, -1)
    for label, members in enumerate(segments):
        labels[members] = label
    totals, traits = np.bincount(codes, minlength=len(words)), list[Trait]()
    for members, places in zip(segments, members_of(labels[rows], len(segments)), strict=True):
        inside = np.bincount(codes[places], minlength=len(words))
        own, others = inside / len(members), (totals - inside) / max(count - len(members), 1)
        level = int(np.argmax(own - others))
        strength = float(own[level] - others[level]) * (len(members) < count)
        traits.append((strength, partial("{} ({:.0%}, others {:.0%})".format, words[level], own[level], others[level])))
    return traits


def _by_size(column: Column, segments: list[Positions]) -> list[Trait]:
    """The strength is how much more often a member is above another row than below, which no scale or tail affects."""
    ranks, traits = ranks_of(column.values), list[Trait]()
    present = np.count_nonzero(ranks)

    def words(members: Positions, lead: float) -> str:
        own, others = (each[~np.isnan(each)] for each in (column.values[members], np.delete(column.values, members)))
        return f"{column.name} {'high' if lead > 0 else 'low'} ({_beside(column, own, others)})"

    for members in segments:
        own = np.count_nonzero(theirs := ranks[members])
        lead = (2 * theirs.sum() - own * (present + 1)) / max(own * (present - own), 1)
        traits.append((abs(lead), partial(words, members, lead)))
    return traits


def _beside(column: Column, own: Floats, others: Floats) -> str:
    """Return the two medians or, where they are equal, the two means."""
    for word, middle in (("median", np.median), ("mean", np.mean)):
        a, b = (spoken(as_written(column, float(middle(each)))) for each in (own, others))
        if a != b or word == "mean":
            break
    return f"{word} {a}, others {b}"
