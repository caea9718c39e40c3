"""Parquet files as stored rows, which are read as Polars frames.

Arrow reads them, because it decodes a row group a few pages at a time, and pandas writes groups of a million rows.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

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


class _File(NamedTuple):
    stamp: Stamp
    group_sizes: list[int]
    # Columns that are written in the names of its folders, as in year=2026/.
    folders: dict[str, Any]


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
                table = table.select(self.schema.names).cast(self.schema)
        return pl.DataFrame(table)

    def _batches(self, file: _File, group: int, span: range) -> Iterator[Any]:
        key = (file.stamp.path, group)
        cursor = self._cursors.pop(key, None)  # no other thread can have it now
        self._cursors.clear()
        if cursor is None or cursor.position > span.start:
            opened = pyarrow.parquet.ParquetFile(file.stamp.path, buffer_size=1 << 16, pre_buffer=False)
            names = [name for name in self.schema.names if name in opened.schema_arrow.names]
            rest = opened.iter_batches(self._batch_rows, [group], names or opened.schema_arrow.names[:1])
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
    def __init__(self, files: Sequence[_File], schema: Any, name: str, index: str | None) -> None:
        self._files, self._schema = files, schema
        groups = [(file, group) for file in files for group in range(len(file.group_sizes))]
        largest = _RowGroup(_Reader(schema, _SAMPLED_ROWS), *max(groups, key=lambda g: g[0].group_sizes[g[1]]))
        sample = largest.cut(0, _SAMPLED_ROWS).read()
        row_bytes = sample.estimated_size() / max(len(sample), 1) + 16 * sample.dtypes.count(pl.String()) + 1
        reader = _Reader(schema, int(max(_BATCH_BYTES // row_bytes, _SAMPLED_ROWS)))
        parts, paths = [_RowGroup(reader, *each) for each in groups], [file.stamp.path for file in files]
        super().__init__(parts, name, _COPIES * row_bytes, index, paths)

    def select(self, columns: Sequence[Any]) -> "StoredParquet":
        for column in set(columns) - set(self._schema.names):
            raise InputError(f"{self.name} has no column {column!r}. {suggest(column, self._schema.names)}")
        schema = pa.schema([self._schema.field(column) for column in columns])
        return StoredParquet(self._files, schema, self.name, self.index if self.index in columns else None)


def open_parquet(paths: Sequence[str], name: str, root: str | None = None) -> Stored:
    """Open files as one table, matching their columns by name. `root` is the folder that they were found under."""
    folders, folder_schema = _folder_columns(paths, root)
    files, schemas = [], []
    for path in paths:
        with _reading(path), pyarrow.parquet.ParquetFile(path) as opened:
            sizes = [opened.metadata.row_group(group).num_rows for group in range(opened.num_row_groups)]
            files.append(_File(Stamp.of(path), sizes or [0], folders.get(path, {})))
            schemas.append(opened.schema_arrow)
        for column in set(schemas[0].names) ^ set(schemas[-1].names):
            raise InputError(f"Only one of {paths[0]} and {path} has the column {column!r}. Give files of one table.")
    try:
        schema = pa.unify_schemas(schemas, promote_options="permissive")
    except pa.ArrowException as error:
        raise InputError(f"The files of {name} do not agree ({error}). Save each column with one type.") from None
    index, unwanted = _index_of(schema.pandas_metadata or {})
    fields = [field for field in schema if field.name not in unwanted]
    fields += [field for field in folder_schema if field.name not in schema.names]
    # Each batch has categories of its own, so they are read as their labels.
    plain = [
        field.with_type(field.type.value_type) if pa.types.is_dictionary(field.type) else field for field in fields
    ]
    return StoredParquet(files, pa.schema(plain), name, index)


def _folder_columns(paths: Sequence[str], root: str | None) -> tuple[dict[str, dict[str, Any]], Any]:
    if root is None or not any("=" in path.removeprefix(root) for path in paths):
        return {}, []
    with _reading(root):
        found = pyarrow.dataset.dataset(paths, format="parquet", partitioning="hive", partition_base_dir=root)
    keys = [pyarrow.dataset.get_partition_keys(each.partition_expression) for each in found.get_fragments()]
    schema = found.partitioning.schema
    return {path: dict.fromkeys(schema.names) | each for path, each in zip(paths, keys, strict=True)}, schema


def _index_of(pandas: Mapping[str, Any]) -> tuple[str | None, set[str]]:
    """Return the column in which pandas or Dask kept row labels, and those in which Dask kept only row numbers."""
    stored = [column for column in pandas.get("index_columns", ()) if isinstance(column, str)]
    types = {column.get("field_name"): column.get("pandas_type", "") for column in pandas.get("columns", ())}
    numbers = {each for each in stored if each == "__null_dask_index__" and "int" in types.get(each, "")}
    labels = [column for column in stored if column not in numbers]
    return labels[0] if len(labels) == 1 else None, numbers


@contextmanager
def _reading(path: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"Cannot read {path} ({cause}). If it is damaged or was cut short, export it again.") from None
