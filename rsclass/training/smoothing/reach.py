"""Choosing the vote's reach on held-out polygons, once for the model and once for each held-out fold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rsclass.grid.tiles import Tiling
from rsclass.labels.cap import random_keys
from rsclass.labels.samples import Samples
from rsclass.scenes.features import FeatureSet
from rsclass.training.confidence import Confidence
from rsclass.training.dataset import Dataset
from rsclass.training.deals import Deal
from rsclass.training.options import TrainOptions
from rsclass.training.smoothing.held_out import CELL, sample_cells, voted_labels, voting_weights
from rsclass.training.smoothing.vote import Vote
from rsclass.training.tuning import importance

REACHES = (0, 1, 3, 7, 15)  # capped, since the inside of a polygon gains from more, and the map does not
UNTESTED_REACH = 7  # where nothing is held out
PULL = 0.7  # the share of the errors that each step down must save, times the root of the number of groups
SLIGHT_ERROR = 0.002  # differences below this decide nothing
GUIDE_CELLS = 48


@dataclass(frozen=True, eq=False)
class VotedDeal:
    """The votes at a deal's samples: the map class that won and its share, as (reach, sample).

    ``data`` scores only the samples that were voted on, with the weights of ``voting_weights``.
    """

    data: Dataset
    reaches: tuple[int, ...]
    labels: np.ndarray
    shares: np.ndarray
    correct: np.ndarray
    given: int | None

    def scores(self, without: int | None = None) -> np.ndarray:
        """Tuning's score for each reach, on all folds or on those other than ``without``."""
        counted = self.data.scored & (self.data.fold != without)
        return (self.correct * importance(replace(self.data, weight=self.data.weight * counted))).sum(axis=1)

    def best(self, without: int | None = None) -> int:
        """The reach, chosen without scoring the fold ``without``.

        The longest suits most scenes. Few polygons make a noisy score, so a shorter one must be better by a
        margin that shrinks as polygons are added. A classifier that makes no errors needs no vote.
        """
        if self.given is not None:
            return self.given
        errors, steps = 1 - self.scores(without), np.arange(len(REACHES))[::-1]
        if errors[0] < 1e-9:
            return 0
        pull = PULL / np.count_nonzero(np.bincount(self.data.group)) ** 0.5
        return REACHES[np.argmin((errors + SLIGHT_ERROR) * (1 + pull * steps))]

    def delivered(self) -> np.ndarray:
        """Each sample's label at the reach that the other folds chose."""
        labels = self.labels[0].copy()
        for fold in self.data.folds:
            own = self.data.fold == fold
            labels[own] = self.labels[self.reaches.index(self.best(fold)), own]
        return labels

    def confidences(self, margins: np.ndarray) -> dict[int, Confidence]:
        """For each reach but 0, the confidence of a label that won the vote."""
        rows = np.flatnonzero(self.data.scored)
        counts = self.data.weight[rows] / self.data.weight[rows].mean()
        signed = np.where(self.labels == self.labels[0], margins, -margins)
        return {
            reach: Confidence.fit(signed[i, rows], self.correct[i, rows], counts, self.shares[i, rows])
            for i, reach in enumerate(self.reaches)
            if reach
        }


def given_reach(options: TrainOptions) -> int | None:
    """None if it is to be chosen. The papers' methods are as published, without a vote."""
    if options.smooth != "auto":
        return options.smooth
    return 0 if not options.repair or options.learner in ("mst-planes", "nearest-seed") else None


def fit_vote(samples: Samples, feature_set: FeatureSet, reach: int) -> Vote:
    """Fit the guide in some cells that have samples. One more label changes few of them."""
    cells, first = np.unique(sample_cells(samples), return_index=True)
    windows = []
    for sample in first[np.argsort(random_keys(cells, 0, 0), kind="stable")[:GUIDE_CELLS], None]:
        scene = samples.scenes[samples.scene[sample].item()]
        tiling = Tiling(scene.grid.shape, (CELL, CELL))
        windows.append((scene, tiling[tiling.numbers(samples.row[sample], samples.col[sample]).item()]))
    return Vote.fit(reach, feature_set.only_bands, windows)


def vote_on_deals(
    samples: Samples,
    deals: Sequence[Deal],
    feature_set: FeatureSet,
    vote: Vote,
    options: TrainOptions,
    further: bool = False,
) -> list[VotedDeal]:
    """Vote at every reach. ``further`` deals calibrate no confidence, so a given reach is all they need."""
    given, merges = given_reach(options), np.array(samples.legend.merged()[1], np.uint8)
    reaches = tuple(sorted({0, given or 0, *(() if further and given else REACHES)}))
    weight = voting_weights(samples, options.seed)
    votes = [replace(vote, reach=reach) for reach in reaches[1:]]
    found = voted_labels(samples, deals, weight > 0, feature_set, votes, options.threads)
    voted = []
    for deal, winners, shares in zip(deals, *found, strict=True):
        data = replace(deal.data, scored=deal.data.scored & (weight > 0), weight=weight)
        labels = np.vstack([merges[deal.labels], winners])
        shares = np.vstack([np.ones_like(shares[0]), shares])
        voted.append(VotedDeal(data, reaches, labels, shares, labels == merges[data.y], given))
    return voted
