import numpy as np
import pytest

from rsclass.errors import InputError
from rsclass.scenes.features import FeatureSet


def test_a_mean_counts_only_the_valid_pixels_of_its_window():
    rng = np.random.default_rng(0)
    values, valid = rng.uniform(0, 100, (2, 13, 17)).astype(np.float32), rng.random((13, 17)) > 0.3
    values[:, ~valid] = np.nan
    features = FeatureSet(("a", "b"), context=5).compute(values, valid)
    for row, col in np.argwhere(valid):
        window = values[:, max(row - 2, 0) : row + 3, max(col - 2, 0) : col + 3]
        assert features[2:4, row, col] == pytest.approx(np.nanmean(window, axis=(1, 2)), rel=1e-5)


def test_indices_are_normalised_differences_and_stay_finite():
    values = np.array([[[10, 0, -5]], [[10, 0, 5]], [[30, 0, -5]]], np.float32)
    features = FeatureSet(("green", "red", "nir"), ("ndvi", "ndwi")).compute(values, np.ones((1, 3), bool))
    assert features[3:, 0].tolist() == [[0.5, 0, -1], [-0.5, 0, 0]]


def test_an_index_without_its_bands_says_how_to_name_them():
    with pytest.raises(InputError, match=r"nir and red.*band_names="):
        FeatureSet(("band1", "band2"), ("ndvi",)).compute(np.ones((2, 1, 1)), np.ones((1, 1), bool))
