"""Simulated sensor products, and shorthands for reading scenes."""

import numpy as np

from rsclass.grid.tiles import Tile, Tiling
from rsclass.scenes.options import SceneOptions
from rsclass.scenes.scene import open_scene
from tests.builders import write_raster

IKONOS_HEADER = """Product Order Metadata
   Bits per Pixel per Band: 11 bits per pixel
Source Image ID: 1
Product Image ID: 000
Sun Angle Elevation: 30.0 degrees
Acquisition Date/Time: 2000-01-04 14:00 GMT
Source Image ID: 2
Product Image ID: 001
Sun Angle Elevation: 90.0 degrees
Acquisition Date/Time: 2012-07-05 14:00 GMT
Component ID: 0000000
Product Image ID: 000
Component ID: 0010000
Product Image ID: 001
"""
LISS3_HEADER = (
    "SatID= IRS-R2\nSensor= L3\nDateOfPass= 04-JAN-2019\nBitsPerPixel= 10\nSunElevationAtCenter =  30.0\n"
    + "".join(
        f"B{n}_Lmin= 0.0\nB{n}_Lmax= {top}\n" for n, top in zip("2345", (52, 47, 31.5, 7.5), strict=True)
    )
)
LANDSAT_HEADER = (
    "DATE_ACQUIRED = 2020-07-05\nSUN_ELEVATION = 30.0\nQUANTIZE_CAL_MAX_BAND_2 = 65535\n"
    "RADIANCE_MULT_BAND_10 = 3E-04\nRADIANCE_ADD_BAND_10 = 0.1\n"
    + "".join(f"REFLECTANCE_MULT_BAND_{n} = 2.0E-05\nREFLECTANCE_ADD_BAND_{n} = -0.1\n" for n in (2, 4, 5))
)
SENTINEL2_HEADER = (
    "<product><PRODUCT_START_TIME>2023-06-01T10:00:31.024Z</PRODUCT_START_TIME>"
    "<PROCESSING_BASELINE>05.09</PROCESSING_BASELINE>"
    '<BOA_QUANTIFICATION_VALUE unit="none">10000</BOA_QUANTIFICATION_VALUE>'
    + "".join(f'<BOA_ADD_OFFSET band_id="{n}">-1000</BOA_ADD_OFFSET>' for n in range(13))
    + "</product>"
)
FAST_HEADER = "".join(
    record.ljust(1536)
    for record in (
        f"{'PRODUCT ID =1':52}ACQUISITION DATE =19980401 \nSATELLITE =IRS 1D     SENSOR =LISS3      \n"
        "PIXELS PER LINE =    6 LINES PER BAND =    4/    4\n"
        "OUTPUT BITS PER PIXEL = 8 ACQUIRED BITS PER PIXEL = 7\nBANDS PRESENT =2345 \n"
        "GENERATING AGENCY =EUROMAP \n",
        "BIASES AND GAINS IN THE BAND ORDER AS ON THIS TAPE\n" + "   0.000000   25.500000\n" * 4,
        "GEOMETRIC DATA \nSUN ELEVATION ANGLE =30.0 \n",
    )
)


def scene_of(source, **options):
    return open_scene(source, SceneOptions.parse(options))


def whole(scene):
    return scene.read(Tile(0, 0, *scene.grid.shape))


def corner(scene):
    """The band values of the first pixel."""
    return whole(scene)[0][:, 0, 0].tolist()


def assert_same_in_tiles(scene, tile_shape):
    values, valid = whole(scene)
    for tile in Tiling(scene.grid.shape, tile_shape):
        rows, cols = tile.within(Tile(0, 0, *scene.grid.shape))
        part, found = scene.read(tile)
        assert np.array_equal(found, valid[rows, cols])
        assert np.array_equal(part[:, found], values[:, rows, cols][:, found])


def band_files(folder, values, dtype="uint16", **profile):
    """Write a file of one constant value under each name."""
    folder.mkdir(parents=True, exist_ok=True)
    return [write_raster(folder / name, np.full((6, 6), v, dtype), **profile) for name, v in values.items()]


def ikonos(folder, component="0000000", dtype="uint16"):
    bands = {"blu": 100, "grn": 110, "red": 120, "nir": 130, "pan": 9}
    band_files(folder, {f"po_7_{tag}_{component}.tif": v for tag, v in bands.items()}, dtype)
    (folder / "po_7_metadata.txt").write_text(IKONOS_HEADER)
    return folder


def liss3(folder, header=LISS3_HEADER, dtype="uint16"):
    band_files(folder, {f"BAND{n}.tif": 10 * n for n in (2, 3, 4, 5)}, dtype)
    (folder / "BAND_META.txt").write_text(header)
    return folder


def fast_format(folder):
    folder.mkdir(exist_ok=True)
    (folder / "n0o0y867.0fl").write_bytes(FAST_HEADER.encode())
    for value, letter in enumerate("mnop", 1):
        (folder / f"n0o0y867.0f{letter}").write_bytes(bytes([value]) * 24)
    return folder


def landsat8(folder, scene="LC08_L1TP_190028_20200705_20200913_02_T1"):
    bands = {"B2": 7000, "B4": 8000, "B5": 9000, "B8": 1, "B10": 20000, "QA_PIXEL": 21824, "SZA": 1}
    band_files(folder, {f"{scene}_{band}.TIF": v for band, v in bands.items()})
    (folder / f"{scene}_MTL.txt").write_text(LANDSAT_HEADER)
    return folder


def sentinel2(folder, header=SENTINEL2_HEADER):
    files = {
        "10m": {"B02": 1200, "B08": 1800, "TCI": 1},
        "20m": {"B02": 1, "B8A": 1850, "B11": 2100, "SCL": 4},
        "60m": {"B02": 1, "B8A": 1, "B09": 1900},
    }
    for size, bands in files.items():
        names = {f"T33TVM_20230601T100031_{band}_{size}.tif": v for band, v in bands.items()}
        band_files(folder / "GRANULE" / "L2A_T33TVM" / "IMG_DATA" / f"R{size}", names)
    band_files(folder / "GRANULE" / "L2A_T33TVM" / "QI_DATA", {"MSK_DETFOO_B02.tif": 1})
    (folder / "MTD_MSIL2A.xml").write_text(header)
    return folder
