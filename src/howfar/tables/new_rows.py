"""New rows, matched to the training rows' columns and read as those were."""

from typing import Any

from howfar.errors import InputError, suggest
from howfar.storage.reading import FileOptions
from howfar.tables import names, totals, wide
from howfar.tables.column import Column
from howfar.tables.parsing import Parser
from howfar.tables.repeats import aggregate
from howfar.tables.sources import Source, open_table
from howfar.tables.table import Table


def load_new_rows(data: Any, training: Table, needed: list[str]) -> Table:
    """Read the columns that a fitted space needs, each as its training column was read."""
    flat_is_row = len(needed) > 1 or hasattr(data, "iloc")
    data, plain = _without_plain_numbers(data, training, needed)
    rest = [name for name in needed if name not in plain]
    source = open_table(data, "the new rows", file_options_like(training), flat_is_row)
    parser = Parser(source.table, training.decimal)
    totals.drop(source.table, parser)
    table = parse_new_rows(source, parser, training, rest, align(source, training, rest))
    table.columns.update((name, plain[name]) for name in needed if name in plain)
    return aggregate(table) if training.is_aggregated and table.id_name else table


def file_options_like(training: Table) -> FileOptions:
    return FileOptions(header=True if training.has_header else None, encoding=training.encoding)


def parse_new_rows(source: Source, parser: Parser, training: Table, needed: list[str], found: dict[str, str]) -> Table:
    """`found` is what `align` returns."""
    raw = source.table
    cells = {name: raw.frame.get_column(found[name]) for name in needed}
    columns = {
        name: parser.read_like(each, training.columns[name]).given_as(each.dtype) for name, each in cells.items()
    }
    id_name = training.id_name if training.id_name in found else None
    labels, library = source.ids(id_name and found[id_name]), source.library or training.library
    return Table(columns, labels, raw.name, id_name, library=library, decimal=training.decimal)


def _without_plain_numbers(data: Any, training: Table, needed: list[str]) -> tuple[Any, dict[str, Column]]:
    """Return the rest of a wide frame of new rows, and its columns that need no parsing."""
    if len(needed) < 2 or not training.has_header:
        return data, {}
    likes = training.plain_numbers
    rest, taken, values = wide.take_numbers(data, likes)
    return rest, {
        name: Column(name, "number", "", row, None, likes[name]) for name, row in zip(taken, values, strict=True)
    }


def align(source: Source, training: Table, needed: list[str]) -> dict[str, str]:
    """Return the new rows' name for each training column that they have."""
    raw, present = source.table, dict.fromkeys(source.table.frame.columns)
    # A frame's columns 0, 1, 2 are names if the space has those names, and otherwise only positions.
    if not raw.has_header and not (source.library and set(needed) <= set(present)):
        inputs = [name for name in training.columns if name not in (training.id_name, training.target_name)]
        for layout in (list(training.columns), inputs, needed):
            if len(layout) == len(present) and set(layout) >= set(needed):
                return dict(zip(layout, present, strict=True))
        raise InputError(
            f"The columns of {raw.name} have no names, and number {len(present)}. The space was fitted on "
            f"{len(training.columns)}, of which it compares {len(needed)}. Give either number, or name the columns."
        )
    # A name that is another training column's, exactly, is never a misspelling.
    spare = [name for name in present if name not in training.columns]
    found = {
        name: name if name in present else names.match(name, spare)
        for name in (*needed, *filter(None, [training.id_name]))
    }
    if absent := [name for name in needed if found[name] is None]:
        hint = f" {suggest(absent[0], spare)}" if spare and "Did you" in suggest(absent[0], spare) else ""
        raise InputError(
            f"There is no column {', '.join(map(repr, absent[:5]))} in {raw.name}, and the space needs it.{hint} Add "
            "the column, with empty cells where there is no value."
        )
    return {name: theirs for name, theirs in found.items() if theirs is not None}
