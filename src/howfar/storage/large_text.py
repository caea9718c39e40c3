"""A text table that is too large for memory, as stored rows. One pass finds where its chunks start and counts them."""

import itertools
import os
from collections.abc import Iterator, Sequence
from copy import copy
from typing import BinaryIO, NamedTuple

import polars as pl

from howfar.storage.delimited import Dialect, as_utf8, find_dialect, find_encoding, read_rows
from howfar.storage.layout import HEAD, RawTable
from howfar.storage.reading import FileOptions
from howfar.storage.stored import Part, Stamp, Stored

# The bytes, their copy as UTF-8, and the cells.
_COPIES = 3
_BYTES_FOR_A_CELL = 16
_SMALLEST_TOP = 1 << 16


class _Text(NamedTuple):
    """Some whole rows of a file."""

    stamp: Stamp
    offset: int
    size: int
    dialect: Dialect
    encoding: str | None

    def parse(self, data: bytes) -> RawTable:
        assert self.dialect.first_line is not None
        return read_rows(as_utf8(data, self.dialect.name, self.encoding), self.dialect, self.dialect.first_line)


class _Chunk(Part):
    def __init__(self, text: _Text, count: int) -> None:
        super().__init__(count)
        self._text, self._columns = text, text.dialect.layout.names

    def read(self) -> pl.DataFrame:
        text = self._text
        text.stamp.check()
        with open(text.stamp.path, "rb") as file:
            file.seek(text.offset)
            frame = text.parse(file.read(text.size)).frame
        return frame[self.span.start : self.span.stop, self._columns]

    def select(self, columns: Sequence[str]) -> "_Chunk":
        chunk = copy(self)
        chunk._columns = list(columns)
        return chunk


class StoredText(Stored):
    """`layout` says how the table was written. It has no rows, and has `lines` only if each row is the next line."""

    def __init__(self, parts: Sequence[Part], row_bytes: float, layout: RawTable) -> None:
        super().__init__(parts, layout.name, row_bytes)
        self.layout = layout

    def select(self, columns: Sequence[str]) -> "StoredText":
        parts = [part.select(columns) for part in self.parts if isinstance(part, _Chunk)]
        return StoredText(parts, self.row_bytes, self.layout)

    def without_last_row(self) -> "StoredText":
        return StoredText(self.parts_in(range(len(self) - 1)), self.row_bytes, self.layout)


def open_text(path: str, name: str, options: FileOptions, chunk_bytes: int) -> StoredText | None:
    """Return None for a file that cannot be cut at its line feeds, as UTF-16 cannot, or that has no rows."""
    with open(path, "rb") as file:
        top = file.read(chunk_bytes)
        if b"\0" in top or (b"\n" not in top and b"\r" in top[:-1]):
            return None
        file.seek(0)
        size = max(sum(map(len, itertools.islice(file, HEAD))), _SMALLEST_TOP)
        file.seek(0)
        top = b"".join(itertools.islice(_chunks(file, size), 2))  # a stray quote can end the first chunk early
        encoding, notes = find_encoding(top, name, options.encoding)
        dialect = find_dialect(as_utf8(top, name, encoding), name, options.header, options.separator)
        if (first_line := dialect.first_line) is None:
            return None
        file.seek(0)
        offset = sum(map(len, itertools.islice(file, first_line - 1)))
        file.seek(offset)
        stamp, layout = Stamp.of(os.path.abspath(path)), dialect.layout._replace(start=0)
        parts, line, count, is_regular = [], first_line, 0, True
        for data in _chunks(file, chunk_bytes):
            if encoding is None:
                encoding, notes = find_encoding(data, name, None)
            text = _Text(stamp, offset, len(data), dialect._replace(layout=layout, first_line=line), encoding)
            lines = text.parse(data).lines or ()
            parts.append(_Chunk(text, len(lines)))
            count += len(lines)
            is_regular &= not lines or lines[-1] == first_line + count - 1
            offset, line = offset + len(data), line + data.count(b"\n")
    empty = pl.DataFrame(schema=dict.fromkeys(layout.names, pl.String))
    lines = range(first_line, first_line + count) if is_regular else ()
    table = RawTable(empty, name, lines or None, dialect.separator, layout.has_header, layout.notes + notes)
    return StoredText(parts, _COPIES * offset / count + _BYTES_FOR_A_CELL * empty.width, table) if count else None


def _chunks(file: BinaryIO, size: int) -> Iterator[bytes]:
    rest = b""
    while more := file.read(size):
        data = rest + more + file.readline()
        end = _end_of_rows(data)
        if not end and rest:  # no cell is that long, so the quote is a plain character, as in 5" disk
            end = data.index(b"\n") + 1 if b"\n" in data else len(data)
            end += _end_of_rows(data[end:]) or len(data) - end
        yield from filter(None, [data[:end]])
        rest = data[end:]
    yield from filter(None, [rest])


def _end_of_rows(lines: bytes) -> int:
    """Return where the last line ends that leaves no quote open."""
    end, quotes = len(lines), lines.count(b'"')
    while quotes % 2:
        start = lines.rfind(b"\n", 0, lines.rindex(b'"', 0, end)) + 1
        end, quotes = start, quotes - lines.count(b'"', start, end)
    return end
