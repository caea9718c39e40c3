"""What can be said of one cell's text, whatever its column."""

import re

# What programs and spreadsheets write for "no value". They are gaps in any column but the ids.
GAP_MARKS = frozenset(
    {"", "na", "n/a", "n.a.", "n.a", "nan", "nat", "<na>", "null", "(null)", "(blank)", "\\n", "?", ".", "..", "..."}
    | {"-", "--", "---", "\N{EN DASH}", "\N{EM DASH}"}
    | {"#n/a", "#na", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
# Among numbers or dates these are gaps too. Among words they may be answers, such as a discount of "None".
GAP_WORDS = GAP_MARKS | {"none", "nil", "missing", "unknown", "undefined", "not available", "not applicable", "no data"}

_NUMBER = re.compile(r"[^\w\s]{0,2} ?[-+]?\.?\d[\d.,'\s]*(e[-+]?\d+)? ?[^\w\s]{0,2}", re.IGNORECASE)


def is_gap(cell: str) -> bool:
    return cell.strip().casefold() in GAP_WORDS


def looks_numeric(cell: str) -> bool:
    """Return whether a cell is digits, with at most a sign, separators and a symbol around them."""
    return _NUMBER.fullmatch(cell.strip()) is not None
