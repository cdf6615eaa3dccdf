import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

import rsclass
from rsclass.cli import main
from tests import real_qgis
from tests.builders import striped_labels, striped_scene, write_raster


@pytest.fixture(scope="session")
def data():
    """The folder of real scenes and tables, which is not part of the project."""
    folder = os.environ.get("RSCLASS_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("RSCLASS_DATA does not name the folder of real data")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def cli():
    """Run a command in this process; the result has stdout, stderr and exit_code. A crash is raised."""
    return lambda *words: CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)


@pytest.fixture(scope="session")
def qgis(tmp_path_factory):
    """Real QGIS. ``qgis(function, *arguments)`` calls a function in its Python, and returns the result."""
    if not real_qgis.installed():
        pytest.skip("QGIS is not installed")
    return real_qgis.Qgis(tmp_path_factory.mktemp("qgis"))


@pytest.fixture(scope="session")
def striped(tmp_path_factory):
    """A simulated scene with named bands, its labels, its true codes and a model of it. Read only."""
    folder = tmp_path_factory.mktemp("striped")
    values, truth = striped_scene(noise=110)
    scene = write_raster(folder / "scene.tif", values, names=["blue", "green", "red", "nir"])
    striped_labels().to_file(folder / "labels.gpkg")
    samples = rsclass.extract_samples(scene, folder / "labels.gpkg")
    model = rsclass.train(samples, C=1, gamma=0.5)
    model.save(folder / "model.npz")
    paths = {"scene": scene, "labels": folder / "labels.gpkg", "model_file": folder / "model.npz"}
    return SimpleNamespace(values=values, truth=truth, samples=samples, model=model, **paths)
