"""The fields of some rows as arrays that need no pickle: numbers stay arrays, and labels become JSON."""

import datetime
import decimal
import importlib
import json
import uuid
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from howfar.errors import InputTypeError

_JSON = "labels"
_CSR_PARTS = ("data", "indices", "indptr")
# Labels that JSON has no type for: how each becomes text, and comes back. A datetime is also a date, so it is first.
_AS_TEXT: dict[type, tuple[Callable[[Any], str], Callable[[str], Any]]] = {
    datetime.datetime: (datetime.datetime.isoformat, datetime.datetime.fromisoformat),
    datetime.date: (str, datetime.date.fromisoformat),
    datetime.time: (str, datetime.time.fromisoformat),
    np.datetime64: (str, np.datetime64),
    decimal.Decimal: (str, decimal.Decimal),
    uuid.UUID: (str, uuid.UUID),
    bytes: (bytes.hex, bytes.fromhex),
}
_READERS: dict[str, Callable[[Any], Any]] = {
    **{kind.__name__: read for kind, (_, read) in _AS_TEXT.items()},
    "Timestamp": lambda text: importlib.import_module("pandas").Timestamp(text),
    "tuple": tuple,
    "frozenset": frozenset,
    "numbered": lambda labels: {label: number for number, label in enumerate(labels)},
    "objects": lambda parts: np.fromiter(parts[1], object, len(parts[1])).reshape(parts[0]),
}


def encode(fields: Mapping[str, Any]) -> dict[str, NDArray[Any]]:
    arrays: dict[str, NDArray[Any]] = {}
    rest = {}
    for name, value in fields.items():
        if hasattr(value, "indptr"):
            arrays |= {f"{name}.{part}": getattr(value, part) for part in _CSR_PARTS}
            arrays[f"{name}.shape"] = np.array(value.shape)
            continue
        if hasattr(value, "__array__") and not isinstance(value, np.generic):
            value = np.asarray(value)
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            arrays[name] = value
        else:
            rest[name] = _tagged(value)
    return {**arrays, _JSON: np.frombuffer(json.dumps({"fields": list(rest.items())}).encode(), np.uint8)}


def decode(arrays: Mapping[str, NDArray[Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = dict(json.loads(arrays[_JSON].tobytes(), object_hook=_untagged)["fields"])
    for name, array in arrays.items():
        field, _, part = name.partition(".")
        if part == "shape":
            from scipy.sparse import csr_array

            fields[field] = csr_array(tuple(arrays[f"{field}.{part}"] for part in _CSR_PARTS), tuple(array.tolist()))
            fields[field].check_format()
        elif not part and name != _JSON:
            fields[name] = array
    return fields


def _tagged(value: Any) -> Any:
    if isinstance(value, np.generic) and value.dtype.kind not in "Mm":  # a time's item may be a bare count
        value = value.item()
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if getattr(value, "nanosecond", 0):  # more than a datetime holds
        return {"Timestamp": value.isoformat()}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.ndarray):
        return {"objects": [value.shape, _tagged(value.ravel().tolist())]}
    if isinstance(value, dict):  # labels with their positions
        return {"numbered": _tagged(list(value))}
    if isinstance(value, list | range):
        return [_tagged(item) for item in value]
    if isinstance(value, tuple | frozenset):
        return {"tuple" if isinstance(value, tuple) else "frozenset": _tagged(list(value))}
    for kind, (write, _) in _AS_TEXT.items():
        if isinstance(value, kind):
            return {kind.__name__: write(value)}
    raise InputTypeError(f"The label {value!r} is a {type(value).__name__}, which cannot be saved. Convert it to text.")


def _untagged(tagged: dict[str, Any]) -> Any:
    ((tag, content),) = tagged.items()
    return tagged if tag == "fields" else _READERS[tag](content)
