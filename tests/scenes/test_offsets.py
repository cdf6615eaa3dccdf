import pytest
import rasterio

from rsclass.errors import InputError
from tests.scenes.products import SENTINEL2_HEADER, band_files, corner, scene_of, sentinel2
from tests.scenes.test_deliveries import layers, write

CODES = ("B2", "B8", "B8A")
BANDS = "blue,nir,nir_narrow"


def headerless(folder, values):
    band_files(
        folder, {f"T33TVM_20230601T100031_{code}.tif": v for code, v in zip(CODES, values, strict=True)}
    )
    return folder


def test_the_offset_counts_and_not_the_baseline(tmp_path):
    early = sentinel2(tmp_path / "early", SENTINEL2_HEADER.replace("05.09", "02.14"))
    without = sentinel2(tmp_path / "without", SENTINEL2_HEADER.replace("BOA_ADD_OFFSET", "OTHER"))
    assert [corner(scene_of(folder))[0] for folder in (early, without)] == [200, 1200]


@pytest.mark.parametrize("dtype", ["uint16", "float32"])
def test_gdals_tags_state_the_offset(tmp_path, dtype):
    names = [f"{code}, central wavelength 1 nm" for code in CODES] + [
        "AOT, Aerosol",
        "SCL, Scene Classification",
    ]
    path = write(tmp_path / "export.tif", layers(1200, 1800, 1850, 7, 4, dtype=dtype), names=names)
    with rasterio.open(path, "r+") as file:
        file.update_tags(BOA_QUANTIFICATION_VALUE=10000, PROCESSING_LEVEL="Level-2A")
        for index in (1, 2, 3):
            file.update_tags(index, BOA_ADD_OFFSET=-1000)
    trained = scene_of(sentinel2(tmp_path / "safe"), bands=BANDS, calibrate=True).info
    assert corner(scene_of(path)) == [200, 800, 850]
    assert corner(scene_of(path).matched(trained)) == pytest.approx([0.02, 0.08, 0.085], abs=1e-6)


def test_an_unknown_offset_is_refused_until_it_is_stated(tmp_path):
    known = sentinel2(tmp_path / "safe")
    trained, bright = scene_of(known, bands=BANDS).info, headerless(tmp_path / "b", (1200, 1800, 1850))
    for source in (bright, write(tmp_path / "plain.tif", layers(1200, 1800, 1850))):
        with pytest.raises(InputError, match="sentinel2_offset=-1000"):
            scene_of(source).matched(trained)
        for offset in (0, -1000):
            assert corner(scene_of(source, sentinel2_offset=offset).matched(trained))[0] == 1200 + offset
    with pytest.raises(InputError, match="Train again"):
        scene_of(known).matched(scene_of(bright).info)
    assert corner(scene_of(bright).matched(scene_of(bright).info))[0] == 1200


def test_low_numbers_prove_that_there_is_no_offset(tmp_path):
    trained, dark = (
        scene_of(sentinel2(tmp_path / "safe"), bands=BANDS).info,
        headerless(tmp_path / "d", (200, 800, 850)),
    )
    assert corner(scene_of(dark).matched(trained)) == [200, 800, 850]
    assert corner(scene_of(dark, sentinel2_offset=-1000)) == [200, 800, 850]
