"""Write a page for each family of metrics, from the registry: `python docs/metrics/generate.py`."""

import inspect
from itertools import groupby
from pathlib import Path

from howfar.api.catalogue import entries
from howfar.metrics.registry import find

FOLDER = Path(__file__).parent
PREFACE = (
    "<!-- Written by generate.py from the declarations in src/howfar/metrics. Edit those, and run it again. -->\n\n"
    "[Metrics](../metrics.md) explains the notation, the axioms and the options that every metric takes. Ranges and "
    "axioms are those of the default parameters."
)


def section(entry):
    metric = find(entry["name"])[0]
    declared = inspect.signature(metric.formula).parameters
    facts = {
        "Other names": ", ".join(f"`{alias}`" for alias in entry["aliases"]),
        "Parameters": ", ".join(f"`{name}={declared[name].default!r}`" for name in entry["parameters"]),
        "Range": "{:.4g} to {:.4g}".format(*entry["range"]),
        "Axioms": ", ".join(entry["axioms"]) or "none",
        "Similarity": entry["similarity"],
        "Undefined": metric.undefined_for and f"for a row that {metric.undefined_for}",
        "Gaps": metric.no_skip and f"cannot be skipped, because {metric.no_skip}",
        "Use it when": entry["use_when"],
        "How it fails": entry["fails_when"],
    }
    lines = [f"- **{label}:** {text}" for label, text in facts.items() if text]
    formula = "\n".join(f"    {part}" for part in entry["formula"].split("; "))
    return f"## {entry['name']}\n\n{formula}\n\n" + "\n".join(lines)


def pages():
    """Return each page's text, by its file name."""
    builtins = [entry for entry in entries() if find(entry["name"])[0].is_builtin]
    return {
        f"{family.lower().replace(' ', '-')}.md": "\n\n".join([f"# {family}", PREFACE, *map(section, members)]) + "\n"
        for family, members in groupby(builtins, key=lambda entry: entry["family"])
    }


if __name__ == "__main__":
    for name, text in pages().items():
        (FOLDER / name).write_text(text, encoding="utf-8")
