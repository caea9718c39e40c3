"""The checks that are cheap enough for every search, and whose findings can make its result meaningless."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from howfar.diagnose.findings import Finding, builtin_name
from howfar.display import listed
from howfar.tables.column import Floats
from howfar.tables.explanation import mean_parts, shares, typical_pairs
from howfar.tables.features import Quantity
from howfar.tables.raw import RawView
from howfar.tables.space import Space

_QUICK_PAIRS, _QUICK_ROWS = 500, 2000
# These give every number the same standard deviation, so none can dominate.
_EVEN_SCALES = ("standard", "rank", "log")
_DOMINANT_SHARE, _DOMINANT_SIZE = 0.5, 4
_TIED_PLACES, _TIED_ROWS, _SHORTEST_LIST = 0.7, 0.4, 5
# In spreads of the usual values: how far out a value must be, and how wide a long tail makes the whole column.
_FAR, _LONG_TAIL = 10, 4
# How much wider than the gaps just below it the gap under an isolated value must be, on a log scale.
_ISOLATION = 6
_SEVERE_STRETCH = 3
_MAD_TO_SD = 1.4826


def quick_findings(space: Space, nearest: NDArray[Any] | None = None) -> list[Finding]:
    """`nearest` is rows x k of distances that have been found anyway, nearest first."""
    found = list(extreme_values(space))
    if _may_be_dominated(space) and not isinstance(space.view, RawView):
        found += dominant_column(space, space.parts(*typical_pairs(len(space), _QUICK_PAIRS))[0])
    if nearest is not None:
        found += ties(space, nearest[:: len(nearest) // _QUICK_ROWS + 1])
    return [finding for finding in found if finding.is_severe]


def quick_findings_of_matrix(space: Space, matrix: NDArray[Any] | None) -> list[Finding]:
    if matrix is None:
        return quick_findings(space)
    # The first place of a sorted row is the row itself.
    some = matrix[:: len(matrix) // 50 + 1]
    return quick_findings(space, np.sort(some, axis=1)[:, 1:11])


def _may_be_dominated(space: Space) -> bool:
    view, choices = space.view, space.choices
    if view.metric.takes != "numbers" or view.metric.family == "Distributions" or len(view.votes) < 2:
        return False
    return not (choices.scale in _EVEN_SCALES and choices.weights is None and _is_scaled(space))


def _is_scaled(space: Space) -> bool:
    """Return whether scale= is obeyed."""
    return not isinstance(space.view, RawView) and builtin_name(space) != "gower"


def dominant_column(space: Space, parts: Floats) -> Iterator[Finding]:
    """Find the few columns that make most of the distance. `parts` is pairs x votes."""
    parts = parts[np.isfinite(parts).all(axis=1)]
    if not _may_be_dominated(space) or not parts.any():
        return
    share = shares(np.abs(mean_parts(parts)))
    # A rare flag has a small share and yet a whole vote, so a column is judged by the pairs that differ in it.
    sizes = np.abs(parts).sum(axis=0) / np.maximum(np.count_nonzero(parts, axis=0), 1)
    order = np.argsort(-share, kind="stable")
    counts = [
        count
        for count in range(1, np.count_nonzero(share > 1 / len(share)) + 1)
        if share[order[:count]].sum() > _DOMINANT_SHARE
        and sizes[order[:count]].min() >= _DOMINANT_SIZE * np.median(sizes[order[count:]])
    ]
    if not counts or counts[-1] == len(share):
        return
    loud = order[: counts[-1]]
    columns, total = [name for vote in loud for name in space.view.votes[vote]], float(share[loud].sum())
    options: dict[str, Any] = {"scale": "standard"}
    if not _is_scaled(space):
        options |= {"metric": "manhattan"}
        fix = "Pass metric='manhattan', which gives each column one vote."
    elif space.choices.scale not in _EVEN_SCALES:
        fix = "Pass scale='standard' to give each column one vote."
    else:
        options, fix = {"weights": None}, "Unless that is meant, even out weights= or leave it out."
    yield Finding(
        "dominant_column",
        columns,
        f"{listed(columns)} make{'s' * (len(columns) == 1)} {total:.0%} of a typical distance, where an even share is "
        f"{len(loud) / len(share):.0%}, so the other columns count for little.",
        fix,
        {"share": total, "even_share": len(loud) / len(share)},
        options,
        is_severe=total > 0.75,
    )


def ties(space: Space, nearest: NDArray[Any]) -> Iterator[Finding]:
    """Find lists of neighbours that the order of the rows decides. Equal rows are a matter for `duplicates`."""
    k = nearest.shape[1]
    if k < _SHORTEST_LIST or len(nearest) < _SHORTEST_LIST:
        return
    last = nearest[:, -1:]
    is_tied = (np.isclose(nearest, last, 1e-9, 0).mean(axis=1) >= _TIED_PLACES) & (last[:, 0] != 0)
    if (share := float(is_tied.mean())) < _TIED_ROWS:
        return
    values, counts = np.unique(last[is_tied], return_counts=True)
    commonest = float(values[np.argmax(counts)])
    preparation = space.view.preparation
    features = preparation.features if preparation else []
    coarse = [name for feature in features if not isinstance(feature, Quantity) for name in feature.columns]
    can_switch = bool(features) and builtin_name(space) != "manhattan"
    is_cure = can_switch and any(isinstance(feature, Quantity) for feature in features)
    fix = "Pass metric='manhattan', which counts every difference."
    if not is_cure:
        fix = "Add a column that varies finely, or list every tied row by searching with radius=."
        fix += " With these columns alone, metric='manhattan' leaves the fewest ties." * can_switch
    yield Finding(
        "ties",
        coarse or [name for vote in space.view.votes for name in vote],
        f"For {share:.0%} of the rows, most of the {k} nearest are at one and the same distance (most often "
        f"{commonest:.4g}), so their order in the table decides which are listed.",
        fix,
        {"share": share, "distance": commonest},
        {"metric": "manhattan"} if is_cure else {},
        is_severe=True,
    )


def extreme_values(space: Space) -> Iterator[Finding]:
    """Find columns whose scale is set by a few isolated values, or by a very long tail."""
    preparation = space.view.preparation
    if preparation is None or isinstance(space.view, RawView):
        return
    if _is_scaled(space) and space.choices.scale in ("rank", "robust"):
        return
    found = {}
    for feature in preparation.features:
        if isinstance(feature, Quantity):
            values = feature.scale.reshape(space.table.columns[feature.name].numbers())
            if extremes := _extremes(values):
                found[feature.name] = extremes
    if not found:
        return
    columns = sorted(found, key=lambda name: -found[name][2])
    count, row, stretch = found[columns[0]]
    details = [
        f"{name!r} has {n:,}, up to {space.table.columns[name].original(at)} in {space.table.describe_row(at)}"
        for name in columns[:3]
        for n, at, _ in [found[name]]
    ] + [f"there are more in {listed(columns[3:], 3)}"] * (len(columns) > 3)
    effect = f"They stretch the scale of {columns[0]!r} {stretch:.3g} times, so its other values count for less."
    yield Finding(
        "extreme_values",
        columns,
        f"A few values lie far beyond the rest: {'; '.join(details)}. "
        + (effect if stretch >= 1.1 else "Those rows are far from every other, whatever else they hold."),
        "Correct or empty them if they are mistakes. If they are real, pass scale='rank'"
        + ("." if _is_scaled(space) else " and metric='manhattan'."),
        {"count": count, "row": row, "stretch": stretch},
        {"scale": "rank"} | ({} if _is_scaled(space) else {"metric": "manhattan"}),
        is_severe=stretch >= _SEVERE_STRETCH,
    )


def _extremes(values: Floats) -> tuple[int, int, float] | None:
    """Return how many values are extreme, the row of the furthest, and how many times they multiply the SD."""
    some = values[:: len(values) // _QUICK_ROWS + 1]
    some = np.sort(some[~np.isnan(some)])
    if len(some) < 10:
        return None
    middle = some[len(some) // 2]
    # Values at the median are left out, so that a column of mostly zeros is judged by its other values.
    usual = np.sort(np.abs(some[some != middle] - middle))
    spread = _MAD_TO_SD * usual[len(usual) // 2] if len(usual) else np.inf
    if max(np.fmax.reduce(values) - middle, middle - np.fmin.reduce(values)) < _FAR * spread:
        return None
    scaled = np.nan_to_num((values - middle) / spread).clip(-1e100, 1e100)
    out = np.sort(np.abs(scaled[scaled != 0]))[::-1]
    count = _isolated(out)
    if not count and scaled.std() >= _LONG_TAIL:
        top = max(len(values) // 100, 1)
        count = top if (out[:top] ** 2).sum() > (out**2).sum() / 2 and len(out) >= 500 else 0
    if not count:
        return None
    rest = scaled[np.abs(scaled) < out[count - 1]]
    return count, int(np.argmax(np.abs(scaled))), float(scaled.std() / (rest.std() or 1))


def _isolated(out: Floats) -> int:
    """Return how many of these falling distances from the median stand apart from the tail below them.

    In a smooth tail, even a heavy one, j * log(out[j - 1] / out[j]) is about exponential with one mean for every j.
    """
    most, tail = min(max(len(out) // 50, 3), int(np.count_nonzero(out >= _FAR))), min(max(len(out) // 8, 5), 30)
    if len(out) <= most + tail:
        return 0
    logs, places = np.log(out[: most + tail + 1]), np.arange(1, most + 1)
    gaps = logs[places - 1] - logs[places]
    below = np.array([logs[at : at + tail].mean() - logs[at + tail] for at in places])
    # Few values say little about the tail, and so the gap must then be wider.
    needed = _ISOLATION * (1 + 2 / tail) * below / np.minimum(places, 3)
    apart = gaps > np.clip(needed, np.log(2.5), np.log(5))
    return int(places[apart].max(initial=0))
