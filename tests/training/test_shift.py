import numpy as np
import pytest

from rsclass.training.shift import LEVELS, signature


@pytest.mark.parametrize("count", [1, 2, 201, 5000])
@pytest.mark.parametrize("dtype", ["int16", "float32", "float64"])
def test_the_signature_holds_numpys_quantiles(count, dtype):
    pixels = np.random.default_rng(count).uniform(-30_000, 30_000, (count, 3)).astype(dtype)
    expected = np.quantile(pixels.astype(np.float64), LEVELS, axis=0)
    np.testing.assert_allclose(signature(pixels), expected, rtol=1e-12)
