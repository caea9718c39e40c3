"""What is certain about a node's value, whatever the rows. Kernels use it to leave checks out, and tracing
to refuse what depends on a dtype.
"""

from typing import Any

import numpy as np

from howfar.formula import graph
from howfar.formula.graph import Node


def is_nonnegative(of: Node) -> bool:
    """Return whether a node is never below zero."""
    if of.op in ("absolute", "root", "exp") or of.boolean or (of.op == "multiply" and of.args[0] is of.args[1]):
        return True
    if of.op in ("add", "multiply", "divide", "sqrt", "sum", "max", "min"):
        return all(map(is_nonnegative, of.args))
    if of.op in ("power", "keyed"):
        return is_nonnegative(of.args[0])
    if of.op == "where":
        return all(map(is_nonnegative, of.args[1:]))
    if of.op == "constant":
        return bool((of.detail.values >= 0).all())
    value = graph.literal_value(of)
    return value is not None and value >= 0


def is_never_nan(of: Node) -> bool:
    """Return whether a node of lowered code is never NaN."""
    if _is_finite(of):
        return True
    if of.op in ("add", "subtract", "multiply") and all(map(_is_finite, of.args)):
        return True
    if of.op in ("absolute", "negative", "maximum", "minimum", "max", "min"):
        return all(map(is_never_nan, of.args))
    if of.op in ("sum", "add"):
        return all(is_never_nan(arg) and is_nonnegative(arg) for arg in of.args)
    if of.op == "multiply" and of.args[0] is of.args[1]:
        return is_never_nan(of.args[0])
    if of.op == "where":
        return all(map(is_never_nan, of.args[1:]))
    value = graph.literal_value(of)
    return value is not None and value == value


def _is_finite(of: Node) -> bool:
    if of.op in ("absolute", "negative"):
        return _is_finite(of.args[0])
    return of.boolean or of.op == "finite"


# NumPy gives integers from these when their arguments are integers or booleans.
_KEEP_INTEGERS = graph.REDUCTIONS | {"add", "subtract", "multiply", "negative", "absolute", "maximum", "minimum"}
_KEEP_INTEGERS |= {"where", "cumsum", "matvec", "fmod", "copysign", "power", "floor", "ceil", "trunc"}


def may_be_integer(formula: Node) -> bool:
    """Return whether NumPy might give a value an integer dtype. A graph does not tell 1 from 1.0."""

    def values_of(of: Node) -> tuple[Node, ...]:
        return () if of.boolean or of.op == "rint" else of.args[1:] if of.op == "where" else of.args

    def allows(of: Node) -> bool:
        if of.op in ("literal", "constant"):
            values: Any = of.detail.values if of.op == "constant" else graph.literal_value(of)
            return bool(np.all(np.isfinite(values) & (np.rint(values) == values)))
        # `//` and `round` are written with rint.
        return of.boolean or of.op in _KEEP_INTEGERS or of.op == "rint"

    return all(map(allows, graph.walk(formula, enter=values_of)))
