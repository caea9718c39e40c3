"""Read the two sides of a call, and line up their columns."""

import sys
from typing import Any

import numpy as np

from howfar.engine.rows import Rows
from howfar.errors import InputError, InputTypeError
from howfar.inputs.arrays import from_array

_FRAME_LIBRARIES = ("pandas", "polars", "pyarrow")


def read(data: Any, name: str) -> tuple[Rows, bool]:
    """Return the rows in an argument, and whether it was one bare row."""
    if type(data) is np.ndarray and data.ndim == 2 and data.dtype.char in "fd":
        return Rows(data, name), False
    if isinstance(data, np.ndarray | list | tuple):
        return from_array(data, name)
    if "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(data):
        raise InputTypeError(f"{name} is a sparse matrix, which this version cannot take. Pass {name}.toarray().")
    if any(library in sys.modules for library in _FRAME_LIBRARIES):
        from howfar.inputs.frames import from_frame

        return from_frame(data, name)
    return from_array(data, name)


def read_table(data: Any, name: str) -> Rows:
    """Read an argument that must be a table, since nothing says what a flat list of numbers would mean."""
    rows, bare = read(data, name)
    if bare and rows.values.size:
        raise InputError(
            f"{name} is a flat list of {rows.values.size} numbers, which could be one row or one column. "
            f"Pass [{name}] for one row, or np.reshape({name}, (-1, 1)) for one column."
        )
    return _check_width(Rows(np.empty((0, 1)), name) if bare else rows)


def read_queries(data: Any, references: Rows, name: str = "X") -> Rows:
    """Read rows to compare with the references. A flat list is one row."""
    rows, bare = read(data, name)
    if bare and not rows.values.size:
        return Rows(references.values[:0], name)
    return align(rows, references)


def read_sides(X: Any, Y: Any) -> tuple[Rows, Rows]:
    """Return queries and references. Without Y they are one object."""
    if Y is None:
        rows = read_table(X, "X")
        return rows, rows
    references, bare = read(Y, "Y")
    if not bare:
        return read_queries(X, _check_width(references)), references
    queries = read_table(X, "X")
    if not references.values.size:
        references = Rows(queries.values[:0], "Y")
    return align(queries, references), references


def read_pair(x: Any, y: Any) -> tuple[Rows, Rows]:
    """Read two single rows."""
    sides = [read(x, "x")[0], read(y, "y")[0]]
    for rows in sides:
        if len(rows.values) != 1:
            raise InputError(
                f"`distance` compares two single rows, and {rows.name} has {len(rows):,}. Use `paired` for row i "
                "with row i, or `pairwise` for every row with every row."
            )
    return align(sides[0], _check_width(sides[1])), sides[1]


def align(queries: Rows, references: Rows) -> Rows:
    """Return the queries with their columns in the references' order."""
    mine, theirs = queries.columns, references.columns
    if mine is not None and theirs is not None and mine != theirs:
        for rows, other in ((queries, references), (references, queries)):
            present = set(rows.columns or ())
            if absent := [column for column in other.columns or () if column not in present]:
                raise InputError(
                    f"{rows.name} has no column {', '.join(map(repr, absent[:5]))}, which {other.name} has. Frames "
                    "are aligned by column name: select the same columns in both."
                )
        position = {column: i for i, column in enumerate(mine)}
        values = queries.values[:, [position[column] for column in theirs]]
        return Rows(values, queries.name, queries.ids, theirs, queries.library)
    if queries.values.shape[1] != references.values.shape[1]:
        raise InputError(
            f"{queries.name} has {queries.values.shape[1]} columns and {references.name} has "
            f"{references.values.shape[1]}. Rows can be compared only on the same columns."
        )
    return queries


def _check_width(rows: Rows) -> Rows:
    if not rows.values.shape[1]:
        raise InputError(f"{rows.name} has no columns, so there is nothing to compare. Give each row a number or more.")
    return rows
