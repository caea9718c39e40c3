import operator
import pickle
from fractions import Fraction
from functools import reduce

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.stats import rankdata

from howfar import Space
from howfar.tables import statistics
from howfar.tables.questions import Seen, run

DRAWS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "far from 0": lambda rng, n: 1e15 + rng.normal(size=n),
    "every size": lambda rng, n: rng.normal(size=n) * 10.0 ** rng.integers(-60, 60, n),
    "ties": lambda rng, n: rng.poisson(1, n) * 1.0,
    "two halves": lambda rng, n: np.arange(n) % 2 * 1.0,
}


def whole_and_in_blocks(statistic, values, *arguments):
    """The sample is as misleading as it can be: it has the extremes and nothing else."""
    blocks = np.split(values[::-1], [1, 1, 300])
    ends = Seen(np.array([values.min(), values.max()]), is_all=False)
    return (
        run(statistic(Seen(values, is_all=True), *arguments), lambda question: question(values)),
        run(statistic(ends, *arguments), lambda question: reduce(operator.add, map(question, blocks))),
    )


@pytest.mark.parametrize("count", [1000, 1001])
@pytest.mark.parametrize("draw", DRAWS)
def test_statistics_do_not_depend_on_order_or_blocks(rng, monkeypatch, draw, count):
    monkeypatch.setattr(statistics, "_MOST_COLLECTED", 20)
    monkeypatch.setattr(statistics, "_SUMMED_AT_ONCE", 256)
    values = DRAWS[draw](rng, count)
    mean = float(sum(map(Fraction, values))) / count
    deviation = float(sum((Fraction(value) - Fraction(mean)) ** 2 for value in values) / count) ** 0.5
    whole, parted = whole_and_in_blocks(statistics.mean_and_deviation, values)
    assert whole == parted == (mean, pytest.approx(deviation, rel=1e-15, abs=0))
    for share in (0.25, 0.5, 0.75):
        whole, parted = whole_and_in_blocks(statistics.quantile, values, share)
        assert whole == parted == pytest.approx(np.quantile(values, share), rel=1e-15, abs=0)
    for ranks in whole_and_in_blocks(statistics.ranks, values):
        assert_array_equal(ranks.of(values), rankdata(values) - 0.5)


@pytest.mark.parametrize("scale", ["standard", "robust", "log", "rank"])
def test_a_fitted_view_is_small_and_can_be_sent(rng, scale):
    space = Space({"a": rng.poisson(9, 20_000), "b": rng.integers(0, 50, 20_000)}, scale=scale)
    sent = pickle.dumps(space.view)
    assert len(sent) < 5000
    assert_array_equal(pickle.loads(sent).encode(space.table), space.view.encode(space.table))
