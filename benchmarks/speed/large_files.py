"""Large simulated inputs, which are kept between runs in the folder that RSCLASS_INPUTS names."""

import os
import re
import tarfile
import zipfile
from functools import wraps
from pathlib import Path
from tempfile import TemporaryDirectory

import geopandas as gpd
import numpy as np
import rasterio
import shapely
from affine import Affine
from rasterio.io import MemoryFile

from benchmarks.data import SCENES, data_folder
from benchmarks.speed.cases import repeated_gewata

PRODUCT = "S2B_MSIL2A_20210122T133229_N0214_R081_T22HBD_20210122T155500.SAFE"
CRS, CORNER = "EPSG:32722", Affine.translation(199_980, 5_900_020)
METRES = {"B01": 60, "B02": 10, "B03": 10, "B04": 10, "B05": 20, "B06": 20, "B07": 20, "B08": 10}
METRES |= {"B8A": 20, "B09": 60, "B11": 20, "B12": 20, "SCL": 20}
BLOCKS = {10: 1024, 20: 640, 60: 192}
NOISE = 40  # with this much, a band takes a byte a pixel, as the product's manifest has it
REPEAT = 234, 246  # of Para's pixels; a whole number of 60 m pixels


def kept(suffix):
    """Turn ``write(path, *sizes)`` into ``make(folder, *sizes)``, which returns the path and writes once."""

    def decorate(write):
        @wraps(write)
        def make(folder, *sizes):
            folder = Path(os.environ.get("RSCLASS_INPUTS", folder))
            path = folder / ("-".join(map(str, (write.__name__, *sizes))) + suffix)
            if not path.exists():
                folder.mkdir(parents=True, exist_ok=True)
                write(unfinished := path.with_name(f"unfinished-{path.name}"), *sizes)
                unfinished.rename(path)
            return path

        return make

    return decorate


@kept(".zip")
def sentinel2(path, side):
    """A real product's headers around Para's pixels, repeated with noise, in ESA's blocks and levels."""
    headers, rng = data_folder() / "sentinel2-headers" / PRODUCT, np.random.default_rng(0)
    with rasterio.open(SCENES["Para Sentinel"].files[0]) as para:
        pixels = para.read()[:, : REPEAT[0], : REPEAT[1]] * 10_000 - 1000
    with zipfile.ZipFile(path, "w") as archive:
        for header in filter(Path.is_file, headers.rglob("*")):
            archive.write(header, header.relative_to(headers.parent))
        for number, (code, metres) in enumerate(METRES.items()):
            step, size = metres // 10, side * 10 // metres
            if code == "SCL":  # vegetation, and a few clouds
                band = np.full((size, size), 4, np.uint8)
                for row, col in rng.integers(0, size, (size**2 // 10**6, 2)):
                    band[row : row + 150, col : col + 200] = 9
            else:
                one = pixels[number].reshape(REPEAT[0] // step, step, -1, step).mean((1, 3)).astype(np.int16)
                band = np.pad(one, [(0, size - own) for own in one.shape], "wrap")
                band += rng.integers(-NOISE, NOISE + 1, band.shape, np.int16)
                band = band.clip(1).view(np.uint16)
            name = re.search(rf"GRANULE/[^\"]*_{code}_{metres}m.jp2", (headers / "manifest.safe").read_text())
            archive.writestr(f"{PRODUCT}/{name[0]}", _jpeg2000(band, metres))


def _jpeg2000(band, metres):
    profile = {"height": len(band), "width": len(band), "count": 1, "dtype": band.dtype, "crs": CRS}
    profile |= {"transform": CORNER @ Affine.scale(metres, -metres), "nbits": min(8 * band.itemsize, 15)}
    profile |= {"blockxsize": BLOCKS[metres], "blockysize": BLOCKS[metres], "resolutions": 5}
    with MemoryFile(ext="jp2") as file:
        with file.open(driver="JP2OpenJPEG", reversible=True, quality=100, **profile) as out:
            out.write(band, 1)
        return file.read()


@kept(".gpkg")
def sentinel2_labels(path, side):
    """Para's 25 polygons four times over, each in a repeat of its own, so that they lie all over the tile."""
    para, rng = SCENES["Para Sentinel"], np.random.default_rng(0)
    labels = gpd.read_file(para.labels).iloc[np.arange(100) % 25]
    with rasterio.open(para.files[0]) as scene:
        outlines = labels.affine_transform((~scene.transform).to_shapely()).clip_by_rect(0, 0, *REPEAT[::-1])
    across = side // max(REPEAT)
    repeats = np.column_stack(np.divmod(rng.choice(across**2, len(labels), replace=False), across))
    moved = map(shapely.affinity.translate, outlines, *(repeats * REPEAT[::-1]).T)
    placed = gpd.GeoSeries(list(moved), crs=CRS).affine_transform(
        (CORNER @ Affine.scale(10, -10)).to_shapely()
    )
    gpd.GeoDataFrame({"class": labels["class"].to_numpy()}, geometry=placed).to_file(path, layer="labels")


@kept(".tif")
def gewata(path, side, layout, compress):
    """`repeated_gewata` in "tiles" or in one "strip"."""
    blocks = {"tiled": True, "blockxsize": 512, "blockysize": 512} if layout == "tiles" else {"tiled": False}
    with TemporaryDirectory() as folder, rasterio.open(repeated_gewata(Path(folder), side)[0]) as source:
        profile = source.profile | {"blockysize": side, "compress": compress, "zlevel": 1} | blocks
        with rasterio.Env(GDAL_CACHEMAX=2**32), rasterio.open(path, "w", **profile) as out:
            out.write(source.read())


@kept(".zip")
def gewata_zip(path, side):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        _pack_bands(archive.write, side)


@kept(".tar.gz")
def gewata_tar(path, side):
    with tarfile.open(path, "w:gz", compresslevel=1) as archive:
        _pack_bands(archive.add, side)


def _pack_bands(add, side):
    with TemporaryDirectory() as folder:
        for band in repeated_gewata(Path(folder), side, "band files"):
            add(band, band.name)


@kept(".tif")
def speckled_map(path, side):
    """Four broad classes, with 15% of the pixels drawn at random: a patch for about every tenth pixel."""
    rng, shape = np.random.default_rng(0), (side, side)
    codes = np.where(rng.random(shape) < 0.15, rng.integers(1, 5, shape), np.arange(side) * 4 // side + 1)
    profile = {"height": side, "width": side, "count": 1, "dtype": "uint8", "tiled": True, "crs": CRS}
    with rasterio.open(path, "w", transform=CORNER @ Affine.scale(10, -10), **profile) as out:
        out.write(codes.astype(np.uint8), 1)
