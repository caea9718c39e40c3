"""What a metric is, and where metrics are looked up by name."""

import inspect
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar, overload

from numpy.typing import NDArray

from howfar.errors import InputError, InputTypeError, check_choice, suggest

Formula = Callable[..., Any]
F = TypeVar("F", bound=Formula)

AXIOMS = ("identity", "separation", "symmetry", "triangle")
METRIC = frozenset(AXIOMS)
SEMIMETRIC = METRIC - {"triangle"}
PSEUDOMETRIC = METRIC - {"separation"}
SYMMETRIC = frozenset({"identity", "symmetry"})


@dataclass(frozen=True, eq=False)
class Metric:
    """A formula of two rows, and what is declared about it."""

    name: str
    formula: Formula
    aliases: tuple[str, ...] = ()
    satisfies: frozenset[str] = frozenset()
    range: tuple[float, float] = (-math.inf, math.inf)
    # What a row is: "numbers", or another kind of data that has a tile source of its own.
    takes: str = "numbers"
    # Whether columns mean something only in their own units, so that a Space must not scale them.
    wants_raw_columns: bool = False
    # The manual's entry: the family, the formula in words or symbols, when to use it, and how it misleads.
    family: str = "Your own"
    definition: str = ""
    use_when: str = ""
    fails_when: str = ""
    # What a row is like when the metric has no value for it, to finish "row 3 of X ...".
    undefined_for: str | None = None
    # The distance that means similarity 0. By default it is the top of the range.
    unrelated: float | None = None
    # Replaces parameters that ask for a statistic by its value: fit(reference rows, **params) -> changed params.
    fit: Callable[..., Mapping[str, Any]] | None = None
    # Whether `fit` has anything to do for these parameters.
    needs_fit: Callable[..., bool] = lambda **params: True
    # Whether these parameters magnify rounding so much that float32 rows must be computed in float64.
    needs_double: Callable[..., bool] = lambda **params: False

    @cached_property
    def is_builtin(self) -> bool:
        """A built-in formula depends on its arguments alone, so its trace can be kept."""
        return (getattr(self.formula, "__module__", None) or "").startswith("howfar.")

    @cached_property
    def parameters(self) -> tuple[str, ...] | None:
        """Return the names that the formula takes after the two rows, or None if it takes any."""
        try:
            taken = list(inspect.signature(self.formula).parameters.values())
        except ValueError:
            return None
        if any(parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL) for parameter in taken):
            return None
        return tuple(parameter.name for parameter in taken[2:])

    def fitted(self, reference: NDArray[Any], params: Mapping[str, Any]) -> dict[str, Any]:
        return {**params, **self.fit(reference, **params)} if self.fit else dict(params)


_by_name: dict[str, Metric] = {}


@overload
def register_metric(formula: F, /, **declared: Any) -> F: ...
@overload
def register_metric(**declared: Any) -> Callable[[F], F]: ...
def register_metric(
    formula: Formula | None = None,
    /,
    *,
    name: str | None = None,
    aliases: Iterable[str] = (),
    satisfies: Iterable[str] = (),
    **declared: Any,
) -> Any:
    """Register a function of two rows under its name, so that every call and command can use it.

    satisfies: any of "identity", "separation", "symmetry" and "triangle", or a set such as `howfar.METRIC`.
    range: (lowest, highest); results are clamped to it.
    aliases: other names for it.
    """
    axioms = frozenset([satisfies] if isinstance(satisfies, str) else satisfies)
    for axiom in axioms:
        check_choice("satisfies", axiom, AXIOMS)

    def register(formula: F) -> F:
        others = (aliases,) if isinstance(aliases, str) else tuple(aliases)
        metric = Metric(name or formula.__name__, formula, others, axioms, **declared)
        names = [spelling.casefold() for spelling in (metric.name, *others)]
        for taken in names:
            if taken in _by_name and _by_name[taken].is_builtin:
                raise InputError(f"{taken!r} is a built-in metric. Register yours under another name, with name=.")
        _by_name.update(dict.fromkeys(names, metric))
        return formula

    return register if formula is None else register(formula)


def registered() -> list[Metric]:
    return list(dict.fromkeys(_by_name.values()))


def find(metric: object) -> tuple[Metric, dict[str, Any]]:
    """Return the metric that a name, a "name:parameter=value" or a function stands for, and any parameters in it."""
    if isinstance(metric, Metric):
        return metric, {}
    if callable(metric):
        known = next((entry for entry in _by_name.values() if entry.formula is metric), None)
        return known or Metric(getattr(metric, "__name__", type(metric).__name__), metric), {}
    if not isinstance(metric, str):
        raise InputTypeError(f"metric must be a name or a function of two rows, not {type(metric).__name__}.")
    name, _, settings = metric.partition(":")
    found = _by_name.get(name.strip().casefold())
    if found is None:
        raise InputError(f"There is no metric {name!r}. {suggest(name.strip(), _by_name)}")
    return found, _parse_parameters(settings, metric)


def _parse_parameters(text: str, whole: str) -> dict[str, Any]:
    """Read "p=3,w=1,2,3". Values without a name of their own extend the one before into a list."""
    lists: dict[str, list[Any]] = {}
    name = ""
    for item in filter(str.strip, text.replace(":", ",").replace(";", ",").split(",")):
        if "=" in item:
            name, _, item = item.partition("=")
            lists[name.strip()] = []
        elif not lists:
            raise InputError(f"Cannot read the parameters of {whole!r}. Write them as in 'minkowski:p=1.5'.")
        lists[name.strip()].append(_parse_value(item.strip(" []()")))
    return {name: values[0] if len(values) == 1 else values for name, values in lists.items()}


def _parse_value(text: str) -> Any:
    for parse in (int, float):
        try:
            return parse(text)
        except ValueError:
            pass
    return {"true": True, "false": False, "none": None}.get(text.casefold(), text)
