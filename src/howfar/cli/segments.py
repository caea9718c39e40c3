import sys
from typing import Annotated, Any

import typer

import howfar
from howfar.cli import output as results
from howfar.cli.messages import report_sentences
from howfar.cli.opening import open_space
from howfar.cli.options import File, Output, takes_table_options
from howfar.cli.presenting import Count, Plot, check_plot, count_of, save_plot
from howfar.errors import InputError


@takes_table_options
def segments(
    file: File,
    k: Count = "auto",
    method: Annotated[
        str, typer.Option(metavar="NAME", help="kmeans, kmedoids, agglomerative, dbscan or gmm.")
    ] = "kmeans",
    linkage: Annotated[
        str | None, typer.Option(metavar="HOW", help="For agglomerative: ward, average, complete or single.")
    ] = None,
    radius: Annotated[float | None, typer.Option(metavar="R", help="For dbscan. [default: suggested]")] = None,
    min_rows: Annotated[int | None, typer.Option(metavar="N", help="For dbscan: the rows around a core row.")] = None,
    assign: Annotated[str | None, typer.Option(metavar="FILE", help="Give the segments of these new rows.")] = None,
    profile: Annotated[bool, typer.Option("--profile", help="Give a row for each segment, not for each id.")] = False,
    seed: Annotated[int, typer.Option(metavar="S", help="For the random starts, and any sample.")] = 0,
    plot: Plot = None,
    output: Output = None,
    *,
    options: dict[str, Any],
) -> None:
    """Group like rows, describe each group, and say whether the groups are real."""
    import polars as pl

    if assign and profile:
        raise InputError("--assign and --profile ask for different tables. Keep one.")
    results.check(output, file, assign)
    check_plot(plot, file, assign)
    space = open_space(file, options | ({"seed": seed} if "sample" in options else {}))
    new = space.read(assign) if assign else None
    found = howfar.segments(space, count_of(k), method, linkage=linkage, radius=radius, min_rows=min_rows, seed=seed)
    if profile or (new is None and results.is_for_people(output)):
        report_sentences(found.summary)
        results.deliver(found.profile, output)
        report_sentences(["For each row's segment, add -o NAME.csv or use a pipe."] if not profile else [])
    else:
        print(found, file=sys.stderr)
        frame = found.to_frame() if new is None else pl.DataFrame({"id": new.ids, "segment": found.assign(new)})
        results.deliver(frame, output, frame["segment"].to_numpy)
    save_plot(found.plot, plot)
