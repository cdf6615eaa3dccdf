import numpy as np
import pytest
import shapely
from affine import Affine
from rasterio.control import GroundControlPoint
from scipy.spatial.distance import cdist

import rsclass
from rsclass.scenes.features import FeatureSet
from rsclass.scenes.scene import Scene, open_scene
from rsclass.suggestion import squares
from rsclass.suggestion.choice import Points, choose_sites
from rsclass.suggestion.options import SuggestOptions
from rsclass.suggestion.sites import suggest_sites
from tests.builders import CLASSES, CRS, TRANSFORM, pixel_box, striped_labels, striped_scene, write_raster


def under(sites, image):
    """The pixels of ``image`` in each square."""
    left, bottom, right, top = ((sites.bounds.to_numpy() - [TRANSFORM.c, TRANSFORM.f] * 2) / 10).T.astype(int)
    return [image[-a:-b, c:d] for a, b, c, d in zip(top, bottom, left, right, strict=True)]


def sites_for(scene, labels=None, **options):
    if labels is None:
        return suggest_sites([open_scene(scene)], None, None, SuggestOptions(**options))
    samples = rsclass.extract_samples(scene, labels)
    return suggest_sites(
        samples.scenes, samples, rsclass.train(samples, C=1, gamma=0.5), SuggestOptions(**options)
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("labelled", [False, True])
def test_sites_avoid_labels_nodata_edges_and_each_other(tmp_path, seed, labelled):
    values, truth = striped_scene(seed=seed)
    values[:, 20:31, 20:45] = truth[20:31, 20:45] = 0
    labels = striped_labels()[::2] if labelled else None
    sites = sites_for(
        write_raster(tmp_path / "scene.tif", values, nodata=0), labels, count=15, side=5, seed=seed
    )
    assert sites["rank"].tolist() == list(range(1, 16))
    assert sites["class"].isna().all()
    assert all(each.shape == (5, 5) and each.min() == each.max() > 0 for each in under(sites, truth))
    others = [*sites.geometry, *(labels.geometry if labelled else ())]
    assert (np.sort(shapely.distance(sites.geometry.to_numpy()[:, None], others))[:, 1] >= 20).all()


def test_the_first_sites_of_a_new_scene_are_one_of_each_kind(striped):
    sites = sites_for(striped.scene, count=3)
    assert sorted(each[2, 2] for each in under(sites, striped.truth)) == [1, 2, 3]


def test_novel_ground_and_a_rare_class_get_early_sites_that_say_so(tmp_path):
    values, truth = (np.tile(each, (3, 1)) for each in striped_scene())
    values[:, 100:112, 40:52] += 3000
    truth[100:112, 40:52] = 4
    for row in (70, 150):
        values[0, row : row + 12, 5:17] += 500
        truth[row : row + 12, 5:17] = 5
    labels = striped_labels()
    labels.loc[len(labels)] = ["roof", pixel_box(70, 5, 12, 12)]
    sites = sites_for(write_raster(tmp_path / "scene.tif", values), labels.set_crs(CRS), count=4, side=5)
    reasons = {each.min(): reason for each, reason in zip(under(sites, truth), sites["reason"], strict=True)}
    assert reasons[4].startswith("Unlike any sample")
    assert "'roof'" in reasons[5]


def test_each_site_is_the_one_that_most_lowers_the_summed_distance():
    rng = np.random.default_rng(0)
    X, ground, area = rng.normal(size=(200, 1)), rng.permutation(200)[:, None] * [1, 1], np.full(200, 0.005)
    points = Points(X, ground, np.zeros(200, int))
    found = choose_sites(points, area, np.ones(200, bool), points[:3], np.ones(1), gap=1)
    placed = np.hstack([X, 0.3 * ground / ground.std()])
    distances, chosen = cdist(placed, placed), [0, 1, 2]
    for _ in range(12):
        sums = np.minimum(distances, distances[chosen].min(axis=0)).sum(axis=1)
        chosen.append(next(found).square)
        assert sums[chosen[-1]] == pytest.approx(sums.min(), rel=1e-5)


@pytest.mark.parametrize("side", [1, 4, 7])
def test_squares_describe_their_own_pixels(striped, side):
    scene = open_scene(striped.scene)
    found = squares.random_squares([scene], FeatureSet(scene.info.bands), side, 0, 1)
    assert len(found) == (61 - side) * (91 - side)
    for (row, col), corners, variance in zip(found.corner[:20], found.corners, found.variance, strict=False):
        pixels, half = striped.values[:, row : row + side, col : col + side], max(side // 2, 1)
        assert variance == pytest.approx(pixels.var(axis=(1, 2)))
        assert corners[3] == pytest.approx(pixels[:, -half:, -half:].mean(axis=(1, 2)))


def test_only_a_part_of_a_large_scene_is_read_and_threads_change_nothing(tmp_path, monkeypatch):
    scene = write_raster(tmp_path / "scene.tif", np.tile(striped_scene()[0], (12, 8)), tiled=True)
    monkeypatch.setattr(squares, "WINDOWS", 4)
    sizes, read = [], Scene.read
    monkeypatch.setattr(
        Scene, "read", lambda self, tile: sizes.append(np.prod(tile.shape)) or read(self, tile)
    )
    sites = sites_for(scene, threads=1)
    assert sum(sizes) < 720 * 720 / 2
    assert sites.equals(sites_for(scene, threads=2))


def test_a_sliver_of_data_among_nodata_is_found(tmp_path):
    values = np.zeros((4, 1500, 1500), "uint16")
    values[:, 1000:1060, 700:790] = striped_scene()[0]
    assert len(sites_for(write_raster(tmp_path / "scene.tif", values, nodata=0, tiled=True), count=9)) == 9


CONTROL = [GroundControlPoint(r, c, 15 + c / 1e4, 45 - r / 1e4) for r in (0, 60) for c in (0, 90)]


@pytest.mark.parametrize(
    "grid",
    [{"crs": None}, {"crs": "EPSG:4326", "gcps": CONTROL}],
    ids=["no georeferencing", "control points"],
)
def test_sites_come_back_to_their_pixels_on_a_scene_without_a_transform(tmp_path, grid):
    values, truth = striped_scene()
    scene = write_raster(tmp_path / "scene.tif", values, transform=None, **grid)
    sites = sites_for(scene, count=6).assign(**{"class": CLASSES * 2})
    samples = rsclass.extract_samples(scene, sites)
    assert np.bincount(samples.polygon).tolist() == [25] * 6
    assert len(set(zip(samples.polygon, truth[samples.row, samples.col], strict=True))) == 6


def test_several_scenes_share_the_sites(tmp_path, striped):
    east = write_raster(
        tmp_path / "east.tif", striped.values, transform=TRANSFORM @ Affine.translation(200, 0)
    )
    sites = suggest_sites([open_scene(striped.scene), open_scene(east)], None, None, SuggestOptions(count=12))
    assert 3 <= sites.within(pixel_box(0, 200, 60, 90)).sum() <= 9
