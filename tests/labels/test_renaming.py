import csv

import numpy as np
import pytest
import rasterio

import rsclass
from rsclass.maps.read import open_map
from tests.accuracy.maps import STRIPES, points, write_map
from tests.builders import write_raster


@pytest.fixture
def legend(tmp_path):
    path = tmp_path / "legend.csv"
    path.write_text("code,name,color,map_class\n1,wheat,gold,crop\n2,maize,,crop\n3,water,,\n")
    return path


@pytest.fixture(params=["uint8", "int16"])
def bare(tmp_path, request):
    """A map of another program, with codes and nothing else."""
    return write_raster(tmp_path / "bare.tif", (STRIPES + 1).astype(request.param))


def test_a_table_and_a_style_take_the_names_colours_and_merges(bare, legend, tmp_path):
    table = rsclass.export(bare, tmp_path / "areas.csv", legend=legend).read_text("utf-8-sig")
    assert [row[:3] for row in csv.reader(table.splitlines())][1:] == [
        ["1", "crop", "3600"],
        ["3", "water", "1800"],
    ]
    style = rsclass.export(bare, tmp_path / "bare.qml", legend=legend).read_text("utf-8")
    assert (style.count('label="crop"'), style.count("#ffd700"), style.count("#2b6cc4")) == (2, 2, 1)


def test_a_reference_may_use_old_names_new_names_or_members(legend, tmp_path):
    path = write_map(tmp_path / "map.tif", names=["a", "b", "c"])
    result = rsclass.assess(
        path, points([0] * 4, [0, 30, 31, 60], ["crop", "maize", "b", "c"]), legend=legend
    )
    assert (result.classes, result.matrix.tolist()) == (["crop", "water"], [[3, 0], [0, 1]])
    assert "</i>b<" not in rsclass.save_report(result, path, tmp_path / "out").read_text("utf-8")


def test_maps_that_number_a_class_differently_are_renamed_alike(tmp_path):
    first = write_map(tmp_path / "a.tif", np.array([[0, 1, -1, -1]]), ["forest", "water"])
    second = write_map(tmp_path / "b.tif", np.array([[-1, -1, 0, 1]]), ["town", "forest"])
    legend = [{"code": 1, "name": "bosque"}, {"code": 2, "name": "agua"}]
    joined = rsclass.mosaic([first, second], tmp_path / "both.tif", legend=legend)
    with rasterio.open(joined.path) as dataset:
        names = {entry.code: entry.name for entry in open_map(dataset).legend}
        assert [names[code] for code in dataset.read(1)[0]] == ["bosque", "agua", "town", "bosque"]


def test_a_legend_of_other_classes_is_not_passed_over_in_silence(bare, tmp_path, caplog):
    rsclass.export(bare, tmp_path / "areas.csv", legend=[{"code": 9, "name": "ice"}])
    assert "changes nothing" in caplog.text


@pytest.mark.parametrize("listed", [1, 3])
def test_a_misspelt_row_is_named_if_a_class_is_left_without_one(striped, tmp_path, caplog, listed):
    made = rsclass.classify(striped.scene, striped.model, tmp_path / "map.tif")
    rows = [{"name": "watter", "color": "blue"}, *({"name": name} for name in made.legend.names[:listed])]
    rsclass.export(made, tmp_path / "areas.csv", legend=rows)
    assert ("changes nothing for 'watter':" in caplog.text) == (listed < len(made.legend))


def test_change_names_a_misspelt_row_but_not_that_of_a_transition(striped, tmp_path, caplog):
    made = rsclass.classify(striped.scene, striped.model, tmp_path / "map.tif")
    rows = [{"name": f"{made.legend.names[0]} unchanged", "color": "gray"}, {"name": "watter"}]
    assert "#808080" in rsclass.change(made, made, tmp_path / "change", legend=rows).legend.colors
    assert "changes nothing for 'watter':" in caplog.text
