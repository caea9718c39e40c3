"""What a saved Index holds: its rows, and its metric by name with the fitted parameters."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from howfar.engine.kinds import rows_from_arrays
from howfar.engine.recipe import Recipe
from howfar.engine.rows import Rows
from howfar.errors import InputError, InputTypeError
from howfar.metrics.continuous import Deviations
from howfar.metrics.covariances import Whitening
from howfar.metrics.moments import Centre
from howfar.metrics.registry import find, named
from howfar.storage import saved
from howfar.storage.atomic import PathLike

_KIND, _PARAMETER = "index", "parameter/"
# Fitted statistics, under the names that files know them by. These and their fields are part of the format.
_RECORDS: dict[str, Any] = {"centre": Centre, "deviations": Deviations, "whitening": Whitening}


def save(path: PathLike, recipe: Recipe, rows: Rows) -> None:
    metric = recipe.metric
    entry = named(metric.full_name)
    if entry is None or entry.formula is not metric.formula:
        raise InputError(
            f"A saved file holds no code, so it can name only a registered metric, and {metric.name} is not one. "
            "Put @howfar.register_metric on the function, here and in the program that loads the file."
        )
    arrays = rows.to_arrays()

    def stored(value: Any, name: str) -> Any:
        for tag, record in _RECORDS.items():
            if isinstance(value, record):
                return {tag: {field: stored(part, f"{name}/{field}") for field, part in value._asdict().items()}}
        if value is None or isinstance(value, str | int | float):
            return value
        array = np.asarray(value)
        if array.dtype.hasobject:
            raise InputTypeError(f"The parameter {name} cannot be saved. Give it as a number, text or an array.")
        if not array.ndim:
            return array.item()
        arrays[_PARAMETER + name] = array
        return {"array": _PARAMETER + name}

    params = {name: stored(value, name) for name, value in recipe.params.items()}
    options = {"skips_gaps": recipe.skips_gaps, "undefined": recipe.undefined}
    saved.save(path, _KIND, {"metric": metric.full_name, "params": params, **options}, arrays)


def load(path: PathLike) -> tuple[Recipe, Rows]:
    metadata, arrays = saved.load(path, _KIND)
    try:
        name, options = metadata["metric"], (metadata["skips_gaps"], metadata["undefined"])
        params = {key: _restored(value, arrays) for key, value in metadata["params"].items()}
        rows = rows_from_arrays({key: array for key, array in arrays.items() if not key.startswith(_PARAMETER)})
    except (LookupError, TypeError, ValueError) as error:
        raise saved.damaged(path, _KIND) from error
    recipe = Recipe(find(name)[0].given(params), params, *options)
    recipe.needs_fit = False
    return recipe, rows


def _restored(value: Any, arrays: dict[str, NDArray[Any]]) -> Any:
    if not isinstance(value, dict):
        return value
    ((tag, content),) = value.items()
    if tag == "array":
        return arrays[content]
    return _RECORDS[tag](**{field: _restored(part, arrays) for field, part in content.items()})
