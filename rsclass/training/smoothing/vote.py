"""The vote that a model stores: its reach, and the guide that shows it the scene's edges."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from rsclass.base.jit import compiled
from rsclass.grid.tiles import Tile
from rsclass.scenes.features import FeatureSet
from rsclass.scenes.probes import read_features
from rsclass.scenes.scene import Scene
from rsclass.svm.blocks import PixelArray, Scaler, empty_block, fill_block
from rsclass.svm.kernel import dot
from rsclass.svm.simd import greater_of, lesser_of, store
from rsclass.training.options import LONGEST_REACH
from rsclass.training.smoothing.counting import AXES, LANES, LINE_MARGIN, count_votes

FITTED_PIXELS = 5000
FARTHEST = 1e6  # in the guide, so that fill values cannot overflow


def vote_margin(reach: int) -> int:
    """The pixels needed around a pixel for it to vote as in the whole raster."""
    return max(reach, LINE_MARGIN) if reach else 0


@dataclass(frozen=True)
class Vote:
    """Lets each pixel take the class of the neighbours within ``reach`` pixels that look like it.

    They are compared in the guide, ``(bands - origin) @ axes.T``: the first principal components of the
    standardised bands, in units of the median step between neighbouring pixels.
    """

    reach: int
    origin: tuple[float, ...]
    axes: tuple[tuple[float, ...], ...]

    @classmethod
    def fit(cls, reach: int, bands: FeatureSet, windows: Sequence[tuple[Scene, Tile]]) -> Self:
        """Fit the guide to some windows of the scenes."""
        pixels, steps = _pixels_and_steps(bands, windows)
        if not len(pixels):
            return cls(reach, (0.0,) * len(bands.bands), ((0.0,) * len(bands.bands),) * AXES)
        pixels = pixels.clip(*np.quantile(pixels, (0.01, 0.99), axis=0))
        origin = pixels.mean(axis=0)
        scale = np.divide(1, pixels.std(axis=0), out=np.zeros(len(origin)), where=np.ptp(pixels, axis=0) > 0)
        standardised = (pixels - origin) * scale
        components = np.linalg.eigh(standardised.T @ standardised)[1].T[::-1][:AXES]
        axes = np.pad(components * scale, ((0, AXES - len(components)), (0, 0)))
        lengths = np.linalg.norm(steps @ axes.T, axis=1) if len(steps) else np.zeros(1)
        axes /= np.median(lengths) or lengths.mean() or 1  # most steps are 0 in a scene that was enlarged
        return cls(reach, tuple(origin.tolist()), tuple(map(tuple, axes.tolist())))

    def is_sound(self, bands: int) -> bool:
        """Whether compiled code can trust it."""
        lengths = [len(each) for each in (self.origin, *self.axes)]
        return 0 <= self.reach <= LONGEST_REACH and lengths == [bands] * (1 + AXES)

    def guide(self, X: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
        """(axis, row, col) from rows of features, whose first are the bands."""
        guide, axes = np.empty((AXES, len(X) + -len(X) % LANES), np.float32), np.array(self.axes)
        scale = np.abs(axes).max(axis=0) + 1e-300  # so that bands of any size fit in float32
        scaler, block = Scaler(np.array(self.origin), scale), empty_block(len(scale), np.float32)
        _project(PixelArray.of(X), np.arange(len(X)), scaler, (axes / scale).astype(np.float32), block, guide)
        return guide[:, : len(X)].reshape(AXES, *shape)

    def __call__(self, index: np.ndarray, guide: np.ndarray, shares: bool = False) -> tuple[np.ndarray, ...]:
        """The winners and, if asked for, their ``shares``. 255 is nodata, which neither votes nor changes."""
        spacings: list[int] = []
        while remaining := self.reach - sum(spacings):
            spacings.append(min(2 ** len(spacings), remaining))
        index, guide = np.ascontiguousarray(index), np.ascontiguousarray(guide)
        results = index.copy(), np.ones(index.shape if shares else (0, 0), np.float32)
        count_votes(index, guide, np.array(spacings, np.int64), vote_margin(self.reach), *results)
        return results


def _pixels_and_steps(
    bands: FeatureSet, windows: Sequence[tuple[Scene, Tile]]
) -> tuple[np.ndarray, np.ndarray]:
    """Some valid pixels of the windows, and some differences between such pixels that share an edge."""
    pixels, steps = [], []
    for scene, window in windows:
        X, valid = read_features(scene, bands, window)
        every = valid.size * len(windows) // FITTED_PIXELS + 1
        rows, cols = (each[::every] for each in np.nonzero(valid))
        image = X.reshape(*window.shape, -1)
        pixels.append(image[rows, cols].astype(np.float64))
        for down, right in ((0, 1), (1, 0)):
            both = np.pad(valid, (0, 1))[rows + down, cols + right]
            steps.append(pixels[-1][both] - image[rows[both] + down, cols[both] + right])
    return np.concatenate(pixels), np.concatenate(steps)


@compiled
def _project(
    pixels: PixelArray,
    todo: np.ndarray,
    scaler: Scaler,
    axes: np.ndarray,
    block: np.ndarray,
    guide: np.ndarray,
) -> None:
    """BLAS would round a pixel differently in different tiles. NaN, as in nodata, becomes a number."""
    for start in range(0, len(todo), LANES):
        fill_block(block, pixels, todo[start : start + LANES], scaler)
        for axis in range(AXES):
            level = lesser_of(greater_of(dot(block, axes[axis]), -FARTHEST), FARTHEST)
            store(guide, axis * guide.shape[1] + start, level)
