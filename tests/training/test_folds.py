import numpy as np
import pytest

from rsclass.training.folds import NEVER, deal_folds, scorable


@pytest.mark.parametrize("seed", range(20))
def test_groups_stay_whole_and_each_class_is_spread_evenly(seed):
    rng = np.random.default_rng(seed)
    class_of = rng.integers(0, 6, 25)
    group = rng.permutation(np.repeat(np.arange(25), rng.integers(1, 30, 25)))
    folds = deal_folds(class_of[group], group * 7, 5, seed)
    assert all(len(set(folds[group == g])) == 1 for g in range(25))
    for label in set(class_of):
        own = [folds[group == g][0] for g in np.flatnonzero(class_of == label)]
        assert own == [NEVER] if len(own) == 1 else np.ptp(np.bincount(own, minlength=5)) <= 1


def test_ground_that_changed_class_between_scenes_keeps_one_fold():
    folds = deal_folds(np.array([0, 1, 0, 0, 1, 1]), np.array([0, 0, 1, 2, 3, 4]), 3, 0)
    assert folds[0] == folds[1]
    assert len(set(folds[[0, 2, 3]])) == len(set(folds[[1, 4, 5]])) == 3


def test_a_pixel_whose_window_reaches_another_fold_is_not_scored():
    ground = np.array([[0, 0], [0, 1], [2, 3], [2, 4], [9, 9], [9, 11]], float)
    folds = np.array([0, 0, 1, 1, 0, NEVER])
    assert scorable(folds, ground, 0).tolist() == [True] * 5 + [False]
    assert scorable(folds, ground, 2).tolist() == [True, False, False, True, False, False]
