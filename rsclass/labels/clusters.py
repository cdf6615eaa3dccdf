"""Points that lie in the same field, and so must be held out together."""

import numpy as np

from rsclass.base.grouping import components

NEIGHBOURS = 8  # of each point, the nearest that it may be linked to
LEAST_POINTS = 5  # of a cluster among scattered points
SAME_CLASS = 0.9  # in fields, at least this share of the points have a nearest neighbour of their class
# Of the points near another class, the share that is nearest to it is under this only if gaps part them.
ACROSS_BORDERS = 0.1
PIECES = 5  # of a cluster that is too large for a field

# Distances, as shares of the spacing that the points would have if they were spread evenly.
FURTHEST_LINK = 0.7
CLOSE = 0.3  # a quarter of random points have a neighbour this close
VERY_CLOSE = 0.15


def cluster_links(places: np.ndarray, classes: np.ndarray, values: np.ndarray, extent: int) -> np.ndarray:
    """Pairs (2, n) of points that lie in one field. There are none among scattered points.

    Parameters
    ----------
    places, classes, values
        Each point's row and column, which are distinct, its class and its band values.
    extent
        The longer side of the scene.
    """
    if len(places) <= NEIGHBOURS:
        return np.empty((2, 0), np.int64)
    from scipy.spatial import KDTree

    distances, neighbours = KDTree(places).query(places, range(2, NEIGHBOURS + 2))
    spacing = np.sqrt(np.prod(np.ptp(places, axis=0) + 1.0) / len(places))
    alike, nearest = classes[neighbours] == classes[:, None], distances[:, 0]
    # Each point reaches a little past its third neighbour, so sparse fields and dense ones both hold together
    # and the gap between two fields parts them.
    reach = np.minimum(1.3 * distances[:, 2], max(FURTHEST_LINK * spacing, 3.5 * np.median(nearest)))
    points, ranks = np.nonzero(alike & (distances <= reach[:, None]))
    cluster = components(len(places), np.stack([points, neighbours[points, ranks]]))

    # Fields that fill the scene leave the points evenly spread, but there are still gaps between the classes.
    has_gaps = (~alike[:, 0]).sum() <= ACROSS_BORDERS * (~alike).any(axis=1).sum()
    in_fields = alike[:, 0].mean() >= SAME_CLASS and (
        np.median(nearest) < CLOSE * spacing or (has_gaps and _near_copies(values, classes, neighbours[:, 0]))
    )
    sizes = np.bincount(cluster)
    tight = np.bincount(cluster, alike[:, :3].all(axis=1) & (nearest < VERY_CLOSE * spacing))
    is_field = in_fields | ((sizes >= LEAST_POINTS) & (tight > sizes / 2))
    members = np.flatnonzero(is_field[cluster])
    return np.stack([members, _cut_wide_clusters(cluster, places, classes, extent)[members]])


def _near_copies(values: np.ndarray, classes: np.ndarray, nearest: np.ndarray) -> bool:
    """Whether, in most bands, neighbours differ by under a third of what any two points of a class do."""
    order = np.lexsort((np.random.default_rng(0).random(len(classes)), classes))
    apart = np.abs(np.diff(values[order], axis=0))[np.diff(classes[order]) == 0]
    beside = np.abs(values - values[nearest])
    return bool((3 * np.median(beside, axis=0) < np.median(apart, axis=0)).mean() > 0.5)


def _cut_wide_clusters(
    cluster: np.ndarray, places: np.ndarray, classes: np.ndarray, extent: int
) -> np.ndarray:
    """Cut across each cluster that has most of its class and spans half the scene: that is many fields."""
    cluster = cluster.copy()
    for root in np.flatnonzero(
        np.bincount(cluster, minlength=len(cluster)) > np.bincount(classes)[classes] / 2
    ):
        members = np.flatnonzero(cluster == root)
        sides = np.ptp(places[members], axis=0)
        if sides.max() > extent / 2:
            along = members[np.argsort(places[members, sides.argmax()], kind="stable")]
            for piece in np.array_split(along, min(PIECES, len(along))):
                cluster[piece] = piece[0]
    return cluster
