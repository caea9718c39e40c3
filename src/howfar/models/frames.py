"""Results are built as Polars frames, and handed over in the caller's kind of frame."""

from typing import Any

import polars as pl


def in_library(frame: pl.DataFrame, library: str) -> Any:
    if library == "pandas":
        import pandas as pd

        # Polars' own conversion needs PyArrow.
        return pd.DataFrame({cells.name: cells.to_numpy() for cells in frame})
    return frame.to_arrow() if library == "pyarrow" else frame


def unused_name(name: str, taken: Any) -> str:
    """Return a name for a user's column that is not one of a result's own."""
    while name in taken:
        name += "_"
    return name
