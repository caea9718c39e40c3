"""A user's function may have a built-in's name."""

import pickle

import numpy as np
import pytest

import howfar
from howfar.metrics import registry

ROWS = np.array([[0.0, 1], [3, 5], [4, -1]])


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    monkeypatch.setattr(registry, "_by_name", dict(registry._by_name))


def lorentzian(x, y):
    return np.sum(np.log1p(np.abs(x - y) ** 2))


def test_the_name_goes_to_the_user_and_the_builtin_remains():
    builtin, index = howfar.pairwise(ROWS, metric="lorentzian"), pickle.dumps(howfar.Index(ROWS, "lorentzian"))
    howfar.register_metric(lorentzian)
    assert howfar.distance(*ROWS[:2], "Lorentzian") == pytest.approx(np.log(10 * 17))
    np.testing.assert_array_equal(howfar.pairwise(ROWS, metric="howfar.lorentzian"), builtin)
    np.testing.assert_array_equal(pickle.loads(index).pairwise(), builtin)


@pytest.mark.parametrize("names", [{"name": "Euclidean"}, {"aliases": "manhattan"}, {"name": "mahalanobis"}])
def test_a_standard_name_is_refused_to_another_function(names):
    with pytest.raises(howfar.InputError, match="always means the built-in"):
        howfar.register_metric(lorentzian, **names)
    assert registry.named("lorentzian").is_builtin


def test_a_standard_name_is_allowed_to_the_same_function():
    howfar.register_metric(lambda x, y: np.sum(np.abs(x - y)), name="manhattan")
    howfar.register_metric(lambda x, y: 1 - np.sum(x & y) / np.sum(x | y), name="jaccard")
    assert howfar.distance(*ROWS[:2], "manhattan") == howfar.distance(*ROWS[:2], "own.manhattan") == 7
    assert registry.named("manhattan").is_builtin
    with pytest.raises(howfar.InputError, match="always means the built-in"):
        howfar.register_metric(lambda x, y: np.sum(np.minimum(np.abs(x - y), 1e6)), name="manhattan")


@pytest.mark.parametrize("kind", [howfar.Index, howfar.Space])
def test_a_saved_file_keeps_its_metric(kind, tmp_path, monkeypatch):
    builtin = kind(ROWS, metric="lorentzian")
    builtin.save(tmp_path / "builtin")
    with monkeypatch.context() as patch:
        patch.setattr(registry, "_by_name", dict(registry._by_name))
        howfar.register_metric(lorentzian)
        own = kind(ROWS, metric="lorentzian")
        own.save(tmp_path / "own")
        for name, made in (("builtin", builtin), ("own", own)):
            np.testing.assert_array_equal(kind.load(tmp_path / name).pairwise(), made.pairwise())
    with pytest.raises(howfar.InputError, match="needs the metric 'lorentzian'"):
        kind.load(tmp_path / "own")


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ({"range": (1, 0)}, "not a range"),
        ({"range": (0, None)}, "not a range"),
        ({"range": 5}, "not a range"),
        ({"similarity_range": (0, np.nan)}, "not a range"),
        ({"rang": (0, 1)}, "Did you mean 'range'"),
        ({"similarity": "invers"}, "Did you mean 'inverse'"),
        ({"name": "mine:p=2"}, "cannot be named"),
        ({"aliases": ["fine", 3]}, "cannot be named"),
    ],
)
def test_a_wrong_declaration_registers_nothing(declared, message):
    before = howfar.catalog()["name"].to_list()
    with pytest.raises(howfar.HowfarError, match=message):
        howfar.register_metric(lambda x, y: np.sum(abs(x - y)), **declared)
    assert howfar.catalog()["name"].to_list() == before
