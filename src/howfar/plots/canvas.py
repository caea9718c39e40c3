"""What every figure shares: its size, its colours, and labels that stay text."""

import io
from collections.abc import Iterable

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from howfar.display import shown

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#f0e442", "#000000")
GREY = "#8a8f98"
_WIDTH = 5.6


class Picture(Figure):
    """A figure that a notebook shows even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        self.savefig(buffer := io.BytesIO(), format="png", dpi=110)
        return buffer.getvalue()


def new_axes(title: str, height: float = 3.6) -> tuple[Figure, Axes]:
    figure = Picture(figsize=(_WIDTH, height), layout="constrained")
    figure.suptitle(label(title, 64), x=0.01, ha="left", fontsize=11, fontweight="bold")
    axes = figure.add_subplot()
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=9)
    return figure, axes


def label(text: object, longest: int = 28) -> str:
    """Return a short label. Matplotlib would read the text between two dollar signs as a formula."""
    whole = shown(text)
    return (whole if len(whole) <= longest else whole[: longest - 1] + "…").replace("$", r"\$")


def labels(texts: Iterable[object], longest: int = 28) -> list[str]:
    return [label(text, longest) for text in texts]
