"""The options that every command on a table has. Most are the arguments of `Space`, under the same names."""

import csv
import functools
import inspect
import re
from collections.abc import Callable, Collection
from typing import Annotated, Any

import typer

from howfar.config import settings
from howfar.errors import InputError

File = Annotated[
    str, typer.Argument(metavar="FILE", help="A table, a saved space, a .npy array, or - for standard input.")
]
Output = Annotated[
    str | None,
    typer.Option("-o", "--output", metavar="NAME", help="Write to a .csv, .parquet, .json, .xlsx or .npy file."),
]
Ids = Annotated[list[str] | None, typer.Option("--for", metavar="ID", help="Only this row. May be repeated.")]

_TABLE_OPTIONS: list[tuple[str, Any, str | None, str]] = [
    ("--metric", str, "NAME", "A name, or one with parameters such as minkowski:p=1.5. [default: manhattan]"),
    ("--id", str, "COLUMN", "The column that names the rows. [default: found from the table]"),
    ("--no-id", bool, None, "Number the rows from 0."),
    ("--target", str, "COLUMN", "A column to keep out of the distance, because it is to be predicted."),
    ("--columns", list[str], "A,B", "Compare only these columns."),
    ("--ignore", list[str], "A,B", "Leave these columns out."),
    ("--kinds", list[str], "A=KIND", "What a column is, as in zip=category, tags=set or size=ordinal:S,M,L."),
    ("--weights", list[str], "A=2", "How many votes a column has. [default: 1]"),
    ("--scale", str, "HOW", "standard, minmax, robust, rank, log, unit or none. [default: standard]"),
    ("--missing", str, "HOW", "median, mean, knn, skip or error. [default: median]"),
    ("--undefined", str, "HOW", "Where a metric has no value: error, unrelated or nan."),
    ("--repeats", str, "HOW", "For rows that share an id: error, rows or aggregate. [default: error]"),
    ("--sample", int, "N", "Use only so many rows, chosen at random."),
    ("--seed", int, "S", "Which sample. [default: 0]"),
    ("--decimal", str, "MARK", "The decimal mark of numbers that read both ways, such as 1,234."),
    ("--dayfirst/--monthfirst", bool, None, "The order of dates that read both ways, such as 01/02/2024."),
    ("--sheet", str, "NAME", "Which sheet of a workbook. [default: the largest]"),
    ("--header/--no-header", bool, None, "Whether the first row holds names. [default: found from the file]"),
    ("--separator", str, "CHAR", "What stands between cells; or tab, or space. [default: found from the file]"),
    ("--encoding", str, "NAME", "How the text is encoded. [default: found from the file]"),
    ("--memory", str, "SIZE", "The most to work in, as in 500MB. [default: half of what is free]"),
    ("--quiet", bool, None, "Do not say what was decided about each column."),
]
_SHORT = {"--quiet": ["-q"]}


def takes_table_options(command: Callable[..., None], only: Collection[str] | None = None) -> Callable[..., None]:
    """Give a command the options above, but for any that it has itself. Those given reach it as the dict `options`.

    `only` names the ones to add, for a command that needs few of them.
    """
    own = [each for each in inspect.signature(command).parameters.values() if each.name != "options"]
    added = {}
    for flag, kind, metavar, text in _TABLE_OPTIONS:
        name = flag[2:].partition("/")[0].replace("-", "_")
        if name not in (each.name for each in own) and (only is None or name in (*only, "memory")):
            added[name] = option(name, [flag, *_SHORT.get(flag, ())], kind, metavar, text)

    @functools.wraps(command)
    def with_options(**arguments: Any) -> None:
        given = {name: arguments.pop(name) for name in added}
        options = _for_space({name: value for name, value in given.items() if value not in (None, [])})
        with settings(memory=options.pop("memory", None)):
            command(**arguments, options=options)

    return with_parameters(with_options, [*own, *added.values()])


def option(name: str, flags: list[str], kind: Any, metavar: str | None, text: str) -> inspect.Parameter:
    annotation = Annotated[kind | None, typer.Option(*flags, metavar=metavar, help=text, show_default=False)]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def with_parameters(command: Callable[..., None], parameters: list[inspect.Parameter]) -> Callable[..., None]:
    """Typer reads a command's options from its signature."""
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in parameters}
    return command


def _for_space(given: dict[str, Any]) -> dict[str, Any]:
    if given.pop("no_id", False):
        if "id" in given:
            raise InputError("--id and --no-id contradict each other. Keep one.")
        given["id"] = False
    for name in given.keys() & {"columns", "ignore"}:
        given[name] = [each.strip() for row in csv.reader(given[name], skipinitialspace=True) for each in row]
    if "kinds" in given:
        given["kinds"] = _pairs(given["kinds"], "--kinds", "zip=category")
    if "weights" in given:
        given["weights"] = {
            name: _number(text) for name, text in _pairs(given["weights"], "--weights", "age=2").items()
        }
    return given


def _pairs(texts: list[str], option: str, example: str) -> dict[str, str]:
    """Read "a=1,b=2". A comma starts a new pair only before another name, so a value may be a list."""
    pairs = {}
    for text in texts:
        for item in re.split(r",(?=[^,=]+=)", text) if text.count("=") > 1 else [text]:
            name, equals, value = item.rpartition("=")
            if not equals:
                raise InputError(f"Cannot read {option} {item!r}. Give a column and a value, as in {option} {example}.")
            pairs[name.strip()] = value
    return pairs


def _number(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text  # Space says what is wrong with it
