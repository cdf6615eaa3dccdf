"""From samples to the arrays that are fitted: features, weights, outliers and folds."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from rsclass.base.log import log
from rsclass.base.wording import counted, flag, listing
from rsclass.labels.samples import Samples
from rsclass.scenes.features import FeatureSet
from rsclass.scenes.probes import feature_image, tiling_for
from rsclass.svm.blocks import Scaler
from rsclass.training.coverage import coverage_weights
from rsclass.training.dataset import Dataset
from rsclass.training.folds import NEVER
from rsclass.training.learners import LEARNERS
from rsclass.training.options import TrainOptions
from rsclass.training.scaling import log_offsets, outliers, outside, value_limits

COVERAGE_PIXELS = 4000  # of the scene, and of the samples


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
    unscored = np.full(len(y), NEVER), np.zeros(len(y), bool)
    undealt = Dataset(X, y, samples.group, *unscored, weight, left_out, limits, np.ones(X.shape[1]))
    if LEARNERS[options.learner].standardises and samples.scene_pixels:
        undealt = replace(undealt, feature_weights=_feature_weights(samples, feature_set, undealt.without()))
    return feature_set, undealt.with_new_folds(
        options.folds, options.seed, samples.ground, feature_set.margin
    )


def _feature_weights(samples: Samples, feature_set: FeatureSet, data: Dataset) -> np.ndarray:
    """See ``coverage``. A band's mean over a window goes with the band."""
    count = len(replace(feature_set, context=None).names)
    of_pixel = replace(feature_set, context=None, log_offsets=feature_set.log_offsets[:count])
    bands = np.concatenate(list(samples.scene_pixels.values()))
    bands = bands[:: len(bands) // COVERAGE_PIXELS + 1].T[:, None]
    pixels = of_pixel.compute(bands, np.ones(bands.shape[1:], bool))[:, 0].T
    few = data.subsample(COVERAGE_PIXELS, 0)
    scaler = Scaler(*(each[:count] for each in few.fit_scaler()))
    weights = coverage_weights(scaler.apply(few.X[:, :count]), few.y, scaler.apply(pixels))
    if (weights < 1).any():
        log.warning(
            "Less weight is given to %s, where much of the scene lies far outside the samples' values. "
            "Cloud or haze over the labels does that: remove it with %s, or add labels elsewhere.",
            listing(name for name, weight in zip(of_pixel.names, weights, strict=True) if weight < 1),
            flag("mask"),
        )
    return np.resize(weights, len(feature_set.names))


def _features(samples: Samples, feature_set: FeatureSet, options: TrainOptions) -> np.ndarray:
    """Neighbourhoods are read from the scenes."""
    if feature_set.margin:
        X = np.empty((len(samples), len(feature_set.names)))
        for number in np.unique(samples.scene):
            scene, own = samples.scenes[number], samples.scene == number
            tiling, read = tiling_for(scene, X.shape[1]), partial(feature_image, scene, feature_set)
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
