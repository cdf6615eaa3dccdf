"""What is timed: standardised samples and pixels, and large scenes made from Gewata."""

from functools import cache

import numpy as np
import rasterio

import rsclass
from benchmarks.data import SCENES, RealScene, standardised, table
from rsclass.grid.tiles import Tile, Tiling
from rsclass.scenes.scene import open_scene

NOISY = RealScene("nc-landsat7", "lsat7_2000_[1-5]0.tif", "strata.tif", {"max_samples": 10**6})


def whole(files):
    with open_scene(files) as scene:
        return scene.read(Tile(0, 0, *scene.grid.shape))


def scene_case(scene, bands=slice(None), samples=None):
    """Samples, their classes, and the scene's pixels."""
    found, (values, valid) = scene.samples(), whole(scene.files)
    rows = np.random.default_rng(0).permutation(len(found))[:samples]
    X, pixels = standardised(found.X[rows][:, bands], values[bands][:, valid].T)
    return X, found.y[rows], pixels


def table_case(name):
    arrays = table(name)
    if name == "covtype_50k":
        X, pixels = standardised(arrays["X"][:40_000], arrays["X"][40_000:])
        return X, arrays["y"][:40_000] == 2, pixels
    X, pixels = standardised(arrays["X_train"], arrays["X_test"])
    return X, arrays["y_train"], pixels


SIX_SETS = {
    "Gewata": lambda: scene_case(SCENES["Gewata"], samples=33_765),
    "North Carolina, noisy": lambda: scene_case(NOISY, samples=50_000),
    "letter": lambda: table_case("letter"),
    "usps": lambda: table_case("usps"),
    "ijcnn1": lambda: table_case("ijcnn1"),
    "covtype, two classes": lambda: table_case("covtype_50k"),
}
OTHER_SCENES = {
    name: lambda scene=scene: scene_case(scene) for name, scene in SCENES.items() if name != "Gewata"
}
OTHER_SCENES["Gewata, 3 bands"] = lambda: scene_case(SCENES["Gewata"], slice(2, 5))


@cache
def repeated_gewata(folder, side=7000, layout="tiled", compress=None):
    """Gewata repeated to ``side`` pixels square, with noise so that no pixel repeats. Returns its files."""
    values = whole(SCENES["Gewata"].files)[0].astype(np.int16)
    with rasterio.open(SCENES["Gewata"].files[0]) as first:
        profile = {
            "crs": "EPSG:32636",
            "transform": first.transform,
            "height": side,
            "width": side,
            "dtype": "int16",
        }
    profile |= {"tiled": True, "blockxsize": 512, "blockysize": 512} if layout == "tiled" else {}
    groups = [[band] for band in range(6)] if layout == "band files" else [list(range(6))]
    files, rng = [], np.random.default_rng(0)
    for bands in groups:
        files.append(folder / f"{side}-{layout}-{compress}-B{'123457'[bands[0]]}.tif")
        with rasterio.open(files[-1], "w", count=len(bands), compress=compress, **profile) as out:
            for tile in Tiling((side, side), (512, side)):
                rows, cols = (
                    np.arange(*span) % size for span, size in zip(tile.ranges, values.shape[1:], strict=True)
                )
                part = values[bands][:, rows][:, :, cols]
                out.write(part + rng.integers(-5, 6, part.shape, np.int16), window=tile.ranges)
    return files


def gewata_model(path, **options):
    rsclass.train(SCENES["Gewata"].samples(), **options).save(path, overwrite=True)
    return path
