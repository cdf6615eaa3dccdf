"""The vote at held-out samples, among the labels that their fold's model gives to the ground around them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rsclass.base.grouping import class_members
from rsclass.base.jit import compiled
from rsclass.base.threads import thread_count, thread_map
from rsclass.grid.tiles import Tile, Tiling, box_around
from rsclass.labels.samples import Samples
from rsclass.progress import check_cancelled, track
from rsclass.scenes.features import FeatureSet
from rsclass.scenes.probes import read_features
from rsclass.training.deals import Deal
from rsclass.training.learner import PixelPredictor
from rsclass.training.smoothing.counting import NODATA
from rsclass.training.smoothing.vote import Vote, vote_margin

CELL = 32  # pixels a side
TILE_VALUES = 2**23
MOST_CELLS = 5000  # with samples; beyond this, labelling the ground around them all would take too long


def sample_cells(samples: Samples) -> np.ndarray:
    """A number for the square of ``CELL`` pixels that each sample lies in."""
    return (
        (samples.scene.astype(np.int64) << 48)
        + (samples.row.astype(np.int64) // CELL << 24)
        + samples.col // CELL
    )


def voting_weights(samples: Samples, seed: int) -> np.ndarray:
    """The samples' weights. If they are spread very widely, some cells of each class stand for the rest."""
    cells, cell = np.unique(sample_cells(samples), return_inverse=True)
    if len(cells) <= MOST_CELLS:
        return samples.weight
    chance = np.zeros(len(cells))
    for members in class_members(samples.class_index).values():
        own = np.unique(cell[members])
        chance[own] = np.maximum(chance[own], min(MOST_CELLS / len(samples.legend) / len(own), 1))
    drawn = np.random.default_rng(seed).random(len(cells)) < chance
    return samples.weight * (drawn / chance)[cell]


def abstaining(folds: np.ndarray, fold: int, classes: np.ndarray, own_class: int) -> np.ndarray:
    """The samples that have no vote on ``fold``'s samples of ``own_class``: its model was taught them.

    Those of other classes do vote, or a polygon among others would be alone with its own pixels.
    """
    return (folds != fold) & (classes == own_class)


def voted_labels(
    samples: Samples,
    deals: Sequence[Deal],
    wanted: np.ndarray,
    feature_set: FeatureSet,
    votes: Sequence[Vote],
    threads: int | None,
) -> tuple[np.ndarray, np.ndarray]:
    """The map class that wins at each ``wanted`` sample that is scored, and its share of the vote.

    Both are (deal, vote, sample). The ``votes`` differ only in their reach. The ground is read once.
    """
    merges = np.array(samples.legend.merged()[1], np.uint8)
    classes, margin = merges[samples.class_index], max(vote_margin(vote.reach) for vote in votes)
    winners = np.full((len(deals), len(votes), len(samples)), NODATA, np.uint8)
    shares = np.ones(winners.shape, np.float32)
    models = [(n, fold, fit.predictor()) for n, deal in enumerate(deals) for fold, fit in deal.models.items()]
    groups = _groups(samples, wanted, len(feature_set.names))

    def vote_around(members: np.ndarray) -> None:
        ground = _Ground.read(samples, members, margin, feature_set, votes[0])
        spare_threads = max(thread_count(threads) // len(groups), 1)
        list(thread_map(lambda model: vote_in_fold(ground, members, *model), models, spare_threads))

    def vote_in_fold(
        ground: _Ground, members: np.ndarray, number: int, fold: int, predictor: PixelPredictor
    ) -> None:
        check_cancelled()
        deal, inside = deals[number], ground.inside
        held, known = (
            each[deal.data.scored[each] & (deal.data.fold[each] == fold)] for each in (members, inside)
        )
        if not len(held):
            return
        index, unknown = np.empty(ground.tile.shape, np.uint8), ground.near(held, ground.tile) & ground.valid
        places = ground.places(known, ground.tile)
        index[places], unknown[places] = merges[deal.labels[known]], False
        todo, positions = np.flatnonzero(unknown), merges[deal.models[fold].classes]
        index.ravel()[todo] = positions[predictor.decide(ground.X, todo).labels[todo]]
        for own_class, own in class_members(classes[held]).items():
            silent = inside[abstaining(deal.data.fold[inside], fold, classes[inside], own_class)]
            at = np.s_[number, :, held[own]]
            winners[at], shares[at] = ground.vote_at(held[own], index, silent, votes)

    list(track(thread_map(vote_around, groups, threads), "Voting at held-out pixels", len(groups)))
    return winners, shares


def _groups(samples: Samples, wanted: np.ndarray, features: int) -> list[np.ndarray]:
    """The ``wanted`` samples of each tile that has any. Small tiles would label much ground twice."""
    groups, side = [], int(np.clip((TILE_VALUES / features) ** 0.5, 64, 256))
    for number, scene in enumerate(samples.scenes):
        if len(own := np.flatnonzero(wanted & (samples.scene == number))):
            tiles = Tiling(scene.grid.shape, (side, side)).numbers(samples.row[own], samples.col[own])
            groups += [own[members] for members in class_members(tiles).values()]
    return groups


@dataclass(frozen=True, eq=False)
class _Ground:
    """A tile's features and guide. ``inside`` are the samples that lie in it."""

    samples: Samples
    tile: Tile
    margin: int
    inside: np.ndarray
    X: np.ndarray
    valid: np.ndarray
    guide: np.ndarray

    @classmethod
    def read(
        cls, samples: Samples, members: np.ndarray, margin: int, feature_set: FeatureSet, vote: Vote
    ) -> "_Ground":
        number = samples.scene[members[0]]
        scene, rows, cols = samples.scenes[number], samples.row, samples.col
        tile = box_around(rows[members], cols[members]).grown(margin, scene.grid.shape)
        inside = np.flatnonzero((samples.scene == number) & tile.holds(rows, cols))
        X, valid = read_features(scene, feature_set, tile)
        return cls(samples, tile, margin, inside, X, valid, vote.guide(X, tile.shape))

    def places(self, members: np.ndarray, box: Tile) -> tuple[np.ndarray, np.ndarray]:
        return self.samples.row[members] - np.int64(box.row), self.samples.col[members] - np.int64(box.col)

    def near(self, members: np.ndarray, box: Tile) -> np.ndarray:
        """The pixels of ``box`` within the margin of these samples."""
        near = np.zeros(box.shape, bool)
        _mark_squares(near, *self.places(members, box), self.margin)
        return near

    def vote_at(
        self, members: np.ndarray, index: np.ndarray, silent: np.ndarray, votes: Sequence[Vote]
    ) -> np.ndarray:
        """The winners and their shares, each as (sample, vote). The samples ``silent`` do not vote."""
        box = box_around(*self.places(members, self.tile)).grown(self.margin, self.tile.shape)
        window = box.within(Tile(0, 0, *self.tile.shape))
        box = replace(box, row=box.row + self.tile.row, col=box.col + self.tile.col)
        index = np.where(self.near(members, box) & self.valid[window], index[window], np.uint8(NODATA))
        silent = silent[box.holds(self.samples.row[silent], self.samples.col[silent])]
        index[self.places(silent, box)] = NODATA
        guide, at = np.ascontiguousarray(self.guide[:, *window]), self.places(members, box)
        return np.array([[each[at] for each in vote(index, guide, True)] for vote in votes]).transpose(
            1, 2, 0
        )


@compiled
def _mark_squares(marks: np.ndarray, rows: np.ndarray, cols: np.ndarray, reach: int) -> None:
    """Samples that follow each other in a row mark one rectangle."""
    first = 0
    for i in range(len(rows)):
        row, col = rows[i], cols[i]
        if i + 1 == len(rows) or rows[i + 1] != row or cols[i + 1] != col + 1:
            for line in marks[max(row - reach, 0) : row + reach + 1]:
                part = line[max(cols[first] - reach, 0) : col + reach + 1]
                for at in range(len(part)):
                    part[at] = True
            first = i + 1
