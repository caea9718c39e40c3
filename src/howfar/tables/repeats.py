"""Rows that share an id: refuse them, keep them apart, or combine them, as rides into customers."""

from dataclasses import replace

import numpy as np
import polars as pl

from howfar.errors import InputError
from howfar.tables.column import Column, Floats, Labels, Positions
from howfar.tables.ids import as_text
from howfar.tables.places import unit_vectors
from howfar.tables.table import Table

REPEATS = ("error", "rows", "aggregate")


def settle_repeats(table: Table, repeats: str) -> Table:
    ids = as_text(table.ids) if table.ids.dtype == pl.Object else table.ids
    distinct = ids.n_unique()
    if distinct == len(ids):
        return replace(table, is_aggregated=repeats == "aggregate")
    if repeats == "aggregate":
        note = f"Combined {len(ids):,} rows into {distinct:,}: the mean of numbers, and the commonest level."
        return replace(aggregate(table), notes=(*table.notes, note))
    example = ids.filter(ids.is_duplicated())[0]
    return keep_repeats(table, repeats, len(ids), distinct, example, int((ids == example).sum()))


def keep_repeats(table: Table, repeats: str, rows: int, distinct: int, example: object, times: int) -> Table:
    """Return a table whose ids repeat with a note of that, if the user allows it."""
    if repeats == "rows":
        return replace(table, notes=(*table.notes, f"Kept all {rows:,} rows, which share {distinct:,} ids."))
    where = f"column {table.id_name!r}" if table.id_name else "the frame's index"
    raise InputError(
        f"Ids repeat in {where}: {rows:,} rows have {distinct:,} ids, and {example!r} is on {times:,} rows. Pass "
        "repeats='rows' to keep every row, repeats='aggregate' to combine the rows of each id, or id=False to number "
        "the rows."
    )


def aggregate(table: Table) -> Table:
    """Return one row for each id, in order of first appearance."""
    groups = Column.of_text(as_text(table.ids), "id").values.astype(np.int64)
    firsts = np.unique(groups, return_index=True)[1]
    columns = {name: _combine(column, groups, firsts) for name, column in table.columns.items()}
    for name, column in table.columns.items():
        if (other := column.spelling.longitude) in columns:
            # The mean of longitudes is wrong across the date line, and that of points on a sphere is not.
            x, y, z = (_means(axis, groups) for axis in unit_vectors(column.values, table.columns[other].values).T)
            columns[name] = replace(column, values=np.degrees(np.arctan2(z, np.hypot(x, y))))
            columns[other] = replace(columns[other], values=np.degrees(np.arctan2(y, x)))
    return replace(table, columns=columns, ids=table.ids.gather(firsts), is_aggregated=True)


def _combine(column: Column, groups: Positions, firsts: Positions) -> Column:
    if column.labels is None:
        return replace(column, values=_means(column.values.astype(np.float64), groups))
    if column.kind in ("id", "ignored"):
        return column.take(firsts)
    if column.kind == "set":
        cells = pl.DataFrame({"group": groups, "text": column.labels.texts.gather(column.values)})
        joined = cells.group_by("group", maintain_order=True).agg(
            pl.col("text").unique(maintain_order=True).str.join(column.spelling.separator or "")
        )
        return replace(column, values=np.arange(len(firsts)), labels=Labels(joined["text"]))
    return column.take(_commonest(column, groups))


def _means(values: Floats, groups: Positions) -> Floats:
    """Measured from one of each group's own values, so that equal values have exactly that mean."""
    present = ~np.isnan(values)
    origins = np.full(groups.max(initial=-1) + 1, np.nan)
    origins[groups[present]] = values[present]
    totals = np.bincount(groups, np.where(present, values - origins[groups], 0))
    return origins + totals / np.maximum(np.bincount(groups, present), 1)


def _commonest(column: Column, groups: Positions) -> Positions:
    """Return a row of each group with its commonest level. A tie goes to the earliest, and a gap only if all are."""
    assert column.labels is not None
    levels = np.unique(column.labels.keys, return_inverse=True)[1][column.values]
    _, pair, counts = np.unique(groups * len(column.labels.keys) + levels, return_inverse=True, return_counts=True)
    order = np.lexsort((-counts[pair], column.gaps(), groups))
    return order[np.unique(groups[order], return_index=True)[1]]
