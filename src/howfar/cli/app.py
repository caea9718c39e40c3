"""The list of commands, and what happens around every one."""

import functools
import io
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import typer

import howfar
from howfar.cli import describing, diagnosis, distance, matrix, metrics, modelling, neighbors
from howfar.cli.messages import report

COMMANDS: list[Callable[..., None]] = [
    neighbors.neighbors,
    matrix.matrix,
    describing.explain,
    describing.inspect,
    describing.fit,
    distance.distance,
    metrics.metrics,
    *diagnosis.COMMANDS,
    *modelling.COMMANDS,
]
# Their arguments may start with a minus sign, as the id -5 and the row -1,-2 do.
_TAKE_SIGNED_ARGUMENTS = (describing.explain, distance.distance)
_BAD_INPUT = 2


def run(arguments: list[str]) -> int:
    """Run one command, and return its exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    if arguments == ["--version"]:
        print(f"howfar {howfar.__version__}")
        return 0
    app = typer.Typer(
        help="How far apart the rows of a table are, and which are nearest.",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
    )
    for command in COMMANDS:
        app.command(context_settings={"ignore_unknown_options": command in _TAKE_SIGNED_ARGUMENTS})(_guarded(command))
    try:
        with _unwinding_when_stopped():
            app(arguments, prog_name="howfar")
    except SystemExit as stop:
        return int(stop.code or 0)
    return 0


@contextmanager
def _unwinding_when_stopped() -> Iterator[None]:
    """Let `kill`, a batch system or a closed terminal end a command as Ctrl-C does, leaving no unfinished file."""
    stops = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    may_handle = threading.current_thread() is threading.main_thread()
    taken = [each for each in stops if may_handle and signal.getsignal(each) == signal.SIG_DFL]  # nohup has its way
    for each in taken:
        signal.signal(each, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        for each in taken:
            signal.signal(each, signal.SIG_DFL)


def _guarded(command: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(command)
    def guarded(**arguments: Any) -> None:
        with warnings.catch_warnings(), howfar.settings(progress=sys.stderr.isatty()):
            warnings.simplefilter("default", howfar.HowfarWarning)
            warnings.showwarning = lambda message, *_, **__: report("Warning", message)
            try:
                command(**arguments)
            except howfar.HowfarError as error:
                report("Error", error)
                raise typer.Exit(_BAD_INPUT) from None
            except MemoryError:
                report("Error", "There is not enough memory. Use fewer rows, with sample=, or fewer columns.")
                raise typer.Exit(_BAD_INPUT) from None

    return guarded
