"""The kinds that a user declares, as in kinds={"zip": "category", "size": ["S", "M", "L"], "tags": "set:|"}."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from howfar.errors import InputError, InputTypeError, suggest
from howfar.tables import names
from howfar.tables.column import KINDS, Spelling, level_key

_DAY_FIRST = {"dayfirst": True, "monthfirst": False}


class Declared(NamedTuple):
    kind: str
    spelling: Spelling


def read_kinds(kinds: Any, columns: Collection[str]) -> dict[str, Declared]:
    """Return each declared column's kind, in the order given. A tuple of names declares them all."""
    if kinds is None:
        return {}
    if not isinstance(kinds, Mapping):
        raise InputTypeError(f"kinds must map columns to kinds, as in {{'zip': 'category'}}, not {kinds!r}.")
    return {
        names.find(name, columns, "kinds"): _read_kind(name, kind)
        for key, kind in kinds.items()
        for name in (key if isinstance(key, tuple) else (key,))
    }


def _read_kind(name: object, given: Any) -> Declared:
    spelling = Spelling(is_declared=True)
    if not isinstance(given, str):
        if not isinstance(given, Sequence) and not hasattr(given, "tolist"):
            raise InputTypeError(f"The kind of {name!r} must be a word, or a list of levels from low to high.")
        return _ordinal(name, [str(level) for level in given])
    kind, _, detail = given.partition(":")
    kind = kind.strip().casefold()
    if kind == "ordinal" and detail:
        return _ordinal(name, detail.split("<" if "<" in detail and "," not in detail else ","))
    if kind not in KINDS and "<" in given:
        return _ordinal(name, given.split("<"))
    if kind not in KINDS:
        raise InputError(f"{given!r} is not a kind, for column {name!r}. {suggest(kind, KINDS)}")
    if kind == "set":
        return Declared(kind, spelling._replace(separator=detail or None))
    if kind == "date" and detail in _DAY_FIRST:
        return Declared(kind, spelling._replace(dayfirst=_DAY_FIRST[detail]))
    if kind == "date" and "%" in detail:
        return Declared(kind, spelling._replace(date_format=detail))
    if detail:
        raise InputError(
            f"Cannot read the kind {given!r} of column {name!r}. Details are written as in 'ordinal:S,M,L', 'set:|', "
            "'date:dayfirst' and 'date:%d/%m/%Y'."
        )
    return Declared(kind, spelling)


def _ordinal(name: object, levels: list[str]) -> Declared:
    order = tuple(level.strip() for level in levels)
    if len({level_key(level) for level in order}) < max(len(order), 2):
        raise InputError(f"The order of column {name!r} must list two or more levels, each once, not {levels}.")
    return Declared("ordinal", Spelling(order=order, is_declared=True))
