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
from rsclass.suggestion.squares import Squares, random_squares, surroundings
from rsclass.training.model import Model

SIDES = (5, 11)  # the least and the greatest default
COMPARED = 2500  # about so many squares are compared with each other, and with as many samples
EVEN = 0.85  # this share of each kind's squares, the most even, may be sites
PLAIN = 0.7  # and this share of all squares, even if their corners are mapped as other kinds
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
    bands, rng = feature_set.only_bands, np.random.default_rng(options.seed)
    count = len(bands.names)
    kind, one_kind = _kinds(squares, model, options.threads)
    eligible = _unmixed(squares, count, kind, one_kind) & ~_on_labels(squares, samples, side)
    scale = np.tile(_scale(squares.middle[:, :count]), 2)

    def describe(values: np.ndarray, scene: np.ndarray, pixels: np.ndarray) -> np.ndarray:
        """Alike pixels in unlike surroundings, such as a roof and a road, are often of two classes."""
        with gdal_settings():
            return np.hstack([values, surroundings(scenes, bands, scene, pixels, options.threads)]) * scale

    kept, area = _thinned(kind, rng)
    squares = squares[kept]
    values = describe(squares.middle[:, :count], squares.scene, squares.corner + side // 2)
    points = Points(values, squares.ground, kind[kept])
    labelled, have = points[np.empty(0, int)], np.zeros(len(model.legend) if model else 0, int)
    if samples:
        rows, classes = _some_samples(samples, rng), _model_classes(samples, model)
        pixels = np.column_stack([samples.row[rows], samples.col[rows]])
        values = describe(bands.take_logarithms(samples.X[rows].T).T, samples.scene[rows], pixels)
        labelled = Points(values, samples.ground[rows] + 0.5, classes[rows])
        one_of_each = np.unique(samples.group, return_index=True)[1]
        have = np.bincount(classes[one_of_each] + 1, minlength=len(have) + 1)[1:]
    found = choose_sites(points, area, eligible[kept], labelled, have, side + GAP)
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
    """What gives the bands together a variance of 1. A few extreme values do not decide it."""
    deviation = bands.clip(*np.quantile(bands, [0.001, 0.999], axis=0)).std(axis=0)
    varies = deviation > 1e-10 * np.abs(bands.mean(axis=0))
    return 1 / np.where(varies, deviation * np.sqrt(bands.shape[1]), np.inf)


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


def _unmixed(squares: Squares, bands: int, kind: np.ndarray, one_kind: np.ndarray) -> np.ndarray:
    """A thin road shows in the variance of the pixels, and an edge in noisy ground in that of the corners."""
    within, between = squares.variance[:, :bands], squares.corners[..., :bands].var(axis=1, dtype=np.float64)
    # Plain ground that the model splits between classes is no edge, and well worth a label.
    plain = _most_even(between, np.zeros_like(kind), PLAIN)
    return _most_even(within, kind, EVEN) & _most_even(between, kind, EVEN) & (one_kind | plain)


def _most_even(variance: np.ndarray, kind: np.ndarray, share: float) -> np.ndarray:
    """Judged against each band's usual variance, and within each kind: a town is never as even as a lake."""
    usual = np.median(variance, axis=0) + variance.mean(axis=0) / 100
    spread = (variance / np.where(usual > 0, usual, 1)).sum(axis=1)
    even = np.zeros(len(kind), bool)
    for rows in class_members(kind + 1).values():
        even[rows] = spread[rows] <= np.quantile(spread[rows], share)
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


def _some_samples(samples: Samples, rng: np.random.Generator) -> np.ndarray:
    """The rows of at most ``COMPARED``, with more than their share of the small polygons."""
    sizes = np.bincount(samples.polygon)[samples.polygon]
    return np.argsort(rng.random(len(samples)) * np.sqrt(sizes))[:COMPARED]


def _model_classes(samples: Samples, model: Model | None) -> np.ndarray:
    """Each sample's position in the model's legend. The labels may have been edited since the training."""
    names = model.legend.names if model else []
    positions = [names.index(name) if name in names else UNKNOWN for name in samples.legend.names]
    return np.array(positions)[samples.class_index]


def _reason(choice: Choice, kind: int, model: Model | None) -> str:
    if model and choice.rare_class is not None:
        return f"{RARE} '{model.legend.names[choice.rare_class]}'"
    share = f"{choice.share:.1%} of the scene" if choice.share >= 0.001 else "under 0.1% of the scene"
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
