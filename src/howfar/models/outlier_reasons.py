"""Why rows stand out, in the table's own units."""

from functools import cache

import numpy as np

from howfar.models.algorithms.subsets import some_rows
from howfar.models.compared import compared_columns
from howfar.models.outlier_signs import shrunk_precision
from howfar.models.values import spoken, usual_value
from howfar.tables.column import Flags, Floats, Positions
from howfar.tables.space import Space

_MOST_COLUMNS = 3
# A column is named if it has this much of the blame that the first one has.
_WORTH_NAMING = 0.4
_MOST_QUANTITIES, _MOST_ORDINARY_ROWS = 1000, 20_000


def reasons(space: Space, rows: Positions, blame: Floats, nearest: Positions, ordinary: Flags) -> dict[str, list[str]]:
    """Return each row's kind, the columns responsible, and their values beside what would be expected."""
    votes, columns = space.view.votes, space.table.columns
    overall = cache(lambda name: usual_value(columns[name]))

    def is_unremarkable(name: str, row: int) -> bool:
        return bool(columns[name].original(row) == overall(name) == usual_value(columns[name].take(nearest[row])))

    def contrast(name: str, row: int, is_extreme: bool) -> str:
        own = columns[name].original(row)
        nearby = own if is_extreme else usual_value(columns[name].take(nearest[row]))
        beside = f"usually {spoken(overall(name))}" if nearby == own else f"similar rows: {spoken(nearby)}"
        return f"{name} {spoken(own)} ({beside})"

    found: dict[str, list[str]] = {"kind": [], "columns": [], "why": []}
    are_extreme = _are_extreme(space, rows, ordinary)
    if are_extreme.any():
        blame = np.where(are_extreme[:, None], _sizes(space, rows), blame)
    for row, amounts, is_extreme in zip(rows, blame, are_extreme, strict=True):
        order = np.argsort(-amounts, kind="stable")[:_MOST_COLUMNS]
        names = [name for vote in order if amounts[vote] >= _WORTH_NAMING * amounts.max() for name in votes[vote]]
        names = [name for name in names if not is_unremarkable(name, row)] or names[:1]
        found["kind"].append("extreme" if is_extreme else "strange")
        found["columns"].append(", ".join(names))
        found["why"].append("; ".join(contrast(name, row, is_extreme) for name in names))
    return found


def _sizes(space: Space, rows: Positions) -> Floats:
    """Return rows x votes: the squared number of standard deviations from the median, and 0 for a category."""
    sizes = np.zeros((len(rows), len(space.view.votes)))
    for vote, names in enumerate(space.view.votes):
        for column in (space.table.columns[name] for name in names):
            if column.labels is None:
                present = column.values[~np.isnan(column.values)]
                unit = np.abs(present).max() or 1
                gaps = column.values[rows] / unit - np.median(present) / unit
                sizes[:, vote] += np.fmax((gaps / (np.std(present / unit) or 1)) ** 2, 0)
    return sizes


def _are_extreme(space: Space, rows: Positions, ordinary: Flags) -> Flags:
    """Return which rows have very large or small values that still go together as those of ordinary rows do.

    Amounts often go together as products do, so the pattern may hold in the values or in their logarithms.
    """
    quantities = [column.values for column in compared_columns(space) if column.labels is None][:_MOST_QUANTITIES]
    if not quantities or not ordinary.any():
        return np.zeros(len(rows), bool)
    usual = np.flatnonzero(ordinary)
    usual = usual[some_rows(len(usual), _MOST_ORDINARY_ROWS, np.random.default_rng(0))]
    chosen = np.concatenate([usual, rows])
    values = np.column_stack([each[chosen] for each in quantities])
    for at in np.flatnonzero(np.isnan(values).any(axis=0)):
        values[np.isnan(values[:, at]), at] = np.nanmedian(quantities[at])
    values /= np.abs(values).max(axis=0) + np.finfo(float).tiny
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = np.where((values[: len(usual)] > 0).all(axis=0), np.log(values), values)
        (sizes, fits), (_, fits_in_logs) = (_against(*np.split(each, [len(usual)])) for each in (values, logs))
    return np.asarray((sizes > 1) & (fits | fits_in_logs))


def _against(ordinary: Floats, rows: Floats) -> tuple[Floats, Flags]:
    """Return how far out rows are, where 1 is beyond nearly all ordinary ones, and whether they keep to the pattern.

    Allowing for correlations leaves an ordinary row about as far out as before, and puts a mismatched one much further.
    """
    centre, spread = ordinary.mean(axis=0), ordinary.std(axis=0)
    ordinary, rows = ((each - centre) / np.where(spread > 1e-14, spread, 1) for each in (ordinary, rows))
    plain, allowing = (rows**2).sum(axis=1), (rows @ shrunk_precision(ordinary, 1) * rows).sum(axis=1)
    return plain / np.quantile((ordinary**2).sum(axis=1), 0.99), np.isfinite(plain) & (allowing <= 2 * plain)
