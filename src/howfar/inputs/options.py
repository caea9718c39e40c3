"""The keywords that say how to read the rows. They are no concern of the metric's."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from howfar.engine.recipe import Recipe, make_recipe
from howfar.errors import InputError, check_choice
from howfar.metrics.registry import find


class Options(NamedTuple):
    packed: Any = False
    universe: Any = None
    unstored: str | None = None


NO_OPTIONS = Options()
_NAMES = frozenset(Options._fields)


def split_options(metric: object, params: Mapping[str, Any]) -> tuple[Recipe, Options]:
    """Check a call's `metric` and `**params`."""
    if type(metric) is str and ":" in metric:
        found, in_name = find(metric)
        if not _NAMES.isdisjoint(in_name) and in_name.keys().isdisjoint(params):
            metric, params = found, {**in_name, **params}
    if _NAMES.isdisjoint(params):
        return make_recipe(metric, params), NO_OPTIONS
    rest = dict(params)
    options = Options(**{name: rest.pop(name) for name in _NAMES & params.keys()})
    if options.packed is None or options.packed is np.False_:
        options = options._replace(packed=False)
    check_choice("unstored", options.unstored, ("zero", "missing", None))
    if options.unstored == "missing" and rest.setdefault("missing", "skip") != "skip":
        raise InputError("unstored='missing' makes gaps, which must be skipped. Leave missing= out.")
    return make_recipe(metric, rest), options
