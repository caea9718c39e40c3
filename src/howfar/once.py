"""An attribute that is computed when first read, safely under threads and forks."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class once(Generic[T]):
    """Like functools.cached_property, but with no lock, and the first value stays.

    Python 3.11's lock hangs a child that is forked while it is held. From 3.12 a second thread replaces the first's
    value, which frees memory that a running kernel knows only by its address.
    """

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: Any, owner: type | None = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        return vars(instance).setdefault(self._name, self._compute(instance))  # type: ignore[no-any-return]
