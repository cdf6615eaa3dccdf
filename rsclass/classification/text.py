"""What is said about a map: how it was made, and whether its scene is like the training samples."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rsclass.base.wording import counted, flag
from rsclass.classification.options import MapOptions
from rsclass.classification.pixels import vote_reach
from rsclass.classification.tile import Probe
from rsclass.grid.ground import M2_PER_HA, pixel_areas
from rsclass.grid.tiles import Tile
from rsclass.legend import Legend
from rsclass.scenes.scene import Scene
from rsclass.training.model import Model, method
from rsclass.training.shift import shifted_bands

UNLIKE_NOVELTY = 2  # above 1 is novel, as 5% of the pixels of known classes are
UNLIKE_SHARE = 0.03
UNLIKE_PIXELS = 4000  # about this many are compared with the training samples


def map_method(model: Any, options: MapOptions) -> str:
    """How the map was made, for the client's report."""
    sentences = [
        method(model)
        if isinstance(model, Model)
        else f"Each pixel was classified by a {type(model).__name__}."
    ]
    if reach := vote_reach(model, options):
        sentences.append(
            f"Each pixel then took the commonest class of the similar pixels within "
            f"{counted(reach, 'pixel')} of it (an edge-aware vote)."
        )
    if options.min_confidence:
        sentences.append(
            f"Pixels with a confidence below {options.min_confidence:.0%} were left unclassified."
        )
    if options.max_novelty:
        sentences.append("Pixels unlike any training sample were left unclassified.")
    if options.majority:
        sentences.append(
            f"The map was smoothed by a {options.majority} x {options.majority} majority filter."
        )
    if options.mmu:
        sentences.append(f"Patches of fewer than {options.mmu} pixels were dissolved.")
    if options.corrections is not None:
        sentences.append("Corrections drawn by hand then overruled the map.")
    return " ".join(sentences)


def shift_warning(model: Model, scene: Scene, pixels: np.ndarray) -> str | None:
    """A warning, unless the scene is like one of the training scenes."""
    moved = min((shifted_bands(trained, pixels) for trained in model.signatures), key=len)
    if not moved:
        return None
    bands = [f"{model.scene.bands[band]} is {direction}" for band, direction in moved.items()]
    return (
        f"{scene.info.name} shows a shift from the scene that trained the model: "
        f"{', '.join(bands[:6])}{'...' if len(bands) > 6 else '.'} The map may be wrong. Add training "
        f"polygons on this scene, or use {flag('calibrate', True)} on both."
    )


def unlike_warning(
    model: Model, scene: Scene, legend: Legend, probes: Sequence[Probe], valid_pixels: int
) -> str | None:
    """A warning if much of a map's ``valid_pixels`` is unlike all training samples, going by ``probes``."""
    probes = [probe for probe in probes if len(probe.features)]
    if not probes:
        return None
    counts = np.array([len(probe.features) for probe in probes])
    picked = np.random.default_rng(0).permutation(counts.sum())[:UNLIKE_PIXELS]
    features = np.concatenate([probe.features for probe in probes])[picked]
    unlike = model.novelty(features, np.arange(len(picked)), model.scaler) > UNLIKE_NOVELTY
    weights = np.repeat([probe.valid_pixels for probe in probes] / counts, counts)[picked]
    share = np.average(unlike, weights=weights)
    if share < UNLIKE_SHARE:
        return None
    amounts, unit = weights * valid_pixels / weights.sum(), "pixels"
    centres = [Tile(p.tile.row + p.tile.height // 2, p.tile.col + p.tile.width // 2, 1, 1) for p in probes]
    if pixel_areas(scene.grid, centres[0]) is not None:
        areas = np.ravel([pixel_areas(scene.grid, centre) for centre in centres])
        amounts, unit = amounts * np.repeat(areas, counts)[picked] / M2_PER_HA, "ha"
    positions = np.concatenate([probe.positions for probe in probes])[picked]
    by_class = np.bincount(positions[unlike], amounts[unlike])
    largest = [k for k in np.argsort(-by_class)[:3] if by_class[k] >= 0.02 * by_class.sum()]
    classes = ", ".join(f"{legend.names[k]} ({_round_to_3_digits(by_class[k])} {unit})" for k in largest)
    return (
        f"About {share:.0%} of {scene.info.name} ({_round_to_3_digits(by_class.sum())} {unit}) is unlike "
        f"all training samples, so no held-out accuracy holds there. It was mapped mostly as {classes}. "
        f"Label it if it is ground; if it is cloud or fill, remove it with {flag('mask')} or "
        f"{flag('nodata')}. {flag('novelty', True)} shows where it is."
    )


def _round_to_3_digits(amount: float) -> str:
    """To the three digits that a probe can give."""
    rounded = float(f"{amount:.3g}")
    return f"{rounded:,.0f}" if rounded >= 100 else f"{rounded:g}"
