"""Rewrite a formula on rows of flags so that it needs only three counts: each row's flags, and those in both.

A column is one of four kinds, so any sum over the columns is the four terms, each times the number of its kind.
"""

from collections.abc import Callable
from functools import reduce

from howfar.formula import graph
from howfar.formula.folding import COMBINE, fold, repeated, substitute, whole_rows_only
from howfar.formula.graph import BOTH, NEUTRAL, Node, X, Y, apply, literal


def by_counts(formula: Node, width: int, count_common: Callable[[int, int], Node]) -> Node | None:
    """Return the formula in terms of `count_common(side, side)`, or None if it tells columns apart."""
    formula = fold(formula)
    if not whole_rows_only(formula, width) or any(of.op == "constant" and of.width for of in graph.walk(formula)):
        return None
    total, both = graph.constant(width), count_common(X, Y)
    sizes = {side: count_common(side, side) for side in (X, Y)}
    only_x, only_y = (apply("subtract", sizes[side], both) for side in (X, Y))
    neither = apply("subtract", total, apply("add", both, apply("add", only_x, only_y)))
    # The two mixed kinds come first, so that a symmetric formula stays so to the bit.
    kinds = {
        BOTH: {(1, 0): only_x, (0, 1): only_y, (1, 1): both, (0, 0): neither},
        **{side: {(1, 1): sizes[side], (0, 0): apply("subtract", total, sizes[side])} for side in (X, Y)},
    }

    def count(of: Node) -> Node:
        if of.op not in NEUTRAL:
            return of
        parts = []
        for flags, number in kinds[of.args[0].sides].items():
            rows = {graph.row(side, width): literal(flag) for side, flag in zip((X, Y), flags, strict=True)}
            parts.append(repeated(of.op, substitute(of.args[0], rows), number))
        return reduce(lambda a, b: apply(COMBINE[of.op], a, b), parts)

    return fold(graph.rewrite(formula, count))
