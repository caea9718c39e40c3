"""A table of trips for `fit_p`: where each starts and ends, and what was observed."""

from typing import NamedTuple

import numpy as np
import polars as pl

from howfar.display import listed
from howfar.errors import InputError
from howfar.storage.reading import FileOptions
from howfar.tables import names
from howfar.tables.column import Floats
from howfar.tables.loading import TableOptions, load_table


class Trips(NamedTuple):
    starts: pl.DataFrame
    ends: pl.DataFrame
    observed: Floats
    notes: list[str]


def read_trips(
    path: str, start: list[str], end: list[str], observed: str | None, file: FileOptions, decimal: str | None
) -> Trips:
    """Columns that are not named are taken from a table with two places and one other number."""
    kinds = dict.fromkeys(filter(None, [*start, *end, observed]), "number")
    table = load_table(path, TableOptions(id=False, kinds=kinds, decimal=decimal, file=file))
    columns = table.columns
    start, end = ([names.find(name, columns, "columns") for name in given] for given in (start, end))
    places = [[each.name, each.spelling.longitude] for each in columns.values() if each.spelling.longitude]
    if not start and not end and len(places) == 2:
        start, end = places
    others = [name for name, each in columns.items() if each.kind == "number" and name not in (*start, *end)]
    measured = others if observed is None else [names.find(observed, columns, "observed")]
    if not start or len(start) != len(end) or len(measured) != 1:
        raise InputError(
            "Name the start, the end and what was observed, as in --from x1,y1 --to x2,y2 --observed minutes. The "
            f"columns are {listed(list(columns), 12)}."
        )
    values = {name: columns[name].numbers() for name in (*start, *end, *measured)}
    is_whole = ~np.isnan(np.column_stack(list(values.values()))).any(axis=1)
    notes = [*table.notes, f"From {listed(start)} to {listed(end)}, {measured[0]!r} was observed."]
    if not is_whole.all():
        notes.append(f"Left out {np.count_nonzero(~is_whole):,} of {len(table):,} rows, which lack a number there.")
    starts, ends = (pl.DataFrame({name: values[name][is_whole] for name in side}) for side in (start, end))
    return Trips(starts, ends, values[measured[0]][is_whole], notes)
