"""From samples to the arrays that are fitted: features, weights, outliers and folds."""

import logging
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rsclass.accuracy.folds import NEVER
from rsclass.config.training import TrainOptions
from rsclass.features import Recipe
from rsclass.learning.dataset import Dataset
from rsclass.learning.scaling import log_offsets, outliers, outside, value_limits
from rsclass.phrases import counted
from rsclass.probing import at_pixels, read_features, tiling_for
from rsclass.samples import Samples

log = logging.getLogger(__name__)


def dataset(samples: Samples, options: TrainOptions) -> tuple[Recipe, Dataset]:
    """The features that suit the samples, and the samples as those features, dealt into folds."""
    recipe = Recipe(samples.scenes[0].info.bands, options.indices, options.context)
    plain, y = _features(samples, recipe, options), samples.class_index
    recipe = replace(recipe, log_offsets=log_offsets(plain, y))
    X = plain
    if recipe.log_offsets:
        X = np.ascontiguousarray(
            recipe.take_logarithms(plain.T.astype(samples.scenes[0].dtype)).T, np.float64
        )
    limits = value_limits(X, y)
    # High values are usual where logarithms are taken, but those would also hide a fill value of -9999.
    judged = np.where(plain < value_limits(plain, y)[0], -np.inf, X) if recipe.log_offsets else X
    left_out = outliers(judged, y, limits)
    for note in _extreme_notes(samples, recipe.names, plain, outside(judged, limits), left_out):
        log.warning("%s", note)
    weight = samples.weight / samples.weight.mean()
    undealt = Dataset(
        X, y, samples.group, np.full(len(y), NEVER), np.zeros(len(y), bool), weight, left_out, limits
    )
    return recipe, undealt.dealt(options.folds, options.seed, samples.ground, recipe.margin)


def _features(samples: Samples, recipe: Recipe, options: TrainOptions) -> np.ndarray:
    """Neighbourhoods are read from the scenes."""
    if recipe.margin:
        X = np.empty((len(samples), len(recipe.names)))
        for number in np.unique(samples.scene):
            scene, own = samples.scenes[number], samples.scene == number
            X[own] = at_pixels(
                lambda tile, scene=scene: read_features(scene, recipe, tile)[0],  # type: ignore[misc]
                tiling_for(scene, len(recipe.names)),
                samples.row[own],
                samples.col[own],
                options.threads,
            )
    else:  # in the scene's own precision, as when it is classified
        values = (
            samples.X.T[:, None].astype(samples.scenes[0].dtype) if recipe.indices else samples.X.T[:, None]
        )
        X = np.ascontiguousarray(recipe.compute(values, np.ones((1, len(samples)), bool))[:, 0].T, np.float64)
    return X


def _extreme_notes(
    samples: Samples, names: list[str], X: np.ndarray, extreme: np.ndarray, left_out: np.ndarray
) -> Iterator[str]:
    """Name the samples that have ``extreme`` values: those that are ``left_out``, and those that are not."""

    def example(row: int) -> str:
        feature, outline = extreme[row].argmax(), samples.outlines.iloc[samples.polygon[row]]
        scene = f" of {samples.scenes[samples.scene[row]].info.name}" if len(samples.scenes) > 1 else ""
        return (
            f"{names[feature]} is {X[row, feature]:.10g} at row {samples.row[row]}, column {samples.col[row]}"
            f"{scene} ('{outline['class']}', feature {outline['id']})"
        )

    kept = extreme.any(axis=1) & ~left_out
    for chosen, fate in (
        (left_out, "Left out of the fit"),
        (kept, "Kept in the fit, as a sizeable part of their class"),
    ):
        if len(rows := np.flatnonzero(chosen)):
            firsts = rows[np.unique(samples.polygon[rows], return_index=True)[1]]
            more = f"; and in {counted(len(firsts) - 3, 'more feature')}" if len(firsts) > 3 else ""
            yield (
                f"{fate}: {counted(len(rows), 'sample')} with an extreme value, far outside every class. "
                f"{'; '.join(map(example, firsts[:3]))}{more}. Fill needs --nodata, and cloud --mask."
            )
