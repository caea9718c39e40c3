"""Which column names the rows, and which row a name means."""

import numbers
import string
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from howfar.errors import InputError, suggest
from howfar.once import once
from howfar.storage.layout import RawTable
from howfar.tables import names
from howfar.tables.column import Flags, Positions, Variety
from howfar.tables.dates import may_be_dates
from howfar.tables.judge import ENOUGH_ROWS, has_leading_zeros, is_whole, words_per_cell
from howfar.tables.numerals import are_amounts, probe, starts_with_plain_numbers
from howfar.tables.sampling import Sample

ALL_DIFFERENT = ", and different in every row"
# Fewer different texts than this in a first column may be a coincidence.
_ENOUGH_NAMES = 5
_LONGEST_NAME_WORDS = 6
_ACCOUNT_DIGITS = 8
_MOST_TO_SUGGEST_FROM = 20_000


class Choice(NamedTuple):
    """The column that names the rows, why it is taken to, and the ids in it."""

    name: str | None
    reason: str
    ids: pl.Series


def as_ids(cells: pl.Series) -> pl.Series:
    """Return ids as they were written, with null for a blank. They are integers if that changes none of them."""
    if cells.dtype.is_integer():
        return cells
    if cells.dtype.is_float() and not unlike_integers(cells).any():
        return cells.cast(pl.Int64)
    if cells.dtype == pl.String and (whole := _as_integers(cells)) is not None:
        return whole
    text = as_written(cells.fill_nan(None) if cells.dtype.is_float() else cells)
    return text if (whole := _as_integers(text)) is None else whole


def _as_integers(text: pl.Series) -> pl.Series | None:
    if len(text) and not (text[0] or "").lstrip("-").isdecimal():
        return None
    whole = text.cast(pl.Int64, strict=False)
    # Only a sign or a zero at the start could be lost.
    return None if whole.has_nulls() or unlike_integers(text.filter(text < "1")).any() else whole


def as_written(cells: pl.Series) -> pl.Series:
    text = cells.cast(pl.String).str.strip_chars()
    return text.replace("", None) if (text == "").any() else text


def unlike_integers(cells: pl.Series) -> Flags:
    """Return which floats or texts would change if they were integers."""
    whole = cells.cast(pl.Int64, strict=False)
    is_changed = whole.cast(cells.dtype).ne_missing(cells)
    return (is_changed | (cells.abs() >= 2**53).fill_null(False) if cells.dtype.is_float() else is_changed).to_numpy()


def guess_id(raw: RawTable, candidates: list[str], by_name_only: bool) -> Choice | None:
    """Return the column that names the rows, and why. Its values must all differ."""
    frame, first = raw.frame, raw.frame.columns[0]
    # Each test has the columns that it is for, since looking at cells is slow in a wide table.
    tests: list[tuple[Iterable[str], Callable[[pl.Series], bool], str]] = [
        (filter(names.says_id, candidates), _is_named_id, "named like an id"),
        (filter(names.says_row_number, candidates), _is_row_number, "a row number or label"),
        (filter(names.says_label, candidates), _is_named_label, "named like a label"),
        ({first}.intersection(candidates), partial(_is_first_label, positions=raw.positions), "the first column"),
        (candidates, _is_token, "codes"),
    ]
    for among, test, reason in tests[: 2 if by_name_only else None]:
        for name in among:
            dtype = (cells := frame.get_column(name)).dtype
            if (dtype.is_numeric() or dtype in (pl.String, pl.Categorical)) and test(cells):
                ids = as_ids(cells)
                if not ids.has_nulls() and _are_all_different(ids):
                    return Choice(name, reason + ALL_DIFFERENT, ids)
    return None


def guess_repeating_id(
    frame: pl.DataFrame, candidates: list[str], varieties: Mapping[str, Variety], is_expected: bool
) -> Choice | None:
    """Return a column that is meant to name the rows although it repeats, and not to group them as a shop's does."""
    for name in filter(names.says_id, candidates):
        cells = frame[name]
        if cells.dtype.is_nested() or not _is_named_id(cells) or (ids := as_ids(cells)).has_nulls():
            continue
        distinct = varieties[name].distinct / varieties[name].rows if name in varieties else ids.n_unique() / len(ids)
        seldom_repeats = distinct > 0.5 if name == frame.columns[0] else distinct > 0.95 and len(ids) > 100
        if is_expected or names.plain(name) == "id" or seldom_repeats:
            return Choice(name, "named like an id", ids)
    return None


def _are_all_different(ids: pl.Series) -> bool:
    rise = ids.dtype.is_integer() and bool(((values := ids.to_numpy())[1:] > values[:-1]).all())
    return rise or ids.n_unique() == len(ids)


def _whole_numbers(cells: pl.Series) -> pl.Series | None:
    written = cells if cells.dtype.is_numeric() else cells.cast(pl.String).str.strip_chars()
    values = written.cast(pl.Float64, strict=False).fill_nan(None)
    return values if not values.has_nulls() and is_whole(values.to_numpy()) else None


def _sample_of_text(cells: pl.Series) -> list[str]:
    """Return some of a column's cells if they are words, and none if they are numbers or dates."""
    sample = [] if cells.dtype.is_numeric() else probe(cells.cast(pl.String))
    return [] if are_amounts(sample) or may_be_dates(sample) else sample


def _is_named_id(cells: pl.Series) -> bool:
    # A name can end in "id" by chance, and then fractions give it away.
    if names.words(cells.name)[-1] == "id":
        return True
    return is_whole(cells.cast(pl.String).cast(pl.Float64, strict=False).to_numpy())


def _is_row_number(cells: pl.Series) -> bool:
    return _whole_numbers(cells) is not None or (not cells.dtype.is_numeric() and bool(_sample_of_text(cells)))


def _is_named_label(cells: pl.Series) -> bool:
    if names.says_serial(cells.name):
        return _whole_numbers(cells) is not None or bool(_sample_of_text(cells))
    return bool(_sample_of_text(cells))


def _is_first_label(cells: pl.Series, positions: Sequence[int] | None) -> bool:
    """A measurement can differ in every row too, so numbers must count the rows or look like account numbers."""
    if sample := _sample_of_text(cells):
        are_numbered = len({cell.rstrip(string.digits) for cell in sample}) == 1  # as C1, C2 and C3 are
        is_evident = len(cells) >= _ENOUGH_NAMES or are_numbered or names.says_key(cells.name)
        return is_evident and words_per_cell(sample) <= _LONGEST_NAME_WORDS
    if (whole := _whole_numbers(cells)) is None:  # codes such as 007, 0E0 and A9 mostly look like numbers
        return cells.dtype == pl.String and names.says_code(cells.name)
    if len(cells) < ENOUGH_ROWS:
        return False
    if has_leading_zeros(cells) or names.says_code(cells.name):
        return True
    values = whole.to_numpy()
    offsets = values - (np.arange(len(values)) if positions is None else positions)
    counts_rows = offsets[0] in (0, 1) and bool((offsets == offsets[0]).all())
    shortest, longest = (len(str(int(end))) for end in (max(values.min(), 0), values.max()))
    is_account = shortest == longest >= _ACCOUNT_DIGITS
    return (counts_rows or is_account) and not (names.says_measure(cells.name) or names.says_date(cells.name))


def _is_token(cells: pl.Series) -> bool:
    if cells.dtype.is_numeric() or len(cells) < ENOUGH_ROWS or starts_with_plain_numbers(cells):
        return False
    sample = _sample_of_text(cells)
    return len(set(sample)) == len(sample) > 0 and words_per_cell(sample) == 1


def as_text(ids: pl.Series) -> pl.Series:
    return pl.Series([str(each) for each in ids], dtype=pl.String) if ids.dtype == pl.Object else ids.cast(pl.String)


def numbered(ids: pl.Series, first: int = 0) -> pl.DataFrame:
    return pl.DataFrame({"row": np.arange(first, first + len(ids)), "id": as_text(ids)})


def matching(rows: pl.DataFrame, wanted: pl.Series) -> pl.DataFrame:
    return rows.filter(pl.col("id").is_in(wanted.implode()))


class Lookup:
    """Finds rows by id. An id is matched by how it is written, so 7 and "7" are one id, and "007" is another."""

    def __init__(self, ids: pl.Series) -> None:
        self._ids = ids

    @once
    def _rows(self) -> pl.DataFrame:
        return numbered(self._ids)

    def __len__(self) -> int:
        return len(self._ids)

    def _matching(self, wanted: pl.Series) -> pl.DataFrame:
        return matching(self._rows, wanted)

    def positions(self, ids: Any) -> Positions:
        """Return the rows of one id or several, in the order given. A repeated id gives all its rows."""
        if isinstance(ids, Sample):
            return ids.positions(len(self))
        many = ids if isinstance(ids, Iterable) and not isinstance(ids, str) else [ids]
        wanted = pl.DataFrame({"id": [self.spelled(each) for each in many]}, {"id": pl.String})
        found = wanted.join(self._matching(wanted["id"]), on="id", how="left", maintain_order="left_right")
        if found["row"].has_nulls():
            absent = found.filter(pl.col("row").is_null())["id"][0]
            raise InputError(f"No row has the id {absent!r}. {suggest(absent, self._likeliest(absent), most=5)}")
        return found["row"].to_numpy().astype(np.int64)

    def are_all_ids(self, given: Any) -> bool:
        """Return whether what was given as something else is an id, or a list of them."""
        many = given if isinstance(given, list) else [given]
        are_plain = bool(many) and all(isinstance(each, str | numbers.Integral) for each in many)
        wanted = set(map(self.spelled, many)) if are_plain else set()
        return are_plain and wanted <= set(self._matching(pl.Series(list(wanted)))["id"])

    def position(self, one: Any) -> int:
        rows = self.positions([one])
        if len(rows) > 1:
            raise InputError(
                f"{len(rows):,} rows have the id {one!r}. To combine them pass repeats='aggregate', or to number the "
                "rows pass id=False."
            )
        return int(rows[0])

    def spelled(self, one: Any) -> str:
        """Return an id as the text that it is matched by."""
        is_whole_float = isinstance(one, numbers.Real) and float(one).is_integer() and self._ids.dtype.is_integer()
        return str(int(one)) if is_whole_float else str(one).strip()

    def _likeliest(self, absent: str) -> list[str]:
        ids = self._rows["id"].to_list()
        if len(ids) <= _MOST_TO_SUGGEST_FROM:
            return ids
        from rapidfuzz import fuzz, process

        return [found for found, _, _ in process.extract(absent, ids, scorer=fuzz.ratio, processor=str.casefold)]


class NumberedLookup(Lookup):
    """For rows that go by their positions, which need not be listed."""

    def __init__(self, count: int) -> None:
        super().__init__(pl.Series(np.arange(min(count, _MOST_TO_SUGGEST_FROM))))
        self._count = count

    def __len__(self) -> int:
        return self._count

    def _matching(self, wanted: pl.Series) -> pl.DataFrame:
        rows = wanted.cast(pl.Int64, strict=False).unique()
        rows = rows.filter(rows.is_between(0, self._count - 1))
        return pl.DataFrame({"row": rows, "id": rows.cast(pl.String)})
