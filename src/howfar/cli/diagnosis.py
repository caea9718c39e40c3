"""The commands that judge a distance."""

from collections.abc import Callable

COMMANDS: list[Callable[..., None]] = []
