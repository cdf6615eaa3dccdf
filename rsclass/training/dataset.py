"""Training samples as arrays, and the fits that are made from parts of them."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace

import numpy as np

from rsclass.svm.blocks import Scaler
from rsclass.svm.solve.pool import SolverPool
from rsclass.training.folds import deal_folds, scorable
from rsclass.training.learner import Fit, Learner, Method, PixelPredictor
from rsclass.training.learners import LEARNERS

ClassWeight = str | Mapping[int, float] | None


@dataclass(frozen=True, eq=False)
class Dataset:
    """Samples, one a row.

    Attributes
    ----------
    X, y
        Features, and classes from 0.
    group, fold, scored
        The unit that is held out whole, its fold, and whether the sample counts when that is held out.
    weight
        In proportion to the pixels that a sample stands for. Over all of a job's samples its mean is 1.
    outlier
        Whether it is left out of every fit. It is still scored.
    limits
        The range of each feature that counts in full for the standardisation, as (2, feature).
    feature_weights
        The deviation that each feature is scaled to: 1, unless the samples do not cover the scene in it.
    """

    X: np.ndarray
    y: np.ndarray
    group: np.ndarray
    fold: np.ndarray
    scored: np.ndarray
    weight: np.ndarray
    outlier: np.ndarray
    limits: np.ndarray
    feature_weights: np.ndarray

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: np.ndarray) -> "Dataset":
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        columns = (field.name for field in fields(self) if field.name not in ("limits", "feature_weights"))
        return replace(self, **{name: getattr(self, name).take(rows, axis=0) for name in columns})

    @property
    def folds(self) -> list[int]:
        """The folds that have something to score."""
        return np.flatnonzero(np.bincount(self.fold[self.scored])).tolist()

    def without(self, *folds: int) -> "Dataset":
        """The samples to fit while ``folds`` are held out."""
        left_out = self.outlier | np.isin(self.fold, folds)
        return self[~left_out] if left_out.any() else self

    def with_new_folds(
        self, count: int, seed: int | tuple[int, int], ground: np.ndarray, reach: int
    ) -> "Dataset":
        """The same samples in ``count`` new folds. See ``scorable`` for ``ground`` and ``reach``."""
        fold = deal_folds(self.y, self.group, count, seed)
        return replace(self, fold=fold, scored=scorable(fold, ground, reach))

    def subsample(self, size: int, seed: int) -> "Dataset":
        """About ``size`` samples that stand for all: half in proportion, half evenly over the classes."""
        if len(self) <= size:
            return self
        counts, totals = np.bincount(self.y), np.bincount(self.y, self.weight)
        quotas = np.ceil(size / 2 * (totals / totals.sum() + 1 / np.count_nonzero(counts)))
        place = self.y * (self.group.max() + 1) + self.group
        order = np.argsort(place + np.random.default_rng(seed).random(len(self)) / 2)
        weight = self.weight[order]
        for own, quota in zip(np.split(weight, np.cumsum(counts)[:-1]), quotas, strict=True):
            if quota < len(own):
                # Even steps through a class's weight, sorted by group, give every polygon its share.
                ends = np.cumsum(own)
                drawn = np.searchsorted(ends, (np.arange(quota) + 0.5) * ends[-1] / quota, side="right")
                own[:] = np.bincount(drawn, minlength=len(own)) * ends[-1] / quota
        return replace(self[order[weight > 0]], weight=weight[weight > 0])

    def fit_scaler(self) -> Scaler:
        """The scaler that gives each feature mean 0 and its weight as deviation, unless it is constant."""
        X = self.X.clip(*self.limits)
        mean = np.average(X, axis=0, weights=self.weight)
        deviation = np.sqrt(np.average(np.square(X - mean), axis=0, weights=self.weight))
        return Scaler(mean, self.feature_weights / np.where(deviation > 1e-10 * np.abs(mean), deviation, 1))

    def weighted(self, class_weight: ClassWeight) -> np.ndarray:
        """Each sample's factor on C."""
        totals = np.bincount(self.y, self.weight)
        if isinstance(class_weight, str):  # balanced
            return self.weight * totals.sum() / (np.count_nonzero(totals) * totals[self.y])
        return self.weight * np.array([(class_weight or {}).get(c, 1.0) for c in range(len(totals))])[self.y]


@dataclass(frozen=True, eq=False)
class ScaledFit:
    """A fit, with the scaler of its features. Its class i is the dataset's ``classes[i]``."""

    fit: Fit
    scaler: Scaler
    classes: np.ndarray
    learner: Learner

    def predictor(self, merges: np.ndarray | None = None) -> PixelPredictor:
        return self.learner.predictor(
            self.fit.classifier, self.scaler, None if merges is None else merges[self.classes]
        )


def learn(data: Dataset, method: Method, class_weight: ClassWeight, pool: SolverPool) -> ScaledFit:
    """Standardise and fit. Scaling and class weights come from ``data`` alone, before any reduction."""
    scaler, learner = data.fit_scaler(), LEARNERS[method.classifier]
    classes, y = np.unique(data.y, return_inverse=True)
    X = scaler.apply(data.X) if learner.standardises else data.X
    return ScaledFit(learner.fit(X, y, data.weighted(class_weight), method, pool), scaler, classes, learner)
