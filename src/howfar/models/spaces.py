"""The `data` of a call that judges or uses a distance."""

from collections.abc import Mapping
from typing import Any

from howfar.errors import InputTypeError
from howfar.storage.reading import FileOptions
from howfar.tables.loading import TableOptions
from howfar.tables.space import Space

# What is decided while a table is read. The target alone can be changed later.
_SETTLED = {"sample", *vars(TableOptions()), *vars(FileOptions())} - {"target", "file"}


def as_space(data: Any, options: Mapping[str, Any]) -> Space:
    """Return a space made from `data` with `Space`'s options or, if it is one, that space with them changed."""
    given = {name: value for name, value in options.items() if name != "target" or value is not None}
    if not isinstance(data, Space):
        return Space(data, **given)
    for name in sorted(given.keys() & _SETTLED):
        raise InputTypeError(f"This Space has been read already, so {name}= does not apply. Pass it to Space instead.")
    given.pop("seed", None)
    return data.refit(**given) if given else data
