"""What a command's FILE becomes: a table is fitted, a saved space is loaded, and a .npy array is plain maths."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from howfar.cli.messages import report_decisions
from howfar.errors import InputError

if TYPE_CHECKING:
    from howfar.tables.search import Side
    from howfar.tables.searchable import Searchable
    from howfar.tables.space import Space

_FOR_ARRAYS = ("metric", "missing", "undefined")
_FOR_SAVED_SPACES = ("metric", "scale", "missing", "weights", "undefined", "target")


def open_space(file: str, options: dict[str, Any]) -> "Space":
    from howfar.storage.saved import is_saved
    from howfar.tables.space import Space

    options = dict(options)
    is_quiet = options.pop("quiet", False)
    if is_saved(file):
        _refuse_others(
            options, _FOR_SAVED_SPACES, f"{file} is a saved space, whose columns were settled by `howfar fit`"
        )
        space = Space.load(file, library="polars")
        space = space.refit(**options) if options else space
    elif _is_array(file):
        from howfar.tables.plain import refuse_channels, shape_of_a_row

        refuse_channels(rows := _read_array(file, options))
        plain: dict[str, Any] = {"metric": "euclidean", "scale": "none", "missing": "error"}
        kinds = dict.fromkeys(range(shape_of_a_row(rows)[0]), "number")
        space = Space(getattr(rows, "values", file), kinds=kinds, **plain | options)
    else:
        space = Space(file, **options)
    if not is_quiet:
        report_decisions(space)
    return space


def open_rows(file: str, options: dict[str, Any], metrics: Sequence[str] = ()) -> list["Searchable"]:
    """Return the file's rows under each of `metrics`, or under the one in `options`. The file is read once."""
    first = options | {"metric": metrics[0]} if metrics else options
    if _is_array(file):
        from howfar.tables.plain import PlainRows

        given = {name: value for name, value in first.items() if name != "quiet"}
        rows = _read_array(file, given)
        return [PlainRows(rows, **given), *(PlainRows(rows, **given | {"metric": each}) for each in metrics[1:])]
    space = open_space(file, first)
    shared = {name: options[name] for name in options.keys() & {"undefined"}}
    return [space, *(space.refit(metric=metric, **shared) for metric in metrics[1:])]


def _is_array(file: str) -> bool:
    return file.casefold().endswith(".npy")


def _read_array(file: str, options: dict[str, Any]) -> "Side":
    from howfar.tables.plain import read_array

    _refuse_others(options, _FOR_ARRAYS, f"{file} is an array, which is compared as it is")
    return read_array(file)


def _refuse_others(options: dict[str, Any], allowed: Sequence[str], because: str) -> None:
    if others := options.keys() - set(allowed):
        usable = ", ".join(f"--{each}" for each in allowed)
        raise InputError(f"{because}, so --{min(others)} does not apply. Only these do: {usable}.")
