"""Files that are tiles of one raster, joined as a VRT that is never written."""

from collections.abc import Sequence
from xml.etree import ElementTree

from rasterio.dtypes import dtype_rev, typename_fwd

from rsclass.errors import InputError
from rsclass.io.gdal import open_raster


def join_tiles(paths: Sequence[str]) -> str:
    """The text of a VRT, which GDAL opens like a file's name. Where there is no tile, it is nodata or 0."""
    places = []
    with open_raster(paths[0]) as first:
        for path in paths:
            with open_raster(path) as tile:
                shift = ~first.transform @ tile.transform
                col, row = round(shift.c), round(shift.f)
                on_grid = shift.almost_equals(shift.translation(col, row), 1e-3)
                alike = all(getattr(tile, k) == getattr(first, k) for k in ("crs", "dtypes", "descriptions"))
                if not (on_grid and alike):
                    raise InputError(
                        f"{path} and {paths[0]} are named as tiles of one scene, but differ in their bands "
                        "or grid. Name the tiles of one export."
                    )
                places.append((col, row, tile.width, tile.height))
        left, top = (min(place[axis] for place in places) for axis in (0, 1))
        width, height = (max(place[axis] + place[axis + 2] for place in places) for axis in (0, 1))
        root = _add(None, "VRTDataset", rasterXSize=width - left, rasterYSize=height - top)
        _add(root, "SRS", first.crs.to_wkt() if first.crs else "")
        transform = first.transform @ first.transform.translation(left, top)
        _add(root, "GeoTransform", ",".join(map(repr, transform.to_gdal())))
        rows, cols = (min(max(side, 32), 16384) for side in first.block_shapes[0])  # the sizes a VRT allows
        for i, dtype in enumerate(first.dtypes):
            kind = typename_fwd[dtype_rev[dtype]]
            band = _add(root, "VRTRasterBand", band=i + 1, dataType=kind, blockXSize=cols, blockYSize=rows)
            facts = first.descriptions[i], first.nodatavals[i], first.scales[i], first.offsets[i]
            for tag, value in zip(("Description", "NoDataValue", "Scale", "Offset"), facts, strict=True):
                if value is not None:
                    _add(band, tag, value)
            for path, (col, row, *size) in zip(paths, places, strict=True):
                source = _add(band, "SimpleSource")
                _add(source, "SourceFilename", path, shared=0)  # each thread needs handles of its own
                _add(source, "SourceBand", i + 1)
                _add(source, "SrcRect", xOff=0, yOff=0, xSize=size[0], ySize=size[1])
                _add(source, "DstRect", xOff=col - left, yOff=row - top, xSize=size[0], ySize=size[1])
    return ElementTree.tostring(root, encoding="unicode")


def _add(
    parent: ElementTree.Element | None, tag: str, text: object = "", **values: object
) -> ElementTree.Element:
    element = ElementTree.Element(tag, {key: str(value) for key, value in values.items()})
    element.text = str(text)
    if parent is not None:
        parent.append(element)
    return element
