import shutil

import pytest

from rsclass.errors import InputError
from tests.scenes.products import (
    band_files,
    corner,
    fast_format,
    ikonos,
    landsat8,
    liss3,
    scene_of,
    sentinel2,
    whole,
)


@pytest.mark.parametrize("listed", [None, "*.tif", "*"])
@pytest.mark.parametrize(
    ("product", "bands"),
    [
        (ikonos, {"blue": 100, "green": 110, "red": 120, "nir": 130}),
        (liss3, {"green": 20, "red": 30, "nir": 40, "swir": 50}),
    ],
)
def test_bands_come_in_spectral_order_from_a_folder_or_a_glob(tmp_path, product, bands, listed):
    folder = product(tmp_path)
    scene = scene_of(sorted(folder.glob(listed)) if listed else folder)
    assert list(zip(scene.info.bands, corner(scene), strict=True)) == list(bands.items())


def test_landsat_leaves_out_thermal_pan_and_quality(tmp_path):
    for source in (landsat8(tmp_path), str(tmp_path / "*.TIF")):
        scene = scene_of(source)
        assert scene.info.bands == ("blue", "red", "nir")
        assert corner(scene) == [7000, 8000, 9000]
        assert (scene.info.sensor, scene.info.date, scene.info.bits) == ("Landsat OLI", "2020-07-05", 16)


def test_sentinel2_takes_each_band_at_its_finest_and_removes_the_offset(tmp_path):
    scene = scene_of(sentinel2(tmp_path))
    assert scene.info.bands == ("blue", "nir", "nir_narrow", "vapour", "swir")
    assert corner(scene) == [200, 800, 850, 900, 1100]


def test_bare_sentinel2_names_are_known_by_b8a(tmp_path):
    band_files(tmp_path, {"B8A.tif": 3, "B11.tif": 4, "B08.tif": 2, "B02.tif": 1})
    assert corner(scene_of(tmp_path)) == [1, 2, 3, 4]


def test_fast_format_is_liss3_and_its_date_is_year_day_month(tmp_path):
    scene = scene_of(fast_format(tmp_path))
    assert (scene.info.bands, scene.info.date) == (("green", "red", "nir", "swir"), "1998-01-04")
    assert corner(scene) == [1, 2, 3, 4]


def test_a_product_is_found_in_the_folder_that_it_was_unpacked_to(tmp_path):
    liss3(tmp_path / "203660011")
    assert scene_of(tmp_path).info.name == "203660011"


@pytest.mark.parametrize(
    "fill",
    [
        lambda folder: [ikonos(folder), ikonos(folder, "0010000")],
        lambda folder: [liss3(folder / "march"), liss3(folder / "june")],
        lambda folder: [landsat8(folder), landsat8(folder, "LC08_L1TP_190028_20210705_20210913_02_T1")],
        lambda folder: [liss3(folder), ikonos(folder)],
        lambda folder: band_files(folder, {f"{year}_B{n}.tif": 1 for year in (1999, 2002) for n in (1, 2)}),
    ],
)
def test_several_scenes_are_never_stacked_as_one(tmp_path, fill):
    fill(tmp_path)
    with pytest.raises(InputError, match="several scenes"):
        scene_of(tmp_path)


def test_a_folder_of_plain_band_files_leaves_out_the_labels(tmp_path, caplog):
    band_files(tmp_path, {"siteB10.tif": 10, "siteB2.tif": 2, "siteB1.tif": 1, "labels.tif": 7})
    scene = scene_of(tmp_path)
    assert (scene.info.bands, corner(scene)) == (("B1", "B2", "B10"), [1, 2, 10])
    assert "labels.tif" in caplog.text


def test_files_numbered_like_liss3_are_not_taken_for_it(tmp_path):
    band_files(tmp_path, {f"BAND{n}.tif": n for n in range(1, 6)})
    scene = scene_of(tmp_path)
    assert (scene.info.sensor, corner(scene)) == (None, [1, 2, 3, 4, 5])


def test_unclear_and_empty_folders_are_refused(tmp_path):
    with pytest.raises(InputError, match="holds no raster"):
        scene_of(tmp_path)
    band_files(tmp_path, {"height.tif": 1, "labels.tif": 2})
    with pytest.raises(InputError, match="List the band files"):
        scene_of(tmp_path)


def test_a_missing_band_file_is_named(tmp_path, caplog):
    (liss3(tmp_path) / "BAND5.tif").unlink()
    assert scene_of(tmp_path).info.bands == ("green", "red", "nir")
    assert "no file for swir" in caplog.text


def test_any_characters_in_paths(tmp_path):
    folder = ikonos(tmp_path / "Été [2] #1 & 100% 地図!")
    scene = scene_of(folder)
    assert (corner(scene), scene.info.date) == ([100, 110, 120, 130], "2000-01-04")


@pytest.mark.parametrize(
    ("folder", "count", "missing"),
    [
        ("gewata-landsat7", 6, 0),
        ("nc-landsat7", 6, 81_535),
        ("para-landsat5", 6, 0),
        ("indian-pines", 200, 0),
    ],
)
def test_real_folders(data, folder, count, missing):
    values, valid = whole(scene_of(data / folder))
    assert (len(values), (~valid).sum()) == (count, missing)


@pytest.mark.parametrize("source", ["chiapas-landsat7", "slovenia-sentinel2", "slovenia-sentinel2/S2*.tif"])
def test_real_folders_of_several_dates_are_refused(data, source):
    with pytest.raises(InputError, match="several scenes"):
        scene_of(data / source)


def test_real_headers_describe_clips(data, tmp_path):
    shutil.copy(data / "irs-liss3-headers/resourcesat2a-liss3/BAND_META.txt", liss3(tmp_path / "a"))
    shutil.copy(data / "ikonos-metadata/po_metadata.txt", ikonos(tmp_path / "b") / "po_7_metadata.txt")
    folders = [tmp_path / "a", tmp_path / "b", data / "irs-liss3-headers/irs1d-fast"]
    found = [(info.sensor, info.date, info.bits) for info in (scene_of(folder).info for folder in folders)]
    assert found == [
        ("LISS-III", "2019-09-30", 10),
        ("IKONOS", "2012-06-01", 11),
        ("LISS-III", "1998-08-11", 8),
    ]
