"""Pictures that set metrics side by side."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike, NDArray

from howfar.plots.canvas import COLOURS, GREY, labels, new_axes

_MOST_WRITTEN = 12


def agreement(names: Sequence[str], matrix: NDArray[Any], title: str) -> Figure:
    """Draw a square matrix of values up to 1."""
    figure, axes = new_axes(title, height=5.2)
    image = axes.imshow(matrix, cmap="Blues", vmin=0, vmax=1)
    axes.set_xticks(range(len(names)), labels(names), rotation=45, ha="right", rotation_mode="anchor", fontsize=8)
    axes.set_yticks(range(len(names)), labels(names), fontsize=8)
    if len(names) > _MOST_WRITTEN:
        figure.colorbar(image, shrink=0.7)
        return figure
    for (row, column), value in np.ndenumerate(matrix):
        colour = "white" if value > 0.6 else "black"
        axes.text(column, row, f"{value:.2f}", ha="center", va="center", fontsize=8, color=colour)
    return figure


def scores(names: Sequence[str], values: ArrayLike, errors: ArrayLike, baseline: float, measure: str) -> Figure:
    figure, axes = new_axes("How well neighbours predict the target", height=1.6 + 0.26 * len(names))
    axes.errorbar(values, range(len(names)), xerr=2 * np.asarray(errors), fmt="o", color=COLOURS[0], capsize=2)
    axes.axvline(baseline, color=GREY, linestyle="--")
    axes.set_yticks(range(len(names)), labels(names, 32))
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.set_xlabel(f"{measure} ± 2 standard errors\n(dashed: no skill)", fontsize=9)
    return figure


def against_p(
    powers: ArrayLike, values: ArrayLike, measure: str, errors: ArrayLike | None = None, chosen: float | None = None
) -> Figure:
    """Draw a score or an error for each Minkowski p."""
    figure, axes = new_axes("The effect of Minkowski's p")
    powers, values = np.asarray(powers, np.float64), np.asarray(values, np.float64)
    axes.plot(powers, values, "-" if errors is None else "o-", color=COLOURS[0])
    if errors is not None:
        margin = 2 * np.asarray(errors)
        axes.fill_between(powers, values - margin, values + margin, color=COLOURS[0], alpha=0.15, linewidth=0)
        measure += " ± 2 standard errors"
    if chosen is not None:
        axes.axvline(chosen, color=GREY, linestyle="--", label=f"p = {chosen:.3g}")
        axes.legend(frameon=False, fontsize=9)
    axes.set(xscale="log", xlabel="p", ylabel=measure)
    ticks = [p for p in (0.25, 0.5, 1, 1.5, 2, 3, 5, 10, 20) if powers.min() <= p <= powers.max()]
    axes.set_xticks(ticks, [f"{p:g}" for p in ticks])
    axes.minorticks_off()
    return figure


def contrast_by_dimension(
    dimensions: ArrayLike, curves: Mapping[str, ArrayLike], own: tuple[float, float], least: float
) -> Figure:
    """Draw how contrast falls as independent columns are added, and mark one table's columns and contrast."""
    figure, axes = new_axes("Contrast against dimension")
    for (name, contrasts), colour in zip(curves.items(), COLOURS, strict=False):
        axes.plot(dimensions, contrasts, color=colour, label=f"random columns, {name}")
    axes.plot(*own, "o", color=COLOURS[3], label="this table")
    axes.axhline(least, color=GREY, linestyle="--", label="below this, all rows look alike")
    axes.set(xscale="log", yscale="log", xlabel="columns", ylabel="typical distance / nearest distance")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:g}")
    axes.minorticks_off()
    axes.set_ylim(bottom=1)
    axes.legend(frameon=False, fontsize=9)
    return figure


def unit_balls(grid: NDArray[Any], fields: Mapping[str, NDArray[Any]], title: str = "Points at distance 1") -> Figure:
    """Draw where each field is 1. A field has a value for every (y, x) on the grid."""
    figure, axes = new_axes(title, height=4.6)
    for field, name, colour in zip(fields.values(), labels(fields), COLOURS, strict=False):
        axes.contour(grid, grid, np.ma.masked_invalid(field), [1], colors=colour)
        axes.plot([], [], color=colour, label=name)
    axes.set_aspect("equal")
    axes.grid(color="#e4e6ea")
    figure.legend(loc="outside lower center", ncols=3, frameon=False, fontsize=9)
    return figure
