"""The stand-in for a row: arithmetic on it builds a graph in place of computing."""

import operator
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from howfar.formula import graph
from howfar.formula.facts import may_be_integer
from howfar.formula.graph import Node, Untraceable, apply, literal

# Filled by functions.py: NumPy's functions, and the ufuncs that are written in terms of others.
FUNCTIONS: dict[Callable[..., Any], Callable[..., Any]] = {}

# The ufuncs that the kernel generator knows by name.
PRIMITIVES = frozenset(
    """add subtract multiply divide negative absolute sqrt maximum minimum copysign floor ceil trunc rint fmod power
    exp exp2 expm1 log log2 log10 log1p sin cos tan arctan2 sinh cosh tanh cbrt hypot arcsinh arccosh arctanh
    less less_equal equal not_equal logical_and logical_or logical_xor logical_not""".split()  # noqa: SIM905
)
# What NumPy means by these when every operand is boolean.
_ON_BOOLEANS = {
    "add": "logical_or",
    "maximum": "logical_or",
    "bitwise_or": "logical_or",
    "multiply": "logical_and",
    "minimum": "logical_and",
    "bitwise_and": "logical_and",
    "bitwise_xor": "logical_xor",
    "invert": "logical_not",
}
_KEEP_BOOLEANS = frozenset({"absolute", "floor", "ceil", "trunc"})
_UFUNC_REDUCTIONS: dict[np.ufunc, Callable[..., Any]] = {
    np.add: np.sum,
    np.maximum: np.max,
    np.minimum: np.min,
    np.multiply: np.prod,
    np.logical_or: np.any,
    np.logical_and: np.all,
}
_METHODS = frozenset("sum cumsum max min prod mean std var any all dot clip round".split())  # noqa: SIM905


def as_node(value: Any) -> Node:
    """Return the graph of a symbol, or of a number or array that the function captured."""
    if isinstance(value, Symbol):
        return value.node
    if type(value) in (int, float):
        return graph.constant(value)
    if isinstance(value, list | tuple) and any(isinstance(item, Symbol) for item in value):
        raise Untraceable("a list of computed values")
    values = np.asarray(value)
    if values.dtype.kind not in "biuf" or values.ndim > 1 or np.ma.is_masked(value):
        raise Untraceable(f"arithmetic with a {values.ndim}-dimensional {values.dtype} value")
    made = graph.constant(values)
    return apply("not_equal", made, literal(0)) if values.dtype.kind == "b" else made


def call(op: str, *operands: Any) -> Any:
    """Apply a graph operation to symbols and plain values."""
    return Symbol(apply(op, *map(as_node, operands)))


def _refuse(operation: str) -> Callable[..., NoReturn]:
    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        raise Untraceable(operation)

    return refuse


class Symbol(NDArrayOperatorsMixin):
    """A vector or a number that depends on the two rows."""

    # A slice is a view in NumPy and a copy here, so changing either it or its source in place cannot be traced.
    # `is_float` marks whole numbers that are known to have a float dtype, such as those of np.zeros_like(x).
    __slots__ = ("has_views", "is_float", "node")

    def __init__(self, node: Node, has_views: bool = False, is_float: bool = False) -> None:
        self.node, self.has_views, self.is_float = node, has_views, is_float

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Make `isinstance` and np.isscalar answer as for the real value, so that the function takes the same path."""
        return np.ndarray if self.ndim else np.bool_ if self.node.boolean else np.float64

    @property
    def may_truncate(self) -> bool:
        """Return whether NumPy might hold this in an array of integers, which would cut off a fraction put into it."""
        return not (self.is_float or self.node.boolean) and may_be_integer(self.node)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        name = ufunc.__name__
        if method == "reduce" and ufunc in _UFUNC_REDUCTIONS:
            return _UFUNC_REDUCTIONS[ufunc](*inputs, **options)
        (out,) = options.pop("out", (None,))
        wanted = options.pop("where", True)
        if method != "__call__":
            raise Untraceable(f"np.{name}.{method}")
        if options or (out is None and wanted is not True):
            raise Untraceable(f"np.{name} with {next(iter(options), 'where')}=")
        if name in _ON_BOOLEANS and all(as_node(operand).boolean for operand in inputs):
            result = call(_ON_BOOLEANS[name], *inputs)
        elif name in _KEEP_BOOLEANS and inputs[0].node.boolean:
            result = inputs[0].copy()
        elif ufunc in FUNCTIONS:
            result = FUNCTIONS[ufunc](*inputs)
        elif name in PRIMITIVES:
            result = call(name, *inputs)
        else:
            raise Untraceable(f"np.{name}")
        if out is None:
            return result
        if not isinstance(out, Symbol):
            raise Untraceable(f"np.{name} into an ordinary array")
        if out.node.width is None:  # NumPy's scalars do not change: `total += 1` makes a new one
            return result
        out._become(result if wanted is True else call("where", wanted, result, out))
        return out

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        name = f"np.{function.__name__}"
        if function not in FUNCTIONS:
            raise Untraceable(name)
        try:
            return FUNCTIONS[function](*args, **kwargs)
        except TypeError:
            raise Untraceable(f"{name} with these arguments") from None

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name not in _METHODS:
            raise Untraceable(f"the array attribute .{name}")
        return lambda *args, **kwargs: getattr(np, name)(self, *args, **kwargs)

    def __getitem__(self, index: Any) -> "Symbol":
        if isinstance(index, Symbol):
            raise Untraceable("indexing by a computed value (use np.where)")
        positions = range(len(self))
        if isinstance(index, slice):
            self.has_views = True
            return Symbol(graph.select(self.node, positions[index]), has_views=True)
        if isinstance(index, int | np.integer) and not isinstance(index, bool):
            return Symbol(graph.select(self.node, positions[operator.index(index)]))
        picked = np.arange(len(self))[index]
        if picked.ndim != 1:
            raise Untraceable("an index that adds a dimension")
        return Symbol(graph.select(self.node, tuple(picked.tolist())))

    def __setitem__(self, index: Any, value: Any) -> None:
        if as_node(value).width is not None or (isinstance(index, Symbol) and not index.node.boolean):
            raise Untraceable("assigning to part of an array (use np.where)")
        if self.may_truncate and not may_be_integer(as_node(value)):
            raise Untraceable("assigning a fraction among whole numbers (use astype(float) first)")
        chosen = index
        if not isinstance(index, Symbol):
            chosen = np.zeros(len(self), dtype=bool)
            chosen[index] = True
        self._become(call("where", chosen, value, self))

    def _become(self, value: "Symbol") -> None:
        if self.has_views:
            raise Untraceable("changing a row or a slice in place")
        self.node = (value.astype(bool) if self.node.boolean else value).node

    def __len__(self) -> int:
        if self.node.width is None:
            raise TypeError("a single number has no length")
        return self.node.width

    def __iter__(self) -> Iterator["Symbol"]:
        return (self[i] for i in range(len(self)))

    @property
    def shape(self) -> tuple[int, ...]:
        return () if self.node.width is None else (self.node.width,)

    @property
    def size(self) -> int:
        return 1 if self.node.width is None else self.node.width

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def T(self) -> "Symbol":
        return self

    def astype(self, dtype: Any) -> "Symbol":
        kind = np.dtype(dtype).kind
        if kind == "b":
            return Symbol(self.node if self.node.boolean else apply("not_equal", self.node, literal(0)))
        # Unsigned and short integers wrap round.
        if self.node.boolean and (kind == "f" or (kind == "i" and np.dtype(dtype).itemsize >= 4)):
            return Symbol(apply("where", self.node, literal(1), literal(0)), is_float=kind == "f")
        if kind != "f" or np.dtype(dtype).itemsize < 8:
            raise Untraceable(f"astype({np.dtype(dtype)})")
        return Symbol(self.node, is_float=True)

    def copy(self) -> "Symbol":
        return Symbol(self.node)

    def item(self) -> "Symbol":
        return self

    __bool__ = _refuse("a Python `if`, `and` or `or` on a computed value (use np.where)")
    __float__ = _refuse("float() or a `math` function (use NumPy's)")
    __int__ = __index__ = _refuse("int() of a computed value")
    __array__ = _refuse("np.array or np.asarray")
