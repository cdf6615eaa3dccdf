"""--overwrite costs no file or layer but the earlier result's own."""

import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pyogrio
import pytest
import rasterio
import rasterio.shutil

import rsclass
from rsclass.errors import OutputError
from rsclass.io.earlier_results import RECORD
from tests.builders import striped_labels, write_raster
from tests.map_builders import blotches, write_map

FAST = {"C": 1, "gamma": 0.5, "threads": 1, "overwrite": True}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch, striped):
    monkeypatch.chdir(tmp_path)
    for path in (striped.scene, striped.labels, striped.model_file):
        shutil.copy(path, tmp_path)
    shutil.copy("scene.tif", "other.tif")
    write_map(tmp_path / "map.tif", blotches((60, 60)))


def run(scenes=1, **options):
    entries = [{"scene": name} for name in ("scene.tif", "other.tif")[:scenes]]
    return rsclass.run(entries, "labels.gpkg", "o", **FAST, **options)


def names(folder="o"):
    return {path.name for path in Path(folder).iterdir()}


@pytest.mark.parametrize("recorded", [True, False], ids=["recorded", "of version 0.1.0"])
def test_a_run_removes_the_earlier_results_and_no_look_alike(recorded):
    run()
    clean = names()
    run(2, confidence=True)
    assert {"map_scene2.tif", "map_scene2_confidence.tif", "scenes.csv"} <= names()
    if not recorded:
        Path("o", RECORD).unlink()
        Path("o/held_out.npz").unlink()
    mine = {"map_scene2024.tif", "map_scene2_mended.tif", "map_scene3.tif", "map_novelty.tif", "strata.csv"}
    for name in mine:
        shutil.copy("o/map.tif", f"o/{name}")
    run()
    assert names() == clean | mine


def test_a_result_that_was_edited_is_not_removed_and_a_users_file_in_the_way_is_renamed(caplog):
    run(2)
    Path("o/scenes.csv").write_text("mine")
    run()
    assert Path("o/scenes.csv").read_text() == "mine"
    Path("o/map_scene2.tif").write_text("mine too")
    Path("o/map_scene2.tif.aux.xml").write_text("<PAMDataset/>")
    run(2)
    assert Path("o/map_scene2.backup.tif").read_text() == "mine too"
    assert Path("o/map_scene2.backup.tif.aux.xml").read_text() == "<PAMDataset/>"
    assert "kept as map_scene2.backup.tif" in caplog.text
    assert Path("o/scenes.backup.csv").read_text() == "mine"


def test_an_assessment_in_a_runs_folder_leaves_the_runs_other_files(cli):
    run(confidence=True)
    before = names()
    assert cli("assess", "o/map.tif", "--reference", "labels.gpkg", "-o", "o", "--overwrite").exit_code == 0
    assert names() == before
    run()
    assert names() == before - {"map_confidence.tif", "map_confidence.qml"}


@pytest.mark.parametrize("words", [("classify", "other.tif", "--model", "model.npz"), ("mosaic", "map.tif")])
def test_a_replaced_map_takes_its_own_layers_with_it(cli, words):
    rsclass.classify("scene.tif", "model.npz", "m/a.tif", confidence=True)
    write_raster(Path("m/a_novelty.tif"), np.ones((1, 5, 5), "float32"), names=["novelty"])
    assert cli(*words, "-o", "m/a.tif", "--overwrite").exit_code == 0
    assert names("m") == {"a.tif", "a.tif.aux.xml", "a.qml", "a_novelty.tif"}


def tables(path):
    with closing(sqlite3.connect(path)) as database:
        return {
            name: database.execute(f"SELECT * FROM {name}").fetchall() for name in ("roads", "dem", "notes")
        }


def fill_geopackage(path):
    rasterio.shutil.copy("map.tif", path, driver="GPKG", RASTER_TABLE="dem", APPEND_SUBDATASET="YES")
    striped_labels().to_file(path, layer="roads")
    database = sqlite3.connect(path)  # left open, as in QGIS, so that the last edit is only in the -wal file
    database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE notes(a); INSERT INTO notes VALUES (7);")
    return closing(database)


@pytest.mark.parametrize(("command", "layer"), [("export", "land_cover"), ("sample", "project")])
def test_the_other_layers_of_a_geopackage_survive(cli, command, layer):
    assert cli(command, "map.tif", "-o", "alone/project.gpkg").exit_code == 0
    with fill_geopackage("project.gpkg"):
        before = tables("project.gpkg")
        assert cli(command, "map.tif", "-o", "project.gpkg", "--overwrite").exit_code == 0
    assert cli(command, "map.tif", "-o", "project.gpkg", "--overwrite").exit_code == 0
    assert tables("project.gpkg") == before
    merged, alone = (pyogrio.read_dataframe(f"{place}/project.gpkg", layer) for place in (".", "alone"))
    assert merged.equals(alone)
    assert merged.crs == alone.crs


def test_layers_added_to_a_runs_geopackage_survive():
    run()
    with fill_geopackage("o/doubtful.gpkg"):
        before = tables("o/doubtful.gpkg")
    run()
    assert tables("o/doubtful.gpkg") == before


@pytest.mark.parametrize("command", ["sample", "mosaic"])
def test_a_geopackage_that_would_lose_a_layer_is_refused(cli, command):
    striped_labels().to_file("labels.gpkg", layer="roads")
    before = Path("labels.gpkg").read_bytes()
    assert "Choose another output" in cli(command, "map.tif", "-o", "labels.gpkg", "--overwrite").stderr
    assert Path("labels.gpkg").read_bytes() == before


@pytest.mark.parametrize(
    ("line", "output"),
    [
        ("classify outer.vrt --model model.npz", "scene.tif"),
        ("classify scene.tif --model model.npz --mask outer_map.vrt", "map.tif"),
        ("classify scene.tif --model model.npz --aoi area.shp", "area.dbf"),
        ("classify scene.tif --model model.npz --config job.toml", "job.toml"),
        ("classify scene.tif --model model.npz", "model.npz"),
        ("classify /vsizip/all.zip/scene.tif --model model.npz", "all.zip"),
        ("classify zip://all.zip!scene.tif --model model.npz", "all.zip"),
        ("classify GTIFF_DIR:1:scene.tif --model model.npz", "scene.tif"),
        ("classify envi.img --model model.npz", "envi.hdr"),
        ("train folder --labels labels.gpkg -C 1 --gamma 1", "folder/map.tif"),
        ("train scene.tif --labels area.shp -C 1 --gamma 1", "area.prj"),
        ("train scene.tif --labels labels.gpkg --legend legend.csv", "legend.csv"),
        ("mosaic outer_map.vrt", "map.tif"),
    ],
)
def test_no_file_that_a_command_reads_is_replaced(cli, line, output):
    for name, outer in (("scene.tif", "outer.vrt"), ("map.tif", "outer_map.vrt")):
        rasterio.shutil.copy(name, inner := f"{name}.vrt", driver="VRT")
        Path(outer).write_text(Path(inner).read_text().replace(name, inner))
    rasterio.shutil.copy("scene.tif", "envi.img", driver="ENVI")
    striped_labels().to_file("area.shp")
    Path("job.toml").write_text("threads = 1")
    Path("legend.csv").write_text("code,name\n1,crop\n2,forest\n3,water\n")
    Path("folder").mkdir()
    shutil.copy("scene.tif", "folder/map.tif")
    with zipfile.ZipFile("all.zip", "w") as archive:
        archive.write("scene.tif")
    before = Path(output).read_bytes()
    assert "also an input" in cli(*line.split(), "-o", output, "--overwrite").stderr
    assert Path(output).read_bytes() == before


def test_python_jobs_guard_their_inputs_too_and_forget_them_afterwards():
    Path("o").mkdir()
    shutil.copy("scene.tif", "o/map.tif")
    with pytest.raises(OutputError, match="also an input"):
        rsclass.run("o", "labels.gpkg", "o", **FAST)
    Path("run.toml").write_text('scene = "scene.tif"\nlabels = "labels.gpkg"\noutput = "."')
    with pytest.raises(OutputError, match=r"run\.toml is also an input"):
        rsclass.run(config="run.toml", **FAST)
    assert rsclass.classify("scene.tif", "model.npz", "o/map.tif", overwrite=True).path.exists()


def test_a_run_repeats_in_place_unless_its_config_has_a_users_comments(cli):
    run(title="Plot #4")
    assert cli("run", "--config", "o/run.toml", "--overwrite").exit_code == 0
    with open("o/run.toml", "a") as file:
        file.write("# agreed with the client\n")
    assert "also an input" in cli("run", "--config", "o/run.toml", "--overwrite").stderr


@pytest.mark.parametrize("relative", [0, 1])
def test_the_source_of_a_vrt_of_features_is_an_input(relative):
    layer = pyogrio.list_layers("labels.gpkg")[0][0]
    Path("views").mkdir()
    source = (
        f'<SrcDataSource relativeToVRT="{relative}">{"../" if relative else ""}labels.gpkg</SrcDataSource>'
    )
    Path("views/a.vrt").write_text(
        f'<OGRVRTDataSource><OGRVRTLayer name="{layer}">{source}</OGRVRTLayer></OGRVRTDataSource>'
    )
    with pytest.raises(OutputError, match="also an input"):
        rsclass.suggest("scene.tif", labels="views/a.vrt", output="labels.gpkg", overwrite=True)
