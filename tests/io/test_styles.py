"""What becomes of styles, rsclass's and the user's, when results are written and replaced."""

import sqlite3
from contextlib import closing
from xml.etree import ElementTree

import geopandas as gpd
import pytest

import rsclass
from rsclass.errors import OutputError
from rsclass.io.staging import staged_folder
from rsclass.io.stored_styles import stored_styles
from rsclass.io.vectors import read_vectors, vector_layers
from tests.builders import striped_labels
from tests.map_builders import blotches, grid_of, legend_of, write_map

USERS = "<qgis>an hour's work</qgis>"


def labels(style):
    return [entry.get("label") for entry in ElementTree.parse(style).iter("paletteEntry")]


def styles(folder):
    return sorted(path.name for path in folder.glob("*.qml"))


def write(path, names="abc", **options):
    return write_map(path, blotches((30, 30)), legend_of(names), **options)


def test_a_style_is_replaced_with_its_map_and_survives_a_failure(tmp_path):
    write(tmp_path / "map.tif")
    with pytest.raises(ValueError, match="exactly once"):
        write_map(tmp_path / "map.tif", [[0]], legend_of("no"), grid_of((9, 9)), overwrite=True)
    assert labels(tmp_path / "map.qml") == list("abc")
    write(tmp_path / "map.tif", "xyz", overwrite=True)
    assert styles(tmp_path) == ["map.qml"]
    assert labels(tmp_path / "map.qml") == list("xyz")


def test_a_style_left_by_a_deleted_map_does_not_block_the_next(tmp_path):
    write(tmp_path / "map.tif").unlink()
    write(tmp_path / "map.tif", "xyz")
    assert styles(tmp_path) == ["map.qml"]
    assert labels(tmp_path / "map.qml") == list("xyz")


def test_styles_that_a_user_made_or_edited_are_all_kept(tmp_path, caplog):
    style = tmp_path / "map.qml"
    style.write_text(USERS)
    write(tmp_path / "map.tif")
    style.write_bytes(style.read_bytes().replace(b'label="a"', b'label="mine"'))
    write(tmp_path / "map.tif", "xyz", overwrite=True)
    assert labels(style) == list("xyz")
    assert (tmp_path / "map.backup.qml").read_text() == USERS
    assert labels(tmp_path / "map.backup1.qml") == ["mine", "b", "c"]
    assert "kept as map.backup1.qml" in caplog.text


def test_a_foreign_raster_takes_its_style_into_the_backup(tmp_path):
    write(tmp_path / "map.tif")
    (tmp_path / "map.backup.qml").write_text(USERS)
    with staged_folder(tmp_path, ["map.tif"], True) as private:
        write(private / "map.tif", "xyz")
    assert (tmp_path / "map.backup1.tif").exists()
    assert labels(tmp_path / "map.backup1.qml") == list("abc")
    assert labels(tmp_path / "map.qml") == list("xyz")
    assert (tmp_path / "map.backup.qml").read_text() == USERS


def test_layers_come_and_go_with_their_styles(striped, tmp_path):
    job = striped.scene, striped.model, tmp_path / "map.tif"
    rsclass.classify(*job, confidence=True, novelty=True)
    assert styles(tmp_path) == ["map.qml", "map_confidence.qml", "map_novelty.qml"]
    (tmp_path / "map_novelty.qml").write_text(USERS)
    rsclass.classify(*job, overwrite=True)
    assert styles(tmp_path) == ["map.qml", "map_novelty.qml"]
    assert (tmp_path / "map_novelty.qml").read_text() == USERS


def test_a_batch_keeps_a_restyled_map_and_later_the_style(striped, tmp_path, cli):
    words = "batch", striped.scene, "--model", striped.model_file, "-o", tmp_path
    assert cli(*words).exit_code == 0
    (style,) = tmp_path.glob("*.qml")
    style.write_text(USERS)
    assert cli(*words).exit_code == 0
    assert style.read_text() == USERS
    assert cli(*words, "--confidence").exit_code == 0
    assert labels(style) == striped.model.legend.names
    assert style.with_suffix(".backup.qml").read_text() == USERS


def test_export_replaces_only_the_style_that_came_with_that_map(tmp_path):
    path, other, style = write(tmp_path / "map.tif"), write(tmp_path / "o.tif", "xyz"), tmp_path / "map.qml"
    before = style.read_bytes()
    rsclass.export(path, style)
    rsclass.export(path, tmp_path / "map.csv")
    rsclass.export(path, tmp_path / "map.csv", overwrite=True)
    assert style.read_bytes() == before
    with pytest.raises(OutputError, match="already exists"):
        rsclass.export(other, style)
    (tmp_path / "legend.csv").write_text("code,name\n1,mine\n")
    rsclass.export(path, style, legend=tmp_path / "legend.csv")
    with pytest.raises(OutputError, match="already exists"):
        rsclass.export(path, style)
    write(path, overwrite=True)
    assert labels(tmp_path / "map.backup.qml") == ["mine", "b", "c"]


def test_a_styled_geopackage_is_one_layer(tmp_path):
    path = rsclass.export(write(tmp_path / "map.tif"), tmp_path / "patches.gpkg")
    assert vector_layers(path) == [layer for layer, _ in stored_styles(path)] == ["land_cover"]
    assert set(read_vectors(path)["class"]) == set(gpd.read_file(path)["class"]) == set("abc")


@pytest.mark.parametrize("layer", ["land_cover", "fields"])
def test_a_users_style_in_a_geopackage_survives(tmp_path, layer):
    path = rsclass.export(write(tmp_path / "map.tif"), tmp_path / "project.gpkg")
    if layer == "fields":
        striped_labels().to_file(path, layer=layer)
    with closing(sqlite3.connect(path)) as database, database:
        query = "INSERT INTO layer_styles (f_table_name, styleQML, useAsDefault) VALUES (?, ?, 1)"
        database.execute(query, [layer, USERS])
    for names in ("def", "xyz"):
        rsclass.export(write(tmp_path / "map.tif", names, overwrite=True), path, overwrite=True)
    with closing(sqlite3.connect(path)) as database:
        users, ours = database.execute("SELECT f_table_name, useAsDefault, styleQML FROM layer_styles")
    assert users == (layer, layer == "fields", USERS)
    assert ours[:2] == ("land_cover", 1)
    assert 'label="x"' in ours[2]


def test_a_layer_brings_its_style_into_a_geopackage_without_any(tmp_path):
    striped_labels().to_file(path := tmp_path / "project.gpkg", layer="fields")
    rsclass.export(write(tmp_path / "map.tif"), path, overwrite=True)
    assert [layer for layer, _ in stored_styles(path)] == ["land_cover"]


def test_a_samples_style_is_the_same_whatever_the_strata(tmp_path):
    found = []
    for seed in (0, 1):
        path = write_map(tmp_path / f"{seed}.tif", blotches((30, 30), seed=seed))
        found += stored_styles(rsclass.sample(path, tmp_path / str(seed) / "points.gpkg", seed=seed).path)
    assert found[0] == found[1]
