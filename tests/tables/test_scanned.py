"""Tables that outgrow the memory budget. The oracle is the same table in memory."""

import pickle

import dask.dataframe as dd
import distributed
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from polars.testing import assert_frame_equal

import howfar
from howfar import HowfarWarning, InputError, Space, TooLargeError

COUNT = 1500
# Blocks of a hundred rows or two, and a sample of 100.
SMALL = 300_000


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)

    def with_gaps(values):
        return pl.Series(values).scatter(rng.choice(COUNT, 30, replace=False), None)

    return pl.DataFrame(
        {
            "id": [f"c{row:04}" for row in rng.permutation(COUNT)],
            "age": rng.integers(18, 80, COUNT),
            "income": with_gaps(np.sort(rng.lognormal(10, 1, COUNT).round(2))),
            "city": with_gaps([f"city {n}" for n in rng.geometric(0.2, COUNT)]),
            "member": rng.integers(0, 2, COUNT),
            "joined": np.datetime64("2020-01-01") + rng.integers(0, 900, COUNT).astype("m8[D]"),
            "lat": with_gaps(rng.uniform(40, 60, COUNT)),
            "lon": rng.uniform(-9, 30, COUNT),
            "remark": [f'row {row} was seen, and said:\n"hello"' for row in range(COUNT)],
        }
    )


def save(frame, path):
    frame.write_csv(path) if path.suffix == ".csv" else frame.write_parquet(path, row_group_size=400)
    return path


def scanned(data, **options):
    with howfar.settings(memory=SMALL):
        space = Space(data, **options)
        with pytest.raises(TooLargeError, match=r"needs all .* rows .* sample=.* memory="):
            space.table  # noqa: B018
    return space


def assert_same_search(space, expected, *rows, **arguments):
    with howfar.settings(memory=SMALL * 4):
        found = space.neighbors(*rows, **arguments)
    assert_frame_equal(
        pl.DataFrame(found.to_frame()), expected.neighbors(*rows, **arguments).to_frame(), check_exact=True
    )


@pytest.mark.parametrize("form", ["t.csv", "t.parquet", "folder", "pattern", "dask"])
def test_every_form_gives_what_memory_does(table, tmp_path, form):
    for number, part in enumerate(table.iter_slices(130)):
        save(part, tmp_path / f"part.{number}.parquet")
    given = {"folder": tmp_path, "pattern": f"{tmp_path}/part*.parquet", "dask": dd.from_pandas(table.to_pandas(), 4)}
    data = given[form] if form in given else save(table, tmp_path / form)
    space, expected = scanned(data), Space(table)
    assert space.decisions() == expected.decisions() == Space(data).decisions()
    assert_same_search(space, expected, k=3)
    assert_same_search(space, expected, ids=["c1499", "c0000"])


@pytest.mark.parametrize(
    "options",
    [
        {"scale": "robust", "missing": "mean", "metric": "euclidean", "weights": {"age": 2}},
        {"scale": "rank", "missing": "skip", "target": "member"},
        {"scale": "log", "kinds": {"city": "set: "}, "id": False},
        {"metric": "gower"},
        {"metric": "cosine", "scale": "unit"},
        {"metric": "mahalanobis", "ignore": "city"},
        {"metric": "hamming"},
        {"metric": "levenshtein"},
    ],
    ids=str,
)
def test_every_fit_has_the_same_bits(table, tmp_path, options):
    space, expected = scanned(save(table, tmp_path / "t.parquet"), **options), Space(table, **options)
    assert_same_search(space, expected, table[:5].with_columns(age=None, city=pl.lit("new")))


def test_the_rest_of_a_space(table, tmp_path):
    space, expected = scanned(save(table, tmp_path / "t.parquet")), Space(table)
    asks = [
        lambda s: s.columns,
        lambda s: s.explain("c0007", table[3]),
        lambda s: s.pairwise(table[:2]),
        lambda s: s.similarity(ids=["c0009", "c0002"]),
        lambda s: s.within(ids="c0001", radius=3).to_frame(),
        lambda s: s.refit(range(0, COUNT, 100), target="age").pairwise(),
        lambda s: pickle.loads(pickle.dumps(s)).refit(metric="euclidean").neighbors(table[:2]).to_frame(),
    ]
    with howfar.settings(memory=SMALL):
        for ask in asks:
            assert_frame_equal(ask(space), ask(expected), check_exact=True)
        assert_array_equal(space.ids, expected.ids)
        assert 100 <= len(space.in_memory().table) < COUNT
        assert_array_equal(Space(space.name, sample=50).transform(), Space(table, sample=50).transform())
        for needs_all in (lambda: space.save(tmp_path / "s"), lambda: howfar.segments(space), space.transform):
            with pytest.raises(TooLargeError, match="needs all 1,500 rows"):
                needs_all()
        with pytest.raises(InputError, match="No row has the id 'c9999'"):
            space.neighbors(ids="c9999")
        with pytest.raises(InputError, match=r"'income' has 30 missing values, the first in the row with id 'c\d+'"):
            space.refit(missing="error")
    assert_array_equal(space.transform(), expected.transform())


def once(usual, odd):
    return [odd if row == 1234 else usual[row % len(usual)] for row in range(COUNT)]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("a count", once(["0", "1"], "7")),
        ("a third level", once(["yes", "no"], "maybe")),
        ("nearly empty", once([""], "3.5")),
        ("nearly constant", once(["5"], "6")),
        ("thousands", once(["900", "12.5"], "1,234.5")),
        ("a currency", once(["900", "12.5"], "$4")),
        ("another date", once(["2024-01-05", "2024-02-07"], "13/01/2024")),
        ("many levels", [f"level {row // 12}" for row in range(COUNT)]),
        ("latitude", once(["10.5", "11.5"], "95")),
        ("id", [f"x{row}" if row == 1234 else str(row) for row in range(COUNT)]),
        ("store_id", [str(row // 15) for row in range(COUNT)]),
        ("name", [f"n{row % 1499}" for row in range(COUNT)]),
        ("first", [str(row + 1) for row in range(COUNT)]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_a_sample_misses_is_found(table, tmp_path, name, cells):
    path = save(
        table.select(pl.Series(name, cells), "age", "income", "joined", "member", "city", longitude="lon"),
        tmp_path / "t.csv",
    )
    space, expected = scanned(path), Space(path)
    assert space.decisions() == expected.decisions()
    assert_same_search(space, expected, pl.read_csv(path, infer_schema=False)[1230:1240])


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (once(["1.5", "2"], "oops"), r"holds numbers, but line 1236 .* 'oops'"),
        (once(["1.5", "2"], "inf"), "infinite in line 1236"),
        (once(["1,5", "2,25"], "1.5"), r"line 1236 .* '1.5'"),
        (once(["2 million", "3 million"], "900000"), r"in million, but line 1236"),
        (once(["13/01/2024", "02/03/2024"], "01/14/2024"), "both day-first and month-first"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_one_bad_cell_is_named(table, tmp_path, cells, message):
    path = save(table.drop("remark").with_columns(x=pl.Series(cells)), tmp_path / "t.csv")
    for memory in (None, SMALL):
        with howfar.settings(memory=memory), pytest.raises(InputError, match=message):
            Space(path)


def test_a_declared_kind_warns_once(table, tmp_path):
    path = save(table.with_columns(x=pl.Series(once(["1.5", "2"], "oops"))), tmp_path / "t.parquet")
    with pytest.warns(HowfarWarning, match="row 1234 .* read as a gap") as warned:
        scanned(path, kinds={"x": "number"}).neighbors(ids="c0001")
    assert len(warned) == 1


def test_ids_that_repeat_far_apart(table, tmp_path):
    path = save(pl.concat([table, table[3]]), tmp_path / "t.parquet")
    with howfar.settings(memory=SMALL):
        with pytest.raises(InputError, match=f"1,501 rows have 1,500 ids, and '{table[3, 'id']}' is on 2 rows"):
            Space(path)
        with pytest.raises(TooLargeError, match="Combining the rows of each id needs all"):
            Space(path, repeats="aggregate")
    assert_same_search(scanned(path, repeats="rows"), Space(path, repeats="rows"), ids=table[3, "id"])


def test_a_report_with_a_title_blank_lines_stray_quotes_and_totals(table, tmp_path):
    lines = [f'{row};{age},5;{"ø" * (row > 1400)}{row % 4}" disk' + ";1,5" * 5 for row, age in enumerate(table["age"])]
    lines[700:700] = [""]
    total = f"Total;{table['age'].sum() + COUNT // 2};;;;;;"
    path = tmp_path / "t.csv"
    path.write_bytes("\r\n".join(["Sales report", "id;age;item;a;b;c;d;e", *lines, total]).encode("cp1252"))
    space, expected = scanned(path), Space(path)
    assert (len(space), len(space.notes), space.decisions()) == (COUNT, 3, expected.decisions())
    assert_same_search(space, expected, ids=[1499])


def test_too_many_levels_are_refused(table, tmp_path):
    with (
        howfar.settings(memory=SMALL),
        pytest.raises(TooLargeError, match=r"'remark' .* levels .* ignore=\['remark'\]"),
    ):
        Space(save(table, tmp_path / "t.parquet"), kinds={"remark": "category"})


def test_new_rows_are_scanned_too(table, tmp_path):
    space = Space(table[:100])
    new = table.with_columns(age=pl.Series(once([20, 30], None))).rename(str.upper)
    for data in (save(new, tmp_path / "new.csv"), dd.from_pandas(new.to_pandas(), 3)):
        with howfar.settings(memory=SMALL):
            found = pl.DataFrame(space.neighbors(data, k=2).to_frame())
        assert_frame_equal(found, space.neighbors(new, k=2).to_frame(), check_exact=True)


def test_a_dask_index_names_the_rows_and_an_order_is_kept(table, tmp_path):
    sizes = pl.Series(once(["S", "L"], "M"), dtype=pl.Enum(["S", "M", "L"]))
    ordered = table.with_columns(size=sizes)
    frame = ordered.sort("id").to_pandas().set_index("id")
    pd.testing.assert_frame_equal(*(Space(data).pairwise(frame[:2]) for data in (dd.from_pandas(frame, 3), frame)))
    assert_same_search(scanned(save(ordered, tmp_path / "t.parquet")), Space(ordered), ids="c0001")


@pytest.mark.parametrize("is_scanned", [False, True])
def test_results_are_written_as_they_are_found(table, tmp_path, is_scanned):
    space, out = scanned(save(table, tmp_path / "t.csv")) if is_scanned else Space(table), tmp_path / "out.parquet"
    for which in ({}, {"ids": ["c0005", "c0002"]}, {"rows": table[:3]}):
        for search, size in ((space.neighbors, {"k": 2}), (space.within, {"radius": 1.5})):
            assert search(**which, **size, out=out) == out
            assert_frame_equal(pl.read_parquet(out), search(**which, **size).to_frame(), check_exact=True)
    space.similarity(table[:3], out=out)
    assert_frame_equal(pl.read_parquet(out), space.similarity(table[:3]), check_exact=True)
    assert_array_equal(space.pairwise(out=tmp_path / "out.npy"), space.matrix()[0])


def test_a_result_is_never_written_over_its_rows(table, tmp_path):
    training, new = save(table, tmp_path / "t.parquet"), save(table[:9], tmp_path / "new.csv")
    for space in (Space(training).refit(metric="euclidean"), Space(tmp_path), scanned(training)):
        for out in (training, new):
            with pytest.raises(InputError, match="would be overwritten"):
                space.neighbors(new, out=out)


@pytest.mark.xdist_group("cluster")
def test_on_a_cluster(table, tmp_path, monkeypatch):
    expected, own = Space(table, metric="mahalanobis"), Space(table[:400], metric=lambda x, y: np.sum((x - y) ** 4))
    found = [expected.neighbors(k=2).to_frame(), own.neighbors(table[:9]).to_frame()]
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
        howfar.settings(client=client, memory=SMALL),
    ):
        for here in ("howfar.streaming.runners.Runner.submit", "howfar.api.answers.neighbors"):
            monkeypatch.setattr(here, lambda *_, **__: pytest.fail("The work ran in this process."))
        for data in (save(table, tmp_path / "t.csv"), client.persist(dd.from_pandas(table.to_pandas(), 3))):
            with howfar.settings(memory=SMALL):
                space = Space(data, metric="mahalanobis")
            with howfar.settings(memory="20MB"):
                assert_frame_equal(pl.DataFrame(space.neighbors(k=2).to_frame()), found[0], check_exact=True)
        assert_frame_equal(own.neighbors(table[:9]).to_frame(), found[1], check_exact=True)
