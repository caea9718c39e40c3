import base64
import html
import json
import os
import re
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import howfar
from howfar.reporting import lookup

HOSTILE = "</script><img src=x onerror=\"document.title='run'\"><!--$\\x{$ 東京 {{7*7}}"
# Types into the box, and leaves what it saw where the dump of the page shows it.
VISITOR = """<script>addEventListener("load", () => {
  const box = document.getElementById("row"), all = (what) => [...document.querySelectorAll(what)];
  const type = (text) => { box.value = text; box.dispatchEvent(new Event("input")); };
  type("no such id");
  const seen = {unknown: document.getElementById("neighbors").textContent};
  type(%s);
  document.documentElement.style.width = "360px";
  Object.assign(seen, {
    neighbors: all("#neighbors summary b").map((each) => each.textContent),
    lines: all("#neighbors details:first-child tr").map((row) => [...row.cells].map((cell) => cell.textContent)),
    broken: all("img").filter((image) => !image.naturalWidth).length,
    title: document.title,
    width: document.body.scrollWidth,
  });
  document.body.textContent = "SEEN" + JSON.stringify(seen) + "SEEN";
})</script>"""


@pytest.fixture(scope="module")
def space():
    rng = np.random.default_rng(0)
    columns = {
        "id": [f"{n}{HOSTILE}" for n in range(80)],
        HOSTILE: rng.normal(size=80),
        "size": rng.normal(size=80),
        "kind": rng.choice([HOSTILE, "plain"], 80),
        "y": rng.choice([HOSTILE, "other"], 80),
    }
    return howfar.Space(pd.DataFrame(columns), id="id", target="y", kinds={"kind": "category", "y": "category"})


@pytest.fixture(scope="module")
def page(space, tmp_path_factory):
    return howfar.report(space, tmp_path_factory.mktemp("page") / "report.html").path.read_text(encoding="utf-8")


def test_the_page_is_whole_and_opens_with_the_verdict(page):
    sections = re.findall(r'<section id="(\w+)"', page)
    assert " ".join(sections) == "verdict columns findings comparison matrix map lookup segments outliers"
    assert all(address.startswith(("#", "data:")) for address in re.findall(r'(?:src|href)="([^"]*)"', page))
    assert "No recipe predicts" in page.partition("<nav>")[0]


def test_text_stays_text_in_the_page_and_its_figures(page):
    assert page.count("</script>") == 2
    assert "<img src=x" not in page
    assert HOSTILE in html.unescape(page)
    figures = [ElementTree.fromstring(base64.b64decode(each)) for each in re.findall(r'base64,([^"]*)', page)]
    assert any(text.startswith("</script><img") for figure in figures for text in figure.itertext())


def test_the_box_in_a_browser(space, page, tmp_path):
    if not (browser := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    row = space.ids[17]
    visited = tmp_path / "visited.html"
    visited.write_text(page + VISITOR % json.dumps(row).replace("<", "\\u003c"), encoding="utf-8")
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync", f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"]
    flags += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    dump = subprocess.run([browser, *flags, visited.as_uri()], capture_output=True, check=True, timeout=120).stdout
    seen = json.loads(html.unescape(dump.decode().split("SEEN")[1]))

    assert seen["neighbors"] == space.neighbors(ids=[row]).ids[0].tolist()
    largest = space.explain(row, seen["neighbors"][0]).iloc[0]
    column, *numbers = seen["lines"][1]
    assert column == largest["column"]
    assert [*map(float, numbers)] == pytest.approx([largest.a, largest.b, largest.part], rel=1e-3)
    assert "no row with that id" in seen["unknown"]
    assert (seen["broken"], seen["title"], seen["width"]) == (0, "Distances in the table", 360)


def test_a_long_table_is_sampled_and_says_so(rng, tmp_path, monkeypatch):
    monkeypatch.setattr(lookup, "MOST_ROWS", 50)
    space = howfar.Space(rng.normal(size=(200, 2)))
    page = howfar.report(space, tmp_path / "report.html").path.read_text(encoding="utf-8")
    assert "a sample of 50 of the 200 rows, with seed 0" in page
    data = json.loads(re.search(r'application/json">(.*?)</script>', page)[1])
    expected = space.neighbors(ids=[int(each) for each in data["rows"]]).ids.ravel()
    assert [int(data["texts"][at]) for at in data["neighbors"]] == expected.tolist()


def test_two_rows_still_make_a_page(tmp_path):
    assert "Left out" in howfar.report([[1, 2], [3, 5]], tmp_path / "r.html").path.read_text(encoding="utf-8")


def test_the_input_is_never_replaced(tmp_path):
    (path := tmp_path / "table.csv").write_text("a,b\n1,2\n3,5\n4,4\n")
    for data in (path, howfar.Space(path)):
        with pytest.raises(ValueError, match="is the input"):
            howfar.report(data, path)


def test_the_page_is_not_written_under_another_formats_name(tmp_path):
    with pytest.raises(ValueError, match=r"End the name in \.html"):
        howfar.report([[1, 2], [3, 5]], tmp_path / "report.pdf")


def test_the_verdict_has_the_segments_and_outliers(rng, tmp_path):
    rows = np.vstack([rng.normal(size=(200, 2)) + 12 * (np.arange(200) % 2)[:, None], [[-3, 6]]])
    written = howfar.report(rows, tmp_path / "report.html")
    assert written.verdict[-2:] == ["There is evidence of 2 segments.", "1 row stands out from the rest."]
    assert "coloured by segment" in written.path.read_text(encoding="utf-8")
    assert "1 row stands out from the rest.\nWrote" in repr(written)
