"""Scenes whose every pixel has a true class: a stand-in for the analyst's labels, and the error of a map.

``benchmarks.quality`` runs the methods. Classes are the truth's codes, and 0 is no class.
"""

import warnings
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import rasterio
from rasterio.errors import NotGeoreferencedWarning
from scipy import ndimage

import rsclass
from benchmarks.data import data_folder

warnings.filterwarnings("ignore", category=NotGeoreferencedWarning)

SQUARES = 10  # a class
GAP = 3  # pixels this near to a square are not scored
EDGE = 2  # pixels this near to another true class, or to none, are near an edge
ERRORS = ("overall", "class-averaged", "near an edge")


@dataclass(frozen=True)
class DenseScene:
    folder: str
    pattern: str = "scene.tif"
    truth_file: str = "truth.tif"

    @property
    def files(self) -> list[Path]:
        return sorted((data_folder() / self.folder).glob(self.pattern))

    @cached_property
    def bands(self) -> np.ndarray:
        """As (row, col, band), with NaN for nodata. The fourth of four bytes is a band, not alpha."""
        layers = []
        for path in self.files:
            with rasterio.open(path) as file:
                values = file.read(out_dtype="float32")
                layers.extend(np.where(values == file.nodata, np.nan, values))
        return np.dstack(layers)

    @cached_property
    def truth(self) -> np.ndarray:
        """0 where the class is unknown or a band has no data."""
        return read_codes(data_folder() / self.folder / self.truth_file) * ~np.isnan(self.bands).any(axis=2)

    @cached_property
    def near_edge(self) -> np.ndarray:
        size = 2 * EDGE + 1
        return ndimage.maximum_filter(self.truth, size) != ndimage.minimum_filter(self.truth, size)

    @property
    def side(self) -> int:
        """Of the analyst's squares, in pixels."""
        return 11 if self.truth.size > 300_000 else 5

    def square(self, row: int, col: int) -> np.ndarray:
        """The labels of one square, cut to the class at its centre."""
        reach, labels = self.side // 2, np.zeros_like(self.truth)
        window = np.s_[max(row - reach, 0) : row + reach + 1, max(col - reach, 0) : col + reach + 1]
        labels[window] = self.truth[window] * (self.truth[window] == self.truth[row, col])
        return labels

    def draw_squares(self, seed: int, count: int = SQUARES) -> np.ndarray:
        """Labels of ``count`` squares a class, centred at random inside the class."""
        rng, labels = np.random.default_rng(seed), np.zeros_like(self.truth)
        for code in np.unique(self.truth[self.truth > 0]):
            pixels = np.argwhere(self.truth == code)
            for row, col in rng.choice(pixels, min(count, len(pixels)), replace=False):
                labels |= self.square(row, col)
        return labels

    def write_labels(self, labels: np.ndarray, path: Path) -> Path:
        with rasterio.open(self.files[0]) as scene:
            grid = {key: scene.profile[key] for key in ("width", "height", "crs", "transform")}
        with rasterio.open(path, "w", driver="GTiff", count=1, dtype="uint8", nodata=0, **grid) as file:
            file.write(labels, 1)
        return path

    def rsclass_map(self, labels: np.ndarray, folder: Path, threads: int = 1, **options) -> np.ndarray:
        """The codes that rsclass maps when trained on ``labels``. ``options`` go to `rsclass.train`."""
        path = self.write_labels(labels, folder / "labels.tif")
        samples = rsclass.extract_samples(self.files, path, threads=threads)
        model = rsclass.train(samples, threads=threads, **options)
        return read_codes(
            rsclass.classify(self.files, model, folder / "map.tif", threads=threads, overwrite=True)
        )

    def errors(self, mapped: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """The ``ERRORS`` of a map in percent, on all true pixels that are clear of ``labels``."""
        scored = (self.truth > 0) & ~ndimage.maximum_filter(labels > 0, 2 * GAP + 1)
        wrong, truth = (mapped != self.truth)[scored], self.truth[scored]
        sizes = np.bincount(truth)
        by_class = np.bincount(truth, wrong)[sizes > 0] / sizes[sizes > 0]
        return 100 * np.array([wrong.mean(), by_class.mean(), wrong[self.near_edge[scored]].mean()])


DENSE_SCENES = {
    "NAIP fields": DenseScene("dense-truth/naip-fields"),
    "NAIP village": DenseScene("dense-truth/naip-village"),
    "S2GLC": DenseScene("dense-truth/s2glc"),
    "Vaihingen": DenseScene("dense-truth/vaihingen"),
    "North Carolina": DenseScene("nc-landsat7", "lsat7_2000_[1-5]0.tif", "strata.tif"),
    "Slovenia": DenseScene("slovenia-sentinel2", "*07-11.tif", "LULC_raster.tif"),
    "Indian Pines": DenseScene("indian-pines", "indian_pines.tif", "indian_pines_gt.tif"),
}


def read_codes(path) -> np.ndarray:
    with rasterio.open(path) as file:
        return file.read(1, masked=True).filled(0).astype(np.uint8)


def error_ratio(errors: np.ndarray, baseline: np.ndarray) -> np.ndarray:
    """The geometric mean of the scenes' ratios. Both arrays are (scene, draw, kind of error)."""
    return np.exp(np.log(errors.mean(axis=1) / baseline.mean(axis=1)).mean(axis=0))
