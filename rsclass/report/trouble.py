"""Where a map is weak: the pictures of diagnostics.html.

Confidence and novelty are found only for the pixels that were probed while the map was made. So they take
the same time for any scene, which is not read again.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from geopandas import GeoDataFrame

from rsclass.classification.text import UNLIKE_NOVELTY
from rsclass.classification.tile import Probe, probe_step
from rsclass.grid.grid import Grid
from rsclass.grid.placement import to_pixels
from rsclass.legend import LandClass, Legend
from rsclass.maps.read import NO_CLASS, MapFile
from rsclass.report.pictures import LONGEST, View, map_view
from rsclass.training.confidence import SLACK
from rsclass.training.model import Model

OUTLINES = 1500  # at most so many are drawn
_SPECK = 4  # an outline under this many pixels of the picture is drawn as a ring
_CONFIDENCE = (0.6, 0.8), (("under 60%", "#9c2a00"), ("60 to 80%", "#f5a65b"), ("over 80%", "#e6eaec"))
_NOVELTY = (
    (1, UNLIKE_NOVELTY),
    (("like the samples", "#e6eaec"), ("at their edge", "#b9a3d9"), ("unlike all", "#54198c")),
)


@dataclass(frozen=True)
class Outline:
    """A label feature as an SVG path in the map's pixels."""

    path: str
    title: str
    doubtful: bool


@dataclass(frozen=True)
class Trouble:
    """One scene. ``layers`` has a title, a picture, and the share of the scene in each of its classes."""

    shape: tuple[int, int]
    map: View
    outlines: list[Outline]
    layers: list[tuple[str, View, list[float]]]


def trouble(
    map_file: MapFile,
    probes: Sequence[Probe],
    model: Model,
    outlines: GeoDataFrame,
    doubtful: Collection[int],
    threads: int | None,
) -> Trouble:
    """``doubtful`` are rows of ``outlines``."""
    grid, layers = map_file.grid, []
    X, places = (
        np.concatenate([getattr(probe, name) for probe in probes]) for name in ("features", "places")
    )
    if len(todo := np.arange(len(X))):
        if model.confidence:
            margins = (
                model.predictor(np.array(model.legend.merged()[1])).decide_all(X, threads, SLACK).margins
            )
            title = "Confidence before the vote" if model.smooth else "Confidence"
            layers.append((title, *_layer(grid, places, model.confidence(margins), *_CONFIDENCE)))
        layers.append(
            ("Novel ground", *_layer(grid, places, model.novelty(X, todo, model.scaler), *_NOVELTY))
        )
    picture = map_view(map_file.picture(LONGEST), grid, map_file.legend)
    return Trouble(grid.shape, picture, _outlines(outlines, doubtful, grid), layers)


def _layer(
    grid: Grid,
    places: np.ndarray,
    values: np.ndarray,
    edges: Sequence[float],
    steps: Sequence[tuple[str, str]],
) -> tuple[View, list[float]]:
    step, classes = probe_step(grid.shape), np.digitize(values, edges)
    index = np.full([len(range(step // 2, side, step)) for side in grid.shape], NO_CLASS, np.uint8)
    index[*(places // step).T] = classes
    legend = Legend(tuple(LandClass(code, *entry) for code, entry in enumerate(steps)))
    return map_view(index, grid, legend), (np.bincount(classes, minlength=len(steps)) / len(classes)).tolist()


def _outlines(outlines: GeoDataFrame, doubtful: Collection[int], grid: Grid) -> list[Outline]:
    """The doubtful ones come last, and so lie on top."""
    marked = np.isin(np.arange(len(outlines)), list(doubtful))
    shuffled = np.random.default_rng(0).permutation(len(outlines))
    rows = shuffled[np.argsort(marked[shuffled], kind="stable")][-OUTLINES:]
    chosen, dot = outlines.iloc[rows], max(grid.shape) / LONGEST
    shapes = shapely.simplify(to_pixels(chosen, grid, "The labels", must_overlap=False), dot)
    return [
        Outline(_path(shape, _SPECK * dot), f"{name}, feature {number}", bool(marked[row]))
        for shape, name, number, row in zip(shapes, chosen["class"], chosen["id"], rows, strict=True)
        if not shape.is_empty
    ]


def _path(shape: shapely.Geometry, speck: float) -> str:
    if hasattr(shape, "geoms"):
        return "".join(_path(part, speck) for part in shape.geoms)
    left, top, right, bottom = shape.bounds
    if max(right - left, bottom - top) < speck:
        shape = shape.centroid.buffer(speck, quad_segs=2)
    lines = shapely.get_rings(shape) if shape.geom_type == "Polygon" else [shape]
    return "".join(
        "M" + " ".join(f"{x:.1f} {y:.1f}" for x, y in shapely.get_coordinates(line)) for line in lines
    )
