"""Results as real QGIS opens them, without the plugin."""

import shutil

import numpy as np
import pytest

import rsclass
from rsclass.grid.tiles import Tile
from rsclass.io.vectors import read_vectors
from rsclass.maps.write import layer_writer
from tests.map_builders import AWKWARD, grid_of, legend_of, write_map

NAMES = [*AWKWARD, "it's \"x\" || 'y'"]
STRIPES = np.arange(5).repeat(10) * np.ones((10, 1), int)


def look(paths):
    """For each file, the rows of its legend and the colours at five places from left to right."""
    from qgis.core import QgsMapRendererSequentialJob, QgsMapSettings, QgsRasterLayer, QgsVectorLayer
    from qgis.PyQt.QtCore import QSize

    seen = []
    for path in paths:
        if path.endswith(".tif"):
            layer = QgsRasterLayer(path)
            rows = [label for label, _ in layer.legendSymbologyItems()]
        else:
            layer = QgsVectorLayer(path)
            rows = [item.label() for item in layer.renderer().legendSymbolItems()]
        settings = QgsMapSettings()
        settings.setLayers([layer])
        settings.setExtent(layer.extent())
        settings.setOutputSize(QSize(100, 20))
        job = QgsMapRendererSequentialJob(settings)
        job.start()
        job.waitForFinished()
        seen.append([rows, [job.renderedImage().pixelColor(x, 10).name() for x in range(10, 100, 20)]])
    return seen


def fill_in(path, field, entries):
    """Enter one class in each feature's form, as a user would, and tell what the form and table showed."""
    from qgis.core import QgsVectorLayer
    from qgis.gui import QgsAttributeDialog, QgsGui
    from qgis.PyQt.QtWidgets import QComboBox, QDialogButtonBox, QLineEdit, QWidget

    QgsGui.editorWidgetRegistry().initEditors()
    layer = QgsVectorLayer(path)
    layer.startEditing()
    for number, entry in enumerate(entries, 1):
        dialog = QgsAttributeDialog(layer, layer.getFeature(number), False)
        dialog.show()
        box = dialog.findChild(QComboBox, field)
        choices = [box.itemText(row) for row in range(box.count())] if box else []
        if entry in choices:
            box.setCurrentText(entry)
            if typed := dialog.findChild(QLineEdit, "typed_name"):
                typed.clear()
        elif entry:
            line = dialog.findChild(QLineEdit, "typed_name" if box else field)
            line.selectAll()  # as a click on NULL does
            for letter in entry:
                line.insert(letter)
        dialog.findChild(QDialogButtonBox).button(QDialogButtonBox.StandardButton.Ok).click()
    assert layer.commitChanges()
    form = [name for name in layer.fields().names() if dialog.findChild(QWidget, name)]
    table = [column.name for column in layer.attributeTableConfig().columns() if not column.hidden]
    return {"choices": choices, "form": form, "table": [name for name in table if name]}


def test_maps_and_their_polygons_have_one_row_a_class_in_its_colour(qgis, tmp_path):
    paths = []
    for number, codes in enumerate([range(5), [1, 2, 300, 22531, 65535], [-7, 1, 2, 70000, 2**24 + 1]]):
        path = write_map(tmp_path / f"{number}.tif", STRIPES, legend_of(NAMES, codes))
        polygons = rsclass.export(path, path.with_suffix(".gpkg"))
        paths += [path, polygons, shutil.copy(polygons, tmp_path / f"sent{number}.gpkg")]
    assert qgis(look, paths) == [[NAMES, legend_of(NAMES).colors]] * len(paths)


def test_a_shapefile_of_the_maps_name_is_still_drawn(qgis, tmp_path):
    path = rsclass.export(write_map(tmp_path / "map.tif", STRIPES, legend_of(NAMES)), tmp_path / "map.shp")
    ((_, colors),) = qgis(look, [path])
    assert "#ffffff" not in colors


def test_confidence_and_novelty_are_dark_where_the_map_is_weak(qgis, tmp_path):
    layers = {"confidence": [1, 0.8, 0.6, 0.1, np.nan], "novelty": [0, 1.2, 1.7, 1e6, np.nan]}
    for name, values in layers.items():
        with layer_writer(tmp_path / f"{name}.tif", grid_of(STRIPES.shape), name) as out:
            out.write(Tile(0, 0, *STRIPES.shape), np.array(values)[STRIPES])
    for rows, colors in qgis(look, [tmp_path / f"{name}.tif" for name in layers]):
        brightness = [sum(bytes.fromhex(color[1:])) for color in colors[:4]]
        assert len(rows) == 4
        assert (np.diff(brightness) < 0).all()
        assert colors[4] == "#ffffff"


def test_a_sample_is_labelled_in_its_form_which_hides_the_strata(qgis, tmp_path):
    path = write_map(tmp_path / "map.tif", STRIPES, legend_of(NAMES[:4]).with_unclassified())
    points, entries = rsclass.sample(path, tmp_path / "points.gpkg").path, [*NAMES, "old quarry", None]
    seen = qgis(fill_in, points, "reference", entries)
    assert seen["choices"] == ["", *NAMES[:4]]
    assert seen["form"] == seen["table"] == ["point", "reference", "typed_name"]
    assert read_vectors(points)["reference"].dropna().tolist() == entries[:-1]
    assert "old quarry" in str(rsclass.assess(path, points))
    qgis(fill_in, points, "reference", [NAMES[0]] * 6)  # second thoughts, also on the typed ones
    assert read_vectors(points)["reference"].dropna().tolist() == [NAMES[0]] * 6


@pytest.mark.parametrize("labelled", [True, False])
def test_sites_are_labelled_in_their_form_and_then_train(qgis, striped, tmp_path, labelled):
    labels, known = ([striped.labels], striped.model.legend.names) if labelled else ([], [])
    sites = rsclass.suggest(striped.scene, tmp_path / "sites.gpkg", labels=labels, count=4).path
    entries = ["orchard", striped.model.legend.names[0], None]
    assert qgis(fill_in, sites, "class", entries)["choices"][1:] == known
    assert set(rsclass.extract_samples(striped.scene, [*labels, sites]).legend.names) == {
        *known,
        *entries[:2],
    }


def test_the_drop_down_works_after_the_field_for_new_classes_is_deleted(qgis, tmp_path):
    path = write_map(tmp_path / "map.tif", STRIPES, legend_of(NAMES))
    points = rsclass.sample(path, tmp_path / "points.gpkg").path
    read_vectors(points).drop(columns="typed_name").to_file(points)
    assert qgis(fill_in, points, "reference", NAMES)["choices"] == ["", *NAMES]
    assert read_vectors(points)["reference"].dropna().tolist() == NAMES
