from typing import Annotated, Any

import typer

import howfar
from howfar.cli import output as results
from howfar.cli.messages import report_sentences
from howfar.cli.opening import open_space
from howfar.cli.options import Output, takes_table_options
from howfar.cli.presenting import Count, Plot, check_plot, count_of, save_plot
from howfar.errors import InputError


@takes_table_options
def predict(
    train: Annotated[str, typer.Argument(metavar="TRAIN", help="The rows to learn from, or a saved space.")],
    new: Annotated[
        str | None, typer.Argument(metavar="[NEW]", help="The rows to predict. [default: TRAIN's, without a target]")
    ] = None,
    k: Count = "auto",
    vote: Annotated[str, typer.Option(metavar="HOW", help="uniform, distance or auto.")] = "auto",
    explain: Annotated[bool, typer.Option("--explain", help="Give a row for each neighbour's vote.")] = False,
    plot: Plot = None,
    output: Output = None,
    *,
    options: dict[str, Any],
) -> None:
    """Predict the column that --target names for new rows, from their nearest training rows."""
    from howfar.storage.saved import is_saved

    results.check(output, train, new)
    check_plot(plot, train, new)
    if "target" not in options and not is_saved(train):
        raise InputError("There is nothing to predict. Name the column with --target.")
    target = options.pop("target", None) if is_saved(train) else None
    found = howfar.predict(open_space(train, options), new, target, k=count_of(k), vote=vote)
    report_sentences(found.summary)
    frame = found.explain() if explain else found.to_frame()
    if results.is_for_people(output):
        frame = frame.drop(name for name in frame.columns if name.startswith("p("))
    results.deliver(frame, output)
    save_plot(found.plot, plot)
