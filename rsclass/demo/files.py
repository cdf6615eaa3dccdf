"""Writing a simulated scene's rasters and polygons."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import shapely
from affine import Affine
from rasterio.crs import CRS
from rasterio.io import MemoryFile
from rasterio.warp import transform

from rsclass.grid.grid import Grid, apply_transform
from rsclass.grid.shapes import transform_shapes
from rsclass.io.vector_style import VectorStyle
from rsclass.io.vector_writer import write_features

NOTICE = "Simulated by rsclass. It shows no real place."


UTM_ZONE = 44


_CORNER = (300_000, 3_250_000)  # a plain in northern India, where LISS-III is at home


def simulated_grid(shape: tuple[int, int], pixel: float, col: int = 0) -> Grid:
    """A north-up UTM grid that starts ``col`` pixels east of the landscape's corner."""
    placed = Affine(pixel, 0, _CORNER[0] + col * pixel, 0, -pixel, _CORNER[1])
    return Grid(*shape, placed, CRS.from_epsg(32600 + UTM_ZONE))


def map_coordinates(grid: Grid, col: float, row: float) -> dict[str, float]:
    """A place on the grid as ``MapX``, ``MapY``, ``Lon`` and ``Lat``."""
    x, y = apply_transform(grid.transform, col, row)
    (lon,), (lat,) = transform(grid.crs, "EPSG:4326", [x], [y])
    return {"MapX": x, "MapY": y, "Lon": lon, "Lat": lat}


def write_bands(
    path: Path,
    grid: Grid,
    values: np.ndarray,
    names: Sequence[str] = (),
    tags: Mapping[str, str] | None = None,
) -> None:
    """Write (band, row, col) ``values`` as a GeoTIFF. As in delivered products, no nodata is declared."""
    layout = {"count": len(values), "dtype": values.dtype, "compress": "deflate", "photometric": "minisblack"}
    # Through memory, because GDAL does not raise for every failed write to disk.
    with MemoryFile() as memory:
        with memory.open(driver="GTiff", **grid.profile(), **layout) as out:
            out.write(values)
            out.update_tags(TIFFTAG_IMAGEDESCRIPTION=NOTICE, **(tags or {}))
            for band, name in enumerate(names, 1):
                out.set_band_description(band, name)
        path.write_bytes(memory.read())


def write_polygons(
    path: Path,
    grid: Grid,
    field: str,
    named: Sequence[tuple[str, shapely.Polygon]],
    style: VectorStyle | None = None,
) -> None:
    """Write a GeoPackage of polygons that are given in pixel coordinates, with their names in ``field``."""
    names, polygons = zip(*named, strict=True)
    shapes, columns = transform_shapes(np.array(polygons), grid.transform), {field: np.array(names, object)}
    write_features(path, shapes, columns, grid.crs, "Polygon", description=NOTICE, style=style)
