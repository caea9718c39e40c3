"""A table that does not fit in memory is judged on a sample, and each result says so."""

import howfar


def test_every_diagnosis_takes_a_scanned_table(planted, tmp_path):
    planted.sample(3000, replace=True, random_state=0).to_parquet(path := tmp_path / "table.parquet", index=False)
    with howfar.settings(memory=300_000):
        space = howfar.Space(path, target="y")
        tuned = howfar.tune(space, metrics="manhattan", scales=["standard", "rank"])
        compared = howfar.compare(space, "manhattan")
        for result in (howfar.audit(space), compared, tuned, howfar.report(space, tmp_path / "report.html")):
            assert "does not fit in memory, so all of this is about a sample of" in " ".join(result.summary)
        assert "of 3,000 rows" in howfar.check_axioms(space).tried_on
        assert (len(tuned.space), tuned.kept_default) == (3000, False)
        assert tuned.weights["a"] > 1 > tuned.weights["noise0"]
