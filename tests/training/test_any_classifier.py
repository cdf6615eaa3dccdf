import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.multiclass import OutputCodeClassifier
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

import rsclass
from rsclass.errors import InputError
from tests.builders import read_band, striped_labels, striped_scene, write_raster

BANDS = ["blue", "green", "red", "nir"]


@pytest.fixture(scope="module")
def noisy(tmp_path_factory):
    values, truth = striped_scene(noise=250)
    scene = write_raster(tmp_path_factory.mktemp("noisy") / "scene.tif", values, names=BANDS)
    return scene, values.reshape(4, -1).T.astype(float), truth


@pytest.mark.parametrize(
    "classifier",
    [
        KNeighborsClassifier(),
        MultinomialNB(),  # refuses standardised features
        make_pipeline(FunctionTransformer(np.log), StandardScaler(copy=False), SVC()),
        ExtraTreesClassifier(10, min_samples_leaf=3, random_state=4),
    ],
)
def test_a_model_predicts_as_its_classifier_does(noisy, classifier):
    scene, pixels, _ = noisy
    samples = rsclass.extract_samples(scene, striped_labels())
    model = rsclass.train(samples, classifier=classifier)
    assert not hasattr(classifier, "classes_")
    assert np.array_equal(model.predict(pixels), classifier.fit(samples.X, samples.y).predict(pixels))


def test_reversed_bands_give_the_same_map(striped, tmp_path):
    """The bare classifier cannot know of them."""
    reversed_ = write_raster(tmp_path / "reversed.tif", striped.values[::-1], names=BANDS[::-1])
    bare = LinearDiscriminantAnalysis().fit(striped.samples.X, striped.samples.y)
    assert (
        read_band(rsclass.classify(reversed_, bare, tmp_path / "bare.tif").path) == striped.truth
    ).mean() < 0.5

    model = rsclass.train(striped.samples, classifier=LinearDiscriminantAnalysis())
    usual = rsclass.classify(striped.scene, model, tmp_path / "usual.tif")
    turned = rsclass.classify(reversed_, model, tmp_path / "turned.tif")
    assert np.array_equal(read_band(turned.path), read_band(usual.path))
    assert (read_band(turned.path) == striped.truth).mean() > 0.95
    assert list(turned.legend.names) == ["crop", "forest", "water"]
    with pytest.raises(InputError, match="nir"):
        rsclass.classify(
            write_raster(tmp_path / "rgb.tif", striped.values[:3], names=BANDS[:3]), model, tmp_path / "x.tif"
        )


@pytest.mark.parametrize(
    ("classifier", "ranks"),
    [
        (GaussianNB(), True),
        (RidgeClassifier(), True),
        (OutputCodeClassifier(GaussianNB(), code_size=4), False),
    ],
)
@pytest.mark.parametrize("classes", [2, 3])
def test_confidence_comes_from_the_scores_that_a_classifier_has(noisy, classifier, ranks, classes):
    scene, pixels, truth = noisy
    model = rsclass.train(
        rsclass.extract_samples(scene, striped_labels()[: 5 * classes]), classifier=classifier
    )
    known = truth.ravel() <= classes
    found = model.predictor().decide(pixels[known], slack=0)
    right, confidence = found.labels + 1 == truth.ravel()[known], model.confidence(found.margins)
    assert confidence.mean() == pytest.approx(right.mean(), abs=0.05)
    assert (confidence[right].mean() > confidence[~right].mean() + 0.03) == ranks


def test_a_model_that_is_not_plain_data_is_applied_but_not_saved(striped, tmp_path):
    model = rsclass.train(striped.samples, classifier=GaussianNB())
    with pytest.raises(InputError, match="GaussianNB cannot be saved"):
        model.save(tmp_path / "model.npz")
    assert not list(tmp_path.iterdir())
    rsclass.batch([striped.scene], model, tmp_path / "maps")
    assert (read_band(next((tmp_path / "maps").glob("*.tif"))) == striped.truth).mean() > 0.95


def test_a_run_leaves_no_other_model_behind_and_is_repeated_only_with_its_classifier(
    striped, tmp_path, caplog
):
    rsclass.run(striped.scene, striped.labels, tmp_path / "run", classifier=ExtraTreesClassifier(5))
    assert "ExtraTreesClassifier(n_estimators=5)" in str(rsclass.load_model(tmp_path / "run" / "model.npz"))

    classifier = make_pipeline(StandardScaler(), LogisticRegression(C=2))
    first = rsclass.run(
        striped.scene, striped.labels, tmp_path / "run", classifier=classifier, overwrite=True
    )
    assert first.assessment.overall_accuracy > 0.95
    assert "No model.npz is written" in caplog.text
    assert not (first.folder / "model.npz").exists()
    assert "StandardScaler() + LogisticRegression(C=2)" in (first.folder / "report.html").read_text()

    again = {"config": first.folder / "run.toml", "output": tmp_path / "again"}
    with pytest.raises(InputError, match="'classifier' cannot be"):
        rsclass.run(**again)
    assert np.array_equal(
        read_band(rsclass.run(**again, classifier=classifier).maps[0]), read_band(first.maps[0])
    )


def test_class_weights_reach_the_last_step_of_a_pipeline(noisy):
    scene, pixels, _ = noisy
    samples = rsclass.extract_samples(scene, striped_labels())
    ours = rsclass.train(samples, classifier=make_pipeline(StandardScaler(), SVC()), class_weight={"crop": 9})
    theirs = make_pipeline(StandardScaler(), SVC(class_weight={1: 9})).fit(samples.X, samples.y)
    assert (ours.predict(pixels) == theirs.predict(pixels)).mean() > 0.999


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"classifier": LinearRegression()}, "scikit-learn classifier"),
        ({"classifier": GaussianNB}, "an instance"),
        ({"classifier": "scikit-learn"}, "should be 'svm'"),
        ({"classifier": FrozenEstimator(GaussianNB().fit(np.eye(4), [1, 2, 3, 3]))}, "did not learn"),
        ({"classifier": SVC(), "C": 3}, "C= is an option of the SVM"),
        ({"classifier": make_pipeline(SVC(class_weight={1: 5}))}, "numbered from 0"),
        ({"classifier": KNeighborsClassifier(), "class_weight": "balanced"}, "takes sample_weight"),
    ],
)
def test_what_would_be_misread_is_refused(striped, options, message):
    with pytest.raises(InputError, match=message):
        rsclass.train(striped.samples, **options)
