"""Checks on how columns go together."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from howfar.diagnose.evidence import Evidence
from howfar.diagnose.findings import Finding, builtin_name, ignoring, without
from howfar.diagnose.samples import affordable_rows
from howfar.diagnose.twins import comparable
from howfar.display import listed
from howfar.tables.column import Column, Flags, Floats, Positions
from howfar.tables.preparation import read_weights
from howfar.tables.raw import RawView
from howfar.tables.sampling import Sample

_ROWS = 3000
_REDUNDANT, _SAME_GAPS = 0.95, 0.9
# A rarer level or gap is no part of the table's structure.
_COMMON, _FEWEST_GAPS = 0.05, 10
_BLOCK = 512
# A number with more values than this is no category.
_MOST_CODES = 20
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
    sets = list(map(set, groups))
    for (columns, (weakest, level)), own in zip(groups.items(), sets, strict=True):
        votes = sum(weights.get(name, 1) for name in columns)
        if votes < 1.5 or any(own < other for other in sets):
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
    grouped = {at for group in groups for at in group}
    # In one category, a gap is a level like any other.
    groups += [np.array([at]) for at, column in enumerate(gappy) if at not in grouped and column.labels is None]
    if not groups:
        return
    firsts = np.array([gaps[group[0]] for group in groups], np.float32)
    explained = np.array([_explained(firsts, column) for column in sampled])
    for group, shares in zip(groups, explained.T, strict=True):
        columns = [gappy[at].name for at in group]
        causes = {sampled[at].name: shares[at] for at in np.flatnonzero(shares >= _SAME_GAPS**2)}
        cause = max((name for name in causes if name not in columns), key=causes.__getitem__, default="")
        if len(columns) == 1 and not cause:
            continue
        count = int(np.logical_and.reduce([space.table.columns[name].gaps() for name in columns]).sum())
        yield Finding(
            "structural_gaps",
            columns,
            f"{listed(columns)} {'are empty together' if len(columns) > 1 else 'is empty'} in {count:,} rows "
            f"({count / len(space):.0%}){f', and {cause!r} says which' * bool(cause)}. Such rows are of another kind: "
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
    space = evidence.space
    rows = Sample(min(_ROWS, affordable_rows(space)), evidence.seed).positions(len(space))
    return [space.table.columns[vote[0]].take(rows) for vote in space.view.votes]


def _is_common(marked: Flags) -> bool:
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
    group, weakest = np.arange(len(series)), np.ones(len(series))
    # Among few rows and many columns, high correlations come by chance. This is Fisher's z for a rare one.
    by_chance = 1.2 * np.sqrt(2 * np.log(1e3 * len(series) ** 2))
    for at, r, shared in _correlations(np.array(series, np.float32)):
        r = r if is_signed else np.abs(r)
        links = np.flatnonzero(r >= least)
        strengths = np.arctanh(np.minimum(r[links], 0.999)) * np.sqrt(np.maximum(shared[links] - 3, 0))
        if len(links := links[strengths > by_chance]):
            weakest[at] = min(r[links].min(), 1)
            group[np.isin(group, group[at + 1 + links])] = group[at]
    members = [np.flatnonzero(group == each) for each in np.flatnonzero(np.bincount(group) > 1)]
    return [(each, float(weakest[each].min())) for each in members]


def _correlations(values: NDArray[np.float32]) -> Iterator[tuple[int, NDArray[np.float32], NDArray[np.float32]]]:
    """Yield each series' position, its correlations with the later ones, and how many values it shares with each."""
    present = (~np.isnan(values)).astype(np.float32)
    values = np.nan_to_num(values)
    values = (values - (values.sum(axis=1) / np.maximum(present.sum(axis=1), 1))[:, None]) * present
    squares, is_whole = values**2, present.all()
    sizes = np.sqrt(squares.sum(axis=1))
    for start in range(0, len(values), _BLOCK):
        block, rest = slice(start, start + _BLOCK), slice(start, None)
        if is_whole:
            spreads = np.outer(sizes[block], sizes[rest])
            shared = np.broadcast_to(np.float32(values.shape[1]), spreads.shape)
        else:
            spreads = np.sqrt((squares[block] @ present[rest].T) * (present[block] @ squares[rest].T))
            shared = present[block] @ present[rest].T
        r = values[block] @ values[rest].T / np.maximum(spreads, 1e-20)
        for at in range(len(r)):
            yield start + at, r[at, at + 1 :], shared[at, at + 1 :]


def _explained(gaps: NDArray[np.float32], column: Column) -> Floats:
    """Return for each row of `gaps` the share of its variance that a category explains."""
    _, codes, counts = np.unique(comparable(column), return_inverse=True, return_counts=True)
    if len(counts) > min(len(codes) / 10, np.inf if column.labels else _MOST_CODES):
        return np.zeros(len(gaps))
    sums = gaps @ np.eye(len(counts), dtype=np.float32)[codes]
    share = sums.sum(axis=1) / len(codes)
    return np.asarray((sums / counts - share[:, None]) ** 2 @ counts / len(codes) / (share * (1 - share)))
