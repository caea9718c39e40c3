"""The commands that judge a distance."""

import csv
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from howfar.cli import output as results
from howfar.cli.messages import report_sentences
from howfar.cli.opening import open_space
from howfar.cli.options import File, Output, takes_table_options
from howfar.errors import InputError

if TYPE_CHECKING:
    from howfar.tables.space import Space

Metrics = Annotated[list[str] | None, typer.Option("--metric", metavar="NAME", help="One to try. May be repeated.")]
Scales = Annotated[list[str] | None, typer.Option("--scale", metavar="HOW", help="One to try. May be repeated.")]
Layout = Annotated[str | None, typer.Option(help="As for the other commands.")]
Seed = Annotated[int, typer.Option(metavar="S", min=0, help="Which samples and folds.")]


@takes_table_options
def compare(
    file: File,
    metric: Metrics = None,
    scale: Scales = None,
    k: Annotated[int, typer.Option("-k", "--k", metavar="K", min=1, help="How many neighbours to overlap.")] = 10,
    seed: Seed = 0,
    output: Output = None,
    *,
    options: dict[str, Any],
) -> None:
    """Set metrics and scalings side by side.

    With --target, say which predicts it best.
    """
    from howfar.diagnose.comparison import compare

    results.check(output, file)
    space = _open(file, options | ({"metric": metric[0]} if metric else {}), seed)
    found = compare(space, metric or None, scale or None, k=k, seed=seed)
    report_sentences(found.summary)
    results.deliver(found.to_frame(), output, is_short=False)


@takes_table_options
def tune(
    file: File,
    metric: Metrics = None,
    scale: Scales = None,
    weigh: Annotated[bool, typer.Option(help="Whether to learn column weights too.")] = True,
    save: Annotated[str | None, typer.Option(metavar="SAVED", help="Save the winner, for use as FILE.")] = None,
    seed: Seed = 0,
    output: Output = None,
    *,
    options: dict[str, Any],
) -> None:
    """Find the distance whose neighbours best predict --target."""
    from howfar.diagnose.tuning import tune
    from howfar.storage.atomic import check_output

    results.check(output, file)
    if save is not None:
        check_output(save, [file])
        if output is not None and Path(save).resolve() == Path(output).resolve():
            raise InputError("--save and -o name one file, and the table would replace the space. Give two names.")
    found = tune(_open(file, options, seed), metrics=metric or None, scales=scale or None, weigh=weigh, seed=seed)
    report_sentences(found.summary)
    if save is not None:
        found.space.save(save)
        report_sentences([f"Saved the winner to {save}."])
    results.deliver(found.to_frame(), output)


def fit_p(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A table with a row for each trip.")],
    start: Annotated[str | None, typer.Option("--from", metavar="A,B", help="The start's coordinates.")] = None,
    end: Annotated[str | None, typer.Option("--to", metavar="A,B", help="The end's, in the same order.")] = None,
    observed: Annotated[str | None, typer.Option(metavar="COLUMN", help="The distance or time.")] = None,
    places: Annotated[
        bool | None, typer.Option(help="Whether they are latitude and longitude. [default: found from the names]")
    ] = None,
    unit: Annotated[str, typer.Option(help="km, miles or m, between places.")] = "km",
    seed: Seed = 0,
    output: Output = None,
    decimal: Layout = None,
    sheet: Layout = None,
    separator: Layout = None,
    encoding: Layout = None,
) -> None:
    """Fit Minkowski's p to observed distances or travel times."""
    from howfar.diagnose.travel import fit_p
    from howfar.diagnose.trips import read_trips
    from howfar.storage.reading import FileOptions

    results.check(output, file)
    sides = ([name.strip() for name in next(csv.reader([given or ""]))] for given in (start, end))
    trips = read_trips(file, next(sides), next(sides), observed, FileOptions(sheet, None, separator, encoding), decimal)
    report_sentences(trips.notes)
    found = fit_p(trips.starts, trips.ends, trips.observed, places=places, unit=unit, seed=seed)
    report_sentences(found.summary)
    results.deliver(found.to_frame(), output)


@takes_table_options
def report(
    file: File,
    output: Annotated[
        str | None, typer.Option("-o", "--output", metavar="NAME.html", help="Where to write it, if not to a pipe.")
    ] = None,
    seed: Seed = 0,
    *,
    options: dict[str, Any],
) -> None:
    """Write one offline page: findings, segments and outliers."""
    from howfar.reporting.page import check_page, render, report

    if results.is_for_people(output):
        raise InputError("The report is a web page. Name a file for it, as in -o report.html, and open that.")
    if output is None:
        page, verdict = render(_open(file, options, seed), seed)
        typer.echo(page, nl=False)
        report_sentences(verdict)
    else:
        check_page(output, [file])
        report_sentences(report(_open(file, options, seed), output, seed=seed).summary)


def _open(file: str, options: dict[str, Any], seed: int) -> "Space":
    return open_space(file, options | ({"seed": seed} if "sample" in options else {}))


COMMANDS: list[Callable[..., None]] = [compare, tune, fit_p, report]
