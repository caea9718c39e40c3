"""The graph that a formula is traced into.

Nodes are interned: equal expressions are one object. So common subexpressions are shared without a pass, and a node
can key a cache.

Leaves
    columns    some columns of one row; detail is their positions, a range or a tuple
    cell       one column of one row; detail is its position
    literal    a number that is compiled in
    constant   a number, vector or matrix that is passed as data
Reductions over columns
    sum, max, min, prod
    matvec     a sum for each row of a constant matrix
Others
    cumsum     the running sum of the columns
    common_bits  the number of bits that are set in both of two words
    where, repair and keyed (see accuracy.py), root, inverse_binade, and NumPy's ufuncs under their own names
"""

from collections.abc import Callable, Hashable, Iterable
from contextvars import ContextVar
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import ArrayLike

# Which of the two rows a node depends on, as bits.
X, Y, BOTH = 1, 2, 3

# Each reduction's value over no columns.
NEUTRAL = {"sum": 0.0, "prod": 1.0, "max": -np.inf, "min": np.inf}
REDUCTIONS = frozenset(NEUTRAL)
COMPARISONS = frozenset({"less", "less_equal", "equal", "not_equal"})
LOGICAL = frozenset({"logical_and", "logical_or", "logical_xor", "logical_not"})

# Other numbers are data, so that a new value of a parameter needs no new kernel.
_LITERALS = frozenset({0.0, 1.0, -1.0, 2.0, 0.5, np.inf, -np.inf})
_DEEPEST = 150
# What a trace has met. A bare `except:` can catch Untraceable, and what the function does next must not be compiled.
OBSTACLES: ContextVar[list[str] | None] = ContextVar("obstacles", default=None)


class Untraceable(BaseException):
    """A function did something that has no graph. Not an Exception, so that the function seldom catches it."""

    def __init__(self, obstacle: str) -> None:
        super().__init__(obstacle)
        if (met := OBSTACLES.get()) is not None:
            met.append(obstacle)


class Data:
    """A constant's values, compared by content."""

    __slots__ = ("_key", "values")

    def __init__(self, values: ArrayLike) -> None:
        self.values = np.array(values, dtype=np.float64, order="C")
        self._key = (self.values.shape, self.values.tobytes())

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Data) and self._key == other._key


class Node:
    """One operation. `width` is its number of columns, or None for a single number."""

    __slots__ = ("__weakref__", "args", "boolean", "depth", "detail", "op", "sides", "width")

    op: str
    args: tuple["Node", ...]
    detail: Any
    sides: int
    width: int | None
    boolean: bool
    depth: int

    def __repr__(self) -> str:
        return f"{self.op}({', '.join(map(repr, self.args))})" if self.args else f"{self.op}<{self.sides}>"

    def with_args(self, args: Iterable["Node"]) -> "Node":
        """Return the same operation on other arguments."""
        args = tuple(args)
        return node(self.op, args, self.detail, self.width) if args else self


_interned: WeakValueDictionary[Hashable, Node] = WeakValueDictionary()


def node(op: str, args: tuple[Node, ...] = (), detail: Any = None, width: int | None = None, sides: int = 0) -> Node:
    """Return the one node with these parts. Only a leaf is given its `sides`."""
    key = (op, args, detail, width, sides)
    made = _interned.get(key)
    if made is None:
        made = Node()
        made.op, made.args, made.detail, made.width, made.depth = op, args, detail, width, 0
        for arg in args:
            sides |= arg.sides
            made.depth = max(made.depth, arg.depth + 1)
        if made.depth > _DEEPEST:
            raise Untraceable("a long Python loop over the columns (use np.sum)")
        made.sides = sides
        made.boolean = op in COMPARISONS or op in LOGICAL or (op == "where" and args[1].boolean and args[2].boolean)
        _interned[key] = made
    return made


def row(side: int, width: int) -> Node:
    return node("columns", detail=range(width), width=width, sides=side)


def literal(value: float) -> Node:
    # Text, because as numbers NaN is not equal to itself and the two zeros are equal.
    return node("literal", detail=float(value).hex())


def literal_value(of: Node) -> float | None:
    return float.fromhex(of.detail) if of.op == "literal" else None


def number(of: Node) -> float | None:
    """Return a node's value if it is a known number."""
    return float(of.detail.values) if of.op == "constant" and of.width is None else literal_value(of)


def constant(values: ArrayLike) -> Node:
    data = Data(values)
    if data.values.ndim:
        return node("constant", detail=data, width=data.values.shape[-1])
    value = float(data.values)
    return literal(value) if value in _LITERALS or value != value else node("constant", detail=data)


def apply(op: str, *args: Node) -> Node:
    """Apply an operation column by column; single numbers are broadcast."""
    widths = {arg.width for arg in args} - {None}
    if len(widths) > 1:
        if 1 not in widths:
            raise Untraceable(f"{op} on {min(widths)} and {max(widths)} columns")  # type: ignore[type-var]
        return apply(op, *(select(arg, 0) if arg.width == 1 else arg for arg in args))
    return node(op, args, width=widths.pop() if widths else None)


def reduce(op: str, term: Node) -> Node:
    return term if term.width is None else node(op, (term,))


def select(vector: Node, which: int | range | tuple[int, ...]) -> Node:
    """Pick columns by position. The choice is pushed down to the leaves, so no vector is ever stored."""
    width = None if isinstance(which, int) else len(which)
    done: dict[Node, Node] = {}

    def pick(of: Node) -> Node:
        if of.width is None:
            return of
        if of.op == "cumsum":
            raise Untraceable("indexing a running sum")
        if of not in done:
            done[of] = (
                pick_leaf(of) if of.op in ("columns", "constant", "matvec") else apply(of.op, *map(pick, of.args))
            )
        return done[of]

    def pick_leaf(of: Node) -> Node:
        if of.op == "columns":
            if isinstance(which, int):
                return node("cell", detail=of.detail[which], sides=of.sides)
            return node("columns", detail=_positions(of.detail, which), width=width, sides=of.sides)
        index = which if isinstance(which, int) else np.array(which, dtype=np.intp)
        if of.op == "constant":
            return constant(of.detail.values[index])
        operand, matrix = of.args
        return matvec(operand, matrix.detail.values[index])

    return pick(vector)


def _positions(positions: range | tuple[int, ...], which: range | tuple[int, ...]) -> range | tuple[int, ...]:
    if isinstance(positions, range) and isinstance(which, range) and which.step == 1:
        return positions[which.start : which.stop]
    picked = tuple(positions[i] for i in which)
    run = range(picked[0], picked[-1] + 1) if picked else range(0)
    return run if len(run) == len(picked) and tuple(run) == picked else picked


def matvec(vector: Node, matrix: ArrayLike) -> Node:
    """Return `matrix @ vector`."""
    factor = constant(matrix)
    shape = factor.detail.values.shape
    if vector.width != shape[-1]:
        raise Untraceable(f"a product of {vector.width} columns with an array of shape {shape}")
    if len(shape) == 1:
        return reduce("sum", apply("multiply", vector, factor))
    return node("matvec", (vector, factor), width=shape[0])


def walk(*roots: Node, enter: Callable[[Node], Iterable[Node]] = lambda of: of.args) -> list[Node]:
    """Return every node under the roots once, arguments first."""
    seen: dict[Node, None] = {}

    def visit(of: Node) -> None:
        if of not in seen:
            for arg in enter(of):
                visit(arg)
            seen[of] = None

    for root in roots:
        visit(root)
    return list(seen)


def within_loop(term: Node) -> list[Node]:
    """Return the nodes that a loop over a term's columns computes, and the single numbers that it reads."""
    return walk(term, enter=lambda of: () if of.width is None else of.args)


def rewrite(root: Node, change: Callable[[Node], Node]) -> Node:
    """Rebuild a graph from the leaves up, passing each node through `change`."""
    done: dict[Node, Node] = {}
    for old in walk(root):
        done[old] = change(old.with_args(done[arg] for arg in old.args))
    return done[root]


def on_side(root: Node, side: int) -> Node:
    """Return a one-row expression as an expression of the given row."""
    return rewrite(root, lambda of: of if of.args or not of.sides else node(of.op, (), of.detail, of.width, side))
