from functools import partial
from typing import Annotated, Any

import typer

from howfar.cli import output as results
from howfar.cli.jobs import takes_scheduler
from howfar.cli.messages import report_doubts
from howfar.cli.opening import open_rows
from howfar.cli.options import File, Ids, Output, takes_table_options
from howfar.errors import InputError


@takes_scheduler
@takes_table_options
def matrix(
    file: File,
    metric: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Repeat it for several side by side. [default: manhattan]")
    ] = None,
    similarity: Annotated[bool, typer.Option("--similarity", help="Give similarities in place of distances.")] = False,
    ids: Ids = None,
    sample: Annotated[
        int | None, typer.Option(metavar="N", help="Only so many rows, at random. Scaling still uses them all.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="S", help="Which sample.")] = 0,
    output: Output = None,
    *,
    options: dict[str, Any],
) -> None:
    """Give the distance between every two rows."""
    from howfar.results import labelled_matrix
    from howfar.tables.sampling import Sample
    from howfar.tables.side_by_side import side_by_side

    if ids and sample is not None:
        raise InputError("--for and --sample are two ways to pick rows. Keep one.")
    results.check(output, file)
    metrics = list(dict.fromkeys(metric or ()))
    opened = open_rows(file, options, metrics)
    picked = (ids or None) if sample is None else Sample(sample, seed)
    count = len(ids or opened[0]) if sample is None else min(sample, len(opened[0]))
    if len(metrics) > 1:
        results.check(output, shape=(count * (count - 1) // 2, len(metrics) + 2))
        report_doubts(opened[0])
        results.deliver(side_by_side(dict(zip(metrics, opened, strict=True)), picked, similarity), output)
        return
    results.check(output, shape=(count, count + 1))
    if results.should_stream(output, count * count):
        report_doubts(opened[0])
        results.stream(partial(opened[0].similarity if similarity else opened[0].pairwise, ids=picked), output)
    else:
        values, labels = opened[0].matrix(ids=picked, as_similarity=similarity)
        report_doubts(opened[0], None if similarity else values, is_matrix=True)
        results.deliver(labelled_matrix(values, labels), output, lambda: values)
