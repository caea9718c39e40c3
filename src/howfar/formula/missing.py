"""`missing="skip"`: rewrite any formula to run on the columns that both rows have."""

from functools import reduce

import numpy as np

from howfar.formula import graph
from howfar.formula.graph import Node, Untraceable, apply, literal


def skip_gaps(formula: Node, width: int) -> Node:
    """Leave gaps out of every reduction, and scale every sum by columns / shared.

    The factor is what an additive metric needs. It cancels in ratios and in normalised rows, and it turns
    `sum / columns` into the mean over the shared columns, so no formula needs a version of its own.
    """
    everything = graph.row(graph.X, width)

    def mask(of: Node) -> Node:
        if of.op in ("matvec", "cumsum"):
            raise Untraceable("a matrix product or running sum of rows with gaps")
        if of.op == "keyed":  # its limit was proved for whole rows
            return of.args[0]
        if of.op not in graph.REDUCTIONS:
            return of
        (term,) = of.args
        read = [leaf for leaf in graph.within_loop(term) if leaf.op == "columns"]
        if not read and term.width != width:
            return of
        shared = _present(read or [everything])
        total = graph.reduce(of.op, apply("where", shared, term, literal(graph.NEUTRAL[of.op])))
        if of.op != "sum":
            return total
        return apply("multiply", total, apply("divide", graph.constant(term.width or 0), graph.reduce("sum", shared)))

    masked = graph.rewrite(formula, mask)
    if masked.op == "repair":  # a sum over no shared column is NaN already
        return masked
    return apply("where", graph.reduce("sum", _present([everything])), masked, literal(np.nan))


def _present(leaves: list[Node]) -> Node:
    """Return whether both rows have every one of these columns."""
    cells = dict.fromkeys(graph.on_side(leaf, side) for leaf in leaves for side in (graph.X, graph.Y))
    return reduce(lambda a, b: apply("logical_and", a, b), (apply("equal", cell, cell) for cell in cells))
