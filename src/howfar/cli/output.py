"""Where a result goes: to a file, to a pipe as complete CSV, or to a terminal as a short table."""

import os
import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from howfar.display import OBEYED, shown
from howfar.errors import InputError

if TYPE_CHECKING:
    import polars as pl

_SHORT_ROWS = 30
_NUMBER_WIDTH = 11
# A cell of a result is held in an array, and in a frame with its labels.
_CELL_BYTES = 24


def check(output: str | None, *inputs: str | None, shape: tuple[int, int] = (0, 0)) -> None:
    """Refuse an output that cannot be written, before the work that it would hold."""
    from howfar.storage.atomic import check_output
    from howfar.storage.writing import check_format

    if output is not None:
        check_output(output, [each for each in inputs if each])
        check_format(output, shape)


def is_for_people(output: str | None) -> bool:
    return output is None and sys.stdout.isatty()


def deliver(
    frame: "pl.DataFrame", output: str | None, array: Callable[[], Any] | None = None, is_short: bool = True
) -> None:
    """`array` gives what a .npy file should hold. With `is_short`, a terminal gets only the start of a long result."""
    from howfar.storage.writing import write_file

    if output is not None:
        write_file(frame, output, array)
        print(f"Wrote {len(frame):,} rows to {shown(output)}.", file=sys.stderr)
    elif is_for_people(output):
        _print_table(frame, _SHORT_ROWS if is_short else len(frame))
    else:
        _pipe([frame])


def should_stream(output: str | None, cells: float) -> bool:
    """Return whether a result is to be delivered as it is found. A terminal shows only the start of one."""
    from howfar.engine.memory import fits_budget

    return not is_for_people(output) and not fits_budget(cells * _CELL_BYTES)


def stream(write: Callable[..., Any], output: str | None) -> None:
    """Deliver a result as it is found. `write` takes `out`, as the library's calls do."""
    write(out=_pipe if output is None else output)
    if output is not None:
        print(f"Wrote {shown(output)}.", file=sys.stderr)


def _pipe(frames: Iterable["pl.DataFrame"]) -> None:
    from howfar.storage.appending import append_csv
    from howfar.storage.writing import writable

    try:
        append_csv((_without_commands(writable(frame, ".csv")) for frame in frames), sys.stdout.buffer)
        sys.stdout.buffer.flush()
    except BrokenPipeError:  # the reader has all it wants, as with `| head`
        pass
    except OSError as error:
        # What is still in the buffer would fail again when Python ends.
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), sys.stdout.fileno())
        raise InputError(f"Cannot write to standard output: {error.strerror}. Send the result elsewhere.") from None


def _without_commands(frame: "pl.DataFrame") -> "pl.DataFrame":
    """A pipe often ends in a terminal, so it gets no control characters but the tabs and line ends that CSV quotes."""
    import polars as pl

    escapes = {chr(code): shown(chr(code)) for code in OBEYED if chr(code) not in "\t\n"}
    names = {name: name.translate(str.maketrans(escapes)) for name in frame.columns}
    return frame.with_columns(pl.col(pl.String).str.replace_many(escapes)).rename(names)


def _print_table(frame: "pl.DataFrame", most_rows: int) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    console, part = Console(highlight=False), frame.head(most_rows)
    if part.width > 8:
        widest = max(len(name) for name in part.columns[:20]) + 2
        part = part[:, : max(console.width // max(widest, _NUMBER_WIDTH) - 1, 2)]
    columns = [
        Column(Text(shown(name)), justify="right", no_wrap=True)
        if dtype.is_numeric()
        else Column(Text(shown(name)), overflow="fold")
        for name, dtype in part.schema.items()
    ]
    table = Table(*columns, box=None, pad_edge=False)
    for row in part.iter_rows():
        table.add_row(*(Text(_cell(value)) for value in row))
    console.print(table)
    if part.shape != frame.shape:
        size = f"{frame.height:,} rows" + f" and {frame.width:,} columns" * (part.width < frame.width)
        print(f"This is the start of {size}. For all of it, add -o NAME.csv or use a pipe.", file=sys.stderr)


def _cell(value: object) -> str:
    """A distance is the result itself here, so it gets a digit more than in a summary."""
    if isinstance(value, float):
        return f"{value:.4f}" if value == 0 or 1e-3 <= abs(value) < 1e7 else f"{value:.3e}"
    return "" if value is None else shown(value)
