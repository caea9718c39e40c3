import re
from pathlib import Path

import pytest

MEASURES = "Culmen Length (mm),Culmen Depth (mm),Flipper Length (mm),Body Mass (g)"


def test_segments(howfar_command, examples):
    command = ("segments", examples / "penguins.csv", "--columns", MEASURES, "-k", 3)
    piped = howfar_command(*command, "--method", "ward", "--plot", "tree.svg")
    assert (list(piped.frame), len(piped.frame)) == (["id", "segment"], 344)
    assert "evidence of 3 segments" in piped.err
    assert "<svg" in Path("tree.svg").read_text()
    assert "sets_apart" in howfar_command(*command, "--method", "ward", terminal=True).out
    profile = howfar_command(*command, "--method", "ward", "--profile").frame
    assert profile["size"].tolist() == piped.frame["segment"].value_counts().tolist()
    assert howfar_command(*command, "--method", "ward", "--assign", command[1]).frame.equals(piped.frame)


def test_outliers(howfar_command):
    rows = [f"r{row},{row % 17},{row % 17 * 2 + row % 3}" for row in range(99)]
    Path("rows.csv").write_text("\n".join(["id,a,b", *rows, "=odd,2,33"]))
    found = howfar_command("outliers", "rows.csv").frame
    assert (len(found), found["id"][0], found["kind"][0]) == (100, "'=odd", "strange")
    assert len(howfar_command("outliers", "rows.csv", "-n", 3).frame) == 3
    assert "b 33 (similar rows" in " ".join(howfar_command("outliers", "rows.csv", terminal=True).out.split())


def test_predict(howfar_command, examples):
    Path("new.csv").write_text(f"{MEASURES}\n38,18,185,3600\n48,15,220,5400\n")
    options = ("--target", "Species", "--columns", MEASURES)
    found = howfar_command("predict", examples / "penguins.csv", "new.csv", *options)
    assert found.frame["prediction"].str[:6].tolist() == ["Adelie", "Gentoo"]
    assert "balanced accuracy 0.9" in found.err
    howfar_command("fit", examples / "penguins.csv", *options, "-o", "saved")
    assert howfar_command("predict", "saved", "new.csv").out == found.out
    assert len(howfar_command("predict", "saved", "new.csv", "-k", 3, "--explain").frame) == 6


def test_recommend(howfar_command):
    Path("sales.csv").write_text("who,what\nann,tea\nann,jam\nbob,tea\nbob,jam\nbob,bun\n")
    command = ("recommend", "sales.csv", "--user", "who", "--item", "what")
    assert howfar_command(*command).frame[["user", "item"]].values.tolist() == [["ann", "bun"]]
    assert howfar_command(*command, "--similar", "items", "--for", "tea").frame["neighbor"].tolist() == ["jam", "bun"]
    assert "'cy' is not in the table" in howfar_command(*command, "--for", "cy").err
    assert howfar_command(*command, "--evaluate").frame["method"][1] == "popularity"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("segments", "-k", "some"), "whole number"),
        (("segments", "--radius", 1), "--method dbscan"),
        (("outliers", "--plot", "scores.txt"), ".png"),
        (("outliers", "-o", "people.csv"), "would be overwritten"),
        (("predict", "people.csv"), "--target"),
        (("recommend",), "--user"),
    ],
)
def test_refusals(howfar_command, arguments, message):
    assert message in howfar_command(arguments[0], "people.csv", *arguments[1:], status=2).err


@pytest.mark.parametrize("page", ["segments", "outliers", "prediction"])
def test_the_manuals_commands_give_a_result(howfar_command, examples, page):
    text = (examples.parent / f"docs/{page}.md").read_text()
    for line in re.search(r"```sh\n(.*?)```", text, re.DOTALL)[1].splitlines():
        words = [examples.parent / word if word.startswith("examples/") else word for word in line.split()[1:]]
        out = howfar_command(*words).out or Path(words[words.index("-o") + 1]).read_text()
        assert len(out.splitlines()) > 1
