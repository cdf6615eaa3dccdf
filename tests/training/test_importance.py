import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import GaussianNB

import rsclass
from rsclass.training.importance import feature_importance, similar_runs
from rsclass.training.options import TrainOptions
from rsclass.training.train import train_and_validate
from tests.builders import striped_labels, striped_scene, write_raster


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    """Band 0 alone shows water. Bands 1 and 2 are one, which shows forest. 3 is noise, and 4 is constant."""
    truth = striped_scene()[1]
    noise = np.random.default_rng(0).normal(1000, 20, (3, *truth.shape))
    water, forest = noise[0] + 300 * (truth == 3), noise[1] + 300 * (truth == 2)
    values = np.array([water, forest, forest, noise[2], np.full(truth.shape, 7)], "uint16")
    scene = write_raster(tmp_path_factory.mktemp("bands") / "scene.tif", values)
    return rsclass.extract_samples(scene, striped_labels())


@pytest.mark.parametrize("classifier", ["svm", "nearest-seed", RandomForestClassifier(20), GaussianNB()])
def test_the_bands_that_hold_the_classes_matter(samples, classifier):
    deal = train_and_validate(samples, TrainOptions(classifier=classifier, threads=1)).deals[0]
    water, forest, copy, noise, constant = feature_importance(deal, np.arange(3), 0)
    assert min(water.loss, water.own_loss, forest.loss + copy.loss) > 0.1
    assert water.hardest_hit == 2
    assert water.class_loss == pytest.approx(2 / 3, abs=0.06)  # a third of the donors are water too
    for loss in forest.own_loss, copy.own_loss, noise.loss, noise.own_loss, constant.loss:
        assert loss == pytest.approx(0, abs=0.02)


def test_a_band_does_not_matter_for_telling_merged_classes_apart(samples):
    deal = train_and_validate(samples, TrainOptions(classifier=GaussianNB())).deals[0]
    water = feature_importance(deal, np.array([0, 1, 0]), 0)[0]
    assert water.loss < feature_importance(deal, np.arange(3), 0)[0].loss - 0.2


def test_many_bands_are_joined_where_they_are_alike():
    rng = np.random.default_rng(0)
    X = np.repeat(rng.normal(size=(500, 4)), [50, 3, 120, 27], axis=1) + rng.normal(0, 0.3, (500, 200))
    assert similar_runs(np.corrcoef(X.T), 4) == [range(50), range(50, 53), range(53, 173), range(173, 200)]


def test_noisy_bands_leave_runs_for_the_others():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 200))
    X[:, 30:] += 5 * rng.normal(size=(500, 1))
    runs = similar_runs(np.corrcoef(X.T), 20)
    assert [band for run in runs for band in run] == list(range(200))
    assert len(runs) == 20
    assert max(map(len, runs)) <= 30
