import numpy as np
import pytest
import shapely
from affine import Affine
from scipy import ndimage

from rsclass import extract_samples
from tests.builders import TRANSFORM, pixel_box, striped_labels, write_raster
from tests.label_builders import centre, frame, ruler_scene

BOX = pixel_box(10, 10, 4, 4)


@pytest.fixture
def scene(tmp_path):
    return ruler_scene(tmp_path / "scene.tif")


@pytest.mark.parametrize(
    ("shapes", "groups"),
    [
        ([BOX, pixel_box(10, 14, 4, 4), pixel_box(14, 18, 2, 2)], 1),
        ([BOX, pixel_box(12, 12, 4, 4), BOX], 1),
        ([BOX, pixel_box(10, 15, 4, 4)], 2),
        ([shapely.MultiPolygon([BOX, pixel_box(30, 30, 4, 4)])], 2),
        ([centre(5, 5), centre(5, 5), centre(6, 6), centre(6, 8)], 2),
        ([BOX, centre(11, 11), centre(14, 14)], 1),
        ([shapely.MultiPoint([centre(1, 1), centre(19, 19)])], 2),
    ],
)
def test_what_touches_is_one_group_and_what_is_apart_is_not(scene, shapes, groups):
    samples = extract_samples(scene, frame(*[("a", shape) for shape in shapes], ("b", pixel_box(8, 8, 2, 4))))
    assert len(set(samples.group[samples.y == 1])) == groups
    assert len(set(samples.group)) == groups + 1


def test_groups_are_numbered_by_their_first_pixel(scene):
    _, first = np.unique(extract_samples(scene, striped_labels()[::-1]).group, return_index=True)
    assert len(first) == 15
    assert (np.diff(first) > 0).all()


@pytest.mark.parametrize("cap", [200_000, 3000])
def test_raster_regions_are_whole_across_tiles(tmp_path, cap):
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(1100, 1100)), 4)
    codes = ((noise > 0.1) + 2 * (noise < -0.1)).astype("uint8")
    codes[1000:1050, 1000:1050] = np.eye(50)  # joined only through the corner where four tiles meet
    scene = ruler_scene(tmp_path / "scene.tif", codes.shape)
    samples = extract_samples(scene, write_raster(tmp_path / "codes.tif", codes, nodata=0), max_samples=cap)
    regions = sum(ndimage.label(codes == code, np.ones((3, 3)))[0] * 10_000 ** (code - 1) for code in (1, 2))
    expected = regions[samples.row, samples.col]
    assert (
        len(set(zip(expected, samples.group, strict=True))) == len(set(expected)) == len(set(samples.group))
    )


def test_a_region_that_spans_the_scene_is_cut_but_a_small_one_is_not(tmp_path, scene):
    codes = np.ones((60, 90), "uint8")
    codes[10:20, 10:20] = 2
    samples = extract_samples(scene, write_raster(tmp_path / "codes.tif", codes))
    assert [len(set(samples.group[samples.y == code])) for code in (1, 2)] == [24, 1]
    assert "held out in pieces" in samples.notes[0]
    assert len(samples.outlines) == 25


@pytest.mark.parametrize(("height", "groups"), [(30, 6), (10, 2)])
def test_only_wall_to_wall_parcels_are_held_out_though_they_touch(scene, height, groups):
    rows = [
        (name, pixel_box(top, left, height, 30))
        for name, top in (("a", 0), ("b", 30))
        for left in (0, 30, 60)
    ]
    assert len(set(extract_samples(scene, frame(*rows)).group)) == groups


@pytest.mark.parametrize("second", ["same file", "other classes", "raster"])
def test_the_same_ground_shares_a_group_across_scenes(tmp_path, scene, second):
    coarse = TRANSFORM @ Affine.translation(30, 0) @ Affine.scale(2)
    other = {"scene": ruler_scene(tmp_path / "other.tif", (30, 45), transform=coarse)}
    if second == "other classes":
        other["labels"] = striped_labels()[::-1].replace({"class": {"forest": "burnt", "water": "crop"}})
    if second == "raster":
        codes = np.zeros((30, 45), "uint8")
        codes[np.arange(30) % 6 == 2, 6:9] = codes[np.arange(30) % 6 == 2, 21:24] = 9
        other["labels"] = write_raster(tmp_path / "codes.tif", codes, transform=coarse)
    samples = extract_samples([{"scene": scene}, other], striped_labels())
    site = (samples.ground // [12, 30]) @ [3, 1]
    assert len(set(zip(site, samples.group, strict=True))) == len(set(samples.group)) == 15
    assert len(set(samples.group[samples.scene == 1])) == 10
    names = np.array(samples.legend.names)[samples.class_index]
    assert (samples.outlines["class"].to_numpy()[samples.polygon] == names).all()


def test_two_dates_of_wall_to_wall_labels_do_not_chain_into_one_group(tmp_path, scene):
    stripes = np.indices((60, 90), "uint8") // 10 % 2 + 1
    entries = [{"scene": scene, "labels": write_raster(tmp_path / f"{i}.tif", stripes[i])} for i in (0, 1)]
    first, second = extract_samples(entries).group.reshape(2, -1)
    assert (first == second).all()
    assert len(set(first)) == 24
