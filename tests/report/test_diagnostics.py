import geopandas as gpd
import numpy as np
import pytest

import rsclass
from rsclass.accuracy.held_out import Doubtful, doubtful_polygons
from rsclass.accuracy.matrix import Tally
from tests.builders import striped_labels, striped_scene, write_raster

NAMES = {"crop": "<b>", "forest": "=1+1", "water": "$x$ forêt"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A run in which one polygon of water is labelled as crop, and one polygon has no class."""
    home, labels = tmp_path_factory.mktemp("private"), striped_labels()
    labels.loc[[12, 3], "class"] = "crop", None
    labels.replace(NAMES).to_file(home / "labels.gpkg")
    scene = write_raster(home / "scene.tif", striped_scene()[0], ["<i>", "b", "c", "d"])
    return rsclass.run(scene, home / "labels.gpkg", home / "out").folder


def test_the_mislabelled_polygon_is_found_and_opens_in_a_gis(folder):
    (row,) = gpd.read_file(folder / "doubtful.gpkg").to_dict("records")
    assert (row["id"], row["class"], row["taken_for"], row["pixels"]) == (13, "<b>", "$x$ forêt", 60)
    assert row["contradicted"] == 1
    assert row["geometry"].equals(striped_labels().geometry[12])


def test_the_page_has_every_part_and_names_stay_text(folder, open_page):
    page = open_page(folder / "diagnostics.html")
    for part in "signatures", "separability", "reduction":
        assert all(name in page.inner_text(f"#{part}") for name in NAMES.values())
    assert page.locator("b").count() == 0
    assert "<i>" in page.locator("svg text").all_text_contents()
    assert page.inner_text("#doubtful tbody").split()[:2] == ["13", "<b>"]
    assert "Dropped 1 feature" in page.inner_text("#warnings")
    assert page.locator("#tuning .chosen").count() == 1
    assert "labels.gpkg" in page.inner_text("#settings")
    assert np.__version__ in page.inner_text("#versions")
    assert folder.parent.name not in page.content()


def test_a_contradicted_field_ranks_above_a_lone_pixel():
    polygon = np.repeat([0, 1, 2], [1, 40, 30])
    found = np.concatenate([[1], [2] * 25 + [1] * 5 + [0] * 10, [1] + [0] * 29])
    assert doubtful_polygons(Tally.of(polygon, found, 0 * polygon)) == [
        Doubtful(1, 40, 30, 2),
        Doubtful(0, 1, 1, 1),
    ]
