"""Whether an argument holds rows, or says where they are stored."""

import mmap
import os
from typing import Any

import numpy as np

from howfar.metrics.registry import Metric, find

FORMATS = (".npy", ".parquet", ".parq", ".pq")


def is_dask(data: Any) -> bool:
    return hasattr(type(data), "__dask_graph__")


def is_stored(data: Any, metric: object = "euclidean") -> bool:
    """Return whether it is a path, a mapped array, a Dask collection or a scan. To a metric of text, text is a row."""
    if isinstance(data, np.ndarray):
        return data.base is not None and data.ndim > 1 and _is_mapped(data)
    if isinstance(data, str):
        return _names_files(data, find(metric)[0])
    return isinstance(data, os.PathLike) or is_dask(data) or hasattr(type(data), "is_scan")


def _names_files(text: str, metric: Metric) -> bool:
    if metric.takes == "text":
        return False
    if text.casefold().endswith(FORMATS):
        return True
    path, has_folder = os.path.expanduser(text), "/" in text or os.sep in text
    if metric.takes == "labels" or not metric.is_builtin:  # a word is a row, even where a folder has its name
        return has_folder and os.path.isdir(path)
    return has_folder or "*" in text or os.path.exists(path)


def _is_mapped(array: Any) -> bool:
    if hasattr(array, "mask"):
        return False
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(array, mmap.mmap)
