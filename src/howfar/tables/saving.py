"""A space in a file: its parsed columns and its choices. Fitting is quick and repeatable, so loading fits again."""

import json
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from howfar.errors import InputError
from howfar.metrics.registry import named
from howfar.storage import saved
from howfar.storage.atomic import PathLike
from howfar.tables.column import Column, Labels, Spelling
from howfar.tables.fitting import Choices
from howfar.tables.gower import GOWER, find_for_table
from howfar.tables.ids import as_text
from howfar.tables.preparation import read_weights
from howfar.tables.table import Table

_TABLE_FIELDS = ("id_name", "target_name", "has_header", "is_aggregated", "library", "notes", "decimal", "encoding")


def save_space(path: PathLike, table: Table, choices: Choices, compared: list[str]) -> None:
    """Columns that were left out are not written, nor are the texts of rows that were: they may be private."""
    arrays = {"ids": table.ids.to_numpy() if table.ids.dtype.is_integer() else _pack(as_text(table.ids))}
    columns = []
    for position, column in enumerate(table.columns.values()):
        if column.kind == "ignored" and column.name not in compared:
            column = Column.of_gaps(column.name, column.gaps(), column.kind, column.reason)
        columns.append([column.name, column.kind, column.reason, column.spelling._asdict()])
        if column.kind == "id":
            continue
        arrays[f"{position}"] = column.values
        if column.labels is not None:
            used, codes = np.unique(column.values, return_inverse=True)
            arrays[f"{position}"] = codes.astype(np.min_scalar_type(len(used)))
            arrays[f"{position}.labels"] = _pack(column.labels.texts.gather(used))
    params = {}
    for name, value in choices.params.items():
        if isinstance(value, str | int | float | None):
            params[name] = value
        else:
            arrays[f"parameter.{name}"] = _as_array(name, value)
    metadata = {
        "table": {name: getattr(table, name) for name in _TABLE_FIELDS},
        "columns": columns,
        "ids_are_text": not table.ids.dtype.is_integer(),
        "choices": [
            _name_of(choices.metric),
            choices.scale,
            choices.missing,
            read_weights(choices.weights, table),
            params,
        ],
    }
    saved.save(path, "space", metadata, arrays)


def load_space(path: PathLike) -> tuple[Table, Choices]:
    metadata, arrays = saved.load(path, "space")
    try:
        # Copies, so that the space outlives whatever happens to the file.
        arrays = {name: np.array(array) for name, array in arrays.items()}
        ids = _unpack(arrays["ids"]) if metadata["ids_are_text"] else pl.Series(arrays["ids"])
        columns = {}
        for position, (name, kind, reason, fields) in enumerate(metadata["columns"]):
            spelling = Spelling(**fields | {"order": tuple(fields["order"])})
            texts = arrays.get(f"{position}.labels")
            labels = Labels(ids) if kind == "id" else None if texts is None else Labels(_unpack(texts))
            values = np.arange(len(ids)) if kind == "id" else arrays[f"{position}"]
            columns[name] = Column(name, kind, reason, values, labels, spelling)
        table, choices = Table(columns, ids, str(path), **metadata["table"]), Choices(*metadata["choices"])
    except (LookupError, TypeError, ValueError) as error:
        raise saved.damaged(path, "space") from error
    given = {
        name.removeprefix("parameter."): array[()] for name, array in arrays.items() if name.startswith("parameter.")
    }
    return replace(table, notes=tuple(table.notes)), replace(choices, params={**choices.params, **given})


def _name_of(metric: Any) -> str:
    """Return a name that means the same metric whatever the loading program has registered."""
    found = find_for_table(metric)[0]
    if found is not GOWER and named(found.full_name) is not found:
        raise InputError(
            "A saved space holds no code, so its metric needs a name. Register the function with "
            "@howfar.register_metric, both here and where the space is loaded."
        )
    name = GOWER.name if found is GOWER else found.full_name
    return name + "".join(metric.partition(":")[1:]) if isinstance(metric, str) else name


def _as_array(name: str, value: Any) -> NDArray[Any]:
    array = np.asarray(value)
    if array.dtype.hasobject:
        raise InputError(f"The parameter {name} cannot be saved. Give it as a number, a word or an array of numbers.")
    return array


def _pack(texts: pl.Series) -> NDArray[np.uint8]:
    return np.frombuffer(json.dumps(texts.to_list()).encode(), np.uint8)


def _unpack(packed: NDArray[np.uint8]) -> pl.Series:
    return pl.Series(json.loads(packed.tobytes()), dtype=pl.String)
