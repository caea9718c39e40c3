"""What a metric is, and where metrics are looked up by name."""

import inspect
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import cache
from typing import Any, NamedTuple, TypeVar, overload

from numpy.typing import NDArray

from howfar.errors import InputError, InputTypeError, check_choice, suggest
from howfar.metrics.standard_names import STANDARD, check_agrees
from howfar.once import once

Formula = Callable[..., Any]
F = TypeVar("F", bound=Formula)

AXIOMS = ("identity", "separation", "symmetry", "triangle")
METRIC = frozenset(AXIOMS)
SEMIMETRIC = METRIC - {"triangle"}
PSEUDOMETRIC = METRIC - {"separation"}
SYMMETRIC = frozenset({"identity", "symmetry"})
NONNEGATIVE = (0, math.inf)
# A user may register a built-in's name. These prefixes say which of the two is meant.
BUILTIN, OWN = "howfar.", "own."


class Domain(NamedTuple):
    """The values that a metric accepts. `allows` runs on arrays of rows and on symbols, and must let NaN through."""

    allows: Callable[[Any], Any]
    # With {metric}, {value} and {cell} to fill in.
    complaint: str
    # What the columns must be, if their number is fixed.
    columns: tuple[str, ...] = ()
    # Whether the names that a frame gives those columns are in the wrong order.
    is_swapped: Callable[..., bool] = lambda *names: False

    def check_width(self, metric: str, width: int) -> None:
        if self.columns and width != len(self.columns):
            raise InputError(
                f"{metric} needs rows of {len(self.columns)} columns, {' then '.join(self.columns)}, and these have "
                f"{width}. Select those columns."
            )

    def check_names(self, metric: str, names: Sequence[Any] | None) -> None:
        """Refuse columns whose own names say that they are the wrong way round."""
        if self.columns and names and self.is_swapped(*map(str, names)):
            raise InputError(
                f"The columns {list(names)} seem to be swapped: {metric} takes {' then '.join(self.columns)}. Select "
                f"them as {list(names)[::-1]}."
            )


def _always(**params: Any) -> bool:
    return True


def _never(**params: Any) -> bool:
    return False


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
    # Its own similarity: one of _CONVERSIONS, or a formula with the same parameters, whose range comes next.
    similarity: str | Formula = "inverse"
    similarity_range: tuple[float, float] = (-math.inf, math.inf)
    # Values outside it are an error whatever `undefined` says.
    domain: Domain | None = None
    # Why missing="skip" has no meaning, to finish "... because ...".
    no_skip: str | None = None
    # Whether the formula is given each row's ranks in place of its values.
    ranks: bool = False
    # The declarations are for the default parameters. varies(**params) -> the fields that differ for these.
    varies: Callable[..., Mapping[str, Any]] | None = None
    # Replaces parameters that ask for a statistic by its value: fit(reference rows, column names, **params) -> changes.
    fit: Callable[..., Mapping[str, Any]] | None = None
    # Whether `fit` has anything to do for these parameters.
    needs_fit: Callable[..., bool] = _always
    # Whether these parameters magnify rounding so much that float32 rows must be computed in float64.
    needs_double: Callable[..., bool] = _never
    # For a metric that is derived from another: the function that made it, and its arguments.
    origin: tuple[Callable[..., "Metric"], tuple[Any, ...]] | None = None

    def __reduce_ex__(self, protocol: Any) -> Any:
        """A built-in is pickled as the way to find it again."""
        if self.origin is None and self.is_builtin and named(self.full_name) is self:
            return named, (self.full_name,)
        return self.origin or super().__reduce_ex__(protocol)

    @property
    def full_name(self) -> str:
        """Return the name that means this metric whatever else is registered, and so suits a saved file."""
        return (BUILTIN if self.is_builtin else OWN) + self.name

    @once
    def is_builtin(self) -> bool:
        """A built-in formula depends on its arguments alone, so its trace can be kept."""
        module = getattr(self.formula, "__module__", None) or ""
        # A public function that a user passes as the metric, such as howfar.scipy.cosine, is not a formula.
        return module.startswith("howfar.") and not module.startswith(("howfar.api.", "howfar.scipy."))

    @once
    def parameters(self) -> tuple[str, ...] | None:
        """Return the names that the formula takes after the two rows, or None if it takes any."""
        try:
            taken = list(inspect.signature(self.formula).parameters.values())
        except ValueError:
            return None
        if any(parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL) for parameter in taken):
            return None
        return tuple(parameter.name for parameter in taken[2:])

    @property
    def conversion(self) -> str:
        """Return how the similarity follows from the distance. A formula of its own is only a more accurate way."""
        if isinstance(self.similarity, str):
            return self.similarity
        return "complement" if self.range[0] == 0 else "negative"

    def fitted(
        self, reference: NDArray[Any], params: Mapping[str, Any], columns: Sequence[Any] | None = None
    ) -> dict[str, Any]:
        names = range(reference.shape[1]) if columns is None else columns
        return {**params, **self.fit(reference, names, **params)} if self.fit else dict(params)

    def given(self, params: Mapping[str, Any]) -> "Metric":
        """Return the metric with the declarations that are true for these parameters."""
        changes = self.varies(**params) if self.varies else None
        return _changed(self, tuple(changes.items())) if changes else self

    def as_similarity(self) -> "Metric":
        """Return a metric whose formula is this one's own similarity, so that the engine can run it."""
        changes = ("formula", self.similarity), ("range", self.similarity_range), ("satisfies", frozenset[str]())
        return _changed(self, (*changes, ("unrelated", 0)))


_OPTIONS = frozenset(field.name for field in fields(Metric)) - {"formula", "origin"}
_RANGES, _CONVERSIONS = ("range", "similarity_range"), ("inverse", "complement", "exponential")
_by_name: dict[str, Metric] = {}
_ELSEWHERE = {
    "gower": "It needs a table's kinds of column, so use howfar.Space(table, metric='gower').",
    "nan_euclidean": "Use 'euclidean' with missing='skip'.",
}


def named(name: str) -> Metric | None:
    return _by_name.get(name.casefold())


@cache  # kernels are kept by the metric's identity
def _changed(metric: Metric, changes: tuple[tuple[str, Any], ...]) -> Metric:
    return replace(metric, **dict(changes), varies=None, origin=(_changed, (metric, changes)))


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

    Yours takes the name from a built-in, which stays "howfar.NAME". SciPy's names always mean the built-in.
    """
    axioms = frozenset([satisfies] if isinstance(satisfies, str) else satisfies)
    for axiom in axioms:
        check_choice("satisfies", axiom, AXIOMS)

    for option in declared.keys() - _OPTIONS:
        raise InputTypeError(f"register_metric has no option {option!r}. {suggest(option, _OPTIONS)}")
    declared |= {option: _checked_range(option, declared[option]) for option in declared.keys() & _RANGES}
    if not callable(declared.get("similarity", "inverse")):
        check_choice("similarity", declared.get("similarity", "inverse"), _CONVERSIONS)

    def register(formula: F) -> F:
        if not callable(formula):
            raise InputTypeError(
                f"register_metric takes a function of two rows, not {formula!r}. Give a name as name=."
            )
        others = (aliases,) if isinstance(aliases, str) else tuple(aliases)
        metric = Metric(name or getattr(formula, "__name__", ""), formula, others, axioms, **declared)
        for spelling in (metric.name, *others):
            _check_name(spelling)
        names = [spelling.casefold() for spelling in (metric.name, *others)]
        if not metric.is_builtin:
            for spelling in names:
                if spelling.startswith((BUILTIN, OWN)):
                    raise InputError(f"A name cannot start with {BUILTIN!r} or {OWN!r}. Give another, with name=.")
                if spelling in STANDARD:
                    check_agrees(spelling, formula)
            names = [spelling for spelling in names if spelling not in STANDARD]
        _by_name.update(dict.fromkeys([*names, metric.full_name.casefold()], metric))
        return formula

    return register if formula is None else register(formula)


def _checked_range(option: str, given: Any) -> tuple[float, float]:
    with suppress(TypeError, ValueError):
        low, high = map(float, given)
        if low < high:
            return low, high
    raise InputError(f"{option}={given!r} is not a range. Give the lowest and the highest, as in (0, np.inf).")


def _check_name(name: object) -> None:
    """A colon starts the parameters, and spaces round a name are dropped when it is looked up."""
    if not isinstance(name, str) or not name or ":" in name or name != name.strip():
        raise InputError(f"A metric cannot be named {name!r}. Give it some text without a colon, with name=.")


def family(title: str, **common: Any) -> Callable[..., Callable[[F], F]]:
    """Return a decorator like `register_metric`, with the declarations that a family's metrics share."""
    return lambda **declared: register_metric(**{"family": title, **common, **declared})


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
    found = named(name.strip())
    if found is None:
        raise no_such_metric(name.strip())
    return found, _parse_parameters(settings, metric)


def no_such_metric(name: str, *others: str) -> InputError:
    """`others` are further names that the caller knows."""
    if name.startswith(OWN):
        return InputError(
            f"This needs the metric {name.removeprefix(OWN)!r}. Register it with @howfar.register_metric first."
        )
    known = [spelling for spelling in (*others, *_by_name) if not spelling.startswith((BUILTIN, OWN))]
    return InputError(f"There is no metric {name!r}. {_ELSEWHERE.get(name.casefold()) or suggest(name, known)}")


def _parse_parameters(text: str, whole: str) -> dict[str, Any]:
    """Read "p=3,w=1,2,3". Values without a name of their own extend the one before into a list."""
    lists: dict[str, list[Any]] = {}
    name = ""
    for item in filter(str.strip, text.replace(":", ",").replace(";", ",").split(",")):
        if "=" in item:
            name, _, item = item.partition("=")
            if name.strip() in lists:
                raise InputError(f"{name.strip()} is given twice in {whole!r}. Keep one.")
            lists[name.strip()] = []
        elif not lists:
            raise InputError(f"Cannot read the parameters of {whole!r}. Write them as in 'minkowski:p=1.5'.")
        lists[name.strip()].append(_parse_value(item.strip(" []()")))
    return {name: values[0] if len(values) == 1 else values for name, values in lists.items()}


def _parse_value(text: str) -> Any:
    if text.casefold() == "nan":  # a choice of `undefined`, and no parameter's value
        return text
    for parse in (int, float):
        try:
            return parse(text)
        except ValueError:
            pass
    return {"true": True, "false": False, "none": None}.get(text.casefold(), text)
