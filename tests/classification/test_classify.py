import logging
import subprocess
import sys

import numpy as np
import pytest
import rasterio
from sklearn.ensemble import RandomForestClassifier

import rsclass
from benchmarks.data import SCENES
from rsclass.errors import InputError, OutputError
from rsclass.grid.tiles import Tile
from rsclass.maps.read import open_map
from tests.builders import read_band, striped_labels, write_raster
from tests.svm.oracles import decision_values, voted

NAMES = ["blue", "green", "red", "nir"]


def test_the_map_is_the_float64_evaluation_with_nodata_where_any_band_is_missing(striped, tmp_path):
    values, model = striped.values.copy(), striped.model
    values[2, 5:9, 7:40] = 9999
    rsclass.classify(
        write_raster(tmp_path / "s.tif", values, NAMES, nodata=9999), model, tmp_path / "map.tif", smooth=0
    )
    X = model.scaler.apply(values.reshape(4, -1).T)
    expected = voted(model.classifier, decision_values(model.classifier, X)).reshape(60, 90) + 1
    assert np.array_equal(read_band(tmp_path / "map.tif"), np.where(values[2] == 9999, 0, expected))


@pytest.mark.parametrize("options", [{}, {"majority": 3, "mmu": 6, "min_confidence": 0.8, "max_novelty": 1}])
def test_tiles_and_threads_leave_no_trace(striped, tmp_path, options):
    model = rsclass.train(striped.samples, C=1, gamma=0.3, context=3, indices=["ndvi"])
    values = striped.values * (np.random.default_rng(0).random((60, 90)) > 0.1)
    scene, results = write_raster(tmp_path / "s.tif", values, NAMES), []
    for number, cut in enumerate([{"threads": 1}, {"tile_size": 16, "threads": 3}, {"tile_size": 37}]):
        made = rsclass.classify(
            scene, model, tmp_path / f"{number}.tif", confidence=True, novelty=True, **cut, **options
        )
        results.append([read_band(path) for path in (made, *made.layers.values())])
    assert all(np.array_equal(results[0], other, equal_nan=True) for other in results[1:])
    assert np.array_equal(np.isnan(results[0][1]), values[0] == 0)


def test_training_and_classifying_compute_the_same_features(striped, tmp_path):
    from rsclass.training.options import TrainOptions
    from rsclass.training.train import train_and_validate

    samples = striped.samples
    for options in {"context": 5, "indices": "ndvi,ndwi"}, {"indices": "ndvi"}:
        training = train_and_validate(samples, TrainOptions.parse({"C": 1, "gamma": 1} | options))
        features = training.model.feature_set.compute(
            striped.values.astype(np.float32), np.ones((60, 90), bool)
        )
        assert np.array_equal(training.data.X, features[:, samples.row, samples.col].T)


def test_bands_in_another_order_give_the_same_map_and_a_missing_one_is_refused(striped, tmp_path):
    rsclass.classify(striped.scene, striped.model_file, tmp_path / "a.tif")
    rsclass.classify(
        write_raster(tmp_path / "s.tif", striped.values[::-1], NAMES[::-1]), striped.model, tmp_path / "b.tif"
    )
    assert np.array_equal(read_band(tmp_path / "a.tif"), read_band(tmp_path / "b.tif"))
    with pytest.raises(InputError, match="band"):
        rsclass.classify(
            write_raster(tmp_path / "t.tif", striped.values[:3]), striped.model, tmp_path / "c.tif"
        )
    assert not (tmp_path / "c.tif").exists()


def test_no_input_or_earlier_map_is_overwritten(striped, tmp_path):
    for target in striped.scene, striped.model_file:
        with pytest.raises(OutputError, match="also an input"):
            rsclass.classify(striped.scene, striped.model_file, target, overwrite=True)
    (tmp_path / "map_novelty.tif").write_text("mine")
    with pytest.raises(OutputError, match="overwrite="):
        rsclass.classify(striped.scene, striped.model, tmp_path / "map.tif", novelty=True)
    assert [path.name for path in tmp_path.iterdir()] == ["map_novelty.tif"]


def test_a_cloud_is_novel_and_can_be_left_unclassified(striped, tmp_path):
    values = striped.values.copy()
    values[:, 10:20, 10:20] = 2000
    made = rsclass.classify(
        write_raster(tmp_path / "s.tif", values, NAMES),
        striped.model,
        tmp_path / "map.tif",
        novelty=True,
        max_novelty=1.5,
    )
    novelty, cloud = read_band(made.layers["novelty"]), values[0] == 2000
    assert novelty[cloud].min() > 3
    assert (novelty[~cloud] > 1).mean() < 0.1
    assert open_map(made).legend.names[-1] == "Unclassified"
    assert np.array_equal(read_band(made) == 4, novelty > 1.5)


def test_confidence_is_the_share_of_labels_that_are_right(tmp_path):
    from tests.builders import striped_scene

    values, truth = striped_scene(noise=260, seed=3)
    scene = write_raster(tmp_path / "s.tif", values)
    model = rsclass.train(rsclass.extract_samples(scene, striped_labels()), C=1, gamma=0.2)
    made = rsclass.classify(scene, model, tmp_path / "map.tif", confidence=True, smooth=0)
    confidence, right = read_band(made.layers["confidence"]), read_band(made) == truth
    for low, high in (0, 0.7), (0.7, 0.9), (0.9, 1):
        own = (confidence > low) & (confidence <= high)
        assert right[own].mean() == pytest.approx(confidence[own].mean(), abs=0.06)


def test_merged_classes_share_a_code_and_their_rivalry_lowers_no_confidence(striped, tmp_path):
    legend = [
        {"name": "crop", "map_class": "land"},
        {"name": "forest", "map_class": "land"},
        {"name": "water"},
    ]
    model = rsclass.train(
        rsclass.extract_samples(striped.scene, striped.labels, legend=legend), C=1, gamma=0.5
    )
    made = rsclass.classify(striped.scene, model, tmp_path / "merged.tif", confidence=True)
    plain = read_band(rsclass.classify(striped.scene, striped.model, tmp_path / "plain.tif"))
    assert open_map(made).legend.names == ["land", "water"]
    assert np.array_equal(read_band(made), np.where(plain == 3, 3, 1))
    assert np.quantile(read_band(made.layers["confidence"]), 0.05) > 0.95


@pytest.mark.parametrize("names", [np.array([0, 7, 22531]), np.array(["crop", "forest", "water"])])
def test_any_scikit_learn_classifier_makes_a_map(striped, tmp_path, names):
    forest = RandomForestClassifier(5, random_state=0).fit(
        striped.samples.X, names[striped.samples.class_index]
    )
    made = rsclass.classify(striped.scene, forest, tmp_path / "map.tif", tile_size=32)
    legend = open_map(made).legend
    shown = np.array(legend.names)[np.searchsorted(legend.codes, read_band(made).ravel())]
    assert (shown == forest.predict(striped.values.reshape(4, -1).T).astype(str)).all()


def test_classify_imports_no_slow_library(striped, tmp_path):
    script = (
        "import sys; from rsclass.cli import main; main(sys.argv[1:], standalone_mode=False);"
        "print(sorted({'sklearn', 'geopandas', 'pandas', 'matplotlib', 'scipy.linalg'} & set(sys.modules)))"
    )
    words = ["classify", striped.scene, "--model", striped.model_file, "-o", tmp_path / "map.tif"]
    assert subprocess.check_output([sys.executable, "-c", script, *words], text=True).endswith("[]\n")


def test_gewata_warns_of_a_shift_when_scaled_and_not_when_halved(data, tmp_path, caplog):
    samples = SCENES["Gewata"].samples()
    model = rsclass.train(samples, C=1, gamma=0.3)
    values = samples.scenes[0].read(Tile(0, 0, *samples.scenes[0].grid.shape))[0]
    halves = [values[:, :588], values[:, 588:], values[:, :, :774], values[:, :, 774:]]
    for number, part in enumerate([values * np.float32(0.8), values * np.float32(1.25), *halves]):
        caplog.clear()
        with caplog.at_level(logging.WARNING), rasterio.open(write_raster(tmp_path / "s.tif", part)) as scene:
            rsclass.classify(scene, model, tmp_path / f"{number}.tif")
        assert ("shift" in caplog.text) == (number < 2)
