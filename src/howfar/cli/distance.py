"""The command for two rows that are typed out."""

import re
from typing import Annotated, Any

import typer

import howfar
from howfar.cli import output as results
from howfar.cli.options import Output
from howfar.errors import InputError
from howfar.metrics.registry import find

Row = Annotated[str, typer.Argument(metavar="ROW", help="Numbers with commas between them, or a word.")]


def distance(
    x: Row,
    y: Row,
    metric: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="May be repeated. [default: euclidean]")
    ] = None,
    missing: Annotated[str | None, typer.Option(metavar="HOW", help="For a cell that is nan: error or skip.")] = None,
    undefined: Annotated[
        str | None, typer.Option(metavar="HOW", help="Where a metric has no value: error, unrelated or nan.")
    ] = None,
    output: Output = None,
) -> None:
    """Give the distance between two rows, such as 1,2 and -3,4."""
    import polars as pl

    from howfar.tables.gower import refuse_gower

    results.check(output)
    params = {name: value for name, value in {"missing": missing, "undefined": undefined}.items() if value}
    metrics = metric or ["euclidean"]
    distances = []
    for name in metrics:
        refuse_gower(name)
        first, second = _rows(x, y, find(name)[0].takes)
        distances.append(howfar.distance(first, second, name, **params))
    results.deliver(pl.DataFrame({"metric": metrics, "distance": distances}), output, is_short=False)


def _rows(x: str, y: str, takes: str) -> list[Any]:
    if takes == "text" or (takes == "labels" and "," not in x + y):
        return [x, y]
    if takes == "flags" and all(re.fullmatch("[01]+", text) for text in (x, y)):
        return [list(map(int, text)) for text in (x, y)]
    cells = [re.split(r"\s*,\s*|\s+", text.strip("[]() ")) for text in (x, y)]
    try:
        return [[_number(cell) for cell in row] for row in cells]
    except ValueError as error:
        if takes in ("labels", "flags"):
            return cells if takes == "labels" else [set(row) for row in cells]
        raise InputError(
            f"{str(error).rpartition(': ')[2]} is not a number. Write a row as in 1,2.5,-3, or for words use a metric "
            "on text, such as metric='levenshtein'."
        ) from None


def _number(cell: str) -> float:
    """Whole numbers stay whole, so that one too long for a float is refused and not rounded."""
    return int(cell) if cell.lstrip("+-").isdecimal() else float(cell)
