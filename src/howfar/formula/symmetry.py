"""Whether a formula gives the same bits with its rows swapped. A declaration is not enough: rounding must agree too."""

from howfar.formula import graph
from howfar.formula.facts import is_nonnegative
from howfar.formula.graph import BOTH, Node, node

_COMMUTATIVE = frozenset({"add", "multiply", "maximum", "minimum", "equal", "not_equal", "hypot", "common_bits"})
_COMMUTATIVE |= graph.LOGICAL
_SEES_THE_SIGN_OF_ZERO = {"divide": (1,), "copysign": (1,), "arctan2": (0, 1), "power": (0,)}


def is_symmetric(formula: Node) -> bool:
    try:
        if _is_same_swapped(formula, move_signs=False):
            return True
        return _is_same_swapped(formula) and not any(map(_tells_zeros_apart, graph.walk(formula)))
    except graph.Untraceable:  # the negations made a deep graph too deep
        return False


def _is_same_swapped(formula: Node, move_signs: bool = True) -> bool:
    return _normal_form(formula, False, move_signs) is _normal_form(formula, True, move_signs)


def _tells_zeros_apart(of: Node) -> bool:
    """Equal values give +0 either way round, so there y - x is not -(x - y). A few operations would show that."""
    signed = (arg for position, arg in enumerate(of.args) if position in _SEES_THE_SIGN_OF_ZERO.get(of.op, ()))
    reached = graph.walk(*signed, enter=lambda arg: () if is_nonnegative(arg) else arg.args)
    return any(arg.op == "subtract" and arg.sides == BOTH and not _is_same_swapped(arg) for arg in reached)


def _normal_form(formula: Node, swap: bool, move_signs: bool) -> Node:
    """Order commutative arguments, and move negations outwards until they cancel. Neither changes a bit."""

    def normalise(of: Node) -> Node:
        if not of.args:
            return node(of.op, (), of.detail, of.width, BOTH - of.sides) if swap and of.sides else of
        if not move_signs:
            return _ordered(of, list(of.args)) if of.op in _COMMUTATIVE else of
        negated = [arg.op == "negative" for arg in of.args]
        sizes = [arg.args[0] if arg.op == "negative" else arg for arg in of.args]
        if of.op == "subtract":
            return _signed(_ordered(of, list(of.args)), id(of.args[0]) > id(of.args[1]))
        if of.op in ("absolute", "cos"):
            return of.with_args(sizes)
        if of.op == "negative":
            return _signed(sizes[0], not negated[0])
        if of.op in ("multiply", "divide", "sum", "matvec"):
            return _signed(_ordered(of, sizes) if of.op == "multiply" else of.with_args(sizes), sum(negated) % 2 == 1)
        if of.op == "where" and negated[1] and graph.literal_value(of.args[2]) == 0:
            return _signed(of.with_args([of.args[0], sizes[1], of.args[2]]), True)
        return _ordered(of, list(of.args)) if of.op in _COMMUTATIVE else of

    return graph.rewrite(formula, normalise)


def _ordered(of: Node, args: list[Node]) -> Node:
    return of.with_args(sorted(args, key=id))


def _signed(of: Node, negative: bool) -> Node:
    return graph.apply("negative", of) if negative else of
