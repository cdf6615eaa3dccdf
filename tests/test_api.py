"""The public API shows itself, and jobs keep to themselves."""

import doctest
import inspect
import logging
import pkgutil
import re
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from graphlib import TopologicalSorter
from importlib import import_module
from pathlib import Path
from typing import get_args

import grimp
import numpy as np
import pytest
from rasterio.env import get_gdal_config

import rsclass
from rsclass.classification.labeller import LabellerFactory
from rsclass.classification.options import MapOptions
from rsclass.classification.scene import classify_window
from rsclass.grid.tiles import Tile
from rsclass.jobs.options import RunJob
from rsclass.progress import cancellable, listening
from rsclass.scenes.scene import open_scene
from rsclass.training.learners import LEARNERS
from tests.builders import read_band, striped_labels, write_raster

ROOT = Path(__file__).parents[1]
WITH_EXAMPLES = [
    module.name
    for module in pkgutil.walk_packages(rsclass.__path__, "rsclass.")
    if (path := ROOT / f"{module.name.replace('.', '/')}.py").exists() and ">>>" in path.read_text("utf-8")
]


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_docstring_examples_run(name, tmp_path, monkeypatch):
    for number, example in enumerate(doctest.DocTestFinder().find(import_module(name))):
        (tmp_path / str(number)).mkdir()
        monkeypatch.chdir(tmp_path / str(number))
        example.globs["rsclass"] = rsclass
        assert not doctest.DocTestRunner().run(example).failed


def test_help_and_dir_show_the_options():
    assert {"run", "Model", "progress", "demo"} <= set(dir(rsclass))
    parameters = inspect.signature(rsclass.run).parameters
    assert list(parameters)[:3] == ["scene", "labels", "output"]
    assert set(parameters) == {*RunJob.model_fields, "config"}
    assert (parameters["folds"].default, parameters["folds"].annotation) == (5, "int")
    assert "folds : int\n    How many folds" in rsclass.run.__doc__
    with pytest.raises(TypeError, match="multiple values"):
        rsclass.run("a.tif", scene="b.tif")


def test_mypy_sees_the_options(tmp_path):
    (tmp_path / "use.py").write_text(
        "import rsclass\n"
        "rsclass.run('a.tif', 'b.gpkg', 'out', bands=['red', 2], indices='ndvi').model.save('m.npz')\n"
        "rsclass.run('a.tif', 'b.gpkg', 'out', fold=3)\n"
        "rsclass.classify('a.tif', 'm.npz', 'map.tif', majority='three')\n"
        "with rsclass.Workbench('a.tif', field='class') as bench: bench.preview().codes\n"
        "rsclass.Workbench('a.tif', fold=3)\n"
    )
    done = subprocess.run(
        [sys.executable, "-m", "mypy", tmp_path / "use.py"], cwd=ROOT, capture_output=True, text=True
    )
    assert re.findall(r"use.py:(\d): error", done.stdout) == ["3", "4", "6"]


def test_a_bare_import_is_light_and_has_progress():
    code = "import rsclass, sys; rsclass.progress.listening(print); print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).strip() == "False"


def test_errors_name_options_as_the_caller_types_them(cli, striped, tmp_path):
    with pytest.raises(rsclass.RsclassError, match="or pass overwrite=True"):
        rsclass.classify(striped.scene, striped.model, write_raster(tmp_path / "map.tif", striped.values))
    result = cli("classify", striped.scene, "--model", striped.model_file, "-o", tmp_path / "map.tif")
    assert "or pass --overwrite" in result.stderr


def test_help_groups_the_options(cli):
    headings = re.findall(r"^(\w.*):$", cli("run", "--help").stdout, re.M)
    assert {"Reading the scene", "Training", "Making the map", "Accuracy"} <= set(headings)


def test_no_modules_import_each_other_even_late_or_for_types():
    graph = grimp.build_graph("rsclass", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports)


def test_every_classifier_has_a_learner():
    assert {*get_args(RunJob.model_fields["classifier"].annotation), "scikit-learn"} == set(LEARNERS)


def test_jobs_on_two_threads_equal_the_jobs_alone(striped, tmp_path):
    labels = striped_labels()
    blank = labels.assign(**{"class": labels["class"].where(labels.index > 0)})
    jobs = {"clean": labels, "blank": blank}

    def run(name, folder):
        result = rsclass.run(striped.scene, jobs[name], tmp_path / folder / name, C=1, gamma=0.5)
        page = (result.folder / "diagnostics.html").read_text(encoding="utf-8")
        return result.maps[0].read_bytes(), result.assessment.as_dict(), "no class" in page

    def together(name):
        def wait(step, done, total):  # both jobs are under way before either logs a warning
            if step == "Reading labels" and done == 0:
                barrier.wait(60)

        with listening(wait):
            return run(name, "together")

    alone = [run(name, "alone") for name in jobs]
    state = list(warnings.filters), get_gdal_config("GDAL_CACHEMAX"), logging.getLogger("rsclass").handlers[:]
    barrier = threading.Barrier(2)
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(together, jobs)) == alone
    assert [warned for *_, warned in alone] == [False, True]
    assert state == (
        warnings.filters,
        get_gdal_config("GDAL_CACHEMAX"),
        logging.getLogger("rsclass").handlers,
    )


def test_samples_outlive_their_file(striped, tmp_path, caplog):
    scene = Path(write_raster(tmp_path / "scene.tif", striped.values, ["blue", "green", "red", "nir"]))
    samples = rsclass.extract_samples(scene, striped.labels)
    scene.unlink()
    model = rsclass.train(samples, C=1, gamma=0.5)
    assert np.array_equal(model.signatures, striped.model.signatures)
    assert model.smooth == 0
    assert "will not smooth its maps" in caplog.text
    for neighbourhood in ({"context": 3}, {"smooth": 3}):
        with pytest.raises(rsclass.RsclassError, match="does not exist"):
            rsclass.train(samples, **neighbourhood)


def test_a_fit_without_validation_is_the_same_classifier(striped):
    steps = set()
    with listening(lambda step, done, total: total and steps.add(step)):
        model = rsclass.train(striped.samples, C=1, gamma=0.5, hold_out=False)
    assert steps == {"Training"}
    assert model.confidence is None
    assert np.array_equal(model.classifier.weights, striped.model.classifier.weights)


def test_a_window_in_memory_equals_that_part_of_the_map(striped, tmp_path):
    whole = read_band(rsclass.classify(striped.scene, striped.model, tmp_path / "map.tif", majority=3))
    factory, window = LabellerFactory(striped.model, MapOptions(majority=3, tile_size=16)), Tile(7, 5, 30, 41)
    with factory.matched(open_scene(striped.scene)) as scene:
        codes = np.array(factory.legend.codes)[classify_window(scene, factory, window)]
    assert np.array_equal(codes, whole[7:37, 5:46])


@pytest.mark.parametrize("step", ["Tuning", "Training", "Classifying"])
def test_a_cancelled_job_stops_and_leaves_nothing(striped, tmp_path, step):
    cancel = threading.Event()
    with (
        cancellable(cancel),
        listening(lambda name, *_: name == step and cancel.set()),
        pytest.raises(rsclass.Cancelled),
    ):
        rsclass.run(striped.scene, striped.labels, tmp_path / "result")
    assert not list(tmp_path.iterdir())
