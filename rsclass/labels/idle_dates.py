"""Dates that do not tell the classes apart, since they are masked or under cloud that no mask removes."""

from dataclasses import replace

import numpy as np

from rsclass.base.wording import flag, listing
from rsclass.grid.tiles import box_around
from rsclass.labels.samples import Samples
from rsclass.scenes.probes import tiling_for
from rsclass.scenes.scene import Scene

IDLE = 0.25  # of the best date's separation
MOST_CHANCE = 0.3  # with one polygon a class, chance would explain everything


def without_hidden_dates(samples: Samples) -> Samples:
    """``samples`` without the bands of dates that are clear at none of them, which only repeat the others."""
    if not len(samples) or not all(scene.dates for scene in samples.scenes):
        return samples
    kept = np.zeros(samples.X.shape[1], bool)
    for number, scene in enumerate(samples.scenes):
        own = samples.scene == number
        kept |= ~np.isin(scene.band_products, _hidden_dates(scene, samples.row[own], samples.col[own]))
    if kept.all() or not kept.any():
        return samples
    first = samples.scenes[0]
    names = listing(first.product_names[n] for n in np.unique(np.array(first.band_products)[~kept]))
    note = f"No labelled pixel is clear in {names}, so those bands are left out of the model."
    scenes = tuple(scene.with_bands(kept) for scene in samples.scenes)
    return replace(samples, X=samples.X[:, kept], scenes=scenes, notes=(*samples.notes, note))


def _hidden_dates(scene: Scene, rows: np.ndarray, cols: np.ndarray) -> list[int]:
    """The products of the dates that are clear at none of these pixels. The first tile mostly settles it."""
    tiles = tiling_for(scene, len(scene.info.bands)).numbers(rows, cols)
    seen = np.zeros(len(scene.dates), bool)
    for tile in np.unique(tiles):
        row, col = rows[tiles == tile], cols[tiles == tile]
        box = box_around(row, col)
        seen |= scene.read_dates(box)[1][:, row - box.row, col - box.col].any(axis=1)
        if seen.all():
            break
    return [each.product for each, clear in zip(scene.dates, seen, strict=True) if not clear]


def idle_date_notes(samples: Samples) -> list[str]:
    """Name each date whose best band has far less of its variance between classes than another date's."""
    notes = []
    for number in np.unique(samples.scene).tolist():
        scene, own = samples.scenes[number], samples.scene == number
        if not scene.dates:
            continue
        shares = _share_between_classes(samples.X[own], samples.y[own], samples.group[own])
        products = scene.band_products
        best = {each: shares[np.equal(products, each.product)].max(initial=0) for each in scene.dates}
        most = max(best.values())
        notes += [
            f"The date {scene.product_names[each.product]} separates almost nothing: beyond chance, "
            "the classes explain "
            f"{share:.0%} of its best band's variance, against {most:.0%} on the best date. If it is cloudy, "
            f"leave it out, or remove the cloud with {flag('date_mask')}."
            for each, share in best.items()
            if share < IDLE * most and most > IDLE and each.product in products
        ]
    return notes


def _share_between_classes(X: np.ndarray, y: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Of each band's variance, beyond chance: a cloud's pattern sets a few polygons apart too."""
    _, index, counts = np.unique(y, return_inverse=True, return_counts=True)
    centred = X - X.mean(axis=0)
    between = np.array([(np.bincount(index, band) ** 2 / counts).sum() for band in centred.T])
    shares = between / np.maximum(np.square(centred).sum(axis=0), np.finfo(float).tiny)
    chance = min((len(counts) - 1) / max(len(np.unique(group)) - 1, 1), MOST_CHANCE)
    return (shares - chance).clip(0) / (1 - chance)
