"""The bar that long work shows on standard error."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from howfar import config

COMPARING = "Comparing rows"
# Shorter work ends before a bar could be read, and does not pay for importing Rich.
_QUIET_SECONDS = 0.7
_REDRAW_SECONDS = 0.1
# The bar of a tiled job, and the share of it that the engine is running now: where that starts, and its size.
_outer: ContextVar[tuple["Progress", float, float] | None] = ContextVar("howfar.progress", default=None)


class Progress:
    def __init__(self, total: float, doing: str = COMPARING) -> None:
        self._total, self._doing, self._outer = total, doing, _outer.get()
        self._bar: Any = None
        self._due = time.monotonic() + _QUIET_SECONDS if total and config.current().progress else None

    @contextmanager
    def share(self, start: float, size: float) -> Iterator[None]:
        """Show the progress of any work in this block as a share of this bar."""
        token = _outer.set((self, start, size))
        try:
            yield
        finally:
            _outer.reset(token)

    def show(self, done: float) -> None:
        if self._outer is not None:
            outer, start, size = self._outer
            if self._total:
                outer.show(start + size * done / self._total)
            return
        if self._due is None or time.monotonic() < self._due:
            return
        if self._bar is None:
            from rich.console import Console
            from rich.progress import Progress as Bar

            console = Console(stderr=True)
            self._bar = Bar(console=console, auto_refresh=False, transient=console.is_terminal, redirect_stdout=False)
            self._task = self._bar.add_task(self._doing, total=self._total)
            self._bar.start()
        self._bar.update(self._task, completed=done, refresh=True)
        self._due = time.monotonic() + _REDRAW_SECONDS

    def close(self) -> None:
        if self._bar is not None:
            self._bar.stop()
