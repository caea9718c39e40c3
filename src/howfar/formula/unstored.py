"""Rewrite a formula so that its reductions run over stored entries alone.

Every other column has the same value in both rows, the fill, so together they add one term some number of times.

This adds two leaves:
    count    the entries that a row stores; of both sides, the columns that the pair's reductions run over
    width    the number of columns
"""

from howfar.formula import graph
from howfar.formula.folding import COMBINE, fold, repeated, substitute
from howfar.formula.graph import NEUTRAL, Node, X, Y, apply, literal, node

WIDTH = node("width")


class NotSparse(Exception):
    """A formula needs the columns that are not stored. The message finishes "... because"."""


def count(sides: int) -> Node:
    return node("count", sides=sides)


class Unstored:
    """`counts_columns` says whether any sum so far depends on how many columns are not stored."""

    def __init__(self, width: int, fill: float) -> None:
        self._fills = {graph.row(side, width): literal(fill) for side in (X, Y)}
        self.counts_columns = False

    def at_fill(self, term: Node, assume_finite: bool = False) -> Node:
        """Return a term's value in a column that is not stored."""
        return term if term.width is None else substitute(term, self._fills, assume_finite)

    def at_any_fill(self, term: Node) -> Node:
        """The same for a term whose weights are multiplied by 0 there: any one weight shows whether that is NaN."""
        value = self.at_fill(term)
        weights = [of for of in graph.within_loop(value) if of.op == "constant" and of.width]
        return substitute(value, {of: graph.constant(of.detail.values.max()) for of in weights}) if weights else value

    def account_for(self, formula: Node) -> Node:
        """Return the formula with every reduction meaning one over stored entries."""
        return graph.rewrite(formula, lambda of: self._reduction(of) if of.op in NEUTRAL else of)

    def _reduction(self, of: Node) -> Node:
        (term,) = of.args
        usual = self.at_fill(term, assume_finite=True)
        self.counts_columns |= of.op in ("sum", "prod") and graph.number(usual) != NEUTRAL[of.op]
        if usual.width is None:
            rest = repeated(of.op, self.at_any_fill(term), apply("subtract", WIDTH, count(of.sides)))
            return of if graph.number(rest) == NEUTRAL[of.op] else apply(COMBINE[of.op], of, rest)
        if of.op == "sum" and usual.op == "constant" and usual is self.at_fill(term):
            return apply("add", graph.reduce("sum", apply("subtract", term, usual)), fold(graph.reduce("sum", usual)))
        raise NotSparse("with these parameters it gives every zero a value of its own")
