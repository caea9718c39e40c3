"""Checks on how columns go together."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from howfar.diagnose.evidence import Evidence
from howfar.diagnose.findings import Finding, builtin_name, ignoring, without
from howfar.diagnose.twins import comparable
from howfar.display import listed
from howfar.tables.column import Column, Floats, Positions
from howfar.tables.preparation import read_weights
from howfar.tables.raw import RawView
from howfar.tables.sampling import Sample
from howfar.tables.space import Space

_ROWS = 3000
_REDUNDANT, _SAME_GAPS = 0.95, 0.9
# A rarer level or gap is no part of the table's structure.
_COMMON, _FEWEST_GAPS = 0.05, 10
_BLOCK = 512
_NEAR_ZERO_PAIRS = 0.03


def redundant_columns(evidence: Evidence) -> Iterator[Finding]:
    space = evidence.space
    # Series and histograms have like neighbours by nature, and Mahalanobis allows for correlation.
    if isinstance(space.view, RawView) or builtin_name(space) == "mahalanobis":
        return
    marks = [(column, mark) for column in _sampled(evidence) for mark in _marks(column)]
    groups: dict[tuple[str, ...], tuple[float, str]] = {}
    for members, weakest in _linked([mark.to_numpy() for _, mark in marks], _REDUNDANT):
        columns = tuple(dict.fromkeys(marks[at][0].name for at in members))
        levels = (f"{marks[at][0].name!r} is {marks[at][1].name!r}" for at in members if marks[at][1].name)
        if len(columns) > 1:
            groups.setdefault(columns, (weakest, next(filter(None, levels), "")))
    weights = read_weights(space.choices.weights, space.table)
    for columns, (weakest, level) in groups.items():
        votes = sum(weights.get(name, 1) for name in columns)
        if votes < 1.5 or any(set(columns) < set(other) for other in groups):
            continue
        what = f"share one fact, whether {level}" if level else "say the same thing"
        extra = columns[1:]
        lighter = {"weights": weights | dict.fromkeys(columns, round(1 / len(columns), 3))}
        yield Finding(
            "redundant_columns",
            list(columns),
            f"{listed(columns)} {what} (rank correlations from {weakest:.2f}), so it has {votes:.3g} votes.",
            f"Unless it deserves them, give each 1/{len(columns)} of a vote with weights=."
            if level
            else f"Unless it deserves them, pass {ignoring(extra)}.",
            {"correlation": weakest},
            lighter if level else without(space, extra),
        )


def structural_gaps(evidence: Evidence) -> Iterator[Finding]:
    space = evidence.space
    if space.view.preparation is None or space.view.preparation.missing == "skip":
        return
    sampled = _sampled(evidence)
    gappy = [column for column in sampled if _is_common(column.gaps())]
    if not gappy:
        return
    gaps = [column.gaps().astype(np.float64) for column in gappy]
    groups = [members for members, _ in _linked(gaps, _SAME_GAPS, is_signed=True)]
    groups += [np.array([at]) for at in range(len(gappy)) if not any(at in group for group in groups)]
    for group in groups:
        columns = [gappy[at].name for at in group]
        causes = {each.name: _explained(gaps[group[0]], each) for each in sampled if each.name not in columns}
        cause = max(causes, key=causes.__getitem__, default="")
        has_cause = causes.get(cause, 0) >= _SAME_GAPS**2
        # In one category, a gap is a level like any other.
        if len(columns) == 1 and (not has_cause or gappy[group[0]].labels is not None):
            continue
        count = int(np.logical_and.reduce([space.table.columns[name].gaps() for name in columns]).sum())
        yield Finding(
            "structural_gaps",
            columns,
            f"{listed(columns)} {'are empty together' if len(columns) > 1 else 'is empty'} in {count:,} rows "
            f"({count / len(space):.0%}){f', and {cause!r} says which' * has_cause}. Such rows are of another kind: "
            "any value filled in for them is made up, and being one counts again in each of these columns.",
            f"Study the two kinds apart, pass {ignoring(columns)}, or pass missing='skip'.",
            {"count": count, "share": count / len(space)},
            {"missing": "skip"},
        )


def near_zero(evidence: Evidence) -> Iterator[Finding]:
    space = evidence.space
    if builtin_name(space) not in ("canberra", "clark"):
        return
    rows = space.view.encode(space.table.take(evidence.rows))
    found: dict[str, float] = {}
    for owner, values in zip(space.view.owners, rows.T, strict=True):
        x = values[~np.isnan(values)]
        if len(np.unique(x)) > 2:
            x = x / np.abs(x).max()
            gaps, sizes = np.abs(x[:300, None] - x), np.abs(x[:300, None]) + np.abs(x)
            share = float(np.mean((gaps > sizes / 2) & (gaps < x.std() / 2)))
            found |= dict.fromkeys(space.view.votes[owner], share) if share >= _NEAR_ZERO_PAIRS else {}
    if columns := sorted(found, key=lambda name: -found[name]):
        is_centred = not isinstance(space.view, RawView) and space.choices.scale not in ("none", "unit")
        yield Finding(
            "near_zero",
            columns,
            f"{space.view.metric.name} divides by the size of the values, and in {listed(columns)} many are near zero"
            f"{' once scaled' * is_centred}. For {found[columns[0]]:.0%} of pairs, a small difference in "
            f"{columns[0]!r} counts for over half as much as the largest can.",
            "Pass metric='manhattan'" + ", or scale='none' if the columns are amounts well above 0" * is_centred + ".",
            {"share": found[columns[0]]},
            {"metric": "manhattan"},
        )


def _sampled(evidence: Evidence) -> list[Column]:
    """Return the compared columns. A place is one vote, so its first column stands for it."""
    space: Space = evidence.space
    rows = Sample(_ROWS, evidence.seed).positions(len(space))
    return [space.table.columns[vote[0]].take(rows) for vote in space.view.votes]


def _is_common(marked: np.ndarray) -> bool:
    return bool(min(marked.sum(), (~marked).sum()) >= max(_COMMON * len(marked), _FEWEST_GAPS))


def _marks(column: Column) -> list[pl.Series]:
    """Return a column's ranks or, for a category, whether each row has each common level, named for the level."""
    values = comparable(column)
    if column.kind == "place":
        return []
    if column.labels is None:
        return [pl.Series("", values, nan_to_null=True).rank().cast(pl.Float64)]
    levels, firsts, counts = np.unique(values, return_index=True, return_counts=True)
    is_flag = np.count_nonzero(~np.isnan(levels)) <= 2
    common = [(values == levels[at], firsts[at]) for at in np.flatnonzero(counts >= _FEWEST_GAPS)]
    return [
        pl.Series("" if is_flag else str(column.original(row)), has * 1.0) for has, row in common if _is_common(has)
    ]


def _linked(series: list[Floats], least: float, is_signed: bool = False) -> list[tuple[Positions, float]]:
    """Return the groups of series that correlations of `least` or more join, each with its weakest link."""
    if len(series) < 2:
        return []
    values = np.column_stack(series)
    present = (~np.isnan(values)).astype(np.float64)
    values = np.nan_to_num(values)
    values = (values - values.sum(axis=0) / np.maximum(present.sum(axis=0), 1)) * present
    group, weakest = np.arange(len(series)), np.ones(len(series))
    # Among few rows and many columns, high correlations come by chance. This is Fisher's z for a rare one.
    by_chance = np.sqrt(2 * np.log(1e3 * len(series) ** 2))
    for start in range(0, len(series), _BLOCK):
        block, has = values[:, start : start + _BLOCK].T, present[:, start : start + _BLOCK].T
        shared = has @ present
        with np.errstate(invalid="ignore", divide="ignore"):
            r = block @ values / np.sqrt((block**2 @ present) * (has @ values**2))
            r = np.minimum(r if is_signed else np.abs(r), 0.999)
            is_link = (r >= least) & (np.arctanh(r) * np.sqrt(shared - 3) > 1.2 * by_chance)
        for i, j in np.argwhere(np.triu(is_link, start + 1)):
            if (mine := group[start + i]) != (theirs := group[j]):
                group[group == theirs] = mine
                weakest[mine] = min(weakest[mine], weakest[theirs], r[i, j])
    return [(np.flatnonzero(group == each), float(weakest[each])) for each in np.flatnonzero(np.bincount(group) > 1)]


def _explained(gaps: Floats, column: Column) -> float:
    """Return the share of the variance of some gaps that a category explains."""
    levels, codes = np.unique(comparable(column), return_inverse=True)
    if len(levels) > len(gaps) / 10:
        return 0.0
    means = np.bincount(codes, gaps) / np.bincount(codes)
    return float(means[codes].var() / gaps.var())
