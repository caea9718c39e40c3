"""How the template turns frames and figures into parts of the page."""

import base64
import io
import warnings
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def lines(frame: Any) -> dict[str, Any]:
    """Return any kind of frame as its headings and rows."""
    import narwhals.stable.v2 as nw

    frame = nw.from_native(frame, eager_only=True)
    numeric = [dtype.is_numeric() for dtype in frame.schema.values()]
    rows = [[None if value != value else value for value in row] for row in frame.iter_rows()]
    return {"headings": [name.replace("_", " ") for name in frame.columns], "numeric": numeric, "rows": rows}


def image(figure: "Figure") -> str:
    """Return a figure as an address. A browser runs nothing in an image, and sets its text in the reader's fonts."""
    import matplotlib

    buffer = io.BytesIO()
    with warnings.catch_warnings(), matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "howfar"}):
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        figure.savefig(buffer, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()
