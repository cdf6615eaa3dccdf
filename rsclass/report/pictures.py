"""The map and its scene as pictures inside a page."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass, replace
from io import BytesIO
from pathlib import PureWindowsPath
from typing import Any

import numpy as np
from PIL import Image

from rsclass.base.wording import flag, listing
from rsclass.errors import InputError
from rsclass.grid.align import Alignment, MaskedValues, Shape
from rsclass.grid.grid import Grid
from rsclass.grid.ground import ScaleBar, pixel_size, scale_bar
from rsclass.grid.tiles import Tile
from rsclass.legend import Legend
from rsclass.maps.legend_tags import color_table
from rsclass.maps.read import NO_CLASS, MapFile
from rsclass.scenes.band_names import key
from rsclass.scenes.scene import Scene

LONGEST = 1200  # pixels; sharp across a printed page
MIDDLE_GREY = 0.4
COMPOSITES = (("red", "green", "blue"), ("nir", "red", "green"))


@dataclass(frozen=True)
class View:
    """A map, and perhaps a picture ``under`` it, as data URIs. ``labels`` name that picture and the map.

    ``aspect`` is the width over the height on the ground. ``bands`` are those shown of a scene.
    """

    map: str
    legend: Legend
    aspect: float
    enlarged: bool
    gaps: bool
    scale: ScaleBar | None
    under: str | None = None
    labels: tuple[str, str] = ("Scene", "Map")
    name: str = ""
    bands: tuple[str, ...] = ()


def file_name(name: str) -> str:
    """The last part of a path or URL from any system: a page must not tell where its inputs lie."""
    return PureWindowsPath(name).name


def map_view(index: np.ndarray, grid: Grid, legend: Legend) -> View:
    """The view of positions in ``legend`` that span ``grid``."""
    height, width = pixel_size(grid) or (1, 1)
    picture = Image.fromarray(index)
    picture.putpalette(color_table(legend)[:, :3].tobytes())
    return View(
        map=_uri(picture, "png", compress_level=3),
        legend=legend,
        aspect=grid.width * width / (grid.height * height),
        enlarged=max(index.shape) < LONGEST / 2,
        gaps=bool((index == NO_CLASS).any()),
        scale=scale_bar(grid),
    )


def view(map_file: MapFile, scene: Scene | None, wanted: Sequence[int | str] = ()) -> View:
    """The view of a map over its scene, of which it shows the bands ``wanted``."""
    index = map_file.picture(LONGEST)
    alone = map_view(index, map_file.grid, map_file.legend)
    if scene is None:
        return replace(alone, name=file_name(map_file.name))
    bands = display_bands(scene, wanted)
    return replace(
        alone,
        name=file_name(scene.info.name),
        under=_composite(scene, bands, map_file, index.shape),
        bands=tuple(scene.info.bands[band] for band in bands),
    )


def display_bands(scene: Scene, wanted: Sequence[int | str]) -> list[int]:
    """The positions of the bands to show as red, green and blue."""
    names, undated = scene.info.bands, scene.info.stacked_bands or scene.info.bands
    if not wanted:
        return _color_bands([name.lower() for name in undated])
    positions: dict[int | str, int] = {key(name): k for k, name in (*enumerate(undated), *enumerate(names))}
    positions |= {k + 1: k for k in range(len(names))}
    picked = []
    for band in wanted:
        if (position := positions.get(band if isinstance(band, int) else key(band))) is None:
            raise InputError(
                f"{scene.info.name} is read without a band {band!r}. Give {flag('display_bands')} numbers "
                f"from 1 to {len(names)}, or the names {listing(names, 20)}."
            )
        picked.append(position)
    return picked * (3 // len(picked))


def _composite(scene: Scene, bands: list[int], map_file: MapFile, shape: tuple[int, ...]) -> str:
    if len(shown := sorted(set(bands))) == 3:  # the others need no decoding; fewer could not tell fill
        scene = scene.with_bands(np.isin(range(len(scene.info.bands)), shown))
        bands = [shown.index(band) for band in bands]
    values, valid = scene.picture(LONGEST)
    colors = np.full((3, *valid.shape), 255, np.uint8)
    if valid.any():
        for color, pixels in zip(colors, _stretched([values[band][valid] for band in bands]), strict=True):
            color[valid] = pixels
    colors = align_picture(colors, scene.grid, map_file.grid, shape, scene.info.name)
    picture = Image.merge("RGB", [Image.fromarray(color) for color in colors])
    return _uri(picture, "jpeg", quality=85, subsampling=0)


def _color_bands(names: list[str]) -> list[int]:
    """The bands to show as red, green and blue."""
    for bands in COMPOSITES:
        if {*bands} <= {*names}:
            return [names.index(name) for name in bands]
    if len(names) <= 3:
        return [0, 1, 2] if len(names) == 3 else [0, 0, 0]
    # More bands than a colour picture has mostly come by rising wavelength, in fine steps if they are many.
    step = max(len(names) // 15, 1)
    return [3 * step - 1, 2 * step - 1, step - 1]


def _stretched(bands: list[np.ndarray]) -> list[np.ndarray]:
    """0 to 255 between the 1st and 99th percentile, brightened where cloud would leave the land dark."""
    low, middle, high = np.percentile(
        [band[:: len(band) // 50_000 + 1] for band in bands], (1, 50, 99), axis=1
    )
    ranges = np.where(high > low, high - low, 1)
    gamma = float(np.log(MIDDLE_GREY) / np.log(np.clip(np.mean((middle - low) / ranges), 0.05, MIDDLE_GREY)))
    limits = zip(bands, low.tolist(), ranges.tolist(), strict=True)
    return [255 * np.clip((band - start) / size, 0, 1) ** gamma for band, start, size in limits]


def _uri(picture: Image.Image, kind: str, **settings: Any) -> str:
    buffer = BytesIO()
    picture.save(buffer, kind, **settings)
    return f"data:image/{kind};base64,{b64encode(buffer.getvalue()).decode()}"


def align_picture(
    colors: np.ndarray, source: Grid, target: Grid, shape: tuple[int, ...], name: str
) -> np.ndarray:
    """``colors`` (uint8 bands that span ``source``) as they lie on ``target``; white beyond them."""
    if (source.shape, source.transform, source.crs) == (target.shape, target.transform, target.crs):
        return colors

    def read(window: Tile, size: Shape) -> MaskedValues:
        return colors[:, slice(*window.ranges[0]), slice(*window.ranges[1])], np.ones(size, bool)

    if source.crs and target.crs:
        alignment = Alignment.of(target.resized(shape), source.resized(colors.shape[1:]), name)
        placed, inside = alignment.nearest(read, Tile(0, 0, *shape))
        if inside.any():
            return np.where(inside, placed, 255)
    raise InputError(f"The scene {name} cannot be placed on the map. Give the scene that was classified.")
