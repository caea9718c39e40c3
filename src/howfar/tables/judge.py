"""Decide what a column is, from its name and its cells, and say why."""

import math
from dataclasses import replace

import numpy as np
import polars as pl

from howfar.errors import InputError
from howfar.storage.cells import GAP_WORDS
from howfar.tables import names
from howfar.tables.column import LIST_SEPARATOR, TRUTH, Column, Floats, Spelling, gap_cells
from howfar.tables.dates import may_be_dates
from howfar.tables.declared import Declared
from howfar.tables.numerals import Parsed, may_be_numbers, probe, starts_with_plain_numbers
from howfar.tables.parsing import Parser

# With fewer rows, values that occur once say nothing about a column.
ENOUGH_ROWS = 20
# A column of ids is a grouping, such as the shop, if its values occur this often on average.
_GROUP_SIZE = 4
_SENTENCE_WORDS = 4
# Numbers mixed with words, such as 1, 2 and 3+, are levels if there are no more than this.
_MOST_MIXED_LEVELS = 15
_SHORTEST_PHONE = 100_000
_FIRST_LOOK = 100
_LIKE_AN_ID = "named like an id"
_LARGEST_EXACT = 2.0**53
_COMPACT_DATE = Spelling(date_format="%Y%m%d")


def judge(cells: pl.Series, parser: Parser) -> Column:
    """Return a column with its likeliest kind. Whether it varies is a question for the rows that are fitted."""
    dtype = cells.dtype
    if cells.name.startswith(("__index_level_", "__null_dask_index_")):
        return Column.of_gaps(cells.name, gap_cells(cells), "ignored", "row labels that pandas or Dask saved")
    if dtype.is_numeric() or dtype == pl.Duration:
        return _numbers(cells, parser.numbers(cells, Spelling()), parser)
    if isinstance(dtype, pl.Enum) and len(dtype.categories) > 2:
        order = tuple(dtype.categories)
        return parser.read(cells, "ordinal", Spelling(order=order), f"an ordered category: {_chain(order)}")
    if dtype in (pl.Date, pl.Datetime, pl.Time):
        return _dates(cells, parser.dates(cells, Spelling()), parser)
    if isinstance(dtype, pl.List) and (dtype.inner in (pl.String, pl.Categorical) or dtype.inner.is_integer()):
        return parser.read(cells, "set", Spelling(separator=LIST_SEPARATOR), "lists of items")
    if dtype.is_nested() or dtype in (pl.Binary, pl.Object):
        return Column.of_gaps(cells.name, gap_cells(cells), "ignored", f"{dtype} values, which cannot be compared")

    if dtype == pl.String and starts_with_plain_numbers(cells):  # the usual case, which needs no closer look
        parsed = parser.numbers(cells, Spelling())
        if parsed.strays is None:
            return _numbers(cells, parsed, parser)
    cells = cells.cast(pl.String)
    sample = probe(cells)
    if not sample:
        return _text(cells, sample, parser)
    if may_be_dates(sample) and not names.says_id(cells.name):
        parsed = parser.dates(cells, Spelling())
        if _is_mostly_read(parsed):
            return _dates(cells, parsed, parser)
    if may_be_numbers(sample) and dtype not in (pl.Categorical, pl.Enum):
        parsed = parser.numbers(cells, Spelling())
        if parsed.strays is None:
            return _numbers(cells, parsed, parser)
        if _is_mostly_read(parsed) and not _code_reason(cells, parsed.values):
            return _numbers_and_words(cells, parsed, parser, sample)
    return _text(cells, sample, parser)


def obey(cells: pl.Series, declared: Declared, parser: Parser) -> Column:
    """Return a column as the kind that the user gave."""
    kind, spelling = declared
    if kind == "ordinal" and not spelling.order:
        found = judge(cells, parser)
        if found.kind in ("number", "ordinal"):
            return found
        raise InputError(
            f"Column {cells.name!r} needs its order. Give the levels from low to high, as in "
            f"kinds={ {cells.name: 'ordinal:low,middle,high'} }."
        )
    if (
        kind == "date"
        and not spelling.date_format
        and _are_compact_dates(cells.cast(pl.Float64, strict=False).to_numpy())
    ):
        spelling = spelling._replace(date_format=_COMPACT_DATE.date_format)
    column = parser.read(cells, kind, spelling, f"as given: {_chain(spelling.order)}" if spelling.order else "as given")
    if kind == "flag" and len(levels := column.levels()) > 2 and not TRUTH.keys() >= set(levels):
        raise InputError(f"Column {cells.name!r} has {len(levels):,} levels, and a flag has two. Make it a category.")
    if kind in ("number", "date", "place") and column.gaps().all() and not gap_cells(cells, GAP_WORDS).all():
        raise InputError(f"Column {cells.name!r} has no cell that reads as a {kind}. Give it another kind.")
    return column


def is_whole(values: Floats) -> bool:
    if len(values) and math.isfinite(values[0]) and values[0] % 1:
        return False
    return not any((np.floor(part) < part).any() for part in (values[:_FIRST_LOOK], values))


def has_leading_zeros(cells: pl.Series) -> bool:
    if cells.dtype != pl.String:
        return False
    return bool(cells.filter(cells.str.starts_with("0")).str.contains(r"^0\d+\s*$").any())


def words_per_cell(sample: list[str]) -> float:
    return sum(len(cell.split()) for cell in sample) / max(len(sample), 1)


def _chain(order: tuple[str, ...]) -> str:
    return " < ".join(order if len(order) <= 8 else (*order[:3], "...", order[-1]))


def _is_mostly_read(parsed: Parsed) -> bool:
    return parsed.strays is None or bool(parsed.strays.sum() <= np.count_nonzero(~np.isnan(parsed.values)))


def _are_compact_dates(values: Floats) -> bool:
    present = values[~np.isnan(values)]
    return bool(len(present) and ((present > 1800_00_00) & (present < 2200_00_00) & (present % 10_000 <= 1231)).all())


def _dates(cells: pl.Series, parsed: Parsed, parser: Parser) -> Column:
    spelling = parsed.spelling
    order = "" if spelling.dayfirst is None else ", day first" if spelling.dayfirst else ", month first"
    return parser.accept(cells, parsed, "date", "times of day" if spelling.is_clock else f"dates{order}")


def _numbers(cells: pl.Series, parsed: Parsed, parser: Parser) -> Column:
    values, spelling = parsed.values, parsed.spelling
    low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
    if 0 <= low <= high <= 1 and is_whole(values) and not spelling.unit:
        return Column.of_zeros_and_ones(cells.name, values)
    if names.says_date(cells.name) and _are_compact_dates(values):
        as_dates = parser.dates(cells, _COMPACT_DATE)
        if as_dates.strays is None:
            return _dates(cells, as_dates, parser)
    if low <= high and (reason := _code_reason(cells, values)):
        return _codes(Column.of_text(cells, "category"), reason, parser)
    details = [f"in {spelling.unit}"] * bool(spelling.unit) + ["with a decimal comma"] * (spelling.decimal == ",")
    return parser.accept(cells, parsed, "number", " ".join(["numbers", *details]))


def _code_reason(cells: pl.Series, values: Floats) -> str | None:
    """Return why some numbers are labels and not amounts, if they are."""
    if not is_whole(values[:_FIRST_LOOK]):
        return None
    name, low, reason = cells.name, np.fmin.reduce(values), None
    if _is_named_like_an_id(cells) or (names.says_serial(name) and low >= 1):
        reason = _LIKE_AN_ID
    elif (low >= 0 and names.says_code(name)) or (low >= _SHORTEST_PHONE and names.says_phone(name)):
        reason = "named like a code"
    elif low >= 0 and has_leading_zeros(cells):
        reason = "written with leading zeros"
    elif low >= _LARGEST_EXACT and not (cells.dtype.is_float() or names.says_measure(name)):
        reason = "too long for an amount" if cells.cast(pl.String).str.contains(r"^\s*\d+\s*$").any() else None
    return reason if reason and is_whole(values) else None


def _is_named_like_an_id(cells: pl.Series) -> bool:
    """An "index" or a "NO" that repeats is a measurement. An unnamed row number repeats where files were joined."""
    name = cells.name
    is_row_number = names.says_row_number(name) and (name.startswith("Unnamed") or cells.n_unique() == len(cells))
    return is_row_number or names.says_id(name)


def _codes(column: Column, why: str, parser: Parser) -> Column:
    variety, is_id = parser.variety(column), why == _LIKE_AN_ID
    rows, distinct, is_bare_id = variety.rows, variety.distinct, names.plain(column.name) == "id"
    if is_id and (distinct * _GROUP_SIZE > rows >= ENOUGH_ROWS or distinct == rows or is_bare_id):
        return column.as_kind("ignored", f"an id or a counter, not a measurement: {why}, with {distinct:,} values")
    if rows >= ENOUGH_ROWS and variety.is_mostly_single:
        return column.as_kind("ignored", f"codes that mostly occur once: {why}")
    return column.as_kind("category", f"{variety.levels or len(column.levels()):,} codes, not amounts: {why}")


def _numbers_and_words(cells: pl.Series, parsed: Parsed, parser: Parser, sample: list[str]) -> Column:
    """A few words among numbers are mistakes. Many different ones make codes, and recurring ones make levels."""
    strays = cells.filter(pl.Series(parsed.strays))
    words = strays.value_counts(name="#")["#"].to_numpy()
    distinct = len(words) + len(np.unique(parsed.values[~np.isnan(parsed.values)]))
    are_levels = distinct <= _MOST_MIXED_LEVELS and words.min() >= max(3, len(cells) / 100)
    are_codes = len(words) > max(3, distinct / 5) and words.sum() > len(cells) / 10
    if not (are_levels or are_codes):
        return parser.accept(cells, parsed, "number", "")
    column, example = _text(cells, sample, parser), strays[0][:40]
    parser.warn(
        f"Column {cells.name!r} mixes numbers with text such as {example!r}, so it is "
        f"{'left out' if column.kind == 'ignored' else 'a category'}. To read the text as gaps, pass "
        f"kinds={ {cells.name: 'number'} }."
    )
    return replace(column, reason=f"{column.reason}; numbers mixed with text such as {example!r}")


def _text(cells: pl.Series, sample: list[str], parser: Parser) -> Column:
    column, name = Column.of_text(cells, "category"), cells.name
    if sample and _is_named_like_an_id(cells):
        return _codes(column, _LIKE_AN_ID, parser)
    variety, words = parser.variety(column), words_per_cell(sample)
    is_varied = variety.is_mostly_single
    is_named_prose = names.says_prose(name) and (words >= 3 or (is_varied and words > 1))
    if (is_varied and words >= _SENTENCE_WORDS) or is_named_prose:
        return column.as_kind("ignored", "free text")
    if is_varied and variety.rows >= ENOUGH_ROWS:
        return column.as_kind("ignored", f"free text or names: most of its {variety.distinct:,} values occur once")
    if names.says_person(name) and variety.distinct >= ENOUGH_ROWS:
        return column.as_kind("ignored", "names, and namesakes are no more alike than others")
    levels = column.levels()
    if len(levels) > 2 and not TRUTH.keys() >= set(levels):
        are_lists = sum("|" in cell for cell in sample) * 4 > len(sample)
        hint = f"; for lists of items, pass kinds={ {name: 'set'} }" if are_lists else ""
        return column.as_kind("category", f"{variety.levels or len(levels):,} levels{hint}")
    return column.as_kind("flag", "two levels" if len(levels) > 1 else "one level, or a gap")
