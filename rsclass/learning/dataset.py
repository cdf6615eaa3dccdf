"""Training samples as arrays, and the fits that are made from parts of them."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace

import numpy as np

from rsclass.learning.fitting import Fit, Method, fit
from rsclass.svm.pixels import Frame
from rsclass.svm.predict import Predictor
from rsclass.svm.team import Team

ClassWeight = str | Mapping[int, float] | None


@dataclass(frozen=True, eq=False)
class Dataset:
    """By sample: features, class from 0, group, fold, whether it is scored, and how many it stands for."""

    X: np.ndarray
    y: np.ndarray
    group: np.ndarray
    fold: np.ndarray
    scored: np.ndarray
    weight: np.ndarray

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: np.ndarray) -> "Dataset":
        return Dataset(*(getattr(self, field.name)[rows] for field in fields(self)))

    @property
    def folds(self) -> list[int]:
        """The folds that have something to score."""
        return np.unique(self.fold[self.scored]).tolist()

    def thinned(self, size: int, seed: int) -> "Dataset":
        """About ``size`` samples that stand for all: half in proportion, half evenly over the classes."""
        if len(self) <= size:
            return self
        counts = np.bincount(self.y)
        quotas = np.minimum(counts, np.ceil(size / 2 * (counts / len(self) + 1 / np.count_nonzero(counts))))
        # Even steps through each class, sorted by group, give every polygon its share.
        order = np.lexsort((np.random.default_rng(seed).random(len(self)), self.group, self.y))
        rows = np.concatenate([
            order[end - count + ((np.arange(quota) + 0.5) * count / quota).astype(int)]
            for end, count, quota in zip(np.cumsum(counts), counts, quotas, strict=True)
            if count
        ])  # fmt: skip
        part = self[rows]
        return replace(part, weight=part.weight * counts[part.y] / quotas[part.y])

    def standardising(self) -> Frame:
        """The frame in which each feature has mean 0 and deviation 1. A constant feature keeps its scale."""
        mean = np.average(self.X, axis=0, weights=self.weight)
        deviation = np.sqrt(np.average(np.square(self.X - mean), axis=0, weights=self.weight))
        return Frame(mean, 1 / np.where(deviation > 1e-10 * np.abs(mean), deviation, 1))

    def weighted(self, class_weight: ClassWeight) -> np.ndarray:
        """Each sample's factor on C."""
        totals = np.bincount(self.y, self.weight)
        if isinstance(class_weight, str):  # balanced
            return self.weight * totals.sum() / (np.count_nonzero(totals) * totals[self.y])
        return self.weight * np.array([(class_weight or {}).get(c, 1.0) for c in range(len(totals))])[self.y]


@dataclass(frozen=True, eq=False)
class Learned:
    """A fit on standardised features. Its class i is the dataset's ``classes[i]``."""

    fit: Fit
    frame: Frame
    classes: np.ndarray

    def predictor(self, merges: np.ndarray | None = None) -> Predictor:
        return Predictor(self.fit.classifier, self.frame, None if merges is None else merges[self.classes])


def learn(data: Dataset, method: Method, class_weight: ClassWeight, team: Team) -> Learned:
    """Standardise and fit. Scaling and class weights come from ``data`` alone, before any reduction."""
    frame = data.standardising()
    classes, y = np.unique(data.y, return_inverse=True)
    return Learned(fit(frame.apply(data.X), y, data.weighted(class_weight), method, team), frame, classes)
