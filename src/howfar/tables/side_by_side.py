"""Several metrics on the same rows, as one line for each pair."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from howfar.engine.memory import check_fits
from howfar.tables.searchable import Searchable


def side_by_side(by_metric: Mapping[str, Searchable], ids: Any = None, as_similarity: bool = False) -> pl.DataFrame:
    """Return `id`, `other` and a column for each metric. A pair comes once, unless some metric has a direction."""
    found = {}
    for name, rows in by_metric.items():
        found[name], (labels, *_) = rows.matrix(ids=ids, as_similarity=as_similarity)
        still_needed = len(labels) ** 2 * 8 * (2 * len(by_metric) - len(found) + 4)
        check_fits(still_needed, f"A line for each pair of {len(labels):,} rows", "For some of them, pass sample=.")
    is_symmetric = all(np.array_equal(values, values.T, equal_nan=True) for values in found.values())
    first, second = np.triu_indices(len(labels), 1) if is_symmetric else np.nonzero(~np.eye(len(labels), dtype=bool))
    columns = {name: values[first, second] for name, values in found.items()}
    return pl.DataFrame({"id": labels.gather(first), "other": labels.gather(second), **columns})
