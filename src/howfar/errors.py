"""What howfar raises. Every message gives the cause and the way out."""

import sys
import warnings
from collections.abc import Iterable
from types import FrameType


class HowfarError(Exception):
    """The base of every error that the caller can fix."""


class InputError(HowfarError, ValueError):
    """A value that cannot be used."""


class InputTypeError(HowfarError, TypeError):
    """An argument of the wrong type, or one that does not exist."""


class UndefinedError(InputError):
    """The metric has no value for some pair of rows."""


class TooLargeError(InputError):
    """The result would not fit in memory."""


class ClusterError(HowfarError, RuntimeError):
    """A Dask cluster could not finish a job."""


class HowfarWarning(UserWarning):
    """The answer is right, but there is something to know about it."""


def suggest(word: object, valid: Iterable[object], most: int = 12) -> str:
    """Return a sentence that names the valid values nearest to a mistyped one."""
    import difflib

    spellings = {str(name).casefold(): repr(name) for name in valid}
    close = difflib.get_close_matches(str(word).casefold(), spellings, n=3)
    if close:
        return f"Did you mean {' or '.join(spellings[name] for name in close)}?"
    listed = list(spellings.values())
    rest = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return f"Choose from {', '.join(listed[:most])}{rest}."


def check_choice(option: str, value: object, valid: Iterable[object]) -> None:
    """Refuse a value that is not one of an option's choices."""
    choices = list(valid)
    if not isinstance(value, str | None) or value not in choices:
        raise InputError(f"{option}={value!r} is not known. {suggest(value, choices)}")


def warn(message: str) -> None:
    """Warn at the line of the caller's own code, however deep in howfar the cause was found."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("howfar."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, HowfarWarning, stacklevel=level)
