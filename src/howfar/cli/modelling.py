"""The commands that put a distance to work."""

from collections.abc import Callable

COMMANDS: list[Callable[..., None]] = []
