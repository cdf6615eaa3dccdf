"""No single value, size of job or seed may decide the model or its figure."""

import numpy as np
import pytest
from affine import Affine
from sklearn.svm import SVC

import rsclass
from benchmarks.data import SCENES
from rsclass.accuracy.matrix import Tally, unit_intervals
from rsclass.training import tuning
from rsclass.training.confidence import Confidence
from rsclass.training.options import TrainOptions
from rsclass.training.prepare import dataset
from rsclass.training.scaling import log_offsets
from rsclass.training.train import add_deals, train_and_validate
from tests.builders import TRANSFORM, pixel_box, read_band, striped_labels, striped_scene, write_raster
from tests.label_builders import frame

FIXED = {"C": 1, "gamma": 0.5}


def model_of(tmp_path, values, **options):
    scene = write_raster(tmp_path / "scene.tif", values)
    return rsclass.train(rsclass.extract_samples(scene, striped_labels()), **options)


def labels_of(model, values):
    return model.predict(values.reshape(len(values), -1).T).reshape(values.shape[1:])


@pytest.mark.parametrize("options", [FIXED, {"C": 1, "kernel": "linear"}, {"classifier": "nearest-seed"}])
@pytest.mark.parametrize(("value", "dtype"), [(65534, "uint16"), (-(2**31) + 1, "int32"), (1e30, "float32")])
def test_one_extreme_pixel_is_named_and_changes_no_more_than_its_absence(
    tmp_path, caplog, value, dtype, options
):
    values = striped_scene(noise=110)[0].astype(dtype)
    spoilt = values.copy()
    spoilt[1, 3, 42] = value
    model = model_of(tmp_path, spoilt, **options)
    assert "1 sample with an extreme value" in caplog.text
    assert "row 3, column 42 ('forest'" in caplog.text
    spoilt[1, 3, 42] = 0
    samples = rsclass.extract_samples(write_raster(tmp_path / "hole.tif", spoilt, nodata=0), striped_labels())
    assert np.array_equal(labels_of(model, values), labels_of(rsclass.train(samples, **options), values))


@pytest.mark.parametrize("value", [20_000, -1e9])
@pytest.mark.parametrize("context", [None, 3])
def test_a_whole_polygon_of_extreme_values_spoils_no_other_ground(tmp_path, value, context):
    values, truth = striped_scene()
    values = values.astype("float32")
    values[2, 2:8, 40:50] = value
    scene = write_raster(tmp_path / "scene.tif", values)
    model = rsclass.train(rsclass.extract_samples(scene, striped_labels()), context=context, **FIXED)
    found = read_band(rsclass.classify(scene, model, tmp_path / "map.tif").path)
    assert (found == truth)[10:].mean() > 0.97


def test_a_small_class_far_from_the_others_is_not_extreme(tmp_path, caplog):
    values = striped_scene()[0]
    values[:, :2, :2] += 30_000
    labels = frame(
        *zip(striped_labels()["class"], striped_labels().geometry, strict=True),
        ("snow", pixel_box(0, 0, 2, 2)),
    )
    model = rsclass.train(rsclass.extract_samples(write_raster(tmp_path / "s.tif", values), labels), **FIXED)
    assert "extreme" not in caplog.text
    assert model.legend.names[labels_of(model, values)[0, 0] - 1] == "snow"


@pytest.mark.parametrize("level", [-1, 0.01, 0.5, 1, 3, 30])
@pytest.mark.parametrize("step", [0.5, 5, 500])
def test_features_with_even_noise_take_no_logarithm(level, step):
    y = np.arange(900) % 3
    assert log_offsets(np.random.default_rng(0).normal(level + step * y, 1, (4, 900)).T, y) == ()


def test_a_clean_scene_is_plainly_standardised(striped):
    assert striped.model.feature_set.log_offsets == ()
    assert striped.model.scaler.origin == pytest.approx(striped.samples.X.mean(axis=0))
    assert 1 / striped.model.scaler.scale == pytest.approx(striped.samples.X.std(axis=0))


@pytest.mark.parametrize(("looks", "noise"), [(1, 0), (4.4, 0), (4.4, 0.002), (20, 0)])
def test_radar_in_linear_power_is_mapped_as_well_as_in_decibels(tmp_path, caplog, looks, noise):
    truth, rng = striped_scene()[1], np.random.default_rng(0)
    power = 10 ** (np.array([[-16, 2, -22], [-21, -6, -25]])[:, truth - 1] / 10)
    power *= rng.gamma(looks, 1 / looks, power.shape)
    power[:, (truth == 2) & (rng.random(truth.shape) < 0.03)] *= 1000
    power = (power - noise).astype("float32")  # removing thermal noise leaves some negative values
    decibels = 10 * np.log10(power.clip(1e-4))
    expected = (labels_of(model_of(tmp_path, decibels, **FIXED), decibels) == truth).mean()
    model_of(tmp_path, power, **FIXED).save(tmp_path / "model.npz")
    model = rsclass.load_model(tmp_path / "model.npz")
    caplog.clear()
    found = read_band(rsclass.classify(tmp_path / "scene.tif", model, tmp_path / "map.tif", smooth=0))
    assert (found == truth).mean() > expected - 0.01
    assert (found == labels_of(model, power)).mean() > 0.999
    assert "logarithms" in str(model)
    assert not caplog.text  # such as a shift from its own training scene


@pytest.fixture
def uneven(tmp_path):
    """One large polygon and some small ones of a common class, and small ones of a rare class."""
    rng = np.random.default_rng(0)
    values = rng.normal(0, 1, (2, 120, 120)).astype("float32")
    values[:, 100:] += 1.2
    boxes = [("common", pixel_box(0, 0, 80, 120))]
    boxes += [
        (name, pixel_box(row, col, 8, 10))
        for name, row in (("common", 85), ("rare", 105))
        for col in range(0, 120, 15)
    ]
    return write_raster(tmp_path / "scene.tif", values), frame(*boxes)


@pytest.mark.parametrize("cap", [10, 700, 5000, 200_000])
def test_the_samples_stand_for_all_pixels_of_their_class(uneven, cap):
    samples = rsclass.extract_samples(*uneven, max_samples=cap)
    assert np.bincount(samples.class_index, samples.weight) == pytest.approx([9600 + 640, 640])
    if cap > 10:
        assert np.bincount(samples.polygon, samples.weight) == pytest.approx([9600] + [80] * 16)
    data = dataset(samples, TrainOptions())[1]
    few = data.subsample(300, 0)
    assert np.bincount(few.y, few.weight) == pytest.approx(np.bincount(data.y, data.weight))
    assert few.weight[few.group == 0].sum() == pytest.approx(data.weight[data.group == 0].sum(), rel=0.01)


def test_past_the_cap_the_model_is_libsvms_with_weights(uneven):
    samples = rsclass.extract_samples(*uneven, max_samples=900)
    model = rsclass.train(samples, **FIXED)
    X = model.scaler.apply(samples.X)
    expected = SVC(**FIXED).fit(X, samples.y, samples.weight / samples.weight.mean()).predict(X)
    assert (model.predict(samples.X) == expected).mean() > 0.998


def test_a_finer_copy_past_the_cap_gives_the_same_shares_figure_and_confidence(tmp_path):
    codes = np.ones((60, 60), "uint8")
    codes[np.ix_(np.arange(60) % 15 < 4, np.arange(60) % 15 < 4)] = 2
    values = np.random.default_rng(1).normal(1.3 * (codes == 2), 1, (2, 60, 60)).astype("float32")
    found = []
    for k in 1, 3:
        scene, labels = (
            write_raster(
                tmp_path / f"{name}.tif",
                each.repeat(k, -1).repeat(k, -2),
                transform=TRANSFORM @ Affine.scale(1 / k),
            )
            for name, each in (("scene", values), ("labels", codes))
        )
        run = rsclass.run(scene, labels, tmp_path / str(k), max_samples=3600, confidence=True, **FIXED)
        result, sure = run.assessment, read_band(tmp_path / f"{k}/map_confidence.tif").mean()
        assert result.matrix.sum(axis=0).tolist() == (np.bincount(codes.ravel())[1:] * k * k).tolist()
        found.append([(read_band(run.maps[0]) == 2).mean(), result.overall_accuracy, sure])
    assert found[1] == pytest.approx(found[0], abs=0.02)


def test_a_counted_decision_calibrates_as_its_copies_do():
    rng = np.random.default_rng(0)
    margins, counts = rng.random(200) * 2, rng.integers(1, 9, 200)
    correct = rng.random(200) < 0.5 + margins / 4
    copies = Confidence.fit(margins.repeat(counts), correct.repeat(counts), np.ones(counts.sum()))
    assert vars(Confidence.fit(margins, correct, counts)) == pytest.approx(vars(copies))


@pytest.mark.parametrize("seed", range(30))
def test_the_mean_of_deals_reads_as_whole_pixels(seed):
    rng = np.random.default_rng(seed)
    size, classes = rng.integers(4, 60), rng.integers(2, 6)
    reference, unit = rng.integers(classes, size=size), np.arange(size)
    mapped = np.where(
        rng.random((7, size)) < rng.random() ** 0.2, reference, rng.integers(classes, size=(7, size))
    )
    tally = Tally.of_deals(unit, mapped, reference, np.ones((7, size), bool), np.ones(size)).rounded(classes)
    matrix = tally.matrix(classes)
    assert matrix.sum(axis=0).tolist() == np.bincount(reference, minlength=classes).tolist()
    assert matrix.trace() == round((mapped == reference).sum() / 7)
    plain, wide = (unit_intervals(tally, classes, deals).overall for deals in ((), (0.2, 0.9)))
    assert wide.low <= plain.low <= matrix.trace() / size + 1e-9 <= plain.high + 2e-9 <= wide.high + 2e-9


def test_plain_classes_need_one_deal(tmp_path):
    scene = write_raster(tmp_path / "scene.tif", striped_scene()[0])
    assert rsclass.run(scene, striped_labels(), tmp_path / "out", **FIXED).assessment.deals == (1,)


def test_no_further_deal_tunes_or_fits_on_what_it_scores(tmp_path):
    # Each polygon has a look of its own and no class has one, so only a leak could beat chance.
    rng = np.random.default_rng(0)
    values = rng.normal(0, 100, (4, 5, 3)).repeat(12, 1).repeat(30, 2) + rng.normal(0, 1, (4, 60, 90))
    samples = rsclass.extract_samples(
        write_raster(tmp_path / "s.tif", values), striped_labels(), max_samples=90
    )
    options = TrainOptions(C=10, threads=1)
    deals = add_deals(samples, train_and_validate(samples, options), options).deals
    assert len({deal.data.fold.tobytes() for deal in deals}) == len(deals) > 3
    assert np.mean([deal.labels == samples.class_index for deal in deals]) < 0.5


def test_seeds_agree_on_gewata(data):
    samples, figures = SCENES["Gewata"].samples(), []
    for seed in 0, 5:  # one deal gives 95% and 85%
        options = TrainOptions(seed=seed)
        deals = add_deals(samples, train_and_validate(samples, options), options).deals
        figures.append(np.mean([deal.labels == samples.class_index for deal in deals]))
    assert figures == pytest.approx([0.884, 0.884], abs=0.025)


@pytest.mark.parametrize(("classes", "warned"), [(2, False), (12, True)])
def test_planes_that_fail_are_named(tmp_path, caplog, classes, warned):
    rng = np.random.default_rng(0)
    values = rng.uniform(0, 1000, (6, 1, classes)).repeat(30, 1).repeat(5, 2)
    scene = write_raster(tmp_path / "s.tif", values + rng.normal(0, 20, values.shape))
    boxes = [(f"c{k}", pixel_box(row, 5 * k, 4, 4)) for k in range(classes) for row in (0, 10, 20)]
    rsclass.train(
        rsclass.extract_samples(scene, frame(*boxes)), classifier="mst-planes", C=1, kernel="linear"
    )
    assert ("'mst-planes' does not suit" in caplog.text) == warned


def test_many_classes_are_tuned_in_sets_that_keep_similar_ones_together(tmp_path, monkeypatch):
    # Twelve classes in three distant clusters, which a vote among all of them does not confuse either.
    rng, truth = np.random.default_rng(0), np.tile(np.arange(72) // 6, (40, 1))
    means = 500 + 2000 * np.eye(3)[np.arange(12) % 3] + rng.normal(0, 150, (12, 3))
    values = (means[truth] + rng.normal(0, 60, (40, 72, 3))).transpose(2, 0, 1).astype("float32")
    labels = ((truth + 1) * (np.arange(40) % 8 < 3)[:, None]).astype("uint8")
    samples = rsclass.extract_samples(
        write_raster(tmp_path / "scene.tif", values),
        write_raster(tmp_path / "labels.tif", labels[None], nodata=0),
    )
    options = TrainOptions(threads=1)
    data = dataset(samples, options)[1]
    whole = tuning.tune(data, options, None)
    monkeypatch.setattr(tuning, "MOST_CLASSES", 4)
    sets = tuning._similar_classes(data.X, data.y)
    assert sorted(each.tolist() for each in sets) == [list(range(first, 12, 3)) for first in range(3)]
    assert np.ptp(whole.scores) > 0.01
    np.testing.assert_allclose(tuning.tune(data, options, None).scores, whole.scores, atol=0.005)
