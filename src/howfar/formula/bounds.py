"""What a search key's form says about its lower bounds: over a box of references, or as a product of two rows.

If the key only rises with each abs(x - y), its least value in a box is at the box's nearest point, which is x clamped
to the box. Rounding keeps order, so the same arithmetic on that point is a bound for the computed keys too.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from howfar.formula import graph
from howfar.formula.facts import is_never_nan, is_nonnegative
from howfar.formula.graph import Node, X, Y, apply, literal, node
from howfar.formula.program import WIDTH_SLOT, Program

# These rise with every argument, as long as none is negative.
_RISING = frozenset({"add", "multiply", "maximum", "minimum", "sum", "max", "min", "sqrt", "absolute"})
# These rise with their first argument, but only to within some ulps.
_ROUGHLY_RISING = frozenset({"power", "root", "log1p", "expm1", "tanh"})
_SLACK = 1 - 2.0**-10


class BoxBound(NamedTuple):
    """`code` reads a box as a reference row that holds the lowest values and then the highest, through `table`."""

    code: Node
    table: NDArray[np.int64]
    rising: Node  # the same bound between two rows


def box_bound(program: Program) -> BoxBound | None:
    """Return the bound, or None if the key is not known to rise with the gaps."""
    key = program.pair_code.key
    rising = None if key is None or program.gaps else _Analysis(program).rising(key, 1)
    if rising is None or not rising.sides:
        return None
    slots = len(program.table)

    def clamp(of: Node) -> Node:
        if of.op != "load" or of.sides != Y:
            return of
        x, high = node("load", (), of.detail, of.width, X), node("load", (), of.detail + slots, of.width, Y)
        return apply("minimum", apply("finite", high), apply("maximum", apply("finite", x), of))

    code = graph.rewrite(rising, clamp)
    if any(of.op in _ROUGHLY_RISING for of in graph.walk(rising)):
        code = apply("multiply", code, literal(_SLACK))
    return BoxBound(code, np.concatenate([program.table, program.table + program.table[WIDTH_SLOT]]), rising)


def _bare(of: Node) -> Node:
    return of.args[0] if of.op == "finite" else of


def _same_position(program: Program, a: Node, b: Node) -> Node | None:
    """If two nodes of lowered code are the same packed values, one of each row, return the first one's load."""
    a, b = _bare(a), _bare(b)
    are_loads = a.op == b.op == "load" and {a.sides, b.sides} == {X, Y} and a.width == b.width
    return a if are_loads and program.table[a.detail] == program.table[b.detail] else None


class Product(NamedTuple):
    """A key that is |u - v|**2 if it has `squares`, and else -u.v, over `width` packed positions from `start` on."""

    squares: bool
    start: int
    width: int


def product_in(program: Program) -> Product | None:
    key = program.pair_code.key
    if key is None or program.gaps:
        return None
    is_negated = key.op == "negative" or (key.op == "subtract" and graph.literal_value(key.args[0]) == 0)
    total = key.args[-1] if is_negated else key
    if total.op != "sum" or total.args[0].op != "multiply":
        return None
    a, b = total.args[0].args
    if not is_negated and not (a is b and a.op == "subtract"):
        return None
    load = _same_position(program, *((a, b) if is_negated else a.args))
    if load is None or load.width is None:
        return None
    return Product(not is_negated, int(program.table[load.detail]), int(program.table[total.detail[0]]))


class _Analysis:
    """`count` is the number of columns in the loop that a node is in."""

    def __init__(self, program: Program) -> None:
        self._program = program

    def rising(self, of: Node, count: int) -> Node | None:
        """Return something no larger than a node, never negative, that rises with every gap."""
        op, args = of.op, of.args
        if not of.sides:
            return of if self._is_weight(of, count) else None
        if op == "not_equal" and _same_position(self._program, *args):
            return of
        if op == "absolute" and self._gap_in(args[0], count):
            return of
        if op == "multiply" and (gap := self._gap_in(args[0], count)) and gap is self._gap_in(args[1], count):
            return of
        if op == "where":
            return self._rising_choice(of, count)
        if op in _ROUGHLY_RISING or op == "divide":
            first, others_are_fixed = self.rising(args[0], count), all(self._is_weight(a, count) for a in args[1:])
            return of.with_args([first, *args[1:]]) if first and others_are_fixed else None
        if op not in _RISING:
            return None
        count = int(self._program.table[of.detail[0]]) if op in graph.REDUCTIONS else count
        parts = [self.rising(arg, count) for arg in args]
        if op in ("add", "maximum"):
            # A part that cannot be bounded may be left out, unless that would hide an undefined distance.
            parts = [
                literal(0) if part is None and is_nonnegative(arg) and is_never_nan(arg) else part
                for part, arg in zip(parts, args, strict=True)
            ]
        return None if None in parts else of.with_args(part for part in parts if part)

    def _rising_choice(self, of: Node, count: int) -> Node | None:
        condition, yes, no = of.args
        if condition.sides and not (condition.boolean and graph.literal_value(no) == 0):
            return None
        parts = [self.rising(condition, count) if condition.sides else condition]
        parts += [self.rising(branch, count) for branch in (yes, no)]
        return None if None in parts else of.with_args(part for part in parts if part)

    def _gap_in(self, of: Node, count: int) -> Node | None:
        """If a node is x - y times weights, return the x - y."""
        if of.op == "subtract":
            return of if _same_position(self._program, *of.args) else None
        orders = {"multiply": (of.args, of.args[::-1]), "divide": (of.args,)}.get(of.op, ())
        return next((self._gap_in(a, count) for a, b in orders if self._is_weight(b, count)), None)

    def _is_weight(self, of: Node, count: int) -> bool:
        """Return whether a node is a constant that is finite and not negative."""
        if _bare(of).op not in ("data", "literal"):
            return False
        values = evaluate(self._program, of, count, {})
        return bool(np.all((values >= 0) & (values < np.inf)))


def evaluate(program: Program, of: Node, count: int, rows: dict[int, NDArray[np.float64]]) -> Any:
    """Compute a rising node in NumPy, roughly, for packed rows given as [position][pair]."""
    if of.op == "literal":
        return np.float64(float.fromhex(of.detail))
    if of.op in ("load", "data"):
        start, source = program.table[of.detail], rows[of.sides] if of.sides else program.constants[:, None]
        return source[start : start + (1 if of.width is None else count)]
    count = int(program.table[of.detail[0]]) if of.op in graph.REDUCTIONS else count
    args = [evaluate(program, arg, count, rows) for arg in of.args]
    if of.op in graph.REDUCTIONS:
        return getattr(np, of.op)(np.atleast_2d(args[0]), axis=0, keepdims=True)
    return args[0] if of.op == "finite" else args[0] ** (1 / args[1]) if of.op == "root" else getattr(np, of.op)(*args)


def sensitivity(program: Program, bound: BoxBound, spreads: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return a gain and a cap for each position, so that min(gain * gap, cap) is about what a gap there adds.

    It only guides where a tree splits. It is measured by opening one gap at a time, by its typical size and by half.
    """
    gaps = np.diag(spreads)
    with np.errstate(all="ignore"):
        full, half = (evaluate(program, bound.rising, 1, {X: gaps * 0, Y: gaps * size}).ravel() for size in (1, 0.5))
        degrees = np.nan_to_num(np.log2(full / half), nan=0, posinf=0)
        effect = np.nan_to_num(full ** (1 / max(degrees.max(), 0.5)), posinf=0)
        effect /= effect.max()
        is_step = degrees < 0.01  # a category: any gap costs the same
        gains = np.where(is_step, 1e9 * effect, effect) / spreads
    return np.stack([np.nan_to_num(gains), np.where(is_step, np.nan_to_num(effect), np.inf)])
