"""From what the caller names to stored rows."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from howfar.errors import InputError, InputTypeError, suggest
from howfar.inputs.whereabouts import FORMATS, is_dask
from howfar.storage.mapped import open_arrays, stored_array
from howfar.storage.stored import Stored


def open_stored(data: Any, name: str = "the rows") -> Stored:
    """Open a mapped array, a Dask collection, or .npy or Parquet files: a path, a folder, a pattern, or a list of them.

    `name` is what messages call rows that have no path.
    """
    if isinstance(data, np.ndarray):
        return stored_array(data, name)
    if is_dask(data):
        from howfar.storage.dask_chunks import open_collection

        return open_collection(data, name)
    given = list(data) if isinstance(data, list | tuple) else [data]
    if not given or not all(isinstance(each, str | os.PathLike) for each in given):
        raise InputTypeError(f"{name} must be a path, a list of paths or a Dask collection, not {data!r:.60}.")
    name = os.fspath(given[0]) + f" and {len(given) - 1:,} more" * (len(given) > 1)
    paths = [path for each in given for path in _files(os.fspath(each))]
    are_arrays = [path.casefold().endswith(".npy") for path in paths]
    if all(are_arrays):
        return open_arrays(paths, name)
    if any(are_arrays):
        raise InputError(f"{name} has both .npy and Parquet files. Pick one kind, with a pattern such as *.parquet.")
    from howfar.storage.parquet import open_parquet

    root = _absolute(given[0])
    return open_parquet(paths, name, root if len(given) == 1 and os.path.isdir(root) else None)


def _absolute(path: str | os.PathLike[str]) -> str:
    """Workers have working folders of their own."""
    return os.path.abspath(os.path.expanduser(path))


def _files(given: str) -> Sequence[str]:
    if "://" in given:
        raise InputError(f"{given} is not a path on this machine. Open it with Dask, or download it.")
    path = Path(_absolute(given))
    if path.is_file():
        if not path.name.casefold().endswith(FORMATS):
            raise InputError(f"{given} is not named .npy or .parquet. For a table in any format, use howfar.Space.")
        return [str(path)]
    found = _files_under(str(path)) if path.is_dir() else glob.glob(str(path), recursive=True)
    if files := [each for each in found if each.casefold().endswith(FORMATS) and os.path.isfile(each)]:
        return sorted(files, key=_by_number)
    if path.is_dir():
        raise InputError(f"The folder {given} has no .npy or Parquet files. Check the name.")
    if found:
        raise InputError(
            f"{given} matches no .npy or Parquet file, and only those are read as one. Join the others first."
        )
    nearby = [file.name for file in path.parent.glob(f"*{glob.escape(path.suffix)}")]
    hint = suggest(path.name, nearby, most=5) if nearby else "Check the name and the folder."
    raise InputError(f"There is no file {given}. {hint}")


def _files_under(root: str) -> Iterator[str]:
    """Follow links, but to no folder twice. Spark and Dask start their bookkeeping's names with a dot or underscore."""
    seen = {real_root := Path(root).resolve()}
    for here, folders, files in os.walk(root, onerror=_refuse_folder, followlinks=True):
        yield from (os.path.join(here, name) for name in files if name[0] not in "._")
        for name in sorted(folders):
            real = (folder := Path(here, name)).resolve()
            if name[0] in "._" or real in seen or (folder.is_symlink() and real.is_relative_to(real_root)):
                folders.remove(name)
            else:
                seen.add(real)


def _refuse_folder(error: OSError) -> None:
    raise InputError(f"Cannot read the folder {error.filename}: {error.strerror}. Name the files with a pattern.")


def _by_number(path: str) -> list[str | int]:
    """Sort part.2 before part.10, which is the order that they were written in."""
    return [int(piece) if i % 2 else piece for i, piece in enumerate(re.split(r"([0-9]+)", path))]
