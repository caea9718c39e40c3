"""Excel and OpenDocument workbooks."""

import io
from collections.abc import Iterator
from datetime import timedelta

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from howfar.errors import InputError, suggest
from howfar.storage.layout import RawTable, Record, find_layout, from_records, head_of

_EXACT_DIGITS = 1e15


def read_workbook(data: bytes, name: str, *, sheet: str | int | None, header: bool | None) -> RawTable:
    """Read one sheet: by name, by position from 0, or else the visible one with the most cells."""
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        visible = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
        candidates = visible if sheet is None else [_find_sheet(sheet, book.sheet_names, name)]
        sheets = (book.get_sheet_by_name(each, load_merged_cells=False) for each in candidates)
        chosen = max(sheets, key=lambda each: each.height * each.width)
    except CalamineError as error:
        raise InputError(f"Cannot read {name} as a workbook ({error}). Unzip it, or save it again as .xlsx.") from None
    grid = chosen.to_python()

    def records() -> Iterator[Record]:
        first_line = chosen.start[0] + 1 if chosen.start else 1
        return ((line, list(map(_text, row))) for line, row in enumerate(grid, first_line))

    name = f"{name}, sheet {chosen.name!r}"
    head = head_of(records(), lambda record: len(record[1]))
    # Without real fractions, any 1.234 is text that was pasted in, and is as doubtful as in a file with semicolons.
    has_fractions = any(type(cell) is float and not cell.is_integer() for row in grid for cell in row)
    table = from_records(records(), name, find_layout(head, name, header), None if has_fractions else ";")
    if others := [each for each in candidates if each != chosen.name]:
        listed = ", ".join(map(repr, others))
        table.notes.insert(0, f"Read the largest sheet, {chosen.name!r}. For another ({listed}), pass sheet=.")
    return table


def _find_sheet(sheet: str | int, names: list[str], file: str) -> str:
    spellings = {str(position): name for position, name in enumerate(names)} | {name.casefold(): name for name in names}
    if str(sheet).casefold() not in spellings:
        raise InputError(f"{file} has no sheet {sheet!r}. {suggest(sheet, names)}")
    return spellings[str(sheet).casefold()]


def _text(cell: object) -> str:
    """Return a cell as a CSV file would have it, with every digit. A sheet stores 12 as 12.0."""
    if type(cell) is float and cell.is_integer() and abs(cell) < _EXACT_DIGITS:
        return str(int(cell))
    if isinstance(cell, timedelta):  # which Python would write with "1 day"
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    return str(cell)
