import pytest

from rsclass import extract_samples
from rsclass.errors import InputError
from rsclass.io.csv import write_legend
from rsclass.labels.classes import read_legend
from tests.builders import striped_labels
from tests.label_builders import assert_same, ruler_scene


@pytest.fixture
def scene(tmp_path):
    return ruler_scene(tmp_path / "scene.tif")


@pytest.mark.parametrize(
    "typed",
    ["#228B22", "228b22", " Forest Green", "34,139,34", "34 139 34 255", "rgb(34, 139, 34)", [34, 139, 34]],
)
def test_colours_as_people_type_them(typed):
    assert read_legend([{"code": 1, "color": typed}])[0].color == "#228b22"


@pytest.mark.parametrize("classes", [["Crop", "forest", "water"], [30, 10, 20]])
def test_a_legend_gives_codes_to_names_and_names_to_codes(tmp_path, scene, classes):
    (tmp_path / "legend.csv").write_text(
        "Value;Name;Colour\n30;crop;red\n10;Forest;\n20;water;#00f\n9;ice;\n"
    )
    labels = striped_labels().assign(**{"class": [name for name in classes for _ in range(5)]})
    samples = extract_samples(scene, labels, legend=tmp_path / "legend.csv")
    assert (samples.legend.codes, samples.legend.names) == ([10, 20, 30], ["Forest", "water", "crop"])
    assert samples.legend.colors[1:] == ["#0000ff", "#ff0000"]
    assert set(samples.y[samples.col < 30]) == {30}


def test_the_legend_of_a_run_reads_back(tmp_path, scene):
    labels = striped_labels().replace({"class": {"crop": "=1+1", "forest": '<b>, "forêt"'}})
    samples = extract_samples(scene, labels)
    write_legend(tmp_path / "legend.csv", samples.legend)
    again = extract_samples(scene, labels, legend=tmp_path / "legend.csv")
    assert_same(again, samples)
    assert not again.notes


def test_map_classes_merge_and_unlisted_classes_are_named(scene):
    legend = [{"name": "crop", "code": 5, "map_class": "Land"}, {"name": "forest", "map_class": "land"}]
    samples = extract_samples(scene, striped_labels(), legend=legend)
    merged, positions = samples.legend.merged()
    assert (merged.codes, merged.names, positions) == ([5, 7], ["land", "water"], [0, 0, 1])
    assert samples.notes == ("Not in the legend, so given defaults: water.",)


@pytest.mark.parametrize(
    ("legend", "message"),
    [
        ([{"code": 1, "name": "crop"}, {"code": 1, "name": "water"}], "Entry 2 .* repeats '1'"),
        ([{"code": 1, "name": "crop"}, {"code": 2, "name": "Crop"}], "map_class"),
        ([{"code": "A", "name": "crop"}], "whole number"),
        ([{"name": "crop", "color": "300 0 0"}], "colour '300 0 0'"),
        ([{"name": "crop", "colr": "red"}], "Did you mean 'color'"),
        ([{"name": "ice"}], "lists ice, but .* are crop, forest, water"),
        ({"crop": "red"}, "list of tables"),
    ],
)
def test_a_faulty_legend_is_refused(scene, legend, message):
    with pytest.raises(InputError, match=message):
        extract_samples(scene, striped_labels(), legend=legend)
