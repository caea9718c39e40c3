"""Turn a formula's graph into code, which is compiled, and a table, which is data.

The code holds no width, position or parameter: it names slots of the table in their place. So one kernel serves every
number of columns and every weight vector. Slot 0 holds the address of the constants, and slot 1 the packed width.

Lowering adds these operations:
    load       a packed value of one row; detail is the slot with its position
    gather     the same through a list of positions; detail is the slot with the list's address
    data       a constant; detail is the slot with its position
    matrix     the row of a constant matrix that a matvec is at; detail is the slots with its position and width
    finite     marks a load or a constant that is known to hold finite numbers
    bound      the distance that a search must beat
A power's detail is "positive" if its exponent is a positive constant.
A reduction's detail becomes (the slot with its number of columns, whether that is more than one block).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from howfar.formula import graph
from howfar.formula.facts import is_nonnegative
from howfar.formula.graph import BOTH, Node, X, Y, apply, literal, node

CONSTANTS_SLOT, WIDTH_SLOT = 0, 1
# Columns are summed in blocks of this many on every CPU, and the blocks in float64.
BLOCK = 256
# The width of every vector in lowered code.
SOME = -1
# `root` rounds 1 / p, which costs up to ln(x) ulps.
_POWER_EPSILONS = 2048

_CHEAP = frozenset({"absolute", "negative"}) | graph.COMPARISONS | graph.LOGICAL
_COSTS = {"divide": 8, "sqrt": 10, "power": 40, "root": 100, "fmod": 40}
_COSTS |= dict.fromkeys(("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "sin", "cos", "tanh", "arctan2"), 30)
_COSTS |= dict.fromkeys(("tan", "sinh", "cosh", "cbrt", "hypot", "arcsinh", "arccosh", "arctanh"), 1000)


class Feature(NamedTuple):
    """Something computed once for each row while it is packed."""

    value: Node
    position_slot: int
    width_slot: int


class RowCode(NamedTuple):
    features: tuple[Feature, ...]
    keeps_row: bool  # whether the row itself comes first in the packed form


class PairCode(NamedTuple):
    """`result` can be within `bound` only if `key`, which is cheaper, is within `limit` or is not finite."""

    result: Node
    key: Node | None
    limit: Node


class Program:
    """A formula, ready for rows of one width and one dtype.

    With `hoist`, whatever depends on one row alone is done while packing. Without it the code reads plain rows, which
    suits pairs that share no row. The arithmetic is the same either way. With `gaps`, rows may hold NaN.
    """

    def __init__(self, formula: Node, width: int, dtype: np.dtype[np.floating], hoist: bool, gaps: bool) -> None:
        self.width, self.dtype, self.gaps = width, dtype, gaps
        self._slots = [0, 0]
        self._constants: list[NDArray[np.float64]] = [np.ones(1)]
        self._position_lists: list[NDArray[np.int64]] = []

        hoisted = _row_work(formula) if hoist else []
        self._in_features = {graph.on_side(value, side): value for value in hoisted for side in (X, Y)}
        keeps_row = any(of.op in ("columns", "cell") and of not in self._in_features for of in self._pair_work(formula))
        self.packed_width = width if keeps_row else 0
        self._feature_slots: dict[Node, int] = {}
        for value in hoisted:
            self._feature_slots[value] = self._slot(self.packed_width)
            self.packed_width += 1 if value.width is None else value.width
        self.packed_width = max(self.packed_width, 1)

        from_rows: dict[Node, Node] = {}
        features = tuple(
            Feature(self._lower(value, from_rows), slot, self._slot(value.width or 0))
            for value, slot in self._feature_slots.items()
        )
        self.row_code = RowCode(features, keeps_row)
        lowered = {of: self._load_feature(of, value) for of, value in self._in_features.items()}
        key, limit = _deferred_finish(formula)
        self.pair_code = PairCode(
            self._lower(formula, lowered), key and self._lower(key, lowered), self._lower(limit, lowered)
        )
        self.pair_cost = _cost(self._pair_work(formula, usual_only=True))
        self.row_cost = width + _cost(graph.walk(*hoisted))

        self.constants = np.concatenate(self._constants).astype(dtype)
        self._slots[CONSTANTS_SLOT], self._slots[WIDTH_SLOT] = self.constants.ctypes.data, self.packed_width
        self.table = np.array(self._slots, dtype=np.int64)

    def _pair_work(self, formula: Node, usual_only: bool = False) -> list[Node]:
        def enter(of: Node) -> tuple[Node, ...]:
            is_usual = usual_only and of.op in ("repair", "keyed")
            return () if of in self._in_features else of.args[:1] if is_usual else of.args

        return graph.walk(formula, enter=enter)

    def _slot(self, value: int) -> int:
        self._slots.append(value)
        return len(self._slots) - 1

    def _store(self, values: NDArray[np.float64]) -> int:
        position = sum(len(stored) for stored in self._constants)
        self._constants.append(values.ravel())
        return self._slot(position)

    def _load_feature(self, of: Node, value: Node) -> Node:
        loaded = node("load", (), self._feature_slots[value], None if of.width is None else SOME, of.sides)
        return apply("not_equal", loaded, literal(0)) if of.boolean else loaded

    def _lower(self, of: Node, done: dict[Node, Node]) -> Node:
        if of not in done:
            done[of] = self._lower_new(of, done)
        return done[of]

    def _lower_new(self, of: Node, done: dict[Node, Node]) -> Node:
        width = None if of.width is None else SOME
        if of.op == "cell" or (of.op == "columns" and _is_run(of)):
            loaded = node("load", (), self._slot(of.detail if width is None else of.detail.start), width, of.sides)
            return loaded if self.gaps else apply("finite", loaded)
        if of.op == "columns":
            self._position_lists.append(np.array(of.detail, dtype=np.int64))
            return node("gather", (), self._slot(self._position_lists[-1].ctypes.data), SOME, of.sides)
        if of.op == "constant" and of.detail.values.ndim == 2:
            return node("matrix", (), (self._store(of.detail.values), self._slot(of.width or 0)), SOME)
        if of.op == "constant":
            stored = node("data", (), self._store(of.detail.values), width)
            return apply("finite", stored) if np.isfinite(of.detail.values).all() else stored
        if of.op == "keyed":
            return self._lower(of.args[0], done)
        args = tuple(self._lower(arg, done) for arg in of.args)
        if of.op in graph.REDUCTIONS or of.op == "matvec":
            count = of.args[0].width or 0
            op, term = ("sum", apply("multiply", *args)) if of.op == "matvec" else (of.op, args[0])
            return node(op, (term,), (self._slot(count), op == "sum" and count > BLOCK), width)
        if of.op == "power" and 0 < (graph.number(of.args[1]) or 0) < np.inf:
            return node("power", args, "positive", width)
        return node(of.op, args, of.detail, width)


def _is_run(columns: Node) -> bool:
    return isinstance(columns.detail, range) and columns.detail.step == 1


def _row_work(formula: Node) -> list[Node]:
    """Return the largest expressions of one row that are worth their place in the packed form, as expressions of X."""

    def stays(of: Node) -> bool:
        if of.sides not in (X, Y) or of.op == "cell":
            return True
        return _is_run(of) if of.op == "columns" else of.op in _CHEAP

    def enter(of: Node) -> tuple[Node, ...]:
        if of.op == "repair":  # its careful branch is too rare to prepare for
            return (of.args[0], *of.args[2:])
        return of.args if stays(of) else ()

    return list(dict.fromkeys(graph.on_side(of, X) for of in graph.walk(formula, enter=enter) if not stays(of)))


def _deferred_finish(formula: Node) -> tuple[Node | None, Node]:
    """Peel rising functions off the result, and apply their inverses to the bound in their place.

    Every step widens the limit by more than its rounding, so a pair that is within the bound is never missed. A pair
    that needs repair has a key that is not finite or is tiny, and the limit is never below tiny.
    """

    def widened(limit: Node, epsilons: int = 32) -> Node:
        margin = apply("multiply", apply("absolute", limit), apply("multiply", node("epsilon"), literal(epsilons)))
        return apply("add", apply("add", limit, margin), node("tiny"))

    key, limit = formula, node("bound")
    watched: list[Node] = []
    while True:
        factor = graph.number(key.args[1]) if len(key.args) > 1 else None
        if key.op == "keyed" and not watched:
            key, limit = key.args[1], _with_bound(key.args[2], widened(limit))
            continue
        if key.op == "repair":
            watched.append(key.args[2])
        elif key.op == "sqrt":
            limit = apply("multiply", widened(limit), widened(limit))
        elif key.op == "root":
            limit = apply("power", apply("absolute", widened(limit, _POWER_EPSILONS)), key.args[1])
        elif key.op == "power" and factor is not None and 0 < factor < np.inf and is_nonnegative(key.args[0]):
            limit = widened(apply("root", apply("absolute", widened(limit)), key.args[1]), _POWER_EPSILONS)
        elif key.op in ("multiply", "divide") and factor is not None and 0 < factor < np.inf:
            limit = apply("divide" if key.op == "multiply" else "multiply", widened(limit), key.args[1])
        elif key.op == "minimum" and factor is not None:
            limit = apply("where", apply("less", limit, key.args[1]), limit, literal(np.inf))
        elif key.op == "where" and key.args[0] is apply("equal", key.args[1], key.args[1]):
            key = key.args[1]  # a stand-in for NaN: NaN keys pass anyway
            continue
        elif not (key.op == "maximum" and factor is not None) and key.op != "round_to_single":
            break
        if key.op == "round_to_single":
            limit = apply("add", limit, apply("multiply", apply("absolute", limit), literal(2.0**-20)))
            limit = apply("add", limit, literal(2.0**-140))
        key = key.args[0]
    sees_every_repair = all(total is key or apply("subtract", literal(0), total) is key for total in watched)
    if not sees_every_repair or any(of.op == "repair" for of in graph.walk(key)):
        return None, limit
    return key, widened(limit)


def _with_bound(limit: Node, bound: Node) -> Node:
    return graph.rewrite(limit, lambda of: bound if of.op == "bound" else of)


def _cost(nodes: list[Node]) -> int:
    """Return a rough count of vector instructions, for sizing tasks and choosing tiles."""

    def repeats(of: Node) -> int:
        return (of.width or 1) * ((of.args[0].width or 1) if of.op in graph.REDUCTIONS or of.op == "matvec" else 1)

    return sum(_COSTS.get(of.op, 1) * repeats(of) for of in nodes if of.args and of.sides)


def heaviest_term(code: Node) -> int:
    """Return the most instructions that one column of one pair takes in any usual loop of lowered code."""
    usual = graph.walk(code, enter=lambda of: of.args[:1] if of.op == "repair" else of.args)
    terms = [graph.within_loop(of.args[0]) for of in usual if of.op in graph.REDUCTIONS]
    return max((sum(_COSTS.get(of.op, 1) for of in term if of.sides == BOTH) for term in terms), default=0)
