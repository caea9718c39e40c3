"""What is certain about a node's value, whatever the rows. Kernels use it to leave checks out."""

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
