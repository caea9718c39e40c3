"""Work out what is known of a graph before any row is seen."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from howfar.formula import graph
from howfar.formula.graph import NEUTRAL, Node, apply, literal
from howfar.formula.symbol import PRIMITIVES

COMBINE = {"sum": "add", "prod": "multiply", "max": "maximum", "min": "minimum"}
# What acts on each column by itself, so that a column's result does not depend on its position or its neighbours.
_COLUMNWISE = PRIMITIVES | {"where", "root", "inverse_binade", "constant"}
_EVALUATORS: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in (*PRIMITIVES, "where", "prod", "max", "min")},
    "root": lambda total, p: np.power(total, np.divide(1, p)),
    "sum": lambda values: math.fsum(values) if np.abs(values).sum() < math.inf else values.sum(),
}


def fold(root: Node) -> Node:
    """Simplify a graph, and drop its hints for dense search. A constant that is alike in all columns is a number."""
    return substitute(root, {})


def substitute(root: Node, replacements: Mapping[Node, Node], assume_finite: bool = False) -> Node:
    """Put other nodes in place of some, and simplify. In a term, only the loop over its own columns is changed.

    With `assume_finite`, 0 times anything and 0 over anything are 0. The true value is then either that or NaN.
    """

    def enter(of: Node) -> tuple[Node, ...]:
        is_outside = root.width is not None and of.width is None
        return () if of in replacements or is_outside else of.args[:1] if of.op == "keyed" else of.args

    done = dict(replacements)
    for old in graph.walk(root, enter=enter):
        args = [done[arg] for arg in enter(old)]
        if old in done:
            continue
        if not args or old.op == "keyed":
            done[old] = args[0] if args else _collapsed(old)
        elif old.op in NEUTRAL and args[0].width is None:
            done[old] = fold(repeated(old.op, args[0], graph.constant(old.args[0].width or 0)))
        else:
            done[old] = _simplify(apply(old.op, *args) if old.op in _COLUMNWISE else old.with_args(args), assume_finite)
    return done[root]


def repeated(op: str, term: Node, times: Node) -> Node:
    """Return the reduction of a number that comes up `times` times, which may be none."""
    value = graph.number(term)
    if value == NEUTRAL[op]:
        return literal(NEUTRAL[op])
    if op == "prod":
        return apply("power", term, times)
    if op == "sum":
        term = apply("multiply", times, term)
        if value is not None and math.isfinite(value):
            return term
    return apply("where", apply("less", literal(0), times), term, literal(NEUTRAL[op]))


def _collapsed(of: Node) -> Node:
    if of.op == "constant" and of.detail.values.ndim == 1 and of.width:
        values = of.detail.values
        if (values == values[0]).all() or np.isnan(values).all():
            return graph.constant(values[0])
    return of


def _simplify(of: Node, assume_finite: bool) -> Node:
    op, args = of.op, of.args
    values = [arg.detail.values if arg.op == "constant" else graph.literal_value(arg) for arg in args]
    if op in _EVALUATORS and all(value is not None for value in values):
        with np.errstate(all="ignore"):
            return _collapsed(graph.constant(_EVALUATORS[op](*values)))
    numbers = [graph.number(arg) for arg in args]
    if op == "where" and (numbers[0] is not None or args[1] is args[2]):
        return args[2] if numbers[0] == 0 else args[1]
    if len(args) != 2:
        return of
    for mine, other in ((numbers[0], args[1]), (numbers[1], args[0])):
        if op in ("logical_and", "logical_or") and mine is not None:
            decides = (mine != 0) == (op == "logical_or")
            return literal(mine != 0) if decides else other if other.boolean else apply("not_equal", other, literal(0))
        if (op, mine) in (("add", 0), ("multiply", 1), ("maximum", -math.inf), ("minimum", math.inf)):
            return other
        if assume_finite and (op, mine) == ("multiply", 0):
            return literal(0)
    if (op, numbers[1]) in (("subtract", 0), ("divide", 1)):
        return args[0]
    return literal(0) if assume_finite and (op, numbers[0]) == ("divide", 0) else of


def whole_rows_only(formula: Node, width: int) -> bool:
    """Return whether a formula takes every column alike, but for constants that differ from column to column."""
    rows = (graph.row(graph.X, width), graph.row(graph.Y, width))

    def is_allowed(of: Node) -> bool:
        return of.op != "cell" if of.width is None else of in rows or (of.op in _COLUMNWISE and of.width == width)

    return all(map(is_allowed, graph.walk(formula)))
