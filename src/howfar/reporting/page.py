"""One self-contained page on a table's distance."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from howfar.diagnose.auditing import audit
from howfar.diagnose.comparison import compare
from howfar.diagnose.recipes import own_candidate
from howfar.diagnose.samples import in_memory
from howfar.display import Displayed, cell, shown
from howfar.errors import HowfarError, InputError
from howfar.models.spaces import as_space
from howfar.reporting.filters import image, lines
from howfar.reporting.lookup import lookup_data
from howfar.reporting.sections import matrix_section, outliers_section, segments_section
from howfar.storage.atomic import PathLike, check_output, replacing
from howfar.tables.space import Space

Part = TypeVar("Part")


@dataclass(frozen=True, repr=False)
class Report(Displayed):
    """Where the page is, and the sentences that it opens with. It serves as a path."""

    path: Path
    verdict: list[str]

    @property
    def summary(self) -> list[str]:
        return [*self.verdict, f"Wrote {self.path}."]

    def __fspath__(self) -> str:
        return str(self.path)


def report(data: Any, path: PathLike, *, seed: int = 0, **options: Any) -> Report:
    """Write one HTML page that works offline: the verdict, the evidence, and a box to look up a row's neighbours.

    `data` is a `Space` or anything that makes one, and `options` are `Space`'s. The page holds values from the rows.
    """
    source = data.name if isinstance(data, Space) else data
    check_page(path, [source] if isinstance(source, str | os.PathLike) else [])
    space = as_space(data, options | {"seed": seed})
    page, verdict = render(space, seed)
    with replacing(path) as file:
        file.write(page)
    return Report(Path(path), verdict)


def check_page(path: PathLike, inputs: list[PathLike]) -> None:
    """Refuse a name that the page cannot have, before the work."""
    check_output(path, inputs)
    if Path(path).suffix.lower() not in ("", ".html", ".htm"):
        raise InputError(f"The report is a web page, so {path} would not open. End the name in .html.")


def render(space: Space, seed: int) -> tuple[bytes, list[str]]:
    """Return the page, and the sentences that it opens with."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    space, notes = in_memory(space, seed)
    audited, skipped = audit(space, seed=seed), dict[str, str]()

    def attempt(section: str, make: Callable[..., Part]) -> Part | None:
        """One part that cannot be made, as on a very small table, must not cost the others."""
        try:
            return make(space, seed=seed)
        except HowfarError as error:
            skipped[section] = str(error)
            return None

    comparison = attempt("comparison", compare)
    segments, outliers = attempt("segments", segments_section), attempt("outliers", outliers_section)
    verdict = [audited.verdict, *(finding.message for finding in audited.findings if finding.is_severe)]
    verdict += [part.verdict for part in (comparison, segments, outliers) if part] + notes
    pages = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    pages.filters.update(cell=cell, shown=shown, image=image, lines=lines)
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page = pages.get_template("page.html").render(
        name=Path(space.name).name,
        space=space,
        recipe=own_candidate(space).name,
        seed=seed,
        verdict=verdict,
        audit=audited,
        comparison=comparison,
        matrix=matrix_section(space, seed),
        lookup=lookup_data(space, seed),
        segments=segments,
        outliers=outliers,
        skipped=skipped,
    )
    return page.encode(errors="backslashreplace"), verdict
