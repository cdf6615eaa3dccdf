import numpy as np
import pytest

from rsclass.errors import InputError
from tests.builders import write_raster
from tests.scenes.products import band_files, corner, ikonos, landsat8, liss3, scene_of, whole

BGRN = ["blue", "green", "red", "nir"]


@pytest.fixture
def stack(tmp_path):
    """Write a file whose bands hold the given constants."""

    def write(values, names=None):
        path = tmp_path / f"stack{len(list(tmp_path.iterdir()))}.tif"
        return write_raster(path, np.ones((1, 6, 6), "uint16") * np.uint16(values)[:, None, None], names)

    return write


@pytest.mark.parametrize("bands", ["2,3,4", ["2", "3", "4"], [2, 3, 4], "2-4", "Green, red,4", range(2, 5)])
def test_bands_are_picked_however_they_are_typed(stack, bands):
    assert corner(scene_of(stack([1, 2, 3, 4], BGRN), bands=bands)) == [2, 3, 4]


@pytest.mark.parametrize(
    ("bands", "message"), [("5", "no band 5"), ("0", "from 1"), ("swir", "blue, green"), ("red,3", "twice")]
)
def test_wrong_bands_are_refused(stack, bands, message):
    with pytest.raises(InputError, match=message):
        scene_of(stack([1, 2, 3, 4], BGRN), bands=bands)


def test_a_sensors_own_codes_pick_bands(tmp_path):
    assert scene_of(landsat8(tmp_path), bands="B05,b4").info.bands == ("nir", "red")


@pytest.mark.parametrize(
    ("descriptions", "names"),
    [
        (["Band 1 - Blue", "SR_B4 Red", "Near InfraRed", "SWIR 1"], ("blue", "red", "nir", "swir")),
        (["red edge", "red/green", "Band 3", None], ("red edge", "red/green", "band3", "band4")),
        (["LT5_1988_B1", "LT5_1988_B2", "LT5_1988_B3", "LT5_1988_B7"], ("B1", "B2", "B3", "B7")),
        (["x", "x", "red 2019", "red 2020"], ("band1", "band2", "red 2019", "red 2020")),
        (["B02", "B04", "B08", "B8A"], ("blue", "red", "nir", "nir_narrow")),
    ],
)
def test_descriptions_become_names(stack, descriptions, names):
    assert scene_of(stack([1, 2, 3, 4], descriptions)).info.bands == names


def test_users_name_bands(stack):
    info = scene_of(stack([1, 2, 3, 4]), band_names="blue,green,red,nir", bands="nir,red").info
    assert (info.bands, info.named) == (("nir", "red"), True)
    with pytest.raises(InputError, match="has 4 bands"):
        scene_of(stack([1, 2, 3, 4]), band_names="red,nir")


def test_permuted_descriptions_are_matched_by_name(stack):
    trained = scene_of(stack([1, 2, 3, 4], BGRN)).info
    assert corner(scene_of(stack([4, 1, 3, 2], ["NIR", "Blue", "Red", "Green"])).matched(trained)) == [
        1,
        2,
        3,
        4,
    ]


@pytest.mark.parametrize("pattern", ["Gewata{}B{}.tif", "lsat7_{}_{}0.tif", "{}_band_0{}_clip.tif"])
def test_band_files_of_another_date_match_in_any_order(tmp_path, pattern, caplog):
    first, second = (
        band_files(tmp_path, {pattern.format(year, n): n for n in (1, 2, 3, 7)}) for year in (2000, 2010)
    )
    assert corner(scene_of(second[::-1]).matched(scene_of(first).info)) == [1, 2, 3, 7]
    assert corner(scene_of(second).matched(scene_of(first, bands="4,2").info)) == [7, 2]
    assert not caplog.text
    with pytest.raises(InputError, match="expected"):
        scene_of(second[1:]).matched(scene_of(first[:3]).info)


def test_a_model_of_some_bands_applies_to_the_full_scene(stack):
    full = stack([1, 2, 3, 4, 5, 6])
    trained = scene_of(full, bands="1-5").info
    assert corner(scene_of(full).matched(trained)) == [1, 2, 3, 4, 5]
    assert corner(scene_of(full, bands="5,4,3,2,1").matched(trained)) == [1, 2, 3, 4, 5]
    assert corner(scene_of(stack([1, 2, 3, 4, 5])).matched(trained)) == [1, 2, 3, 4, 5]
    for other in (scene_of(full, bands="2-6"), scene_of(stack(range(1, 8)))):
        with pytest.raises(InputError, match="expected"):
            other.matched(trained)


def test_a_wrong_count_of_unnamed_bands_is_refused_until_bands_are_picked(stack):
    trained, five = scene_of(stack([1, 2, 3, 4])).info, stack([9, 1, 2, 3, 4])
    with pytest.raises(InputError, match=r"has 5 bands.*4 are expected"):
        scene_of(five).matched(trained)
    assert corner(scene_of(five, bands="2-5").matched(trained)) == [1, 2, 3, 4]


def test_a_wrong_set_is_refused(stack):
    with pytest.raises(InputError, match=r"swir.*blue"):
        scene_of(stack([1] * 4, [*BGRN[1:], "swir"])).matched(scene_of(stack([1] * 4, BGRN)).info)


def test_unnamed_bands_stand_for_named_ones_with_a_warning(stack, caplog):
    scene = scene_of(stack([1, 2, 3, 4])).matched(scene_of(stack([1] * 4, BGRN)).info)
    assert (list(scene.info.bands), corner(scene)) == (BGRN, [1, 2, 3, 4])
    assert "in this order" in caplog.text


def test_renamed_band_files_match_their_sensors_model(tmp_path):
    files = band_files(tmp_path, {f"clip_B{n}.tif": n for n in (10, 2, 4, 5)})
    trained = scene_of(landsat8(tmp_path / "product"), bands="1-4").info
    assert corner(scene_of(files).matched(trained)) == [2, 4, 5, 10]


def test_only_the_matched_bands_count_for_validity(tmp_path):
    files = band_files(tmp_path, {"B1.tif": 1, "B2.tif": 2, "B3.tif": np.eye(6) + 8}, nodata=9)
    assert whole(scene_of(files))[1].sum() == 30
    assert whole(scene_of(files).matched(scene_of(files, bands="1,2").info))[1].all()


def test_stacked_names_do_not_depend_on_the_files(tmp_path, stack):
    here, there = (
        scene_of(liss3(tmp_path / f"{tile}-may"), stack=[liss3(tmp_path / f"{tile}-oct"), stack([5], [tile])])
        for tile in ("dem_N45", "dem_N46")
    )
    assert here.info.bands[4:] == ("green_date2", "red_date2", "nir_date2", "swir_date2", "band1_stack2")
    assert corner(there.matched(here.info)) == corner(here)
    with pytest.raises(InputError, match="stack="):
        scene_of(tmp_path / "dem_N45-may").matched(here.info)


def test_swapped_stacks_are_refused(stack):
    scene, layers = stack([1, 2]), [stack([3], ["height"]), stack([4], ["slope"])]
    with pytest.raises(InputError, match="expected"):
        scene_of(scene, stack=layers[::-1]).matched(scene_of(scene, stack=layers).info)


def test_a_stack_that_bands_does_not_mention_is_kept(stack):
    assert corner(scene_of(stack([1, 2, 3]), stack=stack([7, 8]), bands="3,1")) == [3, 1, 7, 8]
    assert corner(scene_of(stack([1, 2, 3]), stack=stack([7, 8]), bands="3,5")) == [3, 8]


def test_known_mismatches_of_sensor_and_bit_depth_are_refused(tmp_path):
    trained = scene_of(ikonos(tmp_path / "eleven"), bands="green,red,nir").info
    with pytest.raises(InputError, match="sensor: LISS-III, not IKONOS"):
        scene_of(liss3(tmp_path / "liss")).matched(trained)
    with pytest.raises(InputError, match="bit depth: 8, not 11"):
        scene_of(ikonos(tmp_path / "eight", dtype="uint8")).matched(trained)
