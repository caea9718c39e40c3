"""The data behind the page's box: rows' neighbours, each with the largest parts of its distance."""

import math
from typing import Any

import numpy as np

from howfar.display import shown
from howfar.tables.column import Positions
from howfar.tables.sampling import Sample
from howfar.tables.space import Space

MOST_ROWS = 5000
_K, _PARTS, _LONGEST_CELL = 10, 4, 60
# Explaining very wide rows is slow, so they get fewer.
_MOST_BATCHES = 40


def lookup_data(space: Space, seed: int) -> dict[str, Any]:
    """Return flat lists, with the pairs of each row and the parts of each pair in turn. Each text is stored once."""
    k, batch = min(_K, len(space) - 1), space.view.affordable_pairs()
    sample = Sample(min(MOST_ROWS, batch * _MOST_BATCHES // k), seed)
    rows, (distances, near) = sample.positions(len(space)), space.neighbors(ids=sample, k=k)
    first, second = np.repeat(rows, k), near.ravel()
    largest = [_largest(space, first[at : at + batch], second[at : at + batch]) for at in range(0, len(first), batch)]
    votes, parts = (np.concatenate(each) for each in zip(*largest, strict=True))
    texts: dict[str, int] = {}
    return {
        "k": k,
        "width": votes.shape[1],
        "columns": [shown(", ".join(vote)) for vote in space.view.votes],
        "rows": [shown(each) for each in space.ids[rows].tolist()],
        "neighbors": [texts.setdefault(shown(each), len(texts)) for each in space.ids[second].tolist()],
        "distances": _rounded(distances),
        "votes": votes.ravel().tolist(),
        "parts": _rounded(parts),
        "mine": _cells(space, first, votes, texts),
        "theirs": _cells(space, second, votes, texts),
        "texts": list(texts),
    }


def _largest(space: Space, first: Positions, second: Positions) -> tuple[Positions, Any]:
    parts = space.parts(first, second)[0]
    votes = np.argsort(-np.abs(parts), axis=1, kind="stable")[:, :_PARTS]
    return votes, np.take_along_axis(parts, votes, axis=1)


def _rounded(values: Any) -> list[float | str]:
    """JSON has no infinity, so that is text."""
    return [float(f"{value:.4g}") if math.isfinite(value) else str(value) for value in values.ravel().tolist()]


def _cells(space: Space, rows: Positions, votes: Positions, texts: dict[str, int]) -> list[int]:
    """Return the place in `texts` of each row's value in each of its votes."""
    places, owners = np.empty(votes.shape, np.int64), np.broadcast_to(rows[:, None], votes.shape)
    for vote in np.unique(votes):
        columns, is_wanted = [space.table.columns[name] for name in space.view.votes[vote]], votes == vote
        wanted = owners[is_wanted]
        keys = columns[0].values[wanted] if len(columns) == 1 else wanted
        _, firsts, which = np.unique(keys, return_index=True, return_inverse=True)
        written = (", ".join(_text(column.original(row)) for column in columns) for row in wanted[firsts])
        places[is_wanted] = np.array([texts.setdefault(text, len(texts)) for text in written])[which]
    return list(places.ravel().tolist())


def _text(value: Any) -> str:
    text = "(empty)" if value is None else f"{value:.7g}" if isinstance(value, float) else shown(value)
    return text if len(text) <= _LONGEST_CELL else text[: _LONGEST_CELL - 1] + "…"
