"""From samples to the arrays that are fitted: features, weights, outliers and folds."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from rsclass.base.log import log
from rsclass.base.wording import counted, flag
from rsclass.grid.tiles import Tile
from rsclass.labels.samples import Samples
from rsclass.scenes.features import FeatureSet
from rsclass.scenes.probes import read_features, tiling_for
from rsclass.scenes.scene import Scene
from rsclass.training.dataset import Dataset
from rsclass.training.folds import NEVER
from rsclass.training.options import TrainOptions
from rsclass.training.scaling import log_offsets, outliers, outside, value_limits


def dataset(samples: Samples, options: TrainOptions) -> tuple[FeatureSet, Dataset]:
    """The features that suit the samples, and the samples as those features, dealt into folds."""
    feature_set = FeatureSet(samples.scenes[0].info.bands, options.indices, options.context)
    plain, y = _features(samples, feature_set, options), samples.class_index
    feature_set = replace(feature_set, log_offsets=log_offsets(plain, y))
    X = plain
    if feature_set.log_offsets:
        X = np.ascontiguousarray(
            feature_set.take_logarithms(plain.T.astype(samples.scenes[0].dtype)).T, np.float64
        )
    limits = value_limits(X, y)
    # High values are usual where logarithms are taken, but those would also hide a fill value of -9999.
    judged = np.where(plain < value_limits(plain, y)[0], -np.inf, X) if feature_set.log_offsets else X
    left_out = outliers(judged, y, limits)
    for note in _extreme_notes(samples, feature_set.names, plain, outside(judged, limits), left_out):
        log.warning("%s", note)
    weight = samples.weight / samples.weight.mean()
    undealt = Dataset(
        X, y, samples.group, np.full(len(y), NEVER), np.zeros(len(y), bool), weight, left_out, limits
    )
    return feature_set, undealt.with_new_folds(
        options.folds, options.seed, samples.ground, feature_set.margin
    )


def _features(samples: Samples, feature_set: FeatureSet, options: TrainOptions) -> np.ndarray:
    """Neighbourhoods are read from the scenes."""
    if feature_set.margin:
        X = np.empty((len(samples), len(feature_set.names)))
        for number in np.unique(samples.scene):
            scene, own = samples.scenes[number], samples.scene == number
            tiling, read = tiling_for(scene, X.shape[1]), partial(_feature_image, scene, feature_set)
            X[own] = tiling.values_at(read, samples.row[own], samples.col[own], options.threads)
    else:  # in the scene's own precision, as when it is classified
        values = (
            samples.X.T[:, None].astype(samples.scenes[0].dtype)
            if feature_set.indices
            else samples.X.T[:, None]
        )
        X = np.ascontiguousarray(
            feature_set.compute(values, np.ones((1, len(samples)), bool))[:, 0].T, np.float64
        )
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
                f"{'; '.join(map(example, firsts[:3]))}{more}. Fill needs {flag('nodata')}, and cloud "
                f"{flag('mask')}."
            )


def _feature_image(scene: Scene, feature_set: FeatureSet, tile: Tile) -> np.ndarray:
    return read_features(scene, feature_set, tile)[0].reshape(*tile.shape, -1)
