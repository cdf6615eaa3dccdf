import pickle
import shutil
import tomllib
import zipfile
from pathlib import Path

import pytest

import rsclass
from rsclass.base.source_names import convert_path, strip_credentials_in
from rsclass.cli import main
from rsclass.errors import InputError
from rsclass.jobs.commands import COMMANDS
from tests.builders import read_band
from tests.io.range_server import serving
from tests.map_builders import blotches, write_map


@pytest.fixture
def project(tmp_path, monkeypatch, striped):
    folder = tmp_path / "first" / "project"
    folder.mkdir(parents=True)
    monkeypatch.chdir(folder)
    for path in (striped.scene, striped.labels, striped.model_file):
        shutil.copy(path, folder)
    return folder


@pytest.mark.parametrize(
    "form",
    [
        "<a/b.tif>",
        "<C:\\a\\b.tif>",
        "netcdf:<a/cube.nc>:B02",
        "NETCDF:<C:\\cube.nc>:B02",
        'NETCDF:"<a:b.nc>":B02',
        'HDF4_EOS:EOS_GRID:"<a.hdf>":grid:band',
        "HDF5:<a.h5>://group/band",
        "GTIFF_DIR:2:<a.tif>",
        "/vsizip/</data/a.zip/b.tif>",
        "/vsizip/{<a.bin>}/b.tif",
        "/vsitar//vsigzip/<a.tar.gz/b.tif>",
        'NETCDF:"/vsizip/<a.zip/b.nc>":B02',
        "zip://<a.zip>!b.tif",
        "vrt://<a.tif>?bands=1",
        "/vsizip//vsis3/bucket/a.zip/b.tif",
        "/vsimem/a.tif",
        "https://example.org/a.tif",
        "PG:dbname=land",
    ],
)
def test_the_local_path_is_found_in_any_name(form):
    assert convert_path(form.replace("<", "").replace(">", ""), "<{}>".format) == form


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Cannot read 'https://a:pw@host/x?k=pw'. Retry.", "Cannot read 'https://host/x'. Retry."),
        ("http:/a:pw@host/x?k=pw: no", "http:/host/x: no"),
        ("--zones=ftp://a:pw@host/x (tcp://a:pw@host:1)", "--zones=ftp://host/x (tcp://host:1)"),
        ("PG:user=a password='p w' is gone", "PG:user=a password= is gone"),
        ("Is 'forest?' or 'plot #2' meant? Ask a@b.", "Is 'forest?' or 'plot #2' meant? Ask a@b."),
    ],
)
def test_an_error_loses_credentials_and_nothing_else(text, expected):
    assert strip_credentials_in(text) == str(pickle.loads(pickle.dumps(InputError(text)))) == expected


@pytest.mark.parametrize("name", [name for name in COMMANDS if name != "demo"])
def test_no_option_shows_the_credentials_of_a_url(cli, project, monkeypatch, name):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    write_map(project / "map.tif", blotches((60, 60)))
    command = main.get_command(None, name)
    flags = {param.opts[-1]: param for param in command.params if param.opts[-1].startswith("-")}
    first = "map.tif" if name in ("mosaic", "assess", "sample", "export") else "scene.tif"
    needed = {"--labels": "labels.gpkg", "--model": "model.npz", "--reference": "labels.gpkg"}
    needed |= {"--output": "out.csv", "-C": "1", "--gamma": "1"}
    tried = [
        flag for flag, param in flags.items() if param.metavar in ("PATH", "FILE") or flag == "--threads"
    ]
    with serving(project) as host:
        for suffix in ("csv", "gpkg", "tif"):
            url = f"http://ana:hunter2@{host}/absent.{suffix}?sig=hunter2"
            for flag in [*tried, "-q"]:
                given = {key: value for key, value in needed.items() if key in flags} | {flag: url}
                result = cli(name, first, *(word for pair in given.items() for word in pair))
                assert result.exit_code, flag
                assert "hunter2" not in result.output, flag


@pytest.mark.parametrize(
    "scene", ["scene.tif", "{}/scene.tif", "/vsizip/{}/a.zip/scene.tif", "GTIFF_DIR:1:scene.tif"]
)
def test_a_run_repeats_after_its_project_is_moved(project, tmp_path, monkeypatch, striped, scene):
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.write("scene.tif")
    rsclass.run(scene.format(project), striped.labels, "results/a", C=1, gamma=0.5)
    monkeypatch.chdir(tmp_path)
    project.rename("moved")
    text = Path("moved/results/a/run.toml").read_text()
    assert "first" not in text
    assert tomllib.loads(text)["labels"] == [str(striped.labels)]  # it lies outside the project
    again = rsclass.run(config="moved/results/a/run.toml", output="moved/b")
    assert (read_band(again.maps[0]) == read_band("moved/results/a/map.tif")).all()
    assert "moved" not in Path("moved/b/run.toml").read_text()


def test_a_run_repeats_from_a_folder_that_is_a_link(project, tmp_path):
    (tmp_path / "disk").mkdir()
    Path("out").symlink_to(tmp_path / "disk")
    first = rsclass.run("scene.tif", "labels.gpkg", "out", C=1, gamma=0.5)
    again = rsclass.run(config="out/run.toml", output="again")
    assert (read_band(again.maps[0]) == read_band(first.maps[0])).all()
