"""The commands about a space itself: what it decided, why two rows differ, and keeping it."""

import sys
from typing import Annotated, Any

import typer

from howfar.cli import output as results
from howfar.cli.messages import report, report_notes, report_sentences, with_flags
from howfar.cli.opening import open_space
from howfar.cli.options import File, Output, takes_table_options
from howfar.errors import HowfarError

Id = Annotated[str, typer.Argument(metavar="ID")]


@takes_table_options
def inspect(file: File, output: Output = None, *, options: dict[str, Any]) -> None:
    """Judge each column, and look for reasons to doubt the distance.

    The table has each column's kind, the reason for it, its gaps and its share of the distance.
    """
    import polars as pl

    from howfar.diagnose.auditing import audit

    results.check(output, file)
    space = open_space(file, options | {"quiet": True})
    report_notes(space)
    reasons = pl.Series("reason", map(with_flags, space.decisions()["reason"]))
    results.deliver(space.columns.with_columns(reasons), output, is_short=False)
    sys.stdout.flush()
    try:
        report_sentences(audit(space, seed=options.get("seed", 0)).summary)
    except HowfarError as error:
        report("Warning", f"The distance could not be audited. {error}")


@takes_table_options
def explain(file: File, a: Id, b: Id, output: Output = None, *, options: dict[str, Any]) -> None:
    """Split two rows' distance into a part for each column."""
    results.check(output, file)
    parts = open_space(file, options).explain(a, b)
    results.deliver(parts, output, is_short=False)
    distance, typical = parts["part"].sum(), parts["typical"].sum()
    report_sentences([f"The distance is {distance:.6g}, and a typical pair's is {typical:.6g}."])


@takes_table_options
def fit(
    file: File,
    output: Annotated[str, typer.Option("-o", "--output", metavar="SAVED", help="Where to save the space.")],
    *,
    options: dict[str, Any],
) -> None:
    """Save a fitted space, to use as the other commands' FILE."""
    from howfar.storage.atomic import check_output

    check_output(output, [file])
    space = open_space(file, options)
    space.save(output)
    report_sentences([f"Saved a space of {len(space):,} rows to {output}."])
