"""Find the table in a grid of cells: under any titles, with or without a header, between empty rows."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias, TypeVar

import polars as pl

from howfar.errors import InputError
from howfar.storage.cells import is_gap, looks_numeric

# A line's number, from 1, and its cells.
Record: TypeAlias = tuple[int, list[str]]

T = TypeVar("T")

HEAD = 100
_LONG_ROW, _ENOUGH_LONG_ROWS = 300, 10
_MOST_TITLE_ROWS = 40
_ROWS_AT_ONCE = 20_000
_ANOTHER_SCALE = 10
# What stands in the corner of a table whose columns are named by numbers, such as a user's ratings of items.
_CORNER = re.compile(
    r"(user|customer|client|item|product|sample|subject|patient|person|country|region|city|row|index|label)?"
    r"[ _]?(id|name)?|\w+[ _](id|name)",
    re.IGNORECASE,
)
_UNIT = re.compile(r"[(\[].*[)\]]|units?", re.IGNORECASE)


@dataclass
class RawTable:
    """Cells as they were given, and what is known about how they were written."""

    frame: pl.DataFrame
    name: str
    # The line that each row was on, if the rows were lines of a file that people edit.
    lines: Sequence[int] | None = None
    separator: str | None = None
    has_header: bool = True
    notes: list[str] = field(default_factory=list)
    # If these are only some rows of a larger table, the position of each in it. `lines` are then that table's.
    positions: Sequence[int] | None = None

    def where(self, row: int) -> str:
        row = row if self.positions is None else self.positions[row]
        return f"row {row} of {self.name}" if self.lines is None else f"line {self.lines[row]} of {self.name}"


class Layout(NamedTuple):
    """`start` is the position of the first record of data."""

    names: list[str]
    start: int
    has_header: bool
    notes: list[str]


def head_of(rows: Iterable[T], cells: Callable[[T], int]) -> list[T]:
    """Return a file's first rows, which show its layout. Of long rows, fewer are enough."""
    head: list[T] = []
    long_rows = 0
    for row in itertools.islice(rows, HEAD):
        head.append(row)
        long_rows += cells(row) > _LONG_ROW
        if long_rows == _ENOUGH_LONG_ROWS:
            break
    return head


def unique_names(given: Iterable[object]) -> list[str]:
    """Return a name for every column, spelling blank and repeated ones as pandas does."""
    names: dict[str, None] = {}
    repeats: Counter[str] = Counter()
    for position, cell in enumerate(given):
        name = stem = " ".join(str(cell).split()) or f"Unnamed: {position}"
        while name in names:
            repeats[stem] += 1
            name = f"{stem}.{repeats[stem]}"
        names[name] = None
    return list(names)


def find_layout(head: list[Record], name: str, header: bool | None) -> Layout:
    """Return where the table starts among a file's first records, and what its columns are called."""
    rows = {at: [cell.strip() for cell in cells] for at, (_, cells) in enumerate(head) if any(map(str.strip, cells))}
    if not rows:
        raise InputError(f"{name} is empty. Check the export that made it.")
    body = list(rows.values())[len(rows) // 2 :]
    numeric = [at for at, cells in enumerate(itertools.zip_longest(*body, fillvalue="")) if _mostly_numbers(cells)]
    first = _first_row(rows, numeric)
    if header is None and first - 1 in rows:
        # A short line just above values, or one word above a table of words, is a header that its rows do not fit.
        is_one_word = not numeric and len(rows[first - 1]) == 1 and " " not in rows[first - 1][0]
        first -= is_one_word or _is_data(rows, first, numeric)
    cells, start, notes = rows[first], first + 1, []
    if titles := [head[at][0] for at in rows if at < first]:
        span = f"line {titles[0]}" if len(titles) == 1 else f"lines {titles[0]} to {titles[-1]}"
        notes.append(f"Skipped the title above the table ({span}).")
    if header is False or (header is None and _is_data(rows, first, numeric)):
        if header is None:
            notes.append("The first row looks like data, so columns are numbered from 0. If not, pass header=True.")
        return Layout([str(position) for position in range(len(cells))], first, False, notes)
    if start in rows and _is_units(rows[start], numeric):
        notes.append(f"Skipped the row of units below the header (line {head[start][0]}).")
        start += 1
    return Layout(unique_names(cells), start, True, notes)


def _mostly_numbers(cells: Sequence[str]) -> bool:
    numbers = sum(map(looks_numeric, cells))
    return numbers * 2 > len(cells) or numbers * 2 > len(cells) - sum(map(is_gap, cells))


def _at(row: list[str], positions: list[int]) -> list[str]:
    return [row[at] if at < len(row) else "" for at in positions]


def _first_row(rows: dict[int, list[str]], numeric: list[int]) -> int:
    """Return the position of the header, or of the first row of data if there is none."""
    # The first cell does not count: a title has only that one, and a header often lacks it.
    filled = {at: sum(map(bool, row[1:])) for at, row in rows.items()}
    usual = sorted(filled.values())[len(filled) * 3 // 4]
    wide = [at for at in rows if filled[at] > usual / 2 or not usual][:_MOST_TITLE_ROWS]
    if not (numeric and usual):
        return wide[0]
    # Export details and group names can be wide too. Of the rows of words before the numbers start, the header is
    # the one with the most different cells.
    has_numbers = {at: any(map(looks_numeric, _at(rows[at], numeric))) for at in wide}
    worded = list(itertools.takewhile(lambda at: not has_numbers[at], wide))
    for at in wide[1:]:
        # In a table of two columns, details such as "Rows, 40" look like its rows, and only a blank line tells.
        numbers_above = sum(has_numbers[above] for above in wide if above < at)
        is_under_details = at - 1 not in rows and (not worded or len(rows[at]) == 2) and numbers_above <= 1 and at < 10
        if is_under_details and not has_numbers[at] and not any(map(is_gap, _at(rows[at], numeric))):
            return at
    return max(
        worded, key=lambda at: len({cell for cell in rows[at] if not is_gap(cell)} - {rows[at][0]}), default=wide[0]
    )


def _is_data(rows: dict[int, list[str]], first: int, numeric: list[int]) -> bool:
    """Return whether a first row is values. Some headers are numbers too: years, item numbers, or 0, 1, 2."""
    cells = rows[first]
    numbers = [cell for cell in _at(cells, numeric) if not is_gap(cell)]
    if not numbers or not all(map(looks_numeric, numbers)) or _CORNER.fullmatch(cells[0]):
        return False
    below = [cell for at, row in rows.items() if at > first for cell in _at(row, numeric)]
    if 0 not in numeric and _are_far_above(numbers, below):
        return False
    if not all(cell.isdecimal() for cell in numbers):
        return True
    whole = [int(cell) for cell in numbers]
    are_years = whole == sorted(set(whole)) and all(map(_is_year, numbers)) and not all(map(_is_year, below))
    counts_up = len(whole) > 1 and whole[0] in (0, 1) and whole == list(range(whole[0], whole[0] + len(whole)))
    return not (are_years or (counts_up and (len(whole) > 5 or not all(cell.isdecimal() for cell in below))))


def _are_far_above(numbers: list[str], below: list[str]) -> bool:
    """Return whether a row rises steadily, and on another scale than the cells below it, as wavelengths do."""
    top, rest = (pl.Series(cells, dtype=pl.String).cast(pl.Float64, strict=False) for cells in (numbers, below))
    rises = len(top) > 2 and not top.has_nulls() and (top.diff() > 0).all()
    return rises and bool(rest.count()) and (rest.abs() * _ANOTHER_SCALE < top[0]).all()


def _is_year(cell: str) -> bool:
    return len(cell) == 4 and "1800" <= cell <= "2100"


def _is_units(cells: list[str], numeric: list[int]) -> bool:
    units = [cell for cell in _at(cells, numeric) if not is_gap(cell)]
    others = [cells[at] for at in set(range(len(cells))).difference(numeric) if not is_gap(cells[at])]
    has_units = len(units) > 1 and not any(map(looks_numeric, units)) and all(map(_UNIT.fullmatch, others))
    return has_units or not "".join(cells).strip("-")


def from_records(records: Iterator[Record], name: str, layout: Layout, separator: str | None = None) -> RawTable:
    """Return the table in all of a file's records. A row with too many or too few cells is an error."""
    width, lines, batches = len(layout.names), [], []
    # A separator at the end of the header makes a column that rows need not have.
    needed = width - (layout.names[-1] == f"Unnamed: {width - 1}")
    rows = (record for record in itertools.islice(records, layout.start, None) if any(map(str.strip, record[1])))
    while batch := list(itertools.islice(rows, _ROWS_AT_ONCE)):
        for line, cells in batch:
            if len(cells) < needed or (len(cells) > width and any(map(str.strip, cells[width:]))):
                raise _ragged(name, line, cells, width, separator)
            lines.append(line)
            cells += [""] * (width - len(cells))
        columns = zip(*(cells for _, cells in batch), strict=False)
        batches.append(pl.DataFrame([pl.Series(*pair, pl.String) for pair in zip(layout.names, columns, strict=False)]))
    frame = pl.concat(batches) if batches else pl.DataFrame(schema=dict.fromkeys(layout.names, pl.String))
    return RawTable(frame, name, lines, separator, layout.has_header, layout.notes)


def _ragged(name: str, line: int, cells: list[str], width: int, separator: str | None) -> InputError:
    advice = f"Put quotes around any cell that contains {separator!r}" if len(cells) > width else "Complete the line"
    shown = (separator or " ").join(cells)
    return InputError(
        f"Line {line} of {name} has {len(cells)} cell{'s' * (len(cells) != 1)}, and the table has {width} "
        f"column{'s' * (width != 1)}: {shown[:60] + '...' * (len(shown) > 60)!r}. {advice}, or remove it."
    )
