"""Draw the README's picture: a map of the penguins, one's nearest, and what each distance is made of.

python examples/picture.py docs/nearest.png
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import howfar
from howfar.plots.canvas import COLOURS
from howfar.plots.rows import flatten

COLUMNS = ["Culmen Length (mm)", "Culmen Depth (mm)", "Flipper Length (mm)", "Body Mass (g)", "Island", "Sex"]
PENGUIN, NEAREST = 185, 5
HEADING = {"loc": "left", "fontsize": 12, "fontweight": "bold"}


def main(path: Path) -> None:
    space = howfar.Space(Path(__file__).with_name("penguins.csv"), columns=COLUMNS)
    nearest = space.neighbors(ids=[PENGUIN], k=NEAREST).ids[0]

    figure = Figure(figsize=(10, 3.8), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=(4, 5), gridspec_kw={"wspace": 0.06})
    draw_map(left, space, nearest)
    draw_parts(right, space, nearest)
    figure.savefig(path, dpi=150)


def draw_map(axes: Axes, space: howfar.Space, nearest: np.ndarray) -> None:
    points, _ = flatten(space.matrix()[0])
    axes.scatter(*points.T, s=14, color="#b9bec7", linewidths=0)
    for neighbor in nearest:
        axes.plot(*points[[PENGUIN, neighbor]].T, "o-", color="black", markerfacecolor="white", linewidth=1, ms=5)
    axes.plot(*points[PENGUIN], "o", color="black", ms=8)
    axes.annotate(f"penguin {PENGUIN}", points[PENGUIN], (6, 9), textcoords="offset points", ha="right")
    axes.set_title(f"Which of {len(space)} penguins are nearest?", **HEADING)
    axes.set_aspect("equal", adjustable="datalim")
    axes.set_axis_off()


def draw_parts(axes: Axes, space: howfar.Space, nearest: np.ndarray) -> None:
    explanations = [space.explain(PENGUIN, neighbor).sort("column") for neighbor in nearest]
    parts = np.array([*(each["part"] for each in explanations), explanations[0]["typical"]])
    names = [*(f"penguin {neighbor}" for neighbor in nearest), "a typical pair"]
    starts = parts.cumsum(axis=1) - parts
    for column, part, start, colour in zip(explanations[0]["column"], parts.T, starts.T, COLOURS, strict=False):
        bars = axes.barh(names, part, 0.65, start, color=colour, label=column)
    axes.bar_label(bars, [f"{distance:.2f}" for distance in parts.sum(axis=1)], padding=4)
    axes.set_title("How far, and why?", **HEADING)
    axes.legend(title="Each column's part", alignment="left", frameon=False, loc="upper right")
    axes.invert_yaxis()
    axes.margins(x=0.09)
    axes.spines[:].set_visible(False)
    axes.tick_params(left=False, bottom=False, labelbottom=False)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
