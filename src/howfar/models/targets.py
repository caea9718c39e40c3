"""A table's target column, as classes or as numbers."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from howfar.errors import InputError
from howfar.tables import names
from howfar.tables.column import Column, Floats, Positions
from howfar.tables.table import Table

_MOST_CODES = 30
_SAYS_CLASS = ("class", "label", "target", "category", "type", "kind", "group", "segment", "cluster", "species")


class Target(NamedTuple):
    """`rows` are the positions of the rows that have a target, and `values` has one for each of them.

    `values` are positions in `classes`, or numbers where there are no classes.
    """

    name: str
    rows: Positions
    values: NDArray[Any]
    classes: list[Any]


def read_target(table: Table) -> Target:
    column = table.target
    if column is None:
        raise InputError("There is nothing to predict. Name the column with target=.")
    rows = np.flatnonzero(~column.gaps())
    known = column.take(rows)
    values, classes = (known.values, []) if _is_amount(known) else levels_of(known)
    if not len(rows) or values.min() == values.max():
        state = f"always {known.original(0)!r}" if len(rows) else "empty"
        raise InputError(f"The target {column.name!r} is {state}, so there is nothing to learn. Choose another column.")
    return Target(column.name, rows, values, classes)


def could_be_classes(values: Floats) -> bool:
    return bool((values == values.round()).all()) and len(np.unique(values)) <= min(_MOST_CODES, len(values) / 3)


def _is_amount(column: Column) -> bool:
    """A few whole numbers stand for classes if there are just two, or if the column's name says so."""
    if column.kind != "number" or column.spelling.is_declared or not could_be_classes(column.values):
        return column.kind in ("number", "date")
    return len(np.unique(column.values)) > 2 and names.words(column.name)[-1] not in _SAYS_CLASS


def levels_of(column: Column) -> tuple[Positions, list[Any]]:
    """Return each row's level, from 0, and each level as it was first written. A gap is the level None."""
    keys = column.values
    if column.labels is not None:
        keys = np.unique(np.array(column.labels.keys, object), return_inverse=True)[1][keys]
    _, firsts, codes = np.unique(keys, return_index=True, return_inverse=True)
    return codes, [column.original(row) for row in firsts]
