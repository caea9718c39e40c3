"""What a command's FILE becomes: a table is fitted, a saved space is loaded, and arrays are plain maths."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from howfar.cli.messages import report_decisions
from howfar.errors import InputError

if TYPE_CHECKING:
    from howfar.tables.search import Side
    from howfar.tables.searchable import Searchable
    from howfar.tables.space import Space

_FOR_ARRAYS = ("metric", "missing", "undefined")
_PLAIN: dict[str, Any] = {"metric": "euclidean", "scale": "none", "missing": "error"}
_FOR_SAVED_SPACES = ("metric", "scale", "missing", "weights", "undefined", "target")


def open_space(file: str, options: dict[str, Any]) -> "Space":
    from howfar.storage.saved import is_saved
    from howfar.tables.plain import holds_arrays, holds_vectors, refuse_channels, shape_of_a_row, vectors_as_table
    from howfar.tables.space import Space

    options = dict(options)
    is_quiet = options.pop("quiet", False)
    if is_saved(file):
        _refuse_others(
            options, _FOR_SAVED_SPACES, f"{file} is a saved space, whose columns were settled by `howfar fit`"
        )
        space = Space.load(file, library="polars")
        space = space.refit(**options) if options else space
    elif holds_arrays(file):
        refuse_channels(rows := _read_array(file, options))
        kinds: dict[Any, str] = dict.fromkeys(range(shape_of_a_row(rows)[0]), "number")
        space = Space(getattr(rows, "values", file), kinds=kinds, **_PLAIN | options)
    elif "columns" not in options and holds_vectors(file):
        table = vectors_as_table(file, options.pop("id", None))
        kinds = {name: "number" for name in table.columns if name != "id"}
        space = Space(table, kinds=kinds, id="id" if "id" in table else False, **_PLAIN | options)
    else:
        space = Space(file, **options)
    if not is_quiet:
        report_decisions(space)
    return space


def open_rows(file: str, options: dict[str, Any], metrics: Sequence[str] = ()) -> list["Searchable"]:
    """Return the file's rows under each of `metrics`, or under the one in `options`. The file is read once."""
    from howfar.tables.plain import PlainRows

    first = options | {"metric": metrics[0]} if metrics else options
    if (rows := _plain_rows(file, first)) is not None:
        given = {name: first[name] for name in first.keys() & {*_FOR_ARRAYS, "id"}}
        return [PlainRows(rows, **given), *(PlainRows(rows, **given | {"metric": each}) for each in metrics[1:])]
    space = open_space(file, first)
    shared = {name: options[name] for name in options.keys() & {"undefined"}}
    return [space, *(space.refit(metric=metric, **shared) for metric in metrics[1:])]


def _plain_rows(file: str, options: dict[str, Any]) -> "Side | None":
    """Return an array or a file of embeddings. With columns named, the second is a table like any other."""
    from howfar.tables.plain import holds_arrays, holds_vectors, read_vectors

    options = {name: value for name, value in options.items() if name != "quiet"}
    if holds_arrays(file):
        return _read_array(file, options)
    if "columns" in options or not holds_vectors(file):
        return None
    _refuse_others(options, (*_FOR_ARRAYS, "id"), f"{file} holds vectors, which are compared as they are")
    return read_vectors(file, options.get("id"))


def _read_array(file: str, options: dict[str, Any]) -> "Side":
    from howfar.tables.plain import read_array

    _refuse_others(options, _FOR_ARRAYS, f"{file} is an array, which is compared as it is")
    return read_array(file)


def _refuse_others(options: dict[str, Any], allowed: Sequence[str], because: str) -> None:
    if others := options.keys() - set(allowed):
        usable = ", ".join(f"--{each}" for each in allowed)
        raise InputError(f"{because}, so --{min(others)} does not apply. Only these do: {usable}.")
