import math
import os
from functools import partial
from typing import Annotated, Any

import typer

from howfar.cli import output as results
from howfar.cli.jobs import takes_scheduler
from howfar.cli.messages import report, report_doubts
from howfar.cli.opening import open_rows
from howfar.cli.options import File, Ids, Output, takes_table_options
from howfar.errors import InputError

_USUAL_K = 10


@takes_scheduler
@takes_table_options
def neighbors(
    file: File,
    ids: Ids = None,
    queries: Annotated[str | None, typer.Option(metavar="FILE", help="New rows to look up among FILE's.")] = None,
    k: Annotated[int | None, typer.Option("-k", "--k", metavar="K", min=1, help="How many. [default: 10]")] = None,
    radius: Annotated[float | None, typer.Option(metavar="R", help="All rows within this distance.")] = None,
    output: Output = None,
    *,
    options: dict[str, Any],
) -> None:
    """List each row's most similar rows."""
    if k is not None and radius is not None:
        raise InputError("-k and --radius are two ways to say how many. Keep one.")
    if ids and queries:
        raise InputError("--for picks rows of FILE, and --queries gives new ones. Keep one.")
    results.check(output, file, queries)
    (rows,) = open_rows(file, options)
    count = len(ids or rows) if queries is None else _most_rows_in(queries)
    if radius is not None:
        search, lines = partial(rows.within, queries, ids=ids or None, radius=radius), count * len(rows)
    else:
        others = len(rows) - (queries is None)
        if k and k > others:
            report("Note", f"There are only {others:,} rows to choose from, so all are listed.")
        k = min(k or _USUAL_K, max(others, 1))
        results.check(output, shape=(0 if queries else int(count) * k, 4))
        search, lines = partial(rows.neighbors, queries, ids=ids or None, k=k), count * k
    if results.should_stream(output, 4 * lines):
        report_doubts(rows)
        results.stream(search, output)
    else:
        found = search()
        report_doubts(rows, found.distances if radius is None else None)
        results.deliver(found.to_frame(), output)


def _most_rows_in(file: str) -> float:
    """Return roughly the most rows that a file holds. Of a folder or a pipe, nothing is known."""
    return os.path.getsize(file) / 2 if os.path.isfile(file) else math.inf
