"""Each ufunc against NumPy's, over the whole range of floats."""

import numpy as np
import pytest

import howfar

UNARY = """exp exp2 expm1 log log2 log10 log1p sqrt cbrt sin cos tan arcsin arccos arctan sinh cosh tanh arcsinh arccosh
arctanh floor ceil trunc rint sign reciprocal square isnan isinf"""
BINARY = "power arctan2 hypot fmod remainder maximum minimum fmax fmin logaddexp"
EDGES = [0.0, -0.0, 1, -1, 2, -2, 3, -3, 0.5, -0.5, np.inf, -np.inf, np.nan]


def arguments(rng, dtype):
    info = np.finfo(dtype)
    wide = 2.0 ** rng.uniform(info.minexp - info.nmant, info.maxexp - 1, 3000) * rng.choice([-1, 1], 3000)
    usual = rng.normal(size=6000) * rng.choice([1e-4, 0.3, 1, 10, 300], 6000)
    return rng.permutation(np.concatenate([wide, usual, 1 + usual[:1000] * 1e-3])).astype(dtype)


def as_columns(values):
    """Rows cannot hold NaN or infinity, so each value is given as a quotient."""
    finite = np.isfinite(values)
    return np.stack([np.where(finite, values, np.nan_to_num(np.sign(values))), finite], axis=1).astype(values.dtype)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", [*UNARY.split(), *BINARY.split()])
def test_within_a_few_ulps(rng, name, dtype):
    ufunc = getattr(np, name)
    edges = np.array(np.meshgrid(EDGES, EDGES), dtype).reshape(2, -1)
    a, b = (np.concatenate([side, arguments(rng, dtype)]) for side in edges)
    got = howfar.paired(
        as_columns(a), as_columns(b), lambda x, y: ufunc(*(x[0] / x[1], y[0] / y[1])[: ufunc.nin]), undefined="nan"
    )
    info = np.finfo(dtype)
    with np.errstate(all="ignore"):
        expected = ufunc(*(side.astype(float) for side in (a, b)[: ufunc.nin])).astype(dtype)
        # A power's error grows with its exponent, and logaddexp can cancel.
        ulps = 5 + (np.nan_to_num(np.abs(b), posinf=0) if name == "power" else 0)
        size = np.maximum(np.abs(expected), 1 if name == "logaddexp" else info.tiny)
        near = np.isfinite(expected) & (np.abs(got - expected) <= ulps * info.eps * size)
    wrong = ~(near | (got == expected) | (np.isnan(got) & np.isnan(expected)))
    assert not wrong.any(), (a[wrong], b[wrong], got[wrong], expected[wrong])
