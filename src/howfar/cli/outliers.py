from typing import Annotated, Any

import typer

import howfar
from howfar.cli import output as results
from howfar.cli.messages import report_sentences
from howfar.cli.opening import open_space
from howfar.cli.options import File, Output, takes_table_options
from howfar.cli.presenting import Plot, check_plot, save_plot

_USUAL_TOP = 10


@takes_table_options
def outliers(
    file: File,
    method: Annotated[str, typer.Option(metavar="NAME", help="auto, knn, lof, mahalanobis or density.")] = "auto",
    top: Annotated[int | None, typer.Option("-n", "--top", metavar="N", min=1, help="Only the N strangest.")] = None,
    share: Annotated[float | None, typer.Option(metavar="S", help="Flag this share of rows, such as 0.01.")] = None,
    k: Annotated[int | None, typer.Option("-k", "--k", metavar="K", help="Neighbours. [default: 20]")] = None,
    covariance: Annotated[str | None, typer.Option(metavar="HOW", help="For mahalanobis: shrunk or robust.")] = None,
    bandwidth: Annotated[float | None, typer.Option(metavar="H", help="For density. [default: from the data]")] = None,
    plot: Plot = None,
    output: Output = None,
    *,
    options: dict[str, Any],
) -> None:
    """Rank rows by how unlike the rest they are, and name the columns responsible."""
    results.check(output, file)
    check_plot(plot, file)
    space = open_space(file, options)
    found = howfar.outliers(space, method, k=k, share=share, covariance=covariance, bandwidth=bandwidth)
    report_sentences(found.summary)
    if results.is_for_people(output):
        shown = found.top(top or max(found.flagged.sum(), _USUAL_TOP))
        results.deliver(shown["id", "score", "flagged", "kind", "why"], output, is_short=top is None)
    else:
        results.deliver(found.top(top) if top else found.to_frame().sort("rank"), output)
    save_plot(found.plot, plot)
