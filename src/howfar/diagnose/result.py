"""What the results of diagnosis share."""

from typing import Any

from howfar.display import Displayed
from howfar.tables.explanation import as_frame


class Result(Displayed):
    @property
    def _library(self) -> str:
        return "polars"

    def to_frame(self) -> Any:
        """Return the result's table, in the caller's kind of frame."""
        return as_frame(self._table(), self._library)
