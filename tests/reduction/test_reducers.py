"""The contract that every reducer keeps."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from imblearn.pipeline import make_pipeline
from sklearn.base import clone
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from rsclass.errors import InputError
from rsclass.reduction import MultiseedReducer, NearestEnemyReducer, PCAReducer, RandomReducer
from rsclass.reduction.methods import reduce

REDUCERS = {
    "multiseed": MultiseedReducer(),
    "pca": PCAReducer(),
    "mahalanobis": NearestEnemyReducer(),
    "euclidean": NearestEnemyReducer(metric="euclidean"),
    "random": RandomReducer(),
}


def blobs(count=300, bands=4):
    y = np.arange(count) % 3
    return np.random.default_rng(0).normal(size=(count, bands)) + 3 * y[:, None], y


def awkward():
    X, y = blobs()
    return {
        "duplicates": (np.repeat(X[:12], 25, axis=0), np.repeat(y[:12], 25)),
        "all alike": (np.full_like(X, 0.1), y),
        "constant and dependent bands": (np.column_stack([X, X[:, 0] - X[:, 1], np.full(300, 0.1)]), y),
        "a class of one": (X, np.where(np.arange(300) == 7, 3, y)),
        "classes of one": (X[:3], y[:3]),
        "one class": (X, y * 0),
        "one band": (X[:, :1], y),
        "more bands than samples": blobs(12, 200),
        "bytes": ((X * 15 + 60).astype(np.uint8), y),
    }


@pytest.fixture(params=REDUCERS)
def method(request):
    return request.param


@pytest.fixture
def reducer(method):
    return clone(REDUCERS[method])


def test_returns_the_rows_that_it_names(reducer, method):
    X, y = blobs()
    X_small, y_small = reducer.fit_resample(X, y)
    kept = reducer.sample_indices_
    assert 3 <= len(kept) < len(y)
    assert (np.diff(kept) > 0).all()
    assert np.array_equal(X_small, X[kept])
    assert np.array_equal(y_small, y[kept])
    assert np.array_equal(kept, reduce(method, X, y))


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("case", awkward())
def test_no_class_is_lost(reducer, method, case):
    X, y = awkward()[case]
    X_small, y_small = reducer.fit_resample(X, y)
    assert X_small.dtype == X.dtype
    assert set(y_small) == set(y[reduce(method, X, y, quick=True)]) == set(y)


@pytest.mark.parametrize("names", [["crop", "forest", "water"], [-5, 0, 22531]])
def test_data_frames_keep_their_labels_columns_and_index(reducer, method, names):
    X, y = blobs()
    frame = pd.DataFrame(X, columns=list("bgrn"), index=np.arange(300)[::-1])
    labels = pd.Series(np.array(names)[y], index=frame.index, name="class")
    frame_small, labels_small = reducer.fit_resample(frame, labels)
    pd.testing.assert_frame_equal(frame_small, frame.iloc[reduce(method, X, y)])
    pd.testing.assert_series_equal(labels_small, labels.loc[frame_small.index])


def test_a_pipeline_trains_on_the_kept_samples_and_predicts_all(reducer):
    X, y = blobs()
    pipeline = pickle.loads(pickle.dumps(make_pipeline(StandardScaler(), reducer, SVC()).fit(X, y)))
    scaled = StandardScaler().fit_transform(X)
    expected = SVC().fit(*clone(reducer).fit_resample(scaled, y)).decision_function(scaled)
    assert np.allclose(pipeline.decision_function(X), expected)


def test_memory_is_far_below_a_matrix_of_all_distances(reducer):
    X, y = blobs(30_000)
    reducer.fit(X[:9000], y[:9000])  # compiling is not measured
    tracemalloc.start()
    reducer.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40e6  # one class against another would be 800 MB


def test_missing_values_are_refused(reducer):
    X, y = blobs()
    X[5, 1] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        reducer.fit_resample(X, y)


@pytest.mark.parametrize("wrong", [NearestEnemyReducer("cosine"), RandomReducer(0), RandomReducer(10)])
def test_a_wrong_parameter_is_named(wrong):
    with pytest.raises(InputError, match=r"^(metric|fraction) must"):
        wrong.fit(*blobs())


def test_the_random_reducer_keeps_its_share_of_each_class_and_follows_its_seed():
    y = np.repeat([0, 1, 2], [700, 200, 100])
    X = np.arange(1000.0)[:, None]
    first, again, other = (RandomReducer(0.25, seed).fit(X, y).sample_indices_ for seed in (1, 1, 2))
    assert np.bincount(y[first]).tolist() == [175, 50, 25]
    assert first.tolist() == again.tolist() != other.tolist()
