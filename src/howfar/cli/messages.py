"""What goes to standard error: decisions, warnings and errors, in the command line's own terms."""

import ast
import re
import shlex
import sys
from collections import defaultdict
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from howfar.tables.space import Space

# Control characters, and those that reorder the text around them.
OBEYED = [*range(0x20), *range(0x7F, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A)]
_ESCAPES = {code: chr(code).encode("unicode_escape").decode() for code in OBEYED}
_SWITCHES = {
    "id=False": "--no-id",
    "dayfirst=True": "--dayfirst",
    "dayfirst=False": "--monthfirst",
    "header=True": "--header",
}
_KEYWORD = re.compile(
    r"(?<![^ ])(id|target|columns|ignore|kinds|weights|metric|scale|missing|undefined|repeats|sample|seed|decimal"
    r"|dayfirst|sheet|header|separator|encoding|radius)=(True|False|'[^']*'|\{'.*?': '[^']*'\})?"
)
_MOST_NAMES = 12


def shown(text: object) -> str:
    """Return text in which a terminal finds nothing to obey."""
    return str(text).translate(_ESCAPES)


def with_flags(message: str) -> str:
    """Spell the library's advice, such as repeats='rows', as options."""

    def flag(found: re.Match[str]) -> str:
        name, value = found.groups()
        if found[0] in _SWITCHES:
            return _SWITCHES[found[0]]
        if value is None:
            return f"--{name}" + " " * (message[found.end() : found.end() + 1] not in " .,;")
        try:
            given = ast.literal_eval(value)
        except (SyntaxError, ValueError):  # it was part of a cell
            return found[0]
        text = "=".join(*given.items()) if isinstance(given, dict) and len(given) == 1 else str(given)
        return f"--{name} {shlex.quote(text)}"

    return _KEYWORD.sub(flag, message)


def report(heading: str, message: object) -> None:
    print(f"{heading}: {shown(with_flags(str(message)))}", file=sys.stderr)


def report_notes(space: "Space") -> None:
    for note in space.notes:
        report("Note", note)


def report_decisions(space: "Space") -> None:
    """Say what each column is taken for, with columns that have the same kind and reason on one line."""
    report_notes(space)
    decisions = space.decisions()
    groups: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for name, kind, reason, missing in zip(*decisions.values(), strict=True):
        groups[kind][reason].append(f"{name} ({missing:,} missing)" if missing and kind != "ignored" else name)
    lines = [f"{space.table.name}: {len(space):,} rows"]
    if "id" not in groups:
        lines.append(f"  {'id':<9} no column, so rows go by their numbers")
    for kind in sorted(groups, key=lambda kind: (kind != "id", kind == "ignored")):
        for reason, names in groups[kind].items():
            rest = f" and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else ""
            why = "" if reason == "numbers" else f": {with_flags(reason)}"
            lines.append(f"  {kind:<9} {', '.join(names[:_MOST_NAMES])}{rest}{why}")
    print("\n".join(map(shown, lines)), file=sys.stderr)
