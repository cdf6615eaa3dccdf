"""The map as a figure, with legend and scale bar."""

import io
import math
import textwrap
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import matplotlib as mpl
import numpy as np
import pyproj
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle
from matplotlib.transforms import Affine2D

from rsclass.base.log import log
from rsclass.base.shared_state import ignored_warnings
from rsclass.base.wording import MAPPED_AREA
from rsclass.grid.grid import Grid
from rsclass.grid.ground import is_located, pixel_size, scale_bar
from rsclass.maps.areas import mapped_areas
from rsclass.maps.legend_tags import color_table
from rsclass.maps.read import MapFile

MAP_INCHES = 7.5  # the map's longer side; the page grows around it to fit the legend
LEGEND_ROWS = 30
_DRAWING = threading.Lock()
_INK = "#222222"
_FONTS = ("DejaVu Sans", "Noto Sans CJK JP", "Noto Sans Devanagari", "Nirmala UI", "Microsoft YaHei")


@contextmanager
def drawing(style: dict[str, Any]) -> Iterator[None]:
    """Draw with matplotlib. Its settings are those of the whole process, so one job draws at a time."""
    with _DRAWING, mpl.rc_context(style), ignored_warnings(UserWarning, module="matplotlib|rsclass"):  # type: ignore[arg-type]
        yield


def write_figure(path: Path, map_file: MapFile, title: str, dpi: int, threads: int | None = None) -> None:
    """Draw the map north-up, in the format that the extension of ``path`` names."""
    installed = set(font_manager.get_font_names())
    style = {
        "font.family": [name for name in _FONTS if name in installed],
        "font.size": 9,
        "text.color": _INK,
        "text.parse_math": False,
        "text.usetex": False,
        "pdf.fonttype": 42,
    }
    with drawing(style):
        axes = _draw_map(map_file, dpi)
        axes.set_title(textwrap.fill(title, 60), loc="left", fontsize=15, fontweight="bold", pad=12)
        _draw_legend(axes, map_file, threads)
        _draw_footer(axes, map_file)
        page = io.BytesIO()  # matplotlib turns a full disk into an AttributeError while it writes a PDF
        cast(Figure, axes.figure).savefig(
            page, format=path.suffix[1:].lower(), dpi=dpi, bbox_inches="tight", pad_inches=0.35
        )
    path.write_bytes(page.getvalue())
    fonts = [font_manager.get_font(font_manager.findfont(name)) for name in _FONTS if name in installed]
    letters = set("".join("".join([title, *map_file.legend.names]).split()))
    if not all(any(font.get_char_index(ord(letter)) for font in fonts) for letter in letters):
        log.warning(
            "Some characters in the title or class names are in no installed font, and show as boxes."
        )


def _to_page(grid: Grid) -> np.ndarray:
    """The matrix from (col, row) to metres east and north, so that a map in degrees is not stretched."""
    size = pixel_size(grid)
    if size is None:
        return np.array([[1.0, 0.0], [0.0, -1.0]])
    a, b, _, d, e, _ = grid.transform[:6]
    return np.array([[a, b], [d, e]]) * [size[1] / math.hypot(a, d), size[0] / math.hypot(b, e)]


def _draw_map(map_file: MapFile, dpi: int) -> Axes:
    height, width = map_file.grid.shape
    matrix = _to_page(map_file.grid)
    corners = matrix @ [[0, width, width, 0], [0, 0, height, height]]
    spans = np.ptp(corners, axis=1)
    inches = np.maximum(spans / spans.max() * MAP_INCHES, (2.5, 0.5))
    axes = Figure(figsize=tuple(inches)).add_axes((0, 0, 1, 1))
    picture = color_table(map_file.legend)[map_file.picture(round(MAP_INCHES * dpi))]
    placement = Affine2D(np.vstack([np.c_[matrix, [0, 0]], [0, 0, 1]])) + axes.transData
    axes.imshow(picture, extent=(0, width, height, 0), transform=placement, interpolation="nearest")
    centre, half = corners.mean(axis=1), inches / MAP_INCHES * spans.max() / 2
    axes.set(xlim=(centre[0] - half[0], centre[0] + half[0]), ylim=(centre[1] - half[1], centre[1] + half[1]))
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set(color=_INK, linewidth=0.6)
    return axes


def _draw_legend(axes: Axes, map_file: MapFile, threads: int | None) -> None:
    hectares = mapped_areas(map_file, threads).hectares
    labels = [textwrap.fill(name, 36, max_lines=3) for name in map_file.legend.names]
    if hectares is not None:
        digits = 0 if hectares.sum() >= 1000 else 2
        labels = [f"{label}  ({area:,.{digits}f} ha)" for label, area in zip(labels, hectares, strict=True)]
    swatches = [Patch(facecolor=color, edgecolor=_INK, linewidth=0.4) for color in map_file.legend.colors]
    legend = axes.legend(
        swatches,
        [" "] * len(labels),  # the real ones follow, since matplotlib drops a label that starts with "_"
        loc="upper left",
        bbox_to_anchor=(1, 1),
        borderaxespad=0,
        borderpad=0,
        frameon=False,
        alignment="left",
        ncols=max(math.ceil(len(labels) / LEGEND_ROWS), 1),
        handleheight=1.3,
        labelspacing=0.7,
        title=None if hectares is None else textwrap.fill(f"Hectares are {MAPPED_AREA}.", 32),
        title_fontsize=8,
    )
    legend.set_bbox_to_anchor((1 + 0.25 / axes.figure.get_figwidth(), 1))  # type: ignore[union-attr]
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)


def _draw_footer(axes: Axes, map_file: MapFile) -> None:
    """The scale bar, the north arrow and the sources, placed in inches below the map."""
    page_width, page_height = axes.figure.get_size_inches()  # type: ignore[union-attr]
    grid, inches = map_file.grid, Affine2D().scale(1 / page_width, 1 / page_height) + axes.transAxes
    notes = [map_file.tags[key] for key in ("sensor", "date") if key in map_file.tags]
    if (bar := scale_bar(grid)) is not None:
        length = bar.metres / np.ptp(axes.get_xlim()) * page_width
        for part in range(4):
            corner, color = (part * length / 4, -0.3), "white" if part % 2 else _INK
            box = Rectangle(
                corner, length / 4, 0.07, fc=color, ec=_INK, lw=0.6, transform=inches, clip_on=False
            )
            axes.add_artist(box)
        axes.text(length + 0.08, -0.27, bar.label, transform=inches, va="center")
        axes.text(page_width, -0.27, "\u25b2 Grid north", transform=inches, va="center", ha="right")
    notes.append(pyproj.CRS(grid.crs).name if is_located(grid) else "Not georeferenced, so without a scale")
    footer = textwrap.fill(" \u00b7 ".join(notes), 120, max_lines=3)
    axes.text(0, -0.48, footer, transform=inches, va="top", fontsize=8, color="#555555")
