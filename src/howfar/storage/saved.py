"""The file that a fitted object is saved in.

It is an uncompressed ZIP archive, as NumPy's .npz is: `howfar.json` says what it holds, and each array is a .npy
member. Members start on 64-byte boundaries, so that arrays are used in place, through a memory map. Nothing in it is
ever run: there is no pickle.
"""

import json
import math
import mmap
import struct
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from howfar.errors import InputError
from howfar.storage.atomic import PathLike, replacing

VERSION = 1
_HEADER = "howfar.json"
_ALIGNMENT = 64
# A member's local header: its fixed part, which ends with the lengths of the name and the extra fields after it.
_LOCAL_HEADER = struct.Struct("<26xHH")
_ZIP64_FIELD_BYTES = 20
# The extra field that Android's zipalign pads with: its id, its length, and the alignment.
_PADDING, _PADDING_ID = struct.Struct("<HHH"), 0xD935
_LOADERS = {"space": "howfar.Space.load", "index": "howfar.Index.load"}
# What zipfile, json and NumPy raise on bytes that have been changed.
_DAMAGE = (zipfile.BadZipFile, struct.error, zlib.error, EOFError, LookupError, OSError, RuntimeError, ValueError)


class Saved(NamedTuple):
    metadata: dict[str, Any]
    arrays: dict[str, NDArray[Any]]


def save(path: PathLike, kind: str, metadata: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> None:
    """Write JSON-compatible metadata and named arrays. The same content gives the same bytes."""
    header = json.dumps({"version": VERSION, "kind": kind, "arrays": list(arrays), "metadata": metadata})
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), header)
        for name, array in arrays.items():
            member = zipfile.ZipInfo(f"{name}.npy")
            before = _LOCAL_HEADER.size + len(member.filename.encode()) + _PADDING.size + _ZIP64_FIELD_BYTES
            spare = -(file.tell() + before) % _ALIGNMENT
            member.extra = _PADDING.pack(_PADDING_ID, 2 + spare, _ALIGNMENT) + bytes(spare)
            with archive.open(member, "w", force_zip64=True) as stream:
                npy.write_array(stream, array, version=(2, 0), allow_pickle=False)


def is_saved(path: PathLike) -> bool:
    """Return whether a file starts as `save` starts one, whatever its name and however it ends."""
    file = Path(path).expanduser()
    if not file.is_file():  # reading a pipe would use it up
        return False
    with file.open("rb") as stream:
        start = stream.read(_LOCAL_HEADER.size + len(_HEADER))
    return start.startswith(b"PK") and start.endswith(_HEADER.encode())


def load(path: PathLike, kind: str, *, verify: bool = True) -> Saved:
    """Return what `save` wrote. The arrays are read-only views of the file.

    `verify` reads every array once to compare it with its checksum. Without it, only what is used is ever read.
    """
    try:
        file = Path(path).expanduser().open("rb")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the name.") from None
    with file:
        if not is_saved(path):
            raise InputError(f"{path} is not a file that howfar saved, or its start is damaged. Save the {kind} again.")
        try:
            with zipfile.ZipFile(file) as archive:
                header = json.loads(archive.read(_HEADER))
                _check_header(header, path, kind)
                view = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
                arrays = {name: _array(file, view, archive.getinfo(f"{name}.npy"), verify) for name in header["arrays"]}
                return Saved(header["metadata"], arrays)
        except InputError:
            raise
        except _DAMAGE as error:
            raise damaged(path, kind) from error


def damaged(path: PathLike, kind: str) -> InputError:
    return InputError(f"{path} is damaged or was cut short. Copy it again, or fit and save the {kind} again.")


def _check_header(header: dict[str, Any], path: PathLike, kind: str) -> None:
    if header["version"] > VERSION:
        raise InputError(
            f"{path} was saved by a newer howfar (format {header['version']}; this one reads up to {VERSION}). "
            "Upgrade howfar to read it."
        )
    if header["kind"] != kind:
        raise InputError(f"{path} holds a saved {header['kind']}, not a saved {kind}. Use {_LOADERS[header['kind']]}.")


def _array(file: BinaryIO, view: mmap.mmap, member: zipfile.ZipInfo, verify: bool) -> NDArray[Any]:
    start = member.header_offset + _LOCAL_HEADER.size + sum(_LOCAL_HEADER.unpack_from(view, member.header_offset))
    if verify and zlib.crc32(memoryview(view)[start : start + member.file_size]) != member.CRC:
        raise zipfile.BadZipFile(f"{member.filename} does not match its checksum")
    file.seek(start)
    npy.read_magic(file)
    shape, fortran, dtype = npy.read_array_header_2_0(file)
    return np.frombuffer(view, dtype, math.prod(shape), file.tell()).reshape(shape, order="F" if fortran else "C")
