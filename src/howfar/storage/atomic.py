"""Write a file so that a failure leaves whatever was there before."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeAlias

from howfar.errors import InputError, TooLargeError

PathLike: TypeAlias = str | os.PathLike[str]
STANDARD_INPUT = "-"


def check_writable(path: PathLike) -> None:
    """Refuse a place that cannot be written. Calling this before long work saves the wait."""
    target = Path(path).expanduser()
    if target.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {target.parent}. Create it, or write elsewhere.")
    if not os.access(target if target.exists() else target.parent, os.W_OK):
        raise InputError(f"Cannot write {path}: permission denied. Write elsewhere.")


def check_room(path: PathLike, size: float, what: str, way_out: str = "") -> None:
    """Refuse a file that needs at least `size` bytes, if its disk does not have them."""
    target = Path(path).expanduser()
    is_device = target.exists() and not target.is_file()
    if not is_device and size > (free := shutil.disk_usage(target.resolve().parent).free):
        raise TooLargeError(
            f"Cannot write {path}: {what} would take {size / 1e9:,.1f} GB or more, and its disk has {free / 1e9:,.1f} "
            f"GB free. {way_out or 'Make room, or write elsewhere.'}"
        )


def check_output(path: PathLike, inputs: list[PathLike]) -> None:
    """Refuse, before any work, an output that cannot be written or that would overwrite an input."""
    check_writable(path)
    target = Path(path).expanduser()
    if target.is_file() and any(_is_same_file(target, source) for source in inputs):
        raise InputError(f"{path} is the input, and would be overwritten. Give the output another name.")


def _is_same_file(target: Path, source: PathLike) -> bool:
    """Standard input is a file too, where the shell has redirected one."""
    with suppress(OSError):
        found = os.fstat(sys.stdin.fileno()) if source == STANDARD_INPUT else Path(source).expanduser().stat()
        return os.path.samestat(target.stat(), found)
    return False


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """Open a file beside `path`, which takes its place only if the block ends well."""
    check_writable(path)
    target = Path(path).expanduser()
    if target.exists() and not target.is_file():  # a device or a pipe, which must stay one
        with target.open("wb") as stream:
            yield stream
        return
    target = target.resolve()  # a link keeps pointing at the file
    draft = target.with_name(f".howfar-{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode & 0o777)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        if isinstance(error, ConnectionError | TimeoutError) or error.filename not in (None, str(draft)):
            raise  # from reading the rows, which goes on while a long result is written
        raise InputError(f"Cannot write {path}: {error.strerror or error}. Nothing was changed.") from error
    finally:
        draft.unlink(missing_ok=True)
