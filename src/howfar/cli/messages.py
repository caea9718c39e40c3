"""What goes to standard error: decisions, warnings and errors, in the command line's own terms."""

import ast
import csv
import io
import re
import shlex
import sys
from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from howfar.display import shown

if TYPE_CHECKING:
    from howfar.tables.space import Space

_SWITCHES = {
    "id=False": "--no-id",
    "dayfirst=True": "--dayfirst",
    "dayfirst=False": "--monthfirst",
    "header=True": "--header",
}
_KEYWORD = re.compile(
    r"(?<![^ ])(id|target|columns|ignore|kinds|weights|metric|scale|missing|undefined|repeats|sample|seed|decimal"
    r"|dayfirst|sheet|header|separator|encoding|radius|memory"
    r"|method|vote|user|item|rating|time)=(True|False|'[^']*'|\{'.*?': '[^']*'\}|\['.*?'\])?"
)
# A metric's own parameters are part of its name.
_PARAMETER = re.compile(r"(?<= )(covariance|period)='?(\w+)'?")
_OUT = re.compile(r"(?<= )out='(\w+\.\w+)'")
_MOST_NAMES = 12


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
        return f"--{name} {shlex.quote(_as_typed(given))}"

    message = _OUT.sub(r"-o \1", message.replace("settings(memory=...)", "--memory"))
    return _PARAMETER.sub(r"--metric NAME:\1=\2", _KEYWORD.sub(flag, message))


def _as_typed(given: Any) -> str:
    if isinstance(given, list):
        csv.writer(line := io.StringIO(), lineterminator="").writerow(given)
        return line.getvalue()
    return "=".join(*given.items()) if isinstance(given, dict) and len(given) == 1 else str(given)


def report(heading: str, message: object) -> None:
    print(f"{heading}: {shown(with_flags(str(message)))}", file=sys.stderr)


def report_sentences(sentences: Iterable[str]) -> None:
    for sentence in sentences:
        print(shown(with_flags(sentence)), file=sys.stderr)


def report_doubts(rows: Any, distances: Any = None, is_matrix: bool = False) -> None:
    """Warn of what makes a table's distances meaningless. `distances` are those that the command has found."""
    if hasattr(rows, "in_memory"):  # an array is plain maths, and is taken as it is
        from howfar.diagnose import severe

        find = severe.quick_findings_of_matrix if is_matrix else severe.quick_findings
        for finding in find(rows.in_memory(), distances):
            report("Warning", finding)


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
    lines = [f"{space.name}: {len(space):,} rows"]
    if "id" not in groups:
        lines.append(f"  {'id':<9} no column, so rows go by their numbers")
    for kind in sorted(groups, key=lambda kind: (kind != "id", kind == "ignored")):
        for reason, names in groups[kind].items():
            rest = f" and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else ""
            why = "" if reason == "numbers" else f": {with_flags(reason)}"
            lines.append(f"  {kind:<9} {', '.join(names[:_MOST_NAMES])}{rest}{why}")
    print("\n".join(map(shown, lines)), file=sys.stderr)
