"""From open scenes, and their samples and model if there are any yet, to the sites to label next."""

from collections.abc import Sequence
from itertools import islice

import geopandas as gpd
import numpy as np
import shapely

from rsclass.base.grouping import class_members
from rsclass.base.log import log
from rsclass.base.wording import counted, flag
from rsclass.errors import InputError
from rsclass.grid.placement import from_pixels
from rsclass.grid.shapes import project_vertices, transform_shapes
from rsclass.io.gdal import gdal_settings
from rsclass.labels.samples import Samples
from rsclass.labels.sites import CLASS, NOVEL, RANK, RARE, REASON, TYPICAL
from rsclass.scenes.features import FeatureSet
from rsclass.scenes.scene import Scene
from rsclass.suggestion.choice import UNKNOWN, Choice, Points, choose_sites
from rsclass.suggestion.options import SuggestOptions
from rsclass.suggestion.squares import Squares, random_squares
from rsclass.training.model import Model

SIDES = (5, 11)  # the least and the greatest default
COMPARED = 2500  # about so many squares are compared with each other, and with as many samples
EVEN = 0.8  # this share of each kind's squares, the most even, may be sites
GAP = 2  # pixels between a site and any label or other site, so that they are not held out as one


def suggest_sites(
    scenes: Sequence[Scene], samples: Samples | None, model: Model | None, options: SuggestOptions
) -> gpd.GeoDataFrame:
    """Squares to label, the best first, with the columns ``rank``, ``class`` (empty) and ``reason``.

    They are in the first scene's CRS, as a GIS shows it. ``scenes`` are those of ``samples`` and have the
    bands of ``model``. Without a model, nothing is known to be novel or of a rare class.
    """
    side = options.side or _usual_side(samples)
    feature_set = model.feature_set if model else FeatureSet(scenes[0].info.bands)
    with gdal_settings():
        squares = random_squares(scenes, feature_set, side, options.seed, options.threads)
    if not len(squares):
        raise InputError(
            f"No square of {side} x {side} valid pixels was found in {scenes[0].info.name}. Check "
            f"{flag('nodata')}, {flag('aoi')} and {flag('mask')}, or lower {flag('side')}."
        )
    bands, rng = len(feature_set.bands), np.random.default_rng(options.seed)
    scale = _scale(squares.middle[:, :bands])
    kind, unmixed = _kinds(squares, model, options.threads)
    eligible = unmixed & ~_on_labels(squares, samples, side)
    # A thin road shows in the pixels' variance. An edge in noisy ground shows only in that of the corners.
    for variance in (squares.variance, squares.corners.var(axis=1, dtype=np.float64)):
        eligible &= _most_even(variance[:, :bands], kind)

    kept, area = _thinned(kind, rng)
    squares, points = squares[kept], Points(squares.middle[:, :bands] * scale, squares.ground, kind)[kept]
    labelled, have = _labelled(samples, model, feature_set, scale, rng)
    found = choose_sites(points, area, eligible[kept], labelled, have / side**2, side + GAP)
    choices = list(islice(found, options.count))
    if len(choices) < options.count:
        log.warning("Found room for only %s on even, unlabelled ground.", counted(len(choices), "site"))
    columns = {
        RANK: np.arange(1, len(choices) + 1),
        CLASS: np.full(len(choices), None),
        REASON: np.array([_reason(each, points.kind[each.square], model) for each in choices], object),
    }
    shapes, crs = _outlines(squares[np.array([each.square for each in choices], int)], scenes, side)
    return gpd.GeoDataFrame(columns, geometry=shapes, crs=crs)


def _usual_side(samples: Samples | None) -> int:
    """A site far smaller than the polygons would count for little beside them."""
    if not samples:
        return SIDES[0]
    sizes = np.bincount(samples.polygon, samples.weight)
    return int(np.clip(np.sqrt(np.median(sizes[sizes > 0])), *SIDES)) | 1


def _scale(bands: np.ndarray) -> np.ndarray:
    """What standardises each band. A few extreme values do not decide it."""
    deviation = bands.clip(*np.quantile(bands, [0.001, 0.999], axis=0)).std(axis=0)
    return 1 / np.where(deviation > 1e-10 * np.abs(bands.mean(axis=0)), deviation, np.inf)


def _kinds(squares: Squares, model: Model | None, threads: int | None) -> tuple[np.ndarray, np.ndarray]:
    """Each square's class or ``UNKNOWN``, and whether its corners are of the same kind."""
    if model is None:
        return np.full(len(squares), UNKNOWN), np.ones(len(squares), bool)
    X = np.concatenate([squares.middle[:, None], squares.corners], axis=1).reshape(5 * len(squares), -1)
    classes = model.predictor().decide_all(X, threads).labels.astype(int).reshape(-1, 5)
    novel = model.novelty(X, np.arange(len(X)), model.scaler).reshape(-1, 5) > 1
    merged = np.array(model.legend.merged()[1])[classes]
    unmixed = np.where(novel[:, 0], novel.all(axis=1), (merged == merged[:, :1]).all(axis=1))
    return np.where(novel[:, 0], UNKNOWN, classes[:, 0]), unmixed


def _most_even(variance: np.ndarray, kind: np.ndarray) -> np.ndarray:
    """Judged against each band's usual variance, and within each kind: a town is never as even as a lake."""
    usual = np.median(variance, axis=0) + variance.mean(axis=0) / 100
    spread = (variance / np.where(usual > 0, usual, 1)).sum(axis=1)
    even = np.zeros(len(kind), bool)
    for rows in class_members(kind + 1).values():
        even[rows] = spread[rows] <= np.quantile(spread[rows], EVEN)
    return even


def _on_labels(squares: Squares, samples: Samples | None, side: int) -> np.ndarray:
    near = np.zeros(len(squares), bool)
    if samples is not None:
        labels = transform_shapes(samples.outlines.geometry.to_numpy(), ~samples.scenes[0].grid.transform)
        (y, x), reach = squares.ground.T, side / 2 + GAP - 0.01
        boxes = shapely.box(x - reach, y - reach, x + reach, y + reach)
        near[shapely.STRtree(boxes).query(labels, "intersects")[1]] = True
    return near


def _thinned(kind: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """About ``COMPARED`` rows, with more than their share of the scarce kinds, and the share of each row."""
    chance = np.bincount(kind + 1)[kind + 1] ** -0.5
    chance = np.minimum(chance * COMPARED / chance.sum(), 1)
    kept = np.flatnonzero(rng.random(len(kind)) < chance)
    return kept, 1 / chance[kept] / (1 / chance[kept]).sum()


def _labelled(
    samples: Samples | None,
    model: Model | None,
    feature_set: FeatureSet,
    scale: np.ndarray,
    rng: np.random.Generator,
) -> tuple[Points, np.ndarray]:
    """Some samples of every polygon, and the labelled pixels of each of the model's classes."""
    names = model.legend.names if model else []
    if not samples:
        return Points(np.empty((0, len(scale))), np.empty((0, 2)), np.empty(0, int)), np.zeros(len(names))
    # The labels may have been edited since the model was trained.
    kinds = np.array([names.index(name) if name in names else UNKNOWN for name in samples.legend.names])
    kind = kinds[samples.class_index]
    rows = np.argsort(rng.random(len(samples)) * np.sqrt(np.bincount(samples.polygon))[samples.polygon])
    rows = rows[:COMPARED]
    bands = feature_set.only_bands.take_logarithms(samples.X[rows].T).T
    have = np.bincount(kind + 1, samples.weight, len(names) + 1)[1:]
    return Points(bands * scale, samples.ground[rows] + 0.5, kind[rows]), have


def _reason(choice: Choice, kind: int, model: Model | None) -> str:
    if model and choice.rare_class is not None:
        return f"{RARE} '{model.legend.names[choice.rare_class]}'"
    share = f"{choice.share:.0%} of the scene" if choice.share >= 0.01 else "under 1% of the scene"
    return f"{NOVEL}, as is {share}" if model and kind == UNKNOWN else f"{TYPICAL} {share}"


def _outlines(squares: Squares, scenes: Sequence[Scene], side: int) -> tuple[np.ndarray, object]:
    row, col = squares.corner.T
    shapes, first = shapely.box(col, row, col + side, row + side), scenes[0].grid
    for number, scene in enumerate(scenes):
        own = squares.scene == number
        shapes[own], crs = from_pixels(shapes[own], scene.grid)
        if scene.grid.crs != first.crs:
            shapes[own] = project_vertices(shapes[own], crs, first.crs, first.centre[0])
    return shapes, first.crs or crs
