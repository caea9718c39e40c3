"""The textbook definition of each metric, in as many digits as it takes, and rows to try them on."""

import mpmath as mp
import numpy as np
from scipy.stats import rankdata

# Enough to subtract from 1 the square of the smallest float.
WIDE_DIGITS = 1400


def _sum(term):
    return lambda x, y, w=None: mp.fsum(
        mp.mpf(weight) * term(a, b) for a, b, weight in zip(x, y, [1] * len(x) if w is None else w, strict=True)
    )


_dot, _squares, _gaps = _sum(lambda a, b: a * b), _sum(lambda a, b: (a - b) ** 2), _sum(lambda a, b: abs(a - b))
_kl = _sum(lambda a, b: 0 if a == 0 else mp.inf if b == 0 else a * mp.log(a / b))
_coefficient = _sum(lambda a, b: mp.sqrt(a * b))
_chi2 = _sum(lambda a, b: (a - b) ** 2 / (a + b) if a + b else 0)


def _cos(x, y, w=None):
    return _dot(x, y, w) / mp.sqrt(_dot(x, x, w) * _dot(y, y, w))


def _centred(row):
    mean = mp.fsum(row) / len(row)
    return [a - mean for a in row]


def _ranks(row):
    return [mp.mpf(rank) for rank in rankdata(np.array(row, dtype=float))]


def _of_shares(measure):
    def on_rows(x, y, smoothing=0, **params):
        totals = [mp.fsum(row) + mp.mpf(smoothing) * len(row) for row in (x, y)]
        return measure([(a + smoothing) / totals[0] for a in x], [(b + smoothing) / totals[1] for b in y], **params)

    return on_rows


def _jensenshannon(p, q, base=mp.e):
    m = [(a + b) / 2 for a, b in zip(p, q, strict=True)]
    return mp.sqrt(abs(_kl(p, m) + _kl(q, m)) / 2 / mp.log(base))


def _haversine(x, y):
    def vector(latitude, longitude):
        ring = mp.cospi(latitude / 180)
        return [ring * mp.cospi(longitude / 180), ring * mp.sinpi(longitude / 180), mp.sinpi(latitude / 180)]

    return mp.re(mp.acos(_dot(vector(*x), vector(*y)))) * mp.mpf(6371.0088)


def _periodic(x, y, period):
    gaps = [abs(a - b) for a, b in zip(x, y, strict=True)]
    periods = np.broadcast_to(period, len(x)).tolist()
    return mp.norm([g if p == np.inf else min(g % p, p - g % p) for g, p in zip(gaps, periods, strict=True)])


def _mahalanobis(x, y, VI):
    gap = mp.matrix(x) - mp.matrix(y)
    return mp.sqrt((gap.T * mp.matrix(VI) * gap)[0])


KERNELS = {
    "rbf": lambda x, y, gamma=None: mp.exp(-_squares(x, y) * (gamma or mp.mpf(1) / len(x))),
    "laplacian": lambda x, y, gamma=None: mp.exp(-_gaps(x, y) * (gamma or mp.mpf(1) / len(x))),
    "chi2_kernel": lambda x, y, gamma=1: mp.exp(-_chi2(x, y) * gamma),
}
DEFINITIONS = {
    "seuclidean": lambda x, y, V: mp.sqrt(_squares(x, y, [1 / mp.mpf(v) for v in V])),
    "clark": lambda x, y, w=None: mp.sqrt(_sum(lambda a, b: (a or b) and ((a - b) / (abs(a) + abs(b))) ** 2)(x, y, w)),
    "braycurtis": lambda x, y, w=None: _gaps(x, y, w) / _sum(lambda a, b: abs(a + b))(x, y, w),
    "lorentzian": _sum(lambda a, b: mp.log1p(abs(a - b))),
    "periodic_euclidean": _periodic,
    "angular": lambda x, y, w=None: mp.re(mp.acos(_cos(x, y, w))) / mp.pi,
    "spearman": lambda x, y: 1 - _cos(_centred(_ranks(x)), _centred(_ranks(y))),
    "mahalanobis": _mahalanobis,
    "kl": _of_shares(_kl),
    "jeffreys": _of_shares(lambda p, q: _kl(p, q) + _kl(q, p)),
    "jensenshannon": _of_shares(_jensenshannon),
    "bhattacharyya": _of_shares(lambda p, q: -mp.log(_coefficient(p, q))),
    "hellinger": _of_shares(lambda p, q: mp.sqrt(abs(1 - _coefficient(p, q)))),
    "total_variation": _of_shares(lambda p, q: _gaps(p, q) / 2),
    "chi2": _of_shares(lambda p, q: _chi2(p, q) / 2),
    "wasserstein": _of_shares(lambda p, q: _gaps(np.cumsum(p), np.cumsum(q))),
    "tanimoto": lambda x, y, w=None: 1 - _dot(x, y, w) / (_dot(x, x, w) + _dot(y, y, w) - _dot(x, y, w)),
    "weighted_jaccard": lambda x, y, w=None: 1 - _sum(min)(x, y, w) / _sum(max)(x, y, w),
    "haversine": _haversine,
    **{name: lambda x, y, k=k, **params: 1 - k(x, y, **params) for name, k in KERNELS.items()},
}
DISTRIBUTIONS = [
    *("kl", "jeffreys", "jensenshannon", "bhattacharyya"),
    *("hellinger", "total_variation", "chi2", "wasserstein"),
]


def exact(metric, X, Y, digits=60, **params):
    """Return the matrix of true values, rounded to float64."""
    definition = DEFINITIONS.get(metric, metric)
    with mp.workdps(digits):
        xs, ys = ([[mp.mpf(value) for value in row] for row in np.asarray(rows, float).tolist()] for rows in (X, Y))
        return np.array([[float(definition(x, y, **params)) for y in ys] for x in xs])


def assert_accurate(found, expected, atol=0):
    np.testing.assert_allclose(found, expected, rtol=1e-5 if found.dtype == np.float32 else 1e-12, atol=atol)


def rows_for(metric, rng, count, width=6):
    """Return rows that a metric accepts, with some zeros among them, and the parameters that it cannot do without."""
    if metric in ("haversine", "geodesic"):
        return rng.uniform((-90, -180), (90, 180), (count, 2)), {}
    rows = rng.normal(size=(count, width))
    rows[:, 2:][rng.random((count, width - 2)) < 0.1] = 0
    if metric in (*DISTRIBUTIONS, "weighted_jaccard", "chi2_kernel"):
        rows = abs(rows)
    mixing = rng.normal(size=(width, 2 * width))
    needed = {
        "periodic_euclidean": {"period": 1.7},
        "seuclidean": {"V": rng.uniform(0.5, 3, width)},
        "mahalanobis": {"VI": mixing @ mixing.T},
    }
    return rows, needed.get(metric, {})
