"""Results print and draw, and users' text stays text."""

import io

import numpy as np
import pytest
from matplotlib.text import Text

import howfar
from howfar.diagnose.auditing import PICTURES

HOSTILE = "<b>$\\nope{$\x1b[2J"


def drawn_texts(figure):
    figure.savefig(io.BytesIO(), format="png", dpi=30)
    return [text.get_text() for text in figure.findobj(Text)]


@pytest.fixture
def space(healthy):
    table = healthy.rename(columns={"income": HOSTILE}).assign(y=np.where(healthy.age > 40, HOSTILE, "young"))
    return howfar.Space(table[:120], target="y", scale="none")


def test_text_stays_text(space):
    audit = howfar.audit(space)
    assert audit.findings[0].columns == [HOSTILE]
    assert "\x1b" not in repr(audit)
    assert "&lt;b&gt;" in audit._repr_html_()
    assert "<b>" not in audit._repr_html_()
    assert any(text.startswith("<b>\\$") for text in drawn_texts(audit.plot()))


def test_every_picture_is_drawn(space, rng):
    audit, comparison = howfar.audit(space), howfar.compare(space, scales=["none", "rank"])
    tuning = howfar.tune(space, metrics=["manhattan", "euclidean"], scales="standard")
    fit = howfar.fit_p(*rng.random((2, 30, 2)), rng.random(30))
    figures = [
        *(audit.plot(kind, *(0, 1) * (kind == "explanation")) for kind in PICTURES),
        *map(comparison.plot, ("overlap", "rank_correlation", "scores")),
        *map(tuning.plot, ("p", "scores", "weights")),
        *map(fit.plot, ("error", "balls")),
        howfar.check_axioms("minkowski", p=0.5).plot(),
    ]
    assert len({figure.get_suptitle() for figure in figures if drawn_texts(figure)}) == 12
    assert figures[0]._repr_png_().startswith(b"\x89PNG")
    for result in (comparison, tuning, fit):
        assert result._repr_html_().count("<th>") == len(result.to_frame().columns)


def test_the_map_of_flat_data_keeps_its_distances(rng):
    from howfar.plots.rows import flatten

    matrix = howfar.pairwise(rng.random((50, 2)) @ rng.random((2, 6)))
    points, faithfulness = flatten(matrix)
    np.testing.assert_allclose(howfar.pairwise(points), matrix / matrix.max(), atol=1e-9)
    assert faithfulness == pytest.approx(1)


def test_the_heat_map_puts_near_rows_together(rng):
    from howfar.plots.rows import similar_order

    groups = rng.permutation(30) % 3
    order = similar_order(howfar.pairwise(groups[:, None] * 10 + rng.random((30, 2))))
    assert np.count_nonzero(np.diff(groups[order])) == 2
