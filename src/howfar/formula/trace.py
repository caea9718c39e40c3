"""Call a formula on two symbolic rows to get its graph."""

import math
from collections.abc import Callable, Mapping
from functools import reduce
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

import howfar.formula.functions  # noqa: F401 (teaches Symbol the NumPy functions)
from howfar.formula import graph
from howfar.formula.graph import Node, Untraceable
from howfar.formula.symbol import Symbol, as_node

_MOST_NODES = 2000


def trace(formula: Callable[..., Any], width: int, params: Mapping[str, Any], boolean: bool = False) -> Node:
    """Return the graph of `formula(x, y, **params)` for rows of `width` columns, or raise Untraceable."""

    def run(function: Callable[..., Any]) -> Node:
        rows = [Symbol(graph.row(side, width)).astype(bool if boolean else float) for side in (graph.X, graph.Y)]
        for row in rows:
            row.has_views = True  # they are views of the caller's arrays
        met: list[str] = []
        token = graph.OBSTACLES.set(met)
        try:
            return as_node(function(*rows, **params))
        finally:
            graph.OBSTACLES.reset(token)
            if met:
                raise Untraceable(met[0])

    try:
        result = run(formula)
    except Untraceable:
        if not isinstance(formula, FunctionType):
            raise
        result = run(_with_stand_ins(formula))
    if result.width is not None:
        raise Untraceable("a result that is not a single number")
    if len(graph.walk(result)) > _MOST_NODES:
        raise Untraceable(f"a formula of more than {_MOST_NODES} operations")
    return result


class _Module:
    """A module with some of its functions replaced."""

    def __init__(self, module: ModuleType, replaced: Mapping[str, Any]) -> None:
        self._module = module
        vars(self).update(replaced)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._module, name)


class _Float:
    """Stands for `float`, both as a conversion and as a dtype."""

    dtype = np.dtype(float)

    def __call__(self, value: Any = 0.0) -> Any:
        return value.astype(float) if isinstance(value, Symbol) else float(value)


def _either(ordinary: Callable[..., Any], symbolic: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *args, **kwargs: (symbolic if any(isinstance(a, Symbol) for a in args) else ordinary)(*args, **kwargs)


def _extreme(builtin: Callable[..., Any], beats: np.ufunc, of_columns: Callable[..., Any]) -> Callable[..., Any]:
    def symbolic(*values: Any) -> Any:
        if len(values) == 1:
            return of_columns(values[0])
        return reduce(lambda best, value: np.where(beats(value, best), value, best), values)

    return _either(builtin, symbolic)


def _with_stand_ins(function: FunctionType) -> FunctionType:
    """Copy a function so that `float`, `max`, `math.sqrt`, `np.asarray` and the like accept symbols.

    Unlike NumPy's ufuncs these have no hook for other types, so the names themselves are rebound.
    """
    inverses = {name: f"arc{name[1:]}" for name in ("asin", "acos", "atan", "atan2")}
    same = ("sqrt", "exp", "log1p", "log2", "log10", "sin", "cos", "tan", "tanh", "fabs", "radians", "degrees")
    in_numpy = {name: getattr(np, inverses.get(name, name)) for name in (*same, *inverses)}
    in_numpy |= {"pow": np.power, "log": lambda a, base=None: np.log(a) if base is None else np.log(a) / np.log(base)}
    maths = {name: _either(getattr(math, name), ufunc) for name, ufunc in in_numpy.items()}
    arrays = {
        "asarray": _either(np.asarray, lambda a, dtype=None: a if dtype is None else a[:].astype(dtype)),
        "array": _either(np.array, lambda a, dtype=None: a.copy() if dtype is None else a.astype(dtype)),
    }
    stand_ins: dict[int, Any] = {id(getattr(math, name)): stand_in for name, stand_in in maths.items()}
    stand_ins |= {id(math): _Module(math, maths), id(np): _Module(np, arrays)}
    names = {
        "float": _Float(),
        "max": _extreme(max, np.greater, np.max),
        "min": _extreme(min, np.less, np.min),
        **{name: stand_ins.get(id(value), value) for name, value in function.__globals__.items()},
    }
    copy = FunctionType(function.__code__, names, function.__name__, function.__defaults__, function.__closure__)
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy
