"""Read a table from a file or standard input. Its first bytes say what it is, whatever it is called."""

import codecs
import gzip
import io
import json
import re
import sys
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from howfar.errors import InputError, suggest
from howfar.storage.atomic import STANDARD_INPUT, PathLike
from howfar.storage.delimited import read_delimited
from howfar.storage.layout import RawTable
from howfar.storage.saved import is_saved

_SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "workbook": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "npy": rb"\x93NUMPY",
    "arrow": rb"ARROW1\0",
    "parquet": rb"PAR1[^\t\r\n -~]",  # a header can start with PAR1 too
}
# Under a comment or a code fence it is still JSON, whose reader then names that line.
_JSON = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?:(?:#|//|```)[^\n]*\n\s*)*(\[\s*)?\{\s*"')


@dataclass(frozen=True)
class FileOptions:
    """How a file is laid out. None means that it is worked out from the file."""

    sheet: str | int | None = None
    header: bool | None = None
    separator: str | None = None
    encoding: str | None = None


def read_file(path: PathLike, options: FileOptions) -> RawTable | NDArray[Any]:
    """Return a file's cells, or the array in a .npy file."""
    if is_saved(path):
        raise InputError(f"{path} was saved by howfar, and is not a table. Open it with howfar.Space.load.")
    name = "standard input" if path == STANDARD_INPUT else str(path)
    try:
        data = sys.stdin.buffer.read() if path == STANDARD_INPUT else Path(path).expanduser().read_bytes()
        data = gzip.decompress(data) if format_of(data) == "gzip" else data
    except FileNotFoundError:
        nearby = [file.name for file in Path(path).parent.glob(f"*{Path(path).suffix}")]
        hint = suggest(Path(path).name, nearby, most=5) if nearby else "Check the name and the folder."
        raise InputError(f"There is no file {name}. {hint}") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise _damaged(name, error) from None
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror}. Give a file that you may read.") from None

    if (form := format_of(data)) == "workbook":
        from howfar.storage.workbook import read_workbook

        return read_workbook(data, name, sheet=options.sheet, header=options.header)
    if options.sheet is not None:
        raise InputError(f"{name} is not a workbook, so it has no sheet {options.sheet!r}. Leave sheet= out.")
    try:
        if form == "npy":
            return np.asarray(np.load(io.BytesIO(data), allow_pickle=False))
        frame = _read_typed(data, form)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, ValueError, EOFError) as error:
        raise _damaged(name, error) from None
    if frame is None:
        return read_delimited(data, name, header=options.header, separator=options.separator, encoding=options.encoding)
    if len(frame) == 1 and _JSON.match(data) and frame.width > 1 and all(dtype.is_nested() for dtype in frame.dtypes):
        raise InputError(
            f"{name} is one JSON object of whole columns. Save a record for each row, as pandas' to_json does with "
            "orient='records'."
        )
    return RawTable(frame, name)


def format_of(start: bytes) -> str:
    """Return what a file holds, from its first bytes."""
    found = (name for name, signature in _SIGNATURES.items() if re.match(signature, start))
    return next(found, "json" if _JSON.match(start) else "text")


def _read_typed(data: bytes, form: str) -> pl.DataFrame | None:
    if form in ("parquet", "arrow"):
        return (pl.read_parquet if form == "parquet" else pl.read_ipc)(io.BytesIO(data))
    if start := _JSON.match(data):
        data, read = data.removeprefix(codecs.BOM_UTF8), pl.read_json if start[1] else pl.read_ndjson
        try:
            return read(io.BytesIO(data), infer_schema_length=None)
        except pl.exceptions.PolarsError:
            return read(io.BytesIO(_strict_json([data] if start[1] else data.splitlines())), infer_schema_length=None)
    return None


def _strict_json(lines: list[bytes]) -> bytes:
    """Rewrite the NaN that Python puts in JSON, which Polars refuses, or say which line is wrong."""
    strict = []
    for before, line in enumerate(lines):
        try:
            strict.append(json.dumps(json.loads(line, parse_constant=str)) if line.strip() else "")
        except json.JSONDecodeError as error:
            raise ValueError(f"line {before + error.lineno} is not JSON: {error.msg}") from None
    return "\n".join(strict).encode()


def _damaged(name: str, error: BaseException) -> InputError:
    cause = str(error).partition("\n")[0]
    return InputError(f"Cannot read {name} ({cause}). If it is damaged or was cut short, export it again.")
