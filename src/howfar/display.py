"""How results print in a terminal and a notebook. Users' text stays text in both."""

import html
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

# Control characters, and those that reorder the text around them.
OBEYED = [*range(0x20), *range(0x7F, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A)]
_ESCAPES = {code: chr(code).encode("unicode_escape").decode() for code in OBEYED}


def shown(text: object) -> str:
    """Return text in which a terminal finds nothing to obey."""
    return str(text).translate(_ESCAPES)


def listed(names: Sequence[object], most: int = 6) -> str:
    """Return names as "'a', 'b' and 'c'"."""
    quoted = [repr(name) for name in names[:most]] + [f"{len(names) - most:,} more"] * (len(names) > most)
    return " and ".join(filter(None, (", ".join(quoted[:-1]), *quoted[-1:])))


def cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3f}" if value == 0 or 1e-3 <= abs(value) < 1e6 else f"{value:.3g}"
    return "" if value is None else shown(value)


class Displayed(ABC):
    """A result that reads as a few sentences and a table."""

    @property
    @abstractmethod
    def summary(self) -> list[str]:
        """The result in plain sentences, the conclusion first."""

    def _table(self) -> dict[str, list[Any]]:
        return {}

    def _cells(self) -> list[list[str]]:
        table = self._table()
        return [[cell(value) for value in row] for row in (table, *zip(*table.values(), strict=True))] if table else []

    def __repr__(self) -> str:
        import textwrap

        rows = self._cells()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        table = "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
        sentences = "\n".join(textwrap.fill(shown(each), 100, subsequent_indent="  ") for each in self.summary)
        return f"{sentences}\n\n{table}".rstrip()

    def _repr_html_(self) -> str:
        lines = [f"<p>{html.escape(shown(sentence))}</p>" for sentence in self.summary]
        rows = [
            "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in row)
            for at, row in enumerate(self._cells())
            for tag in ["td" if at else "th"]
        ]
        table = f"<table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>" if rows else ""
        # Without these classes a notebook reads the text between two dollar signs as a formula.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(lines)}{table}</div>'
