import numpy as np
import pytest

import howfar

NASTY = "<script>\x1b[2J$x^$"


@pytest.fixture
def table(rng):
    side = np.arange(80) % 2
    values = rng.normal(size=80) + 9 * side
    values[0] = 60
    return {"id": [f"{NASTY}{row}" for row in range(80)], NASTY: values, "side": np.array([NASTY, "b"])[side]}


def test_users_text_stays_text(table):
    for result in (howfar.outliers(table), howfar.segments(table, 3), howfar.predict(table, table, "side")):
        assert "<script>\\x1b" in repr(result)
        assert "\x1b" not in repr(result)
        assert "&lt;script&gt;" in result._repr_html_()
        assert "<script>" not in result._repr_html_()


def test_every_picture_is_drawn(table):
    tree = howfar.segments(table, 2, "average")
    figures = [tree.plot(kind) for kind in (None, "map", "evidence")] + [howfar.outliers(table).plot()]
    figures += [howfar.predict(table, table, target).plot() for target in ("side", NASTY)]
    for figure in figures:
        assert figure._repr_png_().startswith(b"\x89PNG")
    assert len(figures[0].axes[0].get_xticklabels()) == 40
