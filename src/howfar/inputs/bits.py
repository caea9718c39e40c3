"""Flags that the caller packed eight to a byte, as np.packbits does."""

import numbers
from typing import Any

import numpy as np

from howfar.engine.kinds import BitRows
from howfar.engine.rows import Rows
from howfar.errors import InputError, InputTypeError

_WAYS_OUT = "Pack flags with np.packbits(flags, axis=1), or take other integers' bits with .view(np.uint8)."


def read_bits(rows: Rows, packed: Any) -> BitRows:
    """`packed` is True, or the number of bits in a row where its last byte is not full."""
    values = rows.values
    if not isinstance(packed, numbers.Integral | np.bool_):
        raise InputTypeError(f"packed must be True, False or the number of bits in a row, not {packed!r}.")
    if type(rows) is not Rows:
        raise InputTypeError(f"{rows.name} is sparse, and packed bits are a dense array of bytes.")
    if values.dtype != np.uint8:
        if values.dtype.char not in "lqd":
            raise InputTypeError(f"packed= takes uint8, and {rows.name} holds {values.dtype}. {_WAYS_OUT}")
        # Lists and frames lose the dtype, so whole numbers that fit a byte are taken too.
        is_byte = (values >= 0) & (values <= 255) & (values == np.floor(values))
        for row, column in np.argwhere(~is_byte)[:1]:
            cell = rows.describe_cell(row, column)
            raise InputError(f"packed= takes bytes, and {cell} is {values[row, column]}. {_WAYS_OUT}")
        values = values.astype(np.uint8)
    room = 8 * values.shape[1]
    bits = room if isinstance(packed, bool | np.bool_) else int(packed)
    if not room - 8 < bits <= room:
        raise InputError(f"{rows.name} has {values.shape[1]} bytes in a row, but {bits} bits take {-(-bits // 8)}.")
    return BitRows.from_bytes(Rows(None, rows.name, rows.ids, None, rows.library), values, bits)
