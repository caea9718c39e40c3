"""Dates and times as people write them. A format is worked out from one cell, and Polars applies it to them all."""

import re

import numpy as np
import polars as pl

from howfar.errors import InputError
from howfar.storage.cells import GAP_WORDS
from howfar.tables.column import DAY, Floats, Spelling, gap_cells
from howfar.tables.numerals import Parsed

_MONTH = (
    r"(?<![a-z])(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)(?![a-z])"
)
_CELL = re.compile(
    r"(?P<date>.*?)(?:(?P<between>^|T|,? )\d{1,2}:\d\d(?P<seconds>:\d\d(?:\.\d+)?)?(?P<half> ?[ap]m)?"
    r"(?P<zone> ?(?:z|utc|gmt|[-+]\d\d(?::?\d\d)?))?)?",
    re.IGNORECASE,
)
# The shapes of dates, with M for a month's name. Each {} in a format takes a separator, in order.
_SHAPES = [
    (re.compile(shape), formats)
    for shape, *formats in (
        (r"\d{4}([-/.])\d\d?(\1)\d\d?", "%Y{}%m{}%d"),
        (r"\d\d?([-/.])\d\d?(\1)\d{4}", "%d{}%m{}%Y", "%m{}%d{}%Y"),
        (r"\d\d?([-/])\d\d?(\1)\d\d", "%d{}%m{}%y", "%m{}%d{}%y"),
        (r"\d\d(\.)\d\d(\.)\d\d", "%d{}%m{}%y"),
        (r"\d\d?([-/. ]*)M([-/., ]*)\d{4}", "%d{}%B{}%Y"),
        (r"\d\d?([-/. ]*)M([-/., ]*)\d\d", "%d{}%B{}%y"),
        (r"M([-/. ]+)\d\d?([-/., ]+)\d{4}", "%B{}%d{}%Y"),
        (r"\d{4}([-/. ])M([-/. ])\d\d?", "%Y{}%B{}%d"),
        (r"(?:19|20)\d\d([-/])(?:0[1-9]|1[0-2])", "%Y{}%m"),
        (r"\d\d?([-/])(?:19|20)\d\d", "%m{}%Y"),
        (r"M([-/, ]+)\d{4}", "%B{}%Y"),
    )
]
_ORNAMENTS = r"(?i)^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +|(\d)(?:st|nd|rd|th)\b"
_MOST_FORMATS = 12
# Polars reads the 24 of 31/01/24 as a year of the first century if the format allows.
_YEAR_1000 = -30_610_224_000
_YEAR_2050, _CENTURY = 2_524_608_000, 36_525 * DAY


def formats_of(cell: str) -> list[str]:
    """Return the formats that a cell could have: none, one, or day first and then month first."""
    parts = _CELL.fullmatch(re.sub(_ORNAMENTS, r"\1", cell)) if len(cell) < 50 else None
    if parts is None:
        return []
    time = ""
    if parts["between"] is not None:
        time = parts["between"] + ("%I" if parts["half"] else "%H") + ":%M" + (":%S%.f" if parts["seconds"] else "")
        time += re.sub("(?i)[ap]m", "%p", parts["half"] or "") + re.sub(r"[-+].*", "%#z", parts["zone"] or "")
        if not parts["date"]:
            return [time]
    date = re.sub(_MONTH, "M", parts["date"].casefold())
    for shape, formats in _SHAPES:
        if found := shape.fullmatch(date):
            return [each.format(*found.groups()) + time for each in formats]
    return []


def may_be_dates(sample: list[str]) -> bool:
    few = sample[:: max(len(sample) // 16, 1)]
    return sum(map(bool, map(formats_of, few))) * 2 > len(few)


def read_dates(cells: pl.Series, known: Spelling, source: str) -> Parsed:
    """Return seconds from 1970. `known.dayfirst` settles dates that read both ways."""
    if cells.dtype in (pl.Date, pl.Datetime, pl.Time):
        return Parsed(_seconds(cells), None, known._replace(is_clock=cells.dtype == pl.Time))
    cells = cells.cast(pl.String).str.strip_chars().str.strip_suffix(".0")
    values, unread = np.full(len(cells), np.nan), np.arange(len(cells))
    dayfirst, is_clock, text = known.dayfirst if known.is_final else None, True, cells
    for attempt in range(_MOST_FORMATS):
        if attempt == 1:
            # Most columns are done by now, and do not pay for this.
            unread = unread[~gap_cells(text, GAP_WORDS)]
            text = cells[unread].str.replace_all(_ORNAMENTS, "$1")
        formats = next(filter(None, map(formats_of, filter(None, text.head(200)))), [])
        formats = [known.date_format] if known.date_format and not attempt else formats
        if not formats:
            continue
        readings = [_parse(text, each) for each in formats]
        if len(readings) == 2 and dayfirst is None and known.is_final:
            readings = [np.where(readings[0] == readings[1], readings[0], np.nan)]
        elif len(readings) == 2 and dayfirst is None:
            dayfirst = _is_day_first(readings, formats, text, known, source)
        found = readings[-1 if dayfirst is False else 0]
        if len(readings) == 2 and known.dayfirst is None and "%y" in formats[0]:
            _refuse_year_first(found, formats[0], text, source)
        values[unread], is_clock = found, is_clock and _is_clock(formats[0])
        if np.isnan(found).all() and attempt:
            break
        unread, text = unread[np.isnan(found)], text.filter(np.isnan(found))
        if not len(unread):
            break
    strays = np.zeros(len(cells), bool)
    strays[unread] = True
    spelling = known._replace(dayfirst=known.dayfirst if dayfirst is None else dayfirst, is_clock=is_clock)
    return Parsed(values, strays if strays.any() else None, spelling)


def _is_clock(form: str) -> bool:
    return form.startswith(("%H", "%I"))


def _parse(text: pl.Series, form: str) -> Floats:
    if form in ("%H:%M", "%H:%M:%S%.f"):  # a duration is written alike, and may pass 24 hours
        parts = text.str.extract_groups(r"^(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?$").struct.unnest()
        hours, minutes, rest = (part.cast(pl.Float64) for part in parts)
        return (hours * 3600 + minutes * 60 + rest.fill_null(0)).to_numpy()
    try:
        if _is_clock(form):
            return _seconds(text.str.to_time(form, strict=False))
        seconds = _seconds(text.str.to_datetime(form, time_unit="us", strict=False))
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{form!r} is not a date format ({error}). Write it as in '%d/%m/%Y'.") from None
    if "%y" in form:  # 57 is more often a year of birth than one to come
        return np.where(seconds >= _YEAR_2050, seconds - _CENTURY, seconds)
    return np.where(seconds < _YEAR_1000, np.nan, seconds)


def _seconds(moments: pl.Series) -> Floats:
    if moments.dtype == pl.Time:
        return np.asarray(moments.to_physical().to_numpy() / 1e9)
    return np.asarray(moments.dt.epoch("us").to_numpy() / 1e6)


def _refuse_year_first(found: Floats, day_first: str, text: pl.Series, source: str) -> None:
    """24-01-05 can start with its year. Read the other way, the days of a few years become thirty years."""
    year_first = re.sub("%d(.*)%y", r"%y\1%d", day_first)
    is_read = ~np.isnan(found)
    other = _parse(text, year_first)[is_read]
    if len(other) and np.ptp(other) * 2 < np.ptp(found[is_read]):
        raise InputError(
            f"Column {text.name!r} of {source} has dates such as {text[int(np.argmax(is_read))]!r}, which could start "
            f"with the year. If they do, pass kinds={ {text.name: 'date:' + year_first} }, and if not, dayfirst=True "
            "or dayfirst=False."
        )


def _is_day_first(
    readings: list[Floats], formats: list[str], text: pl.Series, known: Spelling, source: str
) -> bool | None:
    by_day, by_month = (~np.isnan(reading) for reading in readings)
    only_day, only_month = by_day & ~by_month, by_month & ~by_day
    if only_day.any() and only_month.any():
        examples = " and ".join(repr(text[int(np.argmax(only))]) for only in (only_day, only_month))
        raise InputError(
            f"Column {text.name!r} of {source} has both day-first and month-first dates, such as {examples}. Write "
            "them one way, or leave the column out with ignore=."
        )
    if only_day.any() or only_month.any():
        return bool(only_day.any())
    differs = by_day & (readings[0] != readings[1])
    if known.dayfirst is not None or not differs.any():
        return known.dayfirst
    if formats[0].startswith("%d."):  # nobody who writes points puts the month first
        return True
    raise InputError(
        f"Column {text.name!r} of {source} has dates such as {text[int(np.argmax(differs))]!r}, which could be day "
        "first or month first. Say which, with dayfirst=True or dayfirst=False."
    )
