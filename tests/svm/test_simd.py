import os
import subprocess
import sys

import numba
import numpy as np
import pytest

from rsclass.svm.simd import exp2_negative, lane_count, load, store


@numba.njit
def _powers(powers, lanes):
    out = np.empty_like(powers)
    for at in range(0, len(powers), lanes):
        store(out, at, exp2_negative(load(powers, at)))
    return out


@pytest.mark.parametrize(("dtype", "limit"), [(np.float32, 60), (np.float64, 1000)])
def test_the_power_of_a_half_is_within_six_roundings(dtype, limit):
    powers = np.concatenate([np.linspace(0, 2, 2**20), np.linspace(0, limit, 2**16)]).astype(dtype)
    found = _powers(powers, lane_count(dtype))
    error = np.abs(found / np.exp2(-powers.astype(np.longdouble)) - 1).max()
    assert error <= 6 * np.finfo(dtype).eps / 2
    assert found[0] == 1


def test_the_power_of_a_half_stops_short_of_denormals():
    assert (_powers(np.full(64, np.inf, np.float32), lane_count(np.float32)) == 2.0**-60).all()


@pytest.mark.skipif(os.uname().machine != "x86_64" if hasattr(os, "uname") else True, reason="needs x86-64")
def test_avx2_alone_is_vectorised_and_right_without_a_writable_cache():
    script = """
import numba.core.caching as caching
caching.CacheImpl._locator_classes = []  # as if no folder were writable
import numpy as np
from rsclass.svm.predict import direct, products
from rsclass.svm.predict.predictor import Predictor
from tests.svm.oracles import decision_values, random_machine, voted
rng = np.random.default_rng(0)
machine, X = random_machine(rng, 5, 3, 50, 0.3, 1.0), rng.normal(size=(3000, 5))
assert (Predictor(machine).decide(X).labels == voted(machine, decision_values(machine, X))).all()
code = "".join(direct.settle_rbf.inspect_asm().values())
assert "zmm" not in code
assert any("vfmadd" in line and "ps" in line and "ymm" in line for line in code.splitlines())
predictor = Predictor(machine)
predictor.cascade.products = predictor.cascade.rounded(1)
assert (predictor.decide(X).labels == voted(machine, decision_values(machine, X))).all()
assert "vpmaddwd" in "".join(products.settle_products.inspect_asm().values())
"""
    environment = os.environ | {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""}
    result = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
