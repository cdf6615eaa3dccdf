"""The Processing algorithms, in QGIS's Python and in qgis_process."""

import tomllib

import geopandas as gpd
import numpy as np
import pytest
import rasterio

import rsclass
from rsclass.jobs.commands import COMMANDS
from tests.builders import read_band, striped_labels, write_raster


def use_algorithms(plugins, scene, labels, folder):
    import sys

    from qgis.core import (
        QgsApplication,
        QgsProcessingContext,
        QgsProcessingFeedback,
        QgsProcessingModelAlgorithm,
        QgsProcessingModelChildAlgorithm,
        QgsProcessingModelChildParameterSource,
        QgsProject,
        QgsRasterLayer,
        QgsVectorLayer,
    )

    sys.path.append(plugins)
    from rsclass_qgis import classFactory

    plugin, project = classFactory(None), QgsProject.instance()
    plugin.initProcessing()
    context, source = QgsProcessingContext(), QgsProcessingModelChildParameterSource
    context.setProject(project)
    raster = project.addMapLayer(QgsRasterLayer(scene, "scene"))
    polygons = project.addMapLayer(QgsVectorLayer(f"{labels}|layername=training", "polygons"))

    def made(name):
        return source.fromChildOutput(*name.split("."))

    # A dialog fills in every default, and names layers by their ids.
    run = QgsApplication.processingRegistry().algorithmById("rsclass:run")
    dialog = {each.name(): each.defaultValue() for each in run.parameterDefinitions()}
    dialog |= {"scene": [raster.id()], "labels": [polygons.id()], "C": 2.0, "smooth": "0", "bands": "2-4"}
    steps = {
        "run": dialog | {"kernel": "linear", "output": f"{folder}/result"},
        "classify": {
            "scene": [scene],
            "model": made("run.model"),
            "bands": "2-4",
            "output": f"{folder}/b.tif",
        },
        "mosaic": {"maps": [made("run.map"), made("classify.output")], "output": f"{folder}/both.tif"},
        "export": {"map": made("mosaic.output"), "output": f"{folder}/areas.csv"},
    }
    model = QgsProcessingModelAlgorithm()
    for name, values in steps.items():
        child = QgsProcessingModelChildAlgorithm(f"rsclass:{name}")
        child.setChildId(name)
        for key, value in values.items():
            parts = value if isinstance(value, list) else [value]
            child.addParameterSources(
                key, [part if isinstance(part, source) else source.fromStaticValue(part) for part in parts]
            )
        model.addChildAlgorithm(child)
    feedback = QgsProcessingFeedback()
    assert model.run({}, context, feedback)[1], feedback.textLog()

    cancelling = QgsProcessingFeedback()
    cancelling.progressChanged.connect(cancelling.cancel)
    assert not run.run(dialog | {"output": f"{folder}/cancelled"}, context, cancelling)[1]
    return {
        each.id(): [parameter.name() for parameter in each.parameterDefinitions()]
        for each in plugin.provider.algorithms()
    }


def test_every_option_is_a_parameter_and_algorithms_chain_in_a_model(with_plugin, striped, tmp_path):
    labels = tmp_path / "two layers.gpkg"
    striped_labels()[:7].to_file(labels, layer="other")
    striped_labels().to_file(labels, layer="training")
    found = with_plugin(
        use_algorithms, with_plugin.profile / "python/plugins", striped.scene, labels, tmp_path
    )
    for name in ("run", "train", "classify", "suggest", "sample", "assess", "export", "mosaic", "change"):
        assert set(found[f"rsclass:{name}"]) == {*COMMANDS[name].options.model_fields, "config"}
    options = {"layer": "training", "C": 2, "smooth": 0, "bands": "2-4", "kernel": "linear"}
    direct = rsclass.run(striped.scene, labels, tmp_path / "direct", **options)
    settings = [tomllib.loads((tmp_path / name / "run.toml").read_text()) for name in ("result", "direct")]
    assert settings[0] == settings[1]
    np.testing.assert_array_equal(read_band(tmp_path / "both.tif"), read_band(direct.maps[0]))
    assert "water" in (tmp_path / "areas.csv").read_text()
    assert not list(tmp_path.glob("*cancelled*/*"))


def test_qgis_process_takes_a_folder_as_a_scene_and_refuses_plainly(with_plugin, striped, tmp_path):
    result = rsclass.run(striped.scene, striped.labels, tmp_path / "result", C=1, gamma=0.5).folder
    sites = tmp_path / "sites.gpkg"
    words = ["qgis_process", "run", "rsclass:suggest", f"--scene={result}", "--count=4", f"--output={sites}"]
    done = with_plugin.run(*words)
    if "--noversioncheck not known" in done.stderr:
        pytest.skip("Debian's qgis_process script gives the program an option that it refuses")
    assert done.returncode == 0, done.stderr
    assert len(gpd.read_file(sites)) == 4
    again = with_plugin.run(*words)
    assert again.returncode != 0
    assert "--overwrite" in again.stderr
    assert "Traceback" not in again.stderr + again.stdout


def files_of_layers(plugins, plain, legacy):
    import sys

    from qgis.core import QgsVectorLayer

    sys.path.append(plugins)
    from rsclass_qgis.sources import vector_file

    layers = [QgsVectorLayer(path, "polygons") for path in (plain, plain, legacy)]
    layers[1].addExpressionField(
        'upper("class")', QgsVectorLayer("None?field=cover:string", "", "memory").fields()[0]
    )
    layers[2].setProviderEncoding("windows-1252")
    return [vector_file(layer)[0] for layer in layers]


def test_a_layer_goes_to_rsclass_with_its_virtual_fields_and_its_encoding(with_plugin, tmp_path):
    labels = striped_labels().replace("forest", "forêt")
    labels.to_file(plain := tmp_path / "plain.shp")
    labels.to_file(legacy := tmp_path / "legacy.shp", encoding="cp1252")
    legacy.with_suffix(".cpg").unlink()
    files = with_plugin(files_of_layers, with_plugin.profile / "python" / "plugins", plain, legacy)
    assert files[0] == str(plain)
    assert gpd.read_file(files[1])["cover"].tolist() == labels["class"].str.upper().tolist()
    assert gpd.read_file(files[2])["class"].tolist() == labels["class"].tolist()


def classify_layers(plugins, scene, bare, model, folder):
    import sys

    from qgis.core import (
        QgsApplication,
        QgsCoordinateReferenceSystem,
        QgsProcessingContext,
        QgsProcessingFeedback,
        QgsRasterLayer,
        QgsRasterRange,
    )

    sys.path.append(plugins)
    from rsclass_qgis import classFactory

    plugin = classFactory(None)
    plugin.initProcessing()

    def layer(path, crs, nodata=255):
        made = QgsRasterLayer(path, "amended")
        made.setCrs(QgsCoordinateReferenceSystem(crs))
        for band in range(1, 5):
            made.dataProvider().setUserNoDataValue(band, [QgsRasterRange(nodata, nodata)])
        return made

    cases = {
        "renamed": {"scene": [layer(scene, "EPSG:25833", 7)]},
        "bare": {"scene": [layer(bare, "EPSG:32633", 7)], "nodata": 7},
        "moved": {"scene": [layer(scene, "EPSG:32634")]},
        "two values": {"scene": [layer(scene, "EPSG:32633")], "nodata": 7},
        "stack": {"scene": [scene], "stack": [layer(scene, "EPSG:32633")]},
    }
    logs = {}
    for name, values in cases.items():
        algorithm = QgsApplication.processingRegistry().algorithmById("rsclass:classify")
        feedback, output = QgsProcessingFeedback(), f"{folder}/{name}.tif"
        algorithm.run(values | {"model": model, "output": output}, QgsProcessingContext(), feedback)
        logs[name] = feedback.textLog()
    return logs


def test_a_raster_layers_own_nodata_and_crs_are_honoured_or_refused(with_plugin, striped, tmp_path):
    values, model = striped.values.copy(), tmp_path / "model.npz"
    values[:, :, :5] = 7
    scene = write_raster(tmp_path / "filled.tif", values)
    bare = write_raster(tmp_path / "no crs.tif", values, crs=None)
    rsclass.train(striped.samples, C=1, gamma=0.5).save(model)
    logs = with_plugin(classify_layers, with_plugin.profile / "python/plugins", scene, bare, model, tmp_path)
    for name in ("renamed", "bare"):
        np.testing.assert_array_equal(read_band(tmp_path / f"{name}.tif") == 0, (values == 7).any(axis=0))
    with rasterio.open(tmp_path / "bare.tif") as made:
        assert made.crs == "EPSG:32633"
    assert "assigned another CRS" in logs["moved"]
    assert "Nodata differs" in logs["two values"]
    assert "additional no data value" in logs["stack"]
    assert not any((tmp_path / f"{name}.tif").exists() for name in ("moved", "two values", "stack"))
