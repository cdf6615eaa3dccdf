import numpy as np
import pytest

from benchmarks.data import FURTHER_SCENES, SCENES
from rsclass import extract_samples
from tests.builders import write_raster
from tests.label_builders import centre, frame

CORNERS = np.array([(row, col) for row in (10, 110, 210) for col in (10, 90, 170, 250)])


def groups_of(tmp_path, places, classes, values=None, radius=0):
    """The group of each of the distinct ``places``."""
    values = np.random.default_rng(0).normal(size=(3, 300, 300)) if values is None else values
    shapes = [centre(*place).buffer(radius) if radius else centre(*place) for place in places]
    labels = frame(*((f"c{k}", shape) for k, shape in zip(classes, shapes, strict=True)))
    samples = extract_samples(write_raster(tmp_path / "scene.tif", values.astype("float32")), labels)
    found = dict(zip(zip(samples.row, samples.col, strict=True), samples.group, strict=True))
    return np.array([found[tuple(place)] for place in places])


def random_places(rng, count, side):
    return np.column_stack(np.divmod(rng.choice(side * side, count, replace=False), side))


@pytest.mark.parametrize("radius", [0, 11])
@pytest.mark.parametrize("count", [2, 4, 10, 40])
@pytest.mark.parametrize("seed", range(2))
def test_random_points_in_fields_of_any_size_are_grouped_by_field(tmp_path, seed, count, radius):
    rng = np.random.default_rng(seed)
    places = np.vstack([corner + random_places(rng, count, rng.integers(8, 25)) for corner in CORNERS])
    field = np.arange(12).repeat(count)
    group = groups_of(tmp_path, places, field % 3, radius=radius)
    assert len(set(zip(field, group, strict=True))) == len(set(group)) <= 14


@pytest.mark.parametrize("count", [12, 100, 1000])
@pytest.mark.parametrize("side", [300, 100])
def test_scattered_points_stay_apart(tmp_path, count, side):
    places = 3 * random_places(np.random.default_rng(count), count, side // 3)
    assert len(set(groups_of(tmp_path, places, places[:, 1] * 3 // side))) == count


def test_a_few_clusters_are_found_among_scattered_points(tmp_path):
    rng = np.random.default_rng(0)
    scattered = 3 * random_places(rng, 100, 100) + 1
    places = np.vstack([*(corner + 2 * random_places(rng, 12, 5) for corner in CORNERS[:2]), scattered])
    group = groups_of(tmp_path, places, np.r_[[0] * 24, rng.integers(1, 4, 100)])
    assert (len(set(group[:24])), len(set(group[24:]))) == (2, 100)


@pytest.mark.parametrize(("gap", "fewest", "most"), [(4, 9, 24), (0, 400, 700)])
def test_points_all_over_a_scene_of_fields_are_grouped_only_if_they_keep_inside_them(
    tmp_path, gap, fewest, most
):
    rng = np.random.default_rng(0)
    values = rng.normal(0, 10, (3, 5, 3)).repeat(20, 1).repeat(33, 2) + rng.normal(size=(3, 100, 99))
    places = random_places(rng, 700, 99)
    places = places[(places % [20, 33] >= gap).all(axis=1)]
    assert fewest <= len(set(groups_of(tmp_path, places, places[:, 1] // 33, values))) <= most


def test_the_real_point_sets_are_scattered(data):
    for scene, groups in (SCENES["Rondonia"], 91), (FURTHER_SCENES["North Carolina points"], 555):
        assert len(set(scene.samples().group)) == groups
