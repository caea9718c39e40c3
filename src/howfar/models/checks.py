"""Checks of the numbers that the models take as options."""

import numbers

from howfar.errors import InputError, InputTypeError


def whole_number(name: str, value: object, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise InputTypeError(f"{name} must be a whole number, not {value!r}.")
    if int(value) < least:
        raise InputError(f"{name} must be at least {least}, not {value}.")
    return int(value)


def enough_rows(count: int, least: int, job: str) -> None:
    if count < least:
        raise InputError(f"{job} takes at least {least} rows, and there are {count}. Give more rows.")
