import io
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

SD = np.std([30, 32, 50, 61])


def test_neighbors_lists_all_there_are_and_says_what_it_decided(howfar_command):
    done = howfar_command("neighbors", "people.csv")
    assert list(done.frame.columns) == ["id", "rank", "neighbor", "distance"]
    assert list(done.frame.neighbor[:3]) == ["-5", "007", "@cy"]
    assert_allclose(done.frame.distance[:3], [2 / SD, 20 / SD + 1, 31 / SD + 1])
    assert "category  city: 3 levels" in done.err
    assert howfar_command("neighbors", "people.csv", "--quiet").err == ""


def test_neighbors_of_some_rows_of_new_rows_and_within_a_radius(howfar_command):
    found = howfar_command("neighbors", "people.csv", "--for", "-5", "--for", "007", "-k", 1).frame
    assert found[["id", "neighbor"]].to_numpy().tolist() == [["-5", "ann"], ["007", "@cy"]]
    Path("new.csv").write_text("City;Age;ID\nlima;49;new\n")
    found = howfar_command("neighbors", "people.csv", "--queries", "new.csv", "--radius", 0.5).frame
    assert found.to_numpy().tolist() == [["new", 1, "007", pytest.approx(1 / SD)]]


def test_standard_input(howfar_command, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(Path("people.csv").read_bytes())))
    assert howfar_command("neighbors", "-").out == howfar_command("neighbors", "people.csv").out


def test_options_reach_the_space(howfar_command):
    options = ["--kinds", "city=ordinal:Oslo,Pune,Lima,age=number", "--weights", "age=2,city=10", "--scale", "none"]
    assert list(howfar_command("matrix", "people.csv", *options).frame.ann) == [0, 4, 60, 72]
    assert list(howfar_command("matrix", "people.csv", "--no-id", "--ignore", "id,age").frame["0"]) == [0, 0, 1, 1]


def test_several_metrics_side_by_side(howfar_command):
    found = howfar_command("matrix", "people.csv", "--metric", "gower", "--metric", "l1", "--similarity").frame
    assert (list(found.columns), len(found)) == (["id", "other", "gower", "l1"], 6)
    assert found.iloc[0].tolist() == ["ann", "-5", pytest.approx(1 - 1 / 31), pytest.approx(1 / (1 + 2 / SD))]


def test_a_sampled_matrix_is_part_of_the_whole_one(howfar_command, examples):
    whole = howfar_command("matrix", examples / "penguins.csv").frame.set_index("id")
    first, again, other = (
        howfar_command("matrix", examples / "penguins.csv", "--sample", 9, "--seed", seed) for seed in (3, 3, 4)
    )
    assert first.out == again.out != other.out
    part = first.frame.set_index("id")
    assert part.shape == (9, 9)
    assert part.equals(whole.loc[part.index, part.columns])


def test_explain_and_inspect(howfar_command):
    found = howfar_command("explain", "people.csv", "-5", "@cy").frame
    assert found[["column", "a", "b"]].to_numpy().tolist() == [["age", "32", "61"], ["city", "Oslo", "Pune"]]
    assert_allclose(found.part, [29 / SD, 1])
    assert list(howfar_command("inspect", "people.csv").frame.kind) == ["id", "number", "category"]


def test_a_saved_space_serves_as_the_file(howfar_command):
    howfar_command("fit", "people.csv", "--metric", "euclidean", "-o", "saved")
    for command, *rest in (["neighbors"], ["inspect"], ["explain", "ann", "007"]):
        fresh = howfar_command(command, "people.csv", *rest, "--metric", "euclidean")
        assert howfar_command(command, "saved", *rest).out == fresh.out
    assert howfar_command("matrix", "saved", "--metric", "l1").out == howfar_command("matrix", "people.csv").out
    assert "--id does not apply" in howfar_command("neighbors", "saved", "--id", "age", status=2).err


def test_an_array_is_plain_maths(howfar_command, rng):
    X = rng.normal(size=(12, 3)) * [1, 10, 100]
    np.save("X.npy", X)
    np.save("new.npy", X[4])
    howfar_command("matrix", "X.npy", "-o", "D.npy")
    assert_allclose(np.load("D.npy"), cdist(X, X))
    found = howfar_command("neighbors", "X.npy", "--for", 2, "-k", 3, "--metric", "cosine").frame
    assert_allclose(found.distance, np.sort(cdist(X, X, "cosine")[2])[1:4])
    assert howfar_command("neighbors", "X.npy", "--queries", "new.npy").frame.neighbor[0] == "4"
    assert howfar_command("explain", "X.npy", 0, 1).frame.part.sum() == pytest.approx(cdist(X, X)[0, 1])


def test_distance(howfar_command):
    found = howfar_command("distance", "1,2,3", "-1,-2,-3", "--metric", "l1", "--metric", "minkowski:p=3").frame
    assert_allclose(found.distance, [12, 288 ** (1 / 3)])
    assert howfar_command("distance", "1,2", "4,6").out == "metric,distance\neuclidean,5.0\n"
    assert "'x' is not a number" in howfar_command("distance", "1,x", "4,6", status=2).err


def test_metrics(howfar_command):
    assert {"euclidean", "haversine", "gower"} <= set(howfar_command("metrics").frame.name)
    assert howfar_command("metrics", "L1").frame.loc[0, ["name", "range"]].tolist() == ["manhattan", "[0, inf]"]
    assert "triangle" in howfar_command("metrics", "euclidean", terminal=True).out
    assert "Did you mean 'cosine'" in howfar_command("metrics", "cosin", status=2).err


def test_places(howfar_command, examples):
    found = howfar_command("neighbors", examples / "airports.csv", "--metric", "haversine", "--for", "JFK").frame
    assert found.set_index("neighbor").distance["LGA"] == pytest.approx(17.2, abs=0.1)


def test_distance_takes_the_options_that_its_messages_offer(howfar_command):
    assert howfar_command("distance", "1,nan", "4,6", "--missing", "skip").frame.distance[0] == pytest.approx(18**0.5)
    assert howfar_command("distance", "0,0", "4,6", "--metric=cosine", "--undefined=unrelated").frame.distance[0] == 1
    assert "needs a table" in howfar_command("distance", "1,2", "4,6", "--metric", "gower", status=2).err


def test_a_saved_space_takes_a_target(howfar_command):
    howfar_command("fit", "people.csv", "-o", "saved")
    assert howfar_command("inspect", "saved", "--target", "city").frame.kind.tolist() == ["id", "number", "target"]
