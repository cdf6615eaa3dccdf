"""A scene: bands on one grid, read tile by tile."""

from pathlib import Path
from typing import Any, Self

import numpy as np

from rsclass.config.scenes import SceneOptions
from rsclass.errors import InputError
from rsclass.io.gdal import Raster, is_remote, shown
from rsclass.io.grid import Grid
from rsclass.samples import SceneInfo
from rsclass.tiling import Tile


class Scene:
    """Bands on one grid. Any thread may read it, and it can be pickled."""

    def __init__(self, sources: list[Any]) -> None:
        self._rasters = [Raster(source) for source in sources]
        self._nodata, dtypes = [], []
        for raster in self._rasters:
            with raster.borrowed() as dataset:
                self.grid, self.block_shape = Grid.of(dataset), dataset.block_shapes[0]
                self._nodata += dataset.nodatavals
                dtypes += dataset.dtypes
        self.dtype = np.result_type(np.float32, *dtypes)
        self.info = SceneInfo(Path(shown(sources[0])).stem, tuple(f"band{i + 1}" for i in range(len(dtypes))))
        self.remote = any(is_remote(source) for source in sources)
        self.files = tuple(shown(source) for source in sources)

    def read(self, tile: Tile) -> tuple[np.ndarray, np.ndarray]:
        return self._read(window=tile.ranges)

    def picture(self, longest: int) -> tuple[np.ndarray, np.ndarray]:
        step = -(-max(self.grid.shape) // longest)
        return self._read(out_shape=tuple(-(-size // step) for size in self.grid.shape))

    def _read(self, **where: Any) -> tuple[np.ndarray, np.ndarray]:
        parts = []
        for raster in self._rasters:
            with raster.borrowed() as dataset:
                parts.append(dataset.read(out_dtype=self.dtype, **where))
        values = np.concatenate(parts)
        valid = np.isfinite(values).all(0) & values.any(0)
        for band, nodata in zip(values, self._nodata, strict=True):
            valid &= band != nodata
        return values, valid

    def matched(self, info: SceneInfo) -> Self:
        if len(info.bands) != len(self.info.bands):
            raise InputError(f"The scene has {len(self.info.bands)} bands, not {len(info.bands)}.")
        return self

    def close(self) -> None:
        for raster in self._rasters:
            raster.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def open_scene(source: Any, options: SceneOptions | None = None) -> Scene:
    """Open a path, URL, folder, open dataset or sequence of band files."""
    return Scene(list(source) if isinstance(source, list | tuple) else [source])
