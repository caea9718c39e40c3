"""Pictures of what each column adds to a distance."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from numpy.typing import ArrayLike

from howfar.plots.canvas import COLOURS, GREY, labels, new_axes

_MOST_BARS = 20


def column_shares(names: Sequence[str], shares: ArrayLike) -> Figure:
    even = np.full(len(names), 1 / len(names))
    figure = column_bars("Each column's share of the distance", names, shares, even, "an even share")
    figure.axes[0].xaxis.set_major_formatter(PercentFormatter(1))
    return figure


def explanation_parts(explanation: Any) -> Figure:
    """Draw the frame that `Space.explain` returns."""
    names, parts, typical = (np.asarray(explanation[name]) for name in ("column", "part", "typical"))
    return column_bars(f"The parts of a distance of {parts.sum():.3g}", list(names), parts, typical, "a typical pair")


def column_bars(title: str, names: Sequence[str], values: ArrayLike, marks: ArrayLike, mark_name: str) -> Figure:
    """Draw the largest values as bars, each with a mark to compare it with."""
    values = np.asarray(values, np.float64)
    order = np.argsort(-values, kind="stable")[:_MOST_BARS]
    figure, axes = new_axes(title, height=1.3 + 0.22 * len(order))
    axes.barh(range(len(order)), np.where(np.isfinite(values), values, np.nan)[order], color=COLOURS[0])
    axes.plot(np.asarray(marks)[order], range(len(order)), "d", color=GREY, markeredgecolor="white", label=mark_name)
    axes.set_yticks(range(len(order)), labels(names[at] for at in order))
    axes.set_ylim(len(order) - 0.4, -0.6)
    if len(names) > len(order):
        axes.set_xlabel(f"the largest {len(order)} of {len(names):,}", fontsize=9)
    figure.legend(loc="outside lower right", frameon=False, fontsize=9)
    return figure
