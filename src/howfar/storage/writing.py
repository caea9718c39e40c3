"""Write a result in the format that a file's name asks for."""

import io
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import polars as pl
from numpy.typing import NDArray

from howfar.errors import InputError, suggest
from howfar.storage.atomic import PathLike, replacing

_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_DIGITS = 1_048_575, 16_384, 15
_STARTS_A_FORMULA = r"^\s*[=+\-@]"
# A signed number or one word, such as -5 or @ann, can call nothing. A signed cell reference, such as -A1, can.
_ORDINARY = r"^[+\-@](?:[\w.]*|[\d.]+[eE][+\-]\d+)$"
_REFERENCE = r"^[+\-][A-Za-z]{1,3}\d+$"
_CELLS_AT_ONCE = 1 << 20
_FOR_PARQUET_ONLY = (pl.Binary, pl.Decimal, pl.Duration, pl.Time)


def check_format(path: PathLike, shape: tuple[int, int] = (0, 0)) -> None:
    """Refuse a name that says no known format, or a format that cannot hold a table of this shape."""
    suffix = Path(path).suffix.casefold()
    if suffix not in _WRITERS:
        raise InputError(f"The name {path} does not end in a known format. {suggest(suffix, _WRITERS)}")
    if suffix == ".xlsx" and (shape[0] > _SHEET_ROWS or shape[1] > _SHEET_COLUMNS):
        raise InputError(
            f"The result has {shape[0]:,} rows and {shape[1]:,} columns, and an Excel sheet holds {_SHEET_ROWS:,} and "
            f"{_SHEET_COLUMNS:,}. Write .csv or .parquet instead."
        )


def write_file(frame: pl.DataFrame, path: PathLike, array: Callable[[], NDArray[Any]] | None = None) -> None:
    """Write a frame whole or not at all. `array` gives what a .npy file should hold, if not the frame's records."""
    check_format(path, frame.shape)
    suffix = Path(path).suffix.casefold()
    with replacing(path) as file:
        if suffix == ".npy" and array:
            np.save(file, array())
        else:
            _WRITERS[suffix](writable(frame, suffix), file)


def writable(frame: pl.DataFrame, suffix: str) -> pl.DataFrame:
    """Turn labels that a format has no type for, such as UUIDs, into text."""
    kinds = (pl.Object, *(() if suffix == ".parquet" else _FOR_PARQUET_ONLY))
    odd = [frame.to_series(at) for at, dtype in enumerate(frame.dtypes) if isinstance(dtype, kinds)]
    return frame.with_columns(pl.Series(each.name, map(_spelled, each), pl.String) for each in odd) if odd else frame


def _spelled(cell: object) -> str | None:
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    return None if cell is None else str(cell)


def write_csv(frame: pl.DataFrame, file: BinaryIO, separator: str = ",", has_header: bool = True) -> None:
    """Write CSV in which no text is a formula to a spreadsheet."""
    if has_header:
        names = _as_text(pl.Series(frame.columns))
        file.write(names.to_frame().transpose().write_csv(include_header=False, separator=separator).encode())
    texts = [_as_text(frame[name]) for name, dtype in frame.schema.items() if dtype == pl.String]
    # In slices, because Ctrl-C is answered between them, and through Python, which tells a closed pipe from a fault.
    for rows in frame.with_columns(texts).iter_slices(max(_CELLS_AT_ONCE // frame.width, 1)):
        text = io.BytesIO()
        rows.write_csv(text, include_header=False, separator=separator)
        file.write(text.getbuffer())


def _as_text(cells: pl.Series) -> pl.Series:
    """Put an apostrophe, which spreadsheets take to mean text, before each cell that one would run."""
    risky = cells.str.contains(_STARTS_A_FORMULA)
    if not risky.any():
        return cells
    risky &= ~cells.str.contains(_ORDINARY) | cells.str.contains(_REFERENCE)
    return ("'" + cells).zip_with(risky.fill_null(False), cells).alias(cells.name)


def _write_xlsx(frame: pl.DataFrame, file: BinaryIO) -> None:
    import xlsxwriter

    book = xlsxwriter.Workbook(file, {"constant_memory": True})
    sheet = book.add_worksheet()
    sheet.freeze_panes(1, 0)
    for column, name in enumerate(frame.columns):
        sheet.write_string(0, column, name)
    # A sheet rounds long numbers, so long ids go in as text.
    long = [each.name for each in frame if each.dtype.is_integer() and (each.abs() >= 10**_SHEET_DIGITS).any()]
    for line, row in enumerate(frame.cast(dict.fromkeys(long, pl.String)).iter_rows(), 1):
        for column, cell in enumerate(row):
            if isinstance(cell, int | float) and abs(cell) < np.inf:
                sheet.write_number(line, column, cell)
            elif cell is not None:
                sheet.write_string(line, column, str(cell))
    book.close()


def as_records(frame: pl.DataFrame) -> NDArray[Any]:
    """Return a structured array, with text of fixed width so that it loads without pickle."""
    columns = [each.to_numpy().astype(str) if each.dtype == pl.String else each.to_numpy() for each in frame]
    fields = [(name, column.dtype) for name, column in zip(frame.columns, columns, strict=True)]
    return np.rec.fromarrays(columns, dtype=fields)


_WRITERS: dict[str, Callable[[pl.DataFrame, Any], object]] = {
    ".csv": write_csv,
    ".tsv": partial(write_csv, separator="\t"),
    ".parquet": pl.DataFrame.write_parquet,
    ".json": lambda frame, file: frame.write_json(file),
    ".jsonl": lambda frame, file: frame.write_ndjson(file),
    ".xlsx": _write_xlsx,
    ".npy": lambda frame, file: np.save(file, as_records(frame), allow_pickle=False),
}
