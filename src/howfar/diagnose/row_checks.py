"""Checks on how rows lie among each other."""

from collections.abc import Iterator

import numpy as np

from howfar.diagnose.axioms import check_axioms
from howfar.diagnose.evidence import Evidence, K
from howfar.diagnose.findings import Finding
from howfar.diagnose.twins import find_twins
from howfar.tables.gower import find_for_table
from howfar.tables.space import Space

LEAST_CONTRAST = 1.3
_MANY_DIMENSIONS = 25
_FEWEST_ROWS = 20
_HUB_SKEW, _PLAIN_HUB_SKEW, _HUB_SHARE = 1.5, 4, 0.35
_UNLIKE_SIZE, _UNLIKE_ROWS, _WIDE_SIZES = 2, 0.2, 3.5
_METRIC_KIN = (
    {"cosine": "chord", "sqeuclidean": "euclidean", "minkowski": "manhattan", "dice": "jaccard"}
    | dict.fromkeys(("kl", "jeffreys", "chi2", "bhattacharyya"), "hellinger")
    | {"braycurtis": "weighted_jaccard", "jaro_winkler": "levenshtein", "dtw": "frechet"}
)
_FEWER_COLUMNS = "Compare fewer columns, with columns=, or give a target= and let `tune` weigh them."


def _compared(space: Space) -> list[str]:
    return [name for vote in space.view.votes for name in vote]


def _sees_only_direction(space: Space) -> bool:
    return bool(space.view.metric.family == "Angular" and "identity" in space.view.metric.satisfies)


def concentration(evidence: Evidence) -> Iterator[Finding]:
    contrast, dimension = evidence.contrast, evidence.dimension
    # Ties and bounded metrics flatten distances too, but a few columns cannot make many dimensions.
    is_wide = len(evidence.space.view.owners) >= _MANY_DIMENSIONS
    if len(evidence.rows) >= _FEWEST_ROWS and is_wide and contrast < LEAST_CONTRAST and dimension > _MANY_DIMENSIONS:
        yield Finding(
            "concentration",
            _compared(evidence.space),
            f"All rows are about equally far apart: a typical row is only {contrast:.2f} times as far as the nearest "
            f"(relative contrast {contrast - 1:.2f}), and the intrinsic dimension is about {dimension:.0f}.",
            _FEWER_COLUMNS,
            {"relative_contrast": contrast - 1, "intrinsic_dimension": dimension},
            is_severe=True,
        )


def hubs(evidence: Evidence) -> Iterator[Finding]:
    count = len(evidence.rows)
    if count < 10 * K:
        return
    distances, order = evidence.ranked
    # A place that is won by a tie says nothing about the row that won it.
    is_clear = distances[:, :K] < distances[:, K : K + 1]
    lists = np.bincount(order[:, :K][is_clear], minlength=count)
    if is_clear.mean() < 0.5 or not lists.std():
        return
    skew = float(np.mean(((lists - lists.mean()) / lists.std()) ** 3))
    share = float(np.sort(lists)[-(count // 20) :].sum() / lists.sum())
    # Any cloud's middle is a little favoured, so a mild skew counts only where many dimensions cause it.
    is_skewed = skew > (_HUB_SKEW if evidence.dimension > _MANY_DIMENSIONS else _PLAIN_HUB_SKEW)
    if is_skewed or share > _HUB_SHARE:
        space, is_angle = evidence.space, _sees_only_direction(evidence.space)
        can_switch = not is_angle and not space.view.metric.wants_raw_columns and space.view.metric.takes == "numbers"
        yield Finding(
            "hubs",
            _compared(space),
            f"A few rows are everyone's neighbours: 5% of {count:,} rows fill {share:.0%} of the lists of {K} nearest "
            f"(skewness {skew:.1f}), and {space.table.describe_row(evidence.rows[np.argmax(lists)])} is in "
            f"{lists.max():,} of them.",
            "Pass metric='chord', under which no row is near the centre, or compare fewer columns."
            if can_switch
            else _FEWER_COLUMNS,
            {"share": share, "skewness": skew, "most_lists": int(lists.max())},
            {"metric": "chord"} if can_switch else {},
        )


def duplicates(evidence: Evidence) -> Iterator[Finding]:
    space = evidence.space
    twins = find_twins(space)
    share = twins.repeats / len(space)
    if not twins.are_copies and share < 0.5:
        return
    first, second = np.flatnonzero(
        twins.groups == twins.groups[np.argmax(np.bincount(twins.groups)[twins.groups] > 1)]
    )[:2]
    ids = space.table.ids
    yield Finding(
        "duplicates",
        _compared(space),
        f"{twins.repeats:,} of the {len(space):,} rows ({share:.1%}) equal an earlier row in every compared column, as "
        f"{ids[int(second)]!r} equals {ids[int(first)]!r}. They are each other's nearest neighbours.",
        "If they are copies, drop them from the table; a search with radius=0 lists them."
        if twins.are_copies
        else "These columns have too few values to tell the rows apart. Add one that varies finely, with columns=.",
        {"count": twins.repeats, "share": share},
    )


def magnitude_ignored(evidence: Evidence) -> Iterator[Finding]:
    space = evidence.space
    if not _sees_only_direction(space) or len(evidence.rows) < _FEWEST_ROWS:
        return
    rows = np.nan_to_num(space.view.encode(space.table.take(evidence.rows)))
    sizes = np.linalg.norm(rows / (np.abs(rows).max() or 1), axis=1)
    theirs = sizes[evidence.ranked[1][:, 0]]
    unlike = float(np.mean(np.maximum(sizes, theirs) > _UNLIKE_SIZE * np.minimum(sizes, theirs)))
    small, large = np.quantile(sizes[sizes > 0], (0.05, 0.95))
    if unlike >= _UNLIKE_ROWS or large >= _WIDE_SIZES * small:
        yield Finding(
            "magnitude_ignored",
            _compared(space),
            f"{space.view.metric.name} sees only a row's direction, yet large rows are {large / small:.3g} times the "
            f"size of small ones, and {unlike:.0%} of rows have a nearest neighbour under half or over twice their "
            "size.",
            "If size matters, pass metric='manhattan'.",
            {"size_ratio": float(large / small), "share": unlike},
            {"metric": "manhattan"},
        )


def not_a_metric(evidence: Evidence) -> Iterator[Finding]:
    space = evidence.space
    metric, skips = space.view.metric, space.choices.missing == "skip"
    if metric.is_builtin and {"symmetry", "triangle"} <= metric.given(space.view.params).satisfies and not skips:
        return
    tried, where = check_axioms(space, seed=evidence.seed), "In this table, by id,"
    given = find_for_table(space.choices.metric)[0]
    if tried.symmetry and tried.triangle and given.is_builtin and given.name != "gower":
        # The rows that were tried may hold no counterexample, although other rows do.
        params = {name: value for name, value in space.choices.params.items() if np.isscalar(value)}
        params = {name: value for name, value in params.items() if name != "undefined"}
        tried, where = check_axioms(space.choices.metric, seed=evidence.seed, **params), "For example,"
    example = tried.symmetry.counterexample or tried.triangle.counterexample
    if example is None:
        return
    broken = "the triangle inequality" if tried.symmetry else "symmetry"
    options = {"metric": _METRIC_KIN.get(metric.name, "manhattan")}
    if metric.name == options["metric"] or (skips and metric.name not in _METRIC_KIN):
        options = {"missing": "median"}
    yield Finding(
        "not_a_metric",
        _compared(space),
        f"{metric.name} breaks {broken}. {where} {example}. howfar's searches stay exact, but metric trees and some "
        "clustering methods go wrong.",
        "For those, pass {}={!r}.".format(*next(iter(options.items()))),
        dict(zip(("distance", "first_other", "second_other"), example.distances, strict=False)),
        options,
    )
