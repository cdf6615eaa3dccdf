import json
import pickle
import shutil
import tarfile
from contextlib import contextmanager

import numpy as np
import pytest
import rasterio
import rasterio.shutil
from affine import Affine

import rsclass
from rsclass.errors import InputError
from rsclass.io.gdal import Raster
from rsclass.io.input_files import is_input
from rsclass.io.inputs import tracking_inputs
from rsclass.jobs.batch.fingerprints import versions
from rsclass.scenes.info import SceneInfo
from rsclass.scenes.options import SceneOptions
from rsclass.scenes.scene import open_scene, remembered_options
from rsclass.training.model_file import MIGRATIONS
from tests.builders import write_raster
from tests.scenes.products import (
    IKONOS_HEADER,
    LANDSAT_HEADER,
    LISS3_HEADER,
    assert_same_in_tiles,
    band_files,
    corner,
    ikonos,
    landsat8,
    liss3,
    scene_of,
    sentinel2,
    whole,
)

UTM = Affine(10, 0, 500000, 0, -10, 5000000)


def layers(*values, dtype="uint16"):
    return np.array(values, dtype)[:, None, None] * np.ones((6, 6), dtype)


def write(path, values, transform=UTM, names=None, **profile):
    path.parent.mkdir(exist_ok=True)
    with rasterio.open(
        path, "w", "GTiff", *values.shape[::-1], "EPSG:32633", transform, values.dtype, **profile
    ) as file:
        file.write(values)
        file.descriptions = names or file.descriptions
    return path


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar"])
@pytest.mark.parametrize("product", [landsat8, sentinel2, liss3, ikonos])
def test_an_archive_equals_its_folder(tmp_path, monkeypatch, kind, product):
    folder = product(tmp_path / "top" / "x.SAFE")
    shutil.make_archive(tmp_path / "my packed", kind, tmp_path / "top")
    monkeypatch.chdir(tmp_path)
    (archive,) = tmp_path.glob("my*")
    packed, plain = scene_of(archive.name, calibrate=True), scene_of(folder, calibrate=True)
    monkeypatch.chdir(folder)
    assert packed.info == plain.info
    assert corner(pickle.loads(pickle.dumps(packed))) == corner(plain)
    assert list(tmp_path.glob("my*")) == [archive]


def test_files_in_an_archive_can_be_named_and_find_their_header(tmp_path):
    archive = shutil.make_archive(tmp_path / "p", "zip", liss3(tmp_path / "p"))
    for start in (f"{archive}/", f"/vsizip/{archive}/", f"zip://{archive}!/"):
        assert scene_of([f"{start}BAND{n}.tif" for n in (2, 3, 4, 5)]).info.date == "2019-01-04"
    with pytest.raises(InputError, match="does not exist"):
        scene_of(f"{archive}/BAND9.tif")


def test_an_archive_is_an_input_and_has_a_version(tmp_path):
    archive = tmp_path / shutil.make_archive(tmp_path / "p", "tar", liss3(tmp_path / "p"))
    with tracking_inputs():
        files = scene_of(archive).files
        assert is_input(archive)
    assert {version.split()[0] for file in files for version in versions(file, set())} == {"p.tar"}


def test_an_unfinished_download_is_refused(tmp_path):
    for kind in ("zip", "tar"):
        archive = tmp_path / shutil.make_archive(tmp_path / "p", kind, liss3(tmp_path / "p"))
        with tarfile.open(shutil.make_archive(tmp_path / "q", "tar", tmp_path / "p")) as tar:
            cut = tar.getmembers()[2].offset_data + 9 if kind == "tar" else 700
        archive.write_bytes(archive.read_bytes()[:cut])
        with pytest.raises(InputError, match="download complete"):
            scene_of(archive)


def test_a_product_is_found_from_above_and_by_its_header(tmp_path):
    safe = sentinel2(tmp_path / "download" / "S2A_x.SAFE")
    write(tmp_path / "download" / "result" / "map.tif", layers(1))
    (tmp_path / "zips").mkdir()
    shutil.make_archive(tmp_path / "zips" / "S2A_x", "zip", safe.parent, safe.name)
    for source in (safe.parent, safe / "MTD_MSIL2A.xml", tmp_path / "zips"):
        assert corner(scene_of(source)) == corner(scene_of(safe))


def test_thermal_is_left_out_unless_asked_for_or_trained_on(tmp_path):
    folder = landsat8(tmp_path)
    assert scene_of(folder).info.bands == ("blue", "red", "nir")
    asked = scene_of(folder, bands="red,thermal").info
    assert corner(scene_of(folder).matched(asked)) == [8000, 20000]
    export = write(tmp_path / "e" / "e.tif", layers(1, 2, 3), names=("SR_B4", "SR_B5", "ST_B10"))
    assert scene_of(export).info.bands == ("SR_B4", "SR_B5")


def test_collection_1_surface_reflectance_ignores_the_level_1_factors(tmp_path):
    name = "LC08_L1TP_190028_20170705_20170716_01_T1"
    band_files(tmp_path, {f"{name}_sr_band{n}.tif": 200 * n for n in (2, 4)}, "int16")
    (tmp_path / f"{name}_MTL.txt").write_text(LANDSAT_HEADER)
    assert corner(scene_of(tmp_path, calibrate=True)) == pytest.approx([0.04, 0.08])


@pytest.mark.parametrize(
    ("called", "sensor"), [("L3", "LISS-III"), ("AWIF", "AWiFS"), ("L4FX", "LISS-IV"), ("MX", None)]
)
def test_the_header_tells_the_indian_sensors_apart(tmp_path, called, sensor):
    assert scene_of(liss3(tmp_path, LISS3_HEADER.replace("L3", called))).info.sensor == sensor


def test_geoeye_is_not_calibrated_as_ikonos(tmp_path):
    (ikonos(tmp_path) / "po_7_metadata.txt").write_text("Sensor Name: GeoEye-1\n" + IKONOS_HEADER)
    assert scene_of(tmp_path).info.sensor == "GeoEye-1"
    with pytest.raises(InputError, match="cannot calibrate this GeoEye-1"):
        scene_of(tmp_path, calibrate=True)


def test_ikonos_in_one_file_equals_its_band_files(tmp_path):
    write(tmp_path / "one" / "po_7_bgrn_0000000.tif", layers(100, 110, 120, 130))
    write(tmp_path / "one" / "po_7_pan_0000000.tif", layers(9))
    (tmp_path / "one" / "po_7_metadata.txt").write_text(IKONOS_HEADER)
    one, four = (scene_of(folder, calibrate=True) for folder in (tmp_path / "one", ikonos(tmp_path / "four")))
    assert (one.info, corner(one)) == (four.info, corner(four))


def test_planetscope_is_calibrated_and_finds_its_mask(tmp_path):
    start = "20230601_101010_12_2479_3B"
    write(tmp_path / "sr" / f"{start}_AnalyticMS_SR_8b_clip.tif", layers(*range(100, 900, 100)))
    write(tmp_path / "sr" / f"{start}_udm2_clip.tif", layers(0, 0, 0, 0, 0, 1, 90, 0, dtype="uint8"))
    scene = scene_of(tmp_path / "sr", calibrate=True, bands="red,nir", keep_clouds=True)
    assert corner(scene) == pytest.approx([0.06, 0.08])
    assert not whole(scene_of(tmp_path / "sr"))[1].any()
    write(tmp_path / "dn" / f"{start}_AnalyticMS.tif", layers(1000, 1000, 1000, 1000))
    factors = (f"<ps:reflectanceCoefficient>{n}e-05</ps:reflectanceCoefficient>" for n in (2, 3, 4, 5))
    (tmp_path / "dn" / f"{start}_AnalyticMS_metadata.xml").write_text("".join(factors))
    assert corner(scene_of(tmp_path / "dn", calibrate=True)) == pytest.approx([0.02, 0.03, 0.04, 0.05])


def test_hls_as_a_list_is_named_scaled_and_masked(tmp_path):
    bands = {"B04": 400, "B05": 3000, "B10": 2000, "Fmask": 2, "SZA": 1}
    files = band_files(tmp_path, {f"HLS.L30.T33TWK.2023150T095031.v2.0.{b}.tif": v for b, v in bands.items()})
    scene = scene_of(files, calibrate=True, keep_clouds=True)
    assert (scene.info.bands, corner(scene)) == (("red", "nir"), pytest.approx([0.04, 0.3]))
    assert not whole(scene_of(files))[1].any()


@pytest.mark.parametrize("seed", range(3))
def test_earth_engine_tiles_are_one_scene(tmp_path, seed):
    rng = np.random.default_rng(seed)
    values, side = rng.uniform(1, 2, (3, 50, 70)).astype("float32"), int(rng.integers(20, 45))
    for row in range(0, 50, side):
        for col in range(0, 70, side):
            part, place = values[:, row : row + side, col : col + side], UTM @ Affine.translation(col, row)
            last = write(tmp_path / f"a&b-{row:010}-{col:010}.tif", part, place, ("B2", "B3", "B4"))
    last.unlink()
    for source in (tmp_path, f"{tmp_path}/*.tif"):
        scene = pickle.loads(pickle.dumps(scene_of(source)))
        found, valid = whole(scene)
        assert (scene.info.name, scene.info.bands, scene.grid.transform) == ("a&b", ("B2", "B3", "B4"), UTM)
        assert valid.sum() == 50 * 70 - part[0].size
        assert np.array_equal(found[:, valid], values[:, valid])
        assert set(scene.files) == set(map(str, tmp_path.iterdir()))
        assert_same_in_tiles(scene, (16, 16))


@pytest.mark.parametrize(
    ("dtype", "void", "nodata"), [("uint16", 0, 0), ("float32", np.nan, None), ("int16", -9999, None)]
)
def test_empty_bands_are_left_out_but_nearly_empty_ones_are_not(tmp_path, dtype, void, nodata):
    values = layers(10, void, 30, 40, dtype=dtype)
    gappy = write(tmp_path / "gappy.tif", values, nodata=nodata)
    trained, full = scene_of(gappy).info, write(tmp_path / "full.tif", layers(10, 20, 30, 40))
    assert trained.bands == ("band1of4", "band3of4", "band4of4")
    assert corner(scene_of(full).matched(trained)) == corner(scene_of(gappy).matched(trained)) == [10, 30, 40]
    with pytest.raises(InputError, match="no data at all in band2"):
        scene_of(gappy).matched(scene_of(full).info)
    values[1, -1, -1] = 5
    assert len(scene_of(write(tmp_path / "nearly.tif", values, nodata=nodata)).info.bands) == 4


@pytest.mark.parametrize("name", ["cube.nc", "cube.zarr"])
def test_each_variable_is_a_band(tmp_path, name):
    values = np.random.default_rng(0).integers(1, 99, (3, 6, 7), "int16")
    options = {"driver": "netCDF"} if name.endswith("nc") else {"driver": "Zarr", "single_array": "NO"}
    rasterio.shutil.copy(write_raster(tmp_path / "s.tif", values), tmp_path / name, **options)
    scene = scene_of(tmp_path / name)
    assert np.array_equal(whole(scene)[0], values)
    assert scene.grid.transform == scene_of(tmp_path / "s.tif").grid.transform


def test_a_time_axis_gives_dates_with_their_own_clouds(tmp_path):
    # GDAL writes no time axis, so this Zarr store is written by hand.
    store, cube = tmp_path / "cube.zarr", np.ones((2, 6, 6), "<u2")
    arrays = {
        "red": cube * [[[100]], [[900]]],
        "nir": cube * [[[300]], [[900]]],
        "SCL": cube * [[[4]], [[9]]],
    }
    for name, values in arrays.items():
        (store / name).mkdir(parents=True)
        layout = {"shape": cube.shape, "chunks": cube.shape, "dtype": "<u2", "order": "C", "zarr_format": 2}
        (store / name / ".zarray").write_text(
            json.dumps(layout | dict.fromkeys(("compressor", "filters", "fill_value")))
        )
        (store / name / "0.0.0").write_bytes(values.astype("<u2").tobytes())
    (store / ".zgroup").write_text('{"zarr_format": 2}')
    scene = scene_of(store, bands="red,nir")
    assert scene.info.bands == ("red_date1", "nir_date1", "red_date2", "nir_date2")
    assert corner(scene) == [100, 300, 100, 300]
    assert corner(scene_of(rsclass.composite(store, tmp_path / "median.tif", bands="red,nir").path)) == [
        100,
        300,
    ]


def test_a_model_of_format_1_reads_products_as_it_was_trained(tmp_path):
    folder = liss3(tmp_path, LISS3_HEADER.replace("L3", "AWIF"))
    stored = {"name": "x", "bands": ("green", "red", "nir", "swir"), "named": True, "sensor": "LISS-III"}
    trained = SceneInfo(**MIGRATIONS[1]({"scene": stored})["scene"])
    scene = open_scene(folder, remembered_options(SceneOptions(), trained))
    assert corner(scene.matched(trained)) == [20, 30, 40, 50]
    with pytest.raises(InputError, match="AWiFS, not LISS-III"):
        scene_of(folder).matched(scene_of(liss3(tmp_path / "other")).info)


def test_the_cloud_masks_of_level_1c_and_of_a_planet_composite_are_found(tmp_path):
    granule = tmp_path / "x.SAFE" / "GRANULE" / "L1C_T33TVM"
    granule.mkdir(parents=True)
    write(granule / "IMG_DATA" / "T33TVM_20230601T100031_B02.tif", layers(500))
    write(granule / "QI_DATA" / "MSK_CLASSI_B00.tif", layers(1, 0, 0, dtype="uint8"))
    write(tmp_path / "order" / "composite.tif", layers(1, 2, 3, 4))
    write(tmp_path / "order" / "composite_udm2.tif", layers(0, 0, 0, 0, 0, 1, 90, 0, dtype="uint8"))
    for folder in (tmp_path / "x.SAFE", tmp_path / "order"):
        assert not whole(scene_of(folder))[1].any()
        assert whole(scene_of(folder, keep_clouds=True))[1].all()


def test_empty_bands_are_found_among_many_in_a_few_reads(tmp_path, monkeypatch):
    values = np.random.default_rng(0).random((300, 20, 20), np.float32)
    values[:, 10, 10] = values[7] = np.nan
    path, reads, borrowed = write_raster(tmp_path / "cube.tif", values), [], Raster.borrowed

    class Counting:
        def __init__(self, dataset):
            self.dataset = dataset

        def __getattr__(self, name):
            reads.append(name == "read")
            return getattr(self.dataset, name)

    @contextmanager
    def counting(raster):
        with borrowed(raster) as dataset:
            yield Counting(dataset)

    monkeypatch.setattr(Raster, "borrowed", counting)
    assert scene_of(path).info.bands == tuple(f"band{n}of300" for n in range(1, 301) if n != 8)
    assert 0 < sum(reads) < 10
