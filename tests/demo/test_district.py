import geopandas as gpd
import numpy as np
import pytest
import rasterio
from rasterio.features import geometry_mask
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from rsclass.demo import simulate
from rsclass.errors import OutputError
from rsclass.grid.tiles import Tile
from rsclass.scenes.options import SceneOptions
from rsclass.scenes.scene import open_scene

SIZE, OVERLAP = 300, 100


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("district"), district=True, size=SIZE)


def read(folder, **options):
    with open_scene(folder, SceneOptions(**options)) as scene:
        return scene.read(Tile(0, 0, SIZE, SIZE))


def test_the_scenes_agree_where_they_overlap_only_once_calibrated(files):
    def ratios(**options):
        west, in_west = read(files.products["west", "autumn"], **options)
        east, in_east = read(files.products["east", "autumn"], **options)
        both = in_west[:, -OVERLAP:] & in_east[:, :OVERLAP]
        return west[:, :, -OVERLAP:][:, both].mean(axis=1) / east[:, :, :OVERLAP][:, both].mean(axis=1)

    assert ratios(calibrate=True) == pytest.approx(1, abs=0.002)
    assert np.abs(ratios() - 1).max() > 0.1


def test_the_second_season_makes_the_map_better(files):
    (autumn, first), (winter, second) = (read(files.products["west", each]) for each in ("autumn", "winter"))
    with rasterio.open(files.truth) as truth:
        y = truth.read(1)[:, :SIZE][first & second]
    X = np.concatenate([autumn, winter])[:, first & second].T
    one, two = (LinearDiscriminantAnalysis().fit(X[:, :n], y).score(X[:, :n], y) for n in (4, 8))
    assert two > one + 0.1


@pytest.mark.parametrize("season", ["autumn", "winter"])
def test_the_scenes_have_fill_at_their_edges_and_yet_cover_the_zones(files, season):
    with rasterio.open(files.truth) as truth:
        zones = gpd.read_file(files.zones)
        outside = geometry_mask(zones.geometry, truth.shape, truth.transform)
    covered = np.zeros_like(outside)
    covered[:, :SIZE] |= read(files.products["west", season])[1]
    covered[:, -SIZE:] |= read(files.products["east", season])[1]
    assert not covered[0, 0]
    assert (covered | outside).all()
    assert zones.area.sum() == pytest.approx(zones.union_all().area)


def test_the_header_has_only_keys_that_a_real_one_has(files, data):
    def keys(folder):
        return {line.partition("=")[0] for line in (folder / "BAND_META.txt").read_text().splitlines()}

    assert {"B5_Lmax", "ProdULLat"} < keys(files.scene) < keys(data / "irs-liss3-headers/resourcesat2a-liss3")


def test_a_product_is_not_replaced_unasked(tmp_path):
    band = tmp_path / "simulated_east_winter" / "BAND3.tif"
    band.parent.mkdir()
    band.write_text("mine")
    with pytest.raises(OutputError, match="already exists"):
        simulate(tmp_path, district=True, size=256)
    simulate(tmp_path, district=True, size=256, overwrite=True)
    assert band.read_bytes().startswith(b"II")
