"""The frames that say what a space decided, and why two rows are as far apart as they are."""

from typing import Any

import numpy as np

from howfar.tables.column import Floats, Positions
from howfar.tables.fitting import Fit
from howfar.tables.sampling import shuffled
from howfar.tables.table import Table


def typical_pairs(count: int, most: int) -> tuple[Positions, Positions]:
    """Return every pair of rows or, if there are more than `most`, always the same random ones."""
    if count * (count - 1) // 2 <= most:
        first, second = np.triu_indices(count, 1)
        return first, second
    generator = np.random.default_rng(0)
    # Every row is used equally often, so that a rare extreme value has its true share.
    first = np.resize(shuffled(generator, count, most), most)
    return first, (first + generator.integers(1, count, most)) % count


def mean_parts(parts: Floats) -> Floats:
    """Return each vote's mean part, over the pairs that have a finite distance."""
    usable = parts[np.isfinite(parts).all(axis=1)]
    return np.asarray(usable.sum(axis=0) / max(len(usable), 1))


def shares(parts: Floats) -> Floats:
    if np.isinf(parts).any():
        parts = np.isinf(parts) * 1.0
    return parts / (parts.sum() or 1)


def decisions(table: Table, fit: Fit) -> dict[str, list[Any]]:
    """Return each column's name, kind, reason and number of gaps."""
    compared = {name for vote in fit.view.votes for name in vote}
    lines = []
    for name, column in table.columns.items():
        kind, reason = column.kind, column.reason
        if name == table.target_name:
            kind, reason = "target", "as given"
        elif name in fit.left_out:
            kind, reason = "ignored", fit.left_out[name]
        elif name in compared and fit.view.metric.takes == "text":
            kind, reason = "id" if kind == "id" else "text", f"the text that {fit.view.metric.name} compares"
        lines.append((name, kind, reason, 0 if kind == "id" else table.count_gaps(name)))
    return dict(zip(("column", "kind", "reason", "missing"), map(list, zip(*lines, strict=True)), strict=True))


def column_shares(table: Table, votes: list[list[str]], typical: Floats) -> list[float]:
    """The two columns of a place have half of its share each."""
    found = {name: share / len(vote) for vote, share in zip(votes, shares(typical), strict=True) for name in vote}
    return [float(found.get(name, 0)) for name in table.columns]


def explanation(a: Table, b: Table, votes: list[list[str]], parts: Floats, typical: Floats, library: str) -> Any:
    """Return one line for each vote of a pair of rows, the largest part first."""
    order = np.argsort(-parts, kind="stable")
    sides = [[_cell(side, votes[vote], as_text=library != "pandas") for vote in order] for side in (a, b)]
    columns = {"column": [", ".join(votes[vote]) for vote in order], "a": sides[0], "b": sides[1]}
    return as_frame(
        {**columns, "part": parts[order], "share": shares(parts)[order], "typical": typical[order]}, library
    )


def _cell(row: Table, names: list[str], as_text: bool) -> Any:
    """Only pandas can hold numbers and text in one column."""
    cells = [row.columns[name].original(0, is_rounded=row.is_aggregated) for name in names]
    if None in cells:
        return None
    return ", ".join(map(str, cells)) if as_text or len(cells) > 1 else cells[0]


def as_frame(columns: dict[str, Any], library: str) -> Any:
    import narwhals.stable.v2 as nw

    return nw.from_dict(columns, backend=library).to_native()  # type: ignore[arg-type]
