"""Text tables: CSV and its relatives, and columns lined up with spaces.

Every cell is read as text, so that nothing is lost before its column has been judged. Polars reads a file whose every
line is a full row. Any other goes through the csv module, which can say which line is wrong.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from howfar.errors import InputError
from howfar.storage.cells import looks_numeric
from howfar.storage.layout import Layout, RawTable, Record, find_layout, from_records, head_of, unique_names

# When two fit equally well, the earlier wins: commas and bars also occur inside cells.
_SEPARATORS = "\t;,|"
_SPACES = " "
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*$', re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"-?\d+(,\d+)?")
_LONGEST_CELL = 1 << 30
# A table has too few accented letters to tell one code page from another: among them all, £5 is taken for Ł5.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


class Dialect(NamedTuple):
    """`is_plain` says that Polars may try the rows, and `first_line` is the line that they start on, if any do."""

    name: str
    layout: Layout
    separator: str
    is_plain: bool
    first_line: int | None


def read_delimited(
    data: bytes, name: str, *, header: bool | None, separator: str | None, encoding: str | None
) -> RawTable:
    encoding, notes = find_encoding(data, name, encoding)
    data = as_utf8(data, name, encoding)
    dialect = find_dialect(data, name, header, separator)
    dialect.layout.notes.extend(notes)
    return read_rows(data, dialect)


def find_dialect(data: bytes, name: str, header: bool | None, separator: str | None) -> Dialect:
    top = head_of(_lines(data), lambda line: len(line) // 8)
    separator = {"tab": "\t", "\\t": "\t", "space": _SPACES}.get(separator or "", separator) or _find_separator(top)
    if len(separator.encode()) != 1:
        raise InputError(f"separator={separator!r} is not one character. Give one, such as ';', or 'tab' or 'space'.")
    head = head_of(_records(data, separator, name), lambda record: len(record[1]))
    layout = _with_row_names(find_layout(head, name, header), head, separator)
    # Polars does not know that a quote may follow a space.
    is_plain = separator != _SPACES and not any(f'{separator} "' in line or "\r" in line[-1] for line in top)
    return Dialect(name, layout, separator, is_plain, head[layout.start][0] if layout.start < len(head) else None)


def read_rows(data: bytes, dialect: Dialect, line: int = 1) -> RawTable:
    """`line` is the line of the file that `data` starts on."""
    name, layout, separator, is_plain, first_line = dialect
    if (
        is_plain
        and first_line
        and (frame := _read_regular(data, first_line - line, layout.names, separator)) is not None
    ):
        return RawTable(
            frame, name, range(first_line, first_line + len(frame)), separator, layout.has_header, layout.notes
        )
    return from_records(_records(data, separator, name, line), name, layout, separator)


def find_encoding(data: bytes, name: str, given: str | None) -> tuple[str | None, list[str]]:
    """Return the encoding, or None for ASCII, and a note if it is only the likeliest."""
    if given is not None or (data.isascii() and b"\0" not in data[:4]):
        return given, []
    import chardet

    found = chardet.detect(data, max_bytes=len(data), include_encodings=_ENCODINGS)["encoding"]
    if found is None:
        raise InputError(f"{name} is not a table that howfar can read. Save it as CSV, Excel, Parquet or JSON Lines.")
    note = f"Read the text as {found}. If letters come out wrong, name its encoding, with encoding=."
    return found, [note] * (found == "Windows-1252")


def as_utf8(data: bytes, name: str, encoding: str | None) -> bytes:
    try:
        return data if encoding is None else data.decode(encoding).removeprefix("\N{BYTE ORDER MARK}").encode()
    except (LookupError, UnicodeError) as error:
        raise InputError(
            f"Cannot read {name} as {encoding} text ({error}). Name its encoding, with encoding=."
        ) from None


def _lines(data: bytes) -> Iterator[str]:
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    return io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")


def _find_separator(top: list[str]) -> str:
    """Return the separator that cuts the most lines into the same number of cells."""
    if top and (hint := _EXCEL_HINT.match(top[0])):
        return hint[1]
    lines = [line.strip(" \r\n") for line in top if line.strip()]

    def fit(separator: str) -> int:
        rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
        # Words with spaces between them are one column of names.
        if separator == _SPACES and not any(looks_numeric(cell) for row in rows[-1:] for cell in row):
            return 0
        # The second count settles a file with ragged rows.
        cut = Counter(len(row) for row in rows if len(row) > 1)
        return max(cut.values(), default=0) + cut.total()

    if len(lines) > 1 and lines[0].isidentifier() and all(map(_DECIMAL_COMMA.fullmatch, lines[1:])) and fit(","):
        return ";"  # one column of numbers
    best = max(_SEPARATORS, key=fit)
    if fit(best) >= len(lines):
        return best
    has_header_of_one_word = len(lines) > 1 and len(lines[0].split()) == 1
    if fit(_SPACES) > 1.5 * len(lines) and not has_header_of_one_word:
        return _SPACES
    return best if fit(best) else ","


def _records(data: bytes, separator: str, name: str, first_line: int = 1) -> Iterator[Record]:
    lines = _lines(data)
    if separator == _SPACES:
        lines = ("" if line.startswith("#") else line.strip().replace("\t", " ") for line in lines)
    elif b'"' in data and b'" ' in data:  # the first search is much the quicker
        padding = re.compile(rf'" +(?={re.escape(separator)}|\r?$)')
        lines = (padding.sub('"', line) for line in lines)
    reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True), first_line
    try:
        for cells in reader:
            yield line, [] if line == 1 and _EXCEL_HINT.match(separator.join(cells)) else cells
            line = reader.line_num + first_line
    except csv.Error:
        raise InputError(
            f"Line {line} of {name} opens a quote that does not close at the end of its cell. Close it, and write a "
            'quote inside a cell as "".'
        ) from None


def _with_row_names(layout: Layout, head: list[Record], separator: str) -> Layout:
    """R leaves the column of row names out of the header, which is then one cell short."""
    rows = [cells for _, cells in head[layout.start :] if cells]
    is_short = len(rows) > 1 and all(len(cells) == len(layout.names) + 1 and cells[-1] for cells in rows)
    if is_short and layout.has_header and separator in "\t ":
        return layout._replace(names=unique_names(["", *layout.names]))
    return layout


def _read_regular(data: bytes, skipped: int, names: list[str], separator: str) -> pl.DataFrame | None:
    """Return the cells if every line after those skipped is exactly one full row."""
    start, stop = 0, len(data)
    for _ in range(skipped):
        start = data.find(b"\n", start) + 1
    while stop and data[stop - 1] in b"\r\n":
        stop -= 1
    rows = data.count(b"\n", start, stop) + 1
    schema = dict.fromkeys(names, pl.String)
    try:
        frame = pl.read_csv(data, has_header=False, separator=separator, skip_lines=skipped, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    if len(frame) != rows + max(data.count(b"\n", stop) - 1, 0):
        return None
    frame = frame.head(rows)
    # Polars refuses a long row but pads a short one, which then ends in a gap.
    last = frame[:, -1].str.strip_chars().fill_null("") == ""
    if last.any():
        spare = data.count(separator.encode(), start, stop) - rows * (len(schema) - 1)
        if spare and data.find(b'"', start) >= 0:
            spare -= sum(int(cells.str.count_matches(separator, literal=True).sum()) for cells in frame)
        is_empty = pl.all_horizontal(pl.all().str.strip_chars().fill_null("") == "")
        if spare or frame.filter(last).select(is_empty.any()).item():
            return None
    return frame
