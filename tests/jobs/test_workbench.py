"""The workbench shows what `run` would make, reads little, and gives way to newer requests."""

import gc
import inspect
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
from affine import Affine

import rsclass
from rsclass.jobs.workbench import bench as bench_module
from rsclass.progress import cancellable, listening
from rsclass.scenes.scene import Scene
from tests.builders import CLASSES, CRS, TRANSFORM, pixel_box, read_band, striped_labels, write_raster

FIXED = {"C": 10, "gamma": 0.5, "smooth": 3, "threads": 1}


def with_polygon(labels, name, *place):
    added = gpd.GeoDataFrame({"class": [name]}, geometry=[pixel_box(*place)], crs=CRS)
    return pd.concat([labels, added], ignore_index=True)


def edits(seed):
    """Labels after each of some edits at random. The polygons overlap, and some leave the scene."""
    rng, labels = np.random.default_rng(seed), striped_labels()
    for edit in ("add", "move", "new class", "reclass", "add", "delete", "shuffle", "drop class"):
        place, row = (*rng.integers(-3, 55, 2), *rng.integers(6, 25, 2)), rng.integers(len(labels))
        if edit in ("add", "new class"):
            labels = with_polygon(labels, rng.choice(CLASSES) if edit == "add" else "bare", *place)
        elif edit == "move":
            labels.loc[row, "geometry"] = labels.geometry.translate(23, -31)[row]
        elif edit == "reclass":
            labels.loc[row, "class"] = "crop" if labels["class"][row] != "crop" else "water"
        elif edit == "shuffle":
            labels = labels.sample(frac=1, random_state=seed)
        else:
            labels = labels.drop(row) if edit == "delete" else labels[labels["class"] != "crop"]
        yield labels


@pytest.fixture
def bench(striped):
    with rsclass.Workbench(striped.scene, **FIXED) as bench:
        bench.train(striped.labels)
        yield bench


@pytest.fixture
def reads(monkeypatch):
    """The tiles that are read from any scene's files."""
    tiles, read = [], Scene.read
    monkeypatch.setattr(Scene, "read", lambda scene, tile: tiles.append(tile) or read(scene, tile))
    return tiles


@pytest.mark.parametrize(("seed", "options"), [(0, {}), (1, {"max_samples": 300}), (2, {"buffer": 1})])
def test_after_each_edit_the_samples_and_model_are_those_of_a_fresh_start(
    striped, seed, options, monkeypatch
):
    monkeypatch.setattr("rsclass.labels.extract._TILE_PIXELS", 900)
    values = striped.values.copy()
    values[:, 20:30, 5:40] = 0
    scene = write_raster(striped.scene.with_name(f"holed{seed}.tif"), values, nodata=0, blockysize=10)
    with rsclass.Workbench(scene, **FIXED, **options) as bench:
        for labels in edits(seed):
            kept, fresh = bench.train(labels).samples, rsclass.extract_samples(scene, labels, **options)
            for name in ("X", "y", "weight", "polygon", "group", "row", "col"):
                assert np.array_equal(getattr(kept, name), getattr(fresh, name)), name
            assert (kept.notes, kept.counts, kept.legend) == (fresh.notes, fresh.counts, fresh.legend)
            model = rsclass.train(fresh, hold_out=False, **FIXED)
            assert np.array_equal(bench.model.classifier.weights, model.classifier.weights)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"max_samples": 300, "context": 5, "majority": 3, "mmu": 4},
        {"min_confidence": 0.8, "max_novelty": 1, "confidence": True},
        {"aoi": gpd.GeoDataFrame(geometry=[pixel_box(3, 4, 55, 80)], crs=CRS), "indices": "ndvi"},
        {"classifier": "random-forest", "C": None, "gamma": None},
    ],
)
def test_a_preview_equals_that_part_of_the_map(striped, tmp_path, options):
    view_bounds = pixel_box(17, 25, 30, 41).bounds
    with rsclass.Workbench(striped.scene, **FIXED | options) as bench:
        for labels in edits(3):
            bench.train(labels)
            view = bench.preview(view_bounds)
    result = rsclass.run(striped.scene, labels, tmp_path / "result", **FIXED | options)
    with rasterio.open(result.maps[0]) as dataset:
        window = dataset.window(*view_bounds).round_offsets().round_lengths()
        assert np.array_equal(view.codes, dataset.read(1, window=window))
        assert (view.transform, view.nodata) == (dataset.window_transform(window), dataset.nodata)
    assert (view.legend, view.step) == (result.assessment.legend, 1)


def test_labels_come_as_files_or_frames_in_any_crs(bench, striped, tmp_path):
    labels, whole = striped_labels(), bench.preview().codes
    labels[:7].to_crs(4326).to_file(tmp_path / "some.geojson")
    for given in (labels.to_crs(3857), [tmp_path / "some.geojson", labels[7:]], None):
        assert bench.train(given).counts["forest"].features == 5
        assert np.array_equal(bench.preview().codes, whole)


def test_each_of_several_scenes_has_its_view(striped, tmp_path):
    scenes = [{"scene": striped.scene}, {"scene": write_raster(tmp_path / "b.tif", striped.values + 40)}]
    result = rsclass.run(scenes, striped.labels, tmp_path / "result", **FIXED)
    with rsclass.Workbench(scenes, striped.labels, keep_codes=True, **FIXED) as bench:
        bench.train()
        assert np.array_equal(bench.preview(scene=1).codes, read_band(result.maps[1]))


def test_only_what_changed_is_read(bench, reads):
    bench.preview()
    reads.clear()
    labels = with_polygon(striped_labels(), "water", 9, 80, 3, 4)
    bench.train(labels)
    bench.preview()
    assert [(tile.row, tile.col, *tile.shape) for tile in reads] == [(9, 80, 3, 4)]
    labels.loc[0, "class"] = "forest"
    bench.train(labels.drop(3))
    assert len(reads) == 1


def test_a_memory_that_is_too_small_only_costs_reading(striped, monkeypatch, reads):
    monkeypatch.setattr(bench_module, "ROUND_BYTES", 100)
    with rsclass.Workbench(striped.scene, striped.labels) as bench:
        bench.train()
        reads.clear()
        assert np.array_equal(bench.train().samples.X, striped.samples.X)
        assert reads


def test_parameters_stay_until_tuning_is_asked_for(striped, monkeypatch):
    def parameters(model):
        return model.parameters.C, model.parameters.gamma

    labels, steps = striped_labels(), set()
    with rsclass.Workbench(striped.scene) as bench:
        monkeypatch.setattr("rsclass.training.tuning.USUAL", (0, 0))
        first = parameters(bench.train(labels[::5]).model)
        monkeypatch.undo()
        bench.train(labels[:1])
        with listening(lambda step, done, total: total and steps.add(step)):
            assert parameters(bench.train(labels).model) == first
        assert not steps & {"Tuning", "Holding out polygons"}
        tuned = parameters(rsclass.train(striped.samples))
        assert parameters(bench.tune().model) == parameters(bench.train().model) == tuned != first


def test_validation_gives_the_figures_and_doubtful_polygons_of_run(bench, striped, tmp_path):
    labels = with_polygon(with_polygon(striped_labels(), "crop", 9, 62, 4, 6), "bare", 33, 0, 2, 2)
    bench.train(labels)
    found, result = bench.validate(), rsclass.run(striped.scene, labels, tmp_path / "result", **FIXED)
    assert found.overall == result.assessment.overall_accuracy
    assert list(found.by_class.values()) == [None, *result.assessment.figures.producers[1:]]
    assert found.doubtful["id"].tolist() == gpd.read_file(result.folder / "doubtful.gpkg")["id"].tolist()
    assert found.doubtful.iloc[0][["id", "taken_for"]].tolist() == [15, "water"]
    assert "bare not held out" in str(found)


def test_kept_codes_outlast_new_and_lost_classes(striped, tmp_path):
    labels = striped_labels().replace("crop", "Dry forest")
    with rsclass.Workbench(striped.scene, keep_codes=True, **FIXED) as bench:
        before = bench.train(labels[5:]).legend.classes
        bench.train([])
        assert bench.train(labels[:10]).counts["water"].features == 0
        assert bench.train(labels).legend.classes[:2] == before
        assert (bench.legend.codes, len(set(bench.legend.colors))) == ([1, 2, 3], 3)
        result = rsclass.run(striped.scene, labels, tmp_path / "result", legend=bench.legend, **FIXED)
        assert np.array_equal(bench.preview().codes, read_band(result.maps[0]))


def test_too_few_classes_are_a_state_with_a_message(bench):
    labels = striped_labels()
    blank = labels.assign(**{"class": None})
    for given, words in (
        ([], "no labels"),
        (labels[:0], "no labels"),
        (blank, "no labels"),
        (labels[:3], "'crop'"),
    ):
        status, view = bench.train(given), bench.preview()
        assert status.model is None
        assert words in status.message == view.message
        assert (view.codes == np.full((60, 90), view.nodata)).all()
        with pytest.raises(rsclass.RsclassError, match=words):
            bench.validate()
    assert str(bench.train(labels[4:6])) == "Trained on 120 pixels from 2 polygons in 2 classes."
    assert bench.validate().overall is None


def test_bad_input_leaves_the_last_model(bench, tmp_path):
    model = bench.model
    with pytest.raises(rsclass.RsclassError, match="does not exist"):
        bench.train(tmp_path / "none.gpkg")
    for bad in ({"bounds": (1, 2, 3)}, {"bounds": (0, 0, np.nan, 1)}, {"max_pixels": 0}, {"scene": 1}):
        with pytest.raises(rsclass.RsclassError):
            bench.preview(**bad)
    assert bench.model is model
    assert len(bench.train().samples) == 900


def test_a_warning_is_logged_once(bench, caplog):
    labels = with_polygon(striped_labels(), "crop", 500, 500, 2, 2)
    assert bench.train(labels).notes == bench.train(labels).notes
    assert caplog.text.count("outside the scene") == 1


def test_views_are_cut_to_the_scene(bench):
    view = bench.preview(pixel_box(-20, 70.5, 49.2, 100).bounds)
    assert np.array_equal(view.codes, bench.preview().codes[:30, 70:])
    assert view.transform == TRANSFORM @ Affine.translation(70, 0)
    for place in ((0, 90, 10, 10), (-500, -500, 10, 10)):
        off = bench.preview(pixel_box(*place).bounds)
        assert (off.codes.size, "off the scene" in off.message) == (0, True)


@pytest.mark.parametrize("layout", [{}, {"tiled": True}])
def test_a_wide_view_has_the_classes_of_every_few_pixels(striped, tmp_path, layout):
    scene = write_raster(tmp_path / "large.tif", np.tile(striped.values, (1, 10, 14))[:, :598], **layout)
    with rsclass.Workbench(scene, striped.labels, **FIXED) as bench:
        model = bench.train().model
        view = bench.preview(pixel_box(41, 82, 900, 1100).bounds, max_pixels=50_000)
        assert bench.preview(max_pixels=1).codes.shape == (1, 1)
    assert (view.step, view.codes.shape) == (4, (140, 276))
    assert view.transform == TRANSFORM @ Affine.translation(80, 40) @ Affine.scale(4)
    with rasterio.open(scene) as dataset:
        pixels = dataset.read()[:, 42:512:4, 82:1184:4]
    assert np.array_equal(view.codes[:118].ravel(), model.predict(pixels.reshape(4, -1).T))


@contextmanager
def paused(step, request, *arguments):
    """Start a request on another thread, and hold it at ``step`` until the event is set."""
    reached, go = threading.Event(), threading.Event()

    def work():
        with listening(lambda name, *_: name == step and (reached.set(), go.wait(60))):
            return request(*arguments)

    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(work)
        assert reached.wait(60)
        try:
            yield future, go
        finally:
            go.set()


@pytest.mark.parametrize(
    ("older", "step", "newer", "cancelled"),
    [
        ("preview", "Classifying", "preview", True),
        ("preview", "Classifying", "train", True),
        ("train", "Training", "train", True),
        ("train", "Training", "preview", False),
        ("train", "Reading labels", "close", True),
        ("tune", "Training", "train", True),
        ("validate", "Holding out polygons", "train", True),
        ("validate", "Holding out polygons", "preview", False),
    ],
)
def test_a_newer_request_cancels_an_older_one(bench, older, step, newer, cancelled):
    arguments = [striped_labels()[:10]] if older == "train" else []
    with paused(step, getattr(bench, older), *arguments) as (future, go):
        threading.Timer(0.3, go.set).start()
        result = getattr(bench, newer)()
    assert isinstance(future.exception(), rsclass.Cancelled) == cancelled
    if newer == "preview":
        assert len(result.legend) == (2 if older == "train" else 3)


def test_a_storm_of_requests_leaves_the_map_of_the_last_labels(bench, striped):
    whole = bench.preview().codes
    with ThreadPoolExecutor(6) as pool:
        futures = [
            pool.submit(*request)
            for labels in edits(4)
            for request in ((bench.train, labels.copy()), (bench.preview,), (bench.tune,), (bench.preview,))
        ]
    assert all(isinstance(future.exception(), rsclass.Cancelled | None) for future in futures)
    bench.train(striped.labels)
    assert np.array_equal(bench.preview().codes, whole)


def test_the_caller_can_cancel_and_close(bench):
    (cancel := threading.Event()).set()
    with cancellable(cancel), pytest.raises(rsclass.Cancelled):
        bench.train()
    bench.close()
    with pytest.raises(rsclass.RsclassError, match="closed"):
        bench.preview()


def test_memory_does_not_grow_with_the_rounds(bench):
    sizes = []
    for number in range(16):
        if number == 2:
            tracemalloc.start()
        bench.train(with_polygon(striped_labels(), "water", number, 61, 30, 8))
        bench.preview(pixel_box(number, 0, 40, 90).bounds)
        if number in (5, 15):
            gc.collect()
            sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[1] - sizes[0] < 100_000  # a round's pixels alone take more than this


def test_help_shows_the_options_of_run():
    assert set(inspect.signature(rsclass.Workbench).parameters) > set(
        inspect.signature(rsclass.run).parameters
    )
    assert "folds : int\n" in rsclass.Workbench.__doc__
