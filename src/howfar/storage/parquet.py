"""Parquet files as stored rows, which are read as Polars frames.

Arrow reads them, because it decodes a row group a few pages at a time, and pandas writes groups of a million rows.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet

from howfar.errors import InputError, suggest
from howfar.storage.stored import Part, Stamp, Stored

_BATCH_BYTES = 4 << 20
_SAMPLED_ROWS = 256
# Arrow's batches, the array that they become, and the block before, which is searched meanwhile.
_COPIES = 3
_UNNAMED = "__index_level_0__"


class _File(NamedTuple):
    stamp: Stamp
    group_sizes: list[int]
    # Columns that are written in the names of its folders, as in year=2026/.
    folders: dict[str, Any]
    # pandas writes evenly spaced row labels as a note, and not as a column.
    ranges: dict[str, range]


class _Cursor(NamedTuple):
    """A row group that is read up to `position`, where `batch` starts."""

    position: int
    batch: Any
    rest: Iterator[Any]


class _Reader:
    """Reads row groups under one schema. It goes on where it stopped, so a pass in order decodes each page once."""

    def __init__(self, schema: Any, batch_rows: int) -> None:
        self.schema, self._batch_rows = schema, batch_rows
        self._cursors: dict[tuple[str, int], _Cursor] = {}
        self._footers: dict[str, Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return _Reader, (self.schema, self._batch_rows)

    def read(self, file: _File, group: int, span: range) -> pl.DataFrame:
        table = self.schema.empty_table()
        if span:
            file.stamp.check()
            with _reading(file.stamp.path):
                table = pa.Table.from_batches(list(self._batches(file, group, span)))
                for name in file.folders.keys() & set(self.schema.names):
                    if name not in table.column_names:
                        table = table.append_column(name, pa.repeat(file.folders[name], len(span)))
                for name in file.ranges.keys() & set(self.schema.names):
                    labels = file.ranges[name][sum(file.group_sizes[:group]) :][span.start : span.stop]
                    table = table.append_column(name, pa.array(np.arange(labels.start, labels.stop, labels.step)))
                table = table.select(self.schema.names).cast(self.schema)
        return pl.DataFrame(table)

    def _open(self, path: str) -> Any:
        """A footer describes every row group, so it is parsed once for a pass through the file."""
        footer = self._footers.get(path)
        opened = pyarrow.parquet.ParquetFile(path, metadata=footer, buffer_size=1 << 16, pre_buffer=False)
        self._footers = {path: opened.metadata}
        return opened

    def _batches(self, file: _File, group: int, span: range) -> Iterator[Any]:
        key = (file.stamp.path, group)
        cursor = self._cursors.pop(key, None)  # no other thread can have it now
        self._cursors.clear()
        if cursor is None or cursor.position > span.start:
            opened = self._open(file.stamp.path)
            present = dict.fromkeys(opened.schema_arrow.names)
            names = [name for name in self.schema.names if name in present]
            rest = opened.iter_batches(self._batch_rows, [group], names or list(present)[:1])
            cursor = _Cursor(0, next(rest), rest)
        while True:
            position, batch, rest = cursor
            end = position + len(batch)
            if end > span.start:
                yield batch[max(span.start - position, 0) : span.stop - position]
            if end >= span.stop:
                break
            cursor = _Cursor(end, next(rest), rest)
        if span.stop < file.group_sizes[group]:
            self._cursors[key] = cursor


class _RowGroup(Part):
    def __init__(self, reader: _Reader, file: _File, group: int) -> None:
        super().__init__(file.group_sizes[group])
        self._reader, self._file, self._group = reader, file, group

    def read(self) -> pl.DataFrame:
        return self._reader.read(self._file, self._group, self.span)


class StoredParquet(Stored):
    def __init__(self, files: Sequence[_File], schema: Any, name: str, levels: Sequence[str]) -> None:
        self._files, self._schema = files, schema
        groups = [(file, group) for file in files for group in range(len(file.group_sizes))]
        largest = _RowGroup(_Reader(schema, _SAMPLED_ROWS), *max(groups, key=lambda g: g[0].group_sizes[g[1]]))
        sample = largest.cut(0, _SAMPLED_ROWS).read()
        row_bytes = sample.estimated_size() / max(len(sample), 1) + 16 * sample.dtypes.count(pl.String()) + 1
        reader = _Reader(schema, int(max(_BATCH_BYTES // row_bytes, _SAMPLED_ROWS)))
        parts, paths = [_RowGroup(reader, *each) for each in groups], [file.stamp.path for file in files]
        super().__init__(parts, name, _COPIES * row_bytes, levels, paths)

    def select(self, columns: Sequence[Any]) -> "StoredParquet":
        fields = {level: pa.field(level, pa.int64()) for level in self.levels} | {f.name: f for f in self._schema}
        for column in set(columns) - set(fields):
            raise InputError(f"{self.name} has no column {column!r}. {suggest(column, self._schema.names)}")
        schema = pa.schema([fields[column] for column in columns])
        return StoredParquet(self._files, schema, self.name, [level for level in self.levels if level in columns])


def open_parquet(paths: Sequence[str], name: str, root: str | None = None) -> Stored:
    """Open files as one table, matching their columns by name. `root` is the folder that they were found under."""
    folders, folder_schema = _folder_columns(paths, root)
    outlines = [_outline(path, folders.get(path, {})) for path in paths]
    # A file with no rows is often written without its columns' types, or without columns.
    files, schemas = zip(*[each for each in outlines if any(each[0].group_sizes)] or outlines[:1], strict=True)
    for file, schema in zip(files, schemas, strict=True):
        for column in (set(schemas[0].names) ^ set(schema.names)) - {*files[0].ranges, *file.ranges}:
            both = f"{files[0].stamp.path} and {file.stamp.path}"
            raise InputError(f"Only one of {both} has the column {column!r}. Give files of one table.")
    try:
        schema = pa.unify_schemas(schemas, promote_options="permissive")
    except pa.ArrowException as error:
        raise InputError(
            f"The columns of {name} do not agree ({error}). Save each with its own name, and with one type."
        ) from None
    levels, unwanted = _index_of(schemas[0].pandas_metadata or {})
    fields = [field for field in schema if field.name not in unwanted]
    fields += [_plain(field) for field in folder_schema if field.name not in schema.names]
    stored = StoredParquet(files, pa.schema(fields), name, levels or _noted_levels(files, schemas))
    stored.paths = paths
    return stored


def _outline(path: str, folders: dict[str, Any]) -> tuple[_File, Any]:
    with _reading(path), pyarrow.parquet.ParquetFile(path) as opened:
        sizes = [opened.metadata.row_group(group).num_rows for group in range(opened.num_row_groups)]
        schema = opened.schema_arrow
        file = _File(Stamp.of(path), sizes or [0], folders, _ranges(schema, sum(sizes)))
    return file, pa.schema(map(_plain, schema), schema.metadata)


def _plain(field: Any) -> Any:
    """Each batch has categories of its own, so they are read as their labels."""
    return field.with_type(field.type.value_type) if pa.types.is_dictionary(field.type) else field


def _folder_columns(paths: Sequence[str], root: str | None) -> tuple[dict[str, dict[str, Any]], Any]:
    if root is None or not any("=" in path.removeprefix(root) for path in paths):
        return {}, []
    with _reading(root):
        found = pyarrow.dataset.dataset(paths, format="parquet", partitioning="hive", partition_base_dir=root)
    keys = [pyarrow.dataset.get_partition_keys(each.partition_expression) for each in found.get_fragments()]
    schema = found.partitioning.schema
    return {path: dict.fromkeys(schema.names) | each for path, each in zip(paths, keys, strict=True)}, schema


def _index_of(pandas: Mapping[str, Any]) -> tuple[list[str], set[str]]:
    """Return the columns in which pandas or Dask kept row labels, and those in which Dask kept only row numbers."""
    stored = [column for column in pandas.get("index_columns", ()) if isinstance(column, str)]
    types = {column.get("field_name"): column.get("pandas_type", "") for column in pandas.get("columns", ())}
    numbers = {each for each in stored if each == "__null_dask_index__" and "int" in types.get(each, "")}
    return [column for column in stored if column not in numbers], numbers


def _ranges(schema: Any, count: int) -> dict[str, range]:
    """A file that was cut from a larger table may still have the whole table's note."""
    notes = [each for each in (schema.pandas_metadata or {}).get("index_columns", ()) if isinstance(each, dict)]
    found = {str(each["name"] or _UNNAMED): range(each["start"], each["stop"], each["step"]) for each in notes}
    return {name: labels for name, labels in found.items() if len(labels) == count and name not in schema.names}


def _noted_levels(files: Sequence[_File], schemas: Sequence[Any]) -> list[str]:
    """Return the name of the first file's range, if every file has labels and they are no mere row numbers."""
    return [
        name
        for name in files[0].ranges
        if all(name in file.ranges or name in schema.names for file, schema in zip(files, schemas, strict=True))
        and (name != _UNNAMED or any(file.ranges.get(name) != range(sum(file.group_sizes)) for file in files))
    ]


@contextmanager
def _reading(path: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"Cannot read {path} ({cause}). If it is damaged or was cut short, export it again.") from None
