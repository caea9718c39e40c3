"""The ways between distances and similarities."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from howfar.errors import InputError, InputTypeError, check_choice
from howfar.metrics.parameters import finite_positive
from howfar.metrics.registry import Metric
from howfar.results import Matches, Neighbors

Floats = NDArray[np.floating]


class _Conversion(NamedTuple):
    forward: Callable[[Any], Any]
    back: Callable[[Any], Any]


_CONVERSIONS = {
    "inverse": _Conversion(lambda d: 1 / (1 + d), lambda s: (1 - s) / abs(s)),
    "complement": _Conversion(lambda d: 1 - d, lambda s: 1 - s),
    "exponential": _Conversion(lambda d: np.exp(-d), lambda s: 0 - np.log(s)),
    "gaussian": _Conversion(lambda d: np.exp(d * d / -2), lambda s: np.sqrt(0 - 2 * np.log(s))),
}
_CELLS_AT_ONCE = 1 << 16
_SIGNED = "Only how='complement' takes such values."


def to_similarity(d: Any, how: str = "inverse", scale: float = 1) -> Any:
    """Turn distances into similarities: a number, an array, a labelled matrix, or a sparse matrix's stored entries.

    With t = d / scale, `how` is "inverse" for 1 / (1 + t), "complement" for 1 - t, "exponential" for exp(-t), or
    "gaussian" for exp(-t**2 / 2). NaN stays NaN.
    """
    check_choice("how", how, _CONVERSIONS)
    scale = finite_positive("scale", scale)

    def convert(values: Floats) -> Any:
        if how != "complement":
            _refuse(values, values < 0, f"The distance {{}} is negative. {_SIGNED}")
        return _CONVERSIONS[how].forward(values / scale)

    return _applied(convert, d)


def to_distance(s: Any, how: str = "inverse", scale: float = 1) -> Any:
    """Turn similarities into distances. It undoes `to_similarity` with the same `how` and `scale`."""
    check_choice("how", how, _CONVERSIONS)
    scale = finite_positive("scale", scale)

    def convert(values: Floats) -> Any:
        if how != "complement":
            _refuse(values, (values < 0) | (values > 1), f"The similarity {{}} is outside 0 to 1. {_SIGNED}")
        return _CONVERSIONS[how].back(values) * scale

    return _applied(convert, s)


def own_similarities(distances: Floats, metric: Metric, out: Floats | None = None) -> Floats:
    """Return the similarities that go with a metric's distances. `out` may be the distances themselves.

    Where the metric has a formula for its similarity, `howfar.similarity` uses that, and is more accurate near 0.
    """
    if metric.conversion == "inverse" and metric.range[0] < 0:
        _refuse(distances, distances < 0, f"The {metric.name} distance {{}} is negative, so 1 / (1 + d) means nothing.")
    forward = _negated if metric.conversion == "negative" else _CONVERSIONS[metric.conversion].forward
    out = np.empty_like(distances) if out is None else out
    step = max(_CELLS_AT_ONCE * len(out) // max(out.size, 1), 1)
    with np.errstate(under="ignore"):
        for start in range(0, len(out), step):
            out[start : start + step] = forward(distances[start : start + step])
    return out


def _negated(distances: Floats) -> Floats:
    return 0 - distances  # which is never -0


def _refuse(values: Floats, wrong: Any, message: str) -> None:
    if wrong.any():
        position = np.unravel_index(np.argmax(wrong), values.shape)
        where = f" at [{', '.join(map(str, position))}]" if position else ""
        raise InputError(message.replace("{}", f"{values[position]}{where}"))


def _applied(convert: Callable[[Floats], Any], data: Any) -> Any:
    """Convert the numbers in some data, and return the same kind of thing with the same labels."""

    def on_array(values: Any) -> Any:
        try:
            array = np.asarray(values)
        except ValueError:
            raise InputError("These rows have different lengths. Convert one at a time, or all as one list.") from None
        if array.dtype.kind not in "biuf":
            raise InputTypeError(f"Only real numbers can be converted, not {array.dtype} values. Select the numbers.")
        with np.errstate(divide="ignore", over="ignore", under="ignore"):
            return convert(array if array.dtype == np.float32 else array.astype(np.float64, copy=False))

    if isinstance(data, Neighbors | Matches):
        raise InputTypeError("This is a search's whole result. Pass its .distances, or its .to_sparse().")
    if isinstance(data, np.ma.MaskedArray):
        return np.ma.array(on_array(data.filled(0)), mask=data.mask, copy=True)
    library = type(data).__module__.partition(".")[0]
    if library == "scipy":
        matrix = data.tocsr(copy=True)
        matrix.sum_duplicates()
        matrix.data = on_array(matrix.data)
        return matrix
    if library in ("pandas", "polars", "pyarrow"):
        return _on_frame(on_array, data, library)
    converted = on_array(data)
    return converted if np.ndim(converted) else float(converted)


def _on_frame(on_array: Callable[[Any], Any], data: Any, library: str) -> Any:
    import narwhals.stable.v2 as nw

    frame = nw.from_native(data, eager_only=True, allow_series=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame | nw.Series):  # a pandas index, or an Arrow array
        return on_array(data)
    if isinstance(frame, nw.DataFrame) and {"rank", "neighbor"} <= set(frame.columns):
        raise InputTypeError("This is a table of neighbours, which holds ranks too. Pass its 'distance' column.")
    if library == "pandas":
        labels = {"name": data.name} if isinstance(frame, nw.Series) else {"columns": data.columns}
        return type(data)(on_array(frame.to_numpy()), index=data.index, **labels)
    if isinstance(frame, nw.Series):
        return nw.new_series(frame.name, on_array(frame.to_numpy()), backend=frame.implementation).to_native()
    ids = {"id": frame["id"]} if frame.columns[:1] == ["id"] else {}
    numbers = frame.drop(list(ids))
    converted = dict(zip(numbers.columns, np.ascontiguousarray(on_array(numbers.to_numpy()).T), strict=True))
    return nw.from_dict({**ids, **converted}, backend=frame.implementation).to_native()
