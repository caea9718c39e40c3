from pathlib import Path

import numpy as np
import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture
def rng():
    return np.random.default_rng(20270102)


@pytest.fixture(scope="session")
def shared():
    """Real files that may not be redistributed. Tests that read them skip where they are absent."""
    if not SHARED.is_dir():
        pytest.skip("the folder of real files is absent")
    return SHARED
