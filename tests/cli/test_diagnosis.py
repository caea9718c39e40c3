from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from howfar.cli.app import run


@pytest.fixture
def table(howfar_command, rng):
    columns = {"income": rng.normal(5e4, 1e4, 200), "age": rng.uniform(20, 70, 200), "rating": rng.random(200)}
    table = pd.DataFrame(columns).assign(old=columns["age"] > 45)
    table.to_csv("table.csv", index=False)
    return table


@pytest.mark.parametrize("command", [["inspect"], ["neighbors"], ["neighbors", "--radius", "1"], ["matrix"]])
def test_a_severe_finding_is_said_and_a_healthy_table_is_quiet(howfar_command, table, command):
    assert "dominant_column" not in howfar_command(*command, "table.csv").err
    result = howfar_command(*command, "table.csv", "--scale", "none")
    assert "dominant_column: 'income'" in result.err
    assert "--scale standard" in result.err
    assert "dominant" not in result.out


@pytest.mark.parametrize("command", ["neighbors", "matrix"])
def test_ties_and_extreme_values_warn(howfar_command, table, rng, command):
    pd.DataFrame({f"c{n}": rng.choice(list("abcde"), 100) for n in range(6)}).to_csv("levels.csv", index=False)
    assert "Warning: ties" in howfar_command(command, "levels.csv", "--metric", "chebyshev").err
    table.loc[3, "age"] = 9999
    table.to_csv("typo.csv", index=False)
    assert "Warning: extreme_values" in howfar_command(command, "typo.csv").err


def test_a_fix_can_be_pasted(howfar_command, table):
    table.assign(**{"age, months": table.age * 12}).to_csv("twice.csv", index=False)
    assert """--ignore '"age, months"'""" in howfar_command("inspect", "twice.csv").err
    assert "redundant" not in howfar_command("inspect", "twice.csv", "--ignore", '"age, months"').err


def test_compare(howfar_command, table):
    result = howfar_command("compare", "table.csv", "--target", "old", "--scale", "none", "--scale", "standard")
    assert result.frame.scale.tolist() == ["none", "standard"]
    assert "'manhattan, standard' predicts 'old' best" in result.err


def test_tune_saves_its_winner(howfar_command, table):
    choices = "--metric", "manhattan", "--scale", "standard"
    result = howfar_command("tune", "table.csv", "--target", "old", *choices, "--save", "best.howfar")
    assert result.frame.chosen.sum() == 1
    assert len(howfar_command("neighbors", "best.howfar", "-k", "1").frame) == len(table)
    assert "--target" in howfar_command("tune", "table.csv", status=2).err
    assert "is the input" in howfar_command("tune", "table.csv", "--save", "table.csv", status=2).err


def test_fit_p(howfar_command, rng):
    trips = pd.DataFrame(rng.random((50, 4)), columns=["x1", "y1", "x2", "y2"])
    trips["minutes"] = 3 * (abs(trips.x1 - trips.x2) ** 1.54 + abs(trips.y1 - trips.y2) ** 1.54) ** (1 / 1.54)
    trips.loc[7, "minutes"] = np.nan
    trips.to_csv("trips.csv", index=False)
    result = howfar_command("fit-p", "trips.csv", "--from", "x1,y1", "--to", "x2,y2")
    assert (result.frame.p[0], result.frame.factor[0]) == pytest.approx((1.54, 3), abs=1e-4)
    assert "Left out 1 of 50 rows" in result.err
    assert "--from x1,y1" in howfar_command("fit-p", "trips.csv", status=2).err
    trips.set_axis(["from_lat", "from_lon", "to_lat", "to_lon", "minutes"], axis=1).to_csv("places.csv", index=False)
    assert "between places in km" in howfar_command("fit-p", "places.csv").err


def test_report(howfar_command):
    assert "Wrote page.html" in howfar_command("report", "people.csv", "-o", "page.html").err
    assert Path("page.html").read_text(encoding="utf-8").startswith("<!doctype html>")
    assert "is the input" in howfar_command("report", "people.csv", "-o", "people.csv", status=2).err


def test_a_pipe_gets_the_page_and_a_terminal_is_asked_for_a_file(howfar_command, capsys):
    assert "-o report.html" in howfar_command("report", "people.csv", terminal=True, status=2).err
    howfar_command("report", "people.csv", "-o", "page.html")
    assert run(["report", "people.csv"]) == 0
    assert capsys.readouterr().out == Path("page.html").read_text(encoding="utf-8")


def test_a_run_of_bits_is_a_row_of_flags(howfar_command):
    result = howfar_command("distance", "1011", "1001", "--metric", "jaccard", "--metric", "hamming")
    assert result.frame.distance.tolist() == pytest.approx([1 / 3, 1 / 4])
