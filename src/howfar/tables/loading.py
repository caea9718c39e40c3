"""From a path, a frame or an array to a judged Table."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from howfar.errors import InputError, check_choice
from howfar.storage.reading import FileOptions
from howfar.tables import ids, names, totals, wide
from howfar.tables.column import Column, Variety, gap_cells
from howfar.tables.declared import Declared, read_kinds
from howfar.tables.judge import is_whole, judge, obey
from howfar.tables.parsing import Parser
from howfar.tables.places import pair_places
from howfar.tables.repeats import REPEATS, settle_repeats
from howfar.tables.sources import Source, open_table
from howfar.tables.table import Table

_SHORTEST_SERIES = 20


@dataclass(frozen=True)
class TableOptions:
    """What a user says about a table. See `Space` for each."""

    id: Any = None
    target: Any = None
    columns: Any = None
    ignore: Any = ()
    kinds: Any = None
    repeats: str = "error"
    decimal: str | None = None
    dayfirst: bool | None = None
    file: FileOptions = FileOptions()  # noqa: RUF009 (immutable)

    def __post_init__(self) -> None:
        check_choice("repeats", self.repeats, REPEATS)
        check_choice("decimal", self.decimal, (".", ",", None))


def load_table(data: Any, options: TableOptions) -> Table:
    source = open_table(data, "the table", options.file)
    parser = Parser(source.table, options.decimal, options.dayfirst)
    totals.drop(source.table, parser)
    table = judge_table(source._replace(row_labels=None) if options.id is False else source, parser, options)
    is_known_unique = table.id_name is not None and table.columns[table.id_name].reason.endswith(ids.ALL_DIFFERENT)
    return table if is_known_unique and options.repeats == "error" else settle_repeats(table, options.repeats)


def judge_table(source: Source, parser: Parser, options: TableOptions) -> Table:
    """Decide what each column is, and parse it. Ids may still repeat."""
    raw = source.table
    if raw.frame.is_empty():
        raise InputError(f"There are no rows in {raw.name}. Give a table with two or more.")

    present = {cells.name: cells for cells in raw.frame.get_columns()}
    declared = read_kinds(options.kinds, present)
    target = _role("target", options.target, declared, present)
    chosen = None if options.columns is None else _names(options.columns, present, "columns")
    left_out = dict.fromkeys(_names(options.ignore, present, "ignore"), "as given")
    left_out |= {name: "as given" for name, (kind, _) in declared.items() if kind == "ignored"}
    types = {name: cells.dtype for name, cells in present.items()}
    plain = wide.measurements(raw.frame, types)
    taken = {*left_out, target, *(name for name in plain if not names.says_id(name))}
    id_name, id_reason, labels = _choose_id(source, parser.varieties, options, declared, chosen, taken)
    if id_name is not None and id_name == target:
        raise InputError(f"Column {target!r} cannot be both the id and the target. Name two columns.")
    if chosen is not None:
        left_out = dict.fromkeys(present.keys() - set(chosen), "not among the columns given") | left_out

    if labels.has_nulls():
        raise InputError(
            f"Column {id_name!r} is the id, and is empty in {raw.where(labels.is_null().arg_true()[0])}. Fill it, "
            "or pass id=False to number the rows."
        )
    columns = {}
    for name, cells in present.items():
        if name == id_name:
            columns[name] = Column.of_ids(name, labels, id_reason)
        elif name in left_out and name != target:
            columns[name] = Column.of_gaps(name, gap_cells(cells), "ignored", left_out[name])
        elif name in declared and declared[name].kind != "target":
            columns[name] = obey(cells, declared[name], parser)
        elif name in plain:
            columns[name] = plain[name]
        else:
            columns[name] = _judged(cells, parser, is_wanted=name == target or chosen is not None)
    places = [name for name in declared if columns[name].kind == "place"]
    columns |= pair_places({name: column for name, column in columns.items() if name != target}, places)
    if (raw.lines or raw.separator) and not raw.has_header and chosen is None and not (target or declared):
        columns |= _label_of_series(list(columns.values()))
    return Table(
        {name: each if each is plain.get(name) else each.given_as(types[name]) for name, each in columns.items()},
        labels,
        raw.name,
        id_name,
        target,
        has_header=raw.has_header,
        library=source.library or "polars",
        notes=tuple(raw.notes),
        decimal=options.decimal,
        encoding=options.file.encoding,
    )


def listed(given: Any) -> list[Any]:
    """Return what an option names, which may be nothing, one column or several."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given] * (given is not None)


def _names(given: Any, present: Collection[str], option: str) -> list[str]:
    return [names.find(name, present, option) for name in listed(given)]


def _role(role: str, given: Any, declared: dict[str, Declared], present: Collection[str]) -> str | None:
    """Return the one column that is the id or the target, by its own option or by kinds=."""
    named = {name for name, (kind, _) in declared.items() if kind == role}
    if given is not None and given is not False:
        named.update(_names(given, present, role))
    if len(named) > 1:
        raise InputError(f"Only one column can be the {role}, and {sorted(named)} are given. Keep one.")
    return named.pop() if named else None


def _choose_id(
    source: Source,
    varieties: Mapping[str, Variety],
    options: TableOptions,
    declared: dict[str, Declared],
    chosen: list[str] | None,
    taken: set[Any],
) -> ids.Choice:
    frame, index = source.table.frame, source.row_labels
    if given := _role("id", options.id, declared, frame.columns):
        return ids.Choice(given, "as given", source.ids(given))
    if options.id is False:
        return ids.Choice(None, "", source.ids(None))
    # A column that is asked for is there to be compared. A lone column of names can be both.
    compared = {name for name in chosen or () if not names.says_id(name)} if len(chosen or ()) > 1 else set()
    settled = taken | declared.keys() | compared
    candidates = [name for name in frame.columns if name not in settled]
    if not source.table.has_header:
        candidates = [name for name in candidates[:1] if frame[name].dtype == pl.String]
    has_own_index = index is not None and (bool(index.name) or not index.dtype.is_integer())
    if options.repeats == "aggregate" and not has_own_index:
        # Where rides have ids of their own, those are not what the user wants to combine by.
        repeating = [name for name in candidates if names.says_id(name) and frame[name].n_unique() < len(frame)]
        if found := ids.guess_repeating_id(frame, repeating, varieties, is_expected=True):
            return found
    found = ids.guess_id(source.table, candidates, by_name_only=has_own_index)
    if found is None and not has_own_index:
        found = ids.guess_repeating_id(frame, candidates, varieties, is_expected=options.repeats != "error")
    return found or ids.Choice(None, "", source.ids(None))


def _judged(cells: pl.Series, parser: Parser, is_wanted: bool) -> Column:
    column = judge(cells, parser)
    if is_wanted and column.kind == "ignored" and column.labels is not None:
        return column.as_kind("category", f"asked for, though it looks like {column.reason}")
    return column


def _label_of_series(columns: list[Column]) -> dict[str, Column]:
    """Archives of time series have no header, and put each series' class before it."""
    first, *rest = columns
    if len(rest) < _SHORTEST_SERIES or first.kind not in ("number", "flag") or not is_whole(first.numbers()):
        return {}
    are_measured = sum(column.kind == "number" and not is_whole(column.values) for column in rest) > 0.9 * len(rest)
    if not are_measured or len(np.unique(first.values)) == len(first.values):
        return {}
    reason = f"whole numbers before a series, so probably its label; to use it pass target={first.name!r}"
    return {first.name: Column.of_gaps(first.name, first.gaps(), "ignored", reason)}
