import numpy as np
import pytest

import rsclass
from rsclass.accuracy.held_out import held_out_assessment
from rsclass.jobs.assess import save_report
from tests.accuracy.maps import STRIPES, write_map
from tests.builders import striped_labels, striped_scene, write_raster


@pytest.fixture
def scene(tmp_path):
    return write_raster(tmp_path / "scene.tif", striped_scene()[0])


@pytest.fixture
def samples(scene):
    return rsclass.extract_samples(scene, striped_labels())


@pytest.fixture
def maps(tmp_path):
    return [write_map(tmp_path / "map.tif")]


def test_a_class_that_is_never_found_is_warned_of_and_pulls_the_class_average_down(scene, maps, caplog):
    samples = rsclass.extract_samples(scene, striped_labels()[:12])
    result = held_out_assessment(samples, samples.class_index % 2, np.ones(len(samples), bool), maps)
    assert "Agreement on held-out polygons (not map accuracy): 720 pixels in 12 polygons" in str(result)
    assert (result.overall_accuracy, result.figures.class_averaged) == pytest.approx((10 / 12, 2 / 3))
    assert "'water' is almost never found" in caplog.text
    assert "class_weight='balanced'" in caplog.text


def test_a_class_that_cannot_be_held_out_says_so_beside_its_figures(samples, maps):
    mapped = samples.class_index
    mapped[np.flatnonzero(mapped == 0)[:30]] = 2
    result = held_out_assessment(samples, mapped, samples.class_index != 2, maps)
    line = next(line for line in str(result).splitlines() if line.startswith("  water"))
    assert line.count("n/a") == 3
    assert line.endswith("too few polygons to hold one out")
    assert result.overall_accuracy == pytest.approx(570 / 600)


def test_nothing_scorable_gives_n_a_in_every_output(samples, maps, tmp_path):
    result = held_out_assessment(samples, samples.class_index, np.zeros(len(samples), bool), maps)
    page = save_report(result, maps[0], tmp_path / "out").read_text("utf-8")
    assert result.as_dict()["overall_accuracy"] is None
    assert "Overall n/a" in str(result)
    assert "<b>n/a</b>" in page


def test_merged_and_unclassified_samples_are_scored_in_the_maps_legend(scene, tmp_path):
    (tmp_path / "legend.csv").write_text("code,name,map_class\n1,crop,land\n2,forest,land\n3,water,\n")
    samples = rsclass.extract_samples(scene, striped_labels(), legend=tmp_path / "legend.csv")
    path = write_map(tmp_path / "merged.tif", STRIPES // 2, ["land", "water", "Unclassified"], [1, 3, 4])
    mapped = np.array([0, 2, 1])[samples.class_index]
    result = held_out_assessment(samples, mapped, np.ones(len(samples), bool), [path])
    assert result.matrix.tolist() == [[300, 0, 0], [0, 300, 0], [300, 0, 0]]
