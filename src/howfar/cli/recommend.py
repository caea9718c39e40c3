from functools import partial
from typing import Annotated, Any

import typer

import howfar
from howfar.cli import output as results
from howfar.cli.messages import report_sentences
from howfar.cli.options import Output, takes_table_options
from howfar.errors import InputError, check_choice

_FOR_RATINGS = ("decimal", "dayfirst", "sheet", "header", "separator", "encoding")


def _column(text: str) -> Any:
    return typer.Option(metavar="COLUMN", help=text)


@partial(takes_table_options, only=_FOR_RATINGS)
def recommend(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A table with a row for each rating or purchase.")],
    user: Annotated[str | None, _column("Who. Required.")] = None,
    item: Annotated[str | None, _column("What. Required.")] = None,
    rating: Annotated[str | None, _column("How much it was liked. [default: every row counts as 1]")] = None,
    time: Annotated[str | None, _column("When, so that --evaluate hides the latest rows.")] = None,
    users: Annotated[list[str] | None, typer.Option("--for", metavar="USER", help="May be repeated.")] = None,
    n: Annotated[int, typer.Option("-n", "--n", metavar="N", min=1, help="How many for each.")] = 10,
    similar: Annotated[
        str | None, typer.Option(metavar="WHAT", help="List similar users, or items; --for then names those.")
    ] = None,
    evaluate: Annotated[
        bool, typer.Option("--evaluate", help="Measure hits on hidden rows, against popularity.")
    ] = False,
    liked: Annotated[float | None, typer.Option(metavar="R", help="For --evaluate: the least rating of a hit.")] = None,
    by: Annotated[str, typer.Option(metavar="WHAT", help="Follow similar user, item, or auto.")] = "auto",
    k: Annotated[
        int | None,
        typer.Option("-k", "--k", metavar="K", help="How many similar ones count. [default: 30 users, or 20 items]"),
    ] = None,
    shrinkage: Annotated[float, typer.Option(metavar="S", help="Discounts similarities that rest on little.")] = 5,
    center: Annotated[bool, typer.Option("--center", help="Subtract each user's mean rating.")] = False,
    metric: Annotated[str, typer.Option(metavar="NAME", help="Any metric for sparse rows.")] = "cosine",
    repeats: Annotated[str, typer.Option(metavar="HOW", help="For a repeated pair: mean, sum or last.")] = "mean",
    output: Output = None,
    *,
    options: dict[str, Any],
) -> None:
    """Recommend items to users, from a table of ratings or purchases."""
    check_choice("similar", similar, ("users", "items", None))
    if evaluate and (similar or users):
        raise InputError("--evaluate measures all users' recommendations. Leave out --similar and --for.")
    if liked is not None and not evaluate:
        raise InputError("--liked says what counts as a hit. Add --evaluate, or leave it out.")
    results.check(output, file)
    options |= {"by": by, "k": k, "shrinkage": shrinkage, "center": center, "metric": metric, "repeats": repeats}
    model = howfar.Recommender(file, user, item, rating, time=time, **options)
    report_sentences(model.summary)
    if evaluate:
        found = model.evaluate(n, liked=liked)
        report_sentences(found.summary)
        results.deliver(found.to_frame(), output)
    else:
        if users and not similar:
            report_sentences(
                f"User {each!r} is not in the table, and gets popular items." for each in model.new_users(users)
            )
        ask = {None: model.recommend, "users": model.similar_users, "items": model.similar_items}[similar]
        results.deliver(ask(users or None, n), output)
