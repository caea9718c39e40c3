"""The command that shows the catalogue."""

from typing import Annotated, Any

import typer

from howfar.cli import output as results
from howfar.cli.options import Output

_IN_THE_LIST = ("name", "family", "use_when")


def metrics(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="One metric, to describe in full.")] = None,
    output: Output = None,
) -> None:
    """List the metrics, or describe one.

    A description has the formula, the range, the axioms, when to use the metric and how it fails.
    """
    import polars as pl

    from howfar.api.catalogue import describe, entries
    from howfar.tables.gower import GOWER, find_for_table

    results.check(output)
    found = [*entries(), describe(GOWER)] if name is None else [describe(find_for_table(name)[0])]
    frame = pl.DataFrame([{field: _text(field, value) for field, value in entry.items()} for entry in found])
    if results.is_for_people(output):
        frame = (
            frame.select(_IN_THE_LIST)
            if name is None
            else frame.drop("name").unpivot(variable_name="metric", value_name=frame["name"][0])
        )
    results.deliver(frame, output, is_short=False)


def _text(field: str, value: Any) -> str:
    if field == "range":
        return "[{:g}, {:g}]".format(*value)
    return ", ".join(value) if isinstance(value, list) else str(value)
