"""What the commands with a summary and a picture share."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from howfar.cli.messages import report_sentences
from howfar.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Plot = Annotated[str | None, typer.Option(metavar="NAME", help="Draw the result in a .png, .svg or .pdf file.")]
Count = Annotated[str, typer.Option("-k", "--k", metavar="K", help="A whole number, or auto.")]


def count_of(text: str) -> int | str:
    return int(text) if text.isdecimal() else text  # the library says what is wrong with any other word


def check_plot(name: str | None, *inputs: str | None) -> None:
    from howfar.storage.atomic import check_output

    if name is not None:
        if Path(name).suffix.lower() not in (".png", ".svg", ".pdf"):
            raise InputError(f"Cannot tell what kind of picture {name} is. End the name in .png, .svg or .pdf.")
        check_output(name, [each for each in inputs if each])


def save_plot(draw: Callable[[], "Figure"], name: str | None) -> None:
    from howfar.storage.atomic import replacing

    if name is not None:
        with replacing(name) as file:
            draw().savefig(file, format=Path(name).suffix[1:].lower(), dpi=150)
        report_sentences([f"Drew {name}."])
