import numba
import numpy as np
import pytest

from prunery.engine.growth.logarithm import log2


def test_it_is_the_c_librarys():
    x = np.append(np.exp(np.random.default_rng(0).uniform(-40, 40, 5_000)), 2.0 ** np.arange(-5, 5))
    found = list(map(numba.njit(lambda value: log2(value)), x))
    assert found == pytest.approx(np.log2(x), rel=3e-16, abs=1e-15)
    assert found[-10:] == list(range(-5, 5))
