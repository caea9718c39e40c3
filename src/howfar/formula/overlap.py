"""Rewrite a formula on sparse rows so that a pair costs only the columns that both rows store.

    sum f(x, y) = sum f(x, 0) + sum f(0, y) + the sum over shared columns of f(x, y) - f(x, 0) - f(0, y)

The first two sums are row work, and an inverted index finds the shared columns. The parts can cancel, so the rewrite
also says when its value can be trusted. For other pairs the two rows are merged and the formula is run as written.

This adds one operation: `shared`, the sum of a term over the columns that both rows store.
"""

from functools import reduce

from howfar.formula import graph
from howfar.formula.folding import substitute
from howfar.formula.graph import BOTH, NEUTRAL, Node, X, Y, apply, literal, node
from howfar.formula.symbol import Symbol, call
from howfar.formula.unstored import WIDTH, Unstored, count

_EPSILON = 2.0**-52
# The length of a unit row, or the total of a distribution, comes out within this of 1. Taking it as 1 puts all rows
# that share nothing at exactly one distance.
_NEAR_ONE = 8 * _EPSILON
# A part's error is at most this many epsilons of its size, and a quarter more for each term of a shared sum.
_EPSILONS_IN_A_PART = 12


class NeedsMerging(Exception):
    """No pair of this formula can be found from its shared columns."""


class Overlap:
    """`conditions` gathers what must hold for the rewritten formula to be right within `tolerance` of its value."""

    def __init__(self, unstored: Unstored, tolerance: float) -> None:
        self._unstored, self._tolerance = unstored, tolerance
        self.conditions: list[Node] = []

    def rewrite(self, formula: Node) -> Node:
        """Return a formula, whose reductions are over all columns, in terms of row work and shared sums."""

        def enter(of: Node) -> tuple[Node, ...]:
            return of.args if of.sides == BOTH and of.op not in NEUTRAL else ()

        done: dict[Node, Node] = {}
        for of in graph.walk(formula, enter=enter):
            if of.sides != BOTH:
                done[of] = self._unstored.account_for(of)
            elif of.op in NEUTRAL:
                done[of] = self._reduction(of.op, self._with_row_work(of.args[0]))
            else:
                done[of] = of.with_args(done[arg] for arg in of.args)
        return done[formula]

    def _with_row_work(self, term: Node) -> Node:
        numbers = [of for of in graph.within_loop(term) if of.width is None and of.sides]
        if any(of.sides == BOTH for of in numbers):
            raise NeedsMerging
        return substitute(term, {of: self._unstored.account_for(of) for of in numbers})

    def _reduction(self, op: str, term: Node) -> Node:
        """`features` are the largest parts of the term that depend on one row, with their values where it has a 0."""
        parts = graph.walk(term, enter=lambda of: of.args if of.sides == BOTH else ())
        features = {of: self._unstored.at_fill(of, assume_finite=True) for of in parts if of.sides in (X, Y)}
        if op == "prod":
            raise NeedsMerging
        if any(value.sides for value in features.values()):
            return self._sum_of_shifted_rows(op, term, features)
        if op == "sum":
            return self._sum(term, features)
        largest = self._largest(term if op == "max" else apply("negative", term), features)
        return largest if op == "max" else apply("negative", largest)

    def _alone(self, term: Node, features: dict[Node, Node], side: int, assume_finite: bool = False) -> Node:
        """Return a term in a column that only one side stores."""
        return substitute(term, {of: value for of, value in features.items() if of.sides != side}, assume_finite)

    def _row_sum(self, term: Node, features: dict[Node, Node], side: int) -> Node:
        """Sum a term over one row's entries. It is NaN if the row's work did not keep its zeros after all."""
        if term.sides != side:
            if graph.number(term) != 0:
                raise NeedsMerging
            total = literal(0)
        else:
            total = graph.reduce("sum", term)
            total = apply("where", (abs(Symbol(total) - 1) <= _NEAR_ONE).node, literal(1), total)
        for feature, assumed in features.items():
            if feature.sides == side and self._unstored.at_fill(feature) is not assumed:
                if assumed.width is not None:
                    raise NeedsMerging
                is_kept = apply("equal", self._unstored.at_any_fill(feature), assumed)
                total = apply("where", is_kept, total, literal(float("nan")))
        return total

    def _sum(self, term: Node, features: dict[Node, Node]) -> Node:
        is_exact, of_neither = term.boolean, substitute(term, features)
        parts = []
        if graph.number(of_neither) != 0:
            self._unstored.counts_columns = True
            parts = [graph.reduce("sum", of_neither) if of_neither.width else apply("multiply", WIDTH, of_neither)]
            term = apply("subtract", term, of_neither)
        rows = [self._row_sum(self._alone(term, features, side), features, side) for side in (X, Y)]
        factors = _gap_factors(term)
        if factors and all(graph.number(value) == 0 for value in features.values()):
            shared = apply("multiply", _shared(apply("multiply", *factors)), graph.constant(-2))
        else:
            singles = apply("add", *(self._alone(term, features, side, assume_finite=True) for side in (X, Y)))
            shared = _shared(substitute(apply("subtract", term, singles), {}))
        return self._total([rows, *([part] for part in parts)], shared, is_exact)

    def _sum_of_shifted_rows(self, op: str, term: Node, features: dict[Node, Node]) -> Node:
        """Centring moves a row's zeros to another number. Products and squared gaps can still be multiplied out."""
        gaps = _gap_factors(term)
        factors = gaps or (term.args if term.op == "multiply" else ())
        if op != "sum" or len(features) != 2 or set(factors) != set(features):
            raise NeedsMerging
        u, v = sorted(factors, key=lambda of: of.sides)
        if u.width is None or v.width is None or features[u].width or features[v].width:
            raise NeedsMerging
        self._unstored.counts_columns = True
        a, b = (Symbol(self._unstored.at_any_fill(of)) for of in (u, v))
        from_a, from_b = Symbol(u) - a, Symbol(v) - b
        times = -2 if gaps else 1
        parts = [
            [(b * from_a.sum() * times).node, (a * from_b.sum() * times).node],
            [(a * b * Symbol(WIDTH) * times).node],
        ]
        if gaps:
            rest = (Symbol(WIDTH) - Symbol(count(side)) for side in (X, Y))
            squares = ((Symbol(of) ** 2).sum() + zero**2 * n for of, zero, n in zip((u, v), (a, b), rest, strict=True))
            parts.append([square.node for square in squares])
        return self._total(parts, (Symbol(_shared((from_a * from_b).node)) * times).node, is_exact=False)

    def _total(self, groups: list[list[Node]], shared: Node, is_exact: bool) -> Node:
        """Add the parts, each group's two first so that the sum is symmetric, and require that little cancels."""
        total = Symbol(_add([*map(_add, groups), shared]))
        if is_exact:
            self.conditions.append((total == total).node)
            return total.node
        sizes = Symbol(_add([_add([apply("absolute", part) for part in group]) for group in groups]))
        of_x, of_y = (Symbol(count(side)) * 0.25 + _EPSILONS_IN_A_PART for side in (X, Y))
        terms = call("where", of_x < of_y, of_x, of_y)
        error = sizes * _EPSILONS_IN_A_PART + abs(Symbol(shared)) * terms
        self.conditions.append((error - abs(total) * (self._tolerance / _EPSILON) <= 0).node)
        return total.node

    def _largest(self, term: Node, features: dict[Node, Node]) -> Node:
        """The largest of each row's own terms stands, unless a shared column is where one of them lies, or beats it."""
        of_neither = substitute(term, features)
        singles = [Symbol(self._alone(term, features, side)) for side in (X, Y)]
        if of_neither.width is not None or [single.node.sides for single in singles] != [X, Y]:
            raise NeedsMerging
        tops = [Symbol(graph.reduce("max", single.node)) for single in singles]
        larger = Symbol(apply("maximum", *(single.node for single in singles)))
        matters = (singles[0] >= tops[0]) | (singles[1] >= tops[1]) | ~(Symbol(term) <= larger)
        largest = apply("maximum", apply("maximum", tops[0].node, tops[1].node), of_neither)
        # Adding each row's sum of nothing makes it NaN where a row did not keep its zeros.
        total = Symbol(_add([largest, *(self._row_sum(literal(0), features, side) for side in (X, Y))]))
        some_column_is_empty = Symbol(count(X)) + Symbol(count(Y)) < Symbol(WIDTH)
        self.conditions.append(((Symbol(_shared(matters.node)) == 0) & some_column_is_empty & (total == total)).node)
        return total.node


def shared_count(width: int) -> Node:
    x, y = (graph.row(side, width) for side in (X, Y))
    return _shared(apply("logical_and", apply("equal", x, x), apply("equal", y, y)))


def _shared(term: Node) -> Node:
    return node("shared", (term,), sides=BOTH)


def _add(parts: list[Node]) -> Node:
    return reduce(lambda a, b: apply("add", a, b), parts)


def _gap_factors(term: Node) -> tuple[Node, ...]:
    """Return u and v if a term is (u - v) ** 2, each of one row."""
    gap = term.args[0] if term.op == "multiply" and term.args[0] is term.args[1] else term
    return gap.args if gap is not term and gap.op == "subtract" and {of.sides for of in gap.args} == {X, Y} else ()
