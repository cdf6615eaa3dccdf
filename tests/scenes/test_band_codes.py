from dataclasses import replace

import numpy as np
import pytest

from rsclass.errors import InputError
from tests.builders import write_raster
from tests.scenes.products import band_files, corner, scene_of

TM, OLI = (1, 2, 3, 4, 5, 7), (1, 2, 3, 4, 5, 6, 7)
L30 = ["B01", "B02", "B03", "B04", "B05", "B06", "B07", "B09", "B10", "B11"]
S30 = ["B01", "B02", "B03", "B04", "B05", "B06", "B07", "B08", "B8A", "B09", "B10", "B11", "B12"]


@pytest.fixture
def export(tmp_path):
    """Write one file in which each band holds its own number."""

    def write(numbers, pattern="SR_B{}", name="export", extra=()):
        names = [*map(pattern.format, numbers), *extra]
        values = np.ones((1, 4, 4), "uint16") * np.uint16([*numbers, *[99] * len(extra)])[:, None, None]
        return write_raster(tmp_path / f"{name}{len(list(tmp_path.iterdir()))}.tif", values, names)

    return write


def hls(folder, kind, codes):
    names = {f"HLS.{kind}.T10SEG.2020001T184500.v2.0.{code}.tif": n + 1 for n, code in enumerate(codes)}
    return band_files(folder / kind, names)


@pytest.mark.parametrize("pattern", ["SR_B{}", "B{}", "B0{}", "SR_B{}_median", "sr_band{}"])
def test_landsat_5_codes_are_not_taken_for_those_of_landsat_8(export, pattern):
    trained, landsat8 = scene_of(export(TM, pattern)).info, export(OLI, pattern)
    with pytest.raises(InputError, match=r"different sensors.*bands="):
        scene_of(landsat8).matched(trained)
    assert corner(scene_of(landsat8, bands="2-7").matched(trained)) == [2, 3, 4, 5, 6, 7]


def test_the_refusal_suggests_the_bands_and_the_wrong_ones_stay_refused(export):
    trained = scene_of(export(TM), bands="SR_B3,SR_B4").info
    for bands in ((), "SR_B3,SR_B4"):
        with pytest.raises(InputError, match="bands="):
            scene_of(export(OLI), bands=bands).matched(trained)
    with pytest.raises(InputError, match="probably SR_B4,SR_B5"):
        scene_of(export(OLI)).matched(trained)


def test_codes_match_where_the_layouts_or_the_sensors_agree(export):
    trained = scene_of(export(OLI), bands="SR_B5,SR_B4").info
    for other in (export(OLI[::-1]), export(OLI, extra=["QA_RADSAT"]), export(OLI[1:], extra=["ST_B10"])):
        assert corner(scene_of(other).matched(trained)) == [5, 4]


def test_product_ids_tell_equal_layouts_apart(export):
    trained = scene_of(export(OLI, "B{}", "LT05_")).info
    assert corner(scene_of(export(OLI, "B{}", "LE07_")).matched(trained)) == list(OLI)
    with pytest.raises(InputError, match="bands="):
        scene_of(export(OLI, "B{}", "LC08_")).matched(trained)


def test_hls_landsat_and_sentinel_are_matched_by_what_their_bands_measure(tmp_path):
    landsat, sentinel = hls(tmp_path, "L30", L30), hls(tmp_path, "S30", S30)
    trained = scene_of(landsat, bands="2-7").info
    assert corner(scene_of(sentinel).matched(trained)) == [2, 3, 4, 9, 12, 13]
    assert corner(scene_of(landsat).matched(scene_of(sentinel, bands="B4,B8A,B11").info)) == [4, 5, 6]
    assert corner(scene_of(sentinel, bands="B2,B3,B4,B8A,B11,B12").matched(trained)) == [2, 3, 4, 9, 12, 13]
    with pytest.raises(InputError, match="bands="):
        scene_of(landsat).matched(scene_of(sentinel, bands="B4,B5,B11").info)
    assert corner(scene_of(sentinel).matched(scene_of(landsat, bands="2-4").info)) == [2, 3, 4]


def test_the_codes_of_a_stack_are_checked_too(export):
    scene = export(OLI)
    with pytest.raises(InputError, match="bands="):
        scene_of(scene, stack=export(OLI)).matched(scene_of(scene, stack=export(TM)).info)


def test_a_model_without_a_layout_is_refused_only_where_the_codes_are_known_to_differ(export):
    landsat8 = export(OLI)
    with pytest.raises(InputError, match="bands="):
        scene_of(landsat8).matched(replace(scene_of(export(TM)).info, layouts=()))
    for scene, bands in ((export(OLI), "2-4"), (landsat8, "1-5,7")):
        trained = scene_of(landsat8, bands=bands)
        assert corner(scene_of(scene).matched(replace(trained.info, layouts=()))) == corner(trained)
