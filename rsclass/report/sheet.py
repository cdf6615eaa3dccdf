"""The map sheet: one page with the map, its legend, coordinates, scale and sources.

It is laid out in millimetres on an A4 page, or on one as wide. A larger page is the same sheet enlarged.
"""

import io
import math
import textwrap
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, NoNorm
from matplotlib.figure import Figure
from matplotlib.patches import Polygon, Rectangle
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D

from rsclass.accuracy.options import PrintOptions
from rsclass.base.log import log
from rsclass.grid.grid import Grid, apply_transform
from rsclass.grid.ground import pixel_size, scale_bar
from rsclass.maps.legend_tags import color_table
from rsclass.maps.read import NO_CLASS, MapFile
from rsclass.report.drawing import drawing
from rsclass.report.facts import default_title, page_facts
from rsclass.report.pictures import file_name
from rsclass.report.sheet_text import SheetText, sheet_text

PAGES = {
    "a4": (210, 297),
    "a3": (297, 420),
    "a2": (420, 594),
    "letter": (215.9, 279.4),
    "tabloid": (279.4, 431.8),
}
_MM = 25.4  # in an inch
_MARGIN, _PANEL, _FOOTER = 12, 78, 26
_LETTER = 0.205  # mm that a letter is wide, for each point of its size
_LONGEST = 4000  # pixels of the map's picture
_INK, _SOFT = "#222222", "#59656f"
_FONTS = ("DejaVu Sans", "Noto Sans CJK JP", "Noto Sans Devanagari", "Nirmala UI", "Microsoft YaHei")


class _Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float


class _Page:
    """A figure whose coordinates run right and down from its top left corner."""

    def __init__(self, paper: tuple[float, float], landscape: bool) -> None:
        size = np.array(paper[::-1] if landscape else paper)
        self.zoom = paper[0] / PAGES["a4"][0]
        self.width, self.height = size / self.zoom
        self.figure = Figure(figsize=tuple(size / _MM))
        self.axes = self.figure.add_axes((0, 0, 1, 1), xlim=(0, self.width), ylim=(self.height, 0))
        self.axes.set_axis_off()

    def write(self, x: float, y: float, text: str, size: float, **style: Any) -> None:
        self.axes.text(x, y, text, fontsize=size * self.zoom, **{"va": "top", **style})

    def fill(self, box: _Box, color: str) -> None:
        self.axes.add_patch(Rectangle(box[:2], box.width, box.height, fc=color, ec=_INK, lw=0.4))

    def add_axes(self, box: _Box) -> Axes:
        corner = box.left / self.width, 1 - (box.top + box.height) / self.height
        return self.figure.add_axes((*corner, box.width / self.width, box.height / self.height))


def write_sheet(path: Path, map_file: MapFile, options: PrintOptions, threads: int | None = None) -> None:
    """Draw the map north-up, in the format that the extension of ``path`` names."""
    text, title = sheet_text(map_file, options.assessment, threads), options.title or default_title(map_file)
    picture = map_file.picture(min(round(0.9 * PAGES[options.page][0] / _MM * options.dpi), _LONGEST))
    if (picture == NO_CLASS).any():
        text = replace(text, rows=[*text.rows, ("white", "No data", "")])
    fonts = [name for name in _FONTS if name in font_manager.get_font_names()]
    style = {"font.family": fonts, "text.color": _INK, "text.parse_math": False, "text.usetex": False}
    with drawing(style | {"pdf.fonttype": 42, "savefig.bbox": None}):
        frame = _Frame.of(map_file.grid)
        page = _Page(PAGES[options.page], landscape=frame.aspect >= 1.2)
        top = _draw_title(page, title)
        room, panel = _divide(page, top, len(text.rows), frame.aspect)
        box = _draw_map(page, room, frame, map_file, picture)
        _draw_scale(page, box, frame, map_file.grid)
        _draw_legend(page, panel, text)
        _draw_footer(page, map_file, options, text)
        content = io.BytesIO()  # matplotlib turns a full disk into an AttributeError while it writes a PDF
        page.figure.savefig(content, format=path.suffix[1:].lower(), dpi=options.dpi)
    path.write_bytes(content.getvalue())
    loaded = [font_manager.get_font(font_manager.findfont(name)) for name in fonts]
    letters = set("".join(word for each in page.axes.texts for word in each.get_text().split()))
    if not all(any(font.get_char_index(ord(letter)) for font in loaded) for letter in letters):
        log.warning("Some characters on the sheet are in no installed font, and show as boxes.")


class _Frame(NamedTuple):
    """The map's limits in its own coordinates, and the metres in a unit of x and of y, if they are known."""

    x: tuple[float, float]
    y: tuple[float, float]
    metres: tuple[float, float] | None

    @classmethod
    def of(cls, grid: Grid) -> "_Frame":
        if (size := pixel_size(grid)) is None:
            return cls((0, grid.width), (grid.height, 0), None)
        x, y = apply_transform(grid.transform, *np.meshgrid([0, grid.width], [0, grid.height]))
        a, b, _, d, e, _ = grid.transform[:6]
        metres = size[1] / math.hypot(a, d), size[0] / math.hypot(b, e)
        return cls((x.min(), x.max()), (y.min(), y.max()), metres)

    @property
    def aspect(self) -> float:
        """Width over height on the ground, so that a map in degrees is not stretched."""
        width, height = np.ptp([self.x, self.y], axis=1) * (self.metres or 1)
        return width / height


def _wrapped(text: str, width: float, size: float, lines: int) -> list[str]:
    return textwrap.wrap(text, max(int(width / (_LETTER * size)), 8), max_lines=lines, placeholder="\u2026")


def _draw_title(page: _Page, title: str) -> float:
    """Returns where it ends."""
    size = 17 if len(title) < 90 else 11
    lines = _wrapped(title, (page.width - 2 * _MARGIN) / 1.15, size, 5)
    page.write(_MARGIN, _MARGIN, "\n".join(lines), size, fontweight="bold")
    return _MARGIN + 0.43 * size * len(lines) + 4


def _divide(page: _Page, top: float, classes: int, aspect: float) -> tuple[_Box, _Box]:
    """The room for the map, and the legend's beside or below it, whichever leaves the map larger."""
    width, height = page.width - 2 * _MARGIN, page.height - _MARGIN - _FOOTER - top - 3
    left, scale = _MARGIN + 4, 19  # clear of the coordinates and the scale bar
    beside = _Box(left, top, width - _PANEL - 11, height - scale + 3)
    legend = min(12 + 5.5 * math.ceil(classes / (width // _PANEL)), height / 2)
    above = _Box(left, top, width - 4, min(height - legend - scale, (width - 4) / aspect))
    if min(beside.width, beside.height * aspect) > above.height * aspect:
        return beside, _Box(_MARGIN + width - _PANEL, top, _PANEL, height)
    return above, _Box(_MARGIN, top + above.height + scale, width, height - above.height - scale)


def _draw_map(page: _Page, room: _Box, frame: _Frame, map_file: MapFile, picture: np.ndarray) -> _Box:
    """Returns the part of ``room`` that the map takes."""
    grid, width = map_file.grid, min(room.width, room.height * frame.aspect)
    box = _Box(room.left + (room.width - width) / 2, room.top, width, width / frame.aspect)
    axes = page.add_axes(box)
    placement = Affine2D(np.array(grid.transform).reshape(3, 3) if frame.metres else None) + axes.transData
    extent = (0, grid.width, grid.height, 0)
    # Colouring after the resampling takes a fraction of the memory.
    colors = {"cmap": ListedColormap(color_table(map_file.legend) / 255), "norm": NoNorm()}
    resampling: dict[str, Any] = {"interpolation": "nearest", "interpolation_stage": "data", **colors}
    axes.imshow(picture, extent=extent, transform=placement, aspect="auto", **resampling)
    axes.set(xlim=frame.x, ylim=frame.y, xticks=[], yticks=[])
    axes.spines[:].set(color=_INK, linewidth=0.6)
    if frame.metres and grid.crs:
        for axis, limits, room_mm, sides in (
            (axes.xaxis, frame.x, box.width, "EW"),
            (axes.yaxis, frame.y, box.height, "NS"),
        ):
            ticks = np.array(MaxNLocator(max(int(room_mm / 19), 3), steps=[1, 2, 5, 10]).tick_values(*limits))
            clear = np.ptp(limits) * min(5 / room_mm, 0.3)  # of the corners, where labels would collide
            ticks = ticks[(ticks >= limits[0] + clear) & (ticks <= limits[1] - clear)]
            axis.set_ticks(ticks, [_coordinate(tick, sides, grid.crs.is_geographic) for tick in ticks])
        axes.tick_params(labelsize=6.5 * page.zoom, color=_INK, labelcolor=_SOFT, top=True, right=True, pad=2)
        for label in axes.get_yticklabels():
            label.set(rotation=90, va="center")
    return box


def _coordinate(value: float, sides: str, degrees: bool) -> str:
    if not degrees:
        return f"{round(value, 6):,.12g} {sides[0]}"
    value = round((value + 180) % 360 - 180, 8)
    return f"{abs(value):.10g}\N{DEGREE SIGN} {sides[int(value < 0)]}"


def _draw_scale(page: _Page, box: _Box, frame: _Frame, grid: Grid) -> None:
    """The scale bar and the north arrow, below the map."""
    top, bar = box.top + box.height + 10, scale_bar(grid)
    if bar is None or frame.metres is None:
        page.write(box.left, top - 6, "Not georeferenced, so without a scale", 8, color=_SOFT)
        return
    metres_in_mm = np.ptp(frame.x) * frame.metres[0] / box.width
    length, ratio = bar.metres / metres_in_mm, float(f"{1000 * metres_in_mm / page.zoom:.3g}")
    for part in range(4):
        page.fill(_Box(box.left + part * length / 4, top, length / 4, 1.6), "white" if part % 2 else _INK)
    page.write(box.left + length + 2, top + 0.9, f"{bar.label}    Scale 1:{ratio:,.0f}", 8, va="center")
    x = max(box.left + box.width - 2.5, box.left + length + 72)
    arrow = [(x, top - 3.5), (x + 2.4, top + 4), (x, top + 2.2), (x - 2.4, top + 4)]
    page.axes.add_patch(Polygon(arrow, color=_INK, lw=0))
    page.write(x - 4, top + 0.9, "Grid north", 8, va="center", ha="right")


def _draw_legend(page: _Page, panel: _Box, text: SheetText) -> None:
    """In as many columns as fit, and in the largest type at which every class does."""
    page.write(panel.left, panel.top, "Legend", 10, fontweight="bold")
    note = _wrapped(text.areas_note, panel.width, 7, 3)
    page.write(panel.left, panel.top + 5, "\n".join(note), 7, color=_SOFT)
    top = panel.top + 7 + 3 * len(note)
    figures = max((len(area) for _, _, area in text.rows), default=0)
    for size in 8.5 * 0.93 ** np.arange(30):
        columns = max(int(panel.width / (_LETTER * size * (figures + 24))), 1)
        gutter = size if columns > 1 else 0
        width, line = (panel.width + gutter) / columns, 0.43 * size
        room = width - gutter - size * (0.7 + _LETTER * (figures + 1))
        names = [_wrapped(name, room, size, 3) or [""] for _, name, _ in text.rows]
        heights = [line * (len(lines) + 0.45) for lines in names]
        places = _flow(heights, columns)
        if max((y + height for (_, y), height in zip(places, heights, strict=True)), default=0) <= (
            panel.top + panel.height - top + line
        ):
            break
    for (color, _, area), lines, (column, y) in zip(text.rows, names, places, strict=True):
        x, y = panel.left + column * width, top + y
        if color:
            page.fill(_Box(x, y, 0.5 * size, 0.36 * size), color)
        for number, words in enumerate(lines):
            page.write(x + 0.7 * size, y + 0.31 * size + number * line, words, size, va="baseline")
        page.write(x + width - gutter, y + 0.31 * size, area, size, va="baseline", ha="right")


def _flow(heights: list[float], columns: int) -> list[tuple[int, float]]:
    """The column of each entry and its depth there, with equally many entries in each column."""
    rows = math.ceil(len(heights) / columns)
    return [(k // rows, sum(heights[k - k % rows : k])) for k in range(len(heights))]


def _draw_footer(page: _Page, map_file: MapFile, options: PrintOptions, said: SheetText) -> None:
    facts, top = page_facts([map_file], options), page.height - _MARGIN - _FOOTER
    source = ", ".join(filter(None, [facts["Sensor"], facts["Scene date"]])) or file_name(map_file.name)
    cells = {
        "Source": ", ".join(filter(None, [source, facts["Pixel size"] and f"{facts['Pixel size']} pixels"])),
        "Projection": facts["Coordinate system"],
        **{label: facts[label] for label in ("Client", "Author", "Date of issue")},
    }
    cells = {label: text for label, text in cells.items() if text}
    left, width = float(_MARGIN), page.width - 2 * _MARGIN
    page.axes.plot([left, left + width], [top, top], color=_INK, lw=0.6)
    page.write(left, top + 2, "Accuracy", 6.5, color=_SOFT)
    page.write(left, top + 5, said.accuracy, min(8.5, width / _LETTER / len(said.accuracy) * 1.08))
    page.write(left, top + 9, "\n".join(_wrapped(said.meaning, width * 1.1, 6.5, 2)), 6.5, color=_SOFT)
    shares = np.array([np.clip(len(text), 16, 45) for text in cells.values()])
    for (label, text), share in zip(cells.items(), width * shares / shares.sum(), strict=True):
        page.write(left, top + 17, label, 6.5, color=_SOFT)
        page.write(left, top + 20, "\n".join(_wrapped(text, share - 3, 7.5, 4)), 7.5)
        left += share
